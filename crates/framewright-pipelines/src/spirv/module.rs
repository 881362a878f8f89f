//! A parsed module, indexed by identifier: its names, decorations and constants.

use std::collections::HashMap;

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, MAGIC_NUMBER, Op, StorageClass};

use crate::desc::{ConstantName, Scalar};
use crate::error::{Checked, require};
use crate::interface::Place;

const HEADER_WORDS: usize = 5;

/// An identifier, or a member of the structure with that identifier.
type Target = (u32, Option<u32>);

pub(super) struct Module {
    pub parsed: dr::Module,
    /// Whether assembling `parsed` gives code that does the same as the original.
    pub is_faithful: bool,
    /// The position of each type, constant and global variable.
    definitions: HashMap<u32, usize>,
    names: HashMap<Target, String>,
    decorations: HashMap<(Target, Decoration), Option<Operand>>,
    specialized: HashMap<u32, Scalar>,
}

/// The bytes need no alignment, and may be in either byte order.
pub(super) fn words_of(bytes: &[u8]) -> Checked<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks();
    let mut words: Vec<u32> = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
    if words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
        words = words.into_iter().map(u32::swap_bytes).collect();
    }
    require!(
        words.len() >= HEADER_WORDS && words[0] == MAGIC_NUMBER && rest.is_empty(),
        "its {} bytes are not SPIR-V; compile the shader for Vulkan first",
        bytes.len()
    );
    Ok(words)
}

pub(super) fn id_at(instruction: &Instruction, position: usize) -> Checked<u32> {
    let id = instruction.operands.get(position).and_then(Operand::id_ref_any);
    id.ok_or_else(|| malformed(instruction))
}

pub(super) fn word_at(instruction: &Instruction, position: usize) -> Checked<u32> {
    match instruction.operands.get(position) {
        Some(&Operand::LiteralBit32(word)) => Ok(word),
        Some(&Operand::LiteralBit64(word)) => Ok(word as u32),
        _ => Err(malformed(instruction)),
    }
}

pub(super) fn malformed(instruction: &Instruction) -> String {
    format!("its SPIR-V has an unexpected Op{}", instruction.class.opname)
}

/// Leaves out what `rspirv` can't parse and reflection does not need: source-level debug
/// information, and shuffles of specialization constants. Also says whether there were no shuffles.
fn parsable(code: &[u32]) -> Checked<(Vec<u32>, bool)> {
    const IMPORT: u32 = Op::ExtInstImport as u32;
    const EXTENDED: u32 = Op::ExtInst as u32;
    const EXTENDED_FORWARD: u32 = Op::ExtInstWithForwardRefsKHR as u32;
    const SPECIALIZED: u32 = Op::SpecConstantOp as u32;
    const SHUFFLE: u32 = Op::VectorShuffle as u32;
    const GROUP: u32 = Op::DecorationGroup as u32;
    const UNTYPED: u32 = Op::UntypedVariableKHR as u32;

    let (header, mut rest) = code.split_at(HEADER_WORDS);
    let mut kept = header.to_vec();
    let mut debug_sets = Vec::new();
    let mut is_faithful = true;
    while let Some(first) = rest.first() {
        let length = (first >> 16) as usize;
        let Some(words) = rest.split_off(..length).filter(|_| length > 0) else {
            return Err("its SPIR-V is cut short or damaged".into());
        };
        match (first & 0xffff, &words[1..]) {
            (IMPORT, [id, name @ ..]) => {
                if String::from_utf8_lossy(bytemuck::cast_slice(name)).contains("DebugInfo") {
                    debug_sets.push(*id);
                }
                kept.extend(words);
            }
            (EXTENDED | EXTENDED_FORWARD, [_, _, set, ..]) if debug_sets.contains(set) => {}
            (SPECIALIZED, &[ty, id, SHUFFLE, ..]) => {
                kept.extend([3 << 16 | Op::Undef as u32, ty, id]);
                is_faithful = false;
            }
            // These would hide a binding, or what is said of one, and leave an access undeclared.
            (GROUP, _) => {
                return Err(
                    "it has decoration groups; run `spirv-opt --flatten-decorations`".into()
                );
            }
            (UNTYPED, _) => return Err("it has untyped variables; compile it without them".into()),
            _ => kept.extend(words),
        }
    }
    Ok((kept, is_faithful))
}

/// `rspirv`'s own loader refuses `OpExecutionModeId`, by which SPIR-V 1.6 gives workgroup sizes.
#[derive(Default)]
struct Loader {
    inner: dr::Loader,
    modes: Vec<Instruction>,
}

impl Consumer for Loader {
    fn initialize(&mut self) -> ParseAction {
        self.inner.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.inner.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.inner.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode != Op::ExecutionModeId {
            return self.inner.consume_instruction(instruction);
        }
        self.modes.push(instruction);
        ParseAction::Continue
    }
}

impl Module {
    pub fn parse(code: &[u32]) -> Checked<Self> {
        let (words, is_faithful) = parsable(code)?;
        let mut loader = Loader::default();
        parse_words(words, &mut loader)
            .map_err(|error| format!("its SPIR-V can't be parsed: {error}"))?;
        let mut parsed = loader.inner.module();
        parsed.execution_modes.extend(loader.modes);

        let mut definitions = HashMap::new();
        for (position, instruction) in parsed.types_global_values.iter().enumerate() {
            let Some(id) = instruction.result_id else { continue };
            // With every use after its definition, walking a type or a constant always ends.
            // Pointers may be used earlier, and are never followed.
            require!(definitions.insert(id, position).is_none(), "its SPIR-V defines %{id} twice");
        }
        for (position, instruction) in parsed.types_global_values.iter().enumerate() {
            for id in instruction.operands.iter().filter_map(Operand::id_ref_any) {
                let later = definitions.get(&id).filter(|&&defined| defined >= position);
                let opcode = later.map(|&later| parsed.types_global_values[later].class.opcode);
                require!(
                    matches!(opcode, None | Some(Op::TypePointer)),
                    "its SPIR-V uses %{id} before defining it"
                );
            }
        }

        let mut names = HashMap::new();
        let mut decorations = HashMap::new();
        for instruction in parsed.debug_names.iter().chain(&parsed.annotations) {
            let (target, rest) = match &instruction.operands[..] {
                [Operand::IdRef(id), Operand::LiteralBit32(member), rest @ ..] => {
                    ((*id, Some(*member)), rest)
                }
                [Operand::IdRef(id), rest @ ..] => ((*id, None), rest),
                _ => continue,
            };
            match rest {
                [Operand::LiteralString(name)] if !name.is_empty() => {
                    names.insert(target, name.clone());
                }
                [Operand::Decoration(decoration), values @ ..] => {
                    decorations.insert((target, *decoration), values.first().cloned());
                }
                _ => {}
            }
        }
        let specialized = HashMap::new();
        Ok(Self { parsed, is_faithful, definitions, names, decorations, specialized })
    }

    pub fn definition(&self, id: u32) -> Checked<&Instruction> {
        let found = self.definitions.get(&id).map(|&at| &self.parsed.types_global_values[at]);
        found.ok_or_else(|| format!("its SPIR-V uses %{id} without defining it"))
    }

    /// Each global variable, with its storage class and the type that it points to.
    pub fn variables(&self) -> Vec<(u32, StorageClass, u32)> {
        let mut variables = Vec::new();
        for variable in &self.parsed.types_global_values {
            if variable.class.opcode == Op::Variable
                && let (Some(id), Some(ty)) = (variable.result_id, variable.result_type)
                && let Ok(pointer) = self.definition(ty)
                && let [Operand::StorageClass(class), Operand::IdRef(pointee)] =
                    pointer.operands[..]
            {
                variables.push((id, class, pointee));
            }
        }
        variables
    }

    pub fn name(&self, target: Target) -> Option<&str> {
        self.names.get(&target).map(String::as_str)
    }

    pub fn has(&self, id: u32, decoration: Decoration) -> bool {
        self.decorations.contains_key(&((id, None), decoration))
    }

    pub fn member_has(&self, id: u32, member: u32, decoration: Decoration) -> bool {
        self.decorations.contains_key(&((id, Some(member)), decoration))
    }

    /// The number that a decoration gives.
    pub fn number(&self, target: Target, decoration: Decoration) -> Option<u32> {
        match self.decorations.get(&(target, decoration))? {
            Some(Operand::LiteralBit32(number)) => Some(*number),
            _ => None,
        }
    }

    pub fn built_in(&self, wanted: BuiltIn) -> Option<u32> {
        let value = Some(Operand::BuiltIn(wanted));
        let mut ids = self.parsed.types_global_values.iter().filter_map(|found| found.result_id);
        ids.find(|&id| self.decorations.get(&((id, None), Decoration::BuiltIn)) == Some(&value))
    }

    pub fn place_of(&self, variable: u32) -> Place {
        let number = |decoration| self.number((variable, None), decoration).unwrap_or(0);
        Place { set: number(Decoration::DescriptorSet), binding: number(Decoration::Binding) }
    }

    /// Sets a specialization constant, and gives its `SpecId` if the module has it.
    pub fn specialize(&mut self, name: &ConstantName, value: Scalar) -> Checked<Option<u32>> {
        let mut found = None;
        for constant in &self.parsed.types_global_values {
            let (Some(id), Some(ty)) = (constant.result_id, constant.result_type) else { continue };
            let Some(number) = self.number((id, None), Decoration::SpecId) else { continue };
            let is_meant = match name {
                ConstantName::Name(name) => self.name((id, None)) == Some(name),
                ConstantName::Id(wanted) => number == *wanted,
            };
            if !is_meant {
                continue;
            }
            let ty = self.definition(ty)?;
            let (wanted, fits) = match ty.class.opcode {
                Op::TypeBool => ("a bool", matches!(value, Scalar::Bool(_))),
                _ if word_at(ty, 0)? != 32 => ("not of 32 bits, and can't be set", false),
                Op::TypeFloat => ("a float", matches!(value, Scalar::Float(_))),
                _ if word_at(ty, 1)? == 1 => ("an int", value.as_integer::<i32>().is_some()),
                _ => ("a uint", value.as_integer::<u32>().is_some()),
            };
            require!(fits, "specialization constant {name} is {wanted}, but was given {value:?}");
            found = Some(number);
        }
        if let Some(number) = found {
            self.specialized.insert(number, value);
        }
        Ok(found)
    }

    /// The value of an integer constant, once specialized.
    pub fn integer(&self, id: u32) -> Checked<u32> {
        let given = self.number((id, None), Decoration::SpecId);
        if let Some(value) = given.and_then(|number| self.specialized.get(&number)) {
            return Ok(value.bits());
        }
        let constant = self.definition(id)?;
        let Some(&Operand::LiteralSpecConstantOpInteger(operation)) = constant.operands.first()
        else {
            return word_at(constant, 0);
        };
        let operand = |position| self.integer(id_at(constant, position)?);
        let value = match operation {
            Op::IAdd => Some(operand(1)?.wrapping_add(operand(2)?)),
            Op::ISub => Some(operand(1)?.wrapping_sub(operand(2)?)),
            Op::IMul => Some(operand(1)?.wrapping_mul(operand(2)?)),
            Op::UDiv | Op::SDiv => operand(1)?.checked_div(operand(2)?),
            Op::ShiftLeftLogical => operand(1)?.checked_shl(operand(2)?),
            Op::ShiftRightLogical => operand(1)?.checked_shr(operand(2)?),
            _ => None,
        };
        value.ok_or_else(|| {
            format!("a size depends on {operation:?} of constants; give it a constant of its own")
        })
    }
}
