//! Every image and buffer that the runtime knows, with its views, and what is waiting to be destroyed.

use std::sync::Arc;

use ash::vk::{self, Handle};
use framewright_core::{BufferUsage, Format, ImageUsage, MemoryNeeds, Part, Resource, Shape, ViewKind};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationScheme, Allocator};

use super::{allocate, unique};
use crate::convert::subresource_range;
use crate::desc::External;
use crate::error::Called;
use crate::gpu::Gpu;
use crate::{HashMap, Result, ToVulkan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectId(u64);

impl ObjectId {
    pub fn new() -> Self {
        Self(unique())
    }
}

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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ViewKey {
    pub part: Part,
    pub format: Format,
    pub kind: ViewKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Runtime,
    /// Its record goes when it is no longer imported.
    Engine,
    Swapchain,
}

pub(crate) struct Object {
    /// Differs between two records of one external object, whose views differ.
    pub stamp: u64,
    pub resource: Resource,
    pub raw: u64,
    pub address: vk::DeviceAddress,
    /// The last execution that may use it.
    pub last_used: u64,
    pub allocation: Option<Allocation>,
    owner: Owner,
    views: HashMap<ViewKey, vk::ImageView>,
    /// One of them. Most images have no other, so binding a plan need not look theirs up.
    pub first_view: Option<(ViewKey, vk::ImageView)>,
    name: String,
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
    all: HashMap<ObjectId, Object>,
    /// Each with what must be complete first.
    garbage: Vec<(Progress, Garbage)>,
    /// The execution that is being prepared, or will be next.
    pub now: u64,
    pub notices: Option<Vec<Notice>>,
    pub created: u64,
}

impl std::ops::Index<ObjectId> for Objects {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.all[&id]
    }
}

impl Objects {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, all: HashMap::default(), garbage: Vec::new(), now: 1, notices: None, created: 0 }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        self.all.get_mut(&id)
    }

    fn insert(&mut self, id: ObjectId, raw: u64, resource: Resource, owner: Owner) -> &mut Object {
        let (views, name) = Default::default();
        let object = Object {
            stamp: unique(),
            resource,
            raw,
            address: 0,
            last_used: self.now,
            allocation: None,
            owner,
            views,
            first_view: None,
            name,
        };
        self.all.entry(id).insert_entry(object).into_mut()
    }

    fn notify(&mut self, notice: Notice) {
        self.notices.iter_mut().for_each(|notices| notices.push(notice));
    }

    pub fn import(&mut self, external: &External) -> ObjectId {
        if !self.all.contains_key(&external.id) {
            self.insert(external.id, external.raw, external.resource, Owner::Engine);
            self.find_address(external.id);
        }
        external.id
    }

    pub fn adopt_swapchain_image(&mut self, image: vk::Image, resource: Resource) -> ObjectId {
        let id = ObjectId::new();
        self.insert(id, image.as_raw(), resource, Owner::Swapchain);
        id
    }

    /// Creates an object at an offset in a heap block.
    pub fn create_in(&mut self, resource: &Resource, memory: vk::DeviceMemory, offset: u64) -> Result<ObjectId> {
        self.create(resource, |_| Ok((memory, offset)))
    }

    /// Creates an object with memory of its own.
    pub fn create_alone(
        &mut self,
        allocator: &mut Allocator,
        name: &str,
        resource: &Resource,
        needs: MemoryNeeds,
        location: MemoryLocation,
    ) -> Result<ObjectId> {
        self.create(resource, |object| {
            let scheme = match (needs.dedicated, resource.is_image()) {
                (false, _) => AllocationScheme::GpuAllocatorManaged,
                (true, true) => AllocationScheme::DedicatedImage(vk::Image::from_raw(object.raw)),
                (true, false) => AllocationScheme::DedicatedBuffer(vk::Buffer::from_raw(object.raw)),
            };
            let requirements = vk::MemoryRequirements {
                size: needs.size,
                alignment: needs.alignment,
                memory_type_bits: needs.memory_types,
            };
            let allocation = object.allocation.insert(allocate(
                allocator,
                name,
                requirements,
                location,
                scheme,
                !resource.is_image(),
            )?);
            // SAFETY: the memory is only bound, and the allocation outlives the object.
            Ok((unsafe { allocation.memory() }, allocation.offset()))
        })
    }

    fn create(
        &mut self,
        resource: &Resource,
        memory: impl FnOnce(&mut Object) -> Result<(vk::DeviceMemory, u64)>,
    ) -> Result<ObjectId> {
        let (gpu, id) = (self.gpu.clone(), ObjectId::new());
        // SAFETY: the planner has checked that the device supports this description.
        let raw = unsafe {
            match resource.is_image() {
                true => gpu.device.create_image(&gpu.image_info(resource), None).called("vkCreateImage")?.as_raw(),
                false => gpu.device.create_buffer(&gpu.buffer_info(resource), None).called("vkCreateBuffer")?.as_raw(),
            }
        };
        self.created += 1;
        // SAFETY: the memory was chosen by the requirements of this very description.
        let bound = memory(self.insert(id, raw, *resource, Owner::Runtime)).and_then(|(memory, offset)| unsafe {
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
        if !resource.is_image() {
            self.notify(Notice::BufferCreated(vk::Buffer::from_raw(raw), self[id].address));
        }
        bound.inspect_err(|_| self.retire(id)).map(|()| id)
    }

    fn find_address(&mut self, id: ObjectId) {
        let addressed =
            |object: &&mut Object| object.resource.buffer_usage.contains(BufferUsage::SHADER_DEVICE_ADDRESS);
        if let Some(object) = self.all.get_mut(&id).filter(addressed) {
            let info = vk::BufferDeviceAddressInfo::default().buffer(vk::Buffer::from_raw(object.raw));
            // SAFETY: the buffer is bound, and has that usage.
            object.address = unsafe { self.gpu.device.get_buffer_device_address(&info) };
        }
    }

    pub fn view(&mut self, id: ObjectId, key: ViewKey) -> Result<vk::ImageView> {
        let object = &self[id];
        if let Some(&view) = object.views.get(&key) {
            return Ok(view);
        }
        let (image, resource, range) = (vk::Image::from_raw(object.raw), object.resource, subresource_range(&key.part));
        let array = key.kind == ViewKind::Array || range.layer_count > 1;
        let view_type = match (resource.shape, key.kind) {
            (Shape::Image3d, _) => vk::ImageViewType::TYPE_3D,
            (_, ViewKind::Cube) if range.layer_count == 6 => vk::ImageViewType::CUBE,
            (_, ViewKind::Cube) => vk::ImageViewType::CUBE_ARRAY,
            (Shape::Image1d, _) if array => vk::ImageViewType::TYPE_1D_ARRAY,
            (Shape::Image1d, _) => vk::ImageViewType::TYPE_1D,
            _ if array => vk::ImageViewType::TYPE_2D_ARRAY,
            _ => vk::ImageViewType::TYPE_2D,
        };
        let usage = self.view_usage(&resource, key.format).to_vk();
        let mut narrowed = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let mut info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(view_type)
            .format(key.format.to_vk())
            .subresource_range(range);
        if usage != resource.image_usage.to_vk() {
            info = info.push_next(&mut narrowed);
        }
        // SAFETY: the image is live and bound, and the compiler has checked the range and the format.
        let view = unsafe { self.gpu.device.create_image_view(&info, None) }.called("vkCreateImageView")?;
        // Otherwise it is named along with its image, if labels are on.
        if !object.name.is_empty() {
            self.gpu.name(view, format_args!("{} ({})", object.name, key.part));
        }
        self.created += 1;
        self.notify(Notice::ViewCreated { view, image, usage });
        self.all.entry(id).and_modify(|object| {
            object.first_view.get_or_insert((key.clone(), view));
            object.views.insert(key, view);
        });
        Ok(view)
    }

    /// An image that is seen in several formats has usages that not all of them support.
    fn view_usage(&self, resource: &Resource, format: Format) -> ImageUsage {
        use vk::FormatFeatureFlags as Feature;
        if !resource.image_flags.contains(framewright_core::ImageFlags::MUTABLE_FORMAT) {
            return resource.image_usage;
        }
        let features = self.gpu.format_features(format.to_vk());
        let needs = [
            (ImageUsage::SAMPLED, Feature::SAMPLED_IMAGE),
            (ImageUsage::STORAGE, Feature::STORAGE_IMAGE),
            (ImageUsage::COLOR_ATTACHMENT | ImageUsage::INPUT_ATTACHMENT, Feature::COLOR_ATTACHMENT),
        ];
        resource.image_usage - needs.iter().filter(|need| !features.contains(need.1)).map(|need| need.0).collect()
    }

    /// Names one of the runtime's objects and its views. The engine's objects keep their own names.
    pub fn rename(&mut self, id: ObjectId, name: &str) {
        let Some(object) = self.all.get_mut(&id).filter(|object| object.name != name) else { return };
        name.clone_into(&mut object.name);
        match (object.owner, object.resource.is_image()) {
            (Owner::Engine, _) => {}
            (_, true) => self.gpu.name(vk::Image::from_raw(object.raw), format_args!("{name}")),
            (_, false) => self.gpu.name(vk::Buffer::from_raw(object.raw), format_args!("{name}")),
        }
        object.views.iter().for_each(|(key, &view)| self.gpu.name(view, format_args!("{name} ({})", key.part)));
    }

    /// Destroys an object and its views once all executions so far are complete.
    pub fn retire(&mut self, id: ObjectId) {
        if let Some(object) = self.all.remove(&id) {
            self.discard(Garbage::Object(Box::new(object)));
        }
    }

    /// As [`Objects::retire`], and behind the engine's own commands if it has had the handle.
    pub fn retire_persistent(&mut self, id: ObjectId, exposed: bool) {
        match self.all.remove(&id).map(|object| Garbage::Object(Box::new(object))) {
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
        let idle = self.all.extract_if(|_, object| object.owner == Owner::Engine && object.last_used < cutoff);
        let due = |object: &Object| Progress { all: object.last_used, graphics: 0 };
        self.garbage.extend(idle.map(|(_, object)| (due(&object), Garbage::Object(Box::new(object)))));
    }

    pub fn retire_all(&mut self) {
        let objects = self.all.drain().map(|(_, object)| (Progress::default(), Garbage::Object(Box::new(object))));
        self.garbage.splice(0..0, objects);
    }

    /// Destroys what the GPU is done with.
    #[inline]
    pub fn collect(&mut self, allocator: &mut Allocator, progress: Progress) {
        if self.garbage.iter().any(|garbage| progress.has_reached(garbage.0)) {
            let due: Vec<_> = self.garbage.extract_if(.., |garbage| progress.has_reached(garbage.0)).collect();
            due.into_iter().for_each(|(_, garbage)| self.destroy(allocator, garbage));
        }
    }

    /// Destroys retired swapchains and their views at once. The queues must be idle.
    pub fn collect_swapchains(&mut self, allocator: &mut Allocator) {
        for (due, garbage) in &mut self.garbage {
            match garbage {
                Garbage::Object(object) if object.owner == Owner::Swapchain => *due = Progress::default(),
                Garbage::Swapchain(..) => *due = Progress::default(),
                _ => {}
            }
        }
        self.collect(allocator, Progress::default());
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
                for &view in object.views.values() {
                    // SAFETY: every execution that could use the view is complete.
                    unsafe { gpu.device.destroy_image_view(view, None) };
                    self.notify(Notice::ViewRetired(view));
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
                        self.notify(Notice::BufferRetired(vk::Buffer::from_raw(object.raw)));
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
