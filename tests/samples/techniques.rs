//! `async_compute`, `embed`, `gpu_driven` and `streaming`. What they assert follows the features
//! that the device has.

use crate::window::Windowed;
use crate::*;

fn headless(sample: &str, arguments: &str) -> Run {
    silent(sample, &format!("--size 161x91 --output last.png {arguments}"))
}

/// The picture of the fourth frame, by which both frames in flight have been used again.
fn picture(sample: &str, arguments: &str) -> Picture {
    headless(sample, &format!("--frames 4 {arguments}")).picture("last.png")
}

fn assert_same_picture_with(sample: &str, more_options: &[&str]) {
    let usual = picture(sample, "");
    assert!(usual.colors() > 1_000, "{} colours", usual.colors());
    for options in ["--no-alias", "--queues single", "--schedule random --seed 3 --poison"]
        .iter()
        .chain(more_options)
    {
        assert!(picture(sample, options) == usual, "{options}");
    }
}

#[test]
fn async_compute_has_one_picture_merged_or_not() {
    assert_same_picture_with("async_compute", &["--no-merge"]);
}

#[test]
fn embed_has_one_picture() {
    assert_same_picture_with("embed", &[]);
}

#[test]
fn gpu_driven_has_one_picture_bindless_or_not() {
    assert_same_picture_with("gpu_driven", &["--no-bindless"]);
}

#[test]
fn streaming_has_one_picture_through_any_ring_and_never_recompiles() {
    let picture_with = |arguments: &str| headless("streaming", arguments).picture("last.png");
    let options = "--rows 16 --frames 20 --paint-every";
    let usual = headless("streaming", &format!("{options} 4"));
    assert_eq!(usual.line("columns"), "1024 resident, 160 replaced, 15 updated in place");
    // The first frame finds the screen undefined, and so has a plan of its own.
    assert!(usual.line("runtime").contains("plans compiled 2,"), "{}", usual.printed);
    let usual = usual.picture("last.png");
    assert!(usual.colors() > 1_000, "{} colours", usual.colors());
    assert!(picture_with(&format!("{options} 4 --ring 3000")) == usual);
    assert!(picture_with(&format!("{options} 1000")) != usual);
}

#[test]
fn embed_refuses_flags_that_need_the_harness() {
    for flag in ["--dump", "--report report.html", "--pipeline-cache cache"] {
        assert!(Launch::new("embed", flag).error().contains("without the harness"), "{flag}");
    }
}

#[test]
fn every_readback_equals_the_cpus_count_while_slots_are_recycled() {
    let run = headless("gpu_driven", "--frames 16 --count-on-cpu --repaint-every 1");
    let lines: Vec<_> =
        run.printed.lines().filter_map(|line| line.strip_prefix("count")).map(str::trim).collect();
    assert_eq!(lines.len(), 16);
    let mut counts = HashSet::new();
    for (frame, line) in lines.into_iter().enumerate() {
        let count: u32 = line.rsplit(' ').next().unwrap().parse().unwrap();
        assert_eq!(line, format!("frame {frame}: GPU {count}, CPU {count}"));
        assert!((100..900).contains(&count), "{line}");
        counts.insert(count);
    }
    assert!(counts.len() > 1, "a stale readback would go unnoticed");

    // The table has 16 slots, and the sample fails when they are all taken.
    assert!(run.line("textures").starts_with("22 painted"));
    assert_eq!(
        run.line("textures").ends_with(" 0 slots recycled"),
        run.line("features").ends_with("bindless off")
    );
}

/// A device without mesh shaders can't draw the other side, so the repository keeps it. To renew
/// it, save the picture of `gpu_driven --size 161x91 --frames 4 --no-ray-tracing`.
#[test]
fn mesh_shaders_draw_what_vertex_shaders_draw() {
    let by_vertex = picture("gpu_driven", "--no-ray-tracing --no-mesh-shaders");
    let run = headless("gpu_driven", "--frames 4 --no-ray-tracing");
    if run.line("features").contains("mesh shaders on") {
        let distance = run.picture("last.png").distance(&by_vertex);
        assert!(distance < 0.05, "{distance} from this device's mesh shaders");
    }
    // Another driver rounds and filters a little differently.
    let distance = Picture::decode(include_bytes!("mesh_shaded.png")).distance(&by_vertex);
    assert!(distance < 1.0, "{distance} from the saved picture");
}

#[test]
fn a_toggle_compiles_no_plan_on_the_frames_thread() {
    let [usual, toggled, fallbacks] = ["", "--toggle-at 2", "--no-mesh-shaders --no-ray-tracing"]
        .map(|options| headless("gpu_driven", &format!("--frames 5 {options}")));
    assert!(toggled.picture("last.png") == fallbacks.picture("last.png"));
    let plans = |run: &Run| run.line("runtime").split(", ").nth(1).unwrap().to_owned();
    assert_eq!(plans(&toggled), plans(&usual));

    let features = usual.line("features");
    let traces = features.contains("ray tracing on");
    assert_eq!(usual.picture("last.png") != fallbacks.picture("last.png"), traces);
    assert_eq!(
        toggled.printed.contains("adopted in frame 3"),
        traces || features.contains("mesh shaders on")
    );
}

fn resize_back_and_forth(window: &Windowed) {
    window.line_with("showing      160x120");
    [(233, 97), (1, 1), (160, 120)]
        .into_iter()
        .for_each(|(width, height)| window.resize(width, height));
}

#[test]
fn async_compute_and_embed_are_silent_in_a_window() {
    for (sample, passes) in
        [("async_compute", " 6 live, 0 culled"), ("embed", " 12 live, 0 culled")]
    {
        let window = Windowed::start(sample, "--size 160x120");
        resize_back_and_forth(&window);
        assert!(window.close_silently().ends_with(passes), "{sample}");
    }
}

#[test]
fn gpu_driven_is_silent_in_a_window_through_a_toggle() {
    let window = Windowed::start("gpu_driven", "--size 160x120 --repaint-every 2");
    let traces = window.line_with("features").contains("ray tracing on");
    resize_back_and_forth(&window);
    window.xdotool("windowfocus --sync %1 key r");
    if traces {
        window.line_with("compiled on another thread");
    }
    assert!(window.close_silently().ends_with(" 9 live, 0 culled"));
}
