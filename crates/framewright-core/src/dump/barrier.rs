//! One barrier in words.

use std::fmt;

use crate::plan::{Barrier, Hazard};
use crate::text::{Quoted, UniqueNames};
use crate::{Graph, Life, PassId, Plan, ResourceId, Scope};

/// One barrier on one line with no control characters: its resource and range, the hazard, the
/// passes that cause it, whose memory it takes over, and its layouts and masks. Its cost does not
/// grow with the plan, so it suits a debug label.
#[derive(Clone, Copy, Debug)]
pub struct BarrierText<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    barrier: &'a Barrier,
    /// Telling namesakes apart takes all of a frame's names, which only a dump has at hand.
    names: Option<&'a UniqueNames<'a>>,
}

impl<'a> BarrierText<'a> {
    /// Words `barrier`, which is one of `plan`'s.
    pub fn new(graph: &'a Graph, plan: &'a Plan, barrier: &'a Barrier) -> Self {
        Self { graph, plan, barrier, names: None }
    }

    pub(super) fn with_names(self, names: &'a UniqueNames<'a>) -> Self {
        Self { names: Some(names), ..self }
    }

    fn pass(&self, id: PassId) -> Quoted<'a> {
        Quoted(self.names.map_or(self.graph.pass_name(id), |names| names.pass(id)))
    }

    fn resource(&self, id: ResourceId) -> Quoted<'a> {
        Quoted(self.names.map_or(self.graph.resource_name(id), |names| names.resource(id)))
    }

    /// Whether it names an image, and so has layouts.
    pub(super) fn has_layouts(&self) -> bool {
        let Barrier { resource, part, .. } = self.barrier;
        part.is_some()
            && resource.is_some_and(|id| self.plan.resources[id.index()].object.is_image())
    }

    /// The names of all that were last in the resource's bytes, starting with the one that ended
    /// last.
    fn earlier_occupants(&self, last: ResourceId) -> String {
        const NAMED: usize = 4;
        let (all, new) = (&self.plan.hand_offs, self.barrier.resource);
        let own = all[all.partition_point(|pair| Some(pair[0]) < new)..]
            .iter()
            .take_while(|pair| Some(pair[0]) == new);
        let others = own.map(|pair| pair[1]).filter(|&old| old != last);
        let names: Vec<_> = std::iter::once(last).chain(others).take(NAMED + 1).collect();
        let quoted = names.iter().take(NAMED).map(|&id| self.resource(id).to_string());
        quoted
            .chain((names.len() > NAMED).then(|| "others".into()))
            .collect::<Vec<_>>()
            .join(" and ")
    }

    pub(super) fn reason(&self) -> String {
        let Barrier { hazard, after, before, takes_over_from, destination, .. } = *self.barrier;
        let name = |pass: Option<PassId>, none: &str| {
            pass.map_or_else(|| none.to_owned(), |id| format!("pass {}", self.pass(id)))
        };
        // Nothing precedes or follows a transient outside the frame, and poisoning is no pass.
        let is_transient = |id: ResourceId| self.plan.resources[id].object.life == Life::Transient;
        let (earlier, later) = if self.barrier.resource.is_some_and(is_transient) {
            ("its poisoning", "its poisoning")
        } else {
            ("earlier work", "what follows the frame")
        };
        let next = name(before, later);
        let since = after.map_or_else(String::new, |_| format!(" after {}", name(after, "")));
        let old = takes_over_from
            .map_or_else(|| "an earlier resource".into(), |last| self.earlier_occupants(last));
        match hazard {
            Hazard::ReadAfterWrite
            | Hazard::WriteAfterRead
            | Hazard::WriteAfterWrite
            | Hazard::Explicit
            | Hazard::Sequence => format!("{next} waits for {}", name(after, earlier)),
            Hazard::LayoutChange => format!("{next} needs this layout{since}"),
            Hazard::Ownership if destination == Scope::NONE => {
                format!("it is released{since} for {next}")
            }
            Hazard::Ownership => format!("it is acquired{since} for {next}"),
            Hazard::FirstUse => format!("{next} is the first to use it, and no contents are kept"),
            Hazard::HandOff => format!("{next} takes over the memory of {old}{since}"),
            Hazard::HandOffFlush => {
                format!("writes to the memory of {old} must land before {next} takes it over")
            }
            Hazard::HeapEntry => format!("{next} takes over its memory from earlier frames"),
            Hazard::Exit => format!("it must reach its exit state{since}"),
            Hazard::FullBarrier => format!("the options ask for one before {next}"),
        }
    }
}

impl fmt::Display for BarrierText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Barrier { resource, part, source, destination, layouts, families, hazard, .. } =
            self.barrier;
        match (resource.map(|id| self.resource(id)), part) {
            (Some(name), Some(part)) => write!(f, "{name} ({part})")?,
            (Some(name), None) => write!(f, "all memory, for {name}")?,
            (None, _) => f.write_str("all memory")?,
        }
        write!(f, ": {}: {}", hazard_name(*hazard), self.reason())?;
        match layouts {
            _ if !self.has_layouts() => {}
            [old, new] if old == new => write!(f, "; stays {old}")?,
            [old, new] => write!(f, "; {old} -> {new}")?,
        }
        if let Some([from, to]) = families {
            write!(f, "; family {from} -> {to}")?;
        }
        match hazard {
            Hazard::HeapEntry => write!(f, "; the heap's last users -> {destination}"),
            _ => write!(f, "; {source} -> {destination}"),
        }
    }
}

pub(super) fn hazard_name(hazard: Hazard) -> &'static str {
    match hazard {
        Hazard::ReadAfterWrite => "read after write",
        Hazard::WriteAfterRead => "write after read",
        Hazard::WriteAfterWrite => "write after write",
        Hazard::LayoutChange => "layout change",
        Hazard::Ownership => "ownership transfer",
        Hazard::Explicit => "explicit order",
        Hazard::Sequence => "recording order",
        Hazard::FirstUse => "first use",
        Hazard::HandOff => "hand-off",
        Hazard::HandOffFlush => "flush before hand-off",
        Hazard::HeapEntry => "heap entry",
        Hazard::Exit => "exit",
        Hazard::FullBarrier => "full barrier",
    }
}
