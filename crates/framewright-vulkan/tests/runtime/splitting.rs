//! One raster pass from several secondary command buffers: the runtime's, or the engine's.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::fast_path::allocations;
use crate::rig::*;
use crate::threads::on_threads;
use crate::tiles::{numbers, paint, picture};

const DRAWS: usize = 30;

/// Each covers most of the one before, so the picture shows their order.
fn draw(index: usize) -> (Rect, u32) {
    let at = index as u32;
    (Rect { origin: [at, 0], size: [32 - at, 16] }, at + 1)
}

fn record_share(pass: &Pass<'_>) {
    pass.set_viewport_and_scissor();
    for (rect, number) in pass.share().of(DRAWS).map(draw) {
        paint(pass.device(), pass.cmd(), rect, number);
    }
}

fn submit_with(rig: &mut Rig<'_>, frame: &mut Frame<'_>, jobs: usize) -> Result<Ticket> {
    rig.runtime.prepare(frame, rig.allocator)?.in_parallel(jobs, &on_threads).submit(&mut ())
}

#[test]
fn a_split_pass_draws_in_order_on_any_number_of_threads() {
    everywhere(|rig| {
        rig.runtime.settings.timestamps = true;
        rig.runtime.settings.labels = Labels::Barriers;
        let threads = Mutex::new(HashSet::new());
        let mut frame = rig.frame();
        let image = frame.image("image", numbers());
        let depth = ImageDesc::new_2d(vk::Format::D32_SFLOAT, Extent::new(32, 32));
        let depth = frame.image("depth", depth);
        frame.raster("before").color(image.clear(0.0)).depth(depth.clear(0.0));
        frame.raster("heavy").color(image).depth(depth).run_split(|pass, _| {
            threads.lock().unwrap().insert(std::thread::current().id());
            record_share(pass);
            Ok(())
        });
        let empty = frame.area(Extent::new(0, 0), Outside::Kept);
        frame
            .raster("empty")
            .within(empty)
            .color(image)
            .run_split(|_, _| Err(Error::Misuse("it was recorded")));
        let readback = read_back(&mut frame, image, 32);
        for jobs in [4, 1, 7, 4] {
            let ticket = submit_with(rig, &mut frame, jobs).unwrap();
            let bytes = rig.runtime.take_buffer(&frame, readback).unwrap();
            rig.wait(ticket);
            rig.check_readback(bytes, &picture((0..DRAWS).map(draw)));
            assert_eq!(threads.lock().unwrap().drain().count(), jobs);
            assert!(rig.runtime.timings().unwrap().1.iter().any(|timing| &*timing.name == "heavy"));
        }
        rig.expect_bytes(&mut frame, readback, &picture((0..DRAWS).map(draw)));
        assert_eq!(rig.runtime.counters().cache_misses, 1);
    });
}

#[test]
fn an_error_in_one_share_fails_the_frame_and_the_next_frame_runs() {
    everywhere(|rig| {
        for failing in [2, 4] {
            let mut frame = rig.frame();
            let image = frame.image("image", numbers());
            frame.raster("heavy").color(image.clear(0.0)).side_effects().run_split(
                move |pass, _| {
                    record_share(pass);
                    if pass.share().index == failing {
                        Err(pass.reject("no".into()))
                    } else {
                        Ok(())
                    }
                },
            );
            let error = submit_with(rig, &mut frame, 4).err().map(|error| error.to_string());
            assert_eq!(error.as_deref(), (failing == 2).then_some("pass \"heavy\": no"));
        }
        let mut frame = rig.frame();
        frame.compute("dispatches").side_effects().run_split(|_, _| Ok(()));
        let error = rig.submit(&mut frame).unwrap_err().to_string();
        assert!(error.contains("only a raster pass has a rendering scope to split"), "{error}");
    });
}

#[test]
fn split_passes_and_tiles_allocate_and_create_nothing_in_an_unchanged_frame() {
    on_this_sim(&Sim::null(Profile::single_queue()), |rig, sim| {
        let mut render = || {
            let mut group = vk::DeviceGroupRenderPassBeginInfo::default().device_mask(1);
            let mut frame = rig.frame();
            let image = frame.image("image", numbers());
            let heavy = frame.raster("heavy").color(image.clear(0.0));
            // SAFETY: the simulator accepts any structure.
            unsafe { heavy.rendering_next(&mut group) }.run_split(|_, _| Ok(()));
            for x in 0..4 {
                let area = frame.area(Rect { origin: [x, 0], size: [1, 1] }, Outside::Kept);
                frame.raster("tile").within(area).color(image.clear(1.0)).side_effects();
            }
            let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
            prepared.in_parallel(4, &|_| {}).submit(&mut ()).unwrap();
        };
        (0..20).for_each(|_| render());
        let (created, allocated) = (sim.stats().created_objects, allocations());
        (0..500).for_each(|_| render());
        assert_eq!(allocations(), allocated);
        assert_eq!(sim.stats().created_objects, created);
    });
}

#[test]
fn a_pass_executes_the_engines_own_secondaries() {
    everywhere(|rig| {
        rig.runtime.settings.timestamps = true;
        rig.runtime.settings.labels = Labels::Passes;
        let device = rig.desc.device.clone();
        let info =
            vk::CommandPoolCreateInfo::default().queue_family_index(rig.desc.graphics.family);
        // SAFETY: the family is the device's.
        let pool = unsafe { device.create_command_pool(&info, None) }.unwrap();
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(vk::CommandBufferLevel::SECONDARY)
            .command_buffer_count(2);
        // SAFETY: only this thread uses the pool.
        let secondaries = unsafe { device.allocate_command_buffers(&info) }.unwrap();

        let mut frame = rig.frame();
        let image = frame.image("image", numbers());
        frame.raster("before").color(image.clear(0.0));
        // SAFETY: the callback only executes secondaries that inherit the scope, and the pool is
        // destroyed after the frame is complete.
        unsafe { frame.raster("engine's").color(image).secondaries() }.run(|pass, _| {
            let mut rendering = pass.rendering()?.inheritance_info();
            let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
            let info = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
                .inheritance_info(&inheritance);
            for (&cmd, (rect, number)) in secondaries.iter().zip([draw(0), draw(9)]) {
                // SAFETY: it is new.
                unsafe { device.begin_command_buffer(cmd, &info) }.unwrap();
                paint(&device, cmd, rect, number);
                // SAFETY: it is recording.
                unsafe { device.end_command_buffer(cmd) }.unwrap();
            }
            // SAFETY: the scope is open for them.
            unsafe { device.cmd_execute_commands(pass.cmd(), &secondaries) };
            Ok(())
        });
        let readback = read_back(&mut frame, image, 32);
        rig.expect_bytes(&mut frame, readback, &picture([draw(0), draw(9)]));
        // SAFETY: the frame is complete.
        unsafe { device.destroy_command_pool(pool, None) };
    });
}

#[test]
fn shares_fill_one_upload_at_the_same_time_if_their_ranges_lie_apart() {
    everywhere(|rig| {
        for overlap in [0, 1] {
            let all_are_filling = &std::sync::Barrier::new(4);
            let mut frame = rig.frame();
            let (image, draws) = (frame.image("image", numbers()), frame.blank_upload("draws", 9));
            let heavy = frame.raster("heavy").color(image.clear(0.0)).read(draws).side_effects();
            heavy.run_split(move |pass, _| {
                let own = pass.share().of(8);
                let bytes = pass.fill(draws.range(own.start as u64..own.end as u64 + overlap));
                all_are_filling.wait();
                bytes?.fill(1 + pass.share().index as u8);
                Ok(())
            });
            let readback = frame.readback("readback", 9);
            frame.transfer("read back").copy_buffer(draws, readback);
            let submitted = submit_with(rig, &mut frame, 4);
            if overlap > 0 {
                assert!(submitted.unwrap_err().to_string().contains("one range of its own"));
                continue;
            }
            let bytes = rig.runtime.take_buffer(&frame, readback).unwrap();
            rig.wait(submitted.unwrap());
            rig.check_host_bytes(bytes, &[1, 1, 2, 2, 3, 3, 4, 4, 0]);
        }
    });
}
