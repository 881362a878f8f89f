//! The stages, accesses and layout of a use, and whether its resource and its pass allow it.

use super::Subject;
use super::validate::{check_layout, check_scope};
use crate::compile::Input;
use crate::graph::{Passes, Row};
use crate::{Abilities, Effect, FormatClass, Graph, ImageUsage, Layout, PassKind, Problem};
use crate::{Role, Scope, Shape, Stages, Use, ViewKind};

#[inline]
pub(super) fn scope_and_layout(
    input: Input<'_>,
    declared: &Use,
    subject: &Subject<'_>,
    kind: PassKind,
) -> Result<(Scope, Layout), Problem> {
    let role = declared.role;
    let Some(row) = role.row(declared.effect) else {
        let can_only = if role.row(Effect::Read).is_some() { "read" } else { "write" };
        return Err(Problem::WrongEffect { role, can_only });
    };
    match (row.passes, kind == PassKind::Raster) {
        (Passes::AllButRaster, true) => {
            return Err(Problem::WrongPassKind { role, kind: "a raster" });
        }
        (Passes::Raster, false) => {
            return Err(Problem::WrongPassKind { role, kind: "anything but a raster" });
        }
        _ => {}
    }
    check_resource(row, declared, subject)?;
    if role == Role::Raw {
        return raw_access(input.graph, declared, kind);
    }
    let stages = if declared.stages.is_empty() {
        row.default_stages(kind)
    } else if row.possible_stages.contains(declared.stages) {
        declared.stages
    } else {
        return Err(Problem::WrongStage { role, stages: declared.stages });
    };
    if stages.is_empty() {
        return Err(Problem::NoStage { role });
    }
    Ok((Scope::new(stages, row.accesses), usual_layout(row, subject, input.abilities)))
}

/// The layout for an access that the resource can serve, unless its pass or its scope needs
/// another.
#[inline]
pub(crate) fn usual_layout(row: &Row, subject: &Subject<'_>, abilities: &Abilities) -> Layout {
    let resource = subject.resource;
    let Some(images) = row.images.as_ref().filter(|_| resource.is_image()) else {
        return Layout::UNDEFINED;
    };
    let (usage, layout) = images.with_aspects(subject.aspects);
    // It is the layout that enables a feedback loop.
    if abilities.unified_layouts && layout != Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT {
        return Layout::GENERAL;
    }
    // That layout needs a depth attachment's usage (VUID-VkImageMemoryBarrier2-oldLayout-01210),
    // which can't be added to an image that exists already.
    if layout == Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        && resource.pre_exists()
        && !(resource.image_usage | usage).contains(ImageUsage::DEPTH_STENCIL_ATTACHMENT)
    {
        return Layout::SHADER_READ_ONLY_OPTIMAL;
    }
    layout
}

#[inline]
fn check_resource(row: &Row, declared: &Use, subject: &Subject<'_>) -> Result<(), Problem> {
    let Subject { resource, class, .. } = *subject;
    let role = declared.role;
    if !resource.is_image() {
        return match row.buffers {
            Some(_) => Ok(()),
            None => Err(Problem::WrongShape { role, needs: "an image" }),
        };
    }
    let Some(images) = &row.images else {
        return Err(Problem::WrongShape { role, needs: "a buffer" });
    };
    let is_sliced = declared.view_kind == ViewKind::Slices;
    if row.passes == Passes::Raster && resource.shape == Shape::Image3d && !is_sliced {
        let needs = "an image that is not 3D; only a colour attachment can be `slices` of one";
        return Err(Problem::WrongShape { role, needs });
    }
    let stores_blocks = role == Role::Storage && declared.sees_blocks_of(resource);
    if !images.formats.has(class) && !stores_blocks {
        return Err(Problem::FormatCannotServe { format: resource.format, role });
    }
    if declared.stages == Stages::CLEAR
        && matches!(class, FormatClass::Compressed | FormatClass::Ycbcr)
    {
        let why = "a compressed or YCbCr image can't be cleared; copy into it";
        return Err(Problem::BadTransfer { why });
    }
    Ok(())
}

#[cold]
fn raw_access(graph: &Graph, declared: &Use, kind: PassKind) -> Result<(Scope, Layout), Problem> {
    let resource = graph.resource(declared.resource);
    let Some(raw) = graph.raw_access(declared) else {
        return Err(Problem::NoStage { role: Role::Raw });
    };
    for (scope, layout) in [(raw.enters, raw.enters_in), (raw.leaves, raw.leaves_in)] {
        check_scope(scope)?;
        check_layout(resource, layout)?;
    }
    if raw.enters.stages.is_empty() || raw.leaves.stages.is_empty() {
        return Err(Problem::NoStage { role: Role::Raw });
    }
    let both = raw.enters | raw.leaves;
    if both.stages.contains(Stages::HOST) {
        return Err(Problem::WrongStage { role: Role::Raw, stages: Stages::HOST });
    }
    let why = if resource.is_image() && (raw.enters_in.is_initial() || raw.leaves_in.is_initial()) {
        "a pass can't use an image in the UNDEFINED or PREINITIALIZED layout"
    } else if declared.effect == Effect::Read && !both.access.writes().is_empty() {
        "it is declared as a read, but its accesses include a write"
    } else if kind != PassKind::Foreign && graph.state_left_by(declared).is_some() {
        "only a foreign pass can leave a resource in another state than it found it in"
    } else {
        return Ok((
            raw.enters,
            if resource.is_image() { raw.enters_in } else { Layout::UNDEFINED },
        ));
    };
    Err(Problem::BadState { why })
}
