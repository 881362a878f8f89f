//! Frames that are wrong on purpose, to show that the validation layer is watching.

use framewright_vulkan::bootstrap::{Context, ContextDesc};

use crate::rig::*;

/// Has a foreign pass render to one image twice with no barrier between, and gives the layer's messages.
fn render_twice(second: vk::AttachmentLoadOp) -> String {
    let mut context =
        Context::new(ContextDesc { validation: true, ..Default::default() }, Settings::default()).unwrap();
    let mut frame: Frame = context.runtime.frame();
    let image = frame.image("image", rgba(8));
    let access = Accesses::COLOR_ATTACHMENT_READ | Accesses::COLOR_ATTACHMENT_WRITE;
    let state = State::new(Scope::new(Stages::COLOR_ATTACHMENT_OUTPUT, access), Layout::COLOR_ATTACHMENT_OPTIMAL);
    frame.foreign("twice").raw(image, Effect::Overwrite, state).side_effects().run(move |pass, _| {
        for load in [vk::AttachmentLoadOp::CLEAR, second] {
            let color =
                vk::RenderingAttachmentInfo::default().image_view(pass.view(image)?).image_layout(state.layout.to_vk());
            let (color, area) = ([color.load_op(load)], Rect::from(Extent::new(8, 8)).to_vk());
            // SAFETY: the missing barrier makes the image's contents undefined, and nothing reads them.
            unsafe {
                pass.device().cmd_begin_rendering(
                    pass.cmd(),
                    &vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&color),
                );
                pass.device().cmd_end_rendering(pass.cmd());
            }
        }
        Ok(())
    });
    context.runtime.submit(&mut frame, &mut context.allocator, &mut ()).unwrap();
    context.messages().take().concat()
}

#[test]
fn the_layer_reports_a_load_after_a_store() {
    let messages = render_twice(vk::AttachmentLoadOp::LOAD);
    assert!(messages.contains("SYNC-HAZARD-READ-AFTER-WRITE"), "{messages}");
}
