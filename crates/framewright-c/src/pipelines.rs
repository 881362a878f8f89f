//! What pipelines must be built for, and the store that lets them be built ahead.

use std::ffi::{c_char, c_void};

use framewright_vulkan::{PipelineRequest, PipelineStore, Prepared, RenderingLayout};

use crate::arguments::{Text, growable, required};
use crate::callback::{FwPass, FwPrepared};
use crate::result::{FW_ERROR_MISUSE, Failure, FwResult, c_string, guard};
use crate::runtime::FwRuntime;
use crate::vulkan::*;

/// What an [`FwPrepared`] stands for.
pub(crate) struct Ready<'p> {
    pub prepared: Prepared<'p, 'static, (), Failure>,
    pub store: Option<&'p mut PipelineStore>,
}

/// What a pipeline must be built for.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwPipeline {
    /// Its size in this version of the library.
    pub struct_size: u32,
    /// The flags to create it with.
    pub flags: VkPipelineCreateFlags,
    /// The name that a pass gave it. From `fw_pass_rendering` it is the pass's.
    pub name: *const c_char,
    /// The chain to create it with: the attachments' formats, and any remapping and shading rate.
    /// It is null unless the pass is a raster pass.
    pub rendering: *const VkPipelineRenderingCreateInfo<'static>,
    /// The cache of the pipeline store, where one is being opened.
    pub cache: VkPipelineCache,
    /// Samples a pixel.
    pub samples: VkSampleCountFlagBits,
}

growable!(FwPipeline);

/// Is told of one pipeline. The pointers are valid during the call.
pub type FwVisitPipeline = Option<extern "C" fn(pipeline: &FwPipeline, user: *mut c_void)>;

/// Builds a pipeline ahead. It returns false to drop one that you no longer know from the store.
pub type FwBuildPipeline = Option<extern "C" fn(pipeline: &FwPipeline, user: *mut c_void) -> bool>;

fn describe<T>(
    name: &str,
    layout: Option<&RenderingLayout>,
    visit: impl FnOnce(FwPipeline) -> T,
) -> T {
    let name = c_string(name);
    let named = FwPipeline { name: name.as_ptr(), ..Default::default() };
    let Some(layout) = layout else { return visit(named) };
    let (mut rendering, mut remapping) = (layout.pipeline_info(), layout.remapping_info());
    let shading_rate = layout.shading_rate_info();
    // The chain is linked from its end.
    let mut chain: *const c_void = std::ptr::null();
    if let Some(shading_rate) = &shading_rate {
        chain = std::ptr::from_ref(shading_rate).cast();
    }
    if let Some((locations, inputs)) = &mut remapping {
        inputs.p_next = chain;
        locations.p_next = std::ptr::from_ref(inputs).cast();
        chain = std::ptr::from_ref(locations).cast();
    }
    rendering.p_next = chain;
    let rendering = (&raw const rendering).cast();
    visit(FwPipeline { flags: layout.flags, rendering, samples: layout.samples, ..named })
}

/// Tells what the pipelines of a raster pass must be built for.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_rendering(
    pass: FwPass,
    visit: FwVisitPipeline,
    user: *mut c_void,
) -> FwResult {
    guard(|| {
        let visit = required(visit, "visit")?;
        pass.with(|pass| {
            describe(pass.name(), Some(pass.rendering()?), |pipeline| visit(&pipeline, user));
            Ok(())
        })
    })
}

/// Tells the pipelines that live passes named, and notes them in the pipeline store if one is open.
/// `visit` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn fw_prepared_pipelines(
    prepared: FwPrepared,
    visit: FwVisitPipeline,
    user: *mut c_void,
) -> FwResult {
    guard(|| {
        let pipelines = prepared.with(|ready| {
            let pipelines: Vec<PipelineRequest> = ready.prepared.pipelines().collect();
            if let Some(store) = &mut ready.store {
                for pipeline in &pipelines {
                    store.note(pipeline);
                }
            }
            Ok(pipelines)
        })?;
        let Some(visit) = visit else { return Ok(()) };
        for PipelineRequest { name, rendering } in &pipelines {
            describe(name, rendering.as_ref(), |pipeline| visit(&pipeline, user));
        }
        Ok(())
    })
}

/// Loads a list of pipelines and a `VkPipelineCache` from a file, and has you build each pipeline.
/// A file that is missing, damaged or of another driver gives an empty store. The cache lives as
/// long as the runtime, which has at most one store.
#[unsafe(no_mangle)]
pub extern "C" fn fw_open_pipeline_store(
    runtime: FwRuntime,
    path: Text,
    build: FwBuildPipeline,
    user: *mut c_void,
    cache: Option<&mut VkPipelineCache>,
) -> FwResult {
    runtime.give(cache, |engine| {
        let build = required(build, "build")?;
        if engine.store.is_some() {
            return Err(Failure::new(FW_ERROR_MISUSE, "the runtime has a pipeline store already"));
        }
        let store = engine.store.insert(PipelineStore::open(&engine.runtime, path.get("path")?)?);
        let cache = store.cache();
        store.retain(|pipeline| {
            let is_built = describe(&pipeline.name, pipeline.rendering.as_ref(), |described| {
                build(&FwPipeline { cache, ..described }, user)
            });
            if is_built {
                engine.runtime.mark_warm(pipeline.clone());
            }
            is_built
        });
        Ok(cache)
    })
}

/// Replaces the store's file, atomically.
#[unsafe(no_mangle)]
pub extern "C" fn fw_save_pipeline_store(runtime: FwRuntime) -> FwResult {
    runtime.call(|engine| match &engine.store {
        Some(store) => Ok(store.save()?),
        None => Err(Failure::new(FW_ERROR_MISUSE, "the runtime has no pipeline store")),
    })
}
