use std::fs::File;
use std::process::Stdio;

use framewright_core::{Budget, Queues, Schedule};
use serde_json::{Value, json};

use super::*;

fn plan_json(file: &str, flags: &[&str]) -> Value {
    serde_json::from_str(&printed(framewright(&["plan", file, "--json"]).args(flags))).unwrap()
}

#[test]
fn json_has_passes_placements_and_totals() {
    let plan = plan_json(&example("textbook"), &[]);
    let passes: Value = plan["passes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pass| json!([pass["name"], pass["queue"]]))
        .collect();
    assert_eq!(
        passes,
        json!(["depth", "gbuffer", "lighting", "bloom", "present"].map(|name| [name, "graphics"]))
    );
    assert_eq!(plan["culled"], json!(["debug"]));
    let depth = &plan["placements"][0];
    assert_eq!(
        json!([depth["resource"], depth["block"], depth["size"]]),
        json!(["depth", 0, 1920 * 1080 * 4])
    );
    let totals = ["heap_bytes", "peak_live_bytes", "unaliased_bytes", "barrier_points"]
        .map(|name| &plan["stats"][name]);
    assert_eq!(json!(totals), json!([41_472_000, 41_472_000, 58_060_800, 5]));
}

#[test]
fn flags_override_saved_options_one_by_one() {
    let mut frame = read_example("streaming_msaa");
    let plain = plan_json(&example("streaming_msaa"), &[]);
    assert_eq!(plain["options"], "declared order, one queue");
    (frame.options.schedule, frame.options.queues) =
        (Schedule::Overlap(Budget::Unlimited), Queues::Marked);
    frame.options.alias = false;
    let file = Scratch::of(&frame);
    let options = |flags| plan_json(file.path(), flags)["options"].clone();
    assert_eq!(
        options(&[]),
        "overlapped order with no memory budget, async queues where marked, no aliasing"
    );
    assert_eq!(
        options(&["--budget", "1.5GiB", "--queues", "single"]),
        "overlapped order within 1.5 GiB, one queue, no aliasing"
    );
    let switches = [
        "--no-merge",
        "--split-barriers",
        "--no-cull",
        "--full-barriers",
        "--poison",
        "--no-alias=false",
    ];
    assert!(
        options(&switches)
            .to_string()
            .ends_with("no merging, split barriers, no culling, full barriers, poisoning\"")
    );
    assert_eq!(
        plan_json(
            file.path(),
            &["--schedule", "declared", "--queues", "single", "--no-alias=false"]
        ),
        plain
    );
}

#[test]
fn a_mistake_exits_with_1_and_its_cause() {
    let (textbook, typo) =
        (example("textbook"), Scratch::new(".json", r#"{"version": 1, "pases": []}"#));
    let own = Scratch::of(&read_example("textbook"));
    let cases: [(&[&str], &str); 9] = [
        (&["plan", typo.path()], r#"did you mean "passes"?"#),
        (&["diff", &textbook, typo.path()], typo.path()),
        (&["plan", "no such file"], "can't read no such file"),
        (&["plan", &textbook, "--explain", "blom"], r#"did you mean "bloom"?"#),
        (&["plan", &textbook, "--budget", "1MiB"], "--schedule overlap"),
        (&["plan", &textbook, "--trace"], "no GPU times"),
        (&["diff", &textbook], "<NEW>"),
        (&["diff", "-", "-"], "only one of the two frames"),
        (&["report", own.path(), "-o", own.path()], "the frame file itself"),
    ];
    for (arguments, cause) in cases {
        let output = framewright(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && output.stdout.is_empty() && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn diff_exits_with_0_or_2() {
    let code = |new| {
        framewright(&["diff", &example("textbook"), &example(new)]).output().unwrap().status.code()
    };
    assert_eq!([code("textbook"), code("forward_post")], [Some(0), Some(2)]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let file = Scratch::of(&FrameFile::random(1, 500, 64));
    let mut child = framewright(&["plan", file.path()])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn graphviz_draws_hostile_names_as_they_are() {
    let file = Scratch::of(&hostile_frame());
    let graph = Scratch::new(".dot", &printed(&mut framewright(&["plan", file.path(), "--dot"])));
    let drawn: Value =
        serde_json::from_str(&printed(Command::new("dot").args(["-Tjson", graph.path()]))).unwrap();
    let first_line = |node: &Value| {
        node["_ldraw_"].as_array().unwrap().iter().find_map(|op| op.get("text")).cloned()
    };
    assert_eq!(
        drawn["objects"].as_array().unwrap().iter().map(first_line).collect::<Value>(),
        json!(HOSTILE)
    );
}

#[test]
fn a_report_never_overwrites_its_frame() {
    let folder = tempfile::tempdir().unwrap();
    let (frame, text) = (folder.path().join("frame.json"), read_example("textbook").to_json());
    std::fs::write(&frame, &text).unwrap();
    std::fs::hard_link(&frame, folder.path().join("link.html")).unwrap();
    for input in ["frame.json", "-"] {
        let mut command = framewright(&["report", input, "-o", "link.html"]);
        let output =
            command.current_dir(&folder).stdin(File::open(&frame).unwrap()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && message.contains("the frame file itself"),
            "{message}"
        );
        assert_eq!(std::fs::read_to_string(&frame).unwrap(), text);
    }
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let (folder, textbook) = (tempfile::tempdir().unwrap(), example("textbook"));
    let run = |arguments| {
        printed(framewright(arguments).current_dir(&folder).stdin(File::open(&textbook).unwrap()))
    };
    let by_name = [["plan", &textbook], ["report", &textbook]]
        .map(|arguments| printed(&mut framewright(&arguments)));
    assert_eq!([run(&["plan", "-"]), run(&["report", "-", "-o", "-"])], by_name);
    assert_eq!(run(&["diff", &textbook, "-"]), "The frames do not differ.\n");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_utf_16_file_is_refused_for_its_encoding() {
    let file = Scratch::new(".json", "");
    for byte_order_mark in ["\u{feff}", ""] {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let text = format!("{byte_order_mark}{}", read_example("textbook").to_json());
            std::fs::write(file.path(), text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>())
                .unwrap();
            let output = framewright(&["plan", file.path()]).output().unwrap();
            let message = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(1));
            assert!(message.contains("UTF-16 or another encoding, save it as UTF-8"), "{message}");
        }
    }
}

#[test]
fn a_write_of_no_bytes_is_shown_as_it_was_declared() {
    let file = Scratch::new(
        ".json",
        r#"{"version": 1, "resources": [{"name": "list", "kind": "buffer", "size": 0}],
            "passes": [{"name": "fill", "side_effects": true,
                "uses": [{"resource": "list", "as": "storage_write"}]}]}"#,
    );
    let text = printed(&mut framewright(&["plan", file.path(), "--explain", "fill"]));
    assert!(
        text.contains(r#""list" as storage_write"#) && text.contains("the range is empty"),
        "{text}"
    );
}
