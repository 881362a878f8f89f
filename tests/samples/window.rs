//! `deferred` in a window, on an X server of the test's own. It needs `Xvfb` and `xdotool`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::*;

/// Only keeps a broken run from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

/// A process that ends with the test.
struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    /// Waits for a line that holds `text`.
    fn line_with(&self, text: &str) -> String {
        let mut lines = std::iter::from_fn(|| self.lines.recv_timeout(PATIENCE).ok());
        lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("the process never printed {text:?}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_window_is_silent_through_resizes_hiding_and_switches() {
    let mut server =
        Process::start(Command::new("Xvfb").args("-displayfd 1 -terminate -screen 0 800x600x24".split(' ')));
    let display = format!(":{}", server.line_with(""));
    let mut launch = Launch::new("deferred", "--size 320x240");
    let mut sample = Process::start(launch.command.env("DISPLAY", &display).env("WINIT_X11_SCALE_FACTOR", "1"));
    let xdotool = |commands: &str| {
        let mut command = Command::new("xdotool");
        printed(command.env("DISPLAY", &display).args(commands.split(' ')).output().expect("can't run xdotool"))
    };
    sample.line_with("320x240, live passes 22");
    let window = xdotool("search --name Framewright");
    let window = window.trim();

    for (width, height) in [(500, 300), (97, 211), (1, 1), (333, 280)] {
        xdotool(&format!("windowsize {window} {width} {height}"));
        sample.line_with(&format!("{width}x{height},"));
    }
    // Faster than frames are drawn, and then while it is hidden.
    (0..20).for_each(|step| _ = xdotool(&format!("windowsize {window} {} {}", 200 + 7 * step, 300 - 5 * step)));
    xdotool(&format!("windowunmap --sync {window} windowsize {window} 400 300 windowmap --sync {window}"));
    sample.line_with("400x300, live passes 22");

    xdotool(&format!("windowfocus --sync {window} key d"));
    sample.line_with("400x300, live passes 24");
    // The overlay's first switch trades the two shadow passes for one that clears a texel.
    xdotool(&format!("mousemove --window {window} 60 65 click 1"));
    sample.line_with("400x300, live passes 23");

    xdotool("keydown Escape");
    assert!(sample.line_with("passes  ").ends_with("2 culled: shadow map, shadows"));
    assert!(sample.line_with("validation  ").ends_with("no messages"));
    assert!(sample.child.wait().unwrap().success());
    // With its last client gone, the server tidies up and ends.
    server.child.wait().unwrap();
}
