//! Transients that the device requires to have memory to themselves.

use framewright_core::Resource;

use super::objects::{ObjectId, Objects};
use crate::HashMap;
use crate::idle::{PILE_BYTES, PILE_FRAMES, Tick, trim_list};

struct Item {
    object: ObjectId,
    /// What it adds to the heap's size: nothing if its memory is lazily allocated.
    bytes: u64,
}

#[derive(Default)]
pub(super) struct Dedicated {
    items: Vec<Item>,
    bytes: u64,
}

impl Dedicated {
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn add(&mut self, object: ObjectId, bytes: u64) {
        self.items.push(Item { object, bytes });
        self.bytes += bytes;
    }

    /// All of them, with the one to use first at the end of each list.
    pub fn by_description(&self, objects: &Objects) -> HashMap<Resource, Vec<ObjectId>> {
        let mut found = HashMap::<_, Vec<_>>::default();
        for item in self.items.iter().rev() {
            found.entry(objects[item.object].resource).or_default().push(item.object);
        }
        for twins in found.values_mut() {
            twins.sort_by_key(|&id| objects[id].last_wanted);
        }
        found
    }

    /// The bytes of those that this frame has not asked for.
    pub fn idle_bytes(&self, objects: &Objects) -> u64 {
        let idle = self.items.iter().filter(|item| objects[item.object].last_wanted < objects.tick);
        idle.map(|item| item.bytes).sum()
    }

    /// Gives up those that have been idle longest, until the idle ones hold at most `bytes`.
    pub fn keep_idle_within(&mut self, objects: &mut Objects, bytes: u64) {
        let mut idle = self.idle_bytes(objects);
        if idle <= bytes {
            return;
        }
        self.items.sort_by_key(|item| objects[item.object].last_wanted);
        self.retire_if(objects, |item, _| {
            let goes = idle > bytes;
            if goes {
                idle -= item.bytes;
            }
            goes
        });
    }

    /// Keeps objects of ever new sizes from piling up.
    pub fn cut_back(&mut self, objects: &mut Objects) {
        if self.idle_bytes(objects) > PILE_BYTES {
            self.evict_before(objects, objects.tick.minus(PILE_FRAMES));
        }
    }

    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: Tick) {
        self.retire_if(objects, |_, last_wanted| last_wanted < cutoff);
        trim_list(&mut self.items);
    }

    fn retire_if(&mut self, objects: &mut Objects, mut goes: impl FnMut(&Item, Tick) -> bool) {
        self.items.retain(|item| {
            if !goes(item, objects[item.object].last_wanted) {
                return true;
            }
            self.bytes -= item.bytes;
            objects.retire_idle(item.object);
            false
        });
    }
}
