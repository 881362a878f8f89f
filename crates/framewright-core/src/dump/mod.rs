//! A plan in words: what was decided, and why. Each type here is a view that implements `Display`.
//!
//! The plan must be the one that was compiled from the graph beside it. Where passes or resources
//! share a name, the later ones get `#2`, `#3` and so on, except in a [`BarrierText`].

mod advice;
mod barrier;
mod describe;
mod diff;
mod dot;
mod explain;
#[cfg(feature = "serde")]
mod json;
mod model;
mod reasons;
mod submissions;
mod text;
mod units;

pub use advice::{Advice, AdviceKind, advice};
pub use barrier::BarrierText;
pub use diff::{Diff, Side};
pub use dot::Dot;
pub use explain::Explanation;
#[cfg(feature = "serde")]
pub use json::{ChromeTrace, Json};
pub use text::Text;
