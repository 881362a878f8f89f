//! Telling the engine of views and buffers as they come and go.

use ash::vk::{self, Handle};

use crate::HashMap;
use crate::idle::{Tick, trim_list};

/// A view or an address has come or gone. An engine with bindless descriptors can give each a
/// slot when it comes, and recycle the slot when it has retired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// A view now exists.
    ViewCreated {
        /// The view.
        view: vk::ImageView,
        /// Its image.
        image: vk::Image,
        /// What it may be used for.
        usage: vk::ImageUsageFlags,
    },
    /// The GPU is done with a view, and it is destroyed.
    ViewRetired(vk::ImageView),
    /// A buffer now exists; its address is 0 unless it has that usage.
    BufferCreated(vk::Buffer, vk::DeviceAddress),
    /// The GPU is done with a buffer, and it is destroyed.
    BufferRetired(vk::Buffer),
}

impl Notice {
    fn subject(self) -> (vk::ObjectType, u64) {
        match self {
            Self::ViewCreated { view, .. } | Self::ViewRetired(view) => {
                (vk::ImageView::TYPE, view.as_raw())
            }
            Self::BufferCreated(buffer, _) | Self::BufferRetired(buffer) => {
                (vk::Buffer::TYPE, buffer.as_raw())
            }
        }
    }

    fn is_creation(self) -> bool {
        matches!(self, Self::ViewCreated { .. } | Self::BufferCreated(..))
    }
}

/// The notices that the engine has not taken, oldest first.
pub(super) struct Notices {
    untaken: Vec<Notice>,
    last_taken: Tick,
    /// How many of them have been searched for pairs.
    searched: usize,
}

impl Notices {
    pub fn new(now: Tick) -> Self {
        Self { untaken: Vec::new(), last_taken: now, searched: 0 }
    }

    pub fn push(&mut self, notice: Notice) {
        self.untaken.push(notice);
    }

    pub fn take(&mut self, now: Tick) -> impl Iterator<Item = Notice> {
        self.last_taken = now;
        self.searched = 0;
        self.untaken.drain(..)
    }

    /// If the engine has not asked since `cutoff`, forgets all that came and went unheard of. What
    /// is left is bounded by the objects that exist now or did when it last asked.
    pub fn evict_before(&mut self, cutoff: Tick) {
        if self.last_taken < cutoff && self.searched < self.untaken.len() {
            self.drop_pairs();
            self.searched = self.untaken.len();
        }
        trim_list(&mut self.untaken);
    }

    fn drop_pairs(&mut self) {
        let mut created_at = HashMap::default();
        let mut kept = Vec::with_capacity(self.untaken.len());
        for notice in self.untaken.drain(..) {
            if notice.is_creation() {
                created_at.insert(notice.subject(), kept.len());
                kept.push(Some(notice));
            } else if let Some(index) = created_at.remove(&notice.subject()) {
                kept[index] = None;
            } else {
                kept.push(Some(notice));
            }
        }
        self.untaken.extend(kept.into_iter().flatten());
    }
}
