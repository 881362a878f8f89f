//! Passes from real shaders, under the validation layer and on the simulated device. They need
//! `scripts/with-vulkan`.

mod audit;
mod audit_features;
mod bindings;
#[path = "../../../framewright-sim/tests/runtime/device.rs"]
mod device;
mod drawing;
mod languages;
mod lifetimes;
mod lists;
mod mistakes;
mod rays;
mod reflection;
mod replacing;
mod reuse;
mod reuse_lending;
mod rig;
mod simulated;
mod steady;
mod views;
