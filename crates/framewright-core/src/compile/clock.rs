//! A vector clock over the three queues.

use crate::{PerQueue, Queue};

/// What is known to have happened at some point. Each queue numbers its own moments upwards, and
/// knowing one of them means knowing all that came before it there.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    /// The first moment of each queue that is not known.
    horizons: PerQueue<u32>,
}

impl Clock {
    /// Knows all that there will ever be.
    pub const END_OF_TIME: Self = Self { horizons: PerQueue([u32::MAX; 3]) };

    #[inline]
    pub fn knows(&self, queue: Queue, moment: u32) -> bool {
        moment < self.horizons[queue]
    }

    #[inline]
    pub fn learn(&mut self, queue: Queue, moment: u32) {
        self.horizons[queue] = self.horizons[queue].max(moment + 1);
    }

    /// What either of the two knows.
    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            horizons: PerQueue::from_fn(|queue| self.horizons[queue].max(other.horizons[queue])),
        }
    }

    /// What both know.
    #[inline]
    pub fn intersection(&self, other: &Self) -> Self {
        Self {
            horizons: PerQueue::from_fn(|queue| self.horizons[queue].min(other.horizons[queue])),
        }
    }

    /// Whether this knows all that `other` does.
    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        Queue::ALL.iter().all(|&queue| self.horizons[queue] >= other.horizons[queue])
    }
}
