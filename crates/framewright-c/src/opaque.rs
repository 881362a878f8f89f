//! Rust's own handles, copied into structures that C can hold but not look into. The runtime then
//! finds stale and foreign ones just as it does for Rust, and nothing needs to be kept here.

use crate::result::{FW_ERROR_HANDLE, Failure};

/// Makes a structure of a `tag` and `opaque` words hold a `Copy` value. The tag is zero in a null
/// handle, and otherwise tells the type, which catches most handles that were never set.
macro_rules! opaque {
    ($handle:ident holds $value:ty, $noun:literal, $tag:literal) => {
        // The handle's size is part of the binary interface, so it has room for the value to grow.
        const _: () = assert!(size_of::<$value>() <= size_of::<$handle>() - size_of::<u64>());
        const _: () = assert!(align_of::<$value>() <= align_of::<u64>());

        impl Default for $handle {
            #[inline]
            fn default() -> Self {
                Self { tag: 0, opaque: std::mem::MaybeUninit::uninit() }
            }
        }

        impl $handle {
            #[inline]
            pub(crate) fn new(value: $value) -> Self {
                let tag = u64::from_le_bytes(*$tag);
                let mut handle = Self { tag, opaque: std::mem::MaybeUninit::uninit() };
                // SAFETY: the value fits, and is aligned.
                unsafe { handle.opaque.as_mut_ptr().cast::<$value>().write(value) };
                handle
            }

            #[inline]
            pub(crate) fn get(&self) -> $crate::result::Result<$value> {
                self.in_place().copied()
            }

            #[inline]
            pub(crate) fn in_place(&self) -> $crate::result::Result<&$value> {
                if self.tag != u64::from_le_bytes(*$tag) {
                    return Err($crate::opaque::not_a_handle($noun, self.tag));
                }
                // SAFETY: only `new` sets the tag, and C does not change a handle's fields.
                Ok(unsafe { &*self.opaque.as_ptr().cast::<$value>() })
            }
        }
    };
}
pub(crate) use opaque;

#[cold]
pub(crate) fn not_a_handle(noun: &str, tag: u64) -> Failure {
    let why = if tag == 0 { "is null" } else { "was never set" };
    Failure::new(FW_ERROR_HANDLE, format_args!("the {noun} {why}"))
}

/// For a handle of a buffer where an image is needed, and the like.
#[cold]
pub(crate) fn wrong_kind(needed: &str) -> Failure {
    Failure::new(FW_ERROR_HANDLE, format_args!("the handle must be of {needed}"))
}
