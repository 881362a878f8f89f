//! The declaration of a frame: flat arrays that are cheap to fill, to clear and to compare.

mod access;
mod access_table;
mod area;
mod attach;
mod declare;
mod error;
mod groups;
mod handle;
mod histories;
mod lookup;
mod names;
mod part;
mod pass;
mod resource;
mod short_chains;
mod structure;
mod uses;
mod view;

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

pub use access::{Access, Effect, RawAccess, State};
pub use access_table::Role;
pub(crate) use access_table::{Binding, Passes, Row};
pub use area::{Outside, Rect};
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
pub use pass::{Contents, Pass, PassKind};
pub use resource::{Extent, Life, Resource, Shape, Traits};
use short_chains::ShortChains;
pub use structure::Structure;
pub(crate) use structure::{Boundary, Cullable};
pub use uses::{ResolveMode, Use};
pub use view::{Channel, Components};

use crate::{Layout, Scope};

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
        self.structure.clear();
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
