//! The part of its resource that a use sees, and in which format.

use super::validate::{check_format, in_bounds};
use super::{Resolved, Subject};
use crate::graph::{Binding, Planes};
use crate::{
    Aspects, Effect, Format, PackedViewFormat, Part, Problem, Resource, Shape, Span, Use,
    ViewFormat, ViewKind,
};

/// Whether a use sees all of its resource just as it is. Most do.
#[inline]
pub(super) fn is_whole(declared: &Use, subject: &Subject<'_>) -> bool {
    declared.span == Span::WHOLE
        && declared.aspects.is_empty()
        && declared.view_kind == ViewKind::Plain
        && declared.view_format == PackedViewFormat::OWN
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
    let mut part = declared.span.within(resource, aspects);
    if declared.span != Span::WHOLE || !declared.aspects.is_empty() {
        in_bounds(resource, &part)?;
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
    used.view_format = match declared.view_format.get() {
        ViewFormat::Own => resource.format,
        other => other_format(other, resource.format)?,
    };
    used.planes = part.planes(subject.planes);
    used.part = part;
    Ok(())
}

fn check_view_kind(declared: &Use, resource: &Resource, part: &Part) -> Result<(), Problem> {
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
