//! Barriers on everything: for explicit orders, and where the options ask for them.

use super::draft::Draft;
use super::lane::GapId;
use super::{Site, Synchronizer};
use crate::compile::steps::{Link, Sequence, Step};
use crate::plan::{Hazard, StepId};
use crate::{PerQueue, Queue, Scope};

pub(super) struct FullBarriers {
    /// The explicit links into the steps that are still to come, the next one last.
    links: Vec<Link>,
    /// By step so far, while any links are left.
    sites: Vec<Site>,
    /// The gap of the last full barrier on each queue.
    last: PerQueue<Option<GapId>>,
}

impl FullBarriers {
    pub fn new(sequence: &Sequence) -> Self {
        let explicit = sequence.links.iter().rev().filter(|link| link.hazard == Hazard::Explicit);
        Self { links: explicit.copied().collect(), sites: Vec::new(), last: PerQueue::default() }
    }

    pub fn note_placed(&mut self, queue: Queue, gap: GapId) {
        self.last[queue] = Some(gap);
    }
}

impl Synchronizer<'_> {
    /// Adds the waits on other queues that a step needs apart from its resources, and gives the
    /// barrier that it needs. Nothing is known of what an explicit order protects, so that barrier
    /// makes every write visible to everything.
    #[inline]
    pub(super) fn order_explicitly(
        &mut self,
        site: Site,
        number: StepId,
        step: &Step,
    ) -> Option<Draft> {
        let (full, always) = (&mut self.full_barriers, self.input.options.full_barriers);
        if full.links.is_empty() && !always {
            return None;
        }
        // The earliest gap in which the barrier may lie, and why it is needed.
        let mut needed = always.then_some((site.before, Hazard::FullBarrier));
        while let Some(link) = full.links.pop_if(|link| link.to == number) {
            let first = full.sites[link.from];
            if first.queue != site.queue {
                self.lanes.wait(site, first.queue, first.after);
            } else if full.last[site.queue] < Some(first.after) {
                needed = needed.max(Some((first.after, Hazard::Explicit)));
            }
        }
        full.sites.push(site);
        if always {
            for other in site.queue.others() {
                let gap = self.lanes.current_gap(other);
                if gap > GapId::FIRST {
                    self.lanes.wait(site, other, gap);
                }
            }
        }
        let (earliest, hazard) = needed?;
        let source = Scope::new(Scope::ALL.stages, Scope::ALL.access.writes());
        Some(Draft {
            earliest,
            is_chained: true,
            after: self.lanes.pass_before(site.queue, earliest),
            before: step.passes.first().copied(),
            ..Draft::global(site, source, Scope::ALL, hazard)
        })
    }
}
