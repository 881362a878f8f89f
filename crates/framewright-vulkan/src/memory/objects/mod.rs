//! Every image and buffer that the runtime knows.

mod garbage;

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk::{self, Handle};
use framewright_core::{BufferUsage, Life, MemoryNeeds, Resource};

use garbage::Bin;
pub(crate) use garbage::{OldSwapchain, Progress};

use super::notices::{Notice, Notices};
use super::slab::{Slab, SlabKey};
use super::slots::SlotId;
use super::supply::{Allocation, Supply};
use super::views::{self, ViewKey, Views};
use crate::HashMap;
use crate::allocator::{HostAccess, Memory, MemorySource, Occupant, Request};
use crate::config::Settings;
use crate::convert::ToVulkan;
use crate::desc::External;
use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::idle::{Tick, trim_map};
use crate::ticket::Serial;
use crate::view_usage::usage_as;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ObjectId(SlabKey);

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
    /// No execution before this one may still use it.
    pub first_used: Serial,
    /// The last execution that may use it. For an object in a shared heap block it lags behind.
    pub last_used: Serial,
    /// When a frame last asked for it. Persistent resources don't age, so theirs means nothing.
    pub last_wanted: Tick,
    allocation: Option<Allocation>,
    /// For a member of a history that lends: the slot that it lies in, and that owns it.
    pub slot: Option<SlotId>,
    /// For a page of uploads, how many bytes from the start may not be zero.
    dirty_bytes: u64,
    owner: Owner,
    views: Views,
    name: String,
    /// Notices were turned on after it was retired, so the engine has not heard of it.
    unannounced: bool,
}

fn no_mapping() -> Error {
    Error::Unsupported("the device has no memory that the host can reach".into())
}

impl Object {
    /// The size of its own memory, if it has any.
    pub fn bytes(&self) -> u64 {
        self.allocation.as_ref().map_or(0, |allocation| allocation.size)
    }

    /// The bytes of a host-visible buffer. The GPU must be done with it.
    pub fn mapped(&mut self) -> Result<&mut [u8]> {
        match self.allocation.as_mut().and_then(Allocation::mapped) {
            Some(mapped) => Ok(&mut mapped[..self.resource.size as usize]),
            None => Err(no_mapping()),
        }
    }

    /// Where a host-visible buffer begins for the host.
    pub fn mapping(&self) -> Result<NonNull<u8>> {
        let mapping = self.allocation.as_ref().and_then(|allocation| allocation.memory.mapped);
        mapping.ok_or_else(no_mapping)
    }

    /// Fills an upload's `room` in a page with `bytes`, and then zeros in place of an earlier
    /// frame's. Its first `len` bytes may be filled anew later.
    pub fn upload(&mut self, room: Range<u64>, bytes: &[u8], len: u64) -> Result<()> {
        let (start, end) = (room.start as usize, room.start as usize + bytes.len());
        let dirty_end = (self.dirty_bytes.min(room.end) as usize).max(end);
        let mapped = self.mapped()?;
        mapped[start..end].copy_from_slice(bytes);
        mapped[end..dirty_end].fill(0);
        if self.dirty_bytes <= room.end {
            self.dirty_bytes = room.start + len;
        }
        Ok(())
    }

    /// The last of the executions before `now` that may use it, or else [`Serial::START`].
    pub fn last_recorded(&self, now: Serial) -> Serial {
        if self.first_used < now { self.last_used.min(now.previous()) } else { Serial::START }
    }

    fn view_notice(&self, gpu: &Gpu, key: &ViewKey, view: vk::ImageView) -> Notice {
        let usage = usage_as(gpu, &self.resource, key.format).to_vk();
        Notice::ViewCreated { view, image: vk::Image::from_raw(self.raw), usage }
    }

    fn buffer_notice(&self) -> Option<Notice> {
        (!self.resource.is_image())
            .then(|| Notice::BufferCreated(vk::Buffer::from_raw(self.raw), self.address))
    }
}

pub(crate) struct Objects {
    gpu: Arc<Gpu>,
    /// Boxed, so that the slots that a large frame leaves vacant are small.
    all: Slab<Box<Object>>,
    /// By the number of their [`External`].
    imports: HashMap<u64, ObjectId>,
    garbage: Bin,
    pub supply: Supply,
    /// The execution that is being prepared, or will be next.
    pub now: Serial,
    /// No object's [`first_used`](Object::first_used) is later.
    latest_first_use: Serial,
    pub tick: Tick,
    notices: Option<Notices>,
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
        Self {
            gpu,
            all: Slab::default(),
            imports: HashMap::default(),
            garbage: Bin::default(),
            supply: Supply::default(),
            now: Serial::START.next(),
            latest_first_use: Serial::START,
            tick: Tick::default(),
            notices: None,
            created: 0,
        }
    }

    /// How many there are, with those that wait to be destroyed.
    pub fn len(&self) -> usize {
        self.all.len() + self.garbage.objects
    }

    #[inline]
    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        self.all.get_mut(id.0).map(Box::as_mut)
    }

    fn insert(&mut self, raw: u64, resource: Resource, owner: Owner) -> ObjectId {
        self.latest_first_use = self.now;
        ObjectId(self.all.insert(Box::new(Object {
            resource,
            raw,
            address: 0,
            first_used: self.now,
            last_used: self.now,
            last_wanted: self.tick,
            allocation: None,
            slot: None,
            dirty_bytes: resource.size,
            owner,
            views: Views::default(),
            name: String::new(),
            unannounced: false,
        })))
    }

    /// Notes that the GPU is done with an object, and that the coming frame starts to use it again.
    #[inline]
    pub fn reuse(&mut self, id: ObjectId) {
        self.latest_first_use = self.now;
        self[id].first_used = self.now;
    }

    /// Forgets the executions from `serial` on, which are abandoned. The next one takes that
    /// number.
    pub fn rewind(&mut self, serial: Serial) {
        self.now = serial;
        self.garbage.rewind(serial);
        if self.latest_first_use > serial {
            self.latest_first_use = serial;
            for object in self.all.values_mut() {
                object.first_used = object.first_used.min(serial);
            }
        }
    }

    fn notify(&mut self, notice: Notice) {
        if let Some(notices) = &mut self.notices {
            notices.push(notice);
        }
    }

    pub fn take_notices(&mut self) -> impl Iterator<Item = Notice> {
        let now = self.tick;
        self.notices.iter_mut().flat_map(move |notices| notices.take(now))
    }

    /// Starts or stops keeping notices. They start with those of all that later frames may use.
    #[inline]
    pub fn apply(&mut self, settings: &Settings) {
        if self.notices.is_some() != settings.notices {
            self.notices = settings.notices.then(|| self.announce_all());
        }
    }

    #[cold]
    fn announce_all(&mut self) -> Notices {
        // The engine may have destroyed these images, so their views are made anew when they are
        // next imported.
        self.forget_imports_before(self.tick.plus(1));
        self.garbage.mark_unannounced();
        let mut notices = Notices::new(self.tick);
        for object in self.all.values() {
            for (key, view) in object.views.iter() {
                notices.push(object.view_notice(&self.gpu, key, view));
            }
            if let Some(notice) = object.buffer_notice() {
                notices.push(notice);
            }
        }
        notices
    }

    pub fn import(&mut self, external: &External) -> ObjectId {
        if let Some(&id) = self.imports.get(&external.id) {
            self[id].last_wanted = self.tick;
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
    pub fn create_in(
        &mut self,
        resource: &Resource,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> Result<ObjectId> {
        let id = self.create_unbound(resource)?;
        let bound = self.bind_memory(id, memory, offset);
        self.finish_creating(id, bound)
    }

    /// Creates an object with memory of its own.
    pub fn create_alone(
        &mut self,
        source: &mut dyn MemorySource,
        name: &str,
        resource: &Resource,
        needs: MemoryNeeds,
    ) -> Result<ObjectId> {
        let id = self.create_unbound(resource)?;
        let raw = self[id].raw;
        let host_access =
            if resource.life == Life::Exported { HostAccess::Readback } else { HostAccess::Upload };
        let request = Request {
            name,
            requirements: vk::MemoryRequirements {
                size: needs.size,
                alignment: needs.alignment,
                memory_type_bits: needs.memory_types,
            },
            occupant: if resource.is_image() {
                Occupant::Image(vk::Image::from_raw(raw))
            } else {
                Occupant::Buffer(vk::Buffer::from_raw(raw))
            },
            dedicated: needs.dedicated,
            host_access: resource.traits.host_visible.then_some(host_access),
        };
        let bound = self.supply.allocate(source, &request).and_then(|allocation| {
            let Memory { handle, offset, .. } = self[id].allocation.insert(allocation).memory;
            self.bind_memory(id, handle, offset)
        });
        self.finish_creating(id, bound)
    }

    fn create_unbound(&mut self, resource: &Resource) -> Result<ObjectId> {
        let gpu = &self.gpu;
        let raw = if resource.is_image() {
            // SAFETY: the planner has checked that the device supports this description.
            gpu.with_image_info(resource, |info| unsafe { gpu.device.create_image(info, None) })
                .called("vkCreateImage")?
                .as_raw()
        } else {
            // SAFETY: likewise.
            unsafe { gpu.device.create_buffer(&gpu.buffer_info(resource), None) }
                .called("vkCreateBuffer")?
                .as_raw()
        };
        self.created += 1;
        Ok(self.insert(raw, *resource, Owner::Runtime))
    }

    fn bind_memory(&self, id: ObjectId, memory: vk::DeviceMemory, offset: u64) -> Result<()> {
        let (device, object) = (&self.gpu.device, &self[id]);
        if object.resource.is_image() {
            // SAFETY: the memory was chosen by the requirements of this very description, and
            // outlives the object.
            unsafe { device.bind_image_memory(vk::Image::from_raw(object.raw), memory, offset) }
                .called("vkBindImageMemory")
        } else {
            // SAFETY: likewise.
            unsafe { device.bind_buffer_memory(vk::Buffer::from_raw(object.raw), memory, offset) }
                .called("vkBindBufferMemory")
        }
    }

    /// Announces a new object, and retires it again unless it has been `bound`.
    fn finish_creating(&mut self, id: ObjectId, bound: Result<()>) -> Result<ObjectId> {
        if bound.is_ok() {
            self.find_address(id);
        }
        if let Some(notice) = self[id].buffer_notice() {
            self.notify(notice);
        }
        if bound.is_err() {
            self.retire(id);
        }
        bound.map(|()| id)
    }

    fn find_address(&mut self, id: ObjectId) {
        if let Some(object) = self.all.get_mut(id.0)
            && object.resource.buffer_usage.contains(BufferUsage::SHADER_DEVICE_ADDRESS)
        {
            let info =
                vk::BufferDeviceAddressInfo::default().buffer(vk::Buffer::from_raw(object.raw));
            // SAFETY: the buffer is bound, and has that usage.
            object.address = unsafe { self.gpu.device.get_buffer_device_address(&info) };
        }
    }

    #[inline(always)]
    pub fn view(&mut self, id: ObjectId, key: ViewKey) -> Result<vk::ImageView> {
        match self[id].views.first_if(key) {
            Some(view) => Ok(view),
            None => self.other_view(id, key),
        }
    }

    #[inline(never)]
    fn other_view(&mut self, id: ObjectId, key: ViewKey) -> Result<vk::ImageView> {
        if let Some(view) = self[id].views.other(key) {
            return Ok(view);
        }
        let object = &self[id];
        let view =
            views::create(&self.gpu, vk::Image::from_raw(object.raw), &object.resource, &key)?;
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
        let Some(object) = self.all.get_mut(id.0).filter(|object| object.name != name) else {
            return;
        };
        name.clone_into(&mut object.name);
        if object.owner != Owner::Engine {
            if object.resource.is_image() {
                self.gpu.name(vk::Image::from_raw(object.raw), format_args!("{name}"));
            } else {
                self.gpu.name(vk::Buffer::from_raw(object.raw), format_args!("{name}"));
            }
        }
        for (key, view) in object.views.iter() {
            self.gpu.name(view, format_args!("{name} ({})", key.part()));
        }
    }

    /// Gives up what has been idle since `cutoff`, and the room that it took.
    pub fn evict_before(&mut self, cutoff: Tick) {
        self.forget_imports_before(cutoff);
        if let Some(notices) = &mut self.notices {
            notices.evict_before(cutoff);
        }
        self.all.trim();
        self.garbage.trim();
        trim_map(&mut self.imports);
    }

    /// Drops the views of the engine's objects that no frame has imported since `cutoff`.
    fn forget_imports_before(&mut self, cutoff: Tick) {
        let mut imports = std::mem::take(&mut self.imports);
        imports.retain(|_, &mut id| {
            let stays = self[id].last_wanted >= cutoff;
            if !stays {
                self.retire_idle(id);
            }
            stays
        });
        self.imports = imports;
    }
}
