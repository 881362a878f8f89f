//! Finds which live step must precede which.

use smallvec::smallvec;

use super::cells::{Cells, Grids};
use super::explicit::{live_orders, ordered_before};
use super::touches::{self, Action, Touch, Touches};
use crate::plan::{Edge, Hazard, Plan, Step};
use crate::{Graph, Layout, PassId, Queue, ResourceId};

/// An edge between steps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub from: u32,
    pub to: u32,
    pub hazard: Hazard,
}

impl Link {
    /// Whether a barrier must lie between the two.
    pub fn separates(&self) -> bool {
        self.hazard != Hazard::Sequence
    }
}

pub(super) struct Order {
    /// Sorted by the later step.
    pub links: Vec<Link>,
    /// The same between passes, for the plan.
    pub edges: Vec<Edge>,
    /// By resource: two queues may read it at once.
    pub read_at_once: Vec<bool>,
}

/// A step, and the pass in it that made some access.
#[derive(Clone, Copy, PartialEq)]
struct Visitor {
    step: u32,
    pass: u32,
}

/// In place of a step, a pass or a read.
const NONE: u32 = u32::MAX;

impl Visitor {
    const NOBODY: Self = Self { step: NONE, pass: NONE };
}

/// A read of some cells, and the earlier reads of the same contents.
#[derive(Clone, Copy)]
struct Read {
    by: Visitor,
    earlier: u32,
    /// A write that follows this read and all the earlier ones.
    followed_by: Visitor,
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    writer: Visitor,
    /// A read that later accesses need only keep behind, since it follows all that they must
    /// follow.
    leader: Visitor,
    last_read: u32,
    layout: Layout,
    queue: Queue,
    unordered: bool,
}

impl Cell {
    fn fresh(layout: Layout, queue: Queue) -> Self {
        Self {
            writer: Visitor::NOBODY,
            leader: Visitor::NOBODY,
            last_read: NONE,
            layout,
            queue,
            unordered: false,
        }
    }
}

/// Past this many edges for one access, later accesses are put behind it in place of repeating
/// them. That keeps the number of edges linear, at a small cost in freedom to reorder.
const FAN: usize = 16;

/// One touch, as each of its runs of cells sees it.
struct Accessor<'a> {
    action: &'a Action,
    resource: ResourceId,
    queue: Queue,
    visitor: Visitor,
    /// It reads so many runs that it becomes their leader.
    gathers: bool,
    /// One read for all the runs that it is the first to read, so that they can join up.
    first_read: u32,
}

impl<'a> Accessor<'a> {
    #[inline(always)]
    fn of(Touch { resource, action, .. }: &'a Touch, step: u32, queue: Queue) -> Self {
        let visitor = Visitor { step, pass: action.pass.map_or(NONE, |pass| pass.0) };
        Self { action, resource: *resource, queue, visitor, gathers: false, first_read: NONE }
    }
}

struct Finder<'a> {
    graph: &'a Graph,
    several_families: bool,
    /// [`FAN`], or no limit.
    fan: usize,
    reads: Vec<Read>,
    order: Order,
    /// By earlier step: the later step of its last link, and a bit for each hazard between them.
    linked: Vec<(u32, u16)>,
}

impl Finder<'_> {
    #[inline(always)]
    fn link(&mut self, from: Visitor, to: Visitor, hazard: Hazard, resource: Option<ResourceId>) {
        let Some(last) = self.linked.get_mut(from.step as usize) else { return };
        let (known, bit) = (if last.0 == to.step { last.1 } else { 0 }, 1 << hazard as u16);
        *last = (to.step, known | bit);
        // A step is linked to itself only by an explicit order, which is then a cycle.
        if known & bit == 0 && (from.step != to.step || hazard == Hazard::Explicit) {
            self.order.links.push(Link { from: from.step, to: to.step, hazard });
            if from.pass != NONE && to.pass != NONE {
                self.order.edges.push(Edge {
                    from: PassId(from.pass),
                    to: PassId(to.pass),
                    hazard,
                    resource,
                });
            }
        }
    }

    /// Links the read `last` and those before it to an access, and gives their number.
    #[cold]
    fn link_reads(
        &mut self,
        last: u32,
        to: Visitor,
        resource: ResourceId,
        hazard: Hazard,
    ) -> usize {
        let (mut next, mut count) = (last, 0);
        while let Some(&read) = self.reads.get(next as usize) {
            if read.followed_by != Visitor::NOBODY {
                self.link(read.followed_by, to, Hazard::Sequence, Some(resource));
                break;
            }
            self.link(read.by, to, hazard, Some(resource));
            (next, count) = (read.earlier, count + 1);
        }
        count
    }

    #[inline(always)]
    fn access(&mut self, cell: &mut Cell, by: &Accessor) {
        self.link(cell.leader, by.visitor, Hazard::Sequence, Some(by.resource));
        if by.action.writes { self.write(cell, by) } else { self.read(cell, by) }
    }

    #[inline(always)]
    fn write(&mut self, cell: &mut Cell, by: &Accessor) {
        let Accessor { action, visitor, resource, .. } = *by;
        let joins = action.unordered
            && cell.unordered
            && cell.last_read == NONE
            && cell.layout == action.layout;
        if action.keeps && !joins {
            self.link(cell.writer, visitor, Hazard::ReadAfterWrite, Some(resource));
        }
        self.link(
            cell.writer,
            visitor,
            if joins { Hazard::Sequence } else { Hazard::WriteAfterWrite },
            Some(resource),
        );
        if cell.last_read != NONE
            && self.link_reads(cell.last_read, visitor, resource, Hazard::WriteAfterRead) > self.fan
        {
            self.reads[cell.last_read as usize].followed_by = visitor;
        }
        *cell = Cell {
            writer: visitor,
            unordered: action.unordered,
            ..Cell::fresh(action.layout, by.queue)
        };
    }

    #[inline(always)]
    fn read(&mut self, cell: &mut Cell, by: &Accessor) {
        self.link(cell.writer, by.visitor, Hazard::ReadAfterWrite, Some(by.resource));
        let (read_before, same_layout) = (cell.last_read != NONE, cell.layout == by.action.layout);
        let other_queue = read_before && cell.queue != by.queue;
        if other_queue && same_layout {
            self.order.read_at_once[by.resource.index()] = true;
        }
        let hazard = match () {
            _ if read_before && !same_layout => Some(Hazard::LayoutChange),
            _ if other_queue && self.is_exclusive(by.resource) => Some(Hazard::Ownership),
            _ => by.gathers.then_some(Hazard::Sequence),
        };
        if let Some(hazard) = hazard {
            self.link_reads(cell.last_read, by.visitor, by.resource, hazard);
            let writer = if by.gathers { Visitor::NOBODY } else { cell.writer };
            *cell = Cell { writer, leader: by.visitor, ..Cell::fresh(by.action.layout, by.queue) };
        } else if !read_before {
            *cell = Cell { writer: cell.writer, ..Cell::fresh(by.action.layout, by.queue) };
        }
        let shares = by.first_read != NONE && cell.last_read == NONE;
        cell.last_read =
            if shares { by.first_read } else { self.add_read(by.visitor, cell.last_read) };
    }

    #[cold]
    fn access_runs(&mut self, cells: &mut Cells<Cell>, touch: &Touch, step: u32, queue: Queue) {
        let (mut by, range) = (Accessor::of(touch, step, queue), touch.cells.clone());
        let may_gather = !by.action.writes && range.end - range.start > self.fan as u64;
        by.gathers = may_gather && cells.within(by.resource, range.clone()).nth(self.fan).is_some();
        let first_read = self.add_read(by.visitor, NONE);
        cells.update(by.resource, range, |_, cell| {
            self.access(cell, &Accessor { first_read, ..by })
        });
    }

    #[inline(always)]
    fn add_read(&mut self, by: Visitor, earlier: u32) -> u32 {
        self.reads.push(Read { by, earlier, followed_by: Visitor::NOBODY });
        self.reads.len() as u32 - 1
    }

    /// Whether a resource belongs to one queue family at a time, even for reads.
    fn is_exclusive(&self, id: ResourceId) -> bool {
        let resource = self.graph.resource(id);
        self.several_families && resource.pre_exists() && !resource.traits.concurrent
    }
}

pub(super) fn find(
    graph: &Graph,
    plan: &Plan,
    grids: &Grids,
    touches: &Touches,
    explicit: &[[PassId; 2]],
) -> Order {
    let mut step_of = vec![0; graph.passes().len()];
    for (step, number) in plan.steps.iter().zip(0..).take_while(|_| !explicit.is_empty()) {
        step.passes.iter().for_each(|pass| step_of[pass.index()] = number);
    }
    // Where an explicit order points backwards, an edge too many could make a false cycle.
    let exact = explicit.iter().any(|[first, then]| step_of[first.index()] > step_of[then.index()]);
    let fan = if exact { usize::MAX } else { FAN };

    let count = graph.uses().len();
    let read_at_once = vec![false; graph.resources().len()];
    let mut finder = Finder {
        graph,
        several_families: plan.abilities.has_several_families(),
        fan,
        reads: Vec::with_capacity(count),
        order: Order {
            links: Vec::with_capacity(count),
            edges: Vec::with_capacity(count),
            read_at_once,
        },
        linked: vec![(NONE, 0); plan.steps.len()],
    };
    let mut cells = Cells::new(grids, Cell::fresh(Layout::UNDEFINED, Queue::Graphics));
    let mut last_side_effect = Visitor::NOBODY;

    for (step, number) in plan.steps.iter().zip(0..) {
        for touch in touches.of(number as usize) {
            match cells.undivided(touch.resource) {
                Some(cell) => finder.access(cell, &Accessor::of(touch, number, step.queue)),
                None => finder.access_runs(&mut cells, touch, number, step.queue),
            }
        }
        for &pass in &step.passes {
            let visitor = Visitor { step: number, pass: pass.0 };
            for first in ordered_before(explicit, pass) {
                finder.link(
                    Visitor { step: step_of[first.index()], pass: first.0 },
                    visitor,
                    Hazard::Explicit,
                    None,
                );
            }
            // Side effects keep their declared order, unless explicit orders are about to change
            // it.
            if graph.passes()[pass.index()].side_effects && !exact {
                finder.link(
                    std::mem::replace(&mut last_side_effect, visitor),
                    visitor,
                    Hazard::Sequence,
                    None,
                );
            }
        }
    }
    finder.order
}

/// The edges of a finished plan, with each pass of a merged step standing for itself. Scheduling
/// needs only those between steps, so these are found when a dump asks.
pub(crate) fn edges_between_passes(graph: &Graph, plan: &Plan) -> Vec<Edge> {
    if plan.steps.iter().all(|step| step.passes.len() <= 1) {
        return plan.edges.clone();
    }
    let mut steps = Vec::new();
    for step in &plan.steps {
        if step.poisons.is_some() {
            steps.push(step.clone());
        }
        for &pass in &step.passes {
            steps.push(Step { passes: smallvec![pass], queue: step.queue, ..Step::default() });
        }
    }
    let unmerged = Plan { steps, ..plan.clone() };
    let grids = Grids::new(graph, &unmerged);
    let explicit = live_orders(graph, &unmerged).expect("the plan was compiled with these orders");
    find(graph, &unmerged, &grids, &touches::gather(graph, &unmerged, &grids), &explicit).edges
}
