//! Resources that last across frames, with the states in which the last frame left them.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use framewright_core::tracked::Tracked;
use framewright_core::{Life, Resource};

use super::objects::{ObjectId, Objects};
use super::slab::{Slab, SlabKey};
use super::slots::Slots;
use super::spares::Spares;
use crate::desc::ImageDesc;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::history::Ring;
use crate::idle::trim_list;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(SlabKey);

impl Key {
    /// A small number that no other of the runtime's persistent resources has at the same time.
    pub fn index(self) -> usize {
        self.0.index()
    }
}

/// A description that travels with a key, so that a frame knows it without the runtime. The key
/// alone tells handles apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Described(pub ImageDesc);

impl PartialEq for Described {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Described {}

impl Hash for Described {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// An image that lasts across frames. The runtime tracks its state, until it is
/// [released](crate::Runtime::release).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PersistentImage(pub(crate) Key, pub(crate) Described);

/// A buffer that lasts across frames, likewise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PersistentBuffer(pub(crate) Key, /** Its bytes. */ pub(crate) u64);

/// Any of the three kinds of persistent resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Persistent(pub(crate) Ring);

impl From<PersistentImage> for Persistent {
    fn from(image: PersistentImage) -> Self {
        Self(Ring::of_one(image.0))
    }
}

impl From<PersistentBuffer> for Persistent {
    fn from(buffer: PersistentBuffer) -> Self {
        Self(Ring::of_one(buffer.0))
    }
}

/// Whether the engine has had an object's handle, so that commands of its own may use it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exposure {
    Hidden,
    Exposed,
}

pub(crate) struct Entry {
    pub desc: ImageDesc,
    /// Made when a frame first needs it.
    pub object: Option<ObjectId>,
    /// One of another size, which takes over only when a frame that uses it has been recorded.
    pub incoming: Option<ObjectId>,
    pub exposure: Cell<Exposure>,
    /// It is an export of the last frame that the engine has not taken.
    unclaimed: bool,
    pub tracked: Tracked,
    /// It is an export of which its frame was to write no byte.
    pub is_blank: bool,
    /// Its contents are dead, whatever `tracked` says, until a frame that knows this is recorded.
    pub is_reset: bool,
    /// For a member of a history: the count of the display frame in which it was written.
    pub written_in: Option<u64>,
    /// It is a member of a history that has lent its bytes, and so may be left with no object.
    pub is_lender: bool,
}

impl Entry {
    /// The engine is given an incoming object's handle only while there is no other.
    pub fn exposure_of_incoming(&self) -> Exposure {
        if self.object.is_none() { self.exposure.get() } else { Exposure::Hidden }
    }

    /// [`Entry::written_in`], unless those contents are dead.
    pub fn last_write(&self) -> Option<u64> {
        if self.is_reset { None } else { self.written_in }
    }

    /// Its object, unless it has none, or a frame has declared it with another size.
    #[inline]
    pub fn object_for(&self, objects: &Objects, declared: &Resource) -> Option<ObjectId> {
        self.object.filter(|&id| {
            !self.desc.is_relative() || objects[id].resource.extent == declared.extent
        })
    }
}

pub(crate) struct Persistents {
    entries: Slab<Entry>,
    /// The last frame's exports.
    exports: Vec<Key>,
    /// Where the members of histories that lend lie.
    pub slots: Slots,
}

fn released() -> Error {
    Error::Misuse("a persistent resource was released, or belongs to another runtime")
}

impl Persistents {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { entries: Slab::default(), exports: Vec::new(), slots: Slots::new(gpu) }
    }

    pub fn add(&mut self, desc: ImageDesc, object: Option<ObjectId>) -> Key {
        Key(self.entries.insert(Entry {
            desc,
            object,
            incoming: None,
            exposure: Cell::new(Exposure::Hidden),
            unclaimed: false,
            tracked: Tracked::default(),
            is_blank: false,
            is_reset: false,
            written_in: None,
            is_lender: false,
        }))
    }

    #[inline]
    pub fn get(&self, key: Key) -> Result<&Entry> {
        self.entries.get(key.0).ok_or_else(released)
    }

    #[inline]
    pub fn get_mut(&mut self, key: Key) -> Result<&mut Entry> {
        self.entries.get_mut(key.0).ok_or_else(released)
    }

    pub fn reset(&mut self, key: Key) {
        if let Some(entry) = self.entries.get_mut(key.0) {
            entry.is_reset = true;
        }
    }

    /// Swaps what two keys stand for.
    pub(super) fn swap(&mut self, keys: [Key; 2]) {
        self.entries.swap(keys.map(|key| key.0));
    }

    pub fn add_export(&mut self, resource: Resource, object: ObjectId) -> Key {
        let key = self.add(ImageDesc::of(resource), Some(object));
        if let Ok(entry) = self.get_mut(key) {
            entry.unclaimed = true;
        }
        self.exports.push(key);
        key
    }

    /// Makes an export the engine's, and says whether it still could be.
    pub fn claim(&mut self, key: Key) -> bool {
        self.get_mut(key).is_ok_and(|entry| std::mem::take(&mut entry.unclaimed))
    }

    /// Releases the last frame's exports that nobody took.
    #[inline]
    pub fn release_unclaimed(&mut self, objects: &mut Objects, spares: &mut Spares) {
        while let Some(key) = self.exports.pop() {
            if self.claim(key) {
                self.remove(objects, spares, key);
            }
        }
    }

    /// Frees the room that a large number of them has left.
    pub fn trim(&mut self) {
        self.entries.trim();
        trim_list(&mut self.exports);
    }

    /// Gives up a resource of the engine's, which any recorded frame may be using.
    pub fn release(&mut self, objects: &mut Objects, spares: &mut Spares, key: Key) {
        // A spare that was last used by a frame that was never recorded counts as idle.
        if let Some(id) = self.get(key).ok().and_then(|entry| entry.object) {
            objects[id].last_used = objects[id].last_used.min(objects.now.previous());
        }
        self.remove(objects, spares, key);
    }

    /// Gives up an object that no resource has any more, and that any recorded frame may be using.
    pub fn retire(&mut self, objects: &mut Objects, id: ObjectId, exposure: Exposure) {
        if objects[id].slot.is_some() {
            self.slots.vacate(objects, id, objects.now.previous());
        } else {
            objects.retire_persistent(id, exposure);
        }
    }

    /// Forgets all resources. Their objects are the caller's to retire, apart from those in slots.
    pub fn clear(&mut self, objects: &mut Objects) {
        self.slots.retire_all(objects);
        self.entries = Slab::default();
        self.exports = Vec::new();
    }

    fn remove(&mut self, objects: &mut Objects, spares: &mut Spares, key: Key) {
        let Some(Entry { object, incoming, exposure, .. }) = self.entries.remove(key.0) else {
            return;
        };
        let exposure = exposure.get();
        if let Some(id) = incoming {
            self.retire(objects, id, exposure);
        }
        match object {
            // The next frame is likely to export the same again.
            Some(id)
                if objects[id].resource.life == Life::Exported && exposure == Exposure::Hidden =>
            {
                spares.give_back(objects, id)
            }
            Some(id) => self.retire(objects, id, exposure),
            None => {}
        }
    }
}
