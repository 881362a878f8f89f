//! Records the ready-made blits, once they are known to be valid.

use ash::vk::{self, FormatFeatureFlags as Feature};
use framewright_core::*;

use super::copy::{one_mip, require, require_apart};
use super::pass::Pass;
use crate::convert::ToVulkan;
use crate::error::Result;

/// Blits with the linear filter where the format has it, and otherwise takes the nearest texel.
pub(crate) fn blit_mip(pass: &Pass<'_>, source: Image, target: Image) -> Result<()> {
    let format = pass.image(source)?.format;
    let filters = Format::from_vk(format).aspects() == Aspects::COLOR
        && pass.gpu.format_features(format).contains(Feature::SAMPLED_IMAGE_FILTER_LINEAR);
    blit(pass, source, target, if filters { vk::Filter::LINEAR } else { vk::Filter::NEAREST })
}

pub(crate) fn blit(
    pass: &Pass<'_>,
    source: Image,
    target: Image,
    filter: vk::Filter,
) -> Result<()> {
    let (from, to) = (one_mip(pass, source)?, one_mip(pass, target)?);
    let formats = [from.format, to.format].map(Format::from_vk);
    let [read, written] = formats.map(|format| match format.class() {
        FormatClass::Compressed => FormatClass::Float,
        class => class,
    });
    let is_color = formats[0].aspects() == Aspects::COLOR;
    require(pass, source, read != FormatClass::Ycbcr, "a YCbCr image can't be blitted; sample it")?;
    let alike = read == written && (is_color || from.format == to.format);
    require(
        pass,
        target,
        alike,
        "a blit needs the same kind of texel on both sides, and for depth the same format",
    )?;
    let same_aspects = from.range.aspect_mask == to.range.aspect_mask;
    require(
        pass,
        target,
        same_aspects,
        "a blit needs the same aspects on both sides; pick them with `aspects`",
    )?;
    let fit = from.range.layer_count == to.range.layer_count && from.samples.max(to.samples) == 1;
    require(pass, target, fit, "a blit needs one sample and equal layers on both sides")?;
    require_apart(pass, target, &from, &to)?;

    let filtering = match filter {
        vk::Filter::NEAREST => Some(Feature::empty()),
        vk::Filter::LINEAR if is_color => Some(Feature::SAMPLED_IMAGE_FILTER_LINEAR),
        vk::Filter::CUBIC_EXT if is_color && has_cubic_filter(pass, source) => {
            Some(Feature::SAMPLED_IMAGE_FILTER_CUBIC_EXT)
        }
        _ => None,
    };
    let [readable, writable] =
        [from.format, to.format].map(|format| pass.gpu.format_features(format));
    require(
        pass,
        source,
        readable.contains(Feature::BLIT_SRC),
        "the device can't blit from its format",
    )?;
    require(
        pass,
        target,
        writable.contains(Feature::BLIT_DST),
        "the device can't blit to its format",
    )?;
    let filters = filtering.is_some_and(|feature| readable.contains(feature));
    require(
        pass,
        source,
        filters,
        "the device can't blit from its format with this filter; use NEAREST",
    )?;
    check_views(pass, [source, target], formats, filter)?;

    let corners = |Extent { width, height, depth }| {
        [
            vk::Offset3D::default(),
            vk::Offset3D { x: width as i32, y: height as i32, z: depth as i32 },
        ]
    };
    let region = vk::ImageBlit {
        src_subresource: from.first_mip(),
        src_offsets: corners(from.extent),
        dst_subresource: to.first_mip(),
        dst_offsets: corners(to.extent),
    };
    let (device, cmd) = (pass.device(), pass.cmd());
    // SAFETY: the formats allow it, and the images lie apart, in the layouts given.
    unsafe {
        device.cmd_blit_image(
            cmd,
            from.handle,
            from.layout,
            to.handle,
            to.layout,
            &[region],
            filter,
        )
    };
    Ok(())
}

fn has_cubic_filter(pass: &Pass<'_>, source: Image) -> bool {
    pass.gpu.support.provides(&["VK_EXT_filter_cubic", "VK_IMG_filter_cubic"])
        && pass.graph().resource(source.id()).shape == Shape::Image2d
}

/// Vulkan blits in the images' own formats. Other views come to the same only where texels are
/// moved and not changed: with no filtering, and the same encoding on both sides.
fn check_views(
    pass: &Pass<'_>,
    images: [Image; 2],
    own: [Format; 2],
    filter: vk::Filter,
) -> Result<()> {
    let seen = [0, 1].map(|side| Handle::from(images[side]).view().0.of(own[side]));
    let Some(side) = (0..2).find(|&side| seen[side] != Some(own[side])) else { return Ok(()) };
    let is_twin =
        [ViewFormat::Srgb, ViewFormat::Unorm].iter().any(|twin| twin.of(own[0]) == seen[0]);
    let only_moves =
        filter == vk::Filter::NEAREST && own[0] == own[1] && seen[0] == seen[1] && is_twin;
    let why = "a blit works in the image's own format, not in a view's; create the image in the \
               format to blit in, and view it as the other elsewhere";
    require(pass, images[side], only_moves, why)
}
