//! Surfaces, which stand for windows that tests control.

use std::collections::VecDeque;

use ash::vk::{self, ImageUsageFlags as Usage, PresentModeKHR as Mode};

use super::faults::SURFACE_QUERY;
use super::physical::MAX_EXTENT;
use super::{Device, Failure, Outcome};
use crate::pointers::{Out, enumerate};

/// The state of a simulated window.
#[derive(Clone, Debug)]
pub struct Surface {
    /// Its size; zero while minimized. A swapchain of another size is out of date.
    pub extent: vk::Extent2D,
    /// Reports a current extent of `0xFFFFFFFF`, and accepts swapchains of any size.
    pub application_chooses_extent: bool,
    /// How the display is turned, on a surface that works as Android's do: it takes any transform
    /// and any size, and a swapchain with another transform is suboptimal.
    pub transform: Option<vk::SurfaceTransformFlagsKHR>,
    /// `minImageCount`.
    pub min_image_count: u32,
    /// `maxImageCount`; zero for no limit.
    pub max_image_count: u32,
    /// `supportedUsageFlags`.
    pub usage: Usage,
    /// The formats.
    pub formats: Vec<vk::SurfaceFormatKHR>,
    /// The present modes.
    pub present_modes: Vec<Mode>,
    /// The indices that the next acquires return. Images go in turn where it is empty or names
    /// one that is not free.
    pub acquire_order: VecDeque<u32>,
    /// Acquire and present fail as out of date, until a swapchain is created.
    pub out_of_date: bool,
    /// Acquire and present succeed as suboptimal, until a swapchain is created.
    pub suboptimal: bool,
    /// They succeed as suboptimal with any swapchain, as on a rotated display.
    pub always_suboptimal: bool,
    /// A present would block until the window is shown, as on Wayland, and so is a violation.
    pub hidden: bool,
    /// Every call on it fails as lost.
    pub lost: bool,
}

impl Surface {
    pub(crate) fn new(extent: vk::Extent2D) -> Self {
        let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
        let formats = [
            vk::Format::B8G8R8A8_SRGB,
            vk::Format::B8G8R8A8_UNORM,
            vk::Format::R8G8B8A8_SRGB,
            vk::Format::R8G8B8A8_UNORM,
        ];
        Self {
            extent,
            application_chooses_extent: false,
            transform: None,
            min_image_count: 2,
            max_image_count: 8,
            usage: Usage::COLOR_ATTACHMENT
                | Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::INPUT_ATTACHMENT,
            formats: formats.map(|format| vk::SurfaceFormatKHR { format, color_space }).to_vec(),
            present_modes: vec![Mode::FIFO, Mode::MAILBOX, Mode::IMMEDIATE],
            acquire_order: VecDeque::new(),
            out_of_date: false,
            suboptimal: false,
            always_suboptimal: false,
            hidden: false,
            lost: false,
        }
    }

    pub(crate) fn accepts(&self, extent: vk::Extent2D) -> bool {
        self.application_chooses_extent || self.transform.is_some() || extent == self.extent
    }

    pub(crate) fn transforms(&self) -> vk::SurfaceTransformFlagsKHR {
        match self.transform {
            // The four turns.
            Some(_) => vk::SurfaceTransformFlagsKHR::from_raw(0b1111),
            None => vk::SurfaceTransformFlagsKHR::IDENTITY,
        }
    }
}

impl Device {
    /// Like `fallible`, for a call on a surface, which stays lost or out of date once it is.
    pub(super) fn fallible_on(
        &mut self,
        handle: vk::SurfaceKHR,
        name: &'static str,
        errors: &'static [vk::Result],
    ) -> Outcome<&Surface> {
        let injected = self.fallible(name, errors);
        let surface = self.surfaces.get_mut(handle)?;
        surface.lost |= matches!(injected, Err(Failure::Code(vk::Result::ERROR_SURFACE_LOST_KHR)));
        surface.out_of_date |=
            matches!(injected, Err(Failure::Code(vk::Result::ERROR_OUT_OF_DATE_KHR)));
        injected?;
        if surface.lost { Err(vk::Result::ERROR_SURFACE_LOST_KHR.into()) } else { Ok(surface) }
    }

    pub fn destroy_surface(&mut self, surface: vk::SurfaceKHR) -> Outcome {
        let is_free = self.swapchains.0.values().all(|swapchain| swapchain.surface != surface);
        ensure!(is_free, Swapchain, "the surface still has a swapchain");
        self.surfaces.take(surface).map(drop)
    }

    pub fn get_surface_support(
        &mut self,
        family: u32,
        surface: vk::SurfaceKHR,
        out: Out<vk::Bool32>,
    ) -> Outcome {
        self.fallible_on(surface, "vkGetPhysicalDeviceSurfaceSupportKHR", SURFACE_QUERY)?;
        let family = self
            .profile
            .families
            .get(family as usize)
            .ok_or_else(|| violation!(InvalidParameter, "there is no family {family}"))?;
        out.set(family.can_present.into())
    }

    pub fn get_surface_capabilities(
        &mut self,
        surface: vk::SurfaceKHR,
        out: Out<vk::SurfaceCapabilitiesKHR>,
    ) -> Outcome {
        let surface =
            self.fallible_on(surface, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR", SURFACE_QUERY)?;
        let extent_or = |size, is_free| {
            if is_free { vk::Extent2D { width: size, height: size } } else { surface.extent }
        };
        let takes_any_size = surface.application_chooses_extent || surface.transform.is_some();
        out.set(vk::SurfaceCapabilitiesKHR {
            min_image_count: surface.min_image_count,
            max_image_count: surface.max_image_count,
            current_extent: extent_or(u32::MAX, surface.application_chooses_extent),
            min_image_extent: extent_or(1, takes_any_size),
            max_image_extent: extent_or(MAX_EXTENT, takes_any_size),
            max_image_array_layers: 1,
            supported_transforms: surface.transforms(),
            current_transform: surface.transform.unwrap_or(vk::SurfaceTransformFlagsKHR::IDENTITY),
            supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE,
            supported_usage_flags: surface.usage,
        })
    }

    pub unsafe fn get_surface_formats(
        &mut self,
        surface: vk::SurfaceKHR,
        count: &mut u32,
        out: *mut vk::SurfaceFormatKHR,
    ) -> Outcome {
        let surface =
            self.fallible_on(surface, "vkGetPhysicalDeviceSurfaceFormatsKHR", SURFACE_QUERY)?;
        // SAFETY: `out` is null or has room for `count` items.
        unsafe { enumerate(&surface.formats, count, out) }
    }

    pub unsafe fn get_surface_present_modes(
        &mut self,
        surface: vk::SurfaceKHR,
        count: &mut u32,
        out: *mut Mode,
    ) -> Outcome {
        let surface =
            self.fallible_on(surface, "vkGetPhysicalDeviceSurfacePresentModesKHR", SURFACE_QUERY)?;
        // SAFETY: `out` is null or has room for `count` items.
        unsafe { enumerate(&surface.present_modes, count, out) }
    }
}
