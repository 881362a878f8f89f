//! Plain ash: objects, command buffers, rendering scopes and a compute pipeline.

mod commands;
mod kernel;
mod objects;
mod scopes;

pub use commands::{Commands, Fence, Timeline};
pub use kernel::{CODE, Kernel};
pub use objects::{Objects, Views, subresources};
pub use scopes::Scope;
