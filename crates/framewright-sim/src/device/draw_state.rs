//! Dynamic state: viewports, scissors, and the attachment mappings of local read.

use ash::vk;

use super::commands::CommandBuffer;
use super::physical::MAX_COLOR_ATTACHMENTS;
use super::{Device, Outcome};
use crate::Command;
use crate::pointers::{In, slice};

impl Device {
    /// Checks a remapping of the colour attachments, where null stands for the identity.
    unsafe fn read_mapping(
        &self,
        cmd: &CommandBuffer,
        indices: *const u32,
        count: u32,
    ) -> Outcome<Vec<u32>> {
        ensure!(self.profile.local_read, Rendering, "local read is off");
        let attached = cmd.rendering.as_ref().map(|scope| scope.info.colors.len());
        ensure!(
            attached == Some(count as usize),
            Rendering,
            "{count} indices for {attached:?} colour attachments"
        );
        let indices = if indices.is_null() {
            (0..count).collect()
        } else {
            // SAFETY: the array has `count` items.
            unsafe { slice(indices, count) }.to_vec()
        };
        let unique = |(at, index): (usize, &u32)| {
            *index == vk::ATTACHMENT_UNUSED || !indices[..at].contains(index)
        };
        ensure!(indices.iter().enumerate().all(unique), Rendering, "{indices:?} repeats an index");
        Ok(indices)
    }

    pub unsafe fn cmd_set_attachment_locations(
        &mut self,
        handle: vk::CommandBuffer,
        info: In<vk::RenderingAttachmentLocationInfoKHR>,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            // SAFETY: the array is null or has its stated length.
            let locations = unsafe {
                device.read_mapping(
                    cmd,
                    info.p_color_attachment_locations,
                    info.color_attachment_count,
                )
            }?;
            ensure!(
                locations
                    .iter()
                    .all(|&at| at == vk::ATTACHMENT_UNUSED || at < MAX_COLOR_ATTACHMENTS),
                Rendering,
                "{locations:?} exceeds maxColorAttachments"
            );
            cmd.log(|| Command::AttachmentLocations(locations));
            Ok(())
        })
    }

    pub unsafe fn cmd_set_input_attachment_indices(
        &mut self,
        handle: vk::CommandBuffer,
        info: In<vk::RenderingInputAttachmentIndexInfoKHR>,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            // SAFETY: each pointer is null or valid for its stated length.
            let (colors, depth, stencil) = unsafe {
                (
                    device.read_mapping(
                        cmd,
                        info.p_color_attachment_input_indices,
                        info.color_attachment_count,
                    )?,
                    info.p_depth_input_attachment_index.as_ref().copied(),
                    info.p_stencil_input_attachment_index.as_ref().copied(),
                )
            };
            let clashes = |index: &u32| *index != vk::ATTACHMENT_UNUSED && colors.contains(index);
            ensure!(
                !depth.iter().chain(&stencil).any(clashes),
                Rendering,
                "depth or stencil shares an input index with a colour"
            );
            cmd.log(|| Command::InputAttachmentIndices(colors, depth, stencil));
            Ok(())
        })
    }

    pub unsafe fn cmd_set_viewport(
        &mut self,
        handle: vk::CommandBuffer,
        _first: u32,
        count: u32,
        viewports: *const vk::Viewport,
    ) -> Outcome {
        // SAFETY: the array has `count` items.
        let viewports = unsafe { slice(viewports, count) };
        self.record(handle, |_, cmd| {
            cmd.require_queue(vk::QueueFlags::GRAPHICS)?;
            ensure!(
                viewports.iter().all(|viewport| viewport.width > 0.0),
                InvalidParameter,
                "a viewport has no width"
            );
            cmd.log(|| Command::Viewports(viewports.to_vec()));
            Ok(())
        })
    }

    pub unsafe fn cmd_set_scissor(
        &mut self,
        handle: vk::CommandBuffer,
        _first: u32,
        count: u32,
        scissors: *const vk::Rect2D,
    ) -> Outcome {
        // SAFETY: the array has `count` items.
        let scissors = unsafe { slice(scissors, count) };
        self.record(handle, |_, cmd| {
            cmd.require_queue(vk::QueueFlags::GRAPHICS)?;
            ensure!(
                scissors.iter().all(|rect| rect.offset.x >= 0 && rect.offset.y >= 0),
                InvalidParameter,
                "a scissor has a negative offset"
            );
            cmd.log(|| Command::Scissors(scissors.to_vec()));
            Ok(())
        })
    }
}
