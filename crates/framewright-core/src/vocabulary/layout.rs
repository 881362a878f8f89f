//! Image layouts.

use std::fmt;

use super::Aspects;

/// A `VkImageLayout` number. Buffers are always `UNDEFINED`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::NoUninit)]
#[repr(transparent)]
pub struct Layout(pub i32);

macro_rules! layouts {
    ($($name:ident = $value:literal $(from [$($extension:literal),*])?,)*) => {
        impl Layout {
            $(#[doc = concat!("Vulkan's `", stringify!($name), "` layout.")]
            pub const $name: Self = Self($value);)*

            /// Each layout with its name, and the extensions that each bring it.
            pub(in crate::vocabulary) const ROWS: &[(Self, &str, &[&str])] =
                &[$((Self::$name, stringify!($name), &[$($($extension),*)?]),)*];
        }
    };
}
pub(super) use layouts;

impl Layout {
    /// Looks up Vulkan's name without `VK_IMAGE_LAYOUT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ROWS.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// Every layout that has a name.
    pub fn named() -> impl Iterator<Item = Self> {
        Self::ROWS.iter().map(|row| row.0)
    }

    /// The extensions that each bring the layout; none if every runtime's device has it.
    pub fn extensions(self) -> &'static [&'static str] {
        Self::ROWS.iter().find(|row| row.0 == self).map_or(&[], |row| row.2)
    }

    /// Whether an image can only start out in it, and never be put into it.
    pub(crate) fn is_initial(self) -> bool {
        matches!(self, Self::UNDEFINED | Self::PREINITIALIZED | Self::ZERO_INITIALIZED_EXT)
    }

    /// Whether an image with these aspects can be in it. Barriers name all of an image's aspects,
    /// so the layouts for depth or stencil alone don't suit an image that has both.
    pub(crate) fn suits(self, aspects: Aspects) -> bool {
        match self {
            Self::COLOR_ATTACHMENT_OPTIMAL => aspects == Aspects::COLOR,
            Self::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
            | Self::DEPTH_STENCIL_READ_ONLY_OPTIMAL
            | Self::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL
            | Self::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => aspects != Aspects::COLOR,
            Self::DEPTH_ATTACHMENT_OPTIMAL | Self::DEPTH_READ_ONLY_OPTIMAL => {
                aspects == Aspects::DEPTH
            }
            Self::STENCIL_ATTACHMENT_OPTIMAL | Self::STENCIL_READ_ONLY_OPTIMAL => {
                aspects == Aspects::STENCIL
            }
            _ => true,
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::ROWS.iter().find(|row| row.0 == *self) {
            Some(row) => f.write_str(row.1),
            None => write!(f, "{}", self.0),
        }
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
