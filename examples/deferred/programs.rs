//! The shaders and the fixed state behind each name that a pass gives to `.pipeline`.

use anyhow::Result;
use framewright_samples::Slot::{Sampled, Storage, StorageImage, Uniform};
use framewright_samples::{Blend, Pipelines, Program, Shader, shader};
use framewright_vulkan::ash::vk::{CompareOp, CullModeFlags};

pub fn define(pipelines: &mut Pipelines) -> Result<()> {
    let geometry = |shaders: &[Shader], test| Program {
        depth_test: Some(test),
        depth_write: test != CompareOp::EQUAL,
        cull: CullModeFlags::BACK,
        ..Program::new(shaders, &[Uniform, Storage, Storage])
    };
    let compute =
        |shader, images| Program::new(&[shader], &[vec![Uniform], vec![Sampled; images], vec![StorageImage]].concat());
    let programs = [
        ("shadow map", geometry(&[shader!("deferred/shadow.vert")], CompareOp::LESS)),
        ("prepass", geometry(&[shader!("deferred/prepass.vert")], CompareOp::GREATER)),
        ("gbuffer", geometry(&[shader!("deferred/gbuffer.vert"), shader!("deferred/gbuffer.frag")], CompareOp::EQUAL)),
        ("shadows", compute(shader!("deferred/shadows.comp"), 4)),
        ("ssao", compute(shader!("deferred/ssao.comp"), 2)),
        ("ssao blur", compute(shader!("deferred/ssao_blur.comp"), 2)),
        ("reflections", compute(shader!("deferred/reflections.comp"), 3)),
        (
            "lighting",
            Program::fullscreen(shader!("deferred/lighting.frag"), &[&[Uniform, Storage][..], &[Sampled; 7]].concat()),
        ),
        ("taa", compute(shader!("deferred/taa.comp"), 4)),
        ("bloom down", Program::fullscreen(shader!("deferred/bloom_down.frag"), &[Sampled])),
        (
            "bloom up",
            Program { blend: Blend::Add, ..Program::fullscreen(shader!("deferred/bloom_up.frag"), &[Sampled]) },
        ),
        ("tone map", Program::fullscreen(shader!("deferred/tone_map.frag"), &[Sampled; 2])),
        (
            "debug view",
            Program::fullscreen(shader!("deferred/debug_view.frag"), &[Uniform, Sampled, Sampled, Sampled, Sampled]),
        ),
        ("copy", Program::fullscreen(shader!("deferred/copy.frag"), &[Sampled])),
    ];
    programs.into_iter().try_for_each(|(name, program)| pipelines.define(name, program))
}
