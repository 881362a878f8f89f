//! Each column's mesh and texture, made from its number. An engine would read them from disk.

use std::f32::consts::TAU;

use glam::{Vec3, Vec4, vec3, vec4};

/// The columns in a row.
pub const ACROSS: u64 = 64;
pub const TEXTURE_SIDE: u32 = 32;
const MOST_SIDES: u32 = 8;
/// Each side has three triangles: two of wall and one of roof.
pub const MOST_VERTICES: u32 = 9 * MOST_SIDES;
pub const MESH_BYTES: u64 = MOST_VERTICES as u64 * size_of::<Vec4>() as u64;

/// A number from 0 up to 1, for one of a column's traits.
fn random(number: u64, which: u64) -> f32 {
    let mixed = (number * 8 + which + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed >> 40) as f32 / (1 << 24) as f32
}

/// A prism, as triangles. Each vertex has its position, and its brightness in `w`.
pub fn vertices(number: u64) -> Vec<Vec4> {
    let sides = 4 + (random(number, 0) * (MOST_SIDES - 3) as f32) as u32;
    let (x, z) = ((number % ACROSS) as f32, (number / ACROSS % 10_000) as f32);
    let height = 1.4 + (0.21 * x).sin() * (0.17 * z).cos() + 0.7 * random(number, 1);
    let angle = |side: u32| TAU * (side as f32 / sides as f32 + random(number, 2));
    let corner =
        |side, y, light| vec4(0.47 * angle(side).cos(), y, 0.47 * angle(side).sin(), light);
    let mut vertices = Vec::new();
    for side in 0..sides {
        let light = 0.45 + 0.3 * (angle(side) + 1.0).cos();
        let [left, right] = [side, side + 1].map(|side| corner(side, height, light));
        let [left_foot, right_foot] = [side, side + 1].map(|side| corner(side, -3.0, 0.0));
        vertices.extend([left_foot, right_foot, right, left_foot, right, left]);
        vertices.extend([left.with_w(1.0), right.with_w(1.0), vec4(0.0, height, 0.0, 1.0)]);
    }
    vertices
}

/// Rings in two colours, with all their mips. The rings fade as the mips get too small for them.
pub fn texels(number: u64) -> Vec<u8> {
    let hue = 0.011 * (number / ACROSS % 10_000) as f32 + 0.25 * random(number, 3);
    let color = |hue: f32| 0.6 + 0.38 * (TAU * (hue + vec3(0.0, 0.33, 0.6))).map(f32::cos);
    let (first, second) = (color(hue), color(hue + 0.15).lerp(Vec3::ONE, 0.5));
    let rings = 2.0 + 4.0 * random(number, 4);
    let mut texels = Vec::new();
    for mip in 0..=TEXTURE_SIDE.ilog2() {
        let side = TEXTURE_SIDE >> mip;
        let contrast = (0.25 * side as f32 / rings).min(1.0).powi(2);
        for index in 0..side * side {
            let [x, y] = [index % side, index / side].map(|at| (at as f32 + 0.5) / side as f32);
            let wave = (TAU * rings * (x - 0.5).hypot(y - 0.5)).sin();
            let texel = first.lerp(second, 0.5 + 0.5 * contrast * wave).extend(1.0);
            texels.extend(texel.to_array().map(|channel| (255.0 * channel) as u8));
        }
    }
    texels
}
