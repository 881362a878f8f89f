//! Filling an object outside rendering.

use ash::vk::{self, Handle as _};
use framewright_core::{ClearValue, Format, FormatClass, Layout, Part, Resource};

use super::lookup::ImageSlice;
use crate::convert::{ToVulkan, clear_value};

const POISON_WORD: u32 = 0xDEAD_BEEF;

/// # Safety
/// `cmd` is recording outside any rendering, the image is ready for a clear, and it can hold `value`.
pub(crate) unsafe fn clear(device: &ash::Device, cmd: vk::CommandBuffer, image: &ImageSlice, value: ClearValue) {
    let ImageSlice { handle, layout, format, range, .. } = *image;
    let value = clear_value(value, Format::from_vk(format));
    // SAFETY: by the contract; `clear_value` filled in the member of the union that goes with the aspects.
    unsafe {
        match range.aspect_mask {
            vk::ImageAspectFlags::COLOR => device.cmd_clear_color_image(cmd, handle, layout, &value.color, &[range]),
            _ => device.cmd_clear_depth_stencil_image(cmd, handle, layout, &value.depth_stencil, &[range]),
        }
    }
}

/// Fills all of an object with values that stand out.
///
/// # Safety
/// `cmd` is recording outside any rendering, and the object `raw` is ready for a clear or a fill.
pub(super) unsafe fn poison(device: &ash::Device, cmd: vk::CommandBuffer, raw: u64, resource: &Resource) {
    if !resource.is_image() {
        // SAFETY: by the contract.
        return unsafe { device.cmd_fill_buffer(cmd, vk::Buffer::from_raw(raw), 0, vk::WHOLE_SIZE, POISON_WORD) };
    }
    let value = match resource.format.class() {
        FormatClass::Float | FormatClass::Compressed => [1000.0, 0.0, 1000.0, 1.0].into(),
        FormatClass::Uint | FormatClass::Sint => [0x5A; 4].into(),
        FormatClass::Depth | FormatClass::Stencil | FormatClass::DepthStencil => (0.375, 0x5A).into(),
    };
    let image = ImageSlice::new(raw, resource, &Part::whole(resource), Layout::TRANSFER_DST_OPTIMAL);
    // SAFETY: by the contract, and the value suits the format.
    unsafe { clear(device, cmd, &image, value) };
}
