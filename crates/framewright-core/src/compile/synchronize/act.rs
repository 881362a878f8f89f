//! What an action on a run of cells needs, and the state that it leaves.

use std::ops::Range;

use super::draft::{Call, Draft};
use super::track::{ALL_READS, Last, Source, Track};
use super::{Action, Site, Synchronizer};
use crate::plan::Hazard;
use crate::{Accesses, Layout, Queue, ResourceId, Scope, Stages, State};

/// The cells that an action is on.
pub(super) struct Subject {
    pub site: Site,
    pub id: ResourceId,
    pub cells: Range<u64>,
}

impl Synchronizer<'_> {
    /// Whether one queue at a time owns the resource.
    pub(super) fn is_owned(&self, id: ResourceId) -> bool {
        !self.plan.resources[id.index()].object.traits.concurrent
            && self.plan.abilities.has_several_families()
    }

    #[inline(always)]
    pub(super) fn act(
        &mut self,
        site: Site,
        id: ResourceId,
        cells: Range<u64>,
        track: &mut Track,
        action: &Action,
    ) {
        let subject = Subject { site, id, cells };
        let from_outside = track.foreign_family != State::NO_FAMILY;
        let acquired =
            if from_outside { self.acquire_from_outside(&subject, track, action) } else { None };
        let stays = track.layout == action.layout && !track.inherited;
        if stays && !action.writes && (track.home == site.queue || !self.is_owned(id)) {
            self.read(&subject, track, action);
        } else {
            self.change(&subject, track, action, acquired);
        }
        track.touched = true;
    }

    /// A write, or a read that takes another layout or owner. `acquired` is the barrier that has
    /// just brought the cells in from outside.
    #[inline(never)]
    fn change(
        &mut self,
        subject: &Subject,
        track: &mut Track,
        action: &Action,
        acquired: Option<u32>,
    ) {
        let stays = track.layout == action.layout && !track.inherited;
        if stays && action.unordered && track.unordered && track.home == subject.site.queue {
            return self.join_write(subject.site, track, action);
        }
        let opener = acquired
            .filter(|_| stays)
            .or_else(|| self.take_exclusively(subject, track, action, None));
        if let (Some(draft), Some(_)) = (opener, acquired) {
            self.lanes.drafts[draft as usize].bound = true;
        }
        self.record(subject.site, track, action, opener);
    }

    #[inline]
    pub(super) fn draft(
        &self,
        subject: &Subject,
        source: Scope,
        action: &Action,
        layouts: [Layout; 2],
        hazard: Hazard,
    ) -> Draft {
        let mut draft = Draft::new(subject.site, Some(subject.id), source, action.scope, hazard);
        (draft.cells, draft.layouts, draft.before) = (subject.cells.clone(), layouts, action.pass);
        draft
    }

    /// A read in the present layout, beside any others.
    #[inline(always)]
    pub(super) fn read(&mut self, subject: &Subject, track: &mut Track, action: &Action) {
        let Site { queue, after, .. } = subject.site;
        match track.source {
            _ if track.visible_on[queue as usize] => {}
            Source::Barrier(draft) if track.home == queue => {
                self.lanes.drafts[draft as usize].destination |= action.scope
            }
            _ => self.follow_source(subject, track, action),
        }
        track.unordered = false;
        track.last[queue].join(Last { stages: action.scope.stages, gap: after });
    }

    /// Puts a read behind the source, where widening a barrier can't do that.
    #[inline(never)]
    fn follow_source(&mut self, subject: &Subject, track: &mut Track, action: &Action) {
        let queue = subject.site.queue;
        match track.source {
            Source::Idle => {}
            Source::Write { gap, .. } | Source::Seen { gap, .. } if track.home != queue => {
                self.lanes.wait(subject.site, track.home, gap);
            }
            Source::Barrier(draft) => {
                let gap = self.lanes.signal_after(draft);
                self.lanes.wait(subject.site, track.home, gap);
            }
            Source::Seen { scope, .. } if scope.includes(action.scope) => {}
            // Masks act as a product, so the new one must hold the old for the state to stay one
            // scope.
            Source::Seen { scope, gap } => {
                let widened = Action { scope: scope | action.scope, ..*action };
                track.source = self.make_visible(
                    subject,
                    Scope::execution(scope.stages),
                    &widened,
                    track.layout,
                    gap,
                );
            }
            Source::Write { gap, .. } => {
                let source =
                    Scope::new(track.last[queue].stages, std::mem::take(&mut track.unflushed));
                track.source = match self.lanes.has_waited(queue, queue, gap) {
                    true => Source::Seen { scope: ALL_READS, gap },
                    false => self.make_visible(subject, source, action, track.layout, gap),
                };
                track.last[queue].stages = Stages::empty();
            }
        }
    }

    /// After a read at `site`, gives up widening the barrier before it, so that cells which differ
    /// only in that barrier become one run.
    pub(super) fn forget_barrier(&self, site: Site, track: &mut Track) {
        let scope = match track.source {
            _ if track.home != site.queue => return,
            Source::Barrier(draft) => self.lanes.drafts[draft as usize].destination,
            Source::Seen { scope, .. } => scope,
            Source::Idle | Source::Write { .. } => return,
        };
        track.source = Source::Seen { scope, gap: site.after };
    }

    fn make_visible(
        &mut self,
        subject: &Subject,
        source: Scope,
        action: &Action,
        layout: Layout,
        gap: u32,
    ) -> Source {
        let mut draft = self.draft(subject, source, action, [layout; 2], Hazard::ReadAfterWrite);
        (draft.earliest, draft.after) = (gap, self.lanes.pass_before(subject.site.queue, gap));
        Source::Barrier(self.lanes.push([draft]))
    }

    fn join_write(&mut self, site: Site, track: &mut Track, action: &Action) {
        if let Source::Write { gap, opener } = &mut track.source {
            *gap = site.after;
            opener
                .iter()
                .for_each(|&draft| self.lanes.drafts[draft as usize].destination |= action.scope);
        }
        track.unflushed |= action.scope.access.writes();
        track.last[site.queue].join(Last { stages: action.scope.stages, gap: site.after });
    }

    /// Puts the action behind every earlier access, in its layout and on its queue. Gives the
    /// barrier that does so, if one is needed. A `forced` hazard always gets one.
    #[inline(always)]
    pub(super) fn take_exclusively(
        &mut self,
        subject: &Subject,
        track: &Track,
        action: &Action,
        forced: Option<Hazard>,
    ) -> Option<u32> {
        let (site, queue, abilities) = (subject.site, subject.site.queue, &self.plan.abilities);
        let keeps = action.keeps && track.defined;
        let families = || [abilities.family(track.home), abilities.family(queue)];
        let changes_family =
            track.home != queue && families()[0] != families()[1] && self.is_owned(subject.id);
        let same_layout = track.layout == action.layout && !changes_family;
        let layouts =
            [if keeps || same_layout { track.layout } else { Layout::UNDEFINED }, action.layout];
        let transitions = layouts[0] != layouts[1];
        if keeps && changes_family {
            return Some(self.hand_over(subject, track, action, layouts, Some(families())));
        }
        let only_at_home =
            track.home != queue && !track.is_used_off(track.home) && !self.is_owned(subject.id);
        if keeps && transitions && !action.writes && only_at_home && forced.is_none() {
            return Some(self.hand_over(subject, track, action, layouts, None));
        }

        let own = track.last[queue];
        let mut waited = false;
        for other in Queue::ALL {
            if other != queue && !track.last[other].stages.is_empty() {
                self.lanes.wait(site, other, track.last[other].gap);
                waited = true;
            }
        }
        let follows_own = !own.stages.is_empty() && !self.lanes.has_waited(queue, queue, own.gap);
        waited |= !own.stages.is_empty() && !follows_own;
        let (mut source, mut earliest) = match follows_own {
            false => (Scope::NONE, 0),
            true => (
                Scope::new(
                    own.stages,
                    if track.home == queue { track.unflushed } else { Accesses::empty() },
                ),
                own.gap,
            ),
        };
        let hazard = match () {
            _ if track.inherited => self.heap.hazard_of(subject.id),
            _ if !track.defined && (source == Scope::NONE || !track.touched) => Hazard::FirstUse,
            _ if !source.access.is_empty() && keeps => Hazard::ReadAfterWrite,
            _ if !source.access.is_empty() => Hazard::WriteAfterWrite,
            _ if action.writes && source != Scope::NONE => Hazard::WriteAfterRead,
            _ => Hazard::LayoutChange,
        };
        if source == Scope::NONE && !transitions && hazard != Hazard::HeapEntry && forced.is_none()
        {
            return None;
        }
        let after = self.lanes.pass_before(queue, earliest);
        if waited {
            earliest = earliest.max(self.lanes.last_wait(queue));
            // A barrier follows a semaphore wait only through a stage that both name.
            if source == Scope::NONE {
                source.stages = chained(action.scope.stages);
            }
        }
        // A write after reads needs no destination access. Without one, though, synchronization
        // validation reports a hazard where the reads are in another command buffer.
        let draft = self.draft(subject, source, action, layouts, forced.unwrap_or(hazard));
        self.lanes.drafts.push(Draft { earliest, after, bound: waited, ..draft });
        if track.inherited {
            self.complete_hand_off(subject, follows_own);
        }
        Some(self.lanes.finish::<1>())
    }

    /// Has the home queue do the transition straight after its last access, and the release if
    /// the family changes, so that nothing later there holds this queue up.
    #[cold]
    fn hand_over(
        &mut self,
        subject: &Subject,
        track: &Track,
        action: &Action,
        layouts: [Layout; 2],
        families: Option<[u32; 2]>,
    ) -> u32 {
        let Last { stages, gap } = track.last[track.home];
        let hazard = if families.is_some() { Hazard::Ownership } else { Hazard::LayoutChange };
        let mut tail =
            self.draft(subject, Scope::new(stages, track.unflushed), action, layouts, hazard);
        (tail.queue, tail.earliest, tail.gap, tail.call) = (track.home, gap, gap, Call::Tail);
        (tail.destination, tail.families, tail.after) =
            (Scope::NONE, families, self.lanes.pass_before(track.home, gap));
        self.lanes.wait(subject.site, track.home, gap);
        if families.is_none() {
            return self.lanes.push([tail]);
        }
        let mut acquire = self.draft(
            subject,
            Scope::execution(chained(action.scope.stages)),
            action,
            layouts,
            hazard,
        );
        (acquire.families, acquire.after, acquire.bound) = (families, tail.after, true);
        acquire.earliest = self.lanes.last_wait(subject.site.queue);
        self.lanes.push([tail, acquire])
    }

    /// Sets the state that an exclusive action leaves.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        site: Site,
        track: &mut Track,
        action: &Action,
        opener: Option<u32>,
    ) {
        let left = action
            .changed_by
            .and_then(|id| self.graph.state_left_by(&self.graph.uses()[id.index()]));
        let (scope, layout) = left.unwrap_or((action.scope, action.layout));
        let unflushed = scope.access.writes();
        let (source, home) = match opener {
            _ if action.writes && unflushed.is_empty() => {
                (Source::Seen { scope, gap: site.after }, site.queue)
            }
            _ if action.writes => (
                Source::Write { gap: site.after, opener: opener.filter(|_| action.unordered) },
                site.queue,
            ),
            Some(draft) => (Source::Barrier(draft), self.lanes.drafts[draft as usize].queue),
            None => (Source::Seen { scope: ALL_READS, gap: site.after }, site.queue),
        };
        *track = Track {
            source,
            unflushed: if action.writes { unflushed } else { Accesses::empty() },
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
    Some(destination - Stages::HOST)
        .filter(|stages| !stages.is_empty())
        .unwrap_or(Stages::ALL_COMMANDS)
}
