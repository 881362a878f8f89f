//! The frame's start: entry states, gates, and what is acquired from outside.

use super::act::chained;
use super::draft::{Call, Draft, DraftId};
use super::lane::{GapId, Gate};
use super::track::{ALL_READS, Last, Source, Track};
use super::{Site, Subject, Synchronizer, Tracks};
use crate::compile::steps::{Action, Touch};
use crate::graph::Boundary;
use crate::plan::Hazard;
use crate::{Accesses, Layout, Queue, QueueSet, ResourceId, Scope, Stages, State};

/// `VK_QUEUE_FAMILY_FOREIGN_EXT`. It and `EXTERNAL` lie above every real family.
const FIRST_SPECIAL_FAMILY: u32 = u32::MAX - 2;

/// Whether a family is one of this device's, whose half of a transfer must match the frame's
/// exactly.
pub(super) fn is_real(family: u32) -> bool {
    family < FIRST_SPECIAL_FAMILY
}

impl<'a> Synchronizer<'a> {
    /// The tracks with which the frame starts.
    pub(super) fn enter(&mut self) -> Tracks<'a> {
        let graph = self.input.graph;
        let mut tracks = Tracks::new(&self.uses.grids, Track::UNUSED);
        for (entry, cells) in self.uses.entries() {
            let track = self.entering(entry.resource, &entry.state);
            tracks.update(entry.resource, cells, |_, old| *old = track);
        }
        for id in graph.resource_ids().filter(|&id| graph.resource(id).traits.gated) {
            // A swapchain image is acquired as late as can be. It brings nothing that a use could
            // miss.
            let is_blank = |track: &Track| !track.defined && track.unflushed.is_empty();
            let is_late = graph.resource(id).traits.optional
                && tracks.of(id).all(|(_, track)| is_blank(track));
            if !is_late && !self.can_gate_at_first_use(id, &tracks) {
                self.gate_before_all(id, &mut tracks);
            }
        }
        for entry in &graph.structure.entries {
            if entry.state.outside_family().is_some_and(is_real) {
                self.acquire_at_start(entry, &mut tracks);
            }
        }
        tracks
    }

    /// The track of cells that enter the frame in `state`.
    pub(super) fn entering(&self, id: ResourceId, state: &State) -> Track {
        let abilities = self.input.abilities;
        let home = abilities.serving(state.queue);
        // Submitting makes the host's writes visible, and its reads are over by then.
        let stages = state.scope.stages - Stages::HOST;
        let access = state.scope.access - Accesses::HOST_READ - Accesses::HOST_WRITE;
        let source = if stages.is_empty() {
            Source::Idle
        } else if access.writes().is_empty() {
            Source::Seen { scope: Scope::new(stages, access), gap: GapId::FIRST }
        } else {
            Source::Write { gap: GapId::FIRST, opener: None }
        };
        let mut track = Track {
            source,
            unflushed: access.writes(),
            layout: if self.input.graph.resource(id).is_image() {
                state.layout
            } else {
                Layout::UNDEFINED
            },
            outside_family: state.outside_family(),
            home,
            origin: home,
            defined: state.valid,
            ..Track::UNUSED
        };
        track.last[home].stages = stages;
        if state.also_read_on == QueueSet::EMPTY {
            return track;
        }
        let readers = home.others().filter(|&other| state.also_read_on.contains(other));
        let readers = readers.map(|other| abilities.serving(other));
        track.visible_on = readers.clone().filter(|&queue| queue != home).collect();
        // A state does not say in which stages other queues read.
        for queue in readers {
            track.last[queue].stages = Stages::ALL_COMMANDS;
        }
        track
    }

    /// Whether the first use takes the whole resource, with nothing to do on another queue first.
    fn can_gate_at_first_use(&self, id: ResourceId, tracks: &Tracks<'_>) -> bool {
        let Some(lifetime) = self.sequence.lifetimes[id] else { return false };
        let step = &self.sequence.steps[lifetime.first];
        let takes_all =
            |touch: &Touch| touch.resource == id && touch.cells == self.uses.grids[id].all();
        step.touches.iter().any(takes_all)
            && tracks
                .of(id)
                .all(|(_, track)| track.home == step.queue && track.outside_family.is_none())
    }

    /// Waits for a resource's semaphore before all else on one queue. A binary semaphore can be
    /// waited for only once, so any other queue that has some of its cells waits for that one.
    fn gate_before_all(&mut self, id: ResourceId, tracks: &mut Tracks<'_>) {
        let queue = tracks.of(id).next().map_or(Queue::Graphics, |(_, track)| track.home);
        self.lanes.lanes[queue].gates.push(Gate {
            gap: None,
            resource: id,
            stages: Stages::ALL_COMMANDS,
        });
        tracks.update(id, self.uses.grids[id].all(), |_, track| {
            let home = track.home;
            if home != queue && !self.lanes.has_waited(home, queue, GapId::FIRST) {
                self.add_empty_step(home, |this, site| this.lanes.wait(site, queue, GapId::FIRST));
            }
            let gap = if home == queue { GapId::FIRST } else { self.lanes.current_gap(home) };
            pass_gate(track, Site { queue: home, before: gap, after: gap }, Stages::ALL_COMMANDS);
        });
    }

    #[cold]
    pub(super) fn gate_at_first_use(&mut self, site: Site, touch: &Touch, tracks: &mut Tracks<'_>) {
        let (id, action) = (touch.resource, &touch.action);
        if self.lanes.lanes.0.iter().flat_map(|lane| &lane.gates).any(|gate| gate.resource == id) {
            return;
        }
        // Every later access chains from a write, but other reads may come in other stages.
        let stages = if action.writes && !action.unordered {
            action.scope.stages
        } else {
            Stages::ALL_COMMANDS
        };
        self.lanes.lanes[site.queue].gates.push(Gate {
            gap: Some(site.before),
            resource: id,
            stages,
        });
        tracks.update(id, self.uses.grids[id].all(), |_, track| pass_gate(track, site, stages));
    }

    /// The engine has released this very part to the queue that its state names, wherever it is
    /// used first. The acquire must match that release.
    fn acquire_at_start(&mut self, entry: &Boundary, tracks: &mut Tracks<'_>) {
        let (id, queue) = (entry.resource, self.input.abilities.serving(entry.state.queue));
        let runs = self.uses.cells_of_state(entry);
        if runs.is_empty() {
            return;
        }
        self.add_empty_step(queue, |this, site| {
            for run in runs {
                tracks.update(id, run, |cells, track| {
                    if track.outside_family == entry.state.outside_family() && track.home == queue {
                        let action = Action::read(Scope::ALL, track.layout);
                        this.acquire_alone(&Subject { site, id, cells }, track, &action);
                    }
                });
            }
        });
    }

    /// Acquires from outside in an empty step, for whatever follows.
    pub(super) fn acquire_alone(&mut self, subject: &Subject, track: &mut Track, action: &Action) {
        if let Some(acquire) = self.acquire_from_outside(subject, track, action) {
            self.leave_state(subject.site, track, action, Some(acquire));
        }
    }

    /// Records the acquire half of a transfer from a family outside the frame, if one is due.
    #[cold]
    pub(super) fn acquire_from_outside(
        &mut self,
        subject: &Subject,
        track: &mut Track,
        action: &Action,
    ) -> Option<DraftId> {
        let outside = track.outside_family.take()?;
        let own = self.family_for_transfer(subject, outside)?;
        // Contents that don't matter need no transfer.
        if !(track.defined && action.keeps) {
            track.layout = Layout::UNDEFINED;
            track.defined = false;
            // A release that may still be under way counts as a write.
            if track.is_used_on(track.home) {
                track.source = Source::Write { gap: track.last[track.home].gap, opener: None };
                track.unflushed = Accesses::MEMORY_WRITE;
            }
            return None;
        }
        let site = subject.site;
        for other in site.queue.others().filter(|&other| track.is_used_on(other)) {
            self.lanes.wait(site, other, track.last[other].gap);
        }
        // The release kept the layout, and the acquire must match it.
        let chain = Scope::execution(chained(action.scope.stages));
        let mut acquire = Draft {
            families: Some([outside, own]),
            earliest: site.before,
            is_chained: true,
            with_engine: true,
            ..Draft::new(subject, chain, action, [track.layout; 2], Hazard::Ownership)
        };
        // So a transition is a barrier of its own, in a later call.
        if track.layout != action.layout {
            acquire.call = Call::Early;
            acquire.destination = chain;
        }
        let acquire = self.lanes.push(acquire);
        let no_step = Site { after: site.before, ..site };
        self.leave_state(no_step, track, &Action::read(chain, track.layout), Some(acquire));
        Some(acquire)
    }

    /// The family of the subject's queue, if moving between that and an outside one takes a
    /// transfer.
    pub(super) fn family_for_transfer(&self, subject: &Subject, outside: u32) -> Option<u32> {
        let own = self.input.abilities.family(subject.site.queue);
        // Concurrent sharing spans the device's own families, and no further.
        let is_shared = self.input.graph.resource(subject.id).traits.concurrent && is_real(outside);
        (outside != own && !is_shared).then_some(own)
    }
}

/// A semaphore wait makes the contents visible to its stages, and a transition must chain from
/// them. Other queues can build on the wait only from the gap after `site`.
fn pass_gate(track: &mut Track, site: Site, stages: Stages) {
    track.last[site.queue].add(Last { stages, gap: site.before });
    if track.unflushed.is_empty() && (track.home == site.queue || track.source == Source::Idle) {
        track.source = Source::Seen { scope: ALL_READS, gap: site.after };
        if !track.defined {
            track.home = site.queue;
        }
    } else if let Source::Write { gap, .. } = &mut track.source {
        *gap = site.before;
    }
}
