//! What devices lack, and what they need to be told.

use std::cell::RefCell;

use framewright_sim::Command;
use framewright_vulkan::framewright_core::Format;

use crate::mistakes::refused;
use crate::presenting::open_window;
use crate::rig::*;

const SRGB: vk::Format = vk::Format::R8G8B8A8_SRGB;

fn used(frame: &mut Frame<'_>, desc: ImageDesc) -> Image {
    let image = frame.image("image", desc).maybe_undefined();
    consume(frame, image);
    image
}

#[test]
fn what_the_engine_did_not_enable_is_refused() {
    type Declare = fn(&mut Frame<'_>);
    let cases: [(Declare, &str); 8] = [
        (
            |frame| {
                let flag = frame.buffer("flag", BufferDesc::new(4)).maybe_undefined();
                frame.compute("maybe").condition(flag).side_effects();
            },
            "CONDITIONAL_RENDERING_EXT",
        ),
        (
            |frame| {
                let eyes = frame.image("eyes", rgba(4).layers(2));
                frame.raster("draw").color(eyes.clear(RED)).multiview().side_effects();
            },
            "`multiview` feature",
        ),
        (
            |frame| {
                let cubes = frame.image("cubes", rgba(4).layers(12)).maybe_undefined();
                consume(frame, cubes.viewed_as(ViewKind::Cube));
            },
            "`imageCubeArray` feature",
        ),
        (
            |frame| _ = used(frame, rgba(4).samples(4).usage(vk::ImageUsageFlags::STORAGE)),
            "`shaderStorageImageMultisample` feature",
        ),
        (
            |frame| {
                let data = frame.buffer("data", BufferDesc::new(4));
                frame
                    .foreign("mesh")
                    .uses(data, Access::STORAGE_WRITE.at(Stages::MESH_SHADER_EXT))
                    .side_effects();
            },
            "pass \"mesh\", resource \"data\": the device does not support the MESH_SHADER_EXT \
             stage",
        ),
        (
            |frame| {
                let data = frame.buffer(
                    "data",
                    BufferDesc::new(4).usage(vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT),
                );
                frame.compute("write").write(data).side_effects();
            },
            "lacks CONDITIONAL_RENDERING_EXT usage",
        ),
        (
            |frame| _ = used(frame, ImageDesc::new_1d(vk::Format::A8_UNORM_KHR, 4)),
            "needs VK_KHR_maintenance5",
        ),
        (
            |frame| {
                let image = copy_chain(frame, rgba(4), 0, RED);
                frame.export(
                    image,
                    State::idle(Layout::GENERAL).owned_by(vk::QUEUE_FAMILY_FOREIGN_EXT),
                );
            },
            "enable VK_EXT_queue_family_foreign",
        ),
    ];
    on_sim(Profile::single_queue(), |rig, sim| {
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
            .synchronization2(true)
            .dynamic_rendering(true);
        let info = vk::DeviceCreateInfo::default().push_next(&mut v12).push_next(&mut v13);
        // SAFETY: the simulated device has all that is said of it, and outlives the runtime.
        let bare = unsafe { Runtime::with_create_info(rig.desc, &info, Settings::default()) };
        let mut bare = bare.unwrap();
        for (declare, expected) in cases {
            // A runtime that is not told takes the engine's word for it.
            let mut frame = rig.frame();
            declare(&mut frame);
            rig.submit(&mut frame).unwrap();
            refused(
                &mut Rig {
                    runtime: &mut bare,
                    allocator: rig.allocator,
                    desc: rig.desc,
                    sim: Some(sim),
                },
                declare,
                expected,
            );
        }
        bare.destroy(rig.allocator).unwrap();
    });
}

#[test]
fn what_no_runtime_can_do_is_refused() {
    type Declare = fn(&mut Frame<'_>);
    let cases: [(Declare, &str); 5] = [
        (
            |frame| _ = used(frame, rgba(4).flags(vk::ImageCreateFlags::SPARSE_BINDING)),
            "and import it",
        ),
        (
            |frame| _ = used(frame, rgba(4).flags(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE)),
            "needs a 3D image",
        ),
        (
            |frame| _ = used(frame, rgba(4).usage(vk::ImageUsageFlags::from_raw(1 << 31))),
            "lacks 0x80000000 usage",
        ),
        (|frame| _ = used(frame, rgba(16384).layers(200)), "bytes, and the most is"),
        (
            |frame| {
                let image = copy_chain(frame, rgba(4), 0, RED);
                frame.export(image, State::idle(Layout::GENERAL).owned_by(40));
            },
            "queue family 40",
        ),
    ];
    everywhere(|rig| {
        for (declare, expected) in cases {
            refused(rig, declare, expected);
        }
        let usage = vk::ImageUsageFlags::SAMPLED;
        for (desc, expected) in [
            (rgba(16384).layers(200).usage(usage), "bytes, and the most is"),
            (
                rgba(4).usage(usage | vk::ImageUsageFlags::TRANSIENT_ATTACHMENT),
                "goes with attachment usages",
            ),
        ] {
            let kept = rig.runtime.create_image(desc);
            refused(rig, |frame| _ = frame.persistent_image("kept", kept), expected);
            rig.runtime.release(kept);
        }
    });
}

#[test]
fn what_the_runtime_goes_on_to_use_keeps_its_exit_state() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (window, sampled) = (open_window(rig, sim).1, State::sampled(Stages::FRAGMENT_SHADER));
        type Declare<'d> = &'d dyn Fn(&mut Frame<'_>) -> Handle;
        let cases: [(Declare, &str); 3] = [
            (&|frame| frame.present_to("screen", window).into(), "`State::PRESENT`"),
            (&|frame| frame.readback("readback", 4).into(), "`State::HOST_READ`"),
            (&|frame| frame.upload("upload", &[0]).into(), "no exit state"),
        ];
        for (declare, expected) in cases {
            let leave = |frame: &mut Frame<'_>| {
                let handle = declare(frame);
                frame.leave_in(handle, sampled);
            };
            refused(rig, leave, expected);
        }
    });
}

#[test]
fn only_a_caller_who_vouches_may_change_a_layout() {
    on_sim(Profile::single_queue(), |rig, _| {
        let mut frame = rig.frame();
        let (image, sampled) =
            (copy_chain(&mut frame, rgba(4), 0, RED), State::sampled(Stages::COMPUTE_SHADER));
        // SAFETY: this frame never runs.
        _ = unsafe {
            frame.foreign("library").raw_between(
                image,
                Effect::Read,
                sampled,
                State::new(sampled.scope, Layout::GENERAL),
            )
        };
        let mut copy = rig.runtime.frame_from(frame.graph().clone());
        assert!(rig.submit(&mut copy).unwrap_err().to_string().contains("frame_from_foreign"));
    });
}

#[test]
fn an_image_that_is_seen_in_other_formats_lists_them() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let list_of = |rig: &mut Rig<'_>, declare: &dyn Fn(&mut Frame<'_>) -> Image| {
            let list = RefCell::new(Vec::new());
            let mut frame = rig.frame();
            let image = declare(&mut frame).maybe_undefined().srgb(true);
            let listed = &list;
            frame.compute("look").sample(image).side_effects().run(move |pass, _| {
                listed.replace(sim.view_formats(pass.image(image)?.handle));
                Ok(())
            });
            rig.submit(&mut frame).unwrap();
            list.take()
        };
        assert_eq!(list_of(rig, &|frame| frame.image("transient", rgba(4))), [RGBA, SRGB]);
        // The engine may make views of its own.
        let mutable = rgba(4).flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
        assert_eq!(list_of(rig, &|frame| frame.image("by hand", mutable)), []);

        let kept = rig
            .runtime
            .create_image(rgba(4).usage(vk::ImageUsageFlags::SAMPLED).view_formats(&[SRGB]));
        assert_eq!(list_of(rig, &|frame| frame.persistent_image("kept", kept)), [RGBA, SRGB]);
        let unlisted = |frame: &mut Frame<'_>| {
            let kept = frame.persistent_image("kept", kept).maybe_undefined();
            consume(frame, kept.reinterpreted(Format::from_vk(vk::Format::R32_UINT)));
        };
        refused(rig, unlisted, "without R32_UINT among its view formats");
    });
}

#[test]
fn part_of_an_image_is_not_copied_on_a_coarse_queue() {
    for (profile, queue) in [
        (Profile::three_families(), Queue::Transfer),
        (Profile::coarse_transfers(), Queue::Graphics),
    ] {
        on_sim(profile, |rig, _| {
            let mut frame = rig.frame();
            let (atlas, readback) =
                (copy_chain(&mut frame, rgba(20), 0, RED), frame.readback("readback", 4));
            let copy = frame.image("copy", rgba(20));
            frame.transfer("whole").on(Queue::Transfer).copy_image(atlas, copy);
            frame.transfer("pick").on(Queue::Transfer).copy_from(copy).copy_to(readback).run(
                move |pass, _| {
                    let (from, to) = (pass.image(copy)?, pass.buffer(readback)?);
                    let texel = vk::BufferImageCopy::default()
                        .image_subresource(from.first_mip())
                        .image_offset(vk::Offset3D { x: 3, y: 5, z: 0 })
                        .image_extent(Extent::new(1, 1).to_vk());
                    // SAFETY: the texel is in the image, and the buffer has room for it.
                    unsafe {
                        pass.device().cmd_copy_image_to_buffer(
                            pass.cmd(),
                            from.handle,
                            from.layout,
                            to.handle,
                            &[texel],
                        )
                    };
                    Ok(())
                },
            );
            rig.expect_bytes(&mut frame, readback, &[]);
            rig.sim.unwrap().assert_clean();
            let queues: Vec<_> =
                frame.plan().unwrap().passes.iter().map(|pass| pass.queue).collect();
            assert_eq!(queues, [Queue::Graphics, Queue::Transfer, queue]);
        });
    }
}

#[test]
fn depth_is_resolved_without_stencil_only_where_the_device_can() {
    fn resolve(frame: &mut Frame<'_>, attached: Aspects, resolved: Aspects) {
        let desc = ImageDesc::new_2d(vk::Format::D24_UNORM_S8_UINT, Extent::new(4, 4));
        let (samples, target) =
            (frame.image("samples", desc.samples(4)), frame.image("target", desc));
        frame.raster("both").depth(samples.clear((0.0, 0))).adaptable();
        let pass =
            frame.raster("resolve").depth(samples.aspects(attached)).adaptable().side_effects();
        pass.resolve(samples, target.aspects(resolved), ResolveMode::Usual);
    }
    const BOTH: Aspects = Aspects::DEPTH.union(Aspects::STENCIL);
    on_sim(Profile::tiler(), |rig, _| {
        let mut frame = rig.frame();
        resolve(&mut frame, BOTH, Aspects::DEPTH);
        rig.submit(&mut frame).unwrap();
    });
    on_sim(Profile { independent_resolve_none: false, ..Profile::tiler() }, |rig, _| {
        for one in [Aspects::DEPTH, Aspects::STENCIL] {
            refused(rig, |frame| resolve(frame, BOTH, one), "resolve both, or attach only the one");
        }
        for aspects in [BOTH, Aspects::DEPTH] {
            let mut frame = rig.frame();
            resolve(&mut frame, aspects, aspects);
            rig.submit(&mut frame).unwrap();
        }
    });
}

#[test]
fn the_barrier_inside_a_multiview_scope_is_view_local() {
    let run = |rig: &mut Rig<'_>| {
        let mut frame = rig.frame();
        let [first, second] = ["first", "second"].map(|name| frame.image(name, rgba(4).layers(2)));
        frame.raster("write").color(first.clear(RED)).multiview().adaptable();
        frame
            .raster("read")
            .read_pixel(first)
            .color(second.discard())
            .multiview()
            .adaptable()
            .side_effects();
        rig.submit(&mut frame).unwrap();
    };
    on_driver(run);
    on_sim(Profile::tiler(), |rig, sim| {
        run(rig);
        let wanted = vk::DependencyFlags::BY_REGION | vk::DependencyFlags::VIEW_LOCAL;
        let mut commands =
            sim.take_submissions().into_iter().flat_map(|submission| submission.commands);
        assert!(commands.any(
            |command| matches!(command, Command::PipelineBarrier(flags, _) if flags == wanted)
        ));
    });
}

#[test]
fn a_raw_read_has_its_usage_inferred() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let scope =
            Scope::new(Stages::CONDITIONAL_RENDERING_EXT, Accesses::CONDITIONAL_RENDERING_READ_EXT);
        let mut frame = rig.frame();
        let condition = frame.buffer("condition", BufferDesc::new(4));
        frame.transfer("set").fill_buffer(condition, 1);
        let pass = frame.compute("maybe").raw(
            condition,
            Effect::Read,
            State::new(scope, Layout::UNDEFINED),
        );
        pass.side_effects().run(move |pass, _| {
            let target = framewright_sim::Target::Buffer(pass.buffer(condition)?.handle, 0, 4);
            let read =
                framewright_sim::Access::new(target, scope.stages.to_vk(), scope.access.to_vk());
            sim.access(pass.cmd(), read.expects(framewright_sim::Expect::Cleared));
            Ok(())
        });
        rig.submit(&mut frame).unwrap();
    });
}

#[test]
fn a_raw_use_has_a_view_only_if_it_could_go_through_one() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let image = copy_chain(&mut frame, rgba(4), 1, RED);
        let copied = State::new(
            Scope::new(Stages::COPY, Accesses::TRANSFER_READ),
            Layout::TRANSFER_SRC_OPTIMAL,
        );
        frame.transfer("copy").raw(image, Effect::Read, copied).side_effects().run(
            move |pass, _| {
                assert!(pass.view(image).unwrap_err().to_string().contains("takes no view"));
                Ok(())
            },
        );
        let pass = frame.compute("sample").raw(
            image,
            Effect::Read,
            State::sampled(Stages::COMPUTE_SHADER),
        );
        pass.side_effects().run(move |pass, _| pass.view(image).map(drop));
        rig.submit(&mut frame).unwrap();
    });
}

#[test]
fn a_video_image_is_copied_by_planes_and_gets_no_view() {
    on_driver(|rig| {
        use vk::ImageUsageFlags as Usage;
        let (format, usage) = (
            vk::Format::G8_B8R8_2PLANE_420_UNORM,
            Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
        );
        let (device, extent) = (&rig.desc.device, Extent::new(8, 4));
        // SAFETY: the physical device is valid.
        let offered = unsafe {
            rig.desc
                .instance
                .get_physical_device_format_properties(rig.desc.physical_device, format)
        };
        if !offered.optimal_tiling_features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE) {
            // Debian 12's lavapipe has no such image, and the runtime never makes one.
            return refused(
                rig,
                |frame| _ = used(frame, ImageDesc::new_2d(format, extent)),
                "the engine's own",
            );
        }
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.to_vk());
        let info =
            info.mip_levels(1).array_layers(1).samples(vk::SampleCountFlags::TYPE_1).usage(usage);
        // SAFETY: the device has such images, and this one is destroyed once the frame is complete.
        let (handle, memory, external) = unsafe {
            let handle = device.create_image(&info, None).unwrap();
            let needs = device.get_image_memory_requirements(handle);
            let wanted = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
            let memory = device.allocate_memory(
                &wanted.memory_type_index(needs.memory_type_bits.trailing_zeros()),
                None,
            );
            device.bind_image_memory(handle, memory.unwrap(), 0).unwrap();
            (
                handle,
                memory.unwrap(),
                ExternalImage::new(handle, ImageDesc::new_2d(format, extent).usage(usage)),
            )
        };

        let bytes: Vec<u8> = (0..48).collect();
        let mut frame = rig.frame();
        let video = frame.import_image("video", &external, State::UNDEFINED);
        let (upload, readback) = (frame.upload("planes", &bytes), frame.readback("readback", 48));
        frame.transfer("decode").copy_buffer_to_image(upload, video);
        frame
            .foreign("convert")
            .raw(video, Effect::Read, State::sampled(Stages::COMPUTE_SHADER))
            .side_effects();
        frame.compute("sample").sample(video).side_effects().run(move |pass, _| {
            assert!(pass.view(video).unwrap_err().to_string().contains("use a view of your own"));
            Ok(())
        });
        frame.transfer("read back").copy_image_to_buffer(video, readback);
        rig.expect_bytes(&mut frame, readback, &bytes);
        // SAFETY: the frame is complete.
        unsafe {
            device.destroy_image(handle, None);
            device.free_memory(memory, None);
        }
    });
}
