//! Objects with memory of their own that frames take turns with: uploads, readbacks and exports.

use std::collections::VecDeque;

use framewright_core::{Life, Resource};

use super::objects::{ObjectId, Objects};
use crate::HashMap;
use crate::allocator::MemorySource;
use crate::error::{Error, Result};
use crate::idle::{PILE_BYTES, PILE_FRAMES, Tick, is_oversized, trim_map};
use crate::planner::Planner;

/// The spare objects of one description.
#[derive(Default)]
struct Shelf {
    /// Those that the GPU may still be using, oldest first.
    busy: VecDeque<ObjectId>,
    /// The rest. The last to get here is taken first, so that a surplus stays unused and ages out.
    idle: Vec<ObjectId>,
}

impl Shelf {
    fn take(&mut self, objects: &Objects, completed: u64) -> Option<ObjectId> {
        let done = self.busy.iter().take_while(|&&id| objects[id].last_used <= completed).count();
        // Reversed, they are taken in the order of the frame that had them, and so keep their
        // names.
        self.idle.extend(self.busy.drain(..done).rev());
        self.idle.pop()
    }

    fn all(&self) -> impl Iterator<Item = ObjectId> {
        self.busy.iter().chain(&self.idle).copied()
    }
}

#[derive(Default)]
pub(crate) struct Spares {
    shelves: HashMap<Resource, Shelf>,
    /// The execution that was last prepared.
    started: u64,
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
        objects[id].last_wanted = objects.tick;
        self.shelves.entry(objects[id].resource).or_default().busy.push_back(id);
    }

    /// An object that no execution after `completed` uses: a spare one, or else a new one. A
    /// readback's bytes are zero.
    pub fn take(
        &mut self,
        (objects, planner, source): (&mut Objects, &mut Planner, &mut dyn MemorySource),
        (name, resource): (&str, &Resource),
        completed: u64,
    ) -> Result<ObjectId> {
        let id =
            match self.shelves.get_mut(resource).and_then(|shelf| shelf.take(objects, completed)) {
                Some(id) => id,
                None => {
                    self.cut_back(objects, source);
                    create(objects, planner, source, name, resource)?
                }
            };
        objects.reuse(id);
        // A pass may write less than it declares, so even a full write does not make this needless.
        if resource.traits.host_visible && resource.life == Life::Exported {
            match objects[id].mapped() {
                Ok(bytes) => bytes.fill(0),
                Err(error) => {
                    objects.retire(id);
                    return Err(error);
                }
            }
        }
        Ok(id)
    }

    /// Keeps objects of ever new sizes from piling up.
    fn cut_back(&mut self, objects: &mut Objects, source: &mut dyn MemorySource) {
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

fn create(
    objects: &mut Objects,
    planner: &mut Planner,
    source: &mut dyn MemorySource,
    name: &str,
    resource: &Resource,
) -> Result<ObjectId> {
    if resource.image_usage.is_empty() && resource.buffer_usage.is_empty() {
        return Err(Error::Unsupported(format!(
            "{name:?} is persistent, so its description must give its usage"
        )));
    }
    let needs = planner
        .needs(resource)
        .map_err(|why| Error::Unsupported(format!("the device can't create {name:?}: {why}")))?;
    objects.create_alone(source, name, resource, needs)
}
