//! The C interface: finds the simulation that a handle belongs to and calls into it.
//!
//! Handles are numbers, not pointers, so a stale one is reported rather than followed. The top
//! bit marks the null mode, the next 23 bits name the simulation, and the rest the object.

mod pointers;
mod table;

pub use pointers::*;
pub use table::get_instance_proc_addr;

use crate::Profile;
use crate::device::{Device, Failure, Outcome};
use ash::vk;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

const OBJECT_BITS: u32 = 40;
const NULL_MODE: u64 = 1 << 63;
pub const INSTANCE: u64 = 1;
pub const PHYSICAL_DEVICE: u64 = 2;
pub const DEVICE: u64 = 3;
pub const FIRST_QUEUE: u64 = 4;
pub const FIRST_OBJECT: u64 = 16;

static SIMULATIONS: RwLock<BTreeMap<u64, Weak<Simulation>>> = RwLock::new(BTreeMap::new());

pub fn object_number(handle: u64) -> u64 {
    handle & ((1 << OBJECT_BITS) - 1)
}

pub fn is_null_mode(handle: u64) -> bool {
    handle & NULL_MODE != 0
}

/// One device, reachable through its handles for as long as this lives.
pub struct Simulation {
    pub base_handle: u64,
    device: Mutex<Device>,
}

impl Simulation {
    pub fn start(profile: Profile, null: bool) -> Arc<Self> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let mut all = SIMULATIONS.write().unwrap_or_else(PoisonError::into_inner);
        let base_handle = loop {
            let number = STARTED.fetch_add(1, Ordering::Relaxed) << OBJECT_BITS & !NULL_MODE;
            let candidate = if null { number | NULL_MODE } else { number };
            if !all.contains_key(&candidate) {
                break candidate;
            }
        };
        let simulation = Arc::new(Self { base_handle, device: Mutex::new(Device::new(profile, base_handle, null)) });
        all.insert(base_handle, Arc::downgrade(&simulation));
        simulation
    }

    pub fn lock(&self) -> MutexGuard<'_, Device> {
        self.device.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a call. An invalid one, even one that panics, becomes a violation and an error code.
    pub fn call<T>(&self, name: &str, call: impl FnOnce(&mut Device) -> Outcome<T>) -> Result<T, vk::Result> {
        let mut device = self.lock();
        let mut violation = match catch_unwind(AssertUnwindSafe(|| call(&mut device))) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(Failure::Code(code))) => return Err(code),
            Ok(Err(Failure::Invalid(violation))) => violation,
            Err(panic) => {
                let cause =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                violation!(InvalidParameter, "the call could not be simulated: {}", cause.unwrap_or("unknown cause"))
            }
        };
        violation.message = format!("{name}: {}", violation.message);
        device.report(violation);
        Err(vk::Result::ERROR_VALIDATION_FAILED_EXT)
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        SIMULATIONS.write().unwrap_or_else(PoisonError::into_inner).remove(&self.base_handle);
    }
}

/// Makes a call on the simulation of a handle. One that has ended is a lost device.
fn dispatch<T>(handle: u64, name: &str, call: impl FnOnce(&mut Device) -> Outcome<T>) -> Result<T, vk::Result> {
    let base_handle = handle - object_number(handle);
    let simulation =
        SIMULATIONS.read().unwrap_or_else(PoisonError::into_inner).get(&base_handle).and_then(Weak::upgrade);
    simulation.ok_or(vk::Result::ERROR_DEVICE_LOST)?.call(name, call)
}
