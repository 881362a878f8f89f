//! The compiler of Framewright: declared passes in, a [`Plan`] of barriers, queues and aliased
//! memory out. It needs no GPU. Engines use it through `framewright-vulkan`.
//!
//! ```
//! use framewright_core::*;
//!
//! let format = Format::from_name("R8G8B8A8_UNORM").unwrap();
//! let mut graph = Graph::new();
//! let noise = graph.image("noise", Resource::image(format, Extent::new(256, 256)));
//! let result = graph.image("result", Resource::image(format, Extent::new(256, 256)));
//! graph.pass("generate", PassKind::Compute).uses(noise, Access::STORAGE_WRITE);
//! graph.pass("draw", PassKind::Raster).uses(noise, Access::SAMPLED).color(result.discard());
//! graph.export(result, State::sampled(Stages::FRAGMENT_SHADER));
//!
//! let plan = compile(&graph, &Options::default(), &mut NominalDevice::default())?;
//! assert_eq!(plan.stats.barrier_points, 3);
//! # Ok::<(), GraphError>(())
//! ```

#![forbid(unsafe_code)]

mod compile;
mod device;
pub mod dump;
#[cfg(feature = "serde")]
pub mod file;
#[cfg(feature = "clap")]
pub mod flags;
mod graph;
mod index;
#[cfg(feature = "serde")]
mod json_lines;
mod latest;
mod lending;
mod moving;
mod options;
mod pieces;
pub mod plan;
mod push_made;
mod range_map;
mod spelling;
mod strings;
mod text;
mod timing;
#[doc(hidden)]
pub mod tracked;
mod vocabulary;

pub use compile::{Compiler, check_values, compile};
pub use device::{Abilities, Device, MemoryNeeds, NominalDevice};
pub use graph::*;
use index::index_types;
#[doc(hidden)]
pub use latest::Latest;
#[doc(hidden)]
pub use moving::Move;
pub use options::{Budget, Options, Queues, Schedule, limits};
pub use plan::Plan;
#[doc(hidden)]
pub use strings::Strings;
pub use timing::{PassTimes, PassTiming};
pub use vocabulary::*;
