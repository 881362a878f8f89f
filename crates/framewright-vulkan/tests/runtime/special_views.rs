//! Slices, gaps, feedback loops, fragment maps, swizzles, blocks and planes, without shaders.

use framewright_sim::Command;
use framewright_vulkan::framewright_core::Format;
use framewright_vulkan::framewright_core::dump::Dump;

use crate::rig::*;

const SWAPPED: [Channel; 4] = [Channel::G, Channel::R, Channel::Zero, Channel::One];
const VIDEO: vk::Format = vk::Format::G8_B8R8_2PLANE_420_UNORM;

fn volume() -> ImageDesc {
    ImageDesc::new_3d(RGBA, Extent { width: 2, height: 2, depth: 4 })
}

fn square(format: vk::Format, side: u32) -> ImageDesc {
    ImageDesc::new_2d(format, Extent::new(side, side))
}

fn undefined(frame: &mut Frame<'_>, desc: ImageDesc) -> Image {
    frame.image("subject", desc).maybe_undefined()
}

/// A pass that is kept, and draws to a target of 64 by 64.
fn draw<'f, 'a>(frame: &'f mut Frame<'a>) -> PassBuilder<'f, 'a, (), Error> {
    let target = frame.image("target", rgba(64));
    frame.raster("draw").color(target.clear(RED)).side_effects()
}

#[test]
fn drawing_to_some_slices_keeps_the_others() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let fog = frame.image("fog", volume());
        frame.raster("all").color(fog.slices(..).clear(RED));
        frame.raster("two").color(fog.slices(1..3).clear(GREEN));
        frame.raster("one").color(fog.slices(1..3).slice(1).clear([0.0; 4]));
        assert_eq!(frame.extent(fog.slices(1..3)).depth, 2);
        let readback = frame.readback("readback", 64);
        frame.transfer("read").copy_image_to_buffer(fog, readback);
        let slices = [[255, 0, 0, 255], [0, 255, 0, 255], [0; 4], [255, 0, 0, 255]];
        rig.expect_bytes(&mut frame, readback, &slices.map(|texel| texel.repeat(4)).concat());
        let dump = Dump::new(frame.graph(), frame.plan().unwrap()).to_string();
        assert!(dump.contains("(slices 2..3) as color"), "{dump}");
    });
}

#[test]
fn a_gap_takes_a_location_and_no_memory() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let target = frame.image("target", rgba(4));
        frame.raster("first").skip_color().color(target.clear(GREEN)).skip_color().run(
            |pass, _| {
                let unused = vk::Format::UNDEFINED;
                assert_eq!(pass.rendering()?.color_formats, [unused, RGBA, unused]);
                Ok(())
            },
        );
        frame.raster("alike").skip_color().color(target).skip_color();
        frame.raster("no gaps").color(target).adaptable();
        let readback = read_back(&mut frame, target, 4);
        rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
        let plan = frame.plan().unwrap();
        assert_eq!(Vec::from_iter(plan.steps.iter().map(|step| step.passes.len())), [2, 1, 1]);
        assert_eq!(plan.resources.len(), 2);
        assert!(Dump::new(frame.graph(), plan).to_string().contains("color 1 \"target\""));
    });
}

#[test]
fn passes_share_a_scope_only_under_the_same_map() {
    on_sim(Profile::tiler(), |rig, sim| {
        let mut frame = rig.frame();
        let rates = frame.image("rates", square(vk::Format::R8_UINT, 8));
        let densities = frame.image("densities", square(vk::Format::R8G8_UNORM, 2));
        let target = frame.image("target", rgba(64));
        frame.compute("choose").write(rates).write(densities);
        frame.raster("a").color(target.clear(RED)).shading_rate(rates, [8, 8]).pipeline("a");
        frame.raster("b").color(target).shading_rate(rates, [8, 8]);
        frame.raster("c").color(target).shading_rate(rates, [16, 16]);
        frame.raster("d").color(target).density_map(densities).pipeline("d");
        frame.raster("e").color(target).feedback(target).pipeline("e");
        frame.raster("f").color(target).side_effects();
        let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
        let flags: Vec<_> = prepared.pipelines().map(|one| one.rendering.unwrap().flags).collect();
        prepared.submit(&mut ()).unwrap();
        let expected = [
            vk::PipelineCreateFlags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            vk::PipelineCreateFlags::RENDERING_FRAGMENT_DENSITY_MAP_ATTACHMENT_EXT,
            vk::PipelineCreateFlags::COLOR_ATTACHMENT_FEEDBACK_LOOP_EXT,
        ];
        assert_eq!(flags, expected);
        let commands = sim.take_submissions().into_iter().flat_map(|batch| batch.commands);
        assert_eq!(commands.filter(|sent| matches!(sent, Command::BeginRendering(_))).count(), 5);
    });
}

#[test]
fn an_imported_video_image_has_a_view_for_each_plane() {
    on_sim(Profile::single_queue(), |rig, _| {
        let device = rig.desc.device.clone();
        let (flags, usage) = (vk::ImageCreateFlags::MUTABLE_FORMAT, vk::ImageUsageFlags::SAMPLED);
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(VIDEO)
            .extent(Extent::new(8, 8).to_vk())
            .samples(vk::SampleCountFlags::TYPE_1);
        let info = info.mip_levels(1).array_layers(1).flags(flags).usage(usage);
        // SAFETY: the simulated device accepts any call, and reports those that are wrong.
        unsafe {
            let image = device.create_image(&info, None).unwrap();
            let bytes = vk::MemoryAllocateInfo::default().allocation_size(4096);
            let memory = device.allocate_memory(&bytes, None).unwrap();
            device.bind_image_memory(image, memory, 0).unwrap();
            let desc = square(VIDEO, 8).usage(usage);
            for (desc, plane, refusal) in [
                (desc.flags(flags), 1, None),
                (desc.flags(flags), 2, Some("no such plane")),
                (desc, 1, Some("MUTABLE_FORMAT")),
            ] {
                let mut frame = rig.frame();
                let external = ExternalImage::new(image, desc);
                let video =
                    frame.import_image("video", &external, State::UNDEFINED).maybe_undefined();
                let (luma, chroma) = (video.plane(0), video.plane(plane).swizzled(SWAPPED));
                draw(&mut frame).sample(luma).sample(chroma).run(move |pass, _| {
                    assert_eq!(pass.view_of(luma)?.format, vk::Format::R8_UNORM);
                    assert_eq!(pass.view_of(chroma)?.format, vk::Format::R8G8_UNORM);
                    assert!(pass.view(video.plane(1)).is_err() && pass.view(video).is_err());
                    Ok(())
                });
                match (rig.submit(&mut frame), refusal) {
                    (Ok(ticket), None) => {
                        assert_eq!(frame.extent(chroma), Extent::new(4, 4));
                        rig.wait(ticket)
                    }
                    (Err(error), Some(why)) => assert!(error.to_string().contains(why), "{error}"),
                    (outcome, _) => panic!("{outcome:?} in place of {refusal:?}"),
                }
            }
            device.destroy_image(image, None);
            device.free_memory(memory, None);
        }
    });
}

type Mistake = (ImageDesc, fn(&mut Frame<'_>, Image), &'static str);

fn assert_refused(profile: Profile, mistakes: &[Mistake]) {
    on_sim(profile, |rig, _| {
        for &(desc, declare, expected) in mistakes {
            let mut frame = rig.frame();
            let subject = undefined(&mut frame, desc);
            declare(&mut frame, subject);
            let error = rig.submit(&mut frame).expect_err(expected).to_string();
            assert!(error.contains(expected), "{expected:?} is not in: {error}");
        }
    });
}

#[test]
fn a_device_without_the_feature_names_it() {
    let (rates, densities) = (square(vk::Format::R8_UINT, 8), square(vk::Format::R8G8_UNORM, 8));
    let mistakes: [Mistake; 3] = [
        (rgba(64), |f, i| _ = draw(f).color(i).feedback(i), "attachmentFeedbackLoopLayout"),
        (rates, |f, i| _ = draw(f).shading_rate(i, [8, 8]), "attachmentFragmentShadingRate"),
        (densities, |f, i| _ = draw(f).density_map(i), "fragmentDensityMapDynamic"),
    ];
    assert_refused(Profile { scope_reads: false, ..Profile::single_queue() }, &mistakes);
}

#[test]
fn each_misuse_is_an_error() {
    fn words(image: Image) -> Image {
        image.reinterpreted(Format::from_vk(vk::Format::R32G32_UINT))
    }
    let (rates, densities) = (square(vk::Format::R8_UINT, 8), square(vk::Format::R8G8_UNORM, 1));
    let blocks = square(vk::Format::BC1_RGBA_UNORM_BLOCK, 8);
    let mistakes: [Mistake; 19] = [
        (volume(), |f, i| _ = f.raster("a").color(i), "can be `slices`"),
        (volume(), |f, i| _ = f.raster("a").color(i.slices(3..5)), "slices: 5 is more"),
        (volume(), |f, i| _ = f.raster("a").color(i.slices(4..)), "names no slice"),
        (volume(), |f, i| _ = draw(f).sample(i.slice(0)), "only for colour attachments"),
        (rgba(4), |f, i| _ = f.raster("a").color(i.slice(0)), "only a 3D image"),
        (rgba(4), |f, _| _ = f.compute("a").skip_color(), "only a raster pass"),
        (rgba(4), |f, _| _ = (0..8).fold(draw(f), |p, _| p.skip_color()), "limit of 8"),
        (rgba(64), |f, i| _ = draw(f).feedback(i), "attach those"),
        (rgba(64), |f, i| _ = draw(f).color(i.clear(RED)).feedback(i), "keeps its contents"),
        (rgba(64), |f, i| _ = draw(f).color(i).feedback(i).read(i), "conflict"),
        (rates, |f, i| _ = draw(f).shading_rate(i, [8, 12]), "powers of two"),
        (rates, |f, i| _ = draw(f).shading_rate(i, [8, 32]), "ratio of at most 2"),
        (rates.mips(2), |f, i| _ = draw(f).shading_rate(i.mip(1), [8, 8]), "takes 8x8 to cover"),
        (rates.layers(2), |f, i| _ = draw(f).shading_rate(i, [8, 8]), "several layers"),
        (densities, |f, i| _ = draw(f).density_map(i), "takes 2x2 to cover"),
        (rgba(64), |f, i| _ = draw(f).color(i.swizzled(SWAPPED)), "only for sampling"),
        (rgba(64), |f, i| _ = draw(f).read(i.swizzled(SWAPPED)), "only for sampling"),
        (blocks.mips(2), |f, i| _ = draw(f).write(words(i)), "one mip and one layer"),
        (blocks, |f, i| _ = draw(f).write(i), "can't serve"),
    ];
    assert_refused(Profile::single_queue(), &mistakes);
}
