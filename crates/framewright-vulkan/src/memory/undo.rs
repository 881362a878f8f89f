//! What one recording changed about persistent resources, until it is committed or abandoned.

use std::ops::Range;

use framewright_core::{Span, State};

use super::objects::{ObjectId, Objects};
use super::persistent::{Key, Persistents};

/// A persistent resource as it was before the recording.
struct Before {
    key: Key,
    /// The object that it had, if the recording gave it another.
    replaced: Option<Option<ObjectId>>,
    exposed: bool,
    states: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Undo {
    before: Vec<Before>,
    states: Vec<(Span, State)>,
    swapped: Vec<[Key; 2]>,
}

impl Undo {
    pub fn clear(&mut self) {
        self.before.clear();
        self.states.clear();
        self.swapped.clear();
    }

    /// Leaves a resource in `states`, with the object that the recording used. Says whether that is a change.
    pub fn leave(
        &mut self,
        persistents: &mut Persistents,
        key: Key,
        states: impl Iterator<Item = (Span, State)> + Clone,
    ) -> bool {
        let Ok(entry) = persistents.get_mut(key) else { return false };
        if entry.incoming.is_none() && entry.states.iter().copied().eq(states.clone()) {
            return false;
        }
        self.before.push(Before {
            key,
            replaced: entry.incoming.take().map(|incoming| entry.object.replace(incoming)),
            exposed: entry.exposed.get(),
            states: self.states.len()..self.states.len() + entry.states.len(),
        });
        self.states.extend(entry.states.drain(..));
        entry.states.extend(states);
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
            before.replaced.flatten().into_iter().for_each(|old| objects.retire_persistent(old, before.exposed));
        }
    }

    /// Puts all back as it was. Later recordings must have been reverted.
    pub fn revert(&self, persistents: &mut Persistents, objects: &mut Objects) {
        self.swapped.iter().for_each(|&keys| persistents.swap(keys));
        for before in &self.before {
            let unwanted = match persistents.get_mut(before.key) {
                Ok(entry) => {
                    entry.states = self.states[before.states.clone()].into();
                    before.replaced.and_then(|old| std::mem::replace(&mut entry.object, old))
                }
                Err(_) => before.replaced.flatten(),
            };
            unwanted.into_iter().for_each(|id| objects.retire_persistent(id, before.exposed));
        }
    }
}
