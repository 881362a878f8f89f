//! Vertices, indices, meshes, fixed state and merged scopes.

use crate::rig::*;

const FLAT: &str = "
    layout(location = 0) flat in uint value;
    layout(location = 0) out uint color;
    void main() { color = value; }";

#[test]
fn every_kind_of_draw_finds_its_vertices_and_indices() {
    on_driver(|rig| {
        // An instance covers the column of its first attribute with its second.
        let vertex = glsl(
            Stage::Vertex,
            "layout(location = 0) in vec2 corner;
            layout(location = 1) in uvec2 instance;
            layout(location = 0) flat out uint value;
            layout(binding = 0) uniform Params { uint add; };
            void main() {
                gl_Position = vec4((corner.x + instance.x) * 0.4 - 1, corner.y * 2 - 1, 0, 1);
                value = instance.y + add;
            }",
        );
        let desc = ProgramDesc::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_STRIP)
            .vertex_buffer(VertexBuffer::per_vertex(8).attribute(0, Format::R32G32_SFLOAT, 0))
            .vertex_buffer(VertexBuffer::per_instance(4).attribute(1, Format::R16G16_UINT, 0));
        let program = rig.try_load(&[&vertex, &frag(FLAT)], &desc).unwrap();

        let mut frame = rig.frame();
        // Each is bound from an offset.
        let mut upload =
            |bytes: &[u8]| frame.upload("upload", &[&[0xff; 16], bytes].concat()).range(16..);
        let corners = upload(bytemuck::bytes_of(&[0.0f32, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0]));
        let instances = upload(bytemuck::bytes_of(&[0u16, 1, 1, 2, 2, 3, 3, 4, 4, 5, 4, 66]));
        let indices = upload(bytemuck::bytes_of(&[9u16, 1, 2, 3, 4]));
        let plain = upload(bytemuck::bytes_of(&[4u32, 1, 0, 2]));
        let indexed =
            upload(bytemuck::bytes_of(&[3, 4, 5].map(|instance| [4, 1, 1, -1, instance, 0])));
        let count = upload(bytemuck::bytes_of(&2u32));
        let params = frame.upload("params", bytemuck::bytes_of(&10u32));
        let target = frame.image("target", image_of(Format::R32_UINT));
        frame
            .draw(&program)
            .color(target.clear(0.0))
            .bind("Params", params)
            .vertices(corners)
            .vertex_buffer(1, instances)
            .indices(indices, vk::IndexType::UINT16)
            .draw(0..4, 0..1)
            .draw(0..0, 0..1)
            .draw_indexed(1..5, -1, 1..2)
            .draw_indirect(plain)
            .draw_indexed_indirect(Indirect::new(indexed, 3).stride(24).count(count));
        assert_eq!(rig.texels(&mut frame, target), [11, 12, 13, 14, 15].repeat(5));
        assert!(uses(&frame).contains(&r#""params" as uniform in VERTEX_SHADER"#.into()));
    });
}

#[test]
fn a_mesh_program_draws_or_is_refused_for_want_of_its_feature() {
    on_driver(|rig| {
        let mesh = glsl(
            Stage::Mesh,
            "#extension GL_EXT_mesh_shader : require
            layout(triangles, max_vertices = 3, max_primitives = 1) out;
            layout(location = 0) flat out uint value[];
            layout(binding = 0) readonly buffer Source { uint source; };
            void main() {
                SetMeshOutputsEXT(3, 1);
                for (int at = 0; at < 3; at++) {
                    gl_MeshVerticesEXT[at].gl_Position = vec4(at % 2 * 4 - 1, at / 2 * 4 - 1, 0, 1);
                    value[at] = source;
                }
                gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            }",
        );
        let loaded = rig.try_load(&[&mesh, &frag(FLAT)], &ProgramDesc::default());
        if !rig.context.capabilities().mesh_shader {
            return assert_says(loaded.unwrap_err(), &["Enabled::mesh_shader"]);
        }
        for is_indirect in [false, true] {
            let mut frame = rig.frame();
            let source = frame.upload("source", bytemuck::bytes_of(&[8u32]));
            let groups = frame.upload("groups", bytemuck::bytes_of(&[1u32; 3]));
            let target = frame.image("target", image_of(Format::R32_UINT));
            let mut pass = frame.draw(loaded.as_ref().unwrap());
            pass.color(target.discard()).bind("source", source);
            if is_indirect {
                pass.draw_meshes_indirect(groups);
            } else {
                pass.draw_meshes([1, 1, 1]);
            }
            drop(pass);
            assert_eq!(rig.texels(&mut frame, target), [8; TEXELS]);
            assert!(
                uses(&frame).contains(&r#""source" as storage_read in MESH_SHADER_EXT"#.into())
            );
        }
    });
}

#[test]
fn depth_and_blending_follow_the_description_and_other_attachments_are_left_alone() {
    on_driver(|rig| {
        let code = frag("layout(location = 0) out vec4 color; void main() { color = vec4(0.2); }");
        let adding = |test| ProgramDesc::default().depth_test(test).blend(Blend::Add);
        let prepass = rig.try_load(&[&cover()], &ProgramDesc::default().depth(vk::CompareOp::LESS));
        let equal = rig.try_load(&[&cover(), &code], &adding(vk::CompareOp::EQUAL)).unwrap();
        let less = rig.try_load(&[&cover(), &code], &adding(vk::CompareOp::LESS)).unwrap();
        for (read, expected) in [(0, 0x6666_6666), (1, 0xffff_ffff)] {
            let mut frame = rig.frame();
            let colors = [0, 1].map(|_| frame.image("color", image_of(Format::R8G8B8A8_UNORM)));
            let depth = frame.image("depth", image_of(Format::D32_SFLOAT));
            frame.draw(prepass.as_ref().unwrap()).depth(depth.clear(1.0)).draw(0..3, 0..1);
            frame
                .draw(&equal)
                .color(colors[0].clear(0.0))
                .color(colors[1].clear([1.0; 4]))
                .depth_test(depth)
                .draw(0..3, 0..2)
                .program(&less)
                .draw(0..3, 0..1);
            assert_eq!(rig.texels(&mut frame, colors[read]), [expected; TEXELS]);
        }
    });
}

#[test]
fn the_stencil_reference_is_the_programs_until_the_pass_sets_it() {
    on_driver(|rig| {
        let code = frag(
            "layout(push_constant) uniform Push { uint value; };
            layout(location = 0) out uint color; void main() { color = value; }",
        );
        let face = vk::StencilOpState::default().compare_op(vk::CompareOp::EQUAL).compare_mask(255);
        let desc = ProgramDesc::default().stencil(face.reference(3), face.reference(3));
        let program = rig.try_load(&[&cover(), &code], &desc).unwrap();
        for (held, expected) in [(3, 1), (4, 2), (5, 0)] {
            let mut frame = rig.frame();
            let target = frame.image("target", image_of(Format::R32_UINT));
            let stencil = frame.image("stencil", image_of(Format::D32_SFLOAT_S8_UINT));
            let mut pass = frame.draw(&program);
            pass.color(target.clear(0.0)).depth(stencil.clear((0.0, held)));
            pass.constants(&1).draw(0..3, 0..1).stencil_reference(4).constants(&2).draw(0..3, 0..1);
            drop(pass);
            assert_eq!(rig.texels(&mut frame, target), [expected; TEXELS]);
        }
    });
}

#[test]
fn input_attachments_give_one_picture_merged_unmerged_and_in_between() {
    pushed_and_pooled(|rig| {
        let gbuffer = frag(
            "layout(location = 0) out uint column;
            layout(location = 1) out uint row;
            void main() { column = uint(gl_FragCoord.x); row = uint(gl_FragCoord.y); }",
        );
        let desc = ProgramDesc::default().depth(vk::CompareOp::ALWAYS);
        let gbuffer = rig.try_load(&[&cover(), &gbuffer], &desc).unwrap();
        // The indices have gaps, and are in neither the order of the bindings nor of the calls.
        // `older` is last, since layer 1.4.341 refuses an index as large as the scope's number of
        // colour attachments even where the indices are remapped (VUID 09652).
        let light = frag(
            "layout(binding = 0, input_attachment_index = 5) uniform usubpassInput row;
            layout(binding = 1, input_attachment_index = 0) uniform usubpassInput unused;
            layout(binding = 2, input_attachment_index = 3) uniform usubpassInput column;
            layout(binding = 3, input_attachment_index = 6) uniform usubpassInput older;
            layout(binding = 4, input_attachment_index = 2) uniform subpassInput depth;
            layout(location = 0) out uint color;
            void main() {
                color = subpassLoad(older).x + 5 * subpassLoad(row).x + subpassLoad(column).x
                    + uint(2000 * subpassLoad(depth).x);
            }",
        );
        let light = rig.load(&[&cover(), &light]);
        for merge in [true, false] {
            rig.context.runtime.settings.options.merge_passes = merge;
            let mut frame = rig.frame();
            let [older, column, row, lit] =
                [(); 4].map(|()| frame.image("", image_of(Format::R32_UINT)));
            let depth = frame.image("depth", image_of(Format::D32_SFLOAT));
            frame.transfer("clear").clear_image(older, 100.0);
            let mut pass = frame.draw(&gbuffer);
            pass.adaptable().color(column.discard()).color(row.discard()).depth(depth.clear(1.0));
            pass.draw(0..3, 0..1);
            drop(pass);
            let expected = merge && rig.context.desc().features.local_read;
            frame
                .draw(&light)
                .bind("column", column)
                .bind("depth", depth)
                .bind("row", row)
                .bind("older", older)
                .color(lit.discard())
                .draw(0..3, 0..1)
                .run(move |pass, _, _| {
                    assert_eq!(pass.is_input_attachment(row)?, expected);
                    assert!(!pass.is_input_attachment(older)?);
                    Ok(())
                });
            assert_eq!(rig.texels(&mut frame, lit), Vec::from_iter(1100..1125));
        }
    });
}
