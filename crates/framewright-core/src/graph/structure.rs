//! The part of a declaration that is the key of the plan cache.

use bytemuck::NoUninit;

use super::{
    Graph, OptionalPass, Outside, Pair, Part, Pass, PassId, RawAccess, Resource, ResourceId, Span,
    State, Use,
};
use crate::Aspects;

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
    #[inline]
    pub(super) fn clear(&mut self) {
        let Self {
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
        } = self;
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
    }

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
