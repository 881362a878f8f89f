//! The device, the screen and the count of frames.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use framewright_pipelines::Pipelines;
use framewright_vulkan::ash::vk;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::framewright_core::dump::Dump;
use framewright_vulkan::*;
use raw_window_handle::HasDisplayHandle;
use winit::dpi::PhysicalSize;
use winit::window::Window;

use crate::capture::Capture;
use crate::{Flags, print_summary, save_png};

const HEADLESS_FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
const HEADLESS_FRAMES_A_SECOND: f32 = 60.0;

/// A frame whose callbacks may fail with any error.
pub type Frame<'a> = framewright_vulkan::Frame<'a, (), anyhow::Error>;

/// What a frame draws on: the window's next image, or the headless picture. It is a colour
/// attachment.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    /// Its handle in the frame.
    pub image: Image,
    /// Its size, which is also the frame's reference extent.
    pub size: Extent,
}

#[derive(Clone, Copy)]
enum Target {
    Window(Swapchain),
    Picture(PersistentImage),
}

/// All that a sample draws with.
pub struct Harness {
    // Fields are dropped in this order: the window outlives the device.
    /// What loads the sample's programs.
    pub pipelines: Pipelines,
    /// The device, the allocator and the runtime.
    pub context: Context,
    window: Option<Rc<Window>>,
    pub(crate) flags: Flags,
    name: &'static str,
    target: Target,
    capture: Option<Capture>,
    size: Extent,
    is_hidden: bool,
    /// The size and the live passes of the frame before.
    last_shown: Option<(Extent, usize)>,
    frames_drawn: u64,
    frames_wanted: u64,
    first_frame_began: Instant,
}

impl Harness {
    pub(crate) fn new(
        name: &'static str,
        flags: Flags,
        window: Option<Rc<Window>>,
    ) -> Result<Self> {
        let display = window
            .as_ref()
            .map(|window| window.display_handle())
            .transpose()?
            .map(|handle| handle.as_raw());
        let mut context = flags.create_context(display)?;
        let target = match &window {
            Some(window) => {
                let PhysicalSize { width, height } = window.inner_size();
                // SAFETY: the harness drops the window after the context.
                Target::Window(unsafe {
                    context.create_swapchain(window, flags.swapchain(Extent::new(width, height)))
                }?)
            }
            None => {
                let usage =
                    vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
                Target::Picture(
                    context
                        .runtime
                        .create_image(ImageDesc::new_2d(HEADLESS_FORMAT, flags.size).usage(usage)),
                )
            }
        };
        Ok(Self {
            capture: flags.inspect.capture.as_deref().map(Capture::new).transpose()?,
            pipelines: Pipelines::new(&mut context)?,
            size: flags.size,
            is_hidden: false,
            last_shown: None,
            frames_drawn: 0,
            frames_wanted: if window.is_some() {
                flags.frames.unwrap_or(u64::MAX)
            } else {
                flags.headless_frames()
            },
            first_frame_began: Instant::now(),
            context,
            window,
            flags,
            name,
            target,
        })
    }

    /// The window, unless the sample is headless.
    pub fn window(&self) -> Option<&Window> {
        self.window.as_deref()
    }

    /// The screen's format.
    ///
    /// # Errors
    /// If the swapchain is gone.
    pub fn screen_format(&self) -> Result<vk::Format> {
        Ok(match self.target {
            Target::Window(swapchain) => {
                self.context.runtime.swapchain_info(swapchain)?.format.format
            }
            Target::Picture(_) => HEADLESS_FORMAT,
        })
    }

    /// The number of this frame, from 0.
    pub fn frame_number(&self) -> u64 {
        self.frames_drawn
    }

    /// The time to animate by. Headless, it goes by the frame's number, so that pictures repeat.
    pub fn seconds(&self) -> f32 {
        match self.target {
            Target::Window(_) => self.first_frame_began.elapsed().as_secs_f32(),
            Target::Picture(_) => self.frames_drawn as f32 / HEADLESS_FRAMES_A_SECOND,
        }
    }

    /// Whether this is the frame that is summed up, saved and captured.
    fn is_last_frame(&self) -> bool {
        self.frames_drawn + 1 == self.frames_wanted
    }

    /// Starts declaring a frame that has the screen in it.
    pub fn frame<'a>(&self) -> (Frame<'a>, Screen) {
        let mut frame = self.context.runtime.frame();
        frame.set_reference_extent(self.size);
        if let Some((pass, image)) =
            self.flags.inspect.snapshot.as_ref().filter(|_| self.is_last_frame())
        {
            frame.snapshot_after(pass, image);
        }
        let image = match self.target {
            Target::Window(swapchain) => frame.present_to("screen", swapchain),
            Target::Picture(picture) => frame.persistent_image("screen", picture),
        };
        (frame, Screen { image, size: self.size })
    }

    /// Submits a frame, and looks into it if it is the last.
    ///
    /// # Errors
    /// If it is misdeclared, or a callback fails.
    pub fn submit(&mut self, frame: &mut Frame<'_>) -> Result<Ticket> {
        self.submit_with(frame, |prepared| prepared.submit(&mut ()))
    }

    /// As [`Harness::submit`], with the prepared frame left to `submit`.
    ///
    /// # Errors
    /// As for that.
    pub fn submit_with<'a>(
        &mut self,
        frame: &mut Frame<'a>,
        submit: impl FnOnce(Prepared<'_, 'a, (), anyhow::Error>) -> Result<Ticket>,
    ) -> Result<Ticket> {
        let is_last = self.is_last_frame();
        ensure!(
            !(is_last && self.is_hidden && self.flags.inspect.snapshot.is_some()),
            "the window is hidden, so its last frame draws nothing to take a snapshot of"
        );
        let Context { runtime, allocator, .. } = &mut self.context;
        self.capture.iter_mut().filter(|_| is_last).for_each(Capture::begin);

        let prepared = runtime.prepare(frame, allocator)?;
        let (size, passes) = (self.size, prepared.plan().order().count());
        if let Some(window) = self.window.as_ref().filter(|_| !self.is_hidden) {
            window.pre_present_notify();
        }
        let ticket = submit(prepared)?;
        if self.window.is_some() && self.last_shown.replace((size, passes)) != Some((size, passes))
        {
            println!("showing      {size}, live passes {passes}");
        }

        if self.frames_drawn == 0 {
            runtime.wait(ticket, Duration::MAX)?;
            let milliseconds = self.first_frame_began.elapsed().as_secs_f64() * 1e3;
            println!(
                "first frame  {milliseconds:.1} ms until the GPU was done; \
                 pipelines built in it: {}",
                self.pipelines.counters().built_in_frames
            );
        }
        if is_last {
            runtime.wait(ticket, Duration::MAX)?;
            let plan = frame.plan().context("the frame has changed since it was submitted")?;
            self.capture
                .iter_mut()
                .try_for_each(|capture| capture.end(Dump::new(frame.graph(), plan)))?;
            print_summary(frame.graph(), plan, runtime);
            self.flags.inspect.save(self.name, frame, plan, runtime)?;
        }
        Ok(ticket)
    }

    /// Pauses the swapchain while the window is hidden.
    pub(crate) fn set_hidden(&mut self, is_hidden: bool) -> Result<()> {
        if let Target::Window(swapchain) = self.target
            && self.is_hidden != is_hidden
        {
            self.is_hidden = is_hidden;
            self.context.runtime.pause_swapchain(swapchain, is_hidden)?;
            println!("visibility   {}", if is_hidden { "hidden" } else { "shown" });
        }
        Ok(())
    }

    /// How many frames have reached the window.
    pub(crate) fn presented(&self) -> Result<u64> {
        Ok(match self.target {
            Target::Window(swapchain) => self.context.runtime.swapchain_info(swapchain)?.presented,
            Target::Picture(_) => 0,
        })
    }

    /// Says whether there is a frame to draw. A hidden window's frames keep the size that it had.
    pub(crate) fn begin_frame(&mut self) -> Result<bool> {
        if let (Target::Window(swapchain), Some(window)) = (self.target, &self.window)
            && !self.is_hidden
        {
            let (runtime, PhysicalSize { width, height }) =
                (&mut self.context.runtime, window.inner_size());
            runtime
                .configure_swapchain(swapchain, |desc| desc.extent = Extent::new(width, height))?;
            let Some(size) = runtime.swapchain_extent(swapchain)? else { return Ok(false) };
            self.size = size;
        }
        if self.frames_drawn == 0 {
            self.first_frame_began = Instant::now();
        }
        Ok(true)
    }

    pub(crate) fn end_frame(&mut self) {
        self.frames_drawn += 1;
    }

    pub(crate) fn make_next_frame_last(&mut self) {
        self.frames_wanted = self.frames_drawn + 1;
    }

    pub(crate) fn is_done(&self) -> bool {
        self.frames_drawn >= self.frames_wanted
    }

    /// Saves the picture, or says what the window was shown.
    pub(crate) fn finish(&mut self) -> Result<()> {
        if self.flags.pipeline_cache.is_some() {
            self.pipelines.save_store()?;
        }
        ensure!(
            self.is_done() || !self.flags.inspect.saves_anything(),
            "the window was closed while minimized, so there was no last frame to save"
        );
        match self.target {
            Target::Window(swapchain) => {
                let SwapchainInfo { presented, skipped, images, present_mode, .. } =
                    self.context.runtime.swapchain_info(swapchain)?;
                let size = self.size;
                println!(
                    "window       {size}, {presented} presented, {skipped} skipped, \
                     {images} images, {present_mode:?}"
                );
                Ok(())
            }
            Target::Picture(picture) => self.save_picture(picture),
        }
    }

    fn save_picture(&mut self, picture: PersistentImage) -> Result<()> {
        let Context { runtime, allocator, .. } = &mut self.context;
        let mut frame: framewright_vulkan::Frame = runtime.frame();
        let screen = frame.persistent_image("screen", picture);
        let texels =
            frame.readback("picture", 4 * u64::from(self.size.width) * u64::from(self.size.height));
        frame.transfer("read the picture").copy_image_to_buffer(screen, texels);
        let ticket = runtime.submit(&mut frame, allocator, &mut ())?;
        let texels = runtime.take_buffer(&frame, texels)?;
        runtime.wait(ticket, Duration::MAX)?;

        let path = self.flags.output_path(self.name);
        save_png(
            &path,
            HEADLESS_FORMAT,
            self.size,
            runtime.read(texels)?.context("the picture is not ready")?,
        )
    }

    pub(crate) fn wait_idle(&self) -> Result<()> {
        // SAFETY: only this thread uses the queues.
        Ok(unsafe { self.context.device().device_wait_idle() }?)
    }
}
