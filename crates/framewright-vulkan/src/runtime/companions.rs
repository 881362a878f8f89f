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

    /// No frame uses its objects any more, and none will. This is the last call, and the device is
    /// still alive.
    fn destroy(&self);
}

#[derive(Default)]
pub(super) struct Companions(Vec<Attached>);

struct Attached {
    companion: Arc<dyn Companion>,
    /// The last frame at whose start something else held it too.
    last_shared: u64,
}

impl Companions {
    #[inline]
    pub fn before_recording(&mut self, frame: u64, complete: u64) {
        self.0.retain_mut(|Attached { companion, last_shared }| {
            if Arc::get_mut(companion).is_none() {
                *last_shared = frame;
            }
            let is_needed = *last_shared > complete;
            if is_needed {
                companion.before_recording(frame, complete);
            } else {
                companion.destroy();
            }
            is_needed
        });
    }

    pub fn destroy(&mut self) {
        for attached in self.0.drain(..) {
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
        self.companions.0.push(Attached { companion: companion.clone(), last_shared: 0 });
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
