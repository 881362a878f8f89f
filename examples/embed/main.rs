//! A renderer in plain ash that hands only its bloom to Framewright, inside its own command buffer.
//! Read `renderer.rs` and `bloom.rs`; the rest is what any Vulkan program has.

mod bloom;
mod filters;
mod images;
mod offscreen;
mod renderer;
mod scene;
mod swapchain;
mod window;

use anyhow::Result;
use framewright_samples::{Flags, conclude, conclude_audit, connect};
use framewright_vulkan::Queues;
use raw_window_handle::HasDisplayHandle;

use crate::renderer::Renderer;

const NAME: &str = "embed";

fn main() -> Result<()> {
    let flags = Flags::parse_without_harness(NAME);
    let event_loop = connect(&flags);
    let display = event_loop.as_ref().map(HasDisplayHandle::display_handle).transpose()?;
    let mut context = flags.create_context(display.map(|display| display.as_raw()))?;
    // All of the bloom goes into one command buffer.
    context.runtime.settings.options.queues = Queues::Single;
    let messages = context.messages();

    let outcome = Renderer::new(&context).and_then(|mut renderer| {
        let drawn = match event_loop {
            Some(event_loop) => window::run(&mut context, &mut renderer, &flags, event_loop),
            None => offscreen::run(&mut context, &mut renderer, &flags),
        };
        drawn.and(renderer.destroy(&mut context))
    });
    let outcome = outcome.and_then(|()| conclude_audit(&mut context.runtime));
    drop(context);
    conclude(outcome, &messages, flags.validation())
}
