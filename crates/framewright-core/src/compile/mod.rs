//! The compiler: a [`Graph`] in, a [`Plan`] out.
//!
//! Each phase has a folder, takes what it reads, and returns what it found. Its `mod.rs` states the
//! problem, the method, and the invariants of its result, which a debug build checks. The glossary
//! in `docs/compiler.md` defines the words.

mod assemble;
mod cells;
mod clock;
mod cull;
mod lend;
mod lists;
mod objects;
mod resolve;
mod schedule;
mod scopes;
mod scratch;
mod steps;
mod synchronize;

use std::fmt;

pub use scopes::check_values;
pub(crate) use scopes::{Traffic, count_traffic};
#[cfg(feature = "serde")]
pub(crate) use {
    objects::Usage,
    resolve::{Subject, usual_layout},
};

use scratch::{Arena, Scratch};
use steps::Expected;

use crate::plan::{Edge, Plan};
use crate::{Abilities, Device, Graph, GraphError, Options, Queues};

/// What every phase may read.
#[derive(Clone, Copy)]
struct Input<'a> {
    graph: &'a Graph,
    options: &'a Options,
    abilities: &'a Abilities,
    scratch: Scratch<'a>,
}

/// Compiles `graph` for `device`. The result depends on nothing else. To compile many frames, keep
/// a [`Compiler`].
///
/// # Errors
/// If the frame is misdeclared or past a [limit](crate::limits), or needs an object that the
/// device can't create.
pub fn compile(
    graph: &Graph,
    options: &Options,
    device: &mut impl Device,
) -> Result<Plan, GraphError> {
    Compiler::default().compile(graph, options, device)
}

/// Compiles one frame after another in the same working memory, of which it keeps at most 64 MiB.
/// No frame has any effect on the next one's plan, and a clone starts with no memory.
#[derive(Default)]
pub struct Compiler {
    arena: Arena,
}

impl Compiler {
    /// As [`compile`].
    ///
    /// # Errors
    /// As for that.
    pub fn compile(
        &mut self,
        graph: &Graph,
        options: &Options,
        device: &mut impl Device,
    ) -> Result<Plan, GraphError> {
        let _span =
            tracing::debug_span!("framewright::compile", passes = graph.passes().len()).entered();
        let abilities = &device.abilities();
        self.arena
            .lend(graph, |scratch| run_phases(Input { graph, options, abilities, scratch }, device))
    }
}

impl Clone for Compiler {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}

fn run_phases(input: Input<'_>, device: &mut impl Device) -> Result<Plan, GraphError> {
    let uses = resolve::resolve(input).map_err(|error| lend::explain(input, error))?;
    let live = cull::cull(input, &uses);
    let expected = (input.options.queues == Queues::Automatic)
        .then(|| Expected::new(input, &live, device.pass_times()));
    let steps = steps::form_steps(input, &uses, &live, expected)?;
    let objects = objects::describe_objects(input, &uses, &steps, device)?;
    let (order, mut heap) = schedule::schedule(input, &steps, objects);
    let loans = lend::lend(input, (&uses, &steps, &order), objects, &mut heap, device)?;
    let program = synchronize::synchronize(input, &uses, &steps, objects, &order, &heap, &loans);
    let scopes = scopes::describe_scopes(input, &uses, &live, &steps, &order);
    let findings =
        assemble::Findings { uses, live, steps, objects, order, heap, loans, program, scopes };
    Ok(Plan::assemble(input, findings))
}

impl Plan {
    /// Which live pass must precede which, and why, in the order in which the later ones run. No
    /// frame needs this, so it is worked out anew from `graph`.
    ///
    /// # Panics
    /// May panic if the plan was not compiled from `graph`.
    pub fn edges(&self, graph: &Graph) -> Vec<Edge> {
        let (options, abilities) = (&self.options, &self.abilities);
        Arena::default()
            .lend(graph, |scratch| self.find_edges(Input { graph, options, abilities, scratch }))
    }

    fn find_edges(&self, input: Input<'_>) -> Vec<Edge> {
        const COMPILED: &str = "the plan was compiled from this graph";
        let uses = resolve::resolve(input).expect(COMPILED);
        let expected = self.forecast.as_ref().map(|forecast| Expected {
            pass_ns: forecast.pass_ns.clone(),
            is_measured: forecast.is_measured,
        });
        let live = cull::cull(input, &uses);
        let steps = steps::form_steps(input, &uses, &live, expected).expect(COMPILED);
        let mut edges = steps.edges_between_passes(input, &uses);
        let mut places = vec![0; self.passes.len()];
        for (place, pass) in self.order().enumerate() {
            places[pass] = place;
        }
        edges.sort_by_key(|edge| places[edge.to]);
        edges
    }
}
