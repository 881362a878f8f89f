//! Debug labels in one command buffer. Every region that is opened is closed, on error paths too.

use std::ffi::CStr;
use std::fmt::Arguments;

use ash::vk;
use framewright_core::{PassId, PassKind, Queue, Scope};

use crate::bound::{BoundPlan, Op};
use crate::c_text::CText;
use crate::config::Labels;
use crate::declaration::Declaration;

const GROUP: [f32; 4] = [0.55, 0.55, 0.6, 1.0];
const BARRIER: [f32; 4] = [0.9, 0.35, 0.3, 1.0];

pub(super) struct Labeller<'l> {
    api: &'l ash::ext::debug_utils::Device,
    cmd: vk::CommandBuffer,
    declaration: &'l Declaration,
    bound: &'l BoundPlan,
    explains: bool,
    group: Option<usize>,
    depth: usize,
}

impl<'l> Labeller<'l> {
    /// `cmd` must be recording for as long as this lives, and the plan's texts worded for `labels`.
    pub fn new(
        api: &'l ash::ext::debug_utils::Device,
        cmd: vk::CommandBuffer,
        declaration: &'l Declaration,
        bound: &'l BoundPlan,
        labels: Labels,
    ) -> Self {
        Self {
            api,
            cmd,
            declaration,
            bound,
            explains: labels == Labels::Barriers,
            group: None,
            depth: 0,
        }
    }

    fn begin(&mut self, name: &CStr, color: [f32; 4]) {
        let label = vk::DebugUtilsLabelEXT::default().label_name(name).color(color);
        // SAFETY: the command buffer is recording.
        unsafe { self.api.cmd_begin_debug_utils_label(self.cmd, &label) };
        self.depth += 1;
    }

    pub fn end(&mut self) {
        // SAFETY: the command buffer is recording, and callers end only what they began.
        unsafe { self.api.cmd_end_debug_utils_label(self.cmd) };
        self.depth -= 1;
    }

    fn insert(&self, name: &CStr) {
        let label = vk::DebugUtilsLabelEXT::default().label_name(name).color(BARRIER);
        // SAFETY: the command buffer is recording.
        unsafe { self.api.cmd_insert_debug_utils_label(self.cmd, &label) };
    }

    fn word_and_insert(&self, name: Arguments) {
        self.insert(CText::new(name).as_c_str());
    }

    /// Puts each of a command's barriers in words, if those are wanted.
    #[inline]
    pub fn explain(&self, queue: Queue, op: Op) {
        if !self.explains {
            return;
        }
        let (prefix, dependency) = match op {
            Op::Barriers(dependency) => (None, dependency),
            Op::SetEvent(_, dependency) => (Some("set event"), dependency),
            Op::WaitEvent(_, dependency) => (Some("wait for event"), dependency),
            Op::FlushHeap => return self.explain_flush(queue),
            Op::Pass(_) | Op::Scope(_) | Op::Poison(_) => return,
        };
        for number in self.bound.barriers.numbers(dependency) {
            let text = self.bound.texts.barriers.get(number);
            match prefix {
                Some(prefix) => {
                    self.word_and_insert(format_args!("{prefix}: {}", text.to_string_lossy()))
                }
                None => self.insert(text),
            }
        }
    }

    fn explain_flush(&self, queue: Queue) {
        if let Some(writes) = self.bound.barriers.flush[queue] {
            self.word_and_insert(format_args!(
                "heap flush: makes the last frame's writes available, {writes}"
            ));
        }
    }

    /// Likewise, for the barrier between two merged passes.
    pub fn explain_by_region(&self, source: Scope, destination: Scope) {
        if self.explains {
            self.word_and_insert(format_args!(
                "by region, for pixel reads: {source} -> {destination}"
            ));
        }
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
        self.begin(self.bound.texts.passes.get(pass.index()), color);
    }

    /// Closes and opens regions until `wanted` is the innermost. A group's number is above its
    /// parent's.
    fn enter(&mut self, wanted: Option<usize>) {
        let (groups, names) = (&self.declaration.groups, &self.declaration.names);
        while let Some(open) = self.group
            && self.group > wanted
        {
            self.end();
            self.group = groups[open].parent;
        }
        if let Some(group) = wanted
            && self.group != wanted
        {
            self.enter(groups[group].parent);
            self.begin(
                CText::new(format_args!("{}", &names[groups[group].name])).as_c_str(),
                GROUP,
            );
            self.group = wanted;
        }
    }
}

impl Drop for Labeller<'_> {
    fn drop(&mut self) {
        while self.depth > 0 {
            self.end();
        }
    }
}
