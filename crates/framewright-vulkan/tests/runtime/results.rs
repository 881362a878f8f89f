//! What comes back from the GPU is of the frame and the runtime that it is said to be of.

use std::time::Duration;

use framewright_vulkan::framewright_core::dump::Dump;

use crate::rig::*;

fn bytes_of(rig: &mut Rig<'_>, frame: &mut Frame<'_>, readback: Buffer) -> Vec<u8> {
    let ticket = rig.submit(frame).unwrap();
    let readback = rig.runtime.take_buffer(frame, readback).unwrap();
    rig.wait(ticket);
    let bytes = rig.runtime.read(readback).unwrap().unwrap().to_vec();
    rig.runtime.release(readback);
    bytes
}

#[test]
fn bytes_of_a_readback_that_no_pass_wrote_are_zero() {
    fn fill_half(pass: &Pass<'_>, out: Buffer) -> Result<()> {
        // SAFETY: the buffer has eight bytes.
        unsafe {
            pass.device().cmd_fill_buffer(pass.cmd(), pass.buffer(out)?.handle, 0, 4, 0x0202_0202)
        };
        Ok(())
    }
    let partial_writes: [fn(&mut Frame<'_>, Buffer); 6] = [
        |frame, out| {
            let bytes = frame.upload("bytes", &[2; 4]);
            frame.transfer("short copy").copy_buffer(bytes, out);
        },
        |frame, out| {
            let bytes = frame.upload("bytes", &[2; 8]);
            frame.transfer("copy to a range").copy_buffer(bytes, out.range(0..4));
        },
        |frame, out| {
            let bytes = frame.upload("bytes", &[2; 8]);
            let pass = frame.transfer("no longer a copy").copy_buffer(bytes, out);
            frame.set_callback(pass, move |pass, _| {
                let (from, to) = (pass.buffer(bytes)?.handle, pass.buffer(out)?.handle);
                // SAFETY: both buffers have eight bytes.
                unsafe {
                    pass.device().cmd_copy_buffer(
                        pass.cmd(),
                        from,
                        to,
                        &[vk::BufferCopy::default().size(4)],
                    )
                };
                Ok(())
            });
        },
        |frame, out| _ = frame.transfer("range").fill_buffer(out.range(0..4), 0x0202_0202),
        |frame, out| {
            frame.transfer("declares all").copy_to(out).run(move |pass, _| fill_half(pass, out));
        },
        |frame, out| {
            frame
                .transfer("update")
                .uses(out.maybe_undefined(), Access::TRANSFER_UPDATE)
                .run(move |pass, _| fill_half(pass, out));
        },
    ];
    on_driver(|rig| {
        // With one size and usage, every frame gets the same buffer.
        for write in partial_writes {
            let mut frame = rig.frame();
            let out = frame.readback("out", 8);
            let bytes = frame.upload("bytes", &[0x11; 8]);
            frame.transfer("full copy").copy_buffer(bytes, out);
            assert_eq!(bytes_of(rig, &mut frame, out), [0x11; 8]);
            let mut frame = rig.frame();
            let out = frame.readback("out", 8);
            write(&mut frame, out);
            assert_eq!(bytes_of(rig, &mut frame, out), [2, 2, 2, 2, 0, 0, 0, 0]);
        }
    });
}

#[test]
fn an_uploads_buffer_holds_nothing_of_an_earlier_frame_past_its_bytes() {
    on_driver(|rig| {
        for length in [200, 100] {
            let mut frame = rig.frame();
            let (upload, out) =
                (frame.upload("upload", &vec![7; length]), frame.readback("out", 256));
            frame.transfer("copy all").copy_from(upload).copy_to(out).run(move |pass, _| {
                let (from, to) = (pass.buffer(upload)?.handle, pass.buffer(out)?.handle);
                // SAFETY: an upload's buffer has at least 256 bytes.
                unsafe {
                    pass.device().cmd_copy_buffer(
                        pass.cmd(),
                        from,
                        to,
                        &[vk::BufferCopy::default().size(256)],
                    )
                };
                Ok(())
            });
            assert_eq!(
                bytes_of(rig, &mut frame, out),
                [vec![7; length], vec![0; 256 - length]].concat()
            );
        }
    });
}

#[test]
fn a_kept_frames_uploads_keep_their_bytes_while_another_grows_and_shrinks() {
    on_driver(|rig| {
        let mut frame = rig.frame();
        let uploads = [1, 2, 3].map(|value| frame.upload("upload", &[value; 4]));
        let out = frame.readback("out", 12);
        for (upload, start) in uploads.into_iter().zip([0, 4, 8]) {
            frame.transfer("copy").copy_buffer(upload.range(0..4), out.range(start..start + 4));
        }
        for (value, length) in [(4, 1 << 20), (5, 4), (6, 1000)] {
            frame.set_upload(uploads[1], &vec![value; length]);
            assert_eq!(bytes_of(rig, &mut frame, out), [[1; 4], [value; 4], [3; 4]].concat());
        }
    });
}

fn frame_of<'a>(rig: &Rig<'_>, passes: &[&str]) -> Frame<'a> {
    let mut frame = rig.frame();
    for name in passes {
        frame.compute(name).side_effects();
    }
    frame
}

#[test]
fn late_timings_keep_their_names_and_label_the_right_passes_of_a_later_frame() {
    on_sim(Profile::single_queue(), |rig, _| {
        rig.runtime.settings.timestamps = true;
        let ticket =
            rig.submit(&mut frame_of(rig, &["shadows", "blur", "blur", "tone map"])).unwrap();
        rig.wait(ticket);
        let mut later = frame_of(rig, &["new", "blur", "tone map"]);
        rig.submit(&mut later).unwrap();

        let (timed, timings) = rig.runtime.timings().unwrap();
        let names = Vec::from_iter(timings.iter().map(|timing| &*timing.name));
        assert_eq!((timed, names), (ticket, vec!["shadows", "blur", "blur", "tone map"]));
        let dump = Dump::new(later.graph(), later.plan().unwrap()).with_timings(timings);
        let is_timed = ["new", "blur", "tone map"]
            .map(|name| dump.explain(name).unwrap().contains("on the GPU"));
        assert_eq!(is_timed, [false, false, true]);
    });
}

#[test]
fn the_times_of_different_queues_are_compared_only_if_they_are_calibrated() {
    for calibrated_timestamps in [false, true] {
        on_sim(Profile { calibrated_timestamps, ..Profile::three_families() }, |rig, _| {
            rig.runtime.settings.timestamps = true;
            let mut frame = rig.frame();
            let [first, second] =
                ["first", "second"].map(|name| frame.buffer(name, BufferDesc::new(256)));
            frame.transfer("fill").on(Queue::Transfer).fill_buffer(first, 1);
            frame.compute("simulate").on(Queue::Compute).read(first).write(second);
            frame.compute("draw").read(second).side_effects();
            let ticket = rig.submit(&mut frame).unwrap();
            rig.wait(ticket);
            let timings = rig.runtime.timings().unwrap().1;
            let times =
                Vec::from_iter(timings.iter().map(|timing| [timing.start_ns, timing.end_ns]));
            // The simulated device puts 1,000 ns between timestamps. Only one clock can see the
            // gaps.
            let period = if calibrated_timestamps { 2000 } else { 1000 };
            assert_eq!(times, [0, period, 2 * period].map(|start| [start, start + 1000]));
        });
    }
}

#[test]
fn another_runtimes_tickets_and_recordings_are_refused() {
    on_sim(Profile::single_queue(), |other, _| {
        on_sim(Profile::single_queue(), |rig, _| {
            let foreign = other.submit(&mut other.frame()).unwrap();
            let recording = other.record(&mut other.frame()).unwrap();
            let own = rig.submit(&mut rig.frame()).unwrap();
            let _own_recording = rig.record(&mut rig.frame()).unwrap();
            assert_ne!(own, foreign);
            assert_eq!(rig.runtime.batches(&recording).count(), 0);
            let errors = [
                rig.runtime.wait(foreign, Duration::MAX).unwrap_err(),
                rig.runtime.is_complete(foreign).unwrap_err(),
                rig.runtime.commit(recording).unwrap_err(),
            ];
            for error in errors {
                assert!(error.to_string().contains("another runtime"), "{error}");
            }
        });
    });
}

#[test]
fn another_runtimes_ticket_finishes_nothing() {
    on_sim(Profile::single_queue(), |other, _| {
        on_sim(Profile::single_queue(), |rig, _| {
            let mut frame = rig.frame();
            let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
            // SAFETY: an empty frame records nothing.
            let recording =
                unsafe { prepared.record_into(vk::CommandBuffer::null(), &mut ()) }.unwrap();
            let own = rig.runtime.commit(recording).unwrap();
            for (ticket, finishes) in
                [(other.submit(&mut other.frame()).unwrap(), false), (own, true)]
            {
                // SAFETY: there is no work to be complete.
                unsafe { rig.runtime.finished(ticket) };
                assert_eq!(rig.runtime.is_complete(own).unwrap(), finishes);
            }
        });
    });
}

#[test]
fn polling_asks_about_all_of_a_frames_queues_in_one_call() {
    on_sim(Profile::three_families(), |rig, sim| {
        let mut frame = rig.frame();
        for queue in Queue::ALL {
            let buffer = frame.buffer("buffer", BufferDesc::new(256));
            frame.transfer("fill").on(queue).side_effects().fill_buffer(buffer, 1);
        }
        let ticket = rig.submit(&mut frame).unwrap();
        for lag in [1, 0] {
            sim.set_lag(Some(lag));
            let before = sim.fallible_call_count();
            assert_eq!(rig.runtime.is_complete(ticket).unwrap(), lag == 0);
            let calls = Vec::from_iter(sim.fallible_calls()[before..].iter().map(|call| call.name));
            assert_eq!(calls, ["vkWaitSemaphores"]);
        }
    });
}
