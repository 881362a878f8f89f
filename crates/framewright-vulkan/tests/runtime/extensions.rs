//! The engine's own flags and structures, on rendering and on image creation.

use framewright_sim::Command;
use vk::StructureType as Type;

use crate::rig::*;

#[test]
fn a_scope_begins_with_the_structures_and_flags_of_this_very_frame() {
    everywhere(|rig| {
        let dithering = vk::RenderingFlags::ENABLE_LEGACY_DITHERING_EXT;
        for flags in [vk::RenderingFlags::empty(), dithering] {
            let mut group = vk::DeviceGroupRenderPassBeginInfo::default().device_mask(1);
            let mut per_view = vk::MultiviewPerViewAttributesInfoNVX::default();
            let mut frame = rig.frame();
            let image = frame.image("image", rgba(8));
            frame.raster("plain").color(image.clear(GREEN));
            // SAFETY: every device is a group of one.
            let pass = unsafe { frame.raster("extended").color(image).rendering_next(&mut group) };
            if rig.sim.is_some() {
                // SAFETY: the simulator accepts any flag and structure.
                unsafe { pass.rendering_flags(flags).rendering_next(&mut per_view) };
            }
            let readback = read_back(&mut frame, image, 8);
            for _ in 0..2 {
                rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
                let Some(sim) = rig.sim else { continue };
                let mut begun = Vec::new();
                for command in sim.take_submissions().into_iter().flat_map(|batch| batch.commands) {
                    if let Command::BeginRendering(scope) = command {
                        begun.push((scope.flags, scope.structures));
                    }
                }
                let types = vec![
                    Type::MULTIVIEW_PER_VIEW_ATTRIBUTES_INFO_NVX,
                    Type::DEVICE_GROUP_RENDER_PASS_BEGIN_INFO,
                ];
                assert_eq!(begun, [Default::default(), (flags, types)]);
            }
            drop(frame);
            assert!(group.p_next.is_null() && per_view.p_next.is_null());
        }
        assert_eq!(rig.runtime.counters().cache_misses, 1);
    });
}

#[test]
fn the_flags_that_the_runtime_owns_are_refused() {
    on_sim(Profile::single_queue(), |rig, _| {
        for (flags, mend) in [
            (vk::RenderingFlags::SUSPENDING, "use `run_split`"),
            (vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS, "use `secondaries`"),
        ] {
            let mut frame = rig.frame();
            let image = frame.image("image", rgba(8));
            // SAFETY: the frame never runs.
            unsafe { frame.raster("pass").color(image.clear(RED)).rendering_flags(flags) };
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            assert!(error.contains(mend), "{error}");
        }
    });
}

#[test]
fn an_image_is_reused_only_for_the_same_extension() {
    everywhere(|rig| {
        // With no handle type, this asks for nothing.
        let chain = Box::new(vk::ExternalMemoryImageCreateInfo::default());
        let flags = vk::ImageCreateFlags::ALIAS;
        let extension = rig.runtime.add_image_extension(flags, Some(chain)).unwrap();
        let plain = rgba(8).view_formats(&[vk::Format::R8G8B8A8_SRGB]);
        // SAFETY: both are of Vulkan 1.1, and suit any image.
        let extended = unsafe { plain.extended(extension) };
        let mut handles = Vec::new();
        for desc in [plain, extended, plain, extended] {
            let handles = &mut handles;
            let mut frame = rig.frame();
            let image = frame.image("image", desc);
            frame.raster("clear").color(image.clear(GREEN)).run(move |pass, _| {
                handles.push(pass.image(image)?.handle);
                Ok(())
            });
            let readback = read_back(&mut frame, image, 8);
            rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
        }
        assert_ne!(handles[0], handles[1]);
        assert_eq!(handles[..2], handles[2..]);
        if let Some(sim) = rig.sim {
            let (mutable, list) =
                (vk::ImageCreateFlags::MUTABLE_FORMAT, Type::IMAGE_FORMAT_LIST_CREATE_INFO);
            let mut types = vec![list];
            // In Vulkan 1.1, this runtime does not know whether lists are enabled.
            if sim.profile().api_version == vk::API_VERSION_1_1 {
                types.clear();
            }
            assert_eq!(sim.image_extension(handles[0]), (mutable, types.clone()));
            types.push(Type::EXTERNAL_MEMORY_IMAGE_CREATE_INFO);
            assert_eq!(sim.image_extension(handles[1]), (mutable | flags, types));
        }

        let mut frame = rig.frame();
        frame.image("image", extended);
        let mut copy = rig.runtime.frame_from(frame.graph().clone());
        let error = rig.submit(&mut copy).unwrap_err().to_string();
        assert!(error.contains("use `frame_from_foreign`"), "{error}");
    });
}
