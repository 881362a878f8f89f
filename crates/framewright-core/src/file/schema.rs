//! The entries of a frame file, field by field.

use serde::{Deserialize, Serialize};

use super::{ClearNumber, UseKind, is_default, words};
use crate::*;

/// Image or buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResourceKind {
    /// Texels.
    #[default]
    Image,
    /// Bytes.
    Buffer,
}

/// Where a resource comes from and where it goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileLife {
    /// Lives in the heap, for part of the frame.
    #[default]
    Transient,
    /// The engine's own object, valid at the start. Its last contents are a result.
    Imported,
    /// The engine's own object, undefined at the start. Its last contents are a result.
    Output,
    /// Made for this frame outside the heap, and handed over afterwards.
    Exported,
    /// Valid at the start, and its final state is the next frame's entry state.
    Tracked,
    /// As `tracked`, and all its parts that have no exit state end in one layout on one queue.
    Streamed,
}

/// An image or a buffer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a resource: an object with `name` and `kind`")]
pub struct FileResource {
    /// Unique among the resources.
    pub name: String,
    /// Image or buffer.
    pub kind: ResourceKind,
    /// A buffer's bytes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Option<u64>,
    /// An image's format.
    #[serde(default, skip_serializing_if = "is_default")]
    pub format: Option<Format>,
    /// An image's size at mip 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extent: Option<Extent>,
    /// 1, 2 or 3; if absent, 3 for an extent with several slices and otherwise 2.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dimensions: Option<u32>,
    /// Mip levels; 1 if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mips: Option<u32>,
    /// Array layers; 1 if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layers: Option<u32>,
    /// Samples a texel; 1 if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub samples: Option<u32>,
    /// Where it comes from and where it goes.
    #[serde(default)]
    pub life: FileLife,
    /// All the usage of an existing image, or usage to add to that of a new one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image_usage: Option<ImageUsage>,
    /// The same for its create flags.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image_flags: Option<ImageFlags>,
    /// The same for a buffer's usage.
    #[serde(default, skip_serializing_if = "is_default")]
    pub buffer_usage: Option<BufferUsage>,
    /// See [`Resource::extension`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub extension: u64,
    /// See [`Traits::concurrent`]. If absent, an import has it when passes for several queues only
    /// read it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub concurrent: Option<bool>,
    /// See [`Traits::never_alias`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub never_alias: bool,
    /// See [`Traits::gated`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub gated: bool,
    /// See [`Traits::optional`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// See [`Traits::host_visible`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub host_visible: bool,
    /// See [`Traits::lazy`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub lazy: bool,
    /// A label that it shares with the rest of its [cullable](Graph::cullable) set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cullable: Option<String>,
    /// The name of the next newer member of its [history](Graph::previous_of).
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous_of: Option<String>,
    /// Its states before the frame. If absent, valid contents lie idle in the layout of their first
    /// use.
    #[serde(default, skip_serializing_if = "is_default")]
    pub enters: Option<Vec<FileState>>,
    /// The states in which the frame must leave it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exits: Vec<FileState>,
    /// What it needed on a real device.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Option<FileMemory>,
}

/// The state of part of a resource before or after the frame. See [`State`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a state: an object")]
pub struct FileState {
    /// The first mip and the count; all if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mips: Option<[u32; 2]>,
    /// The first layer and the count; all if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layers: Option<[u32; 2]>,
    /// The first byte and the count; all if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes: Option<[u64; 2]>,
    /// An image's layout.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layout: Layout,
    /// The stages of the last or the next accesses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stages: Stages,
    /// Those accesses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: Accesses,
    /// Their queue.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queue: Queue,
    /// Other queues that read the contents too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub also_read_on: Vec<Queue>,
    /// The family of a queue outside the frame that owns it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub foreign_family: Option<u32>,
    /// The contents don't matter.
    #[serde(default, skip_serializing_if = "is_default")]
    pub discarded: bool,
    /// For an exit, the first pass that may not use this part any more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub closed_from: Option<String>,
}

/// The memory that an object needs. See [`MemoryNeeds`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `size`, `alignment` and `memory_types`")]
pub struct FileMemory {
    /// Bytes.
    pub size: u64,
    /// What its offset must be a multiple of.
    pub alignment: u64,
    /// A bit for each memory type in which it can lie.
    pub memory_types: u32,
    /// It must have a block to itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dedicated: bool,
}

impl From<FileMemory> for MemoryNeeds {
    fn from(FileMemory { size, alignment, memory_types, dedicated }: FileMemory) -> Self {
        Self { size, alignment, memory_types, dedicated }
    }
}

impl From<MemoryNeeds> for FileMemory {
    fn from(MemoryNeeds { size, alignment, memory_types, dedicated }: MemoryNeeds) -> Self {
        Self { size, alignment, memory_types, dedicated }
    }
}

/// A render area.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a render area: an object with `size` and `outside`")]
pub struct FileArea {
    /// The left and top edges.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: [u32; 2],
    /// The width and height.
    pub size: [u32; 2],
    /// What becomes of the pixels outside it.
    pub outside: Outside,
}

/// A pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a pass: an object with `name` and `uses`")]
pub struct FilePass {
    /// Unique among the passes.
    pub name: String,
    /// What it records; inferred from its uses if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Option<PassKind>,
    /// The queue on which it may run.
    #[serde(default)]
    pub queue: Queue,
    /// See [`Pass::side_effects`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub side_effects: bool,
    /// See [`Pass::adaptable`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub adaptable: bool,
    /// See [`Pass::multiview`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub multiview: bool,
    /// See [`Pass::never_merge`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub never_merge: bool,
    /// See [`Pass::whole_mips`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole_mips: bool,
    /// See [`Pass::if_undefined`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub if_undefined: bool,
    /// See [`Pass::contents`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub contents: Contents,
    /// See [`Pass::extended`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub extended: bool,
    /// The output locations that have no colour attachment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub color_gaps: Vec<u32>,
    /// The index of its render area.
    #[serde(default, skip_serializing_if = "is_default")]
    pub area: Option<usize>,
    /// The GPU time by which its queue is chosen automatically; that of `gpu` if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected_ns: Option<u64>,
    /// When it ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gpu: Option<FileTiming>,
    /// What it touches.
    #[serde(default, deserialize_with = "words::at_most::<_, _, { limits::USES }>")]
    pub uses: Vec<FileUse>,
}

/// When a pass ran on the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `start_ns` and `end_ns`")]
pub struct FileTiming {
    /// Where it ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub queue: Queue,
    /// When it began, in nanoseconds.
    pub start_ns: u64,
    /// When it ended.
    pub end_ns: u64,
}

/// One use of one resource by one pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a use: an object with `resource` and `as`")]
pub struct FileUse {
    /// The resource's name.
    pub resource: String,
    /// How it is used.
    #[serde(rename = "as")]
    pub kind: UseKind,
    /// What it does to the contents, where `as` has no word for that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effect: Option<Effect>,
    /// Its stages; those of the pass's kind if absent.
    #[serde(default, skip_serializing_if = "is_default", with = "words::stage")]
    pub stage: Option<Stages>,
    /// The first mip and the count; all if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mips: Option<[u32; 2]>,
    /// The first layer and the count; all if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layers: Option<[u32; 2]>,
    /// The first byte and the count; all if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes: Option<[u64; 2]>,
    /// Only these aspects.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aspects: Aspects,
    /// How its view shows the layers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub view: ViewKind,
    /// The format of its view.
    #[serde(default, skip_serializing_if = "is_default")]
    pub view_format: Option<Format>,
    /// What red, green, blue and alpha show: four of `r`, `g`, `b`, `a`, `0` and `1`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub swizzle: Option<String>,
    /// The plane that its view shows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plane: Option<u32>,
    /// The pixels that each texel of a shading-rate attachment covers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub texel_size: Option<[u32; 2]>,
    /// The index of the area that a transfer keeps within.
    #[serde(default, skip_serializing_if = "is_default")]
    pub area: Option<usize>,
    /// What an attachment is cleared to: a colour, or depth, stencil and two zeros.
    #[serde(default, skip_serializing_if = "is_default")]
    pub clear: Option<[ClearNumber; 4]>,
    /// The multisampled source of a resolve.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// How a resolve makes one sample of several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resolve_mode: ResolveMode,
    /// Accesses in Vulkan's own terms.
    #[serde(default, skip_serializing_if = "is_default")]
    pub raw: Option<FileRaw>,
    /// Waives the check that the contents are defined.
    #[serde(default, skip_serializing_if = "is_default")]
    pub maybe_undefined: bool,
    /// See [`Access::unordered`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub unordered: bool,
    /// The first pass whose writes it must not see.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pinned_before: Option<String>,
}

/// What a raw use does. See [`RawAccess`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `stages` and `access`")]
pub struct FileRaw {
    /// The stages of its first accesses.
    pub stages: Stages,
    /// Its first accesses.
    pub access: Accesses,
    /// The layout in which it finds an image.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layout: Layout,
    /// The stages of its last accesses, if they differ.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_stages: Option<Stages>,
    /// Its last accesses, if they differ.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_access: Option<Accesses>,
    /// The layout in which it leaves the image, if that differs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_layout: Option<Layout>,
}
