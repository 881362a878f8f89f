//! Replaces the special views and attachments that generated passes don't use.

use std::collections::HashSet;

use framewright_core::file::{FileUse, FrameFile, UseKind};
use framewright_core::*;

use super::Notes;
use crate::planned::Planned;

/// Makes plain images of those that are seen by plane or by block. All of one format change
/// together, since a history or a copy may need two of them to match.
pub fn flatten_formats(file: &mut FrameFile, original: &Planned, notes: &mut Notes) {
    let Planned { graph, plan, .. } = original;
    let mut formats = HashSet::new();
    for (declared, filled) in graph.uses().iter().zip(&plan.uses) {
        let format = graph.resource(declared.resource).format;
        if declared.components().plane().is_some() || filled.view_format.holds_blocks_of(format) {
            formats.insert(format);
        }
    }
    let is_flattened = |id| formats.contains(&graph.resource(id).format);
    for (id, resource) in graph.resource_ids().zip(&mut file.resources) {
        if is_flattened(id) {
            resource.format = Format::from_name("R8G8B8A8_UNORM");
            notes.add("R8G8B8A8_UNORM stands in for planes and compressed blocks", &resource.name);
        }
    }
    let uses = file.passes.iter_mut().flat_map(|pass| &mut pass.uses);
    for ((used, declared), filled) in uses.zip(graph.uses()).zip(&plan.uses) {
        if is_flattened(declared.resource) {
            used.view_format = None;
            if used.plane.take().is_some() && filled.effect == Effect::Update {
                keep_the_rest(used);
            }
        }
    }
}

/// `file` still has the original's uses.
pub fn simplify(file: &mut FrameFile, original: &Planned, notes: &mut Notes) {
    let mut filled = original.plan.uses.iter();
    for pass in &mut file.passes {
        let mut note = |text: &str| notes.add(text, &pass.name);
        if !std::mem::take(&mut pass.color_gaps).is_empty() {
            note("gaps among colour attachments are closed");
        }
        for (used, filled) in pass.uses.iter_mut().zip(&mut filled) {
            if used.swizzle.take().is_some() {
                note("swizzled views are plain");
            }
            if let Some(area) = used.area.take() {
                note("transfers of rectangles are made on whole mips");
                let overwrites = used.kind.effect == Effect::Overwrite;
                if overwrites && file.areas[area].outside == Outside::Kept {
                    keep_the_rest(used);
                }
            }
            if used.kind.role == Role::Feedback {
                note("attachments in feedback loops are not sampled");
            } else if used.view == ViewKind::Slices {
                note("fragment shaders access all of a 3D image's mip in place of its slices");
                *used = in_fragment_shader(used);
                used.layers = None;
                if filled.effect == Effect::Update {
                    keep_the_rest(used);
                }
            } else if matches!(used.kind.role, Role::ShadingRate | Role::DensityMap) {
                // Leaving them out would cull the passes that make them.
                note("shading rates and density maps are sampled, and have no effect");
                *used = in_fragment_shader(used);
            }
        }
        pass.uses.retain(|used| used.kind.role != Role::Feedback);
        pass.multiview &= pass.uses.iter().any(|used| used.kind.role.is_attachment());
    }
}

/// For a write of some part that a plain use can't name, and which may be the first.
fn keep_the_rest(used: &mut FileUse) {
    used.kind.effect = Effect::Update;
    used.maybe_undefined = true;
}

/// Sampling in place of a read, and storage in place of a write.
fn in_fragment_shader(used: &FileUse) -> FileUse {
    let effect = used.kind.effect;
    let role = if effect == Effect::Read { Role::Sampled } else { Role::Storage };
    FileUse {
        resource: used.resource.clone(),
        kind: UseKind { role, effect },
        stage: Some(Stages::FRAGMENT_SHADER),
        mips: used.mips,
        layers: used.layers,
        view_format: used.view_format,
        maybe_undefined: used.maybe_undefined,
        ..FileUse::default()
    }
}
