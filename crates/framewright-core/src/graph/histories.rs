//! Which resources are the members of one history.

use smallvec::{SmallVec, smallvec};

use super::{Graph, Handle, Problem, Resource, ResourceId};
use crate::text::Quoted;

/// One member of a history, and the next newer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pair {
    pub previous: ResourceId,
    pub of: ResourceId,
}

/// A history's members: the current one first, and then ever older ones.
pub(crate) type Members = SmallVec<[ResourceId; 2]>;

impl Graph {
    /// Says that `previous` holds what `current` held at the end of the last frame that wrote it.
    /// In a deeper history, `current` is in turn the previous one of another. After a frame that
    /// writes the newest member, nothing needs the contents of the oldest.
    ///
    /// Both exist before the frame, and are described alike. A later call for the same `previous`
    /// overrides an earlier one.
    pub fn previous_of(&mut self, previous: impl Into<Handle>, current: impl Into<Handle>) {
        let (Some(previous), Some(of)) =
            (self.own(&previous.into(), None), self.own(&current.into(), None))
        else {
            return;
        };
        let pairs = &mut self.structure.pairs;
        match pairs.binary_search_by_key(&previous, |pair| pair.previous) {
            Ok(at) => pairs[at].of = of,
            Err(at) => pairs.insert(at, Pair { previous, of }),
        }
    }

    /// Forgets all that [`Graph::previous_of`] was told.
    #[doc(hidden)]
    pub fn forget_pairs(&mut self) {
        self.structure.pairs.clear();
    }

    /// The member of a history that `previous` is [the previous one of](Graph::previous_of).
    pub fn newer_than(&self, previous: ResourceId) -> Option<ResourceId> {
        let pairs = &self.structure.pairs;
        pairs.binary_search_by_key(&previous, |pair| pair.previous).ok().map(|at| pairs[at].of)
    }

    /// The histories, in the order of their current members. A mistake comes with the resource
    /// whose pairing is at fault.
    pub(crate) fn histories(&self) -> Result<Vec<Members>, (ResourceId, Problem)> {
        let mistake = |pair: &Pair, why: String| (pair.previous, Problem::BadHistory { why });
        let mut by_newer = self.structure.pairs.clone();
        by_newer.sort_by_key(|pair| pair.of);
        for pair in &by_newer {
            self.check_pair(pair).map_err(|why| mistake(pair, why))?;
        }
        if let Some([first, second]) = by_newer.windows(2).find(|two| two[0].of == two[1].of) {
            let [newer, rival] = [first.of, first.previous].map(|id| self.quoted(id));
            let why = format!(
                "{newer} already has {rival} as its previous one; for a deeper history, make it \
                 the previous one of {rival}"
            );
            return Err(mistake(second, why));
        }

        let mut histories = Vec::new();
        let mut is_reached = vec![false; by_newer.len()];
        for pair in by_newer.iter().filter(|pair| self.newer_than(pair.of).is_none()) {
            let mut members: Members = smallvec![pair.of];
            let mut newer = pair.of;
            while let Ok(at) = by_newer.binary_search_by_key(&newer, |pair| pair.of) {
                is_reached[at] = true;
                newer = by_newer[at].previous;
                members.push(newer);
            }
            histories.push(members);
        }
        if let Some(at) = is_reached.iter().position(|&is_reached| !is_reached) {
            let why = format!(
                "it is the previous one of {}, which leads back to it in a circle; the current \
                 member is the previous one of nothing",
                self.quoted(by_newer[at].of)
            );
            return Err(mistake(&by_newer[at], why));
        }
        Ok(histories)
    }

    fn check_pair(&self, &Pair { previous, of }: &Pair) -> Result<(), String> {
        if previous == of {
            return Err("it can't be the previous one of itself; name the current member".into());
        }
        for id in [previous, of] {
            if !self.resource(id).pre_exists() {
                return Err(format!(
                    "the members of a history last across frames, and {} is made for this one; \
                     import it",
                    self.quoted(id)
                ));
            }
        }
        let (own, newer) = (self.resource(previous), self.resource(of));
        if !own.has_cells_of(newer) {
            return Err(format!(
                "the members of a history take turns, so they must be alike, but it is {own} and \
                 {} is {newer}",
                self.quoted(of)
            ));
        }
        Ok(())
    }

    fn quoted(&self, id: ResourceId) -> Quoted<'_> {
        Quoted(self.resource_name(id))
    }
}

impl Resource {
    /// Whether the two hold the same texels or bytes, whatever they are used for.
    #[doc(hidden)]
    pub fn has_cells_of(&self, other: &Self) -> bool {
        let cells = |r: &Self| (r.shape, r.size, r.format, r.extent, r.mips, r.layers, r.samples);
        cells(self) == cells(other)
    }
}
