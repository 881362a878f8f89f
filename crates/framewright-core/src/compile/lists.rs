//! Many short lists in one array.

/// A list for each number below some limit.
pub(super) struct Lists<T> {
    /// Where each list starts, and then where the last one ends.
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Puts each item into the list that it is paired with. The items of a list keep their order.
    pub fn grouped(
        lists: usize,
        pairs: impl DoubleEndedIterator<Item = (usize, T)> + Clone,
    ) -> Self {
        // Each start is first its list's end, and moves down as the list is filled from the back.
        let mut starts = vec![0; lists + 1];
        for (list, _) in pairs.clone() {
            starts[list] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = vec![T::default(); total as usize];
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
}
