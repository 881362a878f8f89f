//! What each kind of binding declares, and that shaders find the right thing in it.

use crate::rig::*;

#[test]
fn accesses_come_from_what_the_shader_does() {
    pushed_and_pooled(|rig| {
        let program = rig.load(&[&comp(
            "layout(local_size_x = 4, local_size_y = 4) in;
            layout(binding = 0) uniform Params { uint add; } params;
            layout(binding = 1) buffer Unqualified { uint source[]; };
            layout(binding = 2) uniform usampler2D sampled;
            layout(set = 2, binding = 0, r32ui) writeonly uniform uimage2D whole;
            layout(set = 2, binding = 1, r32ui) writeonly uniform uimage2D partly;
            layout(set = 2, binding = 2) buffer Counter { uint count; };
            layout(set = 2, binding = 3) buffer Unused { uint unused; };
            uint fetch(usampler2D image, ivec2 at) { return texelFetch(image, at, 0).x; }
            void main() {
                ivec2 at = ivec2(gl_GlobalInvocationID.xy);
                if (any(greaterThanEqual(at, imageSize(whole)))) return;
                imageStore(whole, at, uvec4(params.add + source[at.x] + fetch(sampled, at)));
                if (at == ivec2(1, 0)) imageStore(partly, at, uvec4(9));
                atomicAdd(count, 1);
            }",
        )]);
        let mut frame = rig.frame();
        let params = frame.upload("params", bytemuck::bytes_of(&100u32));
        let source = frame.upload("source", bytemuck::bytes_of(&[0u32, 1, 2, 3, 4]));
        let [sampled, whole, partly] = ["sampled", "whole", "partly"]
            .map(|name| frame.image(name, image_of(Format::R32_UINT)));
        let never_written = frame.buffer("never written", BufferDesc::new(4));
        let out = frame.readback("out", 256);
        frame.transfer("clear").clear_image(sampled, 20.0);
        frame.transfer("clear").clear_image(partly, 7.0);
        frame.transfer("zero").fill_buffer(out, 0);
        frame
            .dispatch(&program)
            .bind("params", params)
            .bind("Unqualified", source)
            .bind("sampled", sampled)
            .bind("whole", whole.discard())
            .bind((2, 1), partly)
            .bind("count", out.range(..4))
            .bind("unused", never_written)
            .over(whole);
        frame.transfer("read").copy_image_to_buffer(whole, out.range(4..104));
        frame.transfer("read").copy_image_to_buffer(partly, out.range(104..204));

        let words = rig.words(&mut frame, out);
        assert_eq!(words[0], 25);
        assert_eq!(words[1..26], [120, 121, 122, 123, 124].repeat(5));
        assert_eq!(words[26..29], [7, 9, 7], "a written image keeps what is not written");
        let declared = [
            r#""params" as uniform in COMPUTE_SHADER"#,
            r#""source" as storage_read in COMPUTE_SHADER"#,
            r#""sampled" as sampled in COMPUTE_SHADER"#,
            r#""whole" as storage_write in COMPUTE_SHADER"#,
            r#""partly" as storage_read_write in COMPUTE_SHADER"#,
            r#""out" (bytes 0..4) as storage_read_write in COMPUTE_SHADER"#,
        ];
        let mut found = uses(&frame);
        found.retain(|line| line.contains("COMPUTE_SHADER"));
        assert_eq!(found, declared);
    });
}

#[test]
fn a_shader_may_read_back_what_it_wrote_to_a_discarded_image() {
    on_driver(|rig| {
        let program = rig.load(&[&comp(
            "layout(binding = 0, r32ui) coherent uniform uimage2D scratch;
            void main() {
                ivec2 at = ivec2(gl_GlobalInvocationID.xy);
                imageStore(scratch, at, uvec4(3));
                imageAtomicAdd(scratch, at, imageLoad(scratch, at).x);
            }",
        )]);
        let mut frame = rig.frame();
        let scratch = frame.image("scratch", image_of(Format::R32_UINT));
        frame.dispatch(&program).bind("scratch", scratch.discard()).over(scratch);
        assert_eq!(rig.texels(&mut frame, scratch), [6; TEXELS]);
    });
}

#[test]
fn specialization_sizes_workgroups_and_arrays_of_bindings() {
    pushed_and_pooled(|rig| {
        let code = comp(
            "layout(local_size_x_id = 0) in;
            layout(constant_id = 1) const int HALF = 1;
            layout(constant_id = 2) const float SCALE = 1.0;
            layout(constant_id = 3) const bool NEGATE = true;
            layout(binding = 0) readonly buffer Source { uint word; } sources[2 * HALF];
            layout(binding = 1) writeonly buffer Sums { uint sums[]; };
            void main() {
                uvec2 size = gl_WorkGroupSize.xy;
                uint sum = size.x * gl_NumWorkGroups.x * 10000;
                for (int at = 0; at < 2 * HALF; at++) sum += uint(SCALE) * at * sources[at].word;
                if (gl_GlobalInvocationID.x < sums.length()) {
                    sums[gl_GlobalInvocationID.x] = NEGATE ? 0 : sum;
                }
            }",
        );
        // The second array takes several batches, and the third is more than any device pushes.
        for half in [1, 10, 20] {
            let desc = ProgramDesc::default().specialize(0, 4).specialize("HALF", half);
            let desc = desc.specialize("SCALE", 2.0).specialize(3, false);
            let program = rig.try_load(&[&code], &desc).unwrap();
            let mut frame = rig.frame();
            let sources: Vec<_> = (0..2 * half)
                .map(|word: u32| frame.upload("source", &word.to_ne_bytes()))
                .collect();
            let sums = frame.readback("sums", 4 * 6);
            frame
                .dispatch(&program)
                .bind_array("sources", sources)
                .bind("sums", sums.discard())
                .over(6);
            let squares: u32 = (0..2 * half).map(|word| word * word).sum();
            assert_eq!(rig.words(&mut frame, sums), [80_000 + 2 * squares; 6]);
        }
    });
}

#[test]
fn samplers_filter_wrap_and_compare() {
    pushed_and_pooled(|rig| {
        let program = rig.load(&[&comp(
            "layout(binding = 0) uniform sampler2D combined[2];
            layout(binding = 1) uniform texture2D separate;
            layout(binding = 2) uniform sampler samplers[3];
            layout(binding = 3) uniform sampler2DShadow shadow;
            layout(binding = 4) writeonly buffer Out { float seen[7]; };
            float lit(sampler2DShadow map, float depth) { return texture(map, vec3(0, 0, depth)); }
            void main() {
                seen[0] = texture(combined[0], vec2(0.49, 0.5)).x;
                seen[1] = texture(combined[1], vec2(0.5, 0.5)).x;
                seen[2] = texture(sampler2D(separate, samplers[0]), vec2(1.25, 0.5)).x;
                seen[3] = texture(sampler2D(separate, samplers[1]), vec2(1.25, 0.5)).x;
                seen[4] = texture(sampler2D(separate, samplers[2]), vec2(1.25, 0.5)).x;
                seen[5] = lit(shadow, 0.25);
                seen[6] = lit(shadow, 0.75);
            }",
        )]);
        let mut frame = rig.frame();
        let texels = frame.upload("texels", bytemuck::bytes_of(&[2.0f32, 4.0]));
        let image = frame.image("image", ImageDesc::new_2d(Format::R32_SFLOAT, Extent::new(2, 1)));
        let depth = frame.image("depth", image_of(Format::D32_SFLOAT));
        let out = frame.readback("out", 4 * 7);
        frame.transfer("fill").copy_buffer_to_image(texels, image);
        frame.transfer("clear").clear_image(depth, 0.5);
        let edges =
            [Edge::Repeat, Edge::Mirror, Edge::White].map(|edge| Sampler::NEAREST.edge(edge));
        frame
            .dispatch(&program)
            .bind_array("combined", [Binding::from(image), (image, Sampler::LINEAR).into()])
            .bind("separate", image)
            .bind_array("samplers", edges)
            .bind("shadow", (depth, Sampler::LINEAR.anisotropy(16).compare(vk::CompareOp::LESS)))
            .bind("seen", out.discard())
            .groups([1, 1, 1]);
        assert_eq!(
            rig.words(&mut frame, out),
            [2.0, 3.0, 2.0, 4.0, 1.0, 1.0, 0.0].map(f32::to_bits)
        );
    });
}

#[test]
fn a_pass_runs_several_programs_with_ranges_indirect_work_and_raw_commands() {
    pushed_and_pooled(|rig| {
        let fill = rig.load(&[&comp(FILL)]);
        let double = rig.load(&[&comp(&FILL.replace("= value", "= 2 * value"))]);
        let mut frame = rig.frame();
        let arguments = frame.upload("arguments", bytemuck::bytes_of(&[0u32, 2, 1, 1]));
        let out = frame.readback("out", 1024);
        let part = |number: u64| out.range(256 * number..256 * (number + 1));
        frame.transfer("zero").fill_buffer(out, 0);
        let mut pass = frame.dispatch(&fill);
        pass.bind("words", part(0)).constants(&1u32).over(1);
        pass.bind("words", part(1)).indirect(arguments.range(4..));
        pass.program(&double).bind("words", part(2)).constants(&4u32).over(3);
        pass.bind("words", part(3)).run(|pass, bound, _| {
            let (device, cmd) = (pass.device(), pass.cmd());
            // SAFETY: the pipeline and its descriptors are bound, and the range has four words.
            unsafe {
                device.cmd_push_constants(
                    cmd,
                    bound.layout,
                    bound.constant_stages,
                    0,
                    &5u32.to_ne_bytes(),
                );
                device.cmd_dispatch(cmd, 4, 1, 1);
            }
            Ok(())
        });
        drop(pass);
        let words = rig.words(&mut frame, out);
        let starts: Vec<_> = words.chunks(64).map(|part| &part[..4]).collect();
        assert_eq!(starts, [[1, 0, 0, 0], [1, 1, 0, 0], [8, 8, 8, 0], [10; 4]]);
    });
}

#[test]
fn a_constant_says_whether_a_history_has_contents() {
    on_driver(|rig| {
        let program = rig.load(&[&comp(
            "layout(binding = 0) uniform usampler2D previous;
            layout(binding = 1, r32ui) writeonly uniform uimage2D current;
            layout(push_constant) uniform Push { vec4 step; bool has_history; };
            void main() {
                ivec2 at = ivec2(gl_GlobalInvocationID.xy);
                uint before = has_history ? texelFetch(previous, at, 0).x : 100;
                imageStore(current, at, uvec4(before + uint(step.w)));
            }",
        )]);
        use vk::ImageUsageFlags as Usage;
        let usage = Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC;
        let history = rig.context.runtime.create_history(image_of(Format::R32_UINT).usage(usage));
        for expected in [102, 104, 106] {
            let mut frame = rig.frame();
            let HistoryImages { previous, current } =
                frame.history(["previous", "current"], history);
            frame
                .dispatch(&program)
                .bind("previous", previous)
                .bind("current", current.discard())
                .defined("has_history", previous)
                // The block has 20 bytes, and a host's structure pads them to 32.
                .constants(&[2.0f32; 8])
                .over(current);
            assert_eq!(rig.texels(&mut frame, current), [expected; TEXELS]);
        }
    });
}

#[test]
fn a_shader_that_is_declared_on_another_thread_bakes_a_table_once() {
    on_driver(|rig| {
        let program = rig.load(&[&comp(
            "layout(binding = 0, r32ui) writeonly uniform uimage2D table;
            layout(push_constant) uniform Push { uint value; };
            void main() { imageStore(table, ivec2(gl_GlobalInvocationID.xy), uvec4(value)); }",
        )]);
        let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::TRANSFER_SRC;
        let table = rig.context.runtime.create_image(image_of(Format::R32_UINT).usage(usage));
        let (baked, bakes) = std::sync::mpsc::channel();
        for value in [7u32, 8] {
            let (empty, baked) = (rig.frame().into_send().unwrap(), baked.clone());
            let declare = || {
                let mut frame = empty.into_frame();
                let table = frame.persistent_image("table", table);
                frame
                    .dispatch(&program)
                    .if_undefined()
                    .bind("table", table.discard())
                    .constants(&value)
                    .over(table)
                    .run_once(move |_, _, _| {
                        baked.send(value).unwrap();
                        Ok(())
                    });
                (frame.into_send().unwrap(), table)
            };
            let (frame, table) = std::thread::scope(|scope| scope.spawn(declare).join()).unwrap();
            assert_eq!(rig.texels(&mut frame.into_frame(), table), [7; TEXELS]);
        }
        assert_eq!(Vec::from_iter(bakes.try_iter()), [7]);
    });
}

#[test]
fn the_engines_set_is_bound_beside_ours() {
    pushed_and_pooled(|rig| {
        let device = rig.context.device().clone();
        let kind = vk::DescriptorType::STORAGE_BUFFER;
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: 1 }];
        // SAFETY: the pool has room for the set.
        let (layout, pool, set) = unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layouts = [device.create_descriptor_set_layout(&info, None).unwrap()];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            (
                layouts[0],
                pool,
                device.allocate_descriptor_sets(&info.set_layouts(&layouts)).unwrap()[0],
            )
        };
        let code = comp(
            "layout(set = 0, binding = 0) readonly buffer Table { uint word; } table[];
            layout(set = 1, binding = 0) writeonly buffer Out { uint seen; };
            void main() { seen = table[0].word; }",
        );
        let program =
            rig.try_load(&[&code], &ProgramDesc::default().engine_set(0, layout)).unwrap();

        let mut frame = rig.frame();
        let out = frame.readback("out", 4);
        frame.dispatch(&program).bind("seen", out.discard()).over(1);
        assert_says(rig.submit(&mut frame).unwrap_err(), &["set 0 is not bound"]);

        let mut frame = rig.frame();
        let (entry, out) = (frame.buffer("entry", BufferDesc::new(4)), frame.readback("out", 4));
        frame.transfer("fill").fill_buffer(entry, 42);
        frame.assign_slot(0, entry);
        frame
            .dispatch(&program)
            // SAFETY: the set is written below, before the frame is recorded.
            .set(0, unsafe { ExternalSet::new(set, layout) })
            .declare(|pass| pass.slots(0..1, Access::STORAGE_READ))
            .bind("seen", out.discard())
            .over(1);
        let Context { runtime, allocator, .. } = &mut rig.context;
        let info =
            [runtime.prepare(&mut frame, allocator).unwrap().buffer(entry).unwrap().descriptor()];
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(kind);
        // Writing the set would make any commands invalid that had been kept with it.
        rig.context.runtime.settings.reuse_threshold = Some(1);
        for _ in 0..8 {
            // SAFETY: no frame in flight uses the set.
            unsafe { device.update_descriptor_sets(&[write.buffer_info(&info)], &[]) };
            assert_eq!(rig.words(&mut frame, out), [42]);
        }
        // SAFETY: the frame is complete.
        unsafe {
            device.destroy_descriptor_pool(pool, None);
            device.destroy_descriptor_set_layout(layout, None);
        }
    });
}

#[test]
fn unordered_writes_need_no_barrier_between_them() {
    on_driver(|rig| {
        let count = rig.load(&[&comp(
            "layout(binding = 0) buffer N { uint n; }; void main() { atomicAdd(n, 1); }",
        )]);
        let mut barriers = Vec::new();
        for order in [|binding| binding, Binding::unordered] {
            let mut frame = rig.frame();
            let n = frame.buffer("n", BufferDesc::new(4));
            frame.transfer("zero").fill_buffer(n, 0);
            for _ in 0..3 {
                frame.dispatch(&count).side_effects().bind("n", order(n.into())).over(1);
            }
            // The layer takes such writes for a hazard, so the frame is only planned.
            let Context { runtime, allocator, .. } = &mut rig.context;
            barriers.push(runtime.prepare(&mut frame, allocator).unwrap().plan().stats.barriers);
        }
        assert_eq!(barriers[0], barriers[1] + 2);
    });
}

#[test]
fn a_buffer_that_is_reached_by_address_is_declared_by_hand() {
    on_driver(|rig| {
        let program = rig.load(&[&comp(
            "#extension GL_EXT_buffer_reference : require
            layout(buffer_reference) buffer Node;
            layout(buffer_reference) readonly buffer Node { uint word; Node next; };
            layout(push_constant) uniform Push { Node first; };
            layout(binding = 0) writeonly buffer Out { uint seen; };
            void main() { seen = first.word; }",
        )]);
        let mut frame = rig.frame();
        let node = frame.upload("node", bytemuck::bytes_of(&[31u32, 0, 0, 0]));
        let out = frame.readback("out", 4);
        let mut pass = frame.dispatch(&program);
        pass.bind("seen", out.discard()).declare(|pass| pass.read(node));
        pass.run(move |pass, Bound { layout, constant_stages, .. }, _| {
            let address = pass.buffer(node)?.address.to_ne_bytes();
            // SAFETY: the pipeline and its descriptors are bound, and the address is of a node.
            unsafe {
                pass.device().cmd_push_constants(pass.cmd(), layout, constant_stages, 0, &address);
                pass.device().cmd_dispatch(pass.cmd(), 1, 1, 1);
            }
            Ok(())
        });
        drop(pass);
        assert_eq!(rig.words(&mut frame, out), [31]);
    });
}
