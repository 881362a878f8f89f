//! What an action on a run of cells needs, and the state that it leaves.
//!
//! Vulkan's rules, in short. A read after a write needs the write made available, and then visible
//! to the read's stage and access. A write after a write needs the same. A write after reads needs
//! only to wait for their stages. A layout transition is a write. Between queues, a semaphore does
//! all of that but the transition; contents of an exclusive object must also be released and
//! acquired.

use super::draft::{Call, Draft, DraftId};
use super::lane::GapId;
use super::track::{ALL_READS, Last, Source, Track};
use super::{Site, Subject, Synchronizer};
use crate::compile::steps::{Action, Earlier};
use crate::plan::Hazard;
use crate::{Accesses, Layout, Queue, ResourceId, Scope, Stages};

/// What an exclusive action has to wait for.
pub(super) struct Precedent {
    /// The accesses on its own queue that no semaphore has covered; `NONE` if there are none.
    pub source: Scope,
    /// The gap after those.
    gap: GapId,
    /// Some earlier accesses are covered by a semaphore.
    is_behind_wait: bool,
}

impl Synchronizer<'_> {
    /// Whether one queue family at a time owns the resource.
    #[inline]
    pub(super) fn is_exclusive(&self, id: ResourceId) -> bool {
        self.has_several_families && !self.objects[id].description.traits.concurrent
    }

    /// Drafts what the action needs, and updates the track. An action is *exclusive* if it writes,
    /// or changes the layout or the owner, so that no other access may run beside it.
    #[inline(always)]
    pub(super) fn act(&mut self, subject: &Subject, track: &mut Track, action: &Action) {
        let acquire = match track.outside_family {
            Some(_) => self.acquire_from_outside(subject, track, action),
            None => None,
        };
        // The first use of heap bytes is exclusive even if it only reads a buffer.
        let has_layout = track.layout == action.layout && !track.inherited;
        let is_home = track.home == subject.site.queue;
        if has_layout && !action.writes && (is_home || !self.is_exclusive(subject.id)) {
            self.read(subject, track, action);
        } else if has_layout && action.unordered && track.unordered && is_home {
            self.join_write(subject.site, track, action);
        } else if has_layout && acquire.is_some() {
            // The acquire is all the barrier that the action needs.
            self.leave_state(subject.site, track, action, acquire);
        } else {
            let barrier = self.take_exclusively(subject, track, action, None);
            if let (Some(barrier), Some(_)) = (barrier, acquire) {
                self.lanes.drafts[barrier].is_chained = true;
            }
            self.leave_state(subject.site, track, action, barrier);
        }
        track.touched = true;
    }

    /// A read in the present layout, beside any others.
    #[inline(always)]
    pub(super) fn read(&mut self, subject: &Subject, track: &mut Track, action: &Action) {
        let Site { queue, after, .. } = subject.site;
        match track.source {
            _ if track.visible_on.contains(queue) => {}
            // The barrier after the write serves this read too, once it names it.
            Source::Barrier(barrier) if track.home == queue => {
                self.lanes.drafts[barrier].destination |= action.scope
            }
            _ => self.follow_source(subject, track, action),
        }
        track.unordered = false;
        track.last[queue].add(Last { stages: action.scope.stages, gap: after });
    }

    /// Puts a read behind the source, where widening a barrier can't do that.
    #[inline(never)]
    fn follow_source(&mut self, subject: &Subject, track: &mut Track, action: &Action) {
        let queue = subject.site.queue;
        match track.source {
            Source::Idle => {}
            // The source is on another queue, and a semaphore makes its writes visible here.
            Source::Write { gap, .. } | Source::Seen { gap, .. } if track.home != queue => {
                self.lanes.wait(subject.site, track.home, gap);
            }
            Source::Barrier(barrier) => {
                let gap = self.lanes.signal_after(barrier);
                self.lanes.wait(subject.site, track.home, gap);
            }
            Source::Seen { scope, .. } if scope.includes(action.scope) => {}
            // The write is available, so a chain from the stages that see it makes it visible here.
            // Masks act as a product, so the new one must hold the old for the state to stay one
            // scope.
            Source::Seen { scope, gap } => {
                let widened = Action { scope: scope | action.scope, ..*action };
                track.source =
                    self.make_visible(subject, Scope::execution(scope.stages), &widened, gap);
            }
            Source::Write { gap, .. } => {
                let write = Scope::new(track.last[queue].stages, track.unflushed);
                track.source = if self.lanes.has_waited(queue, queue, gap) {
                    Source::Seen { scope: ALL_READS, gap }
                } else {
                    self.make_visible(subject, write, action, gap)
                };
                // A later write waits for the reads, and through them for this write.
                track.unflushed = Accesses::empty();
                track.last[queue].stages = Stages::empty();
            }
        }
    }

    /// Drafts the barrier of a read after a write, which lies before the gap `earliest`.
    fn make_visible(
        &mut self,
        subject: &Subject,
        source: Scope,
        action: &Action,
        earliest: GapId,
    ) -> Source {
        let draft = Draft {
            earliest,
            after: self.lanes.pass_before(subject.site.queue, earliest),
            ..Draft::new(subject, source, action, [action.layout; 2], Hazard::ReadAfterWrite)
        };
        Source::Barrier(self.lanes.push(draft))
    }

    /// After a read at `site`, gives up widening the barrier before it, so that cells which differ
    /// only in that barrier become one run.
    pub(super) fn stop_widening(&self, site: Site, track: &mut Track) {
        let scope = match track.source {
            _ if track.home != site.queue => return,
            Source::Barrier(barrier) => self.lanes.drafts[barrier].destination,
            Source::Seen { scope, .. } => scope,
            Source::Idle | Source::Write { .. } => return,
        };
        track.source = Source::Seen { scope, gap: site.after };
    }

    /// An unordered write beside the last one. It must still follow all that that one followed.
    fn join_write(&mut self, site: Site, track: &mut Track, action: &Action) {
        if let Source::Write { gap, opener } = &mut track.source {
            *gap = site.after;
            if let Some(opener) = *opener {
                self.lanes.drafts[opener].destination |= action.scope;
            }
        }
        track.unflushed |= action.scope.access.writes();
        track.last[site.queue].add(Last { stages: action.scope.stages, gap: site.after });
    }

    /// Puts the action behind every earlier access, in its layout and on its queue. Gives the
    /// barrier that does so, if one is needed. A `forced` hazard always gets one.
    #[inline]
    pub(super) fn take_exclusively(
        &mut self,
        subject: &Subject,
        track: &Track,
        action: &Action,
        forced: Option<Hazard>,
    ) -> Option<DraftId> {
        let (queue, abilities) = (subject.site.queue, self.input.abilities);
        let keeps = action.keeps && track.defined;
        let is_away = track.home != queue;
        let families = || [abilities.family(track.home), abilities.family(queue)];
        let changes_family =
            is_away && families()[0] != families()[1] && self.is_exclusive(subject.id);
        // Dead contents start from UNDEFINED, which spares the driver converting them. It is also
        // how another family may take them without a transfer.
        let has_layout = track.layout == action.layout && !changes_family;
        let layouts =
            [if keeps || has_layout { track.layout } else { Layout::UNDEFINED }, action.layout];
        let transitions = layouts[0] != layouts[1];
        if keeps && changes_family {
            return Some(self.transfer_ownership(subject, track, action, layouts, families()));
        }
        // A transition for a reader on another queue is best done at home, where it holds up
        // nothing.
        let is_only_at_home = || !track.is_used_off(track.home) && !self.is_exclusive(subject.id);
        if is_away
            && keeps
            && transitions
            && !action.writes
            && is_only_at_home()
            && forced.is_none()
        {
            let tail = self.hand_over(subject, track, action, layouts, Hazard::LayoutChange);
            return Some(self.lanes.push(tail));
        }

        let precedent = self.wait_for_other_queues(subject.site, track);
        let hazard =
            self.hazard_of(subject.id, track, &Action { keeps, ..*action }, precedent.source);
        // The backend fills in a heap entry's source, so that barrier is needed whatever this frame
        // did.
        if precedent.source == Scope::NONE
            && !transitions
            && hazard != Hazard::HeapEntry
            && forced.is_none()
        {
            return None;
        }
        // The destination names the action's accesses even after reads alone: the write before
        // those reads was made visible to them, and not to this.
        let mut draft = Draft {
            earliest: precedent.gap,
            after: self.lanes.pass_before(queue, precedent.gap),
            ..Draft::new(subject, precedent.source, action, layouts, forced.unwrap_or(hazard))
        };
        if precedent.is_behind_wait {
            draft.is_chained = true;
            draft.earliest = draft.earliest.max(self.lanes.last_wait(queue));
            // A barrier follows a semaphore wait only through a stage that both name.
            if precedent.source == Scope::NONE {
                draft.source.stages = chained(action.scope.stages);
            }
        }
        if track.inherited {
            self.complete_hand_off(subject, &precedent, &mut draft);
        }
        Some(self.lanes.push(draft))
    }

    /// Waits for the last accesses on other queues, and gives what is left for a barrier.
    #[inline(always)]
    fn wait_for_other_queues(&mut self, site: Site, track: &Track) -> Precedent {
        let mut precedent =
            Precedent { source: Scope::NONE, gap: GapId::FIRST, is_behind_wait: false };
        for other in Queue::ALL {
            if other != site.queue && track.is_used_on(other) {
                self.lanes.wait(site, other, track.last[other].gap);
                precedent.is_behind_wait = true;
            }
        }
        let own = track.last[site.queue];
        if !track.is_used_on(site.queue) {
            return precedent;
        }
        if self.lanes.has_waited(site.queue, site.queue, own.gap) {
            precedent.is_behind_wait = true;
        } else {
            let unflushed =
                if track.home == site.queue { track.unflushed } else { Accesses::empty() };
            precedent.source = Scope::new(own.stages, unflushed);
            precedent.gap = own.gap;
        }
        precedent
    }

    /// Why an exclusive action needs a barrier from `source`.
    #[inline(always)]
    fn hazard_of(&self, id: ResourceId, track: &Track, action: &Action, source: Scope) -> Hazard {
        if track.inherited {
            self.occupancy.hazard_of(id)
        } else if !track.defined && (source == Scope::NONE || !track.touched) {
            Hazard::FirstUse
        } else if source == Scope::NONE {
            Hazard::LayoutChange
        } else if source.access.is_empty() {
            action.hazard_after(Earlier::Read)
        } else {
            action.hazard_after(Earlier::Write)
        }
    }

    /// Waits for the home queue's last access, and gives a barrier straight after that, before the
    /// signal. So nothing later there holds this queue up. The semaphore is its destination.
    #[cold]
    fn hand_over(
        &mut self,
        subject: &Subject,
        track: &Track,
        action: &Action,
        layouts: [Layout; 2],
        hazard: Hazard,
    ) -> Draft {
        let Last { stages, gap } = track.last[track.home];
        self.lanes.wait(subject.site, track.home, gap);
        Draft {
            queue: track.home,
            earliest: gap,
            gap,
            call: Call::Tail,
            destination: Scope::NONE,
            after: self.lanes.pass_before(track.home, gap),
            ..Draft::new(subject, Scope::new(stages, track.unflushed), action, layouts, hazard)
        }
    }

    /// A release at home and an acquire here. Vulkan wants the two to name the same families, range
    /// and layouts, and does the transition once. Gives the acquire.
    #[cold]
    fn transfer_ownership(
        &mut self,
        subject: &Subject,
        track: &Track,
        action: &Action,
        layouts: [Layout; 2],
        families: [u32; 2],
    ) -> DraftId {
        let families = Some(families);
        let release = Draft {
            families,
            ..self.hand_over(subject, track, action, layouts, Hazard::Ownership)
        };
        let source = Scope::execution(chained(action.scope.stages));
        let acquire = Draft {
            families,
            after: release.after,
            earliest: self.lanes.last_wait(subject.site.queue),
            is_chained: true,
            ..Draft::new(subject, source, action, layouts, Hazard::Ownership)
        };
        self.lanes.push_transfer(release, acquire)
    }

    /// Sets the state that an exclusive action leaves. `barrier` is the one that it waited on.
    #[inline(always)]
    pub(super) fn leave_state(
        &self,
        site: Site,
        track: &mut Track,
        action: &Action,
        barrier: Option<DraftId>,
    ) {
        let graph = self.input.graph;
        let left = action.changed_by.and_then(|id| graph.state_left_by(&graph.uses()[id]));
        let (scope, layout) = left.unwrap_or((action.scope, action.layout));
        let unflushed = if action.writes { scope.access.writes() } else { Accesses::empty() };
        let mut home = site.queue;
        let source = if !unflushed.is_empty() {
            Source::Write { gap: site.after, opener: barrier.filter(|_| action.unordered) }
        } else if action.writes {
            // A foreign pass that ends with reads has made its own writes visible to those.
            Source::Seen { scope, gap: site.after }
        } else if let Some(barrier) = barrier {
            home = self.lanes.drafts[barrier].queue;
            Source::Barrier(barrier)
        } else {
            Source::Seen { scope: ALL_READS, gap: site.after }
        };
        *track = Track {
            source,
            unflushed,
            layout,
            home,
            origin: track.origin,
            defined: action.defines || (track.defined && action.keeps),
            unordered: action.unordered,
            touched: true,
            ..Track::UNUSED
        };
        track.last[site.queue] = Last { stages: scope.stages, gap: site.after };
    }
}

/// Source stages that chain with a wait on all commands, and wait for little else.
pub(super) fn chained(destination: Stages) -> Stages {
    let on_device = destination - Stages::HOST;
    if on_device.is_empty() { Stages::ALL_COMMANDS } else { on_device }
}
