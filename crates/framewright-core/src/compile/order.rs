//! Finds which live step must precede which.

use super::touches::{Action, Touches};
use crate::plan::{Edge, Hazard, Plan};
use crate::range_map::RangeMap;
use crate::{Graph, Layout, PassId, Queue, ResourceId};

/// An edge between steps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub from: u32,
    pub to: u32,
    pub hazard: Hazard,
    passes: [Option<PassId>; 2],
    resource: Option<ResourceId>,
}

impl Link {
    /// Whether a barrier must lie between the two.
    pub fn separates(&self) -> bool {
        self.hazard != Hazard::Sequence
    }

    pub fn edge(&self) -> Option<Edge> {
        Some(Edge { from: self.passes[0]?, to: self.passes[1]?, hazard: self.hazard, resource: self.resource })
    }
}

pub(super) struct Order {
    /// Sorted by the later step.
    pub links: Vec<Link>,
    /// By resource: two queues may read it at once.
    pub read_at_once: Vec<bool>,
}

/// The explicit orders between live passes, with those that lead through culled ones, sorted by
/// the later pass.
pub(super) fn live_explicit_orders(graph: &Graph, plan: &Plan) -> Vec<[PassId; 2]> {
    let mut declared = graph.structure.orders.clone();
    declared.sort_by_key(|pair| pair[1]);
    let is_live = |pass: PassId| plan.passes[pass.index()].kept.is_some();
    let mut reached_from = vec![None; if declared.is_empty() { 0 } else { graph.passes().len() }];
    let (mut live, mut pending) = (Vec::new(), Vec::new());
    for then in declared.chunk_by(|a, b| a[1] == b[1]).map(|pairs| pairs[0][1]).filter(|&then| is_live(then)) {
        pending.push(then);
        while let Some(pass) = pending.pop() {
            for first in ordered_before(&declared, pass) {
                match reached_from[first.index()].replace(then) {
                    Some(seen) if seen == then => {}
                    _ if is_live(first) => live.push([first, then]),
                    _ => pending.push(first),
                }
            }
        }
    }
    live
}

/// The passes that `orders`, which are sorted by the later pass, put directly before `pass`.
#[inline]
pub(super) fn ordered_before(orders: &[[PassId; 2]], pass: PassId) -> impl Iterator<Item = PassId> {
    let from_pass = &orders[orders.partition_point(|pair| pair[1] < pass)..];
    from_pass.iter().take_while(move |pair| pair[1] == pass).map(|pair| pair[0])
}

/// One step's access to some cells, and the earlier reads of the same contents.
#[derive(Clone, Copy)]
struct Visit {
    step: u32,
    pass: Option<PassId>,
    earlier_read: Option<u32>,
    /// A write that follows this read and all the earlier ones.
    followed_by: Option<u32>,
}

/// Indices of visits.
#[derive(Clone, Copy, Default, PartialEq)]
struct Cell {
    writer: Option<u32>,
    /// A visit that later ones need only keep behind, since it follows all that they must follow.
    leader: Option<u32>,
    last_read: Option<u32>,
    layout: Layout,
    queue: Queue,
    unordered: bool,
}

/// Past this many edges for one access, later accesses are put behind it in place of repeating
/// them. That keeps the number of edges linear, at a small cost in freedom to reorder.
const FAN: usize = 16;

struct Finder {
    /// [`FAN`], or no limit.
    fan: usize,
    visits: Vec<Visit>,
    links: Vec<Link>,
    /// By earlier step: the later step of its last link, and a bit for each hazard between them.
    linked: Vec<(u32, u16)>,
}

impl Finder {
    #[inline]
    fn link(&mut self, from: Option<u32>, to: Visit, hazard: Hazard, resource: Option<ResourceId>) {
        let Some(from) = from.map(|visit| self.visits[visit as usize]) else { return };
        self.link_steps(from.step, to.step, [from.pass, to.pass], hazard, resource);
    }

    #[inline]
    fn link_steps(
        &mut self,
        from: u32,
        to: u32,
        passes: [Option<PassId>; 2],
        hazard: Hazard,
        resource: Option<ResourceId>,
    ) {
        let (last, bit) = (&mut self.linked[from as usize], 1 << hazard as u16);
        let known = if last.0 == to { last.1 } else { 0 };
        *last = (to, known | bit);
        // A step is linked to itself only by an explicit order, which is then a cycle.
        if known & bit == 0 && (from != to || hazard == Hazard::Explicit) {
            self.links.push(Link { from, to, hazard, passes, resource });
        }
    }

    /// Links all reads of `cell` to `to`, and gives their number.
    fn link_reads(&mut self, cell: &Cell, to: Visit, hazard: Hazard, resource: Option<ResourceId>) -> usize {
        let (mut next, mut count) = (cell.last_read, 0);
        while let Some(read) = next.map(|visit| self.visits[visit as usize]) {
            if read.followed_by.is_some() {
                self.link(read.followed_by, to, Hazard::Sequence, resource);
                break;
            }
            self.link(next, to, hazard, resource);
            (next, count) = (read.earlier_read, count + 1);
        }
        count
    }

    #[inline]
    fn push(&mut self, visit: Visit) -> Option<u32> {
        self.visits.push(visit);
        Some(self.visits.len() as u32 - 1)
    }

    #[inline]
    fn write(&mut self, cell: &mut Cell, by: &Accessor) {
        let Accessor { action, visit, resource, .. } = *by;
        let joins = action.unordered && cell.unordered && cell.last_read.is_none() && cell.layout == action.layout;
        if action.keeps && !joins {
            self.link(cell.writer, visit, Hazard::ReadAfterWrite, resource);
        }
        self.link(cell.writer, visit, if joins { Hazard::Sequence } else { Hazard::WriteAfterWrite }, resource);
        if let Some(read) = cell.last_read
            && self.link_reads(cell, visit, Hazard::WriteAfterRead, resource) > self.fan
        {
            self.visits[read as usize].followed_by = by.index;
        }
        *cell = Cell { writer: by.index, unordered: action.unordered, ..by.fresh_cell() };
    }

    /// Says whether another queue reads the cell at the same time.
    #[inline]
    fn read(&mut self, cell: &mut Cell, by: &Accessor) -> bool {
        self.link(cell.writer, by.visit, Hazard::ReadAfterWrite, by.resource);
        let (read_before, same_layout) = (cell.last_read.is_some(), cell.layout == by.action.layout);
        let other_queue = read_before && cell.queue != by.queue;
        let hazard = match () {
            _ if read_before && !same_layout => Some(Hazard::LayoutChange),
            _ if other_queue && by.exclusive => Some(Hazard::Ownership),
            _ => by.gathers.then_some(Hazard::Sequence),
        };
        if let Some(hazard) = hazard {
            self.link_reads(cell, by.visit, hazard, by.resource);
            let writer = cell.writer.filter(|_| !by.gathers);
            *cell = Cell { writer, leader: by.index, last_read: by.index, ..by.fresh_cell() };
        } else if read_before {
            cell.last_read = self.push(Visit { earlier_read: cell.last_read, ..by.visit });
        } else {
            *cell = Cell { writer: cell.writer, last_read: by.index, ..by.fresh_cell() };
        }
        other_queue && same_layout
    }
}

/// One touch, as each of its runs of cells sees it.
struct Accessor<'a> {
    action: &'a Action,
    resource: Option<ResourceId>,
    queue: Queue,
    visit: Visit,
    /// The index of the visit.
    index: Option<u32>,
    /// The resource belongs to one queue family at a time, even for reads.
    exclusive: bool,
    /// It reads so many runs that it becomes their leader.
    gathers: bool,
}

impl Accessor<'_> {
    fn fresh_cell(&self) -> Cell {
        Cell { layout: self.action.layout, queue: self.queue, ..Cell::default() }
    }
}

pub(super) fn find(graph: &Graph, plan: &Plan, touches: &Touches, explicit: &[[PassId; 2]]) -> Order {
    let mut step_of = vec![0; graph.passes().len()];
    for (step, number) in plan.steps.iter().zip(0..) {
        step.passes.iter().for_each(|pass| step_of[pass.index()] = number);
    }
    // Where an explicit order points backwards, an edge too many could make a false cycle.
    let exact = explicit.iter().any(|[first, then]| step_of[first.index()] > step_of[then.index()]);
    let fan = if exact { usize::MAX } else { FAN };

    let mut finder = Finder {
        fan,
        visits: Vec::with_capacity(2 * touches.all.len()),
        links: Vec::with_capacity(touches.all.len()),
        linked: vec![(u32::MAX, 0); plan.steps.len()],
    };
    let mut cells: Vec<_> = graph.resources().iter().map(|r| RangeMap::new(r.cells(), Cell::default())).collect();
    let mut read_at_once = vec![false; cells.len()];
    let mut last_side_effect = None;
    let several_families = plan.abilities.has_several_families();

    for (step, number) in plan.steps.iter().zip(0..) {
        for touch in touches.of(number as usize) {
            let (action, map) = (&touch.action, &mut cells[touch.resource.index()]);
            let resource = graph.resource(touch.resource);
            let visit = Visit { step: number, pass: action.pass, earlier_read: None, followed_by: None };
            let by = Accessor {
                action,
                resource: Some(touch.resource),
                queue: step.queue,
                visit,
                index: finder.push(visit),
                exclusive: several_families && resource.pre_exists() && !resource.traits.concurrent,
                gathers: !action.writes
                    && map.uniform().is_none()
                    && map.within(touch.cells.clone()).nth(fan).is_some(),
            };
            map.update(touch.cells.clone(), |_, cell| {
                finder.link(cell.leader, visit, Hazard::Sequence, by.resource);
                if action.writes {
                    finder.write(cell, &by);
                } else {
                    read_at_once[touch.resource.index()] |= finder.read(cell, &by);
                }
            });
        }
        for &pass in &step.passes {
            for first in ordered_before(explicit, pass) {
                finder.link_steps(step_of[first.index()], number, [Some(first), Some(pass)], Hazard::Explicit, None);
            }
            // Side effects keep their declared order, unless explicit orders are about to change it.
            if graph.passes()[pass.index()].side_effects
                && !exact
                && let Some(first) = last_side_effect.replace(pass)
            {
                finder.link_steps(step_of[first.index()], number, [Some(first), Some(pass)], Hazard::Sequence, None);
            }
        }
    }
    Order { links: finder.links, read_at_once }
}
