//! GPU times for a profiler.

use serde_json::json;

use super::Dump;
use crate::Queue;
use crate::json_lines::to_lines;

impl Dump<'_> {
    /// The GPU times in the Chrome trace format, which Perfetto opens, with a track for each queue.
    /// They may be of several frames.
    pub fn trace(self) -> String {
        let mut timings = Vec::from_iter(self.timings);
        timings.sort_by_key(|timing| timing.start_ns);
        let origin = timings.first().map_or(0, |timing| timing.start_ns);
        let microseconds = |ns: u64| ns as f64 / 1e3;
        let mut events =
            vec![json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "GPU"}})];
        // Passes with no barrier between them overlap, which the slices of one track may not do.
        let mut tracks = Vec::<(Queue, u64)>::new();
        for timing in timings {
            let free = tracks
                .iter()
                .position(|&(queue, end)| queue == timing.queue && end <= timing.start_ns);
            let track = free.unwrap_or(tracks.len());
            if free.is_none() {
                let name = match tracks.iter().filter(|track| track.0 == timing.queue).count() {
                    0 => format!("{} queue", timing.queue),
                    others => format!("{} queue, overlap {others}", timing.queue),
                };
                events.push(json!({
                    "ph": "M", "pid": 1, "tid": track + 2, "name": "thread_name",
                    "args": {"name": name},
                }));
                tracks.push((timing.queue, 0));
            }
            tracks[track].1 = timing.end_ns;
            events.push(json!({
                "ph": "X", "pid": 1, "tid": track + 2, "cat": "pass", "name": &*timing.name,
                "ts": microseconds(timing.start_ns - origin),
                "dur": microseconds(timing.duration_ns()),
            }));
        }
        to_lines(&json!({"displayTimeUnit": "ns", "traceEvents": events}))
    }
}
