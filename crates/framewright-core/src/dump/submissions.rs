//! Fills in the model's submissions and barriers.

use std::collections::HashMap;

use super::barrier::{BarrierText, hazard_name};
use super::model::{BarrierEntry, CommandEntry, SubmissionEntry, WaitEntry};
use super::reasons::{Narrator, passes_in, wide};
use crate::plan::{Barrier, Command, Edge};
use crate::{PassId, PerQueue, Plan, ResourceId};

pub(super) fn describe(narrator: &Narrator<'_>, edges: &[Edge]) -> (Vec<SubmissionEntry>, Vec<BarrierEntry>) {
    let plan = narrator.plan;
    let mut barriers: Vec<_> = plan.barriers.iter().map(|barrier| barrier_entry(narrator, barrier)).collect();
    let causes = causes_of_waits(plan, edges);
    let (mut counts, mut last_passes) = (PerQueue::<u32>::default(), PerQueue::<Option<PassId>>::default());
    let mut submissions = Vec::<SubmissionEntry>::with_capacity(plan.batches.len());
    let name = |pass: Option<PassId>| pass.map(|id| narrator.names.pass(id).to_owned());
    for (batch, number) in plan.batches.iter().zip(0..) {
        let (queue, mut upcoming) = (batch.queue, passes_in(plan, batch).peekable());
        let mut commands = Vec::new();
        for command in &plan.commands[wide(&batch.commands)] {
            if let Command::Barriers(range) | Command::WaitEvent(_, range) = command {
                for entry in &mut barriers[wide(range)] {
                    entry.queue = queue;
                    (entry.previous_pass, entry.next_pass) = (name(last_passes[queue]), name(upcoming.peek().copied()));
                }
            } else if let Command::Step(step) = command {
                let passes = upcoming.by_ref().take(plan.steps[*step as usize].passes.len());
                last_passes[queue] = passes.last().or(last_passes[queue]);
            }
            commands.push(command_entry(narrator, command));
        }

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
        submissions.push(SubmissionEntry { name: format!("{queue} {}", counts[queue]), queue, waits, commands });
    }
    (submissions, barriers)
}

/// For the numbers of an earlier and a later batch, the first edge between them.
fn causes_of_waits<'e>(plan: &Plan, edges: &'e [Edge]) -> HashMap<[u32; 2], &'e Edge> {
    let mut batch_of = vec![0; plan.passes.len()];
    for (batch, number) in plan.batches.iter().zip(0..) {
        passes_in(plan, batch).for_each(|pass| batch_of[pass.index()] = number);
    }
    edges.iter().rev().map(|edge| ([batch_of[edge.from.index()], batch_of[edge.to.index()]], edge)).collect()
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
    ranges.flat_map(|range| &plan.barriers[range]).find(|barrier| barrier.families == families)?.resource
}

fn why_it_waits(narrator: &Narrator<'_>, batches: [u32; 2], causes: &HashMap<[u32; 2], &Edge>) -> String {
    match causes.get(&batches) {
        Some(edge) => {
            let on = edge.resource.map_or(String::new(), |id| format!(" on {}", narrator.resource(id)));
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

fn command_entry(narrator: &Narrator<'_>, command: &Command) -> CommandEntry {
    match command {
        Command::FlushHeap => CommandEntry::FlushHeap,
        Command::Barriers(range) => CommandEntry::Barriers(wide(range)),
        Command::SetEvent(event, range) => CommandEntry::SetEvent { event: *event, barriers: wide(range) },
        Command::WaitEvent(event, range) => CommandEntry::WaitEvent { event: *event, barriers: wide(range) },
        &Command::Step(step) => match narrator.plan.steps[step as usize].poisons {
            Some(id) => CommandEntry::Poison(narrator.names.resource(id).into()),
            None => CommandEntry::Passes(narrator.places(step..step + 1)),
        },
    }
}

fn barrier_entry(narrator: &Narrator<'_>, barrier: &Barrier) -> BarrierEntry {
    let (text, names) = (BarrierText::new(narrator.graph, narrator.plan, barrier), &narrator.names);
    BarrierEntry {
        resource: barrier.resource.map(|id| names.resource(id).into()),
        part: barrier.part.as_ref().map(ToString::to_string),
        hazard: hazard_name(barrier.hazard),
        reason: text.reason(),
        after: barrier.after.map(|id| names.pass(id).into()),
        before: barrier.before.map(|id| names.pass(id).into()),
        takes_over_from: barrier.takes_over_from.map(|id| names.resource(id).into()),
        layouts: text.has_layouts().then(|| barrier.layouts.map(|layout| layout.to_string())),
        families: barrier.families,
        src_stages: barrier.source.stages.to_string(),
        src_access: barrier.source.access.to_string(),
        dst_stages: barrier.destination.stages.to_string(),
        dst_access: barrier.destination.access.to_string(),
        text: text.to_string(),
        ..BarrierEntry::default()
    }
}
