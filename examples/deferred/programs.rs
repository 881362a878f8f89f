//! The shaders and the fixed state of the passes.

use anyhow::Result;
use framewright_pipelines::{Blend, Pipelines, Program, ProgramDesc};
use framewright_samples::shader;
use framewright_vulkan::ash::vk::{CompareOp, CullModeFlags};

pub struct Programs {
    pub prepass: Program,
    pub gbuffer: Program,
    pub shadow_map: Program,
    pub shadows: Program,
    pub ssao: Program,
    pub ssao_blur: Program,
    pub reflections: Program,
    pub lighting: Program,
    pub taa: Program,
    pub bloom_down: Program,
    pub bloom_up: Program,
    pub tone_map: Program,
    pub debug_view: Program,
    pub copy: Program,
}

impl Programs {
    pub fn load(pipelines: &Pipelines) -> Result<Self> {
        // SAFETY: the shaders need no feature, and stay within the scene's buffers and their
        // images.
        let load =
            |name, shaders: &[&[u8]], desc| unsafe { pipelines.load_with(name, shaders, &desc) };
        let plain = ProgramDesc::default;
        let solid = || plain().cull(CullModeFlags::BACK);
        let compute = |name, shader| load(name, &[shader], plain());
        let cover = |name, shader, desc| load(name, &[shader!("fullscreen.vert"), shader], desc);

        let prepass = [shader!("deferred/prepass.vert")];
        let gbuffer = [shader!("deferred/gbuffer.vert"), shader!("deferred/gbuffer.frag")];
        let shadow_map = [shader!("deferred/shadow.vert")];
        let adding = plain().blend(Blend::Add);
        Ok(Self {
            prepass: load("prepass", &prepass, solid().depth(CompareOp::GREATER))?,
            gbuffer: load("gbuffer", &gbuffer, solid().depth_test(CompareOp::EQUAL))?,
            shadow_map: load("shadow map", &shadow_map, solid().depth(CompareOp::LESS))?,
            shadows: compute("shadows", shader!("deferred/shadows.comp"))?,
            ssao: compute("ssao", shader!("deferred/ssao.comp"))?,
            ssao_blur: compute("ssao blur", shader!("deferred/ssao_blur.comp"))?,
            reflections: compute("reflections", shader!("deferred/reflections.comp"))?,
            lighting: cover("lighting", shader!("deferred/lighting.frag"), plain())?,
            taa: compute("taa", shader!("deferred/taa.comp"))?,
            bloom_down: cover("bloom down", shader!("deferred/bloom_down.frag"), plain())?,
            bloom_up: cover("bloom up", shader!("deferred/bloom_up.frag"), adding)?,
            tone_map: cover("tone map", shader!("deferred/tone_map.frag"), plain())?,
            debug_view: cover("debug view", shader!("deferred/debug_view.frag"), plain())?,
            copy: cover("copy", shader!("deferred/copy.frag"), plain())?,
        })
    }
}
