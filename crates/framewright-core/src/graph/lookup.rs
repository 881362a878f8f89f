//! From the numbers within a graph to the handles that users hold, and back.

use super::{
    Buffer, Graph, GraphError, Handle, Image, Part, PassHandle, PassId, Problem, ResourceId, Span,
    Use, UseId,
};

impl Graph {
    /// A handle to all of a resource.
    pub fn handle(&self, id: ResourceId) -> Handle {
        Handle::whole(self.frame, id)
    }

    /// Takes this frame's number out of a handle, so that it compares equal to its like from other
    /// frames; or puts the number back in. A foreign handle stays foreign.
    #[inline]
    #[doc(hidden)]
    pub fn toggle_frame(&self, handle: &mut Handle) {
        handle.frame ^= self.frame;
    }

    /// A handle to all of a resource, if it is an image.
    #[doc(hidden)]
    pub fn as_image(&self, id: ResourceId) -> Option<Image> {
        self.resource(id).is_image().then(|| Image(self.handle(id)))
    }

    /// A handle to all of a resource, if it is a buffer.
    #[doc(hidden)]
    pub fn as_buffer(&self, id: ResourceId) -> Option<Buffer> {
        (!self.resource(id).is_image()).then(|| Buffer(self.handle(id)))
    }

    /// The handle of a pass.
    #[doc(hidden)]
    pub fn pass_handle(&self, id: PassId) -> PassHandle {
        PassHandle { frame: self.frame, id }
    }

    /// The handle with which a use was declared.
    #[doc(hidden)]
    pub fn handle_of(&self, id: UseId) -> Handle {
        let Use {
            span,
            resource,
            pinned_before,
            view_format,
            aspects,
            view_kind,
            maybe_undefined,
            ..
        } = self.uses()[id.index()];
        Handle {
            span,
            pinned_before,
            view_format,
            aspects,
            view_kind,
            maybe_undefined,
            components: self.uses()[id.index()].components(),
            ..self.handle(resource)
        }
    }

    /// The resource that `handle` names, or `None` if it is from another frame or narrowed past its
    /// end.
    #[inline]
    #[doc(hidden)]
    pub fn resource_of(&self, handle: &Handle) -> Option<ResourceId> {
        (self.has_resource_of(handle) && handle.span != Span::OVERRUN).then_some(handle.resource)
    }

    #[inline]
    fn has_resource_of(&self, handle: &Handle) -> bool {
        handle.frame == self.frame && handle.resource.index() < self.resources().len()
    }

    /// Why [`Graph::resource_of`] finds nothing for `handle`.
    #[cold]
    #[doc(hidden)]
    pub fn bad_handle(&self, handle: &Handle, pass: Option<PassId>) -> GraphError {
        if self.has_resource_of(handle) {
            self.error(pass, Some(handle.resource), None, Problem::NarrowedPastEnd)
        } else {
            self.error(
                pass,
                None,
                None,
                Problem::ForeignHandle { of: "resource", number: handle.resource.0 },
            )
        }
    }

    /// The pass that `handle` names, or `None` if it is from another frame.
    #[doc(hidden)]
    pub fn pass_of(&self, handle: PassHandle) -> Option<PassId> {
        (handle.frame == self.frame && handle.id.index() < self.passes().len()).then_some(handle.id)
    }

    /// The part that a handle of this frame names.
    #[doc(hidden)]
    pub fn part_of(&self, handle: &Handle) -> Part {
        let span = handle.span.subresources(handle.view_kind);
        span.within(self.resource(handle.resource), handle.aspects)
    }
}
