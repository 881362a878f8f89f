//! The ways to run a [`Workload`](crate::workload::Workload). Pass bodies are empty in all of them.

pub mod by_hand;
pub mod framewright;
pub mod through_c;
#[cfg(feature = "peers")]
pub mod vk_graph;
#[cfg(feature = "peers")]
pub mod vulkano;

use framewright_vulkan::Extent;

use crate::raw::Kernel;

/// What a contender's passes record.
#[derive(Clone, Copy)]
pub enum Content<'c> {
    Nothing,
    /// Those of [`Bodies`](crate::raw::Bodies).
    Commands,
    /// The kernel, over so many texels and with so many rounds. Only the hand-written frame takes
    /// this, for a [chain](crate::workload::Workload::chain).
    Kernel(&'c Kernel<'c>, Extent, u32),
}
