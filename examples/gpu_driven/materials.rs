//! A texture for each material. New ones keep arriving, as in an engine that streams them.

use anyhow::Result;
use framewright_pipelines::{Program, ShaderPasses};
use framewright_samples::{Frame, Harness};
use framewright_vulkan::ash::vk;
use framewright_vulkan::{Extent, Image, ImageDesc, PersistentImage, Stages, State};

use crate::bindless::Table;
use crate::field::MATERIALS;

const SIZE: Extent = Extent::new(128, 128);
const SAMPLED: State = State::sampled(Stages::COMPUTE_SHADER);

pub struct Materials {
    painter: Program,
    textures: [PersistentImage; MATERIALS],
    /// Where the device has descriptor indexing.
    pub table: Option<Table>,
    /// Each material's slot in the table.
    pub slots: [u32; MATERIALS],
    pub painted: u32,
}

impl Materials {
    pub fn new(harness: &mut Harness, painter: Program, table: Option<Table>) -> Result<Self> {
        harness.context.runtime.settings.notices = table.is_some();
        let textures = (0..MATERIALS)
            .map(|material| paint(harness, &painter, material, material as u32))
            .collect::<Result<Vec<_>>>()?;
        let textures = std::array::from_fn(|material| textures[material]);
        Ok(Self { painter, textures, table, slots: [0; MATERIALS], painted: MATERIALS as u32 })
    }

    /// Gives one of the rings' materials a new texture. Frames in flight go on reading the old one.
    pub fn repaint(&mut self, harness: &mut Harness) -> Result<()> {
        let material = 1 + self.painted as usize % (MATERIALS - 1);
        let old = std::mem::replace(
            &mut self.textures[material],
            paint(harness, &self.painter, material, self.painted)?,
        );
        harness.context.runtime.release(old);
        self.painted += 1;
        Ok(())
    }

    /// Brings the table up to date.
    pub fn follow_notices(&mut self, Harness { context, .. }: &mut Harness) -> Result<()> {
        let Some(table) = &mut self.table else { return Ok(()) };
        let images =
            self.textures.map(|texture| context.runtime.image_handle(texture).unwrap_or_default());
        for notice in context.runtime.notices().collect::<Vec<_>>() {
            table.follow(context.device(), notice, &images)?;
        }
        for (slot, image) in self.slots.iter_mut().zip(images) {
            *slot = table.slot_of(image)?;
        }
        Ok(())
    }

    /// Brings the textures into a frame, by material.
    pub fn bring_in(&self, frame: &mut Frame<'_>) -> [Image; MATERIALS] {
        self.textures.map(|texture| frame.persistent_image("texture", texture))
    }

    /// Brings the textures into a frame, by slot. In that order, the plan stays the same whichever
    /// slots they have.
    pub fn assign_slots(&self, frame: &mut Frame<'_>) {
        let mut by_slot: Vec<_> = self.slots.into_iter().zip(self.textures).collect();
        by_slot.sort_by_key(|entry| entry.0);
        for (slot, texture) in by_slot {
            let texture = frame.persistent_image("texture", texture);
            frame.assign_slot(slot, texture);
        }
    }
}

/// This is a graph of its own, so that the view has been announced when the main one is declared.
fn paint(
    Harness { context, .. }: &mut Harness,
    painter: &Program,
    material: usize,
    edition: u32,
) -> Result<PersistentImage> {
    let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
    let painted = context
        .runtime
        .create_image(ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, SIZE).usage(usage));
    let mut frame: Frame = context.runtime.frame();
    let texture = frame.persistent_image("texture", painted);
    frame
        .dispatch(painter)
        .bind("target", texture.discard())
        .constants(&[material as u32, edition])
        .over(texture);
    frame.leave_in(texture, SAMPLED);
    context.runtime.submit(&mut frame, &mut context.allocator, &mut ())?;
    Ok(painted)
}
