//! Destroying things once the GPU is done with them.

use ash::vk::{self, Handle};

use super::{Object, ObjectId, Objects, Owner};
use crate::allocator::MemorySource;
use crate::idle::trim_list;
use crate::memory::notices::Notice;
use crate::memory::persistent::Exposure;
use crate::memory::supply::Allocation;
use crate::ticket::Serial;

/// A swapchain that has been replaced, with all that goes with it.
pub(crate) struct OldSwapchain {
    pub handle: vk::SwapchainKHR,
    pub images: Vec<ObjectId>,
    pub present_semaphores: Vec<vk::Semaphore>,
}

enum Garbage {
    Object(Box<Object>),
    /// A heap block.
    Memory {
        allocation: Allocation,
        first_used: Serial,
    },
    /// With its present semaphores.
    Swapchain(vk::SwapchainKHR, Vec<vk::Semaphore>),
}

/// How far the GPU has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    /// This execution and all before it are complete.
    pub all: Serial,
    /// The last of those that had work on the graphics queue.
    pub graphics: Serial,
}

impl Progress {
    pub const DONE: Self = Self { all: Serial::END, graphics: Serial::END };

    fn after(serial: Serial) -> Self {
        Self { all: serial, graphics: Serial::START }
    }

    fn has_reached(self, due: Self) -> bool {
        self.all >= due.all && self.graphics >= due.graphics
    }
}

/// What waits to be destroyed.
#[derive(Default)]
pub(super) struct Bin {
    /// Each with what must be complete first.
    items: Vec<(Progress, Garbage)>,
    /// How many of them are objects.
    pub objects: usize,
    /// The progress that was last reported.
    reached: Progress,
    /// The first so many items are not due by that, so that collecting often looks at each once.
    not_due: usize,
    /// Objects that the engine's own commands may use wait for graphics work of this execution or a
    /// later one.
    graphics_due: Serial,
}

impl Bin {
    fn push(&mut self, due: Progress, garbage: Garbage) {
        if let Garbage::Object(_) = garbage {
            self.objects += 1;
        }
        self.items.push((due, garbage));
    }

    /// Stops waiting for the executions from `serial` on.
    pub fn rewind(&mut self, serial: Serial) {
        self.not_due = 0;
        for (due, garbage) in &mut self.items {
            let first_used = match garbage {
                Garbage::Object(object) => object.first_used,
                Garbage::Memory { first_used, .. } => *first_used,
                Garbage::Swapchain(..) => Serial::START,
            };
            due.all =
                if first_used < serial { due.all.min(serial.previous()) } else { Serial::START };
        }
    }

    pub fn mark_unannounced(&mut self) {
        for (_, garbage) in &mut self.items {
            if let Garbage::Object(object) = garbage {
                object.unannounced = true;
            }
        }
    }

    pub fn trim(&mut self) {
        trim_list(&mut self.items);
    }
}

impl Objects {
    /// Destroys an object and its views once all executions that may use it are complete.
    pub fn retire(&mut self, id: ObjectId) {
        if let Some(mut object) = self.all.remove(id.0) {
            object.last_used = self.now;
            self.garbage
                .push(Progress::after(object.last_recorded(self.now)), Garbage::Object(object));
        }
    }

    /// As [`Objects::retire`], but sooner, for an object whose [`last_used`](Object::last_used)
    /// does not lag.
    pub fn retire_idle(&mut self, id: ObjectId) {
        if let Some(object) = self.all.remove(id.0) {
            self.garbage
                .push(Progress::after(object.last_recorded(self.now)), Garbage::Object(object));
        }
    }

    /// As [`Objects::retire`], and behind the engine's own commands if it has had the handle.
    pub fn retire_persistent(&mut self, id: ObjectId, exposure: Exposure) {
        if exposure == Exposure::Hidden {
            return self.retire(id);
        }
        if let Some(object) = self.all.remove(id.0) {
            let due = self.behind_graphics();
            self.garbage.graphics_due = self.garbage.graphics_due.max(due.graphics);
            self.garbage.push(due, Garbage::Object(object));
        }
    }

    /// Frees a heap block once the executions from `first_used` on are complete.
    pub fn retire_memory(&mut self, block: Allocation, first_used: Serial) {
        let last_used = if first_used < self.now { self.now.previous() } else { Serial::START };
        self.garbage
            .push(Progress::after(last_used), Garbage::Memory { allocation: block, first_used });
    }

    /// Destroys a swapchain once its presents must be over.
    pub fn retire_swapchain(&mut self, old: OldSwapchain) {
        for id in old.images {
            self.retire(id);
        }
        self.garbage
            .push(self.behind_graphics(), Garbage::Swapchain(old.handle, old.present_semaphores));
    }

    /// Destroys a swapchain that never gave an image, and so can't be in use.
    pub fn destroy_unused_swapchain(&mut self, old: OldSwapchain) {
        for id in old.images {
            if let Some(object) = self.all.remove(id.0) {
                self.destroy_handles(&object);
            }
        }
        self.destroy_swapchain(old.handle, old.present_semaphores);
    }

    /// Presents and the engine's own commands signal no timeline. They are taken to be over when
    /// graphics work from after the coming frame is.
    fn behind_graphics(&self) -> Progress {
        Progress { all: self.now.previous(), graphics: self.now.next() }
    }

    /// Whether something would wait for ever if no frame used the graphics queue.
    #[inline]
    pub fn awaits_graphics(&self) -> bool {
        self.garbage.graphics_due > self.garbage.reached.graphics
    }

    pub fn retire_all(&mut self) {
        self.imports.clear();
        // Objects go before the memory and the swapchains under them.
        let rest = std::mem::take(&mut self.garbage.items);
        for object in std::mem::take(&mut self.all).into_values() {
            self.garbage.push(Progress::default(), Garbage::Object(object));
        }
        self.garbage.items.extend(rest);
        self.garbage.not_due = 0;
    }

    /// The last execution that was known to be complete at the last [`Objects::collect`].
    #[inline]
    pub fn completed(&self) -> Serial {
        self.garbage.reached.all
    }

    /// Whether anything waits to be destroyed.
    pub fn has_garbage(&self) -> bool {
        !self.garbage.items.is_empty()
    }

    /// Destroys what the GPU is done with.
    #[inline]
    pub fn collect(&mut self, source: &mut dyn MemorySource, progress: Progress) {
        if self.garbage.reached != progress {
            self.garbage.reached = progress;
            self.garbage.not_due = 0;
        }
        self.collect_again(source);
    }

    /// Destroys what has been retired since the last [`Objects::collect`], and was idle by then.
    #[inline]
    pub fn collect_again(&mut self, source: &mut dyn MemorySource) {
        let Bin { items, reached, not_due, .. } = &self.garbage;
        if items[*not_due..].iter().any(|&(due, _)| reached.has_reached(due)) {
            self.destroy_due(source);
        }
        self.garbage.not_due = self.garbage.items.len();
    }

    /// Destroys retired swapchains and their views at once. The queues must be idle.
    pub fn collect_swapchains(&mut self, source: &mut dyn MemorySource) {
        for (due, garbage) in &mut self.garbage.items {
            match garbage {
                Garbage::Object(object) if object.owner == Owner::Swapchain => {
                    *due = Progress::default()
                }
                Garbage::Swapchain(..) => *due = Progress::default(),
                _ => {}
            }
        }
        self.garbage.not_due = 0;
        self.collect_again(source);
    }

    #[cold]
    fn destroy_due(&mut self, source: &mut dyn MemorySource) {
        let (reached, first) = (self.garbage.reached, std::mem::take(&mut self.garbage.not_due));
        let mut items = std::mem::take(&mut self.garbage.items);
        for (_, garbage) in items.extract_if(first.., |(due, _)| reached.has_reached(*due)) {
            let allocation = match garbage {
                Garbage::Memory { allocation, .. } => Some(allocation),
                Garbage::Swapchain(handle, semaphores) => {
                    self.destroy_swapchain(handle, semaphores);
                    None
                }
                Garbage::Object(object) => {
                    self.garbage.objects -= 1;
                    self.destroy_handles(&object);
                    object.allocation
                }
            };
            if let Some(allocation) = allocation {
                // SAFETY: all that could use it is complete.
                unsafe { self.supply.free(source, allocation) };
            }
        }
        self.garbage.items = items;
    }

    fn destroy_swapchain(&self, handle: vk::SwapchainKHR, semaphores: Vec<vk::Semaphore>) {
        if let Some((_, api)) = &self.gpu.presenting {
            // SAFETY: it was never presented to, or work submitted after its last present is
            // complete.
            unsafe { api.destroy_swapchain(handle, None) };
        }
        for semaphore in semaphores {
            // SAFETY: only those presents waited for it.
            unsafe { self.gpu.device.destroy_semaphore(semaphore, None) };
        }
    }

    /// Destroys an object's views, and the object if the runtime made it.
    fn destroy_handles(&mut self, object: &Object) {
        let device = &self.gpu.device;
        let mut notify = |notice| {
            if let Some(notices) = &mut self.notices
                && !object.unannounced
            {
                notices.push(notice);
            }
        };
        for (_, view) in object.views.iter() {
            // SAFETY: every execution that could use the view is complete.
            unsafe { device.destroy_image_view(view, None) };
            notify(Notice::ViewRetired(view));
        }
        if object.owner != Owner::Runtime {
            return;
        }
        if object.resource.is_image() {
            // SAFETY: the runtime made it, and every execution that could use it is complete.
            unsafe { device.destroy_image(vk::Image::from_raw(object.raw), None) };
        } else {
            let buffer = vk::Buffer::from_raw(object.raw);
            // SAFETY: likewise.
            unsafe { device.destroy_buffer(buffer, None) };
            notify(Notice::BufferRetired(buffer));
        }
    }
}
