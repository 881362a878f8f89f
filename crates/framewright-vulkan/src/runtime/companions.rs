//! Layers above the runtime whose Vulkan objects live by its frames.

use std::sync::Arc;

use super::Runtime;
use crate::error::Result;
use crate::ticket::RuntimeId;

/// Owns Vulkan objects that passes use, such as pipelines, and is told when they can go. See
/// [`Runtime::attach`].
pub trait Companion: Send + Sync {
    /// The frame with the number `frame` is about to be recorded, and those up to `complete` are
    /// done with on the GPU. Frames count from 1. If recording fails, the next has the same number.
    fn before_recording(&self, frame: u64, complete: u64);

    /// A number that changes, to one that it has not been, whenever its passes would record other
    /// commands for the same [data](crate::PassBuilder::data). All commands that are kept are then
    /// recorded anew. It is asked for after each call of `before_recording`.
    fn revision(&self) -> u64 {
        0
    }

    /// No frame uses its objects any more, and none will. This is the last call, and the device is
    /// still alive.
    fn destroy(&self);
}

#[derive(Default)]
pub(super) struct Companions {
    attached: Vec<Attached>,
    /// Counts the changes of their revisions.
    pub revision: u64,
}

struct Attached {
    companion: Arc<dyn Companion>,
    /// The last frame at whose start something else held it too.
    last_shared: u64,
    revision: u64,
}

impl Companions {
    #[inline]
    pub fn before_recording(&mut self, frame: u64, complete: u64) {
        self.attached.retain_mut(|Attached { companion, last_shared, revision }| {
            if Arc::get_mut(companion).is_none() {
                *last_shared = frame;
            }
            let is_needed = *last_shared > complete;
            if is_needed {
                companion.before_recording(frame, complete);
                let before = std::mem::replace(revision, companion.revision());
                self.revision += u64::from(*revision != before);
            } else {
                companion.destroy();
            }
            is_needed
        });
    }

    pub fn destroy(&mut self) {
        for attached in self.attached.drain(..) {
            attached.companion.destroy();
        }
    }
}

impl Runtime {
    /// Has `make` make a companion, and keeps that informed. It is destroyed with the runtime, or
    /// once nothing else holds it and the frames that may have used it are complete.
    ///
    /// # Errors
    /// If the runtime has been destroyed. `make` is not called then.
    pub fn attach<T: Companion + 'static>(
        &mut self,
        make: impl FnOnce(RuntimeId) -> Arc<T>,
    ) -> Result<Arc<T>> {
        let companion = make(self.device.live()?.runtime);
        let attached = Attached { companion: companion.clone(), last_shared: 0, revision: 0 };
        self.companions.attached.push(attached);
        Ok(companion)
    }

    /// What tells it from every other runtime; see [`Pass::runtime_id`](crate::Pass::runtime_id).
    pub fn id(&self) -> RuntimeId {
        self.device.gpu.runtime
    }

    /// The device that it was made for. Below Vulkan 1.3, methods such as `cmd_pipeline_barrier2`
    /// call the commands of the extensions that are enabled.
    pub fn device(&self) -> &ash::Device {
        &self.device.gpu.device
    }
}
