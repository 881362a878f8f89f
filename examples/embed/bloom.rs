//! The one part of the renderer that uses Framewright.

use anyhow::{Context as _, Result};
use framewright_samples::{Frame, print_summary};
use framewright_vulkan::ash::vk;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{ExternalImage, ImageDesc, RawState, Recording};

use crate::filters::Filters;

const MOST_LEVELS: u32 = 6;
/// How much of each level comes from the smaller ones, and how much of the picture from the glow.
const SPREAD: f32 = 0.7;
const STRENGTH: f32 = 0.45;

/// How the renderer's scene pass leaves the picture.
const RENDERED: RawState = RawState {
    stages: vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT,
    access: vk::AccessFlags2::COLOR_ATTACHMENT_WRITE,
    layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
};

/// How the renderer wants it back.
const TO_BLIT: RawState = RawState {
    stages: vk::PipelineStageFlags2::BLIT,
    access: vk::AccessFlags2::TRANSFER_READ,
    layout: vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
};

pub struct Bloom {
    filters: Filters,
    /// Print a summary of the next frame.
    pub sums_up: bool,
}

impl Bloom {
    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self { filters: Filters::new(context)?, sums_up: false })
    }

    /// Makes `picture` glow, from [`RENDERED`] to [`TO_BLIT`].
    ///
    /// # Safety
    /// `cmd` is recording outside a render pass, and is the next to go to the graphics queue.
    pub unsafe fn record(
        &mut self,
        context: &mut Context,
        cmd: vk::CommandBuffer,
        picture: &ExternalImage,
        size: vk::Extent2D,
    ) -> Result<Recording> {
        let filters = &self.filters;
        let mut frame: Frame = context.runtime.frame();
        let picture = frame.import_image("picture", picture, RENDERED);
        frame.leave_in(picture, TO_BLIT);

        let half = vk::Extent2D { width: size.width.div_ceil(2), height: size.height.div_ceil(2) };
        let levels = (half.width.max(half.height).ilog2() + 1).min(MOST_LEVELS);
        let glow = frame
            .image("glow", ImageDesc::new_2d(vk::Format::R16G16B16A16_SFLOAT, half).mips(levels));
        let pair =
            |level| (if level == 0 { picture } else { glow.mip(level - 1) }, glow.mip(level));

        for level in 0..levels {
            let (larger, smaller) = pair(level);
            frame
                .compute(&format!("shrink {level}"))
                .sample(larger)
                .write(smaller)
                .run(move |pass, _| filters.run(pass, filters.shrink, [larger, smaller], 1.0));
        }
        for level in (0..levels).rev() {
            let ((larger, smaller), share) =
                (pair(level), if level == 0 { STRENGTH } else { SPREAD });
            frame
                .compute(&format!("grow {level}"))
                .sample(smaller)
                .read_write(larger)
                .run(move |pass, _| filters.run(pass, filters.grow, [smaller, larger], share));
        }

        let prepared = context.runtime.prepare(&mut frame, &mut context.allocator)?;
        // SAFETY: the caller's contract is the same.
        let recording = unsafe { prepared.record_into(cmd, &mut ()) }?;
        if self.sums_up {
            print_summary(
                frame.graph(),
                frame.plan().context("the frame has no plan")?,
                &context.runtime,
            );
        }
        Ok(recording)
    }
}
