//! What can be wrong with a program.

use framewright_vulkan::Error;
use framewright_vulkan::ash::prelude::VkResult;

/// Why a program could not be loaded or replaced. Mistakes in a pass are reported by its frame.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProgramError {
    /// The shaders don't fit each other, their description, the device, or those that they replace.
    #[error("shader {program:?}: {why}")]
    Invalid {
        /// The program's name.
        program: String,
        /// What is wrong, and how to mend it.
        why: String,
    },

    /// A Vulkan call failed, or the runtime has been destroyed.
    #[error(transparent)]
    Runtime(#[from] Error),
}

impl ProgramError {
    #[cold]
    pub(crate) fn invalid(program: &str, why: String) -> Self {
        Self::Invalid { program: program.into(), why }
    }
}

impl From<ProgramError> for Error {
    fn from(error: ProgramError) -> Self {
        match error {
            ProgramError::Runtime(error) => error,
            ProgramError::Invalid { .. } => Self::Unsupported(error.to_string()),
        }
    }
}

/// The outcome of a check: on failure, the words that follow the program's name in an error.
pub(crate) type Checked<T = ()> = Result<T, String>;

/// Being cold, it keeps the wording of errors out of the way of the checks that pass.
#[cold]
#[inline(never)]
pub(crate) fn worded(why: std::fmt::Arguments<'_>) -> String {
    why.to_string()
}

/// Fails a check with a formatted message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($why:tt)+) => {
        if !$condition {
            return Err($crate::error::worded(format_args!($($why)+)));
        }
    };
}
pub(crate) use require;

/// Names the call that a Vulkan result came from.
pub(crate) fn called<T>(call: &'static str, result: VkResult<T>) -> Result<T, Error> {
    result.map_err(|result| Error::Vulkan { call, result })
}
