//! The copies and the checks of one audited frame.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::AtomicBool;

use framewright_core::{Layout, PassId, Resource, ResourceId};

use super::cells::{Cell, Region};
use super::noise::{Noise, Pattern};
use super::pages::{Pages, Slot};
use super::report::{Fault, Unwatched};
use super::timeline::{Declared, Events, Reader, Timeline};
use super::usage::{why_unreadable, why_unwritable};
use crate::bound::BoundPlan;
use crate::declaration::{Binding, Declaration};
use crate::error::Result;
use crate::memory::Objects;

/// The bytes that a frame may spend on copying resources after every single pass. The largest
/// resources are left out, and are copied only around their declared writes.
const CLOSE_WATCH_BYTES: u64 = 256 << 20;
/// Finding a write outside a tile takes a copy of the whole cell. So the tiles of those largest
/// resources take turns, this many in a frame.
const TILES_PER_TURN: usize = 4;

/// A copy between a cell and the host's memory.
pub(super) struct Transfer {
    /// The index in [`Script::cells`].
    pub cell: usize,
    pub region: Region,
    pub slot: Slot,
    /// The layout in which the audit finds and leaves an image.
    pub layout: Layout,
}

/// The transfers around one pass, in the order in which they are recorded.
#[derive(Default)]
pub(super) struct Around {
    pub copies_before: Vec<Transfer>,
    pub noise: Vec<Transfer>,
    pub copies_after: Vec<Transfer>,
}

/// Two copies of a cell must be equal.
pub(super) struct ChangeCheck {
    pub cell: usize,
    /// The positions of the passes between them.
    pub passes: Range<usize>,
    pub before: Slot,
    pub after: Slot,
    pub except: Option<Region>,
    pub fault: Fault,
}

/// No noise may be left in a region of a cell. Both slots hold just that region.
pub(super) struct NoiseCheck {
    pub cell: usize,
    pub position: usize,
    pub region: Region,
    pub pattern: Pattern,
    pub noise: Slot,
    pub after: Slot,
    pub reader: Reader,
}

#[derive(Default)]
pub(crate) struct Script {
    pub(super) cells: Vec<Cell>,
    /// By [`PassId`].
    pub(super) around: Vec<Around>,
    pub(super) change_checks: Vec<ChangeCheck>,
    pub(super) noise_checks: Vec<NoiseCheck>,
    pub(super) pages: Pages,
    /// By position.
    pub(super) passes: Vec<(PassId, String)>,
    /// By [`ResourceId`].
    pub(super) resource_names: Vec<String>,
    pub(super) unwatched: Vec<Unwatched>,
    /// Counts the earlier scripts that left some tiles for later.
    pub(super) turn: usize,
    pub(super) leaves_tiles: bool,
    /// Some of its copies were not recorded. Any of the threads that record may set this.
    pub(super) has_gaps: AtomicBool,
}

/// How often a resource is copied while no pass may write it.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    AfterEachPass,
    AroundWrites,
}

/// The last copy of a cell, and the position of the first pass after it.
#[derive(Clone, Copy)]
struct Baseline {
    slot: Slot,
    since: usize,
}

/// What the cells of one resource have in common.
struct Subject {
    watch: Watch,
    /// The positions of the passes that declare any of it.
    users: Vec<usize>,
    object: Resource,
}

impl Script {
    /// The resources named in `changed` are copied after each pass, whatever that takes.
    pub(super) fn new(
        declaration: &Declaration,
        bound: &BoundPlan,
        changed: &BTreeSet<String>,
        turn: usize,
    ) -> Self {
        let plan = &*bound.plan;
        let (graph, events) = (&declaration.graph, Events::new(declaration, plan));
        let mut script = Self {
            around: graph.pass_ids().map(|_| Around::default()).collect(),
            passes: plan.order().map(|pass| (pass, graph.pass_name(pass).into())).collect(),
            resource_names: graph.resource_ids().map(|id| graph.resource_name(id).into()).collect(),
            turn,
            ..Self::default()
        };
        let mut ids: Vec<_> = graph.resource_ids().collect();
        // A persistent resource has its object even if no live pass declares it.
        ids.retain(|&id| {
            plan.resources[id.index()].steps.is_some()
                || matches!(declaration.binding(id), Some(Binding::Persistent(_)))
        });
        ids.sort_by_key(|&id| graph.resource(id).nominal_bytes());
        let mut spent = 0u64;
        for id in ids {
            // An upload may have fewer bytes than its plan allows for.
            let size = bound.objects[id.index()].size;
            let object = Resource { size, ..plan.resources[id.index()].object };
            if let Some(why) = why_unreadable(&object) {
                script.note_unwatched(id, why);
                continue;
            }
            let cost = object.nominal_bytes().saturating_mul(script.passes.len() as u64);
            spent = spent.saturating_add(cost);
            let is_close = spent <= CLOSE_WATCH_BYTES || changed.contains(graph.resource_name(id));
            let subject = Subject {
                watch: if is_close { Watch::AfterEachPass } else { Watch::AroundWrites },
                users: events.uses_of(id).map(|(position, _)| position).collect(),
                object,
            };
            for cell in events.cells_of(id, &object) {
                script.follow(&subject, &events.timeline(cell));
            }
        }
        script
    }

    fn note_unwatched(&mut self, id: ResourceId, why: &'static str) {
        let unwatched = Unwatched { resource: self.resource_names[id.index()].clone(), why };
        let mut own =
            self.unwatched.iter().rev().take_while(|old| old.resource == unwatched.resource);
        if !own.any(|old| old.why == why) {
            self.unwatched.push(unwatched);
        }
    }

    /// Adds a cell, with its copies and checks. Those of the methods below are of this last cell.
    fn follow(&mut self, subject: &Subject, timeline: &Timeline) {
        self.cells.push(timeline.cell.clone());
        let tiles = self.tiles_to_check(subject, timeline);
        let mut baseline = None;
        for position in timeline.window.clone() {
            let stay = &timeline.stays[position];
            let held = baseline.take().filter(|_| !stay.is_renewed);
            if timeline.is_guarded(position) {
                baseline = Some(self.guard(subject, timeline, position, held));
            } else if let Declared::Write(write) = stay.declared
                && timeline.is_reachable(position)
            {
                let region = write.region_in(&timeline.cell);
                if tiles.binary_search(&position).is_ok() {
                    baseline = Some(self.check_outside(timeline, position, &region, held));
                }
                if write.is_full {
                    let after = self.check_full(subject, timeline, position, region);
                    baseline = baseline.or(after);
                }
            }
        }
    }

    /// The positions of the passes that are held to their areas in this frame.
    fn tiles_to_check(&mut self, subject: &Subject, timeline: &Timeline) -> Vec<usize> {
        let tiles: Vec<_> = timeline.window.clone().filter(|&at| timeline.is_tile(at)).collect();
        if subject.watch == Watch::AfterEachPass || tiles.len() <= TILES_PER_TURN {
            return tiles;
        }
        let why = "it is large, so a frame checks only four of its areas for writes outside them";
        self.note_unwatched(timeline.cell.resource, why);
        self.leaves_tiles = true;
        let turns: Vec<_> = tiles.chunks(TILES_PER_TURN).collect();
        turns[self.turn % turns.len()].to_vec()
    }

    /// Sees to it that a pass changes nothing of the cell.
    fn guard(
        &mut self,
        subject: &Subject,
        timeline: &Timeline,
        position: usize,
        held: Option<Baseline>,
    ) -> Baseline {
        let before = held.unwrap_or_else(|| self.copy_before(timeline, position));
        let next = position + 1;
        let stays_guarded = timeline.is_guarded(next) && !timeline.stays[next].is_renewed;
        if subject.watch == Watch::AroundWrites && stays_guarded {
            return before;
        }
        let fault = if before.since < position {
            Fault::ChangedByOneOf
        } else if timeline.stays[position].declared == Declared::Read {
            Fault::ChangedRead
        } else if subject.users.contains(&position) {
            Fault::OutsidePart
        } else {
            Fault::Undeclared
        };
        let after = self.copy_after(timeline, position);
        self.change_checks.push(ChangeCheck {
            cell: self.cells.len() - 1,
            passes: before.since..next,
            before: before.slot,
            after: after.slot,
            except: None,
            fault,
        });
        after
    }

    /// Sees to it that a pass changes nothing of the cell outside `region`.
    fn check_outside(
        &mut self,
        timeline: &Timeline,
        position: usize,
        region: &Region,
        held: Option<Baseline>,
    ) -> Baseline {
        let before = held.unwrap_or_else(|| self.copy_before(timeline, position));
        let after = self.copy_after(timeline, position);
        self.change_checks.push(ChangeCheck {
            cell: self.cells.len() - 1,
            passes: position..position + 1,
            before: before.slot,
            after: after.slot,
            except: Some(region.clone()),
            fault: Fault::OutsideArea,
        });
        after
    }

    /// Sees to it that a pass writes all of `region`, if that may be read. Gives the copy after the
    /// pass, if it takes one of the whole cell.
    fn check_full(
        &mut self,
        subject: &Subject,
        timeline: &Timeline,
        position: usize,
        region: Region,
    ) -> Option<Baseline> {
        let (cell, stay) = (&timeline.cell, &timeline.stays[position]);
        let reader = timeline.reader_after(position).filter(|_| region.units() > 0)?;
        if let Some(why) = why_unwritable(&subject.object) {
            self.note_unwatched(cell.resource, why);
            return None;
        }
        let noise = self.transfer(region.clone(), stay.layout_before);
        let after = self.transfer(region.clone(), stay.layout_after);
        let baseline =
            (region == cell.whole()).then_some(Baseline { slot: after.slot, since: position + 1 });
        self.noise_checks.push(NoiseCheck {
            cell: self.cells.len() - 1,
            position,
            region,
            pattern: Pattern::of(cell, &subject.object),
            noise: noise.slot,
            after: after.slot,
            reader,
        });
        self.around_mut(position).noise.push(noise);
        self.around_mut(position).copies_after.push(after);
        baseline
    }

    fn copy_before(&mut self, timeline: &Timeline, position: usize) -> Baseline {
        let transfer = self.transfer(timeline.cell.whole(), timeline.stays[position].layout_before);
        let baseline = Baseline { slot: transfer.slot, since: position };
        self.around_mut(position).copies_before.push(transfer);
        baseline
    }

    fn copy_after(&mut self, timeline: &Timeline, position: usize) -> Baseline {
        let transfer = self.transfer(timeline.cell.whole(), timeline.stays[position].layout_after);
        let baseline = Baseline { slot: transfer.slot, since: position + 1 };
        self.around_mut(position).copies_after.push(transfer);
        baseline
    }

    fn transfer(&mut self, region: Region, layout: Layout) -> Transfer {
        let cell = self.cells.len() - 1;
        // The offset of an image's copy is a multiple of its block's size, and for depth of 4.
        let alignment = 4 * self.cells[cell].stride;
        let slot = self.pages.reserve(self.cells[cell].bytes_of(&region), alignment);
        Transfer { cell, region, slot, layout }
    }

    fn around_mut(&mut self, position: usize) -> &mut Around {
        &mut self.around[self.passes[position].0.index()]
    }

    /// Fills in the noise, once the pages exist.
    pub(super) fn make_noise(&self, objects: &mut Objects, noise: &mut Noise) -> Result<()> {
        for check in &self.noise_checks {
            noise.fill(self.pages.bytes_mut(objects, check.noise)?, check.pattern);
        }
        Ok(())
    }
}
