//! Filling an object outside rendering.

use ash::vk::{self, Handle as _};
use framewright_core::*;

use super::copy::require;
use super::lookup::ImageSlice;
use super::pass::Pass;
use crate::convert::{ToVulkan, clear_value};
use crate::error::Result;
use crate::gpu::padded_end;

const POISON_WORD: u32 = 0xDEAD_BEEF;

pub(crate) fn fill_buffer(pass: &Pass<'_>, buffer: Buffer, word: u32) -> Result<()> {
    let target = pass.buffer(buffer)?;
    if target.size == 0 {
        return Ok(());
    }
    let size =
        padded_end(pass.graph().resource(buffer.id()), target.offset + target.size) - target.offset;
    let in_words = (target.offset | size).is_multiple_of(4);
    require(
        pass,
        buffer,
        in_words,
        "a fill must start and end at multiples of 4 bytes; copy from an upload",
    )?;
    // SAFETY: the range is aligned and in bounds, and the buffer is ready for transfers.
    unsafe { pass.device().cmd_fill_buffer(pass.cmd(), target.handle, target.offset, size, word) };
    Ok(())
}

pub(crate) fn clear_image(pass: &Pass<'_>, image: Image, value: ClearValue) -> Result<()> {
    let target = pass.image(image)?;
    let own = Format::from_vk(target.format);
    require(
        pass,
        image,
        own.can_be_cleared(),
        "an image of its format can't be cleared; copy into it",
    )?;
    let in_range = !target.range.aspect_mask.contains(vk::ImageAspectFlags::DEPTH)
        || (0.0..=1.0).contains(&value.0[0]);
    require(pass, image, in_range, "depth must be cleared to a value from 0 to 1")?;
    let Some(value) = in_own_format(value, own, Handle::from(image).view().0) else {
        let why = "a transfer clears in the image's own format, or in its sRGB or UNORM twin; \
                   clear it in that, or as an attachment of a raster pass";
        return require(pass, image, false, why);
    };
    // SAFETY: the image is ready for a clear, and can hold the value.
    unsafe { clear(pass.device(), pass.cmd(), &target, value) };
    Ok(())
}

/// The value that leaves the same bits in the format `own` as `value` leaves through `view`.
fn in_own_format(value: ClearValue, own: Format, view: ViewFormat) -> Option<ClearValue> {
    let seen = view.of(own)?;
    if seen == own || value == ClearValue::default() {
        return Some(value);
    }
    let convert = if ViewFormat::Srgb.of(own) == Some(seen) {
        linear_to_srgb
    } else if ViewFormat::Unorm.of(own) == Some(seen) {
        // Every sRGB format has eight bits. Rounding first keeps the driver's encoding off the
        // edges between them.
        |channel: f64| srgb_to_linear((channel * 255.0).round() / 255.0)
    } else {
        return None;
    };
    let [red, green, blue, alpha] = value.0;
    let [red, green, blue] = [red, green, blue].map(|channel| convert(channel.clamp(0.0, 1.0)));
    Some(ClearValue([red, green, blue, alpha]))
}

fn linear_to_srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.040_45 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

/// # Safety
/// `cmd` is recording outside any rendering, the image is ready for a clear, and it can hold
/// `value`.
unsafe fn clear(
    device: &ash::Device,
    cmd: vk::CommandBuffer,
    image: &ImageSlice,
    value: ClearValue,
) {
    let ImageSlice { handle, layout, format, range, .. } = *image;
    let value = clear_value(value, Format::from_vk(format));
    // SAFETY: by the contract; `clear_value` filled in the member of the union that goes with the
    // aspects.
    unsafe {
        match range.aspect_mask {
            vk::ImageAspectFlags::COLOR => {
                device.cmd_clear_color_image(cmd, handle, layout, &value.color, &[range])
            }
            _ => device.cmd_clear_depth_stencil_image(
                cmd,
                handle,
                layout,
                &value.depth_stencil,
                &[range],
            ),
        }
    }
}

/// Fills all of an object with values that stand out.
///
/// # Safety
/// `cmd` is recording outside any rendering, and the object `raw` is ready for a clear or a fill.
pub(super) unsafe fn poison(
    device: &ash::Device,
    cmd: vk::CommandBuffer,
    raw: u64,
    resource: &Resource,
) {
    if !resource.is_image() {
        // SAFETY: by the contract.
        return unsafe {
            device.cmd_fill_buffer(cmd, vk::Buffer::from_raw(raw), 0, vk::WHOLE_SIZE, POISON_WORD)
        };
    }
    let value = match resource.format.class() {
        FormatClass::Uint | FormatClass::Sint => [0x5A; 4].into(),
        FormatClass::Depth | FormatClass::Stencil | FormatClass::DepthStencil => {
            (0.375, 0x5A).into()
        }
        _ => [1000.0, 0.0, 1000.0, 1.0].into(),
    };
    let image =
        ImageSlice::new(raw, resource, &Part::whole(resource), Layout::TRANSFER_DST_OPTIMAL);
    // SAFETY: by the contract, and the value suits the format.
    unsafe { clear(device, cmd, &image, value) };
}
