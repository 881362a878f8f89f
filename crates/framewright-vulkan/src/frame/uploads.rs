//! Declaring uploads, and the host's copy of their bytes. Each has as much room there as the plan
//! knows it to have bytes.

use framewright_core::{Buffer, Layout, Life, Problem, Resource, ResourceId, State};

use super::Frame;
use crate::declaration::{Binding, Declaration, Upload};

/// A kept frame's upload keeps up to this much room, however short it gets.
const KEPT_ROOM: usize = 256 << 10;

/// With powers of two, a changing length rarely needs another plan or page.
fn room_for(len: u64) -> u64 {
    len.checked_next_power_of_two().unwrap_or(len).max(256)
}

impl<C, E> Frame<'_, C, E> {
    /// Declares a buffer that holds a copy of `bytes`, for passes on any queue to read in any way.
    ///
    /// Uploads share a few Vulkan buffers, so heed [`offset`](crate::BufferSlice::offset). That is
    /// aligned for all that the frame's passes declare.
    pub fn upload(&mut self, name: &str, bytes: &[u8]) -> Buffer {
        let buffer = self.blank_upload(name, 0);
        self.set_upload(buffer, bytes);
        buffer
    }

    /// Declares an upload of `len` zeros, to fill in place once views and addresses are known, with
    /// [`Prepared::fill`](crate::Prepared::fill) or [`Pass::fill`](crate::Pass::fill).
    pub fn blank_upload(&mut self, name: &str, len: u64) -> Buffer {
        // The rest of the description follows when the frame is prepared.
        let resource = Resource { life: Life::Tracked, ..Resource::buffer(room_for(len)) };
        let buffer = self.declaration.edit().buffer(name, resource);
        self.declaration.edit().enters(buffer, State::idle(Layout::UNDEFINED));
        self.declaration.bind(buffer.id(), Binding::Upload(Upload::Blank(len)));
        buffer
    }

    /// Replaces an upload's bytes, in a frame that is kept.
    pub fn set_upload(&mut self, upload: Buffer, bytes: &[u8]) {
        let declaration = &mut **self.declaration;
        let Some(id) = declaration.graph.own(&upload.into(), None) else { return };
        match declaration.binding(id) {
            Some(Binding::Upload(Upload::Copied(old))) => {
                let room = declaration.graph.resource(id).size as usize;
                declaration.set_upload(id, old.start, room, bytes);
            }
            Some(Binding::Upload(Upload::Blank(_))) => declaration.set_upload(id, 0, 0, bytes),
            _ => {
                let why = "it is not an upload";
                declaration.edit().misused(None, Some(id), Problem::BadState { why });
            }
        }
    }
}

impl Declaration {
    /// Replaces the bytes of an upload that has `room` bytes from `start` on.
    fn set_upload(&mut self, id: ResourceId, mut start: usize, room: usize, bytes: &[u8]) {
        let needed = room_for(bytes.len() as u64) as usize;
        if needed > room {
            self.vacant_upload_bytes += room;
            start = self.uploads.len();
            self.uploads.resize(start + needed, 0);
            self.edit().resource_mut(id).size = needed as u64;
        } else if room > KEPT_ROOM && needed <= room / 4 {
            self.vacant_upload_bytes += room - needed;
            self.edit().resource_mut(id).size = needed as u64;
        }
        self.uploads[start..start + bytes.len()].copy_from_slice(bytes);
        self.rebind(id, Binding::Upload(Upload::Copied(start..start + bytes.len())));
        if self.vacant_upload_bytes > self.uploads.len() / 2 {
            self.compact_uploads();
        }
    }

    #[cold]
    fn compact_uploads(&mut self) {
        let mut compact = Vec::with_capacity(self.uploads.len() - self.vacant_upload_bytes);
        for (id, binding) in &mut self.bindings {
            if let Binding::Upload(Upload::Copied(range)) = binding {
                let start = compact.len();
                compact.extend_from_slice(&self.uploads[range.clone()]);
                *range = start..compact.len();
                compact.resize(start + self.graph.resource(*id).size as usize, 0);
            }
        }
        self.uploads = compact;
        self.vacant_upload_bytes = 0;
    }
}
