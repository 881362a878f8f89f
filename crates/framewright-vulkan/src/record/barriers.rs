//! A plan's barriers as Vulkan arrays, of which only handles and heap entries ever change.

use std::ops::Range;

use ash::vk::{self, Handle};
use framewright_core::plan::{Barrier, Hazard, HeapUsers};
use framewright_core::{Layout, Part, PerQueue, Plan, Queue, Resource, ResourceId, Scope, Shape};

use crate::ToVulkan;
use crate::convert::subresource_range;
use crate::execute::ByResource;

/// How many barriers of each kind: global, buffer and image.
type Counts = [u32; 3];

pub(crate) struct Barriers {
    globals: Vec<vk::MemoryBarrier2<'static>>,
    buffers: Vec<vk::BufferMemoryBarrier2<'static>>,
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
    /// For each of the plan's barriers, and once more for the end: how many come before it.
    before: Vec<Counts>,
    by_resource: ByResource,
    heap_entries: Vec<(Queue, u32)>,
    /// The users that the heap entries wait for at present.
    following: PerQueue<HeapUsers>,
    /// For each queue, the writes to make available before its heap entries.
    pub flush: PerQueue<Option<Scope>>,
}

/// The three kinds of barrier have these fields under the same names, but share no type.
macro_rules! scoped {
    ($kind:ty, $source:expr, $destination:expr) => {
        <$kind>::default()
            .src_stage_mask($source.stages.to_vk())
            .src_access_mask($source.access.to_vk())
            .dst_stage_mask($destination.stages.to_vk())
            .dst_access_mask($destination.access.to_vk())
    };
}

pub(super) fn global(source: Scope, destination: Scope) -> vk::MemoryBarrier2<'static> {
    scoped!(vk::MemoryBarrier2, source, destination)
}

/// A transition behind all earlier work, and before all later work.
pub(super) fn full_transition(
    image: vk::Image,
    resource: &Resource,
    part: &Part,
    [old, new]: [Layout; 2],
) -> vk::ImageMemoryBarrier2<'static> {
    let barrier = scoped!(vk::ImageMemoryBarrier2, Scope::ALL, Scope::ALL).image(image);
    barrier.old_layout(old.to_vk()).new_layout(new.to_vk()).subresource_range(barrier_range(resource, part))
}

fn barrier_range(resource: &Resource, part: &Part) -> vk::ImageSubresourceRange {
    let mut range = subresource_range(part);
    range.aspect_mask = resource.aspects().to_vk();
    // With maintenance9, the layers of a 3D image's barrier are its slices.
    if resource.shape == Shape::Image3d {
        range.layer_count = vk::REMAINING_ARRAY_LAYERS;
    }
    range
}

impl Barriers {
    pub fn new(plan: &Plan) -> Self {
        let named = plan
            .barriers
            .iter()
            .zip(0..plan.barriers.len() as u32)
            .filter_map(|(b, index)| Some((b.part.as_ref().and(b.resource)?, index)));
        let mut barriers = Self {
            globals: Vec::new(),
            buffers: Vec::new(),
            images: Vec::with_capacity(plan.barriers.len()),
            before: Vec::with_capacity(plan.barriers.len() + 1),
            by_resource: ByResource::new(plan.resources.len(), named),
            heap_entries: Vec::new(),
            following: PerQueue::default(),
            flush: PerQueue::default(),
        };
        barriers.before.push([0; 3]);
        for (barrier, index) in plan.barriers.iter().zip(0..) {
            barriers.push(plan, barrier);
            if let (Hazard::HeapEntry, before) = (barrier.hazard, barrier.before) {
                barriers
                    .heap_entries
                    .push((before.map_or(Queue::Graphics, |pass| plan.passes[pass.index()].queue), index));
            }
        }
        barriers
    }

    fn push(&mut self, plan: &Plan, barrier: &Barrier) {
        let [from, to] = barrier.families.unwrap_or([vk::QUEUE_FAMILY_IGNORED; 2]);
        match &barrier.part {
            None => self.globals.push(global(barrier.source, barrier.destination)),
            Some(Part::Bytes(bytes)) => self.buffers.push(
                scoped!(vk::BufferMemoryBarrier2, barrier.source, barrier.destination)
                    .src_queue_family_index(from)
                    .dst_queue_family_index(to)
                    .offset(bytes.start)
                    .size(bytes.end - bytes.start),
            ),
            Some(part) => {
                let range = barrier.resource.map(|id| barrier_range(&plan.resources[id.index()].object, part));
                self.images.push(
                    scoped!(vk::ImageMemoryBarrier2, barrier.source, barrier.destination)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                        .old_layout(barrier.layouts[0].to_vk())
                        .new_layout(barrier.layouts[1].to_vk())
                        .subresource_range(range.unwrap_or_default()),
                );
            }
        }
        self.before.push([self.globals.len(), self.buffers.len(), self.images.len()].map(|count| count as u32));
    }

    /// Which array a barrier is in, and where.
    fn position(&self, index: usize) -> (usize, usize) {
        let kind = (0..2).find(|&kind| self.before[index][kind] != self.before[index + 1][kind]).unwrap_or(2);
        (kind, self.before[index][kind] as usize)
    }

    pub fn set_object(&mut self, id: ResourceId, raw: u64) {
        for index in self.by_resource.of(id) {
            match self.position(index) {
                (1, at) => self.buffers[at].buffer = vk::Buffer::from_raw(raw),
                (_, at) => self.images[at].image = vk::Image::from_raw(raw),
            }
        }
    }

    /// Makes the heap entries wait for `users`, whichever plan those belonged to.
    #[inline]
    pub fn follow(&mut self, plan: &Plan, users: &PerQueue<HeapUsers>) {
        if std::mem::replace(&mut self.following, *users) == *users {
            return;
        }
        self.flush = PerQueue::default();
        for &(queue, index) in &self.heap_entries {
            let source = self.entry_source(queue, &plan.barriers[index as usize]);
            match self.position(index as usize) {
                (0, at) => {
                    (self.globals[at].src_stage_mask, self.globals[at].src_access_mask) =
                        (source.stages.to_vk(), source.access.to_vk())
                }
                (_, at) => {
                    self.images[at].src_stage_mask = source.stages.to_vk();
                    self.flush[queue] = Some(users[queue].unflushed).filter(|&unflushed| unflushed != Scope::NONE);
                }
            }
        }
    }

    /// The source that a heap entry on `queue` has at present.
    pub fn entry_source(&self, queue: Queue, entry: &Barrier) -> Scope {
        let own = self.following[queue];
        let elsewhere = queue.others().any(|other| !self.following[other].stages.is_empty());
        // Users on other queues are awaited by semaphore, which a barrier follows only through a stage.
        let stages = if own.stages.is_empty() && elsewhere { entry.destination.stages } else { own.stages };
        if entry.part.is_none() { Scope::new(stages, own.unflushed.access) } else { Scope::execution(stages) }
    }

    #[inline]
    pub fn dependency(&self, barriers: &Range<u32>) -> vk::DependencyInfo<'_> {
        let (start, end) = (self.before[barriers.start as usize], self.before[barriers.end as usize]);
        // The counts are within the arrays, so this spares each call six bounds checks.
        vk::DependencyInfo {
            memory_barrier_count: end[0] - start[0],
            p_memory_barriers: self.globals.as_ptr().wrapping_add(start[0] as usize),
            buffer_memory_barrier_count: end[1] - start[1],
            p_buffer_memory_barriers: self.buffers.as_ptr().wrapping_add(start[1] as usize),
            image_memory_barrier_count: end[2] - start[2],
            p_image_memory_barriers: self.images.as_ptr().wrapping_add(start[2] as usize),
            ..Default::default()
        }
    }

    /// As [`Barriers::dependency`], where some images are not to be had. Their barriers keep only
    /// their stages, since other dependencies may run through those.
    pub fn without(
        &self,
        plan: &Plan,
        barriers: &Range<u32>,
        is_missing: impl Fn(ResourceId) -> bool,
        record: impl FnOnce(&vk::DependencyInfo),
    ) {
        let (mut globals, mut images) = (Vec::new(), Vec::new());
        for index in barriers.start as usize..barriers.end as usize {
            let barrier = &plan.barriers[index];
            match self.position(index) {
                (0, at) => globals.push(self.globals[at]),
                (2, _) if barrier.resource.is_some_and(&is_missing) => {
                    globals.push(global(
                        Scope::execution(barrier.source.stages),
                        Scope::execution(barrier.destination.stages),
                    ));
                }
                (2, at) => images.push(self.images[at]),
                _ => {}
            }
        }
        record(&self.dependency(barriers).memory_barriers(&globals).image_memory_barriers(&images));
    }
}
