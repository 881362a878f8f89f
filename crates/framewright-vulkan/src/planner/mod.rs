//! Answers the compiler's questions from the real driver, on any thread.

mod creation;
mod limits;
mod scope_reads;
mod states;

use std::sync::Arc;

use ash::vk;
use framewright_core::*;

use crate::HashMap;
use crate::error::Result;
use crate::gpu::Gpu;

/// The most that any device asks of the address of build scratch or of a shader binding table.
const ADDRESS_ALIGNMENT: u64 = 256;
/// Answers are forgotten past this many, so that ever new sizes can't pile up.
const REMEMBERED: usize = 4096;

#[derive(Clone)]
pub(crate) struct Planner {
    gpu: Arc<Gpu>,
    known: HashMap<Resource, MemoryNeeds>,
}

impl Planner {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { gpu, known: HashMap::default() }
    }

    /// Forgets its answers if they are many. Asking again is cheap beside creating the objects.
    pub fn trim(&mut self) {
        if self.known.len() > REMEMBERED / 16 {
            self.known = HashMap::default();
        }
    }

    /// A plan that the device can run.
    pub fn compile(&mut self, graph: &Graph, options: &Options) -> Result<Plan> {
        let plan = compile(graph, options, self)?;
        scope_reads::check(&self.gpu, graph, &plan)?;
        states::check(&self.gpu, graph, &plan)?;
        limits::check(&self.gpu, graph, &plan)?;
        Ok(plan)
    }

    #[inline]
    pub fn needs(&mut self, object: &Resource) -> Result<MemoryNeeds, String> {
        if let Some(needs) = self.known.get(object) {
            return Ok(*needs);
        }
        let needs = self.ask(object)?;
        if self.known.len() == REMEMBERED {
            self.known.clear();
        }
        self.known.insert(*object, needs);
        Ok(needs)
    }

    #[cold]
    fn ask(&self, object: &Resource) -> Result<MemoryNeeds, String> {
        let gpu = &*self.gpu;
        let mut dedicated = vk::MemoryDedicatedRequirements::default();
        let mut answer = vk::MemoryRequirements2::default().push_next(&mut dedicated);
        if object.is_image() {
            creation::check_image(gpu, object)?;
            gpu.with_image_info(object, |info| {
                let question = vk::DeviceImageMemoryRequirements::default().create_info(info);
                // SAFETY: the device supports such an image, as just checked.
                unsafe { gpu.device.get_device_image_memory_requirements(&question, &mut answer) };
            });
        } else {
            creation::check_buffer(gpu, object)?;
            let info = gpu.buffer_info(object);
            let question = vk::DeviceBufferMemoryRequirements::default().create_info(&info);
            // SAFETY: the device supports such a buffer, as just checked.
            unsafe { gpu.device.get_device_buffer_memory_requirements(&question, &mut answer) };
        }
        let vk::MemoryRequirements { size, alignment, memory_type_bits } =
            answer.memory_requirements;
        let addressed = object.buffer_usage.contains(BufferUsage::SHADER_DEVICE_ADDRESS);
        let needs = MemoryNeeds {
            size,
            alignment: alignment.max(if addressed { ADDRESS_ALIGNMENT } else { 1 }),
            memory_types: self.best_types(memory_type_bits, object),
            dedicated: dedicated.requires_dedicated_allocation == vk::TRUE,
        };
        // The heap sees to the size of the blocks that transients share.
        if object.life != Life::Transient || needs.dedicated {
            creation::check_needs(gpu, &needs)?;
        }
        Ok(needs)
    }

    /// Narrows the possible memory types to the fastest kind among them.
    fn best_types(&self, possible: u32, object: &Resource) -> u32 {
        use vk::MemoryPropertyFlags as Flags;
        let with = |wanted: Flags| {
            let special =
                (Flags::LAZILY_ALLOCATED | Flags::PROTECTED | Flags::DEVICE_COHERENT_AMD) & !wanted;
            let suits = |kind: &vk::MemoryType| {
                kind.property_flags.contains(wanted) && !kind.property_flags.intersects(special)
            };
            let kinds = self.gpu.memory.memory_types_as_slice().iter().enumerate();
            possible & kinds.map(|(index, kind)| u32::from(suits(kind)) << index).sum::<u32>()
        };
        let first = match object.traits {
            Traits { host_visible: true, .. } => Flags::HOST_VISIBLE | Flags::HOST_COHERENT,
            Traits { lazy: true, .. } => Flags::LAZILY_ALLOCATED,
            _ => Flags::DEVICE_LOCAL,
        };
        [first, Flags::DEVICE_LOCAL]
            .into_iter()
            .map(with)
            .find(|&types| types != 0)
            .unwrap_or(possible)
    }
}

impl Device for Planner {
    fn abilities(&self) -> Abilities {
        self.gpu.abilities
    }

    fn memory_needs(&mut self, _: ResourceId, object: &Resource) -> Result<MemoryNeeds, String> {
        self.needs(object)
    }
}

/// A frame to compile on any thread, from [`Runtime::request_plan`](crate::Runtime::request_plan).
/// It must not outlive the device.
pub struct PlanRequest {
    pub(crate) graph: Graph,
    pub(crate) options: Options,
    pub(crate) planner: Planner,
    pub(crate) _loan: Arc<()>,
}

impl PlanRequest {
    /// Compiles the frame.
    ///
    /// # Errors
    /// If it is misdeclared.
    pub fn compile(mut self) -> Result<CompiledPlan> {
        let plan = self.planner.compile(&self.graph, &self.options)?;
        Ok(CompiledPlan { graph: self.graph, plan, gpu: self.planner.gpu })
    }
}

/// A plan to hand to [`Runtime::adopt_plan`](crate::Runtime::adopt_plan).
pub struct CompiledPlan {
    pub(crate) graph: Graph,
    pub(crate) plan: Plan,
    pub(crate) gpu: Arc<Gpu>,
}
