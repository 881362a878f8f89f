//! Objects with memory of their own that frames take turns with: uploads, readbacks and exports.

use std::collections::VecDeque;

use framewright_core::Resource;

use super::objects::{ObjectId, Objects};
use crate::HashMap;
use crate::allocator::MemorySource;
use crate::idle::{PILE_BYTES, PILE_FRAMES, Tick, is_oversized, trim_map};
use crate::ticket::Serial;

/// The spare objects of one description.
#[derive(Default)]
struct Shelf {
    /// Those that the GPU may still be using, oldest first.
    busy: VecDeque<ObjectId>,
    /// The rest. The last to get here is taken first, so that a surplus stays unused and ages out.
    idle: Vec<ObjectId>,
}

impl Shelf {
    #[inline]
    fn take(&mut self, objects: &Objects) -> Option<ObjectId> {
        let completed = objects.completed();
        let done = self.busy.iter().take_while(|&&id| objects[id].last_used <= completed).count();
        if done == 1 {
            return self.busy.pop_front();
        }
        // Reversed, they are taken in the order of the frame that had them, and so keep their
        // names.
        self.idle.extend(self.busy.drain(..done).rev());
        self.idle.pop()
    }

    #[inline]
    fn put(&mut self, objects: &mut Objects, id: ObjectId) {
        objects[id].last_wanted = objects.tick;
        self.busy.push_back(id);
    }

    fn all(&self) -> impl Iterator<Item = ObjectId> {
        self.busy.iter().chain(&self.idle).copied()
    }
}

#[derive(Default)]
pub(crate) struct Spares {
    shelves: HashMap<Resource, Shelf>,
    /// The execution that was last prepared.
    started: Serial,
    /// When their bytes were last added up.
    weighed: Tick,
}

impl Spares {
    /// Takes back the objects of the last frames, if those were never recorded or were abandoned.
    #[inline]
    pub fn start_frame(&mut self, objects: &mut Objects) {
        if self.started >= objects.now {
            self.take_back(objects);
        }
        self.started = objects.now;
    }

    #[cold]
    fn take_back(&mut self, objects: &mut Objects) {
        for shelf in self.shelves.values_mut() {
            for &id in &shelf.busy {
                objects[id].last_used = objects[id].last_recorded(objects.now);
            }
            shelf.busy.make_contiguous().sort_unstable_by_key(|&id| objects[id].last_used);
        }
    }

    pub fn give_back(&mut self, objects: &mut Objects, id: ObjectId) {
        self.shelves.entry(objects[id].resource).or_default().put(objects, id);
    }

    /// A spare object that the GPU is done with.
    #[inline]
    pub fn take(&mut self, objects: &mut Objects, resource: &Resource) -> Option<ObjectId> {
        let id = self.shelves.get_mut(resource)?.take(objects)?;
        objects.reuse(id);
        Some(id)
    }

    /// As [`Spares::take`], for one frame only: it is given back already.
    #[inline]
    pub fn borrow(&mut self, objects: &mut Objects, resource: &Resource) -> Option<ObjectId> {
        let shelf = self.shelves.get_mut(resource)?;
        let id = shelf.take(objects)?;
        objects.reuse(id);
        shelf.put(objects, id);
        Some(id)
    }

    /// Keeps objects of ever new sizes from piling up.
    pub fn cut_back(&mut self, objects: &mut Objects, source: &mut dyn MemorySource) {
        if self.weighed == objects.tick {
            return;
        }
        self.weighed = objects.tick;
        let bytes: u64 =
            self.shelves.values().flat_map(Shelf::all).map(|id| objects[id].bytes()).sum();
        if bytes > PILE_BYTES {
            self.evict_before(objects, objects.tick.minus(PILE_FRAMES));
            objects.collect_again(source);
        }
    }

    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: Tick) {
        let mut stays = |&id: &ObjectId| {
            let stays = objects[id].last_wanted >= cutoff;
            if !stays {
                objects.retire_idle(id);
            }
            stays
        };
        self.shelves.retain(|_, shelf| {
            shelf.busy.retain(&mut stays);
            shelf.idle.retain(&mut stays);
            let count = shelf.busy.len() + shelf.idle.len();
            if is_oversized::<ObjectId>(count, shelf.busy.capacity().max(shelf.idle.capacity())) {
                shelf.busy.shrink_to(count);
                shelf.idle.shrink_to(count);
            }
            count > 0
        });
        trim_map(&mut self.shelves);
    }
}
