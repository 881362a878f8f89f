//! Plans in words: dumps, explanations, advice, diffs and traces.

use framewright_core::dump::*;
use framewright_core::file::FrameFile;
use framewright_core::*;
use serde_json::{Value, json};

const TEXTBOOK: &str = include_str!("../../../frames/textbook.json");
const DEFERRED: &str = include_str!("../../../frames/deferred_async.json");

fn planned(text: &str, queues: Queues) -> (Graph, Plan) {
    let file = FrameFile::parse(text).unwrap();
    let graph = file.graph().unwrap();
    let plan = compile(&graph, &Options { queues, ..file.options }, &mut file.device()).unwrap();
    (graph, plan)
}

/// Compute passes as name, queue, buffers read and buffers written. `out` and `out2` are results.
fn of_buffers(passes: &[(&str, &str, &[&str], &[&str])]) -> (Graph, Plan) {
    let resources = ["a", "b", "c", "out", "out2"].map(|name| {
        json!({
            "name": name, "kind": "buffer", "size": 1024,
            "life": if name.len() > 1 { "output" } else { "transient" },
        })
    });
    let passes = passes.iter().map(|(name, queue, reads, writes)| {
        let reads = reads.iter().map(|name| json!({"resource": name, "as": "storage_read"}));
        let writes = writes.iter().map(|name| json!({"resource": name, "as": "storage_write"}));
        json!({"name": name, "queue": queue, "uses": reads.chain(writes).collect::<Value>()})
    });
    planned(
        &json!({"version": 1, "resources": resources, "passes": passes.collect::<Value>()})
            .to_string(),
        Queues::Marked,
    )
}

#[track_caller]
fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[test]
fn a_barrier_says_what_why_and_how() {
    let (graph, plan) = planned(TEXTBOOK, Queues::Single);
    let lines: Vec<_> = plan
        .barriers
        .iter()
        .map(|barrier| BarrierText::new(&graph, &plan, barrier).to_string())
        .collect();
    let sampled = "\"gbuffer\" (mip 0, layer 0): read after write: pass \"lighting\" waits for \
                   pass \"gbuffer\"; COLOR_ATTACHMENT_OPTIMAL -> SHADER_READ_ONLY_OPTIMAL; \
                   COLOR_ATTACHMENT_OUTPUT / COLOR_ATTACHMENT_WRITE -> COMPUTE_SHADER / \
                   SHADER_SAMPLED_READ";
    assert_says(lines.join("\n"), &[sampled, r#"hand-off: pass "bloom" takes over the memory of"#]);
}

#[test]
fn the_text_holds_each_barrier_once_in_recording_order() {
    let (graph, plan) = planned(DEFERRED, Queues::Marked);
    let commands = plan
        .batches
        .iter()
        .flat_map(|batch| batch.commands.clone())
        .map(|n| &plan.commands[n as usize]);
    let recorded = commands.flat_map(|command| {
        if let plan::Command::Barriers(range) = command { range.clone() } else { 0..0 }
    });
    let labels: Vec<_> = recorded
        .map(|n| BarrierText::new(&graph, &plan, &plan.barriers[n as usize]).to_string())
        .collect();
    let text = Dump::new(&graph, &plan).to_string();
    let dumped: Vec<_> = text.lines().map(str::trim).filter(|line| line.contains(" -> ")).collect();
    assert_eq!(
        (dumped.len(), dumped),
        (plan.barriers.len(), labels.iter().map(String::as_str).collect())
    );
    assert_says(
        text,
        &[
            "submission compute 1",
            "waits for graphics",
            r#"it acquires "sun_draws""#,
            "it is released",
            "it is acquired",
            "store STORE",
        ],
    );
}

#[test]
fn a_culled_pass_says_what_became_of_its_writes() {
    let (graph, plan) = of_buffers(&[
        ("early", "graphics", &[], &["a"]),
        ("late", "graphics", &[], &["a"]),
        ("feeds", "graphics", &[], &["b"]),
        ("dead end", "graphics", &["b"], &["c"]),
        ("looks", "graphics", &["a"], &[]),
        ("last", "graphics", &["a"], &["out"]),
    ]);
    let reasons = [
        r#""early": "late" overwrites "a" before a live pass reads it"#,
        r#""feeds": "b" is next read by "dead end", which is culled"#,
        r#""dead end": no live pass reads what it writes to "c""#,
        r#""looks": it writes nothing"#,
    ];
    assert_says(Dump::new(&graph, &plan), &reasons);
}

#[test]
fn an_explanation_covers_the_pass_and_the_resource_of_a_name() {
    let (graph, plan) = planned(TEXTBOOK, Queues::Single);
    let parts = [
        "pass \"bloom\" (compute)",
        "must follow\n  \"lighting\": read after write on \"hdr\"",
        "resource \"bloom\"",
    ];
    let story = Dump::new(&graph, &plan).explain("bloom").unwrap();
    assert_says(&story, &parts);
    let sharers = story.split("shares bytes with").nth(1).unwrap().split("\n\n").next().unwrap();
    assert!(sharers.contains("\"gbuffer\":") && !sharers.contains("\"hdr\":"), "{sharers}");
    assert!(Dump::new(&graph, &plan).explain("blom").is_none());
}

#[test]
fn names_stay_on_their_line_and_keep_their_script() {
    let (graph, plan) =
        planned(&TEXTBOOK.replace("bloom", r"a\n\u0000\u001b[0m\u202e\u0085हिंदी"), Queues::Single);
    let (plain_graph, plain_plan) = planned(TEXTBOOK, Queues::Single);
    let [text, plain] = [Dump::new(&graph, &plan), Dump::new(&plain_graph, &plain_plan)]
        .map(|text| text.to_string());
    assert_eq!(text, plain.replace("bloom", r"a\n\u{0}\u{1b}[0m\u{202e}\u{85}हिंदी"));
}

#[test]
fn a_resource_has_the_life_that_its_file_gives_it() {
    for life in ["transient", "imported", "output", "tracked", "exported"] {
        let resources = [json!({"name": "b", "kind": "buffer", "size": 4, "life": life})];
        let passes = [json!({"name": "p", "uses": [{"resource": "b", "as": "storage_write"}]})];
        let text = json!({"version": 1, "resources": resources, "passes": passes}).to_string();
        let (graph, plan) = planned(&text, Queues::Single);
        for json in
            [Dump::new(&graph, &plan).json(), FrameFile::capture("", &graph, &plan).to_json()]
        {
            assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["resources"][0]["life"], life);
        }
    }
}

fn advised(frame: &(Graph, Plan), kind: AdviceKind) -> Vec<String> {
    Dump::new(&frame.0, &frame.1)
        .advice()
        .into_iter()
        .filter(|advice| advice.kind == kind)
        .map(|advice| advice.pass)
        .collect()
}

#[test]
fn advice_finds_the_peak_and_unread_writes() {
    assert_eq!(advised(&planned(TEXTBOOK, Queues::Single), AdviceKind::MemoryPeak), ["lighting"]);
    let frame = of_buffers(&[
        ("both", "graphics", &[], &["a", "b"]),
        ("last", "graphics", &["a"], &["out"]),
    ]);
    assert_eq!(advised(&frame, AdviceKind::UnreadWrite), ["both"]);
    let (graph, plan) = planned(DEFERRED, Queues::Single);
    let unread: Vec<_> = Dump::new(&graph, &plan)
        .advice()
        .into_iter()
        .filter(|advice| advice.kind == AdviceKind::UnreadWrite)
        .collect();
    assert_says(format!("{unread:?}"), &["ssr_length", "ssr_confidence"]);
    assert_eq!(unread.len(), 2);
    let resolved = planned(include_str!("../../../frames/streaming_msaa.json"), Queues::Single);
    assert_eq!(advised(&resolved, AdviceKind::UnreadWrite), [""; 0]);
}

#[test]
fn advice_finds_async_passes_that_overlap_nothing() {
    let mut passes: Vec<(_, _, &[_], &[_])> = vec![
        ("first", "graphics", &[], &["a"]),
        ("async", "compute", &["a"], &["b"]),
        ("last", "graphics", &["b"], &["out"]),
    ];
    assert_eq!(advised(&of_buffers(&passes), AdviceKind::NoOverlap), ["async"]);
    passes.insert(2, ("beside", "graphics", &[], &["out2"]));
    assert_eq!(advised(&of_buffers(&passes), AdviceKind::NoOverlap), [""; 0]);
}

fn diff(old: &(Graph, Plan), new: &(Graph, Plan), times: [&[PassTiming]; 2]) -> Diff {
    Dump::new(&old.0, &old.1)
        .with_timings(times[0])
        .diff(Dump::new(&new.0, &new.1).with_timings(times[1]), 0.1)
}

#[test]
fn a_diff_shows_only_what_changed() {
    let old = planned(TEXTBOOK, Queues::Single);
    assert!(diff(&old, &old, [&[]; 2]).is_empty());
    let mut file = FrameFile::parse(TEXTBOOK).unwrap();
    file.passes[5].side_effects = true;
    let changes = diff(&old, &planned(&file.to_json(), Queues::Single), [&[]; 2]).to_string();
    let lines = [
        "~ live passes: 5 -> 6",
        "- \"debug\" is culled",
        "+ \"debug\" runs",
        "+ on graphics, before \"",
        "+ \"debug_view\": transient",
    ];
    assert_says(&changes, &lines);
    assert!(!changes.contains("\"present\" runs"), "{changes}");
}

#[test]
fn a_diff_names_the_one_pass_that_moved() {
    let mut passes: Vec<(_, _, &[_], &[_])> = vec![
        ("one", "graphics", &[], &["a"]),
        ("two", "graphics", &["a"], &["b"]),
        ("three", "graphics", &["b"], &["out"]),
        ("free", "graphics", &[], &["out2"]),
    ];
    let old = of_buffers(&passes);
    passes.rotate_right(1);
    let changes = diff(&old, &of_buffers(&passes), [&[]; 2]).to_string();
    assert_eq!(
        changes.lines().filter(|line| line.contains("now runs")).collect::<Vec<_>>(),
        ["  ~ \"free\" now runs first"]
    );
}

fn timing(pass: u32, start_ns: u64, end_ns: u64) -> PassTiming {
    let name = ["depth", "gbuffer", "lighting"][pass as usize].into();
    PassTiming { name, pass: PassId(pass), queue: Queue::Graphics, start_ns, end_ns }
}

#[test]
fn a_diff_tells_time_from_noise() {
    let frame = planned(TEXTBOOK, Queues::Single);
    let old = [timing(0, 0, 1_000), timing(1, 1_000, 501_000)];
    assert!(
        diff(&frame, &frame, [&old, &[timing(0, 7, 3_000), timing(1, 3_000, 540_000)]]).is_empty()
    );
    assert!(diff(&frame, &frame, [&old, &[]]).is_empty());
    assert_says(
        diff(&frame, &frame, [&old, &[timing(1, 0, 750_000)]]),
        &["~ \"gbuffer\": 500.0 µs -> 750.0 µs (+50%)"],
    );
}

#[test]
fn a_trace_gives_overlapping_passes_a_track_each() {
    let (graph, plan) = planned(TEXTBOOK, Queues::Single);
    let timings = [timing(2, 9_000, 9_500), timing(0, 5_000, 8_000), timing(1, 6_000, 9_000)];
    let trace: Value =
        serde_json::from_str(&Dump::new(&graph, &plan).with_timings(&timings).trace()).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let slices: Value = slices
        .map(|event| json!([event["name"], event["tid"], event["ts"], event["dur"]]))
        .collect();
    assert_eq!(
        slices,
        json!([["depth", 2, 0.0, 3.0], ["gbuffer", 3, 1.0, 3.0], ["lighting", 2, 4.0, 0.5]])
    );
}

fn dump_of(file: &FrameFile, options: Options) -> (Plan, String) {
    let graph = file.graph().unwrap();
    let plan = compile(&graph, &options, &mut file.device()).unwrap();
    let text = Dump::new(&graph, &plan).to_string();
    (plan, text)
}

#[test]
fn a_hand_off_names_every_earlier_occupant_and_an_exceeded_budget_is_said() {
    let file = FrameFile::parse(TEXTBOOK).unwrap();
    assert_says(
        dump_of(&file, Options::default()).1,
        &[r#"takes over the memory of "gbuffer" and "depth""#],
    );
    let (plan, text) = dump_of(
        &file,
        Options { schedule: Schedule::Overlap(Budget::Bytes(1 << 20)), ..Options::default() },
    );
    assert_says(text, &["1.0 MiB budget, which the heap exceeds"]);
    assert!(plan.stats.budget_limited);
}

#[test]
fn automatic_queues_move_hardly_anything_that_overlaps_nothing() {
    let files = (0..20)
        .map(|seed| FrameFile::random(seed, 150, 64))
        .chain([FrameFile::parse(DEFERRED).unwrap()]);
    let (mut moved, mut idle) = (0, 0);
    for file in files {
        let (plan, text) =
            dump_of(&file, Options { queues: Queues::Automatic, ..Options::default() });
        let advice = text.lines().filter(|line| line.contains("nothing in this frame overlaps"));
        idle += advice.map(|line| line.matches('"').count() / 2).sum::<usize>();
        moved += plan.steps.iter().filter(|step| step.queue != Queue::Graphics).count();
    }
    assert!(moved > 20 && idle * 50 < moved, "{idle} of {moved}");
}

fn json_of(file: &FrameFile, options: Options) -> Value {
    let graph = file.graph().unwrap();
    let plan = compile(&graph, &options, &mut file.device()).unwrap();
    serde_json::from_str(&Dump::new(&graph, &plan).json()).unwrap()
}

#[test]
fn merging_changes_no_edge() {
    let examples = [DEFERRED, include_str!("../../../frames/forward_post.json")];
    let examples = examples.into_iter().map(|text| FrameFile::parse(text).unwrap());
    let mut merged = 0;
    for file in examples.chain((0..40).map(|seed| FrameFile::random(seed, 100, 64))) {
        for (queues, poison) in
            [(Queues::Single, false), (Queues::Marked, false), (Queues::Marked, true)]
        {
            let [with, without] = [true, false].map(|merge_passes| {
                json_of(&file, Options { queues, poison, merge_passes, ..file.options })
            });
            assert_eq!(with["edges"], without["edges"], "{}", file.name);
            merged += with["passes"].to_string().matches("shares the rendering scope").count();
        }
    }
    assert!(merged > 20, "{merged}");

    let (graph, plan) = planned(DEFERRED, Queues::Marked);
    let story = Dump::new(&graph, &plan).explain("ui").unwrap();
    assert_says(
        story,
        &["shares the rendering scope", "must follow\n  \"tonemap\": read after write"],
    );
}

#[test]
fn attachment_bytes_count_only_the_render_area() {
    let atlas = json!({
        "name": "atlas", "kind": "image", "format": "D16_UNORM", "extent": [4096, 4096],
        "life": "imported",
    });
    let tile = |x: u32| json!({"origin": [x, 0], "size": [256, 512], "outside": "kept"});
    let pass = |area: u32| {
        json!({
            "name": area.to_string(), "area": area,
            "uses": [{"resource": "atlas", "as": "depth_read_write"}],
        })
    };
    let file = json!({
        "version": 1, "resources": [atlas], "areas": [tile(0), tile(256)],
        "passes": [pass(0), pass(1)],
    });
    let (graph, plan) = planned(&file.to_string(), Queues::Single);
    assert_says(Dump::new(&graph, &plan), &["512.0 KiB loaded, 512.0 KiB stored"]);
}

fn on_several_queues(seed: u64) -> Options {
    Options {
        queues: if seed.is_multiple_of(2) { Queues::Marked } else { Queues::Automatic },
        schedule: [Schedule::Declared, Schedule::Overlap(Budget::Default), Schedule::Random(seed)]
            [seed as usize % 3],
        split_barriers: seed % 5 < 2,
        poison: seed.is_multiple_of(7),
        ..Options::default()
    }
}

#[test]
fn barriers_are_in_execution_order_and_behind_all_that_they_follow() {
    let mut releases = 0;
    for seed in 0..60 {
        let file = if seed < 12 {
            FrameFile::parse(DEFERRED).unwrap()
        } else {
            FrameFile::random(seed, 60, 64)
        };
        let plan = json_of(&file, on_several_queues(seed));
        let list = |value: &Value| value.as_array().unwrap().clone();
        let number = |value: &Value| value.as_u64().unwrap() as usize;
        let barriers = list(&plan["barriers"]);
        assert!(barriers.is_sorted_by_key(|barrier| number(&barrier["position"])), "seed {seed}");

        // How far along the axis each submission and each queue has come.
        let mut reached = std::collections::HashMap::<String, usize>::new();
        for submission in list(&plan["submissions"]) {
            let earlier = list(&submission["waits"]).into_iter().map(|wait| wait["on"].to_string());
            let earlier = earlier.chain([submission["queue"].to_string()]);
            let mut at = earlier.filter_map(|name| reached.get(&name).copied()).max().unwrap_or(0);
            for command in list(&submission["commands"]) {
                if let Some(passes) = command.get("passes") {
                    assert!(at <= number(&passes["start"]), "seed {seed}");
                    at = number(&passes["end"]);
                }
                let Some(range) =
                    command.get("barriers").or(command.pointer("/wait_event/barriers"))
                else {
                    continue;
                };
                for barrier in &barriers[number(&range["start"])..number(&range["end"])] {
                    assert!(
                        barrier["submission"] == submission["name"]
                            && at <= number(&barrier["position"])
                    );
                    assert_eq!(barrier["split"]["event"], command["wait_event"]["event"]);
                    at = number(&barrier["position"]);
                    releases += usize::from(
                        barrier["reason"].as_str().unwrap().starts_with("it is released"),
                    );
                }
            }
            reached.extend([
                (submission["name"].to_string(), at),
                (submission["queue"].to_string(), at),
            ]);
        }
    }
    assert!(releases > 100, "{releases}");
}

#[test]
fn an_explanation_says_where_each_barrier_is_recorded() {
    let (graph, plan) = planned(DEFERRED, Queues::Marked);
    let story = Dump::new(&graph, &plan).explain("sun_visible").unwrap();
    let last: Vec<_> = story.lines().rev().take(2).collect();
    assert_says(
        last[1],
        &["in submission compute ", r#", after "sun_cull_late": "#, "it is released"],
    );
    assert_says(last[0], &["in submission graphics ", "it is acquired"]);

    let file = FrameFile::parse(DEFERRED).unwrap();
    let plan =
        compile(&graph, &Options { split_barriers: true, ..file.options }, &mut file.device())
            .unwrap();
    let story = Dump::new(&graph, &plan).explain("lighting").unwrap();
    assert_says(story, &[r#"in submission graphics 1, before "lighting", split from after ""#]);
}

#[test]
fn resources_outside_the_heap_have_a_size() {
    let plan = json_of(&FrameFile::parse(TEXTBOOK).unwrap(), Options::default());
    let bytes = |name: &str| {
        plan["resources"].as_array().unwrap().iter().find(|r| r["name"] == name).unwrap()["bytes"]
            .clone()
    };
    assert_eq!(
        ["backbuffer", "depth", "debug_view"].map(bytes),
        [1920 * 1080 * 4, 1920 * 1080 * 4, 0]
    );
}

#[test]
fn a_move_that_an_explicit_order_asks_for_is_not_put_down_to_memory() {
    let file = FrameFile::parse(
        r#"{"version": 1, "resources": [], "orders": [["b", "a"]], "passes": [
            {"name": "a", "side_effects": true}, {"name": "b", "side_effects": true}]}"#,
    )
    .unwrap();
    let (_, text) = dump_of(&file, Options { schedule: Schedule::Memory, ..Options::default() });
    assert_says(text, &["1 place earlier than declared, for a smaller heap or an explicit order"]);
}

#[test]
fn a_pass_with_an_empty_area_is_said_to_be_left_out() {
    let (graph, plan) = planned(
        r#"{"version": 1, "resources": [], "areas": [{"size": [0, 8], "outside": "kept"}],
            "passes": [{"name": "tile", "kind": "raster", "area": 0, "side_effects": true}]}"#,
        Queues::Single,
    );
    assert_says(Dump::new(&graph, &plan), &["the outside kept, so this frame leaves it out"]);
}

#[test]
fn a_barrier_names_the_poisoning_only_where_there_is_one() {
    for seed in 0..40 {
        let file = FrameFile::random(seed, 40, 32);
        let queues = if seed % 2 == 0 { Queues::Single } else { Queues::Automatic };
        let (_, plain) = dump_of(&file, Options { queues, ..Options::default() });
        assert!(!plain.to_string().contains("its poisoning"), "{plain}");

        let (_, text) = dump_of(&file, Options { queues, poison: true, ..Options::default() });
        assert_says(&text, &["its poisoning takes over", "waits for its poisoning"]);
        assert!(!text.to_string().contains("what follows the frame takes over"), "{text}");
    }
}
