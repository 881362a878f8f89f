//! The copies, fills and clears of a pass.
//!
//! Sources and targets may differ in every way, so the sources are copied end to end into a staging
//! buffer, and the targets are filled from that. Which commands are recorded depends only on the
//! declared stages, so they are the same in both runs and legal on any queue that the pass is
//! given.

use anyhow::{Result, ensure};
use fastrand::Rng;
use framewright_core::plan::UsePlan;
use framewright_core::*;
use framewright_vulkan::ToVulkan;
use framewright_vulkan::ash::vk;

use super::work::{Touch, Work};
use super::{ELEMENT_BYTES, Generator};
use crate::replay::device::features_of;

/// A multiple of the size of every texel and block, and so a legal offset for any copy.
const STRIDE: u64 = 96;
/// Each target starts at one of so many offsets, so that it changes from frame to frame.
const SHIFTS: u64 = 61;

/// Whether `stages` allow transfers in the one `stage`.
pub fn transfers_in(stages: Stages, stage: Stages) -> bool {
    stages.intersects(stage | Stages::ALL_TRANSFER)
}

/// Rectangles of one mip do, once each has grown to the whole of it.
fn overlap(a: (&Resource, &UsePlan), b: (&Resource, &UsePlan)) -> bool {
    std::ptr::eq(a.0, b.0) && a.1.part.meets(&b.1.part)
}

/// The stage of the one blit, resolve or copy that these transfers call for, source first, if no
/// staging buffer can stand between them.
pub fn direct_stage(sides: &[(&Resource, &UsePlan)]) -> Option<Stages> {
    let &[(source, from), (target, to)] = sides else { return None };
    let (from_part, to_part) = (from.part.mips_and_layers(), to.part.mips_and_layers());
    let paired = from.effect == Effect::Read
        && to.effect != Effect::Read
        && source.is_image()
        && target.is_image()
        && !overlap(sides[0], sides[1]);
    let same_part = (from_part.0.len(), to_part.0.len(), from_part.1.len())
        == (1, 1, to_part.1.len())
        && from.part.aspects() == to.part.aspects();
    let (color, same_format) = (source.aspects() == Aspects::COLOR, source.format == target.format);
    let twins = same_format && source.extent == target.extent.mip(to_part.0.start);
    let blits = [from, to].iter().all(|side| side.scope.stages == Stages::BLIT)
        && (same_format || (color && source.format.class() == target.format.class()));
    match (source.samples, target.samples) {
        _ if !paired || !same_part => None,
        (1, 1) => blits.then_some(Stages::BLIT),
        (_, 1) => (twins && color).then_some(Stages::RESOLVE),
        (from, to) => (twins && from == to).then_some(Stages::COPY),
    }
}

/// The copies between all of a use's image and a buffer, from `offset` on, and the offset after
/// them.
fn image_regions(touch: &Touch<'_>, mut offset: u64) -> (Vec<vk::BufferImageCopy>, u64) {
    let ((mips, layers), format) = (touch.filled.part.mips_and_layers(), touch.resource.format);
    let mut regions = Vec::new();
    for (aspect, mip) in touch
        .filled
        .part
        .aspects()
        .iter()
        .flat_map(|aspect| mips.clone().map(move |mip| (aspect, mip)))
    {
        let (extent, layer_count) = (touch.resource.extent.mip(mip), layers.len() as u32);
        let subresource = vk::ImageSubresourceLayers {
            aspect_mask: aspect.to_vk(),
            mip_level: mip,
            base_array_layer: layers.start,
            layer_count,
        };
        let region =
            vk::BufferImageCopy::default().buffer_offset(offset).image_subresource(subresource);
        regions.push(region.image_extent(extent.to_vk()));
        // One aspect takes no more than both do.
        let bytes = format.bytes(extent.width, extent.height)
            * u64::from(extent.depth)
            * u64::from(layer_count);
        offset += bytes.next_multiple_of(STRIDE);
    }
    (regions, offset)
}

fn staged_bytes(touch: &Touch<'_>) -> u64 {
    match &touch.filled.part {
        Part::Bytes(bytes) => (bytes.end - bytes.start).next_multiple_of(STRIDE),
        Part::Texels { .. } => image_regions(touch, 0).1,
    }
}

/// Whether a target may hold any bits at all.
fn takes_any_bits(touch: &Touch<'_>) -> bool {
    !touch.holds_arguments() && !touch.filled.part.aspects().contains(Aspects::DEPTH)
}

/// A word that is a small count for indirect arguments, and otherwise a float from 0 to 1.
fn safe_word(touch: &Touch<'_>, random: u32) -> u32 {
    if touch.holds_arguments() { 1 + (random & 3) } else { random & 0x3F7F_3FFF }
}

impl Generator {
    pub(super) fn transfer(&mut self, work: &Work<'_>) -> Result<()> {
        let (targets, sources): (Vec<_>, Vec<_>) =
            work.with_role(Role::Transfer).partition(|touch| touch.writes());
        let sides: Vec<_> =
            sources.iter().chain(&targets).map(|touch| (touch.resource, touch.filled)).collect();
        if let Some(stage) = direct_stage(&sides) {
            return self.transfer_directly(work, stage, sources[0], targets[0]);
        }
        let seed = |number: usize| work.seed(("target", number, work.cue.tampered));
        let staged = self.stage_sources(
            work,
            &sources,
            targets.iter().map(|touch| staged_bytes(touch)).max(),
        )?;
        for (number, &target) in targets.iter().enumerate() {
            let earlier = &sides[..sources.len() + number];
            if earlier.iter().any(|&side| overlap(side, (target.resource, target.filled))) {
                wait_for_transfers(work);
            }
            let stages = target.filled.scope.stages;
            let fills = staged.is_none()
                && !target.resource.is_image()
                && transfers_in(stages, Stages::CLEAR);
            if fills || target.resource.samples > 1 || !transfers_in(stages, Stages::COPY) {
                clear(work, target, seed(number))?;
            } else if let Some(staged) = staged.filter(|_| takes_any_bits(target)) {
                let frame = work.cue.reading.map_or(0, |reading| u64::from(reading.frame));
                let shift = (frame + number as u64 + u64::from(work.cue.tampered)) % SHIFTS;
                // A small source must still reach its target.
                let read: u64 = sources
                    .iter()
                    .filter(|touch| !touch.blind)
                    .map(|touch| staged_bytes(touch))
                    .sum();
                self.copy_to(work, staged, shift * STRIDE % read, target)?;
            } else {
                let mut rng = Rng::with_seed(seed(number).into());
                let noise = self
                    .ledger
                    .staging(None, staged_bytes(target), || safe_word(target, rng.u32(..)))?;
                self.copy_to(work, noise, 0, target)?;
            }
        }
        Ok(())
    }

    /// Copies the sources to the start of a buffer of noise, in which the largest target fits at
    /// any shift.
    fn stage_sources(
        &mut self,
        work: &Work<'_>,
        sources: &[&Touch<'_>],
        largest_target: Option<u64>,
    ) -> Result<Option<vk::Buffer>> {
        let (blind, seen): (Vec<&Touch<'_>>, Vec<_>) =
            sources.iter().partition(|touch| touch.blind);
        for source in blind {
            copy_from(work, source, self.ledger.staging(None, staged_bytes(source), || 0)?, 0)?;
        }
        if seen.is_empty() {
            return Ok(None);
        }
        let read: u64 = seen.iter().map(|touch| staged_bytes(touch)).sum();
        let size = read.max(largest_target.unwrap_or(0) + SHIFTS * STRIDE);
        let mut rng = Rng::with_seed(work.seed("staging").into());
        let (staged, mut offset) =
            (self.ledger.staging(work.cue.reading, size, || rng.u32(..) & 0xBFFF_BFFF)?, 0);
        for source in seen {
            copy_from(work, source, staged, offset)?;
            offset += staged_bytes(source);
        }
        let barrier = [vk::BufferMemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::COPY)
            .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::COPY)
            .dst_access_mask(vk::AccessFlags2::TRANSFER_READ)
            .buffer(staged)
            .size(size)];
        let info = vk::DependencyInfo::default().buffer_memory_barriers(&barrier);
        // SAFETY: the pass is outside any rendering scope, and every queue has this stage.
        unsafe { work.pass.device().cmd_pipeline_barrier2(work.pass.cmd(), &info) };
        Ok(Some(staged))
    }

    /// Fills a target from `source`. An update leaves half of it as it was.
    fn copy_to(
        &self,
        work: &Work<'_>,
        source: vk::Buffer,
        offset: u64,
        target: &Touch<'_>,
    ) -> Result<()> {
        let (device, cmd) = (work.pass.device(), work.pass.cmd());
        if !target.resource.is_image() {
            let (buffer, range) = written_bytes(work, target)?;
            let region = vk::BufferCopy {
                src_offset: offset,
                dst_offset: range.start,
                size: range.end - range.start,
            };
            // SAFETY: both ranges are in bounds, and the pass declared the write.
            unsafe { device.cmd_copy_buffer(cmd, source, buffer, &[region]) };
            return Ok(());
        }
        let (image, (mut regions, _)) =
            (work.pass.image(work.image(target)?)?, image_regions(target, offset));
        if is_partial(target)
            && self.fine_copies
            && target.resource.format.class() != FormatClass::Compressed
        {
            regions.iter_mut().for_each(|region| {
                region.image_extent.width = region.image_extent.width.div_ceil(2)
            });
        }
        // SAFETY: the buffer holds all the regions, and the image is in this layout.
        unsafe {
            device.cmd_copy_buffer_to_image(cmd, source, image.handle, image.layout, &regions)
        };
        Ok(())
    }

    fn transfer_directly(
        &self,
        work: &Work<'_>,
        stage: Stages,
        source: &Touch<'_>,
        target: &Touch<'_>,
    ) -> Result<()> {
        use vk::FormatFeatureFlags2 as Feature;
        ensure!(
            !source.blind,
            "it would pass on the contents of {:?}, which may be undefined",
            source.name
        );
        let (device, cmd) = (work.pass.device(), work.pass.cmd());
        let (from, to) =
            (work.pass.image(work.image(source)?)?, work.pass.image(work.image(target)?)?);
        let (src_subresource, dst_subresource, extent) =
            (from.first_mip(), to.first_mip(), to.extent.to_vk());
        if stage == Stages::BLIT {
            for (touch, feature) in [(source, Feature::BLIT_SRC), (target, Feature::BLIT_DST)] {
                let format = touch.resource.format;
                ensure!(
                    features_of(&self.device, format).contains(feature),
                    "the device lacks {feature:?} for {format}"
                );
            }
        }
        let corners = |Extent { width, height, depth }| {
            [
                vk::Offset3D::default(),
                vk::Offset3D { x: width as i32, y: height as i32, z: depth as i32 },
            ]
        };
        // SAFETY: `direct_stage` found the two images fit for this command, and they are in these
        // layouts.
        unsafe {
            if stage == Stages::BLIT {
                let (src_offsets, dst_offsets) = (corners(from.extent), corners(to.extent));
                let region =
                    vk::ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets };
                device.cmd_blit_image(
                    cmd,
                    from.handle,
                    from.layout,
                    to.handle,
                    to.layout,
                    &[region],
                    vk::Filter::NEAREST,
                );
            } else if stage == Stages::RESOLVE {
                let region = vk::ImageResolve {
                    src_subresource,
                    dst_subresource,
                    extent,
                    ..Default::default()
                };
                device.cmd_resolve_image(
                    cmd,
                    from.handle,
                    from.layout,
                    to.handle,
                    to.layout,
                    &[region],
                );
            } else {
                let region = vk::ImageCopy {
                    src_subresource,
                    dst_subresource,
                    extent,
                    ..Default::default()
                };
                device.cmd_copy_image(
                    cmd,
                    from.handle,
                    from.layout,
                    to.handle,
                    to.layout,
                    &[region],
                );
            }
        }
        Ok(())
    }
}

/// Puts the writes of later transfers behind all earlier transfers.
fn wait_for_transfers(work: &Work<'_>) {
    let barrier = [vk::MemoryBarrier2::default()
        .src_stage_mask(vk::PipelineStageFlags2::ALL_TRANSFER)
        .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags2::ALL_TRANSFER)
        .dst_access_mask(vk::AccessFlags2::TRANSFER_WRITE)];
    let info = vk::DependencyInfo::default().memory_barriers(&barrier);
    // SAFETY: the pass is outside any rendering scope, and every queue has this stage.
    unsafe { work.pass.device().cmd_pipeline_barrier2(work.pass.cmd(), &info) };
}

fn is_partial(target: &Touch<'_>) -> bool {
    target.filled.effect == Effect::Update && !target.blind
}

fn written_bytes(
    work: &Work<'_>,
    target: &Touch<'_>,
) -> Result<(vk::Buffer, std::ops::Range<u64>)> {
    let buffer = work.buffer(target)?;
    let size = if is_partial(target) {
        (buffer.size / 2).next_multiple_of(ELEMENT_BYTES)
    } else {
        buffer.size
    };
    Ok((buffer.handle, buffer.offset..buffer.offset + size))
}

fn copy_from(work: &Work<'_>, source: &Touch<'_>, target: vk::Buffer, offset: u64) -> Result<()> {
    let (device, cmd) = (work.pass.device(), work.pass.cmd());
    if source.resource.is_image() {
        let (image, (regions, _)) =
            (work.pass.image(work.image(source)?)?, image_regions(source, offset));
        // SAFETY: the buffer has room for the regions, and the image is in this layout.
        unsafe {
            device.cmd_copy_image_to_buffer(cmd, image.handle, image.layout, target, &regions)
        };
    } else {
        let buffer = work.buffer(source)?;
        let region =
            vk::BufferCopy { src_offset: buffer.offset, dst_offset: offset, size: buffer.size };
        // SAFETY: both ranges are in bounds, and the pass declared the read.
        unsafe { device.cmd_copy_buffer(cmd, buffer.handle, target, &[region]) };
    }
    Ok(())
}

/// A value from 0 to 1 that the format holds as it is. Two queues of one device may round others
/// differently.
fn exact_value(format: Format, random: u8) -> f32 {
    let name = format.to_string();
    let steps = match () {
        _ if name.contains("FLOAT") => 16,
        _ if name.contains("UNORM") && !name.contains("PACK") => 15,
        _ => 1,
    };
    f32::from(random % (steps + 1)) / f32::from(steps)
}

fn clear(work: &Work<'_>, target: &Touch<'_>, seed: u32) -> Result<()> {
    let (device, cmd) = (work.pass.device(), work.pass.cmd());
    if !target.resource.is_image() {
        let (buffer, range) = written_bytes(work, target)?;
        // SAFETY: the range is aligned and in bounds, and the pass declared the write.
        unsafe {
            device.cmd_fill_buffer(
                cmd,
                buffer,
                range.start,
                range.end - range.start,
                safe_word(target, seed),
            )
        };
        return Ok(());
    }
    let image = work.pass.image(work.image(target)?)?;
    let (handle, layout, ranges) = (image.handle, image.layout, [image.range]);
    let float32 = seed.to_le_bytes().map(|byte| exact_value(target.resource.format, byte));
    let color = match target.resource.format.class() {
        FormatClass::Float => vk::ClearColorValue { float32 },
        _ => vk::ClearColorValue { uint32: [seed & 127, seed >> 8 & 127, seed >> 16 & 127, 1] },
    };
    let depth = vk::ClearDepthStencilValue { depth: float32[0], stencil: seed >> 24 };
    // SAFETY: the image is in this layout, and the compiler keeps a clear on a queue that can make
    // it.
    unsafe {
        match target.resource.aspects() {
            Aspects::COLOR => device.cmd_clear_color_image(cmd, handle, layout, &color, &ranges),
            _ => device.cmd_clear_depth_stencil_image(cmd, handle, layout, &depth, &ranges),
        }
    }
    Ok(())
}
