//! Recording a script's copies around the passes.

use std::sync::atomic::Ordering;

use ash::vk::{self, Handle};
use framewright_core::{Accesses, Layout, Part, Scope, Stages};

use super::script::{Script, Transfer};
use crate::bound::{Op, full_transition, global};
use crate::convert::ToVulkan;
use crate::record::Recorder;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToHost,
    FromHost,
}

impl Direction {
    fn layout(self) -> Layout {
        match self {
            Self::ToHost => Layout::TRANSFER_SRC_OPTIMAL,
            Self::FromHost => Layout::TRANSFER_DST_OPTIMAL,
        }
    }
}

impl Script {
    /// Whether every copy was recorded.
    pub(super) fn is_whole(&self) -> bool {
        !self.has_gaps.load(Ordering::Relaxed)
    }

    /// Records what goes before `op`, if that is a pass.
    #[cold]
    pub fn record_before(&self, recorder: &Recorder<'_>, cmd: vk::CommandBuffer, op: Op) {
        if let Some(pass) = self.pass_of(recorder, op) {
            self.record(recorder, cmd, &self.around[pass].copies_before, Direction::ToHost);
            self.record(recorder, cmd, &self.around[pass].noise, Direction::FromHost);
        }
    }

    /// Records what goes after it.
    #[cold]
    pub fn record_after(&self, recorder: &Recorder<'_>, cmd: vk::CommandBuffer, op: Op) {
        if let Some(pass) = self.pass_of(recorder, op) {
            self.record(recorder, cmd, &self.around[pass].copies_after, Direction::ToHost);
        }
    }

    fn pass_of(&self, recorder: &Recorder<'_>, op: Op) -> Option<usize> {
        // Without a swapchain's image, passes and barriers are left out, and the script is wrong.
        if recorder.declaration.outcome.missing != 0 {
            self.has_gaps.store(true, Ordering::Relaxed);
            return None;
        }
        let bound = recorder.bound;
        match op {
            Op::Pass(pass) => Some(pass.index()),
            // An audited plan merges no passes.
            Op::Scope(number) => Some(bound.scopes.get(number).passes(&bound.plan).0[0].index()),
            _ => None,
        }
    }

    /// Records transfers between two barriers on everything, which leave each image in the layout
    /// that it had. So the plan's own barriers stay right.
    fn record(
        &self,
        recorder: &Recorder<'_>,
        cmd: vk::CommandBuffer,
        transfers: &[Transfer],
        direction: Direction,
    ) {
        if transfers.is_empty() {
            return;
        }
        let mut images: Vec<_> =
            transfers.iter().filter(|transfer| self.cells[transfer.cell].is_image()).collect();
        // Depth and stencil are two cells with one layout.
        let subresource = |transfer: &Transfer| {
            let cell = &self.cells[transfer.cell];
            let (mips, layers) = cell.part.mips_and_layers();
            (cell.resource, mips.start, layers.start)
        };
        images.sort_by_key(|transfer| subresource(transfer));
        images.dedup_by_key(|transfer| subresource(transfer));
        let (mut there, mut back) = (Vec::new(), Vec::new());
        for transfer in images {
            let cell = &self.cells[transfer.cell];
            let image = vk::Image::from_raw(recorder.bound.objects[cell.resource.index()].raw);
            let resource = recorder.declaration.graph.resource(cell.resource);
            let transition = |layouts| full_transition(image, resource, &cell.part, layouts);
            there.push(transition([transfer.layout, direction.layout()]));
            back.push(transition([direction.layout(), transfer.layout]));
        }

        let to_host = Scope::new(Stages::HOST, Accesses::HOST_READ);
        let everything = [global(Scope::ALL, Scope::ALL), global(Scope::ALL, to_host)];
        let barrier = |transitions: &[vk::ImageMemoryBarrier2<'_>]| {
            let info = vk::DependencyInfo::default()
                .memory_barriers(&everything)
                .image_memory_barriers(transitions);
            // SAFETY: it is outside any rendering, and the timelines say that the graphics queue
            // has these cells, in these layouts.
            unsafe { recorder.gpu.device.cmd_pipeline_barrier2(cmd, &info) };
        };
        barrier(&there);
        for transfer in transfers {
            self.copy(recorder, cmd, transfer, direction);
        }
        barrier(&back);
    }

    fn copy(
        &self,
        recorder: &Recorder<'_>,
        cmd: vk::CommandBuffer,
        Transfer { cell, region, slot, .. }: &Transfer,
        direction: Direction,
    ) {
        let (device, cell) = (&recorder.gpu.device, &self.cells[*cell]);
        let (page, offset) = (self.pages.buffer(*slot), slot.offset as u64);
        let bound = &recorder.bound.objects[cell.resource.index()];
        match &cell.part {
            Part::Bytes(bytes) => {
                let own = (vk::Buffer::from_raw(bound.raw), bound.offset + bytes.start);
                let [(source, src_offset), (target, dst_offset)] = match direction {
                    Direction::ToHost => [own, (page, offset)],
                    Direction::FromHost => [(page, offset), own],
                };
                let copy = vk::BufferCopy { src_offset, dst_offset, size: slot.bytes as u64 };
                // SAFETY: both buffers have the usage and these bytes, and are behind a barrier.
                unsafe { device.cmd_copy_buffer(cmd, source, target, &[copy]) };
            }
            Part::Texels { aspects, mips, layers } => {
                let mut copy = vk::BufferImageCopy::default()
                    .buffer_offset(offset)
                    .image_extent(cell.extent.to_vk())
                    .image_subresource(vk::ImageSubresourceLayers {
                        aspect_mask: aspects.to_vk(),
                        mip_level: mips.start,
                        base_array_layer: layers.start,
                        layer_count: 1,
                    });
                if *region != cell.whole() {
                    copy.image_offset.x = region.columns.start as i32;
                    copy.image_offset.y = region.rows.start as i32;
                    copy.image_offset.z = region.slices.start as i32;
                    copy.image_extent.width = region.columns.len() as u32;
                    copy.image_extent.height = region.rows.len() as u32;
                    copy.image_extent.depth = region.slices.len() as u32;
                }
                let (image, layout) = (vk::Image::from_raw(bound.raw), direction.layout().to_vk());
                // SAFETY: the image has the usage, one sample and that layout, and the slot is
                // aligned and has room for the region.
                unsafe {
                    match direction {
                        Direction::ToHost => {
                            device.cmd_copy_image_to_buffer(cmd, image, layout, page, &[copy])
                        }
                        Direction::FromHost => {
                            device.cmd_copy_buffer_to_image(cmd, page, image, layout, &[copy])
                        }
                    }
                }
            }
        }
    }
}
