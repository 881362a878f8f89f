//! All that a frame holds apart from its callbacks. It is recycled from frame to frame.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use framewright_core::{Access, Extent, Graph, Handle, PassId, Plan, ResourceId, Role};

use super::callbacks::Arena;
use super::snapshot::SnapshotRequest;
use crate::desc::External;
use crate::memory::Key;
use crate::{ImageDesc, Swapchain};

/// Where the object of a resource that exists before the frame comes from.
#[derive(Clone, Debug)]
pub(crate) enum Binding {
    External(External),
    Persistent(Key),
    /// The image that a history's next frame sees as the previous one. The keys are the current's and the previous's.
    Current([Key; 2]),
    Swapchain(Swapchain),
    /// Bytes of [`Declaration::uploads`].
    Upload(Range<usize>),
}

#[derive(Clone, Copy)]
pub(crate) struct SemaphoreUse {
    pub resource: ResourceId,
    pub semaphore: vk::Semaphore,
    pub value: u64,
}

pub(crate) struct Group {
    pub name: Range<usize>,
    pub parent: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Declaration {
    pub graph: Graph,
    /// In the order of their resources.
    pub bindings: Vec<(ResourceId, Binding)>,
    pub reference_extent: Extent,
    pub relative: Vec<(ResourceId, ImageDesc)>,
    pub uploads: Vec<u8>,
    pub waits: Vec<SemaphoreUse>,
    pub signals: Vec<SemaphoreUse>,
    /// Each top-level acceleration structure with one that it holds.
    pub structures: Vec<(ResourceId, Handle)>,
    /// What lies in each bindless slot, by slot.
    pub slots: Vec<(u32, Handle)>,
    /// The structures and the slots that passes have used, whose contents can't change any more.
    pub used_structures: Vec<ResourceId>,
    pub used_slots: Vec<Range<u32>>,
    /// The names of groups and pipelines.
    pub text: String,
    pub groups: Vec<Group>,
    /// From each of these passes on, passes are in this group.
    pub group_changes: Vec<(PassId, Option<usize>)>,
    pub pipelines: Vec<(PassId, Range<usize>)>,
    pub snapshot: Option<SnapshotRequest>,
    /// The cached plan that the graph is known to match.
    pub planned: Option<u64>,
    pub outcome: Outcome,
    pub arena: Arena,
}

/// What the frame's last execution left.
#[derive(Default)]
pub(crate) struct Outcome {
    pub plan: Option<Arc<Plan>>,
    /// A bit for each swapchain that gave no image.
    pub missing: u32,
    pub exports: Vec<(ResourceId, Key)>,
}

impl Declaration {
    pub fn clear(&mut self) {
        self.graph.clear();
        self.bindings.clear();
        self.relative.clear();
        self.uploads.clear();
        self.waits.clear();
        self.signals.clear();
        self.structures.clear();
        self.slots.clear();
        self.used_structures.clear();
        self.used_slots.clear();
        self.text.clear();
        self.groups.clear();
        self.group_changes.clear();
        self.pipelines.clear();
        self.outcome.exports.clear();
        (self.reference_extent, self.snapshot, self.planned, self.outcome.plan) = Default::default();
    }

    /// The graph, to change in a way that may change its plan.
    #[inline]
    pub fn edit(&mut self) -> &mut Graph {
        self.planned = None;
        &mut self.graph
    }

    /// Adds a use to the last pass, with those of the acceleration structures that it holds.
    #[inline]
    pub fn add_use(&mut self, handle: Handle, access: Access) {
        self.graph.last_pass().uses(handle, access);
        if access.role() == Role::Structure {
            self.use_held_structures(handle.id(), access);
        }
    }

    #[cold]
    fn use_held_structures(&mut self, top: ResourceId, access: Access) {
        self.used_structures.push(top);
        for &(_, bottom) in self.structures.iter().filter(|pair| pair.0 == top) {
            self.graph.last_pass().uses(bottom, access.of_held_structure());
        }
    }

    pub fn keep_text(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    pub fn bind(&mut self, id: ResourceId, binding: Binding) {
        match self.bindings.binary_search_by_key(&id, |bound| bound.0) {
            Ok(at) => self.bindings[at].1 = binding,
            Err(at) => self.bindings.insert(at, (id, binding)),
        }
    }

    pub fn binding(&self, id: ResourceId) -> Option<&Binding> {
        self.bindings.binary_search_by_key(&id, |bound| bound.0).ok().map(|at| &self.bindings[at].1)
    }

    pub fn group_of(&self, pass: PassId) -> Option<usize> {
        self.group_changes[..self.group_changes.partition_point(|change| change.0 <= pass)].last()?.1
    }

    /// Each swapchain with its resource, in the order of their bits.
    pub fn swapchains(&self) -> impl Iterator<Item = (ResourceId, Swapchain)> {
        self.bindings.iter().filter_map(|(id, binding)| match binding {
            Binding::Swapchain(swapchain) => Some((*id, *swapchain)),
            _ => None,
        })
    }
}
