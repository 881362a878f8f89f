//! Passes that clear, copy and blit.

use std::hash::Hash;

use ash::vk;
use framewright_core::*;

use super::{Frame, PassBuilder};
use crate::error::{Error, Result};
use crate::record::{self, Pass};

const COPY_FROM: Access = Access::TRANSFER_READ.at(Stages::COPY);
const COPY_TO: Access = Access::TRANSFER_WRITE.at(Stages::COPY);
/// A fill runs in the clear stage, but older validation layers count it as a copy.
const FILL: Access = Access::TRANSFER_WRITE.at(Stages::CLEAR.union(Stages::COPY));
const BLIT_FROM: Access = Access::TRANSFER_READ.at(Stages::BLIT);
const BLIT_TO: Access = Access::TRANSFER_WRITE.at(Stages::BLIT);

/// These finish a [transfer pass](Frame::transfer) with a callback of their own. Each checks the
/// sizes and formats when it is recorded. A source and its target must not overlap. Given no layers
/// or no mips of its images, each does nothing.
///
/// Copies move bits, so the formats of their handles' views make no difference.
impl<C, E: From<Error>> PassBuilder<'_, '_, C, E> {
    /// `key` holds all that `record` does, apart from areas, which are in the pass's uses.
    #[track_caller]
    fn finish(
        self,
        key: impl Hash,
        record: impl Fn(&Pass<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> PassHandle {
        self.with_key(key, 1).run_anywhere(move |pass, _| Ok(record(pass)?))
    }

    /// Clears an image, as the handle sees it: in its own format, or [with or without](Image::srgb)
    /// sRGB encoding. Through any other format it can only be cleared to zero.
    pub fn clear_image(mut self, image: Image, value: impl Into<ClearValue>) -> PassHandle {
        if self.frame.has_no_texels(image) {
            return self.handle();
        }
        let value = value.into();
        self.uses(image, Access::TRANSFER_WRITE.at(Stages::CLEAR))
            .finish((image, value.0.map(f64::to_bits)), move |pass| {
                record::clear_image(pass, image, value)
            })
    }

    /// Fills a buffer with a 32-bit word. A range of it starts and ends at multiples of 4 bytes, or
    /// ends with a buffer that the runtime made.
    pub fn fill_buffer(self, buffer: Buffer, word: u32) -> PassHandle {
        self.uses(buffer, FILL)
            .finish((buffer, word), move |pass| record::fill_buffer(pass, buffer, word))
    }

    /// Copies as many bytes as both have, from the start of `source` to the start of `target`. The
    /// rest of `target` keeps its contents.
    pub fn copy_buffer(self, source: Buffer, target: Buffer) -> PassHandle {
        self.copies_to_buffer(source.into(), target)
            .finish((source, target), move |pass| record::copy_buffer(pass, source, target))
    }

    /// Copies mips to others of the same size. A compressed block matches a texel of as many bytes,
    /// and the layers of an array match the slices of a volume.
    pub fn copy_image(mut self, source: Image, target: Image) -> PassHandle {
        if self.frame.has_no_texels(source) && self.frame.has_no_texels(target) {
            return self.handle();
        }
        self.whole_mips()
            .uses(source, COPY_FROM)
            .uses(target, COPY_TO)
            .finish((source, target), move |pass| record::copy_image(pass, source, target))
    }

    /// Fills mips from tightly packed texels, the largest mip first and each with all its layers or
    /// planes. A mip starts at the next multiple of both its texel size and 4, counted from the
    /// first.
    pub fn copy_buffer_to_image(mut self, source: Buffer, target: Image) -> PassHandle {
        if self.frame.has_no_texels(target) {
            return self.handle();
        }
        let pass = self.on_queue_for_offset(source).uses(source, COPY_FROM).uses(target, COPY_TO);
        pass.finish((source, target), move |pass| {
            record::copy_buffer_to_image(pass, source, target, None)
        })
    }

    /// Copies mips to the start of `target`, packed in the same way. The rest keeps its
    /// contents.
    pub fn copy_image_to_buffer(self, source: Image, target: Buffer) -> PassHandle {
        if self.frame.has_no_texels(source) {
            return self.uses(target.range(..0), COPY_TO).handle();
        }
        let pass =
            self.on_queue_for_offset(target).whole_mips().copies_to_buffer(source.into(), target);
        pass.finish((source, target), move |pass| {
            record::copy_image_to_buffer(pass, source, target, None)
        })
    }

    /// Copies a rectangle of one mip to one of the same size, in all the layers or slices that the
    /// handles name. The two may lie apart in the same mip.
    ///
    /// The rectangles are [areas](Frame::area), so they can change without a new plan, and may be
    /// empty. That of the target says what becomes of the texels outside it.
    pub fn copy_image_rect(
        mut self,
        source: Image,
        from: AreaHandle,
        target: Image,
        to: AreaHandle,
    ) -> PassHandle {
        if self.frame.has_no_texels(source) && self.frame.has_no_texels(target) {
            return self.handle();
        }
        self.with(|pass| {
            pass.transfers_within(source, COPY_FROM, from).transfers_within(target, COPY_TO, to);
        })
        .finish((source, target), move |pass| {
            record::copy_image_rect(pass, (source, from), (target, to))
        })
    }

    /// Fills a [rectangle](Self::copy_image_rect) of one mip from its tightly packed texels.
    pub fn copy_buffer_to_image_rect(
        mut self,
        source: Buffer,
        target: Image,
        to: AreaHandle,
    ) -> PassHandle {
        if self.frame.has_no_texels(target) {
            return self.handle();
        }
        self.on_queue_for_offset(source)
            .uses(source, COPY_FROM)
            .with(|pass| _ = pass.transfers_within(target, COPY_TO, to))
            .finish((source, target), move |pass| {
                record::copy_buffer_to_image(pass, source, target, Some(to))
            })
    }

    /// Copies a [rectangle](Self::copy_image_rect) of one mip, tightly packed, to the start of
    /// `target`. The rest keeps its contents.
    pub fn copy_image_rect_to_buffer(
        self,
        source: Image,
        from: AreaHandle,
        target: Buffer,
    ) -> PassHandle {
        if self.frame.has_no_texels(source) {
            return self.uses(target.range(..0), COPY_TO).handle();
        }
        self.on_queue_for_offset(target)
            .with(|pass| _ = pass.transfers_within(source, COPY_FROM, from))
            .uses(target.maybe_undefined(), Access::TRANSFER_UPDATE.at(Stages::COPY))
            .finish((source, target), move |pass| {
                record::copy_image_to_buffer(pass, source, target, Some(from))
            })
    }

    /// Scales one mip onto another, converting between the images' own formats. A view in another
    /// format is an error, unless the result would be the same.
    pub fn blit(mut self, source: Image, target: Image, filter: vk::Filter) -> PassHandle {
        if self.frame.has_no_texels(source) && self.frame.has_no_texels(target) {
            return self.handle();
        }
        self.uses(source, BLIT_FROM)
            .uses(target, BLIT_TO)
            .finish((source, target, filter), move |pass| {
                record::blit(pass, source, target, filter)
            })
    }

    fn copies_to_buffer(self, source: Handle, target: Buffer) -> Self {
        let first = self.frame.graph().uses().len() as u32;
        let pass = self.uses(source, COPY_FROM).uses(target, COPY_TO);
        // A handle from another frame adds no use.
        if pass.frame.graph().uses().len() as u32 == first + 2 {
            pass.frame.declaration.copies_to_buffers.push([UseId(first), UseId(first + 1)]);
        }
        pass
    }

    /// A transfer queue copies texels only at buffer offsets that are multiples of 4.
    fn on_queue_for_offset(self, buffer: Buffer) -> Self {
        self.with(|pass| {
            let (graph, handle) = (pass.graph(), Handle::from(buffer));
            let part = graph.resource_of(&handle).map(|_| graph.part_of(&handle));
            let is_odd = matches!(part, Some(Part::Bytes(bytes)) if !bytes.start.is_multiple_of(4));
            if is_odd && pass.settings().queue == Queue::Transfer {
                pass.settings().queue = Queue::Graphics;
            }
        })
    }
}

impl<C, E: From<Error>> Frame<'_, C, E> {
    /// Whether it is an empty range within an image of this frame, at any size of that.
    fn has_no_texels(&self, image: Image) -> bool {
        let (graph, handle) = (self.graph(), Handle::from(image));
        let Some(id) = graph.resource_of(&handle) else { return false };
        // An image of relative size may have more mips by the time that the frame is prepared.
        let largest = Resource { mips: u32::BITS, ..*graph.resource(id) };
        let part = handle.span().within(&largest, Aspects::empty());
        part.is_empty() && Part::whole(&largest).contains(&part)
    }

    /// Adds a pass for each of the mips `1..mips`, which blits it from the one before. Formats that
    /// can't be filtered, such as depth and integers, take the nearest texel.
    pub fn mip_chain(&mut self, name: &str, image: Image, mips: u32) {
        if self.has_no_texels(image) {
            return;
        }
        for level in 1..mips.min(u32::BITS + 1) {
            let (source, target) = (image.mip(level - 1), image.mip(level));
            let pass = self.transfer(name).uses(source, BLIT_FROM).uses(target, BLIT_TO);
            pass.finish((source, target), move |pass| record::blit_mip(pass, source, target));
            self.declaration.edit().last_pass().extend_name(format_args!(" {level}"));
        }
    }
}
