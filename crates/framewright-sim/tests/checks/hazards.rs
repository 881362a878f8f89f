//! Dependencies, layouts and events on one queue.

use crate::rig::*;

const VERTEX_READ: Masks = (S::VERTEX_SHADER, A::SHADER_STORAGE_READ);
const FRAGMENT_READ: Masks = (S::FRAGMENT_SHADER, A::SHADER_STORAGE_READ);

/// Two accesses to one buffer with global barriers between them.
fn between(rig: &Rig, first: Masks, barriers: &[(Masks, Masks)], second: Masks) {
    let buffer = rig.buffer();
    let cmd = rig.begin(0).access(bytes(buffer, first));
    barriers
        .iter()
        .fold(cmd, |cmd, &(src, dst)| cmd.barrier(src, dst))
        .access(bytes(buffer, second))
        .submit();
}

check!(a_read_needs_the_write_available, single_queue, ReadAfterWrite, |rig, right| {
    between(rig, WRITE, &[(pick(right, WRITE, AFTER_COMPUTE), READ)], READ);
});

check!(
    a_write_needs_a_memory_dependency_on_a_write,
    single_queue,
    WriteAfterWrite,
    |rig, right| {
        between(rig, WRITE, &[(WRITE, pick(right, WRITE, READ))], WRITE);
    }
);

check!(source_stages_extend_to_earlier_ones, single_queue, WriteAfterRead, |rig, right| {
    let src = pick(right, S::FRAGMENT_SHADER, S::VERTEX_INPUT);
    between(rig, VERTEX_READ, &[((src, A::NONE), AFTER_COMPUTE)], WRITE);
});

check!(visibility_does_not_extend_to_later_stages, single_queue, ReadAfterWrite, |rig, right| {
    between(rig, WRITE, &[(WRITE, pick(right, FRAGMENT_READ, VERTEX_READ))], FRAGMENT_READ);
});

check!(meta_flags_expand, single_queue, ReadAfterWrite, |rig, right| {
    let dst = (pick(right, S::PRE_RASTERIZATION_SHADERS, S::ALL_TRANSFER), A::MEMORY_READ);
    between(rig, WRITE, &[((S::ALL_COMMANDS, A::SHADER_WRITE), dst)], VERTEX_READ);
});

check!(dependencies_chain_by_stage, single_queue, ReadAfterWrite, |rig, right| {
    let link = (pick(right, S::COPY, S::BLIT), A::NONE);
    between(rig, WRITE, &[(WRITE, (S::COPY, A::NONE)), (link, VERTEX_READ)], VERTEX_READ);
});

check!(masks_of_two_barriers_do_not_combine, single_queue, ReadAfterWrite, |rig, right| {
    between(
        rig,
        WRITE,
        &[(WRITE, SAMPLE), (WRITE, VERTEX_READ)],
        pick(right, VERTEX_READ, FRAGMENT_READ),
    );
});

check!(barriers_of_one_call_do_not_chain, single_queue, ReadAfterWrite, |rig, right| {
    let (buffer, link) = (rig.buffer(), (S::COPY, A::NONE));
    let cmd = rig.begin(0).access(bytes(buffer, WRITE));
    for call in [global(WRITE, link), global(link, READ)].chunks(pick(right, 1, 2)) {
        cmd.dependency(vk::DependencyInfo::default().memory_barriers(call));
    }
    cmd.access(bytes(buffer, READ)).submit();
});

check!(a_write_needs_only_to_follow_every_reader, single_queue, WriteAfterRead, |rig, right| {
    let (buffer, readers) = (rig.buffer(), S::COMPUTE_SHADER | S::VERTEX_SHADER);
    let cmd = rig.begin(0).access(bytes(buffer, WRITE)).barrier(WRITE, (readers, READ.1));
    cmd.access(bytes(buffer, VERTEX_READ)).access(bytes(buffer, READ));
    cmd.barrier((pick(right, readers, READ.0), A::NONE), AFTER_COMPUTE)
        .access(bytes(buffer, WRITE))
        .submit();
});

check!(a_buffer_barrier_covers_only_its_bytes, single_queue, ReadAfterWrite, |rig, right| {
    let buffer = rig.buffer();
    let cmd = rig
        .begin(0)
        .access(bytes(buffer, WRITE))
        .buffer_barrier(on_buffer(buffer, WRITE, READ).size(512));
    cmd.access(Access::new(Target::Buffer(buffer, 0, pick(right, 512, 513)), READ.0, READ.1))
        .submit();
});

check!(only_flagged_writes_may_race, single_queue, WriteAfterWrite, |rig, right| {
    let buffer = rig.buffer();
    let write = bytes(buffer, WRITE).writes(2);
    let cmd = rig.begin(0).access(write).barrier(WRITE, WRITE).access(write.unordered());
    cmd.access(pick(right, write.unordered(), write))
        .barrier(WRITE, READ)
        .access(bytes(buffer, READ).expects(2))
        .submit();
});

check!(each_racing_write_follows_earlier_reads, single_queue, WriteAfterRead, |rig, right| {
    let (buffer, vertex_write) = (rig.buffer(), (S::VERTEX_SHADER, WRITE.1));
    let dst = pick(right, S::ALL_COMMANDS, S::COMPUTE_SHADER);
    let cmd = rig.begin(0).access(bytes(buffer, READ)).barrier(AFTER_COMPUTE, (dst, A::NONE));
    cmd.access(bytes(buffer, WRITE).unordered())
        .access(bytes(buffer, vertex_write).unordered())
        .submit();
});

check!(one_command_does_not_race_with_itself, single_queue, WriteAfterRead, |rig, right| {
    let (buffer, cmd) = (rig.buffer(), rig.begin(0));
    [bytes(buffer, READ), bytes(buffer, WRITE)]
        .chunks(pick(right, 2, 1))
        .for_each(|one| rig.sim.access_all(cmd.raw, one));
    cmd.submit();
});

check!(a_transition_is_a_write, single_queue, WriteAfterRead, |rig, right| {
    let image = rig.image();
    let cmd = rig.begin(0).produce(image, NOTHING, 1).barrier(WRITE, READ).access(texels(
        image,
        L::GENERAL,
        READ,
    ));
    cmd.transition(
        image,
        pick(right, AFTER_COMPUTE, NOTHING),
        SAMPLE,
        L::GENERAL,
        L::READ_ONLY_OPTIMAL,
    )
    .submit();
});

check!(a_later_reader_chains_from_the_transition, single_queue, ReadAfterWrite, |rig, right| {
    let (image, layout, late) =
        (rig.image(), L::SHADER_READ_ONLY_OPTIMAL, (S::COMPUTE_SHADER, SAMPLE.1));
    let cmd = rig.begin(0).produce(image, NOTHING, 1).transition(
        image,
        WRITE,
        SAMPLE,
        L::GENERAL,
        layout,
    );
    cmd.barrier(pick(right, (SAMPLE.0, A::NONE), WRITE), late)
        .access(texels(image, layout, late).expects(1))
        .submit();
});

check!(layouts_are_per_mip, single_queue, Layout, |rig, right| {
    let image = rig.image_of(color_info().mip_levels(3).array_layers(4));
    let mip = |level| whole(Aspect::COLOR).base_mip_level(level).level_count(1);
    let barrier = on_image(image, EVERYTHING, SAMPLE, L::GENERAL, L::READ_ONLY_OPTIMAL)
        .subresource_range(mip(1));
    let target = Target::Image(image, mip(pick(right, 1, 2)), L::READ_ONLY_OPTIMAL);
    rig.begin(0)
        .produce(image, NOTHING, 1)
        .barrier(WRITE, SAMPLE)
        .image_barrier(barrier)
        .access(Access::new(target, SAMPLE.0, SAMPLE.1))
        .submit();
    assert_eq!(rig.sim.image_state(image, Aspect::COLOR, 0, 3).layout, L::GENERAL);
});

check!(the_old_layout_is_the_current_one, single_queue, Layout, |rig, right| {
    let (image, old) = (rig.image(), pick(right, L::GENERAL, L::TRANSFER_DST_OPTIMAL));
    rig.begin(0)
        .produce(image, NOTHING, 1)
        .transition(image, WRITE, SAMPLE, old, L::READ_ONLY_OPTIMAL)
        .submit();
});

check!(leaving_undefined_discards, single_queue, WrongContent, |rig, right| {
    let (image, old, new) =
        (rig.image(), pick(right, L::GENERAL, L::UNDEFINED), L::READ_ONLY_OPTIMAL);
    rig.begin(0)
        .produce(image, NOTHING, 1)
        .transition(image, WRITE, SAMPLE, old, new)
        .access(texels(image, new, SAMPLE).expects(1))
        .submit();
});

check!(the_new_layout_is_not_undefined, single_queue, Layout, |rig, right| {
    rig.begin(0).transition(
        rig.image(),
        NOTHING,
        NOTHING,
        L::GENERAL,
        pick(right, L::READ_ONLY_OPTIMAL, L::UNDEFINED),
    );
});

check!(a_layout_needs_its_usage, single_queue, Usage, |rig, right| {
    let image = rig.image_of(image_info(RGBA, pick(right, Usage::SAMPLED, Usage::STORAGE)));
    rig.begin(0).transition(image, NOTHING, SAMPLE, L::UNDEFINED, L::SHADER_READ_ONLY_OPTIMAL);
});

check!(an_access_needs_its_usage, single_queue, Usage, |rig, right| {
    rig.begin(0).access(bytes(rig.buffer(), pick(right, READ, (S::INDEX_INPUT, A::INDEX_READ))));
});

check!(storage_needs_the_general_layout, single_queue, Layout, |rig, right| {
    rig.begin(0).access(texels(rig.image(), pick(right, L::GENERAL, L::READ_ONLY_OPTIMAL), READ));
});

check!(an_access_needs_a_stage_that_performs_it, single_queue, StageAccess, |rig, right| {
    rig.begin(0).barrier(
        WRITE,
        (pick(right, S::DRAW_INDIRECT, S::COMPUTE_SHADER), A::INDIRECT_COMMAND_READ),
    );
});

check!(a_barrier_names_depth_and_stencil, single_queue, Range, |rig, right| {
    let image = rig.image_of(image_info(vk::Format::D24_UNORM_S8_UINT, Usage::SAMPLED));
    let range = whole(pick(right, Aspect::DEPTH | Aspect::STENCIL, Aspect::DEPTH));
    rig.begin(0).image_barrier(
        on_image(image, NOTHING, SAMPLE, L::UNDEFINED, L::GENERAL).subresource_range(range),
    );
});

#[derive(Clone, Copy)]
enum Split {
    Write,
    Set,
    Wait(Masks),
    Read,
    Reset(S),
    Drain,
}

fn split(rig: &Rig, steps: &[Split]) -> vk::Event {
    let (buffer, cmd) = (rig.buffer(), rig.begin(0));
    let event = call!(rig.device.create_event(&Default::default(), None)).unwrap();
    let info = vk::DependencyInfo::default();
    for &step in steps {
        match step {
            Split::Write => _ = cmd.access(bytes(buffer, WRITE)),
            Split::Read => _ = cmd.access(bytes(buffer, READ)),
            Split::Drain => _ = cmd.barrier(EVERYTHING, EVERYTHING),
            Split::Set => {
                call!(rig.device.cmd_set_event2(
                    cmd.raw,
                    event,
                    &info.memory_barriers(&[global(WRITE, READ)])
                ))
            }
            Split::Wait(dst) => {
                call!(rig.device.cmd_wait_events2(
                    cmd.raw,
                    &[event],
                    &[info.memory_barriers(&[global(WRITE, dst)])]
                ))
            }
            Split::Reset(stage) => call!(rig.device.cmd_reset_event2(cmd.raw, event, stage)),
        }
    }
    cmd.submit();
    event
}

use Split::{Drain, Read, Reset, Set, Wait, Write};

check!(an_event_covers_only_work_before_its_set, single_queue, ReadAfterWrite, |rig, right| {
    split(rig, &pick(right, [Write, Set, Wait(READ), Read], [Set, Write, Wait(READ), Read]));
});

check!(set_and_wait_agree, single_queue, Event, |rig, right| {
    split(rig, &[Set, Wait(pick(right, READ, WRITE))]);
});

check!(an_event_is_set_before_its_wait, single_queue, Event, |rig, right| {
    split(rig, &pick(right, [Set, Wait(READ)], [Wait(READ), Set]));
});

check!(a_reset_follows_the_wait, single_queue, Event, |rig, right| {
    split(rig, &[Set, Wait(READ), Reset(pick(right, READ.0, S::COPY))]);
});

check!(a_set_follows_the_reset, single_queue, Event, |rig, right| {
    split(rig, &[Set, Wait(READ), Reset(READ.0), pick(right, Drain, Read), Set]);
});

check!(an_event_is_reset_between_sets, single_queue, Event, |rig, right| {
    split(rig, &[Set, Wait(READ), pick(right, Reset(READ.0), Read), Drain, Set]);
});

check!(the_host_resets_only_idle_events, single_queue, InUse, |rig, right| {
    let event = split(rig, &[Set, Wait(READ)]);
    if right {
        rig.sim.finish_work();
    }
    call!(rig.device.reset_event(event)).unwrap();
});

#[test]
fn messages_name_objects_and_labels() {
    let rig = Rig::new(Profile::single_queue());
    let (buffer, cmd, debug) = (rig.buffer(), rig.begin(0), rig.debug());
    rig.name(buffer, c"particles");
    for (label, masks) in [(c"simulate", WRITE), (c"sort", READ)] {
        call!(debug.cmd_begin_debug_utils_label(
            cmd.raw,
            &vk::DebugUtilsLabelEXT::default().label_name(label)
        ));
        cmd.access(bytes(buffer, masks));
        call!(debug.cmd_end_debug_utils_label(cmd.raw));
    }
    cmd.submit();
    let message = &rig.sim.violations()[0].message;
    assert!(
        ["particles", "simulate", "sort"].iter().all(|word| message.contains(word)),
        "{message}"
    );
    assert!(
        matches!(&rig.sim.submissions()[0].commands[3], Command::BeginLabel(name) if name == "sort")
    );
}
