//! What an entry point of a SPIR-V module needs from a pass. `rspirv` parses the module.

mod module;
mod pixel_reads;
mod types;
mod usage;

use std::ffi::CString;

use framewright_vulkan::ash::vk;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use module::{Module, id_at, word_at};
pub(crate) use pixel_reads::{PixelRead, adapt_pixel_reads};
use usage::Usage;

use crate::desc::{ConstantName, ProgramDesc, Scalar};
use crate::error::{Checked, require};
use crate::interface::{Constants, Slot, Varying};

/// One entry point, with its code.
pub(crate) struct Stage {
    pub stage: vk::ShaderStageFlags,
    pub entry: CString,
    pub code: Vec<u32>,
    /// The identifiers and bits of the specialization constants that were given.
    pub specialization: Vec<(u32, Scalar)>,
    /// Every binding of the module. Those that this entry point does not use have no stages.
    pub slots: Vec<Slot>,
    pub constants: Constants,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub group_size: [u32; 3],
}

/// Reflects the entry points that `desc` asks for, or else all of them.
pub(crate) fn reflect(shaders: &[&[u8]], desc: &ProgramDesc) -> Checked<Vec<Stage>> {
    let mut stages = Vec::new();
    let mut specialized: Vec<&ConstantName> = Vec::new();
    for bytes in shaders {
        let code = module::words_of(bytes)?;
        let mut module = Module::parse(&code)?;
        let mut specialization = Vec::new();
        for (name, value) in &desc.specialization {
            if let Some(number) = module.specialize(name, *value)? {
                specialization.retain(|&(earlier, _)| earlier != number);
                specialization.push((number, *value));
                specialized.push(name);
            }
        }
        for entry in &module.parsed.entry_points {
            let Some(Operand::LiteralString(name)) = entry.operands.get(2) else { continue };
            if desc.entry_points.is_empty() || desc.entry_points.contains(name) {
                let stage = reflect_entry(&module, entry, name)?;
                let specialization = specialization.clone();
                stages.push(Stage { code: code.clone(), specialization, ..stage });
            }
        }
    }
    for (name, _) in &desc.specialization {
        require!(specialized.contains(&name), "it has no specialization constant {name}");
    }
    for name in &desc.entry_points {
        let is_found = stages.iter().any(|stage| stage.entry.as_bytes() == name.as_bytes());
        require!(is_found, "it has no entry point {name:?}");
    }
    Ok(stages)
}

fn reflect_entry(module: &Module, entry: &Instruction, name: &str) -> Checked<Stage> {
    use vk::ShaderStageFlags as Flags;
    let stage = match entry.operands[0] {
        Operand::ExecutionModel(ExecutionModel::GLCompute) => Flags::COMPUTE,
        Operand::ExecutionModel(ExecutionModel::Vertex) => Flags::VERTEX,
        Operand::ExecutionModel(ExecutionModel::Fragment) => Flags::FRAGMENT,
        Operand::ExecutionModel(ExecutionModel::TaskEXT) => Flags::TASK_EXT,
        Operand::ExecutionModel(ExecutionModel::MeshEXT) => Flags::MESH_EXT,
        ref other => {
            return Err(format!(
                "entry point {name:?} is a {other} shader; a program holds compute, vertex, task, \
                 mesh and fragment shaders, so build that pipeline with ash"
            ));
        }
    };
    let function = id_at(entry, 1)?;
    let usage = Usage::of(module, function)?;
    let mut reflected = Stage {
        stage,
        entry: CString::new(name).map_err(|error| error.to_string())?,
        code: Vec::new(),
        specialization: Vec::new(),
        slots: Vec::new(),
        constants: Constants::default(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        group_size: group_size(module, function)?,
    };
    let variables = module.variables();
    let blocks = variables.iter().filter(|variable| variable.1 == StorageClass::PushConstant);
    let has_one_block = blocks.count() == 1;
    for (id, class, pointee) in variables {
        let is_listed = entry.operands[3..].contains(&Operand::IdRef(id));
        match class {
            StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer => {
                reflected.slots.push(slot(module, (id, class, pointee), &usage, stage)?);
            }
            StorageClass::PushConstant if usage.of_variable(id).is_some() => {
                reflected.constants = Constants { stages: stage, ..module.constants(pointee)? };
            }
            // An unused block only says what to expect. One of several is another entry point's.
            StorageClass::PushConstant if has_one_block => {
                reflected.constants = module.constants(pointee)?;
            }
            StorageClass::Input if is_listed => {
                let is_per_vertex = module.has(id, Decoration::PerVertexKHR);
                let ty = if is_per_vertex { module.element_of(pointee)? } else { pointee };
                module.add_varyings(id, ty, &mut reflected.inputs)?;
            }
            StorageClass::Output if is_listed => {
                let is_mesh = stage == Flags::MESH_EXT;
                let ty = if is_mesh { module.element_of(pointee)? } else { pointee };
                let first = reflected.outputs.len();
                module.add_varyings(id, ty, &mut reflected.outputs)?;
                let is_written = usage.of_variable(id).is_some_and(|used| used.writes)
                    || module.definition(id)?.operands.len() > 1;
                if stage == Flags::FRAGMENT && !is_written {
                    // It has no store and no initializer, so it gives nothing.
                    for output in &mut reflected.outputs[first..] {
                        output.components = 0..0;
                    }
                }
            }
            _ => {}
        }
    }
    Ok(reflected)
}

fn slot(
    module: &Module,
    (id, class, pointee): (u32, StorageClass, u32),
    usage: &Usage,
    stage: vk::ShaderStageFlags,
) -> Checked<Slot> {
    let (element, count) = module.array_of_bindings(pointee)?;
    let mut slot = Slot {
        names: module.names_of_binding(id, element),
        place: module.place_of(id),
        first_place: module.place_of(id),
        count,
        kind: module.kind_of(id, class, element)?,
        stages: vk::ShaderStageFlags::empty(),
        reads: false,
        writes: false,
        compares: false,
        samplers: Vec::new(),
    };
    if let Some(used) = usage.of_variable(id) {
        slot.stages = stage;
        // The code shows what is done, except where it is too indirect to follow; then the
        // qualifiers do. HLSL has no way to say `writeonly`.
        slot.reads = used.reads && !module.is_qualified(id, element, Decoration::NonReadable);
        slot.writes = used.writes
            && slot.kind.is_storage()
            && !module.is_qualified(id, element, Decoration::NonWritable);
        slot.compares = used.compares;
        slot.samplers = used.samplers.iter().map(|&sampler| module.place_of(sampler)).collect();
    }
    Ok(slot)
}

fn group_size(module: &Module, function: u32) -> Checked<[u32; 3]> {
    let mut size = [1; 3];
    for mode in &module.parsed.execution_modes {
        if id_at(mode, 0)? != function {
            continue;
        }
        for (axis, side) in size.iter_mut().enumerate() {
            match mode.operands[1] {
                Operand::ExecutionMode(ExecutionMode::LocalSize) => {
                    *side = word_at(mode, 2 + axis)?;
                }
                Operand::ExecutionMode(ExecutionMode::LocalSizeId) => {
                    *side = module.integer(id_at(mode, 2 + axis)?)?;
                }
                _ => {}
            }
        }
    }
    // A constant with this decoration overrides the execution modes.
    if let Some(id) = module.built_in(BuiltIn::WorkgroupSize) {
        let constant = module.definition(id)?;
        if matches!(constant.class.opcode, Op::ConstantComposite | Op::SpecConstantComposite) {
            for (axis, side) in size.iter_mut().enumerate() {
                *side = module.integer(id_at(constant, axis)?)?;
            }
        }
    }
    Ok(size)
}
