//! Uploads that share buffers, and that are filled late.

use framewright_sim::{Access as Touch, Target};

use crate::rig::*;

#[test]
fn thousands_of_uploads_share_a_few_buffers_and_lie_apart() {
    on_sim(Profile::three_families(), |rig, _| {
        let mut frame = rig.frame();
        let mut uploads = Vec::new();
        for number in 0..3000 {
            let len = if number == 1500 { 3 << 20 } else { number % 700 };
            let upload = frame.blank_upload("constants", len);
            frame.compute("read").uniform(upload).side_effects();
            uploads.push(upload);
        }
        let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
        let mut slices = Vec::from_iter(uploads.iter().map(|&id| prepared.buffer(id).unwrap()));
        drop(prepared);
        assert_eq!(rig.runtime.counters().live_objects, 3);
        slices.sort_by_key(|slice| (slice.handle, slice.offset));
        for pair in slices.windows(2).filter(|pair| pair[0].handle == pair[1].handle) {
            assert_eq!(pair[1].offset % 256, 0);
            assert!(pair[0].offset + pair[0].size <= pair[1].offset);
            assert_eq!(pair[1].address - pair[0].address, pair[1].offset - pair[0].offset);
        }
    });
}

#[test]
fn an_upload_that_is_copied_is_aligned_for_texels_of_three_components() {
    on_sim(Profile::single_queue(), |rig, _| {
        let mut frame = rig.frame();
        let (constants, texels) = (frame.upload("constants", &[0]), frame.upload("texels", &[0]));
        frame.compute("read").uniform(constants).side_effects();
        frame.transfer("copy").copy_from(texels).side_effects();
        let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
        assert_eq!(prepared.buffer(texels).unwrap().offset, 768);
    });
}

#[test]
fn barriers_follow_an_upload_through_its_page() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let mut frame = rig.frame();
        let (first, second) = (frame.upload("first", &[0]), frame.upload("second", &[0; 64]));
        for _ in 0..2 {
            let pass = frame.compute("update").read(first).read_write(second).side_effects();
            pass.run(move |pass, _| {
                let BufferSlice { handle, offset, size, .. } = pass.buffer(second)?;
                let target = Target::Buffer(handle, offset, size);
                let stage = vk::PipelineStageFlags2::COMPUTE_SHADER;
                let access = vk::AccessFlags2::SHADER_STORAGE_WRITE;
                sim.access(pass.cmd(), Touch::new(target, stage, access));
                Ok(())
            });
        }
        for len in [1, 1, 1, 1000, 1000, 5000] {
            frame.set_upload(first, &vec![0; len]);
            rig.submit(&mut frame).unwrap();
        }
    });
}

#[test]
fn an_upload_is_filled_after_preparing_or_in_a_callback_for_one_execution() {
    on_driver(|rig| {
        let fills = &std::cell::Cell::new(true);
        let mut frame = rig.frame();
        let (early, late) = (frame.upload("early", &[1; 4]), frame.blank_upload("late", 8));
        let out = frame.readback("out", 12);
        frame.transfer("copy").copy_buffer(early, out.range(..4));
        frame.transfer("copy").copy_buffer(late, out.range(4..));
        frame.transfer("fill").copy_from(late).side_effects().run(move |pass, _| {
            if fills.get() {
                pass.fill(late.range(6..))?.fill(3);
                pass.fill(late.range(..2))?.copy_from_slice(&[4, 5]);
            }
            Ok(())
        });
        let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
        prepared.fill(early.range(2..)).unwrap().fill(2);
        prepared.fill(late.range(3..4)).unwrap().fill(6);
        let ticket = prepared.submit(&mut ()).unwrap();
        let readback = rig.runtime.take_buffer(&frame, out).unwrap();
        rig.wait(ticket);
        rig.check_readback(readback, &[1, 1, 2, 2, 4, 5, 0, 6, 0, 0, 3, 3]);

        fills.set(false);
        rig.expect_bytes(&mut frame, out, &[1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0]);
    });
}

#[test]
fn filling_is_refused_where_it_could_race_or_overrun() {
    type Callback = fn(&Pass<'_>, [Buffer; 2]) -> Result<()>;
    let mistakes: [(Callback, &str); 4] = [
        (|pass, [upload, _]| pass.fill(upload).map(drop), "another pass fills it"),
        (|pass, [_, transient]| pass.fill(transient).map(drop), "only an upload"),
        (|pass, [upload, _]| pass.fill(upload.range(..9)).map(drop), "out of bounds"),
        (|pass, [upload, _]| pass.fill(upload).and(pass.fill(upload)).map(drop), "being filled"),
    ];
    on_sim(Profile::single_queue(), |rig, _| {
        for (callback, words) in mistakes {
            let mut frame = rig.frame();
            let upload = frame.blank_upload("upload", 8);
            let transient = frame.buffer("transient", BufferDesc::new(8));
            for _ in 0..2 {
                let pass = frame.compute("fill").read(upload).write(transient).side_effects();
                pass.run(move |pass, _| callback(pass, [upload, transient]));
            }
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
        for len in [1 << 40, 1 << 63, u64::MAX] {
            let mut frame = rig.frame();
            let upload = frame.blank_upload("huge", len);
            frame.compute("read").read(upload).side_effects();
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            assert!(error.contains("huge"), "{error}");
        }
    });
}
