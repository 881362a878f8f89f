//! SPIR-V from other compilers than GLSL's, and SPIR-V that is old, stripped or damaged.

use glslang::{
    CompilerOptions, ShaderMessage, SourceLanguage, SpirvVersion, Target, VulkanVersion,
};

use crate::rig::*;

/// Runs a program that gives each texel of `target` the word of `source` in its column, plus the
/// push constant, and checks what it declares.
fn check_columns(rig: &mut Rig, program: &Program, [source_name, target_name]: [BindingName; 2]) {
    let mut frame = rig.frame();
    let source = frame.upload("source", bytemuck::bytes_of(&[1u32, 2, 3, 4, 5]));
    let target = frame.image("target", image_of(Format::R32_UINT));
    frame
        .dispatch(program)
        .bind(source_name, source)
        .bind(target_name, target.discard())
        .constants(&10u32)
        .over(target);
    assert_eq!(rig.texels(&mut frame, target), [11, 12, 13, 14, 15].repeat(5));
    let declared = [
        r#""source" as storage_read in COMPUTE_SHADER"#,
        r#""target" as storage_write in COMPUTE_SHADER"#,
    ];
    assert_eq!(uses(&frame)[..2], declared);
}

const BY_NAME: [BindingName; 2] = [BindingName::Name("source"), BindingName::Name("columns")];

const GLSL: &str = "#version 450
    layout(binding = 0) buffer Source { uint source[]; };
    layout(binding = 1, r32ui) uniform uimage2D columns;
    layout(push_constant) uniform Push { uint add; };
    void main() {
        ivec2 at = ivec2(gl_GlobalInvocationID.xy);
        imageStore(columns, at, uvec4(source[at.x] + add));
    }";

fn for_vulkan_1_0() -> CompilerOptions {
    let (version, spirv_version) = (VulkanVersion::Vulkan1_0, SpirvVersion::SPIRV1_0);
    CompilerOptions { target: Target::Vulkan { version, spirv_version }, ..Default::default() }
}

#[test]
fn hlsl_has_its_writes_found_without_writeonly() {
    let source = "
        [[vk::binding(0)]] RWStructuredBuffer<uint> source;
        [[vk::binding(1)]] RWTexture2D<uint> columns;
        [[vk::push_constant]] cbuffer Push { uint add; };
        [numthreads(5, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
            columns[id.xy] = source[id.x] + add;
        }";
    let messages =
        ShaderMessage::READ_HLSL | ShaderMessage::SPV_RULES | ShaderMessage::VULKAN_RULES;
    let options =
        CompilerOptions { source_language: SourceLanguage::HLSL, messages, ..for_vulkan_1_0() };
    let code = compile(Stage::Compute, source, options);
    on_driver(|rig| check_columns(rig, &rig.load(&[&code]), BY_NAME));
}

#[test]
fn wgsl_has_several_entry_points_in_a_module() {
    let code = wgsl(
        "@group(0) @binding(0) var<storage, read_write> source: array<u32>;
        @group(1) @binding(0) var columns: texture_storage_2d<r32uint, write>;
        @group(0) @binding(0) var<uniform> tint: vec4u;
        struct Push { add: u32 }
        var<immediate> push: Push;
        @compute @workgroup_size(1, 5) fn paint(@builtin(global_invocation_id) id: vec3u) {
            textureStore(columns, id.xy, vec4(source[id.x] + push.add));
        }
        @compute @workgroup_size(1) fn other() { source[0] = 0; }
        @vertex fn place(@location(1) scale: f32, @location(0) at: vec2f)
            -> @builtin(position) vec4f {
            return vec4(at * scale, 0, 1);
        }
        @fragment fn shade() -> @location(0) u32 { return tint.y; }",
    )
    .unwrap();
    pushed_and_pooled(|rig| {
        let desc = ProgramDesc::default;
        assert_says(rig.try_load(&[&code], &desc()).unwrap_err(), &["two COMPUTE", "entry_point"]);
        let paint = rig.try_load(&[&code], &desc().entry_point("paint")).unwrap();
        check_columns(rig, &paint, BY_NAME);

        let draws =
            rig.try_load(&[&code], &desc().entry_point("place").entry_point("shade")).unwrap();
        let mut frame = rig.frame();
        let corners = [[-1.0f32, -1.0, 1.0], [1.5, -0.5, 2.0], [-0.25, 0.75, 4.0]];
        let corners = frame.upload("corners", bytemuck::bytes_of(&corners));
        let tint = frame.upload("tint", bytemuck::bytes_of(&[0u32, 77, 0, 0]));
        let target = frame.image("target", image_of(Format::R32_UINT));
        frame
            .draw(&draws)
            .color(target.clear(0.0))
            .bind("tint", tint)
            .vertices(corners)
            .draw(0..3, 0..1);
        assert_eq!(rig.texels(&mut frame, target), [77; TEXELS]);
        assert!(uses(&frame).contains(&r#""tint" as uniform in FRAGMENT_SHADER"#.into()));
    });
    assert_says(wgsl("fn main() { let x = y; }").unwrap_err(), &["1:21"]);
}

/// Keeps the instructions whose opcode `keep` accepts.
fn filtered(code: &[u8], keep: impl Fn(u16) -> bool) -> Vec<u8> {
    let (header, mut rest) = code.split_at(20);
    let mut kept = header.to_vec();
    while let &[a, b, c, d, ..] = rest {
        let instruction = rest.split_off(..4 * usize::from(u16::from_le_bytes([c, d]))).unwrap();
        if keep(u16::from_le_bytes([a, b])) {
            kept.extend(instruction);
        }
    }
    kept
}

#[test]
fn old_stripped_and_byte_swapped_code_works() {
    let code = compile(Stage::Compute, GLSL, for_vulkan_1_0());
    on_driver(|rig| {
        check_columns(rig, &rig.load(&[&code]), BY_NAME);
        let swapped: Vec<u8> = code.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
        check_columns(rig, &rig.load(&[&swapped]), BY_NAME);
        // OpName and OpMemberName.
        let stripped = filtered(&code, |opcode| !matches!(opcode, 5 | 6));
        check_columns(rig, &rig.load(&[&stripped]), [(0, 0).into(), (0, 1).into()]);
    });
}

/// An editor may be caught halfway through writing the file.
#[test]
fn code_that_is_cut_short_anywhere_is_an_error() {
    let code = compile(Stage::Compute, GLSL, for_vulkan_1_0());
    on_driver(|rig| {
        for length in 0..code.len() {
            let loaded = rig.try_load(&[&code[..length]], &ProgramDesc::default());
            assert_says(loaded.unwrap_err(), &["shader \"test\""]);
        }
        assert_says(
            rig.try_load(&[GLSL.as_bytes()], &Default::default()).unwrap_err(),
            &["not SPIR-V"],
        );
        assert_eq!(rig.pipelines.counters().live_objects, 0);
    });
}

#[test]
fn what_would_hide_a_binding_is_refused() {
    const HEADER: [u32; 5] = [0x0723_0203, 0x0001_0300, 0, 9, 0];
    const DECORATION_GROUP: [u32; 2] = [2 << 16 | 73, 1];
    const UNTYPED_STORAGE_VARIABLE: [u32; 4] = [4 << 16 | 4418, 1, 2, 12];
    pushed_and_pooled(|rig| {
        for (instruction, part) in
            [(&DECORATION_GROUP[..], "decoration groups"), (&UNTYPED_STORAGE_VARIABLE, "untyped")]
        {
            let words = HEADER.iter().chain(instruction);
            let code: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).collect();
            let error = rig.try_load(&[&code], &Default::default()).unwrap_err();
            assert_says(error, &[part]);
        }
    });
}
