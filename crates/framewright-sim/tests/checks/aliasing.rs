//! Resources that share memory.

use crate::rig::*;

fn overlapping_images(rig: &Rig) -> [vk::Image; 2] {
    let memory = rig.memory(0);
    [0, 0].map(|offset| rig.image_in(color_info(), memory, offset))
}

check!(one_barrier_suffices_after_a_read, single_queue, WriteAfterRead, |rig, right| {
    let [old, new] = overlapping_images(rig);
    let cmd = rig.begin(0).produce(old, NOTHING, 1).barrier(WRITE, READ).access(texels(
        old,
        L::GENERAL,
        READ,
    ));
    cmd.produce(new, pick(right, AFTER_COMPUTE, NOTHING), 2).submit();
});

check!(an_image_barrier_does_not_flush_an_alias, single_queue, WriteAfterWrite, |rig, right| {
    let [old, new] = overlapping_images(rig);
    let cmd = rig.begin(0).produce(old, NOTHING, 1);
    if right {
        cmd.barrier(WRITE, AFTER_COMPUTE);
    }
    cmd.produce(new, WRITE, 2).submit();
});

check!(the_global_barrier_needs_an_earlier_call, single_queue, WriteAfterWrite, |rig, right| {
    let [old, new] = overlapping_images(rig);
    let (globals, images) =
        ([global(WRITE, WRITE)], [on_image(new, WRITE, WRITE, L::UNDEFINED, L::GENERAL)]);
    let (cmd, flush) = (
        rig.begin(0).produce(old, NOTHING, 1),
        vk::DependencyInfo::default().memory_barriers(&globals),
    );
    if right {
        cmd.dependency(flush);
    }
    cmd.dependency(flush.image_memory_barriers(&images)).submit();
});

check!(an_overwritten_image_leaves_undefined_again, single_queue, Layout, |rig, right| {
    let [old, new] = overlapping_images(rig);
    let cmd = rig
        .begin(0)
        .produce(old, NOTHING, 1)
        .barrier(WRITE, WRITE)
        .produce(new, WRITE, 2)
        .barrier(WRITE, WRITE);
    cmd.transition(old, WRITE, SAMPLE, pick(right, L::UNDEFINED, L::GENERAL), L::READ_ONLY_OPTIMAL)
        .submit();
});

check!(a_write_destroys_only_the_bytes_it_overlaps, single_queue, WrongContent, |rig, right| {
    let memory = rig.memory(0);
    let [old, new] = [0, 512].map(|offset| rig.buffer_in(buffer_info(), memory, offset));
    let cmd = rig
        .begin(0)
        .access(bytes(old, WRITE).writes(1))
        .barrier(WRITE, EVERYTHING)
        .access(bytes(new, WRITE))
        .barrier(WRITE, READ);
    cmd.access(
        Access::new(Target::Buffer(old, 0, pick(right, 512, 516)), READ.0, READ.1).expects(1),
    )
    .submit();
});

check!(every_earlier_occupant_counts, single_queue, WriteAfterRead, |rig, right| {
    let memory = rig.memory(0);
    let [left, other] = [0, BYTES].map(|offset| rig.buffer_in(buffer_info(), memory, offset));
    let both = rig.buffer_in(buffer_info().size(2 * BYTES), memory, 0);
    let cmd =
        rig.begin(0).access(bytes(left, (S::COPY, A::TRANSFER_READ))).access(bytes(other, READ));
    cmd.barrier((pick(right, S::COPY | READ.0, READ.0), A::NONE), WRITE)
        .access(bytes(both, WRITE))
        .submit();
});

check!(hand_offs_are_transitive, single_queue, WriteAfterRead, |rig, right| {
    let memory = rig.memory(0);
    let [first, second] = [0, 0].map(|offset| rig.image_in(color_info(), memory, offset));
    let third = rig.buffer_in(buffer_info(), memory, 0);
    let cmd = rig.begin(0).produce(first, NOTHING, 1).barrier(WRITE, AFTER_COMPUTE).produce(
        second,
        AFTER_COMPUTE,
        2,
    );
    cmd.barrier(WRITE, SAMPLE).access(texels(second, L::GENERAL, SAMPLE));
    cmd.barrier((pick(right, SAMPLE.0, READ.0), A::NONE), (S::CLEAR, A::NONE))
        .access(bytes(third, (S::CLEAR, A::TRANSFER_WRITE)))
        .submit();
});

check!(each_heir_of_an_image_must_see_its_writes, single_queue, WriteAfterWrite, |rig, right| {
    let memory = rig.memory(0);
    let old = rig.image_in(color_info(), memory, 0);
    let [first, second] = [0, 512].map(|at| rig.buffer_in(buffer_info().size(512), memory, at));
    let fill = (S::CLEAR, A::TRANSFER_WRITE);
    let cmd = rig.begin(0).produce(old, NOTHING, 1).barrier(WRITE, WRITE);
    cmd.access(Access::new(Target::Buffer(first, 0, 512), WRITE.0, WRITE.1))
        .barrier(WRITE, pick(right, fill, (S::CLEAR, A::NONE)))
        .access(Access::new(Target::Buffer(second, 0, 512), fill.0, fill.1))
        .submit();
});

check!(buffers_and_images_alias_by_page, tiler, WriteAfterWrite, |rig, right| {
    let memory = rig.memory(0);
    let buffer = rig.buffer_in(buffer_info(), memory, 0);
    let image = rig.image_in(color_info(), memory, pick(right, 4096, 2048));
    rig.begin(0).access(bytes(buffer, WRITE)).produce(image, NOTHING, 1).submit();
});

check!(the_next_frame_follows_the_one_in_flight, single_queue, WriteAfterWrite, |rig, right| {
    let ([old, new], timeline) = (overlapping_images(rig), rig.timeline());
    rig.begin(0).submit_with(&[], &[at(timeline, 1)]);
    rig.begin(0).produce(old, NOTHING, 1).submit_with(&[], &[at(timeline, 2)]);
    rig.wait(timeline, pick(right, 2, 1)).unwrap();
    rig.begin(0).produce(new, NOTHING, 2).submit();
});

check!(aliases_on_two_queues_need_a_semaphore, three_families, WriteAfterWrite, |rig, right| {
    let ([old, new], done) = (overlapping_images(rig), [at(rig.timeline(), 1)]);
    rig.begin(1).produce(old, NOTHING, 1).submit_with(&[], &done);
    rig.begin(0).produce(new, AFTER_COMPUTE, 2).submit_with(pick(right, &done, &[]), &[]);
});
