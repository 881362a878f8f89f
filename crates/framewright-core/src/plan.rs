//! The result of compiling: plain data, with the reason for each decision.

use std::ops::Range;

use smallvec::SmallVec;

pub use crate::lending::{HistoryPlan, Lending, Slot};
use crate::moving::Template;
use crate::{
    Abilities, Effect, Extent, Format, Layout, MemoryNeeds, Options, Part, PassId, PerQueue, Queue,
    Resource, ResourceId, Scope, Stages, State, UseId, index_types,
};

index_types! {
    /// A step's number, in execution order.
    pub StepId,
}

/// What runs, in which order, in which memory and behind which barriers. It holds no names:
/// read it beside the [`Graph`](crate::Graph) that it was compiled from.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The choices that it was compiled with.
    pub options: Options,
    /// The device that it was compiled for.
    pub abilities: Abilities,
    /// The fate of each declared pass.
    pub passes: Vec<PassPlan>,
    /// Each declared use, with all defaults filled in.
    pub uses: Vec<UsePlan>,
    /// The fate of each declared resource.
    pub resources: Vec<ResourcePlan>,
    /// The live passes and what else runs, in execution order.
    pub steps: Vec<Step>,
    /// The blocks of memory that transients lie in: those of the heap, and then the slots.
    pub blocks: Vec<Block>,
    /// The fate of each history, in the order of their current members.
    pub histories: Vec<HistoryPlan>,
    /// The blocks in which histories lend their bytes.
    pub slots: Vec<Slot>,
    /// Each transient with each that was last in some of its bytes, sorted.
    pub hand_offs: Vec<[ResourceId; 2]>,
    /// Every barrier outside rendering scopes.
    pub barriers: Vec<Barrier>,
    /// What to record, batch by batch.
    pub commands: Vec<Command>,
    /// The command buffers, in an order in which they can be submitted.
    pub batches: Vec<Batch>,
    /// The number of events that split barriers use.
    pub events: u32,
    /// The heap's last users on each queue, with the writes that no barrier has made available.
    pub heap_exit: PerQueue<HeapUsers>,
    /// The states in which the frame leaves all that is not transient, by resource. A history's
    /// oldest member has none if it gives up its bytes.
    pub final_states: Vec<FinalState>,
    /// Totals.
    pub stats: Stats,
    /// The GPU time that it is predicted to take, if its queues were chosen automatically.
    pub forecast: Option<Forecast>,
    pub(crate) template: Template,
}

impl Plan {
    /// The live passes in execution order.
    pub fn order(&self) -> impl Iterator<Item = PassId> + '_ {
        self.steps.iter().flat_map(|step| step.passes.iter().copied())
    }

    /// The live passes in declared order.
    #[inline]
    pub fn live(&self) -> impl Iterator<Item = PassId> + '_ {
        (0..)
            .zip(&self.passes)
            .filter(|(_, pass)| pass.kept.is_some())
            .map(|(index, _)| PassId(index))
    }

    /// The culled passes in declared order.
    pub fn culled(&self) -> impl Iterator<Item = PassId> + '_ {
        (0..self.passes.len() as u32)
            .map(PassId)
            .filter(|id| self.passes[id.index()].kept.is_none())
    }

    /// The forecast, if the queues were chosen by measured times and not by guesses.
    pub fn measured_forecast(&self) -> Option<&Forecast> {
        self.forecast.as_ref().filter(|forecast| forecast.is_measured)
    }

    /// The time by which a live pass's queue was chosen, if that was from measurements.
    pub fn expected_ns(&self, pass: PassId) -> Option<u64> {
        let forecast = self.measured_forecast()?;
        self.passes[pass].kept.map(|_| forecast.pass_ns[pass])
    }

    /// The states in which the frame leaves the parts of one resource.
    pub fn final_states_of(&self, resource: ResourceId) -> &[FinalState] {
        let start = self.final_states.partition_point(|state| state.resource < resource);
        let length = self.final_states[start..].partition_point(|state| state.resource == resource);
        &self.final_states[start..start + length]
    }

    /// Those states, where the passes that depend on the `missing` optional resources were skipped.
    #[inline]
    pub fn states_left(
        &self,
        resource: ResourceId,
        missing: u32,
    ) -> impl Iterator<Item = (&Part, State)> + Clone {
        self.final_states_of(resource).iter().map(move |last| {
            (
                &last.part,
                if last.spoiled_without & missing == 0 {
                    last.state
                } else {
                    last.state.discarded()
                },
            )
        })
    }
}

/// The GPU times by which [`Queues::Automatic`](crate::Queues::Automatic) chose.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forecast {
    /// What each declared pass was expected to take, in nanoseconds; 0 if it is culled.
    pub pass_ns: Vec<u64>,
    /// Those are from measurements. Otherwise they are all equal, and the totals mean little.
    pub is_measured: bool,
    /// The whole frame on the graphics queue alone, in declared order.
    pub one_queue_ns: u64,
    /// The same, less what the chosen queues are predicted to save.
    pub frame_ns: u64,
}

/// The fate of one pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassPlan {
    /// Why it runs; `None` if it is culled.
    pub kept: Option<Kept>,
    /// It is culled because it gives initial contents to what has some already.
    pub is_redundant: bool,
    /// Where it runs.
    pub queue: Queue,
    /// Why it runs there.
    pub queue_reason: QueueReason,
    /// Why a raster pass does not share the rendering scope of the raster pass before it.
    pub unmerged: Option<Unmerged>,
    /// A bit for each optional resource, in declared order, without which it is skipped.
    pub depends_on_optional: u32,
}

/// Why a pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kept {
    /// It has side effects.
    SideEffects,
    /// Something needs what it writes to this resource.
    Writes(ResourceId, Need),
    /// Culling is off.
    CullingOff,
}

/// Who needs some contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// This later pass.
    Pass(PassId),
    /// Whatever follows the frame.
    Result,
}

/// Why a pass runs on its queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueReason {
    /// Nothing asked for another.
    #[default]
    Unmarked,
    /// It is marked for it.
    Marked,
    /// The compiler found graphics work for it to overlap, and predicts a gain.
    Overlaps,
    /// The options ask for a single queue.
    SingleQueue,
    /// The device lacks the queue that it is marked for.
    NoSuchQueue,
    /// The queue that it is marked for can't do what it does.
    Unable,
    /// Beside the graphics work that it could overlap, it would gain less than the move costs.
    NothingToOverlap,
    /// Other passes have more to overlap, and moving this one too would take too many submissions.
    TooManySubmissions,
}

/// Why a raster pass begins a rendering scope of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unmerged {
    /// The options, or one of the two passes, forbid merging.
    Forbidden,
    /// One of the two is split, takes secondary command buffers, or extends its scope.
    UnusualScope,
    /// The size, layers, samples or views differ, or the render areas do and are no tiles.
    DifferentArea,
    /// The two have no attachment in common.
    NothingShared,
    /// The attachments differ, and a pass is not adaptable or the device lacks local read.
    DifferentAttachments,
    /// Together they have more colour attachments than the device allows.
    TooManyAttachments,
    /// It clears this attachment, which the scope already holds.
    Clears(ResourceId),
    /// The scope ends by resolving into this.
    Resolved(ResourceId),
    /// They need a barrier between them, on this resource.
    Hazard(ResourceId),
    /// An explicit order needs a barrier between them.
    Ordered,
    /// One of them can be skipped while the other runs.
    SkippedApart,
}

/// A use with all defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UsePlan {
    /// The part that it touches.
    pub part: Part,
    /// Its stages and accesses.
    pub scope: Scope,
    /// The layout of an image during the pass.
    pub layout: Layout,
    /// The format of an image's view.
    pub view_format: Format,
    /// What it does to the contents.
    pub effect: Effect,
    /// After a write, a depth test or a pixel read: who needs its colour or depth or bytes, and who
    /// needs its stencil.
    pub needed_by: [Option<Need>; 2],
    /// Nothing has defined any of the contents that it finds.
    pub finds_nothing: bool,
    /// A pixel read that is served by an input attachment.
    pub local: bool,
}

/// The fate of one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResourcePlan {
    /// The description with its inferred usage, flags and sharing.
    pub object: Resource,
    /// The steps from its first use to its last; `None` if no live pass uses it.
    pub steps: Option<Range<u32>>,
    /// The device's needs, if the frame has to create it, or it is a member of a history.
    pub needs: Option<MemoryNeeds>,
    /// Where a transient lies, or a member of a history that lends its bytes.
    pub placement: Option<Placement>,
}

/// A place in the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The index in [`Plan::blocks`].
    pub block: u32,
    /// Bytes from the start of the block.
    pub offset: u64,
    /// Bytes taken, with any padding that keeps buffers and images apart.
    pub size: u64,
}

/// One allocation of the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Bytes.
    pub size: u64,
    /// A bit for each memory type that suits all that lies in it.
    pub memory_types: u32,
    /// It belongs to one object.
    pub dedicated: bool,
    /// It is lazily allocated, and so may never be backed.
    pub lazy: bool,
}

/// Work with no barrier inside: one pass, several raster passes in one scope, or a poisoning.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its passes, in order.
    pub passes: SmallVec<[PassId; 4]>,
    /// Where it runs.
    pub queue: Queue,
    /// The rendering scope of raster passes.
    pub rendering: Option<Box<Rendering>>,
    /// The transient to poison, for a step with no passes.
    pub poisons: Option<ResourceId>,
}

/// A rendering scope.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rendering {
    /// The size that all attachments cover; zero if there are none.
    pub extent: Extent,
    /// Layers, or views with multiview.
    pub layers: u32,
    /// Samples a pixel.
    pub samples: u32,
    /// The colour attachments.
    pub colors: SmallVec<[AttachmentPlan; 2]>,
    /// The depth attachment.
    pub depth: Option<AttachmentPlan>,
    /// The stencil attachment.
    pub stencil: Option<AttachmentPlan>,
    /// How each pass sees the attachments. Empty if all see them just as they are.
    pub mappings: Vec<PassMapping>,
    /// Its passes have different render areas, so it covers the rectangle around them all.
    pub is_tiled: bool,
    /// The clears of a tiled scope, in the order of its passes.
    pub tile_clears: Vec<TileClear>,
}

/// A clear of one attachment within one pass's render area, by a command and not by a load op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileClear {
    /// The pass that it comes before.
    pub pass: PassId,
    /// The use that gives its aspects and its value.
    pub of: UseId,
    /// Its place among the colour attachments and the gaps between them, unless it is of depth or
    /// stencil.
    pub color_slot: Option<u32>,
}

/// One attachment of a rendering scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttachmentPlan {
    /// Its first use in the scope, which gives its view, layout and clear value.
    pub first_use: UseId,
    /// How the scope begins.
    pub load: Load,
    /// How the scope ends.
    pub store: Store,
    /// The use that it is resolved into.
    pub resolve: Option<UseId>,
}

/// A load op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// The pass keeps the contents.
    Load,
    /// The pass clears them.
    Clear,
    /// The pass discards them, or there are none.
    DontCare,
}

/// A store op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// Something needs the contents.
    Store(Need),
    /// Nothing does.
    DontCare,
    /// The scope only reads them.
    None,
}

/// How one pass of a merged scope sees its attachments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassMapping {
    /// For each colour attachment, the fragment output that writes it.
    pub locations: SmallVec<[Option<u32>; 8]>,
    /// For each colour attachment, the input attachment index that reads it.
    pub color_inputs: SmallVec<[Option<u32>; 8]>,
    /// The input attachment index that reads depth.
    pub depth_input: Option<u32>,
    /// The input attachment index that reads stencil.
    pub stencil_input: Option<u32>,
    /// The by-region barrier before the pass, as source and destination.
    pub barrier: Option<(Scope, Scope)>,
}

/// One pass must precede another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// The earlier pass.
    pub from: PassId,
    /// The later pass.
    pub to: PassId,
    /// Why.
    pub hazard: Hazard,
    /// On which resource.
    pub resource: Option<ResourceId>,
}

/// Why something must wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Hazard {
    /// A read follows a write.
    ReadAfterWrite,
    /// A write follows a read.
    WriteAfterRead,
    /// A write follows a write.
    WriteAfterWrite,
    /// Two reads need different layouts.
    LayoutChange,
    /// The contents move to another queue.
    Ownership,
    /// An explicit order.
    Explicit,
    /// Only the order of recording is kept: between side effects, or unordered writes.
    Sequence,
    /// An image with no contents needs its first layout.
    FirstUse,
    /// The resource takes over bytes from another.
    HandOff,
    /// The last writes to those bytes must be available before the transition that follows.
    HandOffFlush,
    /// The resource is the first in its bytes this frame, and takes over from earlier frames.
    HeapEntry,
    /// The resource must reach its exit state.
    Exit,
    /// The options ask for full barriers.
    FullBarrier,
}

/// A memory, buffer or image barrier.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Barrier {
    /// The resource that it is for.
    pub resource: Option<ResourceId>,
    /// The part that it names; `None` for a global barrier.
    pub part: Option<Part>,
    /// What it waits for. For [`Hazard::HeapEntry`] the backend fills this in.
    pub source: Scope,
    /// What waits for it.
    pub destination: Scope,
    /// The old and the new layout of an image.
    pub layouts: [Layout; 2],
    /// The releasing and the acquiring queue family of an ownership transfer.
    pub families: Option<[u32; 2]>,
    /// Why it is there.
    pub hazard: Hazard,
    /// The last pass that it waits for; `None` for work before the frame.
    pub after: Option<PassId>,
    /// The first pass that needs it; `None` for work after the frame.
    pub before: Option<PassId>,
    /// In a hand-off, the last resource to have been in those bytes.
    pub takes_over_from: Option<ResourceId>,
}

/// One thing to record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Make the unavailable writes of the heap's earlier users available, if there are any.
    FlushHeap,
    /// One pipeline barrier call with these of [`Plan::barriers`].
    Barriers(Range<u32>),
    /// Set this event with these barriers.
    SetEvent(u32, Range<u32>),
    /// Wait for this event with the same barriers.
    WaitEvent(u32, Range<u32>),
    /// Run this one of [`Plan::steps`].
    Step(StepId),
}

/// One command buffer, with its waits. Waits and signals between queues cover all stages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// Where it runs.
    pub queue: Queue,
    /// Its [`Plan::commands`].
    pub commands: Range<u32>,
    /// The batch on each other queue that it waits for.
    pub waits: PerQueue<Option<u32>>,
    /// The gated resources that it is the first to use, and the stages that must wait.
    pub gates: SmallVec<[(ResourceId, Stages); 1]>,
    /// It holds heap entries, so it must wait for the heap's earlier users on other queues.
    pub enters_heap: bool,
    /// Another batch waits for it.
    pub awaited: bool,
    /// It is the last on its queue.
    pub last: bool,
}

/// The last users of the heap on one queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapUsers {
    /// All their stages.
    pub stages: Stages,
    /// Their writes that are not yet available.
    pub unflushed: Scope,
}

/// The state in which the frame leaves part of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FinalState {
    /// The resource.
    pub resource: ResourceId,
    /// The part.
    pub part: Part,
    /// The state.
    pub state: State,
    /// A bit for each optional resource without which the contents end up undefined.
    pub spoiled_without: u32,
}

/// Totals of a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// Bytes of the heap's blocks that are not lazily allocated.
    pub heap_bytes: u64,
    /// Bytes that the members of histories take, with any transients that lie in them. The heap
    /// comes on top of this.
    pub history_bytes: u64,
    /// The most transient bytes in use at one pass in declared order.
    pub peak_live_bytes: u64,
    /// Bytes that the transients would take with no aliasing.
    pub unaliased_bytes: u64,
    /// Bytes of attachments in lazily allocated memory, which the totals above leave out.
    pub lazy_bytes: u64,
    /// Gaps before, between or after passes in which any barrier is issued.
    pub barrier_points: u32,
    /// Pipeline barrier calls and event waits.
    pub barrier_calls: u32,
    /// Memory, buffer and image barriers.
    pub barriers: u32,
    /// Steps in the longest chain of hazards.
    pub longest_chain: u32,
    /// Nominal bytes that rendering scopes load. A plan serves any render areas, so its own totals
    /// count whole attachments; [`Dump::stats`](crate::dump::Dump::stats) counts the areas.
    pub attachment_bytes_loaded: u64,
    /// Nominal bytes that rendering scopes store and resolve, counted likewise.
    pub attachment_bytes_stored: u64,
    /// The memory budget of an overlapped schedule.
    pub budget_bytes: Option<u64>,
    /// The budget kept the schedule from reaching the longest chain.
    pub budget_limited: bool,
}
