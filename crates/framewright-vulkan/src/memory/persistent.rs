//! Objects outside the heap: those that last across frames, exports, and uploads.

use std::cell::Cell;
use std::collections::VecDeque;

use framewright_core::{Life, Resource, Span, State};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocator;
use smallvec::SmallVec;

use super::{ObjectId, Objects, unique};
use crate::planner::Planner;
use crate::{Error, HashMap, ImageDesc, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub u64);

/// An image that lasts across frames. The runtime tracks its state, until it is
/// [released](crate::Runtime::release).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PersistentImage(pub(crate) Key);

/// A buffer that lasts across frames, likewise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PersistentBuffer(pub(crate) Key);

/// Two persistent images that swap after each frame that writes the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct History(pub(crate) [Key; 2]);

/// Any of the three kinds of persistent resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Persistent(pub(crate) [Key; 2]);

impl From<PersistentImage> for Persistent {
    fn from(image: PersistentImage) -> Self {
        Self([image.0; 2])
    }
}

impl From<PersistentBuffer> for Persistent {
    fn from(buffer: PersistentBuffer) -> Self {
        Self([buffer.0; 2])
    }
}

impl From<History> for Persistent {
    fn from(history: History) -> Self {
        Self(history.0)
    }
}

pub(crate) type States = SmallVec<[(Span, State); 1]>;

pub(crate) struct Entry {
    pub desc: ImageDesc,
    /// Made when a frame first needs it.
    pub object: Option<ObjectId>,
    /// One of another size, which takes over only when a frame that uses it has been recorded.
    pub incoming: Option<ObjectId>,
    /// The engine has had the object's handle, so commands of its own may use it.
    pub exposed: Cell<bool>,
    /// Parts with no state are undefined.
    pub states: States,
}

#[derive(Default)]
pub(crate) struct Persistents {
    entries: HashMap<Key, Entry>,
    /// The last frame's exports that the engine has not taken.
    unclaimed: Vec<Key>,
    /// The execution that was last prepared.
    started: u64,
    /// Objects to use again once the GPU is done with them, oldest first.
    spare: HashMap<(Resource, bool), VecDeque<ObjectId>>,
}

const RELEASED: Error = Error::Misuse("a persistent resource was released, or belongs to another runtime");

impl Persistents {
    pub fn add(&mut self, desc: ImageDesc) -> Key {
        let key = Key(unique());
        self.entries.insert(
            key,
            Entry { desc, object: None, incoming: None, exposed: Cell::new(false), states: States::new() },
        );
        key
    }

    pub fn get(&self, key: Key) -> Result<&Entry> {
        self.entries.get(&key).ok_or(RELEASED)
    }

    pub fn get_mut(&mut self, key: Key) -> Result<&mut Entry> {
        self.entries.get_mut(&key).ok_or(RELEASED)
    }

    /// Swaps what two keys stand for.
    pub fn swap(&mut self, [first, second]: [Key; 2]) {
        if let [Some(first), Some(second)] = self.entries.get_disjoint_mut([&first, &second]) {
            std::mem::swap(first, second);
        }
    }

    pub fn add_export(&mut self, resource: Resource, object: ObjectId) -> Key {
        let key = self.add(ImageDesc::of(resource));
        self.entries.entry(key).and_modify(|entry| entry.object = Some(object));
        self.unclaimed.push(key);
        key
    }

    /// Makes an export the engine's, and says whether it still could be.
    pub fn claim(&mut self, key: Key) -> bool {
        self.unclaimed.iter().position(|&other| other == key).map(|at| self.unclaimed.swap_remove(at)).is_some()
    }

    /// Takes back the last frame's exports that nobody took, and its spare objects if it was never recorded.
    pub fn start_frame(&mut self, objects: &mut Objects, completed: u64) {
        while let Some(key) = self.unclaimed.pop() {
            self.release(objects, key);
        }
        let now = objects.now;
        if std::mem::replace(&mut self.started, now) != now {
            return;
        }
        for spare in self.spare.values_mut() {
            for &id in &*spare {
                objects
                    .get_mut(id)
                    .filter(|object| object.last_used == now)
                    .into_iter()
                    .for_each(|object| object.last_used = completed);
            }
            spare.make_contiguous().sort_unstable_by_key(|&id| objects[id].last_used);
        }
    }

    pub fn release(&mut self, objects: &mut Objects, key: Key) {
        let Some(Entry { object, incoming, exposed, .. }) = self.entries.remove(&key) else { return };
        incoming.into_iter().for_each(|id| objects.retire(id));
        match object {
            // The next frame is likely to export the same again.
            Some(id) if objects[id].resource.life == Life::Exported && !exposed.get() => {
                self.give_back(objects, id, false)
            }
            Some(id) => objects.retire_persistent(id, exposed.get()),
            None => {}
        }
    }

    pub fn give_back(&mut self, objects: &Objects, id: ObjectId, upload: bool) {
        self.spare.entry((objects[id].resource, upload)).or_default().push_back(id);
    }

    /// An object that no execution after `completed` uses: a spare one, or else a new one.
    pub fn idle_object(
        &mut self,
        (objects, planner, allocator): (&mut Objects, &mut Planner, &mut Allocator),
        (name, resource): (&str, &Resource),
        upload: bool,
        completed: u64,
    ) -> Result<ObjectId> {
        let spare = self.spare.get_mut(&(*resource, upload)).and_then(|spare| {
            spare.front().is_some_and(|&id| objects[id].last_used <= completed).then(|| spare.pop_front())?
        });
        if let Some(id) = spare {
            return Ok(id);
        }
        if resource.image_usage.is_empty() && resource.buffer_usage.is_empty() {
            return Err(Error::Unsupported(format!("{name:?} is persistent, so its description must give its usage")));
        }
        let needs = planner
            .needs(resource)
            .map_err(|why| Error::Unsupported(format!("the device can't create {name:?}: {why}")))?;
        // Both kinds of host memory that the allocator hands out are coherent.
        let location = match resource.traits.host_visible {
            true if upload => MemoryLocation::CpuToGpu,
            true => MemoryLocation::GpuToCpu,
            false => MemoryLocation::GpuOnly,
        };
        objects.create_alone(allocator, name, resource, needs, location)
    }

    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: u64) {
        self.spare.retain(|_, spare| {
            spare.retain(|&id| {
                let stays = objects[id].last_used >= cutoff;
                if !stays {
                    objects.retire(id);
                }
                stays
            });
            !spare.is_empty()
        });
    }
}
