//! How tests describe the work of shaders, and the contents that it reads and writes.

use ash::vk;

/// Why contents are undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Nothing has been written yet.
    NeverWritten,
    /// A transition from `UNDEFINED`.
    Discarded,
    /// A `DONT_CARE` load or store, or a `NONE` store after a write.
    DontCare,
    /// A write through another resource in the same memory.
    Aliased,
    /// A use by another queue family without an ownership transfer.
    Ownership,
}

/// What a subresource or a byte holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Nothing that may be relied on.
    Undefined(Loss),
    /// The bits of a clear value. Depth, stencil and buffer fills use the first word only.
    Cleared([u32; 4]),
    /// What a test wrote.
    Tag(u64),
    /// Data without one tag: an update, a write that gave none, or a copy of several.
    Untagged,
}

/// What a read must find.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Expect {
    /// The contents may be undefined.
    #[default]
    Anything,
    /// Anything but undefined contents.
    Defined,
    /// Any clear value.
    Cleared,
    /// This tag.
    Tag(u64),
}

impl Expect {
    pub(crate) fn accepts(self, content: Content) -> bool {
        match self {
            Self::Anything => true,
            Self::Defined => !matches!(content, Content::Undefined(_)),
            Self::Cleared => matches!(content, Content::Cleared(_)),
            Self::Tag(tag) => content == Content::Tag(tag),
        }
    }
}

impl From<u64> for Expect {
    fn from(tag: u64) -> Self {
        Self::Tag(tag)
    }
}

/// What an [`Access`] touches.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// The subresources of a view, and the layout that its descriptor claims.
    View(vk::ImageView, vk::ImageLayout),
    /// Subresources of an image, and the layout claimed.
    Image(vk::Image, vk::ImageSubresourceRange, vk::ImageLayout),
    /// A buffer, an offset, and a size that may be `WHOLE_SIZE`.
    Buffer(vk::Buffer, u64, u64),
    /// The colour attachment at this index of `pColorAttachments`.
    Color(u32),
    /// The depth attachment.
    Depth,
    /// The stencil attachment.
    Stencil,
}

/// One memory access of a draw or dispatch. Its access flags say whether it reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What is accessed.
    pub target: Target,
    /// The stages. The access happens in each of them that can perform it.
    pub stages: vk::PipelineStageFlags2,
    /// The kinds of access.
    pub access: vk::AccessFlags2,
    /// What must be there beforehand.
    pub expect: Expect,
    /// The tag that a write leaves; without one it leaves [`Content::Untagged`].
    pub tag: Option<u64>,
    /// Whether this write may race with other writes that say the same.
    pub unordered: bool,
}

impl Access {
    /// An access that expects nothing and leaves no tag.
    pub fn new(target: Target, stages: vk::PipelineStageFlags2, access: vk::AccessFlags2) -> Self {
        Self { target, stages, access, expect: Expect::Anything, tag: None, unordered: false }
    }

    /// A draw on [`Target::Color`], [`Target::Depth`] or [`Target::Stencil`]. It reads (blends or
    /// tests) if it is given an expectation, and writes if it is given a tag.
    pub fn attachment(target: Target) -> Self {
        Self::new(target, vk::PipelineStageFlags2::NONE, vk::AccessFlags2::NONE)
    }

    /// Requires a tag or another [`Expect`] of the contents found.
    pub fn expects(self, expect: impl Into<Expect>) -> Self {
        Self { expect: expect.into(), ..self }
    }

    /// Leaves this tag.
    pub fn writes(self, tag: u64) -> Self {
        Self { tag: Some(tag), ..self }
    }

    /// Allows a race with other unordered writes. The last one submitted leaves its tag.
    pub fn unordered(self) -> Self {
        Self { unordered: true, ..self }
    }
}

/// The state of one subresource or byte after all submitted work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceState {
    /// The layout; `UNDEFINED` for buffers.
    pub layout: vk::ImageLayout,
    /// The owning family, possibly an external one. `None` if concurrent or unused.
    pub owner: Option<u32>,
    /// The family that it has been released to, until that acquires it.
    pub released_to: Option<u32>,
    /// What it holds.
    pub content: Content,
}
