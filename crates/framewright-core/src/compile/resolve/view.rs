//! The part of its resource that a use sees, and in which format.

use crate::compile::validate::{check_format, in_bounds};
use crate::*;

pub(super) fn part_and_format(
    declared: &Use,
    resource: &Resource,
) -> Result<(Part, Format), Problem> {
    let seen_by_shader = matches!(declared.role, Role::Sampled | Role::PixelRead | Role::Storage);
    let aspects = match declared.aspects.is_empty() && seen_by_shader {
        true => Aspects::from_bits_retain(1 << resource.format.aspects().bits().trailing_zeros()),
        false => declared.aspects,
    };
    let mut part = declared.span.within(resource, aspects);
    in_bounds(resource, &part)?;
    if resource.is_image() && part.is_empty() {
        if !seen_by_shader || declared.effect != Effect::Read {
            return Err(Problem::EmptyPart);
        }
        // A view can't be empty, so the shader is given one that it has no reason to read.
        let layers = if declared.view_kind == ViewKind::Cube { 6 } else { 1 };
        part = Part::Texels { aspects: part.aspects(), mips: 0..1, layers: 0..layers };
        in_bounds(resource, &part)?;
    }
    if seen_by_shader && aspects.bits().count_ones() > 1 {
        return Err(Problem::BadView {
            why: "a shader sees one aspect at a time; use depth and stencil apart",
        });
    }
    let format = view_format(declared, resource, &part)?;
    Ok((part, format))
}

fn view_format(declared: &Use, resource: &Resource, part: &Part) -> Result<Format, Problem> {
    let own = resource.format;
    if declared.view_kind != ViewKind::Plain {
        let square =
            resource.shape == Shape::Image2d && resource.extent.width == resource.extent.height;
        let cube =
            square && resource.samples == 1 && part.mips_and_layers().1.len().is_multiple_of(6);
        if declared.view_kind == ViewKind::Cube && (!cube || declared.role.is_attachment()) {
            let why = "a cube view is for shaders, and needs square layers in a multiple of six";
            return Err(Problem::BadView { why });
        }
        if resource.shape == Shape::Image3d {
            return Err(Problem::BadView { why: "a 3D image has no array view" });
        }
    }
    if declared.view_format == PackedViewFormat::OWN {
        return Ok(own);
    }
    let view = declared
        .view_format
        .get()
        .of(own)
        .ok_or(Problem::BadView { why: "its format has no sRGB and UNORM pair" })?;
    check_format(view)?;
    if !own.is_compatible_with(view) {
        return Err(Problem::IncompatibleView { own, view });
    }
    Ok(view)
}
