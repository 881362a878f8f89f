//! Images, buffers and the memory under them, from creation to deferred destruction.

mod dedicated;
mod heap;
mod lease;
mod notices;
mod objects;
mod persistent;
mod slab;
mod spares;
mod tenants;
mod undo;
mod views;

pub(crate) use heap::{BlockClaims, Heap};
pub(crate) use lease::{Lease, Mark};
pub use notices::Notice;
pub(crate) use objects::{ObjectId, Objects, OldSwapchain, Progress};
pub use persistent::{History, Persistent, PersistentBuffer, PersistentImage};
pub(crate) use persistent::{Key, Persistents};
pub(crate) use spares::Spares;
pub(crate) use undo::Undo;
pub(crate) use views::ViewKey;
