//! Image layouts.

use std::fmt;

/// A `VkImageLayout` number. Buffers are always `UNDEFINED`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::NoUninit)]
#[repr(transparent)]
pub struct Layout(pub i32);

macro_rules! layouts {
    ($($name:ident = $value:expr,)*) => {
        impl Layout {
            $(#[doc = concat!("Vulkan's `", stringify!($name), "` layout.")]
            pub const $name: Self = Self($value);)*

            const NAMES: &[(&str, Self)] = &[$((stringify!($name), Self::$name),)*];
        }
    };
}

layouts! {
    UNDEFINED = 0,
    GENERAL = 1,
    COLOR_ATTACHMENT_OPTIMAL = 2,
    DEPTH_STENCIL_ATTACHMENT_OPTIMAL = 3,
    DEPTH_STENCIL_READ_ONLY_OPTIMAL = 4,
    SHADER_READ_ONLY_OPTIMAL = 5,
    TRANSFER_SRC_OPTIMAL = 6,
    TRANSFER_DST_OPTIMAL = 7,
    PREINITIALIZED = 8,
    PRESENT_SRC_KHR = 1_000_001_002,
    DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL = 1_000_117_000,
    DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL = 1_000_117_001,
    RENDERING_LOCAL_READ = 1_000_232_000,
    READ_ONLY_OPTIMAL = 1_000_314_000,
    ATTACHMENT_OPTIMAL = 1_000_314_001,
}

impl Layout {
    /// Looks up Vulkan's name without `VK_IMAGE_LAYOUT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMES.iter().find(|entry| entry.1 == *self) {
            Some(entry) => f.write_str(entry.0),
            None => write!(f, "{}", self.0),
        }
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
