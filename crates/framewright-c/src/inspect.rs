//! Seeing what frames do: dumps, captures, snapshots, the audit, timings, counters, notices and the
//! hook.

use std::ffi::{c_char, c_void};

use framewright_vulkan::framewright_core::dump::Dump;
use framewright_vulkan::framewright_core::file::FrameFile;
use framewright_vulkan::{Fault, Notice, PassEvent, PassHook, ToVulkan};

use crate::arguments::{Text, growable, offer, output, required, write};
use crate::callback::{FwPass, FwPrepared, User};
use crate::descs::FwQueue;
use crate::frame::FwFrame;
use crate::resource::FwResource;
use crate::resources::FwDescription;
use crate::result::{FW_ERROR_MISUSE, FW_OK, Failure, FwResult, c_string, guard};
use crate::runtime::FwRuntime;
use crate::vulkan::*;

/// A form in which to show a frame.
pub type FwDumpKind = u32;
/// Its passes, barriers and memory, each with its reason.
pub const FW_DUMP_TEXT: FwDumpKind = 0;
/// All about the pass and the resource that `name` names.
pub const FW_DUMP_EXPLAIN: FwDumpKind = 1;
/// The pass graph, for Graphviz.
pub const FW_DUMP_DOT: FwDumpKind = 2;
/// The plan as JSON.
pub const FW_DUMP_JSON: FwDumpKind = 3;
/// The GPU times as a Chrome trace.
pub const FW_DUMP_TRACE: FwDumpKind = 4;
/// An interactive HTML page, whose title is `name`.
pub const FW_DUMP_REPORT: FwDumpKind = 5;
/// A frame file called `name`, for the `framewright` command to plan, compare and replay.
pub const FW_DUMP_CAPTURE: FwDumpKind = 6;

/// How a pass departed from its declaration.
pub type FwFault = u32;
/// It is no fault: the audit could not watch the resource.
pub const FW_FAULT_UNWATCHED: FwFault = 0;
/// It declared a full write, and left something unwritten.
pub const FW_FAULT_UNWRITTEN: FwFault = 1;
/// It changed what it declared as read.
pub const FW_FAULT_CHANGED_READ: FwFault = 2;
/// It changed a resource that it did not declare.
pub const FW_FAULT_UNDECLARED: FwFault = 3;
/// It changed other mips, layers, aspects or bytes than it declared.
pub const FW_FAULT_OUTSIDE_PART: FwFault = 4;
/// It changed texels outside its area.
pub const FW_FAULT_OUTSIDE_AREA: FwFault = 5;
/// It is the first of several passes that may have changed a large resource.
pub const FW_FAULT_CHANGED_BY_ONE_OF: FwFault = 6;

/// One line of the audit's report.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwFinding {
    /// Its size in this version of the library.
    pub struct_size: u32,
    /// What the pass did.
    pub fault: FwFault,
    /// The pass's name, or empty text.
    pub pass: *const c_char,
    /// The resource's name.
    pub resource: *const c_char,
    /// One sentence with the place and the mend.
    pub message: *const c_char,
}

/// When one pass ran on the GPU, in nanoseconds from any origin.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwTiming {
    /// Its size in this version of the library.
    pub struct_size: u32,
    /// Where it ran.
    pub queue: FwQueue,
    /// The pass's name, which does not end with a zero byte.
    pub name: *const c_char,
    /// The bytes of its name.
    pub name_length: usize,
    /// When it began.
    pub start_ns: u64,
    /// When it ended.
    pub end_ns: u64,
}

/// A view or a buffer has come, or has gone and the GPU is done with it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwNotice {
    /// Its size in this version of the library.
    pub struct_size: u32,
    /// 0 if it has come, and 1 if it has gone.
    pub is_retired: u32,
    /// The view, or null.
    pub view: VkImageView,
    /// The image of a view that has come.
    pub image: VkImage,
    /// The buffer, or null.
    pub buffer: VkBuffer,
    /// The address of a buffer that has come with that usage.
    pub address: u64,
    /// What a view that has come may be used for.
    pub usage: VkImageUsageFlags,
}

/// Running totals, and the present size of things.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwCounters {
    /// `sizeof(FwCounters)`.
    pub struct_size: u32,
    /// Frames recorded.
    pub frames: u64,
    /// Frames whose plan was in the cache.
    pub cache_hits: u64,
    /// Frames that had to be compiled.
    pub cache_misses: u64,
    /// Barriers recorded.
    pub barriers: u64,
    /// Vulkan objects made.
    pub objects_created: u64,
    /// Pipelines that new plans named, and that the pipeline store did not have you build.
    pub pipelines_not_warmed: u64,
    /// Images and buffers known now.
    pub live_objects: u64,
    /// Plans in the cache now.
    pub cached_plans: u64,
    /// The heap's bytes now.
    pub heap_bytes: u64,
    /// The staging ring's bytes now.
    pub staging_bytes: u64,
    /// Streamed bytes that wait for room in that ring.
    pub waiting_bytes: u64,
    /// Calls of `fw_stream` whose copies took the graphics queue.
    pub ordered_updates: u64,
    /// Passes whose kept commands ran in place of a recording.
    pub passes_reused: u64,
    /// Command buffers that are kept now.
    pub kept_command_buffers: u64,
}

growable!(FwFinding, FwTiming, FwNotice, FwCounters);

/// Is given text, which ends with a zero byte after its `length` and is valid during the call.
pub type FwVisitText = Option<extern "C" fn(text: *const c_char, length: usize, user: *mut c_void)>;
/// Is told of one finding. The pointers are valid during the call.
pub type FwVisitFinding = Option<extern "C" fn(finding: &FwFinding, user: *mut c_void)>;
/// Is told of one timing, likewise.
pub type FwVisitTiming = Option<extern "C" fn(timing: &FwTiming, user: *mut c_void)>;
/// Is told of one notice.
pub type FwVisitNotice = Option<extern "C" fn(notice: &FwNotice, user: *mut c_void)>;
/// Is called before and after each pass, on the thread that records it.
pub type FwPassHook =
    Option<extern "C" fn(pass: FwPass, cmd: VkCommandBuffer, is_after: bool, user: *mut c_void)>;

/// Shows a frame that has been recorded and not changed since, with the latest GPU times. `name`
/// may be null for the kinds that take none.
#[unsafe(no_mangle)]
pub extern "C" fn fw_dump(
    runtime: FwRuntime,
    frame: FwFrame,
    kind: FwDumpKind,
    name: Text,
    visit: FwVisitText,
    user: *mut c_void,
) -> FwResult {
    guard(|| {
        let visit = required(visit, "visit")?;
        let timings =
            runtime.with(|engine| Ok(engine.runtime.timings().map(|it| it.1.to_vec())))?;
        let timings = timings.unwrap_or_default();
        let text = frame.with(|frame| {
            let Some(plan) = frame.plan() else {
                let why = "the frame has no plan; record it first, and don't change it afterwards";
                return Err(Failure::new(FW_ERROR_MISUSE, why));
            };
            let dump = Dump::new(frame.graph(), plan).with_timings(&timings);
            match kind {
                FW_DUMP_TEXT => Ok(dump.to_string()),
                FW_DUMP_EXPLAIN => {
                    let name = name.get("name")?;
                    let why = || format!("no pass or resource is called {name:?}");
                    dump.explain(name).ok_or_else(|| Failure::argument(why()))
                }
                FW_DUMP_DOT => Ok(dump.dot()),
                FW_DUMP_JSON => Ok(dump.json()),
                FW_DUMP_TRACE => Ok(dump.trace()),
                FW_DUMP_REPORT => Ok(dump.report(name.get("name")?)),
                FW_DUMP_CAPTURE => {
                    let file = FrameFile::capture(name.get("name")?, frame.graph(), plan);
                    Ok(file.with_timings(&timings).to_json())
                }
                _ => Err(Failure::unknown("FwDumpKind", kind)),
            }
        })?;
        let text = c_string(text);
        visit(text.as_ptr(), text.count_bytes(), user);
        Ok(())
    })
}

/// Asks for a copy of an image as a pass leaves it, before that pass is declared.
#[unsafe(no_mangle)]
pub extern "C" fn fw_snapshot_after(frame: FwFrame, pass: Text, image: Text) -> FwResult {
    frame.declare(|frame| {
        frame.snapshot_after(pass.get("pass")?, image.get("image")?);
        Ok(())
    })
}

/// The readback with that copy's tightly packed texels, and their format and extent, once the frame
/// has been recorded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_snapshot(
    frame: FwFrame,
    readback: Option<&mut FwResource>,
    description: *mut FwDescription,
) -> FwResult {
    guard(|| {
        let readback = output(readback)?;
        let Some(snapshot) = frame.with(|frame| Ok(frame.snapshot()))? else {
            return Err(Failure::new(FW_ERROR_MISUSE, "the frame has taken no snapshot"));
        };
        *readback = snapshot.buffer.into();
        let found = FwDescription {
            format: snapshot.format,
            extent: snapshot.extent.to_vk(),
            mips: 1,
            layers: 1,
            samples: 1,
            ..Default::default()
        };
        // SAFETY: the header's rules.
        unsafe { write(description, found) }
    })
}

/// Takes what the audit has found since the last call, in the frames that are complete. It never
/// waits. `frames`, which may be null, is told how many those are.
#[unsafe(no_mangle)]
pub extern "C" fn fw_audit_report(
    runtime: FwRuntime,
    visit: FwVisitFinding,
    user: *mut c_void,
    frames: Option<&mut u64>,
) -> FwResult {
    guard(|| {
        let visit = required(visit, "visit")?;
        let report = runtime.with(|engine| Ok(engine.runtime.audit_report()?))?;
        let tell = |fault, texts: [&str; 3]| {
            let texts = texts.map(c_string);
            let [pass, resource, message] = texts.each_ref().map(|text| text.as_ptr());
            visit(&FwFinding { fault, pass, resource, message, ..Default::default() }, user);
        };
        for finding in &report.findings {
            let fault = match finding.fault {
                Fault::Unwritten { .. } => FW_FAULT_UNWRITTEN,
                Fault::ChangedRead => FW_FAULT_CHANGED_READ,
                Fault::Undeclared => FW_FAULT_UNDECLARED,
                Fault::OutsidePart => FW_FAULT_OUTSIDE_PART,
                Fault::OutsideArea => FW_FAULT_OUTSIDE_AREA,
                _ => FW_FAULT_CHANGED_BY_ONE_OF,
            };
            let pass = finding.passes.first().map_or("", String::as_str);
            tell(fault, [pass, &finding.resource, &finding.to_string()]);
        }
        for unwatched in &report.unwatched {
            tell(FW_FAULT_UNWATCHED, ["", &unwatched.resource, &unwatched.to_string()]);
        }
        offer(frames, report.frames);
        Ok(())
    })
}

/// Tells the GPU times of the latest timed frame that is complete. It never waits.
#[unsafe(no_mangle)]
pub extern "C" fn fw_timings(
    runtime: FwRuntime,
    visit: FwVisitTiming,
    user: *mut c_void,
) -> FwResult {
    runtime.call(|engine| {
        let visit = required(visit, "visit")?;
        let Some((_, timings)) = engine.runtime.timings() else { return Ok(()) };
        for timing in timings {
            let timing = FwTiming {
                queue: timing.queue as FwQueue,
                name: timing.name.as_ptr().cast(),
                name_length: timing.name.len(),
                start_ns: timing.start_ns,
                end_ns: timing.end_ns,
                ..Default::default()
            };
            visit(&timing, user);
        }
        Ok(())
    })
}

/// Tells the runtime's counters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_counters(runtime: FwRuntime, counters: *mut FwCounters) -> FwResult {
    runtime.call(|engine| {
        let found = engine.runtime.counters();
        let found = FwCounters {
            frames: found.frames,
            cache_hits: found.cache_hits,
            cache_misses: found.cache_misses,
            barriers: found.barriers,
            objects_created: found.objects_created,
            pipelines_not_warmed: found.pipelines_not_warmed,
            live_objects: found.live_objects as u64,
            cached_plans: found.cached_plans as u64,
            heap_bytes: found.heap_bytes,
            staging_bytes: found.staging_bytes,
            waiting_bytes: found.waiting_bytes,
            ordered_updates: found.ordered_updates,
            passes_reused: found.passes_reused,
            kept_command_buffers: found.kept_command_buffers as u64,
            ..Default::default()
        };
        // SAFETY: the header's rules.
        unsafe { write(counters, found) }
    })
}

fn notice_of(notice: Notice) -> Option<FwNotice> {
    let (come, gone) = (FwNotice::default(), FwNotice { is_retired: 1, ..Default::default() });
    match notice {
        Notice::ViewCreated { view, image, usage } => Some(FwNotice { view, image, usage, ..come }),
        Notice::ViewRetired(view) => Some(FwNotice { view, ..gone }),
        Notice::BufferCreated(buffer, address) => Some(FwNotice { buffer, address, ..come }),
        Notice::BufferRetired(buffer) => Some(FwNotice { buffer, ..gone }),
        _ => None,
    }
}

/// Takes the notices since the last call, oldest first. They are kept with `FW_SETTING_NOTICES`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_notices(
    runtime: FwRuntime,
    visit: FwVisitNotice,
    user: *mut c_void,
) -> FwResult {
    runtime.call(|engine| {
        let visit = required(visit, "visit")?;
        for notice in engine.runtime.notices().filter_map(notice_of) {
            visit(&notice, user);
        }
        Ok(())
    })
}

/// Takes them before recording, when all that the frame uses has been announced.
#[unsafe(no_mangle)]
pub extern "C" fn fw_prepared_notices(
    prepared: FwPrepared,
    visit: FwVisitNotice,
    user: *mut c_void,
) -> FwResult {
    guard(|| {
        let visit = required(visit, "visit")?;
        let notices: Vec<_> = prepared.with(|ready| Ok(ready.prepared.notices().collect()))?;
        for notice in notices.into_iter().filter_map(notice_of) {
            visit(&notice, user);
        }
        Ok(())
    })
}

/// Sets a hook for profilers and crash markers, or with null removes it. `user` is kept.
#[unsafe(no_mangle)]
pub extern "C" fn fw_set_pass_hook(
    runtime: FwRuntime,
    hook: FwPassHook,
    user: *mut c_void,
) -> FwResult {
    let user = User(user);
    runtime.call(|engine| {
        engine.runtime.set_pass_hook(hook.map(|hook| -> PassHook {
            Box::new(move |event, pass| {
                // Naming it whole has the closure own it.
                let user = &user;
                let _ = FwPass::lend(pass, |lent| {
                    hook(lent, pass.cmd(), event == PassEvent::After, user.0);
                    FW_OK
                });
            })
        }));
        Ok(())
    })
}
