//! The views of one image.

use ash::vk;
use framewright_core::{
    Aspects, Channel, Components, Format, ImageUsage, Part, Resource, Shape, ViewKind,
};

use crate::HashMap;
use crate::convert::{ToVulkan, subresource_range};
use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::view_usage::usage_as;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ViewKey {
    /// The first, and the one after the last.
    pub mips: [u32; 2],
    /// Likewise. With [`ViewKind::Slices`] these are slices.
    pub layers: [u32; 2],
    pub format: Format,
    pub aspects: Aspects,
    pub kind: ViewKind,
    pub components: Components,
}

impl ViewKey {
    #[inline]
    pub fn new(part: &Part, format: Format, kind: ViewKind) -> Self {
        let (mips, layers) = part.mips_and_layers();
        Self {
            mips: [mips.start, mips.end],
            layers: [layers.start, layers.end],
            format,
            aspects: part.aspects(),
            kind,
            components: Components::PLAIN,
        }
    }

    pub(super) fn part(&self) -> Part {
        Part::Texels {
            aspects: self.aspects,
            mips: self.mips[0]..self.mips[1],
            layers: self.layers[0]..self.layers[1],
        }
    }
}

/// Most images have one view, which then takes no hashing and no allocation.
#[derive(Default)]
pub(super) struct Views {
    first: Option<(ViewKey, vk::ImageView)>,
    others: HashMap<ViewKey, vk::ImageView>,
}

impl Views {
    #[inline]
    pub fn first_if(&self, key: ViewKey) -> Option<vk::ImageView> {
        self.first.filter(|first| first.0 == key).map(|first| first.1)
    }

    pub fn other(&self, key: ViewKey) -> Option<vk::ImageView> {
        self.others.get(&key).copied()
    }

    pub fn insert(&mut self, key: ViewKey, view: vk::ImageView) {
        if self.first.is_none() {
            self.first = Some((key, view));
        } else {
            self.others.insert(key, view);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ViewKey, vk::ImageView)> {
        self.first
            .iter()
            .map(|(key, view)| (key, *view))
            .chain(self.others.iter().map(|(key, view)| (key, *view)))
    }
}

#[inline]
pub(crate) fn view_type(shape: Shape, kind: ViewKind, layers: u32) -> vk::ImageViewType {
    let array = kind == ViewKind::Array || layers > 1;
    match (shape, kind) {
        (Shape::Image3d, ViewKind::Plain) => vk::ImageViewType::TYPE_3D,
        (_, ViewKind::Cube) if layers == 6 => vk::ImageViewType::CUBE,
        (_, ViewKind::Cube) => vk::ImageViewType::CUBE_ARRAY,
        (Shape::Image1d, _) if array => vk::ImageViewType::TYPE_1D_ARRAY,
        (Shape::Image1d, _) => vk::ImageViewType::TYPE_1D,
        _ if array => vk::ImageViewType::TYPE_2D_ARRAY,
        _ => vk::ImageViewType::TYPE_2D,
    }
}

fn component_swizzle(channel: Channel) -> vk::ComponentSwizzle {
    match channel {
        Channel::R => vk::ComponentSwizzle::R,
        Channel::G => vk::ComponentSwizzle::G,
        Channel::B => vk::ComponentSwizzle::B,
        Channel::A => vk::ComponentSwizzle::A,
        Channel::Zero => vk::ComponentSwizzle::ZERO,
        Channel::One => vk::ComponentSwizzle::ONE,
    }
}

/// VkImageViewCreateInfo's 04465 and 04466.
fn check_portability(gpu: &Gpu, resource: &Resource, key: &ViewKey) -> Result<()> {
    let has = &gpu.support.portability;
    let identity = [Channel::R, Channel::G, Channel::B, Channel::A];
    let is_swizzled = key.components.swizzle().is_some_and(|channels| channels != identity);
    // Within a compatibility class, the widest component tells how the bits are divided.
    let is_reinterpreted = key.format.component_bits() != resource.format.component_bits();
    let feature = if is_swizzled && !has.swizzles {
        "imageViewFormatSwizzle"
    } else if is_reinterpreted && !has.reinterpretation {
        "imageViewFormatReinterpretation"
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(format!(
        "a {} view of a {} image needs `{feature}`, which the device's portability subset lacks; \
         rearrange the components in the shader",
        key.format, resource.format
    )))
}

/// Makes a view of a live, bound image.
pub(super) fn create(
    gpu: &Gpu,
    image: vk::Image,
    resource: &Resource,
    key: &ViewKey,
) -> Result<vk::ImageView> {
    check_portability(gpu, resource, key)?;
    let mut range = subresource_range(&key.part());
    if let Some(plane) = key.components.plane() {
        range.aspect_mask =
            vk::ImageAspectFlags::from_raw(vk::ImageAspectFlags::PLANE_0.as_raw() << plane);
    }
    let usage = usage_as(gpu, resource, key.format);
    let mut narrowed = vk::ImageViewUsageCreateInfo::default().usage(usage.to_vk());
    let mut info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(view_type(resource.shape, key.kind, range.layer_count))
        .format(key.format.to_vk())
        .subresource_range(range);
    if let Some(channels) = key.components.swizzle() {
        let [r, g, b, a] = channels.map(component_swizzle);
        info.components = vk::ComponentMapping { r, g, b, a };
    }
    // Without this flag the host reads a density map while the frame is recorded.
    if usage.contains(ImageUsage::FRAGMENT_DENSITY_MAP_EXT) && gpu.support.scopes.density_map {
        info.flags = vk::ImageViewCreateFlags::FRAGMENT_DENSITY_MAP_DYNAMIC_EXT;
    }
    if usage != resource.image_usage {
        info = info.push_next(&mut narrowed);
    }
    // SAFETY: the image is live and bound, and the compiler has checked the range and the format.
    unsafe { gpu.device.create_image_view(&info, None) }.called("vkCreateImageView")
}
