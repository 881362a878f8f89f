//! The runtime on the simulated device.

mod generate;
mod imports;
mod oracle;
mod perform;
mod properties;
mod rig;
mod script;
mod ways;
mod world;
