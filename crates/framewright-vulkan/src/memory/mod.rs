//! Images, buffers and the memory under them, from creation to deferred destruction.

mod dedicated;
mod heap;
mod notices;
mod objects;
mod persistent;
mod resources;
mod slab;
mod slots;
mod spares;
mod supply;
mod tenants;
mod undo;
mod views;

pub(crate) use heap::BlockClaims;
pub use notices::Notice;
pub(crate) use objects::{ObjectId, Objects, OldSwapchain, Progress};
pub(crate) use persistent::{Described, Entry, Exposure, Key, Persistents};
pub use persistent::{Persistent, PersistentBuffer, PersistentImage};
pub(crate) use resources::Resources;
pub(crate) use slab::{Slab, SlabKey};
pub(crate) use slots::{Entering, SlotClass, SlotId};
#[cfg(feature = "bootstrap")]
pub(crate) use supply::PrivateSource;
pub(crate) use undo::Undo;
pub(crate) use views::{ViewKey, view_type};
