//! Declaring a frame's resources.

use ash::vk;
use framewright_core::*;

use super::Frame;
use crate::declaration::{Binding, SemaphoreUse};
use crate::desc::{BufferDesc, External, ExternalBuffer, ExternalImage, ImageDesc};
use crate::swapchain::Swapchain;

/// Stands in until the frame is prepared, when the runtime knows the description.
#[inline]
fn placeholder(shape: Shape) -> Resource {
    Resource { shape, life: Life::Tracked, ..Resource::buffer(0) }
}

impl<C, E> Frame<'_, C, E> {
    /// Declares a transient image: it lives in the heap, from its first use to its last.
    #[inline(always)]
    pub fn image(&mut self, name: &str, desc: ImageDesc) -> Image {
        if desc.resource.layers == 0 {
            self.empty_array(name, desc)
        } else if desc.is_relative() {
            self.relative_image(name, desc)
        } else {
            self.declaration.edit().image(name, desc.resource)
        }
    }

    /// Vulkan has no image without layers, so this gives none of the layers of one that has some.
    #[cold]
    fn empty_array(&mut self, name: &str, desc: ImageDesc) -> Image {
        self.image(name, desc.with_fewest_layers()).layers(..0)
    }

    fn relative_image(&mut self, name: &str, desc: ImageDesc) -> Image {
        let resource = desc.resolve(self.reference_extent());
        let image = self.declaration.edit().image(name, resource);
        self.declaration.viewports.add_relative(image.id(), desc);
        image
    }

    /// Declares a transient buffer.
    #[inline]
    pub fn buffer(&mut self, name: &str, desc: BufferDesc) -> Buffer {
        self.declaration.edit().buffer(name, desc.0)
    }

    /// Brings in one of the engine's images, in the state `entry`. Whatever passes write to it is
    /// a result of the frame. Unless it is given an [exit state](Frame::leave_in), it ends on the
    /// queue on which it came, as [`Frame::final_states`] tells.
    pub fn import_image(
        &mut self,
        name: &str,
        image: &ExternalImage,
        entry: impl Into<State>,
    ) -> Image {
        let handle = self.declaration.edit().image(name, image.0.resource);
        self.declaration.bind(handle.id(), Binding::External(image.0));
        self.declaration.edit().enters(handle, entry.into());
        handle
    }

    /// Brings in one of the engine's buffers, likewise.
    pub fn import_buffer(
        &mut self,
        name: &str,
        buffer: &ExternalBuffer,
        entry: impl Into<State>,
    ) -> Buffer {
        let handle = self.declaration.edit().buffer(name, buffer.0.resource);
        self.declaration.bind(handle.id(), Binding::External(buffer.0));
        self.declaration.edit().enters(handle, entry.into());
        handle
    }

    /// Puts another image in an import's place, in a frame that is kept.
    pub fn rebind_image(&mut self, import: Image, image: &ExternalImage) {
        self.rebind(import.into(), image.0);
    }

    /// Puts another buffer in an import's place, in a frame that is kept.
    pub fn rebind_buffer(&mut self, import: Buffer, buffer: &ExternalBuffer) {
        self.rebind(import.into(), buffer.0);
    }

    fn rebind(&mut self, handle: Handle, external: External) {
        let Some(id) = self.own_import(handle) else { return };
        let old = *self.graph().resource(id);
        let new = Resource {
            traits: Traits { gated: old.traits.gated, ..external.resource.traits },
            ..external.resource
        };
        self.declaration.graph.set_resource(id, new);
        self.declaration.rebind(id, Binding::External(external));
    }

    pub(super) fn own_import(&mut self, handle: Handle) -> Option<ResourceId> {
        let id = self.declaration.graph.own(&handle, None)?;
        let resource = self.graph().resource(id);
        if resource.life == Life::Imported && !resource.traits.optional {
            return Some(id);
        }
        let why = "only an imported image or buffer can be given an object, an entry state or a \
                   semaphore to wait for";
        self.declaration.edit().misused(None, Some(id), Problem::BadState { why });
        None
    }

    /// Gives part of an import another entry state than the rest, or than it had before.
    pub fn arrives_in(&mut self, part: impl Into<Handle>, entry: impl Into<State>) {
        let handle = part.into();
        if self.own_import(handle).is_some() {
            self.declaration.edit().enters(handle, entry.into());
            self.note_override();
        }
    }

    /// Has the frame leave an import or a persistent resource, or part of one, in the state `exit`.
    /// Passes declared later may still use it.
    pub fn leave_in(&mut self, part: impl Into<Handle>, exit: impl Into<State>) {
        let (handle, exit) = (part.into(), exit.into());
        self.check_exit(handle, exit);
        self.declaration.edit().exits(handle, exit);
        self.note_override();
    }

    /// The runtime goes on to use these kinds of resource itself, and counts on their states.
    fn check_exit(&mut self, handle: Handle, exit: State) {
        let Some(id) = self.graph().resource_of(&handle) else { return };
        let is_own = exit.foreign_family == State::NO_FAMILY;
        let why = match self.declaration.binding(id) {
            Some(Binding::Upload(_)) => {
                "an upload ends with its frame, so it has no exit state; copy it to keep it"
            }
            Some(Binding::Swapchain)
                if !(is_own
                    && exit.layout == Layout::PRESENT_SRC_KHR
                    && exit.queue == Queue::Graphics) =>
            {
                "a swapchain's image is presented, so it can only exit in `State::PRESENT`"
            }
            None if self.graph().resource(id).traits.host_visible
                && !(is_own && exit.scope.stages.contains(Stages::HOST)) =>
            {
                "a readback goes to the host, so it can only exit in `State::HOST_READ`"
            }
            _ => return,
        };
        self.declaration.edit().misused(None, Some(id), Problem::BadState { why });
    }

    /// Only a frame that has been prepared can be given the same state without end.
    pub(super) fn note_override(&mut self) {
        self.declaration.has_overrides |= self.declaration.described_by.is_some();
    }

    /// Hands a resource on in the state `exit`; no pass declared later may use it. A transient gets
    /// memory of its own and outlives the frame: see
    /// [`Runtime::take_image`](crate::Runtime::take_image).
    pub fn export(&mut self, part: impl Into<Handle>, exit: impl Into<State>) {
        self.take_due_snapshot();
        let (handle, exit) = (part.into(), exit.into());
        self.check_exit(handle, exit);
        self.declaration.edit().export(handle, exit);
        self.note_override();
    }

    /// Has the first use of an import wait for a semaphore. `value` matters only to a timeline
    /// semaphore. Calling it again for the same pair replaces the value.
    ///
    /// # Safety
    /// The semaphore lives until the frame is complete, and may be waited for when it is submitted.
    pub unsafe fn wait_for(
        &mut self,
        import: impl Into<Handle>,
        semaphore: vk::Semaphore,
        value: u64,
    ) {
        let Some(resource) = self.own_import(import.into()) else { return };
        if !self.graph().resource(resource).traits.gated {
            self.declaration.edit().resource_mut(resource).traits.gated = true;
        }
        self.declaration.waits.push(SemaphoreUse { resource, semaphore, value });
    }

    /// Signals a semaphore once a resource has reached its final state.
    ///
    /// # Safety
    /// The semaphore lives until the frame is complete, and may be signalled with this value.
    pub unsafe fn signal_after(
        &mut self,
        resource: impl Into<Handle>,
        semaphore: vk::Semaphore,
        value: u64,
    ) {
        if let Some(resource) = self.declaration.graph.own(&resource.into(), None) {
            self.declaration.signals.push(SemaphoreUse { resource, semaphore, value });
        }
    }

    /// Forgets all semaphores to wait for and to signal, in a frame that is kept.
    pub fn clear_semaphores(&mut self) {
        while let Some(wait) = self.declaration.waits.pop() {
            self.declaration.edit().resource_mut(wait.resource).traits.gated = false;
        }
        self.declaration.signals.clear();
    }

    /// Declares a swapchain's next image, which is presented after the frame. It is acquired only
    /// if a live pass uses it. If there is none to be had, the passes that depend on it are
    /// skipped. Declaring it again gives the same handle.
    pub fn present_to(&mut self, name: &str, swapchain: Swapchain) -> Image {
        // Past the limit the frame is refused anyway.
        let mut declared = self.declaration.swapchains.iter().take(limits::OPTIONAL_RESOURCES);
        if let Some(image) =
            declared.find(|pair| pair.1 == swapchain).and_then(|pair| self.graph().as_image(pair.0))
        {
            return image;
        }
        let mut resource = placeholder(Shape::Image2d);
        if let Some(window) = self.declaration.windows.iter().find(|window| window.id == swapchain)
        {
            resource.extent = window.extent;
            resource.format = window.format;
        }
        let image = self.declaration.edit().image(name, resource);
        self.declaration.bind(image.id(), Binding::Swapchain);
        self.declaration.swapchains.push((image.id(), swapchain));
        self.leave_in(image, State::PRESENT);
        image
    }

    /// Declares a buffer for passes to write and the host to read afterwards, with
    /// [`Runtime::take_buffer`](crate::Runtime::take_buffer) and
    /// [`Runtime::read`](crate::Runtime::read).
    pub fn readback(&mut self, name: &str, size: u64) -> Buffer {
        let traits = Traits { host_visible: true, ..Traits::default() };
        let buffer =
            self.declaration.edit().buffer(name, Resource { traits, ..Resource::buffer(size) });
        self.leave_in(buffer, State::HOST_READ);
        buffer
    }

    /// Says that the acceleration structure in `top` refers to the one in `bottom`. Passes that
    /// build or trace through the first also read the second. Call this before declaring them.
    pub fn structure_holds(&mut self, top: Buffer, bottom: Buffer) {
        let graph = self.declaration.edit();
        if let (Some(top), Some(_)) =
            (graph.own(&top.into(), None), graph.own(&bottom.into(), None))
        {
            self.declaration.structures.assign(top.0, bottom.into());
        }
    }

    /// Says what lies in one of the engine's bindless slots, for passes that declare
    /// [slot ranges](super::PassBuilder::slots). Call this before declaring them. Two things in one
    /// slot are an error.
    pub fn assign_slot(&mut self, slot: u32, handle: impl Into<Handle>) {
        let handle = handle.into();
        if self.declaration.edit().own(&handle, None).is_some() {
            self.declaration.slots.assign(slot, handle);
        }
    }
}
