//! The report in headless Chromium, which must be on the `PATH` or named by `CHROMIUM`.

use std::collections::HashSet;

use framewright_core::file::FileTiming;
use framewright_core::{Queue, Queues, Schedule};
use serde_json::{Value, json};

use super::*;

#[cfg(unix)]
fn is_root(own_file: &Scratch) -> bool {
    std::os::unix::fs::MetadataExt::uid(&own_file.0.path().metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Scratch) -> bool {
    false
}

/// What `probe`, a script from `probes/`, sees in the frame's report.
fn browse(frame: &FrameFile, probe: &str, argument: Value) -> Value {
    let (file, page) = (Scratch::of(frame), Scratch::new(".html", ""));
    printed(&mut framewright(&["report", file.path(), "-o", page.path()]));
    let listen = "<script>var errors = []; addEventListener('error', (event) => \
                  errors.push(event.message));</script>";
    let html = std::fs::read_to_string(page.path()).unwrap().replacen(
        "<body>",
        &format!("<body>{listen}"),
        1,
    );
    let script =
        format!("{{\n{}{probe}leaveResult({argument});\n}}", include_str!("probes/common.js"));
    std::fs::write(page.path(), format!("{html}<script>{script}</script>")).unwrap();

    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--window-size=1600,1000",
    ]);
    chromium
        .args(is_root(&page).then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", profile.path().display()));
    let dom = printed(chromium.args(["--virtual-time-budget=10000", "--dump-dom", page.path()]));

    let digits = dom
        .split_once("<body>seen:")
        .expect("the probe ran to its end")
        .1
        .split(':')
        .next()
        .unwrap();
    let bytes: Vec<_> = (0..digits.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap())
        .collect();
    let mut result: Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(result["errors"], json!([]));
    result["seen"].take()
}

/// What a tour sees that ends by searching for `query`.
fn tour(frame: &FrameFile, query: &str) -> Value {
    let seen = browse(frame, include_str!("probes/tour.js"), query.into());
    assert_eq!(
        [&seen["passesListed"], &seen["resourcesListed"]],
        [frame.passes.len(), frame.resources.len()]
    );
    let sound = json!({
        "unexplained": [], "attacked": false, "badNumbers": false, "fits": true,
        "themeChanges": true,
    });
    sound
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(check, expected)| assert_eq!(&seen[check], expected, "{check}"));
    assert!(
        seen["handOff"].to_string().contains("takes over the memory of"),
        "{}",
        seen["handOff"]
    );
    seen
}

#[test]
fn hostile_names_stay_text() {
    let seen = tour(&hostile_frame(), "ONERROR");
    assert_eq!([&seen["title"], &seen["names"]], [&json!(HOSTILE[0]), &json!(HOSTILE)]);
    assert_eq!([&seen["passes"], &seen["rows"], &seen["tenants"], &seen["bars"]], [6, 6, 4, 0]);
    assert_eq!(seen["found"], json!(HOSTILE[..2]));
    assert!(seen["overview"].to_string().contains("no live pass reads"));
}

#[test]
fn five_hundred_timed_passes_on_two_queues_are_all_there() {
    let mut frame = FrameFile::random(1, 499, 1024);
    (frame.options.queues, frame.options.cull) = (Queues::Marked, false);
    for (pass, number) in frame.passes.iter_mut().zip(0..) {
        pass.gpu = Some(FileTiming {
            queue: Queue::Graphics,
            start_ns: 1000 * number,
            end_ns: 1000 * number + 1500,
        });
    }
    let seen = tour(&frame, "final");
    let resources = frame.resources.len();
    assert_eq!(
        [&seen["passes"], &seen["bars"], &seen["rows"], &seen["tenants"]],
        [500, 500, resources, resources - 1]
    );
    assert_eq!(seen["found"].as_array().unwrap().len(), frame.passes[499].uses.len());
}

/// A barrier as `plan` prints it, with the passes that its command buffer has on either side.
#[derive(Default)]
struct Printed {
    text: String,
    submission: String,
    split: bool,
    previous: Option<String>,
    next: Option<String>,
}

fn printed_barriers(frame: &FrameFile) -> Vec<Printed> {
    let text = printed(&mut framewright(&["plan", Scratch::of(frame).path()]));
    let mut barriers = Vec::<Printed>::new();
    for block in text.split("\n\n").filter_map(|block| block.strip_prefix("submission ")) {
        let (submission, commands) = block.split_once('\n').unwrap_or((block, ""));
        let (mut command, mut previous, mut without_next) = ("", None, barriers.len());
        for line in commands.lines() {
            if !line.starts_with("    ") {
                command = line.trim();
            }
            let split = command.starts_with("wait for event");
            if line.starts_with("  pass ") {
                previous = line.split('"').nth(1).map(str::to_owned);
                barriers[without_next..]
                    .iter_mut()
                    .for_each(|barrier| barrier.next = previous.clone());
                without_next = barriers.len();
            } else if let Some(text) =
                line.strip_prefix("    ").filter(|_| split || command == "barrier call")
            {
                let (text, submission) = (text.to_owned(), submission.to_owned());
                barriers.push(Printed {
                    text,
                    submission,
                    split,
                    previous: previous.clone(),
                    next: None,
                });
            }
        }
    }
    barriers
}

#[test]
fn barriers_are_drawn_where_the_plan_records_them() {
    let mut frames = vec![read_example("deferred_async")];
    frames.extend((0..3).map(|seed| FrameFile::random(seed, 60, 64)));
    frames[2].options.split_barriers = true;
    frames[3].options.schedule = Schedule::Random(3);
    let mut splits = 0;
    for mut frame in frames {
        frame.options.queues = Queues::Marked;
        let seen = browse(&frame, include_str!("probes/positions.js"), Value::Null);
        let mut columns: Vec<_> =
            seen["passes"].as_object().unwrap().values().map(|x| x.as_f64().unwrap()).collect();
        columns.sort_by(f64::total_cmp);
        let x_of = |pass: &String| seen["passes"][pass].as_f64().unwrap();
        let half_a_column = (columns[1] - columns[0]) / 2.0;

        let mut marks = seen["inLanes"].as_array().unwrap().clone();
        for Printed { text, submission, split, previous, next } in printed_barriers(&frame) {
            let wanted = next.as_ref().map(|next| x_of(next) - half_a_column);
            let wanted =
                wanted.or(previous.as_ref().map(|previous| x_of(previous) + half_a_column));
            let is_it = |mark: &Value| {
                let told = mark["told"].as_str().unwrap();
                mark["text"] == text
                    && submission.starts_with(mark["lane"].as_str().unwrap())
                    && wanted.is_none_or(|x| (mark["x"].as_f64().unwrap() - x).abs() < 0.1)
                    && told.contains(&format!("recorded in {submission}"))
                    && told.contains("split: event") == split
            };
            let found = marks.iter().position(is_it);
            let mark =
                marks.remove(found.unwrap_or_else(|| {
                    panic!("{}: no mark in {submission} for {text}", frame.name)
                }));
            let in_grid = seen["inGrid"].as_array().unwrap().contains(&json!([text, mark["x"]]));
            assert!(in_grid || text.starts_with("all memory:"), "{text}");
            splits += usize::from(split);
        }
        assert_eq!(marks, [Value::Null; 0]);
    }
    assert!(splits > 0);
}

#[test]
fn the_address_follows_the_selection_and_names_stay_apart() {
    let long = |middle, end| {
        format!("shadow_cascade_number_{middle}_of_the_main_view_with_a_filter_{end}")
    };
    let names = ["a+b", "a b", "x&pass=y/100%", &long(0, 0), &long(0, 1), &long(1, 1)];
    let seen = browse(&renamed_frame(names), include_str!("probes/addresses.js"), json!(names));
    assert_eq!([&seen["typed"], &seen["lost"]], [&json!(names), &json!([])]);
    assert_eq!(seen["cutOff"], json!([]));
    assert_eq!(seen["unknown"], r#"No pass is named "absent"."#);
    assert_eq!(seen["afterEscape"], json!(["Overview", "", 0]));
    assert_eq!(seen["headings"], json!(["Advice", "Culled passes"]));
    let live_at_the_peak = [names[1], names[2], names[0]].map(|name| format!("resource {name}"));
    assert_eq!(
        seen["adviceLinks"],
        json!([&[format!("pass {}", names[2])][..], &live_at_the_peak].concat())
    );
    for labels in seen["labels"].as_array().unwrap() {
        let distinct: HashSet<_> = labels.as_array().unwrap().iter().collect();
        assert_eq!(distinct.len(), names.len(), "{labels}");
    }
}

#[test]
fn in_a_thousand_passes_what_is_selected_or_found_comes_into_view() {
    let mut frame = FrameFile::random(1, 999, 1024);
    (frame.options.queues, frame.options.cull) = (Queues::Marked, false);
    let seen = browse(&frame, include_str!("probes/large.js"), Value::Null);
    // Every resource has an R in its name or its format, and no pass has.
    let with_an_r = frame.resources.len();
    for check in
        ["addressedInView", "inViewAfterFit", "firstMatchInView", "matchInView", "rowInView"]
    {
        assert_eq!(seen[check], true, "{check}");
    }
    assert_eq!(
        [&seen["redrawn"], &seen["matches"], &seen["listed"]],
        [&json!(false), &json!("11 matches"), &json!(with_an_r)]
    );
    assert_eq!(seen["keys"], json!(["p90", "p900", "p901", "p900"]));
    assert_eq!(seen["escapes"], json!(["11 matches", "Overview"]));

    let graph = frame.graph().unwrap();
    let size = |name: &Value| {
        graph.resource(graph.find_resource(name.as_str().unwrap()).unwrap()).nominal_bytes()
    };
    let sizes: Vec<_> = seen["bySize"].as_array().unwrap().iter().map(size).collect();
    assert!(sizes.len() == frame.resources.len() && sizes.iter().rev().is_sorted(), "{sizes:?}");
    assert_eq!(
        seen["byName"],
        frame.resources.iter().map(|resource| &*resource.name).collect::<Value>()
    );
}
