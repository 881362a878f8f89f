//! Copies whose source is smaller than their target buffer.
//!
//! Such a copy keeps the rest of its target, so it is an update, where any other is an overwrite.
//! Sizes are known only once a frame is prepared, and an upload's may change in a frame that is
//! kept.

use framewright_core::*;

use super::Frame;
use crate::declaration::{Binding, Declaration};

impl<C, E> Frame<'_, C, E> {
    /// Gives the target of each ready-made copy to a buffer its true effect.
    #[inline]
    pub(crate) fn fit_short_copies(&mut self) {
        for at in 0..self.declaration.copies_to_buffers.len() {
            let [source, target] = self.declaration.copies_to_buffers[at];
            let bytes = |id| self.declaration.packed_bytes(self.graph().handle_of(id));
            let is_short = bytes(source) < bytes(target);
            let effect = if is_short { Effect::Update } else { Effect::Overwrite };
            if self.graph().uses()[target.index()].effect() != effect {
                self.declaration.edit().set_write_effect(target, effect);
            }
        }
    }
}

impl Declaration {
    /// The bytes that a copy could move for this handle.
    pub(super) fn packed_bytes(&self, handle: Handle) -> u64 {
        let resource = self.graph.resource(handle.id());
        match self.graph.part_of(&handle) {
            Part::Bytes(bytes) => match self.binding(handle.id()) {
                Some(Binding::Upload(given)) => {
                    bytes.end.min(given.len()).saturating_sub(bytes.start)
                }
                _ => bytes.end.saturating_sub(bytes.start),
            },
            Part::Texels { aspects, mips, layers } => {
                // The padding between mips is not written, so it does not count.
                let mut bytes = 0u64;
                for mip in mips.start..mips.end.min(resource.mips) {
                    let Extent { width, height, depth } = resource.extent.mip(mip);
                    let layer = resource.format.packed(aspects).volume_bytes(width, height, depth);
                    bytes = bytes.saturating_add(layer.saturating_mul(layers.len() as u64));
                }
                bytes
            }
        }
    }
}
