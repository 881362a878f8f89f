//! Moves transients out of the heap, into the time that slots have no member.
//!
//! Only a transient that is live at the heap's peak is worth moving. So one of those is moved after
//! another, each into the tightest slot that has room, until none at the peak fits anywhere. Which
//! goes first matters, so several orders are tried.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Room, Times};
use crate::compile::objects::Objects;
use crate::{Abilities, ResourceId};

/// How many orders are tried, unless the frame is large.
const ATTEMPTS: usize = 8;

/// Each tenant is bound anew in every frame, and each move looks at every transient and step.
const MOST_TENANTS: usize = 512;

/// Further orders are tried only while the transients and steps of all attempts number fewer.
const EFFORT: usize = 4096;

/// A transient that could lie in a slot.
#[derive(Clone)]
struct Candidate {
    id: ResourceId,
    size: u64,
    alignment: u64,
    memory_types: u32,
    /// The steps during which it may be in use.
    span: Range<usize>,
}

pub(super) struct Transients<'a> {
    times: &'a Times<'a>,
    candidates: Vec<Candidate>,
    /// By step: the bytes in use in the heap, with no tenants.
    live: Vec<u64>,
}

impl<'a> Transients<'a> {
    pub fn new(abilities: &Abilities, objects: &Objects, times: &'a Times<'a>) -> Self {
        let steps = times.sequence.steps.len();
        let mut candidates = Vec::new();
        // By step: the bytes that start with it, and those that have ended before it.
        let mut changes = vec![(0, 0); steps + 1];
        for (id, object) in ResourceId::all().zip(objects) {
            let Some(needs) = object.needs.filter(|_| object.heap_bytes().is_some()) else {
                continue;
            };
            // These take the same bytes of the heap all the time.
            if needs.dedicated || object.description.traits.never_alias {
                continue;
            }
            // A buffer takes whole pages, so that it disturbs no image beside it.
            let page = match object.description.is_image() {
                true => 1,
                false => abilities.buffer_image_granularity.max(1),
            };
            let size = needs.size.max(1).next_multiple_of(page);
            let span = times.start(id) as usize..times.settled(id) as usize;
            changes[span.start].0 += size;
            changes[span.end].1 += size;
            let (alignment, memory_types) = (needs.alignment.max(page), needs.memory_types);
            candidates.push(Candidate { id, size, alignment, memory_types, span });
        }
        let mut live = Vec::with_capacity(steps);
        for &(starting, ended) in &changes[..steps] {
            live.push(live.last().unwrap_or(&0) + starting - ended);
        }
        Self { times, candidates, live }
    }

    /// The slots, with the tenants that leave the lowest peak in the heap.
    pub fn fill(&self, empty: &[Room]) -> Vec<Room> {
        let mut candidates = self.candidates.clone();
        candidates.sort_by_key(|candidate| Reverse((candidate.size, candidate.span.len())));
        let (mut best, mut lowest_peak) = self.fill_in_order(empty, &candidates);

        let mut random = fastrand::Rng::with_seed(0);
        let attempts = ATTEMPTS.min(EFFORT / (candidates.len() + self.live.len()).max(1));
        for attempt in 1..attempts {
            // A long life lowers more peaks than this one, and chance finds what neither rule does.
            candidates.sort_by_cached_key(|Candidate { size, span, .. }| {
                let length = if attempt % 2 == 1 { span.len() as u64 } else { 1 };
                let chance = if attempt == 1 { 1 } else { random.u64(16..64) };
                Reverse(size.saturating_mul(length * chance))
            });
            let (rooms, peak) = self.fill_in_order(empty, &candidates);
            if peak < lowest_peak {
                best = rooms;
                lowest_peak = peak;
            }
        }
        best
    }

    /// Also gives the peak that is left.
    fn fill_in_order(&self, empty: &[Room], candidates: &[Candidate]) -> (Vec<Room>, u64) {
        let (mut rooms, mut live) = (empty.to_vec(), self.live.clone());
        let mut untried: Vec<_> = candidates.iter().collect();
        for _ in 0..MOST_TENANTS {
            let Some(peak) = (0..live.len()).max_by_key(|&step| live[step]) else { break };
            // Slots only get fuller, so what does not fit now never will.
            let at_peak = untried.extract_if(.., |candidate| candidate.span.contains(&peak));
            let mut moved = { at_peak }.find(|candidate| self.move_in(&mut rooms, candidate));
            // With several queues the peak is only a guess, so all that fits goes.
            if moved.is_none() && self.times.across_queues.is_some() {
                let rest = untried.extract_if(.., |_| true);
                moved = { rest }.find(|candidate| self.move_in(&mut rooms, candidate));
            }
            let Some(moved) = moved else { break };
            for bytes in &mut live[moved.span.clone()] {
                *bytes -= moved.size;
            }
        }
        (rooms, live.into_iter().max().unwrap_or(0))
    }

    /// Puts a transient into the smallest slot that has room, and of those into the one that is
    /// free for the shortest time. Says whether there is any.
    fn move_in(&self, rooms: &mut [Room], candidate: &Candidate) -> bool {
        let free_steps = |room: &Room| {
            let until = room.current.map_or(self.live.len() as u32, |id| self.times.start(id));
            until - room.oldest.map_or(0, |id| self.times.end(id))
        };
        let places = rooms.iter_mut().filter_map(|room| Some((self.fit(room, candidate)?, room)));
        let Some((offset, room)) =
            places.min_by_key(|(_, room)| (room.needs.size, free_steps(room)))
        else {
            return false;
        };
        let above = room.tenants.partition_point(|&(_, other, _)| other <= offset);
        room.tenants.insert(above, (candidate.id, offset, candidate.size));
        true
    }

    /// The lowest offset at which a transient can lie in a slot. Its tenants are sorted by offset.
    fn fit(&self, room: &Room, candidate: &Candidate) -> Option<u64> {
        let &Candidate { id, size, alignment, memory_types, .. } = candidate;
        // The slot's memory may be of any type that suits its members.
        let suits = size <= room.needs.size
            && memory_types & room.needs.memory_types == room.needs.memory_types
            && !room.is_held
            && room.oldest.is_none_or(|oldest| self.times.precedes(oldest, id))
            && room.current.is_none_or(|current| self.times.precedes(id, current));
        if !suits {
            return None;
        }
        let mut offset = 0;
        for &(other, other_offset, other_size) in &room.tenants {
            if offset + size <= other_offset {
                break;
            }
            if !self.times.precedes(other, id) && !self.times.precedes(id, other) {
                offset = offset.max((other_offset + other_size).next_multiple_of(alignment));
            }
        }
        (offset + size <= room.needs.size).then_some(offset)
    }
}
