//! Who owns each Vulkan object, and when it can be destroyed.
//!
//! An object belongs to an owner. When the owner is dropped, the object waits for the frames that
//! were recorded until then. The end of the runtime destroys all that is left, so programs and the
//! runtime may be dropped in any order.

use std::collections::{HashMap, VecDeque};

use framewright_vulkan::ash::{self, vk};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Object {
    Pipeline(vk::Pipeline),
    PipelineLayout(vk::PipelineLayout),
    SetLayout(vk::DescriptorSetLayout),
    Pool(vk::DescriptorPool),
    Sampler(vk::Sampler),
}

/// Destroys objects, the latest first.
///
/// # Safety
/// They are of this device, which is alive, and nothing uses them any more.
pub(crate) unsafe fn destroy(device: &ash::Device, objects: Vec<Object>) {
    for object in objects.into_iter().rev() {
        // SAFETY: by the contract.
        unsafe {
            match object {
                Object::Pipeline(handle) => device.destroy_pipeline(handle, None),
                Object::PipelineLayout(handle) => device.destroy_pipeline_layout(handle, None),
                Object::SetLayout(handle) => device.destroy_descriptor_set_layout(handle, None),
                Object::Pool(handle) => device.destroy_descriptor_pool(handle, None),
                Object::Sampler(handle) => device.destroy_sampler(handle, None),
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Objects {
    by_owner: HashMap<u64, Vec<Object>>,
    /// Oldest first, each with the last frame that may use them.
    retired: VecDeque<(u64, Vec<Object>)>,
}

impl Objects {
    pub fn add(&mut self, owner: u64, objects: Vec<Object>) {
        self.by_owner.entry(owner).or_default().extend(objects);
    }

    pub fn retire(&mut self, owner: u64, last_frame: u64) {
        if let Some(objects) = self.by_owner.remove(&owner) {
            self.retired.push_back((last_frame, objects));
        }
    }

    /// Does nothing if the owner has been retired, and the object with it.
    pub fn retire_one(&mut self, owner: u64, object: Object, last_frame: u64) {
        if let Some(objects) = self.by_owner.get_mut(&owner) {
            objects.retain(|&other| other != object);
            self.retired.push_back((last_frame, vec![object]));
        }
    }

    /// Takes objects that no frame after `complete` uses.
    pub fn take_unused(&mut self, complete: u64) -> Option<Vec<Object>> {
        if self.retired.front()?.0 > complete {
            return None;
        }
        self.retired.pop_front().map(|(_, objects)| objects)
    }

    pub fn take_all(&mut self) -> Vec<Object> {
        let retired = self.retired.drain(..).map(|(_, objects)| objects);
        self.by_owner.drain().map(|(_, objects)| objects).chain(retired).flatten().collect()
    }

    pub fn len(&self) -> usize {
        let retired = self.retired.iter().map(|(_, objects)| objects);
        self.by_owner.values().chain(retired).map(Vec::len).sum()
    }
}
