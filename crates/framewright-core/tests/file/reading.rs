use framewright_core::*;

use super::*;

#[test]
fn the_example_frames_have_their_reference_figures() {
    let figures = FRAMES.map(|frame| {
        let (graph, plan) = planned(&text_of(frame)).unwrap();
        let mib = |bytes| bytes as f64 / f64::from(1 << 20);
        let (unaliased, peak) = (mib(plan.stats.unaliased_bytes), mib(plan.stats.peak_live_bytes));
        let mut unmerged = FrameFile::parse(&text_of(frame)).unwrap();
        unmerged.options.merge_passes = false;
        let chain = planned(&unmerged.to_json()).unwrap().1.stats.longest_chain;
        format!(
            "{} of {}, {unaliased:.1}, {peak:.1}, {chain}",
            plan.order().count(),
            graph.passes().len()
        )
    });
    let reference = [
        "5 of 6, 55.4, 39.6, 5",
        "38 of 39, 169.9, 88.8, 21",
        "74 of 74, 142.3, 73.6, 58",
        "12 of 12, 172.4, 152.5, 8",
    ];
    assert_eq!(figures, reference);
}

#[test]
fn random_frames_compile_and_survive_being_written() {
    for seed in 0..50 {
        let file = FrameFile::random(seed, 3 * seed as usize, 1 << (seed % 11));
        assert_eq!(FrameFile::parse(&file.to_json()).unwrap(), file);
        assert_eq!(planned(&file.to_json()).unwrap().0.passes().len(), 3 * seed as usize + 1);
    }
}

#[test]
fn key_order_line_ends_a_byte_order_mark_and_other_scripts_change_nothing() {
    let text = text_of("streaming_msaa");
    let sorted_keys = serde_json::from_str::<serde_json::Value>(&text).unwrap().to_string();
    for variant in [
        sorted_keys,
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace("hdr", "高动态 é"),
    ] {
        assert_eq!(planned(&variant).unwrap().1, planned(&text).unwrap().1);
    }
}

/// A frame of one pass with these uses.
fn one_pass(uses: &str) -> (Graph, Plan) {
    let resources = r#"[
        {"name": "a", "kind": "image", "format": "R8_UNORM", "extent": [8, 8], "life": "imported"},
        {"name": "z", "kind": "image", "format": "D32_SFLOAT", "extent": [8, 8],
            "life": "imported"},
        {"name": "b", "kind": "buffer", "size": 64, "life": "imported"}]"#;
    let passes = format!(r#"[{{"name": "p", "side_effects": true, "uses": [{uses}]}}]"#);
    planned(&format!(r#"{{"version": 1, "resources": {resources}, "passes": {passes}}}"#)).unwrap()
}

#[test]
fn the_kind_of_a_pass_follows_from_its_uses() {
    let copy = r#"{"resource": "b", "as": "transfer_write"}"#;
    for (uses, kind) in [
        (r#"{"resource": "a", "as": "color_write", "stage": "fragment"}"#.into(), PassKind::Raster),
        (
            r#"{"resource": "b", "as": "storage_write", "stage": "fragment"}"#.into(),
            PassKind::Raster,
        ),
        (r#"{"resource": "b", "as": "indirect", "stage": "compute"}"#.into(), PassKind::Compute),
        (r#"{"resource": "b", "as": "shader_table"}"#.into(), PassKind::RayTracing),
        (copy.into(), PassKind::Transfer),
        (
            format!(r#"{copy}, {{"resource": "a", "as": "sampled", "stage": "compute"}}"#),
            PassKind::Compute,
        ),
        (
            format!(r#"{copy}, {{"resource": "a", "as": "sampled", "stage": "fragment"}}"#),
            PassKind::Foreign,
        ),
        (String::new(), PassKind::Compute),
    ] {
        assert_eq!(one_pass(&uses).0.passes()[0].kind, kind, "{uses}");
    }
}

#[test]
fn a_transfer_write_with_no_source_clears() {
    let write = r#"{"resource": "a", "as": "transfer_write"}"#;
    assert_eq!(one_pass(write).1.uses[0].scope.stages, Stages::CLEAR);
    let copy = format!(r#"{write}, {{"resource": "b", "as": "transfer_read"}}"#);
    assert_eq!(one_pass(&copy).1.uses[0].scope.stages, Stages::ALL_TRANSFER);
}

#[test]
fn an_import_needs_no_barrier_before_its_first_use() {
    let of_color =
        ["sampled", "storage_read", "color_read_write", "transfer_read", "transfer_update"];
    let of_depth = ["sampled", "depth_read", "depth_read_write"];
    for (resource, word) in
        of_color.map(|word| ("a", word)).into_iter().chain(of_depth.map(|word| ("z", word)))
    {
        let (_, plan) = one_pass(&format!(r#"{{"resource": "{resource}", "as": "{word}"}}"#));
        assert_eq!(plan.barriers, [], "{resource} as {word}");
    }
}

#[test]
fn the_example_in_the_manual_plans() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/frame-file.md"))
            .unwrap();
    let example = manual.split("```json").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(planned(example).unwrap().1.order().count(), 2);
}

#[test]
fn an_import_that_several_queues_only_read_is_shared_unless_the_file_says_otherwise() {
    let is_shared = |setting: &str, second_use: &str| {
        let text = format!(
            r#"{{"version": 1, "name": "n", "resources": [{{"name": "b", "kind": "buffer",
                "size": 4, "life": "imported"{setting}}}],
                "passes": [{{"name": "p", "queue": "graphics",
                    "uses": [{{"resource": "b", "as": "storage_read", "stage": "compute"}}]}},
                           {{"name": "q", "queue": "compute",
                               "uses": [{{"resource": "b", "as": "{second_use}",
                               "stage": "compute"}}]}}]}}"#
        );
        FrameFile::parse(&text).unwrap().graph().unwrap().resources()[0].traits.concurrent
    };
    assert!(is_shared("", "storage_read"));
    assert!(!is_shared("", "storage_read_write"));
    assert!(!is_shared(r#", "concurrent": false"#, "storage_read"));
}

#[test]
fn an_import_gets_the_usage_that_its_exit_layout_needs() {
    let text = r#"{"version": 1, "name": "n", "resources": [{"name": "i", "kind": "image",
        "format": "R8_UNORM", "extent": [4, 4, 1],
        "life": "output", "exits": [{"layout": "TRANSFER_SRC_OPTIMAL"}]}],
        "passes": [{"name": "p", "queue": "graphics",
            "uses": [{"resource": "i", "as": "color_write"}]}]}"#;
    assert_eq!(
        planned(text).unwrap().0.resources()[0].image_usage,
        ImageUsage::COLOR_ATTACHMENT | ImageUsage::TRANSFER_SRC
    );
}

#[test]
fn an_import_gets_the_usage_of_its_raw_uses() {
    let text = r#"{"version": 1,
     "resources": [
      {"name": "atlas", "kind": "image", "format": "R8G8B8A8_UNORM", "extent": [64, 64],
          "life": "imported"},
      {"name": "condition", "kind": "buffer", "size": 4, "life": "imported"}],
     "passes": [{"name": "library", "kind": "foreign", "uses": [
      {"resource": "atlas", "as": "raw_read_write", "raw": {"stages": "COPY",
          "access": "TRANSFER_READ|TRANSFER_WRITE",
       "layout": "GENERAL", "last_layout": "SHADER_READ_ONLY_OPTIMAL"}},
      {"resource": "condition", "as": "raw_read", "raw": {"stages": "0x40000",
          "access": "CONDITIONAL_RENDERING_READ_EXT"}}]}]}"#;
    let (graph, _) = planned(text).unwrap();
    assert_eq!(graph.resources()[0].image_usage.to_string(), "TRANSFER_SRC|TRANSFER_DST|SAMPLED");
    assert_eq!(graph.resources()[1].buffer_usage, BufferUsage::CONDITIONAL_RENDERING_EXT);
}
