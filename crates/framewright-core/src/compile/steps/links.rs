//! Finds which step must precede which.
//!
//! Each run of cells remembers its last write and the reads since. A read follows the write. A
//! write follows the write and all those reads. A read that needs another layout or another owner
//! follows the earlier reads too, and becomes the *leader* that all later accesses stay behind.

use super::explicit::ExplicitOrders;
use super::{Action, Earlier, Step, Touch};
use crate::compile::Input;
use crate::compile::cells::Cells;
use crate::compile::resolve::Uses;
use crate::compile::scratch::List;
use crate::plan::{Hazard, StepId};
use crate::push_made::PushMade;
use crate::{Layout, Queue, ResourceId, index_types};

/// Past this many links for one access, later accesses are put behind it in place of repeating
/// them. That keeps the number of links linear, at a small cost in freedom to reorder.
const FAN: usize = 16;

/// One step must precede another.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: StepId,
    pub to: StepId,
    pub hazard: Hazard,
    /// The first resource on which the two have this hazard.
    pub resource: Option<ResourceId>,
}

impl Link {
    /// Whether a barrier must lie between the two.
    #[inline]
    pub fn separates(&self) -> bool {
        self.hazard != Hazard::Sequence
    }
}

pub(super) struct Found<'a> {
    /// Sorted by the later step.
    pub links: &'a [Link],
    /// By resource: two queues may read it at once.
    pub is_read_at_once: &'a [bool],
}

index_types! {
    /// A place in [`Finder::reads`].
    ReadId,
}

/// A read of some cells, at the head of a list of the reads of the same contents.
#[derive(Clone, Copy)]
struct Read {
    by: StepId,
    earlier: Option<ReadId>,
    /// A write that follows this read and all the earlier ones.
    followed_by: Option<StepId>,
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    writer: Option<StepId>,
    /// A read that later accesses need only keep behind, since it follows all that they must
    /// follow.
    leader: Option<StepId>,
    last_read: Option<ReadId>,
    /// The layout and the queue of the first read since the write, or else of the write.
    layout: Layout,
    queue: Queue,
    /// The write is one that further unordered writes may join.
    unordered: bool,
}

impl Cell {
    fn new(layout: Layout, queue: Queue) -> Self {
        Self { writer: None, leader: None, last_read: None, layout, queue, unordered: false }
    }
}

/// Whether a read becomes its cells' leader.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    IfNeeded,
    /// A read of many runs leads them all, so that they join up and the next is cheap.
    Always,
}

struct Finder<'a> {
    input: Input<'a>,
    /// [`FAN`], or no limit.
    fan: usize,
    /// The step that is being linked.
    step: StepId,
    queue: Queue,
    reads: List<'a, Read>,
    /// By earlier step: the later step of its last link, and a bit for each hazard between the two.
    last_links: &'a mut [(StepId, u16)],
    links: List<'a, Link>,
    is_read_at_once: &'a mut [bool],
}

/// Whether a resource belongs to one of several queue families at a time. An object that the frame
/// creates never must, since it is made concurrent if two queues read it at once.
#[inline]
pub(super) fn has_one_owner(input: Input<'_>, id: ResourceId) -> bool {
    let resource = input.graph.resource(id);
    resource.pre_exists() && !resource.traits.concurrent && input.abilities.has_several_families()
}

pub(super) fn find<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    steps: &[Step],
    explicit: &ExplicitOrders,
) -> Found<'a> {
    let Input { graph, scratch, .. } = input;
    let step_of = scratch.filled(graph.passes().len(), StepId(0));
    if !explicit.is_empty() {
        for (number, step) in StepId::all().zip(steps) {
            for &pass in step.passes {
                step_of[pass] = number;
            }
        }
    }
    // Where an explicit order points backwards, a link too many could make a false cycle.
    let is_final_order = explicit.agree_with(|pass| step_of[pass]);
    let mut finder = Finder {
        input,
        fan: if is_final_order { FAN } else { usize::MAX },
        step: StepId(0),
        queue: Queue::Graphics,
        reads: scratch.list(graph.uses().len()),
        last_links: scratch.filled(steps.len(), (StepId(0), 0)),
        links: scratch.list(graph.uses().len() + graph.uses().len() / 2),
        is_read_at_once: scratch.filled(graph.resources().len(), false),
    };
    let mut cells = Cells::new(&uses.grids, Cell::new(Layout::UNDEFINED, Queue::Graphics));
    let mut last_side_effect = None;
    for (number, step) in StepId::all().zip(steps) {
        finder.step = number;
        finder.queue = step.queue;
        for touch in step.touches {
            match touch.value {
                Some(value) if touch.action.writes => finder.write(&mut cells[value], touch),
                Some(value) => {
                    let cell = &mut cells[value];
                    finder.read(cell, touch, Lead::IfNeeded);
                    cell.last_read = Some(finder.add_read(cell.last_read));
                }
                None => finder.touch_runs(&mut cells, touch),
            }
        }
        for &pass in step.passes {
            for first in explicit.directly_before(pass) {
                finder.link(Some(step_of[first]), Hazard::Explicit, None);
            }
            // Side effects keep their declared order, unless explicit orders are about to change
            // it.
            if graph.passes()[pass].side_effects && is_final_order {
                finder.link(last_side_effect.replace(number), Hazard::Sequence, None);
            }
        }
    }
    Found { links: finder.links.into_bump_slice(), is_read_at_once: finder.is_read_at_once }
}

impl Finder<'_> {
    /// Puts the present step behind `from`, unless it already is for this hazard.
    #[inline(always)]
    fn link(&mut self, from: Option<StepId>, hazard: Hazard, resource: Option<ResourceId>) {
        let Some(from) = from else { return };
        let (to, bit) = (self.step, 1 << hazard as u16);
        let (last_to, last_hazards) = self.last_links[from];
        let known = if last_to == to { last_hazards } else { 0 };
        self.last_links[from] = (to, known | bit);
        // A step is linked to itself only by an explicit order, which is then a cycle.
        if known & bit == 0 && (from != to || hazard == Hazard::Explicit) {
            self.links.push_made(|| Link { from, to, hazard, resource });
        }
    }

    /// Puts the present step behind the reads of a cell, and gives the number that it linked.
    fn link_reads(&mut self, cell: &Cell, hazard: Hazard, resource: ResourceId) -> usize {
        let mut next = cell.last_read;
        let mut count = 0;
        while let Some(read) = next.map(|id| self.reads[id]) {
            if read.followed_by.is_some() {
                self.link(read.followed_by, Hazard::Sequence, Some(resource));
                break;
            }
            self.link(Some(read.by), hazard, Some(resource));
            next = read.earlier;
            count += 1;
        }
        count
    }

    #[inline(always)]
    fn write(&mut self, cell: &mut Cell, &Touch { resource, ref action, .. }: &Touch) {
        self.link(cell.leader, Hazard::Sequence, Some(resource));
        if action.unordered
            && cell.unordered
            && cell.last_read.is_none()
            && cell.layout == action.layout
        {
            self.link(cell.writer, Hazard::Sequence, Some(resource));
        } else {
            // An update has both hazards.
            self.link(cell.writer, action.hazard_after(Earlier::Write), Some(resource));
            self.link(cell.writer, Hazard::WriteAfterWrite, Some(resource));
        }
        if let Some(last_read) = cell.last_read
            && self.link_reads(cell, action.hazard_after(Earlier::Read), resource) > self.fan
        {
            self.reads[last_read].followed_by = Some(self.step);
        }
        *cell = Cell {
            writer: Some(self.step),
            unordered: action.unordered,
            ..Cell::new(action.layout, self.queue)
        };
    }

    #[inline(never)]
    fn touch_runs(&mut self, cells: &mut Cells<'_, Cell>, touch: &Touch) {
        if touch.action.writes {
            return cells.update(touch.resource, touch.cells, |_, cell| self.write(cell, touch));
        }
        let has_many_runs = touch.cells.count() > self.fan as u64
            && cells.within(touch.resource, touch.cells).nth(self.fan).is_some();
        let lead = if has_many_runs { Lead::Always } else { Lead::IfNeeded };
        // The runs that it is the first to read share one list, so that they join up too.
        let alone = self.add_read(None);
        cells.update(touch.resource, touch.cells, |_, cell| {
            self.read(cell, touch, lead);
            let is_first = cell.last_read.is_none();
            cell.last_read = Some(if is_first { alone } else { self.add_read(cell.last_read) });
        });
    }

    /// Does all for a read but add it to the cell's list.
    #[inline(always)]
    fn read(&mut self, cell: &mut Cell, touch: &Touch, lead: Lead) {
        let &Touch { resource, ref action, .. } = touch;
        self.link(cell.leader, Hazard::Sequence, Some(resource));
        self.link(cell.writer, action.hazard_after(Earlier::Write), Some(resource));
        let hazard = self.hazard_with_reads(cell, resource, action);
        let fresh = Cell::new(action.layout, self.queue);
        if hazard.is_some() || lead == Lead::Always {
            self.link_reads(cell, hazard.unwrap_or(Hazard::Sequence), resource);
            let writer = cell.writer.filter(|_| lead == Lead::IfNeeded);
            *cell = Cell { writer, leader: Some(self.step), ..fresh };
        } else if cell.last_read.is_none() {
            *cell = Cell { writer: cell.writer, ..fresh };
        }
    }

    /// Why a read can't run beside the earlier reads of a cell, if it can't.
    #[inline(always)]
    fn hazard_with_reads(
        &mut self,
        cell: &Cell,
        id: ResourceId,
        action: &Action,
    ) -> Option<Hazard> {
        cell.last_read?;
        if cell.layout != action.layout {
            return Some(action.hazard_after(Earlier::Read));
        }
        if cell.queue == self.queue {
            return None;
        }
        self.is_read_at_once[id] = true;
        has_one_owner(self.input, id).then_some(Hazard::Ownership)
    }

    #[inline(always)]
    fn add_read(&mut self, earlier: Option<ReadId>) -> ReadId {
        let by = self.step;
        self.reads.push_made(|| Read { by, earlier, followed_by: None });
        ReadId(self.reads.len() as u32 - 1)
    }
}
