//! Validates and records barriers and events.

use ash::vk::{self, AccessFlags2, ImageLayout, PipelineStageFlags2 as Stages, QueueFlags};

use super::commands::CommandBuffer;
use super::faults::{OUT_OF_DEVICE_MEMORY, OUT_OF_MEMORY};
use super::{Device, Outcome};
use crate::log::{Half, is_external};
use crate::machine::{Op, Step};
use crate::pointers::{Allocator, In, Out, slice};
use crate::{Barrier, Command, Region, layout, stages};

/// Converts any of the three barrier structures, given the fields in which they differ.
macro_rules! barrier {
    ($raw:expr, $region:expr, $layouts:expr, $families:expr) => {
        Barrier {
            region: $region,
            src_stages: $raw.src_stage_mask,
            src_access: $raw.src_access_mask,
            dst_stages: $raw.dst_stage_mask,
            dst_access: $raw.dst_access_mask,
            old_layout: $layouts.0,
            new_layout: $layouts.1,
            src_family: $families.0,
            dst_family: $families.1,
        }
    };
}

pub(super) fn check_stages(mask: Stages, queue: QueueFlags) -> Outcome {
    ensure!(
        stages::supported(mask, queue),
        QueueCapability,
        "a {queue:?} queue does not support all of {mask:?}"
    );
    Ok(())
}

/// Checks one side of a barrier. The ignored side of a transfer need not suit the queue.
fn check_side(cmd: &CommandBuffer, mask: Stages, access: AccessFlags2, ignored: bool) -> Outcome {
    let queue = if ignored { QueueFlags::GRAPHICS | QueueFlags::COMPUTE } else { cmd.capabilities };
    check_stages(mask, queue)?;
    let possible = stages::performable(stages::named(mask))
        | AccessFlags2::MEMORY_READ
        | AccessFlags2::MEMORY_WRITE;
    ensure!(
        possible.contains(access),
        StageAccess,
        "no stage of [{mask:?}] can perform {:?}",
        access & !possible
    );
    Ok(())
}

impl Device {
    fn check_families(
        &self,
        cmd: &CommandBuffer,
        barrier: &Barrier,
        half: Half,
        concurrent: bool,
    ) -> Outcome {
        let (src, dst) = (barrier.src_family, barrier.dst_family);
        let (own, other) = if half == Half::Release { (src, dst) } else { (dst, src) };
        let own_fits = own == cmd.family || concurrent && own == vk::QUEUE_FAMILY_IGNORED;
        let other_exists = is_external(other) || (other as usize) < self.profile.families.len();
        ensure!(
            own_fits && other_exists,
            Ownership,
            "family {} cannot transfer from {src} to {dst}",
            cmd.family
        );
        ensure!(
            !(barrier.src_stages | barrier.dst_stages).contains(Stages::HOST),
            Ownership,
            "a transfer cannot name the HOST stage"
        );
        Ok(())
    }

    fn check_barrier(&self, cmd: &mut CommandBuffer, barrier: &Barrier) -> Outcome {
        let concurrent =
            barrier.region.as_ref().map_or(Ok(false), |region| self.use_resource(cmd, region))?;
        let half = barrier.half(cmd.family, concurrent);
        if let Some(half) = half {
            self.check_families(cmd, barrier, half, concurrent)?;
        }
        check_side(cmd, barrier.src_stages, barrier.src_access, half == Some(Half::Acquire))?;
        check_side(cmd, barrier.dst_stages, barrier.dst_access, half == Some(Half::Release))?;
        let Some(Region::Image { image, aspects, .. }) = barrier.region else { return Ok(()) };
        let image = self.images.get(image)?;
        ensure!(aspects == image.aspects(), Range, "a barrier must name both depth and stencil");
        if half.is_some() || barrier.changes_layout() {
            let new = barrier.new_layout;
            ensure!(
                new != ImageLayout::UNDEFINED && new != ImageLayout::PREINITIALIZED,
                Layout,
                "newLayout cannot be {new:?}"
            );
            for layout in [barrier.old_layout, new] {
                ensure!(
                    layout::suits_image(layout, image.usage, aspects),
                    Usage,
                    "{layout:?} does not suit {aspects:?} with {:?}",
                    image.usage
                );
                ensure!(
                    layout != ImageLayout::RENDERING_LOCAL_READ_KHR || self.profile.local_read,
                    Layout,
                    "local read is off"
                );
                ensure!(
                    layout != ImageLayout::PRESENT_SRC_KHR || image.presentable,
                    Layout,
                    "only swapchain images can be in {layout:?}"
                );
            }
        }
        Ok(())
    }

    unsafe fn read_barriers(
        &self,
        cmd: &mut CommandBuffer,
        info: &vk::DependencyInfo,
    ) -> Outcome<Vec<Barrier>> {
        // SAFETY: each array has its stated length.
        let (globals, buffers, images) = unsafe {
            (
                slice(info.p_memory_barriers, info.memory_barrier_count),
                slice(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count),
                slice(info.p_image_memory_barriers, info.image_memory_barrier_count),
            )
        };
        let no_layouts = (ImageLayout::UNDEFINED, ImageLayout::UNDEFINED);
        let no_families = (vk::QUEUE_FAMILY_IGNORED, vk::QUEUE_FAMILY_IGNORED);
        let mut barriers = Vec::with_capacity(globals.len() + buffers.len() + images.len());
        barriers.extend(globals.iter().map(|raw| barrier!(raw, None, no_layouts, no_families)));
        for raw in buffers {
            let region = self.buffer_region(raw.buffer, raw.offset, raw.size)?;
            let families = (raw.src_queue_family_index, raw.dst_queue_family_index);
            barriers.push(barrier!(raw, Some(region), no_layouts, families));
        }
        for raw in images {
            let region = self.image_region(raw.image, &raw.subresource_range)?;
            let families = (raw.src_queue_family_index, raw.dst_queue_family_index);
            barriers.push(barrier!(raw, Some(region), (raw.old_layout, raw.new_layout), families));
        }
        for barrier in &barriers {
            let mut outcome = self.check_barrier(cmd, barrier);
            if let (Err(super::Failure::Invalid(violation)), Some(region)) =
                (&mut outcome, &barrier.region)
            {
                violation.message += &format!(", for {}", self.objects.name(region.resource()));
            }
            outcome?;
        }
        Ok(barriers)
    }

    pub unsafe fn cmd_pipeline_barrier2(
        &mut self,
        handle: vk::CommandBuffer,
        info: In<vk::DependencyInfo>,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            // SAFETY: the dependency info is valid.
            let barriers = unsafe { device.read_barriers(cmd, &info) }?;
            if let Some(scope) = &cmd.rendering {
                ensure!(
                    device.profile.local_read,
                    Rendering,
                    "a barrier inside rendering needs local read"
                );
                scope.check_barriers(info.dependency_flags, &barriers)?;
            } else {
                let view_local = info.dependency_flags.contains(vk::DependencyFlags::VIEW_LOCAL);
                ensure!(
                    !view_local,
                    Rendering,
                    "only a barrier inside rendering can be VIEW_LOCAL"
                );
            }
            cmd.log(|| Command::PipelineBarrier(info.dependency_flags, barriers.clone()));
            let by_region = info.dependency_flags.contains(vk::DependencyFlags::BY_REGION);
            cmd.ops.push(Op::Barriers(barriers, by_region));
            Ok(())
        })
    }

    pub fn create_event(
        &mut self,
        info: In<vk::EventCreateInfo>,
        _: Allocator,
        out: Out<vk::Event>,
    ) -> Outcome {
        self.fallible("vkCreateEvent", OUT_OF_MEMORY)?;
        let event = self.objects.create();
        self.events.insert(event, info.flags);
        out.set(event)
    }

    pub fn destroy_event(&mut self, event: vk::Event, _: Allocator) -> Outcome {
        self.destroy(event)?;
        self.events.take(event).map(drop)
    }

    pub fn reset_event(&mut self, event: vk::Event) -> Outcome {
        self.fallible("vkResetEvent", OUT_OF_DEVICE_MEMORY)?;
        ensure!(
            !self.events.get(event)?.contains(vk::EventCreateFlags::DEVICE_ONLY),
            Event,
            "the host cannot reset {}, which is DEVICE_ONLY",
            self.name(event)
        );
        let id = self.objects.id(event)?;
        self.report_if_in_use(id, "reset by the host");
        self.step(Step::HostResetEvent(id));
        Ok(())
    }

    fn use_event(&self, cmd: &mut CommandBuffer, event: vk::Event) -> Outcome<u64> {
        cmd.require_queue(QueueFlags::GRAPHICS | QueueFlags::COMPUTE)?;
        cmd.require_outside_rendering()?;
        let id = self.objects.id(event)?;
        cmd.used.push(id);
        Ok(id)
    }

    unsafe fn read_event_barriers(
        &self,
        cmd: &mut CommandBuffer,
        info: &vk::DependencyInfo,
    ) -> Outcome<Vec<Barrier>> {
        ensure!(
            info.dependency_flags.is_empty(),
            Event,
            "the dependency flags of an event must be zero"
        );
        // SAFETY: the dependency info is valid.
        let barriers = unsafe { self.read_barriers(cmd, info) }?;
        for barrier in &barriers {
            ensure!(
                !(barrier.src_stages | barrier.dst_stages).contains(Stages::HOST),
                Event,
                "an event cannot name the HOST stage"
            );
            ensure!(
                !barrier.changes_family(),
                Event,
                "ownership transfers belong in pipeline barriers"
            );
        }
        Ok(barriers)
    }

    pub unsafe fn cmd_set_event2(
        &mut self,
        handle: vk::CommandBuffer,
        event: vk::Event,
        info: In<vk::DependencyInfo>,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            let id = device.use_event(cmd, event)?;
            // SAFETY: the dependency info is valid.
            let barriers = unsafe { device.read_event_barriers(cmd, &info) }?;
            cmd.log(|| Command::SetEvent(event, barriers.clone()));
            cmd.ops.push(Op::SetEvent(id, barriers));
            Ok(())
        })
    }

    pub unsafe fn cmd_wait_events2(
        &mut self,
        handle: vk::CommandBuffer,
        count: u32,
        events: *const vk::Event,
        infos: *const vk::DependencyInfo,
    ) -> Outcome {
        // SAFETY: both arrays have `count` items.
        let (events, infos) = unsafe { (slice(events, count), slice(infos, count)) };
        self.record(handle, |device, cmd| {
            ensure!(count > 0, Event, "there is no event to wait for");
            let mut waits = Vec::new();
            for (&event, info) in events.iter().zip(infos) {
                let id = device.use_event(cmd, event)?;
                // SAFETY: the dependency info is valid.
                let barriers = unsafe { device.read_event_barriers(cmd, info) }?;
                cmd.log(|| Command::WaitEvent(event, barriers.clone()));
                waits.push((id, barriers));
            }
            cmd.ops.push(Op::WaitEvents(waits));
            Ok(())
        })
    }

    pub fn cmd_reset_event2(
        &mut self,
        handle: vk::CommandBuffer,
        event: vk::Event,
        mask: Stages,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            let id = device.use_event(cmd, event)?;
            check_stages(mask, cmd.capabilities)?;
            ensure!(!mask.contains(Stages::HOST), Event, "an event cannot name the HOST stage");
            cmd.log(|| Command::ResetEvent(event));
            cmd.ops.push(Op::ResetEvent(id, mask));
            Ok(())
        })
    }
}
