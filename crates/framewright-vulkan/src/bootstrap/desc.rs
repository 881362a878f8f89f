//! What is asked of a context.

use raw_window_handle::RawDisplayHandle;

/// What a [`Context`](super::Context) should have.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContextDesc {
    /// Run under the Khronos validation layer, with all of its synchronization checks.
    pub validation: bool,
    /// Enable `VK_EXT_debug_utils` even without validation, for a debugger.
    pub debug_utils: bool,
    /// Enable `VK_KHR_unified_image_layouts` where the device has it. Validation can then no longer
    /// find a wrong layout.
    pub unified_layouts: bool,
    /// The display that windows will be on.
    pub display: Option<RawDisplayHandle>,
}
