//! Images, buffers and the memory under them, from creation to deferred destruction.

mod heap;
mod lease;
mod objects;
mod persistent;
mod slab;
mod spares;
mod undo;
mod views;

pub(crate) use heap::{BlockClaims, Heap};
pub(crate) use lease::{Lease, Mark};
pub use objects::Notice;
pub(crate) use objects::{Garbage, ObjectId, Objects, Progress};
pub use persistent::{History, Persistent, PersistentBuffer, PersistentImage};
pub(crate) use persistent::{Key, Persistents};
pub(crate) use spares::Spares;
pub(crate) use undo::Undo;
pub(crate) use views::ViewKey;
