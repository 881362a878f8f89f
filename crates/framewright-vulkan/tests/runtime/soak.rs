//! Long runs, on every simulated profile, in which neither device nor host memory may grow.
//!
//! A scenario is a function that sets itself up and gives the closure that runs frame `number`.
//! To add one, write it and a test that passes it to [`stays_flat`] or [`comes_back`].

use crate::fast_path::live_bytes;
use crate::presenting::open_window;
use crate::rig::*;

pub type Step = Box<dyn FnMut(&mut Rig<'_>, u32)>;
pub type Scenario = fn(&mut Rig<'_>, &Sim) -> Step;

/// Short, so that a run sees many evictions.
const IDLE_FRAMES: u64 = 40;
const STRETCH: u32 = 200;

/// What a run holds. The host's bytes include the simulator's own, and so its mapped memory.
#[derive(Clone, Copy, Debug, Default)]
struct Held {
    objects: u64,
    device_bytes: u64,
    host_bytes: u64,
}

impl Held {
    fn now(rig: &Rig<'_>, sim: &Sim, host_bytes_before: u64) -> Self {
        Self {
            host_bytes: live_bytes().saturating_sub(host_bytes_before),
            objects: sim.stats().live_objects.values().sum(),
            device_bytes: rig.allocator.generate_report().total_allocated_bytes,
        }
    }

    fn max(self, other: Self) -> Self {
        Self {
            objects: self.objects.max(other.objects),
            device_bytes: self.device_bytes.max(other.device_bytes),
            host_bytes: self.host_bytes.max(other.host_bytes),
        }
    }

    /// Whether each figure is at most a tenth above the other's. The host's bytes, whose hash
    /// tables double at random, may be a quarter above.
    fn is_within(self, other: Self) -> bool {
        self.objects <= other.objects + other.objects / 10
            && self.device_bytes <= other.device_bytes + other.device_bytes / 10
            && self.host_bytes <= other.host_bytes + (other.host_bytes / 4).max(16 << 10)
    }
}

struct Run {
    /// The most that each stretch of frames held.
    peaks: Vec<Held>,
    /// The host bytes that went with the runtime and the scenario in the end. The simulator's
    /// tables stay.
    own_bytes: u64,
}

fn run(sim: &Sim, scenario: Scenario, stretches: u32, frames_a_stretch: u32) -> Run {
    let mut peaks = vec![Held::default(); stretches as usize];
    let mut own_bytes = 0;
    on_this_sim(sim, |rig, sim| {
        sim.stop_logging();
        rig.runtime.settings.idle_frames = IDLE_FRAMES;
        rig.runtime.settings.labels = Labels::Off;
        // The allocator keeps one block of each memory type for good.
        let mut frame = rig.frame();
        let (upload, readback) = (frame.upload("upload", &[0; 4]), frame.readback("readback", 4));
        frame.compute("first").read(upload).write(readback);
        rig.submit(&mut frame).unwrap();
        drop(frame);

        let host_bytes_before = live_bytes();
        let mut step = scenario(rig, sim);
        for number in 0..stretches * frames_a_stretch {
            step(rig, number);
            if number % 5 == 0 {
                let peak = &mut peaks[(number / frames_a_stretch) as usize];
                *peak = peak.max(Held::now(rig, sim, host_bytes_before));
            }
        }

        // SAFETY: the simulated device outlives the runtime.
        let other = unsafe { Runtime::new(rig.desc, Settings::default()) }.unwrap();
        let with_runtime = live_bytes();
        drop(step);
        std::mem::replace(rig.runtime, other).destroy(rig.allocator).unwrap();
        own_bytes = with_runtime.saturating_sub(live_bytes());
    });
    println!("on {}: {peaks:?}, and {own_bytes} bytes of its own in the end", sim.profile().name);
    Run { peaks, own_bytes }
}

fn assert_flat(Run { peaks, .. }: Run) {
    let (early, late) = peaks.split_at(peaks.len() / 2);
    let early = early.iter().fold(Held::default(), |most, &peak| most.max(peak));
    assert!(late.iter().all(|peak| peak.is_within(early)), "see the peaks above");
}

/// The second half of the scenario may not hold more than the first.
pub fn stays_flat(scenario: Scenario) {
    let stretches =
        std::env::var("FRAMEWRIGHT_STRETCHES").map_or(8, |count| count.parse().unwrap());
    for profile in Profile::all() {
        assert_flat(run(&Sim::new(profile), scenario, stretches, STRETCH));
    }
}

/// The frame in which a scenario for [`comes_back`] has its spike.
pub const SPIKE: u32 = STRETCH + 10;

/// The host bytes that a spike may leave: small lists, and the places of its objects in a table.
const VACANT_SLOTS: u64 = 256 << 10;

/// The scenario must end with what it held before its spike.
pub fn comes_back(scenario: Scenario) {
    for profile in Profile::all() {
        let Run { peaks, own_bytes } = run(&Sim::null(profile), scenario, 3, STRETCH);
        let [before, spike, after] = peaks[..] else { unreachable!() };
        let after = Held { host_bytes: own_bytes.saturating_sub(VACANT_SLOTS), ..after };
        assert!(!spike.is_within(before) && after.is_within(before), "see the peaks above");
    }
}

fn a_game(rig: &mut Rig<'_>, sim: &Sim) -> Step {
    let (sim, (surface, window)) = (sim.clone(), open_window(rig, sim));
    let full = ImageDesc::new_2d(RGBA, Size::Relative(1.0));
    let history = rig
        .runtime
        .create_history(full.usage(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED));
    Box::new(move |rig, number| {
        if number % 50 == 0 {
            let extent =
                vk::Extent2D { width: 64 + number / 50 % 20, height: 64 + number / 1000 % 2 };
            sim.edit_surface(surface, |surface| surface.extent = extent);
        }
        let mut frame = rig.frame();
        frame.set_reference_extent(rig.runtime.swapchain_extent(window).unwrap().unwrap());
        let (taa, screen) =
            (frame.history(["previous", "current"], history), frame.present_to("screen", window));
        let mut scene = frame.image("scene", full);
        let constants = frame.upload("constants", &[0; 700][..1 + number as usize % 700]);
        frame.raster("scene").uniform(constants).color(scene.clear(RED));
        if number / 7 % 2 == 0 {
            let blurred = frame.image("blurred", ImageDesc::new_2d(RGBA, Size::Relative(0.5)));
            frame.compute("blur").on(Queue::Compute).sample(scene).write(blurred);
            scene = blurred;
        }
        frame.compute("taa").sample(scene).sample(taa.previous).write(taa.current);
        frame.raster("present").sample(taa.current).color(screen.discard());
        rig.submit(&mut frame).unwrap();
    })
}

#[test]
fn a_game_with_resizes_and_toggles_stays_flat() {
    for profile in Profile::all() {
        assert_flat(run(&Sim::new(profile), a_game, 8, 2000));
    }
}

#[test]
fn histories_that_lend_and_come_and_go_while_the_window_is_dragged_stay_flat() {
    stays_flat(|rig, _| {
        rig.runtime.settings.options.lend_history = true;
        let full = ImageDesc::new_2d(RGBA, Size::Relative(1.0));
        let member = full.usage(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED);
        let mut histories = [(); 3].map(|()| rig.runtime.create_history(member));
        Box::new(move |rig, number| {
            if number % 25 == 0 {
                let new = rig.runtime.create_history(member);
                rig.runtime.release(std::mem::replace(&mut histories[0], new));
            }
            let mut frame = rig.frame();
            frame.set_reference_extent(Extent::new(64 + number % STRETCH / 2, 64));
            let mut scene = frame.image("scene", full);
            frame.compute("scene").write(scene);
            for &history in &histories[..2 + number as usize / 5 % 2] {
                let effect = frame.history(["previous", "current"], history);
                frame.compute("effect").sample(scene).sample(effect.previous).write(effect.current);
                scene = effect.current;
            }
            if number % 10 == 3 {
                let recording = rig.record(&mut frame).unwrap();
                rig.runtime.abandon(recording);
            } else {
                rig.submit(&mut frame).unwrap();
            }
        })
    });
}

/// A frame in which every kind of object has a size that no other frame of its stretch has.
fn ever_new<'a>(rig: &Rig<'_>, number: u32, stored: PersistentImage) -> Frame<'a> {
    // The second dimension never repeats, and changes the bytes too little to matter.
    let size = Extent::new(16 + number % STRETCH, 1000 + number / STRETCH);
    let mut frame = rig.frame();
    frame.set_reference_extent(size);
    let desc = ImageDesc::new_2d(RGBA, size);
    let (samples, resolved) =
        (frame.image("samples", desc.samples(4)), frame.image("resolved", desc));
    let (export, stored) = (frame.image("export", desc), frame.persistent_image("stored", stored));
    let upload = frame.upload("upload", &[1; 64]);
    let readback = frame.readback("readback", 4 + 4 * u64::from(number));
    frame.raster("draw").color(samples.clear(RED)).resolve(samples, resolved, ResolveMode::Usual);
    frame
        .compute(&format!("pass {number}"))
        .sample(resolved)
        .read(upload)
        .write(export)
        .write(stored)
        .write(readback);
    frame.export(export, State::sampled(Stages::FRAGMENT_SHADER));
    frame
}

/// Also turns on all that keeps something for each frame. Nobody takes the notices.
fn ending_with(rig: &mut Rig<'_>, end: fn(&mut Rig<'_>, &mut Frame<'_>)) -> Step {
    rig.runtime.settings.notices = true;
    rig.runtime.settings.timestamps = true;
    let desc = ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(vk::ImageUsageFlags::STORAGE);
    let stored = rig.runtime.create_image(desc);
    // The simulated device never completes this frame unless it is waited for.
    rig.submit(&mut ever_new(rig, 0, stored)).unwrap();
    Box::new(move |rig, number| end(rig, &mut ever_new(rig, number, stored)))
}

#[test]
fn frames_of_ever_new_sizes_stay_flat() {
    stays_flat(|rig, _| ending_with(rig, |rig, frame| _ = rig.submit(frame).unwrap()));
}

#[test]
fn frames_whose_callback_fails_stay_flat() {
    stays_flat(|rig, _| {
        ending_with(rig, |rig, frame| {
            frame.compute("fails").side_effects().run(|_, _| Err(Error::Misuse("the test's own")));
            rig.submit(frame).unwrap_err();
        })
    });
}

#[test]
fn frames_that_are_prepared_and_dropped_stay_flat() {
    stays_flat(|rig, _| {
        ending_with(rig, |rig, frame| drop(rig.runtime.prepare(frame, rig.allocator).unwrap()))
    });
}

#[test]
fn recordings_that_are_abandoned_stay_flat() {
    stays_flat(|rig, _| {
        ending_with(rig, |rig, frame| {
            let first = rig.record(frame).unwrap();
            let _void = rig.record(frame).unwrap();
            rig.runtime.abandon(first);
        })
    });
}

#[test]
fn frames_that_fail_to_compile_while_the_window_is_dragged_stay_flat() {
    stays_flat(|rig, sim| {
        let (sim, (surface, window)) = (sim.clone(), open_window(rig, sim));
        sim.edit_surface(surface, |surface| surface.application_chooses_extent = true);
        Box::new(move |rig, number| {
            rig.runtime
                .configure_swapchain(window, |desc| desc.extent.width = 64 + number)
                .unwrap();
            let mut frame = rig.frame();
            let (screen, unwritten) =
                (frame.present_to("screen", window), frame.image("unwritten", rgba(8)));
            frame.raster("draw").sample(unwritten).color(screen.discard());
            assert!(matches!(rig.submit(&mut frame), Err(Error::Graph(_))));
        })
    });
}

#[test]
fn buffers_whose_handles_were_taken_are_freed_with_no_work_on_the_graphics_queue() {
    stays_flat(|_, _| {
        Box::new(|rig, _| {
            let stored = rig
                .runtime
                .create_buffer(BufferDesc::new(4096).usage(vk::BufferUsageFlags::STORAGE_BUFFER));
            let mut frame = rig.frame();
            let buffer = frame.persistent_buffer("stored", stored);
            frame.compute("write").on(Queue::Compute).write(buffer);
            rig.submit(&mut frame).unwrap();
            rig.runtime.buffer_handle(stored).unwrap();
            rig.runtime.release(stored);
        })
    });
}

/// A frame with uploads, each of which a pass reads.
fn uploading<'a>(rig: &Rig<'_>, count: usize, bytes: usize) -> Frame<'a> {
    let mut frame = rig.frame();
    for _ in 0..count {
        let upload = frame.upload("upload", &vec![1; bytes]);
        frame.compute("read").read(upload).side_effects();
    }
    frame
}

#[test]
fn a_large_upload_comes_back() {
    comes_back(|_, _| {
        Box::new(|rig, number| {
            _ = rig
                .submit(&mut uploading(rig, 1, if number == SPIKE { 6 << 20 } else { 64 }))
                .unwrap()
        })
    });
}

#[test]
fn many_uploads_of_the_usual_size_come_back() {
    comes_back(|_, _| {
        Box::new(|rig, number| {
            _ = rig
                .submit(&mut uploading(rig, if number == SPIKE { 30 } else { 2 }, 1 << 16))
                .unwrap()
        })
    });
}

#[test]
fn a_large_frame_that_is_never_prepared_comes_back_while_only_a_kept_one_runs() {
    comes_back(|rig, _| {
        let mut kept = uploading(rig, 1, 64);
        Box::new(move |rig, number| {
            if number == SPIKE {
                drop(uploading(rig, 1, 6 << 20));
            }
            rig.submit(&mut kept).unwrap();
        })
    });
}

#[test]
fn a_kept_frames_large_upload_comes_back() {
    comes_back(|rig, _| {
        let mut frame = rig.frame();
        let upload = frame.upload("upload", &[1; 64]);
        frame.compute("read").read(upload).side_effects();
        Box::new(move |rig, number| {
            if number == SPIKE || number == SPIKE + 1 {
                frame.set_upload(upload, &vec![1; if number == SPIKE { 6 << 20 } else { 64 }]);
            }
            rig.submit(&mut frame).unwrap();
        })
    });
}

#[test]
fn a_frame_with_thousands_of_everything_comes_back() {
    comes_back(|rig, _| {
        rig.runtime.settings.timestamps = true;
        rig.runtime.settings.options.split_barriers = true;
        Box::new(|rig, number| {
            let mut frame = rig.frame();
            let images = Vec::from_iter(
                (0..if number == SPIKE { 2000 } else { 1 }).map(|_| frame.image("image", rgba(8))),
            );
            for &image in &images {
                frame.compute("write").write(image);
            }
            for (index, &image) in images.iter().enumerate() {
                let (readback, captured) = (frame.readback("readback", 4), [0u8; 512]);
                frame.compute(&format!("read {index}")).sample(image).write(readback).run(
                    move |_, _| {
                        std::hint::black_box(&captured);
                        Ok(())
                    },
                );
            }
            rig.submit(&mut frame).unwrap();
        })
    });
}

#[test]
fn many_frames_in_flight_come_back() {
    comes_back(|rig, _| {
        rig.runtime.settings.timestamps = true;
        Box::new(|rig, number| {
            if number == SPIKE {
                let mut frame = uploading(rig, 1, 64);
                for _ in 0..100 {
                    frame.compute("pass").side_effects();
                }
                let _recordings = Vec::from_iter((0..200).map(|_| rig.record(&mut frame).unwrap()));
                rig.runtime.abandon_pending();
            }
            rig.submit(&mut uploading(rig, 1, 64)).unwrap();
        })
    });
}

#[test]
fn a_large_heap_comes_back_while_frames_fail_to_compile() {
    comes_back(|_, _| {
        Box::new(|rig, number| {
            let mut frame = rig.frame();
            let image = frame.image("image", rgba(if number == SPIKE { 2048 } else { 8 }));
            if number <= SPIKE {
                frame.compute("write").write(image);
            }
            consume(&mut frame, image);
            match rig.submit(&mut frame) {
                Ok(ticket) => rig.wait(ticket),
                Err(_) => assert!(number > SPIKE),
            }
        })
    });
}
