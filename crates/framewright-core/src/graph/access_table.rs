//! Every way in which a pass can use a resource, in one table.
//!
//! A new kind of access is one more entry in the table at the end of this file. Its [`Role`], its
//! constant on [`Access`], its word in frame files and dumps, the checks on it, its barriers, its
//! layout and the usage that it calls for all follow from its rows. A row serves images only if it
//! names their layouts, and buffers only if it names their usage, so nothing falls to a default.
//! "Adding a kind of access" in `docs/compiler.md` lists what to do outside this crate.

use bytemuck::NoUninit;

use super::{Access, Effect, PassKind};
use crate::{Accesses as A, Aspects, BufferUsage as B, FormatClass, ImageUsage as I};
use crate::{Layout as L, Stages as S};

/// What is known of one role with one effect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    /// What frame files and dumps call it.
    pub word: &'static str,
    pub accesses: A,
    stages: DefaultStages,
    /// The stages that a use may name in place of the default ones.
    pub possible_stages: S,
    pub passes: Passes,
    /// `None` if only a buffer can serve.
    pub images: Option<Images>,
    /// The usage that a buffer needs; `None` if only an image can serve.
    pub buffers: Option<B>,
}

#[derive(Clone, Copy, Debug)]
enum DefaultStages {
    Fixed(S),
    /// The shader of the pass's kind. A raster pass has several, and takes these.
    Shader(S),
}

/// The passes in which an access is possible.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Passes {
    Any,
    /// It belongs to a rendering scope.
    Raster,
    /// Its commands can't be recorded inside a rendering scope.
    AllButRaster,
}

/// What an access asks of an image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Images {
    /// The classes of format that can serve.
    pub formats: Classes,
    color: (I, L),
    depth_or_stencil: (I, L),
}

/// A set of format classes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Classes(u16);

impl Classes {
    const NONE: Self = Self(0);

    const fn and(self, class: FormatClass) -> Self {
        Self(self.0 | 1 << class as u16)
    }

    const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, class: FormatClass) -> bool {
        self.0 >> class as u16 & 1 == 1
    }
}

/// How a pass gets at an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    /// As a colour, depth, stencil or resolve attachment of its rendering scope.
    Attachment,
    /// Through a view in a descriptor, which shows one aspect.
    Descriptor,
    /// In any other way. All roles that only buffers can serve are bound so.
    Other,
}

impl Row {
    /// An access by a fixed function.
    const fn fixed(word: &'static str, accesses: A, stages: S) -> Self {
        Self {
            word,
            accesses,
            stages: DefaultStages::Fixed(stages),
            possible_stages: stages,
            passes: Passes::Any,
            images: None,
            buffers: None,
        }
    }

    /// An access by any shader. In a raster pass it is by default in the stages `in_raster`.
    const fn shader(word: &'static str, accesses: A, in_raster: S) -> Self {
        Self { stages: DefaultStages::Shader(in_raster), ..Self::fixed(word, accesses, S::SHADERS) }
    }

    const fn or_at(self, stages: S) -> Self {
        Self { possible_stages: self.possible_stages.union(stages), ..self }
    }

    const fn only_in(self, passes: Passes) -> Self {
        Self { passes, ..self }
    }

    const fn images(self, images: Images) -> Self {
        Self { images: Some(images), ..self }
    }

    const fn buffers(self, usage: B) -> Self {
        Self { buffers: Some(usage), ..self }
    }

    /// The stages when a use names none. Empty if that kind of pass has no such stage.
    #[inline]
    pub fn default_stages(&self, pass: PassKind) -> S {
        match (self.stages, pass) {
            (DefaultStages::Fixed(stages), _) => stages,
            (DefaultStages::Shader(stages), PassKind::Raster) => stages,
            (DefaultStages::Shader(_), PassKind::Compute) => S::COMPUTE_SHADER,
            (DefaultStages::Shader(_), PassKind::RayTracing) => S::RAY_TRACING_SHADER_KHR,
            (DefaultStages::Shader(_), PassKind::Transfer | PassKind::Foreign) => S::empty(),
        }
    }

    /// Whether the use can choose among several stages.
    #[cfg(feature = "serde")]
    pub fn has_choice_of_stages(&self) -> bool {
        self.possible_stages != self.default_stages(PassKind::Foreign)
    }
}

impl Images {
    const fn new(formats: Classes, usage: I, layout: L) -> Self {
        Self { formats, color: (usage, layout), depth_or_stencil: (usage, layout) }
    }

    const fn but_depth(self, usage: I, layout: L) -> Self {
        Self { depth_or_stencil: (usage, layout), ..self }
    }

    /// The usage and the layout of an image with these aspects.
    #[inline]
    pub fn with_aspects(&self, aspects: Aspects) -> (I, L) {
        if aspects == Aspects::COLOR { self.color } else { self.depth_or_stencil }
    }
}

/// Declares [`Role`], the constants of [`Access`] and the table from entries of this form:
///
/// ```text
/// Role, Binding {
///     CONSTANT = Effect: row;     // A line for each effect. `CONSTANT =` may be left out.
/// }
/// ```
macro_rules! access_table {
    ($(
        $(#[$role_doc:meta])*
        $role:ident, $binding:ident {$(
            $($(#[$doc:meta])+ $constant:ident =)? $effect:ident: $row:expr;
        )*}
    )*) => {
        /// The route by which a pass reaches a resource.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
        #[repr(u8)]
        #[non_exhaustive]
        pub enum Role {
            $($(#[$role_doc])* $role,)*
        }

        impl Access {$($($(
            $(#[$doc])+
            pub const $constant: Self = Self::new(Role::$role, Effect::$effect);
        )?)*)*}

        impl Role {
            #[inline]
            pub(crate) fn binding(self) -> Binding {
                match self {
                    $(Self::$role => Binding::$binding,)*
                }
            }
        }

        /// By role: the role, and its row for each effect that it can have.
        static TABLE: &[(Role, [Option<Row>; 3])] = &[$({
            let mut rows = [None; 3];
            $(rows[Effect::$effect as usize] = Some($row);)*
            (Role::$role, rows)
        },)*];
    };
}

impl Role {
    /// Whether this is part of a rendering scope.
    #[inline]
    pub fn is_attachment(self) -> bool {
        self.binding() == Binding::Attachment
    }

    /// Whether this sets how finely a rendering scope is shaded.
    #[inline]
    pub fn is_fragment_map(self) -> bool {
        matches!(self, Self::ShadingRate | Self::DensityMap)
    }

    /// `None` if the role can't have this effect.
    #[inline]
    pub(crate) fn row(self, effect: Effect) -> Option<&'static Row> {
        TABLE[self as usize].1[effect as usize].as_ref()
    }

    /// What an access is called. An effect that has no row takes the word of one that has.
    pub(crate) fn word(self, effect: Effect) -> &'static str {
        let any = || TABLE[self as usize].1.iter().flatten().next();
        self.row(effect).or_else(any).expect("every role has a row").word
    }

    /// Every row's word, role and effect. Where two rows share a word, it stands for the first.
    #[doc(hidden)]
    pub fn words() -> impl Iterator<Item = (&'static str, Self, Effect)> {
        let effects = [Effect::Read, Effect::Overwrite, Effect::Update];
        let all = TABLE.iter().flat_map(move |entry| effects.map(|effect| (entry.0, effect)));
        all.filter_map(|(role, effect)| Some((role.row(effect)?.word, role, effect)))
    }
}

// What several rows have in common.

const PLAIN: Classes =
    Classes::NONE.and(FormatClass::Float).and(FormatClass::Uint).and(FormatClass::Sint);
const DEPTH: Classes =
    Classes::NONE.and(FormatClass::Depth).and(FormatClass::Stencil).and(FormatClass::DepthStencil);
const ANY: Classes = PLAIN.union(DEPTH).and(FormatClass::Ycbcr).and(FormatClass::Compressed);

const VERTEX_AND_FRAGMENT: S = S::VERTEX_SHADER.union(S::FRAGMENT_SHADER);
const BUILD: S = S::ACCELERATION_STRUCTURE_BUILD_KHR;
const COPIES: S = S::COPY.union(S::BLIT).union(S::RESOLVE);

/// Blending and resolves read, whatever the load op.
const COLOR_WRITE: Row = Row::fixed(
    "color_write",
    A::COLOR_ATTACHMENT_READ.union(A::COLOR_ATTACHMENT_WRITE),
    S::COLOR_ATTACHMENT_OUTPUT,
)
.only_in(Passes::Raster)
.images(Images::new(PLAIN, I::COLOR_ATTACHMENT, L::COLOR_ATTACHMENT_OPTIMAL));

/// Depth tests read, whatever the load op.
const DEPTH_WRITE: Row = Row::fixed(
    "depth_write",
    A::DEPTH_STENCIL_ATTACHMENT_READ.union(A::DEPTH_STENCIL_ATTACHMENT_WRITE),
    S::FRAGMENT_TESTS,
)
.only_in(Passes::Raster)
.images(Images::new(DEPTH, I::DEPTH_STENCIL_ATTACHMENT, L::DEPTH_STENCIL_ATTACHMENT_OPTIMAL));

/// One layout serves both sampling and testing depth, so that neither waits for the other.
const SAMPLED_IMAGES: Images = Images::new(ANY, I::SAMPLED, L::SHADER_READ_ONLY_OPTIMAL)
    .but_depth(I::SAMPLED, L::DEPTH_STENCIL_READ_ONLY_OPTIMAL);

/// The engine's own views of a YCbCr image's planes can be storage.
const fn storage(word: &'static str, accesses: A, in_raster: S) -> Row {
    Row::shader(word, accesses, in_raster)
        .or_at(S::ALL_COMMANDS)
        .images(Images::new(PLAIN.and(FormatClass::Ycbcr), I::STORAGE, L::GENERAL))
        .buffers(B::STORAGE_BUFFER)
}

const TRANSFER_WRITE: Row = Row::fixed("transfer_write", A::TRANSFER_WRITE, S::ALL_TRANSFER)
    .or_at(COPIES.union(S::CLEAR))
    .only_in(Passes::AllButRaster)
    .images(Images::new(ANY, I::TRANSFER_DST, L::TRANSFER_DST_OPTIMAL))
    .buffers(B::TRANSFER_DST);

const STRUCTURE_READ_WRITE: A =
    A::ACCELERATION_STRUCTURE_READ_KHR.union(A::ACCELERATION_STRUCTURE_WRITE_KHR);
const HOLDS_STRUCTURE: B = B::ACCELERATION_STRUCTURE_STORAGE_KHR.union(B::SHADER_DEVICE_ADDRESS);

/// A build takes all its buffers by address.
const fn build(word: &'static str, accesses: A, usage: B) -> Row {
    Row::fixed(word, accesses, BUILD)
        .only_in(Passes::AllButRaster)
        .buffers(usage.union(B::SHADER_DEVICE_ADDRESS))
}

/// A raw use brings its own stages, accesses and layout, from which its usage follows.
const fn raw(word: &'static str) -> Row {
    Row::fixed(word, A::empty(), S::empty())
        .images(Images::new(ANY, I::empty(), L::GENERAL))
        .buffers(B::empty())
}

access_table! {
    /// A colour attachment.
    Color, Attachment {
        Overwrite: COLOR_WRITE;
        Update: Row { word: "color_read_write", ..COLOR_WRITE };
    }

    /// The depth or stencil attachment.
    Depth, Attachment {
        /// Tests against depth or stencil without writing.
        DEPTH_TEST = Read:
            Row { word: "depth_read", accesses: A::DEPTH_STENCIL_ATTACHMENT_READ, ..DEPTH_WRITE }
                .images(Images::new(
                    DEPTH,
                    I::DEPTH_STENCIL_ATTACHMENT,
                    L::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
                ));
        Overwrite: DEPTH_WRITE;
        Update: Row { word: "depth_read_write", ..DEPTH_WRITE };
    }

    /// The target of a multisample resolve at the end of a raster pass.
    Resolve, Attachment {
        // Vulkan counts every resolve as colour output, even that of depth.
        Overwrite: Row { word: "resolve_write", ..COLOR_WRITE }.images(
            Images::new(PLAIN.union(DEPTH), I::COLOR_ATTACHMENT, L::COLOR_ATTACHMENT_OPTIMAL)
                .but_depth(I::DEPTH_STENCIL_ATTACHMENT, L::DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
        );
    }

    /// Read by the fragment shader at its own pixel only.
    PixelRead, Descriptor {
        /// Reads the fragment's own pixel: as an input attachment where passes merge, else by
        /// sampling.
        PIXEL_READ = Read: Row::fixed("pixel_read", A::SHADER_SAMPLED_READ, S::FRAGMENT_SHADER)
            .only_in(Passes::Raster)
            .images(SAMPLED_IMAGES);
    }

    /// Sampled by the fragment shader while it is an attachment of the same pass.
    Feedback, Descriptor {
        /// Samples an attachment of the same pass, in an attachment feedback loop.
        FEEDBACK = Read: Row::fixed("feedback", A::SHADER_SAMPLED_READ, S::FRAGMENT_SHADER)
            .only_in(Passes::Raster)
            .images(Images::new(
                PLAIN.union(DEPTH),
                I::SAMPLED.union(I::ATTACHMENT_FEEDBACK_LOOP_EXT),
                L::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
            ));
    }

    /// The fragment shading rate attachment.
    ShadingRate, Other {
        Read: Row::fixed(
            "shading_rate",
            A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR,
            S::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        )
        .only_in(Passes::Raster)
        .images(Images::new(
            Classes::NONE.and(FormatClass::Uint),
            I::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            L::FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR,
        ));
    }

    /// The fragment density map.
    DensityMap, Other {
        /// Has it as the fragment density map of a raster pass.
        DENSITY_MAP = Read: Row::fixed(
            "density_map",
            A::FRAGMENT_DENSITY_MAP_READ_EXT,
            S::FRAGMENT_DENSITY_PROCESS_EXT,
        )
        .only_in(Passes::Raster)
        .images(Images::new(
            Classes::NONE.and(FormatClass::Float),
            I::FRAGMENT_DENSITY_MAP_EXT,
            L::FRAGMENT_DENSITY_MAP_OPTIMAL_EXT,
        ));
    }

    /// A sampled image, or a uniform texel buffer.
    Sampled, Descriptor {
        /// Samples an image, or fetches from a uniform texel buffer.
        SAMPLED = Read: Row::shader("sampled", A::SHADER_SAMPLED_READ, S::FRAGMENT_SHADER)
            .or_at(S::ALL_COMMANDS)
            .images(SAMPLED_IMAGES)
            .buffers(B::UNIFORM_TEXEL_BUFFER);
    }

    /// A storage image or buffer.
    Storage, Descriptor {
        /// Reads storage.
        STORAGE_READ = Read: storage("storage_read", A::SHADER_STORAGE_READ, VERTEX_AND_FRAGMENT);
        /// Writes all of the range as storage, without reading what was there.
        STORAGE_WRITE = Overwrite:
            storage("storage_write", A::SHADER_STORAGE_WRITE, S::FRAGMENT_SHADER);
        /// Reads and writes storage, or writes only part of the range.
        STORAGE_READ_WRITE = Update: storage(
            "storage_read_write",
            A::SHADER_STORAGE_READ.union(A::SHADER_STORAGE_WRITE),
            S::FRAGMENT_SHADER,
        );
    }

    /// A uniform buffer.
    Uniform, Other {
        /// Reads a uniform buffer.
        UNIFORM = Read: Row::shader("uniform", A::UNIFORM_READ, VERTEX_AND_FRAGMENT)
            .or_at(S::ALL_COMMANDS)
            .buffers(B::UNIFORM_BUFFER);
    }

    /// A vertex buffer.
    Vertex, Other {
        /// Reads vertices.
        VERTEX = Read: Row::fixed("vertex", A::VERTEX_ATTRIBUTE_READ, S::VERTEX_ATTRIBUTE_INPUT)
            .buffers(B::VERTEX_BUFFER);
    }

    /// An index buffer.
    Index, Other {
        /// Reads indices.
        INDEX = Read: Row::fixed("index", A::INDEX_READ, S::INDEX_INPUT).buffers(B::INDEX_BUFFER);
    }

    /// Arguments or counts of indirect commands.
    Indirect, Other {
        /// Reads arguments or counts of indirect commands.
        INDIRECT = Read: Row::fixed("indirect", A::INDIRECT_COMMAND_READ, S::DRAW_INDIRECT)
            .or_at(BUILD)
            .buffers(B::INDIRECT_BUFFER);
    }

    /// The predicate of conditional rendering.
    Condition, Other {
        /// Reads the predicate of conditional rendering.
        CONDITION = Read:
            Row::fixed("condition", A::CONDITIONAL_RENDERING_READ_EXT, S::CONDITIONAL_RENDERING_EXT)
                .buffers(B::CONDITIONAL_RENDERING_EXT);
    }

    /// The source or target of a copy, blit, clear or fill.
    Transfer, Other {
        /// Copies or blits from it.
        TRANSFER_READ = Read: Row::fixed("transfer_read", A::TRANSFER_READ, S::ALL_TRANSFER)
            .or_at(COPIES)
            .only_in(Passes::AllButRaster)
            .images(Images::new(ANY, I::TRANSFER_SRC, L::TRANSFER_SRC_OPTIMAL))
            .buffers(B::TRANSFER_SRC);
        /// Copies, blits, clears or fills all of the range.
        TRANSFER_WRITE = Overwrite: TRANSFER_WRITE;
        /// Copies or blits into part of the range, and keeps the rest.
        TRANSFER_UPDATE = Update: Row { word: "transfer_update", ..TRANSFER_WRITE };
    }

    /// Geometry or instances for an acceleration-structure build.
    BuildInput, Other {
        /// Builds an acceleration structure from it.
        BUILD_INPUT = Read: build(
            "build_input",
            A::SHADER_READ,
            B::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR,
        );
    }

    /// The scratch memory of an acceleration-structure build.
    BuildScratch, Other {
        /// Uses it as scratch memory for a build.
        BUILD_SCRATCH = Overwrite: build("build_scratch", STRUCTURE_READ_WRITE, B::STORAGE_BUFFER);
        Update: build("build_scratch", STRUCTURE_READ_WRITE, B::STORAGE_BUFFER);
    }

    /// The buffer that holds an acceleration structure.
    Structure, Other {
        /// Traces rays through the acceleration structure that it holds.
        STRUCTURE_READ = Read:
            Row::shader("structure_read", A::ACCELERATION_STRUCTURE_READ_KHR, S::FRAGMENT_SHADER)
                .or_at(BUILD)
                .buffers(HOLDS_STRUCTURE);
        /// Builds the acceleration structure that it holds.
        STRUCTURE_BUILD = Overwrite:
            build("structure_build", A::ACCELERATION_STRUCTURE_WRITE_KHR, HOLDS_STRUCTURE);
        /// Refits the acceleration structure that it holds.
        STRUCTURE_UPDATE = Update: build("structure_update", STRUCTURE_READ_WRITE, HOLDS_STRUCTURE);
    }

    /// A shader binding table.
    ShaderTable, Other {
        /// Reads a shader binding table.
        SHADER_TABLE = Read: Row::fixed("shader_table", A::SHADER_READ, S::RAY_TRACING_SHADER_KHR)
            .only_in(Passes::AllButRaster)
            .buffers(B::SHADER_BINDING_TABLE_KHR.union(B::SHADER_DEVICE_ADDRESS));
    }

    /// Stages, accesses and layout given by hand.
    Raw, Other {
        Read: raw("raw_read");
        Overwrite: raw("raw_write");
        Update: raw("raw_read_write");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scope;

    /// Catches a slip in a new row, by what the Vulkan registry says.
    #[test]
    fn every_row_agrees_with_the_registry() {
        let effects = [Effect::Read, Effect::Overwrite, Effect::Update];
        for role in TABLE.iter().map(|entry| entry.0).filter(|&role| role != Role::Raw) {
            for (effect, row) in effects.into_iter().filter_map(|e| Some((e, role.row(e)?))) {
                let word = row.word;
                assert_eq!(row.accesses.writes().is_empty(), effect == Effect::Read, "{word}");
                for (_, stage) in row.possible_stages.iter_names() {
                    assert!(Scope::new(stage, row.accesses).is_possible(), "{word} in {stage}");
                }
                assert!(row.images.is_some() || row.buffers.is_some(), "{word} serves nothing");
                if let Some(usage) = row.buffers {
                    assert!(usage.contains(row.accesses.buffer_usage()), "{word} lacks usage");
                }
                let Some(images) = row.images else { continue };
                for (aspects, class) in
                    [(Aspects::COLOR, FormatClass::Float), (Aspects::DEPTH, FormatClass::Depth)]
                {
                    let (usage, layout) = images.with_aspects(aspects);
                    let is_served = images.formats.has(class);
                    assert!(!is_served || layout.suits(aspects), "{word} in {layout}");
                    assert!(
                        usage.contains(row.accesses.image_usage(aspects)) || !is_served,
                        "{word}"
                    );
                }
            }
        }
    }
}
