//! Real commands for the passes of any workload, the same for every contender.
//!
//! A pass binds a pipeline, pushes a constant and a descriptor for each use that takes one, and
//! then dispatches, or sets its viewport and scissor and draws. The shaders do nothing.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::slice;

use anyhow::Result;
use ash::vk::{self, Handle as _};
use framewright_vulkan::framewright_core::{PassKind, Role};
use framewright_vulkan::{Aspects, Part, Rect, ToVulkan};
use smallvec::SmallVec;

use super::Views;
use super::idle::{Idle, Signature, Targets};
use crate::workload::{WorkPass, WorkUse, Workload};

/// The least that any device can push.
const MOST_DESCRIPTORS: usize = 32;

#[derive(Clone, Copy)]
pub enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Buffer(vk::DescriptorBufferInfo),
}

impl Descriptor {
    /// The start of a range, within every device's limits.
    #[inline]
    pub fn of_buffer(buffer: vk::Buffer, offset: u64, size: u64) -> Self {
        let (offset, range) = (offset / 256 * 256, size.clamp(1, 16 << 10));
        Self::Buffer(vk::DescriptorBufferInfo { buffer, offset, range })
    }
}

/// A use that takes a descriptor.
pub struct Slot {
    /// Its place among the uses of its pass.
    pub position: usize,
    pub used: WorkUse,
    kind: vk::DescriptorType,
}

struct Body {
    slots: Vec<Slot>,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    /// `None` for a pass that dispatches.
    area: Option<vk::Rect2D>,
}

/// Dropping them waits for the device, which must still be there.
pub struct Bodies {
    device: ash::Device,
    push: ash::khr::push_descriptor::Device,
    /// Passes with the same kinds of descriptors and attachments share a pipeline.
    pipelines: HashMap<Signature, Idle>,
    by_pass: Vec<Body>,
}

impl Bodies {
    /// `device` has push descriptors and dynamic rendering.
    pub fn new(
        instance: &ash::Instance,
        device: &ash::Device,
        workload: &Workload,
    ) -> Result<Self> {
        let push = ash::khr::push_descriptor::Device::new(instance, device);
        let mut bodies =
            Self { device: device.clone(), push, pipelines: HashMap::new(), by_pass: Vec::new() };
        for pass in &workload.passes {
            let slots = slots_of(workload, pass);
            let (targets, area) = targets_of(workload, pass).unzip();
            let signature = Signature { kinds: slots.iter().map(|it| it.kind).collect(), targets };
            let &mut Idle { layout, pipeline, .. } = match bodies.pipelines.entry(signature) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let idle = Idle::new(device, new.key())?;
                    new.insert(idle)
                }
            };
            bodies.by_pass.push(Body { slots, layout, pipeline, area });
        }
        Ok(bodies)
    }

    #[inline]
    pub fn slots(&self, pass: usize) -> &[Slot] {
        &self.by_pass[pass].slots
    }

    /// By pass: the descriptors of objects that never change. `find` gives the handle and the
    /// layout for a pass's slot.
    pub fn describe_all(
        &self,
        workload: &Workload,
        views: &mut Views,
        find: impl Fn(usize, &Slot) -> (u64, vk::ImageLayout),
    ) -> Result<Vec<Vec<Descriptor>>> {
        let mut all = Vec::new();
        for (pass, body) in self.by_pass.iter().enumerate() {
            let mut descriptors = Vec::new();
            for slot in &body.slots {
                let (raw, image_layout) = find(pass, slot);
                descriptors.push(match part_of(workload, &slot.used) {
                    Part::Bytes(bytes) => {
                        let size = bytes.end - bytes.start;
                        Descriptor::of_buffer(vk::Buffer::from_raw(raw), bytes.start, size)
                    }
                    texels => {
                        let object = &workload.resources[slot.used.resource].object;
                        let image = vk::Image::from_raw(raw);
                        let image_view = views.add_for_shader(image, object, &texels)?;
                        let info = vk::DescriptorImageInfo::default().image_view(image_view);
                        Descriptor::Image(info.image_layout(image_layout))
                    }
                });
            }
            all.push(descriptors);
        }
        Ok(all)
    }

    /// Records a pass, with a descriptor for each of its slots.
    ///
    /// # Safety
    /// `cmd` is recording, and within the pass's rendering just if it draws.
    #[inline]
    pub unsafe fn record(
        &self,
        cmd: vk::CommandBuffer,
        pass: usize,
        descriptors: &[Descriptor],
        constant: u32,
    ) {
        // SAFETY: by the contract, and the shaders touch nothing.
        unsafe {
            self.bind(cmd, pass, descriptors, constant);
            if self.draws(pass) {
                self.device.cmd_draw(cmd, 3, 1, 0, 0);
            } else {
                self.device.cmd_dispatch(cmd, 8, 8, 1);
            }
        }
    }

    #[inline]
    pub fn draws(&self, pass: usize) -> bool {
        self.by_pass[pass].area.is_some()
    }

    /// Records all of a pass but its dispatch or its draw.
    ///
    /// # Safety
    /// `cmd` is recording.
    #[inline]
    pub unsafe fn bind(
        &self,
        cmd: vk::CommandBuffer,
        pass: usize,
        descriptors: &[Descriptor],
        constant: u32,
    ) {
        let Body { slots, layout, pipeline, area } = &self.by_pass[pass];
        let mut writes = SmallVec::<[_; MOST_DESCRIPTORS]>::new();
        for ((slot, descriptor), binding) in slots.iter().zip(descriptors).zip(0..) {
            let write =
                vk::WriteDescriptorSet::default().dst_binding(binding).descriptor_type(slot.kind);
            writes.push(match descriptor {
                Descriptor::Image(info) => write.image_info(slice::from_ref(info)),
                Descriptor::Buffer(info) => write.buffer_info(slice::from_ref(info)),
            });
        }
        let (point, stage) = Idle::point_and_stage(area.is_some());
        // SAFETY: by the contract, and the layout was made for these descriptors and this constant.
        unsafe {
            self.device.cmd_bind_pipeline(cmd, point, *pipeline);
            if !writes.is_empty() {
                self.push.cmd_push_descriptor_set(cmd, point, *layout, 0, &writes);
            }
            self.device.cmd_push_constants(cmd, *layout, stage, 0, &constant.to_ne_bytes());
            if let Some(area) = area {
                let viewport = vk::Viewport::default()
                    .width(area.extent.width as f32)
                    .height(area.extent.height as f32);
                self.device.cmd_set_viewport(cmd, 0, &[viewport]);
                self.device.cmd_set_scissor(cmd, 0, &[*area]);
            }
        }
    }
}

impl Drop for Bodies {
    fn drop(&mut self) {
        // SAFETY: after the wait nothing uses them.
        unsafe {
            let _ = self.device.device_wait_idle();
            for idle in self.pipelines.values() {
                idle.destroy(&self.device);
            }
        }
    }
}

fn part_of(workload: &Workload, used: &WorkUse) -> Part {
    let whole = || Part::whole(&workload.resources[used.resource].object);
    used.part.as_deref().cloned().unwrap_or_else(whole)
}

fn slots_of(workload: &Workload, pass: &WorkPass) -> Vec<Slot> {
    use vk::DescriptorType as Type;
    let mut slots = Vec::new();
    for (position, used) in pass.uses.iter().enumerate() {
        let kind = match (used.role, workload.resources[used.resource].object.is_image()) {
            (Role::Sampled, true) => Type::SAMPLED_IMAGE,
            (Role::Storage, true) => Type::STORAGE_IMAGE,
            (Role::Storage, false) => Type::STORAGE_BUFFER,
            (Role::Uniform, false) => Type::UNIFORM_BUFFER,
            _ => continue,
        };
        slots.push(Slot { position, used: used.clone(), kind });
    }
    slots.truncate(MOST_DESCRIPTORS);
    slots
}

/// The attachments and the render area of a pass that draws.
fn targets_of(workload: &Workload, pass: &WorkPass) -> Option<(Targets, vk::Rect2D)> {
    let (mut targets, mut area) = (Targets::default(), None);
    for used in pass.uses.iter().filter(|used| matches!(used.role, Role::Color | Role::Depth)) {
        let (object, part) = (&workload.resources[used.resource].object, part_of(workload, used));
        let format = object.format.to_vk();
        if used.role == Role::Color {
            targets.colors.push(format);
        }
        if part.aspects().contains(Aspects::DEPTH) {
            targets.depth = format;
        }
        if part.aspects().contains(Aspects::STENCIL) {
            targets.stencil = format;
        }
        targets.samples = vk::SampleCountFlags::from_raw(object.samples);
        area = Some(Rect::from(object.extent.mip(part.mips_and_layers().0.start)).to_vk());
    }
    area.filter(|_| pass.kind == PassKind::Raster).map(|area| (targets, area))
}
