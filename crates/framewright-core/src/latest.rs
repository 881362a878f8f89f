//! Dropping the items of a list that later ones override.

/// Keeps its memory, so that going over a list of the same length again allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Latest {
    indices: Vec<usize>,
}

impl Latest {
    /// Keeps only the last item with each key. Their order stays.
    pub fn keep<T: Copy, K: Ord>(&mut self, list: &mut Vec<T>, key: impl Fn(&T) -> K) {
        self.indices.clear();
        self.indices.extend(0..list.len());
        self.indices.sort_unstable_by_key(|&index| (key(&list[index]), std::cmp::Reverse(index)));
        self.indices.dedup_by_key(|index| key(&list[*index]));
        self.indices.sort_unstable();
        for (to, &from) in self.indices.iter().enumerate() {
            list[to] = list[from];
        }
        list.truncate(self.indices.len());
    }
}
