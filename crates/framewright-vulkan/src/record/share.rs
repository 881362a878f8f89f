//! Recording one raster pass on several threads, each into a secondary command buffer.

use std::ops::Range;

use ash::vk;

use super::pass::Pass;
use super::recorder::Recorder;
use crate::error::{Called, Error};

/// One of the consecutive shares of a [split](crate::PassBuilder::run_split) pass. The GPU runs
/// them in the order of their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Share {
    /// Which one it is, from 0. Calls with the same index never run at the same time.
    pub index: usize,
    /// How many there are.
    pub count: usize,
}

impl Share {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    /// Its part of a list of this length. The parts of all shares cover the list once, in order,
    /// and their lengths differ by at most one.
    #[inline]
    pub fn of(self, length: usize) -> Range<usize> {
        let (each, left_over) = (length / self.count, length % self.count);
        let start_of = |index: usize| index * each + index.min(left_over);
        start_of(self.index)..start_of(self.index + 1)
    }
}

impl Recorder<'_> {
    /// Records the share of this index of every split pass. No other thread uses its pool.
    pub fn record_shares<E: From<Error>>(
        &self,
        index: usize,
        call: impl Fn(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (gpu, bound, graph) = (self.gpu, self.bound, &self.declaration.graph);
        for &(id, area) in &self.scratch.split_passes {
            if self.skips(id) {
                continue;
            }
            let buffers = self.scratch.shares_of(id);
            let share = Share { index, count: buffers.len() };
            let cmd = buffers[index];
            let data = &self.declaration.pass_data;
            let pass = Pass { gpu, graph, bound, data, cmd, kept: None, id, area, share };
            self.begin_share(&pass)?;
            call(&pass)?;
            // SAFETY: it is recording, and the callback has ended what it began.
            unsafe { gpu.device.end_command_buffer(cmd) }.called("vkEndCommandBuffer")?;
        }
        Ok(())
    }

    fn begin_share(&self, pass: &Pass<'_>) -> Result<(), Error> {
        use vk::CommandBufferUsageFlags as Usage;
        // All flags but the one for contents must match (VUID-vkCmdExecuteCommands-flags-06026).
        let flags = self.declaration.scope_extensions.flags_of(pass.id)
            & !vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        let mut rendering = pass.rendering()?.inheritance_info().flags(flags);
        let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
        let info = vk::CommandBufferBeginInfo::default()
            .flags(Usage::ONE_TIME_SUBMIT | Usage::RENDER_PASS_CONTINUE)
            .inheritance_info(&inheritance);
        // SAFETY: its pool has been reset, and it inherits the scope that will execute it.
        unsafe { self.gpu.device.begin_command_buffer(pass.cmd, &info) }
            .called("vkBeginCommandBuffer")
    }
}
