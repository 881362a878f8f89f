//! Groups the live passes into steps, merging neighbouring raster passes into one rendering scope.
//!
//! No barrier can lie inside a scope, apart from the one that a local read needs. So a pass joins
//! only if it has no hazard with the scope other than on the attachments that they share, where
//! rasterization order takes a barrier's place.

use smallvec::SmallVec;

use super::explicit::ExplicitOrders;
use super::queues::QueueChoice;
use super::{Skipping, Step};
use crate::compile::Input;
use crate::compile::resolve::{Resolved, Uses};
use crate::compile::scratch::List;
use crate::plan::{StepId, Unmerged};
use crate::{Accesses, Aspects, Effect, ImageUsage, Layout, Life, PassId, PassKind, ResourceId};
use crate::{Outside, Role, Scope, Use, UseId};

/// What sharing a rendering scope changes about passes and their uses. The lists are empty unless
/// two raster passes are neighbours.
#[derive(Default)]
pub struct Merging<'a> {
    /// By pass: why it begins a scope of its own, if the pass before it draws too.
    unmerged: &'a mut [Option<Unmerged>],
    /// By use, for those of the attachments of a merged scope.
    shared: &'a mut [Option<Shared>],
}

#[derive(Clone, Copy)]
struct Shared {
    /// The layout that its attachment has throughout the scope.
    layout: Layout,
    /// It is a pixel read that an input attachment serves.
    is_local: bool,
}

/// A use within its step.
#[derive(Clone, Copy)]
pub struct InStep {
    pub scope: Scope,
    pub layout: Layout,
    pub is_local: bool,
}

impl Merging<'_> {
    #[inline]
    pub fn unmerged(&self, pass: PassId) -> Option<Unmerged> {
        self.unmerged.get(pass.index()).copied().flatten()
    }

    #[inline]
    pub fn is_local(&self, id: UseId) -> bool {
        matches!(self.shared.get(id.index()), Some(Some(Shared { is_local: true, .. })))
    }

    #[inline]
    pub fn in_step(&self, id: UseId, used: &Resolved) -> InStep {
        let Some(&Some(Shared { layout, is_local })) = self.shared.get(id.index()) else {
            return InStep { scope: used.scope, layout: used.layout, is_local: false };
        };
        let access = if is_local { Accesses::INPUT_ATTACHMENT_READ } else { used.scope.access };
        InStep { scope: Scope::new(used.scope.stages, access), layout, is_local }
    }
}

pub(super) fn merge<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    passes: &'a [PassId],
    queues: &[QueueChoice],
    explicit: &ExplicitOrders,
    skipping: &Skipping,
) -> (&'a mut [Step<'a>], Merging<'a>) {
    let draws = |pass: PassId| input.graph.passes()[pass].kind == PassKind::Raster;
    let mut merger = None;
    let mut steps = input.scratch.list(passes.len());
    let mut rest = passes;
    while let [first, later @ ..] = rest {
        let mut length = 1;
        if draws(*first) && later.first().is_some_and(|&next| draws(next)) {
            let merger = merger.get_or_insert_with(|| Merger::new(input, uses, explicit, skipping));
            length = merger.fill_scope(StepId(steps.len() as u32), rest);
        }
        steps.push(Step::of(&rest[..length], queues[*first].queue));
        rest = &rest[length..];
    }
    if input.options.poison {
        steps = with_poisonings(input, uses, &steps);
    }
    (steps.into_bump_slice_mut(), merger.map(|merger| merger.merging).unwrap_or_default())
}

/// An attachment of the open scope.
struct Held {
    first_use: UseId,
    aspects: Aspects,
    is_written: bool,
    is_read_locally: bool,
}

/// How a scope uses a resource other than as an attachment.
#[derive(Clone, Copy)]
struct OtherUse {
    step: StepId,
    /// Its one layout, if the scope only reads it.
    read_in: Option<Layout>,
}

struct Merger<'a, 'u> {
    input: Input<'a>,
    uses: &'u Uses<'u>,
    explicit: &'u ExplicitOrders,
    skipping: &'u Skipping<'u>,
    merging: Merging<'a>,
    /// By resource: its use by the last scope that had one.
    other_uses: &'a mut [Option<OtherUse>],
    /// By pass, once it is in a scope.
    step_of: &'a mut [Option<StepId>],
    scope: OpenScope,
}

#[derive(Default)]
struct OpenScope {
    step: StepId,
    held: SmallVec<[Held; 9]>,
    /// Some pass has pipelines for its own attachments only.
    is_rigid: bool,
    /// Some pass sees other attachments than the first does, or reads one locally.
    is_remapped: bool,
    /// The render area of its first pass, as [`Pass::area`](crate::Pass::area) numbers it.
    area: u32,
    /// Some pass has another.
    is_tiled: bool,
    /// A resolve ends the scope.
    resolves_into: Option<ResourceId>,
}

impl<'a, 'u> Merger<'a, 'u> {
    fn new(
        input: Input<'a>,
        uses: &'u Uses<'u>,
        explicit: &'u ExplicitOrders,
        skipping: &'u Skipping<'u>,
    ) -> Self {
        let Input { graph, scratch, .. } = input;
        let merging = Merging {
            unmerged: scratch.filled(graph.passes().len(), None),
            shared: scratch.filled(graph.uses().len(), None),
        };
        Self {
            input,
            uses,
            explicit,
            skipping,
            merging,
            other_uses: scratch.filled(graph.resources().len(), None),
            step_of: scratch.filled(graph.passes().len(), None),
            scope: OpenScope::default(),
        }
    }

    /// How many of these passes share the scope that the first one begins.
    fn fill_scope(&mut self, step: StepId, passes: &[PassId]) -> usize {
        let first = passes[0];
        let mut length = 1;
        while let Some(&pass) = passes.get(length)
            && self.input.graph.passes()[pass].kind == PassKind::Raster
        {
            // Most neighbours differ in their settings, and then the scope need not be opened.
            let mut admitted = self.check_settings(first, pass);
            if admitted.is_ok() {
                if length == 1 {
                    self.open(first, step);
                }
                admitted = self.admit(first, pass);
            }
            if let Err(reason) = admitted {
                self.merging.unmerged[pass] = Some(reason);
                break;
            }
            self.scope.is_remapped |= !self.is_identical(pass);
            self.scope.is_tiled = self.is_tile(pass);
            self.add(pass);
            length += 1;
        }
        if length > 1 {
            self.agree_on_layouts(&passes[..length]);
        }
        length
    }

    fn open(&mut self, pass: PassId, step: StepId) {
        self.scope.step = step;
        self.scope.held.clear();
        self.scope.is_rigid = false;
        self.scope.is_remapped = false;
        self.scope.area = self.input.graph.passes()[pass].area;
        self.scope.is_tiled = false;
        self.scope.resolves_into = None;
        self.add(pass);
    }

    /// The place among the scope's attachments of the one that `used` sees.
    fn holding(&self, used: &Resolved) -> Option<usize> {
        self.scope.held.iter().position(|held| self.uses[held.first_use].is_same_attachment(used))
    }

    /// Whether a use is a pixel read that an input attachment can serve.
    #[inline]
    fn can_be_local(&self, used: &Resolved) -> bool {
        if used.role != Role::PixelRead || !self.input.abilities.local_read {
            return false;
        }
        let resource = self.input.graph.resource(used.resource);
        let has_usage =
            !resource.pre_exists() || resource.image_usage.contains(ImageUsage::INPUT_ATTACHMENT);
        let held = self.holding(used).map(|place| &self.scope.held[place]);
        has_usage
            && held
                .is_some_and(|held| held.is_written && held.aspects.contains(used.part.aspects()))
    }

    /// Whether two passes could share a scope, whatever they use.
    fn check_settings(&self, first: PassId, pass: PassId) -> Result<(), Unmerged> {
        let Input { graph, options, .. } = self.input;
        let (opener, next) = (&graph.passes()[first], &graph.passes()[pass]);
        if !options.merge_passes || options.full_barriers || opener.never_merge || next.never_merge
        {
            return Err(Unmerged::Forbidden);
        }
        if opener.has_unusual_scope() || next.has_unusual_scope() {
            return Err(Unmerged::UnusualScope);
        }
        if opener.multiview != next.multiview || self.uses.targets[first] != self.uses.targets[pass]
        {
            return Err(Unmerged::DifferentArea);
        }
        Ok(())
    }

    /// Whether `pass` can join the scope that `first` has opened.
    fn admit(&self, first: PassId, pass: PassId) -> Result<(), Unmerged> {
        let (opener, next) = (&self.input.graph.passes()[first], &self.input.graph.passes()[pass]);
        if self.is_tile(pass) && !self.can_be_tile(first, pass) {
            return Err(Unmerged::DifferentArea);
        }
        if let Some(looped) = self.feedback_of(first).or(self.feedback_of(pass)) {
            return Err(Unmerged::Hazard(looped));
        }
        if opener.color_gaps != next.color_gaps
            || self.fragment_map_of(first) != self.fragment_map_of(pass)
        {
            return Err(Unmerged::DifferentAttachments);
        }
        if self
            .explicit
            .directly_before(pass)
            .any(|earlier| self.step_of[earlier] == Some(self.scope.step))
        {
            return Err(Unmerged::Ordered);
        }
        if let Some(target) = self.scope.resolves_into {
            return Err(Unmerged::Resolved(target));
        }
        self.check_hazards(pass)?;
        self.check_attachments(pass)?;
        if self.skipping.depends_on_optional(first) != self.skipping.depends_on_optional(pass) {
            return Err(Unmerged::SkippedApart);
        }
        Ok(())
    }

    /// Whether the scope would hold several render areas with `pass` in it.
    fn is_tile(&self, pass: PassId) -> bool {
        self.scope.is_tiled || self.input.graph.passes()[pass].area != self.scope.area
    }

    fn can_be_tile(&self, first: PassId, pass: PassId) -> bool {
        let keeps_outside = |pass| self.input.graph.outside_of(pass) == Some(Outside::Kept);
        // A resolve would reach all of the scope's area, and a clear by command can't reach an
        // attachment that is mapped to no output.
        let resolves = self.uses.of(pass).any(|(_, used)| used.role == Role::Resolve);
        keeps_outside(first)
            && keeps_outside(pass)
            && !resolves
            && !self.scope.is_remapped
            && self.is_identical(pass)
    }

    /// What a pass samples in a feedback loop. It must see all that is drawn before it, and nothing
    /// that is drawn after it.
    fn feedback_of(&self, pass: PassId) -> Option<ResourceId> {
        let (_, read) = self.uses.of(pass).find(|(_, used)| used.role == Role::Feedback)?;
        Some(read.resource)
    }

    /// A pass's shading rate or density map, which holds for a whole scope.
    fn fragment_map_of(&self, pass: PassId) -> Option<&Use> {
        let graph = self.input.graph;
        graph.uses()[graph.uses_of(pass)].iter().find(|used| used.role.is_fragment_map())
    }

    /// The attachment of the scope that a use would share, by drawing to it or reading it locally.
    fn shared_by(&self, used: &Resolved) -> Option<usize> {
        if used.is_drawn_to() || self.can_be_local(used) { self.holding(used) } else { None }
    }

    fn check_hazards(&self, pass: PassId) -> Result<(), Unmerged> {
        let held_depth = self.held_depth();
        for (id, used) in self.uses.of(pass) {
            let shared = self.shared_by(used);
            // Reads in one layout are the only accesses that need no barrier between them.
            let reads_alike = |layout| used.effect == Effect::Read && layout == Some(used.layout);
            let meets_attachment = self.scope.held.iter().enumerate().any(|(place, held)| {
                let attached = &self.uses[held.first_use];
                Some(place) != shared
                    && attached.resource == used.resource
                    && attached.part.meets(&used.part)
                    && (held.is_written || !reads_alike(Some(attached.layout)))
            });
            let meets_other_use = self.other_uses[used.resource]
                .is_some_and(|other| other.step == self.scope.step && !reads_alike(other.read_in));
            if meets_attachment || meets_other_use || self.repeats_local_read(pass, id) {
                return Err(Unmerged::Hazard(used.resource));
            }
            // A load op acts only where the scope begins. Tiles clear by a command.
            let holds_it = shared.is_some_and(|place| {
                self.scope.held[place].aspects.intersects(used.part.aspects())
            });
            if holds_it && self.input.graph.uses()[id].clears && !self.is_tile(pass) {
                return Err(Unmerged::Clears(used.resource));
            }
            if used.role == Role::Depth && held_depth.is_some() && shared.is_none() {
                return Err(Unmerged::DifferentAttachments);
            }
        }
        Ok(())
    }

    /// Whether two pixel reads of a pass would be of one input attachment. That has a single index,
    /// so both are sampled, in another scope.
    fn repeats_local_read(&self, pass: PassId, id: UseId) -> bool {
        let used = &self.uses[id];
        let is_twin = |other: &Resolved| {
            other.role == Role::PixelRead
                && other.resource == used.resource
                && other.part.meets(&used.part)
        };
        self.can_be_local(used)
            && self.uses.of(pass).any(|(other, read)| other != id && is_twin(read))
    }

    fn held_depth(&self) -> Option<&Held> {
        self.scope.held.iter().find(|held| self.uses[held.first_use].role != Role::Color)
    }

    /// Whether `pass` has just the scope's attachments, and reads none of them locally.
    fn is_identical(&self, pass: PassId) -> bool {
        let own = || self.uses.of(pass).map(|(_, used)| used);
        let own_depth: Aspects =
            own().filter(|used| used.role == Role::Depth).map(|used| used.part.aspects()).collect();
        let own_colors = own().filter(|used| used.role == Role::Color);
        let held = self.scope.held.iter().map(|held| &self.uses[held.first_use]);
        let held_colors = held.filter(|used| used.role == Role::Color);
        own_depth == self.held_depth().map_or(Aspects::empty(), |held| held.aspects)
            && own_colors.clone().count() == held_colors.clone().count()
            && own_colors.zip(held_colors).all(|(own, held)| own.is_same_attachment(held))
            && !own().any(|used| self.can_be_local(used))
    }

    fn check_attachments(&self, pass: PassId) -> Result<(), Unmerged> {
        let own = || self.uses.of(pass).map(|(_, used)| used);
        let own_colors = || own().filter(|used| used.role == Role::Color);
        let own_depth: Aspects =
            own().filter(|used| used.role == Role::Depth).map(|used| used.part.aspects()).collect();
        let held = || self.scope.held.iter().map(|held| &self.uses[held.first_use]);
        let held_colors = || held().filter(|used| used.role == Role::Color);
        let held_depth = self.held_depth().map_or(Aspects::empty(), |held| held.aspects);

        // Not every device can resolve one aspect while the other is attached.
        let resolves_depth =
            |used: &Resolved| used.role == Role::Resolve && used.part.aspects() != Aspects::COLOR;
        if !own_depth.contains(held_depth) && own().any(resolves_depth) {
            return Err(Unmerged::DifferentAttachments);
        }
        if !own().any(|used| self.shared_by(used).is_some()) {
            return Err(Unmerged::NothingShared);
        }
        // Remapping attachments takes local read, and pipelines that are built for it.
        let can_adapt = !self.scope.is_rigid
            && self.input.graph.passes()[pass].adaptable
            && self.input.abilities.local_read;
        if !self.is_identical(pass) && !can_adapt {
            return Err(Unmerged::DifferentAttachments);
        }
        let new_colors = own_colors().filter(|used| self.holding(used).is_none()).count();
        if held_colors().count() + new_colors > self.input.abilities.color_attachments() {
            return Err(Unmerged::TooManyAttachments);
        }
        Ok(())
    }

    fn add(&mut self, pass: PassId) {
        let uses = self.uses;
        let declared = &self.input.graph.passes()[pass];
        // Remapping knows nothing of gaps.
        self.scope.is_rigid |= !declared.adaptable || declared.color_gaps != 0;
        self.step_of[pass] = Some(self.scope.step);
        // A local read sees what earlier passes drew, so this comes before the pass's own writes.
        for (id, used) in uses.of(pass) {
            if self.can_be_local(used) {
                self.merging.shared[id] = Some(Shared { layout: used.layout, is_local: true });
            }
        }
        for (id, used) in uses.of(pass) {
            let (writes, is_local) = (used.effect != Effect::Read, self.merging.is_local(id));
            if used.is_drawn_to() || is_local {
                let place = self.holding(used).unwrap_or(self.scope.held.len());
                if place == self.scope.held.len() {
                    let aspects = Aspects::empty();
                    self.scope.held.push(Held {
                        first_use: id,
                        aspects,
                        is_written: false,
                        is_read_locally: false,
                    });
                }
                let held = &mut self.scope.held[place];
                held.aspects |= used.part.aspects();
                held.is_written |= writes;
                held.is_read_locally |= is_local;
                continue;
            }
            if used.role == Role::Resolve {
                self.scope.resolves_into = Some(used.resource);
            }
            let step = self.scope.step;
            let other = &mut self.other_uses[used.resource];
            let is_alike =
                other.is_none_or(|other| other.step != step || other.read_in == Some(used.layout));
            *other = Some(OtherUse { step, read_in: (is_alike && !writes).then_some(used.layout) });
        }
    }

    /// Gives all uses of each attachment the one layout that it has throughout the scope.
    fn agree_on_layouts(&mut self, passes: &[PassId]) {
        let uses = self.uses;
        for held in &self.scope.held {
            let first = &uses[held.first_use];
            let all = passes.iter().flat_map(|&pass| uses.of(pass));
            let members: SmallVec<[_; 8]> =
                all.filter(|(_, used)| used.is_same_attachment(first)).collect();
            let all_agree = members.iter().all(|(_, used)| used.layout == first.layout);
            let is_only_attached = members
                .iter()
                .all(|&(id, used)| used.role.is_attachment() || self.merging.is_local(id));
            let layout = if self.input.abilities.unified_layouts {
                Layout::GENERAL
            } else if held.is_read_locally {
                // An input attachment that is drawn to must be in one of these two.
                if is_only_attached { Layout::RENDERING_LOCAL_READ } else { Layout::GENERAL }
            } else if all_agree {
                first.layout
            } else if is_only_attached && held.aspects != Aspects::COLOR {
                Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
            } else {
                Layout::GENERAL
            };
            for (id, _) in members {
                let is_local = self.merging.is_local(id);
                self.merging.shared[id] = Some(Shared { layout, is_local });
            }
        }
    }
}

/// Puts a step that fills each transient before the first step that uses it.
fn with_poisonings<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    steps: &[Step<'a>],
) -> List<'a, Step<'a>> {
    let mut is_poisoned = vec![false; input.graph.resources().len()];
    let mut all = input.scratch.list(steps.len() + is_poisoned.len());
    for &step in steps {
        for (_, used) in step.passes.iter().flat_map(|&pass| uses.of(pass)) {
            let resource = input.graph.resource(used.resource);
            // A fill writes whole words.
            let can_be_filled = if resource.is_image() {
                resource.format.can_be_cleared()
            } else {
                resource.size >= 4
            };
            if resource.life == Life::Transient && can_be_filled && !is_poisoned[used.resource] {
                is_poisoned[used.resource] = true;
                all.push(Step::poisoning(used.resource));
            }
        }
        all.push(step);
    }
    all
}
