//! Compiles each `shaders/PATH.STAGE` to `OUT_DIR/PATH.STAGE.spv`. Files that end in `.glsl` are
//! only included, by their path under `shaders/`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::*;

const SHADERS: &str = "shaders";
/// Follows each shader's first line, which must be its `#version`.
const AFTER_VERSION: &str = "\n#extension GL_GOOGLE_include_directive : enable\n#line 2\n";

struct Includes;

impl IncludeHandler for Includes {
    fn include(
        &mut self,
        _: IncludeType,
        name: &str,
        _includer: &str,
        _depth: usize,
    ) -> Option<IncludeResult> {
        Some(IncludeResult {
            name: name.into(),
            data: fs::read_to_string(Path::new(SHADERS).join(name)).ok()?,
        })
    }
}

fn stage_of(path: &Path) -> Option<ShaderStage> {
    Some(match path.extension()?.to_str()? {
        "vert" => ShaderStage::Vertex,
        "tesc" => ShaderStage::TesselationControl,
        "tese" => ShaderStage::TesselationEvaluation,
        "geom" => ShaderStage::Geometry,
        "frag" => ShaderStage::Fragment,
        "comp" => ShaderStage::Compute,
        "task" => ShaderStage::Task,
        "mesh" => ShaderStage::Mesh,
        "rgen" => ShaderStage::RayGeneration,
        "rint" => ShaderStage::Intersect,
        "rahit" => ShaderStage::AnyHit,
        "rchit" => ShaderStage::ClosestHit,
        "rmiss" => ShaderStage::Miss,
        "rcall" => ShaderStage::Callable,
        _ => return None,
    })
}

fn compile(path: &Path, stage: ShaderStage) -> Result<Vec<u8>, Box<dyn Error>> {
    let compiler = Compiler::acquire().ok_or("glslang did not start")?;
    let source = ShaderSource::from(fs::read_to_string(path)?.replacen('\n', AFTER_VERSION, 1));
    // Every Vulkan 1.1 device takes SPIR-V 1.3. Later stages need 1.4, as their extensions do.
    let is_classic =
        matches!(stage, ShaderStage::Vertex | ShaderStage::Fragment | ShaderStage::Compute);
    let spirv_version = if is_classic { SpirvVersion::SPIRV1_3 } else { SpirvVersion::SPIRV1_4 };
    let target = Target::Vulkan { version: VulkanVersion::Vulkan1_1, spirv_version };
    let (options, mut includes) =
        (CompilerOptions { target, ..CompilerOptions::default() }, Includes);
    let input = ShaderInput::new(
        &source,
        stage,
        &options,
        None::<&[(&str, Option<&str>)]>,
        Some(&mut includes),
    )?;
    Ok(compiler.create_shader(input)?.compile()?.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn compile_folder(sources: &Path, outputs: &Path) -> Result<(), Box<dyn Error>> {
    fs::create_dir_all(outputs)?;
    for entry in fs::read_dir(sources)? {
        let entry = entry?;
        let (path, mut name) = (entry.path(), entry.file_name());
        if path.is_dir() {
            compile_folder(&path, &outputs.join(name))?;
        } else if let Some(stage) = stage_of(&path) {
            name.push(".spv");
            let code =
                compile(&path, stage).map_err(|error| format!("{}: {error}", path.display()))?;
            fs::write(outputs.join(name), code)?;
        }
    }
    Ok(())
}

fn main() {
    println!("cargo::rerun-if-changed={SHADERS}");
    let outputs = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    if let Err(error) = compile_folder(Path::new(SHADERS), &outputs) {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}
