//! `deferred` in the real RenderDoc. It needs RenderDoc's Vulkan layer, and its module for the
//! system's Python.

use framewright_vulkan::framewright_core::{Accesses, Layout, Scope, Stages};
use serde::Deserialize;

use crate::*;

/// What read_capture.py prints.
#[derive(Deserialize)]
struct Capture {
    comments: String,
    commands: Vec<Event>,
    objects: Vec<Object>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Event {
    Label(String),
    Barriers(Vec<Barrier>),
    Region(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Barrier {
    object: Option<String>,
    old_layout: Option<i32>,
    new_layout: Option<i32>,
    src_stage_mask: u64,
    src_access_mask: u64,
    dst_stage_mask: u64,
    dst_access_mask: u64,
}

#[derive(Deserialize)]
struct Object {
    kind: String,
    name: String,
    named: bool,
}

impl Barrier {
    /// Checks that the label speaks of this object, these layouts and these masks.
    fn check(&self, label: &str) {
        let subject =
            self.object.as_ref().map_or("all memory".into(), |name| format!("\"{name}\" ("));
        assert!(label.starts_with(&subject), "{subject} is labelled {label}");

        let scope = |stages, access| {
            Scope::new(Stages::from_bits_retain(stages), Accesses::from_bits_retain(access))
        };
        // What a heap entry waits for depends on the frame before.
        let source = match label.contains(": heap entry: ") {
            true => "the heap's last users".into(),
            false => scope(self.src_stage_mask, self.src_access_mask).to_string(),
        };
        let layouts =
            match self.old_layout.zip(self.new_layout).map(|(old, new)| [old, new].map(Layout)) {
                None => String::new(),
                Some([old, new]) if old == new => format!("; stays {old}"),
                Some([old, new]) => format!("; {old} -> {new}"),
            };
        let masks =
            format!("{layouts}; {source} -> {}", scope(self.dst_stage_mask, self.dst_access_mask));
        assert!(label.ends_with(&masks), "{masks} is labelled {label}");
    }
}

/// A dump's barrier calls, each with its barriers, and its passes.
fn outline_of_dump(dump: &str) -> Vec<String> {
    let (mut outline, mut in_call) = (Vec::new(), false);
    for line in dump.lines() {
        in_call = line == "  barrier call" || in_call && line.starts_with("    ");
        if in_call {
            outline.push(line.trim().into());
        } else if let Some((pass, _)) =
            line.strip_prefix("  pass \"").and_then(|rest| rest.split_once('"'))
        {
            // In a capture, its groups are regions around it.
            outline.extend(pass.rsplit('/').next().map(String::from));
        }
    }
    outline
}

/// The same of a capture, whose every barrier is checked against its label.
fn outline_of_capture(events: &[Event]) -> Vec<String> {
    const GROUPS: [&str; 4] = ["geometry", "sun", "ambient occlusion", "bloom"];
    let (mut outline, mut labels) = (Vec::new(), Vec::new());
    for event in events {
        match event {
            Event::Label(label) => labels.push(label.clone()),
            Event::Region(name) => {
                outline.extend((!GROUPS.contains(&name.as_str())).then(|| name.clone()))
            }
            Event::Barriers(barriers) => {
                let mut labels = std::mem::take(&mut labels);
                assert_eq!(barriers.len(), labels.len(), "{labels:#?}");
                // Whether the heap needs flushing depends on the frame before too.
                if labels[0].starts_with("heap flush") {
                    continue;
                }
                outline.push("barrier call".into());
                outline.extend(labels.clone());
                // A call lists its global barriers first.
                labels.sort_by_key(|label| !label.starts_with("all memory"));
                barriers.iter().zip(&labels).for_each(|(barrier, label)| barrier.check(label));
            }
        }
    }
    assert!(labels.is_empty(), "no call follows {labels:#?}");
    outline
}

#[test]
fn a_capture_matches_the_dump_and_names_its_objects() {
    let run = Launch::new("deferred", "--size 213x121 --frames 3 --dump --capture frame.rdc").run();
    let mut python = Command::new("/usr/bin/python3");
    python.args(["-c", include_str!("read_capture.py")]).arg(run.path("frame.rdc"));
    let capture: Capture =
        serde_json::from_str(&printed(python.output().expect("can't run Python"))).unwrap();

    assert_eq!(capture.comments, run.dump());
    let outline = outline_of_dump(run.dump());
    assert_eq!(outline_of_capture(&capture.commands), outline);
    assert!(outline.iter().filter(|line| *line == "barrier call").count() > 10);
    assert!(
        outline.iter().any(|line| line.contains("takes over the memory of \"sun/shadow map\""))
    );

    for kind in ["Texture", "View", "Buffer", "Sync", "Pool", "PipelineState"] {
        let objects: Vec<_> = capture.objects.iter().filter(|object| object.kind == kind).collect();
        assert!(!objects.is_empty(), "there is no {kind}");
        objects.iter().for_each(|object| assert!(object.named, "{} has no name", object.name));
    }
    for (kind, name) in [
        ("Texture", "sun/shadow map"),
        ("Memory", "Framewright heap"),
        ("CommandBuffer", "Framewright"),
    ] {
        let is_it = |object: &Object| object.kind == kind && object.name.starts_with(name);
        assert!(capture.objects.iter().any(is_it), "no {kind} is called {name}");
    }
}
