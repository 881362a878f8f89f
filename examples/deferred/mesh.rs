//! Shapes, all turned on a lathe about the y axis.

use std::f32::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, vec3};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    position: Vec3,
    object: u32,
    normal: Vec3,
    padding: u32,
}

/// Triangles with counter-clockwise fronts.
#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

impl Mesh {
    /// A smooth surface over the unit square, with `u` around the axis and `v` up the outside.
    fn surface(columns: u32, rows: u32, point: impl Fn(f32, f32) -> Vec3) -> Self {
        const STEP: f32 = 1e-3;
        let mut mesh = Self::default();
        for (row, column) in
            (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column)))
        {
            let (u, v) = (column as f32 / columns as f32, row as f32 / rows as f32);
            // A pole has no tangent, so the normal is taken from beside it.
            let near = v.clamp(STEP, 1.0 - STEP);
            let around = point(u + STEP, near) - point(u - STEP, near);
            let normal = around.cross(point(u, near + STEP) - point(u, near - STEP)).normalize();
            mesh.vertices.push(Vertex { position: point(u, v), object: 0, normal, padding: 0 });
            if row < rows && column < columns {
                let [corner, above] = [row, row + 1].map(|row| row * (columns + 1) + column);
                mesh.indices.extend([corner, corner + 1, above + 1, corner, above + 1, above]);
            }
        }
        mesh
    }

    /// A smooth outline of radius and height, turned all the way.
    pub fn turned(columns: u32, rows: u32, outline: impl Fn(f32) -> Vec2) -> Self {
        Self::surface(columns, rows, |u, v| turn(outline(v), u * TAU))
    }

    /// An outline of radii and heights with sharp corners, turned all the way.
    pub fn stepped(columns: u32, outline: &[[f32; 2]]) -> Self {
        let mut mesh = Self::default();
        for edge in outline.windows(2) {
            mesh.append(
                &Self::turned(columns, 1, |v| Vec2::from(edge[0]).lerp(edge[1].into(), v)),
                0,
            );
        }
        mesh
    }

    /// The same with flat sides.
    pub fn faceted(sides: u32, outline: &[[f32; 2]]) -> Self {
        let mut mesh = Self::default();
        for (edge, side) in
            outline.windows(2).flat_map(|edge| (0..sides).map(move |side| (edge, side)))
        {
            let [left, right] =
                [side, side + 1].map(|corner| (corner as f32 + 0.5) * TAU / sides as f32);
            let face = Self::surface(1, 1, |u, v| {
                let point = Vec2::from(edge[0]).lerp(edge[1].into(), v);
                turn(point, left).lerp(turn(point, right), u)
            });
            mesh.append(&face, 0);
        }
        mesh
    }

    pub fn sphere(radius: f32) -> Self {
        Self::turned(32, 16, |v| radius * Vec2::from_angle((v - 0.5) * PI))
    }

    /// The fluted, tapering shaft of a column.
    pub fn shaft(radius: f32, height: f32) -> Self {
        const FLUTES: u32 = 14;
        Self::surface(4 * FLUTES, 3, |u, v| {
            let flute = 1.0 + 0.035 * (u * TAU * FLUTES as f32).cos();
            turn(Vec2::new(radius * flute * (1.0 - 0.18 * v * v), v * height), u * TAU)
        })
    }

    /// Adds a copy of `other` that belongs to `object`.
    pub fn append(&mut self, other: &Self, object: u32) {
        let first = self.vertices.len() as u32;
        self.indices.extend(other.indices.iter().map(|index| first + index));
        self.vertices.extend(other.vertices.iter().map(|&vertex| Vertex { object, ..vertex }));
    }
}

fn turn(radius_and_height: Vec2, angle: f32) -> Vec3 {
    vec3(radius_and_height.x * angle.sin(), radius_and_height.y, radius_and_height.x * angle.cos())
}
