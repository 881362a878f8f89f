//! What a callback is given.

use ash::vk;
use framewright_core::*;

use super::lookup::{BufferSlice, ImageSlice, Lookup, View};
use super::replay::KeptCommands;
use super::share::Share;
use crate::bound::{BoundPlan, UploadBytes};
use crate::convert::ToVulkan;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::pass_data::{DataReader, PassData};
use crate::pipeline::RenderingLayout;
use crate::ticket::RuntimeId;

/// A pass that is being recorded. Its barriers are in place, and a raster pass's rendering has
/// begun.
///
/// Asking for something that the pass did not declare is an error.
pub struct Pass<'p> {
    pub(super) gpu: &'p Gpu,
    pub(super) graph: &'p Graph,
    pub(super) bound: &'p BoundPlan,
    pub(super) data: &'p PassData,
    pub(super) cmd: vk::CommandBuffer,
    pub(super) kept: Option<&'p KeptCommands>,
    pub(super) id: PassId,
    pub(super) area: Rect,
    pub(super) share: Share,
}

/// When a [`PassHook`] is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PassEvent {
    /// After the pass's barriers, and before its rendering begins unless it is merged into an
    /// earlier pass's.
    Before,
    /// After the pass, and after its rendering ends unless a later pass is merged into it.
    After,
}

/// Called around every pass, on the thread that records it. While there is one, no commands are
/// [kept](crate::Settings::reuse_threshold).
pub type PassHook = Box<dyn Fn(PassEvent, &Pass<'_>) + Send + Sync>;

impl<'p> Pass<'p> {
    /// The command buffer to record into. No state is carried into it from earlier passes for sure.
    #[inline]
    pub fn cmd(&self) -> vk::CommandBuffer {
        self.cmd
    }

    /// Whether later frames may run what is recorded now, as they may for a pass with a
    /// [key](crate::PassBuilder::keyed). What only these commands use, such as a descriptor set
    /// that is written for them, must then stay as it is until they are gone.
    #[inline]
    pub fn kept(&self) -> Option<&'p KeptCommands> {
        self.kept
    }

    /// The [data](crate::PassBuilder::data) that the pass was declared with.
    #[inline]
    pub fn data(&self) -> DataReader<'p> {
        self.data.reader(self.graph, self.id)
    }

    /// The device, as [`Runtime::device`](crate::Runtime::device) gives it.
    #[inline]
    pub fn device(&self) -> &'p ash::Device {
        &self.gpu.device
    }

    /// The runtime that records it.
    #[inline]
    pub fn runtime_id(&self) -> RuntimeId {
        self.gpu.runtime
    }

    /// The pass's number.
    #[inline]
    pub fn id(&self) -> PassId {
        self.id
    }

    /// The pass's name.
    pub fn name(&self) -> &'p str {
        self.graph.pass_name(self.id)
    }

    /// The queue on which it runs.
    pub fn queue(&self) -> Queue {
        self.bound.plan.passes[self.id.index()].queue
    }

    /// The frame that it is part of.
    pub fn graph(&self) -> &'p Graph {
        self.graph
    }

    /// That frame's plan.
    pub fn plan(&self) -> &'p Plan {
        &self.bound.plan
    }

    #[inline]
    fn lookup(&self) -> Lookup<'p> {
        Lookup { graph: self.graph, bound: self.bound, pass: Some(self.id) }
    }

    /// The view of a part that the pass declared, or of one mip of a storage image that it
    /// declared.
    ///
    /// # Errors
    /// If it did not.
    #[inline]
    pub fn view(&self, image: Image) -> Result<vk::ImageView> {
        self.descriptor(image).map(|descriptor| descriptor.image_view)
    }

    /// That view with its layout, and no sampler.
    ///
    /// # Errors
    /// As for [`Pass::view`].
    #[inline]
    pub fn descriptor(&self, image: Image) -> Result<vk::DescriptorImageInfo> {
        self.lookup().descriptor(image)
    }

    /// That view with its layout, type and format.
    ///
    /// # Errors
    /// As for [`Pass::view`].
    #[inline]
    pub fn view_of(&self, image: Image) -> Result<View> {
        self.lookup().view(image)
    }

    /// The image under a handle, with its layout and size.
    ///
    /// # Errors
    /// If no use of the pass covers that part.
    pub fn image(&self, image: Image) -> Result<ImageSlice> {
        self.lookup().image(image)
    }

    /// The buffer under a handle, with its range and address.
    ///
    /// # Errors
    /// If no use of the pass covers that part.
    #[inline]
    pub fn buffer(&self, buffer: Buffer) -> Result<BufferSlice> {
        self.lookup().buffer(buffer)
    }

    /// The bytes of an upload, or of a range of one, to write in place. All passes of the frame see
    /// what is written, even earlier ones. The [shares](Pass::share) of a split pass may fill one
    /// upload at the same time, each within a range of its own.
    ///
    /// # Errors
    /// If it is no upload, no use of the pass covers it, another pass fills the same upload,
    /// another share fills among these bytes, or this one still holds bytes of it. Also if the pass
    /// has a [key](crate::PassBuilder::keyed).
    pub fn fill(&self, upload: Buffer) -> Result<UploadBytes<'_>> {
        if self.data.work_of(self.id).is_some() {
            let why = "the pass has a key, so its callback is not called in every frame; fill the \
                       upload with `Prepared::fill`";
            return Err(self.error(&upload.into(), Problem::BadState { why }));
        }
        self.lookup().fill(upload, (self.share.count > 1).then_some(self.share.index))
    }

    /// Whether anything has written what the pass finds there. For the previous image of a history
    /// it is false on the first frame, and after a resize or a reset.
    ///
    /// # Errors
    /// If no use of the pass covers that part.
    pub fn is_defined(&self, handle: impl Into<Handle>) -> Result<bool> {
        let lookup = self.lookup();
        let (index, _) = lookup.covering(&lookup.fitted(handle))?;
        let is_streamed_and_undefined =
            self.bound.finding_nothing.binary_search(&UseId(index as u32)).is_ok();
        Ok(!self.bound.plan.uses[index].finds_nothing && !is_streamed_and_undefined)
    }

    /// How many [display frames](crate::Frame::set_display_frame) ago a member of a history was
    /// written as its `current`: 1 for the frame before this one. Frames that failed or were
    /// abandoned do not count. Gives `None` if it held nothing of the kind when this frame began.
    ///
    /// # Errors
    /// If no use of the pass covers that part, or it is of no history.
    pub fn age(&self, handle: impl Into<Handle>) -> Result<Option<u64>> {
        let handle = handle.into();
        self.lookup().covering(&self.lookup().fitted(handle))?;
        match self.bound.ages.binary_search_by_key(&handle.id(), |age| age.0) {
            Ok(found) => Ok(self.bound.ages[found].1),
            Err(_) => {
                let why = "only the members of a history have an age";
                Err(self.error(&handle, Problem::BadState { why }))
            }
        }
    }

    /// Whether a [pixel read](crate::PassBuilder::read_pixel) is served by an input attachment. The
    /// pass's nth pixel read then has input attachment index n. Otherwise it must be sampled.
    ///
    /// # Errors
    /// If the pass declared no such pixel read.
    pub fn is_input_attachment(&self, image: Image) -> Result<bool> {
        let lookup = self.lookup();
        let handle = lookup.fitted(image);
        lookup.covering(&handle)?;
        let pixel_read = |index, declared: &Use| {
            (declared.role == Role::PixelRead && declared.was_declared_with(&handle))
                .then_some(index)
        };
        let index = lookup
            .find(&handle, pixel_read)
            .ok_or_else(|| self.error(&handle, Problem::Undeclared))?;
        Ok(self.bound.plan.uses[index].local)
    }

    /// The attachments that the pass's pipelines must be built for.
    ///
    /// # Errors
    /// If it is not a raster pass.
    pub fn rendering(&self) -> Result<&'p RenderingLayout> {
        let layout = self.bound.layout_of(self.graph, self.id);
        layout.ok_or(Error::Misuse("only a raster pass has a rendering layout"))
    }

    /// The share of a [split](crate::PassBuilder::run_split) pass that this call records. Any other
    /// pass has one share.
    #[inline]
    pub fn share(&self) -> Share {
        self.share
    }

    /// A raster pass's render area; empty for other passes. Its scissor must keep all that it draws
    /// within this, since the rendering scope may be larger.
    pub fn area(&self) -> vk::Rect2D {
        self.area.to_vk()
    }

    /// Sets the viewport and the scissor of a raster pass to its render area.
    pub fn set_viewport_and_scissor(&self) {
        let ([x, y], [width, height]) =
            (self.area.origin.map(|at| at as f32), self.area.size.map(|side| side as f32));
        if width > 0.0 {
            // SAFETY: the command buffer is recording a raster pass, whose area is within the
            // device's limits.
            unsafe {
                self.gpu.device.cmd_set_viewport(
                    self.cmd,
                    0,
                    &[vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }],
                );
                self.gpu.device.cmd_set_scissor(self.cmd, 0, &[self.area()]);
            }
        }
    }

    /// An error that names this pass, for a mistake in it that a layer above the runtime has found.
    #[cold]
    pub fn reject(&self, why: String) -> Error {
        self.graph.error(Some(self.id), None, None, Problem::Rejected { why }).into()
    }

    pub(crate) fn error(&self, handle: &Handle, problem: Problem) -> Error {
        self.lookup().error(handle, problem)
    }
}
