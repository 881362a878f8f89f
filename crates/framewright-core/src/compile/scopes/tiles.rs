//! Scopes whose passes have different render areas, as the tiles of an atlas do.
//!
//! Such a scope covers the rectangle around its tiles, so a load op would also reach the pixels
//! between them, which must be kept. It therefore loads, and each pass clears by a command. Those
//! clears and all draws happen in rasterization order, so the plan holds even if tiles overlap.

use super::Describer;
use crate::plan::{Rendering, Step, TileClear};
use crate::{Graph, PassId, Rect};

impl Describer<'_> {
    pub(super) fn are_tiles(&self, passes: &[PassId]) -> bool {
        let area = |pass: PassId| self.input.graph.passes()[pass].area;
        passes.iter().any(|&pass| area(pass) != area(passes[0]))
    }

    pub(super) fn tile_clears(&self, passes: &[PassId], rendering: &Rendering) -> Vec<TileClear> {
        let mut clears = Vec::new();
        for &pass in passes {
            for (id, used) in self.uses.of(pass) {
                if self.input.graph.uses()[id].clears {
                    let declared = &self.input.graph.passes()[pass];
                    let mut locations = (0..).filter(|&location| !declared.skips_color(location));
                    let color_slot =
                        self.color_slot(rendering, used).and_then(|slot| locations.nth(slot));
                    clears.push(TileClear { pass, of: id, color_slot });
                }
            }
        }
        clears
    }
}

impl Step {
    /// The rectangle around the render areas that its passes have in `graph`, if they have any.
    pub fn area(&self, graph: &Graph) -> Option<Rect> {
        self.passes.iter().filter_map(|&pass| graph.area_of(pass)).reduce(Rect::around)
    }
}
