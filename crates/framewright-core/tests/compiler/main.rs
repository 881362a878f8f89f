//! The compiler, through its public interface. Where a test holds a whole plan as text,
//! `UPDATE_EXPECT=1 cargo test` rewrites it; check the new text against the specification.

mod barriers;
mod boundaries;
mod errors;
mod lasting;
mod merging;
mod overlap;
mod placing;
mod queues;
mod rig;
mod switches;
mod tables;
mod textbook;
