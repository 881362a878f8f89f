//! Stages, accesses, layouts, formats and queues. They are numbered as Vulkan numbers them, so
//! that a backend converts them for free and values that have no name here pass through.

mod format;
mod format_table;
mod layout;
mod queue;
mod scope;
mod usage;

pub use format::{Aspects, Format, FormatClass};
pub use layout::Layout;
pub use queue::{PerQueue, Queue, QueueSet};
pub use scope::{Accesses, Scope, Stages};
pub use usage::{BufferUsage, ImageFlags, ImageUsage};

/// Declares a flag set that can be compared as bytes, and prints as `A|B` or `NONE`.
macro_rules! flags {
    ($(#[$doc:meta])* $name:ident: $bits:ty { $($flag:ident = $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::NoUninit)]
        #[repr(transparent)]
        pub struct $name($bits);

        bitflags::bitflags! {
            impl $name: $bits {
                $(#[doc = concat!("Vulkan's `", stringify!($flag), "` bit.")] const $flag = $value;)*
                const _ = !0;
            }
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
