//! A diff leaves out no field of a frame file. The fields are those that the reader says it knows,
//! so one that is added to the schema is changed here too, and fails the test until a diff shows
//! it.

use std::collections::BTreeSet;

use framewright_core::dump::{Diff, Dump};
use framewright_core::file::FrameFile;
use framewright_core::*;
use serde_json::{Value, json};

/// It has an object of each kind that a frame file can hold.
const FRAME: &str = include_str!("every_field.json");

/// The fields that change nothing that runs, the times that change only what a plan shows as
/// queues, and the two that have no other valid value on their own.
const EXEMPT: [&str; 10] = [
    "/name",
    "/source",
    "/guessed_queues",
    "/passes/expected_ns",
    "/passes/gpu",
    "/passes/gpu/queue",
    "/passes/gpu/start_ns",
    "/passes/gpu/end_ns",
    "/version",
    "/resources/kind",
];

/// Fields whose defaults a plan fills in, so that an equal plan means an equal value.
const FILLED_IN: [&str; 7] =
    ["stage", "aspects", "view_format", "image_usage", "image_flags", "buffer_usage", "lazy"];

struct Frame {
    graph: Graph,
    plan: Plan,
}

impl Frame {
    fn of(file: &FrameFile) -> Option<Self> {
        let graph = file.graph().ok()?;
        let plan = compile(&graph, &file.options, &mut file.device()).ok()?;
        Some(Self { graph, plan })
    }

    fn parse(json: &Value) -> Option<Self> {
        Self::of(&FrameFile::parse(&json.to_string()).ok()?)
    }

    fn capture(&self) -> FrameFile {
        FrameFile::capture("", &self.graph, &self.plan)
    }

    fn diff(&self, new: &Self) -> Diff {
        Dump::new(&self.graph, &self.plan).diff(Dump::new(&new.graph, &new.plan), 0.1)
    }
}

/// Every value within `value`, with its JSON pointer.
fn walk<'v>(pointer: String, value: &'v Value, found: &mut Vec<(String, &'v Value)>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, inner)| walk(format!("{pointer}/{key}"), inner, found))
        }
        Value::Array(items) => items
            .iter()
            .zip(0..)
            .for_each(|(inner, n)| walk(format!("{pointer}/{n}"), inner, found)),
        _ => {}
    }
    found.push((pointer, value));
}

/// The fields that the object at `pointer` may have, which the reader lists when it meets another.
fn fields_at(frame: &Value, pointer: &str) -> Vec<String> {
    let mut probe = frame.clone();
    *probe.pointer_mut(pointer).unwrap() = json!({"?": 0});
    let cause = FrameFile::parse(&probe.to_string()).unwrap_err().cause;
    let known = cause.split_once("expected").unwrap_or_else(|| panic!("{pointer}: {cause}")).1;
    known.split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

/// `value` with one small change, in each way that suits its type.
fn near(value: &Value) -> Vec<Value> {
    match value {
        Value::Number(number) => match number.as_u64() {
            Some(whole) => vec![json!(whole + 1), json!(whole * 2), json!(whole / 2)],
            None => vec![json!(number.as_f64().unwrap().next_up())],
        },
        Value::String(text) => vec![json!(format!("{text}2"))],
        Value::Array(items) => {
            let mut changed = vec![items[1..].to_vec()];
            for (index, item) in items.iter().enumerate() {
                changed.extend(
                    near(item)
                        .into_iter()
                        .map(|new| [&items[..index], &[new], &items[index + 1..]].concat()),
                );
            }
            changed.into_iter().map(Value::from).collect()
        }
        _ => Vec::new(),
    }
}

/// A field's pointer without its indices. States are the same kind of object before and after a
/// frame.
fn kind_of(pointer: &str) -> String {
    let keys: Vec<_> = pointer.split('/').filter(|key| key.parse::<u32>().is_err()).collect();
    keys.join("/").replace("/exits/", "/enters/")
}

#[test]
fn a_change_of_any_one_field_is_a_difference() {
    let frame: Value = serde_json::from_str(FRAME).unwrap();
    let old = Frame::parse(&frame).unwrap();
    let mut values = Vec::new();
    walk(String::new(), &frame, &mut values);
    // Each field is given every word of the frame, and some values that it lacks.
    let words: BTreeSet<_> = values.iter().filter_map(|(_, value)| value.as_str()).collect();
    let others = json!([null, true, false, 1, 2, 4, 1 << 30, [0, 1], ["transfer"]]);
    let other_words = [
        "max",
        "update",
        "array",
        "declared",
        "single",
        "split",
        "ALL_COMMANDS",
        "MEMORY_WRITE",
        "TRANSFER_DST_OPTIMAL",
    ];
    let candidates: Vec<_> = words
        .into_iter()
        .chain(other_words)
        .map(Value::from)
        .chain(others.as_array().unwrap().clone())
        .collect();

    let (mut fields, mut changed) = (BTreeSet::new(), BTreeSet::new());
    // A schedule is a choice of one word, not an object with fields.
    for (pointer, object) in
        values.iter().filter(|(at, value)| value.is_object() && !at.contains("/schedule"))
    {
        for field in fields_at(&frame, pointer) {
            let kind = kind_of(&format!("{pointer}/{field}"));
            fields.insert(kind.clone());
            for value in near(&object[&field]).iter().chain(&candidates) {
                let mut edited = frame.clone();
                edited.pointer_mut(pointer).unwrap()[&field] = value.clone();
                let Some(new) = Frame::parse(&edited) else { continue };
                if new.plan != old.plan
                    || (new.capture() != old.capture() && !FILLED_IN.contains(&&*field))
                {
                    changed.insert(kind.clone());
                    assert!(
                        !old.diff(&new).is_empty(),
                        "no difference for {pointer}/{field} = {value}"
                    );
                }
            }
        }
    }
    // A field that turns up here needs a valid value in the frame or among the candidates, or an
    // exemption.
    let is_covered = |field: &str| {
        changed.iter().any(|kind| format!("{kind}/").starts_with(&format!("{field}/")))
    };
    let unchanged: BTreeSet<_> =
        fields.iter().map(String::as_str).filter(|field| !is_covered(field)).collect();
    assert_eq!(unchanged, EXEMPT.into());
}

#[test]
fn a_frame_does_not_differ_from_its_capture() {
    for text in [FRAME, include_str!("../../../frames/deferred_async.json")] {
        let frame = Frame::of(&FrameFile::parse(text).unwrap()).unwrap();
        let diff = frame.diff(&Frame::of(&frame.capture()).unwrap());
        assert!(diff.is_empty(), "{diff}");
    }
}

#[test]
fn a_changed_value_is_named_with_its_pass() {
    let old: Value = serde_json::from_str(FRAME).unwrap();
    let mut new = old.clone();
    new["passes"][0]["uses"][0]["clear"][0] = json!(1);
    new["areas"][0]["origin"][0] = json!(8);
    new["passes"][2]["uses"].as_array_mut().unwrap().swap(2, 3);
    let diff = Frame::parse(&old).unwrap().diff(&Frame::parse(&new).unwrap()).to_string();
    for line in [
        "~ pass \"tile\": render area: 16x16 at (4, 4) with the outside kept -> 16x16 at (8, 4) \
         with the outside kept",
        r#"~ pass "tile", use of "atlas": clear: [0.5, 1, 0, 0] -> [1, 1, 0, 0]"#,
        r#"~ pass "scene": colour outputs: ["left" "#,
    ] {
        assert!(diff.contains(line), "no {line:?} in:\n{diff}");
    }
}

#[test]
fn the_order_of_a_cullable_set_is_no_difference() {
    let [old, new] = [["a", "b"], ["b", "a"]].map(|names| {
        let resources = names.map(|name| {
            json!({"name": name, "kind": "buffer", "size": 4, "life": "tracked", "cullable": "set"})
        });
        Frame::parse(&json!({"version": 1, "resources": resources, "passes": []})).unwrap()
    });
    assert!(old.diff(&new).is_empty(), "{}", old.diff(&new));
}
