//! The frame's end: exit states, releases to the outside, and the final states to report.

use std::ops::Range;

use super::draft::Draft;
use super::entry::is_real;
use super::track::{ALL_READS, Source, Track};
use super::{Program, Site, Subject, Synchronizer, Tracks};
use crate::compile::cells::CellRun;
use crate::compile::scratch::List;
use crate::compile::steps::Action;
use crate::moving::{Ending, add_final_states};
use crate::plan::Hazard;
use crate::range_map::RangeMap;
use crate::{Accesses, Layout, Life, Queue, QueueSet, ResourceId, Scope, Stages, State};

/// By cell: the state that it must be brought to, if any.
pub(super) type Exits = RangeMap<Option<State>>;

impl<'a> Synchronizer<'a> {
    /// Brings everything to its exit state, and lists the states that the frame leaves.
    pub(super) fn leave(&mut self, tracks: &mut Tracks<'_>, program: &mut Program) {
        let graph = self.input.graph;
        let mut leaving = self.declared_exits();
        for (id, exits) in &mut leaving {
            if graph.resource(*id).life == Life::Streamed {
                self.bring_to_rest(*id, exits, tracks);
            }
        }
        // Whatever needs a step of its own comes first, so that the last barriers share one point.
        for (id, exits) in &leaving {
            for (cells, exit) in exits.iter() {
                if let Some(exit) = *exit {
                    tracks.update(*id, cells.into(), |cells, track| {
                        self.prepare_exit(*id, cells, track, exit)
                    });
                }
            }
        }

        let first_draft = self.lanes.next_draft();
        program.endings.resize(self.uses.grids.pieces.len(), Vec::new());
        let mut endings = self.input.scratch.list(4);
        program.final_states.reserve(leaving.len());
        for &(id, ref exits) in &leaving {
            for (cells, &exit) in exits.iter() {
                self.lanes.start_joining();
                tracks.update(id, cells.into(), |cells, track| {
                    let state = match exit.or_else(|| self.way_home(id, track)) {
                        Some(exit) => self.exit(id, cells, track, exit),
                        None => self.state_of(track),
                    };
                    self.add_endings(&mut endings, id, cells, state);
                });
            }
            self.report(program, id, endings.iter().cloned());
            endings.clear();
        }
        for queue in Queue::ALL {
            self.lanes.settle(self.end_of(queue), first_draft);
        }
    }

    /// Each resource that outlasts the frame, with the exit states that were declared.
    fn declared_exits(&self) -> List<'a, (ResourceId, Exits)> {
        let graph = self.input.graph;
        let mut declared: Vec<_> = self.uses.exits().collect();
        declared.sort_by_key(|(exit, _)| exit.resource);
        let mut declared = declared.into_iter().peekable();
        let mut ended: Vec<_> = self.loans.ending_members().collect();
        ended.sort_unstable();
        let mut leaving = self.input.scratch.list(graph.resources().len());
        for id in graph.resource_ids().filter(|&id| graph.resource(id).life != Life::Transient) {
            // Its bytes are another's by now, so no barrier may name it.
            if ended.binary_search(&id).is_ok() {
                continue;
            }
            let mut exits = RangeMap::new(self.uses.grids[id].all().end, None);
            while let Some((exit, cells)) = declared.next_if(|(exit, _)| exit.resource == id) {
                exits.set(cells.range(), Some(exit.state));
            }
            // A swapchain that no step uses gives no image to present.
            if !graph.resource(id).traits.optional || self.sequence.lifetimes[id].is_some() {
                leaving.push((id, exits));
            }
        }
        leaving
    }

    /// An import with no exit state ends on the queue on which it came.
    fn way_home(&self, id: ResourceId, track: &Track) -> Option<State> {
        let is_import = self.input.graph.resource(id).life == Life::Imported;
        let is_away = is_import && track.touched && track.is_used_off(track.origin);
        is_away.then(|| State::idle(track.layout).on(track.origin))
    }

    /// Adds how some cells end, joined with those before if they end alike.
    fn add_endings(
        &self,
        endings: &mut List<'_, (Range<u64>, Ending)>,
        id: ResourceId,
        cells: CellRun,
        state: State,
    ) {
        self.steps.skipping.visit_spoils(id, cells, |cells, spoiled_without| {
            let ending = Ending { state, spoiled_without };
            match endings.last_mut() {
                Some((before, same)) if *same == ending => before.end = cells.end,
                _ => endings.push((cells.range(), ending)),
            }
        });
    }

    fn report(
        &self,
        program: &mut Program,
        id: ResourceId,
        endings: impl Iterator<Item = (Range<u64>, Ending)>,
    ) {
        let (graph, grids) = (self.input.graph, &self.uses.grids);
        let Some(place) = grids[id].pieces else {
            return add_final_states(&mut program.final_states, graph, id, endings);
        };
        let by_piece = &mut program.endings[place as usize];
        by_piece.extend(endings.flat_map(|(pieces, ending)| pieces.map(move |_| ending)));
        add_final_states(
            &mut program.final_states,
            graph,
            id,
            grids.pieces[place as usize].spread(by_piece),
        );
    }

    fn end_of(&self, queue: Queue) -> Site {
        let gap = self.lanes.current_gap(queue);
        Site { queue, before: gap, after: gap }
    }

    /// A declared exit state, with its real queue and layout.
    pub(super) fn placed(&self, id: ResourceId, track: &Track, mut state: State) -> State {
        let resource = self.input.graph.resource(id);
        // The host can read from any queue, and only an import's queue concerns the engine.
        let stays_home = resource.life != Life::Imported && state.scope.stages == Stages::HOST;
        state.queue =
            if stays_home { track.home } else { self.input.abilities.serving(state.queue) };
        if !resource.is_image() {
            state.layout = Layout::UNDEFINED;
        }
        state.also_read_on = QueueSet::EMPTY;
        state
    }

    /// Whether the cells came in their exit state, and nothing that follows can conflict with what
    /// came before.
    fn is_left_alone(&self, id: ResourceId, track: &Track, state: &State) -> bool {
        if track.touched {
            return false;
        }
        let stays_outside = track.outside_family.is_some()
            && track.outside_family == state.outside_family()
            && track.layout == state.layout
            && track.home == state.queue;
        let only_reads = state.scope.access.writes().is_empty();
        stays_outside
            || (only_reads
                && Track { defined: track.defined, ..self.entering(id, state) } == *track)
    }

    /// This queue's family and the outside one, if the exit takes a release.
    fn release_for(&self, subject: &Subject, state: &State) -> Option<[u32; 2]> {
        let outside = state.outside_family().filter(|_| state.valid)?;
        Some([self.family_for_transfer(subject, outside)?, outside])
    }

    /// Does all that must come before the last barrier of an exit.
    fn prepare_exit(&mut self, id: ResourceId, cells: CellRun, track: &mut Track, state: State) {
        let state = self.placed(id, track, state);
        if self.is_left_alone(id, track, &state) {
            return;
        }
        if track.outside_family.is_some() {
            let action = Action { layout: track.layout, ..Action::ready_for(&state, Scope::ALL) };
            self.add_empty_step(state.queue, |this, site| {
                this.acquire_alone(&Subject { site, id, cells }, track, &action);
            });
        }
        // An ownership transfer can't name the host, and its two halves must agree on layouts. So
        // the cells get to their queue and their layout first.
        let releases = self
            .release_for(&Subject { site: self.end_of(state.queue), id, cells }, &state)
            .is_some();
        let moves_for_host = state.scope.stages.contains(Stages::HOST)
            && track.home != state.queue
            && self.is_exclusive(id);
        if !track.is_settled_in(&state) && (releases || moves_for_host) {
            let action = Action::ready_for(&state, Scope::ALL);
            self.add_empty_step(state.queue, |this, site| {
                let barrier = this.take_exclusively(
                    &Subject { site, id, cells },
                    track,
                    &action,
                    Some(Hazard::Exit),
                );
                this.leave_state(site, track, &action, barrier);
            });
        }
    }

    /// Gives a state that is true of the cells when the frame has been submitted.
    fn exit(&mut self, id: ResourceId, cells: CellRun, track: &mut Track, state: State) -> State {
        let mut state = self.placed(id, track, state);
        if self.is_left_alone(id, track, &state) {
            let left = self.state_of(track);
            return if state.valid { left } else { left.discarded() };
        }
        let subject = Subject { site: self.end_of(state.queue), id, cells };
        let release = self.release_for(&subject, &state);
        state.valid &= track.defined;
        let to_host = state.scope.stages.contains(Stages::HOST);
        // A present waits for a semaphore, so its barrier needs no destination.
        let presents = state.layout == Layout::PRESENT_SRC_KHR
            && self.input.graph.resource(id).traits.optional;
        // The stages of a family outside the frame are not this queue's.
        let is_for_anything =
            !presents && (state.scope == Scope::NONE || state.outside_family().is_some());
        let mut scope = if is_for_anything { Scope::ALL } else { state.scope };
        // Later work can follow a transition only through a stage of the device.
        if to_host && track.layout != state.layout {
            scope.stages |= Stages::ALL_COMMANDS;
        }
        let action = Action::ready_for(&state, scope);

        // The engine's next write will wait for the exit stages alone, so they must follow all
        // else.
        let reads_on = scope.access.writes().is_empty()
            && scope.stages.include(track.last[state.queue].stages);
        if let Some(families) = release {
            self.release(&subject, track, families);
        } else if track.is_settled_in(&state) && reads_on && !to_host && !presents {
            self.read(&subject, track, &action);
        } else {
            // A semaphore from the other queues is enough for shared cells that are in their
            // layout. The host, though, sees writes only through a barrier.
            let needs_only_waits = track.layout == state.layout
                && !track.is_used_on(state.queue)
                && !self.is_exclusive(id)
                && !to_host;
            self.take_exclusively(
                &subject,
                track,
                &action,
                (!needs_only_waits).then_some(Hazard::Exit),
            );
        }
        // The frame's own accesses may still be under way when the next frame starts.
        if is_for_anything {
            state.scope = ALL_READS;
        } else if to_host {
            // Nothing on the device chains from a barrier to the host.
            state.scope = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_WRITE);
        }
        state
    }

    /// Records the release half of a transfer to a family outside the frame.
    fn release(&mut self, subject: &Subject, track: &Track, families: [u32; 2]) {
        let last = track.last[track.home];
        // One source for all cells lets a part go in one barrier, which the engine's acquire can
        // match.
        let source = if is_real(families[1]) {
            Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_WRITE)
        } else {
            Scope::new(last.stages, track.unflushed)
        };
        // Vulkan ignores the destination of a release.
        let nothing = Action::read(Scope::NONE, track.layout);
        let release = Draft {
            families: Some(families),
            with_engine: true,
            earliest: subject.site.before,
            after: self.lanes.pass_before(track.home, last.gap),
            ..Draft::new(subject, source, &nothing, [track.layout; 2], Hazard::Ownership)
        };
        self.lanes.push(release);
    }

    /// The state that a later frame can take as its entry state, for cells that are left as they
    /// are.
    pub(super) fn state_of(&self, track: &Track) -> State {
        let candidates = [track.home].into_iter().chain(Queue::ALL);
        let queue =
            candidates.into_iter().find(|&queue| track.is_used_on(queue)).unwrap_or(track.home);
        let stages = track.last[queue].stages;
        let scope = match track.source {
            _ if stages.is_empty() => Scope::NONE,
            Source::Write { .. } if queue == track.home => Scope::new(stages, track.unflushed),
            Source::Barrier(barrier) if queue == track.home => {
                self.lanes.drafts[barrier].destination
            }
            Source::Seen { scope, .. } if queue == track.home && scope != ALL_READS => scope,
            // A semaphore has made the contents visible to every read.
            _ => Scope::new(stages, Accesses::MEMORY_READ),
        };
        let mut state = State::new(scope, track.layout).on(queue);
        state.foreign_family = track.outside_family.unwrap_or(State::NO_FAMILY);
        state.also_read_on = queue.others().filter(|&other| track.is_used_on(other)).collect();
        state.valid = track.defined;
        state
    }
}
