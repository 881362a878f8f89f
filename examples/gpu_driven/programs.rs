//! The shaders and the fixed state of the passes.

use anyhow::Result;
use framewright_pipelines::{Pipelines, Program, ProgramDesc};
use framewright_samples::shader;
use framewright_vulkan::ash::vk;

use crate::bindless::{self, Table};
use crate::passes::Toggles;

pub struct Programs {
    pub paint: Program,
    pub animate: Program,
    pub cull: Program,
    pub ground: Program,
    pub rings: Program,
    /// Where the device has mesh shaders.
    pub meshlets: Option<Program>,
    pub march_shadows: Program,
    pub shade: Program,
    pub show: Program,
}

impl Programs {
    pub fn load(pipelines: &Pipelines, table: Option<&Table>, possible: Toggles) -> Result<Self> {
        // SAFETY: a shader that needs a feature is loaded only with that, and each stays within its
        // buffers and images. So do the draws that `cull` writes. The table outlives all frames.
        let load =
            |name, shaders: &[&[u8]], desc| unsafe { pipelines.load_with(name, shaders, &desc) };
        let plain = |name, shaders: &[&[u8]]| load(name, shaders, ProgramDesc::default());
        let surface = |name, geometry: &[&[u8]]| {
            let desc =
                ProgramDesc::default().depth(vk::CompareOp::LESS).cull(vk::CullModeFlags::BACK);
            load(name, &[geometry, &[shader!("gpu_driven/surface.frag")]].concat(), desc)
        };
        let meshlets = [shader!("gpu_driven/ring.task"), shader!("gpu_driven/ring.mesh")];
        let shade = match table {
            Some(table) => {
                let desc = ProgramDesc::default().engine_set(bindless::SET, table.textures.layout);
                load("shade", &[shader!("gpu_driven/shade_bindless.comp")], desc)
            }
            None => plain("shade", &[shader!("gpu_driven/shade_bound.comp")]),
        };
        Ok(Self {
            paint: plain("paint", &[shader!("gpu_driven/paint.comp")])?,
            animate: plain("animate", &[shader!("gpu_driven/animate.comp")])?,
            cull: plain("cull", &[shader!("gpu_driven/cull.comp")])?,
            ground: surface("ground", &[shader!("gpu_driven/ground.vert")])?,
            rings: surface("rings", &[shader!("gpu_driven/ring.vert")])?,
            meshlets: possible.mesh_shaders.then(|| surface("meshlets", &meshlets)).transpose()?,
            march_shadows: plain("march shadows", &[shader!("gpu_driven/shadows.comp")])?,
            shade: shade?,
            show: plain("show", &[shader!("fullscreen.vert"), shader!("gpu_driven/show.frag")])?,
        })
    }
}
