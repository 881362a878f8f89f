//! The declaration of a frame: flat arrays that are cheap to fill, to clear and to compare.

mod access;
mod access_table;
mod attach;
mod declare;
mod error;
mod groups;
mod handle;
mod histories;
mod names;
mod part;
mod resource;
mod short_chains;
mod view;

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::NoUninit;

pub use access::{Access, Effect, RawAccess, State};
pub use access_table::Role;
pub(crate) use access_table::{Binding, Passes, Row};
pub use declare::PassDeclaration;
pub use error::{GraphError, Problem};
pub(crate) use groups::find_named;
pub use groups::is_short_for;
pub(crate) use handle::OptionalPass;
pub use handle::{
    AreaHandle, Attachment, Buffer, ClearValue, Handle, Image, PassHandle, PassId, ResourceId,
    UseId, ViewKind,
};
pub(crate) use histories::{Members, Pair};
pub use names::Names;
pub(crate) use part::Planes;
pub use part::{Part, Span};
pub use resource::{Extent, Life, Resource, Shape, Traits};
use short_chains::ShortChains;
pub use view::{Channel, Components};

use crate::{Aspects, Layout, PackedViewFormat, Queue, Scope, Stages};

/// What a pass records. It gives the default stage of the pass's shader accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum PassKind {
    /// Draws, inside a rendering scope that is begun for it.
    Raster,
    /// Dispatches, and acceleration-structure builds.
    Compute,
    /// Traces rays with a ray-tracing pipeline.
    RayTracing,
    /// Copies, blits, clears and fills.
    Transfer,
    /// Anything, with barriers and render passes of its own.
    Foreign,
}

/// Where the commands of a raster pass are recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum Contents {
    /// In the command buffer that begins its rendering scope.
    #[default]
    Inline,
    /// In a secondary command buffer for each of the engine's workers, if the frame has any.
    Split,
    /// In secondary command buffers of the engine's.
    Secondaries,
}

/// A declared pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub struct Pass {
    pub(crate) first_use: u32,
    /// The index of its render area plus one, or zero for whole attachments.
    pub(crate) area: u32,
    /// What it records.
    pub kind: PassKind,
    /// The queue on which it may run.
    pub queue: Queue,
    /// Does something that the graph can't see, so it is never culled.
    pub side_effects: bool,
    /// Its pipelines are built for whichever attachments its rendering scope has.
    pub adaptable: bool,
    /// Renders each layer of its attachments as one view.
    pub multiview: bool,
    /// Has a rendering scope to itself.
    pub never_merge: bool,
    /// Its transfers take whole mips of images, and never a rectangle of one.
    pub whole_mips: bool,
    /// Gives initial contents: it is culled unless some of what it writes to objects that exist
    /// before the frame is still undefined.
    pub if_undefined: bool,
    /// Where its commands are recorded. Unless that is inline, it has a rendering scope to itself.
    pub contents: Contents,
    /// Begins rendering with flags or structures of the engine's, so it has a scope to itself.
    pub extended: bool,
    /// A bit for each output location that has no colour attachment.
    pub(crate) color_gaps: u8,
    unused: [u8; 1],
}

impl Pass {
    /// Whether its rendering scope is begun in a way that would not suit another pass.
    #[inline]
    pub fn has_unusual_scope(&self) -> bool {
        self.contents != Contents::Inline || self.extended
    }
}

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
    /// For a raw use or a resolve that was declared as a plain [`Access`], with nothing to link to.
    const NO_LINK: u32 = u32::MAX;

    /// For a resolve's target, the image that is resolved into it.
    pub(crate) fn resolve_source(&self) -> Option<ResourceId> {
        (self.role == Role::Resolve && self.link != Self::NO_LINK).then_some(ResourceId(self.link))
    }

    /// The part that it names, as it was declared.
    pub fn span(&self) -> Span {
        self.span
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

/// The state of part of a resource before or after the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub(crate) struct Boundary {
    pub span: Span,
    pub state: State,
    pub resource: ResourceId,
    /// For an export, the first pass that may not use the resource any more.
    pub closed_from: OptionalPass,
}

impl Boundary {
    pub fn part(&self, graph: &Graph) -> Part {
        self.span.within(graph.resource(self.resource), Aspects::empty())
    }
}

/// A resource whose last contents are a result only if a live pass uses one of its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cullable {
    pub resource: ResourceId,
    /// The first resource of the set.
    pub set: ResourceId,
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The left and top edges.
    pub origin: [u32; 2],
    /// The width and height.
    pub size: [u32; 2],
}

impl Rect {
    /// Whether it holds no pixel.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.size[0] == 0 || self.size[1] == 0
    }

    /// The smallest rectangle that holds the pixels of both.
    pub(crate) fn around(self, other: Self) -> Self {
        if self.is_empty() {
            return other;
        }
        if other.is_empty() {
            return self;
        }
        let mut both = self;
        for axis in 0..2 {
            let end = |rect: Self| rect.origin[axis].saturating_add(rect.size[axis]);
            both.origin[axis] = self.origin[axis].min(other.origin[axis]);
            both.size[axis] = end(self).max(end(other)) - both.origin[axis];
        }
        both
    }
}

impl From<Extent> for Rect {
    fn from(extent: Extent) -> Self {
        Self { origin: [0, 0], size: [extent.width, extent.height] }
    }
}

/// What becomes of the pixels outside a render area.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum Outside {
    /// They keep their contents, as in an atlas.
    Kept,
    /// Nothing reads them, as with dynamic resolution.
    Dead,
}

/// All of a declaration that can change its plan. Names, clear values and the exact render areas
/// are left out, so frames that differ only in those share a plan.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Structure {
    pub(crate) resources: Vec<Resource>,
    pub(crate) passes: Vec<Pass>,
    pub(crate) uses: Vec<Use>,
    pub(crate) raw: Vec<RawAccess>,
    pub(crate) entries: Vec<Boundary>,
    pub(crate) exits: Vec<Boundary>,
    pub(crate) orders: Vec<[PassId; 2]>,
    pub(crate) outsides: Vec<Outside>,
    pub(crate) cullable: Vec<Cullable>,
    /// In the order of the previous members.
    pub(crate) pairs: Vec<Pair>,
}

fn same<T: NoUninit>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}

impl Structure {
    /// Whether the two are equal in all but their resources, their uses and their states.
    pub(crate) fn has_passes_of(&self, other: &Self) -> bool {
        let Self {
            passes,
            raw,
            orders,
            outsides,
            cullable,
            pairs,
            resources: _,
            uses: _,
            entries: _,
            exits: _,
        } = self;
        same(passes, &other.passes)
            && same(raw, &other.raw)
            && *orders == other.orders
            && same(outsides, &other.outsides)
            && *cullable == other.cullable
            && *pairs == other.pairs
    }
}

impl PartialEq for Structure {
    fn eq(&self, other: &Self) -> bool {
        self.uses.len() == other.uses.len()
            && same(&self.entries, &other.entries)
            && same(&self.exits, &other.exits)
            && same(&self.resources, &other.resources)
            && same(&self.uses, &other.uses)
            && self.has_passes_of(other)
    }
}

impl Eq for Structure {}

/// A declared frame. Declaring never fails: mistakes are reported by [`compile`](crate::compile()).
// Its hidden methods are what a backend needs beyond the public API. They may change in any
// release.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Tells this frame's handles from those of others.
    frame: u32,
    pub(crate) structure: Structure,
    names: Names,
    group_path: String,
    clear_values: Vec<ClearValue>,
    pub(crate) areas: Vec<Rect>,
    short_chains: ShortChains,
    /// The first mistake that the structure can't hold.
    misuse: Option<GraphError>,
}

fn next_frame() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            frame: next_frame(),
            structure: Structure::default(),
            names: Names::default(),
            group_path: String::new(),
            clear_values: Vec::new(),
            areas: Vec::new(),
            short_chains: ShortChains::default(),
            misuse: None,
        }
    }
}

impl Graph {
    /// An empty frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes room for so many more of each, with names of a usual length.
    #[cfg(feature = "serde")]
    pub(crate) fn reserve(&mut self, resources: usize, passes: usize, uses: usize) {
        self.structure.resources.reserve(resources);
        self.structure.entries.reserve(resources / 4);
        self.structure.passes.reserve(passes);
        self.structure.uses.reserve(uses);
        self.names.resources.reserve(resources);
        self.names.passes.reserve(passes);
    }

    /// Starts a new frame in the same memory. Earlier handles become foreign.
    pub fn clear(&mut self) {
        let Structure {
            resources,
            passes,
            uses,
            raw,
            entries,
            exits,
            orders,
            outsides,
            cullable,
            pairs,
        } = &mut self.structure;
        resources.clear();
        passes.clear();
        uses.clear();
        raw.clear();
        entries.clear();
        exits.clear();
        orders.clear();
        outsides.clear();
        cullable.clear();
        pairs.clear();
        self.group_path.clear();
        self.names.resources.clear();
        self.names.passes.clear();
        self.clear_values.clear();
        self.areas.clear();
        self.short_chains.clear();
        self.misuse = None;
        self.frame = next_frame();
    }

    /// The key under which a plan can be cached.
    ///
    /// # Errors
    /// If a handle from another frame was used.
    #[inline]
    #[doc(hidden)]
    pub fn structure(&self) -> Result<&Structure, GraphError> {
        self.misuse.as_ref().map_or(Ok(&self.structure), |misuse| Err(misuse.clone()))
    }

    /// The resources, by [`ResourceId`].
    pub fn resources(&self) -> &[Resource] {
        &self.structure.resources
    }

    /// The passes, by [`PassId`].
    #[inline]
    pub fn passes(&self) -> &[Pass] {
        &self.structure.passes
    }

    /// All passes' uses, by [`UseId`].
    #[inline]
    pub fn uses(&self) -> &[Use] {
        &self.structure.uses
    }

    /// The indices of one pass's uses.
    #[inline]
    #[doc(hidden)]
    pub fn uses_of(&self, pass: PassId) -> Range<usize> {
        let passes = &self.structure.passes;
        let end =
            passes.get(pass.index() + 1).map_or(self.uses().len(), |next| next.first_use as usize);
        passes[pass.index()].first_use as usize..end
    }

    /// The numbers of one pass's uses.
    #[inline]
    pub fn use_ids(
        &self,
        pass: PassId,
    ) -> impl DoubleEndedIterator<Item = UseId> + ExactSizeIterator + Clone + use<> {
        self.uses_of(pass).map(|index| UseId(index as u32))
    }

    /// The pass whose uses include this index.
    #[doc(hidden)]
    pub fn pass_of_use(&self, index: usize) -> PassId {
        PassId(self.passes().partition_point(|pass| pass.first_use as usize <= index) as u32 - 1)
    }

    /// Every pass's number, in declared order.
    pub fn pass_ids(&self) -> impl DoubleEndedIterator<Item = PassId> + use<> {
        (0..self.passes().len() as u32).map(PassId)
    }

    /// Every resource's number.
    pub fn resource_ids(&self) -> impl Iterator<Item = ResourceId> + use<> {
        (0..self.resources().len() as u32).map(ResourceId)
    }

    /// One resource.
    #[inline]
    pub fn resource(&self, id: ResourceId) -> &Resource {
        &self.structure.resources[id.index()]
    }

    /// All names, to tell whether they have changed.
    #[doc(hidden)]
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// A resource's name.
    pub fn resource_name(&self, id: ResourceId) -> &str {
        self.names.resources.get(id.index())
    }

    /// A pass's name.
    pub fn pass_name(&self, id: PassId) -> &str {
        self.names.passes.get(id.index())
    }

    /// By resource: the first of its [cullable](Graph::cullable) set, if it is in one.
    pub(crate) fn cullable_sets(&self) -> Vec<Option<ResourceId>> {
        let mut sets = vec![None; self.resources().len()];
        for &Cullable { resource, set } in &self.structure.cullable {
            sets[resource] = Some(set);
        }
        sets
    }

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

    /// The part that a use names.
    #[doc(hidden)]
    pub fn part_of_use(&self, declared: &Use) -> Part {
        declared.subresources().within(self.resource(declared.resource), declared.aspects)
    }

    /// The value to which a use clears its attachment, if it does.
    #[inline]
    pub fn clear_value(&self, id: UseId) -> Option<ClearValue> {
        let declared = &self.uses()[id.index()];
        declared.clears.then(|| self.clear_values[declared.link as usize])
    }

    /// A pass's render area, unless it renders to whole attachments.
    #[inline]
    pub fn area_of(&self, pass: PassId) -> Option<Rect> {
        self.passes()[pass.index()].area.checked_sub(1).map(|index| self.areas[index as usize])
    }

    /// All clear values, in declared order.
    #[inline]
    #[doc(hidden)]
    pub fn clear_values(&self) -> &[ClearValue] {
        &self.clear_values
    }

    /// All render areas, in declared order.
    #[inline]
    #[doc(hidden)]
    pub fn areas(&self) -> &[Rect] {
        &self.areas
    }

    /// What becomes of the pixels outside a pass's render area, if it has one.
    #[doc(hidden)]
    pub fn outside_of(&self, pass: PassId) -> Option<Outside> {
        self.passes()[pass.index()]
            .area
            .checked_sub(1)
            .map(|index| self.structure.outsides[index as usize])
    }

    /// The stages, accesses and layouts of a raw use.
    #[inline]
    pub(crate) fn raw_access(&self, declared: &Use) -> Option<&RawAccess> {
        if declared.role != Role::Raw {
            return None;
        }
        self.structure.raw.get(declared.link as usize)
    }

    /// The scope and layout that a foreign pass leaves behind, if they are not those that it finds.
    #[doc(hidden)]
    pub fn state_left_by(&self, declared: &Use) -> Option<(Scope, Layout)> {
        let raw = self.raw_access(declared)?;
        let layout = if self.resource(declared.resource).is_image() {
            raw.leaves_in
        } else {
            Layout::UNDEFINED
        };
        ((raw.enters, raw.enters_in) != (raw.leaves, raw.leaves_in)).then_some((raw.leaves, layout))
    }

    /// Whether a use is by a foreign pass that leaves an image in another layout than it finds.
    #[doc(hidden)]
    pub fn changes_layout(&self, declared: &Use) -> bool {
        self.resource(declared.resource).is_image()
            && self.raw_access(declared).is_some_and(|raw| raw.enters_in != raw.leaves_in)
    }

    /// An error that names a pass, a resource and a part of it, where they are given.
    #[cold]
    #[doc(hidden)]
    pub fn error(
        &self,
        pass: Option<PassId>,
        resource: Option<ResourceId>,
        part: Option<Part>,
        problem: Problem,
    ) -> GraphError {
        let part =
            part.filter(|part| resource.is_none_or(|id| *part != Part::whole(self.resource(id))));
        GraphError::new(
            pass.map(|id| self.pass_name(id)),
            resource.map(|id| self.resource_name(id)),
            part,
            problem,
        )
    }
}
