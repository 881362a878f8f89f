//! Sorting by a small number, in linear time.

/// The indices of `keys` in the order of their keys, which are below `limit`. Equal keys keep their
/// order.
#[inline]
pub(super) fn sort_indices(
    keys: impl ExactSizeIterator<Item = u32> + Clone,
    limit: usize,
) -> Vec<u32> {
    // By key: first how many have it, and then where the next of them goes.
    let mut places = vec![0; limit];
    for key in keys.clone() {
        places[key as usize] += 1;
    }
    let mut before = 0;
    for place in &mut places {
        before += std::mem::replace(place, before);
    }
    let mut indices = vec![0; keys.len()];
    for (key, index) in keys.zip(0..) {
        let place = &mut places[key as usize];
        indices[*place as usize] = index;
        *place += 1;
    }
    indices
}
