//! What an engineer might change to make a frame cheaper.

use std::cmp::Reverse;
use std::fmt;

use super::Dump;
use super::model::AdviceEntry;
use super::phrase::Phrase;
use super::reasons::{Narrator, passes_in};
use super::units::Bytes;
use crate::*;

/// What a piece of advice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum AdviceKind {
    /// A live pass writes something that nothing reads.
    UnreadWrite,
    /// The most transient bytes are in use during this pass.
    MemoryPeak,
    /// A run of passes for an async queue, from this one on, has nothing to run beside.
    NoOverlap,
}

/// One thing that might be worth changing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Advice {
    /// What it is about.
    pub kind: AdviceKind,
    /// The name of the pass that it concerns.
    pub pass: String,
    /// The advice, on one line.
    pub text: String,
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Dump<'_> {
    /// The pass that sets the memory peak, writes that nothing reads, and async passes that overlap
    /// nothing.
    pub fn advice(self) -> Vec<Advice> {
        gather(&Narrator::new(self.graph, self.plan))
            .into_iter()
            .map(|entry| entry.advice)
            .collect()
    }
}

pub(super) fn gather(narrator: &Narrator<'_>) -> Vec<AdviceEntry> {
    let about = |kind| {
        move |(pass, phrase): (PassId, Phrase)| {
            let advice =
                Advice { kind, pass: narrator.names.pass(pass).into(), text: phrase.to_string() };
            AdviceEntry { advice, phrase }
        }
    };
    let peak = memory_peak(narrator).into_iter().map(about(AdviceKind::MemoryPeak));
    let unread = unread_writes(narrator).into_iter().map(about(AdviceKind::UnreadWrite));
    peak.chain(unread)
        .chain(without_overlap(narrator).into_iter().map(about(AdviceKind::NoOverlap)))
        .collect()
}

fn memory_peak(narrator: &Narrator<'_>) -> Option<(PassId, Phrase)> {
    let places = narrator.live_bytes().into_iter().enumerate();
    let (place, bytes) = places.filter(|live| live.1 > 0).min_by_key(|live| Reverse(live.1))?;
    let mut live: Vec<_> =
        narrator.in_heap().filter(|&(id, _)| narrator.lifetime(id).contains(&place)).collect();
    live.sort_by_key(|&(_, size)| Reverse(size));
    let largest = live.iter().take(3).map(|&(id, size)| {
        Phrase::default()
            .resource(narrator.names.resource(id))
            .text(format_args!(" ({})", Bytes(size)))
    });
    let pass = narrator.order[place];
    let phrase = Phrase::default()
        .pass(narrator.names.pass(pass))
        .text(format_args!(" sets the memory peak, with {} in use. ", Bytes(bytes)))
        .text("To lower it, shrink or end earlier what is live there, led by ")
        .list(largest);
    Some((pass, phrase))
}

fn unread_writes(narrator: &Narrator<'_>) -> Vec<(PassId, Phrase)> {
    let uses = narrator.graph.uses();
    let mut found = Vec::new();
    for &pass in &narrator.order {
        let own_uses = &uses[narrator.graph.uses_of(pass)];
        let resolved: Vec<_> = own_uses.iter().filter_map(Use::resolve_source).collect();
        for write in narrator.writes_of(pass).filter(|&write| narrator.need_for(write).is_none()) {
            let Use { resource, role, effect, .. } = uses[write];
            let updates_storage = (role, effect) == (Role::Storage, Effect::Update);
            // An updated buffer is most often the pass's own counter.
            let serves_own_pass = matches!(role, Role::Depth | Role::BuildScratch)
                || (updates_storage && !narrator.graph.resource(resource).is_image());
            if !serves_own_pass && !resolved.contains(&resource) {
                let unless = if updates_storage { ", unless it reads it back" } else { "" };
                let phrase = Phrase::default()
                    .pass(narrator.names.pass(pass))
                    .text(format_args!(" has an output that it could drop{unless}: "))
                    .then(narrator.fate_of_write(pass, write));
                found.push((pass, phrase));
            }
        }
    }
    found
}

fn without_overlap(narrator: &Narrator<'_>) -> Vec<(PassId, Phrase)> {
    let plan = narrator.plan;
    // By batch: the last batch on each queue that is sure to have begun before it, and on the
    // others to have ended.
    let mut clocks = Vec::<PerQueue<Option<usize>>>::with_capacity(plan.batches.len());
    let (mut last, mut working) =
        (PerQueue::<Option<usize>>::default(), PerQueue::<Vec<usize>>::default());
    for (number, batch) in plan.batches.iter().enumerate() {
        let awaited = batch.waits.0.into_iter().flatten().map(|awaited| awaited as usize);
        let earlier = awaited.chain(last[batch.queue].replace(number));
        let mut clock = PerQueue::from_fn(|queue| {
            earlier.clone().filter_map(|before| clocks[before][queue]).max()
        });
        clock[batch.queue] = Some(number);
        clocks.push(clock);
        working[batch.queue].extend(passes_in(plan, batch).next().map(|_| number));
    }
    let overlaps = |number: usize, queue: Queue| {
        queue.others().any(|other| {
            let not_before =
                working[other].partition_point(|&batch| Some(batch) <= clocks[number][other]);
            working[other].get(not_before).is_some_and(|&batch| clocks[batch][queue] < Some(number))
        })
    };

    let mut found = Vec::new();
    for (number, batch) in plan.batches.iter().enumerate() {
        let alone = batch.queue != Queue::Graphics && !overlaps(number, batch.queue);
        let passes: Vec<_> = passes_in(plan, batch).filter(|_| alone).collect();
        if let Some(&first) = passes.first() {
            let phrase = Phrase::default()
                .text(format_args!("on the {} queue, nothing in this frame overlaps ", batch.queue))
                .list(passes.iter().map(|&pass| Phrase::default().pass(narrator.names.pass(pass))))
                .text(". Stay on graphics, or move independent work alongside");
            found.push((first, phrase));
        }
    }
    found
}
