//! Checks raster passes' attachments.

use smallvec::SmallVec;

use super::validate::at_most;
use crate::plan::Plan;
use crate::*;

/// What all attachments of a pass have in common.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Target {
    pub extent: Extent,
    pub layers: u32,
    pub samples: u32,
}

#[inline]
fn shape_of(graph: &Graph, plan: &Plan, index: usize) -> Target {
    let (resource, (mips, layers)) =
        (graph.resource(graph.uses()[index].resource), plan.uses[index].part.mips_and_layers());
    Target {
        extent: resource.extent.mip(mips.start),
        layers: layers.len() as u32,
        samples: resource.samples,
    }
}

#[inline]
pub(super) fn attached(graph: &Graph, pass: PassId) -> impl Iterator<Item = usize> + Clone {
    let uses = graph.uses_of(pass).zip(&graph.uses()[graph.uses_of(pass)]);
    uses.filter(|pair| pair.1.role.is_attachment()).map(|pair| pair.0)
}

/// Whether two uses see the same subresources through the same format, in whichever aspects.
#[inline]
pub(super) fn same_attachment(graph: &Graph, plan: &Plan, a: usize, b: usize) -> bool {
    graph.uses()[a].resource == graph.uses()[b].resource
        && plan.uses[a].part.mips_and_layers() == plan.uses[b].part.mips_and_layers()
        && plan.uses[a].view_format == plan.uses[b].view_format
}

/// The attachment uses that a resolve reads: one, or two where depth and stencil are apart.
/// The nth resolve from a colour image takes the nth attachment in that image.
pub(super) fn sources_of(
    graph: &Graph,
    pass: PassId,
    resolve: usize,
) -> impl Iterator<Item = usize> {
    let (uses, source) = (graph.uses(), graph.uses()[resolve].link);
    let nth = (graph.uses_of(pass).start..resolve)
        .filter(|&i| uses[i].role == Role::Resolve && uses[i].link == source)
        .count();
    let candidates = attached(graph, pass)
        .filter(move |&i| uses[i].role != Role::Resolve && uses[i].resource.0 == source);
    let taken = move |&(position, index): &(usize, usize)| {
        if uses[index].role == Role::Depth { nth == 0 } else { position == nth }
    };
    candidates.enumerate().filter(taken).map(|pair| pair.1)
}

/// Gives each pass's target.
pub(super) fn check(graph: &Graph, plan: &Plan) -> Result<Vec<Target>, GraphError> {
    let (mut targets, mut shapes) = (vec![Target::default(); graph.passes().len()], Vec::new());
    for pass in
        graph.pass_ids().filter(|pass| graph.passes()[pass.index()].kind == PassKind::Raster)
    {
        shapes.clear();
        shapes.extend(attached(graph, pass).map(|index| (index, shape_of(graph, plan, index))));
        let common = shapes.iter().map(|pair| pair.1).reduce(|a, b| Target {
            extent: Extent::new(
                a.extent.width.min(b.extent.width),
                a.extent.height.min(b.extent.height),
            ),
            layers: a.layers,
            samples: a.samples.max(b.samples),
        });
        let target = common.unwrap_or(Target { extent: Extent::default(), layers: 1, samples: 1 });
        targets[pass.index()] = target;
        let colors = shapes.iter().filter(|pair| graph.uses()[pair.0].role == Role::Color).count();
        let limit = limits::COLOR_ATTACHMENTS.min(plan.abilities.max_color_attachments as usize);
        at_most("colour attachments", colors as u64, limit as u64)
            .map_err(|p| graph.error(Some(pass), None, None, p))?;
        if target.extent.width == 0 && graph.outside_of(pass).is_none() {
            let why = "a raster pass needs an attachment or a render area";
            return Err(graph.error(Some(pass), None, None, Problem::BadAttachment { why }));
        }
        for &(index, shape) in &shapes {
            check_one(graph, plan, pass, target, index, shape).map_err(|problem| {
                graph.error(
                    Some(pass),
                    Some(graph.uses()[index].resource),
                    Some(plan.uses[index].part.clone()),
                    problem,
                )
            })?;
        }
    }
    Ok(targets)
}

fn check_one(
    graph: &Graph,
    plan: &Plan,
    pass: PassId,
    target: Target,
    index: usize,
    shape: Target,
) -> Result<(), Problem> {
    let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
    let depths = || attached(graph, pass).filter(|&other| graph.uses()[other].role == Role::Depth);
    let why = if filled.part.mips_and_layers().0.len() > 1 {
        "an attachment is one mip; pick one"
    } else if shape.layers != target.layers {
        "the attachments of a pass must have the same number of layers"
    } else if shape.layers > 32 && graph.passes()[pass.index()].multiview {
        "multiview renders at most 32 layers"
    } else if shape.extent != target.extent
        && filled.effect != Effect::Read
        && graph.outside_of(pass).is_none()
    {
        return Err(Problem::AttachmentSize { this: shape.extent, others: target.extent });
    } else if declared.role == Role::Depth
        && !depths().all(|other| same_attachment(graph, plan, index, other))
    {
        "a pass has one depth and stencil attachment"
    } else if declared.role == Role::Resolve {
        let sources: SmallVec<[_; 2]> = sources_of(graph, pass, index).collect();
        let aspects: Aspects =
            sources.iter().map(|&source| plan.uses[source].part.aspects()).collect();
        match sources.first() {
            None => {
                "the source of a resolve must be an attachment of the same pass, and is resolved once"
            }
            _ if shape.samples > 1 || target.samples == 1 => {
                "a resolve goes from several samples to one"
            }
            Some(&source) if plan.uses[source].view_format != filled.view_format => {
                "a resolve can't change the format"
            }
            _ if !aspects.contains(filled.part.aspects()) => {
                "the pass resolves an aspect that it does not attach"
            }
            _ if declared.resolve_mode != ResolveMode::Usual
                && filled.part.aspects() != Aspects::DEPTH =>
            {
                "only depth alone resolves to its least or greatest sample"
            }
            _ => return Ok(()),
        }
    } else if shape.samples != target.samples {
        "the attachments of a pass must have the same number of samples"
    } else {
        return Ok(());
    };
    Err(Problem::BadAttachment { why })
}

/// Checks render areas and clear values, which are no part of a plan and may change between its
/// executions. `largest` is the device's largest render area.
///
/// # Errors
/// If an area is empty or reaches outside its attachments, or a depth is outside 0 to 1.
pub fn check_values(graph: &Graph, plan: &Plan, largest: Extent) -> Result<(), GraphError> {
    for step in plan.steps.iter().take_while(|_| graph.has_values()) {
        let Some(rendering) = &step.rendering else { continue };
        let pass = step.passes[0];
        let depth = rendering
            .depth
            .and_then(|depth| Some((depth.first_use, graph.clear_value(depth.first_use)?)));
        if let Some((id, _)) = depth.filter(|(_, value)| !(0.0..=1.0).contains(&value.0[0])) {
            let problem =
                Problem::BadAttachment { why: "depth must be cleared to a value from 0 to 1" };
            return Err(graph.error(
                Some(pass),
                Some(graph.uses()[id.index()].resource),
                None,
                problem,
            ));
        }
        let Some(Rect { origin, size }) = graph.area_of(pass) else { continue };
        let attachments = if rendering.extent.width == 0 { largest } else { rendering.extent };
        let limits = [attachments.width, attachments.height];
        if (0..2)
            .any(|axis| size[axis] == 0 || origin[axis].saturating_add(size[axis]) > limits[axis])
        {
            return Err(graph.error(
                Some(pass),
                None,
                None,
                Problem::AreaOutOfBounds { attachments },
            ));
        }
    }
    Ok(())
}
