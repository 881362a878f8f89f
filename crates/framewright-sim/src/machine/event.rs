//! Executes the two halves of split barriers ("Events").

use ash::vk::PipelineStageFlags2;

use super::clock::{Past, StageClocks, Stamp, Time};
use super::{Machine, in_label};
use crate::{Barrier, stages};

struct Set {
    queue: usize,
    time: Time,
    before: StageClocks,
    barriers: Vec<Barrier>,
}

#[derive(Default)]
pub(super) struct Event {
    set: Option<Box<Set>>,
    last_wait: Option<Stamp>,
    last_reset: Option<Stamp>,
}

impl Machine {
    fn event_fault(&mut self, event: u64, fault: &str) {
        self.report.push(violation!(
            Event,
            "event {}{} {fault}",
            self.name(event),
            in_label(&self.label)
        ));
    }

    pub(super) fn set_event(&mut self, queue: usize, id: u64, barriers: &[Barrier]) {
        let state = &self.queues[queue];
        let event = self.events.entry(id).or_default();
        if event.set.is_some() {
            return self.event_fault(id, "is set while signalled, which creates no dependency");
        }
        let follows_reset = event.last_reset.is_none_or(|reset| {
            let scope = barriers
                .iter()
                .fold(0, |all, barrier| all | stages::with_earlier(barrier.src_stages));
            state.before.chained(scope).covers(reset) || state.complete.covers(reset)
        });
        event.set = Some(Box::new(Set {
            queue,
            time: self.now,
            before: state.before.clone(),
            barriers: barriers.to_vec(),
        }));
        if !follows_reset {
            self.event_fault(id, "is set without an execution dependency on its reset");
        }
    }

    pub(super) fn wait_events(&mut self, queue: usize, waits: &[(u64, Vec<Barrier>)]) {
        let mut prepared = Vec::new();
        for (id, barriers) in waits {
            let mut event = self.events.remove(id).unwrap_or_default();
            match &event.set {
                None => self.event_fault(*id, "is waited for but not set"),
                Some(set) if set.queue != queue => {
                    self.event_fault(*id, "was set on another queue")
                }
                Some(set) if set.barriers != *barriers => {
                    self.event_fault(*id, "is waited for with other barriers than it was set with");
                }
                Some(set) => {
                    self.prepare(queue, barriers, Some((&set.before, set.time)), &mut prepared)
                }
            }
            let scope = barriers.iter().fold(stages::UNSTAGED, |all, barrier| {
                all | stages::with_later(barrier.dst_stages)
            });
            event.last_wait = Some(Stamp { row: queue, stages: scope, time: self.now });
            self.events.insert(*id, event);
        }
        self.execute(queue, prepared);
    }

    pub(super) fn reset_event(&mut self, queue: usize, id: u64, mask: PipelineStageFlags2) {
        let state = &self.queues[queue];
        let own_work = Stamp { row: queue, stages: stages::with_earlier(mask), time: self.now };
        let clock = state.before.first_scope(own_work);
        let past = Past { queue: Some(queue), clock: &clock, complete: &state.complete };
        let event = self.events.entry(id).or_default();
        event.set = None;
        event.last_reset = Some(Stamp {
            stages: stages::named(mask) & stages::ALL | stages::UNSTAGED,
            ..own_work
        });
        if event.last_wait.take().is_some_and(|wait| !past.contains(wait)) {
            self.event_fault(id, "is reset without an execution dependency on its wait");
        }
    }
}
