//! The ways to use a resource, each with the stages and accesses that the specification gives it.

use ash::vk;
use framewright_vulkan::framewright_core::PassKind;
use framewright_vulkan::{Accesses as A, Stages as S, *};

use crate::script::Shape;

/// How a use is declared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Named(Access),
    Color {
        clears: bool,
    },
    Depth {
        clears: bool,
    },
    /// The target of a resolve from this item.
    Resolve(usize),
    ShadingRate,
    /// The states in which a foreign pass finds and leaves it.
    Raw([State; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Way {
    pub form: Form,
    pub effect: Effect,
    /// What the pass really does.
    pub scope: Scope,
    pub unordered: bool,
}

/// How an attachment starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Keep,
    Clear,
    Discard,
}

/// To pick from at random: keeping is twice as likely as the others.
pub const STARTS: [Start; 4] = [Start::Keep, Start::Keep, Start::Clear, Start::Discard];

impl Way {
    fn new(form: Form, effect: Effect, stages: S, access: A) -> Self {
        Self { form, effect, scope: Scope::new(stages, access), unordered: false }
    }

    fn attached(form: Form, start: Start, stages: S, access: A) -> Self {
        Self::new(
            form,
            if start == Start::Keep { Effect::Update } else { Effect::Overwrite },
            stages,
            access,
        )
    }

    pub fn color(start: Start) -> Self {
        let access = A::COLOR_ATTACHMENT_READ | A::COLOR_ATTACHMENT_WRITE;
        Self::attached(
            Form::Color { clears: start == Start::Clear },
            start,
            S::COLOR_ATTACHMENT_OUTPUT,
            access,
        )
    }

    pub fn depth(start: Start) -> Self {
        let access = A::DEPTH_STENCIL_ATTACHMENT_READ | A::DEPTH_STENCIL_ATTACHMENT_WRITE;
        Self::attached(
            Form::Depth { clears: start == Start::Clear },
            start,
            S::FRAGMENT_TESTS,
            access,
        )
    }

    pub fn resolve(source: usize) -> Self {
        Self::new(Form::Resolve(source), Effect::Overwrite, S::empty(), A::empty())
    }

    pub fn shading_rate() -> Self {
        let stage = S::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
        Self::new(
            Form::ShadingRate,
            Effect::Read,
            stage,
            A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR,
        )
    }

    pub fn raw(effect: Effect, states: [State; 2]) -> Self {
        Self::new(Form::Raw(states), effect, states[0].scope.stages, states[0].scope.access)
    }

    /// A named access in the stages that the manual gives for this kind of pass.
    pub fn named(access: Access, kind: PassKind) -> Self {
        let shader = |raster| match kind {
            PassKind::Raster => raster,
            PassKind::RayTracing => S::RAY_TRACING_SHADER_KHR,
            _ => S::COMPUTE_SHADER,
        };
        let (fragment, both) =
            (shader(S::FRAGMENT_SHADER), shader(S::VERTEX_SHADER | S::FRAGMENT_SHADER));
        let (read, write) =
            (A::ACCELERATION_STRUCTURE_READ_KHR, A::ACCELERATION_STRUCTURE_WRITE_KHR);
        let build = S::ACCELERATION_STRUCTURE_BUILD_KHR;
        use Effect::{Overwrite, Read, Update};
        let (effect, stages, accesses) = match access {
            Access::DEPTH_TEST => (Read, S::FRAGMENT_TESTS, A::DEPTH_STENCIL_ATTACHMENT_READ),
            Access::PIXEL_READ | Access::SAMPLED | Access::FEEDBACK => {
                (Read, fragment, A::SHADER_SAMPLED_READ)
            }
            Access::DENSITY_MAP => {
                (Read, S::FRAGMENT_DENSITY_PROCESS_EXT, A::FRAGMENT_DENSITY_MAP_READ_EXT)
            }
            Access::STORAGE_READ => (Read, both, A::SHADER_STORAGE_READ),
            Access::STORAGE_WRITE => (Overwrite, fragment, A::SHADER_STORAGE_WRITE),
            Access::STORAGE_READ_WRITE => {
                (Update, fragment, A::SHADER_STORAGE_READ | A::SHADER_STORAGE_WRITE)
            }
            Access::UNIFORM => (Read, both, A::UNIFORM_READ),
            Access::VERTEX => (Read, S::VERTEX_ATTRIBUTE_INPUT, A::VERTEX_ATTRIBUTE_READ),
            Access::INDEX => (Read, S::INDEX_INPUT, A::INDEX_READ),
            Access::INDIRECT => (Read, S::DRAW_INDIRECT, A::INDIRECT_COMMAND_READ),
            Access::CONDITION => {
                (Read, S::CONDITIONAL_RENDERING_EXT, A::CONDITIONAL_RENDERING_READ_EXT)
            }
            Access::TRANSFER_READ => (Read, S::ALL_TRANSFER, A::TRANSFER_READ),
            Access::TRANSFER_WRITE => (Overwrite, S::ALL_TRANSFER, A::TRANSFER_WRITE),
            Access::TRANSFER_UPDATE => (Update, S::ALL_TRANSFER, A::TRANSFER_WRITE),
            Access::BUILD_INPUT => (Read, build, A::SHADER_READ),
            Access::BUILD_SCRATCH => (Overwrite, build, read | write),
            Access::STRUCTURE_BUILD => (Overwrite, build, write),
            Access::STRUCTURE_UPDATE => (Update, build, read | write),
            Access::STRUCTURE_READ => (Read, fragment, read),
            Access::SHADER_TABLE => (Read, S::RAY_TRACING_SHADER_KHR, A::SHADER_READ),
            _ => panic!("{access:?} is not a plain named access"),
        };
        Self::new(Form::Named(access), effect, stages, accesses)
    }

    /// A named access in other stages. Only a raster pass may name all of them.
    pub fn at(mut self, stages: S) -> Self {
        if let Form::Named(access) = &mut self.form {
            let every_shader = stages.intersects(S::ALL_GRAPHICS | S::ALL_COMMANDS);
            *access = access.at(stages);
            self.scope.stages = if every_shader {
                S::PRE_RASTERIZATION_SHADERS | S::FRAGMENT_SHADER
            } else {
                stages
            };
        }
        self
    }

    pub fn unordered(self) -> Self {
        Self { unordered: true, ..self }
    }

    pub fn is_attachment(&self) -> bool {
        !matches!(self.form, Form::Named(_) | Form::Raw(_) | Form::ShadingRate)
            || self.form == Form::Named(Access::DEPTH_TEST)
    }
}

/// States in which an engine or a foreign pass might have a resource of this shape on this queue.
pub fn states_for(shape: &Shape, queue: Queue) -> Vec<State> {
    use {Layout as L, vk::ImageUsageFlags as I};
    let storage = A::SHADER_STORAGE_READ | A::SHADER_STORAGE_WRITE;
    let color = Way::color(Start::Keep).scope;
    let depth = Way::depth(Start::Keep).scope;
    let either = [
        (I::TRANSFER_SRC, S::COPY, A::TRANSFER_READ, L::TRANSFER_SRC_OPTIMAL),
        (I::TRANSFER_DST, S::COPY, A::TRANSFER_WRITE, L::TRANSFER_DST_OPTIMAL),
        (I::STORAGE, S::COMPUTE_SHADER, storage, L::GENERAL),
        (I::STORAGE, S::FRAGMENT_SHADER, A::SHADER_STORAGE_WRITE, L::GENERAL),
        (I::STORAGE, S::COMPUTE_SHADER, A::SHADER_STORAGE_READ, L::GENERAL),
        (I::SAMPLED, S::FRAGMENT_SHADER, A::SHADER_SAMPLED_READ, L::SHADER_READ_ONLY_OPTIMAL),
        (I::SAMPLED, S::COMPUTE_SHADER, A::SHADER_SAMPLED_READ, L::SHADER_READ_ONLY_OPTIMAL),
        (I::SAMPLED, S::VERTEX_SHADER, A::SHADER_SAMPLED_READ, L::GENERAL),
    ];
    let images = [
        (I::COLOR_ATTACHMENT, color.stages, color.access, L::COLOR_ATTACHMENT_OPTIMAL),
        (
            I::DEPTH_STENCIL_ATTACHMENT,
            depth.stages,
            depth.access,
            L::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        ),
    ];
    let buffers = [
        (I::empty(), S::DRAW_INDIRECT, A::INDIRECT_COMMAND_READ, L::UNDEFINED),
        (I::empty(), S::VERTEX_ATTRIBUTE_INPUT, A::VERTEX_ATTRIBUTE_READ, L::UNDEFINED),
        (I::empty(), S::CONDITIONAL_RENDERING_EXT, A::CONDITIONAL_RENDERING_READ_EXT, L::UNDEFINED),
    ];
    let rows =
        either.into_iter().chain(if shape.is_image() { images.to_vec() } else { buffers.to_vec() });
    let rows = rows.filter(|row| {
        row.1.fit(queue) && (!shape.is_image() || shape.image_usage().contains(row.0))
    });
    let layout = |layout| if shape.is_image() { layout } else { L::UNDEFINED };
    rows.map(|row| State::new(Scope::new(row.1, row.2), layout(row.3)).on(queue)).collect()
}
