//! A descriptor table whose slots follow the runtime's notices.

use anyhow::{Context as _, Result};
use framewright_pipelines::ExternalSet;
use framewright_vulkan::Notice;
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::bootstrap::Context;

/// The number of its set in the shader.
pub const SET: u32 = 1;
pub const SLOTS: u32 = 16;
const KIND: vk::DescriptorType = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;

pub fn is_supported(context: &Context) -> bool {
    let mut has = vk::PhysicalDeviceVulkan12Features::default();
    let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut has);
    // SAFETY: the device has Vulkan 1.3.
    unsafe {
        context
            .desc()
            .instance
            .get_physical_device_features2(context.desc().physical_device, &mut features)
    };
    has.descriptor_indexing == vk::TRUE
}

pub struct Table {
    pub layout: vk::DescriptorSetLayout,
    pub external: ExternalSet,
    set: vk::DescriptorSet,
    pool: vk::DescriptorPool,
    sampler: vk::Sampler,
    slots: [Option<(vk::Image, vk::ImageView)>; SLOTS as usize],
    /// How often a slot has come free.
    pub recycled: u32,
}

impl Table {
    pub fn new(device: &ash::Device) -> Result<Self> {
        use vk::DescriptorBindingFlags as Flags;
        let binding = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(KIND)
            .descriptor_count(SLOTS)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let flags = [Flags::PARTIALLY_BOUND
            | Flags::UPDATE_AFTER_BIND
            | Flags::UPDATE_UNUSED_WHILE_PENDING];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let layout = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&binding)
            .push_next(&mut flags);
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&[vk::DescriptorPoolSize { ty: KIND, descriptor_count: SLOTS }]);
        let (linear, clamp) = (vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
        let sampler = vk::SamplerCreateInfo::default().mag_filter(linear).min_filter(linear);
        // SAFETY: descriptor indexing brings all these flags. Shaders use only the slots that
        // `slot_of` gives, and the table outlives all frames.
        unsafe {
            let (layout, pool) = (
                device.create_descriptor_set_layout(&layout, None)?,
                device.create_descriptor_pool(&pool, None)?,
            );
            let layouts = [layout];
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            let set = device.allocate_descriptor_sets(&info)?[0];
            let sampler = device
                .create_sampler(&sampler.address_mode_u(clamp).address_mode_v(clamp), None)?;
            let external = ExternalSet::new(set, layout);
            Ok(Self {
                layout,
                external,
                set,
                pool,
                sampler,
                slots: Default::default(),
                recycled: 0,
            })
        }
    }

    /// Gives a slot to a new view of one of `textures`, or frees the slot of a view that has
    /// retired.
    pub fn follow(
        &mut self,
        device: &ash::Device,
        notice: Notice,
        textures: &[vk::Image],
    ) -> Result<()> {
        match notice {
            Notice::ViewCreated { view, image, .. } if textures.contains(&image) => {
                let free = self
                    .slots
                    .iter()
                    .position(Option::is_none)
                    .context("the bindless table is full")?;
                self.slots[free] = Some((image, view));
                let image_layout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;
                let texture = [vk::DescriptorImageInfo {
                    sampler: self.sampler,
                    image_view: view,
                    image_layout,
                }];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(self.set)
                    .dst_array_element(free as u32);
                // SAFETY: the slot is new or its view has retired, so no frame in flight reads it.
                unsafe {
                    device.update_descriptor_sets(
                        &[write.descriptor_type(KIND).image_info(&texture)],
                        &[],
                    )
                };
            }
            Notice::ViewRetired(view) => {
                let freed =
                    self.slots.iter_mut().find_map(|slot| slot.take_if(|held| held.1 == view));
                self.recycled += u32::from(freed.is_some());
            }
            _ => {}
        }
        Ok(())
    }

    pub fn slot_of(&self, texture: vk::Image) -> Result<u32> {
        let slot = self.slots.iter().position(|slot| slot.is_some_and(|held| held.0 == texture));
        Ok(slot.context("no view of the texture has been announced")? as u32)
    }

    /// # Safety
    /// The GPU is done with it, and it is not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: as stated.
        unsafe {
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_descriptor_set_layout(self.layout, None);
            device.destroy_sampler(self.sampler, None);
        }
    }
}
