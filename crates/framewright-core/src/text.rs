//! Users' names, which must stay text wherever they are written.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use crate::{Graph, PassId, ResourceId};

/// Text on one line: whatever would break the line, steer a terminal or reverse the text around it
/// is escaped, as in `\n` or `\u{1b}`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OneLine<'a>(pub &'a str);

impl fmt::Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_escaping(f, self.0, steers)
    }
}

/// A name on one line and in quotes. Unlike `Debug`, this keeps the combining marks of any script.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        write_escaping(f, self.0, |c| steers(c) || matches!(c, '"' | '\\'))?;
        f.write_char('"')
    }
}

fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn write_escaping(
    f: &mut fmt::Formatter<'_>,
    mut text: &str,
    escaped: impl Fn(char) -> bool,
) -> fmt::Result {
    while let Some((at, c)) = text.char_indices().find(|&(_, c)| escaped(c)) {
        write!(f, "{}{}", &text[..at], c.escape_default())?;
        text = &text[at + c.len_utf8()..];
    }
    f.write_str(text)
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
            resources: make_unique(
                graph.resource_ids().map(|id| graph.resource_name(id)).collect(),
            ),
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
