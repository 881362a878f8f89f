//! What a handle stands for, while the frame is being declared.

use std::sync::atomic::Ordering;

use ash::vk;
use framewright_core::*;

use super::Frame;
use crate::convert::ToVulkan;

/// These tell of the part and the view that a handle names. For a handle of another frame, which is
/// an error where it is used, they give zero.
impl<C, E> Frame<'_, C, E> {
    /// The size of the handle's first mip, as the handle [sees it](Handle::seen_extent).
    ///
    /// A swapchain's image has the size that it had when the frame was started, or last ran. If the
    /// frame has asked for that and the window is resized before it is recorded, the window is
    /// skipped once.
    pub fn extent(&self, image: Image) -> Extent {
        let Some((resource, part)) = self.described(image.into()) else { return Extent::default() };
        let mut whole = resource.extent;
        let mut windows = self.declaration.swapchains.iter().take(limits::OPTIONAL_RESOURCES);
        if let Some(bit) = windows.position(|window| window.0 == image.id()) {
            self.declaration.windows_measured.fetch_or(1 << bit, Ordering::Relaxed);
            whole = self.declaration.window_extent(bit);
        }
        let mip = match part.mips_and_layers().0.start {
            0 => whole,
            first_mip => whole.mip(first_mip),
        };
        Handle::from(image).seen_extent(resource, mip)
    }

    /// The format in which the handle sees its image.
    pub fn format(&self, image: Image) -> vk::Format {
        let Some((resource, _)) = self.described(image.into()) else {
            return vk::Format::UNDEFINED;
        };
        Handle::from(image).seen_format(resource.format).unwrap_or(resource.format).to_vk()
    }

    /// The number of mips. Of an image of relative size, it counts those that fit at present.
    pub fn mips(&self, image: Image) -> u32 {
        self.described(image.into()).map_or(0, |(_, part)| part.mips_and_layers().0.len() as u32)
    }

    /// The number of layers.
    pub fn layers(&self, image: Image) -> u32 {
        self.described(image.into()).map_or(0, |(_, part)| part.mips_and_layers().1.len() as u32)
    }

    /// The number of samples a texel.
    pub fn samples(&self, image: Image) -> u32 {
        self.described(image.into()).map_or(0, |(resource, _)| resource.samples)
    }

    /// The number of bytes.
    pub fn size(&self, buffer: Buffer) -> u64 {
        let handle = buffer.into();
        self.described(handle).map_or(0, |_| self.declaration.packed_bytes(handle))
    }

    fn described(&self, handle: Handle) -> Option<(&Resource, Part)> {
        let graph = self.graph();
        Some((graph.resource(graph.resource_of(&handle)?), graph.part_of(&handle)))
    }
}
