//! Settling on what a surface can do.

use ash::vk::{self, SurfaceTransformFlagsKHR as Transform};

use super::{SwapchainDesc, apis};
use crate::convert::ToVulkan;
use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;

/// The width that a surface reports if the swapchain decides its size.
const SIZED_BY_SWAPCHAIN: u32 = u32::MAX;

/// The size and rotation that a surface reports.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct SurfaceShape {
    extent: vk::Extent2D,
    transform: Transform,
}

impl SurfaceShape {
    pub fn of(surface: &vk::SurfaceCapabilitiesKHR) -> Self {
        Self { extent: surface.current_extent, transform: surface.current_transform }
    }
}

pub(super) fn capabilities(
    gpu: &Gpu,
    surface: vk::SurfaceKHR,
) -> Result<vk::SurfaceCapabilitiesKHR> {
    // SAFETY: the surface outlives the swapchain, by the contract of creating it.
    unsafe { apis(gpu)?.0.get_physical_device_surface_capabilities(gpu.physical_device, surface) }
        .called("vkGetPhysicalDeviceSurfaceCapabilitiesKHR")
}

/// The nearest to `desc` that the surface `can` do. Its extent is empty while the window has no
/// size.
pub(super) fn choose(
    gpu: &Gpu,
    surface: vk::SurfaceKHR,
    can: &vk::SurfaceCapabilitiesKHR,
    desc: &SwapchainDesc,
) -> Result<vk::SwapchainCreateInfoKHR<'static>> {
    let (api, device) = (&apis(gpu)?.0, gpu.physical_device);
    // SAFETY: the surface outlives the swapchain, by the contract of creating it.
    let formats = unsafe { api.get_physical_device_surface_formats(device, surface) }
        .called("vkGetPhysicalDeviceSurfaceFormatsKHR")?;
    // SAFETY: likewise.
    let modes = unsafe { api.get_physical_device_surface_present_modes(device, surface) }
        .called("vkGetPhysicalDeviceSurfacePresentModesKHR")?;
    let usable = can.supported_usage_flags & gpu.support.image_usage.to_vk();
    if desc.usage.is_empty() || !usable.contains(desc.usage) {
        let why = format!("the surface's images can have {usable:?} usage, not {:?}", desc.usage);
        return Err(Error::Unsupported(why));
    }
    let format = choose_format(gpu, desc, &formats)?;
    // A shared image is acquired once and for all, which is not how the runtime presents.
    let shared =
        [vk::PresentModeKHR::SHARED_DEMAND_REFRESH, vk::PresentModeKHR::SHARED_CONTINUOUS_REFRESH];
    let has_mode = modes.contains(&desc.present_mode) && !shared.contains(&desc.present_mode);
    // Every surface has FIFO.
    let present_mode = if has_mode { desc.present_mode } else { vk::PresentModeKHR::FIFO };
    let mut images = desc.images.max(can.min_image_count);
    // Zero means no limit.
    if can.max_image_count > 0 {
        images = images.min(can.max_image_count);
    }
    // Opaque is the lowest bit, and so is preferred; the same goes for no transform.
    let lowest = |bits: u32| bits & bits.wrapping_neg();
    let transform = if desc.pre_rotate {
        can.current_transform
    } else {
        Transform::from_raw(lowest(can.supported_transforms.as_raw()))
    };
    Ok(vk::SwapchainCreateInfoKHR::default()
        .surface(surface)
        .min_image_count(images)
        .image_format(format.format)
        .image_color_space(format.color_space)
        .image_extent(turned(choose_extent(can, desc), transform, can))
        .image_array_layers(1)
        .image_usage(desc.usage)
        .pre_transform(transform)
        .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(lowest(
            can.supported_composite_alpha.as_raw(),
        )))
        .present_mode(present_mode)
        .clipped(true))
}

fn choose_extent(can: &vk::SurfaceCapabilitiesKHR, desc: &SwapchainDesc) -> vk::Extent2D {
    if can.current_extent.width != SIZED_BY_SWAPCHAIN {
        return can.current_extent;
    }
    if desc.extent.width == 0 || desc.extent.height == 0 {
        return vk::Extent2D::default();
    }
    let (least, most) = (can.min_image_extent, can.max_image_extent);
    vk::Extent2D {
        width: desc.extent.width.max(least.width).min(most.width),
        height: desc.extent.height.max(least.height).min(most.height),
    }
}

/// The extent of images that fill a window after `transform`. Android reports the window as the
/// user sees it. A surface whose limits rule out the swap has reported the images' own extent.
fn turned(
    window: vk::Extent2D,
    transform: Transform,
    can: &vk::SurfaceCapabilitiesKHR,
) -> vk::Extent2D {
    let quarter_turns = Transform::ROTATE_90
        | Transform::ROTATE_270
        | Transform::HORIZONTAL_MIRROR_ROTATE_90
        | Transform::HORIZONTAL_MIRROR_ROTATE_270;
    let swapped = vk::Extent2D { width: window.height, height: window.width };
    let (least, most) = (can.min_image_extent, can.max_image_extent);
    let fits = (least.width..=most.width).contains(&swapped.width)
        && (least.height..=most.height).contains(&swapped.height);
    if transform.intersects(quarter_turns) && fits { swapped } else { window }
}

/// The first wanted format that can have the usage (VkSwapchainCreateInfoKHR-imageFormat-01778).
fn choose_format(
    gpu: &Gpu,
    desc: &SwapchainDesc,
    offered: &[vk::SurfaceFormatKHR],
) -> Result<vk::SurfaceFormatKHR> {
    let mut usable = Vec::new();
    for &candidate in offered {
        // SAFETY: the physical device is valid, and the usage is one that the surface supports.
        let limits = unsafe {
            gpu.instance.get_physical_device_image_format_properties(
                gpu.physical_device,
                candidate.format,
                vk::ImageType::TYPE_2D,
                vk::ImageTiling::OPTIMAL,
                desc.usage,
                vk::ImageCreateFlags::empty(),
            )
        };
        if !matches!(limits, Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)) {
            let _ = limits.called("vkGetPhysicalDeviceImageFormatProperties")?;
            usable.push(candidate);
        }
    }
    // Where a wanted format lacks only the usage, taking another would silently change the colours.
    let wanted: Vec<_> =
        desc.formats.iter().copied().filter(|format| offered.contains(format)).collect();
    let candidates = if wanted.is_empty() { offered } else { &wanted };
    candidates.iter().copied().find(|format| usable.contains(format)).ok_or_else(|| {
        let names =
            |list: &[vk::SurfaceFormatKHR]| list.iter().map(|item| item.format).collect::<Vec<_>>();
        Error::Unsupported(format!(
            "swapchain images in {:?} can't have {:?} usage; ask for less usage, or for one of \
             the formats that can: {:?}",
            names(candidates),
            desc.usage,
            names(&usable),
        ))
    })
}
