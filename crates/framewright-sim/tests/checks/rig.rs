//! Shorthand for the Vulkan calls that the tests share.

pub use ash::vk::{
    self, AccessFlags2 as A, AttachmentLoadOp as Load, AttachmentStoreOp as Store,
    ImageAspectFlags as Aspect, ImageLayout as L, ImageUsageFlags as Usage,
    PipelineStageFlags2 as S,
};
pub use framewright_sim::{ViolationKind::*, *};

/// Makes a Vulkan call.
macro_rules! call {
    ($call:expr) => {{
        // SAFETY: ash's builders keep the pointers valid, and the simulator accepts any handle.
        unsafe { $call }
    }};
}

/// Defines a test that runs its body twice, rightly and wrongly.
macro_rules! check {
    ($name:ident, $profile:ident, $kind:ident, $body:expr) => {
        #[test]
        fn $name() {
            both_ways(Profile::$profile(), ViolationKind::$kind, $body);
        }
    };
}

pub fn both_ways(profile: Profile, kind: ViolationKind, body: fn(&Rig, bool)) {
    let rig = Rig::new(profile.clone());
    body(&rig, true);
    rig.sim.assert_clean();
    let rig = Rig::new(profile);
    body(&rig, false);
    let violations = rig.sim.violations();
    assert_eq!(violations.first().map(|first| first.kind), Some(kind), "{violations:#?}");
}

pub fn pick<T>(right: bool, good: T, bad: T) -> T {
    if right { good } else { bad }
}

pub type Masks = (S, A);
pub const NOTHING: Masks = (S::NONE, A::NONE);
pub const EVERYTHING: Masks =
    (S::ALL_COMMANDS, A::from_raw(A::MEMORY_READ.as_raw() | A::MEMORY_WRITE.as_raw()));
pub const WRITE: Masks = (S::COMPUTE_SHADER, A::SHADER_STORAGE_WRITE);
pub const READ: Masks = (S::COMPUTE_SHADER, A::SHADER_STORAGE_READ);
pub const AFTER_COMPUTE: Masks = (S::COMPUTE_SHADER, A::NONE);
pub const SAMPLE: Masks = (S::FRAGMENT_SHADER, A::SHADER_SAMPLED_READ);
pub const COLOR: Masks = (S::COLOR_ATTACHMENT_OUTPUT, A::COLOR_ATTACHMENT_WRITE);
pub const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const SIZE: vk::Extent2D = vk::Extent2D { width: 16, height: 16 };
pub const BYTES: u64 = 1024;

pub fn whole(aspect_mask: Aspect) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange {
        aspect_mask,
        level_count: u32::MAX,
        layer_count: u32::MAX,
        ..Default::default()
    }
}

pub fn image_info(format: vk::Format, usage: Usage) -> vk::ImageCreateInfo<'static> {
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .usage(usage);
    info.extent(SIZE.into()).mip_levels(1).array_layers(1).samples(vk::SampleCountFlags::TYPE_1)
}

pub fn color_info() -> vk::ImageCreateInfo<'static> {
    let transfer = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    image_info(
        RGBA,
        transfer
            | Usage::STORAGE
            | Usage::SAMPLED
            | Usage::COLOR_ATTACHMENT
            | Usage::INPUT_ATTACHMENT,
    )
}

pub fn buffer_info() -> vk::BufferCreateInfo<'static> {
    use vk::BufferUsageFlags as B;
    vk::BufferCreateInfo::default()
        .size(BYTES)
        .usage(B::STORAGE_BUFFER | B::TRANSFER_SRC | B::TRANSFER_DST)
}

pub fn global(src: Masks, dst: Masks) -> vk::MemoryBarrier2<'static> {
    vk::MemoryBarrier2::default()
        .src_stage_mask(src.0)
        .src_access_mask(src.1)
        .dst_stage_mask(dst.0)
        .dst_access_mask(dst.1)
}

pub fn on_buffer(buffer: vk::Buffer, src: Masks, dst: Masks) -> vk::BufferMemoryBarrier2<'static> {
    let barrier = vk::BufferMemoryBarrier2::default().buffer(buffer).size(vk::WHOLE_SIZE);
    barrier
        .src_stage_mask(src.0)
        .src_access_mask(src.1)
        .dst_stage_mask(dst.0)
        .dst_access_mask(dst.1)
}

pub fn on_image(
    image: vk::Image,
    src: Masks,
    dst: Masks,
    old: L,
    new: L,
) -> vk::ImageMemoryBarrier2<'static> {
    let barrier = vk::ImageMemoryBarrier2::default()
        .image(image)
        .subresource_range(whole(Aspect::COLOR))
        .old_layout(old)
        .new_layout(new);
    barrier
        .src_stage_mask(src.0)
        .src_access_mask(src.1)
        .dst_stage_mask(dst.0)
        .dst_access_mask(dst.1)
}

pub fn bytes(buffer: vk::Buffer, (stages, access): Masks) -> Access {
    Access::new(Target::Buffer(buffer, 0, vk::WHOLE_SIZE), stages, access)
}

pub fn texels(image: vk::Image, layout: L, (stages, access): Masks) -> Access {
    Access::new(Target::Image(image, whole(Aspect::COLOR), layout), stages, access)
}

pub type Signal = vk::SemaphoreSubmitInfo<'static>;

pub fn at(semaphore: vk::Semaphore, value: u64) -> Signal {
    Signal::default().semaphore(semaphore).value(value).stage_mask(S::ALL_COMMANDS)
}

pub struct Rig {
    pub sim: Sim,
    pub device: ash::Device,
}

impl Rig {
    pub fn new(profile: Profile) -> Self {
        Self::on(Sim::new(profile))
    }

    pub fn on(sim: Sim) -> Self {
        Self { device: sim.device().clone(), sim }
    }

    pub fn memory(&self, type_index: u32) -> vk::DeviceMemory {
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(1 << 20)
            .memory_type_index(type_index);
        call!(self.device.allocate_memory(&info, None)).unwrap()
    }

    pub fn buffer_in(
        &self,
        info: vk::BufferCreateInfo,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> vk::Buffer {
        let buffer = call!(self.device.create_buffer(&info, None)).unwrap();
        call!(self.device.bind_buffer_memory(buffer, memory, offset)).ok();
        buffer
    }

    pub fn buffer(&self) -> vk::Buffer {
        self.buffer_in(buffer_info(), self.memory(0), 0)
    }

    pub fn image_in(
        &self,
        info: vk::ImageCreateInfo,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> vk::Image {
        let image = call!(self.device.create_image(&info, None)).unwrap();
        call!(self.device.bind_image_memory(image, memory, offset)).ok();
        image
    }

    pub fn image_of(&self, info: vk::ImageCreateInfo) -> vk::Image {
        self.image_in(info, self.memory(0), 0)
    }

    pub fn image(&self) -> vk::Image {
        self.image_of(color_info())
    }

    pub fn name(&self, object: impl vk::Handle, name: &std::ffi::CStr) {
        let info =
            vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(name);
        call!(self.debug().set_debug_utils_object_name(&info)).unwrap();
    }

    pub fn debug(&self) -> ash::ext::debug_utils::Device {
        ash::ext::debug_utils::Device::new(self.sim.instance(), &self.device)
    }

    pub fn timeline(&self) -> vk::Semaphore {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        call!(
            self.device
                .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
        )
        .unwrap()
    }

    pub fn binary(&self) -> vk::Semaphore {
        call!(self.device.create_semaphore(&Default::default(), None)).unwrap()
    }

    pub fn wait(&self, semaphore: vk::Semaphore, value: u64) -> ash::prelude::VkResult<()> {
        call!(self.device.wait_semaphores(
            &vk::SemaphoreWaitInfo::default().semaphores(&[semaphore]).values(&[value]),
            u64::MAX
        ))
    }

    /// A command buffer that is recording, in a pool of its own.
    pub fn begin(&self, family: u32) -> Cmd<'_> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let pool = call!(self.device.create_command_pool(&info, None)).unwrap();
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let raw = call!(self.device.allocate_command_buffers(&info)).unwrap()[0];
        call!(self.device.begin_command_buffer(raw, &Default::default())).unwrap();
        Cmd { rig: self, raw, pool, queue: self.sim.queue(family, 0) }
    }
}

#[derive(Clone, Copy)]
pub struct Cmd<'a> {
    pub rig: &'a Rig,
    pub raw: vk::CommandBuffer,
    pub pool: vk::CommandPool,
    pub queue: vk::Queue,
}

impl Cmd<'_> {
    pub fn restart(self) -> Self {
        call!(self.rig.device.reset_command_pool(self.pool, Default::default())).unwrap();
        call!(self.rig.device.begin_command_buffer(self.raw, &Default::default())).unwrap();
        self
    }

    pub fn access(self, access: Access) -> Self {
        self.rig.sim.access(self.raw, access);
        self
    }

    pub fn dependency(self, info: vk::DependencyInfo) -> Self {
        call!(self.rig.device.cmd_pipeline_barrier2(self.raw, &info));
        self
    }

    pub fn barrier(self, src: Masks, dst: Masks) -> Self {
        self.dependency(vk::DependencyInfo::default().memory_barriers(&[global(src, dst)]))
    }

    pub fn buffer_barrier(self, barrier: vk::BufferMemoryBarrier2) -> Self {
        self.dependency(vk::DependencyInfo::default().buffer_memory_barriers(&[barrier]))
    }

    pub fn image_barrier(self, barrier: vk::ImageMemoryBarrier2) -> Self {
        self.dependency(vk::DependencyInfo::default().image_memory_barriers(&[barrier]))
    }

    pub fn transition(self, image: vk::Image, src: Masks, dst: Masks, old: L, new: L) -> Self {
        self.image_barrier(on_image(image, src, dst, old, new))
    }

    /// Takes an image out of `UNDEFINED` and writes it in a compute shader.
    pub fn produce(self, image: vk::Image, src: Masks, tag: u64) -> Self {
        self.transition(image, src, WRITE, L::UNDEFINED, L::GENERAL)
            .access(texels(image, L::GENERAL, WRITE).writes(tag))
    }

    pub fn submit(self) {
        self.submit_with(&[], &[]);
    }

    pub fn submit_with(self, waits: &[Signal], signals: &[Signal]) {
        call!(self.rig.device.end_command_buffer(self.raw)).ok();
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(self.raw)];
        let info = vk::SubmitInfo2::default()
            .command_buffer_infos(&buffers)
            .wait_semaphore_infos(waits)
            .signal_semaphore_infos(signals);
        call!(self.rig.device.queue_submit2(self.queue, &[info], vk::Fence::null())).unwrap();
    }
}
