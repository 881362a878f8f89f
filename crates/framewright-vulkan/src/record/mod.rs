//! Turning a bound plan into Vulkan commands.

mod barriers;
mod labels;
mod lookup;
mod pass;
mod recorder;
mod rendering;
mod scratch;
mod timestamps;

pub(crate) use barriers::Barriers;
pub(crate) use lookup::Lookup;
pub use lookup::{BufferSlice, ImageSlice};
pub use pass::{Pass, PassEvent, PassHook};
pub(crate) use recorder::Recorder;
pub use rendering::RenderingLayout;
pub(crate) use scratch::{Scratch, Segment};
pub(crate) use timestamps::Timestamps;
