//! Every image and buffer that the runtime knows, and what is waiting to be destroyed.

use std::sync::Arc;

use ash::vk::{self, Handle};
use framewright_core::{BufferUsage, MemoryNeeds, Resource};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator};

use super::lease::Lease;
use super::slab::{Slab, SlabKey};
use super::views::{self, ViewKey, Views};
use crate::HashMap;
use crate::convert::ToVulkan;
use crate::desc::External;
use crate::error::{Called, Result};
use crate::gpu::Gpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ObjectId(SlabKey);

/// A view or an address has come or gone. An engine with bindless descriptors can give each a
/// slot when it comes, and recycle the slot when it has retired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// A view now exists.
    ViewCreated {
        /// The view.
        view: vk::ImageView,
        /// Its image.
        image: vk::Image,
        /// What it may be used for.
        usage: vk::ImageUsageFlags,
    },
    /// The GPU is done with a view, and it is destroyed.
    ViewRetired(vk::ImageView),
    /// A buffer now exists; its address is 0 unless it has that usage.
    BufferCreated(vk::Buffer, vk::DeviceAddress),
    /// The GPU is done with a buffer, and it is destroyed.
    BufferRetired(vk::Buffer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Runtime,
    /// Its record goes when it is no longer imported.
    Engine,
    Swapchain,
}

pub(crate) struct Object {
    pub resource: Resource,
    pub raw: u64,
    pub address: vk::DeviceAddress,
    /// The last execution that may use it.
    pub last_used: u64,
    pub allocation: Option<Allocation>,
    owner: Owner,
    views: Views,
    name: String,
    /// Notices were turned on after it was retired, so the engine has not heard of it.
    unannounced: bool,
}

impl Object {
    fn view_notice(&self, gpu: &Gpu, key: &ViewKey, view: vk::ImageView) -> Notice {
        let usage = views::usage_as(gpu, &self.resource, key.format).to_vk();
        Notice::ViewCreated { view, image: vk::Image::from_raw(self.raw), usage }
    }

    fn buffer_notice(&self) -> Option<Notice> {
        (!self.resource.is_image()).then(|| Notice::BufferCreated(vk::Buffer::from_raw(self.raw), self.address))
    }
}

pub(crate) enum Garbage {
    Object(Box<Object>),
    Memory(Allocation),
    /// With its present semaphores.
    Swapchain(vk::SwapchainKHR, Vec<vk::Semaphore>),
}

/// How far the GPU has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    /// This execution and all before it are complete.
    pub all: u64,
    /// The last of those that had work on the graphics queue.
    pub graphics: u64,
}

impl Progress {
    pub const DONE: Self = Self { all: u64::MAX, graphics: u64::MAX };

    fn has_reached(self, due: Self) -> bool {
        self.all >= due.all && self.graphics >= due.graphics
    }
}

pub(crate) struct Objects {
    gpu: Arc<Gpu>,
    all: Slab<Object>,
    /// By the number of their [`External`].
    imports: HashMap<u64, ObjectId>,
    /// Each with what must be complete first.
    garbage: Vec<(Progress, Garbage)>,
    /// The execution that is being prepared, or will be next.
    pub now: u64,
    pub notices: Option<Vec<Notice>>,
    pub created: u64,
}

const RETIRED: &str = "whatever retires an object forgets its id";

impl std::ops::Index<ObjectId> for Objects {
    type Output = Object;

    #[inline]
    fn index(&self, id: ObjectId) -> &Object {
        self.all.get(id.0).expect(RETIRED)
    }
}

impl std::ops::IndexMut<ObjectId> for Objects {
    #[inline]
    fn index_mut(&mut self, id: ObjectId) -> &mut Object {
        self.get_mut(id).expect(RETIRED)
    }
}

impl Objects {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        let (all, imports, garbage) = Default::default();
        Self { gpu, all, imports, garbage, now: 1, notices: None, created: 0 }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        self.all.get_mut(id.0)
    }

    fn insert(&mut self, raw: u64, resource: Resource, owner: Owner) -> ObjectId {
        let (address, allocation, views, name, unannounced) = Default::default();
        ObjectId(self.all.insert(Object {
            resource,
            raw,
            address,
            last_used: self.now,
            allocation,
            owner,
            views,
            name,
            unannounced,
        }))
    }

    fn notify(&mut self, notice: Notice) {
        self.notices.iter_mut().for_each(|notices| notices.push(notice));
    }

    /// Starts or stops keeping notices. They start with those of all that later frames may use.
    #[inline]
    pub fn keep_notices(&mut self, wanted: bool) {
        if self.notices.is_some() != wanted {
            self.notices = wanted.then(|| self.announce_all());
        }
    }

    #[cold]
    fn announce_all(&mut self) -> Vec<Notice> {
        // The engine may have destroyed these images, so their views are made anew when they are next imported.
        self.forget_imports_before(u64::MAX);
        for (_, garbage) in &mut self.garbage {
            if let Garbage::Object(object) = garbage {
                object.unannounced = true;
            }
        }
        let mut notices = Vec::new();
        for object in self.all.values() {
            notices.extend(object.views.iter().map(|(key, view)| object.view_notice(&self.gpu, key, view)));
            notices.extend(object.buffer_notice());
        }
        notices
    }

    pub fn import(&mut self, external: &External) -> ObjectId {
        if let Some(&id) = self.imports.get(&external.id) {
            return id;
        }
        let id = self.insert(external.raw, external.resource, Owner::Engine);
        self.imports.insert(external.id, id);
        self.find_address(id);
        id
    }

    pub fn adopt_swapchain_image(&mut self, image: vk::Image, resource: Resource) -> ObjectId {
        self.insert(image.as_raw(), resource, Owner::Swapchain)
    }

    /// Creates an object at an offset in a heap block.
    pub fn create_in(&mut self, resource: &Resource, memory: vk::DeviceMemory, offset: u64) -> Result<ObjectId> {
        self.create(resource, |_| Ok((memory, offset)))
    }

    /// Creates an object with memory of its own.
    pub fn create_alone(
        &mut self,
        lease: &mut Lease<'_>,
        name: &str,
        resource: &Resource,
        needs: MemoryNeeds,
        location: MemoryLocation,
    ) -> Result<ObjectId> {
        self.create(resource, |object| {
            let allocation_scheme = match (needs.dedicated, resource.is_image()) {
                (false, _) => AllocationScheme::GpuAllocatorManaged,
                (true, true) => AllocationScheme::DedicatedImage(vk::Image::from_raw(object.raw)),
                (true, false) => AllocationScheme::DedicatedBuffer(vk::Buffer::from_raw(object.raw)),
            };
            let requirements = vk::MemoryRequirements {
                size: needs.size,
                alignment: needs.alignment,
                memory_type_bits: needs.memory_types,
            };
            let desc =
                AllocationCreateDesc { name, requirements, location, linear: !resource.is_image(), allocation_scheme };
            let allocation = object.allocation.insert(lease.allocate(&desc)?);
            // SAFETY: the memory is only bound, and the allocation outlives the object.
            Ok((unsafe { allocation.memory() }, allocation.offset()))
        })
    }

    fn create(
        &mut self,
        resource: &Resource,
        memory: impl FnOnce(&mut Object) -> Result<(vk::DeviceMemory, u64)>,
    ) -> Result<ObjectId> {
        let gpu = self.gpu.clone();
        // SAFETY: the planner has checked that the device supports this description.
        let raw = unsafe {
            match resource.is_image() {
                true => gpu.device.create_image(&gpu.image_info(resource), None).called("vkCreateImage")?.as_raw(),
                false => gpu.device.create_buffer(&gpu.buffer_info(resource), None).called("vkCreateBuffer")?.as_raw(),
            }
        };
        self.created += 1;
        let id = self.insert(raw, *resource, Owner::Runtime);
        // SAFETY: the memory was chosen by the requirements of this very description.
        let bound = memory(&mut self[id]).and_then(|(memory, offset)| unsafe {
            match resource.is_image() {
                true => {
                    gpu.device.bind_image_memory(vk::Image::from_raw(raw), memory, offset).called("vkBindImageMemory")
                }
                false => gpu
                    .device
                    .bind_buffer_memory(vk::Buffer::from_raw(raw), memory, offset)
                    .called("vkBindBufferMemory"),
            }
        });
        if bound.is_ok() {
            self.find_address(id);
        }
        self[id].buffer_notice().into_iter().for_each(|notice| self.notify(notice));
        bound.inspect_err(|_| self.retire(id)).map(|()| id)
    }

    fn find_address(&mut self, id: ObjectId) {
        let addressed =
            |object: &&mut Object| object.resource.buffer_usage.contains(BufferUsage::SHADER_DEVICE_ADDRESS);
        if let Some(object) = self.all.get_mut(id.0).filter(addressed) {
            let info = vk::BufferDeviceAddressInfo::default().buffer(vk::Buffer::from_raw(object.raw));
            // SAFETY: the buffer is bound, and has that usage.
            object.address = unsafe { self.gpu.device.get_buffer_device_address(&info) };
        }
    }

    #[inline(always)]
    pub fn view(&mut self, id: ObjectId, key: ViewKey) -> Result<vk::ImageView> {
        self[id].views.first_if(key).map_or_else(|| self.other_view(id, key), Ok)
    }

    #[inline(never)]
    fn other_view(&mut self, id: ObjectId, key: ViewKey) -> Result<vk::ImageView> {
        if let Some(view) = self[id].views.other(key) {
            return Ok(view);
        }
        let object = &self[id];
        let view = views::create(&self.gpu, vk::Image::from_raw(object.raw), &object.resource, &key)?;
        // Otherwise it is named along with its image, if labels are on.
        if !object.name.is_empty() {
            self.gpu.name(view, format_args!("{} ({})", object.name, key.part()));
        }
        self.notify(object.view_notice(&self.gpu, &key, view));
        self.created += 1;
        self[id].views.insert(key, view);
        Ok(view)
    }

    /// Names one of the runtime's objects and its views. The engine's objects keep their own names.
    pub fn rename(&mut self, id: ObjectId, name: &str) {
        let Some(object) = self.all.get_mut(id.0).filter(|object| object.name != name) else { return };
        name.clone_into(&mut object.name);
        match (object.owner, object.resource.is_image()) {
            (Owner::Engine, _) => {}
            (_, true) => self.gpu.name(vk::Image::from_raw(object.raw), format_args!("{name}")),
            (_, false) => self.gpu.name(vk::Buffer::from_raw(object.raw), format_args!("{name}")),
        }
        object.views.iter().for_each(|(key, view)| self.gpu.name(view, format_args!("{name} ({})", key.part())));
    }

    /// Destroys an object and its views once all executions so far are complete.
    pub fn retire(&mut self, id: ObjectId) {
        if let Some(object) = self.all.remove(id.0) {
            self.discard(Garbage::Object(Box::new(object)));
        }
    }

    /// As [`Objects::retire`], and behind the engine's own commands if it has had the handle.
    pub fn retire_persistent(&mut self, id: ObjectId, exposed: bool) {
        match self.all.remove(id.0).map(|object| Garbage::Object(Box::new(object))) {
            Some(garbage) if exposed => self.discard_behind_graphics(garbage),
            garbage => garbage.into_iter().for_each(|garbage| self.discard(garbage)),
        }
    }

    /// Destroys something once all executions so far are complete.
    pub fn discard(&mut self, garbage: Garbage) {
        self.garbage.push((Progress { all: self.now - 1, graphics: 0 }, garbage));
    }

    /// Destroys something that presents or the engine's own commands may be using, once graphics
    /// work from after the coming frame is complete.
    pub fn discard_behind_graphics(&mut self, garbage: Garbage) {
        self.garbage.push((Progress { all: self.now - 1, graphics: self.now + 1 }, garbage));
    }

    /// Drops the views of the engine's objects that no frame has imported since `cutoff`.
    pub fn forget_imports_before(&mut self, cutoff: u64) {
        self.imports.retain(|_, id| {
            let stays = self.all.get(id.0).is_some_and(|object| object.last_used >= cutoff);
            if !stays && let Some(object) = self.all.remove(id.0) {
                self.garbage.push((Progress { all: object.last_used, graphics: 0 }, Garbage::Object(Box::new(object))));
            }
            stays
        });
    }

    pub fn retire_all(&mut self) {
        self.imports.clear();
        let objects = std::mem::take(&mut self.all).into_values();
        self.garbage.splice(0..0, objects.map(|object| (Progress::default(), Garbage::Object(Box::new(object)))));
    }

    /// Destroys what the GPU is done with.
    #[inline]
    pub fn collect(&mut self, lease: &mut Lease<'_>, progress: Progress) -> Result<()> {
        if self.garbage.iter().any(|garbage| progress.has_reached(garbage.0)) {
            self.destroy_due(lease.checked()?, progress);
        }
        Ok(())
    }

    #[cold]
    fn destroy_due(&mut self, allocator: &mut Allocator, progress: Progress) {
        let due: Vec<_> = self.garbage.extract_if(.., |garbage| progress.has_reached(garbage.0)).collect();
        due.into_iter().for_each(|(_, garbage)| self.destroy(allocator, garbage));
    }

    /// Destroys retired swapchains and their views at once. The queues must be idle.
    pub fn collect_swapchains(&mut self, lease: &mut Lease<'_>) -> Result<()> {
        for (due, garbage) in &mut self.garbage {
            match garbage {
                Garbage::Object(object) if object.owner == Owner::Swapchain => *due = Progress::default(),
                Garbage::Swapchain(..) => *due = Progress::default(),
                _ => {}
            }
        }
        self.collect(lease, Progress::default())
    }

    fn destroy(&mut self, allocator: &mut Allocator, garbage: Garbage) {
        let gpu = self.gpu.clone();
        let allocation = match garbage {
            Garbage::Memory(allocation) => Some(allocation),
            Garbage::Swapchain(swapchain, semaphores) => {
                // SAFETY: work submitted after its last present is complete, and nothing else holds these.
                return unsafe {
                    gpu.presenting.iter().for_each(|(_, api)| api.destroy_swapchain(swapchain, None));
                    semaphores.into_iter().for_each(|semaphore| gpu.device.destroy_semaphore(semaphore, None));
                };
            }
            Garbage::Object(object) => {
                let mut notices = self.notices.as_mut().filter(|_| !object.unannounced);
                let mut notify = |notice| notices.iter_mut().for_each(|notices| notices.push(notice));
                for (_, view) in object.views.iter() {
                    // SAFETY: every execution that could use the view is complete.
                    unsafe { gpu.device.destroy_image_view(view, None) };
                    notify(Notice::ViewRetired(view));
                }
                match (object.owner, object.resource.is_image()) {
                    (Owner::Engine | Owner::Swapchain, _) => {}
                    // SAFETY: the runtime made it, and every execution that could use it is complete.
                    (Owner::Runtime, true) => unsafe {
                        gpu.device.destroy_image(vk::Image::from_raw(object.raw), None)
                    },
                    (Owner::Runtime, false) => {
                        // SAFETY: likewise.
                        unsafe { gpu.device.destroy_buffer(vk::Buffer::from_raw(object.raw), None) };
                        notify(Notice::BufferRetired(vk::Buffer::from_raw(object.raw)));
                    }
                }
                object.allocation
            }
        };
        if let Some(Err(error)) = allocation.map(|allocation| allocator.free(allocation)) {
            tracing::error!(%error, "could not free memory; was another allocator passed in?");
        }
    }
}
