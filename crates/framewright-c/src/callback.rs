//! Calling C while a frame is recorded, with a handle that is good only for that call.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;

use framewright_vulkan::Pass;

use crate::arguments::Text;
use crate::pipelines::Ready;
use crate::result::*;
use crate::table::unique;
use crate::vulkan::*;

/// A pass that is being recorded. It is good only within its callback, on that thread.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwPass {
    number: u64,
}

/// A frame that has its plan and its objects, and is not recorded yet. It is good only within its
/// callback, on that thread.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwPrepared {
    number: u64,
}

/// Records a pass. Its barriers are in place, and a raster pass's rendering has begun. No state is
/// carried over from earlier passes.
///
/// Any result but `FW_OK` fails the frame. One from `fw_fail` or another function here keeps its
/// code and its message.
pub type FwRecord =
    Option<extern "C" fn(pass: FwPass, cmd: VkCommandBuffer, user: *mut c_void) -> FwResult>;

/// Is told that the library has no more use for `user`.
pub type FwRelease = Option<extern "C" fn(user: *mut c_void)>;

/// What a pass records.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwCallback {
    /// It may be null for a pass that only clears or resolves.
    pub record: FwRecord,
    /// It is kept. `fw_allocate` gives memory that lasts long enough.
    pub user: *mut c_void,
    /// Unless it is null, it is called once: when the frame is destroyed, the callback is replaced,
    /// or the call that was given it fails.
    pub release: FwRelease,
}

/// The engine's pointer.
#[derive(Clone, Copy)]
pub(crate) struct User(pub *mut c_void);

// SAFETY: it is only handed back, on the threads that the header names for each callback.
unsafe impl Send for User {}
// SAFETY: likewise.
unsafe impl Sync for User {}

/// The engine's pointer, with the duty to release it.
pub(crate) struct Owned {
    pub user: User,
    pub release: FwRelease,
}

impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        if let Some(release) = self.release {
            release(self.user.0);
        }
    }
}

/// The callback that a thread is in.
#[derive(Clone, Copy)]
struct Running {
    /// Zero outside all callbacks.
    number: u64,
    subject: Subject,
}

#[derive(Clone, Copy)]
enum Subject {
    None,
    Pass(NonNull<Pass<'static>>),
    Prepared(NonNull<Ready<'static>>),
}

struct Callbacks {
    running: Cell<Running>,
    last_number: Cell<u64>,
}

/// A thread takes this many numbers at a time, so that no two threads give out the same.
const NUMBERS_A_BLOCK: u64 = 1 << 20;

thread_local! {
    static CALLBACKS: Callbacks = const {
        let running = Cell::new(Running { number: 0, subject: Subject::None });
        Callbacks { running, last_number: Cell::new(NUMBERS_A_BLOCK - 1) }
    };
}

pub(crate) fn running_number() -> u64 {
    CALLBACKS.with(|callbacks| callbacks.running.get().number)
}

/// Calls C with a new number that stands for `subject`. Callbacks nest where a job system runs
/// another job while one waits.
#[inline(always)]
fn call(subject: Subject, callback: impl FnOnce(u64) -> FwResult) -> Result<()> {
    CALLBACKS.with(|callbacks| {
        let mut number = callbacks.last_number.get() + 1;
        if number.is_multiple_of(NUMBERS_A_BLOCK) {
            number = unique() * NUMBERS_A_BLOCK;
        }
        callbacks.last_number.set(number);
        let outer = callbacks.running.replace(Running { number, subject });
        let code = callback(number);
        let outcome = if code == FW_OK { Ok(()) } else { Err(failure_of(number, code)) };
        callbacks.running.set(outer);
        outcome
    })
}

#[cold]
fn failure_of(number: u64, code: FwResult) -> Failure {
    passed_on(number, code).unwrap_or_else(|| own_failure(&format!("the callback returned {code}")))
}

/// A failure of the running callback's own, which names its pass.
fn own_failure(message: &str) -> Failure {
    let failure = Failure::new(FW_ERROR_CALLBACK, message);
    let pass = FwPass { number: running_number() };
    pass.with(|pass| Ok(failure.clone().of("pass", pass.name()))).unwrap_or(failure)
}

#[inline]
fn subject_of(number: u64) -> Subject {
    let running = CALLBACKS.with(|callbacks| callbacks.running.get());
    if running.number == number { running.subject } else { Subject::None }
}

#[cold]
fn out_of_scope(noun: &str) -> Failure {
    let why = format!("the {noun} is null, or is used outside its callback or on another thread");
    Failure::new(FW_ERROR_HANDLE, why)
}

impl FwPass {
    #[inline(always)]
    pub(crate) fn lend(pass: &Pass<'_>, callback: impl FnOnce(Self) -> FwResult) -> Result<()> {
        call(Subject::Pass(NonNull::from(pass).cast()), |number| callback(Self { number }))
    }

    #[inline(always)]
    pub(crate) fn with<T>(self, body: impl FnOnce(&Pass<'_>) -> Result<T>) -> Result<T> {
        let Subject::Pass(pass) = subject_of(self.number) else { return Err(out_of_scope("pass")) };
        // SAFETY: this thread is within the `lend` that has the reference.
        body(unsafe { pass.as_ref() })
    }
}

impl FwPrepared {
    pub(crate) fn lend(
        ready: &mut Ready<'_>,
        callback: impl FnOnce(Self) -> FwResult,
    ) -> Result<()> {
        call(Subject::Prepared(NonNull::from(ready).cast()), |number| callback(Self { number }))
    }

    /// `body` must not call C, which could come back for the same value.
    pub(crate) fn with<T>(self, body: impl FnOnce(&mut Ready<'_>) -> Result<T>) -> Result<T> {
        let Subject::Prepared(mut ready) = subject_of(self.number) else {
            return Err(out_of_scope("prepared frame"));
        };
        // SAFETY: this thread is within the `lend` that has the reference, and nothing else uses
        // it.
        body(unsafe { ready.as_mut() })
    }
}

/// Gives `FW_ERROR_CALLBACK` with a message of your own, for a callback to return.
#[unsafe(no_mangle)]
pub extern "C" fn fw_fail(message: Text) -> FwResult {
    guard(|| Err(own_failure(message.get("message")?)))
}
