//! Plain ash: objects, command buffers, rendering scopes and pipelines.

mod bodies;
mod commands;
mod idle;
mod kernel;
mod objects;
mod scopes;

pub use bodies::{Bodies, Descriptor};
pub use commands::{Commands, Done, Fence, Timeline};
pub use kernel::{CODE, Kernel};
pub use objects::{Objects, Views, subresources};
pub use scopes::Scope;
