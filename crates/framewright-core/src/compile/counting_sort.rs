//! Sorting by a small number, in linear time.

/// The indices of `keys` in the order of their keys, which are below `limit`. Equal keys keep their
/// order.
#[inline]
pub(super) fn sort_indices(
    keys: impl ExactSizeIterator<Item = u32> + Clone,
    limit: usize,
) -> Vec<u32> {
    let (mut places, mut indices) = (vec![0; limit], vec![0; keys.len()]);
    keys.clone().for_each(|key| places[key as usize] += 1);
    places.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
    for (key, index) in keys.zip(0..) {
        let place = &mut places[key as usize];
        indices[*place as usize] = index;
        *place += 1;
    }
    indices
}
