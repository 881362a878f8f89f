//! Semaphores, fences, ownership and the host.

use crate::rig::*;

fn shared_buffer(rig: &Rig) -> vk::Buffer {
    rig.buffer_in(
        buffer_info().sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&[0, 1]),
        rig.memory(0),
        0,
    )
}

fn across_queues(rig: &Rig, signal: S, wait: S) {
    let (buffer, done) = (shared_buffer(rig), at(rig.timeline(), 1));
    rig.begin(1)
        .access(bytes(buffer, WRITE).writes(1))
        .submit_with(&[], &[done.stage_mask(signal)]);
    rig.begin(0).access(bytes(buffer, READ).expects(1)).submit_with(&[done.stage_mask(wait)], &[]);
}

check!(a_wait_blocks_only_its_stages, three_families, ReadAfterWrite, |rig, right| {
    across_queues(rig, S::ALL_COMMANDS, pick(right, READ.0, S::ALL_TRANSFER));
});

check!(a_signal_covers_only_its_stages, three_families, ReadAfterWrite, |rig, right| {
    across_queues(rig, pick(right, WRITE.0, S::COPY), S::ALL_COMMANDS);
});

check!(a_semaphore_stage_suits_its_queue, three_families, QueueCapability, |rig, right| {
    across_queues(rig, pick(right, WRITE.0, S::FRAGMENT_SHADER), S::ALL_COMMANDS);
});

check!(
    two_queues_of_a_family_need_only_a_semaphore,
    shared_family,
    ReadAfterWrite,
    |rig, right| {
        let (buffer, done) = (rig.buffer(), [at(rig.timeline(), 1)]);
        rig.begin(0)
            .access(bytes(buffer, WRITE).writes(1))
            .barrier(EVERYTHING, EVERYTHING)
            .submit_with(&[], &done);
        let second = Cmd { queue: rig.sim.queue(0, 1), ..rig.begin(0) };
        second.access(bytes(buffer, READ).expects(1)).submit_with(pick(right, &done, &[]), &[]);
    }
);

check!(a_round_trip_flushes_the_own_queue, three_families, ReadAfterWrite, |rig, right| {
    let (buffer, there, back) = (rig.buffer(), [at(rig.timeline(), 1)], [at(rig.timeline(), 1)]);
    rig.begin(0).access(bytes(buffer, WRITE)).submit_with(&[], &there);
    rig.begin(2).submit_with(pick(right, &there, &[]), &back);
    rig.begin(0).access(bytes(buffer, READ)).submit_with(&back, &[]);
});

check!(a_transition_chains_with_the_wait, three_families, WriteAfterWrite, |rig, right| {
    let (image, done) = (rig.image(), at(rig.timeline(), 1));
    rig.begin(1).produce(image, NOTHING, 1).submit_with(&[], &[done]);
    rig.begin(0)
        .produce(image, pick(right, AFTER_COMPUTE, NOTHING), 2)
        .submit_with(&[done.stage_mask(WRITE.0)], &[]);
});

/// Moves an image from the compute family to graphics, leaving out what is `None`.
fn hand_over(rig: &Rig, release: Option<L>, wait: S, acquire: Option<L>) {
    let (image, done) = (rig.image(), at(rig.timeline(), 1));
    let half = |src, dst, new| {
        on_image(image, src, dst, L::GENERAL, new)
            .src_queue_family_index(1)
            .dst_queue_family_index(0)
    };
    let producer = rig.begin(1).produce(image, NOTHING, 1);
    release
        .map_or(producer, |new| producer.image_barrier(half(WRITE, NOTHING, new)))
        .submit_with(&[], &[done]);
    let consumer = acquire
        .iter()
        .fold(rig.begin(0), |cmd, &new| cmd.image_barrier(half(NOTHING, SAMPLE, new)));
    let layout = acquire.or(release).unwrap_or(L::GENERAL);
    consumer
        .access(texels(image, layout, SAMPLE).expects(1))
        .submit_with(&[done.stage_mask(wait)], &[]);
    assert_eq!(rig.sim.image_state(image, Aspect::COLOR, 0, 0).owner, Some(0));
}

const READ_ONLY: Option<L> = Some(L::READ_ONLY_OPTIMAL);

check!(contents_need_an_ownership_transfer, three_families, Ownership, |rig, right| {
    hand_over(rig, pick(right, READ_ONLY, None), S::ALL_COMMANDS, pick(right, READ_ONLY, None));
});

check!(an_acquire_needs_a_release, three_families, Ownership, |rig, right| {
    hand_over(rig, pick(right, READ_ONLY, None), S::ALL_COMMANDS, READ_ONLY);
});

check!(a_release_needs_an_acquire, three_families, Ownership, |rig, right| {
    hand_over(rig, READ_ONLY, S::ALL_COMMANDS, pick(right, READ_ONLY, None));
});

check!(both_halves_agree, three_families, Ownership, |rig, right| {
    hand_over(rig, READ_ONLY, S::ALL_COMMANDS, pick(right, READ_ONLY, Some(L::GENERAL)));
});

check!(an_acquire_waits_at_all_commands, three_families, WriteAfterWrite, |rig, right| {
    hand_over(rig, READ_ONLY, pick(right, S::ALL_COMMANDS, SAMPLE.0), READ_ONLY);
});

check!(an_external_owner_must_give_back, single_queue, Ownership, |rig, right| {
    let (buffer, foreign) = (rig.buffer(), vk::QUEUE_FAMILY_FOREIGN_EXT);
    let cmd = rig.begin(0).access(bytes(buffer, WRITE).writes(1));
    cmd.buffer_barrier(on_buffer(buffer, WRITE, NOTHING).dst_queue_family_index(foreign)).submit();
    rig.sim.finish_work();
    let acquire = on_buffer(buffer, NOTHING, READ).src_queue_family_index(pick(right, foreign, 0));
    rig.begin(0).buffer_barrier(acquire).access(bytes(buffer, READ).expects(1)).submit();
});

check!(bytes_that_another_family_releases_are_lost, three_families, Ownership, |rig, right| {
    let (buffer, releaser) = (rig.buffer(), pick(right, 0, 2));
    rig.begin(0).access(bytes(buffer, WRITE).writes(1)).submit();
    rig.sim.finish_work();
    let transfer = |to| {
        on_buffer(buffer, NOTHING, to).src_queue_family_index(releaser).dst_queue_family_index(1)
    };
    rig.begin(releaser).buffer_barrier(transfer(NOTHING)).submit();
    rig.sim.finish_work();
    rig.begin(1).buffer_barrier(transfer(READ)).access(bytes(buffer, READ).expects(1)).submit();
});

check!(concurrent_sharing_lists_the_family, three_families, Ownership, |rig, right| {
    rig.begin(pick(right, 1, 2)).access(bytes(shared_buffer(rig), (S::COPY, A::TRANSFER_READ)));
});

check!(barrier_stages_suit_the_queue, three_families, QueueCapability, |rig, right| {
    rig.begin(pick(right, 1, 2)).barrier(WRITE, EVERYTHING);
});

check!(a_binary_wait_needs_its_signal_submitted, single_queue, Semaphore, |rig, right| {
    let binary = [at(rig.binary(), 0)];
    rig.begin(0).submit_with(&[], pick(right, &binary, &[]));
    rig.begin(0).submit_with(&binary, &[]);
});

check!(a_binary_semaphore_is_waited_between_signals, single_queue, Semaphore, |rig, right| {
    let binary = [at(rig.binary(), 0)];
    rig.begin(0).submit_with(&[], &binary);
    rig.begin(0).submit_with(pick(right, &binary, &[]), &binary);
});

check!(timeline_values_increase, single_queue, Semaphore, |rig, right| {
    let timeline = rig.timeline();
    [2, pick(right, 3, 2)]
        .into_iter()
        .for_each(|value| rig.begin(0).submit_with(&[], &[at(timeline, value)]));
});

check!(timeline_signals_of_two_queues_are_ordered, three_families, Semaphore, |rig, right| {
    let timeline = rig.timeline();
    rig.begin(0).submit_with(&[], &[at(timeline, 1)]);
    rig.begin(1).submit_with(&[at(timeline, right.into())], &[at(timeline, 2)]);
});

check!(a_wait_may_precede_its_signal_but_not_in_a_cycle, three_families, Deadlock, |rig, right| {
    let (a, b) = (rig.timeline(), rig.timeline());
    rig.begin(0).submit_with(&[at(b, 1)], &[at(a, 1)]);
    rig.begin(1).submit_with(&[at(a, pick(right, 0, 1))], &[at(b, 1)]);
    assert_eq!(rig.wait(a, 1).is_ok(), right);
    assert_eq!(call!(rig.device.device_wait_idle()).is_ok(), right);
});

check!(a_fence_is_reset_between_submissions, single_queue, Fence, |rig, right| {
    let fence = call!(rig.device.create_fence(&Default::default(), None)).unwrap();
    let submit = || call!(rig.device.queue_submit2(rig.sim.queue(0, 0), &[], fence));
    submit().unwrap();
    assert_eq!(call!(rig.device.get_fence_status(fence)), Ok(false));
    call!(rig.device.wait_for_fences(&[fence], true, u64::MAX)).unwrap();
    if right {
        call!(rig.device.reset_fences(&[fence])).unwrap();
    }
    assert_eq!(submit().is_ok(), right);
});

#[test]
fn polling_sees_work_only_as_the_test_allows() {
    let rig = Rig::new(Profile::single_queue());
    let timeline = rig.timeline();
    (1..=5).for_each(|value| rig.begin(0).submit_with(&[], &[at(timeline, value)]));
    let counter = || call!(rig.device.get_semaphore_counter_value(timeline)).unwrap();
    assert_eq!(counter(), 0);
    rig.sim.set_lag(Some(2));
    assert_eq!(counter(), 3);
    rig.sim.finish_work();
    assert_eq!(counter(), 5);
}

fn non_coherent_buffer(rig: &Rig) -> (vk::Buffer, [vk::MappedMemoryRange<'static>; 1]) {
    let memory = rig.memory(4);
    call!(rig.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())).unwrap();
    (
        rig.buffer_in(buffer_info(), memory, 0),
        [vk::MappedMemoryRange::default().memory(memory).size(BYTES)],
    )
}

fn read_back(rig: &Rig, barrier: bool, wait: bool, invalidate: bool) {
    let ((buffer, range), timeline) = (non_coherent_buffer(rig), rig.timeline());
    let dst = pick(barrier, (S::HOST, A::HOST_READ), EVERYTHING);
    rig.begin(0)
        .access(bytes(buffer, WRITE).writes(1))
        .barrier(WRITE, dst)
        .submit_with(&[], &[at(timeline, 1)]);
    rig.wait(timeline, wait.into()).unwrap();
    if invalidate {
        call!(rig.device.invalidate_mapped_memory_ranges(&range)).unwrap();
    }
    rig.sim.host_read(buffer, 0, BYTES, 1);
}

check!(a_readback_needs_a_host_barrier, disjoint_memory, ReadAfterWrite, |rig, right| {
    read_back(rig, right, true, true);
});

check!(a_readback_needs_a_wait, disjoint_memory, ReadAfterWrite, |rig, right| {
    read_back(rig, true, right, true);
});

check!(a_readback_needs_an_invalidate, disjoint_memory, HostCoherence, |rig, right| {
    read_back(rig, true, true, right);
});

check!(an_upload_needs_a_flush, disjoint_memory, HostCoherence, |rig, right| {
    let (buffer, [range]) = non_coherent_buffer(rig);
    rig.sim.host_write(buffer, 0, BYTES, 1);
    call!(rig.device.flush_mapped_memory_ranges(&[range.size(pick(right, BYTES, 512))])).unwrap();
    rig.begin(0).access(bytes(buffer, READ).expects(1)).submit();
});

check!(a_flush_is_aligned_to_atoms, disjoint_memory, Memory, |rig, right| {
    let (_, [range]) = non_coherent_buffer(rig);
    call!(rig.device.flush_mapped_memory_ranges(&[range.size(pick(right, 256, 100))])).ok();
});

check!(
    the_host_does_not_overwrite_data_in_flight,
    disjoint_memory,
    WriteAfterRead,
    |rig, right| {
        let ((buffer, _), timeline) = (non_coherent_buffer(rig), rig.timeline());
        rig.begin(0).access(bytes(buffer, READ)).submit_with(&[], &[at(timeline, 1)]);
        rig.wait(timeline, right.into()).unwrap();
        rig.sim.host_write(buffer, 0, 4, 1);
    }
);
