//! Shows on standard error that a long run is getting on.

use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(2);

pub struct Progress {
    last: Instant,
}

impl Progress {
    pub fn new() -> Self {
        Self { last: Instant::now() }
    }

    /// Writes a line, unless the last one or the start is recent.
    pub fn show(&mut self, state: impl Display) {
        if self.last.elapsed() >= INTERVAL {
            self.last = Instant::now();
            let _ = writeln!(std::io::stderr(), "{state}");
        }
    }
}
