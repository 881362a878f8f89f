//! Where the heap's memory comes from, and when memory goes back.

use vk::MemoryPropertyFlags as Memory;

use crate::rig::*;

const MIB: u64 = 1 << 20;

/// Draws to a multisampled image, which needs dedicated memory on [`Profile::disjoint_memory`].
fn draw_multisampled(rig: &mut Rig<'_>, width: u32) {
    let mut frame = rig.frame();
    let image =
        frame.image("samples", ImageDesc::new_2d(RGBA, Extent::new(width, 1080)).samples(4));
    frame.raster("draw").color(image.clear(RED)).side_effects();
    rig.submit(&mut frame).unwrap();
}

fn fill_buffer(rig: &mut Rig<'_>, bytes: u64) -> Result<()> {
    let mut frame = rig.frame();
    let buffer = frame.buffer("buffer", BufferDesc::new(bytes));
    frame.compute("write").write(buffer).side_effects();
    let ticket = rig.submit(&mut frame)?;
    rig.wait(ticket);
    Ok(())
}

#[test]
fn a_window_drag_keeps_dedicated_memory_within_the_budget_and_bounded_without_one() {
    for (budget, most) in [(Some(256 * MIB), 256 * MIB), (None, 10 * 34 * MIB)] {
        on_sim(Profile::disjoint_memory(), |rig, sim| {
            rig.runtime.settings.heap_budget = budget;
            for width in 1700..2000 {
                draw_multisampled(rig, width);
            }
            assert!(sim.stats().peak_bytes <= most, "{} MiB", sim.stats().peak_bytes / MIB);
            assert_eq!(rig.runtime.counters().heap_bytes, sim.stats().live_bytes);
        });
    }
}

#[test]
fn many_graphs_that_take_turns_keep_their_dedicated_memory_unless_the_budget_forbids() {
    on_sim(Profile::disjoint_memory(), |rig, sim| {
        let round = |rig: &mut Rig<'_>| {
            for width in 1900..1912 {
                draw_multisampled(rig, width);
            }
            sim.stats().allocated_bytes
        };
        round(rig);
        assert_eq!(round(rig), round(rig));
        rig.runtime.settings.heap_budget = Some(40 * MIB);
        round(rig);
        assert!(rig.runtime.counters().heap_bytes <= 40 * MIB);
    });
}

#[test]
fn idle_dedicated_memory_makes_way_when_the_device_runs_out() {
    on_sim(Profile { heap_size: 128 * MIB, ..Profile::disjoint_memory() }, |rig, sim| {
        for width in 1900..1920 {
            draw_multisampled(rig, width);
        }
        assert!(sim.stats().allocated_bytes > 600 * MIB);
    });
}

#[test]
fn a_growing_block_goes_without_headroom_where_its_memory_heap_has_no_room_for_that() {
    on_sim(Profile { heap_size: 64 * MIB, ..Profile::single_queue() }, |rig, _| {
        fill_buffer(rig, 8 * MIB).unwrap();
        fill_buffer(rig, 60 * MIB).unwrap();
        assert!((60 * MIB..=64 * MIB).contains(&rig.runtime.counters().heap_bytes));
        let error = fill_buffer(rig, 65 * MIB).unwrap_err();
        assert_eq!(error.vulkan_result(), Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        fill_buffer(rig, 64 * MIB).unwrap();
    });
}

#[test]
fn a_block_goes_to_another_memory_type_when_the_first_is_too_small_or_full() {
    let profile = Profile {
        memory_types: vec![Memory::DEVICE_LOCAL; 2],
        buffer_memory_types: 0b11,
        color_memory_types: 0b11,
        small_heap_types: 0b01,
        small_heap_size: 16 * MIB,
        ..Profile::single_queue()
    };
    on_sim(profile.clone(), |rig, _| {
        fill_buffer(rig, 8 * MIB).unwrap();
        fill_buffer(rig, 32 * MIB).unwrap();
    });
    on_sim(profile, |rig, sim| {
        sim.fail_call(sim.fallible_call_count(), vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        rig.runtime.reserve_heap(rig.allocator, 8 * MIB).unwrap();
        assert_eq!(sim.injected_faults()[0].0.name, "vkAllocateMemory");
        rig.runtime.settings.idle_frames = 1;
        for _ in 0..4 {
            fill_buffer(rig, MIB).unwrap();
        }
        assert_eq!(sim.stats().allocated_bytes, 8 * MIB);
    });
}

#[test]
fn memory_counts_as_lazy_only_if_it_is() {
    for (is_lazy, dedicated) in [(true, false), (true, true), (false, false), (false, true)] {
        let profile = Profile {
            lazy_types_suit_attachments: is_lazy,
            dedicated_multisampled: dedicated,
            ..Profile::tiler()
        };
        on_sim(profile, |rig, _| {
            let mut frame = rig.frame();
            let image = frame.image("samples", rgba(512).samples(4));
            frame.raster("draw").color(image.clear(RED)).side_effects();
            rig.submit(&mut frame).unwrap();
            assert!(frame.plan().unwrap().blocks[0].lazy);
            assert_eq!(rig.runtime.counters().heap_bytes, if is_lazy { 0 } else { 4 * MIB });
            rig.runtime.settings.heap_budget = Some(MIB);
            assert_eq!(rig.submit(&mut frame).is_ok(), is_lazy);
        });
    }
}

#[test]
fn live_objects_counts_what_waits_to_be_destroyed() {
    on_sim(Profile::three_families(), |rig, sim| {
        let stored = rig
            .runtime
            .create_buffer(BufferDesc::new(64).usage(vk::BufferUsageFlags::STORAGE_BUFFER));
        let mut frame = rig.frame();
        let buffer = frame.persistent_buffer("stored", stored);
        frame.compute("write").on(Queue::Compute).write(buffer);
        rig.submit(&mut frame).unwrap();
        rig.runtime.buffer_handle(stored).unwrap();
        rig.runtime.release(stored);
        let mut counts = Vec::new();
        for _ in 0..5 {
            counts.push(rig.runtime.counters().live_objects);
            assert_eq!(
                rig.runtime.counters().live_objects as u64,
                sim.stats().live(vk::ObjectType::BUFFER)
            );
            let ticket = rig.submit(&mut rig.frame()).unwrap();
            rig.wait(ticket);
        }
        assert_eq!(counts, [1, 1, 1, 0, 0]);
    });
}

#[test]
fn command_pools_hand_their_memory_back_now_and_then() {
    on_sim(Profile::single_queue(), |rig, sim| {
        for _ in 0..1000 {
            fill_buffer(rig, 256).unwrap();
        }
        assert!((3..=4).contains(&sim.stats().pools_released), "{}", sim.stats().pools_released);
    });
}

#[test]
fn notices_that_are_taken_late_still_pair_up() {
    on_sim(Profile::single_queue(), |rig, sim| {
        rig.runtime.settings.notices = true;
        rig.runtime.settings.idle_frames = 4;
        let mut live = std::collections::HashSet::new();
        for number in 1..=300 {
            fill_buffer(rig, 256 * number).unwrap();
            if number % 100 != 0 {
                continue;
            }
            let notices = Vec::from_iter(rig.runtime.notices());
            assert!(notices.len() < 20, "{notices:?}");
            for notice in notices {
                match notice {
                    Notice::BufferCreated(buffer, _) => assert!(live.insert(buffer)),
                    Notice::BufferRetired(buffer) => assert!(live.remove(&buffer)),
                    _ => panic!("{notice:?}"),
                }
            }
            assert_eq!(live.len() as u64, sim.stats().live(vk::ObjectType::BUFFER));
        }
    });
}

#[test]
fn an_export_that_an_abandoned_recording_read_is_not_reused_while_its_own_frame_runs() {
    on_sim(Profile::single_queue(), |rig, _| {
        let export = |rig: &mut Rig<'_>| {
            let mut frame = rig.frame();
            let image = copy_chain(&mut frame, rgba(8), 0, RED);
            frame.export(image, State::sampled(Stages::COMPUTE_SHADER));
            rig.submit(&mut frame).unwrap();
            rig.runtime.take_image(&frame, image).unwrap()
        };
        let (taken, mut frame) = (export(rig), rig.frame());
        let image = frame.persistent_image("taken", taken);
        consume(&mut frame, image);
        let recording = rig.record(&mut frame).unwrap();
        rig.runtime.release(taken);
        rig.runtime.abandon(recording);
        export(rig);
        assert_eq!(rig.runtime.counters().live_objects, 2);
    });
}

#[test]
fn a_void_recording_is_not_mistaken_for_a_later_one() {
    on_sim(Profile::single_queue(), |rig, _| {
        let [first, void] = [(); 2].map(|()| rig.record(&mut rig.frame()).unwrap());
        rig.runtime.abandon(first);
        let [_, later] = [(); 2].map(|()| rig.record(&mut rig.frame()).unwrap());
        assert!(matches!(rig.runtime.commit(void), Err(Error::Voided)));
        rig.runtime.commit(later).unwrap();
    });
}
