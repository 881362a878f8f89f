//! The host's copy of a frame's uploads. Each has as much room there as its buffer has bytes.

use framewright_core::ResourceId;

use crate::declaration::{Binding, Declaration};

/// A kept frame's upload keeps up to this much room, however short it gets.
const KEPT_ROOM: usize = 256 << 10;

impl Declaration {
    /// Replaces the bytes of an upload whose room begins at `start`.
    pub(super) fn set_upload(&mut self, id: ResourceId, mut start: usize, bytes: &[u8]) {
        let room = self.graph.resource(id).size as usize;
        // With powers of two, a changing length rarely needs another plan or buffer.
        let needed = bytes.len().next_power_of_two().max(256);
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
        self.rebind(id, Binding::Upload(start..start + bytes.len()));
        if self.vacant_upload_bytes > self.uploads.len() / 2 {
            self.compact_uploads();
        }
    }

    #[cold]
    fn compact_uploads(&mut self) {
        let mut compact = Vec::with_capacity(self.uploads.len() - self.vacant_upload_bytes);
        for (id, binding) in &mut self.bindings {
            if let Binding::Upload(range) = binding {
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
