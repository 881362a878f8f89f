//! The formats in which an image is seen.

use bytemuck::NoUninit;

use super::Format;
use super::format::Twin;
use super::registry::formats::FORMATS;

/// The format in which a handle sees its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewFormat {
    /// The image's own.
    Own,
    /// The sRGB one of the image's format and its twin.
    Srgb,
    /// The UNORM one of the two.
    Unorm,
    /// This one.
    Other(Format),
}

impl ViewFormat {
    /// What it stands for on an image of the format `own`; `None` if that has no twin.
    pub fn of(self, own: Format) -> Option<Format> {
        match (self, own.row().twin) {
            (Self::Own, _) => Some(own),
            (Self::Other(format), _) => Some(format),
            (_, Twin::None) => None,
            (Self::Srgb, Twin::Srgb(twin)) | (Self::Unorm, Twin::Unorm(twin)) => Some(Format(twin)),
            (Self::Srgb, Twin::Unorm(_)) | (Self::Unorm, Twin::Srgb(_)) => Some(own),
        }
    }
}

/// A [`ViewFormat`] in four bytes, so that uses can be compared as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(transparent)]
pub(crate) struct PackedViewFormat(u32);

impl PackedViewFormat {
    pub const OWN: Self = Self(Format::UNDEFINED.0);
    const SRGB: Self = Self(u32::MAX);
    const UNORM: Self = Self(u32::MAX - 1);

    #[inline]
    pub fn new(view: ViewFormat) -> Self {
        match view {
            ViewFormat::Own => Self::OWN,
            ViewFormat::Srgb => Self::SRGB,
            ViewFormat::Unorm => Self::UNORM,
            // No format has so high a number, so this only turns one unknown format into another.
            ViewFormat::Other(format) => Self(format.0.min(Self::UNORM.0 - 1)),
        }
    }

    #[inline]
    pub fn get(self) -> ViewFormat {
        match self {
            Self::OWN => ViewFormat::Own,
            Self::SRGB => ViewFormat::Srgb,
            Self::UNORM => ViewFormat::Unorm,
            Self(number) => ViewFormat::Other(Format(number)),
        }
    }
}

/// An image's format list: a bit for each format of its compatibility class that it may be seen in.
/// With a list, drivers keep a `MUTABLE_FORMAT` image compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit)]
#[repr(transparent)]
pub struct ViewFormats(u64);

impl ViewFormats {
    /// No list, so that a `MUTABLE_FORMAT` image may be seen in any compatible format.
    pub const ANY: Self = Self(0);

    /// Stands for every format outside the class.
    const INCOMPATIBLE: u64 = 1 << 63;

    fn bit(own: Format, view: Format) -> u64 {
        if own.is_compatible_with(view) { 1 << view.row().member } else { Self::INCOMPATIBLE }
    }

    /// The list with `view` added, and with `own`, the image's format.
    pub fn with(self, own: Format, view: Format) -> Self {
        Self(self.0 | Self::bit(own, own) | Self::bit(own, view))
    }

    /// Whether an image of the format `own` with this list may be seen as `view`.
    pub fn allow(self, own: Format, view: Format) -> bool {
        self == Self::ANY || self.0 & Self::bit(own, view) != 0
    }

    /// The formats on the list of an image of the format `own`.
    pub fn formats(self, own: Format) -> impl Iterator<Item = Format> {
        let rows = if self == Self::ANY { &[] } else { FORMATS };
        let listed = rows.iter().filter(move |row| self.0 >> row.member & 1 == 1);
        listed.map(|row| row.format).filter(move |format| format.is_compatible_with(own))
    }

    pub(crate) fn are_compatible(self) -> bool {
        self.0 & Self::INCOMPATIBLE == 0
    }
}
