//! Running a plan in which histories lend their bytes.
//!
//! Preparing only chooses memory for the plan's slots, and binds what lies in them. Members change
//! objects once the frame is recorded, and the execution's `Undo` can take that back. Nothing is
//! overwritten before the frame is submitted, and a frame that is partly submitted is finished
//! before the next. So a history loses nothing to a frame that fails or is abandoned.

use framewright_core::{Layout, Life, Resource, ResourceId, Scope};
use smallvec::SmallVec;

use super::{Runtime, histories};
use crate::allocator::MemorySource;
use crate::bound::{Bound, BoundPlan};
use crate::declaration::{Binding, Declaration};
use crate::error::Result;
use crate::history::{MAX_FRAMES, Ring};
use crate::memory::{Entering, Key, ObjectId, Objects, Persistents, SlotClass, Undo};

/// Tells the graph which of its resources are the members of one history. The descriptions must be
/// complete.
pub(super) fn declare_pairs(declaration: &mut Declaration) {
    declaration.edit().forget_pairs();
    for index in 0..declaration.histories.len() {
        let keys = declaration.histories[index].keys();
        // What a frame does not bring in it can neither write nor wait for.
        let ends = [keys[0], keys[keys.len() - 1]].map(|key| declaration.find_persistent(key));
        let [Some(current), Some(_)] = ends else { continue };
        let members: SmallVec<[_; MAX_FRAMES + 1]> =
            keys.iter().filter_map(|&key| declaration.find_persistent(key)).collect();
        // Members that are brought in from different viewports may differ in size.
        let graph = declaration.edit();
        if members.iter().all(|&id| graph.resource(id).has_cells_of(graph.resource(current))) {
            for pair in members.windows(2) {
                graph.previous_of(graph.handle(pair[1]), graph.handle(pair[0]));
            }
        }
    }
}

/// A history's current member, if the plan has that and the oldest in slots.
fn current_in_slot(
    ring: &Ring,
    declaration: &Declaration,
    bound: &BoundPlan,
) -> Option<ResourceId> {
    declaration.find_persistent(ring.keys()[0]).filter(|&id| bound.plan.slot_of(id).is_some())
}

impl Runtime {
    /// Notes which histories lend in this frame, before their members get objects.
    pub(super) fn mark_lenders(&mut self, declaration: &Declaration) -> Result<()> {
        let bound = self.plans.cache.current();
        for ring in &declaration.histories {
            if current_in_slot(ring, declaration, bound).is_some() {
                for &key in ring.keys() {
                    self.resources.persistents.get_mut(key)?.is_lender = true;
                }
            }
        }
        Ok(())
    }

    /// Whether a member of a history that lends, or once did, needs no object of its own in this
    /// frame: it gets one in a slot, or it has none and the frame does nothing to it.
    pub(super) fn does_without_object(&mut self, key: Key, id: ResourceId) -> Result<bool> {
        let (bound, persistents) =
            (self.plans.cache.current_mut(), &mut self.resources.persistents);
        // What the plan leaves of it differs from frame to frame with its object.
        bound.objects[id.index()].steady = false;
        let entry = persistents.get_mut(key)?;
        if let Some(slot) = bound.plan.slot_of(id) {
            let is_current = slot.current == Some(id);
            if let Some(unused) = entry.incoming.take_if(|_| is_current) {
                let exposure = entry.exposure_of_incoming();
                persistents.retire(&mut self.resources.objects, unused, exposure);
            }
            return Ok(is_current);
        }
        let mut finals = bound.plan.final_states_of(id).iter().map(|last| last.state);
        let is_untouched = bound.plan.resources[id.index()].steps.is_none()
            && finals.all(|state| state.scope == Scope::NONE && state.layout == Layout::UNDEFINED);
        let does_without = is_untouched && entry.object.is_none() && entry.incoming.is_none();
        if does_without {
            bound.objects[id.index()] = Bound::default();
        }
        Ok(does_without)
    }

    /// A new object for such a member, in a slot, so that it can lend its bytes when it is the
    /// oldest. `None` if the option is off, or a slot does not suit it.
    pub(super) fn object_in_slot(
        &mut self,
        source: &mut dyn MemorySource,
        resource: &Resource,
    ) -> Result<Option<ObjectId>> {
        if !self.settings.options.lend_history {
            return Ok(None);
        }
        let needs = self.plans.planner.needs(&Resource { life: Life::Tracked, ..*resource })?;
        let Some(needs) = needs.ok().filter(|needs| !needs.dedicated) else { return Ok(None) };
        let class = SlotClass { size: needs.size, memory_types: needs.memory_types };
        let (slots, objects) = (&mut self.resources.persistents.slots, &mut self.resources.objects);
        slots.house(objects, source, class, resource).map(Some)
    }

    /// Finds the memory for each of the plan's slots, and binds the tenants and the current
    /// members. The oldest members must be bound.
    pub(super) fn bind_slots(
        &mut self,
        declaration: &Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        let bound = self.plans.cache.current_mut();
        let (persistents, objects) = (&mut self.resources.persistents, &mut self.resources.objects);
        let plan = bound.plan.clone();
        bound.slots.clear();
        for slot in &plan.slots {
            let block = &plan.blocks[slot.block as usize];
            let class = SlotClass { size: block.size, memory_types: block.memory_types };
            let slots = &mut persistents.slots;
            let memory = match slot.oldest.and_then(|id| bound.objects[id.index()].id) {
                None => {
                    let entering = Entering::AfterHeap { cycle: slot.cycle };
                    slots.take_vacant(objects, source, class, entering)?
                }
                Some(oldest) => match slots.take_held(objects, oldest, (class, slot.cycle)) {
                    Some(memory) => memory,
                    // The member is from before its history lent, and has memory of its own. The
                    // plan's barriers wait only for that member.
                    None => slots.take_vacant(objects, source, class, Entering::Unguarded)?,
                },
            };
            bound.slots.push(memory);

            for &id in &slot.tenants {
                let tenant = &plan.resources[id.index()];
                let offset = tenant.placement.expect("a tenant is placed").offset;
                let object = slots.tenant(objects, memory, offset, tenant.object)?;
                bound.bind(objects, id, object)?;
            }
            if let Some(id) = slot.current
                && let Some(&Binding::Persistent(key)) = declaration.binding(id)
            {
                let resource = persistents.get(key)?.desc.sized_as(declaration.graph.resource(id));
                let object = persistents.slots.next_member(objects, memory, &resource)?;
                bound.bind(objects, id, object)?;
            }
        }
        Ok(())
    }
}

/// Leaves the members and the slots as the frame that has just been recorded does. This comes after
/// all that is left, and before the histories move on.
pub(super) fn hand_on(
    undo: &mut Undo,
    (persistents, objects): (&mut Persistents, &mut Objects),
    declaration: &Declaration,
    bound: &BoundPlan,
) {
    let lenders = declaration.histories.iter().filter_map(|ring| {
        let current = current_in_slot(ring, declaration, bound)?;
        Some((ring.keys(), current, histories::is_written(ring, declaration, bound)))
    });
    // All move out before any moves in, since one may take over the slot of another.
    for (keys, _, is_written) in lenders.clone() {
        undo.move_out(persistents, objects, keys[0]);
        if is_written {
            undo.move_out(persistents, objects, keys[keys.len() - 1]);
        }
    }
    for &slot in &bound.slots {
        undo.put_behind_heap(persistents, slot, objects.now);
    }
    for (keys, current, _) in lenders.filter(|&(.., is_written)| is_written) {
        let object =
            bound.objects[current.index()].id.expect("a current member in a slot is bound");
        undo.move_in(persistents, objects, keys[0], object);
    }
}
