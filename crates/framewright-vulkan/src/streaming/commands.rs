//! The commands of one flush.

use ash::vk::{self, Handle};
use framewright_core::{Accesses, Layout, Part, Resource, Scope, Stages};

use super::LAYOUT;
use super::cursor::Piece;
use crate::bound::{full_transition, global};
use crate::convert::ToVulkan;

const COPYING: Scope = Scope::new(Stages::COPY, Accesses::TRANSFER_WRITE);

pub(super) struct Copy {
    /// The handle of an image or a buffer.
    pub target: u64,
    pub piece: Piece,
    /// It needs a barrier after the earlier copies on its queue.
    pub follows_earlier: bool,
}

#[derive(Default)]
pub(super) struct Commands {
    /// The transitions of images that are copied to for the first time. They run in the background.
    transitions: Vec<vk::ImageMemoryBarrier2<'static>>,
    pub background: Vec<Copy>,
    pub ordered: Vec<Copy>,
    /// The last flush whose background work the ordered copies must follow, or 0.
    pub awaited_flush: u64,
}

impl Commands {
    pub fn clear(&mut self) {
        self.transitions.clear();
        self.background.clear();
        self.ordered.clear();
        self.awaited_flush = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.background.is_empty() && self.ordered.is_empty()
    }

    pub fn has_background_work(&self) -> bool {
        !self.background.is_empty() || !self.transitions.is_empty()
    }

    pub fn add_new_image(&mut self, image: vk::Image, resource: &Resource) {
        let layouts = [Layout::UNDEFINED, LAYOUT];
        // On a device with one queue, wider scopes would hold frames back.
        let transition = full_transition(image, resource, &Part::whole(resource), layouts)
            .src_stage_mask(vk::PipelineStageFlags2::NONE)
            .src_access_mask(vk::AccessFlags2::NONE)
            .dst_stage_mask(COPYING.stages.to_vk())
            .dst_access_mask(COPYING.access.to_vk());
        self.transitions.push(transition);
    }

    /// # Safety
    /// `cmd` is recording, for the transfer queue, and `ring` holds the staged bytes.
    pub unsafe fn record_background(
        &self,
        device: &ash::Device,
        cmd: vk::CommandBuffer,
        ring: vk::Buffer,
    ) {
        // SAFETY: by the contract. Nothing has used these images yet, and resources are kept until
        // their last flush is complete.
        unsafe {
            if !self.transitions.is_empty() {
                let info = vk::DependencyInfo::default().image_memory_barriers(&self.transitions);
                device.cmd_pipeline_barrier2(cmd, &info);
            }
            record_copies(device, cmd, ring, &self.background);
        }
    }

    /// # Safety
    /// As for [`Commands::record_background`], for the graphics queue.
    pub unsafe fn record_ordered(
        &self,
        device: &ash::Device,
        cmd: vk::CommandBuffer,
        ring: vk::Buffer,
    ) {
        // SAFETY: by the contract.
        unsafe {
            barrier(device, cmd, Scope::ALL, COPYING);
            record_copies(device, cmd, ring, &self.ordered);
            barrier(device, cmd, COPYING, Scope::ALL);
        }
    }
}

/// # Safety
/// `cmd` is recording.
unsafe fn barrier(device: &ash::Device, cmd: vk::CommandBuffer, from: Scope, to: Scope) {
    let barriers = [global(from, to)];
    let info = vk::DependencyInfo::default().memory_barriers(&barriers);
    // SAFETY: by the contract, and every queue has these stages.
    unsafe { device.cmd_pipeline_barrier2(cmd, &info) };
}

/// # Safety
/// `cmd` is recording, for a queue whose granularity the pieces were cut for.
unsafe fn record_copies(
    device: &ash::Device,
    cmd: vk::CommandBuffer,
    ring: vk::Buffer,
    copies: &[Copy],
) {
    for &Copy { target, piece, follows_earlier } in copies {
        // SAFETY: by the contract. Each piece lies within its target and within the ring.
        unsafe {
            if follows_earlier {
                barrier(device, cmd, COPYING, COPYING);
            }
            match piece {
                Piece::Bytes(copy) => {
                    device.cmd_copy_buffer(cmd, ring, vk::Buffer::from_raw(target), &[copy]);
                }
                Piece::Texels(copy) => {
                    let image = vk::Image::from_raw(target);
                    device.cmd_copy_buffer_to_image(cmd, ring, image, LAYOUT.to_vk(), &[copy]);
                }
            }
        }
    }
}
