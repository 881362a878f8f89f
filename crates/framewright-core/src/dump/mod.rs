//! A plan in words: what was decided, and why.
//!
//! ```
//! # use framewright_core::{*, dump::Dump};
//! # let graph = Graph::new();
//! # let plan = compile(&graph, &Options::default(), &mut NominalDevice::default())?;
//! let dump = Dump::new(&graph, &plan);
//! println!("{dump}");
//! assert!(dump.dot().starts_with("digraph"));
//! # Ok::<(), GraphError>(())
//! ```

mod advice;
mod barrier;
mod describe;
mod diff;
mod dot;
mod explain;
mod lending;
mod lines;
mod model;
mod order;
mod phrase;
mod reasons;
#[cfg(feature = "serde")]
mod report;
mod sites;
mod submissions;
mod text;
#[cfg(feature = "serde")]
mod trace;
mod units;

pub use advice::{Advice, AdviceKind};
pub use barrier::BarrierText;
pub use diff::Diff;

use crate::compile::{Traffic, count_traffic};
use crate::plan::Stats;
use crate::{Graph, PassTiming, Plan};
use model::Model;

/// A compiled frame, to be shown. Its methods give the other forms, and it displays as text:
/// totals, each submission with its waits, barriers and passes, then culled passes, resources and
/// advice. Lines name things and don't number them, so two dumps diff well.
///
/// Where passes or resources share a name, the later ones get `#2`, `#3` and so on. A
/// [`BarrierText`] on its own has the names as they were given.
///
/// # Panics
/// Showing it may panic if the plan is of another graph.
#[derive(Clone, Copy, Debug)]
pub struct Dump<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    timings: &'a [PassTiming],
}

impl<'a> Dump<'a> {
    /// `plan` was compiled from `graph`.
    pub fn new(graph: &'a Graph, plan: &'a Plan) -> Self {
        Self { graph, plan, timings: &[] }
    }

    /// The same, with the GPU time of these passes. They are matched by name, so they may be of an
    /// earlier frame; those of passes that this one lacks show only in the trace.
    pub fn with_timings(self, timings: &'a [PassTiming]) -> Self {
        Self { timings, ..self }
    }

    /// The plan's totals, with attachment bytes counted within this frame's render areas.
    pub fn stats(self) -> Stats {
        let mut traffic = Traffic::default();
        for step in &self.plan.steps {
            if let Some(rendering) = &step.rendering {
                let area = step.area(self.graph).unwrap_or(rendering.extent.into());
                count_traffic(self.graph, rendering, area, &mut traffic);
            }
        }
        Stats {
            attachment_bytes_loaded: traffic.loaded,
            attachment_bytes_stored: traffic.stored,
            ..self.plan.stats
        }
    }

    /// The plan as JSON, with a line for each pass, resource and barrier.
    #[cfg(feature = "serde")]
    pub fn json(self) -> String {
        crate::json_lines::to_lines(&self.model())
    }

    fn model(self) -> Model {
        Model::new(self)
    }
}
