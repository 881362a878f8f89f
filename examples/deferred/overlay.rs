//! Switches and a slider, drawn by `egui-ash-renderer` inside an ordinary raster pass.

use anyhow::Result;
use egui::{ClippedPrimitive, TextureId, ViewportId};
use egui_ash_renderer::{DynamicRendering, Options, Renderer};
use framewright_samples::Harness;
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::{Counters, Extent, Pass};
use winit::event::WindowEvent;
use winit::window::Window;

use crate::effects::{Effects, RESOLUTIONS};

pub struct Overlay {
    egui: egui::Context,
    input: Option<egui_winit::State>,
    renderer: Renderer,
    device: ash::Device,
    /// The renderer sends its textures itself, outside any frame.
    upload_pool: vk::CommandPool,
    primitives: Vec<ClippedPrimitive>,
    retired_textures: Vec<TextureId>,
}

impl Overlay {
    pub fn new(harness: &Harness) -> Result<Self> {
        let (desc, format, egui) =
            (harness.context.desc(), harness.screen_format()?, egui::Context::default());
        egui.all_styles_mut(|style| style.animation_time = 0.0);
        let renderer = Renderer::with_default_allocator(
            &desc.instance,
            desc.physical_device,
            desc.device.clone(),
            DynamicRendering { color_attachment_format: format, depth_attachment_format: None },
            Options {
                in_flight_frames: harness.context.runtime.settings.frames_in_flight,
                srgb_framebuffer: matches!(
                    format,
                    vk::Format::B8G8R8A8_SRGB | vk::Format::R8G8B8A8_SRGB
                ),
                ..Options::default()
            },
        )?;
        let input = |window: &Window| {
            egui_winit::State::new(egui.clone(), ViewportId::ROOT, window, None, None, None)
        };
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(desc.graphics.family);
        Ok(Self {
            input: harness.window().map(input),
            egui,
            renderer,
            device: desc.device.clone(),
            // SAFETY: the device has that queue family.
            upload_pool: unsafe { desc.device.create_command_pool(&pool, None) }?,
            primitives: Vec::new(),
            retired_textures: Vec::new(),
        })
    }

    /// Whether the event was meant for the overlay.
    pub fn takes(&mut self, window: &Window, event: &WindowEvent) -> bool {
        self.input.as_mut().is_some_and(|input| input.on_window_event(window, event).consumed)
    }

    /// Lays the overlay out, and applies what was clicked.
    pub fn update(&mut self, harness: &Harness, size: Extent, effects: &mut Effects) -> Result<()> {
        let mut window = self.input.as_mut().zip(harness.window());
        let input = match &mut window {
            Some((input, window)) => input.take_egui_input(window),
            None => {
                let corner = egui::pos2(size.width as f32, size.height as f32);
                egui::RawInput {
                    screen_rect: Some([egui::Pos2::ZERO, corner].into()),
                    ..Default::default()
                }
            }
        };
        let output =
            self.egui.run(input, |egui| show(egui, effects, harness.context.runtime.counters()));
        if let Some((input, window)) = window {
            input.handle_platform_output(window, output.platform_output);
        }
        self.primitives = self.egui.tessellate(output.shapes, output.pixels_per_point);

        // Textures change only when new glyphs appear, and frames in flight still sample the old
        // ones.
        let retired = std::mem::replace(&mut self.retired_textures, output.textures_delta.free);
        if !retired.is_empty() || !output.textures_delta.set.is_empty() {
            let queue = harness.context.desc().graphics.handle;
            // SAFETY: only this thread uses the queue.
            unsafe { self.device.queue_wait_idle(queue) }?;
            self.renderer.free_textures(&retired)?;
            self.renderer.set_textures(queue, self.upload_pool, &output.textures_delta.set)?;
        }
        Ok(())
    }

    pub fn record(&mut self, pass: &Pass<'_>) -> Result<()> {
        Ok(self.renderer.cmd_draw(
            pass.cmd(),
            pass.area().extent,
            self.egui.pixels_per_point(),
            &self.primitives,
        )?)
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        // SAFETY: the renderer waits for each upload that it records from this pool.
        unsafe { self.device.destroy_command_pool(self.upload_pool, None) };
    }
}

fn show(egui: &egui::Context, effects: &mut Effects, counters: Counters) {
    egui::Window::new("Passes").resizable(false).anchor(egui::Align2::LEFT_TOP, [16.0, 16.0]).show(
        egui,
        |ui| {
            ui.checkbox(&mut effects.shadows, "Shadows");
            ui.checkbox(&mut effects.ssao, "Ambient occlusion");
            ui.checkbox(&mut effects.reflections, "Reflections");
            ui.checkbox(&mut effects.taa, "Temporal anti-aliasing");
            ui.checkbox(&mut effects.bloom, "Bloom");
            ui.checkbox(&mut effects.debug_view, "Debug view (D)");
            ui.add(egui::Slider::new(&mut effects.resolution, RESOLUTIONS).text("Resolution"));
            ui.label(format!(
                "{} plans compiled, {} objects made",
                counters.cache_misses, counters.objects_created
            ));
            ui.label(format!("{:.1} MiB heap", counters.heap_bytes as f64 / f64::from(1 << 20)));
        },
    );
}
