//! Clears, fills, copies and blits.

use ash::vk::{
    self, AccessFlags2, FormatFeatureFlags, ImageAspectFlags as Aspect, ImageLayout,
    PipelineStageFlags2 as Stage, QueueFlags,
};

use super::commands::CommandBuffer;
use super::{Device, Outcome};
use crate::machine::{Effect, Op, Touch};
use crate::pointers::{In, slice};
use crate::region::each_aspect;
use crate::{Command, Content, Region, format};

/// One end of a transfer, with the layout claimed for an image.
type End = (Region, Option<ImageLayout>);

/// The accesses of one transfer command.
struct Transfer {
    name: &'static str,
    stage: Stage,
    touches: Vec<Touch>,
}

impl Transfer {
    fn touch(&mut self, (region, layout): End, access: AccessFlags2, effect: Effect) {
        self.touches.push(Touch {
            layout,
            effect,
            ..Touch::new(self.name, region, self.stage, access)
        });
    }

    fn write(&mut self, to: End, content: Content) {
        self.touch(to, AccessFlags2::TRANSFER_WRITE, Effect::Set(content));
    }

    fn copy(&mut self, from: End, to: End) {
        let effect = Effect::CopyFrom(from.0.clone());
        self.touch(from, AccessFlags2::TRANSFER_READ, Effect::Keep);
        self.touch(to, AccessFlags2::TRANSFER_WRITE, effect);
    }
}

fn corners(offset: vk::Offset3D, extent: vk::Extent3D) -> [vk::Offset3D; 2] {
    let end = |start: i32, size: u32| start.saturating_add_unsigned(size);
    [
        offset,
        vk::Offset3D {
            x: end(offset.x, extent.width),
            y: end(offset.y, extent.height),
            z: end(offset.z, extent.depth),
        },
    ]
}

/// Whether a copy within one image writes a texel that it reads.
fn overlaps_itself(copy: &vk::ImageCopy) -> bool {
    let (from, to) = (copy.src_subresource, copy.dst_subresource);
    from.mip_level == to.mip_level
        && from.base_array_layer.abs_diff(to.base_array_layer) < from.layer_count
        && copy.src_offset.x.abs_diff(copy.dst_offset.x) < copy.extent.width
        && copy.src_offset.y.abs_diff(copy.dst_offset.y) < copy.extent.height
        && copy.src_offset.z.abs_diff(copy.dst_offset.z) < copy.extent.depth
}

impl Device {
    fn transfer(
        &mut self,
        handle: vk::CommandBuffer,
        name: &'static str,
        stage: Stage,
        describe: impl FnOnce(&Self, &CommandBuffer, &mut Transfer) -> Outcome,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            cmd.require_outside_rendering()?;
            let mut transfer = Transfer { name, stage, touches: Vec::new() };
            describe(device, cmd, &mut transfer)?;
            ensure!(!transfer.touches.is_empty(), InvalidParameter, "there is no region");
            for touch in &transfer.touches {
                device.use_for(cmd, touch, None)?;
                match &touch.effect {
                    Effect::Keep => {}
                    Effect::CopyFrom(from) => cmd
                        .log(|| Command::Transfer(name, Some(from.clone()), touch.region.clone())),
                    _ => cmd.log(|| Command::Transfer(name, None, touch.region.clone())),
                }
            }
            cmd.ops.push(Op::Touch(transfer.touches));
            Ok(())
        })
    }

    fn buffer_end(&self, buffer: vk::Buffer, offset: u64, size: u64) -> Outcome<End> {
        Ok((self.buffer_region(buffer, offset, size)?, None))
    }

    fn image_end(
        &self,
        handle: vk::Image,
        layout: ImageLayout,
        part: vk::ImageSubresourceLayers,
        corners: [vk::Offset3D; 2],
    ) -> Outcome<End> {
        let range = vk::ImageSubresourceRange {
            aspect_mask: part.aspect_mask,
            base_mip_level: part.mip_level,
            level_count: 1,
            base_array_layer: part.base_array_layer,
            layer_count: part.layer_count,
        };
        let region = self.image_region(handle, &range)?;
        let extent = self.images.get(handle)?.mip_extent(part.mip_level);
        let inside = |corner: &vk::Offset3D| {
            [corner.x, corner.y, corner.z]
                .iter()
                .zip(extent)
                .all(|(at, size)| (0..=size as i32).contains(at))
        };
        ensure!(
            corners.iter().all(inside),
            Range,
            "{corners:?} is outside mip {} of {}",
            part.mip_level,
            self.name(handle)
        );
        Ok((region, Some(layout)))
    }

    /// A copy's box must suit the queue's `minImageTransferGranularity`, which counts blocks.
    fn check_granularity(
        &self,
        cmd: &CommandBuffer,
        handle: vk::Image,
        mip: u32,
        [start, end]: [vk::Offset3D; 2],
    ) -> Outcome {
        let (image, unit) = (
            self.images.get(handle)?,
            self.profile.families[cmd.family as usize].transfer_granularity,
        );
        let edge = format::block(image.format).map_or(1, |block| block.1);
        let axes = [
            (start.x, end.x, unit.width * edge),
            (start.y, end.y, unit.height * edge),
            (start.z, end.z, unit.depth),
        ];
        for ((start, end, unit), size) in axes.into_iter().zip(image.mip_extent(mip)) {
            // Only zero is a multiple of zero, the granularity of a queue that copies whole mips
            // alone.
            let (start, end) = (start as u32, end as u32);
            ensure!(
                start.is_multiple_of(unit) && (end.is_multiple_of(unit) || end == size),
                QueueCapability,
                "family {} cannot copy texels {start}..{end} of {}",
                cmd.family,
                self.name(handle)
            );
        }
        Ok(())
    }

    pub unsafe fn cmd_clear_color_image(
        &mut self,
        handle: vk::CommandBuffer,
        image: vk::Image,
        layout: ImageLayout,
        color: In<vk::ClearColorValue>,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) -> Outcome {
        // SAFETY: the array has `count` items, and every member of the union is four words.
        let (ranges, words) = unsafe { (slice(ranges, count), color.uint32) };
        self.transfer(handle, "vkCmdClearColorImage", Stage::CLEAR, |device, cmd, transfer| {
            cmd.require_queue(QueueFlags::GRAPHICS | QueueFlags::COMPUTE)?;
            let format = device.images.get(image)?.format;
            let plain_color = format::aspects(format) == Aspect::COLOR
                && format::block(format).is_some_and(|(_, edge)| edge == 1);
            ensure!(
                plain_color,
                Usage,
                "{} ({format:?}) cannot be cleared to a colour",
                device.name(image)
            );
            for range in ranges {
                transfer.write(
                    (device.image_region(image, range)?, Some(layout)),
                    Content::Cleared(words),
                );
            }
            Ok(())
        })
    }

    pub unsafe fn cmd_clear_depth_stencil_image(
        &mut self,
        handle: vk::CommandBuffer,
        image: vk::Image,
        layout: ImageLayout,
        value: In<vk::ClearDepthStencilValue>,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) -> Outcome {
        self.transfer(
            handle,
            "vkCmdClearDepthStencilImage",
            Stage::CLEAR,
            |device, cmd, transfer| {
                cmd.require_queue(QueueFlags::GRAPHICS)?;
                ensure!(
                    device.images.get(image)?.aspects() != Aspect::COLOR,
                    Usage,
                    "{} has no depth or stencil",
                    device.name(image)
                );
                // SAFETY: the array has `count` items.
                for range in unsafe { slice(ranges, count) } {
                    let region = device.image_region(image, range)?;
                    for aspect in each_aspect(range.aspect_mask) {
                        let word = if aspect == Aspect::DEPTH {
                            value.depth.to_bits()
                        } else {
                            value.stencil
                        };
                        transfer.write(
                            (region.with_aspects(aspect), Some(layout)),
                            Content::Cleared([word, 0, 0, 0]),
                        );
                    }
                }
                Ok(())
            },
        )
    }

    pub fn cmd_fill_buffer(
        &mut self,
        handle: vk::CommandBuffer,
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        word: u32,
    ) -> Outcome {
        self.transfer(handle, "vkCmdFillBuffer", Stage::CLEAR, |device, _, transfer| {
            let size = if size == vk::WHOLE_SIZE {
                device.buffers.get(buffer)?.size.saturating_sub(offset) & !3
            } else {
                size
            };
            ensure!(
                (offset | size) & 3 == 0,
                Range,
                "offset {offset} and size {size} must be multiples of 4"
            );
            transfer
                .write(device.buffer_end(buffer, offset, size)?, Content::Cleared([word, 0, 0, 0]));
            Ok(())
        })
    }

    pub fn cmd_update_buffer(
        &mut self,
        handle: vk::CommandBuffer,
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        _data: *const u8,
    ) -> Outcome {
        self.transfer(handle, "vkCmdUpdateBuffer", Stage::CLEAR, |device, _, transfer| {
            ensure!(
                (offset | size) & 3 == 0 && size <= 65536,
                Range,
                "offset {offset} and size {size} must be multiples of 4, and the size at most 65536"
            );
            transfer.write(device.buffer_end(buffer, offset, size)?, Content::Untagged);
            Ok(())
        })
    }

    pub unsafe fn cmd_copy_buffer(
        &mut self,
        handle: vk::CommandBuffer,
        src: vk::Buffer,
        dst: vk::Buffer,
        count: u32,
        copies: *const vk::BufferCopy,
    ) -> Outcome {
        // SAFETY: the array has `count` items.
        let copies = unsafe { slice(copies, count) };
        self.transfer(handle, "vkCmdCopyBuffer", Stage::COPY, |device, _, transfer| {
            for copy in copies {
                transfer.copy(
                    device.buffer_end(src, copy.src_offset, copy.size)?,
                    device.buffer_end(dst, copy.dst_offset, copy.size)?,
                );
                let overlaps = |other: &vk::BufferCopy| {
                    other.dst_offset < copy.src_offset.saturating_add(copy.size)
                        && copy.src_offset < other.dst_offset.saturating_add(other.size)
                };
                ensure!(
                    src != dst || !copies.iter().any(overlaps),
                    Range,
                    "source and destination overlap in {}",
                    device.name(src)
                );
            }
            Ok(())
        })
    }

    #[expect(clippy::too_many_arguments, reason = "the parameters of the Vulkan command")]
    pub unsafe fn cmd_copy_image(
        &mut self,
        handle: vk::CommandBuffer,
        src: vk::Image,
        src_layout: ImageLayout,
        dst: vk::Image,
        dst_layout: ImageLayout,
        count: u32,
        copies: *const vk::ImageCopy,
    ) -> Outcome {
        self.transfer(handle, "vkCmdCopyImage", Stage::COPY, |device, cmd, transfer| {
            let (from, to) = (device.images.get(src)?, device.images.get(dst)?);
            let [(from_bytes, from_edge), (to_bytes, to_edge)] =
                [from, to].map(|image| format::block(image.format).unwrap_or((0, 1)));
            let both_color = from.aspects() | to.aspects() == Aspect::COLOR;
            let compatible = from.samples == to.samples
                && (from.format == to.format || both_color && from_bytes == to_bytes);
            ensure!(
                compatible,
                Usage,
                "{} and {} differ in texel size or samples",
                device.name(src),
                device.name(dst)
            );
            // SAFETY: the array has `count` items.
            for copy in unsafe { slice(copies, count) } {
                // The extent is in source texels, and its depth counts layers of a flat image.
                let end = |handle,
                           layout,
                           part: vk::ImageSubresourceLayers,
                           offset: vk::Offset3D,
                           edge: u32| {
                    let image = device.images.get(handle)?;
                    let [width, height, _] = image.mip_extent(part.mip_level);
                    // The last block may reach past the edge of its mip.
                    let scale =
                        |size: u32, start: i32, limit: u32| match size.div_ceil(from_edge) * edge {
                            _ if edge == from_edge => size,
                            texels if start as u32 + texels == limit.next_multiple_of(edge) => {
                                limit - start as u32
                            }
                            texels => texels,
                        };
                    let extent = vk::Extent3D {
                        width: scale(copy.extent.width, offset.x, width),
                        height: scale(copy.extent.height, offset.y, height),
                        depth: if image.kind == vk::ImageType::TYPE_3D {
                            copy.extent.depth
                        } else {
                            1
                        },
                    };
                    let end = device.image_end(handle, layout, part, corners(offset, extent))?;
                    device
                        .check_granularity(cmd, handle, part.mip_level, corners(offset, extent))
                        .map(|()| end)
                };
                transfer.copy(
                    end(src, src_layout, copy.src_subresource, copy.src_offset, from_edge)?,
                    end(dst, dst_layout, copy.dst_subresource, copy.dst_offset, to_edge)?,
                );
                ensure!(
                    src != dst || !overlaps_itself(copy),
                    Range,
                    "source and destination overlap in {}",
                    device.name(src)
                );
            }
            Ok(())
        })
    }

    #[expect(clippy::too_many_arguments, reason = "the parameters of the Vulkan command")]
    pub unsafe fn cmd_blit_image(
        &mut self,
        handle: vk::CommandBuffer,
        src: vk::Image,
        src_layout: ImageLayout,
        dst: vk::Image,
        dst_layout: ImageLayout,
        count: u32,
        blits: *const vk::ImageBlit,
        filter: vk::Filter,
    ) -> Outcome {
        self.transfer(handle, "vkCmdBlitImage", Stage::BLIT, |device, cmd, transfer| {
            cmd.require_queue(QueueFlags::GRAPHICS)?;
            let (from, to) = (device.images.get(src)?, device.images.get(dst)?);
            let (both_color, integer) =
                (from.aspects() | to.aspects() == Aspect::COLOR, format::is_integer(from.format));
            let possible = (from.samples | to.samples) == vk::SampleCountFlags::TYPE_1
                && device.format_features(to.format).contains(FormatFeatureFlags::BLIT_DST)
                && (from.format == to.format
                    || both_color && integer == format::is_integer(to.format))
                && (filter == vk::Filter::NEAREST || both_color && !integer);
            ensure!(
                possible,
                Usage,
                "{} cannot be blitted to {} with {filter:?}",
                device.name(src),
                device.name(dst)
            );
            // SAFETY: the array has `count` items.
            for blit in unsafe { slice(blits, count) } {
                let same_aspects =
                    blit.src_subresource.aspect_mask == blit.dst_subresource.aspect_mask;
                ensure!(same_aspects, Range, "a blit needs the same aspects on both sides");
                transfer.copy(
                    device.image_end(src, src_layout, blit.src_subresource, blit.src_offsets)?,
                    device.image_end(dst, dst_layout, blit.dst_subresource, blit.dst_offsets)?,
                );
            }
            Ok(())
        })
    }

    /// The buffer end and the image end of a copy ("Copying Data Between Buffers and Images").
    fn buffer_image_ends(
        &self,
        cmd: &CommandBuffer,
        buffer: vk::Buffer,
        handle: vk::Image,
        layout: ImageLayout,
        copy: &vk::BufferImageCopy,
    ) -> Outcome<(End, End)> {
        let (image, aspect, extent) =
            (self.images.get(handle)?, copy.image_subresource.aspect_mask, copy.image_extent);
        let image_end = self.image_end(
            handle,
            layout,
            copy.image_subresource,
            corners(copy.image_offset, extent),
        )?;
        self.check_granularity(
            cmd,
            handle,
            copy.image_subresource.mip_level,
            corners(copy.image_offset, extent),
        )?;
        ensure!(
            image.samples.as_raw() == 1 && aspect.as_raw().is_power_of_two(),
            Usage,
            "a buffer copy takes one aspect and one sample of {}",
            self.name(handle)
        );
        ensure!(
            extent.width.min(extent.height).min(extent.depth) > 0,
            Range,
            "the extent is empty"
        );
        let (block_bytes, edge) = format::buffer_block(image.format, aspect).unwrap_or((1, 1));
        if aspect != Aspect::COLOR {
            cmd.require_queue(QueueFlags::GRAPHICS)?;
        }
        let transfer_only =
            !cmd.capabilities.intersects(QueueFlags::GRAPHICS | QueueFlags::COMPUTE);
        let offset = copy.buffer_offset;
        let aligned = offset.is_multiple_of(block_bytes)
            && (offset & 3 == 0 || aspect == Aspect::COLOR && !transfer_only);
        ensure!(
            aligned,
            Range,
            "buffer offset {offset} is not aligned for {:?} on this queue",
            image.format
        );
        let pitch_fits = |pitch: u32, size: u32| pitch == 0 || pitch >= size;
        ensure!(
            pitch_fits(copy.buffer_row_length, extent.width)
                && pitch_fits(copy.buffer_image_height, extent.height),
            Range,
            "the buffer's rows or slices are smaller than the extent"
        );

        let blocks = |texels: u32| u64::from(texels.div_ceil(edge));
        let row = blocks(copy.buffer_row_length.max(extent.width));
        let slice = row * blocks(copy.buffer_image_height.max(extent.height));
        let slices = u64::from(extent.depth)
            * u64::from(copy.image_subresource.layer_count.min(image.layers));
        let size =
            ((slices - 1) * slice + (blocks(extent.height) - 1) * row + blocks(extent.width))
                * block_bytes;
        Ok((self.buffer_end(buffer, offset, size)?, image_end))
    }

    pub unsafe fn cmd_copy_buffer_to_image(
        &mut self,
        handle: vk::CommandBuffer,
        buffer: vk::Buffer,
        image: vk::Image,
        layout: ImageLayout,
        count: u32,
        copies: *const vk::BufferImageCopy,
    ) -> Outcome {
        self.transfer(handle, "vkCmdCopyBufferToImage", Stage::COPY, |device, cmd, transfer| {
            // SAFETY: the array has `count` items.
            for copy in unsafe { slice(copies, count) } {
                let (from, to) = device.buffer_image_ends(cmd, buffer, image, layout, copy)?;
                transfer.copy(from, to);
            }
            Ok(())
        })
    }

    pub unsafe fn cmd_copy_image_to_buffer(
        &mut self,
        handle: vk::CommandBuffer,
        image: vk::Image,
        layout: ImageLayout,
        buffer: vk::Buffer,
        count: u32,
        copies: *const vk::BufferImageCopy,
    ) -> Outcome {
        self.transfer(handle, "vkCmdCopyImageToBuffer", Stage::COPY, |device, cmd, transfer| {
            // SAFETY: the array has `count` items.
            for copy in unsafe { slice(copies, count) } {
                let (to, from) = device.buffer_image_ends(cmd, buffer, image, layout, copy)?;
                transfer.copy(from, to);
            }
            Ok(())
        })
    }
}
