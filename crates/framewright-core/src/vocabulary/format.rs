//! Image formats.

use std::fmt;

use super::{flags, format_table::FORMATS};

flags! {
    /// The parts of a texel that are tracked apart.
    Aspects: u8 {
        COLOR = 1,
        DEPTH = 2,
        STENCIL = 4,
    }
}

/// What a format's texels hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatClass {
    /// Colour that shaders see as floating point: normalized, scaled, sRGB or float.
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
    /// Blocks of compressed colour.
    Compressed,
    /// Depth alone.
    Depth,
    /// Stencil alone.
    Stencil,
    /// Both depth and stencil.
    DepthStencil,
}

/// A `VkFormat` number. Formats newer than Vulkan 1.0 have no name here, and count as colour.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, bytemuck::NoUninit)]
#[repr(transparent)]
pub struct Format(pub u32);

impl Format {
    /// No format.
    pub const UNDEFINED: Self = Self(0);

    /// Looks up Vulkan's name without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        FORMATS.iter().position(|row| row.0 == name).map(|row| Self(row as u32 + 1))
    }

    /// Every format that has a name.
    pub fn named() -> impl Iterator<Item = Self> {
        (1..=FORMATS.len() as u32).map(Self)
    }

    fn row(self) -> Option<&'static (&'static str, FormatClass, u8, [u8; 2])> {
        FORMATS.get((self.0 as usize).wrapping_sub(1))
    }

    /// What the texels hold.
    pub fn class(self) -> FormatClass {
        self.row().map_or(FormatClass::Float, |row| row.1)
    }

    /// The aspects that an image of this format has.
    pub fn aspects(self) -> Aspects {
        match self.class() {
            FormatClass::Depth => Aspects::DEPTH,
            FormatClass::Stencil => Aspects::STENCIL,
            FormatClass::DepthStencil => Aspects::DEPTH | Aspects::STENCIL,
            _ => Aspects::COLOR,
        }
    }

    /// Whether the two are the same, or colour formats whose texel blocks have the same size and shape.
    pub fn has_texels_of(self, other: Self) -> bool {
        let block = |format: Self| format.row().map_or((4, [1, 1]), |row| (row.2, row.3));
        self == other || (self.aspects() | other.aspects() == Aspects::COLOR && block(self) == block(other))
    }

    /// The nominal bytes of a tightly packed plane. A format with no name counts 4 a texel.
    #[inline]
    pub fn bytes(self, width: u32, height: u32) -> u64 {
        let (bytes, block) = self.row().map_or((4, [1, 1]), |row| (row.2, row.3));
        // Dividing is slow, and few formats need it.
        let blocks = |texels: u32, side: u8| u64::from(if side == 1 { texels } else { texels.div_ceil(side.into()) });
        let (across, down) = (blocks(width, block[0]), blocks(height, block[1]));
        (across * down).saturating_mul(bytes.into())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row() {
            Some(row) => f.write_str(row.0),
            None => write!(f, "{}", self.0),
        }
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
