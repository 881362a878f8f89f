//! What a plan does to each cell, pass by pass, and when the audit may touch it.
//!
//! A *position* counts the live passes in execution order.

use std::ops::Range;

use framewright_core::plan::{Barrier, Command};
use framewright_core::{
    Effect, Graph, Layout, Life, Outside, Part, PassKind, Plan, Queue, QueueSet, Rect, Resource,
    ResourceId, Role, Scope, Stages, State, UseId,
};

use super::cells::{Cell, Region};
use crate::declaration::Declaration;

enum Event<'p> {
    Barrier(&'p Barrier, &'p Part),
    Poison,
    Use(UseId),
}

/// What a pass is declared to do to a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Declared {
    Nothing,
    Read,
    Write(Write),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Write {
    /// It writes only within this.
    area: Option<Rect>,
    /// It writes only from the first of these slices up to the second.
    slices: Option<[u32; 2]>,
    /// It needs nothing of what was there, in its area or outside.
    pub discards: bool,
    /// Its callback is to write every unit within those bounds.
    pub is_full: bool,
}

/// A cell during one pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stay {
    pub declared: Declared,
    pub layout_before: Layout,
    pub layout_after: Layout,
    /// The plan has replaced or discarded its contents since the pass before.
    pub is_renewed: bool,
    /// It has had no write since a barrier discarded it, so no two copies of it need agree.
    pub is_discarded: bool,
}

pub(super) struct Timeline {
    pub cell: Cell,
    /// By position.
    pub stays: Vec<Stay>,
    /// The positions around which the graphics queue has the cell to itself.
    pub window: Range<usize>,
    /// Its contents outlast the frame.
    pub is_result: bool,
}

/// The events of each resource in a plan.
pub(super) struct Events<'p> {
    declaration: &'p Declaration,
    graph: &'p Graph,
    plan: &'p Plan,
    /// By resource: its events in order, each with the position of its pass or of the next one.
    events: Vec<Vec<(usize, Event<'p>)>>,
    passes: usize,
    /// Something enters or leaves the frame on another queue.
    has_other_queues: bool,
}

impl<'p> Events<'p> {
    pub fn new(declaration: &'p Declaration, plan: &'p Plan) -> Self {
        let graph = &declaration.graph;
        let mut events: Vec<_> = graph.resource_ids().map(|_| Vec::new()).collect();
        let mut passes = 0;
        for command in &plan.commands {
            match command {
                Command::Barriers(range) => {
                    for barrier in &plan.barriers[range.start as usize..range.end as usize] {
                        if let (Some(id), Some(part)) = (barrier.resource, &barrier.part) {
                            events[id.index()].push((passes, Event::Barrier(barrier, part)));
                        }
                    }
                }
                Command::Step(number) => {
                    let step = &plan.steps[*number];
                    if let Some(id) = step.poisons {
                        events[id.index()].push((passes, Event::Poison));
                    }
                    for &pass in &step.passes {
                        for index in graph.uses_of(pass) {
                            let id = graph.uses()[index].resource;
                            events[id.index()].push((passes, Event::Use(UseId(index as u32))));
                        }
                        passes += 1;
                    }
                }
                // An audited plan has no split barriers.
                Command::FlushHeap | Command::SetEvent(..) | Command::WaitEvent(..) => {}
            }
        }
        let has_other_queues = plan.batches.iter().any(|batch| batch.queue != Queue::Graphics);
        Self { declaration, graph, plan, events, passes, has_other_queues }
    }

    /// The positions of the passes that declare any of a resource, with what they do to it.
    pub fn uses_of(&self, id: ResourceId) -> impl Iterator<Item = (usize, Effect)> {
        self.events[id.index()].iter().filter_map(|(position, event)| match event {
            Event::Use(used) => Some((*position, self.plan.uses[used.index()].effect)),
            _ => None,
        })
    }

    pub fn cells_of(&self, id: ResourceId, object: &Resource) -> Vec<Cell> {
        let named = self.events[id.index()].iter().filter_map(|(_, event)| self.part_of(event));
        let left = self.plan.final_states_of(id).iter().map(|last| &last.part);
        Cell::all_of(id, object, named.chain(left))
    }

    fn part_of(&self, event: &Event<'p>) -> Option<&'p Part> {
        match event {
            Event::Barrier(_, part) => Some(part),
            Event::Use(used) => Some(&self.plan.uses[used.index()].part),
            Event::Poison => None,
        }
    }

    pub fn timeline(&self, cell: Cell) -> Timeline {
        let mut events: Vec<_> = self.events[cell.resource.index()].iter().collect();
        events.retain(|(_, event)| self.part_of(event).is_none_or(|part| part.meets(&cell.part)));
        let finals = self.plan.final_states_of(cell.resource);
        let left = finals.iter().find(|last| last.part.meets(&cell.part)).map(|last| last.state);
        Timeline {
            stays: self.stays(&cell, &events, left),
            window: self.window(&cell, &events, left),
            is_result: left.is_some_and(|state| state.valid),
            cell,
        }
    }

    fn stays(&self, cell: &Cell, events: &[&(usize, Event)], left: Option<State>) -> Vec<Stay> {
        // A cell enters in the layout in which the plan first finds it, or else leaves it.
        let found_in = events.iter().find_map(|(_, event)| match event {
            Event::Barrier(barrier, _) => Some(barrier.layouts[0]),
            Event::Use(used) => Some(self.plan.uses[used.index()].layout),
            Event::Poison => None,
        });
        let mut layout = found_in.or(left.map(|state| state.layout)).unwrap_or(Layout::UNDEFINED);
        let mut is_discarded = false;
        let mut events = events.iter().peekable();
        let mut stays = Vec::with_capacity(self.passes);
        for position in 0..self.passes {
            let (mut declared, mut is_renewed, mut left_in) = (Declared::Nothing, false, None);
            while let Some((_, event)) = events.next_if(|event| event.0 == position) {
                match *event {
                    Event::Barrier(barrier, _) => {
                        if cell.is_image() && barrier.layouts[0] == Layout::UNDEFINED {
                            is_renewed = true;
                            is_discarded = true;
                        }
                        layout = barrier.layouts[1];
                    }
                    Event::Poison => {
                        is_renewed = true;
                        is_discarded = false;
                    }
                    Event::Use(used) => {
                        let filled = &self.plan.uses[used.index()];
                        layout = filled.layout;
                        let left = self.graph.state_left_by(&self.graph.uses()[used.index()]);
                        left_in = left.map(|(_, layout)| layout).or(left_in);
                        if filled.part.contains(&cell.part) && !self.reads_back(used, declared) {
                            declared = declared.and(self.declared_by(used, cell));
                        }
                    }
                }
            }
            let layout_after = left_in.unwrap_or(layout);
            let layout_before = std::mem::replace(&mut layout, layout_after);
            stays.push(Stay { declared, layout_before, layout_after, is_renewed, is_discarded });
            is_discarded &= !matches!(declared, Declared::Write(_));
        }
        stays
    }

    /// Whether a use only goes on with the full write that its pass has declared before it: it is
    /// an update that needs nothing of the earlier contents.
    fn reads_back(&self, used: UseId, so_far: Declared) -> bool {
        let declared = &self.graph.uses()[used.index()];
        matches!(so_far, Declared::Write(Write { is_full: true, .. }))
            && (declared.role, declared.effect()) == (Role::Storage, Effect::Update)
            && declared.allows_undefined()
    }

    fn declared_by(&self, used: UseId, cell: &Cell) -> Declared {
        let (declared, filled) = (&self.graph.uses()[used.index()], &self.plan.uses[used.index()]);
        if filled.effect == Effect::Read {
            return Declared::Read;
        }
        let pass = self.graph.pass_of_use(used.index());
        let is_attached = declared.role.is_attachment();
        // A raster pass's area is that of its attachments alone.
        let can_have_area = self.graph.passes()[pass.index()].kind != PassKind::Raster
            && cell.is_image()
            && cell.format.block_extent() == [1; 3];
        // A full write discards what is outside, so it must fill that too unless that is dead. An
        // update does no harm to what is dead.
        let area_matters = matches!(
            (filled.effect, self.graph.outside_of(pass)),
            (Effect::Overwrite, Some(Outside::Dead)) | (Effect::Update, Some(Outside::Kept))
        );
        let is_bounded = is_attached || (can_have_area && area_matters);
        // The plan counts an attachment as updated if the pixels outside its area, or the other
        // slices, are kept.
        let effect = if is_attached { declared.effect() } else { filled.effect };
        let is_by_device = declared.clears
            || declared.area_index().is_some()
            || matches!(declared.role, Role::Resolve | Role::BuildScratch);
        let slices = declared.slices_of(self.graph.resource(cell.resource));
        Declared::Write(Write {
            area: self.graph.area_of(pass).filter(|_| is_bounded),
            slices: slices.map(|slices| [slices.start, slices.end]),
            discards: filled.effect == Effect::Overwrite,
            is_full: effect == Effect::Overwrite && !is_by_device,
        })
    }

    fn window(&self, cell: &Cell, events: &[&(usize, Event)], left: Option<State>) -> Range<usize> {
        let (id, resource) = (cell.resource, self.graph.resource(cell.resource));
        let (mut used, mut written, mut changes_owner) = (Vec::new(), Vec::new(), false);
        let mut enters_idle = false;
        for (position, event) in events {
            match event {
                Event::Barrier(barrier, _) => {
                    changes_owner |= barrier.families.is_some();
                    enters_idle |= is_idle(barrier.source);
                }
                Event::Use(index) => {
                    used.push(*position);
                    if self.plan.uses[index.index()].effect != Effect::Read {
                        written.push(*position);
                    }
                }
                Event::Poison => {}
            }
        }
        let ends_elsewhere = left.is_some_and(|state| {
            state.queue != Queue::Graphics
                || state.also_read_on != QueueSet::EMPTY
                || state.foreign_family != State::NO_FAMILY
        });
        let is_signalled = self.declaration.signals.iter().any(|signal| signal.resource == id);
        let is_lent = resource.traits.gated || resource.traits.optional || changes_owner;
        let is_shared = ends_elsewhere || (resource.pre_exists() && self.has_other_queues);

        if is_shared && cell.is_image() {
            // A copy changes the layout, and another queue may be reading until the first write.
            from_first_to_last(written.first(), used.last())
        } else if is_shared || is_lent || is_signalled {
            from_first_to_last(used.first(), used.last())
        } else if !resource.pre_exists() {
            self.uses_of(id).next().map_or(0..0, |(first, _)| first..self.passes)
        } else if cell.is_image() && left.is_some_and(|state| is_idle(state.scope)) {
            // A transition from an idle state waits for nothing, and so not for the audit's copies.
            from_first_to_last(used.first(), used.last())
        } else if cell.is_image() && enters_idle {
            used.first().map_or(0..0, |&first| first..self.passes)
        } else if resource.life == Life::Imported && used.is_empty() {
            // The rest of the engine's object may be the host's to write, as in a ring of uniforms.
            let writes = self.uses_of(id).filter(|(_, effect)| *effect != Effect::Read);
            let writers: Vec<_> = writes.map(|(position, _)| position).collect();
            from_first_to_last(writers.first(), writers.last())
        } else {
            0..self.passes
        }
    }
}

/// Whether a barrier from `scope` follows no work on the queue.
fn is_idle(scope: Scope) -> bool {
    (scope.stages - Stages::HOST - Stages::TOP_OF_PIPE).is_empty()
}

fn from_first_to_last(first: Option<&usize>, last: Option<&usize>) -> Range<usize> {
    match (first, last) {
        (Some(&first), Some(&last)) => first..last + 1,
        _ => 0..0,
    }
}

impl Declared {
    /// What two uses by one pass come to.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            (Self::Read, Self::Read) => Self::Read,
            (Self::Read, Self::Write(write)) | (Self::Write(write), Self::Read) => {
                Self::Write(Write { discards: false, is_full: false, ..write })
            }
            (Self::Write(first), Self::Write(second)) => Self::Write(Write {
                area: first.area.and(second.area),
                slices: first.slices.and(second.slices),
                discards: first.discards && second.discards,
                is_full: first.is_full && second.is_full,
            }),
        }
    }
}

impl Write {
    /// The units of a cell that it may write.
    pub fn region_in(&self, cell: &Cell) -> Region {
        let mut region = self.area.map_or(cell.whole(), |area| cell.region_of(area));
        if let Some([first, end]) = self.slices {
            region.slices = first as usize..end as usize;
        }
        region
    }
}

impl Timeline {
    /// Whether the cell can be copied before and after a pass, and be put back in its layouts.
    pub fn is_reachable(&self, position: usize) -> bool {
        let is_one_way = |layout| {
            use Layout as L;
            matches!(
                layout,
                L::UNDEFINED | L::PREINITIALIZED | L::ZERO_INITIALIZED_EXT | L::SHARED_PRESENT_KHR
            )
        };
        if !self.window.contains(&position) {
            return false;
        }
        let stay = &self.stays[position];
        !self.cell.is_image() || !(is_one_way(stay.layout_before) || is_one_way(stay.layout_after))
    }

    /// Whether a pass must leave all of the cell as it is, and the audit can tell.
    pub fn is_guarded(&self, position: usize) -> bool {
        self.is_reachable(position)
            && !self.stays[position].is_discarded
            && !matches!(self.stays[position].declared, Declared::Write(_))
    }

    /// Whether a pass writes a region of the cell and must keep the rest, and the audit can tell.
    pub fn is_tile(&self, position: usize) -> bool {
        let stay = &self.stays[position];
        let Declared::Write(write) = stay.declared else { return false };
        self.is_reachable(position)
            && !stay.is_discarded
            && !write.discards
            && write.region_in(&self.cell) != self.cell.whole()
    }

    /// Who may read what the pass at `position` leaves.
    pub fn reader_after(&self, position: usize) -> Option<Reader> {
        for (later, stay) in self.stays.iter().enumerate().skip(position + 1) {
            match stay.declared {
                Declared::Nothing => {}
                Declared::Write(Write { discards: true, .. }) => return None,
                Declared::Read | Declared::Write(_) => return Some(Reader::Pass(later)),
            }
        }
        self.is_result.then_some(Reader::AfterFrame)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Reader {
    /// The pass at this position.
    Pass(usize),
    AfterFrame,
}
