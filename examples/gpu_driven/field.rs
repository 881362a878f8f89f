//! The field of rings and the camera, as `field.glsl` lays them out.

use std::f32::consts::TAU;

use bytemuck::NoUninit;
use framewright_vulkan::Extent;
use glam::{Mat4, Vec3, Vec4, vec3, vec4};

const ROWS: u32 = 32;
pub const RINGS: u32 = ROWS * ROWS;
pub const MATERIALS: usize = 6;
pub const INSTANCE_BYTES: u64 = 64;
pub const DRAW_BYTES: u32 = 32;
/// Where the arguments for mesh shaders lie in a draw.
pub const TASKS_OFFSET: u64 = 20;

/// A ring is cut into square patches, its meshlets: this many along it, and this many around its
/// tube.
const PATCHES: [u32; 2] = [4, 2];
const PATCH_SIDE: u32 = 8;
pub const VERTICES: u32 = PATCHES[0] * PATCHES[1] * PATCH_SIDE * PATCH_SIDE;
pub const TRIANGLES: u32 = PATCHES[0] * PATCHES[1] * (PATCH_SIDE - 1) * (PATCH_SIDE - 1) * 2;

#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub struct Vertex {
    position: Vec3,
    u: f32,
    normal: Vec3,
    v: f32,
}

/// A vertex's patch, column and row.
fn locate(index: u32) -> (u32, u32, u32) {
    (index / (PATCH_SIDE * PATCH_SIDE), index % PATCH_SIDE, index / PATCH_SIDE % PATCH_SIDE)
}

/// An upright ring that just fits into the unit sphere.
pub fn vertices() -> Vec<Vertex> {
    const TUBE: f32 = 0.27;
    let fraction = |patch: u32, step: u32, patches: u32| {
        (patch as f32 + step as f32 / (PATCH_SIDE - 1) as f32) / patches as f32
    };
    let vertex = |(patch, column, row)| {
        let (u, v) = (
            fraction(patch % PATCHES[0], column, PATCHES[0]),
            fraction(patch / PATCHES[0], row, PATCHES[1]),
        );
        // Both sides of a seam get the very same angle, so that no ray slips through.
        let (along, around) = (TAU * u.fract(), TAU * v.fract());
        let outward = vec3(along.cos(), along.sin(), 0.0);
        let normal = outward * around.cos() + Vec3::Z * around.sin();
        Vertex { position: outward * (1.0 - TUBE) + normal * TUBE, u, normal, v }
    };
    (0..VERTICES).map(locate).map(vertex).collect()
}

pub fn indices() -> Vec<u32> {
    let starts_quad = |&index: &u32| {
        let (_, column, row) = locate(index);
        column.max(row) < PATCH_SIDE - 1
    };
    let quad =
        |first| [0, 1, PATCH_SIDE, 1, PATCH_SIDE + 1, PATCH_SIDE].map(|corner| first + corner);
    (0..VERTICES).filter(starts_quad).flat_map(quad).collect()
}

/// Each ring's centre and radius.
pub fn spheres() -> Vec<Vec4> {
    let sphere = |ring: u32| {
        let [x, z] =
            [ring % ROWS, ring / ROWS].map(|at| 2.6 * (at as f32 - 0.5 * (ROWS - 1) as f32));
        let radius = 0.72 + 0.25 * (1.7 * x + 2.9 * z).sin();
        vec4(x + 0.3 * (3.1 * z).sin(), radius, z + 0.3 * (2.3 * x).cos(), radius)
    };
    (0..RINGS).map(sphere).collect()
}

#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub struct View {
    world_to_clip: Mat4,
    clip_to_world: Mat4,
    /// The frustum's sides, facing in.
    planes: [Vec4; 6],
    eye: Vec3,
    time: f32,
}

impl View {
    pub fn at(time: f32, size: Extent) -> Self {
        let (sine, cosine) = (0.1 * time + 0.5).sin_cos();
        let eye = vec3(9.0 * cosine, 4.2, 9.0 * sine);
        let projection =
            Mat4::perspective_rh(0.8, size.width as f32 / size.height as f32, 0.5, 60.0);
        let world_to_clip = Mat4::from_scale(vec3(1.0, -1.0, 1.0))
            * projection
            * Mat4::look_at_rh(eye, Vec3::Y, Vec3::Y);
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| world_to_clip.row(row));
        let planes =
            [w + x, w - x, w + y, w - y, z, w - z].map(|plane| plane / plane.truncate().length());
        Self { world_to_clip, clip_to_world: world_to_clip.inverse(), planes, eye, time }
    }

    /// What the GPU's culling should count.
    pub fn count_rings(&self) -> u32 {
        let in_view = |sphere: &Vec4| {
            self.planes.iter().all(|plane| plane.dot(sphere.with_w(1.0)) >= -sphere.w)
        };
        spheres().into_iter().filter(in_view).count() as u32
    }
}
