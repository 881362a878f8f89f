//! A sample in a window, on an X server of the test's own. It needs `Xvfb` and `xdotool`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::*;

/// Only keeps a broken run from hanging.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A process that ends with the test.
pub struct Process {
    pub child: Child,
    lines: Receiver<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    /// Waits for a line that holds `text`.
    pub fn line_with(&self, text: &str) -> String {
        let mut lines = std::iter::from_fn(|| self.lines.recv_timeout(PATIENCE).ok());
        lines
            .find(|line| line.contains(text))
            .unwrap_or_else(|| panic!("the process never printed {text:?}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Gives an X server that keeps its screen in `folder`, and the name of its display.
pub fn start_server(folder: &TempDir) -> (Process, String) {
    let arguments = "-displayfd 1 -terminate -screen 0 800x600x24 -fbdir".split(' ');
    let server = Process::start(Command::new("Xvfb").args(arguments).arg(folder.path()));
    let display = format!(":{}", server.line_with(""));
    (server, display)
}

/// A sample that runs in a window.
pub struct Windowed {
    sample: Process,
    server: Process,
    display: String,
    folder: TempDir,
}

impl Windowed {
    pub fn start(sample: &str, arguments: &str) -> Self {
        Self::launch(Launch::new(sample, arguments))
    }

    pub fn launch(Launch { mut command, folder }: Launch) -> Self {
        let (server, display) = start_server(&folder);
        let sample =
            Process::start(command.env("DISPLAY", &display).env("WINIT_X11_SCALE_FACTOR", "1"));
        Self { sample, server, display, folder }
    }

    /// The pixels of the whole screen, with which the server's file ends.
    pub fn screen(&self) -> Vec<[u8; 3]> {
        let file = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let (pixels, _) = file[file.len() - 4 * 800 * 600..].as_chunks();
        pixels.iter().map(|&[blue, green, red, _]| [red, green, blue]).collect()
    }

    /// Ends a sample that is still running, and gives the lines that have not been read.
    pub fn stop(mut self) -> Vec<String> {
        assert!(self.sample.child.try_wait().unwrap().is_none(), "it has ended by itself");
        self.sample.child.kill().unwrap();
        self.sample.lines.iter().collect()
    }

    pub fn line_with(&self, text: &str) -> String {
        self.sample.line_with(text)
    }

    /// Runs commands in which `%1` is the window.
    pub fn xdotool(&self, commands: &str) {
        let run = |commands: &str| {
            let mut command = Command::new("xdotool");
            printed(
                command
                    .env("DISPLAY", &self.display)
                    .args(commands.split(' '))
                    .output()
                    .expect("can't run xdotool"),
            )
        };
        run(&commands.replace("%1", run("search --name Framewright").trim()));
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.xdotool(&format!("windowsize %1 {width} {height}"));
        self.line_with(&format!("showing      {width}x{height}"));
    }

    /// Closes the window, and gives the line that sums up the passes.
    pub fn close_silently(mut self) -> String {
        self.xdotool("windowfocus --sync %1 keydown Escape");
        let passes = self.line_with("passes  ");
        assert!(self.line_with("validation  ").ends_with("no messages"));
        assert!(self.sample.child.wait().unwrap().success());
        // With its last client gone, the server tidies up and ends.
        self.server.child.wait().unwrap();
        passes
    }
}

#[test]
fn a_window_is_silent_through_resizes_hiding_and_switches() {
    let sample = Windowed::start("deferred", "--size 320x240");
    sample.line_with("320x240, live passes 22");

    for (width, height) in [(500, 300), (97, 211), (1, 1), (333, 280)] {
        sample.resize(width, height);
    }
    // Faster than frames are drawn, and then while it is hidden.
    (0..20).for_each(|step| {
        sample.xdotool(&format!("windowsize %1 {} {}", 200 + 7 * step, 300 - 5 * step))
    });
    sample.xdotool("windowunmap --sync %1 windowsize %1 400 300 windowmap --sync %1");
    sample.line_with("400x300, live passes 22");

    sample.xdotool("windowfocus --sync %1 key d");
    sample.line_with("400x300, live passes 24");
    // The overlay's first switch trades the two shadow passes for one that clears a texel.
    sample.xdotool("mousemove --window %1 60 65 click 1");
    sample.line_with("400x300, live passes 23");

    let passes = sample.close_silently();
    assert!(passes.ends_with("2 culled: sun/shadow map, sun/shadows"), "{passes}");
}
