//! The memory that the phases work in.
//!
//! All that does not end up in the plan lies in one arena, which is emptied for the next frame.
//! Nothing in it is freed before then, so a search that runs many rounds keeps its lists in `Vec`s.

use std::sync::{Mutex, PoisonError};

use bumpalo::Bump;

use crate::Graph;

/// The most bytes that stay from one compile to the next: enough for some 20,000 passes.
const MOST_KEPT: usize = 64 << 20;

/// What a frame usually takes for each of its uses, resources and passes.
const USUAL_BYTES_AN_ITEM: usize = 512;
const PAGE: usize = 4096;

/// A list in the arena that can grow.
pub type List<'a, T> = bumpalo::collections::Vec<'a, T>;

#[derive(Default)]
pub(super) struct Arena {
    /// The mutex is never locked. It only keeps the arena's owners `Sync`.
    bump: Mutex<Bump>,
}

impl Arena {
    /// Lets `work` use the arena, with room for a frame like `graph`.
    #[inline]
    pub fn lend<R>(&mut self, graph: &Graph, work: impl FnOnce(Scratch<'_>) -> R) -> R {
        let bump = self.bump.get_mut().unwrap_or_else(PoisonError::into_inner);
        bump.reset();
        let items = graph.uses().len() + graph.resources().len() + graph.passes().len();
        // The arena rounds its size up, which must not take it past the limit.
        let usual_bytes = (PAGE + USUAL_BYTES_AN_ITEM * items).min(MOST_KEPT - 2 * PAGE);
        if bump.chunk_capacity() < usual_bytes {
            *bump = Bump::with_capacity(usual_bytes);
        }
        let result = work(Scratch(bump));
        if bump.allocated_bytes() > MOST_KEPT {
            *bump = Bump::new();
        }
        result
    }

    #[cfg(test)]
    pub fn bytes(&mut self) -> usize {
        self.bump.get_mut().unwrap().allocated_bytes()
    }
}

/// Hands out lists that last until the compile ends. The items of a slice are never dropped, so
/// they may own nothing.
#[derive(Clone, Copy)]
pub struct Scratch<'a>(&'a Bump);

impl<'a> Scratch<'a> {
    #[inline]
    pub fn filled<T: Copy>(self, length: usize, value: T) -> &'a mut [T] {
        self.0.alloc_slice_fill_copy(length, value)
    }

    #[inline]
    pub fn copy<T: Copy>(self, items: &[T]) -> &'a mut [T] {
        self.0.alloc_slice_copy(items)
    }

    /// What `make` gives for each index.
    #[inline]
    pub fn tabulate<T>(self, length: usize, make: impl FnMut(usize) -> T) -> &'a mut [T] {
        const { assert!(!std::mem::needs_drop::<T>()) };
        self.0.alloc_slice_fill_with(length, make)
    }

    /// What `make` gives for each item.
    #[inline]
    pub fn map<'i, I, T>(self, items: &'i [I], mut make: impl FnMut(&'i I) -> T) -> &'a mut [T] {
        self.tabulate(items.len(), |index| make(&items[index]))
    }

    #[inline]
    pub fn list<T>(self, capacity: usize) -> List<'a, T> {
        List::with_capacity_in(capacity, self.0)
    }
}

#[cfg(test)]
impl<'a> From<&'a Bump> for Scratch<'a> {
    fn from(bump: &'a Bump) -> Self {
        Self(bump)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arena_stops_growing_and_keeps_no_more_than_its_limit() {
        let (mut arena, graph) = (Arena::default(), Graph::new());
        let mut kept_after = |lists: usize| {
            arena.lend(&graph, |scratch| {
                for _ in 0..lists {
                    scratch.filled(1024, 0u8);
                }
            });
            arena.bytes()
        };
        let kept: Vec<_> = (0..20).map(|_| kept_after(1000)).collect();
        assert!(kept[3] >= 1000 * 1024 && kept[3..].iter().all(|&bytes| bytes == kept[3]));
        assert_eq!(kept_after(MOST_KEPT / 1024 + 1), 0);
    }
}
