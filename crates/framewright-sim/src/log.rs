//! The record of submitted commands that tests can inspect.

use ash::vk;

use crate::{Access, Region};

/// A memory, buffer or image barrier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Barrier {
    /// What it covers; `None` for a global memory barrier.
    pub region: Option<Region>,
    /// `srcStageMask`.
    pub src_stages: vk::PipelineStageFlags2,
    /// `srcAccessMask`.
    pub src_access: vk::AccessFlags2,
    /// `dstStageMask`.
    pub dst_stages: vk::PipelineStageFlags2,
    /// `dstAccessMask`.
    pub dst_access: vk::AccessFlags2,
    /// `oldLayout`; `UNDEFINED` unless this is an image barrier.
    pub old_layout: vk::ImageLayout,
    /// `newLayout`; `UNDEFINED` unless this is an image barrier.
    pub new_layout: vk::ImageLayout,
    /// `srcQueueFamilyIndex`.
    pub src_family: u32,
    /// `dstQueueFamilyIndex`.
    pub dst_family: u32,
}

/// Which half of an ownership transfer a barrier is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Half {
    Release,
    Acquire,
}

pub(crate) fn is_external(family: u32) -> bool {
    family == vk::QUEUE_FAMILY_EXTERNAL || family == vk::QUEUE_FAMILY_FOREIGN_EXT
}

impl Barrier {
    /// Whether the layouts differ.
    pub fn changes_layout(&self) -> bool {
        self.old_layout != self.new_layout
    }

    /// Whether the queue families differ.
    pub fn changes_family(&self) -> bool {
        self.src_family != self.dst_family
    }

    /// The half that this is when recorded for `family`. Concurrent resources change hands only
    /// with external families.
    pub(crate) fn half(&self, family: u32, concurrent: bool) -> Option<Half> {
        match (self.src_family, self.dst_family) {
            (src, dst) if src == dst => None,
            (src, _) if is_external(src) => Some(Half::Acquire),
            (_, dst) if is_external(dst) => Some(Half::Release),
            _ if concurrent => None,
            (src, _) if src == family => Some(Half::Release),
            _ => Some(Half::Acquire),
        }
    }
}

/// One attachment of a rendering scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The view.
    pub view: vk::ImageView,
    /// The debug name of the image, or its type and number.
    pub name: String,
    /// The subresources rendered to.
    pub region: Region,
    /// The layout.
    pub layout: vk::ImageLayout,
    /// The load operation.
    pub load_op: vk::AttachmentLoadOp,
    /// The store operation.
    pub store_op: vk::AttachmentStoreOp,
    /// The clear value, as in [`Content::Cleared`](crate::Content::Cleared); zero unless cleared.
    pub clear: [u32; 4],
    /// The mode, target and layout of the resolve, if there is one.
    pub resolve: Option<(vk::ResolveModeFlags, Region, vk::ImageLayout)>,
}

/// A `VkRenderingInfo`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rendering {
    /// The flags.
    pub flags: vk::RenderingFlags,
    /// The types of its `pNext` chain.
    pub structures: Vec<vk::StructureType>,
    /// The render area.
    pub area: vk::Rect2D,
    /// `layerCount`.
    pub layer_count: u32,
    /// `viewMask`.
    pub view_mask: u32,
    /// The colour attachments; `None` where the view is null.
    pub colors: Vec<Option<Attachment>>,
    /// The depth attachment.
    pub depth: Option<Attachment>,
    /// The stencil attachment.
    pub stencil: Option<Attachment>,
}

impl Rendering {
    /// Every attachment: colours, depth, stencil.
    pub fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.colors.iter().flatten().chain(&self.depth).chain(&self.stencil)
    }
}

/// One attachment and one rectangle of a `vkCmdClearAttachments`.
#[derive(Clone, Copy, Debug)]
pub struct AttachmentClear {
    /// Colour, depth or stencil.
    pub aspect: vk::ImageAspectFlags,
    /// Which colour attachment.
    pub color_attachment: u32,
    /// The value, as in [`Content::Cleared`](crate::Content::Cleared).
    pub value: [u32; 4],
    /// The pixels and layers.
    pub rect: vk::ClearRect,
}

/// A recorded command.
#[derive(Clone, Debug)]
pub enum Command {
    /// `vkCmdPipelineBarrier2`.
    PipelineBarrier(vk::DependencyFlags, Vec<Barrier>),
    /// `vkCmdSetEvent2`.
    SetEvent(vk::Event, Vec<Barrier>),
    /// One event of a `vkCmdWaitEvents2`.
    WaitEvent(vk::Event, Vec<Barrier>),
    /// `vkCmdResetEvent2`.
    ResetEvent(vk::Event),
    /// `vkCmdBeginRendering`.
    BeginRendering(Box<Rendering>),
    /// `vkCmdEndRendering`.
    EndRendering,
    /// `vkCmdClearAttachments`.
    ClearAttachment(AttachmentClear),
    /// One command buffer of a `vkCmdExecuteCommands`. Its commands follow.
    Execute(vk::CommandBuffer),
    /// `vkCmdSetRenderingAttachmentLocationsKHR`.
    AttachmentLocations(Vec<u32>),
    /// `vkCmdSetRenderingInputAttachmentIndicesKHR`: colours, depth, stencil.
    InputAttachmentIndices(Vec<u32>, Option<u32>, Option<u32>),
    /// `vkCmdSetViewport`.
    Viewports(Vec<vk::Viewport>),
    /// `vkCmdSetScissor`.
    Scissors(Vec<vk::Rect2D>),
    /// One range of a clear, fill, update, copy or blit: command name, source, destination.
    Transfer(&'static str, Option<Region>, Region),
    /// `vkCmdWriteTimestamp2`, with the query.
    Timestamp(vk::QueryPool, u32),
    /// `vkCmdResetQueryPool`, with the queries.
    ResetQueries(vk::QueryPool, std::ops::Range<u32>),
    /// `vkCmdBeginDebugUtilsLabelEXT`.
    BeginLabel(String),
    /// `vkCmdEndDebugUtilsLabelEXT`.
    EndLabel,
    /// `vkCmdInsertDebugUtilsLabelEXT`.
    InsertLabel(String),
    /// A draw or dispatch that a test described.
    Accesses(Vec<Access>),
}

/// A semaphore wait or signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SemaphoreUse {
    /// The semaphore.
    pub semaphore: vk::Semaphore,
    /// The value, which binary semaphores ignore.
    pub value: u64,
    /// The stage mask.
    pub stages: vk::PipelineStageFlags2,
}

/// One `VkSubmitInfo2`.
#[derive(Clone, Debug)]
pub struct Submission {
    /// The queue.
    pub queue: vk::Queue,
    /// The family of the queue.
    pub family: u32,
    /// The waits.
    pub waits: Vec<SemaphoreUse>,
    /// The number of command buffers.
    pub command_buffers: usize,
    /// The commands of all its command buffers, in order.
    pub commands: Vec<Command>,
    /// The signals.
    pub signals: Vec<SemaphoreUse>,
}
