//! Conditional rendering on the real driver.

use crate::rig::*;
use crate::tiles::{SIDE, numbers, paint};

/// Clears an image to 0, paints it with 7 if `condition` is not zero, and expects `number` in it.
fn expect_painted(rig: &mut Rig<'_>, mut frame: Frame<'_>, condition: Buffer, number: u32) {
    let api = ash::ext::conditional_rendering::Device::new(&rig.desc.instance, &rig.desc.device);
    let image = frame.image("image", numbers());
    frame.raster("maybe").condition(condition).color(image.clear(0.0)).run(move |pass, _| {
        let predicate = pass.buffer(condition)?;
        let info = vk::ConditionalRenderingBeginInfoEXT::default()
            .buffer(predicate.handle)
            .offset(predicate.offset);
        // SAFETY: the feature is on, and the pass has declared the buffer.
        unsafe { (api.fp().cmd_begin_conditional_rendering_ext)(pass.cmd(), &info) };
        paint(pass.device(), pass.cmd(), Rect::from_vk(pass.area()), 7);
        // SAFETY: it was begun above, in the same rendering scope.
        unsafe { (api.fp().cmd_end_conditional_rendering_ext)(pass.cmd()) };
        Ok(())
    });
    let readback = read_back(&mut frame, image, SIDE.into());
    rig.expect_bytes(&mut frame, readback, &number.to_ne_bytes());
}

#[test]
fn a_condition_from_a_pass_or_an_upload_decides_what_is_drawn() {
    on_driver(|rig| {
        assert!(rig.desc.features.conditional_rendering, "this test needs conditional rendering");
        for (predicate, number) in [(0u32, 0), (1, 7)] {
            let mut frame = rig.frame();
            let filled = frame.buffer("filled", BufferDesc::new(4));
            frame.transfer("fill").fill_buffer(filled, predicate);
            expect_painted(rig, frame, filled, number);

            let mut frame = rig.frame();
            let uploaded = frame.upload("uploaded", &predicate.to_ne_bytes());
            expect_painted(rig, frame, uploaded, number);
        }
    });
}
