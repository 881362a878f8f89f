//! Gives each transient a block and an offset.

use super::lifetimes::{self, Lifetimes};
use super::pack::{self, Item};
use crate::plan::{Block, Placement, Plan};
use crate::{Life, MemoryNeeds, ResourceId};

/// Transients that can lie in one kind of memory.
struct Class {
    block: Block,
    members: Vec<(ResourceId, MemoryNeeds)>,
}

/// `budget` is how large the heap may grow to keep hand-offs at barrier points that are there anyway.
pub(super) fn in_heap(plan: &mut Plan, lifetimes: &Lifetimes, budget: Option<u64>) {
    let classes = classes(plan);
    let at_points = !lifetimes.segments.is_empty() && plan.options.alias;
    if at_points && budget.is_some() {
        place_classes(plan, &classes, lifetimes, |_, _| true);
        if Some(plan.stats.heap_bytes) <= budget {
            return;
        }
    }
    place_classes(plan, &classes, lifetimes, |coarse, fine| at_points && coarse <= fine);
}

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

/// `prefer_coarse` is given the peaks with lifetimes stretched to barrier points, and without.
fn place_classes(plan: &mut Plan, classes: &[Class], lifetimes: &Lifetimes, prefer_coarse: impl Fn(u64, u64) -> bool) {
    plan.blocks.clear();
    (plan.stats.heap_bytes, plan.stats.unaliased_bytes, plan.stats.lazy_bytes) = (0, 0, 0);
    let (times, limit) = (plan.steps.len(), plan.abilities.max_block_bytes);
    for class in classes {
        let mut items = items_of(plan, class, lifetimes);
        let peak_of = |items: &[Item]| match items {
            [only] => only.size,
            _ => lifetimes::peak(items.iter().map(|item| (item.span.clone(), item.size)), times),
        };
        let mut peak = peak_of(&items);
        if !lifetimes.segments.is_empty() {
            let segment = |step: u32| lifetimes.segments[step as usize];
            let stretch =
                |item: &Item| Item { span: segment(item.span.start)..segment(item.span.end - 1) + 1, ..*item };
            let coarse: Vec<_> = items.iter().map(stretch).collect();
            let coarse_peak = peak_of(&coarse);
            if prefer_coarse(coarse_peak, peak) {
                (items, peak) = (coarse, coarse_peak);
            }
        }
        // Of two items whose spans meet, one may still be known to end before the other starts.
        let apart = |a: usize, b: usize| {
            let [a, b] = [a, b].map(|item| class.members[item].0.index());
            let (Some(early), Some(late)) = (lifetimes.across_queues.get(a), lifetimes.across_queues.get(b)) else {
                return false;
            };
            let [a, b] = [a, b].map(|index| &plan.resources[index]);
            let in_order = a.steps.as_ref().zip(b.steps.as_ref()).is_some_and(|(a, b)| a.end <= b.start);
            let may_alias = plan.options.alias && !a.object.traits.never_alias && !b.object.traits.never_alias;
            may_alias && in_order && lifetimes::covers(&late.start, &early.end)
        };
        let floor = if lifetimes.across_queues.is_empty() { peak } else { peak.min(plan.stats.peak_live_bytes) };
        let offsets = pack::offsets(&items, apart, floor, limit);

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
