//! WGSL to SPIR-V, through naga.

use naga::ShaderStage;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::error::ProgramError;

/// Compiles WGSL to SPIR-V, with all its entry points and names. As in WebGPU, y points up in clip
/// space. Pipeline-overridable constants keep their defaults.
///
/// # Errors
/// If the source has a mistake. The message shows where.
pub fn wgsl(source: &str) -> Result<Vec<u8>, ProgramError> {
    let invalid = |why| ProgramError::invalid("WGSL", why);
    let module = naga::front::wgsl::parse_str(source);
    let module = module.map_err(|error| invalid(error.emit_to_string(source)))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    let info = info.map_err(|error| invalid(error.emit_to_string(source)))?;
    let no_overrides = Default::default();
    let (module, info) =
        naga::back::pipeline_constants::process_overrides(&module, &info, None, &no_overrides)
            .map_err(|error| invalid(error.to_string()))?;

    // Every Vulkan 1.1 device takes SPIR-V 1.3. Later stages need 1.4, as their extensions do.
    let is_classic = |entry: &naga::EntryPoint| {
        matches!(entry.stage, ShaderStage::Vertex | ShaderStage::Fragment | ShaderStage::Compute)
    };
    let lang_version = if module.entry_points.iter().all(is_classic) { (1, 3) } else { (1, 4) };
    let mut options = spv::Options { lang_version, ..spv::Options::default() };
    // Passes bind by name, which naga otherwise keeps only in its debug builds.
    options.flags |= spv::WriterFlags::DEBUG;
    let words = spv::write_vec(&module, &info, &options, None);
    let words = words.map_err(|error| invalid(error.to_string()))?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}
