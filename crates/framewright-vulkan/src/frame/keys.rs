//! Declaring that a pass records the same as in earlier frames.

use std::hash::{Hash, Hasher};
use std::panic::Location;

use framewright_core::PassId;

use super::PassBuilder;
use crate::pass_data::DataWriter;

impl<C, E> PassBuilder<'_, '_, C, E> {
    /// Lets the runtime use the pass's commands again, and not call its callback, while `key` stays
    /// the same. All that the key's `Hash` writes is compared in full.
    ///
    /// The runtime itself watches what [`Pass`](crate::Pass) tells the callback about its
    /// resources: views, buffers and their ranges, sizes, the render area, what is defined, and
    /// ages. The key is for the rest, such as pipelines, descriptor sets, push constants, counts,
    /// and anything that goes by [`Pass::name`](crate::Pass::name) or is looked up in
    /// [`Pass::graph`](crate::Pass::graph). The pass is taken to be
    /// [worth keeping](crate::Settings::reuse_threshold) by itself, unless it says how much
    /// [work](Self::work) it has.
    ///
    /// # Safety
    /// Any two callbacks that are given equal keys at this place in the source, and agree in all
    /// that is watched, record the same commands, and later frames may run them again.
    ///
    /// The key also changes whenever something other than the frame's resources makes those
    /// commands invalid: when an object that they name is destroyed, even if its successor has the
    /// same handle, or when a descriptor that is not update-after-bind is written. A key that has
    /// become invalid in this way is never given again.
    ///
    /// The commands are valid in a secondary command buffer, so they begin no `VkRenderPass` and
    /// execute no other secondary. They need no state from earlier passes, and leave none that
    /// later passes need.
    #[inline]
    #[track_caller]
    pub unsafe fn keyed(self, key: impl Hash) -> Self {
        self.with_key(key, u32::MAX)
    }

    /// Says how many draws, dispatches and transfers a pass records that has been given a
    /// [key](Self::keyed). Light passes are then kept only together with their neighbours.
    #[inline]
    pub fn work(mut self, commands: u32) -> Self {
        let pass = self.handle().id;
        let all = &mut self.frame.declaration.pass_data;
        if all.work_of(pass).is_some() {
            all.vouch(pass, commands);
        }
        self
    }

    /// The caller's place in the source is part of the key, since two different passes that are
    /// declared alike share a plan.
    #[inline]
    #[track_caller]
    pub(super) fn with_key(mut self, key: impl Hash, work: u32) -> Self {
        let pass = self.handle().id;
        let all = &mut self.frame.declaration.pass_data;
        all.vouch(pass, work);
        let mut writer = all.key_writer(pass);
        writer.write_usize(std::ptr::from_ref(Location::caller()).addr());
        key.hash(&mut writer);
        drop(writer);
        self
    }

    /// Keeps bytes in the frame for the pass's callback to [read](crate::Pass::data), without
    /// allocating. This is for layers whose passes are data: what the callback plays back is then
    /// also what the runtime compares with earlier frames.
    ///
    /// # Safety
    /// The callback expects all that is written, so no other layer is declaring this pass.
    #[inline]
    pub unsafe fn data(&mut self) -> DataWriter<'_> {
        let declaration = &mut **self.frame.declaration;
        let pass = PassId(declaration.graph.passes().len() as u32 - 1);
        declaration.pass_data.writer(&declaration.graph, pass)
    }
}
