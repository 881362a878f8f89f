//! Puts what the phases found together as a [`Plan`]. Nothing is decided here.

use smallvec::SmallVec;

use super::Input;
use super::cull::Live;
use super::lend::Loans;
use super::objects::Objects;
use super::resolve::{Resolved, Uses};
use super::schedule::{Heap, Order};
use super::scopes::Scopes;
use super::steps::Steps;
use super::synchronize::Program;
use crate::moving::Template;
use crate::plan::{PassPlan, Plan, ResourcePlan, Stats, Step, UsePlan};
use crate::push_made::PushMade;
use crate::{PassId, ResourceId, UseId};

pub(super) struct Findings<'a> {
    pub uses: Uses<'a>,
    pub live: Live<'a>,
    pub steps: Steps<'a>,
    pub objects: &'a Objects,
    pub order: Order<'a>,
    pub heap: Heap<'a>,
    pub loans: Loans,
    pub program: Program,
    pub scopes: Scopes<'a>,
}

impl Plan {
    pub(super) fn assemble(input: Input<'_>, findings: Findings<'_>) -> Self {
        let Findings { uses, live, steps, objects, order, heap, loans, program, scopes } = findings;
        let graph = input.graph;
        let pass = |id: PassId| PassPlan {
            kept: live.kept[id],
            is_redundant: uses.is_redundant[id],
            queue: steps.queues[id].queue,
            queue_reason: steps.queues[id].reason,
            unmerged: steps.merging.unmerged(id),
            depends_on_optional: steps.skipping.depends_on_optional(id),
        };
        let use_plan = |(id, (used, &needed_by)): (usize, (&Resolved, _))| {
            let id = UseId(id as u32);
            let in_step = steps.merging.in_step(id, used);
            UsePlan {
                part: used.part.clone(),
                scope: in_step.scope,
                layout: in_step.layout,
                view_format: used.view_format,
                effect: used.effect,
                needed_by,
                finds_nothing: uses.finds_nothing[id],
                local: in_step.is_local,
            }
        };
        let mut resources = Vec::with_capacity(objects.len());
        for (id, object) in ResourceId::all().zip(objects) {
            let steps = order.sequence.lifetimes[id].map(|lifetime| lifetime.numbers());
            let placement = &heap.placements[id];
            resources.push_made(|| ResourcePlan {
                object: object.description,
                steps,
                needs: object.needs,
                placement: *placement,
            });
        }
        let mut plan_steps = Vec::with_capacity(order.sequence.steps.len());
        for (step, rendering) in order.sequence.steps.iter().zip(scopes.renderings) {
            let (queue, poisons) = (step.queue, step.poisons);
            plan_steps.push_made(|| Step { passes: SmallVec::new(), queue, rendering, poisons });
        }
        for (own, step) in plan_steps.iter_mut().zip(order.sequence.steps) {
            for &pass in step.passes {
                own.passes.push(pass);
            }
        }
        let stats = Stats {
            heap_bytes: heap.bytes,
            history_bytes: loans.history_bytes,
            peak_live_bytes: order.peak_live_bytes,
            unaliased_bytes: heap.unaliased_bytes,
            lazy_bytes: heap.lazy_bytes,
            barrier_points: program.barrier_points + scopes.barriers,
            barrier_calls: program.barrier_calls + scopes.barriers,
            barriers: program.barriers.len() as u32 + scopes.barriers,
            longest_chain: order.longest_chain,
            attachment_bytes_loaded: scopes.traffic.loaded,
            attachment_bytes_stored: scopes.traffic.stored,
            budget_bytes: order.budget_bytes,
            budget_limited: order.budget_limited,
        };
        Self {
            options: *input.options,
            abilities: *input.abilities,
            passes: graph.pass_ids().map(pass).collect(),
            uses: uses.all().iter().zip(live.needed_by).enumerate().map(use_plan).collect(),
            resources,
            steps: plan_steps,
            blocks: heap.blocks,
            histories: loans.histories,
            slots: loans.slots,
            hand_offs: program.hand_offs,
            barriers: program.barriers,
            commands: program.commands,
            batches: program.batches,
            events: program.events,
            heap_exit: program.heap_exit,
            final_states: program.final_states,
            stats,
            forecast: steps.forecast,
            template: Template {
                pieces: uses.grids.pieces,
                endings: program.endings,
                barriers: program.on_pieces,
            },
        }
    }
}
