//! Capturing a frame through RenderDoc's in-app API.

use std::path::{Path, PathBuf};
use std::ptr::null;

use anyhow::{Context, Result};
use framewright_vulkan::framewright_core::dump::Dump;
use renderdoc::{RenderDoc, V141};

/// Has the Vulkan loader bring in RenderDoc with the next instance.
///
/// # Safety
/// No other thread is running.
pub(crate) unsafe fn enable_layer() {
    // SAFETY: no other thread can be reading the environment.
    unsafe { std::env::set_var("ENABLE_VULKAN_RENDERDOC_CAPTURE", "1") };
}

pub(crate) struct Capture {
    api: RenderDoc<V141>,
    path: PathBuf,
}

impl Capture {
    /// There must be a Vulkan instance already.
    pub fn new(path: &Path) -> Result<Self> {
        let mut api = RenderDoc::<V141>::new()
            .context("--capture needs RenderDoc, with its Vulkan layer registered")?;
        let path = std::path::absolute(path)?;
        let text = path.to_str().context("RenderDoc needs a path in UTF-8")?;
        // RenderDoc adds an ending of its own, so the file is renamed afterwards.
        api.set_capture_file_path_template(format!("{text}.{}", std::process::id()));
        Ok(Self { api, path })
    }

    pub fn begin(&mut self) {
        self.api.start_frame_capture(null(), null());
    }

    /// Saves the capture, with the dump as its comments.
    pub fn end(&mut self, dump: Dump<'_>) -> Result<()> {
        let number = self.api.get_num_captures();
        self.api.end_frame_capture(null(), null());
        let cannot_write = || format!("RenderDoc can't write {}", self.path.display());
        let (written, _) = self.api.get_capture(number).with_context(cannot_write)?;
        self.api.set_capture_file_comments(written.to_str(), dump.to_string());
        std::fs::rename(written, &self.path).with_context(cannot_write)?;
        println!("wrote        {}", self.path.display());
        Ok(())
    }
}
