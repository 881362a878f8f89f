//! Running a sample in a window.

use std::rc::Rc;

use anyhow::{Context, Result};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{ElementState, KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

use crate::sample::Running;
use crate::{Flags, Harness, Sample};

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
    let mut application =
        Application { name, waiting: Some((flags, set_up)), running: None, outcome: Ok(()) };
    event_loop.run_app(&mut application)?;
    application.outcome
}

struct Application<S, F> {
    name: &'static str,
    /// Until there can be a window.
    waiting: Option<(Flags, F)>,
    running: Option<Running<S>>,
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
    fn handle(&mut self, event: &WindowEvent) -> Result<bool> {
        let Some(running) = &mut self.running else { return Ok(false) };
        let window = running.harness.window().context("the harness has no window")?;
        running.sample.window_event(window, event);
        match event {
            WindowEvent::CloseRequested
            | WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key: Key::Named(NamedKey::Escape), .. },
                ..
            } => {
                running.harness.make_next_frame_last();
                running.draw()?;
                return Ok(false);
            }
            // A minimized window asks for no more frames, and this wakes it up.
            WindowEvent::Resized(_) | WindowEvent::Occluded(false) => window.request_redraw(),
            WindowEvent::RedrawRequested => {
                let visible = running.draw()?;
                running
                    .harness
                    .window()
                    .filter(|_| visible)
                    .into_iter()
                    .for_each(Window::request_redraw);
            }
            _ => {}
        }
        Ok(!running.harness.is_done())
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
        match self.handle(&event) {
            Ok(true) => {}
            ended => self.end(event_loop, ended.map(drop)),
        }
    }

    fn exiting(&mut self, event_loop: &ActiveEventLoop) {
        self.end(event_loop, Ok(()));
    }
}
