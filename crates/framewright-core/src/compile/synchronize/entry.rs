//! The frame's start: entry states, gates, and what is acquired from outside.

use super::act::{Subject, chained};
use super::draft::Call;
use super::track::{ALL_READS, Last, Source, Track};
use super::{Action, Site, Synchronizer, Touches, Tracks};
use crate::graph::Boundary;
use crate::plan::Hazard;
use crate::*;

/// `VK_QUEUE_FAMILY_FOREIGN_EXT`. It and `EXTERNAL` lie above every real family.
const FIRST_SPECIAL_FAMILY: u32 = u32::MAX - 2;

/// Whether a family is one of this device's, whose half of a transfer must match the frame's
/// exactly.
pub(super) fn is_real(family: u32) -> bool {
    family < FIRST_SPECIAL_FAMILY
}

impl<'a> Synchronizer<'a> {
    pub(super) fn entry_tracks(&mut self, touches: &Touches) -> Tracks<'a> {
        let graph = self.graph;
        let mut tracks = Tracks::new(self.grids, Track::UNUSED);
        for (entry, part) in graph.entries() {
            let resource = graph.resource(entry.resource);
            let track = self.entering(resource, &entry.state);
            tracks.update_part(entry.resource, &part, |_, old| *old = track);
        }
        for id in graph.resource_ids().filter(|&id| graph.resource(id).traits.gated) {
            // A swapchain image is acquired as late as can be. It brings nothing that a use could
            // miss.
            let is_blank = |track: &Track| !track.defined && track.unflushed.is_empty();
            let late =
                graph.resource(id).traits.optional && tracks.of(id).all(|run| is_blank(run.1));
            if !late && !self.can_gate_at_first_use(id, &tracks, touches) {
                self.gate_before_all(id, &mut tracks);
            }
        }
        for (entry, _) in graph.entries().filter(|(entry, _)| is_real(entry.state.foreign_family)) {
            self.acquire_at_start(entry, &mut tracks);
        }
        tracks
    }

    /// The engine has released this very part to the queue that its state names, wherever it is
    /// used first.
    fn acquire_at_start(&mut self, entry: &Boundary, tracks: &mut Tracks) {
        let (graph, id, queue) =
            (self.graph, entry.resource, self.plan.abilities.serving(entry.state.queue));
        self.interlude(queue, |sync, site| {
            tracks.update_part(id, &entry.part(graph), |cells, track| {
                if track.foreign_family == entry.state.foreign_family && track.home == queue {
                    sync.acquire_alone(&Subject { site, id, cells }, track, true);
                }
            });
        });
    }

    /// Acquires from outside in an interlude, for whatever follows.
    pub(super) fn acquire_alone(&mut self, subject: &Subject, track: &mut Track, keeps: bool) {
        let action = Action::outside_passes(Scope::ALL, track.layout, false, keeps);
        if let Some(acquire) = self.acquire_from_outside(subject, track, &action) {
            self.record(subject.site, track, &action, Some(acquire));
        }
    }

    pub(super) fn entering(&self, resource: &Resource, state: &State) -> Track {
        let home = self.plan.abilities.serving(state.queue);
        // Submitting makes the host's writes visible, and its reads are over by then.
        let stages = state.scope.stages - Stages::HOST;
        let access = state.scope.access - Accesses::HOST_READ - Accesses::HOST_WRITE;
        let mut track = Track {
            unflushed: access.writes(),
            layout: if resource.is_image() { state.layout } else { Layout::UNDEFINED },
            foreign_family: state.foreign_family,
            home,
            origin: home,
            defined: state.valid,
            ..Track::UNUSED
        };
        track.last[home].stages = stages;
        track.source = match () {
            _ if stages.is_empty() => Source::Idle,
            _ if track.unflushed.is_empty() => {
                Source::Seen { scope: Scope::new(stages, access), gap: 0 }
            }
            _ => Source::Write { gap: 0, opener: None },
        };
        for other in home.others().filter(|&other| state.also_read_on.contains(other)) {
            let serving = self.plan.abilities.serving(other);
            track.last[serving].stages = Stages::ALL_COMMANDS;
            track.visible_on[serving as usize] = serving != home;
        }
        track
    }

    /// Whether the first use takes the whole resource, with nothing to do on another queue first.
    fn can_gate_at_first_use(&self, id: ResourceId, tracks: &Tracks, touches: &Touches) -> bool {
        self.plan.resources[id.index()].steps.as_ref().is_some_and(|steps| {
            let (step, whole) = (steps.start as usize, 0..self.grids[id].cells);
            touches.of(step).iter().any(|touch| touch.resource == id && touch.cells == whole)
                && tracks.of(id).all(|(_, track)| {
                    track.home == self.plan.steps[step].queue
                        && track.foreign_family == State::NO_FAMILY
                })
        })
    }

    fn gate_before_all(&mut self, id: ResourceId, tracks: &mut Tracks) {
        let queue = tracks.of(id).next().map_or(Queue::Graphics, |run| run.1.home);
        self.lanes.lanes[queue].gates.push((None, id, Stages::ALL_COMMANDS));
        tracks.update(id, 0..self.grids[id].cells, |_, track| {
            let home = track.home;
            if home != queue && !self.lanes.has_waited(home, queue, 0) {
                self.interlude(home, |sync, site| sync.lanes.wait(site, queue, 0));
            }
            let gap = if home == queue { 0 } else { self.lanes.current_gap(home) };
            pass_gate(track, home, Stages::ALL_COMMANDS, gap, gap);
        });
    }

    #[cold]
    pub(super) fn gate_at_first_use(
        &mut self,
        site: Site,
        id: ResourceId,
        action: &Action,
        tracks: &mut Tracks,
    ) {
        if self.lanes.lanes.0.iter().any(|lane| lane.gates.iter().any(|gate| gate.1 == id)) {
            return;
        }
        // Every later access chains from a write, but other reads may come in other stages.
        let stages = if action.writes && !action.unordered {
            action.scope.stages
        } else {
            Stages::ALL_COMMANDS
        };
        self.lanes.lanes[site.queue].gates.push((Some(site.gap), id, stages));
        tracks.update(id, 0..self.grids[id].cells, |_, track| {
            pass_gate(track, site.queue, stages, site.gap, site.after);
        });
    }

    /// Records the acquire half of a transfer from a family outside the frame, if one is due.
    #[cold]
    pub(super) fn acquire_from_outside(
        &mut self,
        subject: &Subject,
        track: &mut Track,
        action: &Action,
    ) -> Option<u32> {
        let family = std::mem::replace(&mut track.foreign_family, State::NO_FAMILY);
        let families = self.transfer_with(subject, family)?;
        if !(track.defined && action.keeps) {
            (track.layout, track.defined) = (Layout::UNDEFINED, false);
            // A release that may still be under way counts as a write.
            if !track.last[track.home].stages.is_empty() {
                (track.source, track.unflushed) = (
                    Source::Write { gap: track.last[track.home].gap, opener: None },
                    Accesses::MEMORY_WRITE,
                );
            }
            return None;
        }
        let site = subject.site;
        for other in site.queue.others().filter(|&other| !track.last[other].stages.is_empty()) {
            self.lanes.wait(site, other, track.last[other].gap);
        }
        let source = Scope::execution(chained(action.scope.stages));
        let mut acquire = self.draft(subject, source, action, [track.layout; 2], Hazard::Ownership);
        (acquire.families, acquire.earliest, acquire.bound) = (Some(families), site.gap, true);
        acquire.with_engine = true;
        if track.layout != action.layout {
            (acquire.call, acquire.destination) = (Call::Early, Scope::execution(source.stages));
        }
        let acquire = self.lanes.push([acquire]);
        let passing =
            Action::outside_passes(Scope::execution(source.stages), track.layout, false, true);
        self.record(Site { after: site.gap, ..site }, track, &passing, Some(acquire));
        Some(acquire)
    }

    /// The outside family and this queue's, if moving between them takes a transfer.
    #[inline]
    pub(super) fn transfer_with(&self, subject: &Subject, family: u32) -> Option<[u32; 2]> {
        let own =
            (family != State::NO_FAMILY).then(|| self.plan.abilities.family(subject.site.queue))?;
        let exempt = self.graph.resource(subject.id).traits.concurrent && is_real(family);
        (family != own && !exempt).then_some([family, own])
    }
}

/// A semaphore wait makes the contents visible to its stages; a transition must chain from them.
fn pass_gate(track: &mut Track, queue: Queue, stages: Stages, gap: u32, signal_gap: u32) {
    track.last[queue].join(Last { stages, gap });
    if track.unflushed.is_empty() && (track.home == queue || track.source == Source::Idle) {
        track.source = Source::Seen { scope: ALL_READS, gap: signal_gap };
        track.home = if track.defined { track.home } else { queue };
    } else if let Source::Write { gap: written, .. } = &mut track.source {
        *written = gap;
    }
}
