//! The memory behind plans' slots, in which histories lend their bytes.
//!
//! Each allocation holds at most one member of a history between frames, at its start. A frame
//! takes those that hold its oldest members, and vacant ones of the right size for its other slots.
//! The allocation owns all the objects in it, so that they serve again when it comes round.

use std::sync::Arc;

use ash::vk;
use framewright_core::Resource;

use super::heap::BlockId;
use super::objects::{ObjectId, Objects};
use super::slab::{Slab, SlabKey};
use super::supply::Allocation;
use super::tenants::{Spot, Tenants};
use crate::HashMap;
use crate::allocator::{MemorySource, Occupant, Request};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::idle::{Tick, trim_list, trim_map};
use crate::ticket::Serial;

const SLOT_NAME: &str = "Framewright history";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SlotId(SlabKey);

/// Slots of one class can stand in for one another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SlotClass {
    pub size: u64,
    pub memory_types: u32,
}

/// What a frame's first barrier in a vacant slot waits for, and so which slots it can take.
#[derive(Clone, Copy)]
pub(crate) enum Entering {
    /// The heap's last users. The plan has the slot in this [cycle](framewright_core::plan::Slot).
    AfterHeap { cycle: u32 },
    /// Nothing, so the GPU must be done with it.
    Unguarded,
}

/// All of a slot that a recording changes.
#[derive(Clone, Copy, Default)]
pub(super) struct Tenure {
    /// The object of the history's member that it holds.
    pub member: Option<ObjectId>,
    /// While it is vacant: the last execution that may use it.
    pub last_used: Serial,
    /// While it is vacant: all its users come before the heap's last users.
    pub is_behind_heap: bool,
}

struct Slot {
    allocation: Allocation,
    class: SlotClass,
    /// What its tenants know it by.
    block: BlockId,
    /// The objects at its start that members have had.
    members: Vec<ObjectId>,
    tenure: Tenure,
    /// When a frame last took it, or its member left.
    last_wanted: Tick,
    /// The cycle that it was last in.
    cycle: Option<u32>,
}

/// The slots of one class.
#[derive(Default)]
struct Shelf {
    vacant: Vec<SlotId>,
    /// How many hold a member.
    held: usize,
}

pub(crate) struct Slots {
    gpu: Arc<Gpu>,
    all: Slab<Slot>,
    shelves: HashMap<SlotClass, Shelf>,
    tenants: Tenants,
}

const KEPT: &str = "a slot stays while a member, a frame or an open recording has it";

impl Slots {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, all: Slab::default(), shelves: HashMap::default(), tenants: Tenants::default() }
    }

    pub fn bytes(&self) -> u64 {
        self.all.values().map(|slot| slot.class.size).sum()
    }

    fn get_mut(&mut self, id: SlotId) -> &mut Slot {
        self.all.get_mut(id.0).expect(KEPT)
    }

    /// Takes the slot that holds a member for this frame, if there is one of this class.
    pub fn take_held(
        &mut self,
        objects: &mut Objects,
        member: ObjectId,
        (class, cycle): (SlotClass, u32),
    ) -> Option<SlotId> {
        let id = objects[member].slot?;
        let slot = self.get_mut(id);
        slot.last_wanted = objects.tick;
        slot.cycle = Some(cycle);
        (slot.class == class).then_some(id)
    }

    /// Takes a vacant slot that this frame has not had yet, or else a new one.
    pub fn take_vacant(
        &mut self,
        objects: &mut Objects,
        source: &mut dyn MemorySource,
        class: SlotClass,
        entering: Entering,
    ) -> Result<SlotId> {
        let cycle = match entering {
            Entering::AfterHeap { cycle } => Some(cycle),
            Entering::Unguarded => None,
        };
        let is_usable = |slot: &Slot| {
            let is_guarded = cycle.is_some() && slot.tenure.is_behind_heap;
            let is_idle = slot.tenure.last_used <= objects.completed();
            slot.last_wanted < objects.tick && (is_guarded || is_idle)
        };
        let vacant = self.shelves.get(&class).map_or(&[][..], |shelf| &shelf.vacant);
        let slots = vacant.iter().map(|&id| (id, self.all.get(id.0).expect(KEPT)));
        // One that stays in its cycle has its objects already. A surplus stays unused, and ages.
        let best = slots
            .filter(|(_, slot)| is_usable(slot))
            .max_by_key(|(_, slot)| (slot.cycle == cycle, slot.last_wanted));
        let id = match best {
            Some((id, _)) => id,
            None => self.allocate(objects, source, class)?,
        };
        let slot = self.get_mut(id);
        slot.last_wanted = objects.tick;
        slot.cycle = cycle;
        Ok(id)
    }

    #[cold]
    fn allocate(
        &mut self,
        objects: &mut Objects,
        source: &mut dyn MemorySource,
        class: SlotClass,
    ) -> Result<SlotId> {
        let request = Request {
            name: SLOT_NAME,
            requirements: vk::MemoryRequirements {
                size: class.size,
                alignment: 1,
                memory_type_bits: class.memory_types,
            },
            occupant: Occupant::Heap,
            dedicated: true,
            host_access: None,
        };
        let allocation = objects.supply.allocate(source, &request)?;
        self.gpu.name(allocation.memory.handle, format_args!("{SLOT_NAME}"));
        objects.created += 1;
        let id = SlotId(self.all.insert(Slot {
            allocation,
            class,
            block: BlockId::new(),
            members: Vec::new(),
            tenure: Tenure::default(),
            last_wanted: objects.tick,
            cycle: None,
        }));
        self.shelves.entry(class).or_default().vacant.push(id);
        Ok(id)
    }

    /// The object for a transient in a slot that this frame has taken.
    pub fn tenant(
        &mut self,
        objects: &mut Objects,
        id: SlotId,
        offset: u64,
        resource: Resource,
    ) -> Result<ObjectId> {
        let slot = self.get_mut(id);
        let (spot, memory) =
            (Spot { block: slot.block, offset, resource }, slot.allocation.memory.handle);
        self.tenants.take(objects, spot, memory)
    }

    /// The object for a member that is to move into such a slot. It is not that of the member which
    /// is there now.
    pub fn next_member(
        &mut self,
        objects: &mut Objects,
        id: SlotId,
        resource: &Resource,
    ) -> Result<ObjectId> {
        let slot = self.get_mut(id);
        let suits = |&object: &ObjectId| {
            slot.tenure.member != Some(object) && objects[object].resource == *resource
        };
        let object = match slot.members.iter().copied().find(suits) {
            Some(object) => object,
            None => {
                let object = objects.create_in(resource, slot.allocation.memory.handle, 0)?;
                objects[object].slot = Some(id);
                slot.members.push(object);
                object
            }
        };
        objects[object].last_wanted = objects.tick;
        Ok(object)
    }

    /// An object with no contents for a member, in a slot that is its own from now on.
    pub fn house(
        &mut self,
        objects: &mut Objects,
        source: &mut dyn MemorySource,
        class: SlotClass,
        resource: &Resource,
    ) -> Result<ObjectId> {
        let id = self.take_vacant(objects, source, class, Entering::Unguarded)?;
        let member = self.next_member(objects, id, resource)?;
        self.set_tenure(id, Tenure { member: Some(member), ..Tenure::default() });
        Ok(member)
    }

    pub(super) fn tenure(&self, id: SlotId) -> Tenure {
        self.all.get(id.0).expect(KEPT).tenure
    }

    /// Gives the old one.
    pub(super) fn set_tenure(&mut self, id: SlotId, tenure: Tenure) -> Tenure {
        let slot = self.all.get_mut(id.0).expect(KEPT);
        let old = std::mem::replace(&mut slot.tenure, tenure);
        let shelf = self.shelves.get_mut(&slot.class).expect("a class stays while it has slots");
        match (old.member, tenure.member) {
            (None, Some(_)) => {
                shelf.vacant.retain(|&other| other != id);
                shelf.held += 1;
            }
            (Some(_), None) => {
                shelf.vacant.push(id);
                shelf.held -= 1;
            }
            _ => {}
        }
        old
    }

    /// Empties the slot of a member that executions up to `last_used` may be using. Gives that slot
    /// and what it was, unless the object has memory of its own.
    pub(super) fn vacate(
        &mut self,
        objects: &mut Objects,
        member: ObjectId,
        last_used: Serial,
    ) -> Option<(SlotId, Tenure)> {
        let object = &mut objects[member];
        object.last_used = last_used;
        let id = object.slot?;
        debug_assert!(self.tenure(id).member == Some(member));
        objects[member].last_wanted = objects.tick;
        self.get_mut(id).last_wanted = objects.tick;
        Some((id, self.set_tenure(id, Tenure { member: None, last_used, is_behind_heap: false })))
    }

    /// Gives up the slots of sizes that no member has any more, as after a resize. Abandoning the
    /// recordings from `first_open` on may put members back, so their slots stay.
    #[inline]
    pub fn start_frame(&mut self, objects: &mut Objects, first_open: Serial) {
        if !self.shelves.is_empty() && self.shelves.values().any(|shelf| shelf.held == 0) {
            self.retire_vacant(objects, first_open, |_, held| held == 0);
        }
    }

    /// Gives up the slots and the objects that no frame has wanted since `cutoff`, likewise.
    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: Tick, first_open: Serial) {
        self.retire_vacant(objects, first_open, |slot, _| slot.last_wanted < cutoff);
        self.tenants.evict_before(objects, cutoff);
        for slot in self.all.values_mut() {
            slot.members.retain(|&id| {
                let object = &objects[id];
                let stays = slot.tenure.member == Some(id)
                    || object.last_wanted >= cutoff
                    || object.last_recorded(objects.now) >= first_open;
                if !stays {
                    objects.retire(id);
                }
                stays
            });
            trim_list(&mut slot.members);
        }
        self.all.trim();
        trim_map(&mut self.shelves);
    }

    /// `goes` is also told how many slots of that class hold a member.
    fn retire_vacant(
        &mut self,
        objects: &mut Objects,
        first_open: Serial,
        goes: impl Fn(&Slot, usize) -> bool,
    ) {
        let Self { all, shelves, tenants, .. } = self;
        shelves.retain(|_, Shelf { vacant, held }| {
            vacant.retain(|id| {
                let slot = all.get(id.0).expect(KEPT);
                let stays = slot.tenure.last_used >= first_open || !goes(slot, *held);
                if !stays {
                    all.remove(id.0).expect(KEPT).retire(objects, tenants);
                }
                stays
            });
            *held > 0 || !vacant.is_empty()
        });
    }

    pub fn retire_all(&mut self, objects: &mut Objects) {
        self.shelves.clear();
        for slot in std::mem::take(&mut self.all).into_values() {
            slot.retire(objects, &mut self.tenants);
        }
    }

    /// Forgets the executions from `serial` on, which are abandoned and have been reverted.
    pub fn rewind(&mut self, serial: Serial) {
        for slot in self.all.values_mut() {
            slot.tenure.last_used = slot.tenure.last_used.min(serial.previous());
        }
    }
}

impl Slot {
    fn retire(self, objects: &mut Objects, tenants: &mut Tenants) {
        tenants.retire_block(objects, self.block);
        for id in self.members {
            objects.retire(id);
        }
        objects.retire_memory(self.allocation, Serial::START);
    }
}
