//! Passes that loop over a list, however short or long it is.

use framewright_vulkan::framewright_core::limits::USES_OF_ONE_RESOURCE;

use crate::rig::*;

const LONG: u32 = USES_OF_ONE_RESOURCE as u32 + 1;

#[test]
fn a_list_of_dispatches_may_be_empty() {
    on_driver(|rig| {
        let fill = rig.load(&[&comp(FILL)]);
        let mut frame = rig.frame();
        let words = frame.readback("words", 4);
        frame.transfer("start").fill_buffer(words, 7);
        frame.dispatch(&fill).bind("words", words);
        assert_eq!(rig.words(&mut frame, words), [7]);
    });
}

#[test]
fn a_dispatch_over_no_layers_runs_nothing() {
    on_driver(|rig| {
        let count = rig.load(&[&comp(
            "layout(binding = 0) uniform usampler2DArray shadows;
            layout(binding = 1) buffer Count { uint count; };
            void main() { atomicAdd(count, textureSize(shadows, 0).z); }",
        )]);
        let mut frame = rig.frame();
        let shadows = frame.image("shadows", image_of(Format::R32_UINT).layers(0));
        let (shadows, words) = (shadows.viewed_as(ViewKind::Array), frame.readback("words", 4));
        frame.transfer("start").fill_buffer(words, 0);
        frame.dispatch(&count).bind("shadows", shadows).bind("count", words).over(shadows);
        assert_eq!(rig.words(&mut frame, words), [0]);
    });
}

#[test]
fn draws_that_bind_the_same_again_share_its_use_and_a_plan() {
    on_driver(|rig| {
        let vertex =
            "layout(location = 0) in vec4 position; void main() { gl_Position = position; }";
        let fragment = "layout(binding = 0) uniform sampler2D albedo;
            layout(location = 0) out float color;
            void main() { color = texture(albedo, vec2(0)).x; }";
        let lit = rig.load(&[&glsl(Stage::Vertex, vertex), &frag(fragment)]);
        for meshes in [2, 3, LONG] {
            let mut frame = rig.frame();
            let [target, textures @ ..] =
                [(); 3].map(|()| frame.image("image", image_of(Format::R32_SFLOAT)));
            let pool = frame.upload("pool", &[0; 64]);
            let mut pass = frame.draw(&lit);
            pass.side_effects().color(target.clear(0.0));
            for mesh in 0..meshes as usize {
                pass.bind("albedo", textures[mesh % 2].maybe_undefined());
                pass.vertices(pool).indices(pool, vk::IndexType::UINT16).draw_indirect(pool);
            }
            drop(pass);
            let Context { runtime, allocator, .. } = &mut rig.context;
            assert_eq!(runtime.prepare(&mut frame, allocator).unwrap().graph().uses().len(), 6);
        }
        assert_eq!(rig.context.runtime.counters().cache_misses, 1);
    });
}

#[test]
fn each_of_a_long_list_may_have_its_own_range_of_a_buffer() {
    on_driver(|rig| {
        let fill = rig.load(&[&comp(FILL)]);
        let mut frame = rig.frame();
        let pool = frame.buffer("pool", BufferDesc::new(256 * u64::from(LONG)));
        let mut pass = frame.dispatch(&fill);
        for start in (0..u64::from(LONG)).map(|mesh| 256 * mesh) {
            pass.bind("words", pool.range(start..start + 4).discard()).constants(&1).over(1);
        }
        pass.side_effects();
        drop(pass);
        let Context { runtime, allocator, .. } = &mut rig.context;
        drop(runtime.prepare(&mut frame, allocator).unwrap());
    });
}

fn filling(rig: &Rig, fill: &Program, dispatches: u32) -> Frame<'static> {
    let mut frame = rig.frame();
    let words = frame.buffer("words", BufferDesc::new(4));
    let mut pass = frame.dispatch(fill);
    pass.side_effects().constants(&1);
    for _ in 0..dispatches {
        pass.bind("words", words.discard()).over(0);
    }
    drop(pass);
    frame
}

#[test]
fn the_sets_of_a_long_list_are_given_back() {
    on_driver(|rig| {
        rig.pipelines = pooled(&mut rig.context);
        let fill = rig.load(&[&comp(FILL)]);
        let loaded = rig.pipelines.counters().live_objects;
        rig.submit(&mut filling(rig, &fill, 100)).unwrap();
        // Once with the program in use, and once without.
        for (mut frame, pools) in [(filling(rig, &fill, 1), 1), (rig.frame(), 0)] {
            for _ in 0..512 {
                let ticket = rig.submit(&mut frame).unwrap();
                rig.context.runtime.wait(ticket, std::time::Duration::MAX).unwrap();
            }
            assert_eq!(rig.pipelines.counters().live_objects, loaded + pools);
        }
        rig.submit(&mut filling(rig, &fill, 100)).unwrap();
    });
}

#[test]
fn the_sets_of_abandoned_recordings_are_taken_again() {
    on_driver(|rig| {
        rig.pipelines = pooled(&mut rig.context);
        let fill = rig.load(&[&comp(FILL)]);
        let (mut frame, mut objects) = (filling(rig, &fill, 1), Vec::new());
        for _ in 0..20 {
            let Context { runtime, allocator, .. } = &mut rig.context;
            for _ in 0..2 {
                let prepared = runtime.prepare(&mut frame, allocator).unwrap();
                // SAFETY: none of its batches is submitted.
                drop(unsafe { prepared.record_batches(&mut ()) }.unwrap());
            }
            runtime.abandon_pending();
            objects.push(rig.pipelines.counters().live_objects);
        }
        assert_eq!(objects, [objects[0]; 20]);
    });
}
