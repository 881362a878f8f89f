//! The same chains in plain ash, level by level, with one barrier call before each level.

use anyhow::Result;
use ash::vk::{self, AccessFlags2 as Access, ImageLayout as Layout};
use framewright_vulkan::framewright_core::{ImageUsage, Resource};
use framewright_vulkan::{Batch, Part, Queue, ToVulkan};

use super::{Shape, Stopwatch, Timed};
use crate::gpu::Gpu;
use crate::raw::{Commands, Kernel, Objects, Views, subresources};

pub struct Levelled<'l> {
    gpu: &'l Gpu,
    kernel: &'l Kernel<'l>,
    shape: Shape,
    /// Level by level.
    images: Vec<(vk::Image, vk::ImageView)>,
    whole: vk::ImageSubresourceRange,
    _views: Views,
    _objects: Objects<'l>,
    commands: Commands<'l>,
}

impl<'l> Levelled<'l> {
    pub fn new(gpu: &'l Gpu, kernel: &'l Kernel<'l>, shape: Shape) -> Result<Self> {
        let image_usage = ImageUsage::STORAGE | ImageUsage::SAMPLED;
        let object = Resource {
            image_usage,
            ..Resource::image(ToVulkan::from_vk(Kernel::FORMAT), shape.extent)
        };
        let (count, whole) = (shape.chains * shape.length, Part::whole(&object));
        let (objects, mut views) =
            (Objects::new(gpu, vec![object; count])?, Views::new(&gpu.desc.device));
        let images = (0..count)
            .map(|index| {
                Ok((objects.image(index), views.add(objects.image(index), &object, &whole)?))
            })
            .collect::<Result<_>>()?;
        let (whole, commands) = (subresources(&whole), Commands::new(gpu)?);
        Ok(Self { gpu, kernel, shape, images, whole, _views: views, _objects: objects, commands })
    }

    fn record(&self, cmd: vk::CommandBuffer) {
        let compute = vk::PipelineStageFlags2::COMPUTE_SHADER;
        let between = vk::ImageMemoryBarrier2::default()
            .src_stage_mask(compute)
            .src_access_mask(Access::SHADER_STORAGE_WRITE)
            .dst_stage_mask(compute)
            .subresource_range(self.whole);
        let to_write =
            between.dst_access_mask(Access::SHADER_STORAGE_WRITE).new_layout(Layout::GENERAL);
        let to_read = (between.dst_access_mask(Access::SHADER_SAMPLED_READ))
            .old_layout(Layout::GENERAL)
            .new_layout(Layout::SHADER_READ_ONLY_OPTIMAL);
        let descriptor = |&(_, image_view): &_, image_layout| vk::DescriptorImageInfo {
            image_view,
            image_layout,
            ..Default::default()
        };
        let mut sources: &[_] = &[];
        for targets in self.images.chunks(self.shape.chains) {
            // The first call readies every image for its write.
            let (readied, barrier) =
                if sources.is_empty() { (&self.images[..], to_write) } else { (sources, to_read) };
            let barriers: Vec<_> = readied.iter().map(|&(image, _)| barrier.image(image)).collect();
            let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
            // SAFETY: the buffer is recording, and the barriers ready each image for its dispatch.
            unsafe {
                self.gpu.desc.device.cmd_pipeline_barrier2(cmd, &dependency);
                for (chain, target) in targets.iter().enumerate() {
                    let source = sources
                        .get(chain)
                        .map(|source| descriptor(source, Layout::SHADER_READ_ONLY_OPTIMAL));
                    let images = (descriptor(target, Layout::GENERAL), source);
                    self.kernel.dispatch(cmd, images, self.shape.extent, self.shape.rounds);
                }
            }
            sources = targets;
        }
    }
}

impl Timed for Levelled<'_> {
    fn run(&mut self, stopwatch: &mut Stopwatch) -> Result<f64> {
        let commands = [self.commands.record(|cmd| self.record(cmd))?];
        // SAFETY: it is recorded, for the graphics queue.
        unsafe {
            stopwatch.time(&[Batch {
                queue: Queue::Graphics,
                waits: &[],
                commands: &commands,
                signals: &[],
            }])
        }
    }
}
