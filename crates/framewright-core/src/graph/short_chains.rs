//! Images that are too small for all the mips that they were declared with.
//!
//! A window can be dragged to any size, and the passes that walk an image's mips should not have to
//! care. The mips that are missing would each be one texel, like the last that exists. So a write
//! to a missing mip goes to a transient of one texel, its *stand-in*, where later reads find it.
//! Any other mention of missing mips means the last mip that exists. A pass that makes that
//! very mip from a missing one has nothing to add to it, and its write goes to a stand-in too.

use std::collections::HashMap;
use std::ops::Range;

use super::{Effect, Extent, Graph, Handle, Life, PassId, Resource, ResourceId, Span, Traits};

#[derive(Clone, Debug)]
struct Chain {
    image: ResourceId,
    declared_mips: u32,
}

#[derive(Clone, Copy, Debug)]
struct StandIn {
    resource: ResourceId,
    /// It holds newer contents than the last mip that exists.
    written: bool,
}

/// A use as it was declared.
#[derive(Clone, Debug)]
struct Original {
    index: usize,
    image: ResourceId,
    span: Span,
    maybe_undefined: bool,
}

impl Original {
    fn key(&self) -> (ResourceId, usize) {
        (self.image, self.index)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct ShortChains {
    chains: Vec<Chain>,
    /// By image and mip.
    stand_ins: HashMap<(ResourceId, u32), StandIn>,
    /// In the order of their keys.
    uses: Vec<Original>,
    /// The exit states that were changed, each with its declared part.
    exits: Vec<(usize, Span)>,
}

impl ShortChains {
    pub fn clear(&mut self) {
        self.chains.clear();
        self.stand_ins.clear();
        self.uses.clear();
        self.exits.clear();
    }
}

impl Graph {
    /// Puts back what [`Graph::fit_to_short_chains`] changed, and forgets which chains are short.
    #[doc(hidden)]
    pub fn forget_short_chains(&mut self) {
        self.short_chains.chains.clear();
        for Original { index, image, span, maybe_undefined } in self.short_chains.uses.drain(..) {
            let used = &mut self.structure.uses[index];
            used.resource = image;
            used.span = span;
            used.maybe_undefined = maybe_undefined;
        }
        for (index, span) in self.short_chains.exits.drain(..) {
            self.structure.exits[index].span = span;
        }
    }

    /// Says that passes may name this many mips of an image, although it has fewer.
    #[doc(hidden)]
    pub fn note_short_chain(&mut self, image: ResourceId, declared_mips: u32) {
        self.short_chains.chains.push(Chain { image, declared_mips });
    }

    /// Changes the uses and exit states that name a missing mip.
    #[doc(hidden)]
    pub fn fit_to_short_chains(&mut self) {
        if self.short_chains.chains.is_empty() {
            return;
        }
        self.short_chains.chains.sort_unstable_by_key(|chain| chain.image);
        for stand_in in self.short_chains.stand_ins.values_mut() {
            stand_in.written = false;
        }
        for pass in self.pass_ids() {
            let first = self.short_chains.uses.len();
            for index in self.uses_of(pass) {
                self.fit_use(index);
            }
            let fitted = first..self.short_chains.uses.len();
            if !fitted.is_empty() {
                for index in self.uses_of(pass) {
                    self.divert_feedback(index, fitted.clone());
                }
            }
        }
        self.short_chains.uses.sort_unstable_by_key(Original::key);
        for index in 0..self.structure.exits.len() {
            let exit = self.structure.exits[index];
            if let Some(mips) = self.named_mips(exit.resource, exit.span) {
                self.short_chains.exits.push((index, exit.span));
                self.structure.exits[index].span =
                    self.cut_to_chain(exit.resource, exit.span, mips);
            }
        }
    }

    fn fit_use(&mut self, index: usize) {
        let used = self.uses()[index];
        let image = used.resource;
        let Some(mips) = self.named_mips(image, used.span) else { return };
        let original =
            Original { index, image, span: used.span, maybe_undefined: used.maybe_undefined };
        self.short_chains.uses.push(original);

        let writes = used.effect != Effect::Read;
        let is_missing = mips.start >= self.resource(image).mips;
        let existing = self.short_chains.stand_ins.get(&(image, mips.start)).copied();
        let was_written = existing.is_some_and(|stand_in| stand_in.written);
        if is_missing && (writes || was_written) {
            let resource = match existing {
                Some(stand_in) => stand_in.resource,
                None => self.add_stand_in(image, mips.start),
            };
            let stand_in = StandIn { resource, written: true };
            self.short_chains.stand_ins.insert((image, mips.start), stand_in);
            // The image may have had contents there, which its stand-in can't have.
            let may_lack_contents = !was_written || self.resource(image).pre_exists();
            let used = &mut self.structure.uses[index];
            used.resource = resource;
            used.span = used.span.with_mips(0, 1);
            used.maybe_undefined |= may_lack_contents;
            return;
        }
        self.structure.uses[index].span = self.cut_to_chain(image, used.span, mips.clone());
        if writes {
            // No image has more mips than its sides have bits.
            for mip in mips.take(u32::BITS as usize) {
                if let Some(stand_in) = self.short_chains.stand_ins.get_mut(&(image, mip)) {
                    stand_in.written = false;
                }
            }
        }
    }

    /// Sends a write of an image's last mip to a stand-in that nothing reads, if one of its pass's
    /// `fitted` uses reads that mip in place of a missing one.
    fn divert_feedback(&mut self, index: usize, fitted: Range<usize>) {
        let used = self.uses()[index];
        let (image, written) = (used.resource, self.part_of_use(&used));
        let count = self.resource(image).mips;
        let (mips, _) = written.mips_and_layers();
        if used.effect == Effect::Read || mips.len() != 1 || mips.end != count {
            return;
        }
        let reads_it = |original: &Original| {
            let read = &self.uses()[original.index];
            read.resource == image
                && read.effect == Effect::Read
                && self.named_mips(image, original.span).is_some_and(|mips| mips.start >= count)
                && self.part_of_use(read).contains(&written)
        };
        let originals = &self.short_chains.uses[fitted];
        if !originals.iter().any(reads_it) || originals.iter().any(|other| other.index == index) {
            return;
        }
        let resource = match self.short_chains.stand_ins.get(&(image, mips.start)) {
            Some(stand_in) => stand_in.resource,
            None => self.add_stand_in(image, mips.start),
        };
        self.short_chains
            .stand_ins
            .insert((image, mips.start), StandIn { resource, written: false });
        let original =
            Original { index, image, span: used.span, maybe_undefined: used.maybe_undefined };
        self.short_chains.uses.push(original);
        let used = &mut self.structure.uses[index];
        used.resource = resource;
        used.span = used.span.with_mips(0, 1);
        used.maybe_undefined = true;
    }

    fn add_stand_in(&mut self, image: ResourceId, mip: u32) -> ResourceId {
        let texel = Resource {
            extent: Extent::new(1, 1),
            mips: 1,
            life: Life::Transient,
            traits: Traits::default(),
            ..*self.resource(image)
        };
        let resource = self.add("", texel).id();
        self.names.resources.extend_last_with(image.index(), format_args!(" (mip {mip})"));
        resource
    }

    /// The mips that `span` names, if they were all declared and some of them are missing.
    fn named_mips(&self, image: ResourceId, span: Span) -> Option<Range<u32>> {
        let chains = &self.short_chains.chains;
        let chain = &chains[chains.binary_search_by_key(&image, |chain| chain.image).ok()?];
        let declared = Resource { mips: chain.declared_mips, ..*self.resource(image) };
        let (mips, _) = span.within(&declared, Default::default()).mips_and_layers();
        let has_missing = !mips.is_empty() && mips.end > self.resource(image).mips;
        (has_missing && mips.end <= chain.declared_mips).then_some(mips)
    }

    /// `span`, with the last mip that exists in place of the missing ones among its `mips`.
    fn cut_to_chain(&self, image: ResourceId, span: Span, mips: Range<u32>) -> Span {
        let existing = self.resource(image).mips;
        let first = mips.start.min(existing - 1);
        span.with_mips(first, existing - first)
    }

    /// What stands for `handle` in `pass`, or else in any pass: itself, unless it names a missing
    /// mip.
    #[inline]
    #[doc(hidden)]
    pub fn fitted(&self, handle: Handle, pass: Option<PassId>) -> Handle {
        if self.short_chains.chains.is_empty() { handle } else { self.fit_handle(handle, pass) }
    }

    fn fit_handle(&self, handle: Handle, pass: Option<PassId>) -> Handle {
        let Some(image) = self.resource_of(&handle) else { return handle };
        let mips = self.named_mips(image, handle.span);
        if mips.is_none() && pass.is_none() {
            return handle;
        }
        let uses = pass.map_or(0..self.uses().len(), |pass| self.uses_of(pass));
        let originals = &self.short_chains.uses;
        let position = |index| originals.partition_point(|other| other.key() < (image, index));
        for original in &originals[position(uses.start)..position(uses.end)] {
            let resource = self.uses()[original.index].resource;
            let is_it = match (&mips, self.named_mips(image, original.span)) {
                (Some(mips), Some(own)) => own.contains(&mips.start),
                // The use is a diverted write of the last mip.
                (None, None) => original.span == handle.span,
                _ => false,
            };
            if resource != image && is_it {
                return Handle { resource, span: handle.span.with_mips(0, 1), ..handle };
            }
        }
        match mips {
            Some(mips) => Handle { span: self.cut_to_chain(image, handle.span, mips), ..handle },
            None => handle,
        }
    }
}
