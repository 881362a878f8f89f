//! All of a program that is not in its shaders.

use std::fmt;

use framewright_vulkan::ash::vk;

/// A program's entry points, specialization and fixed state. The attachments come from the plan.
///
/// By default it takes every entry point of its shaders, and fills lists of triangles with no
/// culling, test or blending.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProgramDesc {
    pub(crate) entry_points: Vec<String>,
    pub(crate) specialization: Vec<(ConstantName, Scalar)>,
    pub(crate) engine_sets: Vec<(u32, vk::DescriptorSetLayout)>,
    pub(crate) vertex_buffers: Vec<VertexBuffer>,
    pub(crate) topology: Option<vk::PrimitiveTopology>,
    pub(crate) primitive_restart: bool,
    pub(crate) polygon_mode: vk::PolygonMode,
    pub(crate) cull: vk::CullModeFlags,
    pub(crate) front_face: vk::FrontFace,
    pub(crate) depth_clamp: bool,
    /// The constant factor and the slope factor.
    pub(crate) depth_bias: Option<[f32; 2]>,
    pub(crate) depth_test: Option<vk::CompareOp>,
    pub(crate) depth_write: bool,
    /// For front faces and back faces.
    pub(crate) stencil: Option<[vk::StencilOpState; 2]>,
    pub(crate) blends: Vec<Blend>,
    pub(crate) blend_constants: [f32; 4],
    pub(crate) alpha_to_coverage: bool,
}

impl ProgramDesc {
    /// Takes the entry points of this name. Once one is named, all others are left out.
    pub fn entry_point(mut self, name: &str) -> Self {
        self.entry_points.push(name.into());
        self
    }

    /// Sets a specialization constant, by its name or its `constant_id`, in each stage that has it.
    pub fn specialize(mut self, name: impl Into<ConstantName>, value: impl Into<Scalar>) -> Self {
        self.specialization.push((name.into(), value.into()));
        self
    }

    /// Leaves a set to the engine, such as its bindless table. Passes give it with
    /// [`set`](crate::ShaderPass::set), and declare what they reach through it by hand.
    pub fn engine_set(mut self, number: u32, layout: vk::DescriptorSetLayout) -> Self {
        self.engine_sets.push((number, layout));
        self
    }

    /// Describes the next vertex buffer. With none, the vertex shader's inputs lie tightly packed
    /// in one buffer, in the order of their locations.
    pub fn vertex_buffer(mut self, buffer: VertexBuffer) -> Self {
        self.vertex_buffers.push(buffer);
        self
    }

    /// Draws other primitives than a list of triangles.
    pub fn topology(self, topology: vk::PrimitiveTopology) -> Self {
        Self { topology: Some(topology), ..self }
    }

    /// Lets the largest index end a strip or a fan.
    pub fn primitive_restart(self) -> Self {
        Self { primitive_restart: true, ..self }
    }

    /// Draws the edges or the corners of triangles.
    pub fn polygon_mode(self, polygon_mode: vk::PolygonMode) -> Self {
        Self { polygon_mode, ..self }
    }

    /// Leaves these faces out.
    pub fn cull(self, cull: vk::CullModeFlags) -> Self {
        Self { cull, ..self }
    }

    /// Says which faces are the front ones. The default is counter-clockwise.
    pub fn front_face(self, front_face: vk::FrontFace) -> Self {
        Self { front_face, ..self }
    }

    /// Clamps depth, where it would otherwise be clipped.
    pub fn depth_clamp(self) -> Self {
        Self { depth_clamp: true, ..self }
    }

    /// Offsets depth, as for a shadow map.
    pub fn depth_bias(self, constant: f32, slope: f32) -> Self {
        Self { depth_bias: Some([constant, slope]), ..self }
    }

    /// Tests depth, and writes it where the test passes.
    pub fn depth(self, compare: vk::CompareOp) -> Self {
        Self { depth_test: Some(compare), depth_write: true, ..self }
    }

    /// Tests depth without writing it.
    pub fn depth_test(self, compare: vk::CompareOp) -> Self {
        Self { depth_test: Some(compare), depth_write: false, ..self }
    }

    /// Tests stencil, and writes it as far as the operations and the write masks say.
    pub fn stencil(self, front: vk::StencilOpState, back: vk::StencilOpState) -> Self {
        Self { stencil: Some([front, back]), ..self }
    }

    /// Sets the blending of the next colour output. The last one holds for all that follow it.
    pub fn blend(mut self, blend: Blend) -> Self {
        self.blends.push(blend);
        self
    }

    /// Sets the colour for constant blend factors.
    pub fn blend_constants(self, blend_constants: [f32; 4]) -> Self {
        Self { blend_constants, ..self }
    }

    /// Turns the first output's alpha into coverage.
    pub fn alpha_to_coverage(self) -> Self {
        Self { alpha_to_coverage: true, ..self }
    }

    pub(crate) fn layout_of_set(&self, number: u32) -> Option<vk::DescriptorSetLayout> {
        self.engine_sets.iter().rev().find(|set| set.0 == number).map(|set| set.1)
    }

    pub(crate) fn blend_of(&self, location: u32) -> Blend {
        self.blends.get(location as usize).or(self.blends.last()).copied().unwrap_or(Blend::Replace)
    }

    /// Whether it can fill a depth or stencil attachment that has no contents.
    pub(crate) fn replaces_depth_or_stencil(&self) -> bool {
        let always_passes = self.depth_test.is_none_or(|test| test == vk::CompareOp::ALWAYS)
            && self.stencil.iter().flatten().all(|face| face.compare_op == vk::CompareOp::ALWAYS);
        always_passes && self.writes_depth_or_stencil()
    }

    pub(crate) fn writes_depth_or_stencil(&self) -> bool {
        let writes = |face: &vk::StencilOpState| {
            let operations = [face.fail_op, face.pass_op, face.depth_fail_op];
            face.write_mask != 0 && operations != [vk::StencilOp::KEEP; 3]
        };
        self.depth_write || self.stencil.iter().flatten().any(writes)
    }
}

/// How a fragment's colour meets what the attachment holds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Blend {
    /// It replaces that.
    Replace,
    /// It is added to that.
    Add,
    /// It covers that by its alpha.
    Alpha,
    /// Likewise, where the colour is already multiplied by its alpha.
    Premultiplied,
    /// In any other way, or with a write mask.
    Custom(vk::PipelineColorBlendAttachmentState),
}

impl Blend {
    /// Whether the result is the same whatever the attachment holds.
    pub(crate) fn ignores_target(self) -> bool {
        let state = self.state();
        let factors = [state.dst_color_blend_factor, state.dst_alpha_blend_factor];
        state.blend_enable == vk::FALSE || factors == [vk::BlendFactor::ZERO; 2]
    }

    /// Whether the colour that results depends on the fragment's alpha.
    pub(crate) fn needs_alpha(self) -> bool {
        use vk::BlendFactor as Factor;
        let state = self.state();
        let of_alpha = [Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA, Factor::SRC_ALPHA_SATURATE];
        state.blend_enable == vk::TRUE
            && (of_alpha.contains(&state.src_color_blend_factor)
                || of_alpha.contains(&state.dst_color_blend_factor))
    }

    pub(crate) fn state(self) -> vk::PipelineColorBlendAttachmentState {
        use vk::BlendFactor as Factor;
        let opaque = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let (source, target) = match self {
            Self::Replace => return opaque,
            Self::Custom(state) => return state,
            Self::Add => (Factor::ONE, Factor::ONE),
            Self::Alpha => (Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA),
            Self::Premultiplied => (Factor::ONE, Factor::ONE_MINUS_SRC_ALPHA),
        };
        opaque
            .blend_enable(true)
            .src_color_blend_factor(source)
            .dst_color_blend_factor(target)
            .src_alpha_blend_factor(Factor::ONE)
            .dst_alpha_blend_factor(target)
    }
}

/// The layout of one vertex buffer.
#[derive(Clone, Debug)]
#[must_use]
pub struct VertexBuffer {
    pub(crate) stride: u32,
    pub(crate) rate: vk::VertexInputRate,
    /// Their `binding` is filled in when a pipeline is built.
    pub(crate) attributes: Vec<vk::VertexInputAttributeDescription>,
}

impl VertexBuffer {
    /// One with an element of `stride` bytes for each vertex.
    pub fn per_vertex(stride: u32) -> Self {
        Self { stride, rate: vk::VertexInputRate::VERTEX, attributes: Vec::new() }
    }

    /// One with an element for each instance.
    pub fn per_instance(stride: u32) -> Self {
        Self { rate: vk::VertexInputRate::INSTANCE, ..Self::per_vertex(stride) }
    }

    /// Feeds the input at `location` from `offset` in each element.
    pub fn attribute(mut self, location: u32, format: vk::Format, offset: u32) -> Self {
        let attribute =
            vk::VertexInputAttributeDescription { location, binding: 0, format, offset };
        self.attributes.push(attribute);
        self
    }
}

/// Names a specialization constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConstantName {
    /// Its name in the shader.
    Name(String),
    /// Its `constant_id`.
    Id(u32),
}

impl From<&str> for ConstantName {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<u32> for ConstantName {
    fn from(id: u32) -> Self {
        Self::Id(id)
    }
}

impl fmt::Display for ConstantName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "{name:?}"),
            Self::Id(id) => write!(f, "{id}"),
        }
    }
}

/// The value of a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// For a `bool`.
    Bool(bool),
    /// For an `int` or a `uint` that can hold it.
    Integer(i64),
    /// For a `float`.
    Float(f32),
}

impl Scalar {
    pub(crate) fn as_integer<T: TryFrom<i64>>(self) -> Option<T> {
        match self {
            Self::Integer(value) => value.try_into().ok(),
            _ => None,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Integer(value) => value as u32,
            Self::Float(value) => value.to_bits(),
        }
    }
}

macro_rules! scalars {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

scalars!(bool => Bool, i32 => Integer, u32 => Integer, f32 => Float);
