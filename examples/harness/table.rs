//! A descriptor set with one array of textures, for samples that go bindless.

use anyhow::Result;
use framewright_pipelines::ExternalSet;
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::bootstrap::Context;

const KIND: vk::DescriptorType = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;

/// Slots for textures with one trilinear sampler. Those that no frame in flight reads may change.
pub struct TextureTable {
    /// For the programs that read it.
    pub layout: vk::DescriptorSetLayout,
    /// For their passes.
    pub external: ExternalSet,
    set: vk::DescriptorSet,
    pool: vk::DescriptorPool,
    sampler: vk::Sampler,
}

impl TextureTable {
    /// Whether the device has descriptor indexing.
    pub fn is_supported(context: &Context) -> bool {
        context.capabilities().descriptor_indexing
    }

    /// Makes one with empty slots, for a device on which it [is supported](Self::is_supported).
    ///
    /// # Errors
    /// If the device is out of memory.
    pub fn new(device: &ash::Device, slots: u32, stages: vk::ShaderStageFlags) -> Result<Self> {
        use vk::DescriptorBindingFlags as Flags;
        let binding = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(KIND)
            .descriptor_count(slots)
            .stage_flags(stages)];
        let flags = [Flags::PARTIALLY_BOUND
            | Flags::UPDATE_AFTER_BIND
            | Flags::UPDATE_UNUSED_WHILE_PENDING];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let layout = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&binding)
            .push_next(&mut flags);
        let sizes = [vk::DescriptorPoolSize { ty: KIND, descriptor_count: slots }];
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&sizes);
        let sampler = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
            .max_lod(vk::LOD_CLAMP_NONE)
            .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_EDGE)
            .address_mode_v(vk::SamplerAddressMode::CLAMP_TO_EDGE);
        // SAFETY: descriptor indexing brings all these flags. Shaders use only the slots that have
        // been written, and the table outlives all frames.
        unsafe {
            let layout = device.create_descriptor_set_layout(&layout, None)?;
            let pool = device.create_descriptor_pool(&pool, None)?;
            let layouts = [layout];
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            let set = device.allocate_descriptor_sets(&info)?[0];
            let sampler = device.create_sampler(&sampler, None)?;
            Ok(Self { layout, external: ExternalSet::new(set, layout), set, pool, sampler })
        }
    }

    /// Puts a view, with its layout, into a slot.
    ///
    /// # Safety
    /// The slot exists, and no frame in flight reads it. The view can be sampled.
    pub unsafe fn write(&self, device: &ash::Device, slot: u32, view: vk::DescriptorImageInfo) {
        let texture = [view.sampler(self.sampler)];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.set)
            .dst_array_element(slot)
            .descriptor_type(KIND)
            .image_info(&texture);
        // SAFETY: by the contract.
        unsafe { device.update_descriptor_sets(&[write], &[]) };
    }

    /// Destroys it.
    ///
    /// # Safety
    /// The GPU is done with it, and it is not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: by the contract.
        unsafe {
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_descriptor_set_layout(self.layout, None);
            device.destroy_sampler(self.sampler, None);
        }
    }
}
