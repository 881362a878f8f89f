//! Bringing persistent resources and histories into a frame.

use framewright_core::*;

use super::Frame;
use crate::desc::ImageDesc;
use crate::history::sealed::Sealed;
use crate::history::{History, HistoryHandles, HistoryKind, MAX_FRAMES};
use crate::memory::{Persistent, PersistentBuffer, PersistentImage};

impl<C, E> Frame<'_, C, E> {
    /// Brings in a persistent image, in the state in which the last frame left it. Bringing it in
    /// again gives the same handle, with the first name and the first viewport's size.
    #[inline]
    pub fn persistent_image(&mut self, name: &str, image: PersistentImage) -> Image {
        let id = self.declaration.bring_in(name, image.0, &image.1.0);
        Image::of(self.graph(), id)
    }

    /// Brings in a persistent buffer, likewise.
    #[inline]
    pub fn persistent_buffer(&mut self, name: &str, buffer: PersistentBuffer) -> Buffer {
        let desc = ImageDesc::of(Resource::buffer(buffer.1));
        let id = self.declaration.bring_in(name, buffer.0, &desc);
        Buffer::of(self.graph(), id)
    }

    /// Brings in the newest two members of a history, likewise, under the two names given.
    pub fn history<H: HistoryKind>(
        &mut self,
        [previous, current]: [&str; 2],
        history: History<H>,
    ) -> HistoryHandles<H> {
        let previous = self.older(previous, history, 1);
        let id = self.declaration.bring_in(current, history.ring.keys()[0], &history.member.0);
        HistoryHandles { previous, current: H::of(self.graph(), id) }
    }

    /// Brings in what a history was given this many writes ago, from 1, which is its `previous`, to
    /// its [`frames`](crate::HistoryDesc::frames). It too is undefined until there is such a write.
    pub fn older<H: HistoryKind>(&mut self, name: &str, history: History<H>, writes_ago: u32) -> H {
        let declaration = &mut **self.declaration;
        let keys = history.ring.keys();
        if keys.iter().all(|&key| declaration.find_persistent(key).is_none()) {
            declaration.histories.push(history.ring);
        }
        let place = (writes_ago as usize).clamp(1, keys.len() - 1);
        let id = declaration.bring_in(name, keys[place], &history.member.0);
        if !(1..=MAX_FRAMES).contains(&(history.frames as usize)) {
            let why =
                "a history keeps from 1 to 8 frames; for more, keep them in an image's layers";
            declaration.edit().misused(None, Some(id), Problem::BadDescription { why });
        } else if place != writes_ago as usize {
            let why = "its history does not keep that frame; count from 1, and give the history \
                       enough `frames`";
            declaration.edit().misused(None, Some(id), Problem::BadDescription { why });
        }
        H::of(self.graph(), id).allowing_undefined()
    }

    /// Puts a history in the place of some imports of a [ready graph](crate::Runtime::frame_from):
    /// its current member in that of the first, and ever older ones in those of the rest. The frame
    /// must not have the history yet.
    pub fn rebind_history<H: HistoryKind + Into<Handle>>(
        &mut self,
        imports: &[H],
        history: History<H>,
    ) {
        let keys = history.ring.keys();
        let is_new = keys.iter().all(|&key| self.declaration.find_persistent(key).is_none());
        for (place, &import) in imports.iter().enumerate() {
            let Some(id) = self.own_import(import.into()) else { return };
            let why = if !is_new {
                "its history is in the frame already; share those handles"
            } else if place >= keys.len() {
                "its history does not keep that frame; give the history enough `frames`"
            } else if self.graph().resource(id).traits.gated {
                "it waits for a semaphore, which a member of a history can't"
            } else {
                if place == 0 {
                    self.declaration.histories.push(history.ring);
                }
                self.declaration.bring_in_as(id, keys[place], &history.member.0);
                continue;
            };
            return self.declaration.edit().misused(
                None,
                Some(id),
                Problem::BadDescription { why },
            );
        }
    }

    /// Says that a persistent resource or a history is kept only for the sake of this frame's other
    /// results. If no pass that leads to one of those uses it, the passes that write it are culled,
    /// and it stays as it was. A history then grows [old](crate::Pass::age).
    pub fn cullable(&mut self, resource: impl Into<Persistent>) {
        self.declaration.graph.forget_plan();
        self.declaration.cullable.push(resource.into().0);
    }

    /// Makes a persistent resource, or all of a history, undefined from the start of this frame, as
    /// for a camera cut. The frame need not bring it in.
    ///
    /// This happens once, when the frame is next prepared, and holds even if the frame then fails
    /// or is abandoned.
    pub fn reset(&mut self, resource: impl Into<Persistent>) {
        self.declaration.resets.extend_from_slice(resource.into().0.keys());
    }
}
