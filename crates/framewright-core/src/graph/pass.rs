//! A pass, as the graph stores it.

use bytemuck::NoUninit;

use crate::Queue;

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
    pub(super) unused: [u8; 1],
}

impl Pass {
    /// Whether its rendering scope is begun in a way that would not suit another pass.
    #[inline]
    pub fn has_unusual_scope(&self) -> bool {
        self.contents != Contents::Inline || self.extended
    }
}
