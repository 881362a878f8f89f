//! A command buffer in a pool of its own, a fence, and a timeline semaphore.

use anyhow::Result;
use ash::vk;

use crate::gpu::Gpu;

/// For the graphics queue. It must not be pending when it is recorded or dropped.
pub struct Commands<'g> {
    device: &'g ash::Device,
    pool: vk::CommandPool,
    cmd: vk::CommandBuffer,
}

impl<'g> Commands<'g> {
    pub fn new(gpu: &'g Gpu) -> Result<Self> {
        let device = &gpu.desc.device;
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(gpu.desc.graphics.family);
        // SAFETY: the device has a queue of that family.
        unsafe {
            let pool = device.create_command_pool(&info, None)?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            Ok(Self { device, pool, cmd: device.allocate_command_buffers(&info)?[0] })
        }
    }

    /// Records the buffer anew, for one submission.
    #[inline]
    pub fn record(
        &self,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Result<vk::CommandBufferSubmitInfo<'static>> {
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is not pending.
        unsafe {
            self.device.reset_command_pool(self.pool, Default::default())?;
            self.device.begin_command_buffer(self.cmd, &info)?;
            record(self.cmd);
            self.device.end_command_buffer(self.cmd)?;
        }
        Ok(vk::CommandBufferSubmitInfo::default().command_buffer(self.cmd))
    }
}

impl Drop for Commands<'_> {
    fn drop(&mut self) {
        // SAFETY: the buffer is not pending.
        unsafe { self.device.destroy_command_pool(self.pool, None) };
    }
}

/// How the host learns that a frame is complete. Drivers differ in which is cheaper.
pub enum Done<'g> {
    Fence(Fence<'g>),
    Timeline(Timeline<'g>),
}

/// No pending work may use it when it is dropped.
pub struct Fence<'g> {
    device: &'g ash::Device,
    pub handle: vk::Fence,
}

impl<'g> Fence<'g> {
    pub fn new(gpu: &'g Gpu) -> Result<Self> {
        // SAFETY: the device is valid.
        let handle = unsafe { gpu.desc.device.create_fence(&Default::default(), None) }?;
        Ok(Self { device: &gpu.desc.device, handle })
    }

    /// Says whether it was.
    pub fn reset_if_signalled(&self) -> Result<bool> {
        // SAFETY: the fence is of this device, and nothing uses it once it is signalled.
        unsafe {
            let signalled = self.device.get_fence_status(self.handle)?;
            if signalled {
                self.device.reset_fences(&[self.handle])?;
            }
            Ok(signalled)
        }
    }
}

impl Drop for Fence<'_> {
    fn drop(&mut self) {
        // SAFETY: no pending work uses it.
        unsafe { self.device.destroy_fence(self.handle, None) };
    }
}

/// No pending work may use it when it is dropped.
pub struct Timeline<'g> {
    device: &'g ash::Device,
    semaphore: vk::Semaphore,
    value: u64,
}

impl<'g> Timeline<'g> {
    pub fn new(gpu: &'g Gpu) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device has timeline semaphores.
        let semaphore = unsafe { gpu.desc.device.create_semaphore(&info, None) }?;
        Ok(Self { device: &gpu.desc.device, semaphore, value: 0 })
    }

    /// Moves on to the next value, for a batch to signal or to wait for.
    pub fn advance(&mut self) -> vk::SemaphoreSubmitInfo<'static> {
        self.value += 1;
        let all = vk::PipelineStageFlags2::ALL_COMMANDS;
        vk::SemaphoreSubmitInfo::default()
            .semaphore(self.semaphore)
            .value(self.value)
            .stage_mask(all)
    }

    /// Signals the present value from the host.
    pub fn signal(&self) -> Result<()> {
        let info = vk::SemaphoreSignalInfo::default().semaphore(self.semaphore).value(self.value);
        // SAFETY: values only grow.
        Ok(unsafe { self.device.signal_semaphore(&info) }?)
    }

    /// Whether the present value has been signalled.
    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: the semaphore is a timeline of this device.
        Ok(unsafe { self.device.get_semaphore_counter_value(self.semaphore) }? >= self.value)
    }
}

impl Drop for Timeline<'_> {
    fn drop(&mut self) {
        // SAFETY: no pending work uses it.
        unsafe { self.device.destroy_semaphore(self.semaphore, None) };
    }
}
