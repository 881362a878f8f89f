//! Executing the command buffers that are [kept](crate::reuse), and recording the new ones.

use std::ops::Range;
use std::sync::Weak;
use std::sync::atomic::{Ordering, fence};

use ash::vk;
use framewright_core::{Queue, Scope};

use super::pass::Pass;
use super::recorder::{Recorder, Target};
use crate::bound::global;
use crate::config::Labels;
use crate::error::{Called, Error};

/// Stands for commands that later frames may run again; see [`Pass::kept`](crate::Pass::kept).
#[derive(Clone, Debug)]
pub struct KeptCommands(pub(crate) Weak<()>);

impl KeptCommands {
    /// Whether the GPU is done with them, and no frame will run them again.
    #[inline]
    pub fn are_gone(&self) -> bool {
        let are_gone = self.0.strong_count() == 0;
        // The thread that dropped them had seen their last frame complete.
        fence(Ordering::Acquire);
        are_gone
    }
}

/// Some of a segment's commands, which a secondary command buffer stands for.
pub(crate) struct Replay {
    pub commands: Range<u32>,
    pub cmd: vk::CommandBuffer,
    /// It is new, and from the pool of the segment's worker.
    pub to_record: Option<KeptCommands>,
}

impl Recorder<'_> {
    /// Synchronization validation does not apply a secondary's barriers to the accesses of earlier
    /// submissions, and reports hazards with those that are not there. A barrier on everything in
    /// the primary prevents that. It would keep frames from overlapping, so it is only for the
    /// layer.
    #[cold]
    pub(super) fn follow_earlier_submissions(&self, primary: vk::CommandBuffer) {
        let everything = [global(Scope::ALL, Scope::ALL)];
        let info = vk::DependencyInfo::default().memory_barriers(&everything);
        // SAFETY: the command buffer is recording outside any rendering.
        unsafe { self.gpu.device.cmd_pipeline_barrier2(primary, &info) };
    }

    pub(super) fn replay<E: From<Error>>(
        &self,
        primary: vk::CommandBuffer,
        queue: Queue,
        Replay { commands, cmd, to_record }: &Replay,
        call: impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (device, cmd) = (&self.gpu.device, *cmd);
        if let Some(kept) = to_record {
            let inheritance = vk::CommandBufferInheritanceInfo::default();
            let info = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
            // SAFETY: it is new, and no other thread uses its pool.
            unsafe { device.begin_command_buffer(cmd, &info) }.called("vkBeginCommandBuffer")?;
            if self.observers.labels != Labels::Off {
                self.gpu.name(cmd, format_args!("Framewright {queue} kept commands {commands:?}"));
            }
            self.record_commands(Target { cmd, queue, kept: Some(kept) }, commands.clone(), call)?;
            // SAFETY: it is recording, and all that was begun in it has been ended.
            unsafe { device.end_command_buffer(cmd) }.called("vkEndCommandBuffer")?;
        }
        // SAFETY: the primary is outside any rendering and any query. The secondary is of its
        // family and not pending, and all that it names is bound to this execution too.
        unsafe { device.cmd_execute_commands(primary, &[cmd]) };
        Ok(())
    }
}
