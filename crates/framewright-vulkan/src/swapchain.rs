//! Swapchains: recreation, acquiring and presenting.

use ash::vk;
use framewright_core::{Extent, Format, ImageUsage, Life, Part, Queue, Resource, Traits, ViewKind};

use crate::convert::ToVulkan;
use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::memory::{ObjectId, Objects, OldSwapchain, ViewKey};
use crate::unique::unique;

/// A window that gives no image for this long, being hidden perhaps, is skipped, and is not waited
/// for again until it has one ready.
const ACQUIRE_TIMEOUT_NS: u64 = 500_000_000;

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
}

impl SwapchainDesc {
    /// Three 8-bit sRGB colour attachments, presented FIFO.
    pub fn new(extent: Extent) -> Self {
        let srgb = |format| vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR };
        Self {
            extent,
            formats: vec![srgb(vk::Format::B8G8R8A8_SRGB), srgb(vk::Format::R8G8B8A8_SRGB)],
            present_mode: vk::PresentModeKHR::FIFO,
            images: 3,
            usage: vk::ImageUsageFlags::COLOR_ATTACHMENT,
        }
    }
}

/// What a swapchain is like.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SwapchainInfo {
    /// The format and colour space.
    pub format: vk::SurfaceFormatKHR,
    /// The present mode.
    pub present_mode: vk::PresentModeKHR,
    /// The number of images; 0 until the window has had a size.
    pub images: u32,
    /// The number of frames presented.
    pub presented: u64,
    /// The number of frames that wanted an image and got none.
    pub skipped: u64,
}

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

/// The size and rotation that a surface reports.
type SurfaceShape = (vk::Extent2D, vk::SurfaceTransformFlagsKHR);

fn shape_of(surface: &vk::SurfaceCapabilitiesKHR) -> SurfaceShape {
    (surface.current_extent, surface.current_transform)
}

pub(crate) struct Chain {
    pub id: Swapchain,
    surface: vk::SurfaceKHR,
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
    /// The engine has been told the extent for the coming frame, so it must not change.
    pub promised: bool,
}

fn apis(gpu: &Gpu) -> Result<&(ash::khr::surface::Instance, ash::khr::swapchain::Device)> {
    gpu.presenting.as_ref().ok_or(Error::Misuse("a swapchain needs `Features::swapchain`"))
}

/// The first wanted format that can have the usage (VkSwapchainCreateInfoKHR-imageFormat-01778).
fn choose_format(gpu: &Gpu, desc: &SwapchainDesc, offered: &[vk::SurfaceFormatKHR]) -> Result<vk::SurfaceFormatKHR> {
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
    let wanted: Vec<_> = desc.formats.iter().copied().filter(|format| offered.contains(format)).collect();
    let candidates = if wanted.is_empty() { offered } else { &wanted };
    candidates.iter().copied().find(|format| usable.contains(format)).ok_or_else(|| {
        let names = |list: &[vk::SurfaceFormatKHR]| list.iter().map(|item| item.format).collect::<Vec<_>>();
        Error::Unsupported(format!(
            "swapchain images in {:?} can't have {:?} usage; ask for less usage, or for one of the formats that can: {:?}",
            names(candidates),
            desc.usage,
            names(&usable),
        ))
    })
}

impl Chain {
    /// # Safety
    /// As for [`crate::Runtime::create_swapchain`].
    pub unsafe fn new(gpu: &Gpu, surface: vk::SurfaceKHR, desc: SwapchainDesc) -> Result<Self> {
        let family = gpu.abilities.family(Queue::Graphics);
        // SAFETY: the caller vouches for the surface.
        let presents =
            unsafe { apis(gpu)?.0.get_physical_device_surface_support(gpu.physical_device, family, surface) };
        if !presents.called("vkGetPhysicalDeviceSurfaceSupportKHR")? {
            return Err(Error::Unsupported("the graphics queue can't present to this surface".into()));
        }
        let traits = Traits { gated: true, optional: true, ..Traits::default() };
        Ok(Self {
            id: Swapchain(unique()),
            surface,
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
            promised: false,
        })
    }

    /// Recreates the swapchain if that is due, and says whether it can give images.
    pub fn refresh(&mut self, gpu: &Gpu, objects: &mut Objects) -> Result<bool> {
        if self.lost {
            return Err(Error::Vulkan { call: "presenting", result: vk::Result::ERROR_SURFACE_LOST_KHR });
        }
        self.stale |= std::mem::take(&mut self.reconfigured);
        // An image that is still out goes back by being presented, which settles its semaphores.
        if self.stale && self.outstanding == 0 {
            let recreated = self.recreate(gpu, objects);
            self.lost = recreated
                .as_ref()
                .is_err_and(|error| error.vulkan_result() == Some(vk::Result::ERROR_SURFACE_LOST_KHR));
            recreated?;
        }
        Ok(!self.stale || !self.held.is_empty())
    }

    pub fn is_lost(&self) -> bool {
        self.lost
    }

    fn recreate(&mut self, gpu: &Gpu, objects: &mut Objects) -> Result<()> {
        let Some(info) = self.choose(gpu)? else { return Ok(()) };
        let (api, old) = (&apis(gpu)?.1, self.handle);
        // SAFETY: every field is within what the surface just reported, and `old` is not yet retired.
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
        for image in unsafe { api.get_swapchain_images(self.handle) }.called("vkGetSwapchainImagesKHR")? {
            let (number, id) = (self.images.len(), objects.adopt_swapchain_image(image, self.resource));
            self.images.push(id);
            self.rendered
                .push(gpu.semaphore(vk::SemaphoreType::BINARY, format_args!("swapchain image {number} rendered"))?);
            objects.rename(id, &format!("swapchain image {number}"));
            if self
                .resource
                .image_usage
                .intersects(ImageUsage::COLOR_ATTACHMENT | ImageUsage::STORAGE | ImageUsage::SAMPLED)
            {
                objects.view(id, ViewKey::new(&Part::whole(&self.resource), self.resource.format, ViewKind::Plain))?;
            }
        }
        (self.info.images, self.stale) = (self.images.len() as u32, false);
        Ok(())
    }

    /// Settles on what the surface can do. Gives nothing while the window has no size.
    fn choose(&mut self, gpu: &Gpu) -> Result<Option<vk::SwapchainCreateInfoKHR<'static>>> {
        let (api, device, surface, desc) = (&apis(gpu)?.0, gpu.physical_device, self.surface, &self.desc);
        // SAFETY: the surface outlives the swapchain, by the contract of creating it.
        let (can, formats, modes) = unsafe {
            (
                api.get_physical_device_surface_capabilities(device, surface)
                    .called("vkGetPhysicalDeviceSurfaceCapabilitiesKHR")?,
                api.get_physical_device_surface_formats(device, surface)
                    .called("vkGetPhysicalDeviceSurfaceFormatsKHR")?,
                api.get_physical_device_surface_present_modes(device, surface)
                    .called("vkGetPhysicalDeviceSurfacePresentModesKHR")?,
            )
        };
        let usable = can.supported_usage_flags & gpu.support.image_usage.to_vk();
        if desc.usage.is_empty() || !usable.contains(desc.usage) {
            let why = format!("the surface's images can have {usable:?} usage, not {:?}", desc.usage);
            return Err(Error::Unsupported(why));
        }
        self.info.format = choose_format(gpu, desc, &formats)?;
        self.made_for = shape_of(&can);
        // A shared image is acquired once and for all, which is not how the runtime presents.
        let shared = [vk::PresentModeKHR::SHARED_DEMAND_REFRESH, vk::PresentModeKHR::SHARED_CONTINUOUS_REFRESH];
        let is_usable = modes.contains(&desc.present_mode) && !shared.contains(&desc.present_mode);
        self.info.present_mode = if is_usable { desc.present_mode } else { vk::PresentModeKHR::FIFO };
        (self.resource.format, self.resource.image_usage) =
            (Format::from_vk(self.info.format.format), ImageUsage::from_vk(desc.usage));

        let (least, most) = (can.min_image_extent, can.max_image_extent);
        let extent = match can.current_extent.width {
            u32::MAX if desc.extent.width == 0 || desc.extent.height == 0 => vk::Extent2D::default(),
            u32::MAX => vk::Extent2D {
                width: desc.extent.width.max(least.width).min(most.width),
                height: desc.extent.height.max(least.height).min(most.height),
            },
            _ => can.current_extent,
        };
        let most_images = if can.max_image_count == 0 { u32::MAX } else { can.max_image_count };
        // Opaque is the lowest bit, and so is preferred; the same goes for no transform.
        let lowest = |bits: u32| bits & bits.wrapping_neg();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(desc.images.max(can.min_image_count).min(most_images))
            .image_format(self.info.format.format)
            .image_color_space(self.info.format.color_space)
            .image_extent(extent)
            .image_array_layers(1)
            .image_usage(desc.usage)
            .pre_transform(vk::SurfaceTransformFlagsKHR::from_raw(lowest(can.supported_transforms.as_raw())))
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(lowest(can.supported_composite_alpha.as_raw())))
            .present_mode(self.info.present_mode)
            .clipped(true);
        Ok((extent.width > 0 && extent.height > 0).then_some(info))
    }

    /// Gives up the images. The swapchain itself goes when work queued behind its last present is complete.
    pub fn retire(&mut self, objects: &mut Objects) {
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

    /// Gives no image if the swapchain is out of date, minimized or lost.
    pub fn acquire(&mut self, gpu: &Gpu, spare: &mut Vec<vk::Semaphore>) -> Result<Option<Acquired>> {
        if !self.held.is_empty() || self.stale || self.lost {
            return Ok(self.held.pop());
        }
        let ready = spare
            .pop()
            .map_or_else(|| gpu.semaphore(vk::SemaphoreType::BINARY, format_args!("swapchain image acquired")), Ok)?;
        let timeout = if std::mem::take(&mut self.timed_out) { 0 } else { ACQUIRE_TIMEOUT_NS };
        // SAFETY: the swapchain is not retired, and no signal or wait on a spare semaphore is pending.
        match unsafe { apis(gpu)?.1.acquire_next_image(self.handle, timeout, ready, vk::Fence::null()) } {
            Ok((index, suboptimal)) => {
                self.outstanding += 1;
                self.used = true;
                let (object, rendered) = (self.images[index as usize], self.rendered[index as usize]);
                Ok(Some(Acquired { swapchain: self.id, index, object, ready, rendered, suboptimal }))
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
        let info =
            vk::PresentInfoKHR::default().wait_semaphores(&waits).swapchains(&swapchains).image_indices(&indices);
        // SAFETY: the image is acquired, and the work that signals the semaphore has been submitted.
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
    /// are suboptimal for good, such as rotated ones, so it is tried again only if the surface changes.
    fn note_suboptimal(&mut self, gpu: &Gpu) {
        if !self.stays_suboptimal {
            self.stays_suboptimal = true;
            self.stale = true;
        } else if let Some((api, _)) = &gpu.presenting {
            // SAFETY: the surface outlives the swapchain.
            let now = unsafe { api.get_physical_device_surface_capabilities(gpu.physical_device, self.surface) };
            self.stale |= !now.is_ok_and(|surface| shape_of(&surface) == self.made_for);
        }
    }

    /// Takes note of a failure that concerns only this swapchain, and passes on any other.
    fn absorb(&mut self, result: vk::Result) -> ash::prelude::VkResult<()> {
        match result {
            vk::Result::ERROR_OUT_OF_DATE_KHR | vk::Result::ERROR_FULL_SCREEN_EXCLUSIVE_MODE_LOST_EXT => {
                self.stale = true
            }
            vk::Result::ERROR_SURFACE_LOST_KHR => self.lost = true,
            vk::Result::TIMEOUT | vk::Result::NOT_READY => self.timed_out = true,
            other => return Err(other),
        }
        Ok(())
    }
}

/// All of a runtime's swapchains.
#[derive(Default)]
pub(crate) struct Swapchains {
    pub chains: Vec<Chain>,
    /// Acquire semaphores with nothing pending.
    pub spare_semaphores: Vec<vk::Semaphore>,
    /// Acquire semaphores that are spare once the graphics queue has been idle.
    pub settled: Vec<vk::Semaphore>,
}

impl Swapchains {
    pub fn position(&self, id: Swapchain) -> Result<usize> {
        let found = self.chains.iter().position(|chain| chain.id == id);
        found.ok_or(Error::Misuse("the swapchain was destroyed, or belongs to another runtime"))
    }

    pub fn get(&mut self, id: Swapchain) -> Result<&mut Chain> {
        let position = self.position(id)?;
        Ok(&mut self.chains[position])
    }

    pub fn acquire(&mut self, gpu: &Gpu, id: Swapchain) -> Result<Option<Acquired>> {
        let position = self.position(id)?;
        self.chains[position].acquire(gpu, &mut self.spare_semaphores)
    }

    /// Waits, on the graphics queue, for the acquires of images that no frame has used. Their
    /// swapchains are recreated before they are used again, since the images can't go back.
    pub fn settle_held(&mut self, gpu: &Gpu) -> Result<()> {
        for chain in &mut self.chains {
            while let Some(image) = chain.held.last() {
                let waits = [vk::SemaphoreSubmitInfo::default()
                    .semaphore(image.ready)
                    .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
                let submit = [vk::SubmitInfo2::default().wait_semaphore_infos(&waits)];
                // SAFETY: the acquire signals the semaphore, and nothing else waits for it.
                unsafe { gpu.device.queue_submit2(gpu.queues[Queue::Graphics], &submit, vk::Fence::null()) }
                    .called("vkQueueSubmit2")?;
                self.settled.push(image.ready);
                chain.held.pop();
                (chain.outstanding, chain.stale) = (chain.outstanding - 1, true);
            }
        }
        Ok(())
    }

    /// The queues must be idle, or the device lost. Only then are images still held.
    pub fn remove(&mut self, position: usize, objects: &mut Objects) {
        let mut chain = self.chains.remove(position);
        self.settled.extend(chain.held.iter().map(|image| image.ready));
        chain.retire(objects);
    }

    /// Likewise.
    pub fn destroy(&mut self, gpu: &Gpu, objects: &mut Objects) {
        while !self.chains.is_empty() {
            self.remove(self.chains.len() - 1, objects);
        }
        for semaphore in self.spare_semaphores.drain(..).chain(self.settled.drain(..)) {
            // SAFETY: nothing is pending on it.
            unsafe { gpu.device.destroy_semaphore(semaphore, None) };
        }
    }

    /// Keeps an image for the next frame.
    pub fn hold(&mut self, image: Acquired) {
        self.get(image.swapchain).into_iter().for_each(|chain| chain.held.push(image));
    }
}
