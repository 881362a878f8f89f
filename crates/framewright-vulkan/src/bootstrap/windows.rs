//! The surfaces of a context's windows.

use ash::{khr, vk};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use super::Context;
use crate::error::{Called, Error, Result};
use crate::runtime::Runtime;
use crate::swapchain::{Swapchain, SwapchainDesc};

impl Context {
    /// Makes a surface and a swapchain for a window on
    /// [`ContextDesc::display`](super::ContextDesc::display).
    ///
    /// # Errors
    /// If the device can't present to it.
    ///
    /// # Safety
    /// The window lives until [`Context::release_window`], or else outlives the context.
    pub unsafe fn create_swapchain(
        &mut self,
        window: &(impl HasDisplayHandle + HasWindowHandle),
        desc: SwapchainDesc,
    ) -> Result<Swapchain> {
        // SAFETY: the caller vouches for the window, and the surface is new.
        unsafe {
            self.add_surface(window, |runtime, surface| runtime.create_swapchain(surface, desc))
        }
    }

    /// [Releases](Runtime::release_surface) a swapchain's surface and destroys it, so that its
    /// window can go.
    ///
    /// # Errors
    /// As for [`Runtime::release_surface`].
    pub fn release_window(&mut self, swapchain: Swapchain) -> Result<()> {
        self.runtime.release_surface(swapchain, &mut self.allocator)?;
        let api = khr::surface::Instance::new(&self.desc.entry, &self.desc.instance);
        for (_, surface) in self.surfaces.extract_if(.., |(owner, _)| *owner == swapchain) {
            // SAFETY: the context made it for this swapchain, which has let go of it.
            unsafe { api.destroy_surface(surface, None) };
        }
        Ok(())
    }

    /// Gives another window to a swapchain whose own was [released](Context::release_window).
    ///
    /// # Errors
    /// As for [`Runtime::attach_surface`].
    ///
    /// # Safety
    /// As for [`Context::create_swapchain`].
    pub unsafe fn attach_window(
        &mut self,
        swapchain: Swapchain,
        window: &(impl HasDisplayHandle + HasWindowHandle),
    ) -> Result<()> {
        // SAFETY: the caller vouches for the window, and the surface is new.
        unsafe {
            self.add_surface(window, |runtime, surface| {
                runtime.attach_surface(swapchain, surface).map(|()| swapchain)
            })?;
        }
        Ok(())
    }

    /// Makes a surface, and keeps it for the swapchain that `take` gives it to.
    ///
    /// # Safety
    /// The window outlives the surface, and `take` leaves nothing on the surface if it fails.
    unsafe fn add_surface(
        &mut self,
        window: &(impl HasDisplayHandle + HasWindowHandle),
        take: impl FnOnce(&mut Runtime, vk::SurfaceKHR) -> Result<Swapchain>,
    ) -> Result<Swapchain> {
        let handles = window
            .display_handle()
            .and_then(|display| Ok((display.as_raw(), window.window_handle()?.as_raw())));
        let (display, window) = handles
            .map_err(|error| Error::Unsupported(format!("the window has no handle: {error}")))?;
        if !self.desc.features.swapchain {
            return Err(Error::Misuse("a context can present only if it was given a display"));
        }
        let (entry, instance) = (&self.desc.entry, &self.desc.instance);
        // SAFETY: the instance has the display's extensions, and the caller keeps the window alive.
        let surface = unsafe { ash_window::create_surface(entry, instance, display, window, None) };
        let surface = surface.called("vkCreateSurfaceKHR")?;
        let taken = take(&mut self.runtime, surface);
        match taken {
            Ok(swapchain) => self.surfaces.push((swapchain, surface)),
            // SAFETY: by the contract, it has no swapchain.
            Err(_) => unsafe {
                khr::surface::Instance::new(entry, instance).destroy_surface(surface, None);
            },
        }
        taken
    }
}
