//! Raw `ash` sequences: for each check, a right one that is silent and a wrong one that is caught.

#[macro_use]
mod rig;

mod aliasing;
mod faults;
mod hazards;
mod mutation;
mod objects;
mod queues;
mod rendering;
mod steady_state;
mod swapchain;
mod transfers;
