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
    /// The newest Vulkan to use, such as `vk::API_VERSION_1_1`, to see how a program fares on older
    /// devices. With none, it is that of `FRAMEWRIGHT_API_VERSION`, such as `1.1`, or else 1.3.
    pub api_version: Option<u32>,
    /// The display that windows will be on.
    pub display: Option<RawDisplayHandle>,
}
