//! What one recording changed about persistent resources, until it is committed or abandoned.

use framewright_core::tracked::{Checkpoint, Journal, Run};
use framewright_core::{ResourceId, UseId};

use super::objects::{ObjectId, Objects};
use super::persistent::{Key, Persistents};

/// A persistent resource as it was before the recording.
struct Before {
    key: Key,
    /// The object that it had, if the recording gave it another.
    replaced: Option<Option<ObjectId>>,
    exposed: bool,
    tracked: Option<Checkpoint>,
}

#[derive(Default)]
pub(crate) struct Undo {
    before: Vec<Before>,
    journal: Journal,
    swapped: Vec<[Key; 2]>,
}

impl Undo {
    pub fn clear(&mut self) {
        self.before.clear();
        self.journal.clear();
        self.swapped.clear();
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
        if entry.incoming.is_none() && tracked.is_none() {
            return false;
        }
        let replaced = entry.incoming.take().map(|incoming| entry.object.replace(incoming));
        self.before.push(Before { key, replaced, exposed: entry.exposed.get(), tracked });
        true
    }

    /// Swaps the images of a history. This comes after all that is left.
    pub fn swap(&mut self, persistents: &mut Persistents, keys: [Key; 2]) {
        persistents.swap(keys);
        self.swapped.push(keys);
    }

    /// Gives up the objects that the recording replaced.
    pub fn commit(&self, objects: &mut Objects) {
        for before in &self.before {
            before
                .replaced
                .flatten()
                .into_iter()
                .for_each(|old| objects.retire_persistent(old, before.exposed));
        }
    }

    /// Puts all back as it was. Later recordings must have been reverted.
    pub fn revert(&mut self, persistents: &mut Persistents, objects: &mut Objects) {
        self.swapped.iter().for_each(|&keys| persistents.swap(keys));
        for before in self.before.drain(..) {
            let unwanted = match persistents.get_mut(before.key) {
                Ok(entry) => {
                    if let Some(checkpoint) = before.tracked {
                        entry.tracked.revert(checkpoint, &self.journal);
                    }
                    before.replaced.and_then(|old| std::mem::replace(&mut entry.object, old))
                }
                Err(_) => before.replaced.flatten(),
            };
            unwanted.into_iter().for_each(|id| objects.retire_persistent(id, before.exposed));
        }
    }
}
