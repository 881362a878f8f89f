//! What frame files and dumps write alike: users' names, which must stay text, and accesses.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use crate::{Effect, Graph, PassId, ResourceId, Role};

/// Text on one line: whatever would break the line, steer a terminal or reverse the text around it
/// is escaped, as in `\n` or `\u{1b}`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OneLine<'a>(pub &'a str);

impl fmt::Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| write_visibly(f, c))
    }
}

/// A name on one line and in quotes. Unlike `Debug`, this keeps the combining marks of any script.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            if matches!(c, '"' | '\\') {
                f.write_char('\\')?;
            }
            write_visibly(f, c)?;
        }
        f.write_char('"')
    }
}

fn write_visibly(f: &mut fmt::Formatter<'_>, c: char) -> fmt::Result {
    let steers =
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
    if steers { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
}

/// A frame's names, with `#2`, `#3` and so on added to those that an earlier pass or resource has.
#[derive(Clone, Debug)]
pub(crate) struct UniqueNames<'g> {
    passes: Vec<Cow<'g, str>>,
    resources: Vec<Cow<'g, str>>,
}

impl<'g> UniqueNames<'g> {
    pub fn of(graph: &'g Graph) -> Self {
        Self {
            passes: make_unique(graph.pass_ids().map(|id| graph.pass_name(id)).collect()),
            resources: make_unique(graph.resource_ids().map(|id| graph.resource_name(id)).collect()),
        }
    }

    pub fn pass(&self, id: PassId) -> &str {
        &self.passes[id.index()]
    }

    pub fn resource(&self, id: ResourceId) -> &str {
        &self.resources[id.index()]
    }
}

fn make_unique(names: Vec<&str>) -> Vec<Cow<'_, str>> {
    let given: HashSet<_> = names.iter().copied().collect();
    let mut last_numbers = HashMap::new();
    let unique = |name| {
        let number = last_numbers.entry(name).or_insert(0u32);
        loop {
            *number += 1;
            if *number == 1 {
                return Cow::Borrowed(name);
            }
            let numbered = format!("{name}#{number}");
            if !given.contains(&*numbered) {
                return Cow::Owned(numbered);
            }
        }
    };
    names.into_iter().map(unique).collect()
}

impl Role {
    /// What frame files and dumps call each access.
    pub(crate) const WORDS: [(&str, Self, Effect); 27] = [
        ("color_write", Self::Color, Effect::Overwrite),
        ("color_read_write", Self::Color, Effect::Update),
        ("depth_write", Self::Depth, Effect::Overwrite),
        ("depth_read_write", Self::Depth, Effect::Update),
        ("depth_read", Self::Depth, Effect::Read),
        ("resolve_write", Self::Resolve, Effect::Overwrite),
        ("pixel_read", Self::PixelRead, Effect::Read),
        ("sampled", Self::Sampled, Effect::Read),
        ("storage_read", Self::Storage, Effect::Read),
        ("storage_write", Self::Storage, Effect::Overwrite),
        ("storage_read_write", Self::Storage, Effect::Update),
        ("uniform", Self::Uniform, Effect::Read),
        ("vertex", Self::Vertex, Effect::Read),
        ("index", Self::Index, Effect::Read),
        ("indirect", Self::Indirect, Effect::Read),
        ("transfer_read", Self::Transfer, Effect::Read),
        ("transfer_write", Self::Transfer, Effect::Overwrite),
        ("transfer_update", Self::Transfer, Effect::Update),
        ("build_input", Self::BuildInput, Effect::Read),
        ("build_scratch", Self::BuildScratch, Effect::Overwrite),
        ("structure_build", Self::Structure, Effect::Overwrite),
        ("structure_update", Self::Structure, Effect::Update),
        ("structure_read", Self::Structure, Effect::Read),
        ("shader_table", Self::ShaderTable, Effect::Read),
        ("raw_read", Self::Raw, Effect::Read),
        ("raw_write", Self::Raw, Effect::Overwrite),
        ("raw_read_write", Self::Raw, Effect::Update),
    ];

    /// The nearest word for an access, and the effect that the word stands for.
    pub(crate) fn word(self, effect: Effect) -> (&'static str, Effect) {
        let rows = Self::WORDS.iter().filter(|row| row.1 == self);
        let row = rows.min_by_key(|row| row.2 != effect).expect("every role has a word");
        (row.0, row.2)
    }
}
