//! A plan's barriers as Vulkan arrays, of which only handles and heap entries ever change.

use std::ops::Range;

use ash::vk::{self, Handle};
use framewright_core::plan::{Barrier, Hazard, HeapUsers};
use framewright_core::{
    Layout, Part, PerQueue, Plan, Queue, Resource, ResourceId, Scope, Shape, Stages,
};

use super::by_resource::ByResource;
use crate::convert::{ToVulkan, subresource_range};
use crate::gpu::padded_end;

/// The barriers of one call, by their place among a plan's calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dependency(u32);

/// A barrier that waits for whatever used the heap last.
struct HeapEntry {
    queue: Queue,
    destination: Stages,
    place: Place,
}

enum Place {
    Global(usize),
    Buffer(usize),
    Image(usize),
}

pub(crate) struct Barriers {
    globals: Vec<vk::MemoryBarrier2<'static>>,
    buffers: Vec<vk::BufferMemoryBarrier2<'static>>,
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
    buffers_of: ByResource,
    images_of: ByResource,
    /// By dependency. Once linked, they point into the three arrays, which then never grow.
    infos: Vec<vk::DependencyInfo<'static>>,
    /// By dependency: the numbers of its barriers in the plan.
    numbers: Vec<Range<u32>>,
    heap_entries: Vec<HeapEntry>,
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

pub(crate) fn global(source: Scope, destination: Scope) -> vk::MemoryBarrier2<'static> {
    scoped!(vk::MemoryBarrier2, source, destination)
}

/// A transition behind all earlier work, and before all later work.
pub(crate) fn full_transition(
    image: vk::Image,
    resource: &Resource,
    part: &Part,
    [old, new]: [Layout; 2],
) -> vk::ImageMemoryBarrier2<'static> {
    let barrier = scoped!(vk::ImageMemoryBarrier2, Scope::ALL, Scope::ALL).image(image);
    barrier
        .old_layout(old.to_vk())
        .new_layout(new.to_vk())
        .subresource_range(barrier_range(resource, part))
}

#[inline]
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
    /// With room for the plan's barriers. [Add](Self::add) its calls, and then [link](Self::link)
    /// them.
    pub(super) fn new(plan: &Plan) -> Self {
        let (resources, barriers, calls) =
            (plan.resources.len(), plan.barriers.len(), plan.stats.barrier_calls as usize);
        Self {
            globals: Vec::new(),
            buffers: Vec::new(),
            images: Vec::with_capacity(barriers),
            buffers_of: ByResource::new(resources, 0),
            images_of: ByResource::new(resources, barriers),
            infos: Vec::with_capacity(calls),
            numbers: Vec::with_capacity(calls),
            heap_entries: Vec::with_capacity(resources),
            following: PerQueue::default(),
            flush: PerQueue::default(),
        }
    }

    pub(super) fn add(&mut self, plan: &Plan, numbers: &Range<u32>) -> Dependency {
        let before = (self.globals.len(), self.buffers.len(), self.images.len());
        for barrier in &plan.barriers[numbers.start as usize..numbers.end as usize] {
            let place = self.push(plan, barrier);
            if barrier.hazard == Hazard::HeapEntry {
                let queue =
                    barrier.before.map_or(Queue::Graphics, |pass| plan.passes[pass.index()].queue);
                self.heap_entries.push(HeapEntry {
                    queue,
                    destination: barrier.destination.stages,
                    place,
                });
            }
        }
        self.infos.push(vk::DependencyInfo {
            memory_barrier_count: (self.globals.len() - before.0) as u32,
            buffer_memory_barrier_count: (self.buffers.len() - before.1) as u32,
            image_memory_barrier_count: (self.images.len() - before.2) as u32,
            ..Default::default()
        });
        self.numbers.push(numbers.clone());
        Dependency(self.infos.len() as u32 - 1)
    }

    #[inline]
    fn push(&mut self, plan: &Plan, barrier: &Barrier) -> Place {
        let [from, to] = barrier.families.unwrap_or([vk::QUEUE_FAMILY_IGNORED; 2]);
        match (barrier.resource, &barrier.part) {
            (Some(id), Some(Part::Bytes(bytes))) => {
                // A transfer names just the bytes that its other half does, which may be the
                // engine's.
                let object = &plan.resources[id.index()].object;
                let end = if barrier.families.is_none() {
                    padded_end(object, bytes.end)
                } else {
                    bytes.end
                };
                self.buffers.push(
                    scoped!(vk::BufferMemoryBarrier2, barrier.source, barrier.destination)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                        .offset(bytes.start)
                        // An empty buffer is created with one byte.
                        .size((end - bytes.start).max(1)),
                );
                Place::Buffer(self.buffers_of.push(id))
            }
            (Some(id), Some(part)) => {
                self.images.push(
                    scoped!(vk::ImageMemoryBarrier2, barrier.source, barrier.destination)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                        .old_layout(barrier.layouts[0].to_vk())
                        .new_layout(barrier.layouts[1].to_vk())
                        .subresource_range(barrier_range(&plan.resources[id.index()].object, part)),
                );
                Place::Image(self.images_of.push(id))
            }
            _ => {
                self.globals.push(global(barrier.source, barrier.destination));
                Place::Global(self.globals.len() - 1)
            }
        }
    }

    /// Points each call at its barriers, which follow those of the call before.
    pub(super) fn link(&mut self) {
        let (mut globals, mut buffers, mut images) =
            (self.globals.as_ptr(), self.buffers.as_ptr(), self.images.as_ptr());
        for info in &mut self.infos {
            info.p_memory_barriers = globals;
            info.p_buffer_memory_barriers = buffers;
            info.p_image_memory_barriers = images;
            globals = globals.wrapping_add(info.memory_barrier_count as usize);
            buffers = buffers.wrapping_add(info.buffer_memory_barrier_count as usize);
            images = images.wrapping_add(info.image_memory_barrier_count as usize);
        }
        debug_assert_eq!(globals, self.globals.as_ptr_range().end);
        debug_assert_eq!(buffers, self.buffers.as_ptr_range().end);
        debug_assert_eq!(images, self.images.as_ptr_range().end);
    }

    #[inline]
    pub(super) fn set_object(&mut self, id: ResourceId, raw: u64) {
        for at in self.buffers_of.of(id) {
            self.buffers[at].buffer = vk::Buffer::from_raw(raw);
        }
        for at in self.images_of.of(id) {
            self.images[at].image = vk::Image::from_raw(raw);
        }
    }

    /// Follows an upload from one offset in its page to another.
    #[inline]
    pub(super) fn move_buffer(&mut self, id: ResourceId, from: u64, to: u64) {
        for at in self.buffers_of.of(id) {
            self.buffers[at].offset = self.buffers[at].offset - from + to;
        }
    }

    /// Makes the heap entries wait for `users`, whichever plan those belonged to.
    #[inline]
    pub fn follow(&mut self, users: &PerQueue<HeapUsers>) {
        if self.following != *users {
            self.follow_others(users);
        }
    }

    fn follow_others(&mut self, users: &PerQueue<HeapUsers>) {
        self.following = *users;
        self.flush = PerQueue::default();
        for &HeapEntry { queue, destination, ref place } in &self.heap_entries {
            let HeapUsers { stages, unflushed } = users[queue];
            // Users on other queues are awaited by semaphore, which a barrier follows only through
            // a stage.
            let only_elsewhere =
                stages.is_empty() && users.0.iter().any(|other| !other.stages.is_empty());
            let stages = if only_elsewhere { destination } else { stages }.to_vk();
            match *place {
                Place::Global(at) => {
                    self.globals[at].src_stage_mask = stages;
                    self.globals[at].src_access_mask = unflushed.access.to_vk();
                    continue;
                }
                Place::Buffer(at) => self.buffers[at].src_stage_mask = stages,
                Place::Image(at) => self.images[at].src_stage_mask = stages,
            }
            // A buffer's or an image's barrier makes only that resource's own writes available, so
            // those of the bytes' last occupants need a global barrier before it ("Memory
            // Aliasing").
            if unflushed != Scope::NONE {
                self.flush[queue] = Some(unflushed);
            }
        }
    }

    #[inline]
    pub fn info(&self, dependency: Dependency) -> &vk::DependencyInfo<'_> {
        &self.infos[dependency.0 as usize]
    }

    /// The numbers of a call's barriers in the plan.
    pub fn numbers(&self, dependency: Dependency) -> Range<usize> {
        let numbers = &self.numbers[dependency.0 as usize];
        numbers.start as usize..numbers.end as usize
    }

    /// As [`Barriers::info`], where some images are not to be had. Their barriers keep only their
    /// stages, since other dependencies may run through those.
    #[cold]
    pub fn without(
        &self,
        plan: &Plan,
        dependency: Dependency,
        is_missing: impl Fn(ResourceId) -> bool,
        record: impl FnOnce(&vk::DependencyInfo),
    ) {
        let info = self.info(dependency);
        let mut globals =
            linked(&self.globals, info.p_memory_barriers, info.memory_barrier_count).to_vec();
        let planned = plan.barriers[self.numbers(dependency)].iter();
        let planned = planned.filter(|barrier| matches!(barrier.part, Some(Part::Texels { .. })));
        let mut images = Vec::new();
        for (barrier, image) in planned.zip(linked(
            &self.images,
            info.p_image_memory_barriers,
            info.image_memory_barrier_count,
        )) {
            if barrier.resource.is_some_and(&is_missing) {
                globals.push(global(
                    Scope::execution(barrier.source.stages),
                    Scope::execution(barrier.destination.stages),
                ));
            } else {
                images.push(*image);
            }
        }
        record(&info.memory_barriers(&globals).image_memory_barriers(&images));
    }
}

/// The part of an array that a call points to.
fn linked<T>(array: &[T], first: *const T, count: u32) -> &[T] {
    &array[(first.addr() - array.as_ptr().addr()) / size_of::<T>()..][..count as usize]
}
