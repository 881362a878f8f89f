//! Fills in the model's submissions and barriers.

use std::collections::HashMap;
use std::ops::Range;

use super::barrier::{BarrierText, hazard_name};
use super::model::{BarrierEntry, CommandEntry, SplitEntry, SubmissionEntry, WaitEntry};
use super::reasons::{Narrator, passes_in, wide};
use super::sites::{Recording, recordings};
use crate::plan::{Barrier, Command, Edge};
use crate::{PassId, PerQueue, Plan, ResourceId};

pub(super) fn describe(
    narrator: &Narrator<'_>,
    edges: &[Edge],
) -> (Vec<SubmissionEntry>, Vec<BarrierEntry>) {
    let plan = narrator.plan;
    let recordings = recordings(narrator);
    let mut in_order: Vec<_> = (0..plan.barriers.len()).collect();
    in_order.sort_by_key(|&index| {
        let site = recordings[index].site;
        (site.position, site.batch, site.command)
    });
    let mut ranks = vec![0; in_order.len()];
    for (rank, &index) in in_order.iter().enumerate() {
        ranks[index] = rank;
    }

    let causes = causes_of_waits(plan, edges);
    let mut counts = PerQueue::<u32>::default();
    let mut submissions = Vec::<SubmissionEntry>::with_capacity(plan.batches.len());
    for (batch, number) in plan.batches.iter().zip(0..) {
        let queue = batch.queue;
        let commands = plan.commands[wide(&batch.commands)].iter();
        let commands = commands.map(|command| command_entry(narrator, command, &ranks)).collect();
        let on_queues = batch.waits.0.into_iter().flatten().map(|awaited| WaitEntry {
            on: submissions[awaited as usize].name.clone(),
            reason: why_it_waits(narrator, [awaited, number], &causes),
        });
        let on_gates = batch.gates.iter().map(|&(id, stages)| WaitEntry {
            on: narrator.resource(id).to_string(),
            reason: format!("it must be available by {stages}"),
        });
        let waits = on_queues.chain(on_gates).collect();
        counts[queue] += 1;
        submissions.push(SubmissionEntry {
            name: format!("{queue} {}", counts[queue]),
            queue,
            waits,
            commands,
        });
    }
    let entry = |index: usize| {
        let recording = &recordings[index];
        barrier_entry(
            narrator,
            &plan.barriers[index],
            recording,
            &submissions[recording.site.batch],
        )
    };
    let barriers = in_order.into_iter().map(entry).collect();
    (submissions, barriers)
}

/// For the numbers of an earlier and a later batch, the first edge between them.
fn causes_of_waits<'e>(plan: &Plan, edges: &'e [Edge]) -> HashMap<[u32; 2], &'e Edge> {
    let mut batch_of = vec![0; plan.passes.len()];
    for (batch, number) in plan.batches.iter().zip(0..) {
        for pass in passes_in(plan, batch) {
            batch_of[pass.index()] = number;
        }
    }
    edges
        .iter()
        .rev()
        .map(|edge| ([batch_of[edge.from.index()], batch_of[edge.to.index()]], edge))
        .collect()
}

/// A resource that one batch acquires from the queue family of an earlier one.
fn acquired(plan: &Plan, batches: [u32; 2]) -> Option<ResourceId> {
    let [earlier, later] = batches.map(|number| &plan.batches[number as usize]);
    let families = Some([earlier, later].map(|batch| plan.abilities.family(batch.queue)));
    let ranges = plan.commands[wide(&later.commands)].iter().map_while(|command| match command {
        Command::Step(_) => None,
        Command::Barriers(range) => Some(wide(range)),
        _ => Some(0..0),
    });
    ranges
        .flat_map(|range| &plan.barriers[range])
        .find(|barrier| barrier.families == families)?
        .resource
}

fn why_it_waits(
    narrator: &Narrator<'_>,
    batches: [u32; 2],
    causes: &HashMap<[u32; 2], &Edge>,
) -> String {
    match causes.get(&batches) {
        Some(edge) => {
            let on =
                edge.resource.map_or(String::new(), |id| format!(" on {}", narrator.resource(id)));
            format!(
                "{} follows {} ({}{on})",
                narrator.pass(edge.to),
                narrator.pass(edge.from),
                hazard_name(edge.hazard)
            )
        }
        None if narrator.plan.options.full_barriers => "the options ask for full barriers".into(),
        None => match acquired(narrator.plan, batches) {
            Some(id) => format!("it acquires {}", narrator.resource(id)),
            None => "a resource, or its memory, passes from that queue to this one".into(),
        },
    }
}

/// `ranks` has the index in the model of each of the plan's barriers. Those of one call stay side
/// by side.
fn command_entry(narrator: &Narrator<'_>, command: &Command, ranks: &[usize]) -> CommandEntry {
    let ranked = |barriers: &Range<u32>| {
        let first = ranks[barriers.start as usize];
        first..first + barriers.len()
    };
    match command {
        Command::FlushHeap => CommandEntry::FlushHeap,
        Command::Barriers(range) => CommandEntry::Barriers(ranked(range)),
        Command::SetEvent(event, range) => {
            CommandEntry::SetEvent { event: *event, barriers: ranked(range) }
        }
        Command::WaitEvent(event, range) => {
            CommandEntry::WaitEvent { event: *event, barriers: ranked(range) }
        }
        &Command::Step(step) => match narrator.plan.steps[step].poisons {
            Some(id) => CommandEntry::Poison(narrator.names.resource(id).into()),
            None => CommandEntry::Passes(narrator.places(step.0..step.0 + 1)),
        },
    }
}

fn barrier_entry(
    narrator: &Narrator<'_>,
    barrier: &Barrier,
    &Recording { site, event }: &Recording,
    submission: &SubmissionEntry,
) -> BarrierEntry {
    let names = &narrator.names;
    let text = BarrierText::new(narrator.graph, narrator.plan, barrier).with_names(names);
    let name = |pass: Option<PassId>| pass.map(|id| names.pass(id).to_owned());
    BarrierEntry {
        resource: barrier.resource.map(|id| names.resource(id).into()),
        part: barrier.part.as_ref().map(ToString::to_string),
        hazard: hazard_name(barrier.hazard),
        reason: text.reason(),
        after: name(barrier.after),
        before: name(barrier.before),
        takes_over_from: barrier.takes_over_from.map(|id| names.resource(id).into()),
        layouts: text.has_layouts().then(|| barrier.layouts.map(|layout| layout.to_string())),
        families: barrier.families,
        src_stages: barrier.source.stages.to_string(),
        src_access: barrier.source.access.to_string(),
        dst_stages: barrier.destination.stages.to_string(),
        dst_access: barrier.destination.access.to_string(),
        queue: submission.queue,
        submission: submission.name.clone(),
        position: site.position,
        previous_pass: name(site.previous_pass),
        next_pass: name(site.next_pass),
        split: event.map(|(event, set)| SplitEntry {
            event,
            position: set.position,
            previous_pass: name(set.previous_pass),
        }),
        text: text.to_string(),
    }
}
