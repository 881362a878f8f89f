//! Times the public calls at 6,000 and at 60,000 on a device that does nothing, to find any whose
//! cost grows faster than its input. An argument picks the cases whose names hold it.

#[path = "../../framewright-sim/tests/runtime/device.rs"]
mod device;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use framewright_sim::{Profile, Sim};
use framewright_vulkan::ash::vk::{self, Handle as _};
use framewright_vulkan::gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use framewright_vulkan::*;

const SIZES: [usize; 2] = [6_000, 60_000];
/// Ten times the input also misses more caches, so only a ratio well above ten is marked.
const SUSPECT_RATIO: f64 = 40.0;

struct Bench<'b> {
    runtime: Runtime,
    allocator: Allocator,
    count: usize,
    times: &'b RefCell<Vec<(String, Duration)>>,
}

fn timed<T>(times: &RefCell<Vec<(String, Duration)>>, name: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    times.borrow_mut().push((name.into(), start.elapsed()));
    result
}

impl Bench<'_> {
    /// Times a call for each number below the count, the highest first.
    fn each<T>(&mut self, name: &str, mut call: impl FnMut(&mut Runtime, usize) -> T) -> Vec<T> {
        let mut results = Vec::with_capacity(self.count);
        timed(self.times, name, || {
            results.extend((0..self.count).rev().map(|index| call(&mut self.runtime, index)))
        });
        results.reverse();
        results
    }

    /// Times compiling and running a frame, and running it again.
    fn submit(&mut self, frame: &mut Frame<'_>) {
        for name in ["submit, compiling", "submit again"] {
            let ticket = timed(self.times, name, || {
                self.runtime.submit(frame, &mut self.allocator, &mut ())
            });
            self.runtime.wait(ticket.unwrap(), Duration::MAX).unwrap();
        }
    }
}

fn small_image() -> ImageDesc {
    ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(4, 4))
}

fn compute_passes(bench: &mut Bench<'_>) {
    bench.runtime.settings.timestamps = true;
    bench.runtime.settings.notices = true;
    let mut frame = bench.runtime.frame();
    let images = bench.each("image", |_, _| frame.image("image", small_image()));
    let passes = bench.each("group, compute, pipeline, run", |_, index| {
        frame.group("group", |frame| {
            let pass = frame
                .compute(&format!("pass {index}"))
                .write(images[index])
                .pipeline(&format!("{index}"));
            pass.side_effects().run(|_, _| Ok(()))
        })
    });
    bench.each("pin", |_, index| frame.pin(images[index]));
    bench.each("order", |_, index| {
        (index > 0).then(|| frame.order(passes[index], passes[index - 1]))
    });
    bench.each("set_callback", |_, index| frame.set_callback(passes[index], |_, _| Ok(())));
    bench.submit(&mut frame);
    bench.each("counters, timings", |runtime, _| (runtime.counters(), runtime.timings().is_some()));

    let times = bench.times;
    let mut prepared = bench.runtime.prepare(&mut frame, &mut bench.allocator).unwrap();
    timed(times, "Prepared::descriptor", || {
        images.iter().all(|&image| prepared.descriptor(image).is_ok())
    });
    timed(times, "notices", || prepared.notices().count());
    let pipelines = timed(times, "pipelines", || Vec::from_iter(prepared.pipelines()));
    timed(times, "in_parallel", || prepared.in_parallel(256, &|_| {}).submit(&mut ())).unwrap();

    let path = std::env::temp_dir().join(format!("framewright-scaling-{}", std::process::id()));
    let mut store = PipelineStore::open(&bench.runtime, &path).unwrap();
    bench.each("mark_warm", |runtime, index| runtime.mark_warm(pipelines[index].clone()));
    bench.each("PipelineStore::note", |_, index| store.note(&pipelines[index]));
    timed(times, "PipelineStore::save", || store.save()).unwrap();
    timed(times, "PipelineStore::open", || PipelineStore::open(&bench.runtime, &path)).unwrap();
    timed(times, "PipelineStore::retain", || store.retain(|pipeline| pipeline.name.ends_with('0')));
    std::fs::remove_file(path).unwrap();
}

fn raster_passes(bench: &mut Bench<'_>) {
    bench.runtime.settings.labels = Labels::Barriers;
    let mut frame = bench.runtime.frame();
    let relative = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Size::Relative(1.0));
    let images = bench.each("image of relative size", |_, _| frame.image("image", relative));
    let areas = bench.each("area", |_, _| frame.area(Extent::new(2, 2), Outside::Dead));
    let passes = bench.each("raster", |_, index| {
        let pass = frame
            .raster("draw")
            .color(images[index].clear([0.0; 4]))
            .within(areas[index])
            .side_effects();
        pass.run(|pass, _| pass.rendering().map(drop))
    });
    timed(bench.times, "set_reference_extent", || frame.set_reference_extent(Extent::new(4, 4)));
    bench.each("set_area", |_, index| frame.set_area(areas[index], Extent::new(3, 3)));
    bench.each("set_clear_value", |_, index| {
        frame.set_clear_value(passes[index], images[index], [1.0; 4])
    });
    timed(bench.times, "request_plan, adopt_plan", || {
        let request = bench.runtime.request_plan(&mut frame).unwrap().unwrap();
        bench.runtime.adopt_plan(request.compile().unwrap()).unwrap();
    });
    bench.submit(&mut frame);
}

fn missing_mips(bench: &mut Bench<'_>) {
    let mut frame = bench.runtime.frame();
    frame.set_reference_extent(Extent::new(1, 1));
    let chain = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Size::Relative(1.0)).mips(2);
    let mips = bench.each("image, write", |_, _| {
        let mip = frame.image("chain", chain).mip(1);
        frame.compute("write").write(mip).side_effects();
        mip
    });
    bench.submit(&mut frame);
    let prepared = bench.runtime.prepare(&mut frame, &mut bench.allocator).unwrap();
    timed(bench.times, "Prepared::descriptor", || {
        mips.iter().all(|&mip| prepared.descriptor(mip).is_ok())
    });
}

fn uploads_and_readbacks(bench: &mut Bench<'_>) {
    let mut frame = bench.runtime.frame();
    let uploads = bench.each("upload", |_, _| frame.upload("upload", &[1; 4]));
    let readbacks = bench.each("readback", |_, _| frame.readback("readback", 4));
    bench.each("copy_buffer", |_, index| {
        frame.transfer("copy").copy_buffer(uploads[index], readbacks[index])
    });
    bench.each("set_upload", |_, index| frame.set_upload(uploads[index], &[2; 4]));
    bench.submit(&mut frame);
    let taken = bench.each("take_buffer", |runtime, index| {
        runtime.take_buffer(&frame, readbacks[index]).unwrap()
    });
    bench.each("read", |runtime, index| runtime.read(taken[index]).unwrap().is_some());
    bench.each("release", |runtime, index| runtime.release(taken[index]));
    bench.each("set_upload, growing", |_, index| frame.set_upload(uploads[index], &[2; 300]));
}

fn exports(bench: &mut Bench<'_>) {
    let mut frame = bench.runtime.frame();
    let images = bench.each("clear_image, export", |_, _| {
        let image = frame.image("image", small_image());
        frame.transfer("clear").clear_image(image, [0.0; 4]);
        frame.export(image, State::sampled(Stages::FRAGMENT_SHADER));
        image
    });
    bench.submit(&mut frame);
    bench.each("final_states", |_, index| frame.final_states(images[index]).count());
    let taken = bench
        .each("take_image", |runtime, index| runtime.take_image(&frame, images[index]).unwrap());
    bench.each("image_handle", |runtime, index| runtime.image_handle(taken[index]));
    bench.each("release", |runtime, index| runtime.release(taken[index]));
    bench.runtime.settings.idle_frames = 1;
    timed(bench.times, "100 frames that free them", || {
        for _ in 0..100 {
            bench
                .runtime
                .submit(&mut bench.runtime.frame::<(), Error>(), &mut bench.allocator, &mut ())
                .unwrap();
        }
    });
}

fn persistent_resources(bench: &mut Bench<'_>) {
    let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
    let histories = bench
        .each("create_history", |runtime, _| runtime.create_history(small_image().usage(usage)));
    let mut frame = bench.runtime.frame();
    bench.each("history", |_, index| {
        let images = frame.history(["previous", "current"], histories[index]);
        frame.compute("blend").sample(images.previous).write(images.current);
    });
    bench.submit(&mut frame);
    bench.each("release", |runtime, index| runtime.release(histories[index]));
}

fn viewports(bench: &mut Bench<'_>) {
    let mut frame = bench.runtime.frame();
    let relative = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Size::Relative(1.0));
    let viewports = bench.each("viewport", |_, _| frame.viewport("view", Extent::new(4, 4)));
    bench.each("in_viewport, publish", |_, index| {
        frame.in_viewport(viewports[index], |frame| {
            let image = frame.image("image", relative);
            frame.transfer("clear").side_effects().clear_image(image, [0.0; 4]);
            frame.publish(image);
        })
    });
    bench.each("set_reference_extent", |_, index| {
        frame.in_viewport(viewports[index], |frame| frame.set_reference_extent(Extent::new(2, 2)))
    });
    bench.submit(&mut frame);
}

fn tiles(bench: &mut Bench<'_>) {
    let mut frame = bench.runtime.frame();
    let atlas = ImageDesc::new_2d(vk::Format::D32_SFLOAT, Extent::new(256, 256));
    let atlas = frame.image("atlas", atlas);
    bench.each("within, keyed", |_, index| {
        let origin = [index as u32 % 256, index as u32 / 256];
        let tile = frame.area(Rect { origin, size: [1, 1] }, Outside::Kept);
        let pass = frame.raster("tile").within(tile).depth(atlas.clear(0.0)).side_effects();
        // SAFETY: the callback records nothing.
        unsafe { pass.keyed(index) }.run(|_, _| Ok(()))
    });
    bench.submit(&mut frame);
    bench.submit(&mut frame);
}

fn initial_contents(bench: &mut Bench<'_>) {
    let desc = BufferDesc::new(64 * bench.count as u64).usage(vk::BufferUsageFlags::TRANSFER_DST);
    let pool = bench.runtime.create_buffer(desc);
    // Frames that write other ranges each time make it a streamed resource.
    for offset in [0, 8, 16, 24, 32] {
        let mut frame = bench.runtime.frame();
        let pool = frame.persistent_buffer("pool", pool);
        bench.each("if_undefined", |_, index| {
            let range = pool.range(64 * index as u64 + offset..).range(..4);
            frame.transfer("fill").if_undefined().fill_buffer(range, 1)
        });
        bench.submit(&mut frame);
    }
}

fn resident_resources(bench: &mut Bench<'_>) {
    let (desc, mut images) = (small_image().usage(vk::ImageUsageFlags::SAMPLED), Vec::new());
    let Bench { runtime, allocator, count, times } = bench;
    timed(times, "create_resident_image", || {
        images.resize_with(*count, || runtime.create_resident_image(allocator, "", desc).unwrap())
    });
    bench.each("resident_view", |runtime, index| runtime.resident_view(images[index]).unwrap());
    for _ in 0..2 {
        let tickets =
            bench.each("stream", |runtime, index| runtime.stream(images[index], [0; 64]).unwrap());
        timed(bench.times, "wait_until_ready", || {
            bench.runtime.wait_until_ready(&mut bench.allocator, tickets[0], Duration::MAX).unwrap()
        });
    }
    bench.each("discard", |runtime, index| runtime.discard(images[index]).unwrap());
    bench.each("release_resident", |runtime, index| runtime.release_resident(images[index]));

    // A frame that stays open keeps all that is released from being freed.
    let Bench { runtime, allocator, times, .. } = bench;
    images.fill_with(|| runtime.create_resident_image(allocator, "", desc).unwrap());
    let mut frame: Frame = runtime.frame();
    // SAFETY: it is abandoned.
    let open = unsafe { runtime.prepare(&mut frame, allocator).unwrap().record_batches(&mut ()) };
    timed(times, "replacing a resident image, flush_streams", || {
        for &old in &images {
            runtime.release_resident(old);
            let new = runtime.create_resident_image(allocator, "", desc).unwrap();
            runtime.stream(new, [0; 64]).unwrap();
            runtime.flush_streams(allocator).unwrap();
        }
    });
    runtime.abandon(open.unwrap());
}

fn ranges_of_one_buffer(bench: &mut Bench<'_>) {
    let desc = BufferDesc::new(8 * bench.count as u64).usage(vk::BufferUsageFlags::TRANSFER_DST);
    let (pool, mut frame) = (bench.runtime.create_buffer(desc), bench.runtime.frame());
    let ranges = bench.each("persistent_buffer, range", |_, index| {
        frame.persistent_buffer("pool", pool).range(8 * index as u64..8 * index as u64 + 4)
    });
    bench.each("fill_buffer", |_, index| frame.transfer("fill").fill_buffer(ranges[index], 1));
    bench.each("leave_in", |_, index| frame.leave_in(ranges[index], State::HOST_READ));
    bench.submit(&mut frame);
}

fn imports(bench: &mut Bench<'_>) {
    let (idle, usage) = (State::idle(Layout::UNDEFINED), vk::BufferUsageFlags::STORAGE_BUFFER);
    let externals = bench.each("ExternalBuffer::new", |_, index| {
        // SAFETY: the device ignores commands, so the handle is never followed.
        unsafe {
            ExternalBuffer::new(
                vk::Buffer::from_raw(1 + index as u64),
                BufferDesc::new(64).usage(usage),
            )
        }
    });
    let mut frame = bench.runtime.frame();
    let buffers = bench
        .each("import_buffer", |_, index| frame.import_buffer("import", &externals[index], idle));
    bench.each("arrives_in", |_, index| frame.arrives_in(buffers[index].range(0..4), idle));
    bench.each("write", |_, index| frame.compute("write").write(buffers[index]).handle());
    bench.each("rebind_buffer", |_, index| frame.rebind_buffer(buffers[index], &externals[index]));
    bench.submit(&mut frame);
    let mut copy: Frame =
        timed(bench.times, "frame_from", || bench.runtime.frame_from(frame.graph().clone()));
    bench.each("rebind_buffer after that", |_, index| {
        copy.rebind_buffer(buffers[index], &externals[index])
    });
    bench.each("wait_for, signal_after", |_, index| {
        let semaphore = vk::Semaphore::from_raw(1 + index as u64);
        // At most 1,024 resources can wait.
        // SAFETY: the frame is recorded, and never submitted again.
        unsafe {
            frame.wait_for(buffers[index % 1000], semaphore, 1);
            frame.signal_after(buffers[index], semaphore, 2);
        }
    });
    let prepared =
        timed(bench.times, "prepare", || bench.runtime.prepare(&mut frame, &mut bench.allocator))
            .unwrap();
    // SAFETY: it is abandoned.
    let recording =
        timed(bench.times, "record_batches", || unsafe { prepared.record_batches(&mut ()) })
            .unwrap();
    timed(bench.times, "batches", || bench.runtime.batches(&recording).count());
    timed(bench.times, "abandon", || bench.runtime.abandon(recording));
    timed(bench.times, "clear_semaphores", || frame.clear_semaphores());
}

fn one_pass_with_everything(bench: &mut Bench<'_>) {
    let (times, mut frame) = (bench.times, bench.runtime.frame());
    let images = bench.each("image", |_, _| frame.image("image", small_image()).maybe_undefined());
    let buffers =
        bench.each("buffer", |_, _| frame.buffer("buffer", BufferDesc::new(256)).maybe_undefined());
    let top = frame.buffer("top", BufferDesc::new(256));
    bench.each("assign_slot", |_, index| frame.assign_slot(index as u32, images[index]));
    bench.each("structure_holds", |_, index| frame.structure_holds(top, buffers[index]));
    let pass = timed(times, "slots, and a structure's use", || {
        frame
            .compute("all")
            .slots(0..u32::MAX, Access::SAMPLED)
            .uses(top, Access::STRUCTURE_BUILD)
            .side_effects()
    });
    pass.run(move |pass, _| {
        timed(times, "Pass::descriptor", || {
            images.iter().all(|&image| pass.descriptor(image).is_ok())
        });
        timed(times, "Pass::image", || images.iter().all(|&image| pass.image(image).is_ok()));
        timed(times, "Pass::is_defined", || {
            images.iter().all(|&image| pass.is_defined(image).is_ok())
        });
        timed(times, "Pass::buffer", || buffers.iter().all(|&buffer| pass.buffer(buffer).is_ok()));
        Ok(())
    });
    bench.submit(&mut frame);
}

fn frames_in_flight(bench: &mut Bench<'_>) {
    bench.runtime.settings.frames_in_flight = usize::MAX;
    let Bench { runtime, allocator, count, times } = bench;
    let mut record_all = |runtime: &mut Runtime| {
        Vec::from_iter((0..*count).map(|_| {
            let mut frame: Frame = runtime.frame();
            // SAFETY: an empty frame records nothing.
            unsafe {
                runtime
                    .prepare(&mut frame, allocator)
                    .unwrap()
                    .record_into(vk::CommandBuffer::null(), &mut ())
            }
        }))
    };
    let recordings = timed(times, "record_into", || record_all(runtime));
    timed(times, "abandon", || {
        for recording in recordings.into_iter().rev() {
            runtime.abandon(recording.unwrap());
        }
    });
    let recordings = record_all(runtime);
    let commit = |recording: Result<Recording>| runtime.commit(recording.unwrap()).unwrap();
    let tickets = timed(times, "commit", || Vec::from_iter(recordings.into_iter().map(commit)));
    timed(times, "record_into behind them", || drop(record_all(runtime)));
    bench.each("is_complete", |runtime, index| runtime.is_complete(tickets[index]).unwrap());
    // SAFETY: there is no work to be complete.
    bench.each("finished", |runtime, index| unsafe {
        runtime.finished(tickets[tickets.len() - 1 - index])
    });
    bench.each("wait", |runtime, index| runtime.wait(tickets[index], Duration::ZERO).unwrap());
}

fn measure(case: fn(&mut Bench<'_>), count: usize) -> Vec<(String, Duration)> {
    let (sim, times) = (Sim::null(Profile::three_families()), RefCell::default());
    let desc = device::desc_of(&sim);
    let allocator = Allocator::new(&AllocatorCreateDesc {
        instance: desc.instance.clone(),
        device: desc.device.clone(),
        physical_device: desc.physical_device,
        debug_settings: Default::default(),
        buffer_device_address: true,
        allocation_sizes: Default::default(),
    });
    // SAFETY: the simulated device outlives the runtime.
    let runtime = unsafe { Runtime::new(&desc, Settings::default()) }.unwrap();
    let mut bench = Bench { runtime, allocator: allocator.unwrap(), count, times: &times };
    case(&mut bench);
    timed(&times, "destroy", || bench.runtime.destroy(&mut bench.allocator)).unwrap();
    drop(bench);
    times.into_inner()
}

fn main() {
    type Case = fn(&mut Bench<'_>);
    let cases: [(&str, Case); 14] = [
        ("compute passes", compute_passes),
        ("raster passes", raster_passes),
        ("missing mips", missing_mips),
        ("uploads and readbacks", uploads_and_readbacks),
        ("exports", exports),
        ("persistent resources", persistent_resources),
        ("viewports", viewports),
        ("tiles", tiles),
        ("initial contents", initial_contents),
        ("resident resources", resident_resources),
        ("ranges of one buffer", ranges_of_one_buffer),
        ("imports", imports),
        ("one pass with everything", one_pass_with_everything),
        ("frames in flight", frames_in_flight),
    ];
    let wanted = std::env::args().nth(1).unwrap_or_default();
    for (name, case) in cases.into_iter().filter(|(name, _)| name.contains(&wanted)) {
        println!("{name}");
        let [small, large] = SIZES.map(|count| measure(case, count));
        for ((call, small), (_, large)) in small.into_iter().zip(large) {
            let ratio = large.as_secs_f64() / small.as_secs_f64();
            let mark = if ratio > SUSPECT_RATIO { "  <-" } else { "" };
            println!("  {call:32}{small:>10.1?}{large:>10.1?}{ratio:>7.1}x{mark}");
        }
    }
}
