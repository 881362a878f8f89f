//! Index types: a `u32` that says what it numbers, and indexes lists directly.

/// Defines index types. A list of another type's items takes one too, so name lists by what they
/// are indexed with.
macro_rules! index_types {
    ($($(#[$doc:meta])* $visibility:vis $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(bytemuck::NoUninit)]
        #[repr(transparent)]
        $visibility struct $name(pub u32);

        #[allow(dead_code, reason = "not every index type needs both")]
        impl $name {
            /// The number, for indexing.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// Every number from zero up, to zip with a list.
            #[inline]
            pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
                (0..u32::MAX).map(Self)
            }
        }

        $crate::index::index_lists!($name for [T], Vec<T>, bumpalo::collections::Vec<'_, T>);
    )*};
}

macro_rules! index_lists {
    ($name:ident for $($list:ty),*) => {$(
        impl<T> std::ops::Index<$name> for $list {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.0 as usize]
            }
        }

        impl<T> std::ops::IndexMut<$name> for $list {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0 as usize]
            }
        }
    )*};
}

pub(crate) use {index_lists, index_types};
