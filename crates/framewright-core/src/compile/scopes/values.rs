//! Checks render areas and clear values, which are no part of a plan.

use crate::plan::Plan;
use crate::{Aspects, Extent, Graph, GraphError, PassId, Problem, Rect, UseId};

/// Checks render areas and clear values, which may change between a plan's executions. `largest` is
/// the device's largest render area. An empty area is in order, and nothing is drawn in it.
///
/// # Errors
/// If an area reaches outside its attachments or its shading rate, or a depth is outside 0 to 1.
pub fn check_values(graph: &Graph, plan: &Plan, largest: Extent) -> Result<(), GraphError> {
    for step in &plan.steps {
        let Some(rendering) = &step.rendering else { continue };
        if let Some(depth) = rendering.depth {
            check_depth(graph, depth.first_use)?;
        }
        for clear in &rendering.tile_clears {
            if plan.uses[clear.of].part.aspects().contains(Aspects::DEPTH) {
                check_depth(graph, clear.of)?;
            }
        }
        let attachments = if rendering.extent.width == 0 { largest } else { rendering.extent };
        for &pass in &step.passes {
            check_area(graph, pass, attachments)?;
            let area = graph.area_of(pass).unwrap_or(rendering.extent.into());
            if !area.is_empty() {
                check_shading_rate(graph, plan, pass, area)?;
            }
        }
    }
    Ok(())
}

fn check_depth(graph: &Graph, id: UseId) -> Result<(), GraphError> {
    if graph.clear_value(id).is_none_or(|value| (0.0..=1.0).contains(&value.0[0])) {
        return Ok(());
    }
    let problem = Problem::BadAttachment { why: "depth must be cleared to a value from 0 to 1" };
    let pass = graph.pass_of_use(id.index());
    Err(graph.error(Some(pass), Some(graph.uses()[id].resource), None, problem))
}

fn check_area(graph: &Graph, pass: PassId, attachments: Extent) -> Result<(), GraphError> {
    let Some(area) = graph.area_of(pass).filter(|area| !area.is_empty()) else { return Ok(()) };
    let limits = [attachments.width, attachments.height];
    if (0..2).any(|axis| area.origin[axis].saturating_add(area.size[axis]) > limits[axis]) {
        return Err(graph.error(Some(pass), None, None, Problem::AreaOutOfBounds { attachments }));
    }
    Ok(())
}

/// VUID-VkRenderingInfo-pNext-06119 and -06121.
fn check_shading_rate(
    graph: &Graph,
    plan: &Plan,
    pass: PassId,
    area: Rect,
) -> Result<(), GraphError> {
    for index in graph.uses_of(pass) {
        let declared = &graph.uses()[index];
        let Some(texel_size) = declared.texel_size() else { continue };
        let (mips, _) = plan.uses[index].part.mips_and_layers();
        let this = graph.resource(declared.resource).extent.mip(mips.start);
        let [width, height] = [0, 1].map(|axis| {
            area.origin[axis].saturating_add(area.size[axis]).div_ceil(texel_size[axis])
        });
        if this.width < width || this.height < height {
            let problem = Problem::MapTooSmall { this, needed: Extent::new(width, height) };
            return Err(graph.error(Some(pass), Some(declared.resource), None, problem));
        }
    }
    Ok(())
}
