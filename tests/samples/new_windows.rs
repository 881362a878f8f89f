//! A context whose window is taken away and replaced, as on Android. It needs `Xvfb`.

use framewright_vulkan::bootstrap::{Context, ContextDesc};
use framewright_vulkan::{Extent, Frame, Settings, SwapchainDesc};
use raw_window_handle::HasDisplayHandle;
use winit::dpi::PhysicalSize;
use winit::event_loop::EventLoop;
use winit::platform::x11::EventLoopBuilderExtX11;
use winit::window::Window;

use crate::window::start_server;
use crate::*;

/// Set in the process that has the test's X server as its display.
const HAS_SERVER: &str = "FRAMEWRIGHT_TEST_HAS_SERVER";

#[test]
fn a_kept_frame_goes_on_in_each_new_window() {
    if std::env::var_os(HAS_SERVER).is_some() {
        return replace_windows();
    }
    // winit takes its display from the environment, which the other tests share.
    let folder = TempDir::new().unwrap();
    let (_server, display) = start_server(&folder);
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--exact", "new_windows::a_kept_frame_goes_on_in_each_new_window"]);
    let output = test.env(HAS_SERVER, "1").env("DISPLAY", display).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

fn replace_windows() {
    let events = EventLoop::builder().with_x11().with_any_thread(true).build().unwrap();
    let open = |side: u32| {
        let size = PhysicalSize::new(side, side);
        #[expect(deprecated, reason = "the test needs no events")]
        events.create_window(Window::default_attributes().with_inner_size(size)).unwrap()
    };
    let display = Some(events.display_handle().unwrap().as_raw());
    let desc = ContextDesc { validation: true, display, ..ContextDesc::default() };
    let mut context = Context::new(desc, Settings::default()).unwrap();
    context.runtime.settings.reuse_threshold = Some(1);

    let mut window = open(32);
    // SAFETY: each window lives until it has been released.
    let swapchain =
        unsafe { context.create_swapchain(&window, SwapchainDesc::new(Extent::new(32, 32))) };
    let swapchain = swapchain.unwrap();
    let mut frame: Frame = context.runtime.frame();
    let (screen, words) = (frame.present_to("screen", swapchain), frame.readback("words", 4));
    frame.transfer("fill").fill_buffer(words, 1);
    frame.raster("clear").color(screen.clear(1.0));
    let mut presented_of_ten = |context: &mut Context| {
        let before = context.runtime.swapchain_info(swapchain).unwrap().presented;
        for _ in 0..10 {
            context.runtime.submit(&mut frame, &mut context.allocator, &mut ()).unwrap();
        }
        context.runtime.swapchain_info(swapchain).unwrap().presented - before
    };

    for side in [48, 48] {
        assert_eq!(presented_of_ten(&mut context), 10);
        let next = open(side);
        // SAFETY: as above.
        let attach = |context: &mut Context| unsafe { context.attach_window(swapchain, &next) };
        assert!(attach(&mut context).is_err());
        context.release_window(swapchain).unwrap();
        context.release_window(swapchain).unwrap();
        drop(window);
        assert_eq!(presented_of_ten(&mut context), 0);

        attach(&mut context).unwrap();
        window = next;
        let extent = context.runtime.swapchain_extent(swapchain).unwrap();
        assert_eq!(extent, Some(Extent::new(side, side)));
    }
    assert_eq!(presented_of_ten(&mut context), 10);
    assert!(context.runtime.counters().passes_reused > 0);
    let messages = context.messages();
    drop(context);
    assert_eq!(messages.take(), Vec::<String>::new());
}
