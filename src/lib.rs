//! What the samples share: flags, a window or a headless picture, validation, pipelines, and the
//! ways of looking into a frame. None of it is needed to use Framewright.
//!
//! A sample calls [`run`] with a function that sets it up. For each frame it then gets the
//! [`Harness`], and calls [`Harness::frame`] and [`Harness::submit`].

mod binding;
mod capture;
mod flags;
mod harness;
mod inspect;
mod picture;
mod pipelines;
#[path = "../crates/framewright-cli/src/options.rs"]
mod planning;
mod program;
mod window;

use anyhow::{Result, ensure};
use clap::Args;
use framewright_vulkan::bootstrap::Messages;
use winit::event::WindowEvent;
use winit::window::Window;

pub use binding::{Binding, Bound};
pub use flags::{Flags, NoFlags};
pub use harness::{Harness, Screen};
pub use inspect::print_summary;
pub use picture::save_png;
pub use pipelines::Pipelines;
pub use program::{Blend, Program, Shader, Slot};
pub use window::connect;

/// A frame whose callbacks get the samples' pipelines, and may fail with any error.
pub type Frame<'a> = framewright_vulkan::Frame<'a, Pipelines, anyhow::Error>;

/// A program that draws frames. A closure that takes the harness is one.
pub trait Sample {
    /// Declares and submits one frame.
    fn draw(&mut self, harness: &mut Harness) -> Result<()>;

    /// Is told of all that happens to the window.
    fn window_event(&mut self, _window: &Window, _event: &WindowEvent) {}

    /// Destroys what it made. The device is idle, and the sample is dropped next.
    fn destroy(&mut self, _harness: &mut Harness) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&mut Harness) -> Result<()>> Sample for F {
    fn draw(&mut self, harness: &mut Harness) -> Result<()> {
        self(harness)
    }
}

/// Runs a sample as the command line says. `set_up` gets the sample's own flags, and
/// [defines](Pipelines::define) its programs. Call this first in `main`, before any thread starts.
///
/// # Errors
/// If the sample fails, or the validation layer has any message.
pub fn run<A: Args, S: Sample>(name: &'static str, set_up: impl FnOnce(&mut Harness, A) -> Result<S>) -> Result<()> {
    let (flags, own_flags) = Flags::parse(name);
    if flags.inspect.capture.is_some() {
        // SAFETY: the program has one thread so far.
        unsafe { capture::enable_layer() };
    }
    let set_up = |harness: &mut Harness| set_up(harness, own_flags);
    match connect(&flags) {
        Some(event_loop) => window::run(event_loop, name, flags, set_up),
        None => {
            let mut running = Running::start(Harness::new(name, flags, None)?, set_up)?;
            let drawn = running.draw_all();
            running.end(drawn)
        }
    }
}

/// A sample with its harness.
struct Running<S> {
    sample: S,
    harness: Harness,
}

impl<S: Sample> Running<S> {
    fn start(mut harness: Harness, set_up: impl FnOnce(&mut Harness) -> Result<S>) -> Result<Self> {
        let mut running = Self { sample: set_up(&mut harness)?, harness };
        let Harness { pipelines, context, flags, .. } = &mut running.harness;
        if let Some(path) = &flags.pipeline_cache {
            pipelines.open_store(context, path)?;
        }
        Ok(running)
    }

    /// Draws a frame, and says whether there was anything to draw on.
    fn draw(&mut self) -> Result<bool> {
        let visible = self.harness.begin_frame()?;
        if visible {
            self.sample.draw(&mut self.harness)?;
            self.harness.end_frame();
        }
        Ok(visible)
    }

    fn draw_all(&mut self) -> Result<()> {
        while !self.harness.is_done() {
            self.draw()?;
        }
        Ok(())
    }

    /// Destroys everything, and then looks at the validation layer's messages.
    fn end(self, drawn: Result<()>) -> Result<()> {
        let Self { mut sample, mut harness } = self;
        let (messages, validated) = (harness.context.messages(), harness.flags.validation());
        let finished = drawn.and_then(|()| harness.finish());
        let destroyed = harness.wait_idle().and_then(|()| sample.destroy(&mut harness));
        drop(sample);
        drop(harness);

        conclude(finished.and(destroyed), &messages, validated)
    }
}

/// Prints what the validation layer has said. Call it once the device is gone.
///
/// # Errors
/// If `outcome` is one, or there is any message.
pub fn conclude(outcome: Result<()>, messages: &Messages, validated: bool) -> Result<()> {
    let messages = messages.take();
    messages.iter().for_each(|message| eprintln!("{message}\n"));
    outcome?;
    ensure!(messages.is_empty(), "the validation layer had {} messages", messages.len());
    println!("validation   {}", if validated { "no messages" } else { "off" });
    Ok(())
}

/// Compiles the examples in the manual, and runs the README's.
#[cfg(doctest)]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/guide.md"), include_str!("../docs/engine.md"))]
struct Manual;
