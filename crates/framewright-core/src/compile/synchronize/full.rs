//! Barriers on everything: for explicit orders, and where the options ask for them.

use std::iter::Peekable;
use std::slice::Iter;

use super::draft::Draft;
use super::{Site, Synchronizer};
use crate::compile::order::{Link, Order};
use crate::plan::Hazard;
use crate::{PassId, PerQueue, Scope};

/// The earliest gap in which a full barrier may lie, and why it is needed.
pub(super) type Needed = (u32, Hazard);

pub(super) struct FullBarriers<'a> {
    /// Those into the steps that are still to come.
    links: Peekable<Iter<'a, Link>>,
    /// By step so far.
    sites: Vec<Site>,
    /// The gap of the last one on each queue.
    last: PerQueue<Option<u32>>,
}

impl<'a> FullBarriers<'a> {
    pub fn new(order: &'a Order) -> Self {
        Self { links: order.links.iter().peekable(), sites: Vec::new(), last: PerQueue::default() }
    }

    /// Adds the waits on other queues that the next step needs, and gives the barrier that it
    /// needs.
    #[cold]
    pub fn before(&mut self, sync: &mut Synchronizer, site: Site, step: u32) -> Option<Needed> {
        let always = sync.plan.options.full_barriers;
        let mut needed = always.then_some((site.gap, Hazard::FullBarrier));
        while let Some(link) = self.links.next_if(|link| link.to == step) {
            let first = self.sites[link.from as usize];
            if link.hazard != Hazard::Explicit {
                continue;
            } else if first.queue != site.queue {
                sync.lanes.wait(site, first.queue, first.after);
            } else if self.last[site.queue] < Some(first.after) {
                needed = needed.max(Some((first.after, Hazard::Explicit)));
            }
        }
        if always {
            site.queue.others().for_each(|other| sync.lanes.wait_for_all_so_far(site, other));
        }
        self.sites.push(site);
        needed
    }

    /// Places the step's drafts, from `first_draft` on, together with a full barrier.
    #[cold]
    pub fn settle_with(
        &mut self,
        sync: &mut Synchronizer,
        site: Site,
        first_draft: usize,
        (earliest, hazard): Needed,
        before: Option<PassId>,
    ) {
        let source = Scope::new(Scope::ALL.stages, Scope::ALL.access.writes());
        let mut draft = Draft::new(site, None, source, Scope::ALL, hazard);
        (draft.earliest, draft.bound) = (earliest, true);
        (draft.after, draft.before) = (sync.lanes.pass_before(site.queue, earliest), before);
        sync.lanes.drafts.push(draft);
        self.last[site.queue] = Some(sync.lanes.settle(site, first_draft));
    }
}
