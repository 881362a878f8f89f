//! Every fallible Vulkan call fails in turn, and callbacks fail and panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use framewright_sim::{Access as Work, Expect, Target};

use crate::rig::*;

#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    None,
    Error,
    Panic,
}

/// A renderer with three queues, a window, a history and a readback, that checks its history.
struct Renderer<'s> {
    sim: &'s Sim,
    history: History,
    window: Option<Swapchain>,
    /// What the last frame that ran wrote to the history, and at which size.
    last_written: Option<(u64, u32)>,
    frames: u64,
}

impl Renderer<'_> {
    fn new<'s>(sim: &'s Sim, runtime: &mut Runtime) -> Renderer<'s> {
        (runtime.settings.timestamps, runtime.settings.options.split_barriers) = (true, true);
        let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
        let history =
            runtime.create_history(ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(usage));
        Renderer { sim, history, window: None, last_written: None, frames: 0 }
    }

    fn render(&mut self, rig: &mut Rig<'_>, side: u32, mishap: Mishap) -> Result<Ticket> {
        self.frames += 1;
        let (sim, tag) = (self.sim, self.frames);
        let expected = self.last_written.filter(|last| last.1 == side).map(|last| last.0);
        if expected.is_none() {
            self.last_written = None;
        }
        let mut frame = rig.frame();
        frame.set_reference_extent(Extent::new(side, side));
        let (taa, full) = (
            frame.history(["previous", "current"], self.history),
            ImageDesc::new_2d(RGBA, Size::Relative(1.0)),
        );
        let (scene, shadow, mesh) = (
            frame.image("scene", full),
            frame.image("shadow", full),
            frame.buffer("mesh", BufferDesc::new(256)),
        );
        let (staging, exposure, early) = (
            frame.upload("staging", &[1; 256]),
            frame.readback("exposure", 4),
            frame.image("early", full),
        );
        frame.transfer("upload").on(Queue::Transfer).copy_buffer(staging, mesh);
        frame.raster("shadow").color(shadow.clear(RED));
        frame.compute("early").write(early);
        frame.raster("scene").vertices(mesh).sample(shadow).sample(early).color(scene.clear(RED));
        frame
            .compute("taa")
            .on(Queue::Compute)
            .sample(scene)
            .sample(taa.previous)
            .write(taa.current)
            .write(exposure)
            .run(move |pass, _| {
                let work = |image, access| {
                    Ok::<_, Error>(Work::new(
                        Target::View(pass.view(image)?, pass.image(image)?.layout),
                        vk::PipelineStageFlags2::COMPUTE_SHADER,
                        access,
                    ))
                };
                assert_eq!(pass.is_defined(taa.previous)?, expected.is_some());
                let read = work(taa.previous, vk::AccessFlags2::SHADER_SAMPLED_READ)?
                    .expects(expected.map_or(Expect::Anything, Expect::Tag));
                sim.access_all(
                    pass.cmd(),
                    &[read, work(taa.current, vk::AccessFlags2::SHADER_STORAGE_WRITE)?.writes(tag)],
                );
                Ok(())
            });
        if let Some(window) = self.window {
            let screen = frame.present_to("screen", window);
            frame.group("output", |frame| {
                frame.raster("present").sample(taa.current).color(screen.discard()).run(
                    move |_, _| match mishap {
                        Mishap::None => Ok(()),
                        Mishap::Error => Err(Error::Misuse("the test's own")),
                        Mishap::Panic => std::panic::resume_unwind(Box::new("the test's own")),
                    },
                );
            });
        }
        let outcome = rig.submit(&mut frame);
        if matches!(outcome, Ok(_) | Err(Error::PartlySubmitted { .. })) {
            self.last_written = Some((tag, side));
        }
        outcome
    }
}

/// Goes through a runtime's whole life, trying again after any error. Gives the errors.
fn whole_life(sim: &Sim) -> Vec<Error> {
    let (desc, mut errors) = (desc_of(sim), Vec::new());
    let mut allocator = allocator_for(&desc);
    let is_lost =
        || sim.injected_faults().iter().any(|fault| fault.1 == vk::Result::ERROR_DEVICE_LOST);
    // One call fails, so a second try must work unless the device is lost.
    macro_rules! insist {
        ($attempt:expr) => {
            match $attempt {
                Ok(value) => Some(value),
                Err(error) => {
                    errors.push(error);
                    let second = $attempt;
                    assert!(
                        second.is_ok() || is_lost(),
                        "{:?}: {:?}",
                        sim.injected_faults(),
                        second.err()
                    );
                    second.ok()
                }
            }
        };
    }
    // SAFETY: the simulated device outlives the runtime.
    if let Some(mut runtime) = insist!(unsafe { Runtime::new(&desc, Settings::default()) }) {
        let mut renderer = Renderer::new(sim, &mut runtime);
        let mut rig =
            Rig { runtime: &mut runtime, allocator: &mut allocator, desc: &desc, sim: Some(sim) };
        let mut surface;
        renderer.window = insist!({
            surface = sim.create_surface(32, 32);
            // SAFETY: the surface lasts as long as the simulated device.
            unsafe {
                rig.runtime.create_swapchain(surface, SwapchainDesc::new(Extent::new(32, 32)))
            }
        });
        for side in [32, 32, 32, 48, 48, 48] {
            sim.edit_surface(surface, |surface| {
                surface.extent = vk::Extent2D { width: side, height: side }
            });
            if let Some(ticket) =
                insist!(renderer.render(&mut rig, side, Mishap::None)).filter(|_| side == 48)
            {
                insist!(rig.runtime.wait(ticket, Duration::MAX));
            }
        }
        assert!(insist!(runtime.destroy(&mut allocator)).is_some());
    }
    assert!(allocator.generate_report().allocations.is_empty());
    drop(allocator);
    sim.report_leaks();
    assert!(sim.violations().is_empty(), "{:?}: {:#?}", sim.injected_faults(), sim.violations());
    errors
}

#[test]
fn each_fallible_call_fails_in_turn_with_a_typed_error_and_no_harm() {
    let (mut faults, mut reported) = (0, 0);
    let idles_when_lost = Profile { idles_when_lost: true, ..Profile::three_families() };
    for profile in
        [Profile::single_queue(), idles_when_lost, Profile::disjoint_memory(), Profile::tiler()]
    {
        let clean = Sim::new(profile.clone());
        assert!(whole_life(&clean).is_empty());
        for call in clean.fallible_calls() {
            for &error in call.errors {
                let sim = Sim::new(profile.clone());
                sim.fail_call(call.index, error);
                let errors = whole_life(&sim);
                assert_eq!(sim.injected_faults().len(), 1, "{call:?}");
                for seen in &errors {
                    let typed = seen.vulkan_result() == Some(error)
                        || matches!(seen, Error::Allocation { .. } | Error::Graph(_));
                    assert!(typed, "{call:?} failed with {error:?}, and the runtime said {seen:?}");
                }
                (faults, reported) = (faults + 1, reported + usize::from(!errors.is_empty()));
            }
        }
    }
    println!("{faults} faults injected, {reported} reported as errors, and the rest absorbed");
    assert!(faults > 1000 && reported > faults / 2);
}

#[test]
fn a_callback_that_fails_or_panics_leaves_the_history_and_the_next_frame_intact() {
    for profile in Profile::all() {
        on_sim(profile, |rig, sim| {
            let mut renderer = Renderer::new(sim, rig.runtime);
            renderer.window = Some(crate::presenting::open_window(rig, sim).1);
            for mishap in
                [Mishap::None, Mishap::Error, Mishap::None, Mishap::Panic, Mishap::Error].repeat(4)
            {
                let outcome = catch_unwind(AssertUnwindSafe(|| renderer.render(rig, 64, mishap)));
                let seen = outcome.map_or(Mishap::Panic, |result| {
                    if result.is_ok() { Mishap::None } else { Mishap::Error }
                });
                assert!(seen == mishap);
            }
            assert_eq!(sim.stats().presents, 8);
        });
    }
}

#[test]
fn a_dropped_runtime_leaks_rather_than_destroy_what_the_gpu_uses() {
    let sim = Sim::new(Profile::single_queue());
    let desc = desc_of(&sim);
    let mut allocator = allocator_for(&desc);
    // SAFETY: the simulated device outlives the runtime.
    let mut runtime = unsafe { Runtime::new(&desc, Settings::default()) }.unwrap();
    let mut frame: Frame = runtime.frame();
    let last = copy_chain(&mut frame, rgba(16), 1, RED);
    consume(&mut frame, last);
    runtime.submit(&mut frame, &mut allocator, &mut ()).unwrap();
    let live = sim.stats().live_objects;
    drop(runtime);
    assert_eq!(sim.stats().live_objects, live);
    sim.assert_clean();
}

#[test]
fn frames_that_keep_failing_pile_nothing_up() {
    on_sim(Profile::single_queue(), |rig, sim| {
        for _ in 0..100 {
            let mut frame = rig.frame();
            let (upload, readback) =
                (frame.upload("upload", &[1; 4]), frame.readback("readback", 4));
            frame
                .compute("fails")
                .read(upload)
                .write(readback)
                .run(|_, _| Err(Error::Misuse("the test's own")));
            rig.submit(&mut frame).unwrap_err();
        }
        assert_eq!(sim.stats().created_objects[&vk::ObjectType::BUFFER], 2);
    });
}

#[test]
fn polling_sends_the_rest_of_a_frame_that_was_submitted_in_part() {
    on_sim(Profile::three_families(), |rig, sim| {
        let mut frame = rig.frame();
        let (buffer, readback) =
            (frame.buffer("buffer", BufferDesc::new(4)), frame.readback("readback", 4));
        frame.transfer("fill").on(Queue::Transfer).fill_buffer(buffer, 1);
        frame.transfer("read").copy_buffer(buffer, readback);
        let recording = rig.record(&mut frame).unwrap();
        sim.fail_call(sim.fallible_call_count() + 1, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        let Err(Error::PartlySubmitted { ticket, .. }) = rig.runtime.commit_first(recording, 0)
        else {
            panic!()
        };
        assert!(!rig.runtime.is_complete(ticket).unwrap());
        sim.finish_work();
        assert!(rig.runtime.is_complete(ticket).unwrap());
    });
}

#[test]
fn a_lost_device_does_not_keep_a_swapchain_or_the_runtime_from_being_destroyed() {
    for idles_when_lost in [false, true] {
        on_sim(Profile { idles_when_lost, ..Profile::single_queue() }, |rig, sim| {
            let windows = [(); 2].map(|()| crate::presenting::open_window(rig, sim).1);
            let mut frame = rig.frame();
            for window in windows {
                let screen = frame.present_to("screen", window);
                frame.raster("draw").color(screen.clear(RED));
            }
            let recording = rig.record(&mut frame).unwrap();
            sim.fail_call(sim.fallible_call_count(), vk::Result::ERROR_DEVICE_LOST);
            rig.runtime.commit_first(recording, 0).unwrap_err();
            rig.runtime.destroy_swapchain(windows[0], rig.allocator).unwrap();
        });
    }
}
