//! Histories: rings of persistent resources, of which each frame writes one and reads those before.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use framewright_core::{Buffer, Graph, Image, ResourceId};

use crate::desc::{BufferDesc, ImageDesc};
use crate::memory::{Described, Key, Persistent};

/// How far back a history can reach. Its handle has room for all its keys, so that a frame can be
/// declared without the runtime.
pub(crate) const MAX_FRAMES: usize = 8;

/// [`Image`] or [`Buffer`]: what a history holds.
pub trait HistoryKind: Copy + sealed::Sealed {}

impl HistoryKind for Image {}
impl HistoryKind for Buffer {}

pub(crate) mod sealed {
    use super::*;

    pub trait Sealed {
        /// The handle of a resource of this kind.
        fn of(graph: &Graph, id: ResourceId) -> Self;

        fn allowing_undefined(self) -> Self;
    }

    impl Sealed for Image {
        fn of(graph: &Graph, id: ResourceId) -> Self {
            graph.as_image(id).expect("an image's key is no buffer's")
        }

        fn allowing_undefined(self) -> Self {
            self.maybe_undefined()
        }
    }

    impl Sealed for Buffer {
        fn of(graph: &Graph, id: ResourceId) -> Self {
            graph.as_buffer(id).expect("a buffer's key is no image's")
        }

        fn allowing_undefined(self) -> Self {
            self.maybe_undefined()
        }
    }
}

/// A history, for [`Runtime::create_history`](crate::Runtime::create_history). A bare [`ImageDesc`]
/// or [`BufferDesc`] stands for one that reaches one frame back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HistoryDesc<H = Image> {
    pub(crate) member: ImageDesc,
    pub(crate) frames: u32,
    pub(crate) max_age: u64,
    kind: PhantomData<H>,
}

impl<H> HistoryDesc<H> {
    /// A history of such images or buffers.
    pub fn new(desc: impl Into<Self>) -> Self {
        desc.into()
    }

    fn of(member: ImageDesc) -> Self {
        Self { member, frames: 1, max_age: u64::MAX, kind: PhantomData }
    }

    /// It keeps what this many frames wrote, from 1 to 8; see
    /// [`Frame::older`](crate::Frame::older).
    pub fn frames(self, frames: u32) -> Self {
        Self { frames, ..self }
    }

    /// It is [reset](crate::Frame::reset) when a frame finds its last write more than this many
    /// frames [old](crate::Pass::age). With 1, only an unbroken run of frames counts.
    pub fn max_age(self, max_age: u64) -> Self {
        Self { max_age, ..self }
    }
}

impl From<ImageDesc> for HistoryDesc<Image> {
    fn from(desc: ImageDesc) -> Self {
        Self::of(desc)
    }
}

impl From<BufferDesc> for HistoryDesc<Buffer> {
    fn from(desc: BufferDesc) -> Self {
        Self::of(ImageDesc::of(desc.0))
    }
}

/// Persistent images or buffers that each move one place back after a frame that writes the current
/// one. The oldest becomes the next current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct History<H = Image> {
    pub(crate) ring: Ring,
    pub(crate) member: Described,
    /// As it was asked for, which may be out of range.
    pub(crate) frames: u32,
    kind: PhantomData<fn() -> H>,
}

impl<H> History<H> {
    /// `add` makes one member.
    pub(crate) fn new(desc: &HistoryDesc<H>, mut add: impl FnMut(ImageDesc) -> Key) -> Self {
        let mut ring = Ring { max_age: desc.max_age, ..Ring::of_one(add(desc.member)) };
        ring.len += (desc.frames as usize).clamp(1, MAX_FRAMES);
        for key in &mut ring.keys[1..ring.len] {
            *key = add(desc.member);
        }
        Self { ring, member: Described(desc.member), frames: desc.frames, kind: PhantomData }
    }
}

/// A derived one would ask that `H` is `Hash`, which handles are not.
impl<H> Hash for History<H> {
    fn hash<S: Hasher>(&self, state: &mut S) {
        self.ring.hash(state);
    }
}

impl<H> From<History<H>> for Persistent {
    fn from(history: History<H>) -> Self {
        Self(history.ring)
    }
}

/// The newest two members of a [`History`] in one frame.
#[derive(Clone, Copy, Debug)]
pub struct HistoryHandles<H> {
    /// What the last frame to write the history wrote. It is undefined at first, and after a resize
    /// or a reset, which [`Pass::is_defined`](crate::Pass::is_defined) tells.
    pub previous: H,
    /// What this frame writes.
    pub current: H,
}

/// Those of a history of images.
pub type HistoryImages = HistoryHandles<Image>;

/// The keys of a history's members. A key stands for a place in the ring, and the resources move
/// from key to key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ring {
    keys: [Key; MAX_FRAMES + 1],
    len: usize,
    pub max_age: u64,
}

impl Ring {
    pub fn of_one(key: Key) -> Self {
        Self { keys: [key; MAX_FRAMES + 1], len: 1, max_age: u64::MAX }
    }

    /// The current one first, and then ever older ones.
    #[inline]
    pub fn keys(&self) -> &[Key] {
        &self.keys[..self.len]
    }
}
