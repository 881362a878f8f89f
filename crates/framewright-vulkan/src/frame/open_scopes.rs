//! Declaring a raster pass that is split, takes secondary command buffers, or extends its scope.

use std::ptr::NonNull;

use ash::vk::{self, RenderingFlags};
use framewright_core::{Contents, PassHandle};

use super::PassBuilder;
use crate::record::Pass;
use crate::scope_extensions::Chain;

impl<'a, C, E> PassBuilder<'_, 'a, C, E> {
    /// Sets what a heavy raster pass records. If the frame is recorded
    /// [in parallel](crate::Prepared::in_parallel), each job calls this for its own
    /// [share](Pass::share) of the draws, with a command buffer that has no state set. Otherwise it
    /// is called once, for all of them. The pass has a rendering scope to itself.
    pub fn run_split(
        self,
        callback: impl Fn(&Pass<'_>, &C) -> Result<(), E> + Send + Sync + 'a,
    ) -> PassHandle {
        self.with(|pass| pass.settings().contents = Contents::Split).run_anywhere(callback)
    }

    /// Begins rendering for the engine's own secondary command buffers, which the callback
    /// executes. The pass has a scope to itself, with just the attachments that it declares, so
    /// they can be recorded ahead.
    ///
    /// # Safety
    /// The callback records nothing but `vkCmdExecuteCommands` into [`Pass::cmd`]. The secondaries
    /// [inherit](crate::RenderingLayout::inheritance_info) the pass's attachments and its
    /// [flags](Self::rendering_flags), and live until the frame is complete.
    pub unsafe fn secondaries(self) -> Self {
        self.with(|pass| pass.settings().contents = Contents::Secondaries)
            .add_to_scope(RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS, None)
    }

    /// Begins rendering with these flags too. The pass has a scope to itself. The flags for
    /// suspending, resuming and secondary command buffers make the frame fail.
    ///
    /// # Safety
    /// The device has what the flags need, and they are valid with the pass's attachments,
    /// pipelines and commands.
    pub unsafe fn rendering_flags(self, flags: RenderingFlags) -> Self {
        if flags.intersects(RenderingFlags::SUSPENDING | RenderingFlags::RESUMING) {
            let why = "its rendering can't be suspended or resumed; use `run_split` to record it \
                       in several command buffers";
            return self.reject(why.into());
        }
        if flags.contains(RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS) {
            let why = "its rendering flags ask for secondary command buffers; use `secondaries`";
            return self.reject(why.into());
        }
        self.with(|pass| pass.settings().extended = true).add_to_scope(flags, None)
    }

    /// Chains `next`, and all that it leads to, into the pass's `VkRenderingInfo`. The pass has a
    /// scope to itself.
    ///
    /// # Safety
    /// As for [`rendering_flags`](Self::rendering_flags). Besides, no structure is of a type that
    /// the runtime chains for this pass, or makes the device touch a resource that the pass does
    /// not declare. The thread that records the pass may read and write the whole chain, which no
    /// other pass shares. If the pass is [split](Self::run_split), its secondary command buffers
    /// need inherit nothing from it.
    pub unsafe fn rendering_next(self, next: &'a mut impl vk::ExtendsRenderingInfo) -> Self {
        let chain = NonNull::from(next).cast();
        self.with(|pass| pass.settings().extended = true)
            .add_to_scope(RenderingFlags::empty(), Some(chain))
    }

    fn add_to_scope(mut self, flags: RenderingFlags, chain: Option<Chain>) -> Self {
        let pass = self.handle().id;
        self.frame.declaration.scope_extensions.add(pass, flags, chain);
        self
    }
}
