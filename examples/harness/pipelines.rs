//! A sample's programs by name, and their pipelines.

use std::collections::HashMap;
use std::ffi::CString;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use framewright_vulkan::ash::{self, ext, khr, vk};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{PipelineRequest, PipelineStore, RenderingLayout};

use crate::{Program, Slot};

pub(crate) const PUSH_CONSTANT_BYTES: usize = 128;

/// A frame whose callbacks get the samples' pipelines, and may fail with any error.
pub type Frame<'a> = framewright_vulkan::Frame<'a, Pipelines, anyhow::Error>;

/// A program, with a pipeline for each set of attachments under which it has been asked for.
pub(crate) struct Defined {
    pub program: Program,
    set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    built: Vec<(Option<RenderingLayout>, vk::Pipeline)>,
}

impl Defined {
    pub fn pipeline_for(&self, rendering: Option<&RenderingLayout>) -> Option<vk::Pipeline> {
        self.built.iter().find(|built| built.0.as_ref() == rendering).map(|built| built.1)
    }
}

/// A sample's programs. A pass names one with `.pipeline(name)`, which has it built before the frame
/// is recorded, and its callback [binds](Pipelines::bind) it. Drop this only when the device is idle.
pub struct Pipelines {
    pub(crate) device: ash::Device,
    pub(crate) push_descriptors: khr::push_descriptor::Device,
    debug: ext::debug_utils::Device,
    pub(crate) linear: vk::Sampler,
    pub(crate) nearest: vk::Sampler,
    pub(crate) shadow: vk::Sampler,
    programs: HashMap<String, Defined>,
    store: Option<PipelineStore>,
}

impl Pipelines {
    /// With no programs yet. The context must have debug utils, and outlive this.
    ///
    /// # Errors
    /// If the device has no push descriptors.
    pub fn new(context: &Context) -> Result<Self> {
        ensure!(context.capabilities().push_descriptor, "the samples need VK_KHR_push_descriptor");
        let (instance, device) = (&context.desc().instance, context.device());
        let clamped = |filter| {
            vk::SamplerCreateInfo::default()
                .mag_filter(filter)
                .min_filter(filter)
                .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_EDGE)
                .address_mode_v(vk::SamplerAddressMode::CLAMP_TO_EDGE)
                .address_mode_w(vk::SamplerAddressMode::CLAMP_TO_EDGE)
                .max_lod(vk::LOD_CLAMP_NONE)
        };
        // SAFETY: none of these samplers needs a feature.
        let sampler = |info| unsafe { device.create_sampler(&info, None) };
        Ok(Self {
            device: device.clone(),
            push_descriptors: khr::push_descriptor::Device::new(instance, device),
            debug: ext::debug_utils::Device::new(instance, device),
            linear: sampler(clamped(vk::Filter::LINEAR))?,
            nearest: sampler(clamped(vk::Filter::NEAREST))?,
            shadow: sampler(clamped(vk::Filter::LINEAR).compare_enable(true).compare_op(vk::CompareOp::LESS_OR_EQUAL))?,
            programs: HashMap::new(),
            store: None,
        })
    }

    /// Gives a program its name.
    ///
    /// # Errors
    /// If the name is taken.
    pub fn define(&mut self, name: &str, program: Program) -> Result<()> {
        ensure!(!self.programs.contains_key(name), "there is a program {name:?} already");
        let binding = |(&slot, number): (&Slot, u32)| {
            let only_fragments = slot == Slot::InputAttachment;
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(slot.descriptor_type())
                .descriptor_count(1)
                .stage_flags(if only_fragments { vk::ShaderStageFlags::FRAGMENT } else { vk::ShaderStageFlags::ALL })
        };
        let bindings: Vec<_> = program.slots.iter().zip(0..).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
            .bindings(&bindings);
        // SAFETY: the device has push descriptors.
        let set_layout = unsafe { self.device.create_descriptor_set_layout(&info, None) }?;

        let sets = [&[set_layout], &program.more_sets[..]].concat();
        let constants =
            [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(PUSH_CONSTANT_BYTES as u32)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&constants);
        // SAFETY: every device has that many bytes of push constants.
        let layout = unsafe { self.device.create_pipeline_layout(&info, None) }?;
        self.programs.insert(name.into(), Defined { program, set_layout, layout, built: Vec::new() });
        Ok(())
    }

    /// A program's layout, for a kind of pipeline that the sample builds itself.
    ///
    /// # Errors
    /// If there is no such program.
    pub fn layout(&self, name: &str) -> Result<vk::PipelineLayout> {
        Ok(self.defined(name)?.layout)
    }

    pub(crate) fn defined(&self, name: &str) -> Result<&Defined> {
        self.programs.get(name).with_context(|| format!("no program {name:?} has been defined"))
    }

    /// Builds those of the pipelines that are missing, and says which they were.
    ///
    /// # Errors
    /// If one has no program, or the driver fails.
    pub fn build(&mut self, requests: impl IntoIterator<Item = PipelineRequest>) -> Result<Vec<PipelineRequest>> {
        let mut built = Vec::new();
        for request in requests {
            let (name, rendering) = (&request.name, request.rendering.as_ref());
            let defined = self.defined(name)?;
            if defined.pipeline_for(rendering).is_some() {
                continue;
            }
            let cache = self.store.as_ref().map(PipelineStore::cache).unwrap_or_default();
            let pipeline = (defined.program.build(&self.device, cache, defined.layout, rendering))
                .with_context(|| format!("can't build the pipeline {name:?}"))?;
            self.programs.entry(name.clone()).and_modify(|defined| defined.built.push((rendering.cloned(), pipeline)));
            let label = CString::new(name.as_str())?;
            let label = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(pipeline).object_name(&label);
            // SAFETY: the instance has debug utils, and no other thread has the pipeline yet.
            unsafe { self.debug.set_debug_utils_object_name(&label) }?;
            self.store.iter_mut().for_each(|store| _ = store.note(&request));
            built.push(request);
        }
        Ok(built)
    }

    /// Builds the pipelines that earlier runs noted in a file, and notes all later ones.
    pub(crate) fn open_store(&mut self, context: &mut Context, path: &Path) -> Result<()> {
        let began = std::time::Instant::now();
        let store = self.store.insert(PipelineStore::open(&context.runtime, path)?);
        let (origin, mut known) = (store.origin(), store.pipelines().to_vec());
        // The file may be another sample's too, or from a run with the other device features.
        let has_local_read = context.desc().features.local_read;
        known.retain(|request| {
            let fits = |defined: &Defined| defined.program.is_compute() == request.rendering.is_none();
            let remapped = request.rendering.as_ref().is_some_and(|rendering| rendering.remapped);
            self.programs.get(&request.name).is_some_and(fits) && (has_local_read || !remapped)
        });
        let built = self.build(known)?;
        let milliseconds = began.elapsed().as_secs_f64() * 1e3;
        println!("pipelines    {} built ahead in {milliseconds:.1} ms; the file was {origin:?}", built.len());
        built.into_iter().for_each(|request| context.runtime.mark_warm(request));
        Ok(())
    }

    pub(crate) fn save_store(&self) -> Result<()> {
        Ok(self.store.iter().try_for_each(PipelineStore::save)?)
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        self.store = None;
        // SAFETY: the device is idle, and these are not used again.
        unsafe {
            for defined in self.programs.values() {
                defined.built.iter().for_each(|built| self.device.destroy_pipeline(built.1, None));
                self.device.destroy_pipeline_layout(defined.layout, None);
                self.device.destroy_descriptor_set_layout(defined.set_layout, None);
            }
            for sampler in [self.linear, self.nearest, self.shadow] {
                self.device.destroy_sampler(sampler, None);
            }
        }
    }
}
