//! The runtime on the simulated device.

mod files;
mod generate;
mod imports;
mod mutants;
mod oracle;
mod perform;
mod properties;
mod rig;
mod script;
mod ways;
mod world;
