//! Generated passes: each makes its declared accesses, and writes patterns that depend on what it
//! read.

mod draws;
mod pipelines;
mod shader;
mod transfers;
mod work;

use anyhow::{Context, Result};
use framewright_core::*;
use framewright_vulkan::ash::vk;
use framewright_vulkan::{DeviceDesc, ToVulkan, bootstrap};
use pipelines::{Constants, Descriptor, Pipelines, Program};
use shader::Accessors;
pub use shader::storage_qualifier;
pub use transfers::{direct_stage, transfers_in};
pub use work::Cue;
use work::Work;

use super::device::limits_of;
use super::ledger::{Checksums, Ledger};

/// Buffers are read and written in elements of this size, as vertices and indirect draws too.
pub const ELEMENT_BYTES: u64 = 16;
const GROUP_SIZE: u64 = 64;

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
    pub fn new(context: &mut bootstrap::Context, draws: u64) -> Result<Self> {
        let pipelines = Pipelines::new(context)?;
        let device = context.desc();
        // SAFETY: the physical device is of this instance.
        let families = unsafe {
            device.instance.get_physical_device_queue_family_properties(device.physical_device)
        };
        let fine_copies = device.transfer.is_none_or(|queue| {
            Extent::from_vk(families[queue.family as usize].min_image_transfer_granularity)
                == Extent::new(1, 1)
        });
        let ledger = Ledger::new(device, draws)?;
        Ok(Self {
            device: device.clone(),
            limits: limits_of(device),
            fine_copies,
            pipelines,
            ledger,
        })
    }

    /// Waits for the device, and adds the checksums of all that was recorded to `checksums`.
    pub fn read_ledger(&mut self, checksums: &mut Checksums) -> Result<()> {
        self.ledger.read_into(checksums)?;
        self.pipelines.release_descriptors();
        Ok(())
    }

    pub fn record(&mut self, pass: &framewright_vulkan::Pass<'_>, cue: Cue<'_>) -> Result<()> {
        let work = Work::new(pass, cue, self.limits);
        let recorded = match pass.graph().passes()[pass.id().index()].kind {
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
        let last_stage = if stage == vk::ShaderStageFlags::VERTEX {
            vk::ShaderStageFlags::FRAGMENT
        } else {
            stage
        };
        let slot = Descriptor::Buffer(
            vk::DescriptorType::STORAGE_BUFFER,
            self.ledger.slot(work.cue.reading)?,
        );
        let own = accessors.descriptors.iter().map(|&descriptor| (descriptor, stage));
        let descriptors: Vec<_> = [(slot, last_stage)].into_iter().chain(own).collect();
        self.pipelines.bind(work.pass, program, &descriptors, constants)
    }

    fn dispatch(&mut self, work: &Work<'_>) -> Result<()> {
        let (device, cmd) = (work.pass.device(), work.pass.cmd());
        let mut bind = |accessors: &Accessors, begin: &str, constants| {
            let interface = format!("layout(local_size_x = {GROUP_SIZE}) in;");
            let program =
                Program::Compute(accessors.source(Stages::COMPUTE_SHADER, &interface, begin, ""));
            self.bind(work, program, (accessors, vk::ShaderStageFlags::COMPUTE), constants)
        };
        let accessors = Accessors::of(work, Stages::COMPUTE_SHADER)?;
        if !accessors.is_empty() {
            let threads = accessors.threads().min(u64::from(u16::MAX) * GROUP_SIZE);
            let (seed, tampered) = (work.seed("dispatch"), work.cue.tampered);
            let begin = "uint id = gl_GlobalInvocationID.x, hash = stir(seed, id);\n\
                         if (id >= threads) return;";
            bind(
                &accessors,
                begin,
                Constants { seed, threads: threads as u32, tampered, ..Constants::default() },
            )?;
            // SAFETY: a compute pipeline is bound, and every device allows so many groups.
            unsafe { device.cmd_dispatch(cmd, threads.div_ceil(GROUP_SIZE) as u32, 1, 1) };
        }
        for (number, touch) in
            work.with_role(Role::Indirect).filter(|touch| !touch.blind).enumerate()
        {
            let begin = "uint id = 0u, hash = stir(seed, uvec4(gl_GlobalInvocationID, 0));";
            bind(
                &Accessors::default(),
                begin,
                Constants { seed: work.seed(number), ..Constants::default() },
            )?;
            let arguments = work.buffer(touch)?;
            // SAFETY: a compute pipeline is bound, and all that writes such a buffer writes small
            // counts.
            unsafe { device.cmd_dispatch_indirect(cmd, arguments.handle, arguments.offset) };
        }
        Ok(())
    }
}
