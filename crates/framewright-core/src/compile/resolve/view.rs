//! The part of its resource that a use sees, and in which format.

use super::validate::{at_most, check_format, in_bounds};
use super::{Resolved, Subject};
use crate::graph::{Binding, Planes};
use crate::{
    Aspects, Channel, Components, Effect, Format, PackedViewFormat, Part, Problem, Resource, Role,
    Shape, Span, Use, ViewFormat, ViewKind,
};

/// Whether a use sees all of its resource just as it is. Most do.
#[inline]
pub(super) fn is_whole(declared: &Use, subject: &Subject<'_>) -> bool {
    declared.span == Span::WHOLE
        && declared.aspects.is_empty()
        && declared.view_kind == ViewKind::Plain
        && declared.view_format == PackedViewFormat::OWN
        && declared.components() == Components::PLAIN
        && declared.area_index().is_none()
        && subject.planes == Planes::FIRST
}

/// Gives any other use its part and its format.
#[inline(never)]
pub(super) fn narrow(
    declared: &Use,
    subject: &Subject<'_>,
    used: &mut Resolved,
) -> Result<(), Problem> {
    let resource = subject.resource;
    let is_descriptor = declared.role.binding() == Binding::Descriptor && resource.is_image();
    let mut aspects = declared.aspects;
    // A descriptor shows one aspect (VUID-VkDescriptorImageInfo-imageView-01976).
    if aspects.is_empty() {
        let has_two = subject.planes == Planes::all();
        aspects = if is_descriptor && has_two { Aspects::DEPTH } else { subject.aspects };
    }
    let mut part = declared.subresources().within(resource, aspects);
    if !subject.whole.contains(&part) {
        return Err(Problem::OutOfBounds { whole: subject.whole.clone() });
    }
    used.is_empty = part.is_empty();
    if resource.is_image() && used.is_empty {
        if !is_descriptor || declared.effect != Effect::Read {
            return Err(Problem::EmptyPart);
        }
        // A view can't be empty, so the shader is given one that it has no reason to read.
        let layers = if declared.view_kind == ViewKind::Cube { 6 } else { 1 };
        part = Part::Texels { aspects: part.aspects(), mips: 0..1, layers: 0..layers };
        in_bounds(resource, &part)?;
    }
    if is_descriptor && aspects.contains(Aspects::DEPTH | Aspects::STENCIL) {
        let why = "a shader sees one aspect at a time; use depth and stencil apart";
        return Err(Problem::BadView { why });
    }
    if declared.view_kind != ViewKind::Plain {
        check_view_kind(declared, resource, &part)?;
    }
    let mut own = resource.format;
    if declared.components() != Components::PLAIN {
        own = check_components(declared, resource)?;
    }
    if declared.area_index().is_some() && part.mips_and_layers().0.len() > 1 {
        return Err(Problem::BadTransfer { why: "a rectangle is of one mip; pick one" });
    }
    used.view_format = match declared.view_format.get() {
        ViewFormat::Own => own,
        ViewFormat::Other(view) if view.holds_blocks_of(own) => {
            check_block_view(declared, &part)?;
            view
        }
        other => other_format(other, own)?,
    };
    used.slices = declared.slices_of(resource).unwrap_or_default();
    used.planes = part.planes(subject.planes);
    used.part = part;
    Ok(())
}

/// Gives the format of the plane, or else the image's.
#[cold]
fn check_components(declared: &Use, resource: &Resource) -> Result<Format, Problem> {
    let components = declared.components();
    let (plane, swizzle) = (components.plane_of(resource.format), components.swizzle());
    let why = if components.plane().is_some() && plane.is_none() {
        "its format has no such plane; count a multi-planar format's planes from 0"
    } else if swizzle.is_some() && declared.role != Role::Sampled {
        "a swizzle is only for sampling; use the plain handle here"
    } else if swizzle.is_some_and(|channels| channels.contains(&Channel::One))
        && resource.aspects() != Aspects::COLOR
    {
        "Vulkan leaves `Channel::One` undefined for depth and stencil; set it in the shader"
    } else {
        return Ok(plane.map_or(resource.format, |plane| plane.format));
    };
    Err(Problem::BadView { why })
}

/// VUID-VkImageViewCreateInfo-image-07072, and -09487, which few devices lift.
#[cold]
fn check_block_view(declared: &Use, part: &Part) -> Result<(), Problem> {
    let (mips, layers) = part.mips_and_layers();
    if declared.role != Role::Transfer && (mips.len() > 1 || layers.len() > 1) {
        let why = "an uncompressed view of compressed blocks is one mip and one layer; pick those";
        return Err(Problem::BadView { why });
    }
    Ok(())
}

#[cold]
fn check_slices(declared: &Use, resource: &Resource, part: &Part) -> Result<(), Problem> {
    let slices = declared.slices_of(resource).unwrap_or_default();
    let depth = resource.extent.mip(part.mips_and_layers().0.start).depth;
    let why = if resource.shape != Shape::Image3d {
        "only a 3D image has slices; pick layers of an array"
    } else if !declared.role.is_attachment() || resource.aspects() != Aspects::COLOR {
        "slices are only for colour attachments; use the whole mip here"
    } else if slices.is_empty() {
        "it names no slice of its mip; pick at least one"
    } else {
        return at_most("slices", slices.end.into(), depth.into());
    };
    Err(Problem::BadView { why })
}

fn check_view_kind(declared: &Use, resource: &Resource, part: &Part) -> Result<(), Problem> {
    if declared.view_kind == ViewKind::Slices {
        return check_slices(declared, resource, part);
    }
    let is_square =
        resource.shape == Shape::Image2d && resource.extent.width == resource.extent.height;
    let (_, layers) = part.mips_and_layers();
    let can_be_cubes = is_square && resource.samples == 1 && layers.len().is_multiple_of(6);
    let why = if declared.view_kind == ViewKind::Cube
        && (!can_be_cubes || declared.role.is_attachment())
    {
        "a cube view is for shaders, and needs square layers in a multiple of six"
    } else if resource.shape == Shape::Image3d {
        "a 3D image has no array view"
    } else {
        return Ok(());
    };
    Err(Problem::BadView { why })
}

#[cold]
fn other_format(wanted: ViewFormat, own: Format) -> Result<Format, Problem> {
    let view =
        wanted.of(own).ok_or(Problem::BadView { why: "its format has no sRGB and UNORM pair" })?;
    check_format(view)?;
    if own.is_compatible_with(view) {
        Ok(view)
    } else {
        Err(Problem::IncompatibleView { own, view })
    }
}
