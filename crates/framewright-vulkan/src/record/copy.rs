//! Records the ready-made copies between buffers and between whole mips, once they are known to be
//! valid.

use std::ops::Range;

use ash::vk;
use framewright_core::*;
use smallvec::SmallVec;

use super::lookup::ImageSlice;
use super::pass::Pass;
use crate::convert::ToVulkan;
use crate::error::Result;

pub(super) fn require(
    pass: &Pass<'_>,
    handle: impl Into<Handle>,
    holds: bool,
    why: &'static str,
) -> Result<()> {
    if holds { Ok(()) } else { Err(pass.error(&handle.into(), Problem::BadTransfer { why })) }
}

/// One side of a copy or a blit.
pub(super) fn side(pass: &Pass<'_>, image: Image) -> Result<ImageSlice> {
    let slice = pass.image(image)?;
    let sealed =
        pass.graph().resource(image.id()).image_flags.intersects(ImageFlags::SUBSAMPLED_EXT);
    require(pass, image, !sealed, "a subsampled image can't be copied or blitted; sample it")?;
    Ok(slice)
}

pub(super) fn one_mip(pass: &Pass<'_>, image: Image) -> Result<ImageSlice> {
    let slice = side(pass, image)?;
    require(pass, image, slice.range.level_count == 1, "a blit takes one mip; pick one")?;
    Ok(slice)
}

fn overlap(a: Range<u64>, b: Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

pub(super) const OVERLAPS: &str =
    "it overlaps the source; pick parts that lie apart, or go through another resource";

pub(super) fn require_apart(
    pass: &Pass<'_>,
    target: Image,
    from: &ImageSlice,
    to: &ImageSlice,
) -> Result<()> {
    require(pass, target, !share_subresources(from, to), OVERLAPS)
}

pub(super) fn share_subresources(from: &ImageSlice, to: &ImageSlice) -> bool {
    let run = |first: u32, count: u32| u64::from(first)..u64::from(first + count);
    let (a, b) = (from.range, to.range);
    from.handle == to.handle
        && overlap(run(a.base_mip_level, a.level_count), run(b.base_mip_level, b.level_count))
        && overlap(run(a.base_array_layer, a.layer_count), run(b.base_array_layer, b.layer_count))
}

pub(crate) fn copy_buffer(pass: &Pass<'_>, source: Buffer, target: Buffer) -> Result<()> {
    let (from, to) = (pass.buffer(source)?, pass.buffer(target)?);
    let size = from.size.min(to.size);
    if size == 0 {
        return Ok(());
    }
    let overlaps = from.handle == to.handle
        && overlap(from.offset..from.offset + size, to.offset..to.offset + size);
    require(pass, target, !overlaps, OVERLAPS)?;
    let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
    // SAFETY: both ranges are in bounds, apart, and ready for transfers.
    unsafe { pass.device().cmd_copy_buffer(pass.cmd(), from.handle, to.handle, &[region]) };
    Ok(())
}

/// What one region of a copy covers: an image's aspects, or one plane of a multi-planar image.
pub(super) struct CopiedPlane {
    pub subresource: vk::ImageSubresourceLayers,
    /// The format of its texels in a buffer.
    pub format: Format,
    pub extent: Extent,
}

/// The planes of the part's first mip.
pub(super) fn planes_of(image: &ImageSlice) -> SmallVec<[CopiedPlane; 3]> {
    use vk::ImageAspectFlags as Aspect;
    let (format, subresource) = (Format::from_vk(image.format), image.first_mip());
    let mut planes = SmallVec::new();
    for (plane, aspect_mask) in
        format.planes().iter().zip([Aspect::PLANE_0, Aspect::PLANE_1, Aspect::PLANE_2])
    {
        let [across, down] = plane.divisors.map(u32::from);
        planes.push(CopiedPlane {
            subresource: vk::ImageSubresourceLayers { aspect_mask, ..subresource },
            format: plane.format,
            extent: Extent::new(image.extent.width / across, image.extent.height / down),
        });
    }
    if planes.is_empty() {
        let format = format.packed(Aspects::from_vk(subresource.aspect_mask));
        planes.push(CopiedPlane { subresource, format, extent: image.extent });
    }
    planes
}

/// Whether `vkCmdCopyImage` takes the two formats: "Size Compatibility" in the specification.
fn are_size_compatible(a: Format, b: Format) -> bool {
    use FormatClass::{Compressed, Float, Sint, Uint};
    let is_color = |format: Format| matches!(format.class(), Float | Uint | Sint | Compressed);
    let is_alpha = |format: Format| format.compatibility_class() == "8-bit alpha";
    let both_compressed = a.class() == Compressed && b.class() == Compressed;
    a == b
        || (is_color(a) && is_color(b))
            && a.block_bytes() == b.block_bytes()
            && is_alpha(a) == is_alpha(b)
            && (!both_compressed || a.block_extent() == b.block_extent())
}

/// The blocks across and down, and the slices or layers. A copy turns the one into the other.
pub(super) fn blocks(image: &ImageSlice, extent: Extent) -> [u32; 3] {
    let [width, height, depth] = Format::from_vk(image.format).block_extent();
    [
        extent.width.div_ceil(width),
        extent.height.div_ceil(height),
        extent.depth.div_ceil(depth) * image.range.layer_count,
    ]
}

/// The two sides of a copy between images, if they match in all but their sizes.
pub(super) fn matching_sides(
    pass: &Pass<'_>,
    source: Image,
    target: Image,
) -> Result<[ImageSlice; 2]> {
    let (from, to) = (side(pass, source)?, side(pass, target)?);
    let [first, second] = [source, target].map(|image| pass.graph().resource(image.id()));
    let why = "it differs from the source in its texels; blit it between plain colour formats of \
               one kind, and otherwise convert it in a shader";
    require(pass, target, are_size_compatible(first.format, second.format), why)?;
    let why = "it differs from the source in its aspects; pick the same with `aspects`";
    require(pass, target, from.range.aspect_mask == to.range.aspect_mask, why)?;
    let layers_fit = from.range.layer_count == to.range.layer_count
        || [first.shape, second.shape].contains(&Shape::Image3d);
    let why = "it has another number of layers than the source; pick as many of each";
    require(pass, target, layers_fit, why)?;
    require(
        pass,
        target,
        from.samples == to.samples,
        "its samples differ from the source's; resolve in a raster pass",
    )?;
    let shapes_fit = (first.shape == Shape::Image1d) == (second.shape == Shape::Image1d);
    require(pass, target, shapes_fit, "a 1D image is copied only to another; blit it")?;
    let mips_fit = from.range.level_count == to.range.level_count;
    require(
        pass,
        target,
        mips_fit,
        "it has another number of mips than the source; pick one mip of each",
    )?;
    Ok([from, to])
}

pub(crate) fn copy_image(pass: &Pass<'_>, source: Image, target: Image) -> Result<()> {
    let [from, to] = matching_sides(pass, source, target)?;
    let [first, second] = [source, target].map(|image| pass.graph().resource(image.id()));
    require_apart(pass, target, &from, &to)?;

    let mut regions = SmallVec::<[vk::ImageCopy; 4]>::new();
    for level in 0..from.range.level_count {
        let same_size = blocks(&from, from.extent.mip(level)) == blocks(&to, to.extent.mip(level));
        // Between two compressed images the extent counts texels on both sides.
        let in_texels = first.format.block_extent() == second.format.block_extent();
        let flat = |extent: Extent| Extent { depth: 1, ..extent.mip(level) };
        let fits = same_size && (!in_texels || flat(from.extent) == flat(to.extent));
        let why = "it differs from the source in size; make them equal, or blit it if it is \
                   neither compressed nor multisampled";
        require(pass, target, fits, why)?;
        for (read, written) in planes_of(&from).iter().zip(planes_of(&to)) {
            let mut extent = read.extent.mip(level);
            if first.shape == Shape::Image2d && second.shape == Shape::Image3d {
                extent.depth = from.range.layer_count;
            }
            let region = vk::ImageCopy::default()
                .src_subresource(read.subresource.mip_level(read.subresource.mip_level + level))
                .dst_subresource(
                    written.subresource.mip_level(written.subresource.mip_level + level),
                );
            regions.push(region.extent(extent.to_vk()));
        }
    }
    // SAFETY: the two match, lie apart, and are in the layouts given.
    unsafe {
        pass.device().cmd_copy_image(
            pass.cmd(),
            from.handle,
            from.layout,
            to.handle,
            to.layout,
            &regions,
        )
    };
    Ok(())
}
