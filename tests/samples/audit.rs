//! The samples under `--audit`.

use crate::*;

/// Enough frames for a single unwritten byte to be told from chance.
const FRAMES: u32 = 10;

/// Runs a sample at an odd size, and gives the lines on what was not watched.
fn assert_clean(sample: &str, arguments: &str) -> Vec<String> {
    let run = silent(sample, &format!("--audit --size 83x51 --frames {FRAMES} {arguments}"));
    let (frames, findings) = run.line("audit").split_once(", ").unwrap();
    assert!(frames.strip_prefix("frames ").unwrap().parse::<u32>().unwrap() >= FRAMES);
    assert_eq!(findings, "findings 0");
    let unwatched = run.printed.lines().filter_map(|line| line.strip_prefix("unwatched"));
    unwatched.map(|line| line.trim().into()).collect()
}

#[test]
fn deferred_does_what_it_declares_at_any_resolution() {
    assert_eq!(assert_clean("deferred", "--resolution 0.6 --debug-view --overlay"), [""; 0]);
}

#[test]
fn the_other_samples_do_what_they_declare() {
    for sample in ["async_compute", "embed", "gpu_driven"] {
        for unwatched in assert_clean(sample, "") {
            let is_opaque = ["multisampled", "acceleration structure"];
            assert!(is_opaque.iter().any(|why| unwatched.ends_with(why)), "{sample}: {unwatched}");
        }
    }
}

#[test]
fn streaming_between_frames_raises_no_alarm() {
    assert_eq!(assert_clean("streaming", "--rows 4 --paint-every 2"), [""; 0]);
}

#[test]
fn the_audit_changes_no_pixel() {
    let [usual, audited] = ["", "--audit"].map(|flag| {
        silent("deferred", &format!("--size 83x51 --frames 3 {flag}")).picture("deferred.png")
    });
    assert!(usual == audited);
}
