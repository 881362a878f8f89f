//! Stages, accesses, layouts, formats and queues. They are numbered as Vulkan numbers them, so
//! that a backend converts them for free. What the Vulkan registry says of them is in `registry`.
//! A number that is not there can be held and printed, but no frame that uses it compiles.

mod format;
mod layout;
mod queue;
mod registry;
mod scope;
mod usage;
mod view_format;

pub use format::{Aspects, Format, FormatClass, Plane};
pub use layout::Layout;
pub use queue::{PerQueue, Queue, QueueSet};
pub use registry::synchronization::{Accesses, Stages};
pub use registry::usage::{BufferUsage, ImageFlags, ImageUsage};
pub use scope::Scope;
pub(crate) use view_format::PackedViewFormat;
pub use view_format::{ViewFormat, ViewFormats};

/// Declares a flag set that can be compared as bytes, and prints as `A|B` or `NONE`.
macro_rules! flags {
    (
        $(#[$doc:meta])*
        $name:ident: $bits:ty { $($flag:ident = $value:literal $(from $extensions:expr)?,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::NoUninit)]
        #[repr(transparent)]
        pub struct $name($bits);

        bitflags::bitflags! {
            impl $name: $bits {
                $(
                    #[doc = concat!("Vulkan's `", stringify!($flag), "` bit.")]
                    const $flag = $value;
                )*
                const _ = !0;
            }
        }

        impl $name {
            /// Every bit that has a name.
            pub const NAMED: Self = Self(0 $(| $value)*);

            /// The bits that not every device has, each with the extensions that bring it.
            pub const FROM_EXTENSIONS: &[(Self, &[&str])] =
                &[$($((Self($value), &$extensions),)?)*];
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let (mut named, mut separator) = (self.iter_names(), "");
                for (name, _) in named.by_ref() {
                    write!(f, "{}{name}", std::mem::replace(&mut separator, "|"))?;
                }
                match named.remaining().bits() {
                    0 if self.is_empty() => f.write_str("NONE"),
                    0 => Ok(()),
                    unnamed => write!(f, "{separator}{unnamed:#x}"),
                }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = bitflags::parser::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                if text == "NONE" { Ok(Self::empty()) } else { bitflags::parser::from_str(text) }
            }
        }
    };
}
use flags;
