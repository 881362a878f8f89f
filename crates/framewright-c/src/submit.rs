//! The three ways in, recording in parallel, and learning that a frame is complete.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

use framewright_vulkan::{Error, Job, Prepared, Recording, Ticket};

use crate::arguments::{growable, offer, read_or_default, required};
use crate::callback::FwPrepared;
use crate::frame::FwFrame;
use crate::opaque::opaque;
use crate::pipelines::Ready;
use crate::result::{FW_ERROR_HANDLE, Failure, FwResult, Result, catch, guard};
use crate::runtime::{Engine, FwRuntime, object};
use crate::table::unique;
use crate::vulkan::*;

/// Stands for one execution of a frame.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwTicket {
    tag: u64,
    opaque: MaybeUninit<[u64; 3]>,
}
opaque!(FwTicket holds Ticket, "ticket", b"ticket..");

/// A frame that is recorded and not yet known to be submitted. Later frames build on it, so commit
/// it or abandon it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwRecording {
    id: u64,
}

/// Is called once a frame has its plan and its objects, before any pass is recorded. Its result is
/// treated as that of a pass.
pub type FwOnPrepared = Option<extern "C" fn(prepared: FwPrepared, user: *mut c_void) -> FwResult>;

/// Runs one job, on any thread.
pub type FwJob = unsafe extern "C" fn(jobs: *mut c_void, index: u32);

/// Has your workers call `job(jobs, index)` for each index below `count`, and returns when they are
/// done. A job that they leave out is run afterwards.
pub type FwRunJobs =
    Option<extern "C" fn(job: FwJob, jobs: *mut c_void, count: u32, user: *mut c_void)>;

/// Is told of one batch, to submit to `queue` as it is or with more waits and signals.
pub type FwVisitBatch =
    Option<extern "C" fn(queue: VkQueue, batch: &VkSubmitInfo2<'_>, user: *mut c_void)>;

/// How to record a frame.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwSubmitOptions {
    /// `sizeof(FwSubmitOptions)`.
    pub struct_size: u32,
    /// The most jobs that `run_jobs` is given.
    pub job_count: u32,
    /// Records passes with `FW_PASS_ANYWHERE` or `FW_PASS_SPLIT` on your workers. It may be null,
    /// and `fw_record_into` ignores it.
    pub run_jobs: FwRunJobs,
    /// Passed to it.
    pub jobs_user: *mut c_void,
    /// It may be null.
    pub on_prepared: FwOnPrepared,
    /// Passed to it.
    pub prepared_user: *mut c_void,
}

growable!(FwSubmitOptions);

/// A runtime's open recordings, oldest first.
#[derive(Default)]
pub(crate) struct Recordings(Vec<OpenRecording>);

struct OpenRecording {
    id: u64,
    recording: Recording,
    is_void: bool,
}

impl Recordings {
    fn add(&mut self, recording: Recording) -> FwRecording {
        let id = unique();
        self.0.push(OpenRecording { id, recording, is_void: false });
        FwRecording { id }
    }

    fn position(&self, recording: FwRecording) -> Result<usize> {
        let why = "the recording is null or of another runtime, or was committed or abandoned";
        let position = self.0.iter().position(|open| open.id == recording.id);
        position.ok_or_else(|| Failure::new(FW_ERROR_HANDLE, why))
    }

    /// Notes that those from `position` on have become void. They are kept to be told so, until
    /// more become void.
    fn void_from(&mut self, position: usize) {
        let mut index = 0;
        self.0.retain_mut(|open| {
            let was_void = open.is_void;
            open.is_void |= index >= position;
            index += 1;
            !was_void
        });
    }
}

/// As many as the runtime makes.
const MOST_JOBS: usize = 256;

/// Each job until it is taken, so that none can run twice.
type Jobs = [AtomicPtr<c_void>; MOST_JOBS];

/// # Safety
/// `jobs` is from a call of [`run_on_workers`] that has not returned.
unsafe extern "C" fn run_job(jobs: *mut c_void, index: u32) {
    // SAFETY: the caller says so.
    let Some(job) = unsafe { &*jobs.cast::<Jobs>() }.get(index as usize) else { return };
    let job = job.swap(null_mut(), Ordering::AcqRel).cast::<Job<'_>>();
    // SAFETY: it is alive for as long, and the swap gives it to one thread.
    if let Some(job) = unsafe { job.as_mut() } {
        // The runtime notices a job that did not end, and fails the frame.
        let _ = catch(|| {
            job.run();
            Ok(())
        });
    }
}

fn run_on_workers(options: &FwSubmitOptions, jobs: &mut [Job<'_>]) {
    let Some(run_jobs) = options.run_jobs else { return };
    let count = jobs.len().min(MOST_JOBS) as u32;
    let mut lent: Jobs = [const { AtomicPtr::new(null_mut()) }; MOST_JOBS];
    for (place, job) in lent.iter_mut().zip(jobs) {
        *place.get_mut() = std::ptr::from_mut(job).cast();
    }
    run_jobs(run_job, (&raw mut lent).cast(), count, options.jobs_user);
}

impl Engine {
    /// Prepares a frame, and hands it to one of the ways in.
    ///
    /// # Safety
    /// The header's rules hold for `options`.
    #[inline(always)]
    unsafe fn record<T>(
        &mut self,
        frame: FwFrame,
        options: *const FwSubmitOptions,
        way: impl FnOnce(Prepared<'_, 'static, (), Failure>) -> Result<T>,
    ) -> Result<T> {
        // SAFETY: the caller says so.
        let options = unsafe { read_or_default(options) }?;
        let run_all = |jobs: &mut [Job<'_>]| run_on_workers(&options, jobs);
        frame.finished(|frame| {
            let mut prepared = self.runtime.prepare(frame, &mut self.memory)?;
            if let Some(on_prepared) = options.on_prepared {
                let mut ready = Ready { prepared, store: self.store.as_mut() };
                FwPrepared::lend(&mut ready, |lent| on_prepared(lent, options.prepared_user))?;
                prepared = ready.prepared;
            }
            if options.run_jobs.is_some() {
                prepared = prepared.in_parallel(options.job_count as usize, &run_all);
            }
            way(prepared)
        })
    }
}

/// Runs the body of a C function that commits a frame. One that is partly submitted has a ticket
/// too.
#[inline(always)]
fn give_ticket(out: Option<&mut FwTicket>, body: impl FnOnce() -> Result<Ticket>) -> FwResult {
    guard(|| {
        let outcome = catch(body);
        let ticket = outcome.as_ref().map_or_else(Failure::ticket, |&ticket| Some(ticket));
        offer(out, ticket.map(FwTicket::new).unwrap_or_default());
        outcome.map(drop)
    })
}

/// Compiles the frame or finds its plan, records it, submits it and presents. It first waits if
/// `frames_in_flight` frames are on the GPU. `options` and `ticket` may be null.
///
/// After any failure but `FW_ERROR_PARTLY_SUBMITTED`, nothing has been submitted, and the next
/// frame can go ahead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_submit(
    runtime: FwRuntime,
    frame: FwFrame,
    options: *const FwSubmitOptions,
    ticket: Option<&mut FwTicket>,
) -> FwResult {
    give_ticket(ticket, || {
        // SAFETY: the header's rules.
        runtime.with(|engine| unsafe { engine.record(frame, options, |it| it.submit(&mut ())) })
    })
}

/// Records the frame into the runtime's command buffers. Submit its `fw_batches`, each once and in
/// order, and then commit it. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_record_batches(
    runtime: FwRuntime,
    frame: FwFrame,
    options: *const FwSubmitOptions,
    recording: Option<&mut FwRecording>,
) -> FwResult {
    runtime.give(recording, |engine| {
        // SAFETY: the header's rules, and the comment above.
        let recording = unsafe { engine.record(frame, options, |it| it.record_batches(&mut ())) }?;
        Ok(engine.recordings.add(recording))
    })
}

/// Records the frame into your primary command buffer, outside any render pass. Submit that once to
/// the graphics queue, in the order of the recordings. Then commit the recording, and call
/// `fw_finished` when it is complete. If a callback fails, the command buffer must not be
/// submitted. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_record_into(
    runtime: FwRuntime,
    frame: FwFrame,
    cmd: VkCommandBuffer,
    options: *const FwSubmitOptions,
    recording: Option<&mut FwRecording>,
) -> FwResult {
    runtime.give(recording, |engine| {
        let cmd = object(cmd, "cmd")?;
        // SAFETY: the header's rules, and the comment above.
        let recording =
            unsafe { engine.record(frame, options, |it| it.record_into(cmd, &mut ())) }?;
        Ok(engine.recordings.add(recording))
    })
}

/// As `fw_record_into`, where unchanged passes may run as kept secondary command buffers. `cmd` has
/// no query and no conditional rendering active, and your later commands count on no earlier state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_record_into_reusing(
    runtime: FwRuntime,
    frame: FwFrame,
    cmd: VkCommandBuffer,
    options: *const FwSubmitOptions,
    recording: Option<&mut FwRecording>,
) -> FwResult {
    runtime.give(recording, |engine| {
        let cmd = object(cmd, "cmd")?;
        // SAFETY: the header's rules, and the comment above.
        let recording =
            unsafe { engine.record(frame, options, |it| it.record_into_reusing(cmd, &mut ())) }?;
        Ok(engine.recordings.add(recording))
    })
}

/// Tells a recording's batches, in the order in which to submit them. What they point to is valid
/// until the runtime next records, commits or abandons.
#[unsafe(no_mangle)]
pub extern "C" fn fw_batches(
    runtime: FwRuntime,
    recording: FwRecording,
    visit: FwVisitBatch,
    user: *mut c_void,
) -> FwResult {
    runtime.call(|engine| {
        let visit = required(visit, "visit")?;
        let open = &engine.recordings.0[engine.recordings.position(recording)?];
        if open.is_void {
            return Err(Error::Voided.into());
        }
        for batch in engine.runtime.batches(&open.recording) {
            visit(engine.queues[batch.queue as usize], &batch.submit_info(), user);
        }
        Ok(())
    })
}

/// Says that you have submitted a recording, and so all earlier ones. It ends them all, and
/// presents the swapchains that they drew to. `ticket` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn fw_commit(
    runtime: FwRuntime,
    recording: FwRecording,
    ticket: Option<&mut FwTicket>,
) -> FwResult {
    fw_commit_first(runtime, recording, usize::MAX, ticket)
}

/// As `fw_commit`, where submitting failed after this many batches. The runtime submits the rest.
#[unsafe(no_mangle)]
pub extern "C" fn fw_commit_first(
    runtime: FwRuntime,
    recording: FwRecording,
    batches: usize,
    ticket: Option<&mut FwTicket>,
) -> FwResult {
    give_ticket(ticket, || {
        runtime.with(|engine| {
            let position = engine.recordings.position(recording)?;
            let open = engine.recordings.0.remove(position);
            if !open.is_void {
                engine.recordings.0.drain(..position);
            }
            Ok(engine.runtime.commit_first(open.recording, batches)?)
        })
    })
}

/// Says that none of a recording will be submitted. Later ones become void, and persistent
/// resources are as they were before it.
#[unsafe(no_mangle)]
pub extern "C" fn fw_abandon(runtime: FwRuntime, recording: FwRecording) -> FwResult {
    runtime.call(|engine| {
        let position = engine.recordings.position(recording)?;
        let open = engine.recordings.0.remove(position);
        if !open.is_void {
            engine.recordings.void_from(position);
        }
        engine.runtime.abandon(open.recording);
        Ok(())
    })
}

/// Says that your command buffer with this frame, and those with earlier ones, are complete on the
/// GPU. The runtime goes on to reuse and destroy what they use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_finished(runtime: FwRuntime, ticket: FwTicket) -> FwResult {
    runtime.call(|engine| {
        let ticket = ticket.get()?;
        // SAFETY: the comment above.
        unsafe { engine.runtime.finished(ticket) };
        // That only logs a ticket of another runtime, and this refuses it.
        engine.runtime.is_complete(ticket)?;
        Ok(())
    })
}

/// Whether a frame, and all before it, are complete on the GPU. It never blocks.
#[unsafe(no_mangle)]
pub extern "C" fn fw_is_complete(
    runtime: FwRuntime,
    ticket: FwTicket,
    is_complete: Option<&mut bool>,
) -> FwResult {
    runtime.give(is_complete, |engine| Ok(engine.runtime.is_complete(ticket.get()?)?))
}

/// Waits until they are, and tells whether that was within the timeout.
#[unsafe(no_mangle)]
pub extern "C" fn fw_wait(
    runtime: FwRuntime,
    ticket: FwTicket,
    timeout_ns: u64,
    is_complete: Option<&mut bool>,
) -> FwResult {
    runtime.give(is_complete, |engine| {
        Ok(engine.runtime.wait(ticket.get()?, Duration::from_nanos(timeout_ns))?)
    })
}
