//! What an entry point, with all that it calls, does to each global variable.
//!
//! Pointers and images are followed from the variable that they come from. Any instruction that is
//! not known here counts as reading and writing what it is given, so the result errs on the safe
//! side.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};

use super::module::{Module, id_at};
use crate::error::{Checked, require};

#[derive(Default)]
pub(super) struct Used {
    pub reads: bool,
    pub writes: bool,
    /// It is the image or the sampler of a depth comparison.
    pub compares: bool,
    /// The separate samplers that an image is sampled with.
    pub samplers: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Usage {
    variables: HashMap<u32, Used>,
    /// The variables that each pointer, image or sampler comes from. An image comes first.
    origins: HashMap<u32, Vec<u32>>,
    /// The variables that hold images, samplers or structures, so that a load reads no memory.
    opaque: HashSet<u32>,
    /// Functions, with the origins of their arguments.
    followed: HashSet<(u32, Vec<Vec<u32>>)>,
}

fn function(module: &Module, id: u32) -> Checked<&Function> {
    let found = module.parsed.functions.iter().find(|found| found.def_id() == Some(id));
    found.ok_or_else(|| "its SPIR-V lacks a function; it may be cut short".into())
}

impl Usage {
    pub fn of(module: &Module, entry_function: u32) -> Checked<Self> {
        let mut usage = Self::default();
        for (id, class, _) in module.variables() {
            usage.origins.insert(id, vec![id]);
            if class == StorageClass::UniformConstant {
                usage.opaque.insert(id);
            }
        }
        usage.walk(module, entry_function, &mut Vec::new())?;
        Ok(usage)
    }

    /// Follows a function whose parameters have their origins. `callers` lead to it.
    fn walk(&mut self, module: &Module, id: u32, callers: &mut Vec<u32>) -> Checked {
        require!(!callers.contains(&id), "it is recursive, which Vulkan does not allow");
        callers.push(id);
        let blocks = &function(module, id)?.blocks;
        let instructions = || blocks.iter().flat_map(|block| &block.instructions);
        for instruction in instructions() {
            match instruction.class.opcode {
                Op::FunctionCall => self.call(module, instruction, callers)?,
                _ => self.follow(instruction),
            }
        }
        // An OpPhi can name a value that is defined after it.
        for phi in instructions().filter(|found| found.class.opcode == Op::Phi) {
            self.follow(phi);
        }
        callers.pop();
        Ok(())
    }

    /// A function is followed once for each set of variables that it is called with.
    fn call(&mut self, module: &Module, call: &Instruction, callers: &mut Vec<u32>) -> Checked {
        let callee = id_at(call, 0)?;
        let mut arguments = Vec::new();
        for (position, parameter) in function(module, callee)?.parameters.iter().enumerate() {
            let origins =
                self.origins.get(&id_at(call, 1 + position)?).cloned().unwrap_or_default();
            for &variable in &origins {
                self.variables.entry(variable).or_default();
            }
            self.origins.extend(parameter.result_id.map(|id| (id, origins.clone())));
            arguments.push(origins);
        }
        if self.followed.insert((callee, arguments)) {
            self.walk(module, callee, callers)?;
        }
        Ok(())
    }

    /// Gives `None` unless the entry point uses the variable, in Vulkan's sense of static use.
    pub fn of_variable(&self, id: u32) -> Option<&Used> {
        self.variables.get(&id)
    }

    fn follow(&mut self, instruction: &Instruction) {
        let opcode = instruction.class.opcode;
        let mut passed_on = Vec::new();
        for (position, operand) in instruction.operands.iter().enumerate() {
            let &Operand::IdRef(id) = operand else { continue };
            for &variable in self.origins.get(&id).into_iter().flatten() {
                let used = self.variables.entry(variable).or_default();
                match opcode {
                    Op::Load if self.opaque.contains(&variable) => passed_on.push(variable),
                    Op::AccessChain
                    | Op::InBoundsAccessChain
                    | Op::CopyObject
                    | Op::ImageTexelPointer
                    | Op::SampledImage
                    | Op::Image => passed_on.push(variable),
                    Op::ArrayLength
                    | Op::ImageQuerySize
                    | Op::ImageQuerySizeLod
                    | Op::ImageQueryLevels
                    | Op::ImageQuerySamples => {}
                    Op::Store | Op::CopyMemory | Op::ImageWrite if position == 0 => {
                        used.writes = true;
                    }
                    Op::Load
                    | Op::CopyMemory
                    | Op::AtomicLoad
                    | Op::ImageRead
                    | Op::ImageSparseRead => used.reads = true,
                    _ => {
                        used.reads = true;
                        used.writes = true;
                        used.compares |= instruction.class.opname.contains("Dref");
                    }
                }
            }
        }
        if let (Op::SampledImage, &[image, sampler]) = (opcode, &passed_on[..]) {
            self.variables.entry(image).or_default().samplers.push(sampler);
        }
        if let Some(result) = instruction.result_id {
            self.origins.insert(result, passed_on);
        }
    }
}
