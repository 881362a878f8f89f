//! `deferred`, headless.

use std::sync::LazyLock;

use framewright_vulkan::framewright_core::compile;
use framewright_vulkan::framewright_core::dump::Dump;
use framewright_vulkan::framewright_core::file::FrameFile;

use crate::*;

/// An odd size, with enough frames for both images of the history to be read.
fn deferred(arguments: &str) -> Run {
    silent("deferred", &format!("--headless --size 213x121 --frames 3 {arguments}"))
}

fn picture(arguments: &str) -> Picture {
    deferred(arguments).picture("deferred.png")
}

static USUAL: LazyLock<(String, Picture)> = LazyLock::new(|| {
    let run = deferred("");
    (run.line("passes").into(), run.picture("deferred.png"))
});

#[test]
fn the_picture_is_not_blank() {
    assert!(USUAL.1.colors() > 5_000, "{} colours", USUAL.1.colors());
}

#[test]
fn aliasing_saves_memory_and_changes_no_pixel() {
    let [aliased, apart] = ["", "--no-alias"].map(deferred);
    let heap = |run: &Run| run.line("memory").split(' ').next().unwrap().parse::<f64>().unwrap();
    assert!(heap(&aliased) < heap(&apart));
    assert!(aliased.picture("deferred.png") == apart.picture("deferred.png"));
}

#[test]
fn no_other_plan_changes_a_pixel() {
    for options in [
        "--schedule overlap --queues auto --split-barriers --lend-history",
        "--schedule random --seed 7 --poison",
        "--full-barriers --no-cull --no-merge",
    ] {
        assert!(picture(options) == USUAL.1, "{options}");
    }
}

#[test]
fn the_debug_view_is_culled_until_it_is_shown() {
    let (passes, usual) = &*USUAL;
    assert!(passes.ends_with("1 culled: debug view"), "{passes}");

    let shown = deferred("--debug-view");
    assert!(shown.line("passes").ends_with(" 0 culled"));
    let shown = shown.picture("deferred.png");
    assert!(shown.rows[..90] == usual.rows[..90], "the picture above the strip is kept");
    assert!(shown.rows[90..].iter().zip(&usual.rows[90..]).all(|(shown, usual)| shown != usual));
}

#[test]
fn effects_that_are_off_are_culled() {
    let run = deferred("--no-shadows --no-ssao --no-reflections --no-bloom --no-taa");
    for pass in ["shadow map", "ssao blur", "reflections", "bloom down 0", "bloom up 0"] {
        assert!(run.line("passes").contains(pass), "{pass}");
    }
    assert!((0.5..20.0).contains(&run.picture("deferred.png").distance(&USUAL.1)));
}

#[test]
fn a_lower_resolution_fills_the_picture_and_reads_nothing_outside_its_area() {
    let lower = picture("--resolution 0.6");
    assert!((0.1..10.0).contains(&lower.distance(&USUAL.1)));
    assert!(lower == picture("--resolution 0.6 --poison --no-alias"));
}

#[test]
fn changing_the_resolution_makes_no_plan_and_no_object() {
    let [steady, changing] = ["", "--sweep"]
        .map(|sweep| silent("deferred", &format!("--size 160x160 --frames 8 {sweep}")));
    let made = |run: &Run| run.line("runtime").to_owned();
    assert_eq!(made(&steady), made(&changing));
    assert!(steady.picture("deferred.png") != changing.picture("deferred.png"));
}

#[test]
fn the_overlay_is_drawn_when_asked_for() {
    assert!(picture("--overlay").distance(&USUAL.1) > 10.0);
}

#[test]
fn a_saved_frame_gives_the_same_plan() {
    let run = deferred("--dump --save-frame frame.json --trace trace.json --report report.html");
    let file = FrameFile::parse(&run.text("frame.json")).unwrap();
    let graph = file.graph().unwrap();
    let plan = compile(&graph, &file.options, &mut file.device()).unwrap();
    assert_eq!(Dump::new(&graph, &plan).with_timings(&file.timings()).to_string(), run.dump());

    let trace: serde_json::Value = serde_json::from_str(&run.text("trace.json")).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert_eq!(slices.count(), plan.order().count());
    assert!(run.text("report.html").contains("bloom up 0"));
}

#[test]
fn snapshots_show_images_in_the_middle_of_the_frame() {
    for (snapshot, size) in [
        ("prepass:depth", [213, 121]),
        ("ssao:noisy occlusion", [107, 61]),
        ("lighting:lit", [213, 121]),
    ] {
        let mut launch = Launch::new("deferred", "--size 213x121 --frames 3 --snapshot");
        launch.command.arg(snapshot);
        let run = launch.run();
        let snapshot = run.picture("snapshot.png");
        assert_eq!(snapshot.size(), size);
        assert!(snapshot.colors() > 50);
        assert!(run.picture("deferred.png") == USUAL.1);
    }
}
