//! The views of one image.

use ash::vk;
use framewright_core::{Aspects, Format, Part, Resource, Shape, ViewKind};

use crate::HashMap;
use crate::convert::{ToVulkan, subresource_range};
use crate::error::{Called, Result};
use crate::gpu::Gpu;
use crate::view_usage::usage_as;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ViewKey {
    /// The first, and the one after the last.
    pub mips: [u32; 2],
    /// Likewise.
    pub layers: [u32; 2],
    pub format: Format,
    pub aspects: Aspects,
    pub kind: ViewKind,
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
        (Shape::Image3d, _) => vk::ImageViewType::TYPE_3D,
        (_, ViewKind::Cube) if layers == 6 => vk::ImageViewType::CUBE,
        (_, ViewKind::Cube) => vk::ImageViewType::CUBE_ARRAY,
        (Shape::Image1d, _) if array => vk::ImageViewType::TYPE_1D_ARRAY,
        (Shape::Image1d, _) => vk::ImageViewType::TYPE_1D,
        _ if array => vk::ImageViewType::TYPE_2D_ARRAY,
        _ => vk::ImageViewType::TYPE_2D,
    }
}

/// Makes a view of a live, bound image.
pub(super) fn create(
    gpu: &Gpu,
    image: vk::Image,
    resource: &Resource,
    key: &ViewKey,
) -> Result<vk::ImageView> {
    let range = subresource_range(&key.part());
    let usage = usage_as(gpu, resource, key.format).to_vk();
    let mut narrowed = vk::ImageViewUsageCreateInfo::default().usage(usage);
    let mut info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(view_type(resource.shape, key.kind, range.layer_count))
        .format(key.format.to_vk())
        .subresource_range(range);
    if usage != resource.image_usage.to_vk() {
        info = info.push_next(&mut narrowed);
    }
    // SAFETY: the image is live and bound, and the compiler has checked the range and the format.
    unsafe { gpu.device.create_image_view(&info, None) }.called("vkCreateImageView")
}
