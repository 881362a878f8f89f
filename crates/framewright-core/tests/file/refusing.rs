use framewright_core::dump::Dump;
use framewright_core::limits;
use serde_json::Value;

use super::*;

#[test]
fn a_mistake_is_named_with_its_place() {
    let text = text_of("streaming_msaa");
    let cases: &[(&str, &str, &[&str])] = &[
        (
            r#""passes""#,
            r#""options": {"schedule": "overlap"}, "passes""#,
            &["options.schedule", r#"needs a value, as in {"overlap": "default"}"#],
        ),
        (
            r#""size": 1024"#,
            r#""szie": 1024"#,
            &["line 8,", "resources[3].szie", r#"did you mean "size"?"#],
        ),
        (
            "D32_SFLOAT_S8_UINT",
            "D32_FLOAT_S8_UINT",
            &["resources[8].format", r#"mean "D32_SFLOAT_S8_UINT"?"#],
        ),
        (
            "B8G8R8A8_UNORM",
            "VK_FORMAT_B8G8R8A8_UNORM",
            &["unknown format", r#"mean "B8G8R8A8_UNORM"?"#],
        ),
        (
            r#""as": "uniform""#,
            r#""as": "unifrom""#,
            &["passes[4].uses[0].as", r#"mean "uniform"?"#],
        ),
        (r#""as": "uniform""#, r#""as": "x""#, &["unknown access", "one of color_write"]),
        (
            r#""life": "output""#,
            r#""life": "ouptut""#,
            &["unknown value `ouptut`", r#"mean "output"?"#],
        ),
        (r#""stage": "vertex""#, r#""stage": "vertx""#, &["unknown stage", r#"mean "vertex"?"#]),
        (
            r#""resource": "glow""#,
            r#""resource": "glwo""#,
            &["passes[9].uses[1]", "unknown resource", r#"mean "glow"?"#],
        ),
        (
            r#""name": "indices""#,
            r#""name": "staging""#,
            &["resources[2]", "duplicate resource name", "resources[0]"],
        ),
        (r#""name": "cull""#, r#""name": "skin""#, &["passes[4]", r#"duplicate pass name "skin""#]),
        (
            r#""size": 1024"#,
            r#""size": 1024, "size": 8"#,
            &["resources[3]", "duplicate field `size`"],
        ),
        (r#""version": 1"#, r#""novelty": 0, "version": 2"#, &["version 2", "reads up to 1"]),
        (r#""version": 1,"#, "", &["missing field `version`"]),
        (
            r#""size": 1024"#,
            r#""size": 18446744073709551615"#,
            &[r#"resources[3] ("camera")"#, "limit"],
        ),
        (
            r#""size": 1024"#,
            r#""size": 18446744073709551616"#,
            &["resources[3].size", "whole number"],
        ),
        (r#""size": 1024"#, r#""size": -1"#, &["resources[3].size", "whole number"]),
        (r#""size": 1024,"#, "", &["camera", "needs a `size`"]),
        (r#""size": 1024"#, r#""size": 1024, "mips": 2"#, &["`mips` does not apply to a buffer"]),
        ("[512, 512, 1]", "[4294967295, 4294967295, 1]", &["pages", "limit"]),
        ("[512, 512, 1]", "[512]", &["resources[6].extent", "[width, height]"]),
        ("[3, 1]", "[3, 4294967295]", &["upload_page", "out of bounds"]),
        (r#", "from": "color_ms""#, "", &["passes[7].uses[6]", "needs `from`"]),
        (
            r#""as": "index""#,
            r#""as": "index", "from": "hdr""#,
            &["`from` does not apply to this `index` use"],
        ),
        (
            r#""as": "index""#,
            r#""as": "transfer_read""#,
            &["prepass", "has attachments", "a transfer"],
        ),
        (
            r#""stage": "vertex""#,
            r#""stage": "compute""#,
            &["prepass", "has attachments", "camera"],
        ),
        (r#""as": "storage_write""#, r#""as": "storage_read_write""#, &["skinned", "undefined"]),
        (r#""version": 1,"#, r#""version": 1"#, &["line 3,", "not valid JSON"]),
        (r#""version": 1,"#, r#""version": 1, "\u001b[2J": 0,"#, &[r"unknown field `\u{1b}[2J`"]),
        (
            r#""version": 1,"#,
            r#""version": 1, "device": {"families": {}},"#,
            &["device.families", "graphics"],
        ),
    ];
    for (right, wrong, expected) in cases {
        let message = planned(&text.replacen(right, wrong, 1)).map(drop).expect_err(wrong);
        assert!(expected.iter().all(|part| message.contains(part)), "{wrong}: {message}");
        assert!(!message.contains(char::is_control), "{message:?}");
    }
    assert!(planned(&format!("{text}{text}")).unwrap_err().contains("trailing characters"));
    assert!(planned("").unwrap_err().contains("not valid JSON"));
}

#[test]
fn reading_stops_at_the_limit() {
    let passes =
        |count| (0..count).map(|n| format!(r#"{{"name": "p{n}"}}"#)).collect::<Vec<_>>().join(",");
    let full =
        format!(r#"{{"version": 1, "resources": [], "passes": [{}]}}"#, passes(limits::PASSES));
    assert_eq!(planned(&full).unwrap().0.passes().len(), limits::PASSES);
    let unfinished =
        format!(r#"{{"version": 1, "resources": [], "passes": [{}, !"#, passes(limits::PASSES + 1));
    assert!(
        planned(&unfinished)
            .unwrap_err()
            .contains("at passes: there are more than the limit of 65536")
    );
}

/// The JSON pointer of each number, string and switch.
fn leaves(value: &Value, path: String, found: &mut Vec<String>) {
    match value {
        Value::Array(list) => {
            list.iter().zip(0..).for_each(|(inner, n)| leaves(inner, format!("{path}/{n}"), found))
        }
        Value::Object(map) => {
            map.iter().for_each(|(key, inner)| leaves(inner, format!("{path}/{key}"), found))
        }
        _ => found.push(path),
    }
}

#[test]
fn no_single_wrong_value_panics() {
    let (graph, plan) = capturing::with_every_feature(&capturing::every_switch());
    let mut file: Value =
        serde_json::from_str(&FrameFile::capture("all", &graph, &plan).to_json()).unwrap();
    let mut pointers = Vec::new();
    leaves(&file, String::new(), &mut pointers);
    let (mut accepted, mut refused) = (0, 0);
    for pointer in &pointers {
        let right = file.pointer(pointer).unwrap().clone();
        let wrongs: Vec<Value> = match &right {
            Value::Bool(on) => vec![(!on).into()],
            Value::Number(_) => {
                [0, 1, 3, 1 << 30, u32::MAX.into(), 1 << 40, u64::MAX].map(Value::from).into()
            }
            _ => {
                ["", "NONE", "0xffffffff", "4294967295", "UNDEFINED", "compute", "hdr", "raw_write"]
                    .map(Value::from)
                    .into()
            }
        };
        for wrong in wrongs {
            *file.pointer_mut(pointer).unwrap() = wrong.clone();
            let text = file.to_string();
            let dumped = std::panic::catch_unwind(|| {
                planned(&text).map(|(graph, plan)| Dump::new(&graph, &plan).to_string())
            });
            match dumped.unwrap_or_else(|_| panic!("with {pointer} = {wrong}")) {
                Ok(_) => accepted += 1,
                Err(_) => refused += 1,
            }
        }
        *file.pointer_mut(pointer).unwrap() = right;
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
