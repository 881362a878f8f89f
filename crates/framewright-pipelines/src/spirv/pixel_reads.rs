//! Fits a fragment shader's input attachments to the rendering scope that the plan gave its pass.
//!
//! Only a merged scope has input attachments. Elsewhere the shader is rewritten to fetch the texel
//! at the fragment's position from a sampled image, so that one shader serves both.

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ExecutionModel, Op, StorageClass};

use super::module::{Module, id_at, malformed};
use crate::error::{Checked, require};
use crate::interface::Place;

/// How one input attachment of a shader is served.
pub(crate) struct PixelRead {
    pub place: Place,
    /// Its input attachment index in the scope, or `None` where it is sampled.
    pub index: Option<u32>,
}

pub(crate) fn adapt_pixel_reads(code: &[u32], reads: &[PixelRead]) -> Checked<Vec<u32>> {
    let module = Module::parse(code)?;
    require!(module.is_faithful, "a shader with input attachments can't swizzle spec constants");
    let mut builder = Builder::new_from_module(module.parsed.clone());
    // By variable: the type of image that it now holds.
    let mut sampled = HashMap::new();
    for (variable, class, pointee) in module.variables() {
        let read = reads.iter().find(|read| read.place == module.place_of(variable));
        let is_input = module.has(variable, Decoration::InputAttachmentIndex);
        let Some(read) = read.filter(|_| is_input) else { continue };

        let decoration =
            [Operand::IdRef(variable), Operand::Decoration(Decoration::InputAttachmentIndex)];
        builder.module_mut().annotations.retain(|found| !found.operands.starts_with(&decoration));
        if let Some(index) = read.index {
            let index = [Operand::LiteralBit32(index)];
            builder.decorate(variable, Decoration::InputAttachmentIndex, index);
        } else {
            let image = sampled_type(&mut builder, module.definition(pointee)?)?;
            let pointer = builder.type_pointer(None, class, image);
            // It moves to the end, since it must follow its new type.
            let globals = &mut builder.module_mut().types_global_values;
            globals.retain(|found| found.result_id != Some(variable));
            builder.variable(pointer, Some(variable), class, None);
            sampled.insert(variable, image);
        }
    }
    if !sampled.is_empty() {
        fetch_at_fragment(&mut builder, &module, &sampled)?;
        drop_unused_input_attachments(builder.module_mut());
    }
    Ok(builder.module().assemble())
}

/// Removes all trace of input attachments, if no code reads one. Without local reads, a shader must
/// not even have the capability (VkGraphicsPipelineCreateInfo-renderPass-06061).
fn drop_unused_input_attachments(module: &mut rspirv::dr::Module) {
    let mentions = |instruction: &Instruction, ids: &[u32]| {
        let operands = instruction.operands.iter().filter_map(Operand::id_ref_any);
        operands.chain(instruction.result_type).any(|id| ids.contains(&id))
    };
    // Their image types, and all that is made from those. Each follows what it is made from.
    let mut ids = Vec::new();
    for global in &module.types_global_values {
        if global.operands.contains(&Operand::Dim(Dim::DimSubpassData)) || mentions(global, &ids) {
            ids.extend(global.result_id);
        }
    }
    let mut code = module.functions.iter().flat_map(|function| function.all_inst_iter());
    if code.any(|instruction| mentions(instruction, &ids)) {
        return;
    }
    module
        .types_global_values
        .retain(|global| !global.result_id.is_some_and(|id| ids.contains(&id)));
    module.debug_names.retain(|name| !mentions(name, &ids));
    module.annotations.retain(|annotation| !mentions(annotation, &ids));
    for entry in &mut module.entry_points {
        entry.operands.retain(|operand| !operand.id_ref_any().is_some_and(|id| ids.contains(&id)));
    }
    let capability = [Operand::Capability(Capability::InputAttachment)];
    module.capabilities.retain(|declared| declared.operands != capability);
}

/// The sampled 2D image with the same texels as an input attachment.
fn sampled_type(builder: &mut Builder, input: &Instruction) -> Checked<u32> {
    use Operand::{IdRef, ImageFormat, LiteralBit32};
    let [IdRef(texel), _, _, _, LiteralBit32(multisampled), _, ImageFormat(format), ..] =
        input.operands[..]
    else {
        return Err(malformed(input));
    };
    Ok(builder.type_image(texel, Dim::Dim2D, 0, 0, multisampled, 1, format, None))
}

/// The variable of `gl_FragCoord`, which is added if there is none, and put in the interface.
fn fragment_position(builder: &mut Builder, module: &Module, vec4: u32) -> u32 {
    let variable = module.built_in(BuiltIn::FragCoord).unwrap_or_else(|| {
        let pointer = builder.type_pointer(None, StorageClass::Input, vec4);
        let variable = builder.variable(pointer, None, StorageClass::Input, None);
        builder.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::FragCoord)]);
        variable
    });
    for entry in &mut builder.module_mut().entry_points {
        let is_fragment = entry.operands[0] == Operand::ExecutionModel(ExecutionModel::Fragment);
        if is_fragment && !entry.operands.contains(&Operand::IdRef(variable)) {
            entry.operands.push(Operand::IdRef(variable));
        }
    }
    variable
}

/// Turns each read of the variables into a fetch at `ivec2(gl_FragCoord.xy)`.
fn fetch_at_fragment(
    builder: &mut Builder,
    module: &Module,
    sampled: &HashMap<u32, u32>,
) -> Checked {
    use Operand::{IdRef, LiteralBit32};
    let float = builder.type_float(32, None);
    let int = builder.type_int(32, 1);
    let vec4 = builder.type_vector(float, 4);
    let vec2 = builder.type_vector(float, 2);
    let ivec2 = builder.type_vector(int, 2);
    let position = fragment_position(builder, module, vec4);

    let mut functions = std::mem::take(&mut builder.module_mut().functions);
    let mut loaded = Vec::new();
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            let mut ids = instruction.operands.iter().filter_map(Operand::id_ref_any);
            if ids.any(|id| sampled.contains_key(&id) || loaded.contains(&id)) {
                let source = id_at(&instruction, 0)?;
                if instruction.class.opcode == Op::Load {
                    instruction.result_type = sampled.get(&source).copied();
                    loaded.extend(instruction.result_id);
                } else {
                    require!(
                        instruction.class.opcode == Op::ImageRead,
                        "it passes an input attachment around; read it where it is named"
                    );
                    let mut add = |opcode, ty, operands| {
                        let id = builder.id();
                        let added = Instruction::new(opcode, Some(ty), Some(id), operands);
                        block.instructions.push(added);
                        IdRef(id)
                    };
                    let xyzw = add(Op::Load, vec4, vec![IdRef(position)]);
                    let x_and_y = vec![xyzw.clone(), xyzw, LiteralBit32(0), LiteralBit32(1)];
                    let xy = add(Op::VectorShuffle, vec2, x_and_y);
                    let mut operands = instruction.operands;
                    operands[1] = add(Op::ConvertFToS, ivec2, vec![xy]);
                    let Instruction { result_type, result_id, .. } = instruction;
                    instruction =
                        Instruction::new(Op::ImageFetch, result_type, result_id, operands);
                }
            }
            block.instructions.push(instruction);
        }
    }
    builder.module_mut().functions = functions;
    Ok(())
}
