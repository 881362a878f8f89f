//! What one recording changed about persistent resources, until it is committed or abandoned.

use framewright_core::tracked::{Checkpoint, Journal, Run};
use framewright_core::{ResourceId, UseId};

use super::objects::{ObjectId, Objects};
use super::persistent::{Exposure, Key, Persistents};
use super::slots::{SlotId, Tenure};
use crate::history::Ring;
use crate::ticket::Serial;

/// A persistent resource as it was before the recording.
struct Before {
    key: Key,
    /// The object that it had, if the recording gave it another.
    replaced: Option<Option<ObjectId>>,
    exposure: Exposure,
    tracked: Option<Checkpoint>,
    was_reset: bool,
    written_in: Option<u64>,
}

/// A history that the recording wrote, and so moved on.
struct Rotation {
    ring: Ring,
    /// What its current member had.
    written_in: Option<u64>,
}

/// A member of a history that lends, as it was before the recording took or changed its object.
struct Moved {
    key: Key,
    object: Option<ObjectId>,
    /// The object has memory of its own, and so goes if the recording is committed.
    is_alone: bool,
    written_in: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Undo {
    before: Vec<Before>,
    journal: Journal,
    moved: Vec<Moved>,
    tenures: Vec<(SlotId, Tenure)>,
    rotations: Vec<Rotation>,
}

impl Undo {
    pub fn clear(&mut self) {
        self.before.clear();
        self.journal.clear();
        self.moved.clear();
        self.tenures.clear();
        self.rotations.clear();
    }

    /// Leaves a persistent resource as `run` leaves resource `id`, with the object that the
    /// recording used. `uses` gives its live uses. Says whether that is a change.
    pub fn leave<'u>(
        &mut self,
        persistents: &mut Persistents,
        key: Key,
        (run, id): (&Run<'_>, ResourceId),
        uses: impl FnOnce() -> &'u [UseId],
    ) -> bool {
        let Ok(entry) = persistents.get_mut(key) else { return false };
        let tracked = entry.tracked.leave(run, id, uses, &mut self.journal);
        if entry.incoming.is_none() && tracked.is_none() && !entry.is_reset {
            return false;
        }
        let replaced = entry.incoming.take().map(|incoming| entry.object.replace(incoming));
        self.before.push(Before {
            key,
            replaced,
            exposure: entry.exposure.get(),
            tracked,
            was_reset: entry.is_reset,
            written_in: entry.written_in,
        });
        if std::mem::take(&mut entry.is_reset) || replaced.is_some() {
            entry.written_in = None;
        }
        true
    }

    /// Takes its object and its contents from a member whose bytes the recording has lent.
    pub fn move_out(&mut self, persistents: &mut Persistents, objects: &mut Objects, key: Key) {
        let Ok(entry) = persistents.get_mut(key) else { return };
        let (object, written_in) = (entry.object.take(), entry.written_in.take());
        let vacated = object.and_then(|id| persistents.slots.vacate(objects, id, objects.now));
        self.moved.push(Moved { key, object, is_alone: vacated.is_none(), written_in });
        self.tenures.extend(vacated);
    }

    /// Notes that the recording, which has this serial, counts a slot's users among the heap's.
    /// That matters only if no member stays in it.
    pub fn put_behind_heap(&mut self, persistents: &mut Persistents, slot: SlotId, now: Serial) {
        let slots = &mut persistents.slots;
        if slots.tenure(slot).member.is_none() {
            let tenure = Tenure { member: None, last_used: now, is_behind_heap: true };
            self.tenures.push((slot, slots.set_tenure(slot, tenure)));
        }
    }

    /// Gives a member that has moved out an object in such a slot.
    pub fn move_in(
        &mut self,
        persistents: &mut Persistents,
        objects: &Objects,
        key: Key,
        object: ObjectId,
    ) {
        let (Ok(entry), Some(slot)) = (persistents.get_mut(key), objects[object].slot) else {
            return;
        };
        entry.object = Some(object);
        let slots = &mut persistents.slots;
        let old = slots.set_tenure(slot, Tenure { member: Some(object), ..slots.tenure(slot) });
        debug_assert!(old.member.is_none(), "two members are in one slot");
    }

    /// Moves each member of a history one place back, and the oldest to the front. `now` is the
    /// count of the display frame. This comes after all that is left.
    pub fn rotate(&mut self, persistents: &mut Persistents, ring: &Ring, now: u64) {
        let current = ring.keys()[0];
        let Ok(entry) = persistents.get_mut(current) else { return };
        self.rotations.push(Rotation { ring: *ring, written_in: entry.written_in.replace(now) });
        for &older in &ring.keys()[1..] {
            persistents.swap([current, older]);
        }
    }

    /// Gives up the objects that the recording replaced.
    pub fn commit(&self, persistents: &mut Persistents, objects: &mut Objects) {
        for before in &self.before {
            if let Some(Some(old)) = before.replaced {
                persistents.retire(objects, old, before.exposure);
            }
        }
        for old in self.moved.iter().filter(|moved| moved.is_alone).filter_map(|moved| moved.object)
        {
            objects.retire(old);
        }
    }

    /// Puts all back as it was. Later recordings must have been reverted.
    pub fn revert(&mut self, persistents: &mut Persistents, objects: &mut Objects) {
        for Rotation { ring, written_in } in self.rotations.drain(..) {
            let current = ring.keys()[0];
            for &older in ring.keys()[1..].iter().rev() {
                persistents.swap([current, older]);
            }
            if let Ok(entry) = persistents.get_mut(current) {
                entry.written_in = written_in;
            }
        }
        for (slot, tenure) in self.tenures.drain(..).rev() {
            persistents.slots.set_tenure(slot, tenure);
        }
        for Moved { key, object, written_in, .. } in self.moved.drain(..) {
            if let Ok(entry) = persistents.get_mut(key) {
                entry.object = object;
                entry.written_in = written_in;
            } else if let Some(released) = object {
                persistents.retire(objects, released, Exposure::Hidden);
            }
        }
        for before in self.before.drain(..) {
            let unwanted = match persistents.get_mut(before.key) {
                Ok(entry) => {
                    // A reset that came after the recording stays too.
                    entry.is_reset |= before.was_reset;
                    entry.written_in = before.written_in;
                    if let Some(checkpoint) = before.tracked {
                        entry.tracked.revert(checkpoint, &self.journal);
                    }
                    before.replaced.and_then(|old| std::mem::replace(&mut entry.object, old))
                }
                Err(_) => before.replaced.flatten(),
            };
            if let Some(id) = unwanted {
                persistents.retire(objects, id, before.exposure);
            }
        }
    }
}
