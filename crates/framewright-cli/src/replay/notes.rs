//! What a replay does otherwise than its file says.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// Each way in which the replay departs from the file, with the passes or resources concerned.
#[derive(Default)]
pub struct Notes(BTreeMap<String, Vec<String>>);

impl Notes {
    pub fn add(&mut self, note: impl Into<String>, name: &str) {
        self.0.entry(note.into()).or_default().push(name.into());
    }
}

impl Display for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 6;
        for (note, names) in &self.0 {
            let mut names: Vec<_> = names.iter().map(|name| format!("{name:?}")).collect();
            names.sort_unstable();
            names.dedup();
            if names.len() > NAMED {
                names[NAMED] = format!("and {} more", names.len() - NAMED);
                names.truncate(NAMED + 1);
            }
            writeln!(f, "Note: {note}: {}", names.join(", "))?;
        }
        Ok(())
    }
}
