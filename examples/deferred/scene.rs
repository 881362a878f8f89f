//! A round temple on a lake, with lanterns.

use std::f32::consts::TAU;

use anyhow::Result;
use bytemuck::{Pod, Zeroable, cast_slice};
use framewright_samples::Frame;
use framewright_vulkan::ash::vk::BufferUsageFlags;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{Buffer, BufferDesc, PersistentBuffer};
use glam::{Mat4, Quat, Vec3, vec3};

use crate::mesh::Mesh;

/// What gbuffer.frag draws on a surface.
enum Pattern {
    Plain,
    Stone,
    Paving,
    Water,
    Paper,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Material {
    color: Vec3,
    roughness: f32,
    metalness: f32,
    glow: f32,
    pattern: u32,
    padding: u32,
}

impl Material {
    const fn new(color: Vec3, roughness: f32, pattern: Pattern) -> Self {
        Self { color, roughness, metalness: 0.0, glow: 0.0, pattern: pattern as u32, padding: 0 }
    }
}

const MARBLE: Material = Material::new(vec3(0.78, 0.72, 0.64), 0.55, Pattern::Stone);
const PAVING: Material = Material::new(vec3(0.62, 0.55, 0.48), 0.75, Pattern::Paving);
const SLATE: Material = Material::new(vec3(0.3, 0.29, 0.3), 0.85, Pattern::Stone);
const WATER: Material = Material::new(vec3(0.004, 0.018, 0.026), 0.04, Pattern::Water);
const GOLD: Material =
    Material { metalness: 1.0, ..Material::new(vec3(1.0, 0.7, 0.28), 0.34, Pattern::Plain) };
const COPPER: Material =
    Material { metalness: 0.6, ..Material::new(vec3(0.2, 0.52, 0.46), 0.42, Pattern::Stone) };
const PAPER: Material =
    Material { glow: 5.5, ..Material::new(vec3(1.0, 0.33, 0.07), 0.9, Pattern::Paper) };
const STAR: Material =
    Material { glow: 45.0, ..Material::new(vec3(0.2, 0.7, 1.0), 0.9, Pattern::Plain) };

/// The height of the temple's floor.
const FLOOR: f32 = 1.0;
const COLUMN_HEIGHT: f32 = 4.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Object {
    world_from_local: Mat4,
    previous_world_from_local: Mat4,
    material: Material,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Light {
    position: Vec3,
    range: f32,
    color: Vec3,
    padding: u32,
}

#[derive(Clone, Copy)]
enum Motion {
    Still,
    /// About the vertical, in radians a second.
    Spin(f32),
    /// Up and down, by this many metres.
    Bob(f32),
}

struct Placed {
    rest: Mat4,
    material: Material,
    motion: Motion,
}

impl Placed {
    fn at(&self, seconds: f32) -> Mat4 {
        match self.motion {
            Motion::Still => self.rest,
            Motion::Spin(speed) => Mat4::from_rotation_y(speed * seconds) * self.rest,
            Motion::Bob(height) => {
                Mat4::from_translation(
                    Vec3::Y * height * (seconds + 3.0 * self.rest.w_axis.x).sin(),
                ) * self.rest
            }
        }
    }
}

/// The scene in one frame.
#[derive(Clone, Copy)]
pub struct SceneBuffers {
    pub vertices: Buffer,
    pub indices: Buffer,
    pub index_count: u32,
    pub objects: Buffer,
    pub lights: Buffer,
    pub light_count: u32,
}

pub struct Scene {
    model: Model,
    vertices: PersistentBuffer,
    indices: PersistentBuffer,
    previous_seconds: f32,
}

impl Scene {
    /// Builds the scene, and sends its mesh to the device in a frame of its own.
    pub fn new(Context { runtime, allocator, .. }: &mut Context) -> Result<Self> {
        let model = Model::new();
        let mut frame: framewright_vulkan::Frame = runtime.frame();
        let mut send = |name: &str, bytes: &[u8], usage| {
            let desc =
                BufferDesc::new(bytes.len() as u64).usage(usage | BufferUsageFlags::TRANSFER_DST);
            let buffer = runtime.create_buffer(desc);
            let (staging, target) =
                (frame.upload("staging", bytes), frame.persistent_buffer(name, buffer));
            frame.transfer(name).copy_buffer(staging, target);
            buffer
        };
        let vertices =
            send("vertices", cast_slice(&model.mesh.vertices), BufferUsageFlags::STORAGE_BUFFER);
        let indices =
            send("indices", cast_slice(&model.mesh.indices), BufferUsageFlags::INDEX_BUFFER);
        runtime.submit(&mut frame, allocator, &mut ())?;
        Ok(Self { model, vertices, indices, previous_seconds: 0.0 })
    }

    /// Brings the scene into a frame, as it is at this time.
    pub fn declare(&mut self, frame: &mut Frame, seconds: f32) -> SceneBuffers {
        let previous_seconds = std::mem::replace(&mut self.previous_seconds, seconds);
        let object = |placed: &Placed| Object {
            world_from_local: placed.at(seconds),
            previous_world_from_local: placed.at(previous_seconds),
            material: placed.material,
        };
        let objects: Vec<_> = self.model.objects.iter().map(object).collect();
        SceneBuffers {
            vertices: frame.persistent_buffer("vertices", self.vertices),
            indices: frame.persistent_buffer("indices", self.indices),
            index_count: self.model.mesh.indices.len() as u32,
            objects: frame.upload("objects", cast_slice(&objects)),
            lights: frame.upload("lights", cast_slice(&self.model.lights)),
            light_count: self.model.lights.len() as u32,
        }
    }
}

#[derive(Default)]
struct Model {
    mesh: Mesh,
    objects: Vec<Placed>,
    lights: Vec<Light>,
}

impl Model {
    fn new() -> Self {
        let mut model = Self::default();
        model.temple();
        model.armillary_sphere();
        model.causeway();
        model.terrace();
        model.ruins();
        model.floating_lanterns();
        model.put(
            &Mesh::stepped(24, &[4000.0, 400.0, 60.0, 0.0].map(|radius| [radius, 0.0])),
            WATER,
            Vec3::ZERO,
        );
        model
    }

    fn add(&mut self, mesh: &Mesh, material: Material, rest: Mat4, motion: Motion) {
        self.mesh.append(mesh, self.objects.len() as u32);
        self.objects.push(Placed { rest, material, motion });
    }

    fn put(&mut self, mesh: &Mesh, material: Material, position: Vec3) {
        self.add(mesh, material, Mat4::from_translation(position), Motion::Still);
    }

    fn light(&mut self, position: Vec3, color: Vec3, range: f32) {
        self.lights.push(Light { position, range, color, padding: 0 });
    }

    fn column(&mut self, foot: Mat4) {
        let base = Mesh::faceted(4, &[[0.62, 0.0], [0.62, 0.14], [0.0, 0.14]]);
        let collar =
            Mesh::stepped(20, &[[0.4, 0.14], [0.42, 0.2], [0.36, 0.27], [0.36, 0.32], [0.0, 0.32]]);
        let capital =
            Mesh::stepped(20, &[[0.0, -0.42], [0.29, -0.42], [0.28, -0.33], [0.42, -0.16]]);
        let slab = Mesh::faceted(4, &[[0.0, -0.16], [0.62, -0.16], [0.62, 0.0], [0.0, 0.0]]);
        let head = foot * Mat4::from_translation(Vec3::Y * COLUMN_HEIGHT);
        let shaft = Mesh::shaft(0.3, COLUMN_HEIGHT - 0.3);
        for (mesh, place) in
            [(base, foot), (collar, foot), (shaft, foot), (capital, head), (slab, head)]
        {
            self.add(&mesh, MARBLE, place, Motion::Still);
        }
    }

    fn temple(&mut self) {
        let step = |number: u8| {
            let (radius, top) =
                (6.6 - 0.6 * f32::from(number), FLOOR * f32::from(number + 1) / 4.0);
            [[radius, top - 0.25], [radius, top - 0.03], [radius - 0.03, top]]
        };
        let steps: Vec<_> = (0..4).flat_map(step).chain([[0.0, FLOOR]]).collect();
        self.put(&Mesh::stepped(72, &steps), PAVING, Vec3::ZERO);
        for number in 0..10 {
            let around = Mat4::from_rotation_y((number as f32 + 0.5) * TAU / 10.0);
            self.column(around * Mat4::from_translation(vec3(0.0, FLOOR, 3.9)));
        }

        let roof = Vec3::Y * (FLOOR + COLUMN_HEIGHT);
        #[rustfmt::skip]
        let beam = [
            [0.0, 0.5], [3.5, 0.5], [3.5, 0.0], [4.25, 0.0], [4.25, 0.22], [4.3, 0.22],
            [4.3, 0.62], [4.55, 0.66],
            [4.62, 0.85], [4.0, 0.95], [4.0, 1.15], [3.7, 1.15], [3.7, 1.3], [0.0, 1.3],
        ];
        self.put(&Mesh::stepped(72, &beam), MARBLE, roof);
        let dentil = Mesh::faceted(4, &[[0.0, 0.42], [0.13, 0.42], [0.13, 0.64]]);
        for number in 0..72 {
            let place = Mat4::from_rotation_y(number as f32 * TAU / 72.0)
                * Mat4::from_translation(roof + Vec3::Z * 4.36);
            self.add(&dentil, MARBLE, place, Motion::Still);
        }
        let dome =
            Mesh::turned(64, 14, |v| glam::Vec2::from_angle(v * TAU / 4.0) * glam::vec2(3.5, 2.0));
        self.put(&dome, COPPER, roof + Vec3::Y * 1.3);
        let finial =
            [[0.5, 0.0], [0.45, 0.12], [0.12, 0.22], [0.2, 0.42], [0.06, 0.56], [0.0, 1.2]];
        self.put(&Mesh::stepped(16, &finial), GOLD, roof + Vec3::Y * 3.25);
    }

    fn armillary_sphere(&mut self) {
        let centre = Vec3::Y * (FLOOR + 2.15);
        let pedestal =
            [[0.95, 0.0], [0.95, 0.15], [0.45, 0.28], [0.3, 0.6], [0.5, 0.75], [0.0, 0.75]];
        self.put(&Mesh::stepped(32, &pedestal), SLATE, Vec3::Y * FLOOR);
        self.put(&Mesh::sphere(0.33), STAR, centre);
        self.light(centre, STAR.color * 42.0, 9.0);
        for (radius, tilt, turn, speed) in
            [(1.35, 1.57, 0.6, 0.15), (1.12, 0.5, 0.7, -0.3), (0.88, 1.0, -1.0, 0.45)]
        {
            let (inner, outer) = (radius - 0.05, radius + 0.05);
            let band = Mesh::stepped(
                56,
                &[[inner, -0.06], [outer, -0.06], [outer, 0.06], [inner, 0.06], [inner, -0.06]],
            );
            let place = Mat4::from_rotation_translation(
                Quat::from_rotation_y(turn) * Quat::from_rotation_x(tilt),
                centre,
            );
            self.add(&band, GOLD, place, Motion::Spin(speed));
        }
    }

    /// Stepping stones from the temple towards the camera, with lamps beside them.
    fn causeway(&mut self) {
        let stone = Mesh::faceted(7, &[[0.8, -0.1], [0.78, 0.13], [0.72, 0.18], [0.0, 0.19]]);
        for number in 0..7 {
            let along = number as f32;
            let position = vec3(0.5 - 0.07 * along * along + 0.75 * along, 0.0, 7.6 + 1.75 * along);
            let place =
                Mat4::from_rotation_translation(Quat::from_rotation_y(2.0 * along), position);
            self.add(&stone, SLATE, place, Motion::Still);
        }
        let post = Mesh::faceted(
            4,
            &[[0.4, -0.1], [0.4, 0.3], [0.2, 0.38], [0.17, 1.0], [0.36, 1.1], [0.0, 1.15]],
        );
        let cap =
            Mesh::faceted(4, &[[0.0, 1.55], [0.5, 1.55], [0.5, 1.59], [0.16, 1.74], [0.0, 1.95]]);
        let pane = Mesh::faceted(4, &[[0.6, 0.0], [0.6, 1.0]]);
        for position in [vec3(-2.6, 0.0, 7.0), vec3(3.2, 0.0, 6.8)] {
            self.put(&post, SLATE, position);
            self.put(&cap, SLATE, position);
            let place = Mat4::from_translation(position + Vec3::Y * 1.12)
                * Mat4::from_scale(Vec3::splat(0.43));
            self.add(&pane, PAPER, place, Motion::Still);
            self.light(position + Vec3::Y * 1.35, PAPER.color * 16.0, 6.0);
        }
    }

    /// A balustrade in the foreground, between the camera and the sun.
    fn terrace(&mut self) {
        let centre = vec3(-5.4, 0.35, 18.6);
        self.put(
            &Mesh::stepped(64, &[[4.3, -0.5], [4.3, -0.03], [4.27, 0.0], [0.0, 0.0]]),
            PAVING,
            centre,
        );
        let baluster = Mesh::turned(10, 12, |v| {
            glam::vec2(0.05 + 0.03 * (7.5 * v).sin() * (1.0 - 0.6 * v), 0.52 * v)
        });
        let rail =
            Mesh::faceted(4, &[[0.0, 0.5], [0.17, 0.5], [0.17, 0.56], [0.15, 0.59], [0.0, 0.59]]);
        let pier =
            Mesh::faceted(4, &[[0.2, 0.0], [0.18, 0.64], [0.24, 0.66], [0.24, 0.72], [0.0, 0.78]]);
        for number in 0..28 {
            let place = Mat4::from_translation(centre)
                * Mat4::from_rotation_y(2.62 + 0.06 * number as f32)
                * Mat4::from_translation(Vec3::Z * 4.02);
            if number % 7 == 0 {
                self.add(&pier, MARBLE, place, Motion::Still);
                self.add(
                    &Mesh::sphere(0.11),
                    GOLD,
                    Mat4::from_translation(Vec3::Y * 0.86) * place,
                    Motion::Still,
                );
            } else {
                self.add(&baluster, MARBLE, place, Motion::Still);
                self.add(
                    &rail,
                    MARBLE,
                    place * Mat4::from_scale(vec3(1.25, 1.0, 0.8)),
                    Motion::Still,
                );
            }
        }
    }

    /// A colonnade that has sunk into the lake.
    fn ruins(&mut self) {
        for (number, (sunk, lean)) in
            [(0.2, 0.02), (0.3, -0.03), (1.7, 0.2), (0.5, 0.05), (2.4, -0.25)]
                .into_iter()
                .enumerate()
        {
            let position = vec3(-8.8 - 3.7 * number as f32, -sunk, -6.0 - 4.5 * number as f32);
            self.column(Mat4::from_rotation_translation(Quat::from_rotation_z(lean), position));
        }
    }

    fn floating_lanterns(&mut self) {
        let raft = Mesh::faceted(4, &[[0.8, -0.1], [0.8, 0.1], [0.0, 0.1]]);
        let shade = Mesh::faceted(4, &[[0.55, 0.1], [0.62, 1.0], [0.0, 1.0]]);
        #[rustfmt::skip]
        let places = [
            [-1.75, 15.0], [-0.2, 13.0], [-7.4, 6.0], [-4.6, 8.0], [-10.6, 4.5], [-9.6, 1.0],
            [-13.5, 0.0], [3.7, 11.6],
            [5.6, 8.8], [-14.0, -6.0], [-19.0, -3.0], [8.2, 3.5],
        ];
        for [x, z] in places {
            let position = vec3(x, 0.0, z);
            let place = Mat4::from_scale_rotation_translation(
                Vec3::splat(0.3),
                Quat::from_rotation_y(x * z),
                position,
            );
            self.add(&raft, SLATE, place, Motion::Bob(0.012));
            self.add(&shade, PAPER, place, Motion::Bob(0.012));
            // Only stone shows their light.
            if position.length() < 10.5 {
                self.light(position + Vec3::Y * 0.3, PAPER.color * 5.0, 5.0);
            }
        }
    }
}
