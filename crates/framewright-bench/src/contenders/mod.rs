//! The ways to run a [`Workload`](crate::workload::Workload). Pass bodies are empty in all of them.

pub mod by_hand;
pub mod framewright;
#[cfg(feature = "peers")]
pub mod vk_graph;
#[cfg(feature = "peers")]
pub mod vulkano;
