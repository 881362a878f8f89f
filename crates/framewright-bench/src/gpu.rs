//! The device, and a runtime on it.

use anyhow::{Context as _, Result, ensure};
use framewright_pipelines::{Enabled, Pipelines, Program};
use framewright_sim::{Profile, Sim};
use framewright_vulkan::bootstrap::{Context, ContextDesc};
use framewright_vulkan::*;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use crate::raw::CODE;

#[path = "../../framewright-sim/tests/runtime/device.rs"]
mod simulated;

pub struct Gpu {
    pub name: String,
    pub desc: DeviceDesc,
    /// `None` for a simulated device.
    pub context: Option<Context>,
    _simulation: Option<Sim>,
}

impl Gpu {
    pub fn real(validation: bool) -> Result<Self> {
        let context = Context::new(
            ContextDesc { validation, debug_utils: true, ..Default::default() },
            Settings::default(),
        )?;
        let (name, desc) = (context.capabilities().name.clone(), context.desc().clone());
        Ok(Self { name, desc, context: Some(context), _simulation: None })
    }

    pub fn simulated() -> Self {
        let sim = Sim::null(Profile::three_families());
        // Work is complete as soon as it is polled for.
        sim.set_lag(Some(0));
        let desc = simulated::desc_of(&sim);
        Self { name: "no driver".into(), desc, context: None, _simulation: Some(sim) }
    }

    pub fn require_push_descriptors(&self) -> Result<()> {
        let has_them = self.context.as_ref().is_some_and(|it| it.capabilities().push_descriptor);
        ensure!(has_them, "passes with real work need a driver with VK_KHR_push_descriptor");
        Ok(())
    }

    pub fn allocator(&self) -> Result<Allocator> {
        let desc = AllocatorCreateDesc {
            instance: self.desc.instance.clone(),
            device: self.desc.device.clone(),
            physical_device: self.desc.physical_device,
            debug_settings: Default::default(),
            buffer_device_address: self.desc.features.buffer_device_address,
            allocation_sizes: Default::default(),
        };
        Allocator::new(&desc).context("making an allocator")
    }

    /// Destroys the device, and gives all that the validation layer said.
    pub fn finish(self) -> Vec<String> {
        self.context
            .map(|context| context.messages())
            .map(|messages| messages.take())
            .unwrap_or_default()
    }
}

/// The default settings without labels, which no other contender records.
pub fn unlabelled(options: Options) -> Settings {
    Settings { options, labels: Labels::Off, ..Settings::default() }
}

/// A runtime with an allocator of its own.
pub struct Engine<'g> {
    pub runtime: Runtime,
    pub allocator: Allocator,
    /// The last frame that was submitted.
    pub ticket: Option<Ticket>,
    gpu: &'g Gpu,
}

impl<'g> Engine<'g> {
    pub fn new(gpu: &'g Gpu, settings: Settings) -> Result<Self> {
        // SAFETY: the device is as described, outlives the engine, and is used by one thread.
        let runtime = unsafe { Runtime::new(&gpu.desc, settings) }?;
        Ok(Self { runtime, allocator: gpu.allocator()?, ticket: None, gpu })
    }

    #[inline]
    pub fn submit(&mut self, frame: &mut Frame) -> Result<()> {
        self.ticket = Some(self.runtime.submit(frame, &mut self.allocator, &mut ())?);
        Ok(())
    }

    /// Loads the kernel, without and with a source.
    pub fn load_kernel(&mut self, enabled: Enabled) -> Result<[Program; 2]> {
        // SAFETY: the runtime is of this device, which has push descriptors if there is a `Kernel`.
        // The shader touches only the texel of each invocation.
        unsafe {
            let pipelines = Pipelines::with_device(&mut self.runtime, &self.gpu.desc, enabled)?;
            Ok([pipelines.load("work", &[CODE[0]])?, pipelines.load("work", &[CODE[1]])?])
        }
    }

    /// Whether all its frames are complete.
    pub fn poll(&mut self) -> Result<bool> {
        Ok(self.ticket.map_or(Ok(true), |ticket| self.runtime.is_complete(ticket))?)
    }
}

impl Drop for Engine<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.runtime.destroy(&mut self.allocator) {
            eprintln!("could not destroy a runtime: {error}");
        }
    }
}
