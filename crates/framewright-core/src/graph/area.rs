//! Rectangles, and what becomes of the pixels around a render area.

use bytemuck::NoUninit;

use super::Extent;

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The left and top edges.
    pub origin: [u32; 2],
    /// The width and height.
    pub size: [u32; 2],
}

impl Rect {
    /// Whether it holds no pixel.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.size[0] == 0 || self.size[1] == 0
    }

    /// The smallest rectangle that holds the pixels of both.
    pub(crate) fn around(self, other: Self) -> Self {
        if self.is_empty() {
            return other;
        }
        if other.is_empty() {
            return self;
        }
        let mut both = self;
        for axis in 0..2 {
            let end = |rect: Self| rect.origin[axis].saturating_add(rect.size[axis]);
            both.origin[axis] = self.origin[axis].min(other.origin[axis]);
            both.size[axis] = end(self).max(end(other)) - both.origin[axis];
        }
        both
    }
}

impl From<Extent> for Rect {
    fn from(extent: Extent) -> Self {
        Self { origin: [0, 0], size: [extent.width, extent.height] }
    }
}

/// What becomes of the pixels outside a render area.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum Outside {
    /// They keep their contents, as in an atlas.
    Kept,
    /// Nothing reads them, as with dynamic resolution.
    Dead,
}
