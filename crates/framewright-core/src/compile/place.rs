//! Gives each transient a block and an offset.

use super::lifetimes::{self, AcrossQueues, Lifetimes};
use super::pack::{self, Goal, Item};
use crate::plan::{Block, Placement, Plan};
use crate::{Life, MemoryNeeds, ResourceId};

/// Transients that can lie in one kind of memory.
struct Class {
    block: Block,
    members: Vec<(ResourceId, MemoryNeeds)>,
}

/// Which bytes to spend on keeping hand-offs at barrier points that are there anyway. That takes
/// lifetimes stretched to whole segments.
#[derive(Clone, Copy)]
pub(super) enum Stretch {
    /// Only if the heap stays within 2% of the peak of live bytes.
    IfFree,
    /// Whatever it costs. The heap should fit in this many bytes.
    Within(u64),
}

/// Rounds of packing towards a bound that can nearly always be reached.
const ROUNDS: usize = 48;
/// With several queues the bound is only a guess, so more rounds would mostly be wasted.
const ROUNDS_ACROSS_QUEUES: usize = 12;

fn classes(plan: &Plan) -> Vec<Class> {
    let (mut shared, mut dedicated) = (Vec::<Class>::new(), Vec::new());
    for (resource, id) in plan.resources.iter().zip((0..).map(ResourceId)) {
        let Some(needs) = resource.needs.filter(|_| resource.object.life == Life::Transient) else { continue };
        let lazy = resource.object.traits.lazy;
        let block = Block { size: 0, memory_types: needs.memory_types, dedicated: needs.dedicated, lazy };
        let suits = |class: &&mut Class| class.block.lazy == lazy && class.block.memory_types & needs.memory_types != 0;
        match shared.iter_mut().find(suits) {
            _ if needs.dedicated => dedicated.push(Class { block, members: vec![(id, needs)] }),
            None => shared.push(Class { block, members: vec![(id, needs)] }),
            Some(class) => {
                class.block.memory_types &= needs.memory_types;
                class.members.push((id, needs));
            }
        }
    }
    shared.extend(dedicated);
    shared
}

pub(super) fn in_heap(plan: &mut Plan, lifetimes: &Lifetimes, stretch: Stretch) {
    plan.blocks.clear();
    (plan.stats.heap_bytes, plan.stats.unaliased_bytes, plan.stats.lazy_bytes) = (0, 0, 0);
    let limit = plan.abilities.max_block_bytes;
    for class in classes(plan) {
        let items = items_of(plan, &class, lifetimes);
        let offsets = match items.len() {
            1 => vec![0],
            _ if lifetimes.across_queues.is_empty() => pack_on_one_queue(plan, &items, &lifetimes.segments, stretch),
            _ => pack_across_queues(plan, &class, &items, &lifetimes.across_queues),
        };
        let first_block = plan.blocks.len();
        for ((&(id, needs), item), offset) in class.members.iter().zip(&items).zip(offsets) {
            let (block, offset) = (first_block + (offset / limit) as usize, offset % limit);
            plan.blocks.resize(plan.blocks.len().max(block + 1), class.block);
            plan.blocks[block].size = plan.blocks[block].size.max(offset + item.size);
            plan.resources[id.index()].placement = Some(Placement { block: block as u32, offset, size: item.size });
            plan.stats.unaliased_bytes += if class.block.lazy { 0 } else { needs.size };
        }
        let total = if class.block.lazy { &mut plan.stats.lazy_bytes } else { &mut plan.stats.heap_bytes };
        *total += plan.blocks[first_block..].iter().map(|block| block.size).sum::<u64>();
    }
}

fn peak_of(plan: &Plan, items: &[Item]) -> u64 {
    lifetimes::peak(items.iter().map(|item| (item.span.clone(), item.size)), plan.steps.len())
}

fn goal(plan: &Plan, lower_bound: u64, rounds: usize) -> Goal {
    Goal { bytes: lower_bound + lower_bound / 128, rounds, block_bytes: plan.abilities.max_block_bytes }
}

fn pack_on_one_queue(plan: &Plan, items: &[Item], segments: &[u32], stretch: Stretch) -> Vec<u64> {
    let segment = |step: u32| segments[step as usize];
    let stretched = |item: &Item| Item { span: segment(item.span.start)..segment(item.span.end - 1) + 1, ..*item };
    let stretched: Vec<_> = items.iter().map(stretched).collect();
    let (peak, stretched_peak) = (peak_of(plan, items), peak_of(plan, &stretched));
    let pack = |items: &[Item], goal| pack::offsets(items, |_, _| false, goal);
    let tight = goal(plan, peak, ROUNDS);
    match stretch {
        Stretch::IfFree if stretched_peak > peak => pack(items, tight),
        Stretch::IfFree => {
            let offsets = pack(&stretched, tight);
            match pack::top(items, &offsets) <= peak + peak / 50 {
                true => offsets,
                false => std::cmp::min_by_key(offsets, pack(items, tight), |offsets| pack::top(items, offsets)),
            }
        }
        // With room to spare, a few percent are not worth many rounds.
        Stretch::Within(bytes) => {
            pack(&stretched, Goal { bytes: bytes.clamp(stretched_peak, stretched_peak + stretched_peak / 32), ..tight })
        }
    }
}

fn pack_across_queues(plan: &Plan, class: &Class, items: &[Item], lifetimes: &[AcrossQueues]) -> Vec<u64> {
    // Of two items whose spans meet, one may still be known to end before the other starts.
    let apart = |early: usize, late: usize| {
        let [early, late] = [early, late].map(|item| class.members[item].0.index());
        let [a, b] = [early, late].map(|index| &plan.resources[index]);
        lifetimes::covers(&lifetimes[late].start, &lifetimes[early].end)
            && a.steps.as_ref().zip(b.steps.as_ref()).is_some_and(|(a, b)| a.end <= b.start)
            && plan.options.alias
            && !(a.object.traits.never_alias || b.object.traits.never_alias)
    };
    let bound = peak_of(plan, items).min(plan.stats.peak_live_bytes);
    pack::offsets(items, apart, goal(plan, bound, ROUNDS_ACROSS_QUEUES))
}

fn items_of(plan: &Plan, class: &Class, lifetimes: &Lifetimes) -> Vec<Item> {
    let any_image = class.members.iter().any(|member| plan.resources[member.0.index()].object.is_image());
    let item = |&(id, needs): &(ResourceId, MemoryNeeds)| {
        let resource = &plan.resources[id.index()];
        // A buffer takes whole pages, so that no image shares one with it.
        let page =
            if any_image && !resource.object.is_image() { plan.abilities.buffer_image_granularity.max(1) } else { 1 };
        let mut span = resource.steps.clone().unwrap_or(0..1);
        if let Some(lifetime) = lifetimes.across_queues.get(id.index()) {
            span.end = lifetime.settled;
        }
        if !plan.options.alias || resource.object.traits.never_alias {
            span = 0..plan.steps.len() as u32;
        }
        Item { size: needs.size.max(1).next_multiple_of(page), alignment: needs.alignment.max(page), span }
    };
    class.members.iter().map(item).collect()
}
