//! Result codes and their messages, and the guard that keeps panics from crossing into C.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use framewright_vulkan::{Error, Ticket};

use crate::callback;
use crate::vulkan::VkResult;

/// `FW_OK`, or one of the `FW_ERROR_` codes.
pub type FwResult = i32;

/// The call succeeded.
pub const FW_OK: FwResult = 0;
/// A pointer is null, a number or a flag is unknown, text is not UTF-8, or a structure has a wrong
/// `struct_size`.
pub const FW_ERROR_ARGUMENT: FwResult = -1;
/// A handle is null, stale, or of the wrong kind. One that the runtime finds to be of another frame
/// or runtime gives `FW_ERROR_MISDECLARED` or `FW_ERROR_MISUSE`.
pub const FW_ERROR_HANDLE: FwResult = -2;
/// The frame is misdeclared, or a pass asked for what it did not declare.
pub const FW_ERROR_MISDECLARED: FwResult = -3;
/// The call can't be made in the present state, or was refused for a resident resource.
pub const FW_ERROR_MISUSE: FwResult = -4;
/// A Vulkan call failed; see `fw_last_vk_result`.
pub const FW_ERROR_VULKAN: FwResult = -5;
/// The allocator gave no memory.
pub const FW_ERROR_ALLOCATION: FwResult = -6;
/// The heap would outgrow its budget.
pub const FW_ERROR_OVER_BUDGET: FwResult = -7;
/// Only part of the frame reached the GPU. It counts as committed and has a ticket, and the rest is
/// sent before the next frame.
pub const FW_ERROR_PARTLY_SUBMITTED: FwResult = -8;
/// The recording is void, because an earlier one was abandoned.
pub const FW_ERROR_VOIDED: FwResult = -9;
/// The device, the surface or this version of the library lacks something.
pub const FW_ERROR_UNSUPPORTED: FwResult = -10;
/// A file could not be read or written.
pub const FW_ERROR_FILE: FwResult = -11;
/// One of your callbacks failed.
pub const FW_ERROR_CALLBACK: FwResult = -12;
/// The library has a bug, and stopped the call.
pub const FW_ERROR_INTERNAL: FwResult = -13;

/// cbindgen:ignore
pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// An error as C sees it. It is one pointer, so that results stay in registers.
#[derive(Clone)]
pub(crate) struct Failure(Box<Details>);

#[derive(Clone)]
struct Details {
    code: FwResult,
    vk_result: VkResult,
    message: CString,
    /// That of a frame which is partly submitted.
    ticket: Option<Ticket>,
}

impl Failure {
    #[cold]
    pub fn new(code: FwResult, message: impl Display) -> Self {
        let message = c_string(message.to_string());
        Self(Box::new(Details { code, vk_result: VkResult::SUCCESS, message, ticket: None }))
    }

    #[cold]
    pub fn argument(message: impl Display) -> Self {
        Self::new(FW_ERROR_ARGUMENT, message)
    }

    /// For a number that is none of the constants of the type `of`.
    #[cold]
    pub fn unknown(of: &str, number: impl Display) -> Self {
        Self::argument(format_args!("{number} is no {of} that this version knows"))
    }

    pub fn ticket(&self) -> Option<Ticket> {
        self.0.ticket
    }

    /// The same failure, said of a pass or a resource.
    #[cold]
    pub fn of(mut self, noun: &str, name: &str) -> Self {
        self.0.message = c_string(format!("{noun} {name:?}: {}", self.0.message.to_string_lossy()));
        self
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Graph(_) => FW_ERROR_MISDECLARED,
            Error::Vulkan { .. } => FW_ERROR_VULKAN,
            Error::Allocation { .. } => FW_ERROR_ALLOCATION,
            Error::OverBudget { .. } => FW_ERROR_OVER_BUDGET,
            Error::PartlySubmitted { .. } => FW_ERROR_PARTLY_SUBMITTED,
            Error::Voided => FW_ERROR_VOIDED,
            Error::Unsupported(_) => FW_ERROR_UNSUPPORTED,
            Error::File { .. } => FW_ERROR_FILE,
            _ => FW_ERROR_MISUSE,
        };
        let mut failure = Self::new(code, &error);
        failure.0.vk_result = error.vulkan_result().unwrap_or(VkResult::SUCCESS);
        if let Error::PartlySubmitted { ticket, .. } = error {
            failure.0.ticket = Some(ticket);
        }
        failure
    }
}

/// Text for C, in which a zero byte would be the end.
pub(crate) fn c_string(text: impl AsRef<str>) -> CString {
    CString::new(text.as_ref().replace('\0', "\\0")).unwrap_or_default()
}

thread_local! {
    /// The last failure, with the number of the callback in which it happened.
    static LAST: RefCell<Option<(Failure, u64)>> = const { RefCell::new(None) };
}

/// Looks at this thread's last failure. There is none while the thread is ending.
fn with_last<T>(look: impl FnOnce(&Failure, u64) -> Option<T>) -> Option<T> {
    let last = LAST.try_with(|last| {
        let last = last.borrow();
        let (failure, callback) = last.as_ref()?;
        look(failure, *callback)
    });
    last.ok().flatten()
}

/// The failure that a callback passes on by returning `code`, if it had that from a call here.
#[cold]
pub(crate) fn passed_on(callback: u64, code: FwResult) -> Option<Failure> {
    with_last(|failure, within| {
        (within == callback && failure.0.code == code).then(|| failure.clone())
    })
}

#[cold]
fn report(failure: Failure) -> FwResult {
    let code = failure.0.code;
    let _ = LAST.try_with(|last| last.replace(Some((failure, callback::running_number()))));
    code
}

#[cold]
fn failure_of_panic(payload: Box<dyn Any + Send>) -> Failure {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Failure::new(FW_ERROR_INTERNAL, format_args!("Framewright panicked: {text}"))
}

/// Runs `body`, and turns a panic into a failure.
#[inline(always)]
pub(crate) fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(failure_of_panic(payload)))
}

/// Runs the body of a C function.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> FwResult {
    match catch(body) {
        Ok(()) => FW_OK,
        Err(failure) => report(failure),
    }
}

/// The message of this thread's last failure, which is the same as in Rust. It is valid until the
/// thread's next failure, and is empty before the first.
#[unsafe(no_mangle)]
pub extern "C" fn fw_last_error() -> *const c_char {
    with_last(|failure, _| Some(failure.0.message.as_ptr())).unwrap_or(c"".as_ptr())
}

/// The Vulkan result behind that failure, or `VK_SUCCESS` if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn fw_last_vk_result() -> VkResult {
    with_last(|failure, _| Some(failure.0.vk_result)).unwrap_or(VkResult::SUCCESS)
}
