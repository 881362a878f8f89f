//! Decides what each history can lend.
//!
//! The current member starts the frame in bytes that held anything, so the frame must give all of
//! it contents before it needs any. The oldest is dead only if the members are sure to move on,
//! which they do when a write to the current one really runs.

use std::cmp::Reverse;

use crate::compile::Input;
use crate::compile::cells::Cells;
use crate::compile::objects::Objects;
use crate::compile::resolve::Uses;
use crate::compile::steps::Steps;
use crate::graph::{Members, Planes};
use crate::plan::{HistoryPlan, Lending};
use crate::{Effect, ResourceId, limits};

/// What the frame does to one member.
#[derive(Clone, Copy, Default)]
struct Facts {
    is_current: bool,
    has_exit: bool,
    is_shared_outside: bool,
    /// The optional resources without which its first write is skipped; `None` if it has none.
    first_write_needs: Option<u32>,
    /// Some of what it held before the frame is read, or is still there afterwards.
    keeps_contents: bool,
}

pub(super) fn judge(
    input: Input<'_>,
    uses: &Uses<'_>,
    steps: &Steps,
    objects: &Objects,
    histories: &[Members],
) -> Vec<HistoryPlan> {
    let facts = input.options.lend_history.then(|| gather(input, uses, steps, histories));
    let judge_one = |members: &Members| HistoryPlan {
        current: members[0],
        oldest: members[members.len() - 1],
        lending: facts
            .as_ref()
            .map_or(Lending::Off, |facts| lending(input, objects, facts, members)),
    };
    let mut plans: Vec<_> = histories.iter().map(judge_one).collect();

    let mut lenders: Vec<_> = plans.iter_mut().filter(|plan| plan.lending.has_slots()).collect();
    lenders.sort_by_key(|plan| Reverse(objects[plan.current].needs.map(|needs| needs.size)));
    for plan in lenders.into_iter().skip(limits::LENDING_HISTORIES) {
        plan.lending = Lending::TooMany;
    }
    plans
}

fn lending(input: Input<'_>, objects: &Objects, facts: &[Facts], members: &Members) -> Lending {
    let (current, oldest) = (facts[members[0]], facts[members[members.len() - 1]]);
    let traits = |id: ResourceId| objects[id].description.traits;
    let is_special = |id: ResourceId| {
        let fits_slot = objects[id].needs.is_some_and(|needs| {
            !needs.dedicated && needs.size <= input.abilities.max_block_bytes.min(limits::BYTES)
        });
        let is_plain = !traits(id).host_visible && objects[id].description.extension == 0;
        !(fits_slot && is_plain && objects[id].needs == objects[members[0]].needs)
    };
    let is_shared =
        |id: ResourceId| facts[id].is_shared_outside || traits(id).gated || traits(id).optional;

    if !input.options.alias || members.iter().any(|&id| traits(id).never_alias) {
        Lending::NeverAliased
    } else if members.iter().any(|&id| is_special(id)) {
        Lending::SpecialMemory
    } else if members.iter().any(|&id| is_shared(id)) {
        Lending::SharedOutside
    } else if current.first_write_needs.is_none() {
        Lending::Unwritten
    } else if current.keeps_contents {
        Lending::KeepsContents
    } else if current.first_write_needs != Some(0) {
        Lending::WriterMayBeSkipped
    } else if oldest.has_exit {
        Lending::OldestHasExit
    } else {
        Lending::Both
    }
}

/// By resource. Uses are followed only for current members.
fn gather(input: Input<'_>, uses: &Uses<'_>, steps: &Steps, histories: &[Members]) -> Vec<Facts> {
    let graph = input.graph;
    let mut facts = vec![Facts::default(); graph.resources().len()];
    for members in histories {
        facts[members[0]].is_current = true;
    }
    for exit in &graph.structure.exits {
        facts[exit.resource].has_exit = true;
    }
    for boundary in graph.structure.entries.iter().chain(&graph.structure.exits) {
        facts[boundary.resource].is_shared_outside |= boundary.state.outside_family().is_some();
    }
    // Initial contents are meant to last, even in a frame that happens to give them.
    for pass in graph.pass_ids().filter(|&pass| graph.passes()[pass].if_undefined) {
        for (_, used) in uses.of(pass).filter(|(_, used)| used.effect != Effect::Read) {
            facts[used.resource].keeps_contents = true;
        }
    }

    let mut overwritten = Cells::new(&uses.grids, Planes::empty());
    for &pass in steps.passes {
        let needs = steps.skipping.depends_on_optional(pass);
        // A pass finds what was there before any of its own writes.
        for (_, used) in uses.of(pass) {
            let member = &mut facts[used.resource];
            if member.is_current && used.effect != Effect::Overwrite {
                let runs = uses.cells(used).iter();
                let mut found = runs.flat_map(|&run| overwritten.within(used.resource, run));
                member.keeps_contents |= found.any(|(_, planes)| !planes.contains(used.planes));
            }
        }
        for (_, used) in uses.of(pass).filter(|(_, used)| used.effect != Effect::Read) {
            let member = &mut facts[used.resource];
            if !member.is_current {
                continue;
            }
            // Only writes that run whenever any does can be counted on.
            let first_needs = *member.first_write_needs.get_or_insert(needs);
            member.keeps_contents |= needs & first_needs != first_needs;
            if used.effect == Effect::Overwrite && needs == first_needs {
                overwritten.update_use(uses, used, |planes| *planes |= used.planes);
            }
        }
    }
    for current in histories.iter().map(|members| members[0]) {
        let all = uses.grids[current].planes;
        facts[current].keeps_contents |= overwritten.of(current).any(|(_, &planes)| planes != all);
    }
    facts
}
