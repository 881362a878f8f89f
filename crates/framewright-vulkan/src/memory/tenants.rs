//! The images and buffers that are bound in shared heap blocks.

use std::hash::{Hash, Hasher};

use ash::vk;
use framewright_core::Resource;
use smallvec::SmallVec;

use super::heap::BlockId;
use super::objects::{ObjectId, Objects};
use crate::HashMap;
use crate::error::Result;
use crate::idle::{Tick, trim_map};

/// A description at a place in the heap. All plans that have it there use the same object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Spot {
    pub block: BlockId,
    pub offset: u64,
    pub resource: Resource,
}

/// These few words tell nearly all spots apart.
impl Hash for Spot {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Resource { size, extent, format, image_usage, .. } = self.resource;
        let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        self.block.hash(state);
        state.write_u64(self.offset);
        state.write_u64(size ^ join(extent.width, extent.height));
        state.write_u64(join(format.0, image_usage.bits()));
    }
}

#[derive(Default)]
struct Twins {
    /// Resources of one plan that have the same spot still get an object each, to bear their names.
    objects: SmallVec<[ObjectId; 1]>,
    /// The frame that last took from these. A frame binds one plan, once.
    taken_at: Tick,
    /// How many it has taken.
    taken: usize,
}

#[derive(Default)]
pub(super) struct Tenants(HashMap<Spot, Twins>);

impl Tenants {
    /// An object at `spot` that this frame has not had yet. `memory` is that of the spot's block.
    pub fn take(
        &mut self,
        objects: &mut Objects,
        spot: Spot,
        memory: vk::DeviceMemory,
    ) -> Result<ObjectId> {
        let twins = self.0.entry(spot).or_default();
        if twins.taken_at != objects.tick {
            twins.taken_at = objects.tick;
            twins.taken = 0;
        }
        if twins.taken == twins.objects.len() {
            twins.objects.push(objects.create_in(&spot.resource, memory, spot.offset)?);
        }
        let id = twins.objects[twins.taken];
        twins.taken += 1;
        objects[id].last_wanted = objects.tick;
        Ok(id)
    }

    pub fn retire_block(&mut self, objects: &mut Objects, block: BlockId) {
        for (_, twins) in self.0.extract_if(|spot, _| spot.block == block) {
            for id in twins.objects {
                objects.retire(id);
            }
        }
    }

    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: Tick) {
        self.0.retain(|_, twins| {
            // Plans take from the front, so the last has been idle longest.
            while let Some(&id) = twins.objects.last()
                && objects[id].last_wanted < cutoff
            {
                twins.objects.pop();
                objects.retire(id);
            }
            !twins.objects.is_empty()
        });
        trim_map(&mut self.0);
    }
}
