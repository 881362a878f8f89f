//! A textured triangle in a window that can be resized. A new crate can run it with `winit` 0.30,
//! `framewright-vulkan`, and `framewright-pipelines` with its feature `wgsl`.

use std::sync::Arc;

use framewright_pipelines::*;
use framewright_vulkan::{ash::vk::Format, bootstrap::Context, *};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::{application::ApplicationHandler, event::WindowEvent, window::*};

const SHADER: &str = "
@group(0) @binding(0) var tiles: texture_2d<f32>;
@group(0) @binding(1) var repeating: sampler;
struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f }
@vertex fn place(@location(0) at: vec2f) -> Corner { return Corner(vec4(at, 0, 1), 3 * at); }
@fragment fn shade(corner: Corner) -> @location(0) vec4f {
    return textureSample(tiles, repeating, corner.uv);
}";
const CORNERS: [[f32; 2]; 3] = [[0.0, 0.8], [-0.8, -0.8], [0.8, -0.8]];
const TEXELS: [[u8; 4]; 4] = [[255, 90, 40, 255], [255; 4], [255; 4], [40, 120, 255, 255]];

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
struct App(Option<(Context, Swapchain, Program, Arc<Window>)>);

fn open(event_loop: &ActiveEventLoop) -> Outcome<App> {
    let attributes = Window::default_attributes().with_title("Framewright: triangle");
    let window = Arc::new(event_loop.create_window(attributes)?);
    let desc = SwapchainDesc::new(Extent::new(800, 600));
    let (mut context, swapchain) =
        Context::with_window(Default::default(), Settings::default(), window.clone(), desc)?;
    // SAFETY: the shader is valid, and only samples an image.
    let program = unsafe { Pipelines::new(&mut context)?.load("triangle", &[&wgsl(SHADER)?]) }?;
    Ok(App(Some((context, swapchain, program, window))))
}

fn redraw(app: &mut App) -> Outcome {
    let Some((context, swapchain, program, window)) = &mut app.0 else { return Ok(()) };
    let size = Extent::new(window.inner_size().width, window.inner_size().height);
    context.runtime.configure_swapchain(*swapchain, |desc| desc.extent = size)?;
    // A minimized window has no extent, and is asked to redraw when it is restored.
    let Some(_) = context.runtime.swapchain_extent(*swapchain)? else { return Ok(()) };

    let mut frame: Frame = context.runtime.frame();
    let screen = frame.present_to("screen", *swapchain);
    let corners = frame.upload("corners", bytemuck::bytes_of(&CORNERS));
    let texels = frame.upload("texels", TEXELS.as_flattened());
    let tiles = frame.image("tiles", ImageDesc::new_2d(Format::R8G8B8A8_SRGB, Extent::new(2, 2)));
    frame.transfer("fill tiles").copy_buffer_to_image(texels, tiles);
    frame
        .draw(program)
        .color(screen.clear([0.01, 0.01, 0.02, 1.0]))
        .bind("tiles", tiles)
        .bind("repeating", Sampler::NEAREST.edge(Edge::Repeat))
        .vertices(corners)
        .draw(0..3, 0..1);
    // Wayland then sends no redraw while the window is hidden, when presenting would block.
    window.pre_present_notify();
    context.runtime.submit(&mut frame, &mut context.allocator, &mut ())?;
    window.request_redraw();
    Ok(())
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        *self = open(event_loop).expect("can't open the window");
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::RedrawRequested => redraw(self).expect("can't draw"),
            WindowEvent::CloseRequested => event_loop.exit(),
            _ => {}
        }
    }
}

fn main() -> Outcome {
    Ok(EventLoop::new()?.run_app(&mut App(None))?)
}
