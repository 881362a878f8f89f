//! The shaders that the build script compiled.

use std::io::Cursor;

use anyhow::Result;
use framewright_vulkan::ash::{self, vk};

/// The SPIR-V of a path under `shaders/`, as bytes.
#[macro_export]
macro_rules! shader {
    ($path:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $path, ".spv")).as_slice()
    };
}

/// Makes a module for a pipeline that a sample builds in plain ash. The caller destroys it.
///
/// # Errors
/// If the device is out of memory.
///
/// # Safety
/// The code is from [`shader!`], and the device has the features that it needs.
pub unsafe fn create_module(device: &ash::Device, code: &[u8]) -> Result<vk::ShaderModule> {
    let code = ash::util::read_spv(&mut Cursor::new(code))?;
    let info = vk::ShaderModuleCreateInfo::default().code(&code);
    // SAFETY: by the contract.
    Ok(unsafe { device.create_shader_module(&info, None) }?)
}
