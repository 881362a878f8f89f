//! What errors, dumps and frame files call alike.

use crate::{Graph, Life};

/// By resource: whether it is an output, which is an import that brings no state into the frame.
pub(crate) fn outputs(graph: &Graph) -> Vec<bool> {
    let mut outputs: Vec<_> =
        graph.resources().iter().map(|resource| resource.life == Life::Imported).collect();
    for entry in &graph.structure.entries {
        outputs[entry.resource] = false;
    }
    outputs
}
