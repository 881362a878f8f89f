//! Clears, copies and timestamps.

use crate::rig::*;

const COPY_READ: Masks = (S::COPY, A::TRANSFER_READ);
const LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: Aspect::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};

check!(a_fill_runs_in_the_clear_stage, single_queue, ReadAfterWrite, |rig, right| {
    let (buffer, cmd) = (rig.buffer(), rig.begin(0));
    call!(rig.device.cmd_fill_buffer(cmd.raw, buffer, 0, vk::WHOLE_SIZE, 7));
    cmd.barrier((pick(right, S::CLEAR, S::COPY), A::TRANSFER_WRITE), READ)
        .access(bytes(buffer, READ).expects(Expect::Cleared))
        .submit();
    assert_eq!(rig.sim.buffer_state(buffer, 9).content, Content::Cleared([7, 0, 0, 0]));
});

check!(a_buffer_copy_carries_tags_byte_by_byte, single_queue, WrongContent, |rig, right| {
    let (from, to, cmd) = (rig.buffer(), rig.buffer(), rig.begin(0));
    rig.sim.seed_buffer(from, 0, 100, 1);
    call!(rig.device.cmd_update_buffer(cmd.raw, from, 100, &[0; 100]));
    cmd.barrier(EVERYTHING, COPY_READ);
    call!(rig.device.cmd_copy_buffer(
        cmd.raw,
        from,
        to,
        &[vk::BufferCopy { src_offset: 0, dst_offset: 300, size: 200 }]
    ));
    cmd.barrier(EVERYTHING, READ)
        .access(
            Access::new(Target::Buffer(to, 300, pick(right, 100, 101)), READ.0, READ.1).expects(1),
        )
        .submit();
});

check!(image_copies_carry_tags_and_claim_layouts, single_queue, Layout, |rig, right| {
    let (buffers, images, cmd) =
        ([rig.buffer(), rig.buffer()], [rig.image(), rig.image(), rig.image()], rig.begin(0));
    images.iter().for_each(|&image| rig.sim.seed_image(image, whole(Aspect::COLOR), L::GENERAL, 0));
    rig.sim.seed_buffer(buffers[0], 0, BYTES, 5);
    let (layout, corners) = (
        pick(right, L::GENERAL, L::TRANSFER_DST_OPTIMAL),
        [vk::Offset3D::default(), vk::Offset3D { x: 16, y: 16, z: 1 }],
    );
    let linear =
        [vk::BufferImageCopy::default().image_subresource(LAYER).image_extent(SIZE.into())];
    let copy = [vk::ImageCopy::default()
        .src_subresource(LAYER)
        .dst_subresource(LAYER)
        .extent(SIZE.into())];
    let blit = [vk::ImageBlit {
        src_subresource: LAYER,
        src_offsets: corners,
        dst_subresource: LAYER,
        dst_offsets: corners,
    }];
    let next = || cmd.barrier(EVERYTHING, EVERYTHING).raw;
    call!(rig.device.cmd_copy_buffer_to_image(cmd.raw, buffers[0], images[0], L::GENERAL, &linear));
    call!(rig.device.cmd_copy_image(next(), images[0], L::GENERAL, images[1], layout, &copy));
    call!(rig.device.cmd_blit_image(
        next(),
        images[1],
        L::GENERAL,
        images[2],
        L::GENERAL,
        &blit,
        vk::Filter::LINEAR
    ));
    call!(rig.device.cmd_copy_image_to_buffer(next(), images[2], L::GENERAL, buffers[1], &linear));
    cmd.submit();
    assert_eq!(rig.sim.buffer_state(buffers[1], BYTES - 1).content, Content::Tag(5));
});

check!(a_copy_stays_inside_its_buffer, single_queue, Range, |rig, right| {
    let copy = vk::BufferImageCopy::default()
        .image_subresource(LAYER)
        .image_extent(SIZE.into())
        .buffer_offset(pick(right, 0, 4));
    call!(rig.device.cmd_copy_buffer_to_image(
        rig.begin(0).raw,
        rig.buffer(),
        rig.image(),
        L::GENERAL,
        &[copy]
    ));
});

check!(a_colour_clear_needs_graphics_or_compute, three_families, QueueCapability, |rig, right| {
    call!(rig.device.cmd_clear_color_image(
        rig.begin(pick(right, 1, 2)).raw,
        rig.image(),
        L::GENERAL,
        &Default::default(),
        &[whole(Aspect::COLOR)]
    ));
});

check!(a_depth_clear_needs_graphics, three_families, QueueCapability, |rig, right| {
    let image = rig.image_of(image_info(vk::Format::D16_UNORM, Usage::TRANSFER_DST));
    call!(rig.device.cmd_clear_depth_stencil_image(
        rig.begin(pick(right, 0, 1)).raw,
        image,
        L::GENERAL,
        &Default::default(),
        &[whole(Aspect::DEPTH)]
    ));
});

fn timestamp_pool(rig: &Rig) -> vk::QueryPool {
    call!(rig.device.create_query_pool(
        &vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2),
        None
    ))
    .unwrap()
}

check!(a_timestamp_needs_a_reset, single_queue, Query, |rig, right| {
    let (pool, cmd) = (timestamp_pool(rig), rig.begin(0));
    call!(rig.device.cmd_reset_query_pool(cmd.raw, pool, 0, pick(right, 2, 1)));
    (0..2).for_each(|query| {
        call!(rig.device.cmd_write_timestamp2(cmd.raw, S::ALL_COMMANDS, pool, query))
    });
    cmd.submit();
    let mut ticks = [0_u64; 2];
    let mut fetch = || {
        call!(rig.device.get_query_pool_results(pool, 0, &mut ticks, vk::QueryResultFlags::TYPE_64))
    };
    assert_eq!(fetch(), Err(vk::Result::NOT_READY));
    rig.sim.finish_work();
    fetch().unwrap();
    assert_eq!(ticks, [1000, 2000]);
});

check!(a_timestamp_needs_valid_bits, shared_family, QueueCapability, |rig, right| {
    call!(rig.device.cmd_write_timestamp2(
        rig.begin(pick(right, 0, 1)).raw,
        S::ALL_COMMANDS,
        timestamp_pool(rig),
        0
    ));
});

check!(the_host_resets_only_finished_queries, single_queue, InUse, |rig, right| {
    let (pool, cmd) = (timestamp_pool(rig), rig.begin(0));
    call!(rig.device.reset_query_pool(pool, 0, 2));
    call!(rig.device.cmd_write_timestamp2(cmd.raw, S::ALL_COMMANDS, pool, 0));
    cmd.submit();
    call!(rig.device.reset_query_pool(pool, right.into(), 1));
});

check!(
    a_copy_keeps_to_the_granularity_of_its_queue,
    coarse_transfers,
    QueueCapability,
    |rig, right| {
        let (buffer, image, cmd) = (rig.buffer(), rig.image(), rig.begin(2));
        let extent = vk::Extent3D { width: pick(right, SIZE.width, 8), ..SIZE.into() };
        let region = [vk::BufferImageCopy::default().image_subresource(LAYER).image_extent(extent)];
        let cmd = cmd.transition(
            image,
            (S::NONE, A::NONE),
            (S::COPY, A::TRANSFER_WRITE),
            L::UNDEFINED,
            L::GENERAL,
        );
        call!(rig.device.cmd_copy_buffer_to_image(cmd.raw, buffer, image, L::GENERAL, &region));
        cmd.submit();
    }
);
