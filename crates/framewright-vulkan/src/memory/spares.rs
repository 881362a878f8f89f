//! Objects with memory of their own that frames take turns with: uploads, readbacks and exports.

use std::collections::VecDeque;

use framewright_core::{Life, Resource};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use super::lease::Lease;
use super::objects::{ObjectId, Objects};
use crate::HashMap;
use crate::error::{Error, Result};
use crate::planner::Planner;

/// Where sizes keep changing, no spare ever fits again. So before a new object is made, spares
/// that hold more than this many bytes in all are cut back to those of the last few executions.
const MOST_BYTES: u64 = 64 << 20;
const LAST_FEW: u64 = 8;

#[derive(Default)]
pub(crate) struct Spares {
    /// To use again once the GPU is done with them, oldest first.
    queues: HashMap<Resource, VecDeque<ObjectId>>,
    /// The execution that was last prepared.
    started: u64,
    /// The last execution for which they were weighed.
    weighed: u64,
}

impl Spares {
    /// Takes back the objects of the last frame, if it was never recorded.
    #[inline]
    pub fn start_frame(&mut self, objects: &mut Objects, completed: u64) {
        let now = objects.now;
        if std::mem::replace(&mut self.started, now) != now {
            return;
        }
        for queue in self.queues.values_mut() {
            for &id in &*queue {
                if objects[id].last_used == now {
                    objects[id].last_used = completed;
                }
            }
            queue.make_contiguous().sort_unstable_by_key(|&id| objects[id].last_used);
        }
    }

    pub fn give_back(&mut self, objects: &Objects, id: ObjectId) {
        self.queues.entry(objects[id].resource).or_default().push_back(id);
    }

    /// An object that no execution after `completed` uses: a spare one, or else a new one.
    pub fn take(
        &mut self,
        (objects, planner, lease): (&mut Objects, &mut Planner, &mut Lease<'_>),
        (name, resource): (&str, &Resource),
        completed: u64,
    ) -> Result<ObjectId> {
        let queue = self.queues.get_mut(resource);
        if let Some(id) =
            queue.and_then(|queue| (objects[*queue.front()?].last_used <= completed).then(|| queue.pop_front())?)
        {
            return Ok(id);
        }
        if std::mem::replace(&mut self.weighed, objects.now) != objects.now && self.bytes(objects) > MOST_BYTES {
            self.evict_before(objects, objects.now.saturating_sub(LAST_FEW));
        }
        if resource.image_usage.is_empty() && resource.buffer_usage.is_empty() {
            return Err(Error::Unsupported(format!("{name:?} is persistent, so its description must give its usage")));
        }
        let needs = planner
            .needs(resource)
            .map_err(|why| Error::Unsupported(format!("the device can't create {name:?}: {why}")))?;
        // Both kinds of host memory that the allocator hands out are coherent.
        let location = match (resource.traits.host_visible, resource.life) {
            (false, _) => MemoryLocation::GpuOnly,
            (true, Life::Exported) => MemoryLocation::GpuToCpu,
            (true, _) => MemoryLocation::CpuToGpu,
        };
        objects.create_alone(lease, name, resource, needs, location)
    }

    fn bytes(&self, objects: &Objects) -> u64 {
        self.queues.values().flatten().filter_map(|&id| objects[id].allocation.as_ref()).map(Allocation::size).sum()
    }

    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: u64) {
        self.queues.retain(|_, queue| {
            queue.retain(|&id| {
                let stays = objects[id].last_used >= cutoff;
                if !stays {
                    objects.retire(id);
                }
                stays
            });
            !queue.is_empty()
        });
    }
}
