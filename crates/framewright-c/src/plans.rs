//! Compiling a frame on another thread.

use framewright_vulkan::{CompiledPlan, PlanRequest};

use crate::frame::FwFrame;
use crate::result::{FW_ERROR_MISUSE, Failure, FwResult, guard};
use crate::runtime::FwRuntime;
use crate::table::{Named, Table};

/// A frame that is packed up to be compiled on any thread. Destroy it before the device.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwPlan {
    id: u64,
}

/// It holds at most one of the two, and neither once compiling has failed.
struct Compilation {
    request: Option<PlanRequest>,
    compiled: Option<CompiledPlan>,
}

impl Named for Compilation {
    const NOUN: &str = "plan";
}

static PLANS: Table<Compilation> = Table::new();

/// Packs a frame up. If its plan is cached already, the handle's `id` is 0 and there is no more to
/// do.
#[unsafe(no_mangle)]
pub extern "C" fn fw_request_plan(
    runtime: FwRuntime,
    frame: FwFrame,
    plan: Option<&mut FwPlan>,
) -> FwResult {
    runtime.give(plan, |engine| {
        let request = frame.finished(|frame| Ok(engine.runtime.request_plan(frame)?))?;
        if request.is_none() {
            return Ok(FwPlan::default());
        }
        Ok(FwPlan { id: PLANS.add(|_| Ok(Box::new(Compilation { request, compiled: None })))? })
    })
}

/// Compiles it, while the runtime goes on with other frames.
#[unsafe(no_mangle)]
pub extern "C" fn fw_compile_plan(plan: FwPlan) -> FwResult {
    guard(|| {
        PLANS.with(plan.id, |compilation| {
            let Some(request) = compilation.request.take() else {
                return Err(Failure::new(FW_ERROR_MISUSE, "a plan can be compiled only once"));
            };
            compilation.compiled = Some(request.compile()?);
            Ok(())
        })
    })
}

/// Moves a compiled plan into the runtime's cache. The handle must still be destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn fw_adopt_plan(runtime: FwRuntime, plan: FwPlan) -> FwResult {
    runtime.call(|engine| {
        let Some(compiled) = PLANS.with(plan.id, |it| Ok(it.compiled.take()))? else {
            let why = "the plan has not been compiled, or has been adopted already";
            return Err(Failure::new(FW_ERROR_MISUSE, why));
        };
        Ok(engine.runtime.adopt_plan(compiled)?)
    })
}

/// Ends it, at any stage.
#[unsafe(no_mangle)]
pub extern "C" fn fw_destroy_plan(plan: FwPlan) -> FwResult {
    guard(|| PLANS.remove(plan.id).map(drop))
}
