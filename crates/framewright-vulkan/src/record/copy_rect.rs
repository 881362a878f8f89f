//! Records the ready-made copy of a rectangle. Rectangles are no part of a plan, so they are
//! checked each time.

use ash::vk;
use framewright_core::*;

use super::copy::{OVERLAPS, blocks, matching_sides, require, share_subresources};
use super::lookup::ImageSlice;
use super::pass::Pass;
use crate::convert::ToVulkan;
use crate::error::Result;

/// A rectangle of one mip, through all its slices.
pub(super) struct Cut {
    pub offset: vk::Offset3D,
    pub extent: Extent,
}

impl Cut {
    fn meets(&self, other: &Self) -> bool {
        let meet = |a: i32, a_size: u32, b: i32, b_size: u32| {
            a < b + b_size as i32 && b < a + a_size as i32
        };
        meet(self.offset.x, self.extent.width, other.offset.x, other.extent.width)
            && meet(self.offset.y, self.extent.height, other.offset.y, other.extent.height)
    }
}

/// Where `area` is now, if a copy can take that of `mip`.
pub(super) fn cut(
    pass: &Pass<'_>,
    image: Image,
    mip: &ImageSlice,
    area: AreaHandle,
) -> Result<Cut> {
    let Some(Rect { origin, size }) = pass.graph().rect_of(area) else {
        return Err(pass.error(&image.into(), Problem::Undeclared));
    };
    let format = Format::from_vk(mip.format);
    let why = "a YCbCr image is copied whole; copy it without an area";
    require(pass, image, format.class() != FormatClass::Ycbcr, why)?;
    for (axis, side) in [mip.extent.width, mip.extent.height].into_iter().enumerate() {
        let (start, end) = (origin[axis], origin[axis].saturating_add(size[axis]));
        require(pass, image, end <= side, "the area reaches outside the mip; move or shrink it")?;
        let block = format.block_extent()[axis];
        let is_aligned = start.is_multiple_of(block) && (end.is_multiple_of(block) || end == side);
        let why = "the area cuts through compressed blocks; align it to them, or to the mip's edge";
        require(pass, image, is_aligned, why)?;
    }
    Ok(Cut {
        offset: vk::Offset3D { x: origin[0] as i32, y: origin[1] as i32, z: 0 },
        extent: Extent { width: size[0], height: size[1], ..mip.extent },
    })
}

pub(crate) fn copy_image_rect(
    pass: &Pass<'_>,
    (source, source_area): (Image, AreaHandle),
    (target, target_area): (Image, AreaHandle),
) -> Result<()> {
    let [from, to] = matching_sides(pass, source, target)?;
    let (read, written) =
        (cut(pass, source, &from, source_area)?, cut(pass, target, &to, target_area)?);
    let [first, second] = [source, target].map(|image| pass.graph().resource(image.id()));
    // Between two compressed images the extent counts texels on both sides.
    let in_texels = first.format.block_extent() == second.format.block_extent();
    let flat = |cut: &Cut| [cut.extent.width, cut.extent.height];
    let fits = blocks(&from, read.extent) == blocks(&to, written.extent)
        && (!in_texels || flat(&read) == flat(&written));
    let why = "its area or its layers differ from the source's in size; make them equal";
    require(pass, target, fits, why)?;
    if flat(&read).contains(&0) {
        return Ok(());
    }
    require(pass, target, !(share_subresources(&from, &to) && read.meets(&written)), OVERLAPS)?;

    let mut extent = read.extent;
    if first.shape == Shape::Image2d && second.shape == Shape::Image3d {
        extent.depth = from.range.layer_count;
    }
    let regions = [vk::ImageCopy {
        src_subresource: from.first_mip(),
        src_offset: read.offset,
        dst_subresource: to.first_mip(),
        dst_offset: written.offset,
        extent: extent.to_vk(),
    }];
    let (device, cmd) = (pass.device(), pass.cmd());
    // SAFETY: the two match, are in bounds, lie apart, and are in the layouts given.
    unsafe { device.cmd_copy_image(cmd, from.handle, from.layout, to.handle, to.layout, &regions) };
    Ok(())
}
