//! Swapchains.

use std::mem::MaybeUninit;

use framewright_vulkan::{Swapchain, SwapchainDesc};

use crate::arguments::{Text, growable, list, read, write};
use crate::descs::extent_of;
use crate::frame::FwFrame;
use crate::opaque::opaque;
use crate::resource::FwResource;
use crate::result::{FwResult, Result};
use crate::runtime::{FwRuntime, object};
use crate::vulkan::*;

/// A swapchain that the runtime recreates whenever it goes out of date.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwSwapchain {
    tag: u64,
    opaque: MaybeUninit<[u64; 3]>,
}
opaque!(FwSwapchain holds Swapchain, "swapchain", b"swapchai");

/// What a swapchain should be like.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwSwapchainDesc {
    /// `sizeof(FwSwapchainDesc)`.
    pub struct_size: u32,
    /// The window's size, for surfaces that have none of their own. Zero means minimized.
    pub extent: VkExtent2D,
    /// The number of `formats`. With 0, the 8-bit sRGB formats are tried.
    pub format_count: u32,
    /// The formats to try, in order. The first that can have the usage is taken.
    pub formats: *const VkSurfaceFormatKHR,
    /// The present mode. If it is null, or the surface lacks it, that is FIFO.
    pub present_mode: *const VkPresentModeKHR,
    /// The number of images, within the surface's limits. 0 is 3.
    pub images: u32,
    /// The images' usage. 0 is that of a colour attachment.
    pub usage: VkImageUsageFlags,
    /// The engine draws turned as the display is, by `FwSwapchainInfo::rotation`. The images then
    /// keep the display's natural width and height.
    pub pre_rotate: VkBool32,
}

/// What a swapchain is like.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwSwapchainInfo {
    /// `sizeof(FwSwapchainInfo)`.
    pub struct_size: u32,
    /// The format and the colour space.
    pub format: VkSurfaceFormatKHR,
    /// The present mode.
    pub present_mode: VkPresentModeKHR,
    /// The number of frames presented.
    pub presented: u64,
    /// The number of frames that wanted an image and got none.
    pub skipped: u64,
    /// The number of images; 0 until the window has had a size.
    pub images: u32,
    /// How the engine must turn what it draws: one bit.
    pub transform: VkSurfaceTransformFlagsKHR,
    /// The same as the columns of a matrix, by which to multiply the x and y of clip space.
    pub rotation: [[f32; 2]; 2],
}

growable!(FwSwapchainDesc, FwSwapchainInfo);

/// # Safety
/// The header's rules hold for `given`.
unsafe fn swapchain_desc(given: *const FwSwapchainDesc) -> Result<SwapchainDesc> {
    // SAFETY: the caller says so.
    let (given, formats, present_mode) = unsafe {
        let given = read(given)?;
        let formats = list(given.formats, given.format_count as usize, "formats")?;
        (given, formats, given.present_mode.as_ref())
    };
    let mut desc = SwapchainDesc::new(extent_of(given.extent));
    if !formats.is_empty() {
        desc.formats = formats.to_vec();
    }
    if let Some(&present_mode) = present_mode {
        desc.present_mode = present_mode;
    }
    if given.images != 0 {
        desc.images = given.images;
    }
    if !given.usage.is_empty() {
        desc.usage = given.usage;
    }
    desc.pre_rotate = given.pre_rotate != 0;
    Ok(desc)
}

/// Makes a swapchain. The surface has no other, and lives until it is released or the swapchain is
/// destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_create_swapchain(
    runtime: FwRuntime,
    surface: VkSurfaceKHR,
    desc: *const FwSwapchainDesc,
    swapchain: Option<&mut FwSwapchain>,
) -> FwResult {
    runtime.give(swapchain, |engine| {
        let surface = object(surface, "surface")?;
        // SAFETY: the header's rules, and the comment above.
        let swapchain = unsafe { engine.runtime.create_swapchain(surface, swapchain_desc(desc)?) }?;
        Ok(FwSwapchain::new(swapchain))
    })
}

/// Waits for the queues to be idle, and destroys a swapchain.
#[unsafe(no_mangle)]
pub extern "C" fn fw_destroy_swapchain(runtime: FwRuntime, swapchain: FwSwapchain) -> FwResult {
    runtime.call(|engine| {
        Ok(engine.runtime.destroy_swapchain(swapchain.get()?, &mut engine.memory)?)
    })
}

/// Pauses a swapchain, or lets it go on. Meanwhile frames skip the passes that depend on its image.
/// Pause it while its window is hidden: on Wayland, presenting to that may block.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pause_swapchain(
    runtime: FwRuntime,
    swapchain: FwSwapchain,
    paused: bool,
) -> FwResult {
    runtime.call(|engine| Ok(engine.runtime.pause_swapchain(swapchain.get()?, paused)?))
}

/// Waits for the queues to be idle, and lets go of a swapchain's surface, so that this can be
/// destroyed. Until it has another, frames treat the swapchain as minimized.
#[unsafe(no_mangle)]
pub extern "C" fn fw_release_surface(runtime: FwRuntime, swapchain: FwSwapchain) -> FwResult {
    runtime
        .call(|engine| Ok(engine.runtime.release_surface(swapchain.get()?, &mut engine.memory)?))
}

/// Gives a surface to a swapchain whose own was released. It is held as by `fw_create_swapchain`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_attach_surface(
    runtime: FwRuntime,
    swapchain: FwSwapchain,
    surface: VkSurfaceKHR,
) -> FwResult {
    runtime.call(|engine| {
        let surface = object(surface, "surface")?;
        // SAFETY: the header's rules, and the comment above.
        Ok(unsafe { engine.runtime.attach_surface(swapchain.get()?, surface) }?)
    })
}

/// Replaces a swapchain's whole description.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_configure_swapchain(
    runtime: FwRuntime,
    swapchain: FwSwapchain,
    desc: *const FwSwapchainDesc,
) -> FwResult {
    runtime.call(|engine| {
        // SAFETY: the header's rules.
        let new = unsafe { swapchain_desc(desc) }?;
        Ok(engine.runtime.configure_swapchain(swapchain.get()?, |desc| *desc = new)?)
    })
}

/// Tells the window's size. It costs nothing if that has not changed.
#[unsafe(no_mangle)]
pub extern "C" fn fw_resize_swapchain(
    runtime: FwRuntime,
    swapchain: FwSwapchain,
    extent: VkExtent2D,
) -> FwResult {
    runtime.call(|engine| {
        let extent = extent_of(extent);
        Ok(engine.runtime.configure_swapchain(swapchain.get()?, |desc| desc.extent = extent)?)
    })
}

/// The size that the swapchain's image will have in the next frame. It is zero while the window is
/// minimized, or the swapchain is paused or has no surface.
#[unsafe(no_mangle)]
pub extern "C" fn fw_swapchain_extent(
    runtime: FwRuntime,
    swapchain: FwSwapchain,
    extent: Option<&mut VkExtent2D>,
) -> FwResult {
    runtime.give(extent, |engine| {
        Ok(match engine.runtime.swapchain_extent(swapchain.get()?)? {
            Some(extent) => VkExtent2D { width: extent.width, height: extent.height },
            None => VkExtent2D::default(),
        })
    })
}

/// Tells a swapchain's format and the like.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_swapchain_info(
    runtime: FwRuntime,
    swapchain: FwSwapchain,
    info: *mut FwSwapchainInfo,
) -> FwResult {
    runtime.call(|engine| {
        let found = engine.runtime.swapchain_info(swapchain.get()?)?;
        let found = FwSwapchainInfo {
            format: found.format,
            present_mode: found.present_mode,
            presented: found.presented,
            skipped: found.skipped,
            images: found.images,
            transform: found.transform,
            rotation: found.rotation(),
            ..Default::default()
        };
        // SAFETY: the header's rules.
        unsafe { write(info, found) }
    })
}

/// Declares a swapchain's next image, which is presented after the frame. If there is none to be
/// had, the passes that depend on it are skipped.
#[unsafe(no_mangle)]
pub extern "C" fn fw_present_to(
    frame: FwFrame,
    name: Text,
    swapchain: FwSwapchain,
    image: Option<&mut FwResource>,
) -> FwResult {
    frame.add(name, image, |frame, name| Ok(frame.present_to(name, swapchain.get()?).into()))
}
