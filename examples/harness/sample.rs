//! What a sample is, and its life from the first frame to the last.

use std::time::{Duration, Instant};

use anyhow::Result;
use winit::event::WindowEvent;
use winit::window::Window;

use crate::{Harness, conclude, conclude_audit};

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

/// A sample with its harness.
pub(crate) struct Running<S> {
    pub sample: S,
    pub harness: Harness,
    /// By frame, if they are asked for.
    cpu_times: Vec<Duration>,
}

impl<S: Sample> Running<S> {
    pub fn start(
        mut harness: Harness,
        set_up: impl FnOnce(&mut Harness) -> Result<S>,
    ) -> Result<Self> {
        let Harness { pipelines, context, flags, .. } = &harness;
        // Programs build the pipelines that the store lists as they are loaded.
        let store =
            flags.pipeline_cache.as_ref().map(|path| pipelines.open_store(&context.runtime, path));
        let origin = store.transpose()?;
        let began = Instant::now();
        let sample = set_up(&mut harness)?;
        if let Some(origin) = origin {
            let built = harness.pipelines.counters().built_ahead;
            let milliseconds = began.elapsed().as_secs_f64() * 1e3;
            println!(
                "pipelines    {built} built ahead, in a set-up of {milliseconds:.1} ms; \
                 the file was {origin:?}"
            );
        }
        Ok(Self { sample, harness, cpu_times: Vec::new() })
    }

    /// Draws a frame, and says whether there was anything to draw on.
    pub fn draw(&mut self) -> Result<bool> {
        let visible = self.harness.begin_frame()?;
        if visible {
            let is_timed = self.harness.flags.cpu_time;
            if is_timed {
                // Otherwise the time would take in the wait for the frames in flight.
                self.harness.wait_idle()?;
            }
            let began = Instant::now();
            self.sample.draw(&mut self.harness)?;
            self.cpu_times.extend(is_timed.then(|| began.elapsed()));
            self.harness.end_frame();
        }
        Ok(visible)
    }

    pub fn draw_all(&mut self) -> Result<()> {
        while !self.harness.is_done() {
            self.draw()?;
        }
        Ok(())
    }

    /// Destroys everything, and then looks at the validation layer's messages.
    pub fn end(self, drawn: Result<()>) -> Result<()> {
        let Self { mut sample, mut harness, mut cpu_times } = self;
        cpu_times.sort_unstable();
        if let Some(median) = cpu_times.get(cpu_times.len() / 2) {
            println!("CPU time     {:.1} µs a frame", median.as_secs_f64() * 1e6);
        }
        let (messages, validated) = (harness.context.messages(), harness.flags.validation());
        let finished = drawn.and_then(|()| harness.finish());
        let destroyed = harness.wait_idle().and_then(|()| sample.destroy(&mut harness));
        let audited = conclude_audit(&mut harness.context.runtime);
        drop(sample);
        drop(harness);

        conclude(finished.and(destroyed).and(audited), &messages, validated)
    }
}
