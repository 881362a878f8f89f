//! Swapchains: creation, acquire and present.

use ash::vk::{self, Handle, Result as Code};

use super::faults::{OUT_OF_MEMORY, PRESENTATION, SWAPCHAIN_CREATION};
use super::semaphores::{Fence, Signal};
use super::{Device, Failure, Outcome, Serials, latest};
use crate::Region;
use crate::machine::Step;
use crate::pointers::{Allocator, In, Out, enumerate, slice};

struct Slot {
    image: vk::Image,
    acquired: bool,
    /// The batches that its last present waited for.
    presented_after: Serials,
}

pub struct Swapchain {
    pub surface: vk::SurfaceKHR,
    extent: vk::Extent2D,
    transform: vk::SurfaceTransformFlagsKHR,
    slots: Vec<Slot>,
    next: usize,
    retired: bool,
}

impl Device {
    fn validate_swapchain(&self, info: &vk::SwapchainCreateInfoKHR) -> Outcome {
        let (surface, extent, count) =
            (self.surfaces.get(info.surface)?, info.image_extent, info.min_image_count);
        ensure!(
            self.swapchains.0.values().all(|other| other.retired || other.surface != info.surface),
            Swapchain,
            "the surface has a swapchain that is not retired"
        );
        ensure!(
            extent.width > 0 && extent.height > 0 && surface.accepts(extent),
            Swapchain,
            "{extent:?} does not suit a surface of {:?}",
            surface.extent
        );
        ensure!(
            count >= surface.min_image_count
                && (surface.max_image_count == 0 || count <= surface.max_image_count),
            Swapchain,
            "the surface does not support {count} images"
        );
        let format =
            vk::SurfaceFormatKHR { format: info.image_format, color_space: info.image_color_space };
        ensure!(
            surface.formats.contains(&format),
            Swapchain,
            "the surface does not support {format:?}"
        );
        ensure!(
            surface.present_modes.contains(&info.present_mode),
            Swapchain,
            "the surface does not support {:?}",
            info.present_mode
        );
        let usage = info.image_usage;
        let usable = !usage.is_empty()
            && self
                .image_limits(format.format, vk::ImageType::TYPE_2D, usage, Default::default())
                .is_some();
        ensure!(
            usable && surface.usage.contains(usage),
            Swapchain,
            "the surface does not support {usage:?} with {format:?}"
        );
        let plain = info.image_array_layers == 1
            && info.pre_transform.as_raw().is_power_of_two()
            && surface.transforms().contains(info.pre_transform)
            && info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE;
        ensure!(
            plain,
            Swapchain,
            "the surface supports only one layer, {:?} and OPAQUE",
            surface.transforms()
        );
        Ok(())
    }

    pub unsafe fn create_swapchain(
        &mut self,
        info: In<vk::SwapchainCreateInfoKHR>,
        _: Allocator,
        out: Out<vk::SwapchainKHR>,
    ) -> Outcome {
        // The old swapchain is retired even if creation fails.
        if !info.old_swapchain.is_null() {
            let old = self.swapchains.get_mut(info.old_swapchain)?;
            ensure!(
                !old.retired && old.surface == info.surface,
                Swapchain,
                "oldSwapchain is retired, or of another surface"
            );
            old.retired = true;
        }
        self.fallible_on(info.surface, "vkCreateSwapchainKHR", SWAPCHAIN_CREATION)?;
        self.validate_swapchain(&info)?;
        // SAFETY: the array belongs to a valid create info.
        let families = unsafe {
            self.sharing(
                info.image_sharing_mode,
                info.p_queue_family_indices,
                info.queue_family_index_count,
            )
        }?;
        let image_info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(info.image_format)
            .extent(info.image_extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(info.image_usage);
        let handle: vk::SwapchainKHR = self.objects.create();
        let mut slots = Vec::new();
        for _ in 0..info.min_image_count {
            let image = self.add_image(&image_info, families.clone(), Some(handle.as_raw()))?;
            slots.push(Slot { image, acquired: false, presented_after: Serials::default() });
        }
        self.swapchains.insert(
            handle,
            Swapchain {
                surface: info.surface,
                extent: info.image_extent,
                transform: info.pre_transform,
                slots,
                next: 0,
                retired: false,
            },
        );
        let surface = self.surfaces.get_mut(info.surface)?;
        (surface.out_of_date, surface.suboptimal) = (false, false);
        out.set(handle)
    }

    pub fn destroy_swapchain(&mut self, swapchain: vk::SwapchainKHR, _: Allocator) -> Outcome {
        self.destroy(swapchain)?;
        for Slot { image, .. } in self.swapchains.take(swapchain)?.slots {
            self.destroy(image)?;
            self.images.take(image)?;
        }
        Ok(())
    }

    pub unsafe fn get_swapchain_images(
        &mut self,
        swapchain: vk::SwapchainKHR,
        count: &mut u32,
        out: *mut vk::Image,
    ) -> Outcome {
        self.fallible("vkGetSwapchainImagesKHR", OUT_OF_MEMORY)?;
        let images: Vec<_> =
            self.swapchains.get(swapchain)?.slots.iter().map(|slot| slot.image).collect();
        // SAFETY: `out` is null or has room for `count` items.
        unsafe { enumerate(&images, count, out) }
    }

    /// `SUCCESS` or `SUBOPTIMAL` if the swapchain still suits its surface.
    fn swapchain_status(&mut self, handle: vk::SwapchainKHR, call: &'static str) -> Outcome<Code> {
        let Swapchain { surface, extent, transform, .. } = *self.swapchains.get(handle)?;
        let surface = self.fallible_on(surface, call, PRESENTATION)?;
        if surface.out_of_date || !surface.accepts(extent) {
            return Err(Code::ERROR_OUT_OF_DATE_KHR.into());
        }
        let is_turned = surface.transform.is_some_and(|current| current != transform);
        Ok(if is_turned || surface.suboptimal || surface.always_suboptimal {
            Code::SUBOPTIMAL_KHR
        } else {
            Code::SUCCESS
        })
    }

    fn validate_acquire(
        &self,
        handle: vk::SwapchainKHR,
        semaphore: vk::Semaphore,
        fence: vk::Fence,
    ) -> Outcome {
        ensure!(
            !self.swapchains.get(handle)?.retired,
            Swapchain,
            "{} is retired",
            self.name(handle)
        );
        ensure!(
            !semaphore.is_null() || !fence.is_null(),
            Swapchain,
            "an acquire needs a semaphore or a fence"
        );
        if !semaphore.is_null() {
            let state = self.semaphores.get(semaphore)?;
            ensure!(
                !state.timeline && !state.signalled,
                Semaphore,
                "{} is not an unsignalled binary semaphore",
                self.name(semaphore)
            );
            ensure!(
                !self.is_in_use(semaphore.as_raw()),
                Semaphore,
                "{} has a wait that may not have run yet",
                self.name(semaphore)
            );
        }
        self.check_unsignalled(fence)
    }

    pub fn acquire_next_image(
        &mut self,
        handle: vk::SwapchainKHR,
        timeout: u64,
        semaphore: vk::Semaphore,
        fence: vk::Fence,
        out: Out<u32>,
    ) -> Outcome {
        if !self.faults.device_lost {
            self.validate_acquire(handle, semaphore, fence)?;
        }
        let status = self.swapchain_status(handle, "vkAcquireNextImageKHR")?;
        let swapchain = self.swapchains.get_mut(handle)?;
        let surface = self.surfaces.get_mut(swapchain.surface)?;
        let (count, held) =
            (swapchain.slots.len(), swapchain.slots.iter().filter(|slot| slot.acquired).count());
        let may_block = held + surface.min_image_count as usize > count;
        let is_free =
            |&index: &usize| swapchain.slots.get(index).is_some_and(|slot| !slot.acquired);
        let Some(in_turn) = (0..count)
            .map(|step| (swapchain.next + step) % count)
            .find(is_free)
            .filter(|_| !may_block)
        else {
            if timeout == 0 {
                return Err(Code::NOT_READY.into());
            }
            return self.time_out(timeout, |_| {
                violation!(Deadlock, "an acquire while {held} of {count} images are held")
            });
        };
        let index = surface
            .acquire_order
            .pop_front()
            .map(|index| index as usize)
            .filter(is_free)
            .unwrap_or(in_turn);
        swapchain.next = index + 1;
        swapchain.slots[index].acquired = true;
        let Slot { image, presented_after: after, .. } = swapchain.slots[index];

        let tokens = [semaphore.is_null(), fence.is_null()]
            .map(|absent| (!absent).then(|| self.new_token()));
        self.step(Step::Acquire { image: image.as_raw(), semaphore: semaphore.as_raw(), tokens });
        if let Some(token) = tokens[0] {
            self.semaphores.get_mut(semaphore)?.signalled = true;
            self.add_signal(semaphore, Signal { value: 0, token, after })?;
        }
        if let Some(token) = tokens[1] {
            self.fences.insert(fence, Fence::Pending(Signal { value: 0, token, after }));
        }
        out.set(index as u32)?;
        Err(status.into())
    }

    pub unsafe fn queue_present(
        &mut self,
        handle: vk::Queue,
        info: In<vk::PresentInfoKHR>,
    ) -> Outcome {
        // SAFETY: each array has its stated length.
        let (semaphores, swapchains, indices) = unsafe {
            (
                slice(info.p_wait_semaphores, info.wait_semaphore_count),
                slice(info.p_swapchains, info.swapchain_count),
                slice(info.p_image_indices, info.swapchain_count),
            )
        };
        let queue = self.queue_index(handle)?;
        let family = self.queues[queue].family;
        ensure!(
            self.profile.families[family as usize].can_present,
            QueueCapability,
            "family {family} cannot present"
        );
        let (&[swapchain], &[index]) = (swapchains, indices) else {
            return Err(
                violation!(Swapchain, "only presents to one swapchain are simulated").into()
            );
        };
        let surface = self.surfaces.get(self.swapchains.get(swapchain)?.surface)?;
        ensure!(!surface.hidden, Deadlock, "a present to a hidden window");
        // A present that the surface rejects still waits, and gives the image back.
        let status = match self.swapchain_status(swapchain, "vkQueuePresentKHR") {
            Ok(code)
            | Err(Failure::Code(
                code @ (Code::ERROR_OUT_OF_DATE_KHR | Code::ERROR_SURFACE_LOST_KHR),
            )) => code,
            Err(failure) => return Err(failure),
        };
        let slot =
            self.swapchains.get(swapchain)?.slots.get(index as usize).filter(|slot| slot.acquired);
        let image = slot
            .ok_or_else(|| violation!(Swapchain, "image {index} is presented but not acquired"))?
            .image;
        let (mut waits, mut after) = (Vec::new(), Serials::default());
        for &semaphore in semaphores {
            let claimed = self.claim_signal(semaphore);
            let Some(signal) = self.tolerate(claimed) else { continue };
            after = latest(after, signal.after);
            if !self.null {
                waits.push((semaphore.as_raw(), signal.token));
            }
        }
        self.swapchains.get_mut(swapchain)?.slots[index as usize] =
            Slot { image, acquired: false, presented_after: after };
        let image =
            Region::Image { image, aspects: vk::ImageAspectFlags::COLOR, mips: 0..1, layers: 0..1 };
        self.step(Step::Present { queue, image, waits: waits.clone() });
        waits.into_iter().for_each(|(_, token)| self.step(Step::Forget(token)));
        self.objects.stats.presents += u64::from(status.as_raw() >= 0);
        if !info.p_results.is_null() {
            // SAFETY: there is room for one result for each swapchain.
            unsafe { info.p_results.write(status) };
        }
        Err(status.into())
    }
}
