//! The report in headless Chromium, which must be on the `PATH` or named by `CHROMIUM`.

use framewright_core::file::FileTiming;
use framewright_core::{Queue, Queues};
use serde_json::{Value, json};

use super::*;

#[cfg(unix)]
fn is_root(own_file: &Scratch) -> bool {
    std::os::unix::fs::MetadataExt::uid(&own_file.0.path().metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Scratch) -> bool {
    false
}

/// What `probe.js` sees in the frame's report. It ends by searching for `query`.
fn browse(frame: &FrameFile, query: &str) -> Value {
    let (file, page) = (Scratch::of(frame), Scratch::new(".html", ""));
    printed(&mut framewright(&["report", file.path(), "-o", page.path()]));
    let listen = "<script>var errors = []; addEventListener('error', (event) => errors.push(event.message));</script>";
    let html = std::fs::read_to_string(page.path()).unwrap().replacen("<body>", &format!("<body>{listen}"), 1);
    let probe = include_str!("probe.js");
    std::fs::write(page.path(), format!("{html}<script>var query = {query:?};\n{probe}</script>")).unwrap();

    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--window-size=1600,1000"]);
    chromium
        .args(is_root(&page).then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", profile.path().display()));
    let dom = printed(chromium.args(["--dump-dom", page.path()]));

    let digits = dom.split_once("<body>seen:").expect("the probe ran to its end").1.split(':').next().unwrap();
    let bytes: Vec<_> =
        (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect();
    let seen: Value = serde_json::from_slice(&bytes).unwrap();
    let sound = json!({"errors": [], "unexplained": [], "attacked": false, "badNumbers": false, "fits": true, "themeChanges": true});
    sound.as_object().unwrap().iter().for_each(|(check, expected)| assert_eq!(&seen[check], expected, "{check}"));
    assert!(seen["handOff"].to_string().contains("takes over the memory of"), "{}", seen["handOff"]);
    seen
}

#[test]
fn hostile_names_stay_text() {
    let seen = browse(&hostile_frame(), "ONERROR");
    assert_eq!([&seen["title"], &seen["names"]], [&json!(HOSTILE[0]), &json!(HOSTILE)]);
    assert_eq!([&seen["passes"], &seen["rows"], &seen["tenants"], &seen["bars"]], [6, 6, 4, 0]);
    assert_eq!(seen["found"], json!(HOSTILE[..2]));
    assert!(seen["overview"].to_string().contains("no live pass reads"));
}

#[test]
fn five_hundred_timed_passes_on_two_queues_are_all_there() {
    let mut frame = FrameFile::random(1, 499, 1024);
    (frame.options.queues, frame.options.cull) = (Queues::Marked, false);
    for (pass, number) in frame.passes.iter_mut().zip(0..) {
        pass.gpu = Some(FileTiming { queue: Queue::Graphics, start_ns: 1000 * number, end_ns: 1000 * number + 1500 });
    }
    let seen = browse(&frame, "final");
    let resources = frame.resources.len();
    assert_eq!([&seen["passes"], &seen["bars"], &seen["rows"], &seen["tenants"]], [500, 500, resources, resources - 1]);
    assert_eq!(seen["found"].as_array().unwrap().len(), frame.passes[499].uses.len());
}
