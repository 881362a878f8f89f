//! The commands that need no GPU, run as a user runs them.

mod browser;
mod commands;

use std::process::{Command, Output};

use framewright_core::file::FrameFile;
use tempfile::NamedTempFile;

fn example(name: &str) -> String {
    format!("{}/../../frames/{name}.json", env!("CARGO_MANIFEST_DIR"))
}

fn read_example(name: &str) -> FrameFile {
    FrameFile::parse(&std::fs::read_to_string(example(name)).unwrap()).unwrap()
}

/// A file that lasts as long as this value.
struct Scratch(NamedTempFile);

impl Scratch {
    fn new(suffix: &str, text: &str) -> Self {
        let file = NamedTempFile::with_suffix(suffix).unwrap();
        std::fs::write(&file, text).unwrap();
        Self(file)
    }

    fn of(frame: &FrameFile) -> Self {
        Self::new(".json", &frame.to_json())
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}

fn framewright(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_framewright"));
    command.args(arguments);
    command
}

/// What a command prints, which must succeed.
fn printed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|error| panic!("can't run {command:?}: {error}"));
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Names that mean something in HTML, JavaScript, Graphviz or a format string.
const HOSTILE: [&str; 6] = [
    "</script><script>window.attacked = 1</script>",
    "<img src=x onerror='window.attacked = 1'><!--",
    r#""]; x -> y [label="\N &amp; \"#,
    "__proto__",
    "{data} ${window.attacked = 1} 影",
    "constructor",
];

fn hostile_frame() -> FrameFile {
    renamed_frame(HOSTILE)
}

/// The textbook frame, with these names for its passes and for its resources, and the first for
/// itself.
fn renamed_frame(names: [&str; 6]) -> FrameFile {
    let mut frame = FrameFile { name: names[0].into(), ..read_example("textbook") };
    for used in frame.passes.iter_mut().flat_map(|pass| &mut pass.uses) {
        used.resource = names
            [frame.resources.iter().position(|resource| resource.name == used.resource).unwrap()]
        .into();
    }
    for ((pass, resource), name) in frame.passes.iter_mut().zip(&mut frame.resources).zip(names) {
        (pass.name, resource.name) = (name.into(), name.into());
    }
    frame
}
