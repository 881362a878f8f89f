//! The runtime's hold on the engine's device.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::gpu::Gpu;

/// It stays the same from the runtime's making until its destruction.
pub(crate) struct DeviceHold {
    pub(super) gpu: Arc<Gpu>,
    /// Shared with all that calls the device by itself: plan requests and pipeline stores.
    pub loan: Arc<()>,
    pub(super) destroyed: bool,
}

impl DeviceHold {
    pub(super) fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, loan: Arc::new(()), destroyed: false }
    }

    /// The device, which need not outlive [`Runtime::destroy`](super::Runtime::destroy).
    #[inline]
    pub fn live(&self) -> Result<&Arc<Gpu>> {
        if self.destroyed {
            Err(Error::Misuse("the runtime has been destroyed"))
        } else {
            Ok(&self.gpu)
        }
    }
}
