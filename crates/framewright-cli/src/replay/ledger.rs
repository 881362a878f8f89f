//! Checksums of all that passes read. They lie outside the graph, so they change no plan.
//!
//! Each draw and dispatch adds to a slot of its own. A transfer pass, which can run no shader,
//! copies what it reads to a buffer that the host sums up.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use anyhow::{Result, ensure};
use framewright_core::{BufferUsage, PassId, Resource, ResourceId, Traits};
use framewright_vulkan::DeviceDesc;
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::gpu_allocator::MemoryLocation;

use super::device::wait_to_destroy;
use super::objects::Objects;

/// As `common.glsl` has it. No device asks more of a descriptor's alignment.
const SLOT_BYTES: u64 = 256;

/// What a checksum is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// All that a pass read.
    Pass(PassId),
    /// What a frame left in an import or an export.
    Result(ResourceId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reading {
    /// Counted from 1.
    pub frame: u32,
    pub subject: Subject,
}

pub type Checksums = BTreeMap<Reading, u64>;

pub fn add_checksum(checksums: &mut Checksums, reading: Reading, bytes: &[u8]) {
    let (mut hasher, sum) = (DefaultHasher::new(), checksums.entry(reading).or_default());
    hasher.write_u64(*sum);
    hasher.write(bytes);
    *sum = hasher.finish();
}

pub struct Ledger {
    device: ash::Device,
    queue: vk::Queue,
    pool: vk::CommandPool,
    slots: vk::Buffer,
    capacity: u64,
    /// What each slot in use counts towards.
    owners: Vec<Option<Reading>>,
    /// The allocation and size of each staging buffer that counts towards something.
    copies: Vec<(Reading, usize, u64)>,
    /// What lasts until the ledger is next read.
    staging: Objects,
    _lasting: Objects,
}

impl Ledger {
    pub fn new(desc: &DeviceDesc, capacity: u64) -> Result<Self> {
        let (mut lasting, staging) = (Objects::new(desc)?, Objects::new(desc)?);
        let resource = Resource {
            buffer_usage: BufferUsage::STORAGE_BUFFER
                | BufferUsage::TRANSFER_SRC
                | BufferUsage::TRANSFER_DST,
            traits: Traits { concurrent: true, ..Traits::default() },
            ..Resource::buffer(capacity * SLOT_BYTES)
        };
        let (slots, _) = lasting.buffer(&resource, MemoryLocation::GpuOnly)?;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(desc.graphics.family);
        // SAFETY: the device has this family.
        let pool = unsafe { desc.device.create_command_pool(&info, None) }?;
        let (device, queue, owners, copies) =
            (desc.device.clone(), desc.graphics.handle, Vec::new(), Vec::new());
        let mut ledger = Self {
            device,
            queue,
            pool,
            slots,
            capacity,
            owners,
            copies,
            staging,
            _lasting: lasting,
        };
        ledger.read_into(&mut Checksums::new())?;
        Ok(ledger)
    }

    /// A zeroed slot for one draw or dispatch.
    pub fn slot(&mut self, owner: Option<Reading>) -> Result<vk::DescriptorBufferInfo> {
        let number = self.owners.len() as u64;
        ensure!(
            number < self.capacity,
            "the frame has more draws than the {} that were foreseen",
            self.capacity
        );
        self.owners.push(owner);
        Ok(vk::DescriptorBufferInfo {
            buffer: self.slots,
            offset: number * SLOT_BYTES,
            range: SLOT_BYTES,
        })
    }

    /// A buffer for one transfer pass, filled with `word`s. What it holds after the pass counts
    /// towards `owner`.
    pub fn staging(
        &mut self,
        owner: Option<Reading>,
        size: u64,
        mut word: impl FnMut() -> u32,
    ) -> Result<vk::Buffer> {
        let (buffer, allocation) = self.host_buffer(size)?;
        let words = self.staging.mapped(allocation, size)?.chunks_exact_mut(4);
        words.for_each(|bytes| bytes.copy_from_slice(&word().to_ne_bytes()));
        self.copies.extend(owner.map(|owner| (owner, allocation, size)));
        Ok(buffer)
    }

    fn host_buffer(&mut self, size: u64) -> Result<(vk::Buffer, usize)> {
        let buffer_usage = BufferUsage::TRANSFER_SRC | BufferUsage::TRANSFER_DST;
        self.staging
            .buffer(&Resource { buffer_usage, ..Resource::buffer(size) }, MemoryLocation::GpuToCpu)
    }

    /// Waits for the device, adds the checksums so far to `checksums`, and starts afresh.
    pub fn read_into(&mut self, checksums: &mut Checksums) -> Result<()> {
        let size = self.capacity * SLOT_BYTES;
        let (buffer, allocation) = self.host_buffer(size)?;
        self.move_slots_to(buffer, size)?;
        let slots = self.staging.mapped(allocation, size)?.chunks(SLOT_BYTES as usize);
        for (owner, slot) in self.owners.drain(..).zip(slots) {
            owner.into_iter().for_each(|owner| add_checksum(checksums, owner, slot));
        }
        for (owner, allocation, size) in self.copies.drain(..) {
            add_checksum(checksums, owner, self.staging.mapped(allocation, size)?);
        }
        self.staging.clear();
        Ok(())
    }

    /// Leaves the slots zeroed, and all that the device has written visible to the host.
    fn move_slots_to(&self, buffer: vk::Buffer, size: u64) -> Result<()> {
        use {vk::AccessFlags2 as Access, vk::PipelineStageFlags2 as Stage};
        let everything = [vk::MemoryBarrier2::default()
            .src_stage_mask(Stage::ALL_COMMANDS)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_stage_mask(Stage::ALL_COMMANDS | Stage::HOST)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let (device, barrier) =
            (&self.device, vk::DependencyInfo::default().memory_barriers(&everything));
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        // SAFETY: only this thread uses the queues and the pool, and both buffers have `size`
        // bytes.
        unsafe {
            device.device_wait_idle()?;
            let commands = device.allocate_command_buffers(&info)?;
            let cmd = commands[0];
            device.begin_command_buffer(cmd, &vk::CommandBufferBeginInfo::default())?;
            device.cmd_pipeline_barrier2(cmd, &barrier);
            device.cmd_copy_buffer(
                cmd,
                self.slots,
                buffer,
                &[vk::BufferCopy::default().size(size)],
            );
            device.cmd_pipeline_barrier2(cmd, &barrier);
            device.cmd_fill_buffer(cmd, self.slots, 0, size, 0);
            device.cmd_pipeline_barrier2(cmd, &barrier);
            device.end_command_buffer(cmd)?;
            device.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                vk::Fence::null(),
            )?;
            device.device_wait_idle()?;
            device.free_command_buffers(self.pool, &commands);
        }
        Ok(())
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        wait_to_destroy(&self.device);
        // SAFETY: the device is done with it.
        unsafe { self.device.destroy_command_pool(self.pool, None) };
    }
}
