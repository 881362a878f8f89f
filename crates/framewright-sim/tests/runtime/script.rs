//! A frame as plain data, from which both the declaration and the oracle are made.

use std::ops::Range;

use ash::vk::{self, BufferUsageFlags as B, ImageUsageFlags as I};
use framewright_vulkan::framewright_core::{Format, PassKind};
use framewright_vulkan::*;

use crate::ways::Way;

pub const COLOR: vk::Format = vk::Format::R8G8B8A8_UNORM;
/// From after Vulkan 1.0.
pub const NEWER_COLOR: vk::Format = vk::Format::A4R4G4B4_UNORM_PACK16;
pub const DEPTH: vk::Format = vk::Format::D32_SFLOAT;
pub const DEPTH_STENCIL: vk::Format = vk::Format::D24_UNORM_S8_UINT;
pub const SCREEN: vk::Format = vk::Format::B8G8R8A8_SRGB;
/// Only imports have it, and shaders see it by plane.
pub const VIDEO: vk::Format = vk::Format::G8_B8R8_2PLANE_420_UNORM;
/// The width and height of the window, and of most images.
pub const SIDE: u32 = 32;
/// The origins of render areas of 4x4 pixels. The last overlaps the others.
pub const TILES: [[u32; 2]; 3] = [[0, 0], [4, 0], [2, 2]];

/// An image, or a buffer whose "layers" are equal runs of `extent.width` bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub format: vk::Format,
    pub extent: Extent,
    pub mips: u32,
    pub layers: u32,
    pub samples: u32,
    pub concurrent: bool,
    pub never_alias: bool,
    /// A transient image is created with a structure of the engine's.
    pub extended: bool,
}

impl Shape {
    pub const BUFFER_USAGE: B = B::from_raw(
        B::TRANSFER_SRC.as_raw()
            | B::TRANSFER_DST.as_raw()
            | B::UNIFORM_TEXEL_BUFFER.as_raw()
            | B::UNIFORM_BUFFER.as_raw()
            | B::STORAGE_BUFFER.as_raw()
            | B::INDEX_BUFFER.as_raw()
            | B::VERTEX_BUFFER.as_raw()
            | B::INDIRECT_BUFFER.as_raw()
            | B::CONDITIONAL_RENDERING_EXT.as_raw()
            | B::SHADER_BINDING_TABLE_KHR.as_raw()
            | B::SHADER_DEVICE_ADDRESS.as_raw()
            | B::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR.as_raw()
            | B::ACCELERATION_STRUCTURE_STORAGE_KHR.as_raw(),
    );

    pub const fn image(format: vk::Format) -> Self {
        let extent = Extent::new(SIDE, SIDE);
        Self {
            format,
            extent,
            mips: 1,
            layers: 1,
            samples: 1,
            concurrent: false,
            never_alias: false,
            extended: false,
        }
    }

    pub const fn buffer(runs: u32, bytes_each: u32) -> Self {
        Self {
            extent: Extent::new(bytes_each, 1),
            layers: runs,
            ..Self::image(vk::Format::UNDEFINED)
        }
    }

    pub fn is_image(&self) -> bool {
        self.format != vk::Format::UNDEFINED
    }

    /// A buffer counts as colour.
    pub fn aspects(&self) -> Aspects {
        if self.is_image() { Format::from_vk(self.format).aspects() } else { Aspects::COLOR }
    }

    pub fn whole(&self) -> Piece {
        Piece { aspects: self.aspects(), mips: 0..self.mips, layers: 0..self.layers }
    }

    pub fn bytes(&self, piece: &Piece) -> Range<u64> {
        let each = u64::from(self.extent.width);
        u64::from(piece.layers.start) * each..u64::from(piece.layers.end) * each
    }

    pub fn size(&self) -> u64 {
        self.bytes(&self.whole()).end
    }

    pub fn piece_of(&self, part: &Part) -> Piece {
        let run = |byte: u64| (byte / u64::from(self.extent.width)) as u32;
        match part.clone() {
            Part::Texels { aspects, mips, layers } => Piece { aspects, mips, layers },
            Part::Bytes(bytes) => {
                Piece { layers: run(bytes.start)..run(bytes.end), ..self.whole() }
            }
        }
    }

    /// Every usage that such an image can have.
    pub fn image_usage(&self) -> I {
        let color = self.aspects() == Aspects::COLOR;
        let mut usage = I::TRANSFER_SRC | I::TRANSFER_DST | I::SAMPLED;
        if self.extent.depth == 1 && self.format != VIDEO {
            usage |= I::INPUT_ATTACHMENT
                | if color { I::COLOR_ATTACHMENT } else { I::DEPTH_STENCIL_ATTACHMENT };
        }
        if color && self.samples == 1 && ![SCREEN, vk::Format::R8G8B8A8_SRGB].contains(&self.format)
        {
            usage |= I::STORAGE;
        }
        usage
    }

    /// The create flags that inference can't add to an import.
    pub fn image_flags(&self) -> vk::ImageCreateFlags {
        match self.format {
            VIDEO => vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE,
            _ => vk::ImageCreateFlags::empty(),
        }
    }

    /// With every usage, or else with that left to inference.
    pub fn image_desc(&self, every_usage: bool) -> ImageDesc {
        let desc = match self.extent.depth {
            1 => ImageDesc::new_2d(self.format, self.extent),
            _ => ImageDesc::new_3d(self.format, self.extent),
        };
        self.complete(desc, every_usage)
    }

    /// Adds all but the format and the size.
    pub fn complete(&self, desc: ImageDesc, every_usage: bool) -> ImageDesc {
        let desc = desc.mips(self.mips).layers(self.layers).samples(self.samples);
        let desc = desc.flags(self.image_flags());
        let desc = if every_usage { desc.usage(self.image_usage()) } else { desc };
        let desc = if self.concurrent { desc.concurrent() } else { desc };
        if self.never_alias { desc.never_alias() } else { desc }
    }

    pub fn buffer_desc(&self, every_usage: bool) -> BufferDesc {
        let desc = BufferDesc::new(self.size()).usage(if every_usage {
            Self::BUFFER_USAGE
        } else {
            B::empty()
        });
        let desc = if self.concurrent { desc.concurrent() } else { desc };
        if self.never_alias { desc.never_alias() } else { desc }
    }
}

/// Some subresources, or some runs of a buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub aspects: Aspects,
    pub mips: Range<u32>,
    pub layers: Range<u32>,
}

impl Piece {
    /// One piece for each aspect, mip and layer.
    pub fn cells(&self) -> impl Iterator<Item = Self> + use<> {
        let Self { aspects, mips, layers } = self.clone();
        let levels =
            aspects.iter().flat_map(move |aspects| mips.clone().map(move |mip| (aspects, mip)));
        levels.flat_map(move |(aspects, mip)| {
            layers.clone().map(move |layer| Self {
                aspects,
                mips: mip..mip + 1,
                layers: layer..layer + 1,
            })
        })
    }

    /// Whether the two share a mip of a layer, in whichever aspects.
    pub fn meets(&self, other: &Self) -> bool {
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        meet(&self.mips, &other.mips) && meet(&self.layers, &other.layers)
    }

    pub fn to_vk(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask: self.aspects.to_vk(),
            base_mip_level: self.mips.start,
            level_count: self.mips.len() as u32,
            base_array_layer: self.layers.start,
            layer_count: self.layers.len() as u32,
        }
    }
}

/// Where an item comes from. The numbers are places in the [`Roster`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Transient,
    /// Exported, and then taken in place of this persistent resource.
    Export(usize),
    Import(usize),
    Persistent(usize),
    Previous,
    /// What the history was given this many writes ago, from 2 on.
    Older(usize),
    Current,
    Upload,
    Readback,
    /// One of two windows.
    Screen(usize),
}

impl Origin {
    pub fn place_in_history(self) -> Option<usize> {
        match self {
            Self::Current => Some(0),
            Self::Previous => Some(1),
            Self::Older(place) => Some(place),
            _ => None,
        }
    }
}

/// The shapes of what outlasts a frame.
#[derive(Clone, Debug)]
pub struct Roster {
    pub imports: Vec<Shape>,
    pub persistents: Vec<Shape>,
    pub history: Shape,
    pub history_frames: u32,
    pub max_age: Option<u64>,
}

impl Default for Roster {
    fn default() -> Self {
        Self {
            imports: Vec::new(),
            persistents: Vec::new(),
            history: Shape::image(COLOR),
            history_frames: 1,
            max_age: None,
        }
    }
}

/// A resource of a frame.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub shape: Shape,
    pub origin: Origin,
    /// Later ones override earlier ones.
    pub exits: Vec<(Piece, State)>,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub item: usize,
    pub piece: Piece,
    pub way: Way,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub kind: PassKind,
    pub queue: Queue,
    pub uses: Vec<Use>,
    pub area: Option<Outside>,
    /// Which of the [`TILES`] its area is, if that keeps the outside.
    pub tile: usize,
    pub side_effects: bool,
    pub adaptable: bool,
    pub never_merge: bool,
    pub multiview: bool,
    /// It gives one persistent resource initial contents.
    pub if_undefined: bool,
    /// Output location 0 has no attachment.
    pub starts_with_gap: bool,
    /// Whether any thread may record it.
    pub portable: bool,
    /// Whether the workers record it in shares, if it draws.
    pub split: bool,
    /// Whether the engine records it in a secondary command buffer of its own, if it draws.
    pub secondaries: bool,
    /// Whether it begins rendering with a flag of the engine's, if it draws.
    pub extended: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub items: Vec<Item>,
    pub steps: Vec<Step>,
    /// Explicit orders. The first pass of each writes undeclared bytes, which the second reads.
    pub orders: Vec<[usize; 2]>,
    /// Its transient images are sized by viewports.
    pub has_viewports: bool,
    pub history_is_cullable: bool,
}

impl Script {
    pub fn add(&mut self, name: &str, shape: Shape, origin: Origin) -> usize {
        self.items.push(Item { name: name.into(), shape, origin, exits: Vec::new() });
        self.items.len() - 1
    }

    /// Adds a pass that uses whole items.
    pub fn pass(&mut self, name: &str, kind: PassKind, uses: &[(usize, Way)]) -> &mut Step {
        let whole =
            |&(item, way): &(usize, Way)| Use { item, piece: self.items[item].shape.whole(), way };
        self.steps.push(Step {
            name: name.into(),
            kind,
            queue: Queue::Graphics,
            uses: uses.iter().map(whole).collect(),
            area: None,
            side_effects: false,
            adaptable: false,
            never_merge: false,
            multiview: false,
            if_undefined: false,
            starts_with_gap: false,
            portable: false,
            tile: 0,
            split: false,
            secondaries: false,
            extended: false,
        });
        self.steps.last_mut().unwrap()
    }

    /// The passes that use an item, each with its use.
    pub fn uses_of(&self, item: usize) -> impl Iterator<Item = (usize, &Use)> {
        let all = self
            .steps
            .iter()
            .enumerate()
            .flat_map(|(at, step)| step.uses.iter().map(move |used| (at, used)));
        all.filter(move |(_, used)| used.item == item)
    }

    pub fn writers_of(&self, item: usize) -> impl Iterator<Item = usize> {
        self.uses_of(item).filter(|(_, used)| used.way.effect != Effect::Read).map(|(step, _)| step)
    }
}
