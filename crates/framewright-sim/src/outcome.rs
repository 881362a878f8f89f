//! How a simulated call ends.

use ash::vk;

use crate::Violation;

/// Why a call does not return `VK_SUCCESS`.
pub enum Failure {
    /// A legitimate result code, which need not be an error.
    Code(vk::Result),
    /// The call is invalid and has no effect.
    Invalid(Violation),
}

impl From<vk::Result> for Failure {
    fn from(code: vk::Result) -> Self {
        Self::Code(code)
    }
}

impl From<Violation> for Failure {
    fn from(violation: Violation) -> Self {
        Self::Invalid(violation)
    }
}

pub type Outcome<T = ()> = Result<T, Failure>;
