//! The renderer's own swapchain, in plain ash.

use anyhow::{Context as _, Result};
use framewright_samples::Flags;
use framewright_vulkan::Extent;
use framewright_vulkan::ash::{khr, vk};
use framewright_vulkan::bootstrap::Context;
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use crate::images::Side;
use crate::renderer::{FRAMES_IN_FLIGHT, Renderer, Target};

const EVERY_STAGE: vk::PipelineStageFlags2 = vk::PipelineStageFlags2::ALL_COMMANDS;
const TO_PRESENT: Side = (EVERY_STAGE, vk::AccessFlags2::NONE, vk::ImageLayout::PRESENT_SRC_KHR);

pub struct Swapchain {
    surfaces: khr::surface::Instance,
    api: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    handle: vk::SwapchainKHR,
    pub size: vk::Extent2D,
    /// It must be made anew before the next frame.
    pub stale: bool,
    images: Vec<vk::Image>,
    /// One for each frame in flight, and then one for each image.
    semaphores: Vec<vk::Semaphore>,
}

impl Swapchain {
    /// # Safety
    /// The window is on the context's display, and lives until [`Swapchain::destroy`].
    pub unsafe fn new(context: &Context, window: &Window) -> Result<Self> {
        let (desc, display, window) =
            (context.desc(), window.display_handle()?, window.window_handle()?);
        Ok(Self {
            surfaces: khr::surface::Instance::new(&desc.entry, &desc.instance),
            api: khr::swapchain::Device::new(&desc.instance, &desc.device),
            // SAFETY: as stated.
            surface: unsafe {
                ash_window::create_surface(
                    &desc.entry,
                    &desc.instance,
                    display.as_raw(),
                    window.as_raw(),
                    None,
                )
            }?,
            handle: vk::SwapchainKHR::null(),
            size: vk::Extent2D::default(),
            stale: true,
            images: Vec::new(),
            semaphores: Vec::new(),
        })
    }

    /// It stays stale while the window is minimized.
    pub fn recreate(&mut self, context: &Context, window: &Window, flags: &Flags) -> Result<()> {
        self.release(context)?;
        let (physical, inner) = (context.desc().physical_device, window.inner_size());
        // SAFETY: the surface and the device are of one instance.
        let (limits, formats, modes) = unsafe {
            (
                self.surfaces.get_physical_device_surface_capabilities(physical, self.surface)?,
                self.surfaces.get_physical_device_surface_formats(physical, self.surface)?,
                self.surfaces.get_physical_device_surface_present_modes(physical, self.surface)?,
            )
        };
        let (least, most) = (limits.min_image_extent, limits.max_image_extent);
        self.size.width = inner.width.clamp(least.width, most.width);
        self.size.height = inner.height.clamp(least.height, most.height);
        if self.size.width == 0 || self.size.height == 0 {
            return Ok(());
        }
        let srgb = [vk::Format::B8G8R8A8_SRGB, vk::Format::R8G8B8A8_SRGB];
        let format = formats
            .iter()
            .find(|offer| srgb.contains(&offer.format))
            .context("the window has no sRGB format")?;
        let wishes = flags.swapchain(Extent::new(self.size.width, self.size.height));
        let most_images =
            if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count(wishes.images.clamp(limits.min_image_count, most_images))
            .image_format(format.format)
            .image_color_space(format.color_space)
            .image_extent(self.size)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(limits.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(if modes.contains(&wishes.present_mode) {
                wishes.present_mode
            } else {
                vk::PresentModeKHR::FIFO
            });
        // SAFETY: the info is within the surface's limits, and the surface has no other swapchain.
        unsafe {
            self.handle = self.api.create_swapchain(&info, None)?;
            self.images = self.api.get_swapchain_images(self.handle)?;
            for _ in 0..FRAMES_IN_FLIGHT + self.images.len() {
                self.semaphores.push(context.device().create_semaphore(&Default::default(), None)?);
            }
        }
        self.stale = false;
        println!("showing      {}", wishes.extent);
        Ok(())
    }

    /// Draws and presents a frame, unless the swapchain turns out to be stale.
    pub fn draw(
        &mut self,
        context: &mut Context,
        renderer: &mut Renderer,
        window: &Window,
        seconds: f32,
    ) -> Result<()> {
        let acquired = self.semaphores[renderer.wait_for_turn(context)?];
        // SAFETY: the frame that last waited for this semaphore is done.
        let next = unsafe {
            self.api.acquire_next_image(self.handle, u64::MAX, acquired, vk::Fence::null())
        };
        let Some((index, _)) = self.unless_out_of_date(next)? else { return Ok(()) };
        let drawn = [self.semaphores[FRAMES_IN_FLIGHT + index as usize]];
        let at = |semaphore, stage| {
            [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).stage_mask(stage)]
        };
        let (waits, signals) =
            (&at(acquired, vk::PipelineStageFlags2::ALL_TRANSFER), &at(drawn[0], EVERY_STAGE));
        let target = Target {
            image: self.images[index as usize],
            size: self.size,
            next_use: TO_PRESENT,
            waits,
            signals,
        };
        let (chains, indices) = ([self.handle], [index]);
        let present = vk::PresentInfoKHR::default()
            .wait_semaphores(&drawn)
            .swapchains(&chains)
            .image_indices(&indices);
        // SAFETY: the image has been acquired, and the frame signals the semaphore when it is ready
        // to present.
        let presented = unsafe {
            renderer.draw(context, seconds, &target, |_| {})?;
            window.pre_present_notify();
            self.api.queue_present(context.desc().graphics.handle, &present)
        };
        let suboptimal = self.unless_out_of_date(presented)?;
        self.stale |= suboptimal == Some(true);
        Ok(())
    }

    fn unless_out_of_date<T>(&mut self, outcome: Result<T, vk::Result>) -> Result<Option<T>> {
        if let Err(vk::Result::ERROR_OUT_OF_DATE_KHR) = outcome {
            self.stale = true;
            return Ok(None);
        }
        Ok(Some(outcome?))
    }

    fn release(&mut self, context: &Context) -> Result<()> {
        // SAFETY: only this thread uses the queues, and they are idle after the wait.
        unsafe {
            context.device().device_wait_idle()?;
            self.api.destroy_swapchain(std::mem::take(&mut self.handle), None);
            self.semaphores
                .drain(..)
                .for_each(|semaphore| context.device().destroy_semaphore(semaphore, None));
        }
        Ok(())
    }

    pub fn destroy(mut self, context: &Context) -> Result<()> {
        self.release(context)?;
        // SAFETY: its swapchain is gone.
        unsafe { self.surfaces.destroy_surface(self.surface, None) };
        Ok(())
    }
}
