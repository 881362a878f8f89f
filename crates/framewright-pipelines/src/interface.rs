//! What all the stages of a program need from a pass.

use std::fmt;
use std::ops::Range;

use framewright_vulkan::ash::vk;
use framewright_vulkan::framewright_core::{Format, FormatClass};
use framewright_vulkan::{Stages, ToVulkan};

use crate::desc::ProgramDesc;
use crate::error::{Checked, require};
use crate::spirv::Stage;

/// Where a binding lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub set: u32,
    pub binding: u32,
}

/// What a shader sees in a texel or an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Numeric {
    Float,
    Int,
    Uint,
}

impl Numeric {
    /// For a colour format or a depth format.
    #[inline]
    pub fn of(format: vk::Format) -> Self {
        match Format::from_vk(format).class() {
            FormatClass::Sint => Self::Int,
            FormatClass::Uint => Self::Uint,
            _ => Self::Float,
        }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float => "floats",
            Self::Int => "signed integers",
            Self::Uint => "unsigned integers",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageType {
    pub view: vk::ImageViewType,
    pub numeric: Numeric,
    pub is_multisampled: bool,
    /// `UNDEFINED` unless it is a storage image whose format the shader names.
    pub format: vk::Format,
}

/// What a binding holds. A buffer's `bytes` leave out a last array of open length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Sampler,
    Sampled(ImageType),
    Combined(ImageType),
    StorageImage(ImageType),
    PixelRead {
        image: ImageType,
        index: u32,
    },
    Uniform {
        bytes: u64,
    },
    Storage {
        bytes: u64,
    },
    Structure,
    /// What only a set of the engine's own can hold.
    Other(&'static str),
}

impl Kind {
    pub fn is_storage(self) -> bool {
        matches!(self, Self::StorageImage(_) | Self::Storage { .. })
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Sampler => "a sampler",
            Self::Sampled(_) => "an image without a sampler",
            Self::Combined(_) => "an image with a sampler",
            Self::StorageImage(_) => "a storage image",
            Self::PixelRead { .. } => "an input attachment",
            Self::Uniform { .. } => "a uniform buffer",
            Self::Storage { .. } => "a storage buffer",
            Self::Structure => "an acceleration structure",
            Self::Other(words) => words,
        }
    }

    /// The kind that serves both, where they are buffers of different sizes or are the same.
    fn joined(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Uniform { bytes: a }, Self::Uniform { bytes: b }) => {
                Some(Self::Uniform { bytes: a.max(b) })
            }
            (Self::Storage { bytes: a }, Self::Storage { bytes: b }) => {
                Some(Self::Storage { bytes: a.max(b) })
            }
            _ => (self == other).then_some(self),
        }
    }
}

/// One binding of a program.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    /// Empty in stripped code.
    pub names: Vec<String>,
    pub place: Place,
    /// Its place in the program as that was loaded, by which passes name it.
    pub first_place: Place,
    /// The number of descriptors, or 0 for an array of open length.
    pub count: u32,
    pub kind: Kind,
    /// The stages that use it.
    pub stages: vk::ShaderStageFlags,
    pub reads: bool,
    pub writes: bool,
    pub compares: bool,
    /// The separate samplers that an image is sampled with.
    pub samplers: Vec<Place>,
}

impl Slot {
    #[inline]
    pub fn is_used(&self) -> bool {
        !self.stages.is_empty()
    }

    #[inline]
    pub fn pipeline_stages(&self) -> Stages {
        use vk::ShaderStageFlags as Shader;
        let pairs = [
            (Shader::COMPUTE, Stages::COMPUTE_SHADER),
            (Shader::VERTEX, Stages::VERTEX_SHADER),
            (Shader::FRAGMENT, Stages::FRAGMENT_SHADER),
            (Shader::TASK_EXT, Stages::TASK_SHADER_EXT),
            (Shader::MESH_EXT, Stages::MESH_SHADER_EXT),
        ];
        let mut stages = Stages::empty();
        for (shader, stage) in pairs {
            if self.stages.contains(shader) {
                stages |= stage;
            }
        }
        stages
    }

    /// Whether a pass would name the two in the same way.
    fn is_called_as(&self, other: &Self) -> bool {
        let is_unnamed = self.names.is_empty() || other.names.is_empty();
        self.names.iter().any(|name| other.names.contains(name))
            || (is_unnamed && self.place == other.place)
    }

    fn add_names(&mut self, names: &[String]) {
        for name in names {
            if !self.names.contains(name) {
                self.names.push(name.clone());
            }
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.names.first() {
            Some(name) => write!(f, "{name:?}"),
            None => write!(f, "({}, {})", self.place.set, self.place.binding),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub name: String,
    pub bytes: Range<u64>,
}

/// The push constants. They have a size, and no stages, where they are declared but not used.
#[derive(Clone, Debug, Default)]
pub(crate) struct Constants {
    pub bytes: usize,
    /// With the padding that the block's alignment would put at its end.
    pub padded_bytes: usize,
    pub members: Vec<Member>,
    pub stages: vk::ShaderStageFlags,
}

/// One location of a stage's inputs or outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Varying {
    pub location: u32,
    pub components: Range<u32>,
    pub numeric: Numeric,
    pub scalar_bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Interface {
    pub stages: vk::ShaderStageFlags,
    /// The bindings outside the engine's sets. Used ones come first in a program as it was loaded,
    /// and each keeps its position through replacements.
    pub slots: Vec<Slot>,
    /// A bit for each of the engine's sets that is used.
    pub engine_sets: u32,
    pub constants: Constants,
    pub attributes: Vec<Varying>,
    pub colors: Vec<Varying>,
    /// That of the compute shader.
    pub group_size: [u32; 3],
}

/// Sets are bits of a word.
pub(crate) const MOST_SETS: u32 = u32::BITS;

impl Interface {
    pub fn of(stages: &[Stage], desc: &ProgramDesc) -> Checked<Self> {
        let mut interface = Self::default();
        for stage in stages {
            require!(
                !interface.stages.contains(stage.stage),
                "it has two {:?} shaders; choose one with `ProgramDesc::entry_point`",
                stage.stage
            );
            interface.stages |= stage.stage;
            interface.add_constants(&stage.constants);
            match stage.stage {
                vk::ShaderStageFlags::COMPUTE => interface.group_size = stage.group_size,
                vk::ShaderStageFlags::VERTEX => interface.attributes = stage.inputs.clone(),
                vk::ShaderStageFlags::FRAGMENT => interface.colors = stage.outputs.clone(),
                _ => {}
            }
        }
        interface.check_stages(stages)?;

        let mut slots: Vec<&Slot> = stages.iter().flat_map(|stage| &stage.slots).collect();
        slots.sort_by_key(|slot| (!slot.is_used(), slot.place));
        for slot in slots {
            let set = slot.place.set;
            require!(set < MOST_SETS, "binding {slot} is in set {set}, which no device has");
            if desc.layout_of_set(set).is_none() {
                interface.add_slot(slot).map_err(|why| format!("binding {slot} {why}"))?;
            } else if slot.is_used() {
                interface.engine_sets |= 1 << set;
            }
        }
        Ok(interface)
    }

    fn check_stages(&self, stages: &[Stage]) -> Checked {
        use vk::ShaderStageFlags as Flags;
        let geometry = self.stages & !Flags::FRAGMENT;
        require!(
            self.stages == Flags::COMPUTE
                || [Flags::VERTEX, Flags::MESH_EXT, Flags::TASK_EXT | Flags::MESH_EXT]
                    .contains(&geometry),
            "it has the stages [{:?}], but needs a compute shader alone, a vertex shader or a mesh \
             shader; add what is missing, or choose with `ProgramDesc::entry_point`",
            self.stages
        );
        let stage_of = |flags: Flags| stages.iter().find(|stage| flags.contains(stage.stage));
        if let Some(fragment) = stage_of(Flags::FRAGMENT)
            && let Some(before) = stage_of(Flags::VERTEX | Flags::MESH_EXT)
        {
            for input in &fragment.inputs {
                let Varying { location, numeric, .. } = *input;
                let feeds = |output: &Varying| {
                    (output.location, output.numeric) == (location, numeric)
                        && output.components.start <= input.components.start
                        && output.components.end >= input.components.end
                };
                require!(
                    before.outputs.iter().any(feeds),
                    "its fragment shader takes {} {numeric} at location {location}, which the \
                     stage before does not give",
                    input.components.len()
                );
            }
        }
        Ok(())
    }

    fn add_constants(&mut self, added: &Constants) {
        let own = &mut self.constants;
        own.bytes = own.bytes.max(added.bytes);
        own.padded_bytes = own.padded_bytes.max(added.padded_bytes);
        own.stages |= added.stages;
        for member in &added.members {
            if !own.members.contains(member) {
                own.members.push(member.clone());
            }
        }
    }

    /// Used slots must be added first.
    fn add_slot(&mut self, slot: &Slot) -> Checked {
        let same_place = self.slots.iter().position(|own| own.place == slot.place);
        let same_name = self.slots.iter().position(|own| own.is_called_as(slot));
        if !slot.is_used() {
            // It may belong to another entry point. A pass may still name it, to no effect.
            if same_name.is_none() {
                self.slots.push(slot.clone());
            }
            return Ok(());
        }

        let in_own_set = "put it in a set of your own, with `ProgramDesc::engine_set`";
        require!(slot.count > 0, "is an array of open length; give it one, or {in_own_set}");
        require!(!matches!(slot.kind, Kind::Other(_)), "is {}; {in_own_set}", slot.kind.words());
        require!(
            slot.count == 1 || !matches!(slot.kind, Kind::PixelRead { .. }),
            "is an array of input attachments; declare them one by one"
        );
        require!(
            same_name.is_none() || same_name == same_place,
            "is the name of two bindings; rename one, or give them the same number"
        );
        let Some(own) = same_place.map(|position| &mut self.slots[position]) else {
            self.slots.push(slot.clone());
            return Ok(());
        };
        let kind = own.kind.joined(slot.kind).filter(|_| own.count == slot.count);
        own.kind = kind.ok_or_else(|| format!("has the number of {own}, but another type"))?;
        own.add_names(&slot.names);
        own.stages |= slot.stages;
        own.reads |= slot.reads;
        own.writes |= slot.writes;
        own.compares |= slot.compares;
        own.samplers.extend(&slot.samplers);
        Ok(())
    }

    pub fn is_compute(&self) -> bool {
        self.stages == vk::ShaderStageFlags::COMPUTE
    }

    /// The channels that the fragment shader gives at an output location.
    pub fn channels_of(&self, location: u32) -> vk::ColorComponentFlags {
        let mut channels = vk::ColorComponentFlags::empty();
        for output in self.colors.iter().filter(|output| output.location == location) {
            for component in output.components.clone().filter(|&component| component < 4) {
                channels |= vk::ColorComponentFlags::from_raw(1 << component);
            }
        }
        channels
    }

    /// The positions of the used input attachments, in the order in which a pass declares them.
    pub fn pixel_reads(&self) -> Vec<usize> {
        let mut reads = Vec::new();
        for (position, slot) in self.slots.iter().enumerate() {
            if let (Kind::PixelRead { index, .. }, true) = (slot.kind, slot.is_used()) {
                reads.push((index, position));
            }
        }
        reads.sort_unstable();
        reads.into_iter().map(|(_, position)| position).collect()
    }

    /// Checks that the code which declares passes for `original` can do so for this too, and puts
    /// the slots in the same order. `is_bound` says whether that code binds a slot of the original.
    pub fn fitted_to(mut self, original: &Self, is_bound: impl Fn(usize) -> bool) -> Checked<Self> {
        let geometry = !vk::ShaderStageFlags::FRAGMENT;
        require!(
            self.stages & geometry == original.stages & geometry,
            "the replacement has the stages [{:?}], and the program has [{:?}]",
            self.stages,
            original.stages
        );
        let mut left = std::mem::take(&mut self.slots);
        for (position, old) in original.slots.iter().enumerate() {
            let found = left.iter().position(|new| new.is_used() && new.is_called_as(old));
            let Some(mut new) = found.map(|found| left.remove(found)) else {
                require!(!old.writes, "the replacement does not write binding {old}");
                self.slots.push(Slot { stages: vk::ShaderStageFlags::empty(), ..old.clone() });
                continue;
            };
            require!(
                old.is_used() || is_bound(position),
                "the replacement uses binding {new}, which no pass has bound"
            );
            require!(new.writes || !old.writes, "the replacement does not write binding {old}");
            require!(
                new.kind.joined(old.kind) == Some(old.kind)
                    && new.count == old.count
                    && (new.compares == old.compares || !old.is_used()),
                "the replacement gives binding {new} another type or a larger size"
            );
            new.add_names(&old.names);
            new.first_place = old.first_place;
            self.slots.push(new);
        }
        if let Some(new) = left.iter().find(|new| new.is_used()) {
            return Err(format!("the replacement has a new binding {new}, which no pass binds"));
        }

        // A pass need not give what the original did not use.
        let new_sets = self.engine_sets & !original.engine_sets;
        require!(
            new_sets == 0,
            "the replacement uses set {}, which the program as it was loaded did not",
            new_sets.trailing_zeros()
        );
        let (new, old) = (&self.constants, &original.constants);
        require!(
            new.stages.is_empty() || !old.stages.is_empty(),
            "the replacement uses push constants, which the program as it was loaded did not"
        );
        require!(
            new.stages.is_empty() || new.bytes == old.bytes,
            "the replacement has {} bytes of push constants, and passes give {}",
            new.bytes,
            old.bytes
        );
        for member in new.members.iter().filter(|member| !member.name.is_empty()) {
            let was_named = old.members.iter().any(|old| old.name == member.name);
            require!(
                new.stages.is_empty() || !was_named || old.members.contains(member),
                "the replacement moves push constant {:?}, which passes give in its old place",
                member.name
            );
        }
        self.constants = Constants { stages: new.stages, ..old.clone() };
        let outputs = |interface: &Self| {
            let mut outputs = interface.colors.clone();
            outputs.sort_by_key(|color| color.location);
            outputs.iter().map(|color| (color.location, color.numeric)).collect::<Vec<_>>()
        };
        require!(outputs(&self) == outputs(original), "the replacement has other colour outputs");
        Ok(self)
    }

    /// Whether this can run in a pass that was declared for `older`, of the same program.
    pub fn is_served_by(&self, older: &Self) -> bool {
        let is_served = |(new, old): (&Slot, &Slot)| {
            // Input attachments are numbered by their order in the pass.
            let may_be_dropped = !old.is_used() || !matches!(old.kind, Kind::PixelRead { .. });
            (!new.is_used() && may_be_dropped)
                || (new.is_used()
                    && old.stages.contains(new.stages)
                    && new.place.set == old.place.set
                    && new.compares == old.compares
                    && (old.reads || !new.reads)
                    && (old.writes || !new.writes))
        };
        self.slots.iter().zip(&older.slots).all(is_served)
            && self.engine_sets & !older.engine_sets == 0
            && (self.constants.stages.is_empty() || !older.constants.stages.is_empty())
    }
}
