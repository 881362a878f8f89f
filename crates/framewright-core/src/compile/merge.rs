//! Groups the live passes into steps, merging neighbouring raster passes into one rendering scope.

use super::attachments::{Target, same_attachment};
use super::explicit::ordered_before;
use crate::plan::{Plan, Step, Unmerged};
use crate::*;

pub(super) fn form_steps(
    graph: &Graph,
    plan: &mut Plan,
    targets: &[Target],
    passes: &[PassId],
    explicit: &[[PassId; 2]],
) {
    plan.steps.resize_with(passes.len(), Step::default);
    let draws = |pass: PassId| graph.passes()[pass.index()].kind == PassKind::Raster;
    let (mut scope, mut steps) = (OpenScope::default(), 0);
    for run in passes.chunk_by(|&a, &b| draws(a) && draws(b)) {
        for (position, &pass) in run.iter().enumerate() {
            let verdict = (position > 0).then(|| scope.admit(graph, plan, targets, explicit, pass));
            if verdict == Some(Ok(())) {
                plan.steps[scope.step].passes.push(pass);
                continue;
            }
            if position > 0 {
                scope.close(graph, plan);
            }
            let fate = &mut plan.passes[pass.index()];
            fate.unmerged = verdict.and_then(Result::err);
            plan.steps[steps].passes.push(pass);
            plan.steps[steps].queue = fate.queue;
            (scope.step, steps) = (steps, steps + 1);
        }
        if run.len() > 1 {
            scope.close(graph, plan);
        }
    }
    plan.steps.truncate(steps);
    if plan.options.poison {
        add_poison_steps(graph, plan);
    }
}

/// How a scope uses a resource other than as an attachment.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The scope's step plus one.
    scope: usize,
    /// Its one layout, if it is only read.
    read_in: Option<Layout>,
}

/// An attachment of the open scope.
struct Held {
    first_use: usize,
    aspects: Aspects,
    written: bool,
    read_locally: bool,
}

/// The last rendering scope. It looks at its passes only once another could join them.
#[derive(Default)]
struct OpenScope {
    step: usize,
    /// How many of its passes the rest describes.
    added: usize,
    held: Vec<Held>,
    rigid: bool,
    resolves: Option<ResourceId>,
    /// By resource.
    marks: Vec<Mark>,
    /// By pass: its step plus one, once it has been added.
    step_of: Vec<usize>,
}

impl OpenScope {
    fn holding(&self, graph: &Graph, plan: &Plan, index: usize) -> Option<usize> {
        self.held.iter().position(|held| same_attachment(graph, plan, held.first_use, index))
    }

    /// Whether a use is a pixel read that an input attachment can serve.
    fn is_local(&self, graph: &Graph, plan: &Plan, index: usize) -> bool {
        let resource = graph.resource(graph.uses()[index].resource);
        let held = || self.holding(graph, plan, index).map(|held| &self.held[held]);
        graph.uses()[index].role == Role::PixelRead
            && plan.abilities.local_read
            && (!resource.pre_exists()
                || resource.image_usage.contains(ImageUsage::INPUT_ATTACHMENT))
            && held().is_some_and(|held| {
                held.written && held.aspects.contains(plan.uses[index].part.aspects())
            })
    }

    fn admit(
        &mut self,
        graph: &Graph,
        plan: &mut Plan,
        targets: &[Target],
        explicit: &[[PassId; 2]],
        pass: PassId,
    ) -> Result<(), Unmerged> {
        let first_id = plan.steps[self.step].passes[0];
        let (first, next) = (&graph.passes()[first_id.index()], &graph.passes()[pass.index()]);
        if !plan.options.merge_passes
            || plan.options.full_barriers
            || first.never_merge
            || next.never_merge
        {
            return Err(Unmerged::Forbidden);
        }
        if (first.area, first.multiview, targets[first_id.index()])
            != (next.area, next.multiview, targets[pass.index()])
        {
            return Err(Unmerged::DifferentArea);
        }
        self.catch_up(graph, plan);
        if ordered_before(explicit, pass).any(|first| self.step_of[first.index()] == self.step + 1)
        {
            return Err(Unmerged::Ordered);
        }
        if let Some(target) = self.resolves {
            return Err(Unmerged::Resolved(target));
        }
        self.compare_uses(graph, plan, pass)?;
        let optional = |pass: PassId| plan.passes[pass.index()].depends_on_optional;
        if optional(first_id) == optional(pass) { Ok(()) } else { Err(Unmerged::SkippedApart) }
    }

    fn compare_uses(&self, graph: &Graph, plan: &Plan, pass: PassId) -> Result<(), Unmerged> {
        let is_color = |index: usize| graph.uses()[index].role == Role::Color;
        let mut held_colors =
            self.held.iter().map(|held| held.first_use).filter(|&index| is_color(index));
        let mut colors = held_colors.clone().count();
        let held_depth = self.held.iter().find(|held| !is_color(held.first_use));
        let (mut shares, mut identical, mut depth_aspects) = (false, true, Aspects::empty());
        for index in graph.uses_of(pass) {
            let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
            let attached = matches!(declared.role, Role::Color | Role::Depth);
            let local = self.is_local(graph, plan, index);
            let holding = if attached || local { self.holding(graph, plan, index) } else { None };
            let only_reads =
                |layout| filled.effect == Effect::Read && layout == Some(filled.layout);

            let mark = self.marks[declared.resource.index()];
            let clashes = self.held.iter().enumerate().any(|(position, held)| {
                let first_use = &plan.uses[held.first_use];
                Some(position) != holding
                    && graph.uses()[held.first_use].resource == declared.resource
                    && first_use.part.meets(&filled.part)
                    && !only_reads(Some(first_use.layout).filter(|_| !held.written))
            });
            if clashes || (mark.scope == self.step + 1 && !only_reads(mark.read_in)) {
                return Err(Unmerged::Hazard(declared.resource));
            }
            if declared.clears
                && holding
                    .is_some_and(|held| self.held[held].aspects.intersects(filled.part.aspects()))
            {
                return Err(Unmerged::Clears(declared.resource));
            }
            shares |= holding.is_some();
            identical &= !local;
            match declared.role {
                Role::Color => {
                    identical &= held_colors
                        .next()
                        .is_some_and(|held| same_attachment(graph, plan, held, index));
                    colors += usize::from(holding.is_none());
                }
                Role::Depth if held_depth.is_some() && holding.is_none() => {
                    return Err(Unmerged::DifferentAttachments);
                }
                Role::Depth => depth_aspects |= filled.part.aspects(),
                _ => {}
            }
        }
        identical &= held_colors.next().is_none()
            && depth_aspects == held_depth.map_or(Aspects::empty(), |d| d.aspects);
        // Not every device can resolve one aspect while the other is attached.
        let resolves_depth = |index: usize| {
            graph.uses()[index].role == Role::Resolve
                && plan.uses[index].part.aspects() != Aspects::COLOR
        };
        let holds_more = held_depth.is_some_and(|held| !depth_aspects.contains(held.aspects));
        match () {
            _ if holds_more && graph.uses_of(pass).any(resolves_depth) => {
                Err(Unmerged::DifferentAttachments)
            }
            _ if !shares => Err(Unmerged::NothingShared),
            _ if !(identical
                || (!self.rigid
                    && graph.passes()[pass.index()].adaptable
                    && plan.abilities.local_read)) =>
            {
                Err(Unmerged::DifferentAttachments)
            }
            _ if colors
                > limits::COLOR_ATTACHMENTS.min(plan.abilities.max_color_attachments as usize) =>
            {
                Err(Unmerged::TooManyAttachments)
            }
            _ => Ok(()),
        }
    }

    fn catch_up(&mut self, graph: &Graph, plan: &mut Plan) {
        self.marks.resize(graph.resources().len(), Mark::default());
        self.step_of.resize(graph.passes().len(), 0);
        while let Some(&pass) = plan.steps[self.step].passes.get(self.added) {
            self.add(graph, plan, pass);
            self.added += 1;
        }
    }

    fn add(&mut self, graph: &Graph, plan: &mut Plan, pass: PassId) {
        self.rigid |= !graph.passes()[pass.index()].adaptable;
        self.step_of[pass.index()] = self.step + 1;
        for index in graph.uses_of(pass).filter(|_| self.added > 0) {
            plan.uses[index].local = self.is_local(graph, plan, index);
        }
        for index in graph.uses_of(pass) {
            let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
            let writes = filled.effect != Effect::Read;
            if matches!(declared.role, Role::Color | Role::Depth) || filled.local {
                let position = self.holding(graph, plan, index).unwrap_or_else(|| {
                    let aspects = Aspects::empty();
                    self.held.push(Held {
                        first_use: index,
                        aspects,
                        written: false,
                        read_locally: false,
                    });
                    self.held.len() - 1
                });
                let held = &mut self.held[position];
                held.aspects |= filled.part.aspects();
                held.written |= writes;
                held.read_locally |= filled.local;
                continue;
            }
            if declared.role == Role::Resolve {
                self.resolves = Some(declared.resource);
            }
            let mark = &mut self.marks[declared.resource.index()];
            let alike = mark.scope != self.step + 1 || mark.read_in == Some(filled.layout);
            *mark =
                Mark { scope: self.step + 1, read_in: (alike && !writes).then_some(filled.layout) };
        }
    }

    fn close(&mut self, graph: &Graph, plan: &mut Plan) {
        if plan.steps[self.step].passes.len() > 1 {
            self.catch_up(graph, plan);
            self.agree_on_layouts(graph, plan);
        }
        self.held.clear();
        (self.added, self.rigid, self.resolves) = (0, false, None);
    }

    /// Gives all uses of each attachment the one layout that it has throughout the scope.
    fn agree_on_layouts(&self, graph: &Graph, plan: &mut Plan) {
        let passes = plan.steps[self.step].passes.clone();
        for held in &self.held {
            let uses = passes.iter().flat_map(|&pass| graph.uses_of(pass));
            let members: Vec<_> =
                uses.filter(|&index| same_attachment(graph, plan, held.first_use, index)).collect();
            let own = plan.uses[held.first_use].layout;
            let agreed = members.iter().all(|&index| plan.uses[index].layout == own);
            let only_attached =
                members.iter().all(|&i| graph.uses()[i].role.is_attachment() || plan.uses[i].local);
            let layout = match () {
                _ if plan.abilities.unified_layouts => Layout::GENERAL,
                _ if held.read_locally && only_attached => Layout::RENDERING_LOCAL_READ,
                _ if agreed && !held.read_locally => own,
                _ if only_attached && held.aspects != Aspects::COLOR => {
                    Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
                }
                _ => Layout::GENERAL,
            };
            for index in members {
                let filled = &mut plan.uses[index];
                filled.layout = layout;
                if filled.local {
                    filled.scope.access = Accesses::INPUT_ATTACHMENT_READ;
                }
            }
        }
    }
}

/// Puts a step that fills each transient before the first step that uses it.
fn add_poison_steps(graph: &Graph, plan: &mut Plan) {
    let mut seen = vec![false; graph.resources().len()];
    for step in std::mem::take(&mut plan.steps) {
        for declared in step.passes.iter().flat_map(|&pass| &graph.uses()[graph.uses_of(pass)]) {
            let resource = graph.resource(declared.resource);
            let fillable = if resource.is_image() {
                resource.format.can_be_cleared()
            } else {
                resource.size >= 4
            };
            if resource.life == Life::Transient
                && fillable
                && !std::mem::replace(&mut seen[declared.resource.index()], true)
            {
                plan.steps.push(Step { poisons: Some(declared.resource), ..Step::default() });
            }
        }
        plan.steps.push(step);
    }
}
