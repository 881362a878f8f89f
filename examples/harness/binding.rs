//! What a callback records: a pipeline, its descriptors, and a draw or a dispatch.

use anyhow::{Context, Result, ensure};
use bytemuck::NoUninit;
use framewright_vulkan::ash::vk;
use framewright_vulkan::{Buffer, Extent, Image, Pass};

use crate::pipelines::PUSH_CONSTANT_BYTES;
use crate::{Pipelines, Slot};

/// The side of the workgroups that [`Bound::dispatch_over`] assumes.
const TILE: u32 = 8;

/// What goes into a [`Slot`]. The pass must have declared it. Samplers clamp to the edge.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// Sampled with linear filtering.
    Sampled(Image),
    /// Sampled with no filtering.
    Nearest(Image),
    /// Sampled as a `sampler2DShadow`, which gives 1 where the reference is no greater than the texel.
    Shadow(Image),
    /// A storage image.
    StorageImage(Image),
    /// A pixel read that is served by an input attachment.
    InputAttachment(Image),
    /// A uniform buffer.
    Uniform(Buffer),
    /// A storage buffer.
    Storage(Buffer),
    /// An acceleration structure.
    Structure(vk::AccelerationStructureKHR),
}

enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Buffer(vk::DescriptorBufferInfo),
    Structure(vk::AccelerationStructureKHR),
}

/// A pass with a pipeline and its descriptors bound.
pub struct Bound<'b> {
    pass: &'b Pass<'b>,
    /// The pipeline's layout, for binding more sets.
    pub layout: vk::PipelineLayout,
}

impl Pipelines {
    /// Binds the pipeline that the pass named, and `bindings` to set 0 in order. In a raster pass
    /// it sets the viewport and the scissor too.
    ///
    /// # Errors
    /// If the pass did not name the pipeline or declare a binding, or the bindings don't fit the slots.
    pub fn bind<'b>(&self, pass: &'b Pass<'_>, name: &str, bindings: &[Binding]) -> Result<Bound<'b>> {
        let (defined, rendering) = (self.defined(name)?, pass.rendering().ok());
        let pipeline = (defined.pipeline_for(rendering))
            .with_context(|| format!("pass {:?} binds {name:?} without `.pipeline({name:?})`", pass.name()))?;
        let point = if rendering.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        self.bind_own(pass, name, (point, pipeline), bindings)
    }

    /// As [`Pipelines::bind`], with a pipeline that the sample built on the program's [layout](Pipelines::layout).
    ///
    /// # Errors
    /// If the pass did not declare a binding, or the bindings don't fit the slots.
    pub fn bind_own<'b>(
        &self,
        pass: &'b Pass<'_>,
        name: &str,
        (point, pipeline): (vk::PipelineBindPoint, vk::Pipeline),
        bindings: &[Binding],
    ) -> Result<Bound<'b>> {
        let defined = self.defined(name)?;
        let descriptors = bindings.iter().map(|&binding| self.describe(pass, binding)).collect::<Result<Vec<_>>>()?;
        let slots = &defined.program.slots;
        ensure!(descriptors.iter().map(|(slot, _)| slot).eq(slots), "program {name:?} needs the bindings {slots:?}");

        let mut structures = vec![vk::WriteDescriptorSetAccelerationStructureKHR::default(); descriptors.len()];
        let mut writes = Vec::new();
        for (((slot, descriptor), structure), number) in descriptors.iter().zip(&mut structures).zip(0..) {
            let write = vk::WriteDescriptorSet::default().dst_binding(number).descriptor_type(slot.descriptor_type());
            writes.push(match descriptor {
                Descriptor::Image(image) => write.image_info(std::slice::from_ref(image)),
                Descriptor::Buffer(buffer) => write.buffer_info(std::slice::from_ref(buffer)),
                Descriptor::Structure(handle) => {
                    *structure = structure.acceleration_structures(std::slice::from_ref(handle));
                    write.descriptor_count(1).push_next(structure)
                }
            });
        }
        // SAFETY: the pass is being recorded, the pipeline is for its attachments, and the writes fit the layout.
        unsafe {
            self.device.cmd_bind_pipeline(pass.cmd(), point, pipeline);
            if !writes.is_empty() {
                self.push_descriptors.cmd_push_descriptor_set(pass.cmd(), point, defined.layout, 0, &writes);
            }
        }
        pass.set_viewport_and_scissor();
        Ok(Bound { pass, layout: defined.layout })
    }

    fn describe(&self, pass: &Pass<'_>, binding: Binding) -> Result<(Slot, Descriptor)> {
        let image = |image, sampler| pass.descriptor(image).map(|info| Descriptor::Image(info.sampler(sampler)));
        let buffer = |buffer| pass.buffer(buffer).map(|slice| Descriptor::Buffer(slice.descriptor()));
        Ok(match binding {
            Binding::Sampled(handle) => (Slot::Sampled, image(handle, self.linear)?),
            Binding::Nearest(handle) => (Slot::Sampled, image(handle, self.nearest)?),
            Binding::Shadow(handle) => (Slot::Sampled, image(handle, self.shadow)?),
            Binding::StorageImage(handle) => (Slot::StorageImage, image(handle, vk::Sampler::null())?),
            Binding::InputAttachment(handle) => (Slot::InputAttachment, image(handle, vk::Sampler::null())?),
            Binding::Uniform(handle) => (Slot::Uniform, buffer(handle)?),
            Binding::Storage(handle) => (Slot::Storage, buffer(handle)?),
            Binding::Structure(handle) => (Slot::Structure, Descriptor::Structure(handle)),
        })
    }
}

/// The methods that draw or dispatch end a callback, and so give its `Ok`.
impl Bound<'_> {
    /// Sets the push constants.
    pub fn push<T: NoUninit>(self, constants: &T) -> Self {
        const { assert!(size_of::<T>() <= PUSH_CONSTANT_BYTES && size_of::<T>().is_multiple_of(4)) };
        let (cmd, bytes) = (self.pass.cmd(), bytemuck::bytes_of(constants));
        // SAFETY: every program's layout has this range.
        unsafe { self.pass.device().cmd_push_constants(cmd, self.layout, vk::ShaderStageFlags::ALL, 0, bytes) };
        self
    }

    /// Draws vertices that the shader makes up or fetches.
    pub fn draw(&self, vertices: u32, instances: u32) -> Result<()> {
        // SAFETY: a pipeline and its descriptors are bound.
        unsafe { self.pass.device().cmd_draw(self.pass.cmd(), vertices, instances, 0, 0) };
        Ok(())
    }

    /// Draws the one triangle of `fullscreen.vert`.
    pub fn draw_fullscreen(&self) -> Result<()> {
        self.draw(3, 1)
    }

    /// Dispatches this many workgroups.
    pub fn dispatch(&self, [x, y, z]: [u32; 3]) -> Result<()> {
        // SAFETY: a pipeline and its descriptors are bound.
        unsafe { self.pass.device().cmd_dispatch(self.pass.cmd(), x, y, z) };
        Ok(())
    }

    /// Covers an image with workgroups of 8 by 8.
    pub fn dispatch_over(&self, size: Extent) -> Result<()> {
        self.dispatch([size.width.div_ceil(TILE), size.height.div_ceil(TILE), 1])
    }
}
