//! The strands of a growing window: its steps, grouped by the links among them. This is union-find.

use std::cmp::Reverse;

#[derive(Clone, Copy)]
struct Member {
    /// Another member of its strand, or itself if it stands for the strand.
    parent: usize,
    /// Of the whole strand, if it stands for one.
    ns: u64,
    /// Likewise.
    can_move: bool,
}

pub(super) struct Strands {
    first_step: usize,
    members: Vec<Member>,
    /// The time of all strands that can move.
    pub movable_ns: u64,
    pub longest_ns: u64,
}

impl Strands {
    pub fn starting_at(first_step: usize) -> Self {
        Self { first_step, members: Vec::new(), movable_ns: 0, longest_ns: 0 }
    }

    /// Adds the next step, which joins the strands of the steps that it follows.
    pub fn add(&mut self, ns: u64, can_move: bool, follows: &[usize]) {
        let new = self.members.len();
        let mut joined = Member { parent: new, ns, can_move };
        self.members.push(joined);
        for &step in follows {
            let Some(member) = step.checked_sub(self.first_step) else { continue };
            let root = self.root_of(member);
            if root != new {
                let strand = &mut self.members[root];
                strand.parent = new;
                joined.ns += strand.ns;
                joined.can_move &= strand.can_move;
                if strand.can_move {
                    self.movable_ns -= strand.ns;
                }
            }
        }
        self.members[new] = joined;
        self.longest_ns = self.longest_ns.max(joined.ns);
        if joined.can_move {
            self.movable_ns += joined.ns;
        }
    }

    fn root_of(&mut self, mut member: usize) -> usize {
        while self.members[member].parent != member {
            // Halving the path keeps later searches short.
            let grandparent = self.members[self.members[member].parent].parent;
            self.members[member].parent = grandparent;
            member = grandparent;
        }
        member
    }

    /// For each step, whether it moves. Longest first, each strand that can move goes to the queue
    /// that has less so far.
    pub fn split(mut self) -> Vec<bool> {
        let mut movable = Vec::new();
        let (mut staying_ns, mut moved_ns) = (0, 0);
        for (index, &Member { parent, ns, can_move }) in self.members.iter().enumerate() {
            if parent == index && can_move {
                movable.push((ns, index));
            } else if parent == index {
                staying_ns += ns;
            }
        }
        movable.sort_by_key(|&(ns, _)| Reverse(ns));
        let mut is_moved = vec![false; self.members.len()];
        for (ns, root) in movable {
            is_moved[root] = moved_ns < staying_ns;
            if is_moved[root] {
                moved_ns += ns;
            } else {
                staying_ns += ns;
            }
        }
        (0..is_moved.len()).map(|member| is_moved[self.root_of(member)]).collect()
    }
}
