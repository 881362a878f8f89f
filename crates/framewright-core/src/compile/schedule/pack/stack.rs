//! Stacks items from the bottom up.
//!
//! A level rises through the bytes. The items that cross it form a chain in time, with gaps between
//! them. Whenever the level passes the top of one, the gap that opens is filled with the most
//! urgent chain of items that fits into it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Item, live_bytes};
use crate::compile::lists::sort_indices;
use crate::compile::scratch::Scratch;
use crate::limits;

/// Effort is counted in items looked at, and keeps the time linear. Beyond this much, each item
/// pays for some more.
const FREE_EFFORT: usize = 65_536;
/// What an item pays towards all rounds, and towards the first if that needs more. It may be the
/// only one, and the sweep can be far off.
const EFFORT_AN_ITEM: usize = 96;
const FIRST_EFFORT_AN_ITEM: usize = 1024;

/// The sum of all urgencies fits 64 bits.
const MOST_URGENT: u64 = u64::MAX / limits::RESOURCES as u64 / 2;

/// An item, among all in the order of their ends. The first and the last node stand for the start
/// and the end of time.
#[derive(Clone, Copy, Default)]
struct Node {
    item: u32,
    /// How many nodes end before this one starts.
    follows: u32,
    urgency: u64,
    /// Its neighbours in the chain, while it crosses the level.
    left: u32,
    right: u32,
}

/// A chain of nodes that fits a gap.
#[derive(Clone, Copy, Default)]
struct Chain {
    last: u32,
    /// The chain that it continues.
    rest: u32,
    urgency: u64,
}

/// The gap to the right of the node `left`. No node before `first` fits it.
#[derive(Clone, Copy)]
struct Gap {
    left: u32,
    first: u32,
}

pub(super) struct Stacker<'a, A> {
    items: &'a [Item],
    apart: A,
    /// Every item has settled when its span ends.
    one_queue: bool,
    limit: u64,
    nodes: Vec<Node>,
    /// A bit for each node that is not placed yet.
    waiting: Vec<u64>,
    /// For the gap in hand: the empty chain, and then each that is more urgent than all that end
    /// earlier.
    chains: Vec<Chain>,
    /// The tops of the nodes that cross the level.
    tops: BinaryHeap<Reverse<(u64, u32)>>,
    gaps: Vec<Gap>,
    effort: usize,
    effort_of_last_round: usize,
    random: fastrand::Rng,
}

impl<'a, A: Fn(usize, usize) -> bool> Stacker<'a, A> {
    pub fn new(
        scratch: Scratch<'_>,
        items: &'a [Item],
        times: usize,
        apart: A,
        limit: u64,
    ) -> Self {
        let by_end = sort_indices(scratch, items.iter().map(|item| item.span.end), times);
        // By time: how many nodes have ended, with the one for the start of time.
        let ended = scratch.filled(times, 0);
        for item in items {
            ended[item.span.end as usize] += 1;
        }
        let mut total = 1;
        for count in &mut *ended {
            total += *count;
            *count = total;
        }
        let crowding = crowding(scratch, items, times);
        let mut nodes = Vec::with_capacity(items.len() + 2);
        nodes.push(Node::default());
        for &index in by_end {
            let Item { size, span, .. } = &items[index as usize];
            // Of two chains that cover the same times, that with fewer and larger items leaves less
            // waste.
            let bulk = (*size as f64 * f64::from(span.end - span.start)).sqrt().sqrt();
            let urgency = bulk * (crowding[span.end as usize] - crowding[span.start as usize]);
            nodes.push(Node {
                item: index,
                follows: ended[span.start as usize],
                urgency: MOST_URGENT.min((urgency * 1e3) as u64 + 4),
                left: 0,
                right: 0,
            });
        }
        nodes.push(Node { follows: items.len() as u32 + 1, ..Node::default() });
        Self {
            items,
            apart,
            one_queue: items.iter().all(|item| item.settled == item.span.end),
            limit,
            nodes,
            waiting: vec![0; (items.len() + 2).div_ceil(64)],
            chains: Vec::new(),
            tops: BinaryHeap::with_capacity(items.len()),
            gaps: Vec::new(),
            effort: 0,
            effort_of_last_round: 0,
            random: fastrand::Rng::with_seed(0),
        }
    }

    /// Places every item and gives the bytes that they take, unless the effort runs out.
    pub fn stack(&mut self, offsets: &mut [u64]) -> Option<u64> {
        let effort_before = self.effort;
        if effort_before + self.effort_of_last_round
            > FREE_EFFORT + EFFORT_AN_ITEM * self.items.len()
        {
            return None;
        }
        self.join(0, self.nodes.len() as u32 - 1);
        self.waiting.fill(u64::MAX);
        self.gaps.push(Gap { left: 0, first: 1 });
        let mut level = 0;
        loop {
            while let Some(gap) = self.gaps.pop() {
                self.fill(gap, level, offsets)?;
            }
            let Some(&Reverse((next, _))) = self.tops.peek() else {
                self.effort_of_last_round = self.effort - effort_before;
                return Some(level);
            };
            level = next;
            // They come from left to right, so each gap's left end stays in the chain.
            while let Some(&Reverse((top, node))) = self.tops.peek()
                && top == level
            {
                self.tops.pop();
                let Node { left, right, follows, .. } = self.nodes[node as usize];
                self.join(left, right);
                // What ends before this node starts had its chance.
                if self.gaps.last().is_none_or(|gap| gap.left != left) {
                    let first = if self.one_queue { follows } else { left + 1 };
                    self.gaps.push(Gap { left, first });
                }
            }
        }
    }

    /// Makes two nodes neighbours in the chain that crosses the level.
    #[inline]
    fn join(&mut self, left: u32, right: u32) {
        self.nodes[left as usize].right = right;
        self.nodes[right as usize].left = left;
    }

    /// Chance keeps the same few items from taking turns for ever.
    pub fn favour_those_above(&mut self, aim: u64, offsets: &[u64]) {
        for node in &mut self.nodes[1..=self.items.len()] {
            if offsets[node.item as usize] + self.items[node.item as usize].size > aim {
                let gain = self.random.u64(node.urgency / 4..=node.urgency / 4 * 3);
                node.urgency = MOST_URGENT.min(node.urgency + gain);
            }
        }
    }

    /// Whether two nodes may share bytes, given that the span of the first has ended when the
    /// second starts.
    #[inline]
    fn precedes(&self, early: u32, late: u32) -> bool {
        self.one_queue
            || early == 0
            || late as usize > self.items.len()
            || (self.apart)(
                self.nodes[early as usize].item as usize,
                self.nodes[late as usize].item as usize,
            )
    }

    fn fill(&mut self, gap: Gap, level: u64, offsets: &mut [u64]) -> Option<()> {
        let mut right = self.nodes[gap.left as usize].right;
        let passed_over = self.find_chains(gap, right)?;
        let mut chain = self.chains.len() - 1;
        loop {
            let Chain { last, rest, .. } = self.chains[chain];
            self.join(last, right);
            // There may still be room for a node that could not follow the best chain before it.
            if passed_over {
                self.gaps.push(Gap { left: last, first: last + 1 });
            }
            if chain == 0 {
                return Some(());
            }
            let index = self.nodes[last as usize].item as usize;
            offsets[index] = self.items[index].fit(level, self.limit);
            self.tops.push(Reverse((offsets[index] + self.items[index].size, last)));
            self.waiting[last as usize / 64] &= !(1 << (last % 64));
            right = last;
            chain = rest as usize;
        }
    }

    /// Says whether any node could not follow the most urgent chain that ends before it starts.
    #[inline]
    fn find_chains(&mut self, Gap { left, first }: Gap, right: u32) -> Option<bool> {
        self.chains.clear();
        self.chains.push(Chain { last: left, rest: 0, urgency: 0 });
        let mut first = first as usize;
        let end = self.nodes[right as usize].follows as usize;
        let mut best = 0;
        let mut effort = 0;
        let mut passed_over = false;
        while first < end {
            // The waiting nodes from `first` up to `end`, or to the end of its word.
            let mut bits = self.waiting[first / 64] >> (first % 64)
                & u64::MAX >> 64usize.saturating_sub(end - first);
            while bits != 0 {
                let node = first as u32 + bits.trailing_zeros();
                bits &= bits - 1;
                effort += 1;
                let Node { follows, urgency, .. } = self.nodes[node as usize];
                if follows <= left || !self.precedes(left, node) || !self.precedes(node, right) {
                    continue;
                }
                let mut rest = self.chains.partition_point(|chain| chain.last < follows) - 1;
                while rest > 0 && !self.precedes(self.chains[rest].last, node) {
                    rest -= 1;
                    effort += 1;
                    passed_over = true;
                }
                let urgency = urgency + self.chains[rest].urgency;
                if urgency > best {
                    self.chains.push(Chain { last: node, rest: rest as u32, urgency });
                    best = urgency;
                }
            }
            first = (first / 64 + 1) * 64;
            effort += 1;
        }
        self.effort += effort;
        (self.effort <= FREE_EFFORT + FIRST_EFFORT_AN_ITEM * self.items.len())
            .then_some(passed_over)
    }
}

/// By time: the sum so far of a weight that rises steeply as the live bytes near their peak.
fn crowding(scratch: Scratch<'_>, items: &[Item], times: usize) -> Vec<f64> {
    let (live, peak) =
        live_bytes(scratch, items.iter().map(|item| (item.span.clone(), item.size)), times - 1);
    let square = |x: f64| x * x;
    let mut sums = Vec::with_capacity(live.len());
    let mut sum = 0.0;
    for &bytes in live {
        sums.push(sum);
        sum += square(square(square(bytes as f64 / peak as f64)));
    }
    sums
}
