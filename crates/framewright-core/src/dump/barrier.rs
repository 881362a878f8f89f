//! One barrier in words.

use std::fmt;

use crate::ResourceId;
use crate::plan::{Barrier, Hazard, Placement};
use crate::range_map::RangeMap;
use crate::text::Quoted;
use crate::{Graph, PassId, Plan, Scope};

/// One barrier on one line with no control characters: its resource and range, the hazard, the
/// passes that cause it, whose memory it takes over, and its layouts and masks. Its cost does not
/// grow with the plan, so it suits a debug label.
#[derive(Clone, Copy, Debug)]
pub struct BarrierText<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    barrier: &'a Barrier,
}

impl<'a> BarrierText<'a> {
    /// Words `barrier`, which is one of `plan`'s.
    pub fn new(graph: &'a Graph, plan: &'a Plan, barrier: &'a Barrier) -> Self {
        Self { graph, plan, barrier }
    }

    /// Whether it names an image, and so has layouts.
    pub(super) fn has_layouts(&self) -> bool {
        let Barrier { resource, part, .. } = self.barrier;
        part.is_some() && resource.is_some_and(|id| self.plan.resources[id.index()].object.is_image())
    }

    /// The names of all that were last in the resource's bytes, starting with the one that ended last.
    fn earlier_occupants(&self, last: ResourceId) -> String {
        const NAMED: usize = 4;
        let place = |id: ResourceId| {
            let resource = &self.plan.resources[id.index()];
            let Placement { block, offset, size } = resource.placement?;
            Some((block, offset..offset + size, resource.steps.clone()?))
        };
        let mut names = vec![last];
        if let Some((block, bytes, steps)) = self.barrier.resource.and_then(place) {
            let shared =
                |id| place(id).filter(|old| old.0 == block && old.1.start < bytes.end && bytes.start < old.1.end);
            let covers_all = shared(last).is_some_and(|old| old.1.start <= bytes.start && bytes.end <= old.1.end);
            let others = self.graph.resource_ids().take_while(|_| !covers_all);
            let mut earlier: Vec<_> =
                others.filter_map(|id| Some((id, shared(id).filter(|old| old.2.end <= steps.start)?))).collect();
            earlier.sort_by_key(|(_, old)| old.2.end);
            let mut occupants = RangeMap::new(bytes.end, None);
            for (id, (_, old, _)) in earlier {
                occupants.set(old.start.max(bytes.start)..old.end.min(bytes.end), Some(id));
            }
            for id in occupants.iter().filter_map(|run| *run.1) {
                names.extend((names.len() <= NAMED && !names.contains(&id)).then_some(id));
            }
        }
        let quoted = names.iter().take(NAMED).map(|&id| Quoted(self.graph.resource_name(id)).to_string());
        quoted.chain((names.len() > NAMED).then(|| "others".into())).collect::<Vec<_>>().join(" and ")
    }

    pub(super) fn reason(&self) -> String {
        let Barrier { hazard, after, before, takes_over_from, destination, .. } = *self.barrier;
        let name = |pass: Option<PassId>, none: &str| {
            pass.map_or_else(|| none.to_owned(), |id| format!("pass {}", Quoted(self.graph.pass_name(id))))
        };
        let next = name(before, "what follows the frame");
        let since = after.map_or_else(String::new, |_| format!(" after {}", name(after, "")));
        let old = takes_over_from.map_or_else(|| "an earlier resource".into(), |last| self.earlier_occupants(last));
        match hazard {
            Hazard::ReadAfterWrite
            | Hazard::WriteAfterRead
            | Hazard::WriteAfterWrite
            | Hazard::Explicit
            | Hazard::Sequence => format!("{next} waits for {}", name(after, "earlier work")),
            Hazard::LayoutChange => format!("{next} needs this layout{since}"),
            Hazard::Ownership if destination == Scope::NONE => format!("it is released{since} for {next}"),
            Hazard::Ownership => format!("it is acquired{since} for {next}"),
            Hazard::FirstUse => format!("{next} is the first to use it, and no contents are kept"),
            Hazard::HandOff => format!("{next} takes over the memory of {old}{since}"),
            Hazard::HandOffFlush => format!("writes to the memory of {old} must land before {next} takes it over"),
            Hazard::HeapEntry => format!("{next} takes over its memory from earlier frames"),
            Hazard::Exit => format!("it must reach its exit state{since}"),
            Hazard::FullBarrier => format!("the options ask for one before {next}"),
        }
    }
}

impl fmt::Display for BarrierText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Barrier { resource, part, source, destination, layouts, families, hazard, .. } = self.barrier;
        match (resource.map(|id| Quoted(self.graph.resource_name(id))), part) {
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
