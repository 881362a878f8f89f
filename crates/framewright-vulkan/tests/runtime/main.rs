//! The runtime as an engine sees it, on the simulated device and on the real driver.

mod advice;
mod allocators;
mod arbitrary;
mod change;
#[path = "../../../framewright-sim/tests/runtime/device.rs"]
mod device;
mod devices;
mod edges;
mod embedding;
mod empty;
mod extensions;
mod fast_path;
mod faults;
mod history;
mod instruments;
mod layer;
mod memory;
mod mistakes;
mod modules;
mod persistent;
mod pipelines;
mod presenting;
mod ready_made;
mod rectangles;
mod residents;
mod results;
mod rig;
mod soak;
mod special_views;
mod splitting;
mod streaming;
mod threads;
mod tiles;
mod transfers;
mod uploads;
mod views;
