//! Recording on the engine's workers, and compiling on another thread.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::rig::*;

pub fn on_threads(jobs: &mut [Job<'_>]) {
    std::thread::scope(|scope| jobs.iter_mut().for_each(|job| _ = scope.spawn(|| job.run())));
}

#[test]
fn passes_recorded_on_four_threads_give_the_same_result() {
    everywhere(|rig| {
        let (threads, here) = (Mutex::new(HashSet::new()), std::thread::current().id());
        for _ in 0..3 {
            let mut frame = rig.frame();
            let mut image = copy_chain(&mut frame, rgba(16), 3, GREEN);
            for number in 0..8 {
                let (source, pass) = (image, frame.compute("look").sample(image).side_effects());
                match number {
                    4 => pass.run(|_, _| {
                        Some(())
                            .filter(|()| std::thread::current().id() == here)
                            .ok_or(Error::Misuse("moved"))
                    }),
                    _ => pass.run_anywhere(|_, _| {
                        Ok(_ = threads.lock().unwrap().insert(std::thread::current().id()))
                    }),
                };
                image = frame.image("link", rgba(16));
                frame.transfer("copy").copy_image(source, image);
            }
            let readback = read_back(&mut frame, image, 16);
            let ticket = rig
                .runtime
                .prepare(&mut frame, rig.allocator)
                .unwrap()
                .in_parallel(4, &on_threads)
                .submit(&mut ())
                .unwrap();
            let readback = rig.runtime.take_buffer(&frame, readback).unwrap();
            rig.wait(ticket);
            rig.check_readback(readback, &[0, 255, 0, 255]);
            let threads = std::mem::take(&mut *threads.lock().unwrap());
            assert!(threads.len() == 4 && !threads.contains(&here), "{threads:?}");
        }
    });
}

#[test]
fn an_error_on_a_worker_comes_back_and_jobs_left_undone_are_still_run() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let image = copy_chain(&mut frame, rgba(8), 3, GREEN);
        let readback = read_back(&mut frame, image, 8);
        let ticket = rig
            .runtime
            .prepare(&mut frame, rig.allocator)
            .unwrap()
            .in_parallel(3, &|_| {})
            .submit(&mut ())
            .unwrap();
        let readback = rig.runtime.take_buffer(&frame, readback).unwrap();
        rig.wait(ticket);
        rig.check_readback(readback, &[0, 255, 0, 255]);

        frame
            .compute("fails")
            .side_effects()
            .run_anywhere(|_, _| Err(Error::Misuse("the test's own")));
        let outcome = rig
            .runtime
            .prepare(&mut frame, rig.allocator)
            .unwrap()
            .in_parallel(3, &on_threads)
            .submit(&mut ());
        assert_eq!(outcome.unwrap_err().to_string(), "the test's own");
    });
}

#[test]
fn a_plan_compiled_on_another_thread_is_a_cache_hit() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let image = copy_chain(&mut frame, rgba(8), 3, GREEN);
        let readback = read_back(&mut frame, image, 8);
        let request = rig.runtime.request_plan(&mut frame).unwrap().unwrap();
        let compiled = std::thread::spawn(|| request.compile()).join().unwrap().unwrap();
        rig.runtime.adopt_plan(compiled).unwrap();
        assert!(rig.runtime.request_plan(&mut frame).unwrap().is_none());
        rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
        assert_eq!(
            (rig.runtime.counters().cache_hits, rig.runtime.counters().cache_misses),
            (1, 0)
        );
    });
}

#[test]
fn the_layer_is_silent_about_a_write_that_follows_a_read_in_another_command_buffer() {
    on_driver(|rig| {
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let stored = rig.runtime.create_buffer(BufferDesc::new(16).usage(usage));
        let record = |reads: bool| {
            let mut frame = rig.frame();
            let (buffer, upload) =
                (frame.persistent_buffer("stored", stored), frame.upload("new", &[7; 16]));
            let old = frame.readback("old", 16);
            frame.transfer("read").copy_buffer(if reads { buffer } else { upload }, old);
            frame.transfer("overwrite").copy_buffer(upload, buffer);
            let prepared =
                rig.runtime.prepare(&mut frame, rig.allocator).unwrap().in_parallel(3, &on_threads);
            // SAFETY: the recordings are committed below, in order.
            let recording = unsafe { prepared.record_batches(&mut ()) }.unwrap();
            (recording, rig.runtime.take_buffer(&frame, old).unwrap())
        };
        // Sent together, the first frame is still in flight when the layer sees the second.
        let [first, second] = [false, true].map(record);
        rig.runtime.commit_first(first.0, 0).unwrap();
        let ticket = rig.runtime.commit_first(second.0, 0).unwrap();
        rig.wait(ticket);
        rig.check_readback(second.1, &[7]);
    });
}
