//! Executes barriers: dependencies, layout transitions and ownership transfers.

use std::sync::Arc;

use ash::vk::{self, AccessFlags2, ImageLayout};

use super::clock::{Clock, Past, StageClocks, Stamp, Time};
use super::history::{AccessScope, Dependency, History, Probe, Write};
use super::resource::Cell;
use super::touch::Neighbours;
use super::{Machine, Role, in_label};
use crate::log::{Half, is_external};
use crate::{Barrier, Content, Loss, Region, SyncKind, Violation, ViolationKind, layout, stages};

/// A barrier whose first synchronization scope is known.
pub(super) struct Prepared {
    barrier: Barrier,
    half: Option<Half>,
    first_scope: Clock,
}

impl Machine {
    pub(super) fn pipeline_barrier(
        &mut self,
        queue: usize,
        barriers: &[Barrier],
        framebuffer_local: bool,
    ) {
        let mut prepared = Vec::with_capacity(barriers.len());
        self.prepare(queue, barriers, None, &mut prepared);
        if framebuffer_local {
            // A sampler may read any pixel, and the dependency covers only the fragment's own.
            let in_framebuffer_space = |mask| stages::named(mask) & !stages::FRAMEBUFFER_SPACE == 0;
            for Prepared { barrier, .. } in &mut prepared {
                if !in_framebuffer_space(barrier.src_stages | barrier.dst_stages) {
                    continue;
                }
                let meta = AccessFlags2::MEMORY_READ | AccessFlags2::SHADER_READ;
                barrier.dst_access = stages::expand_access(barrier.dst_access)
                    & !(meta | AccessFlags2::SHADER_SAMPLED_READ);
            }
        }
        self.execute(queue, prepared);
    }

    /// Fixes the first scopes of a call before any of its barriers acts, so that they do not
    /// chain. Those of an event date from its set.
    pub(super) fn prepare(
        &mut self,
        queue: usize,
        barriers: &[Barrier],
        event: Option<(&StageClocks, Time)>,
        prepared: &mut Vec<Prepared>,
    ) {
        for original in barriers {
            let id = original.region.as_ref().map(Region::resource);
            let kind = if event.is_some() { SyncKind::EventBarrier } else { SyncKind::Barrier };
            let mut barrier = match self.enter_sync_point(queue, id, || kind(original.clone())) {
                Some(mutation) => match mutation.barrier(original) {
                    Some(mutant) => mutant,
                    None => continue,
                },
                None => original.clone(),
            };
            let concurrent = id
                .and_then(|id| self.resources.get(&id))
                .is_some_and(|resource| resource.shape.concurrent);
            let half = barrier.half(self.queues[queue].family, concurrent);
            let (clocks, time) = event.unwrap_or((&self.queues[queue].before, self.now));
            let own_work = Stamp {
                row: queue,
                stages: stages::with_earlier(barrier.src_stages),
                time: time - 1,
            };
            // Each half of a transfer ignores the masks of the other side, and has no stage there.
            let first_scope = if half == Some(Half::Acquire) {
                barrier.src_access = AccessFlags2::NONE;
                clocks.chained(stages::UNSTAGED)
            } else {
                clocks.first_scope(own_work)
            };
            if half == Some(Half::Release) {
                (barrier.dst_stages, barrier.dst_access) = Default::default();
            }
            prepared.push(Prepared { barrier, half, first_scope });
        }
    }

    pub(super) fn execute(&mut self, queue: usize, prepared: Vec<Prepared>) {
        let complete = self.queues[queue].complete.clone();
        for Prepared { barrier, half, first_scope } in &prepared {
            let through = barrier.region.as_ref().map(Region::resource);
            let scope = |stages, access| AccessScope {
                stages: stages::named(stages),
                access: stages::expand_access(access),
                through,
            };
            let dependency = Dependency {
                past: Past { queue: Some(queue), clock: first_scope, complete: &complete },
                src: scope(barrier.src_stages, barrier.src_access),
                dst: scope(barrier.dst_stages, barrier.dst_access),
                stamp: Stamp {
                    row: queue,
                    stages: stages::with_later(barrier.dst_stages),
                    time: self.now,
                },
            };
            match &barrier.region {
                Some(region) if half.is_some() || barrier.changes_layout() => {
                    self.transition(barrier, region, *half, &dependency);
                }
                _ if barrier.src_access.is_empty() && barrier.dst_access.is_empty() => {}
                Some(region) => self.apply_to_region(region, &dependency),
                None => {
                    for (&id, resource) in &mut self.resources {
                        resource
                            .cells
                            .all_mut()
                            .for_each(|cell| cell.history.apply(id, &dependency));
                    }
                }
            }
            self.queues[queue].before.order_before(dependency.stamp.stages, first_scope);
        }
    }

    fn apply_to_region(&mut self, region: &Region, dependency: &Dependency) {
        let id = region.resource();
        let Some(mut resource) = self.resources.remove(&id) else { return };
        for (_, span) in region.spans(resource.grid()) {
            resource.cells.values_mut(span).for_each(|cell| cell.history.apply(id, dependency));
        }
        // Available writes of earlier occupants become visible to a buffer too.
        if let Region::Buffer { bytes, .. } = region {
            for alias_id in &resource.aliases {
                let Some(alias) = self.resources.get_mut(alias_id) else { continue };
                let Some(cells) = alias.cells_aliasing(&resource, bytes, self.page_size) else {
                    continue;
                };
                alias
                    .cells
                    .values_mut(cells)
                    .for_each(|cell| cell.history.apply(*alias_id, dependency));
            }
        }
        self.resources.insert(id, resource);
    }

    /// Performs a layout transition or half of an ownership transfer, each of which is a write.
    fn transition(
        &mut self,
        barrier: &Barrier,
        region: &Region,
        half: Option<Half>,
        dependency: &Dependency,
    ) {
        let id = region.resource();
        let Some(mut resource) = self.resources.remove(&id) else { return };
        let spans = region.spans(resource.grid());
        let what = match half {
            Some(Half::Release) => "ownership release",
            Some(Half::Acquire) => "ownership acquire",
            None => "layout transition",
        };
        if is_external(barrier.src_family) && half.is_some() {
            // The external user has ordered its work after the release.
            for (_, span) in &spans {
                let released = resource
                    .cells
                    .values_mut(span.clone())
                    .filter(|cell| cell.owner.is_some_and(is_external));
                released.for_each(|cell| cell.history = History::default());
            }
        }
        let origin = self.origin(what, Role::None);
        let probe = Probe {
            past: dependency.past,
            resource: id,
            stage: stages::UNSTAGED,
            reads: AccessFlags2::NONE,
            writes: AccessFlags2::MEMORY_WRITE,
            barrier: Some(dependency.src),
            unordered: false,
            time: self.now,
            origin: &origin,
        };
        let mut neighbours = Neighbours {
            resources: &mut self.resources,
            names: &self.names,
            page_size: self.page_size,
        };
        let hazard = neighbours.check(&resource, region, &spans, &[probe]);

        let family = self.queues[dependency.stamp.row].family;
        let change = Change { barrier, half, family, concurrent: resource.shape.concurrent };
        let release = (half == Some(Half::Release) && !is_external(barrier.dst_family))
            .then(|| Arc::new(barrier.clone()));
        let mut fault = resource.acquire_fault();
        for (aspect, span) in spans {
            for cell in resource.cells.values_mut(span.clone()) {
                fault = fault.or_else(|| change.fault(cell, aspect));
                change.apply(cell);
                cell.release.clone_from(&release);
                cell.written_at = self.now;
                cell.history = History::default();
                cell.history.add_write(Write::by_barrier(dependency, origin.clone()));
            }
            resource.cells.coalesce(span);
        }
        resource.accessed_at = self.now;
        self.resources.insert(id, resource);

        if let Some((kind, fault)) = fault {
            let message = format!(
                "{what} of {} ({}){} {fault}",
                self.name(id),
                region.describe(),
                in_label(&self.label)
            );
            self.report.push(Violation { kind, message });
        }
        if let Some(hazard) = hazard {
            self.report.push(hazard);
        }
    }
}

/// What a barrier does to layout, owner and contents ("Queue Family Ownership Transfer").
struct Change<'a> {
    barrier: &'a Barrier,
    half: Option<Half>,
    family: u32,
    concurrent: bool,
}

impl Change<'_> {
    fn fault(&self, cell: &Cell, aspect: vk::ImageAspectFlags) -> Option<(ViolationKind, String)> {
        let barrier = self.barrier;
        let ownership = |fault: String| Some((ViolationKind::Ownership, fault));
        let transfer = |b: &Barrier| {
            (b.region.clone(), b.old_layout, b.new_layout, b.src_family, b.dst_family)
        };
        match (self.half, &cell.release) {
            (Some(Half::Acquire), _) if is_external(barrier.src_family) => None,
            (Some(Half::Acquire), None) => ownership("has no release".into()),
            (Some(Half::Acquire), Some(release)) if transfer(release) != transfer(barrier) => {
                ownership(format!("differs from its release: {barrier:?} against {release:?}"))
            }
            (Some(Half::Acquire), Some(_)) => None,
            (Some(Half::Release), Some(_)) => {
                ownership("repeats a release that was not acquired".into())
            }
            // Dead bytes have no layout to leave, so their release can be the use that takes them
            // over.
            (Some(Half::Release), None)
                if !aspect.is_empty() && cell.owner.is_some_and(|owner| owner != self.family) =>
            {
                ownership(format!(
                    "runs on family {}, but the owner is {:?}",
                    self.family, cell.owner
                ))
            }
            _ if barrier.old_layout == ImageLayout::UNDEFINED
                || layout::canonical(barrier.old_layout, aspect)
                    == layout::canonical(cell.layout, aspect) =>
            {
                None
            }
            _ => Some((
                ViolationKind::Layout,
                format!(
                    "starts from {:?} but finds {:?}, holding {:?}",
                    barrier.old_layout, cell.layout, cell.content
                ),
            )),
        }
    }

    fn apply(&self, cell: &mut Cell) {
        let barrier = self.barrier;
        match self.half {
            Some(Half::Acquire) => cell.owner = (!self.concurrent).then_some(self.family),
            Some(Half::Release) if is_external(barrier.dst_family) => {
                cell.claim(self.family, self.concurrent);
                cell.owner = Some(barrier.dst_family);
            }
            _ => cell.claim(self.family, self.concurrent),
        }
        if barrier.changes_layout() && barrier.old_layout == ImageLayout::UNDEFINED {
            cell.content = Content::Undefined(Loss::Discarded);
        }
        cell.layout = barrier.new_layout;
    }
}
