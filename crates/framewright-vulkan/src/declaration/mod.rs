//! All that a frame holds apart from its callbacks. It is recycled from frame to frame.

mod places;
mod planned_graph;
mod repeats;

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use ash::vk;
use framewright_core::{
    Access, Buffer, Extent, Format, Graph, Handle, Image, Latest, Life, PassId, Problem, Resource,
    ResourceId, Role, Span, State, UseId,
};
use smallvec::SmallVec;

use crate::blackboard::Blackboard;
use crate::ticket::RuntimeId;
use places::Places;
use planned_graph::PlannedGraph;
use repeats::Repeats;

use crate::bound::BoundPlan;
use crate::desc::{External, ImageDesc};
use crate::history::{MAX_FRAMES, Ring};
use crate::memory::Key;
use crate::name_list::{NameId, NameList};
use crate::pass_data::PassData;
use crate::pipeline::PipelineRequest;
use crate::scope_extensions::ScopeExtensions;
use crate::swapchain::{Chain, Swapchain};
use crate::viewports::Viewports;

/// Where the object of a resource that exists before the frame comes from.
#[derive(Clone, Debug)]
pub(crate) enum Binding {
    External(External),
    Persistent(Key),
    Swapchain,
    Upload(Upload),
    /// It came with a ready graph, and has not been given an object yet.
    Unbound,
}

/// What an upload starts each execution with.
#[derive(Clone, Debug)]
pub(crate) enum Upload {
    /// Bytes of [`Declaration::uploads`].
    Copied(Range<usize>),
    /// So many zeros, of which the frame keeps no copy.
    Blank(u64),
}

impl Upload {
    pub fn len(&self) -> u64 {
        match self {
            Self::Copied(range) => range.len() as u64,
            Self::Blank(len) => *len,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct SemaphoreUse {
    pub resource: ResourceId,
    pub semaphore: vk::Semaphore,
    pub value: u64,
}

/// A swapchain as it was when the frame was started, or last ran.
pub(crate) struct Window {
    pub id: Swapchain,
    pub extent: Extent,
    pub format: Format,
}

impl Window {
    #[inline]
    pub fn of(chain: &Chain) -> Self {
        Self { id: chain.id, extent: chain.resource.extent, format: chain.resource.format }
    }
}

pub(crate) struct Group {
    pub name: NameId,
    pub parent: Option<usize>,
    /// The bytes that it and the groups around it put before each name.
    pub path_len: usize,
}

pub(crate) struct SnapshotRequest {
    pub pass: String,
    pub image: String,
    /// The image and the buffer, once the copy is declared.
    pub copy: Option<(Image, Buffer)>,
    /// The copy's pass, until it has its callback.
    pub bare_pass: Option<PassId>,
}

#[derive(Default)]
pub(crate) struct Declaration {
    pub graph: PlannedGraph,
    /// In the order of their resources.
    pub bindings: Vec<(ResourceId, Binding)>,
    /// Those that are swapchains, in the order of their bits.
    pub swapchains: Vec<(ResourceId, Swapchain)>,
    /// All of the runtime's.
    pub windows: Vec<Window>,
    /// A bit for each of the frame's swapchains whose size it has asked for, and so counts on.
    pub windows_measured: AtomicU32,
    pub histories: Vec<Ring>,
    /// What its passes need not be run for.
    pub cullable: Vec<Ring>,
    /// The passes that give initial contents.
    pub initializers: Vec<PassId>,
    /// What is to be reset when the frame is next prepared.
    pub resets: Vec<Key>,
    /// What the engine calls the display frame of its next execution.
    pub display_frame: Option<u64>,
    /// The entry states of persistent resources that the graph holds, in the order of the
    /// resources.
    pub tracked: Vec<(ResourceId, (Span, State))>,
    /// The persistent resources that are streamed.
    pub streamed: Vec<(ResourceId, Key)>,
    pub viewports: Viewports,
    pub blackboard: Blackboard,
    pub uploads: Vec<u8>,
    /// How many of those bytes belong to no upload any more.
    pub vacant_upload_bytes: usize,
    pub waits: Vec<SemaphoreUse>,
    pub signals: Vec<SemaphoreUse>,
    /// By the number of a top-level acceleration structure's buffer: those that it holds.
    pub structures: Places,
    /// What lies in each bindless slot.
    pub slots: Places,
    /// By the index of a persistent resource's key: the resource that it may be in this frame.
    /// Those of earlier frames stay, since clearing would take time for every one that exists.
    brought_in: Vec<ResourceId>,
    /// States or orders have been given that may override earlier ones.
    pub has_overrides: bool,
    latest: Latest,
    repeats: Repeats,
    pub names: NameList,
    pub groups: Vec<Group>,
    /// From each of these passes on, passes are in this group.
    pub group_changes: Vec<(PassId, Option<usize>)>,
    pub scope_extensions: ScopeExtensions,
    pub pass_data: PassData,
    pub pipelines: Vec<(PassId, NameId)>,
    /// The source and the target of each ready-made copy to a buffer.
    pub copies_to_buffers: Vec<[UseId; 2]>,
    pub snapshot: Option<SnapshotRequest>,
    /// Some pass may no longer do what its ready-made callback did.
    pub has_replaced_callbacks: bool,
    /// The runtime that last filled in its descriptions.
    pub described_by: Option<RuntimeId>,
    pub outcome: Outcome,
}

/// What the frame's last execution left.
#[derive(Default)]
pub(crate) struct Outcome {
    /// A bit for each swapchain that gave no image.
    pub missing: u32,
    pub exports: Vec<(ResourceId, Key)>,
}

impl Declaration {
    pub fn clear(&mut self) {
        self.graph.clear();
        self.bindings.clear();
        self.swapchains.clear();
        self.windows.clear();
        *self.windows_measured.get_mut() = 0;
        self.histories.clear();
        self.cullable.clear();
        self.initializers.clear();
        self.resets.clear();
        self.display_frame = None;
        self.tracked.clear();
        self.streamed.clear();
        self.viewports.clear();
        self.uploads.clear();
        self.vacant_upload_bytes = 0;
        self.waits.clear();
        self.signals.clear();
        self.structures.clear();
        self.slots.clear();
        self.has_overrides = false;
        self.repeats.clear();
        self.described_by = None;
        self.names.clear();
        self.groups.clear();
        self.group_changes.clear();
        self.pipelines.clear();
        self.scope_extensions.clear();
        self.pass_data.clear();
        self.copies_to_buffers.clear();
        self.outcome.exports.clear();
        self.snapshot = None;
        self.has_replaced_callbacks = false;
    }

    /// The graph, to change in a way that may change its plan.
    #[inline]
    pub fn edit(&mut self) -> &mut Graph {
        self.graph.edit()
    }

    /// Adds a use to the last pass, with those of the acceleration structures that it holds.
    #[inline(always)]
    pub fn add_use(&mut self, handle: Handle, access: Access) {
        add_use(self.graph.edit(), &mut self.structures, handle, access);
    }

    /// Likewise, unless the pass has that very use.
    pub fn add_use_once(&mut self, handle: Handle, access: Access) {
        let graph = self.graph.edit();
        let index = graph.uses().len();
        graph.last_pass().uses(handle, access);
        if self.repeats.keep_if_new(graph, index) && access.role() == Role::Structure {
            use_held_structures(graph, &mut self.structures, handle.id(), access);
        }
    }

    /// Adds a use to the last pass for all that lies in some bindless slots.
    pub fn use_slots(&mut self, slots: Range<u32>, access: Access) {
        for handle in self.slots.use_range(slots) {
            add_use(self.graph.edit(), &mut self.structures, handle, access);
        }
    }

    /// Drops what later calls have overridden, so that a frame that is kept does not grow, and
    /// finds the mistakes in slots and structures.
    pub fn settle(&mut self) {
        if std::mem::take(&mut self.has_overrides) {
            let graph = self.graph.edit();
            graph.forget_short_chains();
            graph.forget_overridden_states(&mut self.latest);
        }
        for semaphores in [&mut self.waits, &mut self.signals] {
            if semaphores.len() > 1 {
                self.latest.keep(semaphores, |used| (used.resource, used.semaphore));
            }
        }
        if self.graph.plan_id().is_some() {
            return;
        }
        if !self.cullable.is_empty() {
            self.declare_cullable();
        }
        self.slots.settle();
        self.structures.settle();
        if let Some([first, second]) = self.slots.find_clash() {
            let by = self.graph.resource_name(first.handle.id()).into();
            self.graph.edit().misused(
                None,
                Some(second.handle.id()),
                Problem::SlotTaken { slot: first.place, by },
            );
        }
        for (places, place) in
            [(&self.slots, "a bindless slot"), (&self.structures, "an acceleration structure")]
        {
            if let Some(late) = places.find_late() {
                self.graph.edit().misused(None, Some(late.id()), Problem::DeclaredLate { place });
            }
        }
    }

    /// Only now is it known which members of each history the frame brings in.
    fn declare_cullable(&mut self) {
        self.graph.edit().forget_cullable();
        // A frame that is kept may be told the same each time.
        self.latest.keep(&mut self.cullable, |ring| ring.keys()[0]);
        for ring in &self.cullable {
            let members = ring.keys().iter().filter_map(|&key| self.find_persistent(key));
            let members: SmallVec<[_; MAX_FRAMES + 1]> =
                members.map(|id| self.graph.handle(id)).collect();
            self.graph.edit().cullable(members.iter().copied());
        }
    }

    /// The resource that a persistent one is in this frame, if it has been brought in.
    #[inline]
    pub fn find_persistent(&self, key: Key) -> Option<ResourceId> {
        let id = *self.brought_in.get(key.index())?;
        let is_it = id.index() < self.graph.resources().len()
            && matches!(self.binding(id), Some(Binding::Persistent(own)) if *own == key);
        is_it.then_some(id)
    }

    /// That resource. The first call declares it, in the current viewport.
    #[inline]
    pub fn bring_in(&mut self, name: &str, key: Key, desc: &ImageDesc) -> ResourceId {
        if let Some(id) = self.find_persistent(key) {
            return id;
        }
        let resource = self.describe_persistent(desc);
        let id = self.edit().add(name, resource).id();
        self.bind(id, Binding::Persistent(key));
        self.note_persistent(id, key, desc);
        id
    }

    /// Puts a persistent resource that is not in the frame yet in the place of an import.
    pub fn bring_in_as(&mut self, id: ResourceId, key: Key, desc: &ImageDesc) {
        *self.edit().resource_mut(id) = self.describe_persistent(desc);
        self.edit().forget_entries(|entered| entered == id);
        self.rebind(id, Binding::Persistent(key));
        self.note_persistent(id, key, desc);
    }

    #[inline]
    fn describe_persistent(&self, desc: &ImageDesc) -> Resource {
        Resource { life: Life::Tracked, ..desc.resolve(self.viewports.reference()) }
    }

    #[inline]
    fn note_persistent(&mut self, id: ResourceId, key: Key, desc: &ImageDesc) {
        if desc.is_relative() {
            self.viewports.add_relative(id, *desc);
        }
        if self.brought_in.len() <= key.index() {
            self.brought_in.resize(key.index() + 1, id);
        }
        self.brought_in[key.index()] = id;
    }

    /// Binds the resource that was declared last.
    #[inline]
    pub fn bind(&mut self, id: ResourceId, binding: Binding) {
        self.bindings.push((id, binding));
    }

    /// Binds a resource that exists before the frame, in place of what it had.
    pub fn rebind(&mut self, id: ResourceId, binding: Binding) {
        let at = self.bindings.binary_search_by_key(&id, |bound| bound.0);
        self.bindings[at.expect("all that exists before the frame has a binding")].1 = binding;
    }

    pub fn binding(&self, id: ResourceId) -> Option<&Binding> {
        self.bindings.binary_search_by_key(&id, |bound| bound.0).ok().map(|at| &self.bindings[at].1)
    }

    /// The size that the frame is told for one of its swapchains, by the bit of that.
    pub fn window_extent(&self, bit: usize) -> Extent {
        let (id, swapchain) = self.swapchains[bit];
        let window = self.windows.iter().find(|window| window.id == swapchain);
        window.map_or(self.graph.resource(id).extent, |window| window.extent)
    }

    /// Has a frame that is kept be told a swapchain's present size from now on.
    pub fn follow_window(&mut self, chain: &Chain) {
        match self.windows.iter_mut().find(|window| window.id == chain.id) {
            Some(window) => *window = Window::of(chain),
            None => self.windows.push(Window::of(chain)),
        }
    }

    /// The pipelines that the live passes of `bound`, its plan, named.
    pub fn pipelines(&self, bound: &BoundPlan) -> impl Iterator<Item = PipelineRequest> {
        let live = self
            .pipelines
            .iter()
            .filter(|(pass, _)| bound.plan.passes[pass.index()].kept.is_some());
        live.map(|(pass, name)| PipelineRequest {
            name: self.names[*name].into(),
            rendering: bound.layout_of(&self.graph, *pass).cloned(),
        })
    }

    /// A pass's name within its group.
    pub fn local_name(&self, pass: PassId) -> &str {
        let path_len = self.group_of(pass).map_or(0, |group| self.groups[group].path_len);
        &self.graph.pass_name(pass)[path_len..]
    }

    pub fn group_of(&self, pass: PassId) -> Option<usize> {
        self.group_changes[..self.group_changes.partition_point(|change| change.0 <= pass)]
            .last()?
            .1
    }
}

#[inline(always)]
fn add_use(graph: &mut Graph, structures: &mut Places, handle: Handle, access: Access) {
    graph.last_pass().uses(handle, access);
    if access.role() == Role::Structure {
        use_held_structures(graph, structures, handle.id(), access);
    }
}

#[cold]
fn use_held_structures(
    graph: &mut Graph,
    structures: &mut Places,
    top: ResourceId,
    access: Access,
) {
    for bottom in structures.use_range(top.0..top.0 + 1) {
        graph.last_pass().uses(bottom, access.of_held_structure());
    }
}
