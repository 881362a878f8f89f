//! Acquire and present.

use ash::prelude::VkResult;

use crate::rig::*;

pub struct Window<'a> {
    rig: &'a Rig,
    pub surface: vk::SurfaceKHR,
    api: ash::khr::swapchain::Device,
    chain: vk::SwapchainKHR,
    images: Vec<vk::Image>,
}

impl<'a> Window<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let api = ash::khr::swapchain::Device::new(rig.sim.instance(), &rig.device);
        let mut window = Self {
            rig,
            surface: rig.sim.create_surface(16, 16),
            api,
            chain: vk::SwapchainKHR::null(),
            images: Vec::new(),
        };
        window.chain = window.create(window.chain).unwrap();
        window.images = call!(window.api.get_swapchain_images(window.chain)).unwrap();
        window
    }

    pub fn create(&self, old: vk::SwapchainKHR) -> VkResult<vk::SwapchainKHR> {
        let surfaces =
            ash::khr::surface::Instance::new(self.rig.sim.entry(), self.rig.sim.instance());
        let limits = call!(surfaces.get_physical_device_surface_capabilities(
            self.rig.sim.physical_device(),
            self.surface
        ))?;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count(3)
            .image_format(RGBA)
            .image_extent(limits.current_extent)
            .image_array_layers(1)
            .image_usage(Usage::STORAGE)
            .pre_transform(limits.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .old_swapchain(old);
        call!(self.api.create_swapchain(&info, None))
    }

    pub fn acquire(&self, semaphore: vk::Semaphore) -> VkResult<(u32, bool)> {
        call!(self.api.acquire_next_image(self.chain, u64::MAX, semaphore, vk::Fence::null()))
    }

    /// Writes an image and leaves it in `layout`.
    pub fn draw<'c>(&self, cmd: Cmd<'c>, index: u32, src: Masks, layout: L) -> Cmd<'c> {
        let image = self.images[index as usize];
        cmd.produce(image, src, 1).transition(image, WRITE, NOTHING, L::GENERAL, layout)
    }

    pub fn present(&self, index: u32, waits: &[vk::Semaphore]) -> VkResult<bool> {
        let (chains, indices) = ([self.chain], [index]);
        call!(
            self.api.queue_present(
                self.rig.sim.queue(0, 0),
                &vk::PresentInfoKHR::default()
                    .wait_semaphores(waits)
                    .swapchains(&chains)
                    .image_indices(&indices)
            )
        )
    }

    fn frame(
        &self,
        acquired: vk::Semaphore,
        src: Masks,
        layout: L,
        signal: impl Fn(u32) -> Signal,
    ) {
        let Ok((index, _)) = self.acquire(acquired) else { return };
        self.draw(self.rig.begin(0), index, src, layout)
            .submit_with(&[at(acquired, 0).stage_mask(WRITE.0)], &[signal(index)]);
        self.present(index, &[signal(index).semaphore]).unwrap();
    }

    fn plain_frame(&self, acquired: vk::Semaphore) {
        let drawn = self.rig.binary();
        self.frame(acquired, AFTER_COMPUTE, L::PRESENT_SRC_KHR, |_| at(drawn, 0));
    }
}

check!(the_first_transition_chains_with_the_acquire, single_queue, WriteAfterRead, |rig, right| {
    let drawn = at(rig.binary(), 0);
    Window::new(rig).frame(
        rig.binary(),
        pick(right, AFTER_COMPUTE, NOTHING),
        L::PRESENT_SRC_KHR,
        |_| drawn,
    );
});

check!(a_present_needs_its_layout, single_queue, Layout, |rig, right| {
    let drawn = at(rig.binary(), 0);
    Window::new(rig).frame(
        rig.binary(),
        AFTER_COMPUTE,
        pick(right, L::PRESENT_SRC_KHR, L::GENERAL),
        |_| drawn,
    );
});

check!(a_present_waits_for_the_last_transition, single_queue, ReadAfterWrite, |rig, right| {
    let drawn = at(rig.binary(), 0).stage_mask(pick(right, S::ALL_COMMANDS, WRITE.0));
    Window::new(rig).frame(rig.binary(), AFTER_COMPUTE, L::PRESENT_SRC_KHR, |_| drawn);
});

check!(present_semaphores_go_with_images_not_frames, single_queue, Semaphore, |rig, right| {
    let (window, drawn) = (Window::new(rig), [rig.binary(), rig.binary()]);
    rig.sim.edit_surface(window.surface, |surface| surface.acquire_order = [0, 1, 0, 0].into());
    for frame in 0..4 {
        window.frame(rig.binary(), AFTER_COMPUTE, L::PRESENT_SRC_KHR, |index| {
            at(drawn[pick(right, index as usize, frame % 2)], 0)
        });
    }
});

check!(
    an_acquire_semaphore_is_reused_only_after_its_wait,
    single_queue,
    Semaphore,
    |rig, right| {
        let (window, acquired) = (Window::new(rig), rig.binary());
        window.plain_frame(acquired);
        if right {
            rig.sim.finish_work();
        }
        window.plain_frame(acquired);
    }
);

check!(only_an_acquired_image_is_used, single_queue, Swapchain, |rig, right| {
    let (window, acquired) = (Window::new(rig), rig.binary());
    let (index, _) = window.acquire(acquired).unwrap();
    window
        .draw(rig.begin(0), index + pick(right, 0, 1), AFTER_COMPUTE, L::PRESENT_SRC_KHR)
        .submit_with(&[at(acquired, 0)], &[]);
});

check!(acquiring_too_many_images_never_ends, single_queue, Deadlock, |rig, right| {
    let window = Window::new(rig);
    assert_eq!((0..pick(right, 2, 3)).all(|_| window.acquire(rig.binary()).is_ok()), right);
});

check!(a_minimized_window_has_no_swapchain, single_queue, Swapchain, |rig, right| {
    let window = Window::new(rig);
    rig.sim.edit_surface(window.surface, |surface| surface.extent.height = pick(right, 8, 0));
    assert_eq!(window.acquire(rig.binary()), Err(vk::Result::ERROR_OUT_OF_DATE_KHR));
    window.create(window.chain).ok();
});

check!(a_failed_creation_retires_the_old_swapchain, single_queue, Swapchain, |rig, right| {
    let window = Window::new(rig);
    rig.sim.fail_call(rig.sim.fallible_call_count() + 1, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    assert!(window.create(window.chain).is_err());
    window.create(pick(right, vk::SwapchainKHR::null(), window.chain)).ok();
});

check!(a_swapchain_outlives_its_work, single_queue, InUse, |rig, right| {
    let window = Window::new(rig);
    window.plain_frame(rig.binary());
    if right {
        call!(rig.device.queue_wait_idle(rig.sim.queue(0, 0))).unwrap();
    }
    call!(window.api.destroy_swapchain(window.chain, None));
});
