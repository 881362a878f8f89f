//! An unchanged frame, declared anew, allocates nothing and creates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::rc::Rc;

use crate::rig::{Profile, Sim, on_this_sim, rgba, vk};
use framewright_vulkan::{BufferDesc, Extent, Frame, Image, Labels, Queue, SwapchainDesc};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<i64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as i64);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as i64);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) };
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How often this thread has allocated.
pub fn allocations() -> u64 {
    ALLOCATIONS.get()
}

/// The bytes that this thread has allocated and not freed.
pub fn live_bytes() -> u64 {
    LIVE_BYTES.get().max(0) as u64
}

#[test]
fn an_unchanged_frame_hits_the_cache_allocates_nothing_and_creates_nothing() {
    let labels = [Labels::Off, Labels::Passes, Labels::Barriers].into_iter().cycle();
    let lending = [false, true].into_iter().cycle();
    for ((profile, labels), lends) in Profile::all().into_iter().zip(labels).zip(lending) {
        on_this_sim(&Sim::null(profile), |rig, sim| {
            rig.runtime.settings.options.lend_history = lends;
            (rig.runtime.settings.labels, rig.runtime.settings.timestamps) =
                (labels, labels != Labels::Off);
            // SAFETY: the surface lasts as long as the simulated device.
            let window = unsafe {
                rig.runtime.create_swapchain(
                    sim.create_surface(64, 64),
                    SwapchainDesc::new(Extent::new(64, 64)),
                )
            }
            .unwrap();
            let history = rig.runtime.create_history(rgba(64).usage(
                vk::ImageUsageFlags::STORAGE
                    | vk::ImageUsageFlags::SAMPLED
                    | vk::ImageUsageFlags::TRANSFER_DST,
            ));
            let borrowed = [7u64; 32];
            let mut render = |number: u32| {
                let mut frame: Frame<u64> = rig.runtime.frame();
                let (taa, screen) = (
                    frame.history(["previous", "current"], history),
                    frame.present_to("screen", window),
                );
                let (scene, bloom) =
                    (frame.image("scene", rgba(64)), frame.image("bloom", rgba(64).mips(4)));
                let (constants, draws) = (
                    frame.upload("constants", &number.to_le_bytes()),
                    frame.buffer("draws", BufferDesc::new(1024)),
                );
                let exposure = frame.readback("exposure", 4);
                frame.compute("cull").on(Queue::Compute).uniform(constants).write(draws);
                frame.raster("scene").indirect(draws).color(scene.clear([number as f32; 4])).run(
                    |_, sum| {
                        *sum += borrowed[0];
                        Ok(())
                    },
                );
                frame.set_display_frame(number.into());
                frame.cullable(history);
                frame.publish(scene);
                let viewport = frame.viewport("main", Extent::new(64, 64));
                frame.in_viewport(viewport, |frame| {
                    let scene: Image = *frame.published().unwrap();
                    frame.transfer("seed").if_undefined().copy_image(scene, taa.previous);
                    frame.compute("once").side_effects().run_once(|_, _| Ok(()));
                });
                frame.group("post", |frame| {
                    frame.compute("bright").sample(scene).write(bloom.mip(0)).write(exposure);
                    frame.mip_chain("bloom", bloom, 4);
                    frame
                        .compute("taa")
                        .sample(scene)
                        .sample(taa.previous)
                        .write(taa.current)
                        .run(move |pass, _| pass.view(taa.previous).map(drop));
                });
                frame
                    .raster("present")
                    .sample(taa.current)
                    .sample(bloom)
                    .color(screen.discard())
                    .pipeline("tone map");
                let mut sum = 0;
                rig.runtime.submit(&mut frame, rig.allocator, &mut sum).unwrap();
                assert_eq!(sum, 7);
                rig.runtime.counters()
            };
            // Long enough for the plans of the history's first frames to be evicted.
            let warm = (0..400).map(&mut render).last().unwrap();
            let (created, allocations) = (sim.stats().created_objects, ALLOCATIONS.get());
            let last = (400..1000).map(&mut render).last().unwrap();
            assert_eq!(ALLOCATIONS.get(), allocations, "on {}", sim.profile().name);
            assert_eq!(sim.stats().created_objects, created);
            assert_eq!(
                (last.cache_misses, last.cache_hits - warm.cache_hits),
                (warm.cache_misses, 600)
            );
        });
    }
}

#[test]
fn the_callbacks_that_a_kept_frame_is_given_are_dropped_and_do_not_pile_up() {
    on_this_sim(&Sim::null(Profile::single_queue()), |rig, _| {
        let calls = Rc::new(Cell::new(0));
        let mut frame = rig.frame();
        let pass = frame.compute("pass").side_effects().handle();
        let mut replace = |round: u64| {
            let (calls, payload) = (calls.clone(), [round; 128]);
            frame.set_callback(pass, move |_, _| {
                calls.set(calls.get() + payload[0]);
                Ok(())
            });
            rig.submit(&mut frame).unwrap();
            LIVE_BYTES.get()
        };
        let early = (0..100).map(&mut replace).max().unwrap();
        assert!((100..1000).map(&mut replace).all(|bytes| bytes <= early));
        assert_eq!((calls.get(), Rc::strong_count(&calls)), ((0..1000).sum(), 2));
        drop(frame);
        assert_eq!(Rc::strong_count(&calls), 1);
    });
}
