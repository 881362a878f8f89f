//! Finding the items of a list that belong to one resource.

use std::num::NonZeroU32;

use framewright_core::ResourceId;

/// An item's place in a list. It is stored plus one, so that an `Option` of it is no larger.
#[derive(Clone, Copy)]
pub(super) struct ItemId(NonZeroU32);

impl ItemId {
    #[inline]
    pub fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// For each resource, a linked list of its items' indices, the last first.
pub(super) struct ByResource {
    /// By resource.
    last: Vec<Option<ItemId>>,
    /// By item.
    previous: Vec<Option<ItemId>>,
}

impl ByResource {
    /// With room for this many items.
    pub fn new(resources: usize, items: usize) -> Self {
        Self { last: vec![None; resources], previous: Vec::with_capacity(items) }
    }

    /// Adds the next item, and gives its index.
    #[inline]
    pub fn push(&mut self, id: ResourceId) -> usize {
        let index = self.previous.len();
        self.previous.push(self.last[id.index()].replace(ItemId::new(index)));
        index
    }

    /// Passes over the next item, which is in no list.
    #[inline]
    pub fn skip(&mut self) {
        self.previous.push(None);
    }

    #[inline]
    pub fn of(&self, id: ResourceId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.last[id.index()], |item| self.previous[item.index()])
            .map(ItemId::index)
    }
}
