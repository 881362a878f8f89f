//! Replaces the accesses that no generated pass makes by the nearest that one does.

use anyhow::{Result, bail};
use framewright_core::file::{FileUse, FrameFile, UseKind};
use framewright_core::plan::UsePlan;
use framewright_core::*;

use super::Notes;
use crate::planned::Planned;
use crate::replay::generate::{direct_stage, transfers_in};

const DRAW_SHADERS: Stages = Stages::VERTEX_SHADER.union(Stages::FRAGMENT_SHADER);

/// Whether a barrier may name these stages only on some devices.
pub fn needs_extensions(stages: Stages) -> bool {
    Stages::FROM_EXTENSIONS.iter().any(|row| stages.intersects(row.0))
}

/// `file` is a copy of the original's.
pub fn simplify(file: &mut FrameFile, original: &Planned, notes: &mut Notes) -> Result<()> {
    let Planned { graph, plan, .. } = original;
    for (id, pass) in graph.pass_ids().zip(&mut file.passes) {
        let kind = graph.passes()[id.index()].kind;
        let draws = kind == PassKind::Raster;
        pass.kind =
            Some(if draws || kind == PassKind::Transfer { kind } else { PassKind::Compute });
        match kind {
            PassKind::RayTracing => {
                notes.add("ray-tracing passes run as compute passes", &pass.name)
            }
            PassKind::Foreign => notes.add("foreign passes run as compute passes", &pass.name),
            _ => {}
        }
        let mut note = |text: &str| notes.add(text, &pass.name);
        let mut transfers = Vec::new();
        for (index, used) in graph.uses_of(id).zip(&mut pass.uses) {
            let (resource, filled) =
                (graph.resource(graph.uses()[index].resource), &plan.uses[index]);
            simplify_use(used, resource, filled, draws, &mut note);
            if used.kind.role == Role::Transfer && !filled.part.is_empty() {
                transfers.push((used, resource, filled));
            }
        }
        transfers.sort_by_key(|(.., filled)| filled.effect != Effect::Read);
        let sides: Vec<_> =
            transfers.iter().map(|&(_, resource, filled)| (resource, filled)).collect();
        let direct = direct_stage(&sides);
        for (used, resource, filled) in transfers {
            let (stages, writes) =
                (used.stage.unwrap_or(filled.scope.stages), filled.effect != Effect::Read);
            let clears = writes
                && transfers_in(stages, Stages::CLEAR)
                && resource.format.class() != FormatClass::Compressed;
            let needed = match direct {
                Some(stage) => stage,
                None if resource.samples > 1 && !writes => bail!(
                    "pass {:?} can't be replayed: it reads the multisampled {:?} by a transfer \
                     that is neither a resolve nor a copy to one image like it",
                    pass.name,
                    used.resource
                ),
                None if clears || resource.samples > 1 => Stages::CLEAR,
                None => Stages::COPY,
            };
            used.stage = Some(stages);
            if !transfers_in(stages, needed) {
                note(&format!("transfers in {stages} are made in {needed}"));
                used.stage = Some(needed);
            }
        }
    }
    Ok(())
}

fn simplify_use(
    used: &mut FileUse,
    resource: &Resource,
    filled: &UsePlan,
    draws: bool,
    note: &mut impl FnMut(&str),
) {
    let mut effect = used.effect.take().unwrap_or(used.kind.effect);
    if std::mem::take(&mut used.unordered) && effect != Effect::Read {
        note("unordered writes are ordered, since the layer would take them for hazards");
        effect = filled.effect;
        used.maybe_undefined = true;
    }
    // A cube's texels can't be fetched, and its barriers are those of an array.
    if used.view == ViewKind::Cube {
        used.view = ViewKind::Array;
    }
    let role = match used.kind.role {
        Role::BuildInput | Role::BuildScratch | Role::Structure | Role::ShaderTable => {
            note("acceleration structures, their inputs and shader tables are storage buffers");
            Role::Storage
        }
        Role::Vertex | Role::Index if !draws => {
            note("vertices and indices outside a raster pass are read as storage");
            Role::Storage
        }
        Role::Indirect => {
            used.stage = None;
            Role::Indirect
        }
        // Generated passes make these.
        role @ (Role::Color
        | Role::Depth
        | Role::Resolve
        | Role::PixelRead
        | Role::Sampled
        | Role::Storage
        | Role::Uniform
        | Role::Vertex
        | Role::Index
        | Role::Transfer) => role,
        // `views::simplify` deals with these.
        role @ (Role::Feedback | Role::ShadingRate | Role::DensityMap) => role,
        // A role that is new to the table ends here too, so that it is never silently not made.
        other => {
            let kind = format!("{other:?}").to_lowercase();
            note(&format!("{kind} accesses are made as sampling, storage or transfers"));
            let role = nearest_role(resource, filled, draws);
            used.raw = None;
            used.stage = (role == Role::Transfer).then_some(Stages::ALL_TRANSFER);
            if role == Role::Sampled && filled.part.aspects().contains(Aspects::DEPTH) {
                used.aspects = Aspects::DEPTH;
            }
            role
        }
    };
    if matches!(role, Role::Sampled | Role::Storage | Role::Uniform) {
        let stages = nearest_shaders(filled.scope.stages, draws);
        if stages != filled.scope.stages {
            note(&format!("accesses in {} are made in {stages}", filled.scope.stages));
        }
        used.stage = Some(stages);
    }
    used.kind = UseKind { role, effect };
}

fn nearest_role(resource: &Resource, filled: &UsePlan, draws: bool) -> Role {
    let transfers =
        filled.scope.access.intersects(Accesses::TRANSFER_READ | Accesses::TRANSFER_WRITE);
    let storable = resource.samples == 1
        && matches!(
            resource.format.class(),
            FormatClass::Float | FormatClass::Uint | FormatClass::Sint
        );
    match filled.effect {
        _ if transfers && !draws && resource.samples == 1 => Role::Transfer,
        _ if !resource.is_image() => Role::Storage,
        Effect::Read => Role::Sampled,
        _ if storable => Role::Storage,
        _ => Role::Transfer,
    }
}

fn nearest_shaders(stages: Stages, draws: bool) -> Stages {
    let before_fragments = Stages::VERTEX_SHADER
        | Stages::TESSELLATION_CONTROL_SHADER
        | Stages::TESSELLATION_EVALUATION_SHADER
        | Stages::GEOMETRY_SHADER
        | Stages::TASK_SHADER_EXT
        | Stages::MESH_SHADER_EXT
        | Stages::PRE_RASTERIZATION_SHADERS;
    match () {
        _ if !draws => Stages::COMPUTE_SHADER,
        _ if before_fragments.contains(stages) => Stages::VERTEX_SHADER,
        _ if stages.intersects(before_fragments | Stages::ALL_GRAPHICS | Stages::ALL_COMMANDS) => {
            DRAW_SHADERS
        }
        _ => Stages::FRAGMENT_SHADER,
    }
}
