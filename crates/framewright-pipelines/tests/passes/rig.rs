//! Shader compilers, and a runtime that fails the test on any validation message.

use std::time::Duration;

pub use framewright_pipelines::*;
pub use framewright_vulkan::ash::vk::{self, Format};
pub use framewright_vulkan::bootstrap::{Context, ContextDesc};
pub use framewright_vulkan::*;
pub use glslang::ShaderStage as Stage;
use glslang::{CompilerOptions, ShaderInput, ShaderSource, SpirvVersion, Target, VulkanVersion};

/// `SIDE` by `SIDE` texels are no multiple of any workgroup.
pub const SIDE: u32 = 5;
pub const TEXELS: usize = (SIDE * SIDE) as usize;

pub fn image_of(format: Format) -> ImageDesc {
    ImageDesc::new_2d(format, Extent::new(SIDE, SIDE))
}

pub fn compile(stage: Stage, source: &str, options: CompilerOptions) -> Vec<u8> {
    let compiler = glslang::Compiler::acquire().unwrap();
    let source = ShaderSource::from(source);
    let input = ShaderInput::new::<(&str, Option<&str>)>(&source, stage, &options, None, None);
    let mut shader = glslang::Shader::new(compiler, input.unwrap());
    shader.entry_point("main");
    let shader = shader.parse().unwrap_or_else(|error| panic!("{error}"));
    bytemuck::cast_slice(&shader.compile().unwrap()).into()
}

pub fn glsl(stage: Stage, source: &str) -> Vec<u8> {
    // The newest SPIR-V that the context takes.
    let (version, spirv_version) = match std::env::var("FRAMEWRIGHT_API_VERSION").as_deref() {
        Ok("1.1") => (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_4),
        Ok("1.2") => (VulkanVersion::Vulkan1_2, SpirvVersion::SPIRV1_5),
        _ => (VulkanVersion::Vulkan1_3, SpirvVersion::SPIRV1_6),
    };
    let target = Target::Vulkan { version, spirv_version };
    compile(
        stage,
        &format!("#version 460\n{source}"),
        CompilerOptions { target, ..Default::default() },
    )
}

pub fn comp(source: &str) -> Vec<u8> {
    glsl(Stage::Compute, source)
}

pub fn frag(source: &str) -> Vec<u8> {
    glsl(Stage::Fragment, source)
}

/// One triangle over the whole target, at a depth of a half.
pub fn cover() -> Vec<u8> {
    let source = "void main() {
        gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0.5, 1);
    }";
    glsl(Stage::Vertex, source)
}

/// Sets each word of `words` to the push constant.
pub const FILL: &str = "
    layout(binding = 0) writeonly buffer Words { uint words[]; };
    layout(push_constant) uniform Push { uint value; };
    void main() { words[gl_GlobalInvocationID.x] = value; }";

pub struct Rig {
    pub context: Context,
    pub pipelines: Pipelines,
}

pub fn validated() -> Context {
    let desc = ContextDesc { validation: true, ..ContextDesc::default() };
    Context::new(desc, Settings::default()).expect("run the tests with scripts/with-vulkan")
}

/// Loads programs that take all their sets from pools.
pub fn pooled(context: &mut Context) -> Pipelines {
    let desc = context.desc().clone();
    let enabled = Enabled { mesh_shader: context.capabilities().mesh_shader, ..Enabled::default() };
    // SAFETY: the runtime is of this device.
    unsafe { Pipelines::with_device(&mut context.runtime, &desc, enabled) }.unwrap()
}

#[track_caller]
pub fn assert_silent(context: Context) {
    let messages = context.messages();
    drop(context);
    let messages = messages.take();
    assert!(messages.is_empty(), "{}", messages.join("\n\n"));
}

pub fn on_driver(test: impl FnOnce(&mut Rig)) {
    let mut context = validated();
    let mut rig = Rig { pipelines: Pipelines::new(&mut context).unwrap(), context };
    test(&mut rig);
    assert_silent(rig.context);
}

/// Runs the test with push descriptors where there are any, and again without.
pub fn pushed_and_pooled(test: impl Fn(&mut Rig)) {
    on_driver(|rig| {
        test(rig);
        rig.pipelines = pooled(&mut rig.context);
        test(rig);
    });
}

impl Rig {
    pub fn try_load(&self, shaders: &[&[u8]], desc: &ProgramDesc) -> Result<Program, ProgramError> {
        // SAFETY: the tests' shaders stay within what they are given.
        unsafe { self.pipelines.load_with("test", shaders, desc) }
    }

    pub fn load(&self, shaders: &[&[u8]]) -> Program {
        self.try_load(shaders, &ProgramDesc::default()).unwrap()
    }

    pub fn frame(&self) -> Frame<'static> {
        self.context.runtime.frame()
    }

    pub fn submit(&mut self, frame: &mut Frame<'_>) -> Result<Ticket> {
        self.context.runtime.submit(frame, &mut self.context.allocator, &mut ())
    }

    /// Submits a frame, and gives the words of its readback.
    #[track_caller]
    pub fn words(&mut self, frame: &mut Frame<'_>, readback: Buffer) -> Vec<u32> {
        let ticket = self.submit(frame).unwrap_or_else(|error| panic!("{error}"));
        let runtime = &mut self.context.runtime;
        let taken = runtime.take_buffer(frame, readback).unwrap();
        runtime.wait(ticket, Duration::MAX).unwrap();
        let words = bytemuck::cast_slice(runtime.read(taken).unwrap().unwrap()).to_vec();
        runtime.release(taken);
        words
    }

    /// Submits a frame, and gives an image of [`SIDE`] with a word a texel.
    #[track_caller]
    pub fn texels(&mut self, frame: &mut Frame<'_>, image: Image) -> Vec<u32> {
        let readback = frame.readback("texels", 4 * TEXELS as u64);
        frame.transfer("read").copy_image_to_buffer(image, readback);
        self.words(frame, readback)
    }
}

/// The lines of a submitted frame's dump that say what its passes use.
pub fn uses(frame: &Frame<'_>) -> Vec<String> {
    let dump =
        framewright_vulkan::framewright_core::dump::Dump::new(frame.graph(), frame.plan().unwrap())
            .to_string();
    dump.lines().filter_map(|line| line.trim().strip_prefix("uses ")).map(String::from).collect()
}

#[track_caller]
pub fn assert_says(error: impl ToString, parts: &[&str]) {
    let error = error.to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} are not all in: {error}");
}
