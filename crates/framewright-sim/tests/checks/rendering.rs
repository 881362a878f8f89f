//! Load, store and resolve operations, and local reads.

use crate::rig::*;

type Info = vk::RenderingAttachmentInfo<'static>;
const TESTS: S = S::from_raw(S::EARLY_FRAGMENT_TESTS.as_raw() | S::LATE_FRAGMENT_TESTS.as_raw());
const DEPTH_WRITE: Masks = (TESTS, A::DEPTH_STENCIL_ATTACHMENT_WRITE);
const INPUT: Masks = (S::FRAGMENT_SHADER, A::INPUT_ATTACHMENT_READ);

/// An image in `GENERAL` that holds tag 1, and an attachment that loads and stores it.
fn target(rig: &Rig, info: vk::ImageCreateInfo, aspect: Aspect) -> (vk::Image, Info) {
    let image = rig.image_of(info);
    rig.sim.seed_image(image, whole(aspect), L::GENERAL, 1);
    let view = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(vk::ImageViewType::TYPE_2D)
        .format(info.format)
        .subresource_range(whole(aspect));
    (
        image,
        Info::default()
            .image_view(call!(rig.device.create_image_view(&view, None)).unwrap())
            .image_layout(L::GENERAL),
    )
}

fn color(rig: &Rig) -> (vk::Image, Info) {
    target(rig, color_info(), Aspect::COLOR)
}

fn depth(rig: &Rig, samples: vk::SampleCountFlags) -> (vk::Image, Info) {
    let info = image_info(vk::Format::D32_SFLOAT, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED);
    target(rig, info.samples(samples), Aspect::DEPTH)
}

fn sample_depth(image: vk::Image) -> Access {
    Access::new(Target::Image(image, whole(Aspect::DEPTH), L::GENERAL), SAMPLE.0, SAMPLE.1)
}

impl Cmd<'_> {
    fn open(self, colors: &[Info], depth: Info) -> Self {
        let info = vk::RenderingInfo::default()
            .render_area(SIZE.into())
            .layer_count(1)
            .color_attachments(colors)
            .depth_attachment(&depth);
        call!(self.rig.device.cmd_begin_rendering(self.raw, &info));
        self
    }

    fn open_color(self, color: Info) -> Self {
        self.open(&[color], Info::default())
    }

    fn close(self) -> Self {
        call!(self.rig.device.cmd_end_rendering(self.raw));
        self
    }

    fn by_region(self, src: Masks, dst: Masks) -> Self {
        self.dependency(
            vk::DependencyInfo::default()
                .dependency_flags(vk::DependencyFlags::BY_REGION)
                .memory_barriers(&[global(src, dst)]),
        )
    }
}

fn draw() -> Access {
    Access::attachment(Target::Color(0))
}

check!(a_load_needs_read_access_after_a_store, single_queue, ReadAfterWrite, |rig, right| {
    let (_, color) = color(rig);
    let cmd = rig
        .begin(0)
        .open_color(color.load_op(Load::CLEAR))
        .access(draw().expects(Expect::Cleared).writes(2))
        .close();
    cmd.barrier(COLOR, pick(right, (COLOR.0, COLOR.1 | A::COLOR_ATTACHMENT_READ), COLOR));
    cmd.open_color(color)
        .access(draw().expects(2).writes(3))
        .access(draw().expects(3).writes(4))
        .close()
        .submit();
});

check!(load_dont_care_loses_contents, single_queue, WrongContent, |rig, right| {
    let color = color(rig).1.load_op(pick(right, Load::LOAD, Load::DONT_CARE));
    rig.begin(0).open_color(color).access(draw().expects(1)).close().submit();
});

fn store_then_sample(rig: &Rig, store: Store) {
    let (image, color) = color(rig);
    let cmd = rig.begin(0).open_color(color.store_op(store)).access(draw().writes(2)).close();
    cmd.barrier(COLOR, SAMPLE).access(texels(image, L::GENERAL, SAMPLE).expects(2)).submit();
}

check!(store_dont_care_loses_contents, single_queue, WrongContent, |rig, right| {
    store_then_sample(rig, pick(right, Store::STORE, Store::DONT_CARE));
});

check!(store_none_loses_what_was_drawn, single_queue, WrongContent, |rig, right| {
    store_then_sample(rig, pick(right, Store::STORE, Store::NONE));
});

check!(sampled_depth_must_not_be_stored, single_queue, WriteAfterRead, |rig, right| {
    let (image, depth) = depth(rig, vk::SampleCountFlags::TYPE_1);
    let cmd = rig.begin(0).open(&[], depth.store_op(pick(right, Store::NONE, Store::STORE)));
    cmd.access(Access::attachment(Target::Depth).expects(1))
        .access(sample_depth(image))
        .close()
        .access(sample_depth(image).expects(1))
        .submit();
});

check!(
    a_depth_write_follows_the_tests_of_an_earlier_scope,
    single_queue,
    WriteAfterRead,
    |rig, right| {
        let (_, depth) = depth(rig, vk::SampleCountFlags::TYPE_1);
        let cmd = rig.begin(0).open(&[], depth.store_op(Store::NONE)).close();
        cmd.barrier(pick(right, (TESTS, A::NONE), NOTHING), DEPTH_WRITE);
        cmd.open(&[], depth).access(Access::attachment(Target::Depth).writes(2)).close().submit();
    }
);

check!(a_depth_resolve_is_a_colour_write, single_queue, ReadAfterWrite, |rig, right| {
    let ((_, many), (image, one)) =
        (depth(rig, vk::SampleCountFlags::TYPE_4), depth(rig, vk::SampleCountFlags::TYPE_1));
    let many = many
        .resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
        .resolve_image_view(one.image_view)
        .resolve_image_layout(L::GENERAL);
    let cmd = rig
        .begin(0)
        .open(&[], many.store_op(Store::DONT_CARE))
        .access(Access::attachment(Target::Depth).writes(2))
        .close();
    cmd.barrier(pick(right, COLOR, DEPTH_WRITE), SAMPLE)
        .access(sample_depth(image).expects(2))
        .submit();
});

check!(a_depth_store_is_a_hazard_on_stencil, single_queue, WriteAfterRead, |rig, right| {
    let info =
        image_info(vk::Format::D24_UNORM_S8_UINT, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED);
    let (image, depth) = target(rig, info, Aspect::DEPTH | Aspect::STENCIL);
    let stencil =
        Access::new(Target::Image(image, whole(Aspect::STENCIL), L::GENERAL), SAMPLE.0, SAMPLE.1);
    rig.begin(0)
        .access(stencil)
        .open(&[], depth.store_op(pick(right, Store::NONE, Store::STORE)))
        .close()
        .submit();
});

check!(read_only_depth_is_not_written, single_queue, Layout, |rig, right| {
    let depth = depth(rig, vk::SampleCountFlags::TYPE_1).1.image_layout(pick(
        right,
        L::ATTACHMENT_OPTIMAL,
        L::READ_ONLY_OPTIMAL,
    ));
    rig.begin(0).open(&[], depth).access(Access::attachment(Target::Depth).writes(2));
});

check!(attachments_agree_in_samples, single_queue, Rendering, |rig, right| {
    rig.begin(0).open(
        &[color(rig).1],
        depth(rig, pick(right, vk::SampleCountFlags::TYPE_1, vk::SampleCountFlags::TYPE_4)).1,
    );
});

check!(the_render_area_fits, single_queue, Rendering, |rig, right| {
    let extent = vk::Extent3D { width: pick(right, 16, 15), height: 16, depth: 1 };
    rig.begin(0).open_color(target(rig, color_info().extent(extent), Aspect::COLOR).1);
});

check!(rendering_needs_a_graphics_queue, three_families, QueueCapability, |rig, right| {
    rig.begin(pick(right, 0, 1)).open_color(color(rig).1);
});

fn local_read(rig: &Rig, dst: Masks, read: Masks) {
    let (image, color) = color(rig);
    let cmd = rig.begin(0).open_color(color.store_op(Store::DONT_CARE)).access(draw().writes(2));
    cmd.by_region(COLOR, dst).access(texels(image, L::GENERAL, read).expects(2)).close().submit();
}

check!(a_local_read_needs_its_barrier, tiler, ReadAfterWrite, |rig, right| {
    local_read(rig, pick(right, INPUT, COLOR), INPUT);
});

check!(a_local_barrier_does_not_allow_sampling, tiler, ReadAfterWrite, |rig, right| {
    local_read(rig, (INPUT.0, A::MEMORY_READ), pick(right, INPUT, SAMPLE));
});

check!(a_local_barrier_stays_in_framebuffer_space, tiler, Rendering, |rig, right| {
    local_read(rig, pick(right, INPUT, READ), INPUT);
});

check!(a_barrier_inside_rendering_needs_local_read, single_queue, Rendering, |rig, right| {
    let cmd = rig.begin(0).open_color(color(rig).1);
    (if right { cmd.close() } else { cmd }).by_region(COLOR, INPUT);
});

check!(remapped_indices_are_unique, tiler, Rendering, |rig, right| {
    let extension =
        ash::khr::dynamic_rendering_local_read::Device::new(rig.sim.instance(), &rig.device);
    let (cmd, indices) =
        (rig.begin(0).open(&[color(rig).1, color(rig).1], Info::default()), [1, pick(right, 0, 1)]);
    let locations =
        vk::RenderingAttachmentLocationInfoKHR::default().color_attachment_locations(&indices);
    call!(extension.cmd_set_rendering_attachment_locations(cmd.raw, &locations));
    let inputs = vk::RenderingInputAttachmentIndexInfoKHR::default()
        .color_attachment_input_indices(&indices);
    call!(extension.cmd_set_rendering_input_attachment_indices(cmd.raw, &inputs));
    call!(rig.device.cmd_set_scissor(cmd.raw, 0, &[SIZE.into()]));
    call!(rig.device.cmd_set_viewport(
        cmd.raw,
        0,
        &[vk::Viewport::default().width(16.0).height(16.0)]
    ));
    assert_eq!(rig.sim.violations().len(), pick(right, 0, 2));
});

check!(
    depth_resolves_without_stencil_only_on_some_devices,
    coarse_transfers,
    Rendering,
    |rig, right| {
        let info = image_info(vk::Format::D24_UNORM_S8_UINT, Usage::DEPTH_STENCIL_ATTACHMENT);
        let both = Aspect::DEPTH | Aspect::STENCIL;
        let (many, one) = (
            target(rig, info.samples(vk::SampleCountFlags::TYPE_4), both).1,
            target(rig, info, both).1,
        );
        let resolved =
            many.resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO).resolve_image_view(one.image_view);
        let resolved = resolved.resolve_image_layout(L::GENERAL);
        let (stencil, cmd) = (pick(right, resolved, many), rig.begin(0));
        let info = vk::RenderingInfo::default().render_area(SIZE.into()).layer_count(1);
        call!(rig.device.cmd_begin_rendering(
            cmd.raw,
            &info.depth_attachment(&resolved).stencil_attachment(&stencil)
        ));
        if right {
            cmd.close().submit();
        }
    }
);

check!(a_barrier_between_views_is_view_local, tiler, Rendering, |rig, right| {
    let cmd = rig.begin(0);
    call!(rig.device.cmd_begin_rendering(
        cmd.raw,
        &vk::RenderingInfo::default().render_area(SIZE.into()).view_mask(3)
    ));
    let flags = vk::DependencyFlags::BY_REGION
        | pick(right, vk::DependencyFlags::VIEW_LOCAL, Default::default());
    let barriers = [global(COLOR, INPUT)];
    cmd.dependency(
        vk::DependencyInfo::default().dependency_flags(flags).memory_barriers(&barriers),
    )
    .close()
    .submit();
});

check!(
    sampling_a_drawn_attachment_needs_a_feedback_loop,
    single_queue,
    WriteAfterRead,
    |rig, right| {
        let layout = pick(right, L::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT, L::GENERAL);
        let usage = Usage::COLOR_ATTACHMENT | Usage::SAMPLED | Usage::ATTACHMENT_FEEDBACK_LOOP_EXT;
        let (image, color) = target(rig, image_info(RGBA, usage), Aspect::COLOR);
        rig.sim.seed_image(image, whole(Aspect::COLOR), layout, 1);
        let cmd = rig.begin(0).open_color(color.image_layout(layout));
        cmd.access(texels(image, layout, SAMPLE)).close().submit();
    }
);

check!(an_attachment_is_not_swizzled, single_queue, Rendering, |rig, right| {
    let (image, color) = color(rig);
    let red = pick(right, vk::ComponentSwizzle::R, vk::ComponentSwizzle::G);
    let view = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(vk::ImageViewType::TYPE_2D)
        .format(RGBA)
        .components(vk::ComponentMapping::default().r(red))
        .subresource_range(whole(Aspect::COLOR));
    let view = call!(rig.device.create_image_view(&view, None)).unwrap();
    rig.begin(0).open_color(color.image_view(view));
});

check!(a_shading_rate_covers_the_render_area, single_queue, Rendering, |rig, right| {
    let extent = vk::Extent3D { width: pick(right, 2, 1), height: 2, depth: 1 };
    let info = image_info(vk::Format::R8_UINT, Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR);
    let (_, rates) = target(rig, info.extent(extent), Aspect::COLOR);
    let mut rates = vk::RenderingFragmentShadingRateAttachmentInfoKHR::default()
        .image_view(rates.image_view)
        .image_layout(L::GENERAL)
        .shading_rate_attachment_texel_size(vk::Extent2D { width: 8, height: 8 });
    let info = vk::RenderingInfo::default().render_area(SIZE.into()).layer_count(1);
    call!(rig.device.cmd_begin_rendering(rig.begin(0).raw, &info.push_next(&mut rates)));
});
