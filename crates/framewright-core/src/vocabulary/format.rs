//! Image formats.

use std::fmt;

use super::flags;
use super::registry::formats::FORMATS;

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
    /// Video colour, which can be seen only through a sampler's YCbCr conversion.
    Ycbcr,
    /// Depth alone.
    Depth,
    /// Stencil alone.
    Stencil,
    /// Both depth and stencil.
    DepthStencil,
    /// The format is `UNDEFINED`, or newer than this crate's tables.
    Unknown,
}

/// One plane of a multi-planar format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plane {
    /// The format whose texels it has.
    pub format: Format,
    /// How many times narrower and lower it is than the image.
    pub divisors: [u8; 2],
}

/// The number of the format that differs from a row's in its encoding alone.
#[derive(Clone, Copy)]
pub(super) enum Twin {
    None,
    Srgb(u32),
    Unorm(u32),
}

/// What the registry says of one format.
pub(super) struct Row {
    pub format: Format,
    name: &'static str,
    class: FormatClass,
    block_bytes: u8,
    block_extent: [u8; 3],
    components: u8,
    /// Of the widest component; 0 if they are compressed.
    component_bits: u8,
    pub compatibility_class: &'static str,
    /// Its number among the formats of its compatibility class.
    pub member: u8,
    pub twin: Twin,
    planes: &'static [Plane],
    extensions: &'static [&'static str],
}

impl Row {
    pub const fn new(number: u32, name: &'static str, class: FormatClass) -> Self {
        Self {
            format: Format(number),
            name,
            class,
            block_bytes: 0,
            block_extent: [1; 3],
            components: 0,
            component_bits: 0,
            compatibility_class: "",
            member: 0,
            twin: Twin::None,
            planes: &[],
            extensions: &[],
        }
    }

    pub const fn block(self, block_bytes: u8, block_extent: [u8; 3]) -> Self {
        Self { block_bytes, block_extent, ..self }
    }

    pub const fn components(self, components: u8, component_bits: u8) -> Self {
        Self { components, component_bits, ..self }
    }

    pub const fn member(self, compatibility_class: &'static str, member: u8) -> Self {
        Self { compatibility_class, member, ..self }
    }

    pub const fn twin(self, twin: Twin) -> Self {
        Self { twin, ..self }
    }

    pub const fn planes(self, planes: &'static [Plane]) -> Self {
        Self { planes, ..self }
    }

    pub const fn extensions(self, extensions: &'static [&'static str]) -> Self {
        Self { extensions, ..self }
    }
}

static UNKNOWN: Row = Row::new(0, "", FormatClass::Unknown);

/// By number: the classes of the formats of Vulkan 1.0, which every use of an image asks for.
static FIRST_CLASSES: [FormatClass; 185] = {
    let mut classes = [FormatClass::Unknown; 185];
    let mut number = 1;
    while number < classes.len() {
        assert!(FORMATS[number - 1].format.0 as usize == number);
        classes[number] = FORMATS[number - 1].class;
        number += 1;
    }
    classes
};

/// A `VkFormat` number.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, bytemuck::NoUninit)]
#[repr(transparent)]
pub struct Format(pub u32);

impl Format {
    /// No format.
    pub const UNDEFINED: Self = Self(0);

    /// Looks up Vulkan's name without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        FORMATS.iter().find(|row| row.name == name).map(|row| row.format)
    }

    /// Every format that has a name.
    pub fn named() -> impl Iterator<Item = Self> {
        FORMATS.iter().map(|row| row.format)
    }

    #[inline]
    pub(super) fn row(self) -> &'static Row {
        // The formats of Vulkan 1.0 are numbered from 1, with no gaps.
        match FORMATS.get((self.0 as usize).wrapping_sub(1)) {
            Some(row) if row.format == self => row,
            _ if self == Self::UNDEFINED => &UNKNOWN,
            _ => self.newer_row(),
        }
    }

    #[cold]
    fn newer_row(self) -> &'static Row {
        FORMATS
            .binary_search_by_key(&self.0, |row| row.format.0)
            .map_or(&UNKNOWN, |index| &FORMATS[index])
    }

    /// What the texels hold.
    #[inline]
    pub fn class(self) -> FormatClass {
        match FIRST_CLASSES.get(self.0 as usize) {
            Some(&class) => class,
            None => self.newer_row().class,
        }
    }

    /// The aspects that an image of this format has. The planes of a YCbCr image count as one.
    #[inline]
    pub fn aspects(self) -> Aspects {
        match self.class() {
            FormatClass::Depth => Aspects::DEPTH,
            FormatClass::Stencil => Aspects::STENCIL,
            FormatClass::DepthStencil => Aspects::DEPTH | Aspects::STENCIL,
            _ => Aspects::COLOR,
        }
    }

    /// The extensions that each bring the format; none if Vulkan 1.1 has it.
    pub fn extensions(self) -> &'static [&'static str] {
        self.row().extensions
    }

    /// The bytes of a texel block; 0 if the format is unknown.
    pub fn block_bytes(self) -> u64 {
        self.row().block_bytes.into()
    }

    /// The width, height and depth of a texel block.
    pub fn block_extent(self) -> [u32; 3] {
        self.row().block_extent.map(u32::from)
    }

    /// The bits of the widest component; 0 for a compressed format.
    pub fn component_bits(self) -> u32 {
        self.row().component_bits.into()
    }

    /// The planes of a multi-planar format; none for any other.
    pub fn planes(self) -> &'static [Plane] {
        self.row().planes
    }

    /// The name of its compatibility class, such as `32-bit` or `BC3`.
    pub fn compatibility_class(self) -> &'static str {
        self.row().compatibility_class
    }

    /// Whether an image of the one format can be viewed as the other.
    pub fn is_compatible_with(self, other: Self) -> bool {
        self.class() != FormatClass::Unknown
            && self.compatibility_class() == other.compatibility_class()
    }

    /// Whether a clear command can fill an image of this format.
    pub fn can_be_cleared(self) -> bool {
        let row = self.row();
        // A clear value has 128 bits.
        let too_wide = row.component_bits == 64 && row.components > 2;
        !too_wide
            && !matches!(
                row.class,
                FormatClass::Compressed | FormatClass::Ycbcr | FormatClass::Unknown
            )
    }

    /// The format of one aspect's texels in a buffer.
    pub fn packed(self, aspect: Aspects) -> Self {
        const D16_UNORM: Format = Format(124);
        const X8_D24_UNORM_PACK32: Format = Format(125);
        const D32_SFLOAT: Format = Format(126);
        const S8_UINT: Format = Format(127);
        match (self.class(), self.component_bits()) {
            (FormatClass::DepthStencil, _) if aspect == Aspects::STENCIL => S8_UINT,
            (FormatClass::DepthStencil, 16) => D16_UNORM,
            (FormatClass::DepthStencil, 24) => X8_D24_UNORM_PACK32,
            (FormatClass::DepthStencil, _) => D32_SFLOAT,
            _ => self,
        }
    }

    /// The bytes of so many tightly packed texels, with all their planes. Depth with stencil is
    /// padded to a power of two, as devices store it. Saturates.
    #[inline(always)]
    pub fn bytes(self, width: u32, height: u32) -> u64 {
        let row = self.row();
        if !row.planes.is_empty() {
            return self.planar_bytes(width, height);
        }
        let padded = row.class == FormatClass::DepthStencil;
        let block_bytes =
            if padded { row.block_bytes.next_power_of_two() } else { row.block_bytes };
        // Dividing is slow, and few formats need it.
        let blocks = |texels: u32, side: u8| {
            u64::from(if side == 1 { texels } else { texels.div_ceil(side.into()) })
        };
        (blocks(width, row.block_extent[0]) * blocks(height, row.block_extent[1]))
            .saturating_mul(block_bytes.into())
    }

    #[cold]
    fn planar_bytes(self, width: u32, height: u32) -> u64 {
        let mut bytes = 0u64;
        for Plane { format, divisors } in self.planes() {
            let plane = format
                .bytes(width.div_ceil(divisors[0].into()), height.div_ceil(divisors[1].into()));
            bytes = bytes.saturating_add(plane);
        }
        bytes
    }

    /// As [`Format::bytes`], for a volume.
    #[inline(always)]
    pub fn volume_bytes(self, width: u32, height: u32, depth: u32) -> u64 {
        let slabs = if depth == 1 { 1 } else { depth.div_ceil(self.block_extent()[2]) };
        self.bytes(width, height).saturating_mul(slabs.into())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class() {
            FormatClass::Unknown => write!(f, "{}", self.0),
            _ => f.write_str(self.row().name),
        }
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
