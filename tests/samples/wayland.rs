//! Samples on a headless Wayland compositor of the test's own. It needs `weston`.

use std::time::{Duration, Instant};

use crate::window::{PATIENCE, Process};
use crate::*;

/// The shell that shows every window.
const DESKTOP: &str = "desktop-shell.so";
/// With no keyboard to give the focus to, this shell shows no window.
const KIOSK: &str = "kiosk-shell.so";

struct Weston {
    server: Process,
    folder: TempDir,
}

impl Weston {
    fn start(shell: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let arguments = "--backend=headless-backend.so --no-config --socket=socket --log=log";
        let mut command = Command::new("weston");
        command.args(arguments.split(' ')).args(["--shell", shell]).current_dir(&folder);
        let server = Process::start(command.env("XDG_RUNTIME_DIR", folder.path()));
        let began = Instant::now();
        while !folder.path().join("socket").exists() {
            assert!(began.elapsed() < PATIENCE, "weston did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        Self { server, folder }
    }

    fn signal(&self, signal: &str) {
        let script = format!("kill -{signal} {}", self.server.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    fn open(&self, sample: &str, arguments: &str) -> Process {
        let Launch { mut command, .. } = Launch::new(sample, &format!("--size 96x64 {arguments}"));
        command.current_dir(&self.folder).env("WAYLAND_DISPLAY", self.folder.path().join("socket"));
        // Where lavapipe has been chosen, it must be Debian's: conda-forge's has no Wayland.
        if std::env::var_os("VK_DRIVER_FILES").is_some() {
            let manifest =
                format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
            command.env("VK_DRIVER_FILES", manifest);
        }
        Process::start(&mut command)
    }
}

/// Gives the line that sums up the window.
fn ends_silently(mut sample: Process) -> String {
    let summary = sample.line_with("window  ");
    assert!(sample.line_with("validation  ").ends_with("no messages"));
    assert!(sample.child.wait().unwrap().success());
    summary
}

#[test]
fn samples_present_on_wayland() {
    let weston = Weston::start(DESKTOP);
    for sample in ["deferred", "embed"] {
        // While Weston is starting up, or the machine is busy, it may fall a second behind.
        let began = Instant::now();
        loop {
            let summary = ends_silently(weston.open(sample, "--frames 4"));
            if summary.contains("96x64, 4 presented") {
                break;
            }
            assert!(began.elapsed() < PATIENCE, "{summary}");
        }
    }
}

#[test]
fn a_sample_pauses_while_the_compositor_asks_for_no_frames() {
    let weston = Weston::start(DESKTOP);
    let sample = weston.open("async_compute", "");
    sample.line_with("first frame");
    weston.signal("STOP");
    sample.line_with("visibility   hidden");
    weston.signal("CONT");
    sample.line_with("visibility   shown");
}

#[test]
fn a_hidden_sample_comes_to_its_end() {
    let weston = Weston::start(KIOSK);
    for (sample, expected) in
        [("async_compute", " 1 presented, 4 skipped"), ("embed", " 1 presented")]
    {
        let summary = ends_silently(weston.open(sample, "--frames 5"));
        assert!(summary.contains(expected), "{summary}");
    }
}
