//! Frames that are wrong on purpose, to show that the validation layer is watching.

use framewright_vulkan::bootstrap::{Context, ContextDesc};

use crate::rig::*;

#[test]
fn the_layer_reports_missing_barriers_also_between_a_store_and_a_load() {
    let mut context =
        Context::new(ContextDesc { validation: true, ..Default::default() }, Settings::default())
            .unwrap();
    let mut frame: Frame = context.runtime.frame();
    let image = frame.image("image", rgba(8));
    let access = Accesses::COLOR_ATTACHMENT_READ | Accesses::COLOR_ATTACHMENT_WRITE;
    let state = State::new(
        Scope::new(Stages::COLOR_ATTACHMENT_OUTPUT, access),
        Layout::COLOR_ATTACHMENT_OPTIMAL,
    );
    frame.foreign("twice").raw(image, Effect::Overwrite, state).side_effects().run(
        move |pass, _| {
            for load in [vk::AttachmentLoadOp::CLEAR, vk::AttachmentLoadOp::LOAD] {
                let color = vk::RenderingAttachmentInfo::default()
                    .image_view(pass.view(image)?)
                    .image_layout(state.layout.to_vk());
                let (color, area) = ([color.load_op(load)], Rect::from(Extent::new(8, 8)).to_vk());
                // SAFETY: the missing barrier makes the image's contents undefined, and nothing
                // reads them.
                unsafe {
                    pass.device().cmd_begin_rendering(
                        pass.cmd(),
                        &vk::RenderingInfo::default()
                            .render_area(area)
                            .layer_count(1)
                            .color_attachments(&color),
                    );
                    pass.device().cmd_end_rendering(pass.cmd());
                }
            }
            Ok(())
        },
    );
    let buffer = frame.buffer("buffer", BufferDesc::new(64));
    frame.transfer("fill twice").copy_to(buffer).side_effects().run(move |pass, _| {
        let target = pass.buffer(buffer)?.handle;
        // SAFETY: likewise.
        (0..2).for_each(|word| unsafe {
            pass.device().cmd_fill_buffer(pass.cmd(), target, 0, 64, word)
        });
        Ok(())
    });
    context.runtime.submit(&mut frame, &mut context.allocator, &mut ()).unwrap();
    let messages = context.messages().take().concat();
    assert!(messages.contains("SYNC-HAZARD-WRITE-AFTER-WRITE"), "{messages}");
    // Older layers may lack the check.
    if context.layer_version() >= Some([1, 4, 341]) {
        assert!(messages.contains("SYNC-HAZARD-READ-AFTER-WRITE"), "{messages}");
    }
}
