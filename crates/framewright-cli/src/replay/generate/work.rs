//! What one generated pass is to do.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};
use framewright_core::plan::UsePlan;
use framewright_core::*;
use framewright_vulkan::BufferSlice;
use framewright_vulkan::ash::vk;

use crate::replay::contents::Treatment;
use crate::replay::ledger::Reading;

/// What a pass is told beyond its declaration.
#[derive(Clone, Copy, Default)]
pub struct Cue<'c> {
    /// The checksum that its reads count towards.
    pub reading: Option<Reading>,
    /// By use; those beyond the end are treated in full.
    pub treatments: &'c [Treatment],
    pub tampered: bool,
}

/// One use that a pass is to perform.
pub struct Touch<'p> {
    pub name: &'p str,
    pub handle: Handle,
    pub role: Role,
    pub clears: bool,
    /// What it finds may be undefined.
    pub blind: bool,
    pub resource: &'p Resource,
    pub filled: &'p UsePlan,
}

impl Touch<'_> {
    pub fn writes(&self) -> bool {
        self.filled.effect != Effect::Read
    }

    /// Whether the words of this buffer may become the counts of a draw or a dispatch.
    pub fn holds_arguments(&self) -> bool {
        self.resource.buffer_usage.contains(BufferUsage::INDIRECT_BUFFER)
    }
}

/// A pass that is being recorded.
pub struct Work<'p> {
    pub pass: &'p framewright_vulkan::Pass<'p>,
    pub cue: Cue<'p>,
    pub limits: vk::PhysicalDeviceLimits,
    pub touches: Vec<Touch<'p>>,
}

impl<'p> Work<'p> {
    pub fn new(
        pass: &'p framewright_vulkan::Pass<'p>,
        cue: Cue<'p>,
        limits: vk::PhysicalDeviceLimits,
    ) -> Self {
        let (graph, plan) = (pass.graph(), pass.plan());
        let touch = |index: usize| {
            let (declared, treatment) =
                (&graph.uses()[index], cue.treatments.get(index).copied().unwrap_or_default());
            let is_performed = treatment != Treatment::Raced && !plan.uses[index].part.is_empty();
            is_performed.then(|| Touch {
                name: graph.resource_name(declared.resource),
                handle: graph.handle_of(UseId(index as u32)),
                role: declared.role,
                clears: declared.clears,
                blind: treatment == Treatment::Blind,
                resource: &plan.resources[declared.resource.index()].object,
                filled: &plan.uses[index],
            })
        };
        Self { pass, cue, limits, touches: graph.uses_of(pass.id()).filter_map(touch).collect() }
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Touch<'p>> {
        self.touches.iter().filter(move |touch| touch.role == role)
    }

    /// How often a covering draw shades each pixel. Drivers differ in that once a shader has a
    /// multisampled input attachment, so a pass that may get one shades each sample, merged or not.
    pub fn shadings_per_pixel(&self) -> Result<u32> {
        let samples = self.pass.rendering()?.samples.as_raw();
        let mut pixel_reads = self.with_role(Role::PixelRead);
        Ok(if pixel_reads.any(|touch| touch.resource.samples == samples) { samples } else { 1 })
    }

    /// A number that differs with the frame, the pass and `purpose`, and is the same in both runs.
    pub fn seed(&self, purpose: impl Hash) -> u32 {
        let mut hasher = DefaultHasher::new();
        (self.cue.reading.map(|reading| reading.frame), self.pass.id(), purpose).hash(&mut hasher);
        hasher.finish() as u32
    }

    pub fn image(&self, touch: &Touch<'_>) -> Result<Image> {
        let mut image = self
            .pass
            .graph()
            .as_image(touch.handle.id())
            .context("a buffer is used as an image")?;
        *image.as_mut() = touch.handle;
        Ok(image)
    }

    pub fn buffer(&self, touch: &Touch<'_>) -> Result<BufferSlice> {
        let mut buffer = self
            .pass
            .graph()
            .as_buffer(touch.handle.id())
            .context("an image is used as a buffer")?;
        *buffer.as_mut() = touch.handle;
        Ok(self.pass.buffer(buffer)?)
    }
}
