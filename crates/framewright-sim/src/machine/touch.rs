//! Checks and records one access.

use ash::vk::ImageAspectFlags;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::clock::{Past, Stamp};
use super::history::{Hazard, Probe, Read, Write};
use super::resource::{Cell, Resource};
use super::{Effect, Machine, Touch, in_label, name_in};
use crate::region::Spans;
use crate::{Content, Loss, Region, Violation, ViolationKind, layout, stages};

/// The parts of the machine that the search for hazards needs.
pub(super) struct Neighbours<'a> {
    pub resources: &'a mut HashMap<u64, Box<Resource>>,
    pub names: &'a HashMap<u64, String>,
    pub page_size: u64,
}

impl Neighbours<'_> {
    /// Finds the first hazard of an access, and lets a write destroy the contents of aliases.
    pub fn check(
        &mut self,
        resource: &Resource,
        region: &Region,
        spans: &Spans,
        probes: &[Probe],
    ) -> Option<Violation> {
        let id = region.resource();
        let describe = |hazard: Hazard, probe: &Probe, earlier: u64| {
            let stage = probe.barrier.map_or(probe.stage, |src| src.stages);
            let alias = if earlier == id {
                String::new()
            } else {
                format!(" of its alias {}", name_in(self.names, earlier))
            };
            let message = format!(
                "{} of {} ({}; stages {:?}; queue {:?}){} lacks a dependency on the {}{alias} \
                 (stages {:?}; queue {}){}",
                probe.origin.what,
                name_in(self.names, id),
                region.describe(),
                stages::to_flags(stage),
                probe.past.queue,
                in_label(&probe.origin.label),
                hazard.origin.what,
                stages::to_flags(hazard.stamp.stages),
                hazard.stamp.row,
                in_label(&hazard.origin.label),
            );
            Violation { kind: hazard.kind, message }
        };
        let search = |cell: &Cell, owner: u64| {
            probes
                .iter()
                .find_map(|probe| Some(describe(cell.history.hazard(owner, probe)?, probe, owner)))
        };

        let mut found = None;
        let mut written_at = u32::MAX;
        for (_, cell) in spans.iter().flat_map(|(_, span)| resource.cells.runs(span.clone())) {
            written_at = written_at.min(cell.written_at);
            found = found.or_else(|| search(cell, id));
        }
        let writes = probes.iter().any(|probe| !probe.writes.is_empty());
        for alias_id in &resource.aliases {
            let Some(alias) = self.resources.get_mut(alias_id) else { continue };
            // An own write that followed the alias has been checked, and stands in for it.
            if alias.accessed_at < written_at.max(1) {
                continue;
            }
            let Some(cells) = alias.cells_aliasing(resource, &spans[0].1, self.page_size) else {
                continue;
            };
            found = found.or_else(|| {
                alias.cells.runs(cells.clone()).find_map(|(_, cell)| search(cell, *alias_id))
            });
            if writes {
                let (new, old) = (resource.bytes_of(&spans[0].1), alias.bytes_of(&cells));
                let covers = new.start <= old.start && old.end <= new.end;
                alias.cells.values_mut(cells).for_each(|cell| cell.clobber(covers));
            }
        }
        found
    }
}

/// What is wrong with the state in which an access finds a cell.
fn state_fault(
    touch: &Touch,
    cell: &Cell,
    aspect: ImageAspectFlags,
    on_host: bool,
    resource_is_coherent: bool,
) -> Option<(ViolationKind, String)> {
    if let Some(claimed) = touch.layout
        && layout::canonical(claimed, aspect) != layout::canonical(cell.layout, aspect)
    {
        let fault = format!(
            "claims layout {claimed:?} but finds {:?}, holding {:?}",
            cell.layout, cell.content
        );
        return Some((ViolationKind::Layout, fault));
    }
    if !on_host && cell.unflushed {
        return Some((
            ViolationKind::HostCoherence,
            "follows a host write that was not flushed".into(),
        ));
    }
    if on_host
        && !resource_is_coherent
        && cell.stale_on_host
        && !touch.access.intersects(stages::WRITES)
    {
        return Some((
            ViolationKind::HostCoherence,
            "needs an invalidate after the device's write".into(),
        ));
    }
    if touch.expect.accepts(cell.content) {
        return None;
    }
    let kind = match cell.content {
        Content::Undefined(Loss::Ownership) => ViolationKind::Ownership,
        _ => ViolationKind::WrongContent,
    };
    Some((kind, format!("expects {:?} but finds {:?}", touch.expect, cell.content)))
}

impl Machine {
    /// Performs an access on a queue, or on the host.
    pub(super) fn touch(&mut self, queue: Option<usize>, touch: &Touch) {
        let id = touch.region.resource();
        let copied = match &touch.effect {
            Effect::CopyFrom(source) => self.contents(source),
            _ => Vec::new(),
        };
        let Some(mut resource) = self.resources.remove(&id) else { return };
        let spans = touch.region.spans(resource.grid());
        let origin = self.origin(touch.what, touch.role);
        let probes: SmallVec<[Probe; 2]> = stages::indices(stages::named(touch.stages))
            .filter_map(|index| {
                let access = stages::performed(1 << index, touch.access);
                let (clock, complete) = match queue.map(|queue| &self.queues[queue]) {
                    _ if access.is_empty() => return None,
                    Some(queue) => (queue.before.stage(index), &queue.complete),
                    None => (&self.host, &self.host),
                };
                Some(Probe {
                    past: Past { queue, clock, complete },
                    resource: id,
                    stage: 1 << index,
                    reads: access & !stages::WRITES,
                    writes: access & stages::WRITES,
                    barrier: None,
                    unordered: touch.unordered,
                    time: self.now,
                    origin: &origin,
                })
            })
            .collect();
        let mut neighbours = Neighbours {
            resources: &mut self.resources,
            names: &self.names,
            page_size: self.page_size,
        };
        let hazard = neighbours.check(&resource, &touch.region, &spans, &probes);

        let mut fault = resource.acquire_fault();
        let non_coherent = resource.placement.non_coherent;
        for (aspect, span) in &spans {
            for cell in resource.cells.values_mut(span.clone()) {
                if let Some(queue) = queue {
                    cell.claim(self.queues[queue].family, resource.shape.concurrent);
                }
                fault = fault
                    .or_else(|| state_fault(touch, cell, *aspect, queue.is_none(), !non_coherent));
                record(cell, &probes, non_coherent);
                match (&touch.effect, cell.content) {
                    (Effect::Set(content), _)
                    | (Effect::SetIfUndefined(content), Content::Undefined(_)) => {
                        cell.content = *content
                    }
                    _ => {}
                }
            }
        }
        if let Effect::CopyFrom(source) = &touch.effect {
            let same_kind = source.aspects().is_empty() == touch.region.aspects().is_empty();
            paste(&mut resource, &spans, &copied, same_kind);
        }
        spans.iter().for_each(|(_, span)| resource.cells.coalesce(span.clone()));
        resource.accessed_at = self.now;
        self.resources.insert(id, resource);
        drop(probes);

        if let Some(hazard) = hazard {
            self.report.push(hazard);
        }
        if let Some((kind, fault)) = fault {
            let (name, region) = (self.name(id), touch.region.describe());
            let message =
                format!("{} of {name} ({region}){} {fault}", touch.what, in_label(&self.label));
            self.report.push(Violation { kind, message });
        }
    }

    /// The contents of a region as runs with their lengths.
    fn contents(&self, region: &Region) -> Vec<(u64, Content)> {
        let Some(resource) = self.resources.get(&region.resource()) else { return Vec::new() };
        let runs = region
            .spans(resource.grid())
            .into_iter()
            .flat_map(|(_, span)| resource.cells.runs(span));
        runs.map(|(length, cell)| (length, cell.content)).collect()
    }
}

fn record(cell: &mut Cell, probes: &[Probe], non_coherent: bool) {
    if let Some(probe) = probes.iter().find(|probe| !probe.writes.is_empty()) {
        cell.history.begin_write(probe);
        if !probe.unordered {
            cell.written_at = probe.time;
        }
        cell.stale_on_host = probe.past.queue.is_some();
        if probe.past.queue.is_none() {
            // Host writes belong to no family, and the next submission makes them visible.
            (cell.unflushed, cell.owner, cell.release) = (non_coherent, None, None);
        }
    }
    for probe in probes {
        let Some(row) = probe.past.queue else { continue };
        let stamp = Stamp { row, stages: probe.stage, time: probe.time };
        if probe.writes.is_empty() {
            cell.history.add_read(Read { stamp, origin: probe.origin.clone() });
        } else {
            cell.history.add_write(Write::new(
                stamp,
                probe.origin.clone(),
                probe.writes,
                probe.unordered,
            ));
        }
    }
}

/// Writes copied contents: one to one where the regions correspond, or else as one summary.
fn paste(resource: &mut Resource, spans: &Spans, copied: &[(u64, Content)], same_kind: bool) {
    let copied_length: u64 = copied.iter().map(|run| run.0).sum();
    if let [(_, span)] = spans.as_slice()
        && same_kind
        && span.end - span.start == copied_length
    {
        let mut start = span.start;
        for &(length, content) in copied {
            resource
                .cells
                .values_mut(start..start + length)
                .for_each(|cell| cell.content = content);
            start += length;
        }
        return;
    }
    let summary = copied.iter().map(|run| run.1).reduce(|a, b| match (a, b) {
        (lost @ Content::Undefined(_), _) | (_, lost @ Content::Undefined(_)) => lost,
        _ if a == b => a,
        _ => Content::Untagged,
    });
    for (_, span) in spans {
        resource
            .cells
            .values_mut(span.clone())
            .for_each(|cell| cell.content = summary.unwrap_or(Content::Untagged));
    }
}
