//! Numbers that can be added to by range, and give their greatest, in logarithmic time.

use std::ops::Range;

/// A binary tree over the differences between neighbouring numbers. A number is the sum of the
/// differences up to it, so the greatest number is the greatest sum of a prefix.
pub(super) struct MaxTree {
    /// The root is at 1, the children of `n` at `2n` and `2n + 1`, and the leaves in the second
    /// half.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    sum: i64,
    greatest_prefix: i64,
}

impl MaxTree {
    /// So many zeros.
    pub fn new(length: usize) -> Self {
        Self { nodes: vec![Node::default(); (length + 1).next_power_of_two() * 2] }
    }

    pub fn add(&mut self, range: Range<usize>, amount: i64) {
        if !range.is_empty() {
            self.add_from(range.start, amount);
            self.add_from(range.end, -amount);
        }
    }

    fn add_from(&mut self, index: usize, amount: i64) {
        let mut node = self.nodes.len() / 2 + index;
        let sum = self.nodes[node].sum + amount;
        self.nodes[node] = Node { sum, greatest_prefix: sum };
        while node > 1 {
            node /= 2;
            let (left, right) = (self.nodes[2 * node], self.nodes[2 * node + 1]);
            let greatest_prefix = left.greatest_prefix.max(left.sum + right.greatest_prefix);
            self.nodes[node] = Node { sum: left.sum + right.sum, greatest_prefix };
        }
    }

    pub fn max(&self) -> i64 {
        self.nodes[1].greatest_prefix
    }
}
