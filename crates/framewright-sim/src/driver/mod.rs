//! The C interface: finds the simulation that a handle belongs to and calls into it.

pub mod promoted;
mod table;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use ash::vk;
pub use table::get_instance_proc_addr;

use crate::Profile;
use crate::device::Device;
use crate::handle::{base_of, new_base};
use crate::outcome::{Failure, Outcome};

static SIMULATIONS: RwLock<BTreeMap<u64, Weak<Simulation>>> = RwLock::new(BTreeMap::new());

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
            let candidate = new_base(STARTED.fetch_add(1, Ordering::Relaxed), null);
            if !all.contains_key(&candidate) {
                break candidate;
            }
        };
        let simulation = Arc::new(Self {
            base_handle,
            device: Mutex::new(Device::new(profile, base_handle, null)),
        });
        all.insert(base_handle, Arc::downgrade(&simulation));
        simulation
    }

    pub fn lock(&self) -> MutexGuard<'_, Device> {
        self.device.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a call. An invalid one, even one that panics, becomes a violation and an error code.
    pub fn call<T>(
        &self,
        name: &str,
        call: impl FnOnce(&mut Device) -> Outcome<T>,
    ) -> Result<T, vk::Result> {
        let mut device = self.lock();
        let mut violation = match catch_unwind(AssertUnwindSafe(|| call(&mut device))) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(Failure::Code(code))) => return Err(code),
            Ok(Err(Failure::Invalid(violation))) => violation,
            Err(panic) => {
                let cause = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                violation!(
                    InvalidParameter,
                    "the call could not be simulated: {}",
                    cause.unwrap_or("unknown cause")
                )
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
fn dispatch<T>(
    handle: u64,
    name: &str,
    call: impl FnOnce(&mut Device) -> Outcome<T>,
) -> Result<T, vk::Result> {
    let simulation = SIMULATIONS
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .get(&base_of(handle))
        .and_then(Weak::upgrade);
    simulation.ok_or(vk::Result::ERROR_DEVICE_LOST)?.call(name, call)
}
