//! A use of a resource by a pass, as the graph stores it.

use bytemuck::NoUninit;

use super::{Effect, Handle, OptionalPass, ResourceId, Role, Span, ViewKind};
use crate::{Aspects, PackedViewFormat, Stages};

/// How the samples of a pixel become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum ResolveMode {
    /// The average for floating-point colour, and sample zero for all else.
    #[default]
    Usual,
    /// The least depth. Not every device has it.
    Min,
    /// The greatest depth. Not every device has it.
    Max,
}

/// One use of one resource by one pass, as declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub struct Use {
    pub(crate) span: Span,
    pub(crate) stages: Stages,
    /// The resource.
    pub resource: ResourceId,
    /// The first pass whose writes this use must not see.
    pub(crate) pinned_before: OptionalPass,
    /// What only some roles have. A plain number keeps the use comparable as bytes; read it through
    /// [`Graph::raw_access`], [`Graph::clear_value`], [`Use::resolve_source`],
    /// [`Use::components`], [`Use::texel_size`] and [`Use::area_index`].
    pub(crate) link: u32,
    pub(crate) view_format: PackedViewFormat,
    /// The route by which the pass reaches the resource.
    pub role: Role,
    // Side by side, this and the view's kind are copied from a handle with a wide load that stalls.
    pub(crate) aspects: Aspects,
    pub(crate) effect: Effect,
    /// How its view shows the layers.
    pub view_kind: ViewKind,
    /// For a resolve target, how it is resolved.
    pub resolve_mode: ResolveMode,
    /// Whether the pass clears this attachment.
    pub clears: bool,
    pub(crate) maybe_undefined: bool,
    pub(crate) unordered: bool,
}

impl Use {
    /// For a raw use or a resolve that was declared as a plain [`Access`](super::Access), with
    /// nothing to link to.
    pub(super) const NO_LINK: u32 = u32::MAX;

    /// For a resolve's target, the image that is resolved into it.
    pub(crate) fn resolve_source(&self) -> Option<ResourceId> {
        (self.role == Role::Resolve && self.link != Self::NO_LINK).then_some(ResourceId(self.link))
    }

    /// The part that it names, as it was declared.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Whether it was declared as `maybe_undefined`.
    #[doc(hidden)]
    pub fn allows_undefined(&self) -> bool {
        self.maybe_undefined
    }

    /// What it is declared to do to the contents.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Whether `handle` is written just as this use's was.
    #[inline]
    pub fn was_declared_with(&self, handle: &Handle) -> bool {
        self.resource == handle.resource
            && self.span == handle.span
            && (self.view_format, self.aspects, self.view_kind)
                == (handle.view_format, handle.aspects, handle.view_kind)
            && self.components() == handle.components
    }
}
