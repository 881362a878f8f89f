//! Raster passes that share a rendering scope.

use crate::rig::*;

#[test]
fn passes_with_the_same_attachments_merge() {
    let mut graph = Graph::new();
    let ([t], depth) = (images(&mut graph, ["t"]), graph.image("depth", image_of("D32_SFLOAT")));
    graph.pass("opaque", Raster).color(t.clear(0.0)).depth(depth.clear(0.0));
    graph.pass("glass", Raster).color(t).uses(depth, Access::DEPTH_TEST);
    graph.export(t, SAMPLED_LATER);
    let frame = compiled(&graph);
    expect![[r#"
        barrier
          FirstUse t: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
          HeapEntry depth: NONE -> TESTS/DEPTH_READ|DEPTH_WRITE, UNDEFINED -> DEPTH
        run opaque + glass, t Clear/Store, depth Clear/DontCare
        barrier
          Exit t: COLOR_OUTPUT/COLOR_WRITE -> FRAGMENT/SAMPLED_READ, COLOR -> READ_ONLY
    "#]]
    .assert_eq(&frame.script());
    assert_eq!(
        (frame.plan.stats.attachment_bytes_loaded, frame.plan.stats.attachment_bytes_stored),
        (0, 64 * 64 * 4)
    );
}

#[test]
fn each_failed_merge_keeps_its_reason() {
    let reason = |declare: fn(&mut PassDeclaration, Image, Image, Buffer)| {
        let mut graph = Graph::new();
        let ([t, other], b) =
            (images(&mut graph, ["t", "other"]), graph.buffer("b", Resource::buffer(256)));
        kept(&mut graph, "first", Raster).color(t.clear(0.0)).uses(b, Access::STORAGE_WRITE);
        declare(&mut kept(&mut graph, "second", Raster), t, other, b);
        compiled(&graph).pass("second").unmerged
    };
    assert_eq!(reason(|pass, t, _, _| _ = pass.color(t)), None);
    assert_eq!(
        reason(|pass, t, _, _| pass.color(t).settings().never_merge = true),
        Some(Unmerged::Forbidden)
    );
    assert_eq!(
        reason(|pass, t, _, _| _ = pass.color(t.clear(1.0))),
        Some(Unmerged::Clears(ResourceId(0)))
    );
    assert_eq!(
        reason(|pass, _, other, _| _ = pass.color(other.discard())),
        Some(Unmerged::NothingShared)
    );
    let more = reason(|pass, t, other, _| _ = pass.color(t).color(other.discard()));
    assert_eq!(more, Some(Unmerged::DifferentAttachments));
    let reads = reason(|pass, t, _, b| _ = pass.color(t).uses(b, Access::STORAGE_READ));
    assert_eq!(reads, Some(Unmerged::Hazard(ResourceId(2))));
}

fn deferred() -> Graph {
    let mut graph = Graph::new();
    let [albedo, lit] = images(&mut graph, ["albedo", "lit"]);
    graph.pass("gbuffer", Raster).color(albedo.clear(0.0)).settings().adaptable = true;
    graph
        .pass("light", Raster)
        .uses(albedo, Access::PIXEL_READ)
        .color(lit.discard())
        .settings()
        .adaptable = true;
    graph.export(lit, SAMPLED_LATER);
    graph
}

#[test]
fn a_pixel_read_merges_with_local_read_and_its_source_needs_no_memory() {
    let graph = deferred();
    let frame =
        compiled_with(&graph, |_, device| (device.local_read, device.lazy_memory) = (true, true));
    expect![[r#"
        barrier
          HeapEntry albedo: NONE -> FRAGMENT|COLOR_OUTPUT/INPUT_READ|COLOR_READ|COLOR_WRITE, UNDEFINED -> RENDERING_LOCAL_READ
          FirstUse lit: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run gbuffer + light, albedo Clear/DontCare, lit DontCare/Store
        barrier
          Exit lit: COLOR_OUTPUT/COLOR_WRITE -> FRAGMENT/SAMPLED_READ, COLOR -> READ_ONLY
    "#]].assert_eq(&frame.script());
    let [gbuffer, light] = &frame.plan.steps[0].rendering.as_ref().unwrap().mappings[..] else {
        panic!("two passes")
    };
    assert_eq!((&gbuffer.locations[..], gbuffer.barrier), (&[Some(0), None][..], None));
    assert_eq!(
        (&light.locations[..], &light.color_inputs[..]),
        (&[None, Some(0)][..], &[Some(0), None][..])
    );
    let written = Scope::new(Stages::COLOR_ATTACHMENT_OUTPUT, Accesses::COLOR_ATTACHMENT_WRITE);
    assert_eq!(
        light.barrier,
        Some((written, Scope::new(Stages::FRAGMENT_SHADER, Accesses::INPUT_ATTACHMENT_READ)))
    );
    let usage = ImageUsage::COLOR_ATTACHMENT
        | ImageUsage::INPUT_ATTACHMENT
        | ImageUsage::TRANSIENT_ATTACHMENT;
    assert_eq!(frame.resource("albedo").object.image_usage, usage);
    assert_eq!((frame.plan.stats.heap_bytes, frame.plan.stats.lazy_bytes), (0, 64 * 64 * 4));
}

#[test]
fn a_pixel_read_is_sampled_without_local_read() {
    expect![[r#"
        barrier
          HeapEntry albedo: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run gbuffer, albedo Clear/Store
        barrier
          ReadAfterWrite albedo: COLOR_OUTPUT/COLOR_WRITE -> FRAGMENT/SAMPLED_READ, COLOR -> READ_ONLY
          FirstUse lit: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run light, lit DontCare/Store
        barrier
          Exit lit: COLOR_OUTPUT/COLOR_WRITE -> FRAGMENT/SAMPLED_READ, COLOR -> READ_ONLY
    "#]]
    .assert_eq(&compiled(&deferred()).script());
}

#[test]
fn only_areas_that_keep_the_outside_and_resolve_nothing_are_tiles() {
    let reason = |outside, change: fn(&mut PassDeclaration, Image, Image)| {
        let mut graph = Graph::new();
        let [resolved] = images(&mut graph, ["resolved"]);
        let atlas = graph.image("atlas", Resource { samples: 4, ..*graph.resource(resolved.id()) });
        let left = graph.area(Rect { origin: [0, 0], size: [8, 8] }, Outside::Kept);
        let right = graph.area(Rect { origin: [8, 0], size: [8, 8] }, outside);
        kept(&mut graph, "left", Raster).within(left).color(atlas.clear(0.0));
        let mut second = kept(&mut graph, "right", Raster);
        change(second.within(right).color(atlas.clear(1.0)), atlas, resolved);
        compiled(&graph).pass("right").unmerged
    };
    assert_eq!(reason(Outside::Kept, |_, _, _| {}), None);
    assert_eq!(reason(Outside::Dead, |_, _, _| {}), Some(Unmerged::DifferentArea));
    assert_eq!(
        reason(Outside::Kept, |pass, from, to| _ = pass.resolve(from, to, ResolveMode::Usual)),
        Some(Unmerged::DifferentArea)
    );
    assert_eq!(
        reason(Outside::Kept, |pass, _, _| pass.settings().contents = Contents::Split),
        Some(Unmerged::UnusualScope)
    );
}
