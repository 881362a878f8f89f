//! Takes out the special views and attachments that generated passes don't use.

use anyhow::{Result, bail};
use framewright_core::file::FrameFile;
use framewright_core::*;

use super::Notes;
use crate::planned::Planned;

/// Refuses the views that have no near equivalent. Without them a pass would see another image.
pub fn refuse_unknown(Planned { graph, plan, .. }: &Planned) -> Result<()> {
    for pass in graph.pass_ids() {
        for index in graph.uses_of(pass) {
            let declared = &graph.uses()[index];
            let format = graph.resource(declared.resource).format;
            let what = if declared.view_kind == ViewKind::Slices {
                "renders to slices of"
            } else if declared.components().plane().is_some() {
                "sees a plane of"
            } else if plan.uses[index].view_format.holds_blocks_of(format) {
                "has an uncompressed view of"
            } else {
                continue;
            };
            let (pass, image) = (graph.pass_name(pass), graph.resource_name(declared.resource));
            bail!("pass {pass:?} can't be replayed: it {what} {image:?}");
        }
    }
    Ok(())
}

pub fn simplify(file: &mut FrameFile, notes: &mut Notes) {
    for pass in &mut file.passes {
        let mut note = |text: &str| notes.add(text, &pass.name);
        if !std::mem::take(&mut pass.color_gaps).is_empty() {
            note("gaps among colour attachments are closed");
        }
        for used in &mut pass.uses {
            if used.swizzle.take().is_some() {
                note("swizzled views are plain");
            }
            if let Some(area) = used.area.take() {
                note("transfers of rectangles are made on whole mips");
                let overwrites = used.kind.effect == Effect::Overwrite;
                if overwrites && file.areas[area].outside == Outside::Kept {
                    used.kind.effect = Effect::Update;
                    used.maybe_undefined = true;
                }
            }
        }
        pass.uses.retain(|used| {
            match used.kind.role {
                Role::Feedback => note("attachments in feedback loops are not sampled"),
                Role::ShadingRate => note("shading-rate attachments are left out"),
                Role::DensityMap => note("density maps are left out"),
                _ => return true,
            }
            false
        });
    }
}
