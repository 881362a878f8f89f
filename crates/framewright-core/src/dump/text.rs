//! The dump as text.

use std::fmt::{self, Display, Formatter};

use super::model::*;
use super::units::{Bytes, Time, joined};
use crate::text::Quoted;
use crate::{Graph, PassTiming, Plan};

/// A whole plan as text: totals, each submission with its waits, barriers and passes, then culled
/// passes, resources and advice. Lines name things and don't number them, so two dumps diff well.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    timings: &'a [PassTiming],
}

impl<'a> Text<'a> {
    /// Words `plan`.
    pub fn new(graph: &'a Graph, plan: &'a Plan) -> Self {
        Self { graph, plan, timings: &[] }
    }

    /// The same, with each pass's GPU time.
    pub fn with_timings(self, timings: &'a [PassTiming]) -> Self {
        Self { timings, ..self }
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let model = Model::new(self.graph, self.plan, self.timings);
        write_totals(f, &model)?;
        for submission in &model.submissions {
            writeln!(f, "\nsubmission {}", submission.name)?;
            write_lines(f, 1, &submission.waits)?;
            submission.commands.iter().try_for_each(|command| write_command(f, &model, command))?;
        }
        let culled = model.culled_passes.iter().map(|pass| format!("{}: {}", Quoted(&pass.name), pass.reason));
        write_section(f, "culled", culled)?;
        write_section(
            f,
            "heap",
            model.blocks.iter().enumerate().map(|(number, block)| format!("block {number}: {block}")),
        )?;
        write_section(f, "resources", model.resources.iter().map(|resource| resource.line(&model)))?;
        write_section(f, "advice", &model.advice)
    }
}

pub(super) fn write_lines(f: &mut Formatter<'_>, depth: usize, lines: impl IntoIterator<Item: Display>) -> fmt::Result {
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

fn write_totals(f: &mut Formatter<'_>, model: &Model) -> fmt::Result {
    let stats = &model.stats;
    writeln!(f, "options      {}", model.options)?;
    let (live, culled) = (model.passes.len(), model.culled.len());
    writeln!(f, "passes       {live} live, {culled} culled, longest chain {}", stats.longest_chain)?;
    writeln!(f, "barriers     {}, calls {}, points {}", stats.barriers, stats.barrier_calls, stats.barrier_points)?;
    let [heap, peak, unaliased] = [stats.heap_bytes, stats.peak_live_bytes, stats.unaliased_bytes].map(Bytes);
    write!(f, "memory       {heap} heap, {peak} peak live, {unaliased} unaliased")?;
    if stats.lazy_bytes > 0 {
        write!(f, ", {} lazily allocated", Bytes(stats.lazy_bytes))?;
    }
    if let Some(budget) = stats.budget_bytes {
        let effect = match () {
            _ if stats.heap_bytes > budget => ", which the heap exceeds: the frame does not fit it",
            _ if stats.budget_limited => ", which limits overlap",
            _ => "",
        };
        write!(f, ", {} budget{}", Bytes(budget), effect)?;
    }
    let [loaded, stored] = [stats.attachment_bytes_loaded, stats.attachment_bytes_stored].map(Bytes);
    writeln!(f, "\nattachments  {loaded} loaded, {stored} stored")
}

fn write_command(f: &mut Formatter<'_>, model: &Model, command: &CommandEntry) -> fmt::Result {
    match command {
        CommandEntry::FlushHeap => writeln!(f, "  flush the heap, if earlier frames left writes in it"),
        CommandEntry::Poison(resource) => writeln!(f, "  poison {}", Quoted(resource)),
        CommandEntry::SetEvent { event, .. } => writeln!(f, "  set event {event}"),
        CommandEntry::Barriers(barriers) | CommandEntry::WaitEvent { barriers, .. } => {
            match command {
                CommandEntry::WaitEvent { event, .. } => writeln!(f, "  wait for event {event}")?,
                _ => writeln!(f, "  barrier call")?,
            }
            write_lines(f, 2, model.barriers[barriers.clone()].iter().map(|barrier| &barrier.text))
        }
        CommandEntry::Passes(places) => model.passes[places.clone()].iter().try_for_each(|pass| {
            writeln!(f, "  pass {} ({})", Quoted(&pass.name), pass.kind)?;
            write_lines(f, 2, pass.story())?;
            write_lines(f, 2, pass.uses.iter().map(|used| format!("uses {} {used}", Quoted(&used.resource))))
        }),
    }
}

impl PassEntry {
    /// The decisions about it, a line each.
    pub fn story(&self) -> impl Iterator<Item = String> {
        let skipped = joined(self.skipped_without.iter().map(|name| Quoted(name)), " or ");
        let lines = [
            Some(format!("{} because {}", if self.step.is_some() { "runs" } else { "is culled" }, self.reason)),
            self.queue_reason.map(|reason| format!("is on {} because {reason}", self.queue)),
            (!skipped.is_empty()).then(|| format!("is skipped without {skipped}")),
            self.gpu_ns.map(|[start, end]| format!("took {} on the GPU", Time(end - start))),
            self.scope_reason.clone(),
            self.by_region_barrier.as_ref().map(|masks| format!("follows a by-region barrier: {masks}")),
        ];
        lines.into_iter().flatten().chain(self.attachments.iter().map(ToString::to_string))
    }
}

impl ResourceEntry {
    /// Its description, lifetime and place.
    pub fn line(&self, model: &Model) -> String {
        let lifetime =
            self.lifetime.as_ref().map(|[first, last]| format!("lives from {} to {}", Quoted(first), Quoted(last)));
        let place = model.placement_of(self).map_or(self.reason.into(), ToString::to_string);
        let facts = [format!("{} {}", self.life, self.description)].into_iter().chain(lifetime).chain([place]);
        format!("{}: {}", Quoted(&self.name), joined(facts, "; "))
    }
}

impl Display for PlacementEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "block {}, offset {}, size {} ({})", self.block, self.offset, self.size, Bytes(self.size))
    }
}

impl Display for BlockEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "size {} ({}), memory types {:#x}", self.size, Bytes(self.size), self.memory_types)?;
        f.write_str(if self.dedicated { ", dedicated" } else { "" })?;
        f.write_str(if self.lazy { ", lazily allocated" } else { "" })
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
        write!(f, "{slot} {}: load {load} ({load_reason}), store {store} ({store_reason})", Quoted(resource))?;
        resolves_to.iter().try_for_each(|target| write!(f, ", resolves to {}", Quoted(target)))
    }
}

/// All but the resource's name.
impl Display for UseEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.part.iter().try_for_each(|part| write!(f, "({part}) "))?;
        write!(f, "as {} in {}", self.word, self.stages)
    }
}

impl EdgeEntry {
    pub fn cause(&self) -> String {
        self.resource.as_ref().map_or(self.hazard.into(), |name| format!("{} on {}", self.hazard, Quoted(name)))
    }
}
