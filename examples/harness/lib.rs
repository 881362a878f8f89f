//! What the samples share: flags, a window or a headless picture, validation, and the ways
//! of looking into a frame. None of it is needed to use Framewright.
//!
//! A sample calls [`run`] with a function that sets it up. For each frame it then gets the
//! [`Harness`], and calls [`Harness::frame`] and [`Harness::submit`].

#[cfg_attr(target_vendor = "apple", path = "no_capture.rs")]
mod capture;
mod flags;
mod harness;
mod inspect;
mod output;
mod picture;
mod sample;
mod shader;
mod table;
mod visibility;
mod window;

use anyhow::Result;
use clap::Args;
pub use flags::{Flags, NoFlags};
pub use harness::{Frame, Harness, Screen};
pub use output::{conclude, conclude_audit, print_summary};
pub use picture::save_png;
use sample::Running;
pub use sample::Sample;
pub use shader::create_module;
pub use table::TextureTable;
pub use visibility::{Turn, Visibility};
pub use window::{connect, pressed_key};

/// Runs a sample as the command line says. `set_up` gets the sample's own flags, and
/// loads its programs. Call this first in `main`, before any thread starts.
///
/// # Errors
/// If the sample fails, or the validation layer has any message.
pub fn run<A: Args, S: Sample>(
    name: &'static str,
    set_up: impl FnOnce(&mut Harness, A) -> Result<S>,
) -> Result<()> {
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

/// Compiles the examples in the manual, and runs the README's.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/guide.md")]
#[doc = include_str!("../../docs/engine.md")]
#[doc = include_str!("../../docs/streaming.md")]
#[doc = include_str!("../../docs/modules.md")]
#[doc = include_str!("../../docs/history.md")]
#[doc = include_str!("../../docs/pipelines.md")]
#[doc = include_str!("../../docs/audit.md")]
#[doc = include_str!("../../docs/platforms.md")]
#[doc = include_str!("../../docs/wgpu.md")]
#[doc = include_str!("../../docs/reuse.md")]
struct Manual;
