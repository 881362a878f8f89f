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

/// Why the samples and `replay` keep one frame in flight with split barriers. These commands are
/// right by "Execution and Memory Dependencies": a barrier on everything lies between one frame's
/// read and the next frame's write, and the event follows that write.
#[test]
fn layer_1_4_341_blames_an_events_transition_for_a_read_that_a_full_barrier_has_waited_for() {
    use vk::ImageLayout as L;
    let desc = ContextDesc { validation: true, ..Default::default() };
    let mut context = Context::new(desc, Settings::default()).unwrap();
    let device = context.device().clone();
    // SAFETY: the device is valid.
    let event = unsafe { device.create_event(&Default::default(), None) }.unwrap();

    let mut messages_with = |event: Option<vk::Event>| {
        let mut frame: Frame = context.runtime.frame();
        let (image, texels) =
            (frame.image("image", rgba(8)), frame.buffer("texels", BufferDesc::new(256)));
        let state = State::new(
            Scope::new(Stages::ALL_TRANSFER, Accesses::TRANSFER_READ | Accesses::TRANSFER_WRITE),
            Layout::GENERAL,
        );
        let pass = frame.foreign("by hand").raw(image, Effect::Overwrite, state).copy_to(texels);
        pass.side_effects().run(move |pass, _| {
            let (device, cmd, image, texels) =
                (pass.device(), pass.cmd(), pass.image(image)?, pass.buffer(texels)?);
            let (stages, access) = (
                vk::PipelineStageFlags2::ALL_COMMANDS,
                vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE,
            );
            let full = vk::ImageMemoryBarrier2::default()
                .image(image.handle)
                .subresource_range(image.range)
                .src_stage_mask(stages)
                .src_access_mask(access)
                .dst_stage_mask(stages)
                .dst_access_mask(access);
            let barriers = [L::TRANSFER_DST_OPTIMAL, L::GENERAL].map(|new| [full.new_layout(new)]);
            let [before, between] = barriers
                .each_ref()
                .map(|barrier| vk::DependencyInfo::default().image_memory_barriers(barrier));
            let region = vk::BufferImageCopy::default()
                .image_subresource(image.first_mip())
                .image_extent(image.extent.to_vk());
            // SAFETY: the image ends in the layout in which it came, and the buffer holds it.
            unsafe {
                device.cmd_pipeline_barrier2(cmd, &before);
                device.cmd_clear_color_image(
                    cmd,
                    image.handle,
                    L::TRANSFER_DST_OPTIMAL,
                    &Default::default(),
                    &[image.range],
                );
                if let Some(event) = event {
                    device.cmd_set_event2(cmd, event, &between);
                    device.cmd_wait_events2(cmd, &[event], &[between]);
                    device.cmd_reset_event2(cmd, event, stages);
                } else {
                    device.cmd_pipeline_barrier2(cmd, &between);
                }
                device.cmd_copy_image_to_buffer(
                    cmd,
                    image.handle,
                    L::GENERAL,
                    texels.handle,
                    &[region],
                );
            }
            Ok(())
        });
        // Both are recorded first, so that nothing asks whether the first is complete.
        let recordings = [(); 2].map(|()| {
            let prepared = context.runtime.prepare(&mut frame, &mut context.allocator).unwrap();
            // SAFETY: the runtime submits all the batches.
            unsafe { prepared.record_batches(&mut ()) }.unwrap()
        });
        let tickets =
            recordings.map(|recording| context.runtime.commit_first(recording, 0).unwrap());
        context.runtime.wait(tickets[1], std::time::Duration::MAX).unwrap();
        context.messages().take()
    };
    let (with_barrier, with_event) = (messages_with(None), messages_with(Some(event)));
    // SAFETY: both frames are complete.
    unsafe { device.destroy_event(event, None) };
    assert_eq!(with_barrier, Vec::<String>::new());
    if context.layer_version() == Some([1, 4, 341]) {
        assert!(with_event.concat().contains("WRITE_AFTER_READ"), "{with_event:?}");
    }
}

/// The two frames have the same barriers, and both only read their source. Yet where that is lower
/// than a block, the layer blames the read of its second block on the target's barrier.
#[test]
fn layer_1_4_341_misplaces_the_blocks_of_an_image_that_is_lower_than_a_block() {
    let desc = ContextDesc { validation: true, ..Default::default() };
    let mut context = Context::new(desc, Settings::default()).unwrap();
    let [(whole_barriers, whole_messages), (low_barriers, low_messages)] = [4, 2].map(|height| {
        let mut frame: Frame = context.runtime.frame();
        let desc = ImageDesc::new_2d(vk::Format::BC3_UNORM_BLOCK, Extent::new(8, height));
        let [source, target] = ["source", "target"].map(|name| frame.image(name, desc));
        let [from, to] =
            [4, 0].map(|x| frame.area(Rect { origin: [x, 0], size: [4, height] }, Outside::Kept));
        let copy = frame.transfer("copy").side_effects();
        copy.copy_image_rect(source.maybe_undefined(), from, target, to);
        let ticket = context.runtime.submit(&mut frame, &mut context.allocator, &mut ()).unwrap();
        context.runtime.wait(ticket, std::time::Duration::MAX).unwrap();
        (frame.plan().unwrap().barriers.clone(), context.messages().take().concat())
    });
    assert_eq!(whole_barriers, low_barriers);
    assert_eq!(whole_messages, "");
    if context.layer_version() == Some([1, 4, 341]) {
        assert!(low_messages.contains("SYNC-HAZARD-READ-AFTER-WRITE"), "{low_messages}");
    }
}
