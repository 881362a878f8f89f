//! The frame: one statement a pass.
//!
//! Every effect is always declared. One that is switched off is culled, because nothing reads its
//! result. Up to `taa`, passes fill only the top left area of their images, so changing the
//! resolution needs no new plan and no new object.

use framewright_pipelines::{Draw, Sampler, ShaderPasses};
use framewright_samples::{Frame, Screen};
use framewright_vulkan::ash::vk::{self, Format};
use framewright_vulkan::*;

use crate::effects::Effects;
use crate::programs::Programs;
use crate::scene::SceneBuffers;
use crate::view::View;

pub const HDR: Format = Format::R16G16B16A16_SFLOAT;
const SHADOW_MAP_SIZE: Extent = Extent::new(2048, 2048);
const SHADOW_SAMPLER: Sampler = Sampler::LINEAR.compare(vk::CompareOp::LESS_OR_EQUAL);
const MOST_BLOOM_MIPS: u32 = 6;

/// What the passes share.
struct Passes<'p> {
    programs: &'p Programs,
    scene: SceneBuffers,
    screen: Screen,
    view: Buffer,
    /// The part of the images that is rendered, and its size.
    area: AreaHandle,
    pixels: Extent,
}

#[derive(Clone, Copy)]
struct GBuffer {
    depth: Image,
    albedo: Image,
    normal: Image,
    glow: Image,
    motion: Image,
}

/// What lighting takes from the effects.
struct Shading {
    occlusion: Image,
    reflections: Image,
    shadows: Image,
}

pub fn declare(
    frame: &mut Frame,
    programs: &Programs,
    screen: Screen,
    scene: SceneBuffers,
    view: &View,
    history: History,
    on: &Effects,
) {
    let passes = Passes {
        programs,
        scene,
        screen,
        view: frame.upload("view", bytemuck::bytes_of(view)),
        area: frame.area(view.area(), Outside::Dead),
        pixels: view.area(),
    };
    let history = frame.history(["previous picture", "picture"], history);

    let gbuffer = frame.group("geometry", |frame| passes.gbuffer(frame));
    let shadows = frame.group("sun", |frame| passes.shadows(frame, gbuffer));
    let occlusion = frame.group("ambient occlusion", |frame| passes.ssao(frame, gbuffer));
    let reflections = passes.reflections(frame, gbuffer, history.previous);
    let mut shading = Shading { occlusion, reflections, shadows };
    if !on.ssao {
        shading.occlusion = constant(frame, "no occlusion", Format::R8_UNORM, 1.0);
    }
    if !on.reflections {
        shading.reflections = constant(frame, "no reflections", HDR, 0.0);
    }
    if !on.shadows {
        shading.shadows = constant(frame, "no shadows", Format::R8_UNORM, 1.0);
    }
    let lit = passes.lighting(frame, gbuffer, shading);
    let debug = passes.debug_view(frame, gbuffer, occlusion);
    passes.taa(frame, gbuffer, lit, history, on);

    let picture = history.current;
    let bloom = frame.group("bloom", |frame| passes.bloom(frame, picture));
    passes.tone_map(frame, picture, if on.bloom { bloom } else { (picture, 1) });
    if on.debug_view {
        passes.show_along_bottom(frame, debug);
    }
}

fn full_size(format: Format) -> ImageDesc {
    ImageDesc::new_2d(format, Size::Relative(1.0))
}

/// One texel, to stand in for an effect that is off.
fn constant(frame: &mut Frame, name: &str, format: Format, value: f32) -> Image {
    let image = frame.image(name, ImageDesc::new_2d(format, Extent::new(1, 1)));
    frame.transfer(name).clear_image(image, value);
    image
}

impl Passes<'_> {
    fn draw_scene(&self, pass: &mut Draw<(), anyhow::Error>) {
        pass.bind("view", self.view)
            .bind("vertices", self.scene.vertices)
            .bind("objects", self.scene.objects)
            .indices(self.scene.indices, vk::IndexType::UINT32)
            .draw_indexed(0..self.scene.index_count, 0, 0..1);
    }

    fn gbuffer(&self, frame: &mut Frame) -> GBuffer {
        let depth = frame.image("depth", full_size(Format::D32_SFLOAT));
        let albedo = frame.image("albedo", full_size(Format::R8G8B8A8_SRGB));
        let normal = frame.image("normal", full_size(HDR));
        let glow = frame.image("glow", full_size(Format::R16_SFLOAT));
        let motion = frame.image("motion", full_size(Format::R16G16_SFLOAT));

        self.draw_scene(
            frame.draw(&self.programs.prepass).within(self.area).depth(depth.clear(0.0)),
        );
        self.draw_scene(
            frame
                .draw(&self.programs.gbuffer)
                .within(self.area)
                .depth_test(depth)
                .color(albedo.clear(0.0))
                .color(normal.clear(0.0))
                .color(glow.clear(0.0))
                .color(motion.clear(0.0)),
        );
        GBuffer { depth, albedo, normal, glow, motion }
    }

    fn shadows(&self, frame: &mut Frame, gbuffer: GBuffer) -> Image {
        let map = frame.image("shadow map", ImageDesc::new_2d(Format::D16_UNORM, SHADOW_MAP_SIZE));
        let shadows = frame.image("shadows", full_size(Format::R8_UNORM));

        self.draw_scene(frame.draw(&self.programs.shadow_map).depth(map.clear(1.0)));
        frame
            .dispatch(&self.programs.shadows)
            .within(self.area)
            .bind("view", self.view)
            .bind("depths", gbuffer.depth)
            .bind("normals", gbuffer.normal)
            .bind("shadow_depths", map)
            .bind("shadow_map", (map, SHADOW_SAMPLER))
            .bind("shadows", shadows.discard())
            .over(self.pixels);
        shadows
    }

    fn ssao(&self, frame: &mut Frame, gbuffer: GBuffer) -> Image {
        let half_size = ImageDesc::new_2d(Format::R8_UNORM, Size::Relative(0.5));
        let noisy = frame.image("noisy occlusion", half_size);
        let occlusion = frame.image("occlusion", full_size(Format::R8_UNORM));
        let half_area = frame.area(self.pixels.scaled(0.5), Outside::Dead);

        frame
            .dispatch(&self.programs.ssao)
            .within(half_area)
            .bind("view", self.view)
            .bind("depths", gbuffer.depth)
            .bind("normals", gbuffer.normal)
            .bind("occlusion", noisy.discard())
            .over(self.pixels.scaled(0.5));
        frame
            .dispatch(&self.programs.ssao_blur)
            .within(self.area)
            .bind("view", self.view)
            .bind("depths", gbuffer.depth)
            .bind("noisy", noisy)
            .bind("occlusion", occlusion.discard())
            .over(self.pixels);
        occlusion
    }

    fn reflections(&self, frame: &mut Frame, gbuffer: GBuffer, previous: Image) -> Image {
        let found = frame.image("reflections", full_size(HDR));
        frame
            .dispatch(&self.programs.reflections)
            .within(self.area)
            .bind("view", self.view)
            .bind("depths", gbuffer.depth)
            .bind("normals", gbuffer.normal)
            .bind("history", (previous, Sampler::LINEAR))
            .bind("reflections", found.discard())
            .defined("has_history", previous)
            .over(self.pixels);
        found
    }

    fn lighting(&self, frame: &mut Frame, gbuffer: GBuffer, shading: Shading) -> Image {
        let lit = frame.image("lit", full_size(HDR));
        frame
            .draw(&self.programs.lighting)
            .within(self.area)
            .bind("view", self.view)
            .bind("lights", self.scene.lights)
            .bind("depths", gbuffer.depth)
            .bind("albedos", gbuffer.albedo)
            .bind("normals", gbuffer.normal)
            .bind("glows", gbuffer.glow)
            .bind("occlusion", shading.occlusion)
            .bind("reflections", shading.reflections)
            .bind("shadows", shading.shadows)
            .color(lit.discard())
            .draw(0..3, 0..1);
        lit
    }

    /// Switched off, it only scales the area up.
    fn taa(
        &self,
        frame: &mut Frame,
        gbuffer: GBuffer,
        lit: Image,
        history: HistoryImages,
        on: &Effects,
    ) {
        let mut taa = frame.dispatch(&self.programs.taa);
        if on.taa {
            taa.defined("blend", history.previous);
        } else {
            taa.constants(&0u32);
        }
        taa.bind("view", self.view)
            .bind("lit", lit)
            .bind("depths", gbuffer.depth)
            .bind("motions", gbuffer.motion)
            .bind("previous", (history.previous, Sampler::LINEAR))
            .bind("current", history.current.discard())
            .over(history.current);
    }

    /// Goes down a mip chain and up again. Gives the top mip, and how many mips are summed in it.
    fn bloom(&self, frame: &mut Frame, picture: Image) -> (Image, u32) {
        let size = self.screen.size.scaled(0.5);
        let mips = MOST_BLOOM_MIPS.min(size.full_mips());
        let chain = frame.image("bloom", ImageDesc::new_2d(HDR, size).mips(mips));

        for mip in 0..mips {
            let larger = if mip == 0 { picture } else { chain.mip(mip - 1) };
            frame
                .draw_as(&format!("bloom down {mip}"), &self.programs.bloom_down)
                .color(chain.mip(mip).discard())
                .bind("larger", (larger, Sampler::LINEAR))
                .draw(0..3, 0..1);
        }
        for mip in (0..mips - 1).rev() {
            frame
                .draw_as(&format!("bloom up {mip}"), &self.programs.bloom_up)
                .color(chain.mip(mip))
                .bind("smaller", (chain.mip(mip + 1), Sampler::LINEAR))
                .draw(0..3, 0..1);
        }
        (chain.mip(0), mips)
    }

    fn tone_map(&self, frame: &mut Frame, picture: Image, (bloom, mips): (Image, u32)) {
        frame
            .draw(&self.programs.tone_map)
            .bind("picture", picture)
            .bind("bloom", (bloom, Sampler::LINEAR))
            .constants(&(mips as f32))
            .color(self.screen.image.discard())
            .draw(0..3, 0..1);
    }

    fn debug_view(&self, frame: &mut Frame, gbuffer: GBuffer, occlusion: Image) -> Image {
        let strip = frame.image("debug view", full_size(Format::R8G8B8A8_SRGB));
        frame
            .draw(&self.programs.debug_view)
            .bind("view", self.view)
            .bind("depths", gbuffer.depth)
            .bind("albedos", gbuffer.albedo)
            .bind("normals", gbuffer.normal)
            .bind("occlusion", occlusion)
            .color(strip.discard())
            .draw(0..3, 0..1);
        strip
    }

    fn show_along_bottom(&self, frame: &mut Frame, strip: Image) {
        let Extent { width, height, .. } = self.screen.size;
        let rows = height.div_ceil(4);
        let bottom = Rect { origin: [0, height - rows], size: [width, rows] };
        let bottom = frame.area(bottom, Outside::Kept);
        frame
            .draw_as("show debug view", &self.programs.copy)
            .within(bottom)
            .color(self.screen.image)
            .bind("source", (strip, Sampler::LINEAR))
            .draw(0..3, 0..1);
    }
}
