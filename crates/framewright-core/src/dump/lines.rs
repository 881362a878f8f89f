//! The model's entries as lines of text, which the text, the explanations and the diff share.

use std::fmt::{self, Display, Formatter};

use super::model::*;
use super::units::{Bytes, Time, joined};
use crate::text::Quoted;

pub(super) fn write_lines(
    f: &mut Formatter<'_>,
    depth: usize,
    lines: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    lines.into_iter().try_for_each(|line| writeln!(f, "{:indent$}{line}", "", indent = 2 * depth))
}

/// Writes nothing if there are no lines.
pub(super) fn write_section(
    f: &mut Formatter<'_>,
    title: &str,
    lines: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    let mut lines = lines.into_iter().peekable();
    if lines.peek().is_some() {
        writeln!(f, "\n{title}")?;
    }
    write_lines(f, 1, lines)
}

impl PassEntry {
    /// The decisions about it, a line each.
    pub fn story(&self) -> impl Iterator<Item = String> {
        let skipped = joined(self.skipped_without.iter().map(|name| Quoted(name)), " or ");
        let lines = [
            Some(format!(
                "{} because {}",
                if self.step.is_some() { "runs" } else { "is culled" },
                self.reason
            )),
            self.queue_reason.map(|reason| format!("is on {} because {reason}", self.queue)),
            (!skipped.is_empty()).then(|| format!("is skipped without {skipped}")),
            self.expected_ns.map(|ns| format!("was expected to take {}", Time(ns))),
            self.gpu_ns.map(|[start, end]| format!("took {} on the GPU", Time(end - start))),
            self.area.as_ref().map(|area| format!("renders to {area}")),
            self.order_reason.clone(),
            self.scope_reason.clone(),
            self.by_region_barrier
                .as_ref()
                .map(|masks| format!("follows a by-region barrier: {masks}")),
        ];
        lines.into_iter().flatten().chain(self.attachments.iter().map(ToString::to_string))
    }
}

impl ResourceEntry {
    /// Its description, lifetime and place.
    pub fn line(&self, model: &Model) -> String {
        let lifetime = self
            .lifetime
            .as_ref()
            .map(|[first, last]| format!("lives from {} to {}", Quoted(first), Quoted(last)));
        let place = match model.placement_of(self) {
            Some(placement) => placement.to_string(),
            None if self.bytes == 0 => self.reason.clone(),
            None => format!("size {} ({}); {}", self.bytes, Bytes(self.bytes), self.reason),
        };
        let facts = [format!("{} {}", self.life, self.description)]
            .into_iter()
            .chain(lifetime)
            .chain([place]);
        format!("{}: {}", Quoted(&self.name), joined(facts, "; "))
    }
}

impl Display for PlacementEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "block {}, offset {}, size {} ({})",
            self.block,
            self.offset,
            self.size,
            Bytes(self.size)
        )
    }
}

impl Display for BlockEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "size {} ({}), memory types {:#x}",
            self.size,
            Bytes(self.size),
            self.memory_types
        )?;
        f.write_str(if self.dedicated { ", dedicated" } else { "" })?;
        f.write_str(if self.history { ", a history's slot" } else { "" })?;
        f.write_str(if self.lazy { ", lazily allocated" } else { "" })
    }
}

impl Display for HistoryEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} back to {}: {}", Quoted(&self.current), Quoted(&self.oldest), self.reason)?;
        if !self.shares_with.is_empty() {
            let names = self.shares_with.iter().map(|name| Quoted(name));
            write!(f, "; shares them with {}", joined(names, ", "))?;
        }
        Ok(())
    }
}

impl Display for WaitEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "waits for {}: {}", self.on, self.reason)
    }
}

impl Display for AttachmentEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { slot, resource, load, load_reason, store, store_reason, resolves_to } = self;
        write!(
            f,
            "{slot} {}: load {load} ({load_reason}), store {store} ({store_reason})",
            Quoted(resource)
        )?;
        if let Some(target) = resolves_to {
            write!(f, ", resolves to {}", Quoted(target))?;
        }
        Ok(())
    }
}

/// All but the resource's name.
impl Display for UseEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(part) = &self.part {
            write!(f, "({part}) ")?;
        }
        if let Some(view) = &self.view {
            write!(f, "({view}) ")?;
        }
        write!(f, "as {} in {}", self.word, self.stages)
    }
}

impl BarrierEntry {
    /// Beside which pass it is recorded, to follow the name of its queue or its submission.
    pub fn site(&self) -> String {
        let mut site = match (&self.next_pass, &self.previous_pass) {
            (Some(next), _) => format!(", before {}", Quoted(next)),
            (None, Some(previous)) => format!(", after {}", Quoted(previous)),
            (None, None) => String::new(),
        };
        match self.split.as_ref().map(|split| &split.previous_pass) {
            Some(Some(pass)) => site += &format!(", split from after {}", Quoted(pass)),
            Some(None) => site += ", split from before the queue's first pass",
            None => {}
        }
        site
    }
}

/// Where it is recorded, and then its line.
impl Display for BarrierEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "in submission {}{}: {}", self.submission, self.site(), self.text)
    }
}

impl EdgeEntry {
    pub fn cause(&self) -> String {
        self.resource
            .as_ref()
            .map_or(self.hazard.into(), |name| format!("{} on {}", self.hazard, Quoted(name)))
    }
}
