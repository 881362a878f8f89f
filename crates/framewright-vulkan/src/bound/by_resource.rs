//! Finding the items of a list that belong to one resource.

use framewright_core::ResourceId;

const END: u32 = u32::MAX;

/// For each resource, a linked list of its items' indices, the last first.
pub(crate) struct ByResource {
    last: Vec<u32>,
    previous: Vec<u32>,
}

impl ByResource {
    /// With room for this many items.
    pub(super) fn new(resources: usize, items: usize) -> Self {
        Self { last: vec![END; resources], previous: Vec::with_capacity(items) }
    }

    /// Adds the next item, and gives its index.
    #[inline]
    pub(super) fn push(&mut self, id: ResourceId) -> usize {
        let index = self.previous.len();
        self.previous.push(std::mem::replace(&mut self.last[id.index()], index as u32));
        index
    }

    /// Passes over the next item, which is in no list.
    #[inline]
    pub(super) fn skip(&mut self) {
        self.previous.push(END);
    }

    #[inline]
    pub fn of(&self, id: ResourceId) -> impl Iterator<Item = usize> {
        let mut at = self.last[id.index()] as usize;
        std::iter::from_fn(move || {
            let previous = *self.previous.get(at)?;
            Some(std::mem::replace(&mut at, previous as usize))
        })
    }
}
