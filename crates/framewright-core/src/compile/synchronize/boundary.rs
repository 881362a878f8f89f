//! The frame's two ends: entry states, gates, exit states and the final states to report.

use super::lane::Call;
use super::track::{ALL_READS, Last, Source, Subject, Track, chained};
use super::{Action, Site, Synchronizer, Touches};
use crate::compile::footprint::Footprint;
use crate::plan::{FinalState, Hazard};
use crate::range_map::RangeMap;
use crate::*;

/// `VK_QUEUE_FAMILY_FOREIGN_EXT`. It and `EXTERNAL` lie above every real family.
const FIRST_SPECIAL_FAMILY: u32 = u32::MAX - 2;

impl Synchronizer<'_> {
    pub(super) fn entry_tracks(&mut self, touches: &Touches) -> Vec<RangeMap<Track>> {
        let graph = self.graph;
        let mut tracks: Vec<_> = graph.resources().iter().map(|r| RangeMap::new(r.cells(), Track::UNUSED)).collect();
        for entry in &graph.structure.entries {
            let resource = graph.resource(entry.resource);
            let track = self.entering(resource, &entry.state);
            for cells in Footprint::of_boundary(graph, entry).cells() {
                tracks[entry.resource.index()].set(cells, track);
            }
        }
        for id in graph.resource_ids().filter(|&id| graph.resource(id).traits.gated) {
            if !graph.resource(id).traits.optional && !self.can_gate_at_first_use(id, &tracks[id.index()], touches) {
                self.gate_before_all(id, &mut tracks[id.index()]);
            }
        }
        tracks
    }

    fn entering(&self, resource: &Resource, state: &State) -> Track {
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
            _ if track.unflushed.is_empty() => Source::Seen { scope: Scope::new(stages, access), gap: 0 },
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
    fn can_gate_at_first_use(&self, id: ResourceId, tracks: &RangeMap<Track>, touches: &Touches) -> bool {
        self.plan.resources[id.index()].steps.as_ref().is_some_and(|steps| {
            let (step, whole) = (steps.start as usize, 0..self.graph.resource(id).cells());
            touches.of(step).iter().any(|touch| touch.resource == id && touch.cells == whole)
                && tracks.iter().all(|(_, track)| track.home == self.plan.steps[step].queue)
        })
    }

    fn gate_before_all(&mut self, id: ResourceId, tracks: &mut RangeMap<Track>) {
        let queue = tracks.iter().next().map_or(Queue::Graphics, |run| run.1.home);
        self.lanes.lanes[queue].gates.push((None, id, Stages::ALL_COMMANDS));
        tracks
            .update(0..self.graph.resource(id).cells(), |_, track| pass_gate(track, queue, Stages::ALL_COMMANDS, 0, 0));
    }

    pub(super) fn gate_at_first_use(
        &mut self,
        site: Site,
        id: ResourceId,
        action: &Action,
        tracks: &mut RangeMap<Track>,
    ) {
        if self.lanes.lanes.0.iter().any(|lane| lane.gates.iter().any(|gate| gate.1 == id)) {
            return;
        }
        // Every later access chains from a write, but other reads may come in other stages.
        let stages = if action.writes && !action.unordered { action.scope.stages } else { Stages::ALL_COMMANDS };
        self.lanes.lanes[site.queue].gates.push((Some(site.gap), id, stages));
        tracks.update(0..self.graph.resource(id).cells(), |_, track| {
            pass_gate(track, site.queue, stages, site.gap, site.after);
        });
    }

    /// Records the acquire half of a transfer from a family outside the frame, if one is due.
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
            return None;
        }
        let site = subject.site;
        for other in site.queue.others().filter(|&other| !track.last[other].stages.is_empty()) {
            self.lanes.wait(site, other, track.last[other].gap);
        }
        let source = Scope::execution(chained(action.scope.stages));
        let mut acquire = self.draft(subject, source, action, [track.layout; 2], Hazard::Ownership);
        (acquire.families, acquire.earliest, acquire.bound) = (Some(families), site.gap, true);
        if track.layout != action.layout || action.pass.is_none() {
            (acquire.call, acquire.destination) = (Call::Early, Scope::execution(source.stages));
        }
        let acquire = self.lanes.push([acquire]);
        let passing = Action::outside_passes(Scope::execution(source.stages), track.layout, false, true);
        self.record(Site { after: site.gap, ..site }, track, &passing, Some(acquire));
        Some(acquire)
    }

    /// The outside family and this queue's, if moving between them takes a transfer.
    #[inline]
    fn transfer_with(&self, subject: &Subject, family: u32) -> Option<[u32; 2]> {
        let own = (family != State::NO_FAMILY).then(|| self.plan.abilities.family(subject.site.queue))?;
        let exempt = self.graph.resource(subject.id).traits.concurrent && family < FIRST_SPECIAL_FAMILY;
        (family != own && !exempt).then_some([family, own])
    }

    /// Brings everything to its exit state, and gives the states that the frame leaves.
    pub(super) fn leave(&mut self, tracks: &mut [RangeMap<Track>]) -> Vec<FinalState> {
        let graph = self.graph;
        let mut exits: Vec<_> = graph.structure.exits.iter().collect();
        exits.sort_by_key(|exit| exit.resource);
        let mut exits = exits.into_iter().peekable();
        let (first_draft, mut finals) = (self.lanes.drafts.len(), Vec::new());

        for id in graph.resource_ids().filter(|&id| graph.resource(id).life != Life::Transient) {
            let resource = graph.resource(id);
            let mut wanted = RangeMap::new(resource.cells(), None);
            while let Some(exit) = exits.next_if(|exit| exit.resource == id) {
                Footprint::of_boundary(graph, exit).cells().for_each(|cells| wanted.set(cells, Some(exit.state)));
            }
            if resource.traits.optional && self.plan.resources[id.index()].steps.is_none() {
                continue;
            }
            let mut reached = RangeMap::new(resource.cells(), State::UNDEFINED);
            for (cells, exit) in wanted.iter() {
                self.lanes.start_merging();
                tracks[id.index()].update(cells, |cells, track| {
                    let away = resource.life == Life::Imported && track.touched && track.is_used_off(track.origin);
                    let exit = exit.or(away.then(|| State::idle(track.layout).on(track.origin)));
                    let state = exit.map(|exit| self.exit(id, cells.clone(), track, exit));
                    reached.set(cells, state.unwrap_or_else(|| self.state_of(track)));
                });
            }
            for (cells, &state) in reached.iter() {
                finals.extend(Part::of_cells(resource, cells).map(|part| FinalState { resource: id, part, state }));
            }
        }
        for queue in Queue::ALL {
            self.lanes.settle(self.end_of(queue), first_draft);
        }
        finals
    }

    fn end_of(&self, queue: Queue) -> Site {
        let gap = self.lanes.current_gap(queue);
        Site { queue, gap, after: gap }
    }

    fn exit(&mut self, id: ResourceId, cells: std::ops::Range<u64>, track: &mut Track, mut state: State) -> State {
        let resource = self.graph.resource(id);
        let to_host = state.scope.stages.contains(Stages::HOST);
        let ours_to_place = resource.life != Life::Imported && state.scope.stages == Stages::HOST;
        state.queue = if ours_to_place { track.home } else { self.plan.abilities.serving(state.queue) };
        state.layout = if resource.is_image() { state.layout } else { Layout::UNDEFINED };
        (state.also_read_on, state.valid) = (QueueSet::EMPTY, state.valid && track.defined);
        if !track.touched && self.entering(resource, &state) == *track {
            return state;
        }
        let presents = state.layout == Layout::PRESENT_SRC_KHR && resource.traits.optional;
        let idle = state.scope == Scope::NONE;
        let scope = if idle && !presents { Scope::ALL } else { state.scope };
        let subject = Subject { site: self.end_of(state.queue), id, cells };
        let action = Action::outside_passes(scope, state.layout, false, state.valid);
        self.acquire_from_outside(&subject, track, &action);

        let release = self.transfer_with(&subject, state.foreign_family).map(|[outside, own]| [own, outside]);
        let settled = track.layout == state.layout && track.home == state.queue && !track.is_used_off(state.queue);
        // An ownership transfer can't name the host, and its two halves must agree on layouts.
        if !settled && (release.is_some() || (to_host && track.home != state.queue && self.is_owned(id))) {
            let first = Action { scope: Scope::ALL, ..action };
            let draft = self.take_exclusively(&subject, track, &first, Some(Hazard::Exit));
            draft.iter().for_each(|&draft| self.lanes.drafts[draft as usize].call = Call::Early);
            self.record(subject.site, track, &first, draft);
            self.lanes.start_merging();
        }
        // The engine's next write will wait for the exit stages alone, so they must follow all else.
        let reads_on = scope.access.writes().is_empty() && scope.stages.include(track.last[state.queue].stages);
        let arrives = track.layout == state.layout && track.last[state.queue].stages.is_empty() && !self.is_owned(id);
        if release.is_some() {
            self.lanes.start_merging();
            let last = Action { scope: Scope::NONE, ..action };
            let draft = self.take_exclusively(&subject, track, &last, Some(Hazard::Ownership));
            draft.iter().for_each(|&draft| self.lanes.drafts[draft as usize].families = release);
        } else if settled && reads_on && !to_host && !presents {
            self.read(&subject, track, &action);
        } else {
            self.take_exclusively(&subject, track, &action, (to_host || !arrives).then_some(Hazard::Exit));
        }
        if idle && resource.life != Life::Imported {
            state.scope = ALL_READS;
        } else if to_host && resource.life != Life::Imported {
            // The device's own accesses may still be under way when the next frame starts.
            state.scope = Scope::new(Stages::ALL_COMMANDS, Accesses::empty());
        }
        state
    }

    fn state_of(&self, track: &Track) -> State {
        let mut used = Queue::ALL.into_iter().filter(|&queue| !track.last[queue].stages.is_empty());
        let queue = used.clone().find(|&queue| queue == track.home).or(used.next()).unwrap_or(track.home);
        let stages = track.last[queue].stages;
        let scope = match track.source {
            _ if stages.is_empty() => Scope::NONE,
            Source::Write { .. } if queue == track.home => Scope::new(stages, track.unflushed),
            Source::Barrier(draft) if queue == track.home => self.lanes.drafts[draft as usize].destination,
            Source::Seen { scope, .. } if queue == track.home && scope != ALL_READS => scope,
            _ => Scope::new(stages, Accesses::MEMORY_READ),
        };
        let mut state = State::new(scope, track.layout).on(queue).owned_by(track.foreign_family);
        state.also_read_on = queue.others().filter(|&other| !track.last[other].stages.is_empty()).collect();
        state.valid = track.defined;
        state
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
