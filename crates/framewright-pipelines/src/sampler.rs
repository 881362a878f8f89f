//! Samplers, as plain values.

use framewright_vulkan::Error;
use framewright_vulkan::ash::vk;

use crate::device::Device;
use crate::error::called;
use crate::objects::Object;
use crate::pass::stored;

/// The owner of all samplers. No program has this number.
const OWNER: u64 = 0;

stored! {
    /// How to sample an image. Its Vulkan object is made when a pass first needs it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[must_use]
    pub struct Sampler {
        pub(crate) is_linear: bool,
        blends_mips: bool,
        edge: Edge,
        pub(crate) compare: Option<vk::CompareOp>,
        anisotropy: u8,
    }
}

stored! {
    /// What a sampler finds beyond the edge of an image.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    #[non_exhaustive]
    pub enum Edge {
        /// The nearest texel.
        Clamp,
        /// The image again.
        Repeat,
        /// The image again, mirrored.
        Mirror,
        /// Zero in every channel. It is not for images of integers.
        Transparent,
        /// One in every channel. It is not for images of integers.
        White,
    }
}

impl Sampler {
    /// The nearest texel of the nearest mip, clamped to the edge. An image that is bound without a
    /// sampler gets this one.
    pub const NEAREST: Self = Self {
        is_linear: false,
        blends_mips: false,
        edge: Edge::Clamp,
        compare: None,
        anisotropy: 1,
    };

    /// Linear filtering between texels and between mips, clamped to the edge.
    pub const LINEAR: Self = Self { is_linear: true, blends_mips: true, ..Self::NEAREST };

    /// The same, within the nearest mip only.
    pub const fn nearest_mip(self) -> Self {
        Self { blends_mips: false, ..self }
    }

    /// The same, with another edge.
    pub const fn edge(self, edge: Edge) -> Self {
        Self { edge, ..self }
    }

    /// The same, for a shadow sampler. It gives 1 where the reference compares so with the texel.
    pub const fn compare(self, compare: vk::CompareOp) -> Self {
        Self { compare: Some(compare), ..self }
    }

    /// The same, with anisotropic filtering of up to this many taps, as far as the device goes.
    pub const fn anisotropy(self, taps: u8) -> Self {
        Self { anisotropy: taps, ..self }
    }

    pub(crate) fn has_float_border(self) -> bool {
        matches!(self.edge, Edge::Transparent | Edge::White)
    }

    /// Call this only in a frame.
    #[inline]
    pub(crate) fn handle(self, device: &Device) -> Result<vk::Sampler, Error> {
        let make = || device.create(OWNER, |made| self.create(device, made));
        Ok(device.samplers.find_or_add(|known| known.0 == self, make)?.1)
    }

    fn create(self, device: &Device, made: &mut Vec<Object>) -> Result<(Self, vk::Sampler), Error> {
        use vk::{BorderColor as Border, SamplerAddressMode as Mode, SamplerMipmapMode as Mips};
        let compare = self.compare.unwrap_or_default();
        if !(vk::CompareOp::NEVER..=vk::CompareOp::ALWAYS).contains(&compare) {
            return Err(Error::Misuse("a sampler's comparison is none of Vulkan's"));
        }
        let (mode, border) = match self.edge {
            Edge::Clamp => (Mode::CLAMP_TO_EDGE, Border::default()),
            Edge::Repeat => (Mode::REPEAT, Border::default()),
            Edge::Mirror => (Mode::MIRRORED_REPEAT, Border::default()),
            Edge::Transparent => (Mode::CLAMP_TO_BORDER, Border::FLOAT_TRANSPARENT_BLACK),
            Edge::White => (Mode::CLAMP_TO_BORDER, Border::FLOAT_OPAQUE_WHITE),
        };
        let filter = if self.is_linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .mipmap_mode(if self.blends_mips { Mips::LINEAR } else { Mips::NEAREST })
            .address_mode_u(mode)
            .address_mode_v(mode)
            .address_mode_w(mode)
            .border_color(border)
            .compare_enable(self.compare.is_some())
            .compare_op(compare)
            .anisotropy_enable(self.anisotropy > 1 && device.enabled.sampler_anisotropy)
            .max_anisotropy(f32::from(self.anisotropy).min(device.limits.max_sampler_anisotropy))
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: the device is alive, and anisotropy is on only with its feature.
        let handle = called("vkCreateSampler", unsafe { device.api.create_sampler(&info, None) })?;
        made.push(Object::Sampler(handle));
        Ok((self, handle))
    }
}
