//! Values that are found by position, under keys that can't be mistaken for one another.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU64;

use crate::idle::is_oversized;
use crate::unique::unique;

/// It finds nothing in another slab, nor once its value is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SlabKey {
    stamp: NonZeroU64,
    index: usize,
}

impl SlabKey {
    /// A small number that no other key of the slab has at the same time.
    pub fn index(self) -> usize {
        self.index
    }
}

pub(crate) struct Slab<T> {
    slots: Vec<Option<(NonZeroU64, T)>>,
    /// The lowest is filled first, so that the end empties and can be [trimmed](Self::trim).
    vacant: BinaryHeap<Reverse<usize>>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), vacant: BinaryHeap::new() }
    }
}

impl<T> Slab<T> {
    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    pub fn insert(&mut self, value: T) -> SlabKey {
        let Reverse(index) = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            Reverse(self.slots.len() - 1)
        });
        let stamp = unique().try_into().expect("no unique number is 0");
        self.slots[index] = Some((stamp, value));
        SlabKey { stamp, index }
    }

    #[inline]
    pub fn get(&self, key: SlabKey) -> Option<&T> {
        self.slots.get(key.index)?.as_ref().filter(|slot| slot.0 == key.stamp).map(|slot| &slot.1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: SlabKey) -> Option<&mut T> {
        self.slots
            .get_mut(key.index)?
            .as_mut()
            .filter(|slot| slot.0 == key.stamp)
            .map(|slot| &mut slot.1)
    }

    pub fn remove(&mut self, key: SlabKey) -> Option<T> {
        let (_, value) = self.slots.get_mut(key.index)?.take_if(|slot| slot.0 == key.stamp)?;
        self.vacant.push(Reverse(key.index));
        Some(value)
    }

    /// Swaps two values, if both are there.
    pub fn swap(&mut self, keys: [SlabKey; 2]) {
        if let Ok([Some(first), Some(second)]) =
            self.slots.get_disjoint_mut(keys.map(|key| key.index))
            && [first.0, second.0] == keys.map(|key| key.stamp)
        {
            std::mem::swap(&mut first.1, &mut second.1);
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().flatten().map(|slot| &slot.1)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().flatten().map(|slot| &mut slot.1)
    }

    /// Frees the vacant slots at the end, if they are most of them.
    pub fn trim(&mut self) {
        let end = self.slots.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        if is_oversized::<T>(end, self.slots.capacity()) {
            self.slots.truncate(end);
            self.slots.shrink_to_fit();
            self.vacant.retain(|&Reverse(index)| index < end);
            self.vacant.shrink_to_fit();
        }
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.slots.into_iter().flatten().map(|slot| slot.1)
    }
}
