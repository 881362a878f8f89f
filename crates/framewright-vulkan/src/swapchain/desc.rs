//! What the engine asks of a swapchain, and is told of it.

use ash::vk;
use framewright_core::Extent;

/// A swapchain that the runtime keeps up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swapchain(pub(crate) u64);

/// What a swapchain should be like.
#[derive(Clone, Debug, PartialEq)]
pub struct SwapchainDesc {
    /// The window's size, for surfaces that don't have one of their own. Zero means minimized.
    pub extent: Extent,
    /// The formats to try, in order; the first that can have the usage is taken. If the surface has
    /// none of them, its own are tried.
    pub formats: Vec<vk::SurfaceFormatKHR>,
    /// The present mode, if the surface has it; otherwise FIFO.
    pub present_mode: vk::PresentModeKHR,
    /// The number of images, within the surface's limits.
    pub images: u32,
    /// The images' usage.
    pub usage: vk::ImageUsageFlags,
    /// The engine draws turned as the display is, by [`SwapchainInfo::rotation`], which spares
    /// Android's compositor a pass. The images keep the display's natural orientation, so their
    /// width and height are swapped against the window's after a quarter turn.
    pub pre_rotate: bool,
}

impl SwapchainDesc {
    /// Three 8-bit sRGB colour attachments, presented FIFO.
    pub fn new(extent: Extent) -> Self {
        let srgb = |format| vk::SurfaceFormatKHR {
            format,
            color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR,
        };
        Self {
            extent,
            formats: vec![srgb(vk::Format::B8G8R8A8_SRGB), srgb(vk::Format::R8G8B8A8_SRGB)],
            present_mode: vk::PresentModeKHR::FIFO,
            images: 3,
            usage: vk::ImageUsageFlags::COLOR_ATTACHMENT,
            pre_rotate: false,
        }
    }
}

/// What a swapchain is like.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SwapchainInfo {
    /// The format and colour space.
    pub format: vk::SurfaceFormatKHR,
    /// The present mode.
    pub present_mode: vk::PresentModeKHR,
    /// How the engine must turn what it draws. Without [`SwapchainDesc::pre_rotate`] it is the
    /// identity, wherever the surface allows that.
    pub transform: vk::SurfaceTransformFlagsKHR,
    /// The number of images; 0 until the window has had a size.
    pub images: u32,
    /// The number of frames presented.
    pub presented: u64,
    /// The number of frames that wanted an image and got none.
    pub skipped: u64,
}

impl SwapchainInfo {
    /// [`transform`](Self::transform) as the columns of a matrix, by which to multiply the x and y
    /// of Vulkan's clip space.
    pub fn rotation(&self) -> [[f32; 2]; 2] {
        use vk::SurfaceTransformFlagsKHR as Transform;
        // Turns are clockwise, and y points down. A mirror comes before the turn.
        match self.transform {
            Transform::ROTATE_90 => [[0.0, 1.0], [-1.0, 0.0]],
            Transform::ROTATE_180 => [[-1.0, 0.0], [0.0, -1.0]],
            Transform::ROTATE_270 => [[0.0, -1.0], [1.0, 0.0]],
            Transform::HORIZONTAL_MIRROR => [[-1.0, 0.0], [0.0, 1.0]],
            Transform::HORIZONTAL_MIRROR_ROTATE_90 => [[0.0, -1.0], [-1.0, 0.0]],
            Transform::HORIZONTAL_MIRROR_ROTATE_180 => [[1.0, 0.0], [0.0, -1.0]],
            Transform::HORIZONTAL_MIRROR_ROTATE_270 => [[0.0, 1.0], [1.0, 0.0]],
            _ => [[1.0, 0.0], [0.0, 1.0]],
        }
    }
}
