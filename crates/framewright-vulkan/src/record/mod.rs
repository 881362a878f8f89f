//! Turning a bound plan into Vulkan commands.

mod blit;
mod clear;
mod copy;
mod copy_rect;
mod copy_texels;
mod labels;
mod lookup;
mod observers;
mod pass;
mod recorder;
mod replay;
mod scratch;
mod share;
mod timestamps;
mod unusual_scopes;

pub(crate) use blit::{blit, blit_mip};
pub(crate) use clear::{clear_image, fill_buffer};
pub(crate) use copy::{copy_buffer, copy_image};
pub(crate) use copy_rect::copy_image_rect;
pub(crate) use copy_texels::{copy_buffer_to_image, copy_image_to_buffer};
pub(crate) use lookup::Lookup;
pub use lookup::{BufferSlice, ImageSlice, View};
pub(crate) use observers::Observers;
pub use pass::{Pass, PassEvent, PassHook};
pub(crate) use recorder::Recorder;
pub use replay::KeptCommands;
pub(crate) use replay::Replay;
pub(crate) use scratch::{Scratch, Segment, Worker};
pub use share::Share;
pub(crate) use timestamps::PassNames;
