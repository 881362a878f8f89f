//! `framewright replay`, run as a user runs it. These need Vulkan: see `scripts/with-vulkan`.

use std::process::{Command, Output};

use framewright_core::file::FrameFile;
use serde_json::json;
use tempfile::NamedTempFile;

/// Between them, each schedule and each switch that changes the barriers.
const PLANS: [&str; 2] = [
    "--schedule declared --queues async --poison",
    "--schedule overlap --queues auto --split-barriers",
];

fn path(relative: &str) -> String {
    format!("{}/{relative}.json", env!("CARGO_MANIFEST_DIR"))
}

fn saved(json: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, json).unwrap();
    file
}

/// The exit code, and all that was printed.
fn replay(file: impl AsRef<std::ffi::OsStr>, flags: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_framewright"));
    let Output { status, stdout, stderr } =
        command.arg("replay").arg(file).args(flags.split_whitespace()).output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[track_caller]
fn expect((code, printed): (Option<i32>, String), wanted_code: i32, wanted: &[&str]) -> String {
    assert_eq!(code, Some(wanted_code), "{printed}");
    wanted
        .iter()
        .for_each(|text| assert!(printed.contains(text), "{text:?} is not in:\n{printed}"));
    printed
}

#[track_caller]
fn passes(file: impl AsRef<std::ffi::OsStr>, flags: &str) -> String {
    let mut outcome = replay(&file, flags);
    // That layer does not follow a dependency from one resource to another in the same memory. With
    // it, the data must be right as it is, and the layer silent once nothing is aliased.
    if outcome.0 != Some(0) && outcome.1.contains("Layer: 1.3.239") {
        expect(outcome, 1, &["Data: right"]);
        outcome = replay(&file, &format!("{flags} --no-alias"));
    }
    expect(outcome, 0, &["Device: ", " to graphics (family ", "Data: right", "Validation: silent"])
}

fn example_passes(name: &str, live_passes: usize) {
    for plan in PLANS {
        let printed = passes(
            path(&format!("../../frames/{name}")),
            &format!("--scale 1/16 --frames 3 {plan}"),
        );
        assert!(
            printed.contains(&format!("Frames: 3, with {live_passes} live passes")),
            "{printed}"
        );
    }
}

#[test]
fn textbook() {
    example_passes("textbook", 5);
}

#[test]
fn deferred_async() {
    example_passes("deferred_async", 38);
}

#[test]
fn forward_post() {
    example_passes("forward_post", 74);
}

#[test]
fn histories_lend_their_bytes() {
    let flags = "--scale 1/16 --frames 5 --queues async --lend-history";
    let printed = passes(path("../../frames/deferred_async"), flags);
    assert!(printed.contains("History: ") && !printed.contains(" 0 transients"), "{printed}");
}

#[test]
fn streaming_msaa() {
    example_passes("streaming_msaa", 12);
}

#[test]
fn random_frames() {
    let plans = PLANS
        .into_iter()
        .chain(["--schedule random --seed 1", "--schedule overlap --poison --no-cull"]);
    for (plan, seed) in plans.zip(0..) {
        passes(saved(&FrameFile::random(seed, 30, 32).to_json()).path(), plan);
    }
}

#[test]
fn every_access_is_made_with_no_approximation() {
    let mut frame =
        FrameFile::parse(&std::fs::read_to_string(path("tests/replay/every_access")).unwrap())
            .unwrap();
    // Debian 12's lavapipe leaves texels of a multiview pass unwritten, whatever the barriers.
    if replay(path("../../frames/textbook"), "--scale 1/16").1.contains("llvmpipe (LLVM 15.") {
        frame.passes.iter_mut().for_each(|pass| pass.multiview = false);
    }
    for plan in PLANS.into_iter().chain([""]) {
        let printed = passes(saved(&frame.to_json()).path(), plan);
        let notes = usize::from(plan.contains("--split-barriers"));
        assert!(
            printed.contains("16 live passes") && printed.matches("Note:").count() == notes,
            "{printed}"
        );
    }
}

#[test]
fn the_layer_can_follow_events_and_partial_reads() {
    for plan in ["--split-barriers", "--split-barriers --queues async", ""] {
        passes(path("tests/replay/hard_to_validate"), &format!("--frames 10 {plan}"));
    }
}

#[test]
fn a_long_run_checks_every_frame() {
    let printed = passes(path("../../frames/textbook"), "--scale 1/64 --frames 21");
    assert!(printed.contains("105 checksums of passes and 11 of results"), "{printed}");
}

#[test]
fn what_only_an_engine_can_run_is_approximated_and_named() {
    let notes = [
        r#"ray-tracing passes run as compute passes: "trace""#,
        r#"are storage buffers: "build", "trace""#,
        r#"raw accesses are made as sampling, storage or transfers: "denoise""#,
        r#"condition accesses are made as sampling, storage or transfers: "meshlets""#,
        r#"accesses in MESH_SHADER_EXT are made in VERTEX_SHADER: "meshlets""#,
        r#"hazards: "count more", "count""#,
        r#"widened to their attachments: "meshlets""#,
        r#"bound, but not compared: "counts", "previous""#,
        r#"in place of PRESENT_SRC_KHR: "screen""#,
        "lacks R8G8B8_UNORM with TRANSFER_DST|SAMPLED|STORAGE usage, so R8G8B8A8_UNORM stands \
         in: \"traced\"",
    ];
    expect(replay(path("tests/replay/captured"), "--poison"), 0, &notes);
}

#[test]
fn what_cannot_be_approximated_is_refused() {
    let file = saved(
        r#"{"version": 1, "resources": [
            {"name": "samples", "kind": "image", "format": "R8_UNORM", "extent": [4, 4],
                "samples": 4, "life": "imported"},
            {"name": "bytes", "kind": "buffer", "size": 64, "life": "output"}],
        "passes": [{"name": "copy", "uses": [
            {"resource": "samples", "as": "transfer_read"},
                {"resource": "bytes", "as": "transfer_write"}]}]}"#,
    );
    expect(
        replay(file.path(), ""),
        1,
        &[r#"pass "copy" can't be replayed: it reads the multisampled "samples""#],
    );
    expect(replay(file.path(), "--scale 1/3"), 1, &["expected 1, 1/2, 1/4"]);
}

#[test]
fn one_wrong_texel_is_found_in_its_first_reader_and_reaches_the_result() {
    for (writer, reader) in [("depth", "lighting"), ("lighting", "bloom"), ("bloom", "present")] {
        let (code, printed) =
            replay(path("../../frames/textbook"), &format!("--scale 1/32 --tamper {writer}"));
        let wanted = ["Data: WRONG", r#"the result "backbuffer" is wrong"#, "Validation: silent"];
        let printed = expect((code, printed), 1, &wanted);
        // A depth test may notice it sooner.
        let found_by =
            |pass: &str| printed.contains(&format!("first in frame 1, in pass {pass:?}"));
        assert!(found_by(reader) || (writer == "depth" && found_by("gbuffer")), "{printed}");
    }
}

#[test]
fn a_wrong_write_of_any_kind_is_found() {
    for writer in [
        "upload",
        "fill",
        "clear",
        "simulate",
        "gbuffer",
        "glass",
        "stereo",
        "multisample",
        "download",
    ] {
        expect(
            replay(path("tests/replay/every_access"), &format!("--frames 1 --tamper {writer}")),
            1,
            &["Data: WRONG"],
        );
    }
}

#[test]
fn two_live_images_in_one_memory_are_found() {
    let file = path("tests/replay/overlap");
    passes(&file, "");
    expect(
        replay(&file, "--overlap first second"),
        1,
        &["Data: WRONG", r#"in pass "add", which reads ["first", "second"]"#],
    );
}

#[test]
fn the_layer_sees_the_accesses_of_shaders() {
    // No barrier lies between the write of one and the read of the other, and the layer follows
    // buffers by their memory.
    let file = path("tests/replay/overlap");
    expect(
        replay(&file, "--overlap left right"),
        1,
        &["Validation: NOT SILENT", "SYNC-HAZARD-READ-AFTER-WRITE"],
    );
}

#[test]
fn a_reference_that_disagrees_with_itself_does_not_blame_the_plan() {
    let outcome = replay(path("../../frames/textbook"), "--scale 1/32 --tamper-reference lighting");
    let wanted = [
        "Data: UNKNOWN; the reference disagrees with itself",
        r#"in pass "bloom""#,
        r#""backbuffer" varies"#,
    ];
    let printed = expect(outcome, 1, &wanted);
    assert!(!printed.to_lowercase().contains("wrong"), "{printed}");
}

#[test]
fn a_discarded_attachment_beside_a_kept_one_is_defined_after_a_depth_only_pass() {
    let image =
        |name, format| json!({"name": name, "kind": "image", "format": format, "extent": [32, 32]});
    let used = |resource, how| json!({"resource": resource, "as": how});
    let (float, integer) = ("R8G8B8A8_UNORM", "R32_UINT");
    for (kept, discarded) in [(float, float), (float, integer), (integer, float)] {
        let resources =
            [image("kept", kept), image("discarded", discarded), image("depth", "D32_SFLOAT")];
        let draw = [
            used("kept", "color_read_write"),
            used("discarded", "color_write"),
            used("depth", "depth_write"),
        ];
        let passes_of_frame = json!([
            {"name": "shadow", "side_effects": true, "uses": [used("depth", "depth_write")]},
            {"name": "fill", "uses": [used("kept", "storage_write")]},
            {"name": "draw", "uses": draw},
            {"name": "read", "side_effects": true,
                "uses": [used("discarded", "sampled"), used("depth", "sampled")]},
        ]);
        let file = saved(
            &json!({"version": 1, "resources": resources, "passes": passes_of_frame}).to_string(),
        );
        // Poison shows in any texel that depends on discarded contents.
        passes(file.path(), "--frames 1 --poison");
        expect(replay(file.path(), "--frames 1 --tamper draw"), 1, &["Data: WRONG"]);
    }
}

#[test]
fn images_and_views_of_64_bit_texels_get_a_stand_in() {
    let file = saved(
        r#"{"version": 1, "resources": [
            {"name": "wide", "kind": "image", "format": "R64_UINT", "extent": [8, 8],
                "life": "output"},
            {"name": "viewed", "kind": "image", "format": "R32G32_UINT", "extent": [8, 8]}],
        "passes": [
            {"name": "write",
                "uses": [{"resource": "viewed", "as": "storage_write", "view_format": "R64_UINT"}]},
            {"name": "read", "uses": [
                {"resource": "viewed", "as": "sampled", "view_format": "R64_UINT"},
                {"resource": "wide", "as": "storage_write"}]}]}"#,
    );
    let printed = passes(file.path(), "");
    assert!(printed.contains(r#"stands in for R64_UINT: "viewed", "wide""#), "{printed}");
}

#[test]
fn empty_buffers_and_ranges_are_declared_but_not_touched() {
    let mut resources = vec![
        json!({"name": "sums", "kind": "buffer", "size": 256, "life": "output"}),
        json!({
            "name": "picture", "kind": "image", "format": "R8G8B8A8_UNORM", "extent": [8, 8],
            "life": "output",
        }),
    ];
    let mut empty_parts = Vec::new();
    for life in ["transient", "imported", "output", "exported"] {
        resources.push(json!({"name": life, "kind": "buffer", "size": 0, "life": life}));
        empty_parts.push(json!({"resource": life}));
    }
    resources.push(json!({"name": "pool", "kind": "buffer", "size": 256, "life": "imported"}));
    for start in [0, 100, 256] {
        empty_parts.push(json!({"resource": "pool", "bytes": [start, 0]}));
    }

    let mut passes_of_frame = Vec::new();
    for (how, result, how_written) in [
        ("transfer_write", "sums", "transfer_write"),
        ("transfer_read", "sums", "transfer_update"),
        ("storage_write", "sums", "storage_read_write"),
        ("storage_read", "sums", "storage_read_write"),
        ("uniform", "sums", "storage_read_write"),
        ("indirect", "sums", "storage_read_write"),
        ("vertex", "picture", "color_write"),
        ("index", "picture", "color_read_write"),
    ] {
        let mut uses = empty_parts.clone();
        for used in &mut uses {
            used["as"] = json!(how);
        }
        uses.push(json!({"resource": result, "as": how_written}));
        passes_of_frame.push(json!({"name": how, "uses": uses}));
    }
    let file = saved(
        &json!({"version": 1, "resources": resources, "passes": passes_of_frame}).to_string(),
    );
    for plan in PLANS {
        let printed = passes(file.path(), &format!("--frames 2 {plan}"));
        assert!(
            printed.contains("with 8 live passes") && !printed.contains("may be undefined"),
            "{printed}"
        );
    }
    expect(replay(file.path(), "--frames 1 --tamper uniform"), 1, &["Data: WRONG"]);
}

#[test]
fn initial_contents_and_cullable_sets_are_replayed() {
    let frame = r#"{"version": 1, "resources": [
        {"name": "left/table", "kind": "buffer", "size": 256, "life": "tracked", "enters": []},
        {"name": "left/sums", "kind": "buffer", "size": 256, "life": "tracked", "cullable": "sums"},
        {"name": "out", "kind": "buffer", "size": 256, "life": "output"}], "passes": [
        {"name": "bake", "if_undefined": true,
         "uses": [{"resource": "left/table", "as": "storage_write"}]},
        {"name": "bake again", "if_undefined": true,
         "uses": [{"resource": "left/table", "as": "storage_write"}]},
        {"name": "sum", "uses": [{"resource": "left/sums", "as": "storage_read_write"}]},
        {"name": "show", "uses": [{"resource": "left/table", "as": "storage_read"},
                                  {"resource": "out", "as": "storage_write"}]}]}"#;
    let printed = passes(saved(frame).path(), "");
    assert!(printed.contains("2 live passes"), "{printed}");
}

#[test]
fn special_views_are_approximated_and_named() {
    let image = |name, format| {
        json!({"name": name, "kind": "image", "format": format, "extent": [32, 32],
               "life": "imported"})
    };
    let frame = json!({
        "version": 1,
        "name": "views",
        "areas": [{"size": [8, 8], "outside": "kept"}],
        "resources": [image("a", "R8G8B8A8_UNORM"), image("b", "R8G8B8A8_UNORM"),
                      image("video", "G8_B8R8_2PLANE_420_UNORM"),
                      image("blocks", "BC1_RGB_UNORM_BLOCK"),
                      {"name": "rates", "kind": "image", "format": "R8_UINT", "extent": [4, 4]},
                      {"name": "fog", "kind": "image", "format": "R8_UNORM", "extent": [8, 8, 4]}],
        "passes": [
            {"name": "rate", "uses": [{"resource": "rates", "as": "storage_write"}]},
            {"name": "fog", "uses": [
                {"resource": "fog", "as": "color_write", "view": "slices", "layers": [1, 2]}]},
            {"name": "compress", "uses": [
                {"resource": "fog", "as": "sampled"},
                {"resource": "video", "as": "sampled", "plane": 0},
                {"resource": "video", "as": "sampled", "plane": 1},
                {"resource": "blocks", "as": "storage_write", "view_format": "R32G32_UINT"}]},
            {"name": "draw", "color_gaps": [0], "uses": [
                {"resource": "a", "as": "color_read_write"},
                {"resource": "a", "as": "feedback"},
                {"resource": "b", "as": "sampled", "swizzle": "rrr1"},
                {"resource": "rates", "as": "shading_rate", "texel_size": [8, 8]}]},
            {"name": "copy", "uses": [
                {"resource": "a", "as": "transfer_read", "area": 0},
                {"resource": "b", "as": "transfer_write", "area": 0}]}],
    });
    let printed = passes(saved(&frame.to_string()).path(), "--frames 2");
    let notes = ["gaps among", "feedback loops", "swizzled", "shading rates", "rectangles"];
    for note in notes.into_iter().chain(["slices", r#"blocks: "blocks", "video""#, "5 live"]) {
        assert!(printed.contains(note), "{note:?} is not in:\n{printed}");
    }
}

#[test]
fn multisampled_pixels_read_the_same_whether_passes_are_merged_or_not() {
    let frame = r#"{"version": 1, "resources": [
        {"name": "albedo", "kind": "image", "format": "R8G8B8A8_UNORM", "extent": [8, 8],
         "samples": 4},
        {"name": "lit", "kind": "image", "format": "R8G8B8A8_UNORM", "extent": [8, 8],
         "samples": 4, "life": "output"},
        {"name": "counts", "kind": "buffer", "size": 8192, "life": "imported"}], "passes": [
        {"name": "gbuffer", "adaptable": true,
         "uses": [{"resource": "albedo", "as": "color_write"}]},
        {"name": "light", "adaptable": true, "uses": [
            {"resource": "albedo", "as": "pixel_read"}, {"resource": "lit", "as": "color_write"},
            {"resource": "counts", "as": "storage_read_write"}]}]}"#;
    let file = saved(frame);
    passes(file.path(), "--frames 2");
    expect(replay(file.path(), "--frames 1 --tamper gbuffer"), 1, &[r#"in pass "light""#]);
}

#[test]
fn the_transfers_of_one_pass_may_overlap() {
    let frame = r#"{"version": 1, "resources": [
        {"name": "atlas", "kind": "image", "format": "R8_UNORM", "extent": [16, 8],
         "life": "output"}],
        "areas": [{"size": [8, 8], "outside": "kept"},
                  {"origin": [8, 0], "size": [8, 8], "outside": "kept"}], "passes": [
        {"name": "from nothing", "uses": [
            {"resource": "atlas", "as": "transfer_read", "area": 0, "maybe_undefined": true},
            {"resource": "atlas", "as": "transfer_write", "area": 1}]},
        {"name": "two glyphs", "uses": [
            {"resource": "atlas", "as": "transfer_write", "area": 0},
            {"resource": "atlas", "as": "transfer_write", "area": 1}]},
        {"name": "blit", "uses": [
            {"resource": "atlas", "as": "transfer_read", "area": 0, "stage": "BLIT"},
            {"resource": "atlas", "as": "transfer_write", "area": 1, "stage": "BLIT"}]},
        {"name": "read and clear", "uses": [
            {"resource": "atlas", "as": "transfer_read"},
            {"resource": "atlas", "as": "transfer_update", "stage": "CLEAR"}]}]}"#;
    passes(saved(frame).path(), "--frames 1");
}

#[test]
fn initial_contents_are_given_to_a_partly_defined_import_and_to_a_history() {
    let frame = r#"{"version": 1, "resources": [
        {"name": "pool", "kind": "buffer", "size": 512, "life": "tracked",
         "enters": [{"bytes": [0, 256]}]},
        {"name": "sums", "kind": "buffer", "size": 256, "life": "tracked"},
        {"name": "old sums", "kind": "buffer", "size": 256, "life": "tracked", "enters": [],
         "previous_of": "sums"}], "passes": [
        {"name": "load", "if_undefined": true,
         "uses": [{"resource": "pool", "as": "storage_write", "bytes": [256, 256]}]},
        {"name": "zero", "if_undefined": true,
         "uses": [{"resource": "old sums", "as": "storage_write"}]},
        {"name": "sum", "uses": [{"resource": "pool", "as": "storage_read"},
                                 {"resource": "old sums", "as": "storage_read"},
                                 {"resource": "sums", "as": "storage_write"}]}]}"#;
    let printed = passes(saved(frame).path(), "--lend-history");
    assert!(printed.contains("3 live passes"), "{printed}");
}

#[test]
fn automatic_queues_go_by_the_times_in_the_file() {
    let buffer = |name| json!({"name": name, "kind": "buffer", "size": 256});
    let pass = |name, kind, reads: &[&str]| {
        let reads = reads.iter().map(|name| json!({"resource": name, "as": "storage_read"}));
        let uses: Vec<_> =
            reads.chain([json!({"resource": name, "as": "storage_write"})]).collect();
        json!({"name": name, "kind": kind, "expected_ns": 2_000_000, "uses": uses})
    };
    let frame = json!({
        "version": 1,
        "resources": [buffer("simulate"), buffer("shadow"), buffer("light")],
        "passes": [pass("simulate", "compute", &[]), pass("shadow", "raster", &[]),
                   pass("light", "raster", &["simulate", "shadow"])],
    });
    let printed = passes(saved(&frame.to_string()).path(), "--queues auto --no-cull --frames 1");
    assert!(printed.contains(r#"times choose the compute queue: "simulate""#), "{printed}");
}
