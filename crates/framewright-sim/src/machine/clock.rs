//! Happens-before as vector clocks, with one component for each stage of each queue.

use crate::stages::{self, Stages};

pub const MAX_QUEUES: usize = 4;
/// The row of the presentation engine. Its "stages" are presentable images.
pub const PRESENTATION: usize = MAX_QUEUES;
/// The row for work of a clock's own queue that reached it through a semaphore.
const THROUGH_SEMAPHORE: usize = MAX_QUEUES + 1;
const ROWS: usize = MAX_QUEUES + 2;

/// The place of an operation in the order in which the machine executes them.
pub type Time = u32;

/// An operation. Whatever waits for any one of its stages comes after it: an access has one
/// stage, and a barrier has its second synchronization scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub row: usize,
    pub stages: Stages,
    pub time: Time,
}

/// For each queue and stage, the time up to which its operations have happened.
#[derive(Clone)]
pub struct Clock([Time; ROWS * stages::COUNT]);

impl Default for Clock {
    fn default() -> Self {
        Self([0; ROWS * stages::COUNT])
    }
}

impl Clock {
    pub fn join(&mut self, other: &Self) {
        for index in 0..self.0.len() {
            self.0[index] = self.0[index].max(other.0[index]);
        }
    }

    pub fn include(&mut self, stamp: Stamp) {
        for stage in stages::indices(stamp.stages) {
            let time = &mut self.0[stamp.row * stages::COUNT + stage];
            *time = stamp.time.max(*time);
        }
    }

    pub fn covers(&self, stamp: Stamp) -> bool {
        stages::indices(stamp.stages)
            .any(|stage| self.0[stamp.row * stages::COUNT + stage] >= stamp.time)
    }
}

/// What precedes the next command of one queue.
#[derive(Clone, Default)]
pub struct StageClocks([Clock; stages::COUNT]);

impl StageClocks {
    pub fn stage(&self, index: usize) -> &Clock {
        &self.0[index]
    }

    /// Everything that earlier dependencies have put before any of these stages.
    pub fn chained(&self, stages: Stages) -> Clock {
        let mut clock = Clock::default();
        stages::indices(stages).for_each(|stage| clock.join(&self.0[stage]));
        clock
    }

    /// A first synchronization scope: the queue's own earlier work, and what chains into it.
    pub fn first_scope(&self, own_work: Stamp) -> Clock {
        let mut clock = self.chained(own_work.stages);
        clock.include(own_work);
        clock
    }

    pub fn order_before(&mut self, stages: Stages, clock: &Clock) {
        stages::indices(stages).for_each(|stage| self.0[stage].join(clock));
    }

    pub fn wait_semaphore(&mut self, queue: usize, stages: Stages, signal: &Clock) {
        let mut clock = signal.clone();
        let own_row = queue * stages::COUNT..(queue + 1) * stages::COUNT;
        clock.0.copy_within(own_row, THROUGH_SEMAPHORE * stages::COUNT);
        self.order_before(stages, &clock);
    }
}

/// The past of one operation.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    /// Its queue; `None` for the host and the presentation engine.
    pub queue: Option<usize>,
    /// What dependencies put before it.
    pub clock: &'a Clock,
    /// What the host knew to be complete when it was submitted.
    pub complete: &'a Clock,
}

impl Past<'_> {
    pub fn contains(&self, stamp: Stamp) -> bool {
        self.clock.covers(stamp) || self.complete.covers(stamp)
    }

    /// Whether a semaphore or the host lies between, which makes every write available and
    /// visible. Nothing else leads from one queue to another.
    pub fn has_flushed(&self, stamp: Stamp) -> bool {
        let row = if self.queue == Some(stamp.row) { THROUGH_SEMAPHORE } else { stamp.row };
        self.complete.covers(stamp) || self.clock.covers(Stamp { row, ..stamp })
    }
}
