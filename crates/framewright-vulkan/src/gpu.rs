//! The engine's device, with the facts and entry points that the runtime needs.

use ash::ext::tooling_info;
use ash::khr::dynamic_rendering_local_read as local_read;
use ash::vk::{self, Handle};
use framewright_core::{Abilities, Extent, Life, PerQueue, Queue, Resource, Shape, Stages};
use smallvec::SmallVec;

use crate::c_text::CText;
use crate::config::{DeviceDesc, DeviceQueue, Features};
use crate::convert::ToVulkan;
use crate::error::{Called, Error, Result};
use crate::image_extensions::ImageExtensions;
use crate::support::Support;
use crate::ticket::RuntimeId;
use crate::version::Commands;

pub(crate) struct Limits {
    pub buffer_bytes: u64,
    pub render_area: Extent,
    pub views: u32,
    pub rendered_layers: u32,
    pub depth_resolves: vk::ResolveModeFlags,
    /// `independentResolveNone`.
    pub resolves_one_aspect: bool,
    /// The stages that the graphics queue's family has.
    pub graphics_stages: Stages,
    /// How many queue families the physical device has.
    pub families: u32,
}

/// Every handle in here is valid for as long as the runtime lives, by [`crate::Runtime::new`]'s
/// contract.
pub(crate) struct Gpu {
    pub runtime: RuntimeId,
    pub instance: ash::Instance,
    pub physical_device: vk::PhysicalDevice,
    /// It has the commands of Vulkan 1.3 that the runtime needs, on an older version too.
    pub device: ash::Device,
    pub has_maintenance4: bool,
    /// Whether images may be created with a list of their views' formats.
    has_format_lists: bool,
    /// A validation layer is loaded.
    pub is_validated: bool,
    pub features: Features,
    pub support: Support,
    pub abilities: Abilities,
    pub queues: PerQueue<vk::Queue>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub limits: Limits,
    /// The vendor, device, driver version and pipeline cache UUID.
    pub identity: Vec<u8>,
    pub timestamp_bits: PerQueue<u32>,
    pub timestamp_period: f32,
    pub debug: Option<ash::ext::debug_utils::Device>,
    pub local_read: Option<local_read::DeviceFn>,
    pub presenting: Option<(ash::khr::surface::Instance, ash::khr::swapchain::Device)>,
    pub image_extensions: ImageExtensions,
    distinct_families: SmallVec<[u32; 3]>,
}

/// The bytes that the runtime creates a buffer with. Vulkan has no empty buffers, and fills only
/// whole words.
pub(crate) fn padded_size(buffer: &Resource) -> u64 {
    if buffer.size == 0 { 1 } else { buffer.size.next_multiple_of(4) }
}

/// Where a range that ends at `end` ends once it takes in the buffer's padding.
pub(crate) fn padded_end(buffer: &Resource, end: u64) -> u64 {
    if end == buffer.size && buffer.life != Life::Imported { padded_size(buffer) } else { end }
}

pub(crate) fn image_type(shape: Shape) -> vk::ImageType {
    match shape {
        Shape::Image1d => vk::ImageType::TYPE_1D,
        Shape::Image3d => vk::ImageType::TYPE_3D,
        Shape::Image2d | Shape::Buffer => vk::ImageType::TYPE_2D,
    }
}

/// False if the device can't be asked.
///
/// # Safety
/// The handles of `desc` are valid.
unsafe fn is_validated(desc: &DeviceDesc, version: u32) -> Result<bool> {
    let DeviceDesc { entry, instance, physical_device, .. } = desc;
    let name = if version >= vk::API_VERSION_1_3 {
        c"vkGetPhysicalDeviceToolProperties"
    } else {
        // A loader gives the command even without the extension, and some drivers then crash.
        // SAFETY: by the contract.
        let offered = unsafe { instance.enumerate_device_extension_properties(*physical_device) };
        let offered = offered.called("vkEnumerateDeviceExtensionProperties")?;
        if !offered.iter().any(|it| it.extension_name_as_c_str() == Ok(tooling_info::NAME)) {
            return Ok(false);
        }
        c"vkGetPhysicalDeviceToolPropertiesEXT"
    };
    let mut tools = [vk::PhysicalDeviceToolProperties::default(); 16];
    let mut count = tools.len() as u32;
    // SAFETY: the device has the command, with this signature, and there is room for so many.
    unsafe {
        let Some(found) = entry.get_instance_proc_addr(instance.handle(), name.as_ptr()) else {
            return Ok(false);
        };
        let list: vk::PFN_vkGetPhysicalDeviceToolProperties = std::mem::transmute(found);
        // Those that it does not fill in have no purpose.
        let _ = list(*physical_device, &mut count, tools.as_mut_ptr());
    }
    Ok(tools.iter().any(|tool| tool.purposes.contains(vk::ToolPurposeFlags::VALIDATION)))
}

impl Gpu {
    /// # Safety
    /// As for [`crate::Runtime::new`].
    pub unsafe fn new(desc: &DeviceDesc, support: Support) -> Result<Self> {
        let DeviceDesc { entry, instance, device, physical_device, features, .. } = desc;
        let mut maintenance3 = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut multiview = vk::PhysicalDeviceMultiviewProperties::default();
        let mut resolves = vk::PhysicalDeviceDepthStencilResolveProperties::default();
        let mut maintenance4 = vk::PhysicalDeviceMaintenance4Properties::default();
        // SAFETY: the caller vouches for the handles.
        let (properties, memory, family_properties) = unsafe {
            (
                instance.get_physical_device_properties(*physical_device),
                instance.get_physical_device_memory_properties(*physical_device),
                instance.get_physical_device_queue_family_properties(*physical_device),
            )
        };
        // SAFETY: as above.
        let commands = unsafe { Commands::of(desc) };
        commands.check(support.version)?;
        if let Some(feature) = support.lacks_required {
            return Err(Error::Unsupported(format!(
                "the device was created without the `{feature}` feature; enable it"
            )));
        }
        let has_maintenance4 = commands.has_maintenance4(support.version);
        let mut more = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut maintenance3)
            .push_next(&mut multiview)
            .push_next(&mut resolves);
        if has_maintenance4 || support.version >= vk::API_VERSION_1_3 {
            more = more.push_next(&mut maintenance4);
        }
        // SAFETY: as above. Dynamic rendering brings depth resolves, and the rest is Vulkan 1.1.
        unsafe { instance.get_physical_device_properties2(*physical_device, &mut more) };

        // One queue under two names would wait for itself.
        let compute = desc.compute.filter(|queue| queue.handle != desc.graphics.handle);
        let transfer = desc
            .transfer
            .filter(|queue| queue.handle != desc.graphics.handle && Some(*queue) != compute);
        let queues: PerQueue<Option<DeviceQueue>> =
            PerQueue([Some(desc.graphics), compute, transfer]);
        let abilities_of = |queue: Queue| family_properties.get(queues[queue]?.family as usize);
        let needed = PerQueue([
            vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE,
            vk::QueueFlags::COMPUTE,
            Default::default(),
        ]);
        for queue in Queue::ALL.into_iter().filter(|&queue| queues[queue].is_some()) {
            if !abilities_of(queue).is_some_and(|family| family.queue_flags.contains(needed[queue]))
            {
                return Err(Error::Unsupported(format!(
                    "the family given for the {queue} queue can't do {queue} work"
                )));
            }
        }
        let mut distinct_families: SmallVec<[u32; 3]> =
            queues.0.iter().flatten().map(|queue| queue.family).collect();
        distinct_families.sort_unstable();
        distinct_families.dedup();

        let lazy = |kind: &vk::MemoryType| {
            kind.property_flags.contains(vk::MemoryPropertyFlags::LAZILY_ALLOCATED)
        };
        let abilities = Abilities {
            families: PerQueue::from_fn(|queue| Some(queues[queue]?.family)),
            buffer_image_granularity: properties.limits.buffer_image_granularity,
            max_block_bytes: maintenance3.max_memory_allocation_size.min(1 << 60),
            max_color_attachments: properties.limits.max_color_attachments,
            lazy_memory: memory.memory_types_as_slice().iter().any(lazy),
            local_read: features.local_read,
            unified_layouts: features.unified_image_layouts,
            coarse_transfers: abilities_of(Queue::Transfer).is_some_and(|family| {
                Extent::from_vk(family.min_image_transfer_granularity) != Extent::new(1, 1)
            }),
            // The Khronos validation layer needs both. They hold whether or not it is loaded, so
            // that the frame that was validated is the frame that ships.
            fills_are_copies: true,
            simple_events: true,
        };
        Ok(Self {
            instance: instance.clone(),
            physical_device: *physical_device,
            device: commands.device(),
            has_maintenance4,
            has_format_lists: support.format_lists
                || commands.surely_has(support.version, vk::API_VERSION_1_2),
            // SAFETY: the caller vouches for the handles.
            is_validated: unsafe { is_validated(desc, support.version) }?,
            features: *features,
            support,
            abilities,
            queues: PerQueue::from_fn(|queue| queues[queue].unwrap_or(desc.graphics).handle),
            memory,
            runtime: RuntimeId::new(),
            identity: [properties.vendor_id, properties.device_id, properties.driver_version]
                .iter()
                .flat_map(|number| number.to_le_bytes())
                .chain(properties.pipeline_cache_uuid)
                .collect(),
            limits: Limits {
                buffer_bytes: Some(maintenance4.max_buffer_size)
                    .filter(|&bytes| bytes > 0)
                    .unwrap_or(abilities.max_block_bytes),
                render_area: Extent::new(
                    properties.limits.max_framebuffer_width,
                    properties.limits.max_framebuffer_height,
                ),
                // Every device with multiview has at least six.
                views: multiview.max_multiview_view_count.max(6),
                rendered_layers: properties.limits.max_framebuffer_layers,
                depth_resolves: resolves.supported_depth_resolve_modes,
                resolves_one_aspect: resolves.independent_resolve_none == vk::TRUE,
                graphics_stages: Stages::on_queue_with(
                    family_properties[desc.graphics.family as usize].queue_flags.as_raw(),
                ),
                families: family_properties.len() as u32,
            },
            timestamp_bits: PerQueue::from_fn(|queue| {
                abilities_of(queue).map_or(0, |family| family.timestamp_valid_bits)
            }),
            timestamp_period: properties.limits.timestamp_period,
            debug: features
                .debug_utils
                .then(|| ash::ext::debug_utils::Device::new(instance, device)),
            // Vulkan 1.4 has these commands without the extension, and without its suffix.
            local_read: features
                .local_read
                .then(|| local_read::DeviceFn::load(|name| commands.address(name))),
            presenting: features.swapchain.then(|| {
                (
                    ash::khr::surface::Instance::new(entry, instance),
                    ash::khr::swapchain::Device::new(instance, device),
                )
            }),
            image_extensions: ImageExtensions::new(),
            distinct_families,
        })
    }

    /// Whether one of the runtime's queues is of this family.
    pub fn runs_on(&self, family: u32) -> bool {
        self.distinct_families.contains(&family)
    }

    fn sharing(&self, resource: &Resource) -> (vk::SharingMode, &[u32]) {
        // Concurrent sharing needs two families or more (VkImageCreateInfo-sharingMode-00942).
        if resource.traits.concurrent && self.distinct_families.len() > 1 {
            (vk::SharingMode::CONCURRENT, &self.distinct_families)
        } else {
            (vk::SharingMode::EXCLUSIVE, &[])
        }
    }

    pub fn with_image_info<R>(
        &self,
        resource: &Resource,
        call: impl FnOnce(&vk::ImageCreateInfo) -> R,
    ) -> R {
        let (sharing, families) = self.sharing(resource);
        let mut info = vk::ImageCreateInfo::default()
            .flags(resource.image_flags.to_vk())
            .image_type(image_type(resource.shape))
            .format(resource.format.to_vk())
            .extent(resource.extent.to_vk())
            .mip_levels(resource.mips)
            .array_layers(resource.layers)
            .samples(vk::SampleCountFlags::from_raw(resource.samples))
            .usage(resource.image_usage.to_vk())
            .sharing_mode(sharing)
            .queue_family_indices(families);
        if let Some(extension) = self.image_extensions.get(resource.extension) {
            extension.add_to(&mut info);
        }
        let formats: SmallVec<[_; 4]> =
            resource.view_formats.formats(resource.format).map(ToVulkan::to_vk).collect();
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        if !formats.is_empty() && self.has_format_lists {
            info = info.push_next(&mut list);
        }
        call(&info)
    }

    pub fn buffer_info(&self, resource: &Resource) -> vk::BufferCreateInfo<'_> {
        let (sharing, families) = self.sharing(resource);
        let info = vk::BufferCreateInfo::default()
            .size(padded_size(resource))
            .usage(resource.buffer_usage.to_vk());
        info.sharing_mode(sharing).queue_family_indices(families)
    }

    pub fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        // SAFETY: the physical device is valid.
        unsafe { self.instance.get_physical_device_format_properties(self.physical_device, format) }
            .optimal_tiling_features
    }

    pub fn semaphore(
        &self,
        kind: vk::SemaphoreType,
        name: std::fmt::Arguments,
    ) -> Result<vk::Semaphore> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device is valid, and has timeline semaphores.
        let semaphore =
            unsafe { self.device.create_semaphore(&info, None) }.called("vkCreateSemaphore")?;
        self.name(semaphore, name);
        Ok(semaphore)
    }

    /// Names an object for debuggers. A failure to do so harms nothing, and is ignored.
    pub fn name(&self, object: impl Handle, name: std::fmt::Arguments) {
        if let Some(debug) = &self.debug {
            let name = CText::new(name);
            let info = vk::DebugUtilsObjectNameInfoEXT::default()
                .object_handle(object)
                .object_name(name.as_c_str());
            // SAFETY: callers pass live objects of this device that no other thread is using.
            let _ = unsafe { debug.set_debug_utils_object_name(&info) };
        }
    }
}
