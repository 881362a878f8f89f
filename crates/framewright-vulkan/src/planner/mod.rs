//! Answers the compiler's questions from the real driver, on any thread.

mod limits;

use std::sync::Arc;

use ash::vk;
use framewright_core::*;

use crate::HashMap;
use crate::convert::ToVulkan;
use crate::error::Result;
use crate::gpu::Gpu;

/// The most that any device asks of the address of build scratch or of a shader binding table.
const ADDRESS_ALIGNMENT: u64 = 256;
/// The numbers of the YCbCr formats.
const MULTI_PLANAR: [std::ops::Range<u32>; 4] = [
    1_000_156_000..1_000_156_007,
    1_000_156_009..1_000_156_017,
    1_000_156_019..1_000_156_034,
    1_000_330_000..1_000_330_004,
];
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
        limits::check_plan(&self.gpu, graph, &plan)?;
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
            let info = gpu.image_info(object);
            self.check_image(object, &info)?;
            let question = vk::DeviceImageMemoryRequirements::default().create_info(&info);
            // SAFETY: the device supports such an image, as just checked.
            unsafe { gpu.device.get_device_image_memory_requirements(&question, &mut answer) };
        } else {
            self.check_buffer(object)?;
            let info = gpu.buffer_info(object);
            let question = vk::DeviceBufferMemoryRequirements::default().create_info(&info);
            // SAFETY: the device supports such a buffer, as just checked.
            unsafe { gpu.device.get_device_buffer_memory_requirements(&question, &mut answer) };
        }
        let vk::MemoryRequirements { size, alignment, memory_type_bits } = answer.memory_requirements;
        let addressed = object.buffer_usage.contains(BufferUsage::SHADER_DEVICE_ADDRESS);
        Ok(MemoryNeeds {
            size,
            alignment: alignment.max(if addressed { ADDRESS_ALIGNMENT } else { 1 }),
            memory_types: self.best_types(memory_type_bits, object),
            dedicated: dedicated.requires_dedicated_allocation == vk::TRUE,
        })
    }

    /// Narrows the possible memory types to the fastest kind among them.
    fn best_types(&self, possible: u32, object: &Resource) -> u32 {
        use vk::MemoryPropertyFlags as Flags;
        let with = |wanted: Flags| {
            let special = (Flags::LAZILY_ALLOCATED | Flags::PROTECTED | Flags::DEVICE_COHERENT_AMD) & !wanted;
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
        [first, Flags::DEVICE_LOCAL].into_iter().map(with).find(|&types| types != 0).unwrap_or(possible)
    }

    fn check_image(&self, object: &Resource, info: &vk::ImageCreateInfo) -> Result<(), String> {
        let Gpu { instance, physical_device, .. } = &*self.gpu;
        if MULTI_PLANAR.iter().any(|formats| formats.contains(&object.format.0)) {
            return Err("YCbCr formats need a sampler conversion, so such an image must be the engine's own".into());
        }
        let limits_with = |usage: ImageUsage| {
            // SAFETY: the physical device is valid, and the usage is not empty.
            unsafe {
                let (format, kind, tiling) = (info.format, info.image_type, info.tiling);
                instance.get_physical_device_image_format_properties(
                    *physical_device,
                    format,
                    kind,
                    tiling,
                    usage.to_vk(),
                    info.flags,
                )
            }
        };
        let limits = limits_with(object.image_usage).map_err(|result| {
            let lacking: ImageUsage = object.image_usage.iter().filter(|&usage| limits_with(usage).is_err()).collect();
            let usage = if lacking.is_empty() { object.image_usage } else { lacking };
            format!(
                "it has no {} images with {usage} usage ({result:?}); choose another format or access",
                object.format
            )
        })?;
        let (extent, most) = (object.extent, Extent::from_vk(limits.max_extent));
        if extent.width > most.width || extent.height > most.height || extent.depth > most.depth {
            Err(format!("it is {extent}, and the most is {most}"))
        } else if object.layers > limits.max_array_layers {
            Err(format!("it has {} layers, and the most is {}", object.layers, limits.max_array_layers))
        } else if object.mips > limits.max_mip_levels {
            Err(format!("it has {} mips, and the most is {}", object.mips, limits.max_mip_levels))
        } else if !limits.sample_counts.contains(info.samples) {
            Err(format!(
                "it has no {} images with {} samples and {} usage",
                object.format, object.samples, object.image_usage
            ))
        } else {
            Ok(())
        }
    }

    fn check_buffer(&self, object: &Resource) -> Result<(), String> {
        let (usage, features) = (object.buffer_usage, self.gpu.features);
        let builds = BufferUsage::ACCELERATION_STRUCTURE_STORAGE_KHR
            | BufferUsage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        if usage.contains(BufferUsage::SHADER_DEVICE_ADDRESS) && !features.buffer_device_address {
            Err("it needs a device address, and `Features::buffer_device_address` is off".into())
        } else if usage.intersects(builds) && !features.acceleration_structure {
            Err("it serves an acceleration structure, and `Features::acceleration_structure` is off".into())
        } else if object.size > self.gpu.limits.buffer_bytes {
            Err(format!("it has {} bytes, and the most is {}", object.size, self.gpu.limits.buffer_bytes))
        } else {
            Ok(())
        }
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
