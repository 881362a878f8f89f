//! A Vulkan frame graph for engines written on [`ash`]. Declare passes and what they touch;
//! Framewright decides what runs, in which order, in which memory and behind which barriers.
//!
//! ```no_run
//! use framewright_vulkan::{ash::vk, gpu_allocator::vulkan::Allocator, *};
//!
//! fn render(runtime: &mut Runtime, allocator: &mut Allocator, window: Swapchain) -> Result<()> {
//!     let Some(size) = runtime.swapchain_extent(window)? else { return Ok(()) };
//!     let mut frame: Frame = runtime.frame();
//!     let depth = frame.image("depth", ImageDesc::new_2d(vk::Format::D32_SFLOAT, size));
//!     let ao = frame.image("ao", ImageDesc::new_2d(vk::Format::R8_UNORM, size / 2));
//!     let screen = frame.present_to("screen", window);
//!
//!     frame.raster("prepass").depth(depth.clear(0.0)).run(|_pass, _| Ok(()));
//!     frame.compute("ssao").sample(depth).write(ao).run(move |pass, _| {
//!         let (_cmd, _depth, _ao) = (pass.cmd(), pass.view(depth)?, pass.view(ao)?);
//!         Ok(()) // Record with ash here.
//!     });
//!     let shade = frame.raster("shade").depth_test(depth).sample(ao).color(screen.discard());
//!     shade.run(|_pass, _| Ok(()));
//!
//!     runtime.submit(&mut frame, allocator, &mut ())?;
//!     Ok(())
//! }
//! ```
//!
//! Start at [`Runtime`] and [`Frame`]. Plans, dumps and frame files are in [`framewright_core`].

pub mod allocator;
mod audit;
mod blackboard;
#[cfg(feature = "bootstrap")]
pub mod bootstrap;
mod bound;
mod c_text;
mod config;
mod convert;
mod declaration;
mod desc;
mod error;
mod execute;
mod frame;
mod gpu;
mod history;
mod idle;
mod image_extensions;
mod memory;
mod name_list;
mod pass_data;
mod pipeline;
mod pipeline_store;
mod planner;
mod record;
mod reuse;
mod runtime;
mod scope_extensions;
mod streaming;
mod support;
mod swapchain;
mod ticket;
mod unique;
mod version;
mod view_usage;
mod viewports;

#[cfg(feature = "gpu-allocator")]
pub use gpu_allocator;
#[cfg(feature = "vk-mem")]
pub use vk_mem;
pub use {ash, framewright_core};

pub use audit::{AuditReport, Fault, Finding, Place, Unwatched};
pub use bound::UploadBytes;
pub use config::{DeviceDesc, DeviceQueue, Features, Labels, Settings};
pub use convert::{RawState, ToVulkan};
pub use desc::{BufferDesc, ExternalBuffer, ExternalImage, ImageDesc, Size};
pub use error::{Error, Result};
pub use execute::{Batch, Job};
pub use frame::{Frame, PassBuilder, SendFrame, Snapshot};
pub use framewright_core::{
    Access, Accesses, AreaHandle, Aspects, Attachment, Budget, Buffer, Channel, ClearValue, Effect,
    Extent, GraphError, Handle, Image, Layout, Options, Outside, Part, PassHandle, PassTiming,
    Plan, Problem, Queue, Queues, Rect, ResolveMode, Schedule, Scope, Stages, State, ViewFormat,
    ViewKind,
};
pub use history::{History, HistoryDesc, HistoryHandles, HistoryImages, HistoryKind};
pub use image_extensions::{ImageChain, ImageExtension};
pub use memory::{Notice, Persistent, PersistentBuffer, PersistentImage};
pub use pass_data::{DataReader, DataWriter, Fields, Held};
pub use pipeline::{PipelineRequest, RenderingLayout};
pub use pipeline_store::{PipelineStore, StoreOrigin};
pub use planner::{CompiledPlan, PlanRequest};
pub use record::{BufferSlice, ImageSlice, KeptCommands, Pass, PassEvent, PassHook, Share, View};
pub use runtime::{Companion, Counters, Prepared, Recording, Runtime};
pub use streaming::{Resident, ResidentBuffer, ResidentImage, StreamTicket};
pub use swapchain::{Swapchain, SwapchainDesc, SwapchainInfo};
pub use ticket::{RuntimeId, Ticket};
pub use viewports::Viewport;

type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
