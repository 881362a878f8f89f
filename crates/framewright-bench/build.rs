//! Compiles the compute shader, with and without its source image, and the other shaders.

use std::error::Error;
use std::path::Path;

use naga::ShaderStage;
use naga::valid::{Capabilities, ValidationFlags, Validator};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    for (source, stage, define, file) in [
        ("work.comp", ShaderStage::Compute, None, "first.spv"),
        ("work.comp", ShaderStage::Compute, Some("HAS_SOURCE"), "next.spv"),
        ("draw.vert", ShaderStage::Vertex, None, "vertex.spv"),
        ("draw.frag", ShaderStage::Fragment, None, "fragment.spv"),
        ("idle.glsl", ShaderStage::Compute, Some("COMPUTE"), "idle_compute.spv"),
        ("idle.glsl", ShaderStage::Vertex, Some("VERTEX"), "idle_vertex.spv"),
        ("idle.glsl", ShaderStage::Fragment, None, "idle_fragment.spv"),
    ] {
        let source = std::fs::read_to_string(Path::new("shaders").join(source))?;
        let mut options = naga::front::glsl::Options::from(stage);
        options.defines.extend(define.map(|name| (name.into(), "1".into())));
        let module = naga::front::glsl::Frontend::default().parse(&options, &source)?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
        let mut options = naga::back::spv::Options {
            lang_version: (1, 3),
            force_loop_bounding: false,
            ..Default::default()
        };
        // Passes bind by name.
        options.flags |= naga::back::spv::WriterFlags::DEBUG;
        let words = naga::back::spv::write_vec(&module, &info, &options, None)?;
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join(file), bytes)?;
    }
    Ok(())
}
