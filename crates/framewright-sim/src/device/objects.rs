//! Handles, debug names, counts and lifetimes of objects.

use std::collections::BTreeMap;

use ash::vk::{self, Handle, ObjectType};
use foldhash::HashMap;

use super::{Device, Outcome, Serials};
use crate::handle::{FIRST_OBJECT, object_number};
use crate::machine::Step;
use crate::pointers::{Allocator, In, text};

/// Counts of objects and work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Live objects by type, without surfaces and swapchain images.
    pub live_objects: BTreeMap<ObjectType, u64>,
    /// Objects ever created, by type.
    pub created_objects: BTreeMap<ObjectType, u64>,
    /// The bytes of all successful `vkAllocateMemory` calls.
    pub allocated_bytes: u64,
    /// The bytes of memory not yet freed.
    pub live_bytes: u64,
    /// The most that those have ever been.
    pub peak_bytes: u64,
    /// Resets of command pools that handed the pool's memory back.
    pub pools_released: u64,
    /// Successful `vkQueueSubmit2` calls.
    pub submit_calls: u64,
    /// Batches submitted.
    pub batches: u64,
    /// Images presented successfully.
    pub presents: u64,
    /// Calls of `vkQueueWaitIdle` and `vkDeviceWaitIdle`.
    pub idle_waits: u64,
    /// Pipeline caches created from compatible data.
    pub pipeline_caches_restored: u64,
}

impl Stats {
    /// The number of live objects of one type.
    pub fn live(&self, kind: ObjectType) -> u64 {
        self.live_objects.get(&kind).copied().unwrap_or(0)
    }

    /// The number of objects of one type ever created.
    pub fn created(&self, kind: ObjectType) -> u64 {
        self.created_objects.get(&kind).copied().unwrap_or(0)
    }
}

fn unknown<H: Handle>(id: u64) -> super::Failure {
    violation!(InvalidHandle, "{:?} #{} is not a live object", H::TYPE, object_number(id)).into()
}

/// The state of the objects of one type.
pub struct Table<T>(pub HashMap<u64, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Table<T> {
    pub fn get<H: Handle>(&self, handle: H) -> Outcome<&T> {
        let id = handle.as_raw();
        self.0.get(&id).ok_or_else(|| unknown::<H>(id))
    }

    pub fn get_mut<H: Handle>(&mut self, handle: H) -> Outcome<&mut T> {
        let id = handle.as_raw();
        self.0.get_mut(&id).ok_or_else(|| unknown::<H>(id))
    }

    pub fn take<H: Handle>(&mut self, handle: H) -> Outcome<T> {
        let id = handle.as_raw();
        self.0.remove(&id).ok_or_else(|| unknown::<H>(id))
    }

    pub fn insert(&mut self, handle: impl Handle, value: T) {
        self.0.insert(handle.as_raw(), value);
    }
}

struct Object {
    kind: ObjectType,
    name: Option<String>,
    counted: bool,
    last_use: Serials,
}

pub struct Objects {
    pub stats: Stats,
    next_id: u64,
    live: HashMap<u64, Object>,
}

impl Objects {
    pub fn new(base_handle: u64) -> Self {
        Self {
            stats: Stats::default(),
            next_id: base_handle + FIRST_OBJECT,
            live: HashMap::default(),
        }
    }

    /// Makes an object that the application does not own.
    pub fn create_uncounted<H: Handle>(&mut self) -> H {
        self.add(false)
    }

    pub fn create<H: Handle>(&mut self) -> H {
        *self.stats.live_objects.entry(H::TYPE).or_default() += 1;
        *self.stats.created_objects.entry(H::TYPE).or_default() += 1;
        self.add(true)
    }

    fn add<H: Handle>(&mut self, counted: bool) -> H {
        self.next_id += 1;
        self.live.insert(
            self.next_id,
            Object { kind: H::TYPE, name: None, counted, last_use: Serials::default() },
        );
        H::from_raw(self.next_id)
    }

    /// The number of a live object.
    pub fn id<H: Handle>(&self, handle: H) -> Outcome<u64> {
        let id = handle.as_raw();
        self.live
            .get(&id)
            .filter(|object| object.kind == H::TYPE)
            .map(|_| id)
            .ok_or_else(|| unknown::<H>(id))
    }

    pub fn is_live(&self, id: u64) -> bool {
        self.live.contains_key(&id)
    }

    pub fn debug_name(&self, id: u64) -> Option<String> {
        self.live.get(&id)?.name.clone()
    }

    pub fn name(&self, id: u64) -> String {
        match self.live.get(&id) {
            Some(Object { name: Some(name), .. }) => name.clone(),
            Some(Object { kind, .. }) => format!("{kind:?} #{}", object_number(id)),
            None => format!("destroyed object #{}", object_number(id)),
        }
    }

    pub fn mark_used(&mut self, id: u64, queue: usize, serial: u64) {
        if let Some(object) = self.live.get_mut(&id) {
            object.last_use[queue] = serial;
        }
    }
}

impl Device {
    pub(super) fn name(&self, handle: impl Handle) -> String {
        self.objects.name(handle.as_raw())
    }

    pub(super) fn is_complete(&self, serials: &Serials) -> bool {
        self.faults.device_lost
            || serials.iter().zip(&self.completed).all(|(serial, done)| serial <= done)
    }

    pub(super) fn is_in_use(&self, id: u64) -> bool {
        self.objects.live.get(&id).is_some_and(|object| !self.is_complete(&object.last_use))
    }

    pub(super) fn report_if_in_use(&mut self, id: u64, action: &str) {
        if self.is_in_use(id) {
            let name = self.objects.name(id);
            self.report(violation!(InUse, "{name} is {action} while submitted work may use it"));
        }
    }

    /// Ends the life of an object. As in Vulkan, a null handle is a successful no-op.
    pub(super) fn destroy<H: Handle + Copy>(&mut self, handle: H) -> Outcome {
        if handle.is_null() {
            return Err(vk::Result::SUCCESS.into());
        }
        let id = self.objects.id(handle)?;
        self.report_if_in_use(id, "destroyed");
        if self.objects.live.remove(&id).is_some_and(|object| object.counted) {
            *self.objects.stats.live_objects.entry(H::TYPE).or_default() -= 1;
        }
        self.step(Step::Destroy(id));
        Ok(())
    }

    pub unsafe fn set_debug_utils_object_name(
        &mut self,
        info: In<vk::DebugUtilsObjectNameInfoEXT>,
    ) -> Outcome {
        self.fallible("vkSetDebugUtilsObjectNameEXT", super::faults::OUT_OF_MEMORY)?;
        let id = info.object_handle;
        if self.null || (id != 0 && object_number(id) < FIRST_OBJECT) {
            return Ok(());
        }
        let object =
            self.objects.live.get_mut(&id).filter(|object| object.kind == info.object_type);
        let object = object.ok_or_else(|| {
            violation!(InvalidHandle, "the {:?} to name is not live", info.object_type)
        })?;
        // SAFETY: the name is null or a C string.
        let name = unsafe { text(info.p_object_name) };
        object.name = Some(name.clone());
        self.step(Step::Name(id, name));
        Ok(())
    }

    pub fn report_leaks(&mut self) {
        let owned = |object: &Object| object.counted && object.kind != ObjectType::COMMAND_BUFFER;
        let mut leaked: Vec<_> = self
            .objects
            .live
            .iter()
            .filter(|(_, object)| owned(object))
            .map(|(&id, _)| id)
            .collect();
        leaked.sort_unstable();
        for id in leaked {
            self.report(violation!(Leak, "{} was not destroyed", self.objects.name(id)));
        }
    }

    pub fn destroy_device(&mut self, _: Allocator) -> Outcome {
        self.report_leaks();
        Ok(())
    }
}
