//! Creation, memory binding and lifetimes.

use gpu_allocator::vulkan::{
    AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};

use crate::rig::*;

check!(the_memory_type_suits_the_resource, disjoint_memory, Memory, |rig, right| {
    rig.image_in(color_info(), rig.memory(pick(right, 1, 2)), 0);
});

check!(a_binding_is_aligned, single_queue, Memory, |rig, right| {
    rig.buffer_in(buffer_info(), rig.memory(0), pick(right, 256, 128));
});

check!(a_binding_fits, single_queue, Memory, |rig, right| {
    rig.buffer_in(buffer_info(), rig.memory(0), (1 << 20) - pick(right, BYTES, 256));
});

check!(lazy_memory_takes_only_transient_attachments, tiler, Memory, |rig, right| {
    let usage = Usage::COLOR_ATTACHMENT | pick(right, Usage::TRANSIENT_ATTACHMENT, Usage::SAMPLED);
    rig.image_in(image_info(RGBA, usage), rig.memory(3), 0);
});

check!(a_transient_attachment_is_not_sampled, tiler, Usage, |rig, right| {
    let usage = Usage::TRANSIENT_ATTACHMENT | pick(right, Usage::INPUT_ATTACHMENT, Usage::SAMPLED);
    call!(rig.device.create_image(&image_info(RGBA, usage), None)).ok();
});

check!(a_required_dedicated_allocation_is_made, disjoint_memory, Memory, |rig, right| {
    let info = color_info().samples(vk::SampleCountFlags::TYPE_4);
    let mut dedicated = vk::MemoryDedicatedRequirements::default();
    let mut needs = vk::MemoryRequirements2::default().push_next(&mut dedicated);
    call!(rig.device.get_device_image_memory_requirements(
        &vk::DeviceImageMemoryRequirements::default().create_info(&info),
        &mut needs
    ));
    let size = needs.memory_requirements.size;
    assert_eq!((size, dedicated.requires_dedicated_allocation), (4096, vk::TRUE));
    let image = call!(rig.device.create_image(&info, None)).unwrap();
    let mut owner =
        vk::MemoryDedicatedAllocateInfo::default().image(pick(right, image, vk::Image::null()));
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(size)
        .memory_type_index(1)
        .push_next(&mut owner);
    let memory = call!(rig.device.allocate_memory(&info, None)).unwrap();
    call!(rig.device.bind_image_memory(image, memory, 0)).ok();
});

check!(a_device_address_needs_the_allocation_flag, single_queue, Memory, |rig, right| {
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(pick(
        right,
        vk::MemoryAllocateFlags::DEVICE_ADDRESS,
        Default::default(),
    ));
    let memory = call!(rig.device.allocate_memory(
        &vk::MemoryAllocateInfo::default().allocation_size(BYTES).push_next(&mut flags),
        None
    ))
    .unwrap();
    let buffer =
        rig.buffer_in(buffer_info().usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS), memory, 0);
    assert_eq!(
        call!(
            rig.device
                .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
        ) != 0,
        right
    );
});

fn view(
    rig: &Rig,
    info: vk::ImageCreateInfo,
    kind: vk::ImageViewType,
    format: vk::Format,
    usage: Usage,
) {
    let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
    let view =
        vk::ImageViewCreateInfo::default().image(rig.image_of(info)).view_type(kind).format(format);
    call!(rig.device.create_image_view(
        &view.subresource_range(whole(Aspect::COLOR)).push_next(&mut usage),
        None
    ))
    .ok();
}

check!(another_view_format_needs_a_mutable_image, single_queue, Usage, |rig, right| {
    let info =
        color_info().flags(pick(right, vk::ImageCreateFlags::MUTABLE_FORMAT, Default::default()));
    view(rig, info, vk::ImageViewType::TYPE_2D, vk::Format::R32_UINT, Usage::STORAGE);
});

check!(an_srgb_view_drops_storage_usage, single_queue, Usage, |rig, right| {
    let info = color_info().flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
    view(
        rig,
        info,
        vk::ImageViewType::TYPE_2D,
        vk::Format::R8G8B8A8_SRGB,
        pick(right, Usage::SAMPLED, info.usage),
    );
});

check!(a_cube_view_needs_a_cube_image, single_queue, InvalidParameter, |rig, right| {
    let info = color_info().array_layers(6).flags(pick(
        right,
        vk::ImageCreateFlags::CUBE_COMPATIBLE,
        Default::default(),
    ));
    view(rig, info, vk::ImageViewType::CUBE, RGBA, Usage::SAMPLED);
});

/// Submits a use of a buffer, and perhaps waits for it through another queue.
fn in_flight(rig: &Rig, wait: bool) -> (vk::Buffer, vk::DeviceMemory, Cmd<'_>) {
    let (memory, first, second) = (rig.memory(0), rig.timeline(), rig.timeline());
    let buffer = rig.buffer_in(buffer_info(), memory, 0);
    let cmd = rig.begin(1).access(bytes(buffer, WRITE));
    cmd.submit_with(&[], &[at(first, 1)]);
    rig.begin(0).submit_with(&[at(first, wait.into())], &[at(second, 1)]);
    rig.wait(second, 1).unwrap();
    (buffer, memory, cmd)
}

check!(a_buffer_outlives_its_work, three_families, InUse, |rig, right| {
    call!(rig.device.destroy_buffer(in_flight(rig, right).0, None));
});

check!(memory_outlives_its_work, three_families, InUse, |rig, right| {
    call!(rig.device.free_memory(in_flight(rig, right).1, None));
});

check!(a_pool_is_reset_only_when_idle, three_families, InUse, |rig, right| {
    in_flight(rig, right).2.restart();
});

check!(nothing_is_freed_twice, single_queue, InvalidHandle, |rig, right| {
    let memory = rig.memory(0);
    call!(rig.device.free_memory(memory, None));
    call!(rig.device.free_memory(pick(right, vk::DeviceMemory::null(), memory), None));
});

check!(submitted_work_refers_to_live_objects, single_queue, InvalidHandle, |rig, right| {
    let (used, unused) = (rig.buffer(), rig.buffer());
    let cmd = rig.begin(0).access(bytes(used, READ));
    call!(rig.device.destroy_buffer(pick(right, unused, used), None));
    cmd.submit();
});

check!(a_command_buffer_goes_to_its_own_family, three_families, CommandBuffer, |rig, right| {
    Cmd { queue: rig.sim.queue(pick(right, 1, 0), 0), ..rig.begin(1) }.submit();
});

check!(labels_balance, single_queue, Label, |rig, right| {
    let cmd = rig.begin(0);
    call!(rig.debug().cmd_begin_debug_utils_label(
        cmd.raw,
        &vk::DebugUtilsLabelEXT::default().label_name(c"pass")
    ));
    if right {
        call!(rig.debug().cmd_end_debug_utils_label(cmd.raw));
    }
    cmd.submit();
});

check!(nothing_outlives_the_device, single_queue, Leak, |rig, right| {
    let memory = rig.memory(0);
    call!(rig.device.free_memory(pick(right, memory, vk::DeviceMemory::null()), None));
    call!(rig.device.destroy_device(None));
    let (stats, kind) = (rig.sim.stats(), vk::ObjectType::DEVICE_MEMORY);
    assert_eq!(
        (stats.created(kind), stats.live(kind), stats.allocated_bytes),
        (1, pick(right, 0, 1), 1 << 20)
    );
});

check!(cache_data_is_not_truncated, single_queue, InvalidParameter, |rig, right| {
    let create = |data: &[u8]| {
        call!(rig.device.create_pipeline_cache(
            &vk::PipelineCacheCreateInfo::default().initial_data(data),
            None
        ))
    };
    let data = call!(rig.device.get_pipeline_cache_data(create(&[]).unwrap())).unwrap();
    create(&data[..data.len() - pick(right, 0, 1)]).ok();
    assert_eq!(rig.sim.stats().pipeline_caches_restored, u64::from(right));
});

#[test]
fn a_null_pointer_is_a_violation_and_not_a_crash() {
    let rig = Rig::new(Profile::single_queue());
    let code = call!((rig.device.fp_v1_0().create_buffer)(
        rig.device.handle(),
        std::ptr::null(),
        std::ptr::null(),
        &mut vk::Buffer::null()
    ));
    assert_eq!(
        (code, rig.sim.violations()[0].kind),
        (vk::Result::ERROR_VALIDATION_FAILED_EXT, InvalidParameter)
    );
}

#[test]
fn the_physical_device_reports_its_profile() {
    let sim = Sim::new(Profile { unsupported_formats: vec![RGBA], ..Profile::disjoint_memory() });
    let (instance, physical) = (sim.instance(), sim.physical_device());
    assert_eq!(call!(instance.enumerate_physical_devices()), Ok(vec![physical]));
    let mut more = vk::PhysicalDeviceMaintenance3Properties::default();
    call!(instance.get_physical_device_properties2(
        physical,
        &mut vk::PhysicalDeviceProperties2::default().push_next(&mut more)
    ));
    assert_eq!(more.max_memory_allocation_size, 256 << 20);
    assert_eq!(call!(instance.get_physical_device_queue_family_properties(physical)).len(), 3);
    assert!(
        call!(instance.get_physical_device_format_properties(physical, RGBA))
            .optimal_tiling_features
            .is_empty()
    );
    let too_big = vk::MemoryAllocateInfo::default().allocation_size(257 << 20);
    assert_eq!(
        call!(sim.device().allocate_memory(&too_big, None)),
        Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    );
}

#[test]
fn gpu_allocator_runs_on_every_profile() {
    for profile in Profile::all() {
        let sim = Sim::new(profile);
        let device = sim.device();
        let mut allocator = Allocator::new(&AllocatorCreateDesc {
            instance: sim.instance().clone(),
            device: device.clone(),
            physical_device: sim.physical_device(),
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: Default::default(),
        })
        .unwrap();
        let buffer = call!(device.create_buffer(&buffer_info(), None)).unwrap();
        let request = AllocationCreateDesc {
            name: "upload",
            requirements: call!(device.get_buffer_memory_requirements(buffer)),
            location: gpu_allocator::MemoryLocation::CpuToGpu,
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        let mut allocation = allocator.allocate(&request).unwrap();
        call!(device.bind_buffer_memory(buffer, allocation.memory(), allocation.offset())).unwrap();
        allocation.mapped_slice_mut().unwrap().fill(7);
        assert_eq!(allocation.mapped_slice().unwrap(), [7; BYTES as usize]);
        call!(device.destroy_buffer(buffer, None));
        allocator.free(allocation).unwrap();
        drop(allocator);
        sim.report_leaks();
        sim.assert_clean();
    }
}

#[test]
fn threads_record_at_once() {
    let rig = Rig::new(Profile::single_queue());
    let buffer = rig.buffer();
    rig.sim.seed_buffer(buffer, 0, BYTES, 0);
    let record = |first: u64| {
        let step = |tag| bytes(buffer, (WRITE.0, READ.1 | WRITE.1)).expects(tag).writes(tag + 1);
        (first..first + 100)
            .fold(rig.begin(0), |cmd, tag| cmd.access(step(tag)).barrier(WRITE, EVERYTHING))
    };
    let recorded = std::thread::scope(|scope| {
        [0, 100, 200]
            .map(|first| scope.spawn(move || record(first)))
            .map(|thread| thread.join().unwrap())
    });
    recorded.into_iter().for_each(Cmd::submit);
    rig.sim.assert_clean();
    assert_eq!(rig.sim.buffer_state(buffer, 0).content, Content::Tag(300));
}

#[test]
fn features_formats_and_surfaces_can_be_queried() {
    let sim = Sim::new(Profile::tiler());
    let (instance, physical, surface) =
        (sim.instance(), sim.physical_device(), sim.create_surface(8, 8));
    let mut local_read = vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR::default();
    call!(instance.get_physical_device_features2(
        physical,
        &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut local_read)
    ));
    assert_eq!(local_read.dynamic_rendering_local_read, vk::TRUE);
    let supports_storage = |format| {
        let (kind, tiling, flags) =
            (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL, Default::default());
        call!(instance.get_physical_device_image_format_properties(
            physical,
            format,
            kind,
            tiling,
            Usage::STORAGE,
            flags
        ))
        .is_ok()
    };
    assert_eq!([RGBA, vk::Format::R8G8B8A8_SRGB].map(supports_storage), [true, false]);
    let surfaces = ash::khr::surface::Instance::new(sim.entry(), instance);
    assert_eq!(call!(surfaces.get_physical_device_surface_support(physical, 0, surface)), Ok(true));
    assert_eq!(
        call!(surfaces.get_physical_device_surface_formats(physical, surface)).unwrap().len(),
        4
    );
    assert_eq!(
        call!(surfaces.get_physical_device_surface_present_modes(physical, surface)).unwrap()[0],
        vk::PresentModeKHR::FIFO
    );
    sim.assert_clean();
}

check!(a_view_keeps_to_the_format_list, single_queue, Usage, |rig, right| {
    let formats = [color_info().format, pick(right, vk::Format::R32_SFLOAT, vk::Format::R32_UINT)];
    let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
    let image =
        rig.image_of(color_info().flags(vk::ImageCreateFlags::MUTABLE_FORMAT).push_next(&mut list));
    let view =
        vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
    let view = view.format(vk::Format::R32_SFLOAT).subresource_range(whole(Aspect::COLOR));
    _ = call!(rig.device.create_image_view(&view, None));
});
