//! Quantities for people to read.

use std::fmt;

use crate::{Outside, Rect};

/// A size, in the largest binary unit that suits it.
pub(super) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|unit| self.0 >> unit.0 > 0)
        {
            Some((shift, unit)) => {
                write!(f, "{:.1} {unit}", self.0 as f64 / (1u64 << shift) as f64)
            }
            None => write!(f, "{} B", self.0),
        }
    }
}

/// A time in nanoseconds, shown in microseconds.
pub(super) struct Time(pub u64);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} µs", self.0 as f64 / 1e3)
    }
}

/// A render area.
pub(super) struct Area(pub Rect, pub Outside);

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Rect { origin: [x, y], size: [width, height] } = self.0;
        let outside = match self.1 {
            Outside::Kept => "kept",
            Outside::Dead => "dead",
        };
        write!(f, "{width}x{height} at ({x}, {y}) with the outside {outside}")
    }
}

/// The items that there are, with a separator between them.
pub(super) fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
