//! Passes that clear, copy and blit.

use ash::vk;
use framewright_core::*;

use super::{Frame, PassBuilder};
use crate::convert::ToVulkan;
use crate::error::{Error, Result};
use crate::record::{ImageSlice, Pass, clear};

const COPY_FROM: Access = Access::TRANSFER_READ.at(Stages::COPY);
const COPY_TO: Access = Access::TRANSFER_WRITE.at(Stages::COPY);
const CLEAR: Access = Access::TRANSFER_WRITE.at(Stages::CLEAR);

/// These finish a [transfer pass](Frame::transfer) with a callback of their own. Each checks the
/// sizes when it is recorded.
impl<C, E: From<Error>> PassBuilder<'_, '_, C, E> {
    fn finish(self, record: impl Fn(&Pass<'_>) -> Result<()> + Sync + 'static) -> PassHandle {
        self.run_anywhere(move |pass, _| Ok(record(pass)?))
    }

    /// Clears an image.
    pub fn clear_image(self, image: Image, value: impl Into<ClearValue>) -> PassHandle {
        let value = value.into();
        self.uses(image, CLEAR).finish(move |pass| {
            let target = pass.image(image)?;
            let format = Format::from_vk(target.format);
            let in_range = !format.aspects().contains(Aspects::DEPTH) || (0.0..=1.0).contains(&value.0[0]);
            require(pass, image, format.class() != FormatClass::Compressed, "a compressed image can't be cleared")?;
            require(pass, image, in_range, "depth must be cleared to a value from 0 to 1")?;
            // SAFETY: the image is ready for a clear, and can hold the value.
            unsafe { clear(pass.device(), pass.cmd(), &target, value) };
            Ok(())
        })
    }

    /// Fills a buffer with a 32-bit word.
    pub fn fill_buffer(self, buffer: Buffer, word: u32) -> PassHandle {
        self.uses(buffer, Access::TRANSFER_WRITE.at(Stages::FILL)).finish(move |pass| {
            let target = pass.buffer(buffer)?;
            require(
                pass,
                buffer,
                (target.offset | target.size) % 4 == 0,
                "a fill must start and end at multiples of 4 bytes",
            )?;
            // SAFETY: the range is aligned and in bounds, and the buffer is ready for transfers.
            unsafe { pass.device().cmd_fill_buffer(pass.cmd(), target.handle, target.offset, target.size, word) };
            Ok(())
        })
    }

    /// Fills `target` from the start of `source`.
    pub fn copy_buffer(self, source: Buffer, target: Buffer) -> PassHandle {
        self.uses(source, COPY_FROM).uses(target, COPY_TO).finish(move |pass| {
            let (from, to) = (pass.buffer(source)?, pass.buffer(target)?);
            require(pass, source, from.size >= to.size, "it is smaller than the target of the copy; copy to a range")?;
            let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: to.size };
            // SAFETY: both ranges are in bounds, apart, and ready for transfers.
            unsafe { pass.device().cmd_copy_buffer(pass.cmd(), from.handle, to.handle, &[region]) };
            Ok(())
        })
    }

    /// Copies one mip to another of the same size.
    pub fn copy_image(self, source: Image, target: Image) -> PassHandle {
        self.uses(source, COPY_FROM).uses(target, COPY_TO).finish(move |pass| {
            let (from, to) = (one_mip(pass, source)?, one_mip(pass, target)?);
            let shape =
                |image: &ImageSlice| (image.extent, image.range.layer_count, image.range.aspect_mask, image.samples);
            let [first, second] = [source, target].map(|image| pass.graph().resource(image.id()));
            let formats_fit = first.shape == second.shape && first.format.has_texels_of(second.format);
            require(
                pass,
                target,
                shape(&from) == shape(&to) && formats_fit,
                "it differs from the source in size or texels; blit it",
            )?;
            let region = vk::ImageCopy::default()
                .src_subresource(from.first_mip())
                .dst_subresource(to.first_mip())
                .extent(to.extent.to_vk());
            // SAFETY: the two match, and are in the layouts given.
            unsafe {
                pass.device().cmd_copy_image(pass.cmd(), from.handle, from.layout, to.handle, to.layout, &[region])
            };
            Ok(())
        })
    }

    /// Fills one mip from tightly packed texels.
    pub fn copy_buffer_to_image(self, source: Buffer, target: Image) -> PassHandle {
        self.uses(source, COPY_FROM).uses(target, COPY_TO).finish(move |pass| {
            let (buffer, image, region) = texel_copy(pass, source, target)?;
            // SAFETY: the buffer holds enough texels, and the image is in the layout given.
            unsafe {
                pass.device().cmd_copy_buffer_to_image(pass.cmd(), buffer, image.handle, image.layout, &[region])
            };
            Ok(())
        })
    }

    /// Fills `target` with one mip, as tightly packed texels.
    pub fn copy_image_to_buffer(self, source: Image, target: Buffer) -> PassHandle {
        self.uses(source, COPY_FROM).uses(target, COPY_TO).finish(move |pass| read_texels(pass, source, target))
    }

    /// Scales one mip onto another, converting the format.
    pub fn blit(self, source: Image, target: Image, filter: vk::Filter) -> PassHandle {
        let (read, write) = (Access::TRANSFER_READ.at(Stages::BLIT), Access::TRANSFER_WRITE.at(Stages::BLIT));
        self.uses(source, read).uses(target, write).finish(move |pass| {
            use vk::FormatFeatureFlags as Feature;
            let (from, to) = (one_mip(pass, source)?, one_mip(pass, target)?);
            let class = |image: &ImageSlice| match Format::from_vk(image.format).class() {
                FormatClass::Compressed => FormatClass::Float,
                class => class,
            };
            let linear =
                if filter == vk::Filter::NEAREST { Feature::empty() } else { Feature::SAMPLED_IMAGE_FILTER_LINEAR };
            require(
                pass,
                source,
                filter.as_raw() <= vk::Filter::LINEAR.as_raw(),
                "a blit's filter is NEAREST or LINEAR",
            )?;
            let exact = from.format == to.format && filter == vk::Filter::NEAREST;
            let alike = class(&from) == class(&to) && (from.range.aspect_mask == vk::ImageAspectFlags::COLOR || exact);
            let fit = alike && from.range.layer_count == to.range.layer_count && from.samples.max(to.samples) == 1;
            require(
                pass,
                target,
                fit,
                "a blit needs one sample, equal layers and the same kind of texel on both sides",
            )?;
            let can = |image: &ImageSlice, features| pass.format_features(image.format).contains(features);
            require(
                pass,
                source,
                can(&from, Feature::BLIT_SRC | linear),
                "the device can't blit from its format with this filter",
            )?;
            require(pass, target, can(&to, Feature::BLIT_DST), "the device can't blit to its format")?;
            let corners = |Extent { width, height, depth }| {
                [vk::Offset3D::default(), vk::Offset3D { x: width as i32, y: height as i32, z: depth as i32 }]
            };
            let region = vk::ImageBlit {
                src_subresource: from.first_mip(),
                src_offsets: corners(from.extent),
                dst_subresource: to.first_mip(),
                dst_offsets: corners(to.extent),
            };
            // SAFETY: the formats allow it, and the images are in the layouts given.
            unsafe {
                pass.device().cmd_blit_image(
                    pass.cmd(),
                    from.handle,
                    from.layout,
                    to.handle,
                    to.layout,
                    &[region],
                    filter,
                )
            };
            Ok(())
        })
    }
}

impl<C, E: From<Error>> Frame<'_, C, E> {
    /// Adds a pass for each of the mips `1..mips`, which blits it from the one before.
    pub fn mip_chain(&mut self, name: &str, image: Image, mips: u32) {
        for level in 1..mips.min(u32::BITS + 1) {
            let pass = self.transfer(name);
            pass.blit(image.mip(level - 1), image.mip(level), vk::Filter::LINEAR);
            self.declaration.graph.last_pass().extend_name(format_args!(" {level}"));
        }
    }
}

fn require(pass: &Pass<'_>, handle: impl Into<Handle>, holds: bool, why: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(pass.error(&handle.into(), Problem::BadTransfer { why })) }
}

fn one_mip(pass: &Pass<'_>, image: Image) -> Result<ImageSlice> {
    let slice = pass.image(image)?;
    require(pass, image, slice.range.level_count == 1, "a copy or a blit takes one mip; pick one").map(|()| slice)
}

/// The format of one aspect's texels in a buffer.
pub(super) fn packed_format(format: vk::Format, aspect: vk::ImageAspectFlags) -> vk::Format {
    match (format, aspect) {
        (_, vk::ImageAspectFlags::STENCIL) => vk::Format::S8_UINT,
        (vk::Format::D16_UNORM_S8_UINT, _) => vk::Format::D16_UNORM,
        (vk::Format::D24_UNORM_S8_UINT, _) => vk::Format::X8_D24_UNORM_PACK32,
        (vk::Format::D32_SFLOAT_S8_UINT, _) => vk::Format::D32_SFLOAT,
        _ => format,
    }
}

fn packed_bytes(image: &ImageSlice) -> u64 {
    let (format, extent) = (Format::from_vk(packed_format(image.format, image.range.aspect_mask)), image.extent);
    format.bytes(extent.width, extent.height) * u64::from(extent.depth) * u64::from(image.range.layer_count)
}

fn texel_copy(pass: &Pass<'_>, buffer: Buffer, image: Image) -> Result<(vk::Buffer, ImageSlice, vk::BufferImageCopy)> {
    let (bytes, texels) = (pass.buffer(buffer)?, one_mip(pass, image)?);
    let single = texels.samples == 1 && texels.range.aspect_mask.as_raw().is_power_of_two();
    require(pass, image, single, "a copy through a buffer takes one sample and one aspect")?;
    require(pass, buffer, bytes.size >= packed_bytes(&texels), "it is too small for the image's texels")?;
    let texel = Format::from_vk(packed_format(texels.format, texels.range.aspect_mask)).bytes(1, 1);
    require(
        pass,
        buffer,
        bytes.offset % texel == 0 && bytes.offset % 4 == 0,
        "its offset must be a multiple of 4 and of the texel size",
    )?;
    let region = vk::BufferImageCopy::default().buffer_offset(bytes.offset).image_subresource(texels.first_mip());
    Ok((bytes.handle, texels, region.image_extent(texels.extent.to_vk())))
}

pub(super) fn read_texels(pass: &Pass<'_>, source: Image, target: Buffer) -> Result<()> {
    let (buffer, image, region) = texel_copy(pass, target, source)?;
    let fills = pass.buffer(target)?.size == packed_bytes(&image);
    require(pass, target, fills, "it is larger than the image's texels, and a copy fills its target; copy to a range")?;
    // SAFETY: the buffer has room for the texels, and the image is in the layout given.
    unsafe { pass.device().cmd_copy_image_to_buffer(pass.cmd(), image.handle, image.layout, buffer, &[region]) };
    Ok(())
}
