//! Passes for Framewright that are declared and bound from SPIR-V. One statement says what a
//! shader is given, and the shader says what it does to that, so the two can't disagree.
//!
//! ```no_run
//! use framewright_pipelines::*;
//! use framewright_vulkan::{ash::vk, bootstrap::Context, *};
//!
//! fn load(context: &mut Context, spirv: &[u8]) -> Result<Program> {
//!     // SAFETY: the shader is valid, and stays within its images.
//!     Ok(unsafe { Pipelines::new(context)?.load("ssao", &[spirv]) }?)
//! }
//!
//! fn occlusion(frame: &mut Frame, ssao: &Program, depth: Image, size: Extent) -> Image {
//!     let ao = frame.image("ao", ImageDesc::new_2d(vk::Format::R8_UNORM, size));
//!     frame.dispatch(ssao).bind("depth", depth).bind("ao", ao.discard()).over(ao);
//!     ao
//! }
//! ```
//!
//! [`Pipelines`] loads a [`Program`], and [`ShaderPasses`] gives a frame `dispatch` and `draw`,
//! which open a [`ShaderPass`]. They mix freely with the runtime's own passes.

mod binding;
mod cache;
mod desc;
mod device;
mod error;
mod interface;
mod layout;
mod objects;
mod pass;
mod pipeline;
mod pipelines;
mod pool;
mod program;
mod sampler;
mod spirv;
mod vertices;
#[cfg(feature = "wgsl")]
mod wgsl;

pub use bytemuck;

pub use binding::{Binding, BindingName, DiscardBuffer, ExternalSet};
pub use desc::{Blend, ConstantName, ProgramDesc, Scalar, VertexBuffer};
pub use device::Enabled;
pub use error::ProgramError;
pub use pass::{
    Bound, Compute, Dispatch, Draw, Indirect, Raster, ShaderPass, ShaderPasses, Threads,
};
pub use pipelines::{PipelineCounters, Pipelines};
pub use program::Program;
pub use sampler::{Edge, Sampler};
#[cfg(feature = "wgsl")]
pub use wgsl::wgsl;
