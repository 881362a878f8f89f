//! The phases, in the order in which they run. Each fills in more of the plan.

mod attachments;
mod cells;
mod contents;
mod counting_sort;
mod cull;
mod explicit;
mod layouts;
mod lifetimes;
mod merge;
mod objects;
mod optional;
mod order;
mod overlap;
mod pack;
mod place;
mod queues;
mod rendering;
mod resolve;
mod schedule;
mod synchronize;
mod touches;
mod validate;

pub use attachments::check_values;
pub(crate) use order::edges_between_passes;
pub(crate) use rendering::count_traffic;
#[cfg(feature = "serde")]
pub(crate) use {
    objects::{implied_usage, raw_usage},
    resolve::layout,
};

use crate::plan::{Plan, Stats};
use crate::{Device, Graph, GraphError, Options, PerQueue, Queues};

/// Compiles `graph` for `device`. The result depends on nothing else.
///
/// # Errors
/// If the frame is misdeclared or past a [limit](crate::limits), or needs an object that the
/// device can't create.
pub fn compile(
    graph: &Graph,
    options: &Options,
    device: &mut impl Device,
) -> Result<Plan, GraphError> {
    let _span =
        tracing::debug_span!("framewright::compile", passes = graph.passes().len()).entered();
    let mut plan = Plan {
        options: *options,
        abilities: device.abilities(),
        passes: Vec::new(),
        uses: Vec::new(),
        resources: Vec::new(),
        steps: Vec::new(),
        edges: Vec::new(),
        blocks: Vec::new(),
        hand_offs: Vec::new(),
        barriers: Vec::new(),
        commands: Vec::new(),
        batches: Vec::new(),
        events: 0,
        heap_exit: PerQueue::default(),
        final_states: Vec::new(),
        stats: Stats::default(),
        template: Default::default(),
    };
    validate::check_resources(graph)?;
    resolve::fill_in_uses(graph, &mut plan)?;
    layouts::reconcile(graph, &mut plan)?;
    let targets = attachments::check(graph, &plan)?;
    let grids = cells::Grids::new(graph, &plan);
    contents::check(graph, &mut plan, &grids)?;
    cull::keep_needed(graph, &mut plan, &grids);
    queues::assign(graph, &mut plan);

    let explicit = explicit::live_orders(graph, &plan)?;
    let passes = schedule::honour_explicit_orders(graph, &mut plan, &grids, &explicit)?;
    let spoils = optional::trace(graph, &mut plan, &grids, &passes);
    merge::form_steps(graph, &mut plan, &targets, &passes, &explicit);
    let mut touches = touches::gather(graph, &plan, &grids);
    let mut order = order::find(graph, &plan, &grids, &touches, &explicit);
    if options.queues == Queues::Automatic {
        // A pass that comes back changes what the others wait for.
        for _ in 0..queues::ROUNDS {
            if !queues::recall(&mut plan, &order) {
                break;
            }
            order = order::find(graph, &plan, &grids, &touches, &explicit);
        }
    }
    objects::describe(graph, &mut plan, &touches, &order, device)?;

    plan.stats.peak_live_bytes = lifetimes::peak_live_bytes(graph, &plan, &passes);
    schedule::arrange_and_place(&mut plan, &mut touches, &mut order);
    let reached = synchronize::add_barriers(graph, &mut plan, &grids, touches, &order);
    optional::add_final_states(graph, &mut plan, &grids, &spoils, reached);
    rendering::describe(graph, &mut plan, &targets);
    plan.edges = order.edges;
    plan.template.pieces = grids.pieces;
    Ok(plan)
}
