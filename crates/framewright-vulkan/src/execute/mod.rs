//! One execution of a frame: recording it, submitting it, and following it to completion.

mod acquire;
mod batches;
mod display_frame;
mod encoder;
mod execution;
mod executions;
mod jobs;
mod submits;

pub(crate) use display_frame::DisplayFrame;
pub(crate) use encoder::{Destination, Encoder};
pub(crate) use execution::{Execution, Phase};
pub(crate) use executions::Executions;
pub use jobs::Job;
pub(crate) use jobs::Workers;
pub use submits::Batch;
pub(crate) use submits::Submits;
