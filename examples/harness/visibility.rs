//! Telling when a window can be presented to without blocking.
//!
//! Wayland does not say that a window is hidden. It only stops asking for frames, and a FIFO
//! present then blocks until the window is back. After `Window::pre_present_notify`, winit holds
//! `RedrawRequested` back until the compositor asks. So a sample presents only on that event, and
//! takes its window for hidden when the event is long overdue.

use std::time::{Duration, Instant};

use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::NamedKey;
use winit::window::Window;

const PATIENCE: Duration = Duration::from_secs(1);

/// What a sample does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// It waits for events.
    Wait,
    /// It draws and presents.
    Draw,
    /// It must not present.
    Hidden,
}

/// What is known of whether a window is seen.
#[derive(Default)]
pub struct Visibility {
    /// When the redraw that was asked for is overdue.
    deadline: Option<Instant>,
    /// The compositor answers only a frame that was presented.
    awaits_compositor: bool,
    /// X11 and macOS say so.
    is_occluded: bool,
    is_closing: bool,
}

impl Visibility {
    /// Asks for the next frame, after one that was presented or was not.
    pub fn request_redraw(&mut self, window: &Window, has_presented: bool) {
        window.request_redraw();
        self.deadline = Some(Instant::now() + PATIENCE);
        self.awaits_compositor = has_presented;
    }

    /// Call it for each event of the window.
    pub fn on_event(&mut self, window: &Window, event: &WindowEvent) -> Turn {
        let closes = match event {
            WindowEvent::KeyboardInput { event, .. } => event.logical_key == NamedKey::Escape,
            event => *event == WindowEvent::CloseRequested,
        };
        self.is_closing |= closes;
        match *event {
            // The last frame waits for its turn like any other, unless no turn is to come.
            _ if closes && self.deadline.is_none() => return Turn::Draw,
            WindowEvent::RedrawRequested if !self.is_occluded => {
                self.deadline = None;
                return Turn::Draw;
            }
            WindowEvent::Occluded(is_occluded) => {
                self.is_occluded = is_occluded;
                window.request_redraw();
            }
            // A minimized window asks for no more frames, and this wakes it up.
            WindowEvent::Resized(_) => window.request_redraw(),
            _ => {}
        }
        Turn::Wait
    }

    /// Whether the user has closed the window, so that the next turn is the last.
    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// Call it when the event loop is about to wait. It has the loop wake up at the deadline.
    pub fn before_waiting(&mut self, event_loop: &ActiveEventLoop) -> Turn {
        event_loop.set_control_flow(ControlFlow::Wait);
        match self.deadline {
            _ if self.is_occluded => Turn::Hidden,
            None => Turn::Wait,
            Some(deadline) if Instant::now() < deadline => {
                event_loop.set_control_flow(ControlFlow::WaitUntil(deadline));
                Turn::Wait
            }
            Some(_) if self.awaits_compositor => Turn::Hidden,
            Some(_) => {
                self.deadline = None;
                event_loop.set_control_flow(ControlFlow::Poll);
                Turn::Draw
            }
        }
    }
}
