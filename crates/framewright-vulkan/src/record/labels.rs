//! Debug labels in one command buffer. Every region that is opened is closed, on error paths too.

use std::fmt::Arguments;

use ash::vk;
use framewright_core::{PassId, PassKind};

use crate::c_text::CText;
use crate::frame::Declaration;

pub(super) const GROUP: [f32; 4] = [0.55, 0.55, 0.6, 1.0];
pub(super) const BARRIER: [f32; 4] = [0.9, 0.35, 0.3, 1.0];

pub(super) struct Labeller<'l> {
    api: &'l ash::ext::debug_utils::Device,
    cmd: vk::CommandBuffer,
    declaration: &'l Declaration,
    group: Option<usize>,
    depth: usize,
}

impl<'l> Labeller<'l> {
    /// `cmd` must be recording for as long as this lives.
    pub fn new(api: &'l ash::ext::debug_utils::Device, cmd: vk::CommandBuffer, declaration: &'l Declaration) -> Self {
        Self { api, cmd, declaration, group: None, depth: 0 }
    }

    pub fn begin(&mut self, name: Arguments, color: [f32; 4]) {
        let name = CText::new(name);
        let label = vk::DebugUtilsLabelEXT::default().label_name(name.as_c_str()).color(color);
        // SAFETY: the command buffer is recording.
        unsafe { self.api.cmd_begin_debug_utils_label(self.cmd, &label) };
        self.depth += 1;
    }

    pub fn end(&mut self) {
        // SAFETY: the command buffer is recording, and callers end only what they began.
        unsafe { self.api.cmd_end_debug_utils_label(self.cmd) };
        self.depth -= 1;
    }

    pub fn insert(&mut self, name: Arguments, color: [f32; 4]) {
        let name = CText::new(name);
        let label = vk::DebugUtilsLabelEXT::default().label_name(name.as_c_str()).color(color);
        // SAFETY: the command buffer is recording.
        unsafe { self.api.cmd_insert_debug_utils_label(self.cmd, &label) };
    }

    pub fn begin_pass(&mut self, pass: PassId) {
        let graph = &self.declaration.graph;
        self.enter(self.declaration.group_of(pass));
        let color = match graph.passes()[pass.index()].kind {
            PassKind::Raster => [0.35, 0.7, 0.4, 1.0],
            PassKind::Compute => [0.3, 0.55, 0.9, 1.0],
            PassKind::RayTracing => [0.65, 0.45, 0.85, 1.0],
            PassKind::Transfer => [0.9, 0.7, 0.25, 1.0],
            PassKind::Foreign => [0.75, 0.5, 0.4, 1.0],
        };
        self.begin(format_args!("{}", graph.pass_name(pass)), color);
    }

    /// Closes and opens regions until `wanted` is the innermost. A group's number is above its parent's.
    fn enter(&mut self, wanted: Option<usize>) {
        let (groups, text) = (&self.declaration.groups, &self.declaration.text);
        while let Some(open) = self.group.filter(|_| self.group > wanted) {
            self.end();
            self.group = groups[open].parent;
        }
        if let Some(group) = wanted.filter(|_| self.group != wanted) {
            self.enter(groups[group].parent);
            self.begin(format_args!("{}", &text[groups[group].name.clone()]), GROUP);
            self.group = wanted;
        }
    }
}

impl Drop for Labeller<'_> {
    fn drop(&mut self) {
        (0..self.depth).for_each(|_| self.end());
    }
}
