//! Running a frame: finding its plan and objects, recording it, and following it to completion.

mod bound_plan;
mod encoder;
mod executions;
mod plan_cache;
mod prepare;
mod prepared;
mod recording;

mod submits;

pub(crate) use bound_plan::{BoundPlan, ByResource};
pub(crate) use executions::Executions;
pub use executions::Ticket;
pub(crate) use plan_cache::PlanCache;
pub use prepared::{Job, Prepared};
pub use recording::Recording;
pub use submits::Batch;
