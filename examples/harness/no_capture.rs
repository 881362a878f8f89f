//! What stands for `capture.rs` on Apple's systems, which RenderDoc does not run on.

use std::path::Path;

use anyhow::{Result, bail};
use framewright_vulkan::framewright_core::dump::Dump;

/// # Safety
/// As on other systems.
pub(crate) unsafe fn enable_layer() {}

pub(crate) enum Capture {}

impl Capture {
    pub fn new(_: &Path) -> Result<Self> {
        bail!("--capture needs RenderDoc, which does not run on this system")
    }

    pub fn begin(&mut self) {
        match *self {}
    }

    pub fn end(&mut self, _: Dump<'_>) -> Result<()> {
        match *self {}
    }
}
