//! The frame: one statement a pass.
//!
//! Every effect is always declared. One that is switched off is culled, because nothing reads its
//! result. Up to `taa`, passes fill only the top left area of their images, so changing the
//! resolution needs no new plan and no new object.

use anyhow::Result;
use framewright_samples::Binding::{Nearest, Sampled, Shadow, Storage, StorageImage, Uniform};
use framewright_samples::{Frame, Pipelines, Screen};
use framewright_vulkan::ash::vk::{self, Format};
use framewright_vulkan::*;

use crate::effects::Effects;
use crate::scene::SceneBuffers;
use crate::view::View;

pub const HDR: Format = Format::R16G16B16A16_SFLOAT;
const SHADOW_MAP_SIZE: Extent = Extent::new(2048, 2048);
const MOST_BLOOM_MIPS: u32 = 6;

/// What the passes before `taa` share.
#[derive(Clone, Copy)]
struct Camera {
    view: Buffer,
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
#[derive(Clone, Copy)]
struct Shading {
    occlusion: Image,
    reflections: Image,
    shadows: Image,
}

pub fn declare(frame: &mut Frame, screen: Screen, scene: SceneBuffers, view: &View, history: History, on: &Effects) {
    let camera = Camera {
        view: frame.upload("view", bytemuck::bytes_of(view)),
        area: frame.area(view.area(), Outside::Dead),
        pixels: view.area(),
    };
    let history = frame.history(["previous picture", "picture"], history);

    let gbuffer = frame.group("geometry", |frame| gbuffer(frame, camera, scene));
    let shadows = frame.group("sun", |frame| shadows(frame, camera, scene, gbuffer));
    let occlusion = frame.group("ambient occlusion", |frame| ssao(frame, camera, gbuffer));
    let reflections = reflections(frame, camera, gbuffer, history.previous);
    let shading = Shading {
        occlusion: if on.ssao { occlusion } else { constant(frame, "no occlusion", Format::R8_UNORM, 1.0) },
        reflections: if on.reflections { reflections } else { constant(frame, "no reflections", HDR, 0.0) },
        shadows: if on.shadows { shadows } else { constant(frame, "no shadows", Format::R8_UNORM, 1.0) },
    };
    let lit = lighting(frame, camera, scene, gbuffer, shading);
    let debug = debug_view(frame, camera, gbuffer, occlusion);
    taa(frame, camera, gbuffer, lit, history, screen.size, on.taa);

    let picture = history.current;
    let bloom = frame.group("bloom", |frame| bloom(frame, picture, screen.size));
    tone_map(frame, picture, if on.bloom { bloom } else { (picture, 1) }, screen);
    if on.debug_view {
        show_along_bottom(frame, debug, screen);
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

/// Finishes a raster pass that draws the whole scene.
fn draw_scene(pass: PassBuilder<Pipelines, anyhow::Error>, program: &'static str, view: Buffer, scene: SceneBuffers) {
    let SceneBuffers { vertices, indices, objects, index_count, .. } = scene;
    let fetch = Access::STORAGE_READ.at(Stages::VERTEX_SHADER);
    let pass = pass.uniform(view).uses(vertices, fetch).uses(objects, fetch).indices(indices);
    pass.pipeline(program).run(move |pass, pipelines| -> Result<()> {
        pipelines.bind(pass, program, &[Uniform(view), Storage(vertices), Storage(objects)])?;
        let (device, indices) = (pass.device(), pass.buffer(indices)?);
        // SAFETY: the pipeline is bound, and the buffer holds that many indices.
        unsafe {
            device.cmd_bind_index_buffer(pass.cmd(), indices.handle, indices.offset, vk::IndexType::UINT32);
            device.cmd_draw_indexed(pass.cmd(), index_count, 1, 0, 0, 0);
        }
        Ok(())
    });
}

fn gbuffer(frame: &mut Frame, Camera { view, area, .. }: Camera, scene: SceneBuffers) -> GBuffer {
    let depth = frame.image("depth", full_size(Format::D32_SFLOAT));
    let albedo = frame.image("albedo", full_size(Format::R8G8B8A8_SRGB));
    let normal = frame.image("normal", full_size(HDR));
    let glow = frame.image("glow", full_size(Format::R16_SFLOAT));
    let motion = frame.image("motion", full_size(Format::R16G16_SFLOAT));

    draw_scene(frame.raster("prepass").within(area).depth(depth.clear(0.0)), "prepass", view, scene);
    draw_scene(
        (frame.raster("gbuffer").within(area).depth_test(depth))
            .color(albedo.clear(0.0))
            .color(normal.clear(0.0))
            .color(glow.clear(0.0))
            .color(motion.clear(0.0)),
        "gbuffer",
        view,
        scene,
    );
    GBuffer { depth, albedo, normal, glow, motion }
}

fn shadows(frame: &mut Frame, Camera { view, pixels, .. }: Camera, scene: SceneBuffers, gbuffer: GBuffer) -> Image {
    let GBuffer { depth, normal, .. } = gbuffer;
    let map = frame.image("shadow map", ImageDesc::new_2d(Format::D16_UNORM, SHADOW_MAP_SIZE));
    let shadows = frame.image("shadows", full_size(Format::R8_UNORM));

    draw_scene(frame.raster("shadow map").depth(map.clear(1.0)), "shadow map", view, scene);
    frame
        .compute("shadows")
        .uniform(view)
        .sample(depth)
        .sample(normal)
        .sample(map)
        .write(shadows)
        .pipeline("shadows")
        .run(move |pass, pipelines| {
            let bindings =
                [Uniform(view), Nearest(depth), Nearest(normal), Nearest(map), Shadow(map), StorageImage(shadows)];
            pipelines.bind(pass, "shadows", &bindings)?.dispatch_over(pixels)
        });
    shadows
}

fn ssao(frame: &mut Frame, Camera { view, pixels, .. }: Camera, GBuffer { depth, normal, .. }: GBuffer) -> Image {
    let noisy = frame.image("noisy occlusion", ImageDesc::new_2d(Format::R8_UNORM, Size::Relative(0.5)));
    let occlusion = frame.image("occlusion", full_size(Format::R8_UNORM));

    frame.compute("ssao").uniform(view).sample(depth).sample(normal).write(noisy).pipeline("ssao").run(
        move |pass, pipelines| {
            let bindings = [Uniform(view), Nearest(depth), Nearest(normal), StorageImage(noisy)];
            pipelines.bind(pass, "ssao", &bindings)?.dispatch_over(pixels.scaled(0.5))
        },
    );
    frame.compute("ssao blur").uniform(view).sample(depth).sample(noisy).write(occlusion).pipeline("ssao blur").run(
        move |pass, pipelines| {
            let bindings = [Uniform(view), Nearest(depth), Nearest(noisy), StorageImage(occlusion)];
            pipelines.bind(pass, "ssao blur", &bindings)?.dispatch_over(pixels)
        },
    );
    occlusion
}

fn reflections(frame: &mut Frame, Camera { view, pixels, .. }: Camera, gbuffer: GBuffer, previous: Image) -> Image {
    let GBuffer { depth, normal, .. } = gbuffer;
    let found = frame.image("reflections", full_size(HDR));
    frame
        .compute("reflections")
        .uniform(view)
        .sample(depth)
        .sample(normal)
        .sample(previous)
        .write(found)
        .pipeline("reflections")
        .run(move |pass, pipelines| {
            let bindings = [Uniform(view), Nearest(depth), Nearest(normal), Sampled(previous), StorageImage(found)];
            let has_history = u32::from(pass.is_defined(previous)?);
            pipelines.bind(pass, "reflections", &bindings)?.push(&has_history).dispatch_over(pixels)
        });
    found
}

fn lighting(frame: &mut Frame, camera: Camera, scene: SceneBuffers, gbuffer: GBuffer, shading: Shading) -> Image {
    let GBuffer { depth, albedo, normal, glow, .. } = gbuffer;
    let Shading { occlusion, reflections, shadows } = shading;
    let lit = frame.image("lit", full_size(HDR));
    frame
        .raster("lighting")
        .within(camera.area)
        .uniform(camera.view)
        .read(scene.lights)
        .sample(depth)
        .sample(albedo)
        .sample(normal)
        .sample(glow)
        .sample(occlusion)
        .sample(reflections)
        .sample(shadows)
        .color(lit.discard())
        .pipeline("lighting")
        .run(move |pass, pipelines| {
            let images = [depth, albedo, normal, glow, occlusion, reflections, shadows].map(Nearest);
            let bindings = [&[Uniform(camera.view), Storage(scene.lights)][..], &images].concat();
            pipelines.bind(pass, "lighting", &bindings)?.draw_fullscreen()
        });
    lit
}

/// Without `blend` it only scales the area up.
fn taa(
    frame: &mut Frame,
    camera: Camera,
    gbuffer: GBuffer,
    lit: Image,
    history: HistoryImages,
    size: Extent,
    blend: bool,
) {
    let (GBuffer { depth, motion, .. }, HistoryImages { previous, current }) = (gbuffer, history);
    frame
        .compute("taa")
        .uniform(camera.view)
        .sample(lit)
        .sample(depth)
        .sample(motion)
        .sample(previous)
        .write(current)
        .pipeline("taa")
        .run(move |pass, pipelines| {
            let view = Uniform(camera.view);
            let bindings =
                [view, Nearest(lit), Nearest(depth), Nearest(motion), Sampled(previous), StorageImage(current)];
            let blend = u32::from(blend && pass.is_defined(previous)?);
            pipelines.bind(pass, "taa", &bindings)?.push(&blend).dispatch_over(size)
        });
}

/// Goes down a mip chain and up again. Gives the top mip, and how many mips are summed in it.
fn bloom(frame: &mut Frame, picture: Image, size: Extent) -> (Image, u32) {
    let size = size.scaled(0.5);
    let mips = MOST_BLOOM_MIPS.min(1 + size.width.max(size.height).ilog2());
    let chain = frame.image("bloom", ImageDesc::new_2d(HDR, size).mips(mips));

    for mip in 0..mips {
        let larger = if mip == 0 { picture } else { chain.mip(mip - 1) };
        filter(frame.raster(&format!("bloom down {mip}")).color(chain.mip(mip).discard()), "bloom down", larger);
    }
    for mip in (0..mips - 1).rev() {
        filter(frame.raster(&format!("bloom up {mip}")).color(chain.mip(mip)), "bloom up", chain.mip(mip + 1));
    }
    (chain.mip(0), mips)
}

/// Finishes a raster pass that covers its target with a filtered image.
fn filter(pass: PassBuilder<Pipelines, anyhow::Error>, program: &'static str, source: Image) {
    pass.sample(source)
        .pipeline(program)
        .run(move |pass, pipelines| pipelines.bind(pass, program, &[Sampled(source)])?.draw_fullscreen());
}

fn tone_map(frame: &mut Frame, picture: Image, (bloom, mips): (Image, u32), screen: Screen) {
    frame.raster("tone map").sample(picture).sample(bloom).color(screen.image.discard()).pipeline("tone map").run(
        move |pass, pipelines| {
            let bindings = [Nearest(picture), Sampled(bloom)];
            pipelines.bind(pass, "tone map", &bindings)?.push(&(mips as f32)).draw_fullscreen()
        },
    );
}

fn debug_view(frame: &mut Frame, Camera { view, .. }: Camera, gbuffer: GBuffer, occlusion: Image) -> Image {
    let GBuffer { depth, albedo, normal, .. } = gbuffer;
    let strip = frame.image("debug view", full_size(Format::R8G8B8A8_SRGB));
    frame
        .raster("debug view")
        .uniform(view)
        .sample(depth)
        .sample(albedo)
        .sample(normal)
        .sample(occlusion)
        .color(strip.discard())
        .pipeline("debug view")
        .run(move |pass, pipelines| {
            let bindings = [Uniform(view), Nearest(depth), Nearest(albedo), Nearest(normal), Nearest(occlusion)];
            pipelines.bind(pass, "debug view", &bindings)?.draw_fullscreen()
        });
    strip
}

fn show_along_bottom(frame: &mut Frame, strip: Image, screen: Screen) {
    let Extent { width, height, .. } = screen.size;
    let rows = height.div_ceil(4);
    let bottom = frame.area(Rect { origin: [0, height - rows], size: [width, rows] }, Outside::Kept);
    filter(frame.raster("show debug view").within(bottom).color(screen.image), "copy", strip);
}
