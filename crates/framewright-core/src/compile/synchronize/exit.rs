//! The frame's end: exit states, releases to the outside, and the final states to report.

use super::act::Subject;
use super::entry::is_real;
use super::track::{ALL_READS, Source, Track};
use super::{Action, Reached, Site, Synchronizer, Tracks};
use crate::plan::Hazard;
use crate::range_map::RangeMap;
use crate::*;

pub(super) type Exits = RangeMap<Option<State>>;

impl Synchronizer<'_> {
    /// Brings everything to its exit state, and gives the states that the frame leaves.
    pub(super) fn leave(&mut self, tracks: &mut Tracks) -> Reached {
        let (graph, mut leaving) = (self.graph, self.wanted_exits());
        for (id, wanted) in
            leaving.iter_mut().filter(|(id, _)| graph.resource(*id).life == Life::Streamed)
        {
            self.bring_to_rest(*id, wanted, tracks);
        }
        for (id, wanted) in &leaving {
            for (cells, exit) in wanted.iter().filter_map(|(cells, exit)| Some((cells, (*exit)?))) {
                tracks
                    .update(*id, cells, |cells, track| self.prepare_exit(*id, cells, track, exit));
            }
        }

        let (first_draft, mut finals) = (self.lanes.drafts.len(), Vec::new());
        for (id, wanted) in leaving {
            let resource = graph.resource(id);
            let mut reached = RangeMap::new(self.grids[id].cells, State::UNDEFINED);
            for (cells, exit) in wanted.iter() {
                self.lanes.start_merging();
                tracks.update(id, cells, |cells, track| {
                    let away = resource.life == Life::Imported
                        && track.touched
                        && track.is_used_off(track.origin);
                    let exit = exit.or(away.then(|| State::idle(track.layout).on(track.origin)));
                    let state = exit.map(|exit| self.exit(id, cells.clone(), track, exit));
                    reached.set(cells, state.unwrap_or_else(|| self.state_of(track)));
                });
            }
            finals.push((id, reached));
        }
        for queue in Queue::ALL {
            self.lanes.settle(self.end_of(queue), first_draft);
        }
        finals
    }

    /// Each resource that outlasts the frame, with the exit states that were declared.
    fn wanted_exits(&self) -> Vec<(ResourceId, Exits)> {
        let graph = self.graph;
        let mut exits: Vec<_> = graph.exits_in_force().collect();
        exits.sort_by_key(|(exit, _)| exit.resource);
        let mut exits = exits.into_iter().peekable();
        let lasting = graph.resource_ids().filter(|&id| graph.resource(id).life != Life::Transient);
        let with_exits = lasting.filter_map(|id| {
            let mut wanted = RangeMap::new(self.grids[id].cells, None);
            while let Some((exit, part)) = exits.next_if(|(exit, _)| exit.resource == id) {
                self.grids
                    .runs(id, &part)
                    .into_iter()
                    .for_each(|cells| wanted.set(cells, Some(exit.state)));
            }
            let unused = graph.resource(id).traits.optional
                && self.plan.resources[id.index()].steps.is_none();
            (!unused).then_some((id, wanted))
        });
        with_exits.collect()
    }

    fn end_of(&self, queue: Queue) -> Site {
        let gap = self.lanes.current_gap(queue);
        Site { queue, gap, after: gap }
    }

    /// A declared exit state, with its real queue and layout.
    pub(super) fn placed(&self, id: ResourceId, track: &Track, mut state: State) -> State {
        let resource = self.graph.resource(id);
        let ours_to_place = resource.life != Life::Imported && state.scope.stages == Stages::HOST;
        state.queue =
            if ours_to_place { track.home } else { self.plan.abilities.serving(state.queue) };
        state.layout = if resource.is_image() { state.layout } else { Layout::UNDEFINED };
        state.also_read_on = QueueSet::EMPTY;
        state
    }

    /// Whether the cells came in their exit state, and nothing that follows can conflict with what
    /// came before.
    fn is_left_alone(&self, id: ResourceId, track: &Track, state: &State) -> bool {
        let stays_outside = state.foreign_family != State::NO_FAMILY
            && (track.foreign_family, track.layout, track.home)
                == (state.foreign_family, state.layout, state.queue);
        let came_so = || {
            let entering = self.entering(self.graph.resource(id), state);
            state.scope.access.writes().is_empty()
                && Track { defined: track.defined, ..entering } == *track
        };
        !track.touched && (stays_outside || came_so())
    }

    /// This queue's family and the outside one, if the exit takes a release.
    fn release_for(&self, subject: &Subject, state: &State) -> Option<[u32; 2]> {
        self.transfer_with(subject, state.foreign_family)
            .filter(|_| state.valid)
            .map(|[outside, own]| [own, outside])
    }

    /// Does all that must come before the last barrier of an exit.
    fn prepare_exit(
        &mut self,
        id: ResourceId,
        cells: std::ops::Range<u64>,
        track: &mut Track,
        state: State,
    ) {
        let state = self.placed(id, track, state);
        if self.is_left_alone(id, track, &state) {
            return;
        }
        let subject = |site| Subject { site, id, cells: cells.clone() };
        if track.foreign_family != State::NO_FAMILY {
            self.interlude(state.queue, |sync, site| {
                sync.acquire_alone(&subject(site), track, state.valid)
            });
        }
        // An ownership transfer can't name the host, and its two halves must agree on layouts.
        let releases = self.release_for(&subject(self.end_of(state.queue)), &state).is_some();
        let moves_for_host = state.scope.stages.contains(Stages::HOST)
            && track.home != state.queue
            && self.is_owned(id);
        if !track.is_settled_in(&state) && (releases || moves_for_host) {
            self.interlude(state.queue, |sync, site| {
                let gather = Action::outside_passes(Scope::ALL, state.layout, false, state.valid);
                let draft =
                    sync.take_exclusively(&subject(site), track, &gather, Some(Hazard::Exit));
                sync.record(site, track, &gather, draft);
            });
        }
    }

    /// Gives a state that is true of the cells when the frame has been submitted.
    fn exit(
        &mut self,
        id: ResourceId,
        cells: std::ops::Range<u64>,
        track: &mut Track,
        state: State,
    ) -> State {
        let mut state = self.placed(id, track, state);
        if self.is_left_alone(id, track, &state) {
            let mut left = self.state_of(track);
            left.valid &= state.valid;
            return left;
        }
        let subject = Subject { site: self.end_of(state.queue), id, cells };
        let release = self.release_for(&subject, &state);
        state.valid &= track.defined;
        let to_host = state.scope.stages.contains(Stages::HOST);
        let presents =
            state.layout == Layout::PRESENT_SRC_KHR && self.graph.resource(id).traits.optional;
        // The stages of a family outside the frame are not this queue's.
        let for_anything =
            !presents && (state.scope == Scope::NONE || state.foreign_family != State::NO_FAMILY);
        let mut scope = if for_anything { Scope::ALL } else { state.scope };
        // Later work can follow a transition only through a stage of the device.
        if to_host && track.layout != state.layout {
            scope.stages |= Stages::ALL_COMMANDS;
        }
        let action = Action::outside_passes(scope, state.layout, false, state.valid);

        // The engine's next write will wait for the exit stages alone, so they must follow all
        // else.
        let reads_on = scope.access.writes().is_empty()
            && scope.stages.include(track.last[state.queue].stages);
        let arrives = track.layout == state.layout
            && track.last[state.queue].stages.is_empty()
            && !self.is_owned(id);
        if let Some(families) = release {
            self.release(&subject, track, families);
        } else if track.is_settled_in(&state) && reads_on && !to_host && !presents {
            self.read(&subject, track, &action);
        } else {
            self.take_exclusively(
                &subject,
                track,
                &action,
                (to_host || !arrives).then_some(Hazard::Exit),
            );
        }
        // The frame's own accesses may still be under way when the next frame starts.
        if for_anything {
            state.scope = ALL_READS;
        } else if to_host {
            // Nothing on the device chains from a barrier to the host.
            state.scope = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_WRITE);
        }
        state
    }

    fn release(&mut self, subject: &Subject, track: &Track, families: [u32; 2]) {
        // One source for all cells lets a part go in one barrier, which the engine's acquire can
        // match.
        let source = match is_real(families[1]) {
            true => Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_WRITE),
            false => Scope::new(track.last[track.home].stages, track.unflushed),
        };
        let action = Action::outside_passes(Scope::NONE, track.layout, false, true);
        let mut draft = self.draft(subject, source, &action, [track.layout; 2], Hazard::Ownership);
        (draft.families, draft.with_engine, draft.earliest) =
            (Some(families), true, subject.site.gap);
        draft.after = self.lanes.pass_before(track.home, track.last[track.home].gap);
        self.lanes.push([draft]);
    }

    pub(super) fn state_of(&self, track: &Track) -> State {
        let mut used = Queue::ALL.into_iter().filter(|&queue| !track.last[queue].stages.is_empty());
        let queue =
            used.clone().find(|&queue| queue == track.home).or(used.next()).unwrap_or(track.home);
        let stages = track.last[queue].stages;
        let scope = match track.source {
            _ if stages.is_empty() => Scope::NONE,
            Source::Write { .. } if queue == track.home => Scope::new(stages, track.unflushed),
            Source::Barrier(draft) if queue == track.home => {
                self.lanes.drafts[draft as usize].destination
            }
            Source::Seen { scope, .. } if queue == track.home && scope != ALL_READS => scope,
            _ => Scope::new(stages, Accesses::MEMORY_READ),
        };
        let mut state = State::new(scope, track.layout).on(queue).owned_by(track.foreign_family);
        state.also_read_on =
            queue.others().filter(|&other| !track.last[other].stages.is_empty()).collect();
        state.valid = track.defined;
        state
    }
}
