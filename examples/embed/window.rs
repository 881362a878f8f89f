//! Running in a window.

use std::time::Instant;

use anyhow::Result;
use framewright_samples::{Flags, Turn, Visibility};
use framewright_vulkan::bootstrap::Context;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

use crate::renderer::Renderer;
use crate::swapchain::Swapchain;

struct Viewer<'v> {
    context: &'v mut Context,
    renderer: &'v mut Renderer,
    flags: &'v Flags,
    open: Option<(Swapchain, Window)>,
    visibility: Visibility,
    began: Instant,
    frames_wanted: u64,
    outcome: Result<()>,
}

pub fn run(
    context: &mut Context,
    renderer: &mut Renderer,
    flags: &Flags,
    event_loop: EventLoop<()>,
) -> Result<()> {
    let frames_wanted = flags.frames.unwrap_or(u64::MAX);
    let mut viewer = Viewer {
        context,
        renderer,
        flags,
        open: None,
        visibility: Visibility::default(),
        began: Instant::now(),
        frames_wanted,
        outcome: Ok(()),
    };
    event_loop.run_app(&mut viewer)?;
    viewer.outcome
}

impl Viewer<'_> {
    fn open(&mut self, event_loop: &ActiveEventLoop) -> Result<()> {
        let size = PhysicalSize::new(self.flags.size.width, self.flags.size.height);
        let attributes =
            Window::default_attributes().with_title(format!("Framewright: {}", crate::NAME));
        let window = event_loop.create_window(attributes.with_inner_size(size))?;
        window.request_redraw();
        // SAFETY: the context was made for this display, and the window is kept with the swapchain.
        self.open = Some((unsafe { Swapchain::new(self.context, &window) }?, window));
        Ok(())
    }

    fn draw(&mut self) -> Result<()> {
        let Some((swapchain, window)) = &mut self.open else { return Ok(()) };
        if swapchain.stale {
            swapchain.recreate(self.context, window, self.flags)?;
        }
        if !swapchain.stale {
            self.renderer.bloom.sums_up = self.renderer.frames_drawn + 1 == self.frames_wanted;
            let seconds = self.began.elapsed().as_secs_f32();
            swapchain.draw(self.context, self.renderer, window, seconds)?;
            self.visibility.request_redraw(window, !swapchain.stale);
        }
        Ok(())
    }

    fn take(&mut self, event_loop: &ActiveEventLoop, turn: Turn) {
        match turn {
            Turn::Draw => {
                let drawn = self.draw();
                if self.visibility.is_closing()
                    || drawn.is_err()
                    || self.renderer.frames_drawn == self.frames_wanted
                {
                    self.end(event_loop, drawn);
                }
            }
            // This renderer draws only to present, so a run that has an end stops here.
            Turn::Hidden if self.frames_wanted != u64::MAX => {
                println!("visibility   hidden");
                self.end(event_loop, Ok(()));
            }
            Turn::Hidden | Turn::Wait => {}
        }
    }

    fn close(&mut self) -> Result<()> {
        let Some((swapchain, _window)) = self.open.take() else { return Ok(()) };
        let size = swapchain.size;
        println!(
            "window       {}x{}, {} presented",
            size.width, size.height, self.renderer.frames_drawn
        );
        swapchain.destroy(self.context)
    }

    fn end(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        let outcome = outcome.and(self.close());
        if self.outcome.is_ok() {
            self.outcome = outcome;
        }
        event_loop.exit();
    }
}

impl ApplicationHandler for Viewer<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Err(error) = self.open(event_loop) {
            self.end(event_loop, Err(error));
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some((swapchain, window)) = &mut self.open else { return };
        swapchain.stale |= matches!(event, WindowEvent::Resized(_));
        let turn = self.visibility.on_event(window, &event);
        if self.visibility.is_closing() {
            self.frames_wanted = self.renderer.frames_drawn + 1;
        }
        self.take(event_loop, turn);
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.open.is_some() {
            let turn = self.visibility.before_waiting(event_loop);
            self.take(event_loop, turn);
        }
    }

    fn exiting(&mut self, event_loop: &ActiveEventLoop) {
        self.end(event_loop, Ok(()));
    }
}
