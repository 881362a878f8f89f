//! One module for each thing that is measured.

pub mod changes;
pub mod compile;
pub mod frames;
pub mod from_c;
pub mod gpu_time;
pub mod memory;
pub mod parallel;
pub mod reuse;
pub mod shaders;
pub mod split;
pub mod streaming;
