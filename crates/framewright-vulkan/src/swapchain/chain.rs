//! One swapchain, through all its recreations.

use ash::vk;
use framewright_core::{Extent, Format, ImageUsage, Life, Part, Queue, Resource, Traits, ViewKind};

use super::surface::{self, SurfaceShape};
use super::{Swapchain, SwapchainDesc, SwapchainInfo, apis};
use crate::convert::ToVulkan;
use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::memory::{ObjectId, Objects, OldSwapchain, ViewKey};
use crate::unique::unique;

/// A window that gives no image for this long, being hidden perhaps, is skipped, and is not waited
/// for again until it has one ready.
const ACQUIRE_TIMEOUT_NS: u64 = 500_000_000;

/// An image that has been acquired and not yet presented.
#[derive(Clone, Copy)]
pub(crate) struct Acquired {
    pub swapchain: Swapchain,
    index: u32,
    pub object: ObjectId,
    /// Signalled by the acquire.
    pub ready: vk::Semaphore,
    /// Awaited by the present. It goes with the image: only acquiring that again shows it is free.
    pub rendered: vk::Semaphore,
    suboptimal: bool,
}

pub(crate) struct Chain {
    pub id: Swapchain,
    /// `None` after it has been released, until another is attached.
    surface: Option<vk::SurfaceKHR>,
    pub desc: SwapchainDesc,
    pub info: SwapchainInfo,
    /// The description of its images, as they last were.
    pub resource: Resource,
    handle: vk::SwapchainKHR,
    images: Vec<ObjectId>,
    rendered: Vec<vk::Semaphore>,
    /// Images of frames that were dropped, for the next frames to use.
    pub held: Vec<Acquired>,
    /// Acquired images, held or in a recording.
    outstanding: u32,
    /// It gives no more images, and is to be recreated.
    stale: bool,
    /// `desc` has changed. The images stay good until the next [refresh](Self::refresh).
    pub reconfigured: bool,
    /// The surface as it was when the swapchain was made.
    made_for: SurfaceShape,
    /// It has been recreated for being suboptimal, and has not been optimal since.
    stays_suboptimal: bool,
    /// An image has been acquired from it.
    used: bool,
    lost: bool,
    timed_out: bool,
    /// The engine wants nothing acquired or presented.
    pub paused: bool,
    /// The engine has been told the extent for the coming frame, so it must not change.
    pub promised: bool,
}

impl Chain {
    /// One with no surface yet.
    pub fn new(desc: SwapchainDesc) -> Self {
        let traits = Traits { gated: true, optional: true, ..Traits::default() };
        Self {
            id: Swapchain(unique()),
            surface: None,
            desc,
            info: SwapchainInfo::default(),
            resource: Resource {
                life: Life::Imported,
                traits,
                ..Resource::image(Format::UNDEFINED, Extent::new(1, 1))
            },
            handle: vk::SwapchainKHR::null(),
            images: Vec::new(),
            rendered: Vec::new(),
            held: Vec::new(),
            outstanding: 0,
            stale: true,
            reconfigured: false,
            made_for: SurfaceShape::default(),
            stays_suboptimal: false,
            used: false,
            lost: false,
            timed_out: false,
            paused: false,
            promised: false,
        }
    }

    /// Takes a surface, and makes the swapchain if the window has a size. After an error it has
    /// neither.
    ///
    /// # Safety
    /// As for [`crate::Runtime::create_swapchain`].
    pub unsafe fn attach(
        &mut self,
        gpu: &Gpu,
        objects: &mut Objects,
        surface: vk::SurfaceKHR,
    ) -> Result<()> {
        if self.surface.is_some() {
            return Err(Error::Misuse("the swapchain has a surface; call `release_surface` first"));
        }
        let family = gpu.abilities.family(Queue::Graphics);
        // SAFETY: the caller vouches for the surface.
        let presents = unsafe {
            apis(gpu)?.0.get_physical_device_surface_support(gpu.physical_device, family, surface)
        };
        if !presents.called("vkGetPhysicalDeviceSurfaceSupportKHR")? {
            return Err(Error::Unsupported(
                "the graphics queue can't present to this surface".into(),
            ));
        }
        self.surface = Some(surface);
        self.reconfigured = false;
        self.recreate(gpu, objects, surface).inspect_err(|_| self.release(objects))
    }

    /// Lets go of the surface, and of all that came from it.
    pub(super) fn release(&mut self, objects: &mut Objects) {
        self.retire(objects);
        self.held.clear();
        self.surface = None;
        self.outstanding = 0;
        self.stale = true;
        self.stays_suboptimal = false;
        self.lost = false;
        self.timed_out = false;
        self.promised = false;
        self.info.images = 0;
    }

    /// Recreates the swapchain if that is due, and says whether it can give images.
    pub fn refresh(&mut self, gpu: &Gpu, objects: &mut Objects) -> Result<bool> {
        let Some(surface) = self.surface.filter(|_| !self.paused) else { return Ok(false) };
        if self.lost {
            return Err(Error::Vulkan {
                call: "presenting",
                result: vk::Result::ERROR_SURFACE_LOST_KHR,
            });
        }
        self.stale |= std::mem::take(&mut self.reconfigured);
        // An image that is still out goes back by being presented, which settles its semaphores.
        if self.stale && self.outstanding == 0 {
            let recreated = self.recreate(gpu, objects, surface);
            self.lost = recreated.as_ref().is_err_and(|error| {
                error.vulkan_result() == Some(vk::Result::ERROR_SURFACE_LOST_KHR)
            });
            recreated?;
        }
        Ok(!self.stale || !self.held.is_empty())
    }

    pub fn is_lost(&self) -> bool {
        self.lost
    }

    fn recreate(
        &mut self,
        gpu: &Gpu,
        objects: &mut Objects,
        surface: vk::SurfaceKHR,
    ) -> Result<()> {
        let can = surface::capabilities(gpu, surface)?;
        let info = surface::choose(gpu, surface, &can, &self.desc)?;
        // Frames are compiled with these even while the window has no size.
        self.info.format =
            vk::SurfaceFormatKHR { format: info.image_format, color_space: info.image_color_space };
        self.info.present_mode = info.present_mode;
        self.info.transform = info.pre_transform;
        self.resource.format = Format::from_vk(info.image_format);
        self.resource.image_usage = ImageUsage::from_vk(info.image_usage);
        if info.image_extent.width == 0 || info.image_extent.height == 0 {
            return Ok(());
        }
        self.made_for = SurfaceShape::of(&can);
        debug_assert!(self.held.is_empty(), "a held image counts as outstanding");
        let (api, old) = (&apis(gpu)?.1, self.handle);
        // SAFETY: every field is within what the surface just reported, and `old` is not yet
        // retired.
        let created = unsafe { api.create_swapchain(&info.old_swapchain(old), None) };
        // Even a failed call retires the old one.
        self.retire(objects);
        if created == Err(vk::Result::ERROR_OUT_OF_DATE_KHR) {
            return Ok(());
        }
        self.handle = created.called("vkCreateSwapchainKHR")?;
        self.resource.extent = Extent::new(info.image_extent.width, info.image_extent.height);
        objects.created += 1;
        // SAFETY: the swapchain was just made.
        let images = unsafe { api.get_swapchain_images(self.handle) };
        for image in images.called("vkGetSwapchainImagesKHR")? {
            let (number, id) =
                (self.images.len(), objects.adopt_swapchain_image(image, self.resource));
            self.images.push(id);
            self.rendered.push(gpu.semaphore(
                vk::SemaphoreType::BINARY,
                format_args!("swapchain image {number} rendered"),
            )?);
            objects.rename(id, &format!("swapchain image {number}"));
            if self.resource.image_usage.intersects(
                ImageUsage::COLOR_ATTACHMENT | ImageUsage::STORAGE | ImageUsage::SAMPLED,
            ) {
                objects.view(
                    id,
                    ViewKey::new(
                        &Part::whole(&self.resource),
                        self.resource.format,
                        ViewKind::Plain,
                    ),
                )?;
            }
        }
        self.info.images = self.images.len() as u32;
        self.stale = false;
        Ok(())
    }

    /// Gives up the images. The swapchain itself goes when work queued behind its last present is
    /// complete.
    fn retire(&mut self, objects: &mut Objects) {
        if self.handle == vk::SwapchainKHR::null() {
            return;
        }
        let old = OldSwapchain {
            handle: std::mem::take(&mut self.handle),
            images: std::mem::take(&mut self.images),
            present_semaphores: std::mem::take(&mut self.rendered),
        };
        if std::mem::take(&mut self.used) {
            objects.retire_swapchain(old)
        } else {
            objects.destroy_unused_swapchain(old)
        }
    }

    /// Gives no image if the swapchain is paused, out of date, minimized or lost.
    pub fn acquire(
        &mut self,
        gpu: &Gpu,
        spare: &mut Vec<vk::Semaphore>,
    ) -> Result<Option<Acquired>> {
        if self.paused {
            return Ok(None);
        }
        if !self.held.is_empty() || self.stale || self.lost {
            return Ok(self.held.pop());
        }
        let ready = match spare.pop() {
            Some(semaphore) => semaphore,
            None => {
                gpu.semaphore(vk::SemaphoreType::BINARY, format_args!("swapchain image acquired"))?
            }
        };
        let timeout = if std::mem::take(&mut self.timed_out) { 0 } else { ACQUIRE_TIMEOUT_NS };
        // SAFETY: the swapchain is not retired, and no signal or wait on a spare semaphore is
        // pending.
        match unsafe {
            apis(gpu)?.1.acquire_next_image(self.handle, timeout, ready, vk::Fence::null())
        } {
            Ok((index, suboptimal)) => {
                self.outstanding += 1;
                self.used = true;
                let (object, rendered) =
                    (self.images[index as usize], self.rendered[index as usize]);
                Ok(Some(Acquired {
                    swapchain: self.id,
                    index,
                    object,
                    ready,
                    rendered,
                    suboptimal,
                }))
            }
            Err(result) => {
                spare.push(ready);
                self.absorb(result).called("vkAcquireNextImageKHR").map(|()| None)
            }
        }
    }

    /// On an error the image is still held, and presenting can be tried again.
    pub fn present(&mut self, gpu: &Gpu, image: &Acquired) -> Result<()> {
        let (waits, swapchains, indices) = ([image.rendered], [self.handle], [image.index]);
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        // SAFETY: the image is acquired, and the work that signals the semaphore has been
        // submitted.
        match unsafe { apis(gpu)?.1.queue_present(gpu.queues[Queue::Graphics], &info) } {
            Ok(suboptimal) => {
                self.info.presented += 1;
                if suboptimal || image.suboptimal {
                    self.note_suboptimal(gpu);
                } else {
                    self.stays_suboptimal = false;
                }
            }
            Err(result) => self.absorb(result).called("vkQueuePresentKHR")?,
        }
        self.outstanding -= 1;
        Ok(())
    }

    /// Recreating usually helps, as when a window has moved to another display. But some surfaces
    /// are suboptimal for good, such as rotated ones, so it is tried again only if the surface
    /// changes.
    fn note_suboptimal(&mut self, gpu: &Gpu) {
        if !self.stays_suboptimal {
            self.stays_suboptimal = true;
            self.stale = true;
        } else if let Some(surface) = self.surface {
            let now = surface::capabilities(gpu, surface);
            self.stale |= !now.is_ok_and(|now| SurfaceShape::of(&now) == self.made_for);
        }
    }

    /// Writes off the last held image. It can't go back to the swapchain, which is recreated for
    /// that.
    pub(super) fn give_up_held(&mut self) {
        self.held.pop();
        self.outstanding -= 1;
        self.stale = true;
    }

    /// Takes note of a failure that concerns only this swapchain, and passes on any other.
    fn absorb(&mut self, result: vk::Result) -> ash::prelude::VkResult<()> {
        match result {
            vk::Result::ERROR_OUT_OF_DATE_KHR
            | vk::Result::ERROR_FULL_SCREEN_EXCLUSIVE_MODE_LOST_EXT => self.stale = true,
            vk::Result::ERROR_SURFACE_LOST_KHR => self.lost = true,
            vk::Result::TIMEOUT | vk::Result::NOT_READY => self.timed_out = true,
            other => return Err(other),
        }
        Ok(())
    }
}
