//! Gives each transient a block and an offset.

use super::lifetimes::{self, AcrossQueues, Lifetimes};
use super::pack::{self, Goal, Item};
use crate::plan::{Block, Placement, Plan};
use crate::{Life, ResourceId};

/// Transients that can lie in one kind of memory.
struct Class {
    block: Block,
    members: Vec<ResourceId>,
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
const ROUNDS: usize = 32;
/// With several queues the bound is only a guess, so more rounds would mostly be wasted.
const ROUNDS_ACROSS_QUEUES: usize = 4;

fn classes(plan: &Plan) -> Vec<Class> {
    let (mut shared, mut dedicated) = (Vec::<Class>::new(), Vec::new());
    for (resource, id) in plan.resources.iter().zip((0..).map(ResourceId)) {
        let Some(needs) =
            resource.needs.as_ref().filter(|_| resource.object.life == Life::Transient)
        else {
            continue;
        };
        let lazy = resource.object.traits.lazy;
        let block =
            Block { size: 0, memory_types: needs.memory_types, dedicated: needs.dedicated, lazy };
        let suits = |class: &&mut Class| {
            class.block.lazy == lazy && class.block.memory_types & needs.memory_types != 0
        };
        match shared.iter_mut().find(suits) {
            _ if needs.dedicated => dedicated.push(Class { block, members: vec![id] }),
            None => {
                let mut members = Vec::with_capacity(plan.resources.len() - id.index());
                members.push(id);
                shared.push(Class { block, members });
            }
            Some(class) => {
                class.block.memory_types &= needs.memory_types;
                class.members.push(id);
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
            _ if lifetimes.across_queues.is_empty() => {
                pack_on_one_queue(plan, &items, &lifetimes.segments, stretch)
            }
            _ => pack_across_queues(plan, &class, &items, &lifetimes.across_queues),
        };
        let first_block = plan.blocks.len();
        for ((id, item), offset) in class.members.iter().zip(&items).zip(offsets) {
            let (block, offset) =
                if offset < limit { (0, offset) } else { (offset / limit, offset % limit) };
            let block = first_block + block as usize;
            if block >= plan.blocks.len() {
                plan.blocks.resize(block + 1, class.block);
            }
            plan.blocks[block].size = plan.blocks[block].size.max(offset + item.size);
            let resource = &mut plan.resources[id.index()];
            resource.placement = Some(Placement { block: block as u32, offset, size: item.size });
            plan.stats.unaliased_bytes += lifetimes::heap_bytes(resource).unwrap_or(0);
        }
        let total =
            if class.block.lazy { &mut plan.stats.lazy_bytes } else { &mut plan.stats.heap_bytes };
        *total += plan.blocks[first_block..].iter().map(|block| block.size).sum::<u64>();
    }
}

fn peak_of(plan: &Plan, items: &[Item]) -> u64 {
    pack::peak(
        items.iter().map(|item| (item.span.start..item.settled, item.size)),
        plan.steps.len(),
    )
}

fn goal(plan: &Plan, lower_bound: u64, rounds: usize) -> Goal {
    let (good, acceptable) = (lower_bound + lower_bound / 128, lower_bound + lower_bound / 64);
    Goal { good, acceptable, rounds, block_bytes: plan.abilities.max_block_bytes }
}

fn pack_on_one_queue(plan: &Plan, items: &[Item], segments: &[u32], stretch: Stretch) -> Vec<u64> {
    let segment = |step: u32| segments[step as usize];
    let stretched = |item: &Item| {
        let end = segment(item.span.end - 1) + 1;
        Item { span: segment(item.span.start)..end, settled: end, ..*item }
    };
    let stretched: Vec<_> = items.iter().map(stretched).collect();
    let (peak, stretched_peak) = (peak_of(plan, items), peak_of(plan, &stretched));
    let pack = |items: &[Item], goal| pack::offsets(items, |_, _| true, goal);
    let tight = goal(plan, peak, ROUNDS);
    match stretch {
        Stretch::IfFree if stretched_peak > peak => pack(items, tight),
        Stretch::IfFree => {
            let offsets = pack(&stretched, tight);
            match pack::top(items, &offsets) <= peak + peak / 50 {
                true => offsets,
                false => std::cmp::min_by_key(offsets, pack(items, tight), |offsets| {
                    pack::top(items, offsets)
                }),
            }
        }
        // With room to spare, a few percent are not worth many rounds.
        Stretch::Within(bytes) => {
            let good = bytes.clamp(stretched_peak, stretched_peak + stretched_peak / 32);
            pack(&stretched, Goal { good, acceptable: good, ..tight })
        }
    }
}

fn pack_across_queues(
    plan: &Plan,
    class: &Class,
    items: &[Item],
    lifetimes: &[AcrossQueues],
) -> Vec<u64> {
    // An item that has not settled may still be known to end before some others start.
    let lifetimes: Vec<_> = class.members.iter().map(|id| &lifetimes[id.index()]).collect();
    let apart = |early: usize, late: usize| {
        items[early].settled <= items[late].span.start
            || lifetimes::covers(&lifetimes[late].start, &lifetimes[early].end)
    };
    let bound = peak_of(plan, items).min(plan.stats.peak_live_bytes);
    pack::offsets(items, apart, goal(plan, bound, ROUNDS_ACROSS_QUEUES))
}

fn items_of(plan: &Plan, class: &Class, lifetimes: &Lifetimes) -> Vec<Item> {
    let any_image =
        class.members.iter().any(|member| plan.resources[member.index()].object.is_image());
    let item = |id: &ResourceId| {
        let resource = &plan.resources[id.index()];
        let needs = resource.needs.unwrap_or_default();
        let (mut size, mut alignment) = (needs.size.max(1), needs.alignment.max(1));
        // A buffer takes whole pages, so that no image shares one with it.
        if any_image && !resource.object.is_image() {
            let page = plan.abilities.buffer_image_granularity.max(1);
            (size, alignment) = (
                size.next_multiple_of(page).min(plan.abilities.max_block_bytes),
                alignment.max(page),
            );
        }
        if !plan.options.alias || resource.object.traits.never_alias {
            return Item {
                size,
                alignment,
                span: 0..plan.steps.len() as u32,
                settled: plan.steps.len() as u32,
            };
        }
        let span = resource.steps.clone().unwrap_or(0..1);
        let settled =
            lifetimes.across_queues.get(id.index()).map_or(span.end, |lifetime| lifetime.settled);
        Item { size, alignment, span, settled }
    };
    class.members.iter().map(item).collect()
}
