//! The camera and the wisps, as `court.glsl` lays them out.

use std::f32::consts::TAU;

use bytemuck::{NoUninit, Pod, Zeroable};
use framewright_vulkan::Extent;
use glam::{Mat4, Vec3, Vec4, vec3, vec4};

/// The pillars, and the floor.
pub const CYLINDERS: u32 = 10;
pub const CYLINDER_VERTICES: u32 = 24 * 9;
pub const SPARKS: u32 = 6144;
pub const SPARK_BYTES: u64 = 32;

const COLORS: [Vec3; 3] = [vec3(1.0, 0.36, 0.07), vec3(0.08, 0.55, 1.0), vec3(0.9, 0.12, 0.55)];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Wisp {
    position: Vec4,
    color: Vec4,
}

#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub struct Court {
    world_to_clip: Mat4,
    clip_to_world: Mat4,
    eye: Vec3,
    time_step: f32,
    wisps: [Wisp; COLORS.len()],
}

impl Court {
    pub fn at(seconds: f32, time_step: f32, size: Extent) -> Self {
        let (sine, cosine) = (0.08 * seconds + 0.35).sin_cos();
        let eye = vec3(7.6 * cosine, 3.9, 7.6 * sine);
        let projection =
            Mat4::perspective_rh(0.75, size.width as f32 / size.height as f32, 0.5, 60.0);
        let flip = Mat4::from_scale(vec3(1.0, -1.0, 1.0));
        let world_to_clip = flip * projection * Mat4::look_at_rh(eye, vec3(0.0, 1.0, 0.0), Vec3::Y);
        let wisps = std::array::from_fn(|index| {
            let angle = 0.5 * seconds + TAU * index as f32 / COLORS.len() as f32;
            let position =
                vec4(1.9 * angle.cos(), 0.8 + 0.25 * (2.0 * angle).sin(), 1.9 * angle.sin(), 1.0);
            Wisp { position, color: COLORS[index].extend(1.0) }
        });
        Self { world_to_clip, clip_to_world: world_to_clip.inverse(), eye, time_step, wisps }
    }
}
