//! The engine's own flags and structures for `vkCreateImage`.
//!
//! A description holds only the number of an extension, which never changes and is never reused.
//! So plans, memory needs and spare objects, which all go by descriptions, tell extensions apart.

use std::sync::OnceLock;

use ash::vk;

use crate::error::{Error, Result};

/// The first structure of a `pNext` chain for `VkImageCreateInfo`.
pub type ImageChain = Box<dyn vk::ExtendsImageCreateInfo + Send + Sync>;

/// Flags and structures to [create images with](crate::ImageDesc::extended), from
/// [`Runtime::add_image_extension`](crate::Runtime::add_image_extension).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageExtension(pub(crate) u64);

pub(crate) struct Extension {
    flags: vk::ImageCreateFlags,
    chain: Option<ImageChain>,
}

impl Extension {
    /// Adds it to an `info` that has no chain yet.
    pub fn add_to<'e>(&'e self, info: &mut vk::ImageCreateInfo<'e>) {
        info.flags |= self.flags;
        if let Some(chain) = &self.chain {
            info.p_next = std::ptr::from_ref(&**chain).cast();
        }
    }
}

/// Each is set once, so that threads that compile can read them without a lock.
pub(crate) struct ImageExtensions([OnceLock<Extension>; 64]);

impl ImageExtensions {
    pub fn new() -> Self {
        Self([const { OnceLock::new() }; 64])
    }

    /// Only the runtime's owner calls this.
    pub fn add(
        &self,
        flags: vk::ImageCreateFlags,
        chain: Option<ImageChain>,
    ) -> Result<ImageExtension> {
        let Some(index) = self.0.iter().position(|slot| slot.get().is_none()) else {
            return Err(Error::Misuse(
                "a runtime holds at most 64 image extensions; add each once, and keep its handle",
            ));
        };
        self.0[index].get_or_init(|| Extension { flags, chain });
        Ok(ImageExtension(index as u64 + 1))
    }

    /// The one that a description's number stands for.
    #[inline]
    pub fn get(&self, number: u64) -> Option<&Extension> {
        self.0.get(usize::try_from(number.checked_sub(1)?).ok()?)?.get()
    }
}
