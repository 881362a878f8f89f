//! Many short lists in one array. Making them is a counting sort, which takes linear time.

use super::scratch::Scratch;

/// A list for each number below some limit.
pub struct Lists<'a, T> {
    /// Where each list starts, and then where the last one ends.
    starts: &'a [u32],
    /// All lists, end to end.
    pub items: &'a mut [T],
}

impl<'a, T: Copy> Lists<'a, T> {
    /// Puts each item into the list that it is paired with. The items of a list keep their order.
    #[inline]
    pub fn grouped(
        scratch: Scratch<'a>,
        lists: usize,
        pairs: impl DoubleEndedIterator<Item = (usize, T)> + Clone,
    ) -> Self {
        let starts = scratch.filled(lists + 1, 0);
        let Some((_, filler)) = pairs.clone().next() else {
            return Self { starts, items: &mut [] };
        };
        // Each start is first its list's end, and moves down as the list is filled from the back.
        for (list, _) in pairs.clone() {
            starts[list] += 1;
        }
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        let items = scratch.filled(total as usize, filler);
        for (list, item) in pairs.rev() {
            starts[list] -= 1;
            items[starts[list] as usize] = item;
        }
        Self { starts, items }
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }

    /// The lists from `first` on.
    #[inline]
    pub fn get_each_mut<const N: usize>(&mut self, first: usize) -> [&mut [T]; N] {
        let starts = &self.starts[first..=first + N];
        let mut rest = &mut self.items[starts[0] as usize..];
        std::array::from_fn(|list| {
            let length = (starts[list + 1] - starts[list]) as usize;
            rest.split_off_mut(..length).expect("the lists lie among the items")
        })
    }
}

/// The indices of `keys` in the order of their keys, which are below `limit`. Equal keys keep their
/// order.
#[inline]
pub(super) fn sort_indices<'a>(
    scratch: Scratch<'a>,
    keys: impl ExactSizeIterator<Item = u32> + DoubleEndedIterator + Clone,
    limit: usize,
) -> &'a [u32] {
    let pairs = keys.enumerate().map(|(index, key)| (key as usize, index as u32));
    Lists::grouped(scratch, limit, pairs).items
}
