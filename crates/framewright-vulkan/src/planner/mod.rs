//! Answers the compiler's questions from the real driver, on any thread.

mod creation;
mod limits;
mod requirements;
mod scope_reads;
mod states;
mod time_keeper;

use std::sync::Arc;

use ash::vk;
use framewright_core::*;

pub(crate) use time_keeper::TimeKeeper;

use crate::HashMap;
use crate::error::{Error, Result};
use crate::gpu::Gpu;

/// The most that any device asks of the address of build scratch or of a shader binding table.
const ADDRESS_ALIGNMENT: u64 = 256;
/// Answers are forgotten past this many, so that ever new sizes can't pile up.
const REMEMBERED: usize = 4096;

#[derive(Clone)]
pub(crate) struct Planner {
    gpu: Arc<Gpu>,
    known: HashMap<Resource, MemoryNeeds>,
    compiler: Compiler,
    /// It has compiled since it was last trimmed.
    is_busy: bool,
    pub pass_times: Option<Arc<PassTimes>>,
}

impl Planner {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            gpu,
            known: HashMap::default(),
            compiler: Compiler::default(),
            is_busy: false,
            pass_times: None,
        }
    }

    /// Frees an idle compiler's memory, and forgets the answers if they are many. Asking again is
    /// cheap beside creating the objects.
    pub fn trim(&mut self) {
        if !std::mem::take(&mut self.is_busy) {
            self.compiler = Compiler::default();
        }
        if self.known.len() > REMEMBERED / 16 {
            self.known = HashMap::default();
        }
    }

    /// A plan that the device can run.
    pub fn compile(&mut self, graph: &Graph, options: &Options) -> Result<Plan> {
        let split_barriers = options.split_barriers && self.gpu.support.portability.events;
        let mut compiler = std::mem::take(&mut self.compiler);
        let mut questions = Questions { planner: self, failure: None };
        let plan = compiler.compile(graph, &Options { split_barriers, ..*options }, &mut questions);
        let failure = questions.failure;
        self.compiler = compiler;
        self.is_busy = true;
        if let Some(failure) = failure {
            return Err(failure);
        }
        let plan = plan?;
        scope_reads::check(&self.gpu, graph, &plan)?;
        states::check(&self.gpu, graph, &plan)?;
        limits::check(&self.gpu, graph, &plan)?;
        Ok(plan)
    }

    /// The outer error is a Vulkan call that failed. The inner one says why the device can't create
    /// such an object.
    #[inline]
    pub fn needs(&mut self, object: &Resource) -> Result<Result<MemoryNeeds, String>> {
        if let Some(needs) = self.known.get(object) {
            return Ok(Ok(*needs));
        }
        let answer = self.ask(object)?;
        if let Ok(needs) = answer {
            if self.known.len() == REMEMBERED {
                self.known.clear();
            }
            self.known.insert(*object, needs);
        }
        Ok(answer)
    }

    #[cold]
    fn ask(&self, object: &Resource) -> Result<Result<MemoryNeeds, String>> {
        let gpu = &*self.gpu;
        let check = if object.is_image() { creation::check_image } else { creation::check_buffer };
        if let Err(why) = check(gpu, object) {
            return Ok(Err(why));
        }
        let mut dedicated = vk::MemoryDedicatedRequirements::default();
        let mut answer = vk::MemoryRequirements2::default().push_next(&mut dedicated);
        // SAFETY: the device supports such an object, as just checked.
        unsafe { requirements::ask(gpu, object, &mut answer) }?;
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
            return Ok(creation::check_needs(gpu, &needs).map(|()| needs));
        }
        Ok(Ok(needs))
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

/// The planner as the compiler sees it. The compiler knows only refusals, so a failed call is kept
/// here, to be reported as what it is.
struct Questions<'p> {
    planner: &'p mut Planner,
    failure: Option<Error>,
}

impl Device for Questions<'_> {
    fn abilities(&self) -> Abilities {
        self.planner.gpu.abilities
    }

    fn memory_needs(&mut self, _: ResourceId, object: &Resource) -> Result<MemoryNeeds, String> {
        match self.planner.needs(object) {
            Ok(answer) => answer,
            Err(failure) => Err(self.failure.insert(failure).to_string()),
        }
    }

    fn pass_times(&self) -> Option<&PassTimes> {
        self.planner.pass_times.as_deref()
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
