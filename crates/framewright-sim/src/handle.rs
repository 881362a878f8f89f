//! Handles are numbers, not pointers, so a stale one is reported rather than followed. The top
//! bit marks the null mode, the next 23 bits name the simulation, and the rest the object.

const OBJECT_BITS: u32 = 40;
const NULL_MODE: u64 = 1 << 63;
pub const INSTANCE: u64 = 1;
pub const PHYSICAL_DEVICE: u64 = 2;
pub const DEVICE: u64 = 3;
pub const FIRST_QUEUE: u64 = 4;
pub const FIRST_OBJECT: u64 = 16;

/// What all handles of the simulation with this number have in common.
pub fn new_base(simulation: u64, null: bool) -> u64 {
    simulation << OBJECT_BITS & !NULL_MODE | if null { NULL_MODE } else { 0 }
}

pub fn base_of(handle: u64) -> u64 {
    handle - object_number(handle)
}

pub fn object_number(handle: u64) -> u64 {
    handle & ((1 << OBJECT_BITS) - 1)
}

pub fn is_null_mode(handle: u64) -> bool {
    handle & NULL_MODE != 0
}
