//! Each mistake is an error that names its place, and reaches no driver.

#![expect(clippy::type_complexity, reason = "the tables of cases need their types spelled out")]

use crate::rig::*;

/// What the passes below choose from. All of it has contents.
#[derive(Clone, Copy)]
struct Things {
    float: Image,
    uint: Image,
    array: Image,
    mips: Image,
    multisampled: Image,
    depth: Image,
    small: Buffer,
    large: Buffer,
}

fn things(frame: &mut Frame) -> Things {
    let mut image = |desc| {
        let image = frame.image("image", desc);
        frame.transfer("clear").clear_image(image, 0.0);
        image
    };
    let float = image_of(Format::R32_SFLOAT);
    Things {
        float: image(float),
        uint: image(image_of(Format::R32_UINT)),
        array: image(float.layers(2)),
        mips: image(float.mips(2)),
        multisampled: image(float.samples(4)),
        depth: image(image_of(Format::D32_SFLOAT)),
        small: frame.upload("small", &[0; 8]),
        large: frame.upload("large", &[0; 1024]),
    }
}

#[test]
fn mistakes_in_bindings() {
    on_driver(|rig| {
        let program = rig.load(&[&comp(
            "layout(binding = 0) uniform sampler2D source;
            layout(binding = 1, r32f) writeonly uniform image2D target;
            layout(binding = 2) uniform Params { mat3 matrix; } params;
            layout(binding = 3) uniform usampler2D pair[2];
            layout(push_constant) uniform Push { uint a, b; };
            void main() {
                float sum = texture(source, vec2(0)).x + params.matrix[2].z + a + b;
                imageStore(target, ivec2(0), vec4(sum + texture(pair[1], vec2(0)).x));
            }",
        )]);
        let mut run = |change: &dyn Fn(&mut Dispatch, Things)| {
            let mut frame = rig.frame();
            let all = things(&mut frame);
            let mut pass = frame.dispatch_as("blur", &program);
            pass.side_effects().bind("source", all.float).bind("target", all.mips.mip(1));
            pass.bind("params", all.large).bind_array("pair", [all.uint; 2]).constants(&[0u32; 2]);
            change(&mut pass, all);
            pass.over(1);
            drop(pass);
            rig.submit(&mut frame)
        };
        const COMPARING: Sampler = Sampler::NEAREST.compare(vk::CompareOp::LESS);
        let cases: [(fn(&mut Dispatch, Things), &[&str]); 20] = [
            (
                |pass, all| _ = pass.bind("sauce", all.float),
                &["no binding \"sauce\"", "\"source\""],
            ),
            (|pass, all| _ = pass.bind((1, 0), all.float), &["no binding (1, 0)"]),
            (|pass, all| _ = pass.bind("source", all.large), &["\"source\"", "given a buffer"]),
            (|pass, all| _ = pass.bind("params", all.float), &["\"params\"", "a uniform buffer"]),
            (
                |pass, all| _ = pass.bind("source", all.float.discard()),
                &["\"source\" is not written"],
            ),
            (
                |pass, all| _ = pass.bind("target", all.float.clear(0.0)),
                &["\"target\" can't be cleared"],
            ),
            (|pass, all| _ = pass.bind("pair", all.uint), &["\"pair\" has 2 elements", "given 1"]),
            (
                |pass, all| _ = pass.bind("source", (all.depth, COMPARING)),
                &["\"source\" does not compare"],
            ),
            (|pass, _| _ = pass.constants(&0u32), &["have 8 bytes", "given 4"]),
            (|pass, _| _ = pass.constants(&[0u32; 3]), &["have 8 bytes", "given 12"]),
            (|pass, all| _ = pass.defined("c", all.float), &["no member \"c\""]),
            (
                |pass, all| _ = pass.bind("source", all.array),
                &["\"source\" is a TYPE_2D view", "ARRAY"],
            ),
            (
                |pass, all| _ = pass.bind("source", all.uint),
                &["\"source\" holds floats", "R32_UINT"],
            ),
            (
                |pass, all| _ = pass.bind("source", all.multisampled),
                &["\"source\" is not multisampled"],
            ),
            (|pass, all| _ = pass.bind("target", all.mips), &["\"target\"", "one mip"]),
            (
                |pass, all| {
                    _ = pass.bind(
                        "target",
                        all.array.layer(0).reinterpreted(ToVulkan::from_vk(Format::R32_SINT)),
                    )
                },
                &["\"target\" is R32_SFLOAT, but was given R32_SINT"],
            ),
            (
                |pass, all| _ = pass.bind("params", all.small),
                &["\"params\" needs 44 bytes", "given 8"],
            ),
            (
                |pass, all| _ = pass.bind("params", all.large.range(1..)),
                &["\"params\"", "multiple of"],
            ),
            (
                |pass, all| _ = pass.bind_array("pair", [(all.uint, Sampler::LINEAR); 2]),
                &["\"pair\"", "can't filter"],
            ),
            (|pass, _| _ = pass.groups([1, u32::MAX, 1]), &["more than the device allows"]),
        ];
        for (change, parts) in cases {
            let error = run(&change).expect_err(parts[0]);
            assert_says(&error, &["pass \"blur\": shader \"test\": "]);
            assert_says(&error, parts);
        }
        let short = run(&|pass, all| _ = pass.indirect(all.small));
        assert_says(short.unwrap_err(), &["need 12 bytes, but have 8"]);
        run(&|_, _| ()).unwrap();
    });
}

/// Such a pass writes nothing that is needed, so it would be culled.
#[test]
fn what_is_missing_is_reported_without_the_pass_running() {
    on_driver(|rig| {
        let fill = rig.load(&[&comp(FILL)]);
        let cases: [(fn(&mut Frame, &Program, Buffer), &str); 7] = [
            (
                |frame, fill, words| {
                    frame.dispatch(fill).bind("words", words.discard()).bind("words", words);
                },
                "\"words\" is discarded, but no work writes it",
            ),
            (
                |frame, fill, words| {
                    let mut pass = frame.dispatch(fill);
                    pass.bind("words", words).constants(&0).over(1).bind("words", words.discard());
                },
                "\"words\" is discarded, but no work writes it",
            ),
            (
                |frame, fill, _| _ = frame.dispatch(fill).constants(&0).over(1),
                "\"words\" is not bound",
            ),
            (|frame, fill, words| _ = frame.dispatch(fill).bind("words", words).over(1), "not set"),
            (
                |frame, fill, words| _ = frame.dispatch(fill).bind("words", words.discard()),
                "no work writes it",
            ),
            (|frame, fill, _| _ = frame.draw(fill).draw(0..3, 0..1), "`frame.dispatch`"),
            (
                |frame, fill, words| {
                    let mut pass = frame.dispatch(fill);
                    pass.bind("words", words).run(|_, _, _| Ok(()));
                    pass.over(1);
                },
                "after `run`",
            ),
        ];
        for (declare, part) in cases {
            let mut frame = rig.frame();
            let words = frame.buffer("words", BufferDesc::new(4));
            declare(&mut frame, &fill, words);
            assert_says(rig.submit(&mut frame).expect_err(part), &["pass \"test\"", part]);
        }
    });
}

#[test]
fn mistakes_in_draws() {
    on_driver(|rig| {
        let vertex = "layout(location = 0) in vec4 at; void main() { gl_Position = at; }";
        let fragment = "layout(location = 0) out float color; void main() { color = 1; }";
        let shaders = [&glsl(Stage::Vertex, vertex)[..], &frag(fragment)];
        let program =
            rig.try_load(&shaders, &ProgramDesc::default().depth(vk::CompareOp::LESS)).unwrap();
        fn attached<'p, 'f, 'a>(pass: &'p mut Draw<'f, 'a>, all: Things) -> &'p mut Draw<'f, 'a> {
            pass.color(all.float).depth(all.depth).vertices(all.large)
        }
        let cases: [(fn(&mut Draw, Things), &str); 13] = [
            (|pass, all| _ = pass.depth(all.depth), "output 0 has no attachment"),
            (|pass, all| _ = pass.color(all.float), "attach that with `depth` or `depth_test`"),
            (|pass, all| _ = pass.color(all.float).depth_test(all.depth), "it writes depth"),
            (
                |pass, all| _ = pass.color(all.uint).depth(all.depth),
                "gives floats, but its attachment is R32_UINT",
            ),
            (|pass, all| _ = pass.color(all.float.discard()).depth(all.depth), "runs nothing"),
            (
                |pass, all| _ = attached(pass, all).color(all.uint.discard()).draw(0..3, 0..1),
                "attachment 1 is discarded",
            ),
            (|pass, _| _ = pass.draw(0..3, 0..1), "vertex buffer 0 is not bound"),
            (|pass, all| _ = pass.vertex_buffer(1, all.large), "no vertex buffer 1"),
            (
                |pass, all| _ = attached(pass, all).draw(62..65, 0..1),
                "needs 1040 bytes of vertex buffer 0",
            ),
            (|pass, all| _ = attached(pass, all).draw_indexed(0..3, 0, 0..1), "no index buffer"),
            (
                |pass, all| {
                    attached(pass, all).indices(all.small, vk::IndexType::UINT32).draw_indexed(
                        0..3,
                        0,
                        0..1,
                    );
                },
                "indices 0..3, but the buffer has 2",
            ),
            (
                |pass, all| _ = attached(pass, all).draw_indirect(Indirect::new(all.large, 65)),
                "need 1040 bytes",
            ),
            (|pass, all| _ = attached(pass, all).draw_meshes([1; 3]), "no mesh shader"),
        ];
        for (declare, part) in cases {
            let mut frame = rig.frame();
            let all = things(&mut frame);
            declare(frame.draw(&program).side_effects(), all);
            assert_says(rig.submit(&mut frame).expect_err(part), &["shader \"test\"", part]);
        }
    });
}

#[test]
fn mistakes_in_programs() {
    on_driver(|rig| {
        let plain = ProgramDesc::default;
        let special =
            comp("layout(constant_id = 0) const uint N = 1; shared uint s; void main() { s = N; }");
        let texel = comp(
            "layout(binding = 0, r32f) uniform imageBuffer b;
            void main() { imageStore(b, 0, vec4(0)); }",
        );
        let open = comp(
            "#extension GL_EXT_nonuniform_qualifier : require
            layout(binding = 0) buffer B { uint x; } b[];
            void main() { b[gl_WorkGroupID.x].x = 0; }",
        );
        let huge = comp("layout(local_size_x = 1024, local_size_y = 1024) in; void main() {}");
        let needy = frag(
            "layout(location = 3) in vec2 uv; layout(location = 0) out vec2 c;
            void main() { c = uv; }",
        );
        let vertex = glsl(
            Stage::Vertex,
            "layout(location = 0) in ivec4 at; void main() { gl_Position = at; }",
        );
        let floats = VertexBuffer::per_vertex(4).attribute(0, Format::R32_SFLOAT, 0);
        let cases: [(&[&[u8]], _, &str); 11] = [
            (&[&special], plain().specialize("M", 1), "no specialization constant \"M\""),
            (&[&special], plain().specialize("N", -1), "\"N\" is a uint"),
            (&[&special], plain().entry_point("mane"), "no entry point \"mane\""),
            (&[&special, &cover()], plain(), "a compute shader alone"),
            (&[&texel], plain(), "\"b\" is a texel buffer"),
            (&[&open], plain(), "\"b\" is an array of open length"),
            (&[&huge], plain(), "its workgroup is [1024, 1024, 1]"),
            (&[&needy], plain(), "[FRAGMENT]"),
            (&[&cover(), &needy], plain(), "2 floats at location 3"),
            (&[&vertex], plain().vertex_buffer(floats), "takes signed integers"),
            (&[&vertex], plain().vertex_buffer(VertexBuffer::per_vertex(4)), "has 0 attributes"),
        ];
        for (shaders, desc, part) in cases {
            assert_says(rig.try_load(shaders, &desc).expect_err(part), &["shader \"test\"", part]);
        }
    });
}
