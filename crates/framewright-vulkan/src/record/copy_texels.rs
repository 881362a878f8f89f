//! Records the ready-made copies between an image and a buffer, once they are known to be valid.

use ash::vk;
use framewright_core::*;
use smallvec::SmallVec;

use super::copy::{CopiedPlane, planes_of, require, side};
use super::copy_rect::{Cut, cut};
use super::lookup::ImageSlice;
use super::pass::Pass;
use crate::convert::ToVulkan;
use crate::error::Result;

/// A copy between an image and its tightly packed texels: mip after mip, and plane after plane.
struct TexelCopy {
    buffer: vk::Buffer,
    image: ImageSlice,
    /// None for an empty rectangle. There is room for every mip that an image can have.
    regions: SmallVec<[vk::BufferImageCopy; 16]>,
}

/// A mip starts at a multiple of both its texel size and 4, which suits every queue and aspect.
fn mip_alignment(texel_bytes: u64) -> u64 {
    texel_bytes << 2u32.saturating_sub(texel_bytes.trailing_zeros())
}

fn texel_copy(
    pass: &Pass<'_>,
    buffer: Buffer,
    image: Image,
    area: Option<AreaHandle>,
) -> Result<TexelCopy> {
    let (bytes, mut texels) = (pass.buffer(buffer)?, side(pass, image)?);
    let aspects = Aspects::from_vk(texels.range.aspect_mask);
    let single = texels.samples == 1 && aspects.bits().is_power_of_two();
    require(pass, image, single, "a copy through a buffer takes one sample and one aspect")?;
    let (mut regions, mut origin) = (SmallVec::new(), vk::Offset3D::default());
    if let Some(area) = area {
        let Cut { offset, extent } = cut(pass, image, &texels, area)?;
        if extent.width == 0 || extent.height == 0 {
            return Ok(TexelCopy { buffer: bytes.handle, image: texels, regions });
        }
        origin = offset;
        texels.extent = extent;
    }
    let (planes, mut packed) = (planes_of(&texels), 0u64);
    for level in 0..texels.range.level_count {
        packed = packed.next_multiple_of(mip_alignment(planes[0].format.block_bytes()));
        for &CopiedPlane { subresource, format, extent } in &planes {
            let (offset, extent) = (bytes.offset + packed, extent.mip(level));
            let alignment = if aspects == Aspects::COLOR { format.block_bytes() } else { 4 };
            let why =
                "its offset must be a multiple of the texel size, or of 4 for depth and stencil";
            require(pass, buffer, offset.is_multiple_of(alignment), why)?;
            regions.push(
                vk::BufferImageCopy::default()
                    .buffer_offset(offset)
                    .image_subresource(subresource.mip_level(subresource.mip_level + level))
                    .image_offset(origin)
                    .image_extent(extent.to_vk()),
            );
            packed += format.volume_bytes(extent.width, extent.height, extent.depth)
                * u64::from(subresource.layer_count);
        }
    }
    let why = "it is too small for the image's texels; make it larger, or pick fewer mips";
    require(pass, buffer, packed <= bytes.size, why)?;
    Ok(TexelCopy { buffer: bytes.handle, image: texels, regions })
}

pub(crate) fn copy_buffer_to_image(
    pass: &Pass<'_>,
    source: Buffer,
    target: Image,
    area: Option<AreaHandle>,
) -> Result<()> {
    let TexelCopy { buffer, image, regions } = texel_copy(pass, source, target, area)?;
    let (device, cmd) = (pass.device(), pass.cmd());
    if !regions.is_empty() {
        // SAFETY: the buffer holds enough texels, and the image is in the layout given.
        unsafe {
            device.cmd_copy_buffer_to_image(cmd, buffer, image.handle, image.layout, &regions)
        };
    }
    Ok(())
}

pub(crate) fn copy_image_to_buffer(
    pass: &Pass<'_>,
    source: Image,
    target: Buffer,
    area: Option<AreaHandle>,
) -> Result<()> {
    if pass.buffer(target)?.size == 0 {
        return Ok(());
    }
    let TexelCopy { buffer, image, regions } = texel_copy(pass, target, source, area)?;
    let (device, cmd) = (pass.device(), pass.cmd());
    if !regions.is_empty() {
        // SAFETY: the buffer has room for the texels, and the image is in the layout given.
        unsafe {
            device.cmd_copy_image_to_buffer(cmd, image.handle, image.layout, buffer, &regions)
        };
    }
    Ok(())
}
