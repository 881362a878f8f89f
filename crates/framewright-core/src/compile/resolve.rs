//! Fills in each use's defaults, and checks it by itself.

use super::validate::in_bounds;
use crate::graph::{SRGB_TWIN, UNORM_TWIN};
use crate::plan::{Plan, UsePlan};
use crate::*;

pub(super) fn fill_in_uses(graph: &Graph, plan: &mut Plan) -> Result<(), GraphError> {
    plan.uses.reserve_exact(graph.uses().len());
    for pass in graph.pass_ids() {
        for declared in &graph.uses()[graph.uses_of(pass)] {
            let resource = graph.resource(declared.resource);
            add_use(graph, plan, pass, declared, resource).map_err(|problem| {
                let part = declared.span.within(resource, declared.aspects);
                graph.error(Some(pass), Some(declared.resource), Some(part), problem)
            })?;
        }
    }
    Ok(())
}

#[inline]
fn add_use(graph: &Graph, plan: &mut Plan, pass: PassId, declared: &Use, resource: &Resource) -> Result<(), Problem> {
    let Use { role, mut effect, .. } = *declared;
    let kind = graph.passes()[pass.index()].kind;
    check_role(role, effect, kind, resource)?;

    let seen_by_shader = matches!(role, Role::Sampled | Role::PixelRead | Role::Storage);
    let aspects = match declared.aspects.is_empty() && seen_by_shader {
        true => Aspects::from_bits_retain(1 << resource.format.aspects().bits().trailing_zeros()),
        false => declared.aspects,
    };
    let part = declared.span.within(resource, aspects);
    if declared.span != Span::WHOLE || !declared.aspects.is_empty() {
        in_bounds(resource, &part)?;
    }
    if seen_by_shader && aspects.bits().count_ones() > 1 {
        return Err(Problem::BadView { why: "a shader sees one aspect at a time; use depth and stencil apart" });
    }
    if declared.stages == Stages::CLEAR && resource.format.class() == FormatClass::Compressed {
        return Err(Problem::BadTransfer { why: "a compressed image can't be cleared; copy into it" });
    }
    let view_format = view_format(declared, resource, &part)?;

    let (scope, layout) = if role == Role::Raw {
        raw_access(graph, declared, resource, kind)?
    } else {
        let stages = match declared.stages.is_empty() {
            true => role.default_stages(effect, kind),
            false if role.possible_stages(effect).contains(declared.stages) => declared.stages,
            false => return Err(Problem::WrongStage { role, stages: declared.stages }),
        };
        if stages.is_empty() {
            return Err(Problem::NoStage { role });
        }
        (Scope::new(stages, role.accesses(effect)), layout(role, effect, resource, &plan.abilities))
    };
    // Other passes write the pixels outside the area, or the other elements of an unordered write.
    let partial = if role.is_attachment() { graph.outside_of(pass) == Some(Outside::Kept) } else { declared.unordered };
    if partial && effect == Effect::Overwrite {
        effect = Effect::Update;
    }
    let (needed_by, finds_nothing, local) = ([None; 2], false, false);
    plan.uses.push(UsePlan { part, scope, layout, view_format, effect, needed_by, finds_nothing, local });
    Ok(())
}

#[inline]
fn check_role(role: Role, effect: Effect, kind: PassKind, resource: &Resource) -> Result<(), Problem> {
    use FormatClass::{Compressed, Float, Sint, Uint};
    let draws = role.is_attachment() || role == Role::PixelRead;
    let outside_rendering = matches!(role, Role::Transfer | Role::BuildInput | Role::BuildScratch | Role::ShaderTable)
        || (role == Role::Structure && effect != Effect::Read);
    match kind {
        PassKind::Raster if outside_rendering => return Err(Problem::WrongPassKind { role, kind: "a raster" }),
        PassKind::Raster => {}
        _ if draws => return Err(Problem::WrongPassKind { role, kind: "anything but a raster" }),
        _ => {}
    }
    if !resource.is_image() {
        let serves = role.buffer_usage(effect).is_some();
        return if serves { Ok(()) } else { Err(Problem::WrongShape { role, needs: "an image" }) };
    }
    if role.image_usage(effect).is_none() {
        return Err(Problem::WrongShape { role, needs: "a buffer" });
    }
    if draws && resource.shape == Shape::Image3d {
        return Err(Problem::WrongShape {
            role,
            needs: "an image that is not 3D; write a volume as storage, or use an array",
        });
    }
    let class = resource.format.class();
    let serves = match role {
        Role::Color => matches!(class, Float | Uint | Sint),
        Role::Depth => resource.aspects() != Aspects::COLOR,
        Role::Storage => matches!(class, Float | Uint | Sint),
        Role::Resolve => class != Compressed,
        _ => true,
    };
    if role == Role::Color && effect == Effect::Read {
        return Err(Problem::BadAttachment { why: "a colour attachment can't be read-only" });
    }
    if serves { Ok(()) } else { Err(Problem::FormatCannotServe { format: resource.format, role }) }
}

#[inline]
fn view_format(declared: &Use, resource: &Resource, part: &Part) -> Result<Format, Problem> {
    let own = resource.format;
    if declared.view_kind != ViewKind::Plain {
        let square = resource.shape == Shape::Image2d && resource.extent.width == resource.extent.height;
        let cube = square && resource.samples == 1 && part.mips_and_layers().1.len().is_multiple_of(6);
        if declared.view_kind == ViewKind::Cube && (!cube || declared.role.is_attachment()) {
            let why = "a cube view is for shaders, and needs square layers in a multiple of six";
            return Err(Problem::BadView { why });
        }
        if resource.shape == Shape::Image3d {
            return Err(Problem::BadView { why: "a 3D image has no array view" });
        }
    }
    let twin = |from: &str, to: &str| {
        let name = own.to_string();
        let found = Format::from_name(&name.replace(from, to)).filter(|_| name.contains(from) || name.contains(to));
        found.ok_or(Problem::BadView { why: "its format has no sRGB and UNORM pair" })
    };
    let wanted = match declared.view_format {
        Format::UNDEFINED => return Ok(own),
        SRGB_TWIN => twin("_UNORM", "_SRGB")?,
        UNORM_TWIN => twin("_SRGB", "_UNORM")?,
        other => other,
    };
    if own.has_texels_of(wanted) {
        return Ok(wanted);
    }
    Err(Problem::BadView { why: "a view's format must be a colour format with texels of the same size" })
}

fn raw_access(graph: &Graph, declared: &Use, resource: &Resource, kind: PassKind) -> Result<(Scope, Layout), Problem> {
    let Some(raw) = graph.structure.raw.get(declared.link as usize) else {
        return Err(Problem::NoStage { role: Role::Raw });
    };
    let unusable = |layout| resource.is_image() && matches!(layout, Layout::UNDEFINED | Layout::PREINITIALIZED);
    let why = if raw.enters.stages.is_empty() || raw.leaves.stages.is_empty() {
        return Err(Problem::NoStage { role: Role::Raw });
    } else if (raw.enters.stages | raw.leaves.stages).contains(Stages::HOST) {
        return Err(Problem::WrongStage { role: Role::Raw, stages: Stages::HOST });
    } else if unusable(raw.enters_in) || unusable(raw.leaves_in) {
        "a pass can't use an image in the UNDEFINED or PREINITIALIZED layout"
    } else if !raw.enters.is_possible() || !raw.leaves.is_possible() {
        "it has an access that none of its stages can make"
    } else if declared.effect == Effect::Read && !(raw.enters.access | raw.leaves.access).writes().is_empty() {
        "it is declared as a read, but its accesses include a write"
    } else if kind != PassKind::Foreign && (raw.enters, raw.enters_in) != (raw.leaves, raw.leaves_in) {
        "only a foreign pass can leave a resource in another state than it found it in"
    } else {
        return Ok((raw.enters, if resource.is_image() { raw.enters_in } else { Layout::UNDEFINED }));
    };
    Err(Problem::BadState { why })
}

#[inline]
pub(crate) fn layout(role: Role, effect: Effect, resource: &Resource, abilities: &Abilities) -> Layout {
    let depth = resource.aspects() != Aspects::COLOR;
    let attachable = !resource.pre_exists() || resource.image_usage.contains(ImageUsage::DEPTH_STENCIL_ATTACHMENT);
    match (role, effect) {
        _ if !resource.is_image() => Layout::UNDEFINED,
        _ if abilities.unified_layouts => Layout::GENERAL,
        (Role::Depth, Effect::Read) => Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        (Role::Depth | Role::Resolve, _) if depth => Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        (Role::Color | Role::Resolve, _) => Layout::COLOR_ATTACHMENT_OPTIMAL,
        // One layout serves both sampling and testing, so that neither waits for the other.
        (Role::Sampled | Role::PixelRead, _) if depth && attachable => Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        (Role::Sampled | Role::PixelRead, _) => Layout::SHADER_READ_ONLY_OPTIMAL,
        (Role::Transfer, Effect::Read) => Layout::TRANSFER_SRC_OPTIMAL,
        (Role::Transfer, _) => Layout::TRANSFER_DST_OPTIMAL,
        _ => Layout::GENERAL,
    }
}
