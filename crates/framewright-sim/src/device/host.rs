//! Accesses by the host, and contents that come from outside the device.

use ash::vk::{self, AccessFlags2, PipelineStageFlags2};

use super::{Device, Outcome};
use crate::machine::{Effect, Step, Touch};
use crate::{Content, Expect, Region};

impl Device {
    /// Reads a buffer through its mapping, or writes it if there is a tag.
    pub fn host_access(
        &mut self,
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        expect: Expect,
        tag: Option<u64>,
    ) -> Outcome {
        let region = self.buffer_region(buffer, offset, size)?;
        let binding = self.buffers.get(buffer)?.binding;
        let binding =
            binding.ok_or_else(|| violation!(Memory, "{} is not bound", self.name(buffer)))?;
        let visible = self
            .memories
            .get(binding.memory)?
            .flags
            .contains(vk::MemoryPropertyFlags::HOST_VISIBLE);
        ensure!(visible, Memory, "{} is not host-visible", self.name(buffer));
        let (what, access, effect) = match tag {
            Some(tag) => ("host write", AccessFlags2::HOST_WRITE, Effect::Set(Content::Tag(tag))),
            None => ("host read", AccessFlags2::HOST_READ, Effect::Keep),
        };
        self.step(Step::HostTouch(Touch {
            expect,
            effect,
            ..Touch::new(what, region, PipelineStageFlags2::HOST, access)
        }));
        Ok(())
    }

    pub fn seed(&mut self, region: Region, layout: vk::ImageLayout, tag: u64) {
        self.step(Step::Seed(region, layout, Content::Tag(tag)));
    }
}
