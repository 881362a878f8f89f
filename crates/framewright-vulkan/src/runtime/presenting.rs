//! Making, configuring and destroying swapchains.

use ash::vk;
use framewright_core::Extent;

use super::Runtime;
use crate::allocator::AsMemorySource;
use crate::error::Result;
use crate::swapchain::{Chain, Swapchain, SwapchainDesc, SwapchainInfo};

impl Runtime {
    /// Makes a swapchain, which the runtime recreates whenever it goes out of date.
    ///
    /// # Errors
    /// If the graphics queue can't present to the surface, or the surface or the formats lack the
    /// usage.
    ///
    /// # Safety
    /// `surface` is of the runtime's instance, has no other swapchain, and lives until
    /// [`Runtime::release_surface`], [`Runtime::destroy_swapchain`] or [`Runtime::destroy`].
    pub unsafe fn create_swapchain(
        &mut self,
        surface: vk::SurfaceKHR,
        desc: SwapchainDesc,
    ) -> Result<Swapchain> {
        self.apply_settings()?;
        let mut chain = Chain::new(desc);
        // SAFETY: the caller's contract is the same.
        unsafe { chain.attach(&self.device.gpu, &mut self.resources.objects, surface) }?;
        let id = chain.id;
        self.executions.swapchains.chains.push(chain);
        Ok(id)
    }

    /// Changes a swapchain's size, present mode or anything else, from the next frame on, unless
    /// [`Runtime::swapchain_extent`] has already told that frame's size. Call it when the window is
    /// resized.
    ///
    /// # Errors
    /// If the swapchain has been destroyed.
    pub fn configure_swapchain(
        &mut self,
        swapchain: Swapchain,
        change: impl FnOnce(&mut SwapchainDesc),
    ) -> Result<()> {
        let chain = self.executions.swapchains.get(swapchain)?;
        let old = chain.desc.clone();
        change(&mut chain.desc);
        chain.reconfigured |= chain.desc != old;
        Ok(())
    }

    /// Pauses a swapchain, or lets it go on. Frames that are recorded meanwhile acquire and present
    /// nothing, and skip the passes that depend on its image.
    ///
    /// Pause it while its window is hidden: on Wayland, a FIFO present to such a window may block
    /// until it is shown again, and Vulkan has no timeout for that.
    ///
    /// # Errors
    /// If the swapchain has been destroyed.
    pub fn pause_swapchain(&mut self, swapchain: Swapchain, paused: bool) -> Result<()> {
        let chain = self.executions.swapchains.get(swapchain)?;
        chain.paused = paused;
        chain.promised &= !paused;
        Ok(())
    }

    /// The size that the swapchain's image will have in the next frame, after recreating it if that
    /// is due. Gives `None` while the window is minimized, or the swapchain is paused or has no
    /// surface.
    ///
    /// # Errors
    /// If the surface is lost, or recreating fails.
    pub fn swapchain_extent(&mut self, swapchain: Swapchain) -> Result<Option<Extent>> {
        let chain = self.executions.swapchains.get(swapchain)?;
        chain.promised = chain.refresh(&self.device.gpu, &mut self.resources.objects)?;
        Ok(chain.promised.then_some(chain.resource.extent))
    }

    /// A swapchain's format and the like.
    ///
    /// # Errors
    /// If it has been destroyed.
    pub fn swapchain_info(&self, swapchain: Swapchain) -> Result<SwapchainInfo> {
        Ok(self.executions.swapchains.chains[self.executions.swapchains.position(swapchain)?].info)
    }

    /// Waits for the queues to be idle, and lets go of a swapchain's surface, so that this can be
    /// destroyed. It is for a surface that is lost, or whose window the system takes away. Until
    /// [`Runtime::attach_surface`], frames treat the swapchain as minimized.
    ///
    /// # Errors
    /// If a recording is neither committed nor abandoned, or waiting fails.
    pub fn release_surface<Via>(
        &mut self,
        swapchain: Swapchain,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
    ) -> Result<()> {
        let position = self.executions.swapchains.position(swapchain)?;
        self.executions.require_none_pending()?;
        let source = self.source(allocator)?;
        self.executions.drain()?;
        self.executions.swapchains.release_surface(position, &mut self.resources.objects);
        self.resources.objects.collect_swapchains(source);
        Ok(())
    }

    /// Gives a surface to a swapchain whose own was [released](Runtime::release_surface). Its
    /// handle, its description and the frames that name it stay good. The format may change.
    ///
    /// # Errors
    /// If it has a surface. Or as for [`Runtime::create_swapchain`], and then it still has none.
    ///
    /// # Safety
    /// As for [`Runtime::create_swapchain`].
    pub unsafe fn attach_surface(
        &mut self,
        swapchain: Swapchain,
        surface: vk::SurfaceKHR,
    ) -> Result<()> {
        self.apply_settings()?;
        let chain = self.executions.swapchains.get(swapchain)?;
        // SAFETY: the caller's contract is the same.
        unsafe { chain.attach(&self.device.gpu, &mut self.resources.objects, surface) }
    }

    /// Waits for the queues to be idle, and destroys a swapchain, so that its surface can go.
    ///
    /// # Errors
    /// As for [`Runtime::release_surface`].
    pub fn destroy_swapchain<Via>(
        &mut self,
        swapchain: Swapchain,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
    ) -> Result<()> {
        self.release_surface(swapchain, allocator)?;
        self.executions.swapchains.chains.retain(|chain| chain.id != swapchain);
        Ok(())
    }
}
