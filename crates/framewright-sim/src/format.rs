//! Sizes, aspects and features of the core formats and of a few newer ones. The numbers are those
//! of `VkFormat`.

use ash::vk::{self, FormatFeatureFlags as Feature, ImageAspectFlags as Aspect, ImageUsageFlags};

/// Bytes and edge length in texels of a block, or `None` for a format that is not simulated.
pub fn block(format: vk::Format) -> Option<(u64, u32)> {
    Some(match format.as_raw() {
        1 | 9..=15 | 127 => (1, 1),
        2..=8 | 16..=22 | 70..=76 | 124 => (2, 1),
        23..=36 | 128 => (3, 1),
        37..=69 | 77..=83 | 98..=100 | 122 | 123 | 125 | 126 | 129 => (4, 1),
        130 => (5, 1),
        84..=90 => (6, 1),
        91..=97 | 101..=103 | 110..=112 => (8, 1),
        104..=106 => (12, 1),
        107..=109 | 113..=115 => (16, 1),
        131..=134 | 139 | 140 | 147..=150 | 153 | 154 => (8, 4),
        135..=138 | 141..=146 | 151 | 152 | 155..=158 => (16, 4),
        // A4R4G4B4, A4B4G4R4 and A1B5G5R5; then A8.
        1_000_340_000 | 1_000_340_001 | 1_000_470_000 => (2, 1),
        1_000_470_001 => (1, 1),
        // G8_B8R8_2PLANE_420, which is counted as if it were not subsampled, and never copied.
        1_000_156_003 => (3, 1),
        _ => return None,
    })
}

/// Whether an image of the one format can be viewed as the other ("Format Compatibility Classes").
pub fn are_compatible(a: vk::Format, b: vk::Format) -> bool {
    let is_plain = |format| {
        aspects(format) == Aspect::COLOR
            && format != vk::Format::A8_UNORM_KHR
            && planes(format).is_empty()
            && block(format).is_some_and(|b| b.1 == 1)
    };
    // The compressed formats come in pairs, each a class of its own.
    let pair = |format: vk::Format| {
        (131..=184).contains(&format.as_raw()).then(|| (format.as_raw() - 131) / 2)
    };
    a == b
        || (is_plain(a) && is_plain(b) && block(a) == block(b))
        || (pair(a).is_some() && pair(a) == pair(b))
}

/// The format of each plane; none unless it is multi-planar.
pub fn planes(format: vk::Format) -> &'static [vk::Format] {
    match format {
        vk::Format::G8_B8R8_2PLANE_420_UNORM => &[vk::Format::R8_UNORM, vk::Format::R8G8_UNORM],
        _ => &[],
    }
}

/// Whether `view` is uncompressed, with a texel for each block of `compressed`.
pub fn shows_blocks(view: vk::Format, compressed: vk::Format) -> bool {
    matches!((block(view), block(compressed)), (Some((a, 1)), Some((b, 2..))) if a == b)
}

/// Like [`block`], for one aspect as it is laid out in a buffer.
pub fn buffer_block(format: vk::Format, aspect: Aspect) -> Option<(u64, u32)> {
    match format {
        _ if aspect == Aspect::STENCIL => Some((1, 1)),
        vk::Format::D16_UNORM_S8_UINT => Some((2, 1)),
        vk::Format::D32_SFLOAT_S8_UINT => Some((4, 1)),
        _ => block(format),
    }
}

pub fn aspects(format: vk::Format) -> Aspect {
    match format.as_raw() {
        124..=126 => Aspect::DEPTH,
        127 => Aspect::STENCIL,
        128..=130 => Aspect::DEPTH | Aspect::STENCIL,
        _ => Aspect::COLOR,
    }
}

/// Whether this is a UINT or SINT colour format. The enumeration repeats in fixed groups.
pub fn is_integer(format: vk::Format) -> bool {
    match format.as_raw() {
        raw @ 9..=57 => matches!((raw - 9) % 7, 4 | 5),
        raw @ 58..=69 => matches!((raw - 58) % 6, 4 | 5),
        raw @ 70..=97 => matches!((raw - 70) % 7, 4 | 5),
        raw @ 98..=121 => (raw - 98) % 3 != 2,
        _ => false,
    }
}

pub fn features(format: vk::Format) -> Feature {
    let Some((_, edge)) = block(format) else { return Feature::empty() };
    let mut features =
        Feature::SAMPLED_IMAGE | Feature::TRANSFER_SRC | Feature::TRANSFER_DST | Feature::BLIT_SRC;
    if !is_integer(format) {
        features |= Feature::SAMPLED_IMAGE_FILTER_LINEAR;
    }
    match format {
        vk::Format::R8_UINT => features |= Feature::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        vk::Format::R8G8_UNORM => features |= Feature::FRAGMENT_DENSITY_MAP_EXT,
        _ => {}
    }
    if aspects(format) != Aspect::COLOR {
        features |= Feature::DEPTH_STENCIL_ATTACHMENT | Feature::BLIT_DST;
    } else if edge == 1 && planes(format).is_empty() {
        features |= Feature::COLOR_ATTACHMENT | Feature::COLOR_ATTACHMENT_BLEND | Feature::BLIT_DST;
        let is_srgb = matches!(format.as_raw(), 15 | 22 | 29 | 36 | 43 | 50 | 57);
        if !is_srgb {
            features |= Feature::STORAGE_IMAGE | Feature::STORAGE_IMAGE_ATOMIC;
        }
    }
    features
}

pub fn supports_usage(features: Feature, usage: ImageUsageFlags) -> bool {
    let attachment = Feature::COLOR_ATTACHMENT | Feature::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (ImageUsageFlags::STORAGE, Feature::STORAGE_IMAGE),
        (ImageUsageFlags::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT),
        (ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT, Feature::DEPTH_STENCIL_ATTACHMENT),
        (ImageUsageFlags::INPUT_ATTACHMENT, attachment),
        (
            ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            Feature::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        ),
        (ImageUsageFlags::FRAGMENT_DENSITY_MAP_EXT, Feature::FRAGMENT_DENSITY_MAP_EXT),
    ];
    !features.is_empty()
        && needs.iter().all(|&(used, needed)| !usage.contains(used) || features.intersects(needed))
}
