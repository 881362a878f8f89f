//! The runtime on the simulated device.

mod author;
mod cycles;
mod device;
mod dice;
mod files;
mod imports;
mod kept;
mod kinds;
mod known_faults;
mod lending;
mod modules;
mod mutants;
mod oracle;
mod past;
mod perform;
mod properties;
mod regressions;
mod residents;
mod reuse;
mod rig;
mod script;
mod stage;
mod views;
mod ways;
mod windows;
mod world;
