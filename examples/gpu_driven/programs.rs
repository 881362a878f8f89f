//! The sample's programs. Only those that a live pass names are ever built.

use anyhow::Result;
use framewright_samples::Slot::{Sampled, Storage, StorageImage, Uniform};
use framewright_samples::{Pipelines, Program, Shader, Slot, shader};
use framewright_vulkan::ash::vk;

use crate::bindless::Table;
use crate::field::MATERIALS;

pub fn define(pipelines: &mut Pipelines, table: Option<&Table>) -> Result<()> {
    let compute = |shader, slots: &[Slot]| Program::new(&[shader], slots);
    let surface = |geometry: &[Shader], slots: &[Slot]| Program {
        depth_test: Some(vk::CompareOp::LESS),
        depth_write: true,
        cull: vk::CullModeFlags::BACK,
        ..Program::new(&[geometry, &[shader!("gpu_driven/surface.frag")]].concat(), slots)
    };
    let meshlets = [shader!("gpu_driven/ring.task"), shader!("gpu_driven/ring.mesh")];
    let gbuffer = [Uniform, Sampled, Sampled, Sampled, Sampled, StorageImage];
    let shade = match table {
        Some(table) => {
            Program { more_sets: vec![table.layout], ..compute(shader!("gpu_driven/shade_bindless.comp"), &gbuffer) }
        }
        None => compute(shader!("gpu_driven/shade_bound.comp"), &[&gbuffer[..], &[Sampled; MATERIALS]].concat()),
    };
    let programs = [
        ("paint", compute(shader!("gpu_driven/paint.comp"), &[StorageImage])),
        ("animate", compute(shader!("gpu_driven/animate.comp"), &[Uniform, Storage, Storage])),
        ("cull", compute(shader!("gpu_driven/cull.comp"), &[Uniform, Storage, Storage, Storage])),
        ("ground", surface(&[shader!("gpu_driven/ground.vert")], &[Uniform])),
        ("rings", surface(&[shader!("gpu_driven/ring.vert")], &[Uniform, Storage, Storage])),
        ("meshlets", surface(&meshlets, &[Uniform, Storage, Storage, Storage])),
        ("march shadows", compute(shader!("gpu_driven/shadows.comp"), &[Uniform, Sampled, Sampled, StorageImage])),
        ("shade", shade),
        ("show", Program::fullscreen(shader!("gpu_driven/show.frag"), &[Sampled])),
    ];
    programs.into_iter().try_for_each(|(name, program)| pipelines.define(name, program))
}
