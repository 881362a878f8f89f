//! Running a sample in a window.

use std::rc::Rc;

use anyhow::{Context, Result};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{ElementState, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use crate::sample::Running;
use crate::{Flags, Harness, Sample, Turn, Visibility};

/// The display's event loop, if the flags allow a window and there is a display.
pub fn connect(flags: &Flags) -> Option<EventLoop<()>> {
    if flags.headless || flags.output.is_some() {
        return None;
    }
    EventLoop::new()
        .inspect_err(|_| {
            eprintln!("there is no display to open a window on, so this runs headless")
        })
        .ok()
}

/// The character of the key that has just gone down.
pub fn pressed_key(event: &WindowEvent) -> Option<&str> {
    match event {
        WindowEvent::KeyboardInput { event, .. }
            if event.state == ElementState::Pressed && !event.repeat =>
        {
            event.logical_key.to_text()
        }
        _ => None,
    }
}

pub(crate) fn run<S: Sample>(
    event_loop: EventLoop<()>,
    name: &'static str,
    flags: Flags,
    set_up: impl FnOnce(&mut Harness) -> Result<S>,
) -> Result<()> {
    let mut application = Application {
        name,
        waiting: Some((flags, set_up)),
        running: None,
        visibility: Visibility::default(),
        outcome: Ok(()),
    };
    event_loop.run_app(&mut application)?;
    application.outcome
}

struct Application<S, F> {
    name: &'static str,
    /// Until there can be a window.
    waiting: Option<(Flags, F)>,
    running: Option<Running<S>>,
    visibility: Visibility,
    outcome: Result<()>,
}

impl<S: Sample, F: FnOnce(&mut Harness) -> Result<S>> Application<S, F> {
    fn start(&mut self, event_loop: &ActiveEventLoop) -> Result<()> {
        let Some((flags, set_up)) = self.waiting.take() else { return Ok(()) };
        let attributes = Window::default_attributes()
            .with_title(format!("Framewright: {}", self.name))
            .with_inner_size(PhysicalSize::new(flags.size.width, flags.size.height));
        let window = Rc::new(event_loop.create_window(attributes)?);
        self.running =
            Some(Running::start(Harness::new(self.name, flags, Some(window.clone()))?, set_up)?);
        window.request_redraw();
        Ok(())
    }

    /// Says whether to go on.
    fn handle(&mut self, event_loop: &ActiveEventLoop, event: &WindowEvent) -> Result<bool> {
        let Some(running) = &mut self.running else { return Ok(false) };
        let window = running.harness.window().context("the harness has no window")?;
        running.sample.window_event(window, event);
        let turn = self.visibility.on_event(window, event);
        if self.visibility.is_closing() {
            running.harness.make_next_frame_last();
        }
        self.take(event_loop, turn)
    }

    /// Says whether to go on.
    fn take(&mut self, event_loop: &ActiveEventLoop, turn: Turn) -> Result<bool> {
        let Some(running) = &mut self.running else { return Ok(false) };
        match turn {
            Turn::Wait => return Ok(true),
            Turn::Draw => {
                running.harness.set_hidden(false)?;
                let presented_before = running.harness.presented()?;
                if running.draw()? {
                    let has_presented = running.harness.presented()? > presented_before;
                    let window = running.harness.window().context("the harness has no window")?;
                    self.visibility.request_redraw(window, has_presented);
                }
            }
            Turn::Hidden => {
                running.harness.set_hidden(true)?;
                // A run that has an end goes on to it, with the window's passes skipped.
                if self.visibility.is_closing() || running.harness.flags.frames.is_some() {
                    running.draw()?;
                    event_loop.set_control_flow(ControlFlow::Poll);
                }
            }
        }
        Ok(!self.visibility.is_closing() && !running.harness.is_done())
    }

    fn end_unless(&mut self, event_loop: &ActiveEventLoop, goes_on: Result<bool>) {
        if !matches!(goes_on, Ok(true)) {
            self.end(event_loop, goes_on.map(drop));
        }
    }

    fn end(&mut self, event_loop: &ActiveEventLoop, drawn: Result<()>) {
        if let Some(running) = self.running.take() {
            self.outcome = running.end(drawn);
        } else if drawn.is_err() {
            self.outcome = drawn;
        }
        event_loop.exit();
    }
}

impl<S: Sample, F: FnOnce(&mut Harness) -> Result<S>> ApplicationHandler for Application<S, F> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Err(error) = self.start(event_loop) {
            self.end(event_loop, Err(error));
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let goes_on = self.handle(event_loop, &event);
        self.end_unless(event_loop, goes_on);
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.running.is_some() {
            let turn = self.visibility.before_waiting(event_loop);
            let goes_on = self.take(event_loop, turn);
            self.end_unless(event_loop, goes_on);
        }
    }

    fn exiting(&mut self, event_loop: &ActiveEventLoop) {
        self.end(event_loop, Ok(()));
    }
}
