//! Turning a bound plan into Vulkan commands.

mod clear;
mod labels;
mod lookup;
mod pass;
mod recorder;
mod scratch;
mod timestamps;

pub(crate) use clear::clear;
pub(crate) use lookup::Lookup;
pub use lookup::{BufferSlice, ImageSlice};
pub use pass::{Pass, PassEvent, PassHook};
pub(crate) use recorder::Recorder;
pub(crate) use scratch::{Scratch, Segment};
pub(crate) use timestamps::PassNames;
