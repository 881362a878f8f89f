//! The stages, accesses and layout of a use, and whether its resource and its pass allow it.

use crate::compile::validate::{check_layout, check_scope};
use crate::*;

/// All about a resource that [`scope_and_layout`] depends on, unless the use is raw or wrong.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Nature(u32);

impl Nature {
    pub fn of(resource: &Resource) -> Self {
        Self(u32::from_le_bytes([
            resource.shape as u8,
            resource.format.class() as u8,
            attachable(resource).into(),
            0,
        ]))
    }
}

pub(super) fn scope_and_layout(
    graph: &Graph,
    abilities: &Abilities,
    declared: &Use,
    kind: PassKind,
) -> Result<(Scope, Layout), Problem> {
    let (Use { role, effect, .. }, resource) = (*declared, graph.resource(declared.resource));
    check_role(role, effect, kind, resource)?;
    let blocks = matches!(resource.format.class(), FormatClass::Compressed | FormatClass::Ycbcr);
    if declared.stages == Stages::CLEAR && blocks {
        return Err(Problem::BadTransfer {
            why: "a compressed or YCbCr image can't be cleared; copy into it",
        });
    }
    if role == Role::Raw {
        return raw_access(graph, declared, resource, kind);
    }
    let stages = match declared.stages.is_empty() {
        true => role.default_stages(effect, kind),
        false if role.possible_stages(effect).contains(declared.stages) => declared.stages,
        false => return Err(Problem::WrongStage { role, stages: declared.stages }),
    };
    if stages.is_empty() {
        return Err(Problem::NoStage { role });
    }
    Ok((Scope::new(stages, role.accesses(effect)), layout(role, effect, resource, abilities)))
}

fn check_role(
    role: Role,
    effect: Effect,
    kind: PassKind,
    resource: &Resource,
) -> Result<(), Problem> {
    use FormatClass::{Compressed, Float, Sint, Uint, Ycbcr};
    let draws = role.is_attachment() || role == Role::PixelRead;
    let outside_rendering =
        matches!(role, Role::Transfer | Role::BuildInput | Role::BuildScratch | Role::ShaderTable)
            || (role == Role::Structure && effect != Effect::Read);
    match kind {
        PassKind::Raster if outside_rendering => {
            return Err(Problem::WrongPassKind { role, kind: "a raster" });
        }
        PassKind::Raster => {}
        _ if draws => return Err(Problem::WrongPassKind { role, kind: "anything but a raster" }),
        _ => {}
    }
    if effect == Effect::Read && matches!(role, Role::Color | Role::Resolve | Role::BuildScratch) {
        return Err(Problem::WrongEffect { role, can_only: "write" });
    }
    if effect != Effect::Read && role != Role::Raw && role.accesses(effect).writes().is_empty() {
        return Err(Problem::WrongEffect { role, can_only: "read" });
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
        // The engine's own views of a YCbCr image's planes can be storage.
        Role::Storage => matches!(class, Float | Uint | Sint | Ycbcr),
        Role::Resolve => !matches!(class, Compressed | Ycbcr),
        _ => true,
    };
    if serves { Ok(()) } else { Err(Problem::FormatCannotServe { format: resource.format, role }) }
}

fn raw_access(
    graph: &Graph,
    declared: &Use,
    resource: &Resource,
    kind: PassKind,
) -> Result<(Scope, Layout), Problem> {
    let Some(raw) = graph.structure.raw.get(declared.link as usize) else {
        return Err(Problem::NoStage { role: Role::Raw });
    };
    for (scope, layout) in [(raw.enters, raw.enters_in), (raw.leaves, raw.leaves_in)] {
        check_scope(scope)?;
        check_layout(resource, layout)?;
    }
    let unusable = |layout: Layout| resource.is_image() && layout.is_initial();
    let why = if raw.enters.stages.is_empty() || raw.leaves.stages.is_empty() {
        return Err(Problem::NoStage { role: Role::Raw });
    } else if (raw.enters.stages | raw.leaves.stages).contains(Stages::HOST) {
        return Err(Problem::WrongStage { role: Role::Raw, stages: Stages::HOST });
    } else if unusable(raw.enters_in) || unusable(raw.leaves_in) {
        "a pass can't use an image in the UNDEFINED or PREINITIALIZED layout"
    } else if declared.effect == Effect::Read
        && !(raw.enters.access | raw.leaves.access).writes().is_empty()
    {
        "it is declared as a read, but its accesses include a write"
    } else if kind != PassKind::Foreign
        && (raw.enters, raw.enters_in) != (raw.leaves, raw.leaves_in)
    {
        "only a foreign pass can leave a resource in another state than it found it in"
    } else {
        return Ok((
            raw.enters,
            if resource.is_image() { raw.enters_in } else { Layout::UNDEFINED },
        ));
    };
    Err(Problem::BadState { why })
}

/// Whether the image can have a depth attachment's usage.
fn attachable(resource: &Resource) -> bool {
    !resource.pre_exists() || resource.image_usage.contains(ImageUsage::DEPTH_STENCIL_ATTACHMENT)
}

pub(crate) fn layout(
    role: Role,
    effect: Effect,
    resource: &Resource,
    abilities: &Abilities,
) -> Layout {
    let depth = resource.aspects() != Aspects::COLOR;
    match (role, effect) {
        _ if !resource.is_image() => Layout::UNDEFINED,
        _ if abilities.unified_layouts => Layout::GENERAL,
        (Role::Depth, Effect::Read) => Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        (Role::Depth | Role::Resolve, _) if depth => Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        (Role::Color | Role::Resolve, _) => Layout::COLOR_ATTACHMENT_OPTIMAL,
        // One layout serves both sampling and testing, so that neither waits for the other.
        (Role::Sampled | Role::PixelRead, _) if depth && attachable(resource) => {
            Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        }
        (Role::Sampled | Role::PixelRead, _) => Layout::SHADER_READ_ONLY_OPTIMAL,
        (Role::Transfer, Effect::Read) => Layout::TRANSFER_SRC_OPTIMAL,
        (Role::Transfer, _) => Layout::TRANSFER_DST_OPTIMAL,
        _ => Layout::GENERAL,
    }
}
