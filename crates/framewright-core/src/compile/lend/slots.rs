//! Gives the members of histories as few slots as will do.
//!
//! Each oldest member starts in a slot. A current member takes over one of those whose member has
//! ended, or else gets a slot of its own. Only slots of just its size will do, so that the memory
//! in which a frame leaves a member suits any later plan.

use super::{Room, Times};
use crate::compile::objects::Objects;
use crate::plan::{HistoryPlan, Lending};
use crate::{MemoryNeeds, ResourceId};

/// A history whose current and oldest member lie in slots.
pub(super) struct Lender {
    current: ResourceId,
    oldest: ResourceId,
    holds_oldest: bool,
    pub needs: MemoryNeeds,
}

impl Lender {
    pub fn of(history: &HistoryPlan, objects: &Objects) -> Option<Self> {
        let &HistoryPlan { current, oldest, lending } = history;
        let needs = objects[current].needs.filter(|_| lending.has_slots())?;
        Some(Self { current, oldest, holds_oldest: lending != Lending::Both, needs })
    }

    fn room(&self, cycle: u32) -> Room {
        let (needs, tenants) = (self.needs, Vec::new());
        Room { needs, oldest: None, current: None, is_held: false, tenants, cycle }
    }
}

/// At most `cycle_length` histories pass slots round among themselves.
pub(super) fn assign(lenders: &[Lender], times: &Times<'_>, cycle_length: usize) -> Vec<Room> {
    // The first slots are those of the oldest members, by lender.
    let mut rooms = Vec::with_capacity(2 * lenders.len());
    for (lender, cycle) in lenders.iter().zip(0..) {
        let (oldest, is_held) = (Some(lender.oldest), lender.holds_oldest);
        rooms.push(Room { oldest, is_held, ..lender.room(cycle) });
    }
    // By cycle: how many histories are in it.
    let mut lengths = vec![1; lenders.len()];

    let mut by_first_write: Vec<_> = (0..lenders.len()).collect();
    by_first_write.sort_by_key(|&index| times.start(lenders[index].current));
    for own in by_first_write {
        let (lender, cycle) = (&lenders[own], rooms[own].cycle);
        let is_free = |&other: &usize| {
            let room = &rooms[other];
            let joined = lengths[cycle as usize] + lengths[room.cycle as usize];
            (room.needs.size, room.needs.memory_types)
                == (lender.needs.size, lender.needs.memory_types)
                && !room.is_held
                && room.current.is_none()
                && (room.cycle == cycle || joined <= cycle_length)
                && times.precedes(lenders[other].oldest, lender.current)
        };
        // Staying in the cycle keeps that short. The last slot to fall free leaves the others the
        // longest time for tenants.
        let merit =
            |&other: &usize| (rooms[other].cycle == cycle, times.end(lenders[other].oldest));
        let Some(taken) = (0..lenders.len()).filter(is_free).max_by_key(merit) else {
            rooms.push(Room { current: Some(lender.current), ..lender.room(cycle) });
            continue;
        };
        rooms[taken].current = Some(lender.current);
        let other_cycle = rooms[taken].cycle;
        if other_cycle != cycle {
            lengths[cycle as usize] += lengths[other_cycle as usize];
            for room in rooms.iter_mut().filter(|room| room.cycle == other_cycle) {
                room.cycle = cycle;
            }
        }
    }
    rooms
}
