//! A descriptor table whose slots follow the runtime's notices.

use anyhow::{Context as _, Result};
use framewright_samples::TextureTable;
use framewright_vulkan::Notice;
use framewright_vulkan::ash::{self, vk};

/// The number of its set in the shader.
pub const SET: u32 = 1;
pub const SLOTS: u32 = 16;

pub struct Table {
    pub textures: TextureTable,
    slots: [Option<(vk::Image, vk::ImageView)>; SLOTS as usize],
    /// How often a slot has come free.
    pub recycled: u32,
}

impl Table {
    pub fn new(device: &ash::Device) -> Result<Self> {
        let textures = TextureTable::new(device, SLOTS, vk::ShaderStageFlags::COMPUTE)?;
        Ok(Self { textures, slots: Default::default(), recycled: 0 })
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
                let texture = vk::DescriptorImageInfo::default()
                    .image_view(view)
                    .image_layout(vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL);
                // SAFETY: the slot is new or its view has retired, so no frame in flight reads it.
                unsafe { self.textures.write(device, free as u32, texture) };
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
}
