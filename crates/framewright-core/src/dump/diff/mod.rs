//! What changed between two plans.

mod declared;

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use super::Dump;
use super::lines::write_section;
use super::model::{CommandEntry, Model};
use super::units::{Bytes, Time, joined};
use crate::text::Quoted;

/// What changed in totals, declarations, passes, submissions, barriers, memory and GPU time. Passes
/// and resources are matched by name. A line begins with `-` if only the old frame has it, `+` if
/// only the new one has, and `~` if it changed.
#[derive(Clone, Debug)]
pub struct Diff {
    sections: [(&'static str, Vec<String>); 7],
}

/// A change of GPU time below this is taken for noise.
const LEAST_TIME_CHANGE_NS: u64 = 10_000;

impl Dump<'_> {
    /// What changed from this frame to `new`. A GPU time counts as changed if both have it, and it
    /// moved by more than the fraction `time_tolerance` and by at least 10 µs.
    pub fn diff(self, new: Dump<'_>, time_tolerance: f64) -> Diff {
        let declarations = declared::changes(self, new);
        let (old, new) = (self.model(), new.model());
        let compare = |facts: fn(&Model) -> Vec<Fact<'_>>| changed_facts(facts(&old), facts(&new));
        let sections = [
            ("totals", changed_totals(&old, &new)),
            ("declarations", declarations),
            ("passes", [compare(pass_facts), moved_passes(&old, &new)].concat()),
            ("submissions", compare(submission_facts)),
            ("barriers", compare(barrier_facts)),
            ("memory", compare(memory_facts)),
            ("GPU time", changed_times(&old, &new, time_tolerance)),
        ];
        Diff { sections }
    }
}

impl Diff {
    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.sections.iter().all(|section| section.1.is_empty())
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}",
            if self.is_empty() { "The frames do not differ." } else { "The frames differ." }
        )?;
        self.sections.iter().try_for_each(|(title, lines)| write_section(f, title, lines))
    }
}

/// The name of a pass or resource, by which changes are grouped, and one line about it.
type Fact<'m> = (&'m str, String);

fn changed_facts(old: Vec<Fact<'_>>, new: Vec<Fact<'_>>) -> Vec<String> {
    let (mut ranks, mut surplus) = (HashMap::new(), HashMap::<&str, i64>::new());
    let signed = || old.iter().map(|fact| (fact, -1)).chain(new.iter().map(|fact| (fact, 1)));
    for ((subject, line), sign) in signed() {
        let next = ranks.len();
        ranks.entry(*subject).or_insert(next);
        *surplus.entry(line).or_default() += sign;
    }
    let mut changes = Vec::new();
    for ((subject, line), sign) in signed() {
        if let Some(count) = surplus.get_mut(&**line).filter(|count| count.signum() == sign) {
            *count -= sign;
            changes.push((ranks[subject], format!("{} {line}", if sign < 0 { '-' } else { '+' })));
        }
    }
    changes.sort_by_key(|change| change.0);
    changes.into_iter().map(|change| change.1).collect()
}

fn changed_totals(old: &Model, new: &Model) -> Vec<String> {
    let totals = |model: &Model| {
        let (stats, bytes) = (model.stats, |bytes| format!("{} ({bytes})", Bytes(bytes)));
        [
            ("options", model.options.clone()),
            ("live passes", model.passes.len().to_string()),
            ("culled passes", model.culled.len().to_string()),
            ("submissions", model.submissions.len().to_string()),
            ("barriers", stats.barriers.to_string()),
            ("barrier calls", stats.barrier_calls.to_string()),
            ("barrier points", stats.barrier_points.to_string()),
            ("memory budget", stats.budget_bytes.map_or("none".into(), bytes)),
            ("heap", bytes(stats.heap_bytes)),
            ("history", bytes(stats.history_bytes)),
            ("peak live", bytes(stats.peak_live_bytes)),
            ("unaliased", bytes(stats.unaliased_bytes)),
            ("attachments loaded", bytes(stats.attachment_bytes_loaded)),
            ("attachments stored", bytes(stats.attachment_bytes_stored)),
        ]
    };
    let changed = totals(old).into_iter().zip(totals(new)).filter(|(old, new)| old != new);
    changed.map(|((title, old), (_, new))| format!("~ {title}: {old} -> {new}")).collect()
}

fn pass_facts(model: &Model) -> Vec<Fact<'_>> {
    let mut facts = Vec::new();
    for pass in model.all_passes() {
        let fate = match pass.step {
            Some(_) => format!("runs as a {} pass on {}", pass.kind, pass.queue),
            None => format!("is culled: {}", pass.reason),
        };
        let uses = pass.uses.iter().map(|used| format!("uses {} {used}", Quoted(&used.resource)));
        let ops = pass.attachments.iter().map(|a| {
            format!("{} {}: load {}, store {}", a.slot, Quoted(&a.resource), a.load, a.store)
        });
        let lines = [fate].into_iter().chain(pass.scope_reason.clone()).chain(uses).chain(ops);
        facts.extend(lines.map(|line| (&*pass.name, format!("{} {line}", Quoted(&pass.name)))));
    }
    facts
}

/// The fewest passes whose moves turn the old order into the new one.
fn moved_passes(old: &Model, new: &Model) -> Vec<String> {
    let old_places: HashMap<_, _> =
        old.passes.iter().enumerate().map(|(place, pass)| (&pass.name, place)).collect();
    let old_place = |place: usize| old_places.get(&new.passes[place].name);
    let mut moved: Vec<_> = (0..new.passes.len()).map(|place| old_place(place).is_some()).collect();
    // The rest are a longest rising run of old places. `ends` holds the best end for each length.
    let (mut ends, mut previous) = (Vec::new(), vec![None; moved.len()]);
    for place in (0..moved.len()).filter(|&place| moved[place]) {
        let length = ends.partition_point(|&end| old_place(end) < old_place(place));
        previous[place] = ends[..length].last().copied();
        match ends.get_mut(length) {
            Some(end) => *end = place,
            None => ends.push(place),
        }
    }
    for place in std::iter::successors(ends.last().copied(), |&place| previous[place]) {
        moved[place] = false;
    }
    let line = |place: usize| match place.checked_sub(1) {
        Some(before) => {
            format!(
                "~ {} now runs after {}",
                Quoted(&new.passes[place].name),
                Quoted(&new.passes[before].name)
            )
        }
        None => format!("~ {} now runs first", Quoted(&new.passes[place].name)),
    };
    (0..moved.len()).filter(|&place| moved[place]).map(line).collect()
}

fn submission_facts(model: &Model) -> Vec<Fact<'_>> {
    let waiting = model.submissions.iter().filter(|submission| !submission.waits.is_empty());
    let facts = waiting.map(|submission| {
        let first_pass = submission.commands.iter().find_map(|command| match command {
            CommandEntry::Passes(places) => {
                Some(format!(", from {},", Quoted(&model.passes[places.start].name)))
            }
            _ => None,
        });
        let waits = joined(&submission.waits, "; ");
        (
            &*submission.name,
            format!("{}{} {waits}", submission.name, first_pass.unwrap_or_default()),
        )
    });
    facts.collect()
}

fn barrier_facts(model: &Model) -> Vec<Fact<'_>> {
    let outside_scopes = model.barriers.iter().map(|barrier| {
        let pass = barrier.next_pass.as_ref().or(barrier.previous_pass.as_ref());
        // Submissions are numbered, so naming them would make one more of them change every later
        // line.
        (
            pass.map_or("", String::as_str),
            format!("on {}{}: {}", barrier.queue, barrier.site(), barrier.text),
        )
    });
    let by_region = model.passes.iter().filter_map(|pass| {
        Some((
            &*pass.name,
            format!(
                "before {}: by region: {}",
                Quoted(&pass.name),
                pass.by_region_barrier.as_ref()?
            ),
        ))
    });
    outside_scopes.chain(by_region).collect()
}

fn memory_facts(model: &Model) -> Vec<Fact<'_>> {
    let blocks = model
        .blocks
        .iter()
        .enumerate()
        .map(|(number, block)| ("", format!("block {number}: {block}")));
    blocks
        .chain(model.histories.iter().map(|history| (&*history.current, history.to_string())))
        .chain(model.resources.iter().map(|resource| (&*resource.name, resource.line(model))))
        .collect()
}

fn changed_times(old: &Model, new: &Model, tolerance: f64) -> Vec<String> {
    let times = |model: &Model| {
        let timed = || model.passes.iter().filter_map(|pass| Some((&pass.name, pass.gpu_ns?)));
        let frame = timed().map(|(_, [_, end])| end).max().map(|end| ("the frame".to_owned(), end));
        let passes = timed().map(|(name, [start, end])| (Quoted(name).to_string(), end - start));
        frame.into_iter().chain(passes).collect::<Vec<_>>()
    };
    let old: HashMap<_, _> = times(old).into_iter().collect();
    let line = |(name, new): (String, u64)| {
        let old = *old.get(&name)?;
        let change = (new as f64 - old as f64) / old.max(1) as f64;
        let counts = new.abs_diff(old) >= LEAST_TIME_CHANGE_NS && change.abs() > tolerance;
        counts
            .then(|| format!("~ {name}: {} -> {} ({:+.0}%)", Time(old), Time(new), 100.0 * change))
    };
    times(new).into_iter().filter_map(line).collect()
}
