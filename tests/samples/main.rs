//! The samples, run as a user runs them. They need `scripts/with-vulkan`, and the examples built,
//! which plain `cargo test` does and `cargo test --test samples` does not.

mod audit;
mod deferred;
mod first_programs;
mod harness;
#[cfg(target_os = "linux")]
mod new_windows;
mod renderdoc;
mod techniques;
mod versions;
mod wayland;
mod window;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A sample's command, in a folder of its own and with no display.
struct Launch {
    command: Command,
    folder: TempDir,
}

impl Launch {
    fn new(sample: &str, arguments: &str) -> Self {
        let program = std::env::current_exe()
            .unwrap()
            .parent()
            .unwrap()
            .with_file_name("examples")
            .join(sample);
        let (mut command, folder) = (Command::new(program), TempDir::new().unwrap());
        command.args(arguments.split_whitespace()).current_dir(&folder).env_remove("DISPLAY");
        command.env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
        Self { command, folder }
    }

    fn output(&mut self) -> Output {
        self.command
            .output()
            .unwrap_or_else(|error| panic!("can't run {:?}: {error}", self.command))
    }

    /// Runs it to a successful end.
    fn run(mut self) -> Run {
        Run { printed: printed(self.output()), folder: self.folder }
    }

    /// Runs it to a failure, and gives the message.
    fn error(mut self) -> String {
        let Output { status, stderr, .. } = self.output();
        assert!(matches!(status.code(), Some(1 | 2)), "{:?} ended with {status}", self.command);
        String::from_utf8(stderr).unwrap()
    }
}

/// What a command printed, which must have succeeded.
fn printed(Output { status, stdout, stderr }: Output) -> String {
    let printed = String::from_utf8(stdout).unwrap();
    assert!(status.success(), "{status}\n{printed}\n{}", String::from_utf8_lossy(&stderr));
    printed
}

/// Runs a sample headless, with no word from the validation layer.
fn silent(sample: &str, arguments: &str) -> Run {
    let run = Launch::new(sample, arguments).run();
    assert_eq!(run.line("validation"), "no messages");
    run
}

struct Run {
    printed: String,
    folder: TempDir,
}

impl Run {
    /// The rest of the first line with this title.
    fn line(&self, title: &str) -> &str {
        let line = self.printed.lines().find_map(|line| line.strip_prefix(title));
        line.unwrap_or_else(|| panic!("no {title:?} in:\n{}", self.printed)).trim()
    }

    /// What `--dump` printed.
    fn dump(&self) -> &str {
        let dump = &self.printed[self.printed.find("options ").expect("there is no dump")..];
        let ends = ["\ngpu time ", "\nwrote "].into_iter().filter_map(|next| dump.find(next));
        &dump[..ends.min().unwrap()]
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn picture(&self, name: &str) -> Picture {
        Picture::decode(&std::fs::read(self.path(name)).unwrap())
    }
}

#[derive(PartialEq)]
struct Picture {
    rows: Vec<Vec<[u8; 3]>>,
}

impl Picture {
    fn decode(file: &[u8]) -> Self {
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        let pixels =
            bytes.chunks(info.color_type.samples()).map(|pixel| [pixel[0], pixel[1], pixel[2]]);
        Self {
            rows: pixels.collect::<Vec<_>>().chunks(info.width as usize).map(Vec::from).collect(),
        }
    }

    fn size(&self) -> [usize; 2] {
        [self.rows[0].len(), self.rows.len()]
    }

    fn colors(&self) -> usize {
        self.rows.iter().flatten().collect::<HashSet<_>>().len()
    }

    /// The mean difference of a channel, out of 255.
    fn distance(&self, other: &Self) -> f64 {
        let [own, other] = [self, other].map(|picture| picture.rows.concat().into_flattened());
        own.iter().zip(&other).map(|(own, other)| f64::from(own.abs_diff(*other))).sum::<f64>()
            / own.len() as f64
    }
}
