//! Checks render areas and clear values, which are no part of a plan.

use crate::plan::Plan;
use crate::{Extent, Graph, GraphError, Problem, Rect};

/// Checks render areas and clear values, which may change between a plan's executions. `largest` is
/// the device's largest render area. An empty area is in order, and nothing is drawn in it.
///
/// # Errors
/// If an area reaches outside its attachments, or a depth is outside 0 to 1.
pub fn check_values(graph: &Graph, plan: &Plan, largest: Extent) -> Result<(), GraphError> {
    if graph.areas().is_empty() && graph.clear_values().is_empty() {
        return Ok(());
    }
    for step in &plan.steps {
        let Some(rendering) = &step.rendering else { continue };
        let pass = step.passes[0];
        if let Some(depth) = rendering.depth
            && graph
                .clear_value(depth.first_use)
                .is_some_and(|value| !(0.0..=1.0).contains(&value.0[0]))
        {
            let problem =
                Problem::BadAttachment { why: "depth must be cleared to a value from 0 to 1" };
            return Err(graph.error(
                Some(pass),
                Some(graph.uses()[depth.first_use].resource),
                None,
                problem,
            ));
        }
        let Some(Rect { origin, size }) = graph.area_of(pass) else { continue };
        let attachments = if rendering.extent.width == 0 { largest } else { rendering.extent };
        let limits = [attachments.width, attachments.height];
        if (0..2).any(|axis| origin[axis].saturating_add(size[axis]) > limits[axis]) {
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
