//! The three queues that a frame can use.

use std::fmt;
use std::ops::{Index, IndexMut};

/// A queue by its role. Work for a queue that the device lacks runs on `Graphics`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum Queue {
    /// The main queue, which can do everything, and presents.
    #[default]
    Graphics,
    /// The async compute queue.
    Compute,
    /// The async transfer queue.
    Transfer,
}

impl Queue {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Graphics, Self::Compute, Self::Transfer];

    /// The two other queues.
    pub fn others(self) -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(move |&other| other != self)
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["graphics", "compute", "transfer"][*self as usize])
    }
}

/// Some of the three queues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(transparent)]
pub struct QueueSet(u8);

impl QueueSet {
    /// No queue.
    pub const EMPTY: Self = Self(0);

    /// Whether `queue` is among them.
    pub fn contains(self, queue: Queue) -> bool {
        self.0 >> queue as u8 & 1 == 1
    }
}

impl FromIterator<Queue> for QueueSet {
    fn from_iter<I: IntoIterator<Item = Queue>>(queues: I) -> Self {
        Self(queues.into_iter().fold(0, |bits, queue| bits | 1 << queue as u8))
    }
}

/// One value for each queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PerQueue<T>(pub [T; 3]);

impl<T> PerQueue<T> {
    /// Makes each queue's value.
    pub fn from_fn(value: impl FnMut(Queue) -> T) -> Self {
        Self(Queue::ALL.map(value))
    }

    /// Each queue with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Queue, &T)> {
        Queue::ALL.into_iter().zip(&self.0)
    }
}

impl<T> Index<Queue> for PerQueue<T> {
    type Output = T;

    fn index(&self, queue: Queue) -> &T {
        &self.0[queue as usize]
    }
}

impl<T> IndexMut<Queue> for PerQueue<T> {
    fn index_mut(&mut self, queue: Queue) -> &mut T {
        &mut self.0[queue as usize]
    }
}
