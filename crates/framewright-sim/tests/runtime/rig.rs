//! A runtime on a simulated device, and the raw Vulkan of the engine around it.

use ash::vk::{self, Handle as _};
use framewright_sim::{Profile, Sim, Target};
use framewright_vulkan::*;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use crate::device::{desc_of, queues_of};
use crate::script::{Piece, Shape};

/// Calls Vulkan.
macro_rules! call {
    ($call:expr) => {{
        // SAFETY: the simulator accepts any handle.
        unsafe { $call }
    }};
}
pub(crate) use call;

/// A value of a timeline semaphore.
pub type Moment = (vk::Semaphore, u64);

/// The handle of an image or a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Object(pub u64);

impl Object {
    pub fn image(self) -> vk::Image {
        vk::Image::from_raw(self.0)
    }

    pub fn buffer(self) -> vk::Buffer {
        vk::Buffer::from_raw(self.0)
    }

    pub fn target(self, shape: &Shape, piece: &Piece, layout: Layout) -> Target {
        let bytes = shape.bytes(piece);
        match shape.is_image() {
            true => Target::Image(self.image(), piece.to_vk(), layout.to_vk()),
            false => Target::Buffer(self.buffer(), bytes.start, bytes.end - bytes.start),
        }
    }

    /// Records a barrier between two states. A state's foreign family is its side of a transfer.
    pub fn barrier(
        self,
        sim: &Sim,
        cmd: vk::CommandBuffer,
        shape: &Shape,
        piece: &Piece,
        [from, to]: [State; 2],
    ) {
        macro_rules! between {
            ($kind:ty) => {
                <$kind>::default()
                    .src_stage_mask(from.scope.stages.to_vk())
                    .src_access_mask(from.scope.access.writes().to_vk())
                    .dst_stage_mask(to.scope.stages.to_vk())
                    .dst_access_mask(to.scope.access.to_vk())
                    .src_queue_family_index(from.foreign_family)
                    .dst_queue_family_index(to.foreign_family)
            };
        }
        let bytes = shape.bytes(piece);
        let image =
            between!(vk::ImageMemoryBarrier2).image(self.image()).subresource_range(piece.to_vk());
        let images = [image.old_layout(from.layout.to_vk()).new_layout(to.layout.to_vk())];
        let buffer = between!(vk::BufferMemoryBarrier2).buffer(self.buffer());
        let buffers = [buffer.offset(bytes.start).size(bytes.end - bytes.start)];
        let info = vk::DependencyInfo::default();
        let info = if shape.is_image() {
            info.image_memory_barriers(&images)
        } else {
            info.buffer_memory_barriers(&buffers)
        };
        call!(sim.device().cmd_pipeline_barrier2(cmd, &info));
    }
}

pub struct Rig {
    pub sim: Sim,
    pub runtime: Runtime,
    pub allocator: Allocator,
    /// The queues that serve the runtime's three roles.
    queues: [DeviceQueue; 3],
    /// A queue of a family that the runtime is not given.
    pub outsider: Option<DeviceQueue>,
    /// By family.
    pools: Vec<vk::CommandPool>,
    objects: Vec<(Object, bool, vk::DeviceMemory)>,
    semaphores: Vec<vk::Semaphore>,
}

/// Three families for the runtime, and a fourth that it is not given.
pub fn with_outsider() -> Profile {
    let mut profile =
        Profile { name: "fourth family", local_read: true, ..Profile::three_families() };
    profile.families.push(profile.families[0]);
    profile
}

pub fn profiles() -> Vec<Profile> {
    Profile::all().into_iter().chain([with_outsider()]).collect()
}

impl Rig {
    pub fn new(profile: Profile) -> Self {
        let sim = Sim::new(profile.clone());
        let (all, desc) = (queues_of(&sim), desc_of(&sim));
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: desc.instance.clone(),
            device: desc.device.clone(),
            physical_device: desc.physical_device,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(4 << 20, 4 << 20),
        });
        let pool = |family| {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            call!(sim.device().create_command_pool(&info, None)).unwrap()
        };
        Self {
            runtime: call!(Runtime::new(&desc, Settings::default())).unwrap(),
            allocator: allocator.unwrap(),
            queues: [0, 1, 2].map(|role| *all.get(role).unwrap_or(&all[0])),
            outsider: all.get(3).copied(),
            pools: (0..profile.families.len() as u32).map(pool).collect(),
            objects: Vec::new(),
            semaphores: Vec::new(),
            sim,
        }
    }

    pub fn queue(&self, role: Queue) -> DeviceQueue {
        self.queues[role as usize]
    }

    pub fn graphics_pool(&self) -> vk::CommandPool {
        self.pools[self.queue(Queue::Graphics).family as usize]
    }

    /// Makes an image or a buffer of the engine's, with every usage that its shape allows.
    pub fn create(&mut self, shape: &Shape) -> Object {
        let device = self.sim.device();
        let mut families: Vec<_> =
            self.queues.iter().chain(&self.outsider).map(|queue| queue.family).collect();
        families.dedup();
        let concurrent = shape.concurrent && families.len() > 1;
        let sharing =
            if concurrent { vk::SharingMode::CONCURRENT } else { vk::SharingMode::EXCLUSIVE };
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default();
        let needs = if shape.is_image() {
            let info = vk::ImageCreateInfo::default()
                .image_type(if shape.extent.depth > 1 {
                    vk::ImageType::TYPE_3D
                } else {
                    vk::ImageType::TYPE_2D
                })
                .flags(shape.image_flags())
                .format(shape.format)
                .extent(shape.extent.to_vk())
                .mip_levels(shape.mips)
                .array_layers(shape.layers)
                .samples(vk::SampleCountFlags::from_raw(shape.samples))
                .usage(shape.image_usage());
            let info = info.sharing_mode(sharing).queue_family_indices(&families);
            dedicated.image = call!(device.create_image(&info, None)).unwrap();
            call!(device.get_image_memory_requirements(dedicated.image))
        } else {
            let info =
                vk::BufferCreateInfo::default().size(shape.size()).usage(Shape::BUFFER_USAGE);
            let info = info.sharing_mode(sharing).queue_family_indices(&families);
            dedicated.buffer = call!(device.create_buffer(&info, None)).unwrap();
            call!(device.get_buffer_memory_requirements(dedicated.buffer))
        };
        let object = Object(dedicated.image.as_raw() | dedicated.buffer.as_raw());
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        let info = info.memory_type_index(needs.memory_type_bits.trailing_zeros());
        let memory = call!(
            device.allocate_memory(&info.push_next(&mut dedicated).push_next(&mut addressed), None)
        );
        let memory = memory.unwrap();
        match shape.is_image() {
            true => call!(device.bind_image_memory(object.image(), memory, 0)).unwrap(),
            false => call!(device.bind_buffer_memory(object.buffer(), memory, 0)).unwrap(),
        }
        self.objects.push((object, shape.is_image(), memory));
        object
    }

    /// The first value of a new timeline.
    pub fn moment(&mut self) -> Moment {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let semaphore = call!(self.sim.device().create_semaphore(&info, None)).unwrap();
        self.semaphores.push(semaphore);
        (semaphore, 1)
    }

    pub fn wait(&self, (semaphore, value): Moment) {
        let (semaphores, values) = ([semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        call!(self.sim.device().wait_semaphores(&info, u64::MAX)).unwrap();
    }

    /// Begins a command buffer of the engine's.
    pub fn begin(&self, queue: DeviceQueue) -> vk::CommandBuffer {
        let pool = self.pools[queue.family as usize];
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let cmd = call!(self.sim.device().allocate_command_buffers(&info)).unwrap()[0];
        call!(self.sim.device().begin_command_buffer(cmd, &Default::default())).unwrap();
        cmd
    }

    /// Ends and submits it.
    pub fn send(
        &self,
        queue: DeviceQueue,
        cmd: vk::CommandBuffer,
        waits: &[Moment],
        signals: &[Moment],
    ) {
        let infos = |moments: &[Moment]| -> Vec<_> {
            let all = vk::SemaphoreSubmitInfo::default()
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
            moments
                .iter()
                .map(|&(semaphore, value)| all.semaphore(semaphore).value(value))
                .collect()
        };
        let (waits, signals) = (infos(waits), infos(signals));
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
        call!(self.sim.device().end_command_buffer(cmd)).unwrap();
        let info = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&waits)
            .signal_semaphore_infos(&signals);
        self.submit(queue, info.command_buffer_infos(&commands));
    }

    pub fn submit(&self, queue: DeviceQueue, info: vk::SubmitInfo2<'_>) {
        call!(self.sim.device().queue_submit2(queue.handle, &[info], vk::Fence::null())).unwrap();
    }

    /// Destroys everything, and requires that nothing has leaked and no rule was broken.
    #[track_caller]
    pub fn finish(mut self) {
        self.sim.assert_clean();
        self.runtime.destroy(&mut self.allocator).unwrap();
        let device = self.sim.device();
        call!(device.device_wait_idle()).unwrap();
        assert_eq!(
            self.allocator.generate_report().allocations.len(),
            0,
            "allocations have leaked"
        );
        drop(self.allocator);
        for (object, is_image, memory) in self.objects {
            match is_image {
                true => call!(device.destroy_image(object.image(), None)),
                false => call!(device.destroy_buffer(object.buffer(), None)),
            }
            call!(device.free_memory(memory, None));
        }
        self.pools.into_iter().for_each(|pool| call!(device.destroy_command_pool(pool, None)));
        self.semaphores
            .into_iter()
            .for_each(|semaphore| call!(device.destroy_semaphore(semaphore, None)));
        self.sim.report_leaks();
        self.sim.assert_clean();
    }
}
