//! Makes chosen calls fail.

use ash::vk::Result as Code;

use super::{Device, Outcome};

const HOST: Code = Code::ERROR_OUT_OF_HOST_MEMORY;
const DEVICE: Code = Code::ERROR_OUT_OF_DEVICE_MEMORY;
const LOST: Code = Code::ERROR_DEVICE_LOST;
const SURFACE: Code = Code::ERROR_SURFACE_LOST_KHR;

pub const OUT_OF_MEMORY: &[Code] = &[HOST, DEVICE];
pub const OUT_OF_DEVICE_MEMORY: &[Code] = &[DEVICE];
pub const MAPPING: &[Code] = &[HOST, DEVICE, Code::ERROR_MEMORY_MAP_FAILED];
pub const EXECUTION: &[Code] = &[HOST, DEVICE, LOST];
pub const SURFACE_QUERY: &[Code] = &[HOST, DEVICE, SURFACE];
pub const SWAPCHAIN_CREATION: &[Code] = &[HOST, DEVICE, LOST, SURFACE];
pub const PRESENTATION: &[Code] = &[HOST, DEVICE, LOST, SURFACE, Code::ERROR_OUT_OF_DATE_KHR];

/// A call that could have failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FallibleCall {
    /// Its number among the fallible calls, from zero.
    pub index: usize,
    /// The Vulkan command.
    pub name: &'static str,
    /// The errors that it can be made to return.
    pub errors: &'static [Code],
}

#[derive(Default)]
pub struct Faults {
    pub calls: usize,
    pub planned: Vec<(usize, Code)>,
    pub injected: Vec<(FallibleCall, Code)>,
    pub device_lost: bool,
}

impl Device {
    /// Counts a fallible call, and fails it if that was asked for or the device is lost.
    pub(super) fn fallible(&mut self, name: &'static str, errors: &'static [Code]) -> Outcome {
        let faults = &mut self.faults;
        let call = FallibleCall { index: faults.calls, name, errors };
        faults.calls += 1;
        if let Some(log) = &mut self.log {
            log.fallible_calls.push(call);
        }
        if faults.device_lost && errors.contains(&LOST) {
            return Err(LOST.into());
        }
        let Some(&(_, wanted)) = faults.planned.iter().find(|(index, _)| *index == call.index)
        else {
            return Ok(());
        };
        let error = if errors.contains(&wanted) { wanted } else { errors[0] };
        faults.injected.push((call, error));
        if error == LOST {
            // After a loss no work is pending any more ("Lost Device").
            faults.device_lost = true;
            self.finish_work();
        }
        Err(error.into())
    }
}
