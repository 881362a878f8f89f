//! Gives each transient a block and an offset.

use super::lifetimes::{self, AcrossQueues};
use super::pack::{self, Goal, Item};
use crate::compile::Input;
use crate::compile::objects::{Object, Objects};
use crate::compile::scratch::{List, Scratch};
use crate::compile::steps::Sequence;
use crate::plan::{Block, Placement};
use crate::{Abilities, Life, ResourceId};

/// Rounds of packing towards a bound that can nearly always be reached.
const ROUNDS: usize = 32;
/// With several queues the bound is only a guess, so more rounds would mostly be wasted.
const ROUNDS_ACROSS_QUEUES: usize = 4;

pub struct Heap<'a> {
    pub blocks: Vec<Block>,
    /// By resource.
    pub placements: &'a mut [Option<Placement>],
    /// Of all blocks that are not lazily allocated.
    pub bytes: u64,
    pub unaliased_bytes: u64,
    pub lazy_bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aliasing {
    On,
    Off,
}

/// Which bytes to spend on keeping hand-offs at barrier points that are there anyway. That takes
/// lifetimes stretched to whole segments, or to whole levels.
#[derive(Clone, Copy)]
pub(super) enum Stretch<'l> {
    /// Only if the heap stays within 2% of the peak of live bytes.
    IfFree,
    /// To these levels, by step, whatever it costs.
    ToLevels { levels: &'l [u32], packing: Packing },
}

#[derive(Clone, Copy)]
pub(super) enum Packing {
    /// There may be room to spare, and then a few percent are not worth many rounds.
    Quick,
    Tight,
}

/// Transients that can lie in one kind of memory.
struct Class<'a> {
    block: Block,
    members: List<'a, ResourceId>,
}

pub(super) struct Placer<'a, 'o> {
    pub scratch: Scratch<'a>,
    pub objects: &'o Objects,
    abilities: &'a Abilities,
    classes: List<'a, Class<'a>>,
    peak_live_bytes: u64,
    unaliased_bytes: u64,
}

impl<'a, 'o> Placer<'a, 'o> {
    pub fn new(input: Input<'a>, objects: &'o Objects, peak_live_bytes: u64) -> Self {
        let Input { abilities, scratch, .. } = input;
        let mut classes = scratch.list::<Class<'_>>(2);
        let mut dedicated = scratch.list(0);
        let mut unaliased_bytes = 0;
        for (id, object) in ResourceId::all().zip(objects) {
            let Some(needs) = object.needs.filter(|_| object.description.life == Life::Transient)
            else {
                continue;
            };
            unaliased_bytes += object.heap_bytes().unwrap_or(0);
            let lazy = object.description.traits.lazy;
            let block = Block {
                size: 0,
                memory_types: needs.memory_types,
                dedicated: needs.dedicated,
                lazy,
            };
            let suits = |class: &&mut Class| {
                class.block.lazy == lazy && class.block.memory_types & needs.memory_types != 0
            };
            if needs.dedicated {
                let mut members = scratch.list(1);
                members.push(id);
                dedicated.push(Class { block, members });
            } else if let Some(class) = classes.iter_mut().find(suits) {
                class.block.memory_types &= needs.memory_types;
                class.members.push(id);
            } else {
                let mut members = scratch.list(objects.len() - id.index());
                members.push(id);
                classes.push(Class { block, members });
            }
        }
        classes.extend(dedicated);
        Self { scratch, objects, abilities, classes, peak_live_bytes, unaliased_bytes }
    }

    pub fn place(&self, sequence: &Sequence, aliasing: Aliasing, stretch: Stretch<'_>) -> Heap<'a> {
        let scratch = self.scratch;
        let mut heap = Heap {
            blocks: Vec::new(),
            placements: scratch.filled(self.objects.len(), None),
            bytes: 0,
            unaliased_bytes: self.unaliased_bytes,
            lazy_bytes: 0,
        };
        let across_queues =
            sequence.has_async_steps().then(|| lifetimes::across_queues(scratch, sequence));
        let mut segments = None;
        for class in &self.classes {
            let items = self.items(class, sequence, aliasing, across_queues);
            let offsets = match (across_queues, stretch) {
                _ if items.len() == 1 => &[0],
                (Some(lifetimes), _) => self.pack_across_queues(class, items, lifetimes),
                (None, Stretch::ToLevels { levels, packing }) => {
                    self.pack_levels(items, levels, packing)
                }
                (None, Stretch::IfFree) => {
                    let segments = segments.get_or_insert_with(|| {
                        lifetimes::segments(scratch, sequence, self.objects)
                    });
                    self.pack_tightly(items, segments)
                }
            };
            self.add_blocks(&mut heap, class, items, offsets);
        }
        heap
    }

    fn items(
        &self,
        class: &Class,
        sequence: &Sequence,
        aliasing: Aliasing,
        across_queues: Option<&[AcrossQueues]>,
    ) -> &'a [Item] {
        let has_images = class.members.iter().any(|&id| self.objects[id].description.is_image());
        let whole_frame = 0..sequence.steps.len() as u32;
        let item_of = |&id: &ResourceId| {
            let Object { description: object, needs } = &self.objects[id];
            let needs = needs.unwrap_or_default();
            let mut item = Item {
                size: needs.size.max(1),
                alignment: needs.alignment.max(1),
                span: whole_frame.clone(),
                settled: whole_frame.end,
            };
            // A buffer and an image that share a page of `bufferImageGranularity` disturb each
            // other, so a buffer takes whole pages.
            if has_images && !object.is_image() {
                let page = self.abilities.buffer_image_granularity.max(1);
                item.size = item.size.next_multiple_of(page).min(self.abilities.max_block_bytes);
                item.alignment = item.alignment.max(page);
            }
            let may_alias = aliasing == Aliasing::On && !object.traits.never_alias;
            if let Some(lifetime) = sequence.lifetimes[id].filter(|_| may_alias) {
                item.span = lifetime.numbers();
                item.settled =
                    across_queues.map_or(item.span.end, |lifetimes| lifetimes[id].settled);
            }
            item
        };
        self.scratch.map(&class.members, item_of)
    }

    /// The packer counts offsets through blocks of the largest size, end to end.
    fn add_blocks(&self, heap: &mut Heap, class: &Class, items: &[Item], offsets: &[u64]) {
        let (first_block, limit) = (heap.blocks.len(), self.abilities.max_block_bytes);
        for ((&id, item), &offset) in class.members.iter().zip(items).zip(offsets) {
            // Dividing is slow, and nearly all heaps are one block.
            let blocks_before = if offset < limit { 0 } else { offset / limit };
            let block = first_block + blocks_before as usize;
            let offset = offset - blocks_before * limit;
            if block >= heap.blocks.len() {
                heap.blocks.resize(block + 1, class.block);
            }
            heap.blocks[block].size = heap.blocks[block].size.max(offset + item.size);
            heap.placements[id] = Some(Placement { block: block as u32, offset, size: item.size });
        }
        let total = if class.block.lazy { &mut heap.lazy_bytes } else { &mut heap.bytes };
        *total += heap.blocks[first_block..].iter().map(|block| block.size).sum::<u64>();
    }

    fn peak_of(&self, items: &[Item]) -> u64 {
        let spans = items.iter().map(|item| (item.span.start..item.settled, item.size));
        pack::peak(self.scratch, spans, pack::times(items))
    }

    fn goal(&self, lower_bound: u64, rounds: usize) -> Goal {
        Goal {
            good: lower_bound + lower_bound / 128,
            acceptable: lower_bound + lower_bound / 64,
            rounds,
            block_bytes: self.abilities.max_block_bytes,
        }
    }

    fn pack_tightly(&self, items: &[Item], segments: &[u32]) -> &'a [u64] {
        let peak = self.peak_of(items);
        let pack = |items: &[Item]| {
            pack::offsets(self.scratch, items, |_, _| true, self.goal(peak, ROUNDS))
        };
        let stretched = stretched(self.scratch, items, segments);
        if self.peak_of(stretched) > peak {
            return pack(items);
        }
        let offsets = pack(stretched);
        if pack::top(items, offsets) <= peak + peak / 50 {
            return offsets;
        }
        std::cmp::min_by_key(offsets, pack(items), |offsets| pack::top(items, offsets))
    }

    fn pack_levels(&self, items: &[Item], levels: &[u32], packing: Packing) -> &'a [u64] {
        let stretched = stretched(self.scratch, items, levels);
        let peak = self.peak_of(stretched);
        let mut goal = self.goal(peak, ROUNDS);
        if let Packing::Quick = packing {
            goal.good = peak + peak / 32;
            goal.acceptable = goal.good;
        }
        pack::offsets(self.scratch, stretched, |_, _| true, goal)
    }

    fn pack_across_queues(
        &self,
        class: &Class,
        items: &[Item],
        lifetimes: &[AcrossQueues],
    ) -> &'a [u64] {
        // An item that has not settled may still be known to end before some others start.
        let lifetimes = self.scratch.map(&class.members, |&id| &lifetimes[id]);
        let are_apart = |early: usize, late: usize| {
            items[early].settled <= items[late].span.start
                || lifetimes[late].start.covers(&lifetimes[early].end)
        };
        let bound = self.peak_of(items).min(self.peak_live_bytes);
        pack::offsets(self.scratch, items, are_apart, self.goal(bound, ROUNDS_ACROSS_QUEUES))
    }
}

/// The items with their times counted in segments or levels, given each step's.
fn stretched<'a>(scratch: Scratch<'a>, items: &[Item], segments: &[u32]) -> &'a [Item] {
    let stretch = |item: &Item| {
        let end = segments[item.span.end as usize - 1] + 1;
        Item { span: segments[item.span.start as usize]..end, settled: end, ..*item }
    };
    scratch.map(items, stretch)
}
