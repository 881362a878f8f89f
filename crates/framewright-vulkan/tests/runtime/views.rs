//! Views and addresses: known before recording, stable, and announced.

use std::collections::HashSet;

use crate::embedding::with_engine_image;
use crate::rig::*;

#[test]
fn every_kind_of_view_is_known_before_recording_and_stays_the_same() {
    everywhere(|rig| {
        let mut seen = Vec::new();
        for _ in 0..3 {
            let mut frame: Frame<Vec<vk::ImageView>> = rig.runtime.frame();
            let sky = frame.image(
                "sky",
                ImageDesc::new_2d(vk::Format::R8G8B8A8_SRGB, Extent::new(8, 8)).mips(2).layers(6),
            );
            let both = frame.image(
                "both",
                ImageDesc::new_2d(vk::Format::D32_SFLOAT_S8_UINT, Extent::new(8, 8)),
            );
            let table = frame.buffer(
                "table",
                BufferDesc::new(512).usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS),
            );
            frame.compute("write").write(sky.srgb(false)).write(table);
            frame.raster("draw").depth(both.clear((1.0, 0)));
            let views = [
                sky.viewed_as(ViewKind::Cube),
                sky.mip(1).layer(2),
                sky.layer(2).viewed_as(ViewKind::Array),
                both,
                both.aspects(Aspects::STENCIL),
            ];
            let pass = views
                .iter()
                .fold(frame.compute("read").read(table).side_effects(), |pass, &view| {
                    pass.sample(view)
                });
            pass.run(move |pass, found| {
                views.iter().try_for_each(|&view| pass.view(view).map(|view| found.push(view)))
            });

            let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
            let early: Vec<_> =
                views.iter().map(|&view| prepared.descriptor(view).unwrap().image_view).collect();
            let storage = prepared.descriptor(sky.srgb(false).mip(1)).unwrap();
            let (whole, part) =
                (prepared.buffer(table).unwrap(), prepared.buffer(table.range(256..300)).unwrap());
            assert!(whole.address != 0 && (part.address, part.size) == (whole.address + 256, 44));
            let mut found = Vec::new();
            prepared.submit(&mut found).unwrap();
            assert_eq!(found, early);
            assert_eq!(found.iter().chain([&storage.image_view]).collect::<HashSet<_>>().len(), 6);
            seen.push((found, whole));
        }
        assert!(seen[0] == seen[1] && seen[1] == seen[2]);
    });
}

#[test]
fn each_view_is_announced_before_its_use_and_retired_once() {
    everywhere(|rig| {
        (rig.runtime.settings.notices, rig.runtime.settings.idle_frames) = (true, 3);
        let (mut live, mut retired) = (HashSet::new(), 0);
        for side in (8..40).step_by(2) {
            let mut frame = rig.frame();
            let image = copy_chain(&mut frame, rgba(side), 1, RED);
            consume(&mut frame, image);
            let mut prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
            for notice in prepared.notices() {
                match notice {
                    Notice::ViewCreated { view, .. } => assert!(live.insert(view)),
                    Notice::ViewRetired(view) => {
                        retired += u32::from(live.take(&view).map(drop).is_some())
                    }
                    _ => {}
                }
            }
            assert!(live.contains(&prepared.descriptor(image).unwrap().image_view));
            prepared.submit(&mut ()).unwrap();
        }
        assert_eq!(live.len() as u32 + retired, 32);
        assert!(live.len() <= 14, "{} views are live", live.len());
    });
}

#[test]
fn notices_that_are_turned_on_late_tell_of_all_that_is_used_and_retire_nothing_unknown() {
    everywhere(|rig| {
        with_engine_image(rig, vk::ImageUsageFlags::SAMPLED, |rig, engines| {
            let (mut views, mut buffers) = (HashSet::new(), HashSet::new());
            // The heap grows just before they are turned on, and again later.
            for (number, side) in [8, 256, 256, 512, 512, 512, 512].into_iter().enumerate() {
                rig.runtime.settings.notices = number >= 2;
                let mut frame = rig.frame();
                let image = copy_chain(&mut frame, rgba(side), 1, RED);
                let entry = State::new(Scope::execution(Stages::COMPUTE_SHADER), Layout::UNDEFINED)
                    .discarded();
                let import = frame.import_image("import", &engines, entry).maybe_undefined();
                let buffer = frame.buffer("buffer", BufferDesc::new(64));
                frame.compute("use").sample(image).sample(import).write(buffer).side_effects();
                let mut prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
                for notice in prepared.notices() {
                    let is_news = match notice {
                        Notice::ViewCreated { view, .. } => views.insert(view),
                        Notice::ViewRetired(view) => views.remove(&view),
                        Notice::BufferCreated(buffer, _) => buffers.insert(buffer),
                        Notice::BufferRetired(buffer) => buffers.remove(&buffer),
                        other => panic!("{other:?}"),
                    };
                    assert!(is_news, "{notice:?} in frame {number}");
                }
                let known = [image, import]
                    .map(|image| views.contains(&prepared.descriptor(image).unwrap().image_view));
                assert_eq!(known, [number >= 2; 2], "frame {number}");
                assert_eq!(buffers.contains(&prepared.buffer(buffer).unwrap().handle), number >= 2);
                prepared.submit(&mut ()).unwrap();
            }
        });
    });
}

#[test]
fn slot_ranges_declare_their_contents_and_report_conflicts() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let images = ["grass", "mirror", "unused"].map(|name| frame.image(name, rgba(8)));
        for (slot, image) in (10..).zip(images) {
            frame.raster("draw").color(image.clear(RED));
            frame.assign_slot(slot, image);
        }
        frame.compute("shade").slots(0..12, Access::SAMPLED).side_effects();
        rig.submit(&mut frame).unwrap();
        assert_eq!(frame.plan().unwrap().culled().map(|pass| pass.0).collect::<Vec<_>>(), [2]);

        frame.raster("reflect").slots(0..12, Access::SAMPLED).color(images[1]);
        let message = rig.submit(&mut frame).unwrap_err().to_string();
        assert!(
            message.starts_with(r#"pass "reflect", resource "mirror": the pass uses it both as"#),
            "{message}"
        );
        frame.assign_slot(10, images[2]);
        assert!(
            rig.submit(&mut frame)
                .unwrap_err()
                .to_string()
                .contains(r#"slot 10 already holds "grass""#)
        );
    });
}

#[test]
fn tracing_through_a_top_level_structure_keeps_its_bottom_levels_alive_and_in_order() {
    on_sim(Profile::three_families(), |rig, _| {
        let mut frame = rig.frame();
        let [bottom, top, first_scratch, second_scratch] =
            ["bottom", "top", "scratch 1", "scratch 2"]
                .map(|name| frame.buffer(name, BufferDesc::new(4096)));
        frame.structure_holds(top, bottom);
        frame
            .compute("build bottom")
            .uses(bottom, Access::STRUCTURE_BUILD)
            .uses(first_scratch, Access::BUILD_SCRATCH);
        frame
            .compute("build top")
            .uses(top, Access::STRUCTURE_BUILD)
            .uses(second_scratch, Access::BUILD_SCRATCH);
        frame.assign_slot(0, top);
        frame.ray_tracing("trace").slots(0..1, Access::STRUCTURE_READ).side_effects();
        rig.submit(&mut frame).unwrap();
        let plan = frame.plan().unwrap();
        let barrier = plan
            .barriers
            .iter()
            .find(|barrier| barrier.resource == Some(bottom.id()) && barrier.part.is_some())
            .unwrap();
        assert_eq!(
            barrier.source,
            Scope::new(
                Stages::ACCELERATION_STRUCTURE_BUILD_KHR,
                Accesses::ACCELERATION_STRUCTURE_WRITE_KHR
            )
        );
        assert_eq!(
            barrier.destination.stages,
            Stages::ACCELERATION_STRUCTURE_BUILD_KHR | Stages::RAY_TRACING_SHADER_KHR
        );
        assert_eq!(
            (plan.resources[bottom.id().index()].steps.clone(), plan.stats.heap_bytes),
            (Some(0..3), 3 * 4096)
        );
    });
}
