//! The dump as text.

use std::fmt::{self, Display, Formatter};

use super::Dump;
use super::lines::{write_lines, write_section};
use super::model::{CommandEntry, Model, Predicted};
use super::units::{Bytes, Time};
use crate::text::Quoted;

impl Display for Dump<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let model = self.model();
        write_totals(f, &model)?;
        for submission in &model.submissions {
            writeln!(f, "\nsubmission {}", submission.name)?;
            write_lines(f, 1, &submission.waits)?;
            for command in &submission.commands {
                write_command(f, &model, command)?;
            }
        }
        let culled = model
            .culled_passes
            .iter()
            .map(|pass| format!("{}: {}", Quoted(&pass.name), pass.reason));
        write_section(f, "culled", culled)?;
        write_section(
            f,
            "heap",
            model
                .blocks
                .iter()
                .enumerate()
                .map(|(number, block)| format!("block {number}: {block}")),
        )?;
        write_section(f, "histories", &model.histories)?;
        write_section(
            f,
            "resources",
            model.resources.iter().map(|resource| resource.line(&model)),
        )?;
        write_section(f, "advice", model.advice.iter().map(|entry| &entry.advice))
    }
}

fn write_totals(f: &mut Formatter<'_>, model: &Model) -> fmt::Result {
    let stats = &model.stats;
    writeln!(f, "options      {}", model.options)?;
    if let Some(reason) = &model.order_reason {
        writeln!(f, "order        {reason}")?;
    }
    let (live, culled) = (model.passes.len(), model.culled.len());
    writeln!(
        f,
        "passes       {live} live, {culled} culled, longest chain {}",
        stats.longest_chain
    )?;
    writeln!(
        f,
        "barriers     {}, calls {}, points {}",
        stats.barriers, stats.barrier_calls, stats.barrier_points
    )?;
    let [heap, peak, unaliased] =
        [stats.heap_bytes, stats.peak_live_bytes, stats.unaliased_bytes].map(Bytes);
    write!(f, "memory       {heap} heap, {peak} peak live, {unaliased} unaliased")?;
    if stats.history_bytes > 0 {
        write!(f, ", {} history", Bytes(stats.history_bytes))?;
    }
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
    let [loaded, stored] =
        [stats.attachment_bytes_loaded, stats.attachment_bytes_stored].map(Bytes);
    writeln!(f, "\nattachments  {loaded} loaded, {stored} stored")?;
    if let Some(Predicted { frame_ns, one_queue_ns }) = model.predicted {
        write!(f, "GPU time     {} predicted, ", Time(frame_ns))?;
        if let Some(end) = model.passes.iter().filter_map(|pass| Some(pass.gpu_ns?[1])).max() {
            write!(f, "{} measured, ", Time(end))?;
        }
        writeln!(f, "{} predicted for one queue", Time(one_queue_ns))?;
    }
    Ok(())
}

fn write_command(f: &mut Formatter<'_>, model: &Model, command: &CommandEntry) -> fmt::Result {
    match command {
        CommandEntry::FlushHeap => {
            writeln!(f, "  flush the heap, if earlier frames left writes in it")
        }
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
            write_lines(
                f,
                2,
                pass.uses.iter().map(|used| format!("uses {} {used}", Quoted(&used.resource))),
            )
        }),
    }
}
