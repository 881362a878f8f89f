//! Declaring dispatches.

use framewright_vulkan::{Access, AreaHandle, Buffer, Error, Extent, Image};

use super::Dispatch;
use super::script::Work;

/// Marks a [`ShaderPass`](super::ShaderPass) that dispatches.
pub enum Compute {}

/// How many invocations a dispatch needs.
#[derive(Clone, Copy, Debug)]
pub enum Threads {
    /// One for each texel of the first mip of an image that the pass uses. The third axis counts
    /// its slices or layers.
    Texels(Image),
    /// So many along each axis. It is also made from an [`Extent`], or from one number.
    Count([u32; 3]),
}

impl From<Image> for Threads {
    #[inline]
    fn from(image: Image) -> Self {
        Self::Texels(image)
    }
}

impl From<Extent> for Threads {
    #[inline]
    fn from(Extent { width, height, depth }: Extent) -> Self {
        Self::Count([width, height, depth])
    }
}

impl From<[u32; 3]> for Threads {
    #[inline]
    fn from(count: [u32; 3]) -> Self {
        Self::Count(count)
    }
}

impl From<u32> for Threads {
    #[inline]
    fn from(count: u32) -> Self {
        Self::Count([count, 1, 1])
    }
}

impl<C, E: From<Error>> Dispatch<'_, '_, C, E> {
    /// Dispatches enough of the shader's workgroups to cover an image, an extent or a count. It
    /// rounds up, so the shader must skip the invocations beyond the edge.
    #[inline]
    pub fn over(&mut self, threads: impl Into<Threads>) -> &mut Self {
        self.step(|parts| {
            let work = match threads.into() {
                Threads::Texels(image) => Work::Over { image },
                Threads::Count(threads) => Work::Threads { threads },
            };
            parts.add_work(work)
        })
    }

    /// Tells the audit that the pass writes its images only within `area`.
    pub fn within(&mut self, area: AreaHandle) -> &mut Self {
        self.declare(|pass| pass.within(area))
    }

    /// Dispatches this many workgroups.
    #[inline]
    pub fn groups(&mut self, groups: [u32; 3]) -> &mut Self {
        self.step(|parts| parts.add_work(Work::Groups { groups }))
    }

    /// Dispatches as many workgroups as the three words at the start of `arguments` say.
    pub fn indirect(&mut self, arguments: Buffer) -> &mut Self {
        self.step(|parts| {
            parts.uses(arguments, Access::INDIRECT);
            parts.add_work(Work::DispatchIndirect { arguments })
        })
    }
}
