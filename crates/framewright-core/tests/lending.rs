//! Histories that lend their bytes. To see how near the bound the frames in `frames/` come:
//!
//! `cargo test -p framewright-core --features serde --test lending -- --nocapture`

use framewright_core::dump::Dump;
use framewright_core::file::FrameFile;
use framewright_core::plan::{Hazard, Lending};
use framewright_core::*;
use serde_json::{Value, json};

const FRAMES: [&str; 3] = [
    include_str!("../../../frames/deferred_async.json"),
    include_str!("../../../frames/forward_post.json"),
    include_str!("../../../frames/ray_traced.json"),
];

fn lending() -> Options {
    Options { lend_history: true, queues: Queues::Single, ..Options::default() }
}

fn plan_of(graph: &Graph, options: Options) -> Plan {
    compile(graph, &options, &mut NominalDevice::default()).unwrap()
}

fn total(plan: &Plan) -> u64 {
    plan.stats.heap_bytes + plan.stats.history_bytes
}

/// The peak of live bytes in declared order, where a previous member lives from the frame's start
/// to its last use, and a current one from its first write to the frame's end.
fn bound(graph: &Graph, plan: &Plan) -> u64 {
    let passes: Vec<_> = plan.live().collect();
    let mut live = vec![0; passes.len()];
    for id in graph.resource_ids() {
        let uses_it = |&pass: &PassId| graph.uses_of(pass).any(|i| graph.uses()[i].resource == id);
        let (first, last) = (passes.iter().position(uses_it), passes.iter().rposition(uses_it));
        let (Some(first), Some(last), Some(needs)) = (first, last, plan.resources[id].needs) else {
            continue;
        };
        let span = match graph.newer_than(id) {
            Some(_) => 0..last + 1,
            None if graph.resource(id).pre_exists() => first..passes.len(),
            None => first..last + 1,
        };
        live[span].iter_mut().for_each(|bytes| *bytes += needs.size);
    }
    live.into_iter().max().unwrap()
}

#[test]
fn heap_and_history_come_within_a_tenth_of_the_bound() {
    println!("MiB, and barrier points: not lent; lent; the bound; lent on async queues");
    for text in FRAMES {
        let file = FrameFile::parse(text).unwrap();
        let graph = file.graph().unwrap();
        let (plain, lent) = (plan_of(&graph, file.options), plan_of(&graph, lending()));
        let apart = plan_of(&graph, Options::default());
        let shared = plan_of(&graph, Options { queues: Queues::Marked, ..lending() });
        let bound = bound(&graph, &plain);
        let mib = |bytes: u64| bytes as f64 / f64::from(1 << 20);
        let show = |plan: &Plan| format!("{:.1}, {}", mib(total(plan)), plan.stats.barrier_points);
        let [plain_text, lent_text, apart_text, shared_text] =
            [&plain, &lent, &apart, &shared].map(show);
        println!(
            "{}: {plain_text}; {lent_text}; {:.1}; from {apart_text} to {shared_text}",
            file.name,
            mib(bound)
        );
        assert!((bound..bound + bound / 10).contains(&total(&lent)), "{}", file.name);
        assert_eq!(total(&lent), lent.blocks.iter().map(|block| block.size).sum::<u64>());
        assert!(total(&shared) < total(&apart));
        assert_eq!(shared.batches.len(), apart.batches.len(), "lending adds no wait");
    }
}

#[test]
fn a_capture_keeps_the_pairs_and_the_plan() {
    let graph = FrameFile::parse(FRAMES[2]).unwrap().graph().unwrap();
    let plan = plan_of(&graph, lending());
    let file = FrameFile::parse(&FrameFile::capture("", &graph, &plan).to_json()).unwrap();
    assert_eq!(file.resources.iter().filter(|resource| resource.previous_of.is_some()).count(), 24);
    assert_eq!(compile(&file.graph().unwrap(), &file.options, &mut file.device()).unwrap(), plan);
}

/// A frame of buffers of one size. Each pass reads the names before `>` and overwrites those after
/// it. Names in capitals are histories, and a `'` goes one frame back.
fn frame(passes: &[&str]) -> Value {
    let mut resources = vec![json!({"name": "out", "kind": "buffer", "size": 4, "life": "output"})];
    let mut declared = Vec::new();
    for text in passes {
        let (reads, writes) = text.split_once('>').unwrap();
        let mut uses = Vec::new();
        for (names, word) in [(reads, "storage_read"), (writes, "storage_write")] {
            for name in names.split_whitespace() {
                uses.push(json!({"resource": name, "as": word}));
                let mut resource = json!({"name": name, "kind": "buffer", "size": 1024});
                if name.starts_with(char::is_uppercase) {
                    resource["life"] = json!("tracked");
                    resource["previous_of"] = json!(name.strip_suffix('\''));
                }
                if resources.iter().all(|other| other["name"] != name) {
                    resources.push(resource);
                }
            }
        }
        declared.push(json!({"name": text, "side_effects": true, "uses": uses}));
    }
    json!({"version": 1, "name": "", "resources": resources, "passes": declared})
}

fn resource<'v>(frame: &'v mut Value, name: &str) -> &'v mut Value {
    let resources = frame["resources"].as_array_mut().unwrap();
    resources.iter_mut().find(|resource| resource["name"] == name).unwrap()
}

fn compiled(frame: &Value) -> (Graph, Plan) {
    let file = FrameFile::parse(&frame.to_string()).unwrap();
    let graph = file.graph().unwrap();
    let plan = compile(&graph, &lending(), &mut file.device()).unwrap();
    (graph, plan)
}

#[test]
fn transients_lie_before_the_current_member_and_after_the_previous_one() {
    let (graph, plan) = compiled(&frame(&["> a", "a >", "A' > A", "> b", "b > out"]));
    assert_eq!((plan.stats.heap_bytes, plan.stats.history_bytes), (0, 2048));
    let id = |name| graph.find_resource(name).unwrap();
    assert_eq!(plan.hand_offs, [[id("A"), id("a")], [id("b"), id("A'")]]);
    assert!(plan.final_states_of(id("A'")).is_empty());

    let text = Dump::new(&graph, &plan).explain("b").unwrap();
    assert!(text.contains("it borrows a history's bytes after \"A'\" has ended"), "{text}");
    let text = Dump::new(&graph, &plan).to_string();
    assert!(text.contains("after its last use; shares them with \"a\", \"b\""), "{text}");
}

#[test]
fn histories_hand_their_slots_on() {
    let slots = |passes: &[&str]| compiled(&frame(passes)).1.stats.history_bytes / 1024;
    assert_eq!(slots(&["A' >", "> A"]), 1);
    assert_eq!(slots(&["A' > A", "B' > B", "C' > C"]), 4);
    assert_eq!(slots(&["A' B' > A B"]), 4);
    assert_eq!(slots(&["A' A'' > A", "B' > B"]), 4, "the middle one of three stays");

    // With nothing else in the frame, it starts in no bytes but the history's own.
    let (_, plan) = compiled(&frame(&["A' >", "> A"]));
    assert!(plan.barriers.iter().all(|barrier| barrier.hazard != Hazard::HeapEntry));
}

#[test]
fn a_history_lends_only_what_no_frame_can_miss() {
    let lends = |change: fn(&mut Value)| {
        let mut frame = frame(&["> out", "A' out > A", "> b", "b >"]);
        change(&mut frame);
        let (graph, plan) = compiled(&frame);
        let borrows = plan.slot_of(graph.find_resource("b").unwrap()).is_some();
        assert_eq!(borrows, plan.histories[0].lending == Lending::Both);
        plan.histories[0].lending
    };
    assert_eq!(lends(|_| {}), Lending::Both);
    let written = |frame: &mut Value| frame["passes"][1]["uses"][2]["as"] = json!("storage_read");
    assert_eq!(lends(written), Lending::Unwritten);
    for keeps in [
        |frame: &mut Value| frame["passes"][1]["uses"][2]["as"] = json!("storage_read_write"),
        |frame: &mut Value| frame["passes"][1]["uses"][2]["bytes"] = json!([0, 512]),
        |frame: &mut Value| frame["passes"][1]["uses"][2]["unordered"] = json!(true),
        |frame: &mut Value| {
            frame["passes"][0]["uses"] = json!([
                {"resource": "A", "as": "storage_read"}, {"resource": "out", "as": "storage_write"}
            ])
        },
        |frame: &mut Value| {
            frame["passes"][1]["if_undefined"] = json!(true);
            resource(frame, "A")["enters"] = json!([]);
        },
    ] {
        assert_eq!(lends(keeps), Lending::KeepsContents);
    }
    let skippable = |frame: &mut Value| resource(frame, "out")["optional"] = json!(true);
    assert_eq!(lends(skippable), Lending::WriterMayBeSkipped);
    assert_eq!(lends(|frame| resource(frame, "A'")["exits"] = json!([{}])), Lending::OldestHasExit);
    assert_eq!(lends(|frame| resource(frame, "A")["gated"] = json!(true)), Lending::SharedOutside);
    let never = |frame: &mut Value| resource(frame, "A'")["never_alias"] = json!(true);
    assert_eq!(lends(never), Lending::NeverAliased);
    let mapped = |frame: &mut Value| resource(frame, "A")["host_visible"] = json!(true);
    assert_eq!(lends(mapped), Lending::SpecialMemory);
}

#[test]
fn a_read_of_what_was_lent_says_so() {
    let mut frame = frame(&["A' A > out"]);
    resource(&mut frame, "A")["enters"] = json!([]);
    let graph = FrameFile::parse(&frame.to_string()).unwrap().graph().unwrap();
    let error = compile(&graph, &lending(), &mut NominalDevice::default()).unwrap_err();
    assert!(error.to_string().contains("in which its history lent its bytes"), "{error}");
}

#[test]
fn only_so_many_histories_lend() {
    let passes: Vec<_> = (0..=limits::LENDING_HISTORIES).map(|n| format!("A{n}' > A{n}")).collect();
    let (_, plan) = compiled(&frame(&Vec::from_iter(passes.iter().map(String::as_str))));
    let left_out = plan.histories.iter().filter(|history| history.lending == Lending::TooMany);
    assert_eq!(left_out.count(), 1);
}

#[test]
fn a_bad_pairing_is_refused_with_its_cause() {
    let cases = [
        ("A'", "previous_of", json!("a"), "unknown resource \"a\"; did you mean \"A\"?"),
        ("A'", "previous_of", json!("A'"), "can't be the previous one of itself"),
        ("A'", "previous_of", json!("b"), "\"b\" is made for this one"),
        ("A'", "life", json!("transient"), "\"A'\" is made for this one"),
        ("A'", "size", json!(8), "it is buffer of 8 bytes and \"A\" is buffer of 1024 bytes"),
        ("B'", "previous_of", json!("A"), "\"A\" already has \"A'\" as its previous one"),
        ("A", "previous_of", json!("A'"), "in a circle"),
    ];
    for (name, field, value, cause) in cases {
        let mut frame = frame(&["A' > A", "B' > B b"]);
        resource(&mut frame, name)[field] = value;
        let error = FrameFile::parse(&frame.to_string()).unwrap().graph().unwrap_err().to_string();
        assert!(error.contains(&format!("(\"{name}\"): `previous_of`: ")), "{error}");
        assert!(error.contains(cause), "{error}");
    }
}
