//! A plan with names and reasons in place of numbers. Every dump is a view of this, and the JSON
//! dump is this itself.

#![cfg_attr(
    not(feature = "serde"),
    allow(dead_code, reason = "some fields are only for the JSON dump")
)]

use std::ops::Range;

use super::Advice;
use super::phrase::Phrase;
use crate::Queue;
use crate::plan::Stats;

/// All that there is to say of a plan.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct Model {
    pub options: String,
    /// What the search for an order with a small heap achieved.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub order_reason: Option<String>,
    pub stats: Stats,
    /// Present if queues were chosen by measured times.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub predicted: Option<Predicted>,
    /// In execution order.
    pub passes: Vec<PassEntry>,
    pub culled: Vec<String>,
    pub culled_passes: Vec<PassEntry>,
    pub resources: Vec<ResourceEntry>,
    pub blocks: Vec<BlockEntry>,
    pub placements: Vec<PlacementEntry>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub histories: Vec<HistoryEntry>,
    pub submissions: Vec<SubmissionEntry>,
    /// In execution order.
    pub barriers: Vec<BarrierEntry>,
    pub edges: Vec<EdgeEntry>,
    pub advice: Vec<AdviceEntry>,
}

/// The GPU time of the whole frame.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct Predicted {
    pub frame_ns: u64,
    pub one_queue_ns: u64,
}

/// A live or a culled pass.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct PassEntry {
    pub name: String,
    pub queue: Queue,
    pub kind: &'static str,
    /// Why it runs, or why it is culled.
    pub reason: String,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub queue_reason: Option<&'static str>,
    /// Passes with the same number share a rendering scope.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub step: Option<u32>,
    /// How far it was moved for a smaller heap.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub order_reason: Option<String>,
    /// Whose rendering scope it shares, or why it shares none.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub scope_reason: Option<String>,
    /// Its render area, unless it renders to whole attachments.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub area: Option<String>,
    /// The barrier before it, within that scope.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub by_region_barrier: Option<String>,
    /// The optional resources that it depends on.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub skipped_without: Vec<String>,
    /// The bytes of the transients that are in use while it runs.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub live_bytes: Option<u64>,
    /// The time by which its queue was chosen.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub expected_ns: Option<u64>,
    /// Its start and end, counted from the start of the first pass.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub gpu_ns: Option<[u64; 2]>,
    /// Those of the rendering scope that it begins.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub attachments: Vec<AttachmentEntry>,
    pub uses: Vec<UseEntry>,
}

/// An attachment with its load and store ops.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct AttachmentEntry {
    pub slot: String,
    pub resource: String,
    pub load: &'static str,
    pub load_reason: &'static str,
    pub store: &'static str,
    pub store_reason: String,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub resolves_to: Option<String>,
}

/// A use, with all defaults filled in.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct UseEntry {
    pub resource: String,
    #[cfg_attr(feature = "serde", serde(rename = "as"))]
    pub word: &'static str,
    pub reads: bool,
    pub writes: bool,
    /// Absent for the whole resource.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub part: Option<String>,
    /// Its slices, plane, swizzle, blocks, texel size or rectangle, if it has any.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub view: Option<String>,
    pub stages: String,
    pub access: String,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub layout: Option<String>,
    /// What becomes of a write.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub reason: Option<String>,
}

/// An image or a buffer.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct ResourceEntry {
    pub name: String,
    pub description: String,
    pub life: &'static str,
    pub usage: String,
    /// The memory that it takes, in the heap or outside it. For an existing image, the bytes of its
    /// texels.
    pub bytes: u64,
    /// Why it has the memory that it has.
    pub reason: String,
    /// The first and the last pass during which it is in use.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub lifetime: Option<[String; 2]>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub final_states: Vec<String>,
    /// The index in [`Model::placements`].
    #[cfg_attr(feature = "serde", serde(skip))]
    pub placement: Option<usize>,
}

/// One allocation of the heap, or a slot.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct BlockEntry {
    pub size: u64,
    pub memory_types: u32,
    pub dedicated: bool,
    pub lazy: bool,
    /// It is no part of the heap, but a slot in which a history lends its bytes.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub history: bool,
}

/// A history, and what it lends.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct HistoryEntry {
    pub current: String,
    pub oldest: String,
    /// What it lends, and why no more.
    pub reason: &'static str,
    /// The transients and the members of other histories that lie in the bytes of those two.
    pub shares_with: Vec<String>,
}

/// A resource's place in a block.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct PlacementEntry {
    pub resource: String,
    pub block: u32,
    pub offset: u64,
    pub size: u64,
}

/// One command buffer.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct SubmissionEntry {
    pub name: String,
    pub queue: Queue,
    pub waits: Vec<WaitEntry>,
    pub commands: Vec<CommandEntry>,
}

/// What a submission waits for.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct WaitEntry {
    pub on: String,
    pub reason: String,
}

/// One thing to record. Ranges are of [`Model::barriers`] or of [`Model::passes`].
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub(super) enum CommandEntry {
    FlushHeap,
    Barriers(Range<usize>),
    SetEvent { event: u32, barriers: Range<usize> },
    WaitEvent { event: u32, barriers: Range<usize> },
    Passes(Range<usize>),
    Poison(String),
}

/// A memory, buffer or image barrier.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct BarrierEntry {
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub resource: Option<String>,
    /// Absent for a global barrier.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub part: Option<String>,
    pub hazard: &'static str,
    pub reason: String,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub after: Option<String>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub before: Option<String>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub takes_over_from: Option<String>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub layouts: Option<[String; 2]>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub families: Option<[u32; 2]>,
    pub src_stages: String,
    pub src_access: String,
    pub dst_stages: String,
    pub dst_access: String,
    pub queue: Queue,
    pub submission: String,
    /// How many of [`Model::passes`] come before it.
    pub position: usize,
    /// The pass that is recorded before it on its queue.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub previous_pass: Option<String>,
    /// The pass that is recorded after it in its command buffer.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub next_pass: Option<String>,
    /// Where a split barrier begins. The fields above say where it ends.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub split: Option<SplitEntry>,
    pub text: String,
}

/// Where the event of a split barrier is set.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct SplitEntry {
    pub event: u32,
    pub position: usize,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub previous_pass: Option<String>,
}

/// A piece of advice.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct AdviceEntry {
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub advice: Advice,
    /// Its text, with the names told apart.
    pub phrase: Phrase,
}

/// One pass must precede another.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct EdgeEntry {
    pub from: String,
    pub to: String,
    pub hazard: &'static str,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub resource: Option<String>,
}

impl Model {
    /// The live passes, and then the culled ones.
    pub fn all_passes(&self) -> impl Iterator<Item = &PassEntry> {
        self.passes.iter().chain(&self.culled_passes)
    }

    pub fn placement_of(&self, resource: &ResourceEntry) -> Option<&PlacementEntry> {
        resource.placement.map(|index| &self.placements[index])
    }
}
