//! The camera and the sun.

use bytemuck::{Pod, Zeroable};
use framewright_samples::Harness;
use framewright_vulkan::Extent;
use glam::{Mat4, UVec2, Vec2, Vec3, vec2, vec3};

use crate::effects::Effects;

const NEAR: f32 = 0.25;
const FOCAL_LENGTH: f32 = 1.45;
/// Half the side of the box that the shadow map covers, in metres.
const SHADOW_REACH: f32 = 15.0;

/// A frame's constants. view.glsl says what they mean.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct View {
    clip_from_world: Mat4,
    world_from_clip: Mat4,
    steady_clip_from_world: Mat4,
    previous_clip_from_world: Mat4,
    shadow_from_world: Mat4,
    eye: Vec3,
    seconds: f32,
    to_sun: Vec3,
    near: f32,
    area: UVec2,
    jitter: Vec2,
    noise_seed: u32,
    light_count: u32,
    focal_length: f32,
    shadow_depth: f32,
}

impl View {
    pub fn new(
        harness: &Harness,
        size: Extent,
        effects: &Effects,
        light_count: u32,
        previous: Option<&Self>,
    ) -> Self {
        let seconds = harness.seconds();
        let eye = Mat4::from_rotation_y(0.25 * (0.08 * seconds).sin())
            .transform_point3(vec3(0.0, 2.7, 24.0));
        let (field_of_view, aspect) =
            (2.0 * (0.5 / FOCAL_LENGTH).atan(), size.width as f32 / size.height as f32);
        let steady_clip_from_world = Mat4::from_scale(vec3(1.0, -1.0, 1.0))
            * Mat4::perspective_infinite_reverse_rh(field_of_view, aspect, NEAR)
            * Mat4::look_at_rh(eye, vec3(-3.6, 2.3, 0.0), Vec3::Y);

        let area = size.scaled(effects.resolution);
        let area = UVec2::new(area.width, area.height);
        let noise_seed = if effects.taa { (harness.frame_number() % 64) as u32 } else { 0 };
        // The R2 sequence spreads the frames' samples evenly over a pixel.
        let jitter = (0.5 + vec2(0.754_877_7, 0.569_840_3) * noise_seed as f32).fract() - 0.5;
        let shift = Mat4::from_translation((2.0 * jitter / area.as_vec2()).extend(0.0));
        let clip_from_world = shift * steady_clip_from_world;

        let (to_sun, reach) = (vec3(-0.56, 0.15, -0.8).normalize(), SHADOW_REACH);
        let shadow_from_world =
            Mat4::orthographic_rh(-reach, reach, reach, -reach, -1.5 * reach, 1.5 * reach)
                * Mat4::look_to_rh(vec3(-3.0, 0.0, 6.0), -to_sun, Vec3::Y);
        Self {
            clip_from_world,
            world_from_clip: clip_from_world.inverse(),
            steady_clip_from_world,
            previous_clip_from_world: previous
                .map_or(steady_clip_from_world, |view| view.steady_clip_from_world),
            shadow_from_world,
            eye,
            seconds,
            to_sun,
            near: NEAR,
            area,
            jitter,
            noise_seed,
            light_count,
            focal_length: FOCAL_LENGTH,
            shadow_depth: 3.0 * reach,
        }
    }

    /// The pixels that are rendered.
    pub fn area(&self) -> Extent {
        Extent::new(self.area.x, self.area.y)
    }
}
