//! Finding a plan's live uses by their resource, or by the very part that they name.

use std::ops::Range;

use framewright_core::{Graph, Handle, Plan, ResourceId, UseId};

pub(crate) struct UseIndex {
    /// The live uses, by resource and then in declared order.
    in_order: Vec<UseId>,
    /// The same, by resource, by part, and then in declared order.
    by_part: Vec<UseId>,
    /// By resource: where its uses start in both lists. One more marks the end.
    starts: Vec<u32>,
}

impl UseIndex {
    pub(super) fn new(graph: &Graph, plan: &Plan) -> Self {
        let uses = graph.uses();
        let live = || plan.live().flat_map(|pass| graph.uses_of(pass));
        let mut starts = vec![0; graph.resources().len() + 1];
        for index in live() {
            starts[uses[index].resource.index() + 1] += 1;
        }
        for resource in 1..starts.len() {
            starts[resource] += starts[resource - 1];
        }
        let mut next = starts.clone();
        let mut in_order = vec![UseId(0); starts[starts.len() - 1] as usize];
        for index in live() {
            let place = &mut next[uses[index].resource.index()];
            in_order[*place as usize] = UseId(index as u32);
            *place += 1;
        }
        let mut by_part = in_order.clone();
        for bounds in starts.windows(2) {
            by_part[bounds[0] as usize..bounds[1] as usize]
                .sort_by_key(|id| uses[id.index()].span());
        }
        Self { in_order, by_part, starts }
    }

    fn range_of(&self, id: ResourceId) -> Range<usize> {
        self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize
    }

    /// A resource's uses, in declared order.
    pub fn of(&self, id: ResourceId) -> &[UseId] {
        &self.in_order[self.range_of(id)]
    }

    /// Those `among` the uses that are of the handle's resource: first those that name the handle's
    /// very part, and then all.
    pub fn candidates(
        &self,
        graph: &Graph,
        handle: &Handle,
        among: Range<usize>,
    ) -> impl Iterator<Item = usize> {
        let same_part = &self.by_part[self.range_of(handle.id())];
        let position = |index: usize| {
            let key = |other: &UseId| (graph.uses()[other.index()].span(), other.index());
            same_part.partition_point(|other| key(other) < (handle.span(), index))
        };
        let same_part = &same_part[position(among.start)..position(among.end)];

        let all = &self.in_order[self.range_of(handle.id())];
        let position = |index: usize| all.partition_point(|other| other.index() < index);
        same_part
            .iter()
            .chain(&all[position(among.start)..position(among.end)])
            .map(|id| id.index())
    }
}
