//! Shaders that do less, or other things, than their declarations suggest.

use crate::rig::*;

const RGBA: Format = Format::R8G8B8A8_UNORM;

#[test]
fn an_entry_point_takes_no_push_constants_from_another() {
    let code = wgsl(
        "struct Small { depth: f32 }
        struct Large { words: vec4u }
        var<immediate> small: Small;
        var<immediate> large: Large;
        @vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
            return vec4(f32(corner % 2) * 4 - 1, f32(corner / 2) * 4 - 1, small.depth, 1);
        }
        @fragment fn plain() -> @location(0) u32 { return 7; }
        @fragment fn tinted() -> @location(0) u32 { return large.words.x; }",
    )
    .unwrap();
    on_driver(|rig| {
        let desc = ProgramDesc::default().entry_point("place").entry_point("plain");
        let program = rig.try_load(&[&code], &desc).unwrap();
        let mut frame = rig.frame();
        let target = frame.image("target", image_of(Format::R32_UINT));
        frame.draw(&program).color(target.discard()).constants(&0.5f32).draw(0..3, 0..1);
        assert_eq!(rig.texels(&mut frame, target), [7; TEXELS]);
    });
}

#[test]
fn channels_and_outputs_that_a_shader_does_not_write_keep_their_contents() {
    on_driver(|rig| {
        let code = frag(
            "layout(location = 0) out vec2 red_green;
            layout(location = 1) out vec4 never;
            layout(location = 2, component = 3) out float alpha;
            layout(location = 2, component = 1) out float green;
            void main() { red_green = vec2(1); alpha = 1; green = 1; }",
        );
        let program = rig.load(&[&cover(), &code]);
        for (read, expected) in [0x3333_ffff, 0x3333_3333, 0xff33_ff33].into_iter().enumerate() {
            let mut frame = rig.frame();
            let colors = [(); 3].map(|()| frame.image("color", image_of(RGBA)));
            let mut pass = frame.draw(&program);
            for color in colors {
                pass.color(color.clear([0.2; 4]));
            }
            pass.draw(0..3, 0..1);
            drop(pass);
            assert_eq!(rig.texels(&mut frame, colors[read]), [expected; TEXELS], "{read}");
        }
    });
}

#[test]
fn a_draw_may_not_depend_on_what_is_undefined() {
    on_driver(|rig| {
        let with = |body: &str| frag(&format!("layout(location = 0) out {body}"));
        let whole = with("vec4 color; void main() { color = vec4(1); }");
        let idle = with("vec4 color; void main() {}");
        let no_alpha = with("vec3 color; void main() { color = vec3(1); }");
        let plain = ProgramDesc::default;
        let mut run = |code: &[u8], desc: ProgramDesc, discards_depth: bool| {
            let program = rig.try_load(&[&cover(), code], &desc).map_err(|why| why.to_string())?;
            let mut frame = rig.frame();
            let color = frame.image("color", image_of(RGBA));
            let depth = frame.image("depth", image_of(Format::D32_SFLOAT));
            let depth = if discards_depth { depth.discard() } else { depth.clear(1.0) };
            frame
                .draw(&program)
                .side_effects()
                .color(color.discard())
                .depth(depth)
                .draw(0..3, 0..1);
            rig.submit(&mut frame).map(drop).map_err(|why| why.to_string())
        };
        run(&whole, plain().depth(vk::CompareOp::ALWAYS), true).unwrap();
        run(&no_alpha, plain(), false).unwrap();
        let cases = [
            (&idle, plain(), false, "attachment 0 is discarded"),
            (&whole, plain().blend(Blend::Add), false, "attachment 0 is discarded"),
            (&whole, plain(), true, "depth or stencil is discarded"),
            (&whole, plain().depth(vk::CompareOp::LESS), true, "depth or stencil is discarded"),
            (&no_alpha, plain().blend(Blend::Alpha), false, "output 0 has no alpha"),
            (&no_alpha, plain().alpha_to_coverage(), false, "output 0 has no alpha"),
        ];
        let found = cases.map(|(code, desc, depth, part)| (run(code, desc, depth), part));
        for (outcome, part) in &found {
            assert!(outcome.as_ref().is_err_and(|why| why.contains(part)), "{found:#?}");
        }
    });
}

#[test]
fn one_image_may_serve_two_input_attachments() {
    on_driver(|rig| {
        let first = frag("layout(location = 0) out uint color; void main() { color = 3; }");
        let second = frag(
            "layout(binding = 0, input_attachment_index = 0) uniform usubpassInput a;
            layout(binding = 1, input_attachment_index = 1) uniform usubpassInput b;
            layout(location = 0) out uint color;
            void main() { color = 10 * subpassLoad(a).x + subpassLoad(b).x; }",
        );
        let [first, second] = [first, second].map(|code| rig.load(&[&cover(), &code]));
        for merge in [true, false] {
            rig.context.runtime.settings.options.merge_passes = merge;
            let mut frame = rig.frame();
            let [source, sum] = [(); 2].map(|()| frame.image("", image_of(Format::R32_UINT)));
            frame.draw(&first).adaptable().color(source.discard()).draw(0..3, 0..1);
            let mut pass = frame.draw(&second);
            pass.bind("a", source).bind("b", source).color(sum.discard()).draw(0..3, 0..1);
            drop(pass);
            assert_eq!(rig.texels(&mut frame, sum), [33; TEXELS]);
        }
    });
}

#[test]
fn a_multisampled_input_attachment_is_read_by_the_sample() {
    on_driver(|rig| {
        let first =
            frag("layout(location = 0) out uint color; void main() { color = gl_SampleID; }");
        let second = frag(
            "#extension GL_EXT_debug_printf : require
            layout(binding = 0, input_attachment_index = 0) uniform usubpassInputMS samples;
            layout(location = 0) out uint color;
            void main() {
                color = 10 * subpassLoad(samples, 3).x + subpassLoad(samples, 1).x;
                if (color == 99) debugPrintfEXT(\"%u\", color);
            }",
        );
        let [first, second] = [first, second].map(|code| rig.load(&[&cover(), &code]));
        let mut frame = rig.frame();
        let samples = frame.image("samples", image_of(Format::R32_UINT).samples(4));
        let sum = frame.image("sum", image_of(Format::R32_UINT));
        frame.draw(&first).adaptable().color(samples.discard()).draw(0..3, 0..1);
        frame.draw(&second).bind("samples", samples).color(sum.discard()).draw(0..3, 0..1);
        assert_eq!(rig.texels(&mut frame, sum), [31; TEXELS]);
    });
}

#[test]
fn more_descriptors_than_a_stage_may_have_are_refused() {
    on_driver(|rig| {
        let code = comp(
            "layout(constant_id = 0) const uint N = 1;
            layout(binding = 0, r32ui) writeonly uniform uimage2D images[N];
            void main() { imageStore(images[0], ivec2(0), uvec4(0)); }",
        );
        let device = rig.context.desc();
        // SAFETY: the context's handles are valid.
        let found =
            unsafe { device.instance.get_physical_device_properties(device.physical_device) };
        let most = found.limits.max_per_stage_descriptor_storage_images;
        let refused = rig.try_load(&[&code], &ProgramDesc::default().specialize("N", most + 1));
        assert_says(refused.unwrap_err(), &[&format!("{} storage images", most + 1)]);
    });
}
