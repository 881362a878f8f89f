//! What holds of every [`Program`]. Only a debug build checks it.

use std::collections::HashMap;

use super::Program;
use crate::compile::Input;
use crate::compile::steps::Sequence;
use crate::plan::{Batch, Command, StepId};
use crate::{PerQueue, Queue};

pub(super) fn check(program: &Program, input: Input<'_>, sequence: &Sequence) {
    waits_look_back(program);
    each_step_runs_once_on_its_queue(program, sequence);
    ownership_is_released_and_then_acquired(program, input);
}

fn commands_of<'p>(program: &'p Program, batch: &Batch) -> &'p [Command] {
    &program.commands[batch.commands.start as usize..batch.commands.end as usize]
}

fn waits_look_back(program: &Program) {
    for (batch, number) in program.batches.iter().zip(0..) {
        for (queue, &awaited) in batch.waits.iter() {
            let Some(awaited) = awaited else { continue };
            let other = &program.batches[awaited as usize];
            assert!(awaited < number, "a batch waits for a later one");
            assert!(other.queue == queue && queue != batch.queue, "a wait names the wrong queue");
            assert!(other.awaited, "an awaited batch signals nothing");
        }
    }
}

fn each_step_runs_once_on_its_queue(program: &Program, sequence: &Sequence) {
    let mut recorded = PerQueue::<Vec<StepId>>::default();
    for batch in &program.batches {
        for command in commands_of(program, batch) {
            if let Command::Step(step) = command {
                recorded[batch.queue].push(*step);
            }
        }
    }
    for queue in Queue::ALL {
        let own = sequence.iter().filter(|(_, step)| step.queue == queue).map(|(number, _)| number);
        assert!(own.eq(recorded[queue].iter().copied()), "the {queue} queue has the wrong steps");
    }
}

fn ownership_is_released_and_then_acquired(program: &Program, input: Input<'_>) {
    // A transfer to or from the outside has only one half in the frame.
    let structure = &input.graph.structure;
    let mut goes_outside = vec![false; structure.resources.len()];
    for boundary in structure.entries.iter().chain(&structure.exits) {
        goes_outside[boundary.resource] |= boundary.state.outside_family().is_some();
    }
    let mut released = HashMap::<_, u32>::new();
    for batch in &program.batches {
        for command in commands_of(program, batch) {
            let Command::Barriers(range) = command else { continue };
            for barrier in &program.barriers[range.start as usize..range.end as usize] {
                let (Some(id), Some(families)) = (barrier.resource, barrier.families) else {
                    continue;
                };
                if goes_outside[id] {
                    continue;
                }
                // Vulkan wants both halves to name the same part, layouts and families.
                let count =
                    released.entry((id, &barrier.part, barrier.layouts, families)).or_default();
                if input.abilities.family(batch.queue) == families[0] {
                    *count += 1;
                } else {
                    *count = count.checked_sub(1).expect("an acquire matches no release");
                }
            }
        }
    }
    assert!(released.values().all(|&count| count == 0), "a release matches no acquire");
}
