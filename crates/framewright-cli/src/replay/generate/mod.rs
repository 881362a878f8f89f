//! Generated passes: each makes its declared accesses, and writes patterns that depend on what it read.

mod draws;
mod pipelines;
mod shader;
mod transfers;

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};
use framewright_core::plan::UsePlan;
use framewright_core::*;
use framewright_vulkan::ash::vk;
use framewright_vulkan::{BufferSlice, DeviceDesc, ToVulkan};

use super::contents::Treatment;
use super::ledger::{Fingerprints, Ledger, Reading};
use pipelines::{Constants, Descriptor, Pipelines, Program};
use shader::Accessors;
pub use shader::storage_qualifier;
pub use transfers::{direct_stage, transfers_in};

/// Buffers are read and written in elements of this size, as vertices and indirect draws too.
pub const ELEMENT_BYTES: u64 = 16;
const GROUP_SIZE: u64 = 64;

pub fn limits_of(device: &DeviceDesc) -> vk::PhysicalDeviceLimits {
    // SAFETY: the physical device is of this instance.
    unsafe { device.instance.get_physical_device_properties(device.physical_device) }.limits
}

/// What the device can do with optimal images of a Vulkan 1.0 format.
pub fn features_of(device: &DeviceDesc, format: Format) -> vk::FormatFeatureFlags2 {
    let mut features = vk::FormatProperties3::default();
    let mut properties = vk::FormatProperties2::default().push_next(&mut features);
    // SAFETY: the physical device is of this instance, and has Vulkan 1.3.
    unsafe {
        device.instance.get_physical_device_format_properties2(device.physical_device, format.to_vk(), &mut properties);
    }
    features.optimal_tiling_features
}

/// What a pass is told beyond its declaration.
#[derive(Clone, Copy, Default)]
pub struct Cue<'c> {
    /// The checksum that its reads count towards.
    pub reading: Option<Reading>,
    /// By use; those beyond the end are treated in full.
    pub treatments: &'c [Treatment],
    pub tampered: bool,
}

/// One use that a pass is to perform.
struct Touch<'p> {
    name: &'p str,
    handle: Handle,
    role: Role,
    clears: bool,
    /// What it finds may be undefined.
    blind: bool,
    resource: &'p Resource,
    filled: &'p UsePlan,
}

impl Touch<'_> {
    fn writes(&self) -> bool {
        self.filled.effect != Effect::Read
    }

    /// Whether the words of this buffer may become the counts of a draw or a dispatch.
    fn holds_arguments(&self) -> bool {
        self.resource.buffer_usage.contains(BufferUsage::INDIRECT_BUFFER)
    }
}

/// A pass that is being recorded.
struct Work<'p> {
    pass: &'p framewright_vulkan::Pass<'p>,
    cue: Cue<'p>,
    limits: &'p vk::PhysicalDeviceLimits,
    touches: Vec<Touch<'p>>,
}

impl<'p> Work<'p> {
    fn with_role(&self, role: Role) -> impl Iterator<Item = &Touch<'p>> {
        self.touches.iter().filter(move |touch| touch.role == role)
    }

    /// A number that differs with the frame, the pass and `purpose`, and is the same in both runs.
    fn seed(&self, purpose: impl Hash) -> u32 {
        let mut hasher = DefaultHasher::new();
        (self.cue.reading.map(|reading| reading.frame), self.pass.id(), purpose).hash(&mut hasher);
        hasher.finish() as u32
    }

    fn image(&self, touch: &Touch<'_>) -> Result<Image> {
        let mut image = self.pass.graph().as_image(touch.handle.id()).context("a buffer is used as an image")?;
        *image.as_mut() = touch.handle;
        Ok(image)
    }

    fn buffer(&self, touch: &Touch<'_>) -> Result<BufferSlice> {
        let mut buffer = self.pass.graph().as_buffer(touch.handle.id()).context("an image is used as a buffer")?;
        *buffer.as_mut() = touch.handle;
        Ok(self.pass.buffer(buffer)?)
    }
}

/// Records generated passes. It is their callbacks' shared context.
pub struct Generator {
    device: DeviceDesc,
    limits: vk::PhysicalDeviceLimits,
    /// Whether every queue can copy to any rectangle of an image.
    fine_copies: bool,
    pipelines: Pipelines,
    ledger: Ledger,
}

impl Generator {
    /// `draws` is the most draws and dispatches between two readings of the ledger.
    pub fn new(device: &DeviceDesc, draws: u64) -> Result<Self> {
        // SAFETY: the physical device is of this instance.
        let families = unsafe { device.instance.get_physical_device_queue_family_properties(device.physical_device) };
        let fine_copies = device.transfer.is_none_or(|queue| {
            Extent::from_vk(families[queue.family as usize].min_image_transfer_granularity) == Extent::new(1, 1)
        });
        let (pipelines, ledger) = (Pipelines::new(&device.device), Ledger::new(device, draws)?);
        Ok(Self { device: device.clone(), limits: limits_of(device), fine_copies, pipelines, ledger })
    }

    /// Waits for the device, and adds the checksums of all that was recorded to `fingerprints`.
    pub fn read_ledger(&mut self, fingerprints: &mut Fingerprints) -> Result<()> {
        self.ledger.read_into(fingerprints)?;
        self.pipelines.release_descriptors();
        Ok(())
    }

    pub fn record(&mut self, pass: &framewright_vulkan::Pass<'_>, cue: Cue<'_>) -> Result<()> {
        let (graph, plan, limits) = (pass.graph(), pass.plan(), self.limits);
        let touch = |index: usize| {
            let (declared, treatment) = (&graph.uses()[index], cue.treatments.get(index).copied().unwrap_or_default());
            (treatment != Treatment::Raced).then(|| Touch {
                name: graph.resource_name(declared.resource),
                handle: graph.handle_of(UseId(index as u32)),
                role: declared.role,
                clears: declared.clears,
                blind: treatment == Treatment::Blind,
                resource: &plan.resources[declared.resource.index()].object,
                filled: &plan.uses[index],
            })
        };
        let work = Work { pass, cue, limits: &limits, touches: graph.uses_of(pass.id()).filter_map(touch).collect() };
        let recorded = match graph.passes()[pass.id().index()].kind {
            PassKind::Raster => self.draw(&work),
            _ => self.transfer(&work).and_then(|()| self.dispatch(&work)),
        };
        recorded.with_context(|| format!("pass {:?} can't be replayed", pass.name()))
    }

    /// Readies the pass for one draw or dispatch, whose shaders have these accesses in `stage`.
    fn bind(
        &mut self,
        work: &Work<'_>,
        program: Program,
        (accessors, stage): (&Accessors, vk::ShaderStageFlags),
        constants: Constants,
    ) -> Result<()> {
        let last_stage = if stage == vk::ShaderStageFlags::VERTEX { vk::ShaderStageFlags::FRAGMENT } else { stage };
        let slot = Descriptor::Buffer(vk::DescriptorType::STORAGE_BUFFER, self.ledger.slot(work.cue.reading)?);
        let own = accessors.descriptors.iter().map(|&descriptor| (descriptor, stage));
        let descriptors: Vec<_> = [(slot, last_stage)].into_iter().chain(own).collect();
        self.pipelines.bind(work.pass.cmd(), program, &descriptors, constants)
    }

    fn dispatch(&mut self, work: &Work<'_>) -> Result<()> {
        let (device, cmd) = (work.pass.device(), work.pass.cmd());
        let mut bind = |accessors: &Accessors, begin: &str, constants| {
            let interface = format!("layout(local_size_x = {GROUP_SIZE}) in;");
            let program = Program::Compute(accessors.source(Stages::COMPUTE_SHADER, &interface, begin, ""));
            self.bind(work, program, (accessors, vk::ShaderStageFlags::COMPUTE), constants)
        };
        let accessors = Accessors::of(work, Stages::COMPUTE_SHADER)?;
        if !accessors.is_empty() {
            let threads = accessors.threads().min(u64::from(u16::MAX) * GROUP_SIZE);
            let (seed, tampered) = (work.seed("dispatch"), work.cue.tampered);
            let begin = "uint id = gl_GlobalInvocationID.x, hash = stir(seed, id);\nif (id >= threads) return;";
            bind(&accessors, begin, Constants { seed, threads: threads as u32, tampered, ..Constants::default() })?;
            // SAFETY: a compute pipeline is bound, and every device allows so many groups.
            unsafe { device.cmd_dispatch(cmd, threads.div_ceil(GROUP_SIZE) as u32, 1, 1) };
        }
        for (number, touch) in work.with_role(Role::Indirect).filter(|touch| !touch.blind).enumerate() {
            let begin = "uint id = 0u, hash = stir(seed, uvec4(gl_GlobalInvocationID, 0));";
            bind(&Accessors::default(), begin, Constants { seed: work.seed(number), ..Constants::default() })?;
            let arguments = work.buffer(touch)?;
            // SAFETY: a compute pipeline is bound, and all that writes such a buffer writes small counts.
            unsafe { device.cmd_dispatch_indirect(cmd, arguments.handle, arguments.offset) };
        }
        Ok(())
    }
}
