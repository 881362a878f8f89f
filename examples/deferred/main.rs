//! A deferred renderer. Its frame is in `passes.rs`.

mod effects;
mod mesh;
mod overlay;
mod passes;
mod programs;
mod scene;
mod view;

use anyhow::Result;
use framewright_samples::{Harness, Sample, pressed_key, run};
use framewright_vulkan::ash::vk;
use framewright_vulkan::{History, ImageDesc, Size};
use winit::event::WindowEvent;
use winit::window::Window;

use effects::Effects;
use overlay::Overlay;
use programs::Programs;
use scene::Scene;
use view::View;

#[derive(clap::Args)]
struct Flags {
    #[command(flatten)]
    effects: Effects,
    /// Draw the overlay in a headless picture too
    #[arg(long)]
    overlay: bool,
    /// Change the resolution in every frame
    #[arg(long, conflicts_with = "resolution")]
    sweep: bool,
}

struct Deferred {
    programs: Programs,
    scene: Scene,
    history: History,
    effects: Effects,
    sweep: bool,
    overlay: Option<Overlay>,
    previous_view: Option<View>,
}

fn main() -> Result<()> {
    run("deferred", Deferred::new)
}

impl Deferred {
    fn new(harness: &mut Harness, flags: Flags) -> Result<Self> {
        let usage = vk::ImageUsageFlags::STORAGE
            | vk::ImageUsageFlags::SAMPLED
            | vk::ImageUsageFlags::TRANSFER_SRC;
        let picture = ImageDesc::new_2d(passes::HDR, Size::Relative(1.0)).usage(usage);
        Ok(Self {
            programs: Programs::load(&harness.pipelines)?,
            history: harness.context.runtime.create_history(picture),
            overlay: (flags.overlay || harness.window().is_some())
                .then(|| Overlay::new(harness))
                .transpose()?,
            scene: Scene::new(&mut harness.context)?,
            effects: flags.effects,
            sweep: flags.sweep,
            previous_view: None,
        })
    }
}

impl Sample for Deferred {
    fn draw(&mut self, harness: &mut Harness) -> Result<()> {
        let (mut frame, screen) = harness.frame();
        if self.sweep {
            self.effects.resolution = 0.65 + 0.35 * (2.0 * harness.seconds()).sin();
        }
        if let Some(overlay) = &mut self.overlay {
            overlay.update(harness, screen.size, &mut self.effects)?;
        }
        let scene = self.scene.declare(&mut frame, harness.seconds());
        let view = View::new(
            harness,
            screen.size,
            &self.effects,
            scene.light_count,
            self.previous_view.as_ref(),
        );
        self.previous_view = Some(view);

        passes::declare(
            &mut frame,
            &self.programs,
            screen,
            scene,
            &view,
            self.history,
            &self.effects,
        );
        if let Some(overlay) = &mut self.overlay {
            frame.raster("overlay").color(screen.image).run(|pass, _| overlay.record(pass));
        }
        harness.submit(&mut frame)?;
        Ok(())
    }

    fn window_event(&mut self, window: &Window, event: &WindowEvent) {
        let taken = self.overlay.as_mut().is_some_and(|overlay| overlay.takes(window, event));
        self.effects.debug_view ^= !taken && matches!(pressed_key(event), Some("d" | "D"));
    }
}
