//! Groups the live passes into steps, merging neighbouring raster passes into one rendering scope.

use smallvec::{SmallVec, smallvec};

use super::attachments::{Target, same_attachment, target_of};
use super::order::ordered_before;
use crate::plan::{Plan, Step, Unmerged};
use crate::*;

pub(super) fn form_steps(graph: &Graph, plan: &mut Plan, passes: &[PassId], explicit: &[[PassId; 2]]) {
    plan.steps.reserve(passes.len());
    let mut marks = vec![Mark::default(); graph.resources().len()];
    let mut step_of = vec![usize::MAX; graph.passes().len()];
    let mut open: Option<OpenScope> = None;
    for &pass in passes {
        let raster = graph.passes()[pass.index()].kind == PassKind::Raster;
        let verdict = open.as_ref().filter(|_| raster).map(|scope| {
            match ordered_before(explicit, pass).any(|first| step_of[first.index()] == scope.step) {
                true => Err(Unmerged::Ordered),
                false => scope.admit(graph, plan, &marks, pass),
            }
        });
        if verdict == Some(Ok(())) {
            plan.steps.last_mut().into_iter().for_each(|step| step.passes.push(pass));
        } else {
            plan.passes[pass.index()].unmerged = verdict.and_then(Result::err);
            // A scope is large, so it is moved only if there is one.
            if raster || open.is_some() {
                open.take().into_iter().for_each(|scope| scope.close(graph, plan));
                open = raster.then(|| OpenScope::new(graph, plan, pass));
            }
            let queue = plan.passes[pass.index()].queue;
            plan.steps.push(Step { passes: smallvec![pass], queue, ..Step::default() });
        }
        step_of[pass.index()] = plan.steps.len() - 1;
        open.iter_mut().for_each(|scope| scope.add(graph, plan, &mut marks, pass));
    }
    open.into_iter().for_each(|scope| scope.close(graph, plan));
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

struct OpenScope {
    step: usize,
    first: PassId,
    target: Target,
    held: SmallVec<[Held; 9]>,
    adaptable: bool,
    resolves: Option<ResourceId>,
}

impl OpenScope {
    fn new(graph: &Graph, plan: &Plan, first: PassId) -> Self {
        let target = target_of(graph, plan, first);
        Self { step: plan.steps.len(), first, target, held: SmallVec::new(), adaptable: true, resolves: None }
    }

    fn holding(&self, graph: &Graph, plan: &Plan, index: usize) -> Option<usize> {
        self.held.iter().position(|held| same_attachment(graph, plan, held.first_use, index))
    }

    /// Whether a use is a pixel read that an input attachment can serve.
    fn is_local(&self, graph: &Graph, plan: &Plan, index: usize) -> bool {
        let resource = graph.resource(graph.uses()[index].resource);
        let held = self.holding(graph, plan, index).map(|held| &self.held[held]);
        graph.uses()[index].role == Role::PixelRead
            && plan.abilities.local_read
            && (!resource.pre_exists() || resource.image_usage.contains(ImageUsage::INPUT_ATTACHMENT))
            && held.is_some_and(|held| held.written && held.aspects.contains(plan.uses[index].part.aspects()))
    }

    fn admit(&self, graph: &Graph, plan: &Plan, marks: &[Mark], pass: PassId) -> Result<(), Unmerged> {
        let (first, next) = (&graph.passes()[self.first.index()], &graph.passes()[pass.index()]);
        let optional = |pass: PassId| plan.passes[pass.index()].depends_on_optional;
        if !plan.options.merge_passes || plan.options.full_barriers || first.never_merge || next.never_merge {
            return Err(Unmerged::Forbidden);
        }
        if let Some(target) = self.resolves {
            return Err(Unmerged::Resolved(target));
        }
        if (first.area, first.multiview, self.target) != (next.area, next.multiview, target_of(graph, plan, pass)) {
            return Err(Unmerged::DifferentArea);
        }

        let is_color = |index: usize| graph.uses()[index].role == Role::Color;
        let mut held_colors = self.held.iter().map(|held| held.first_use).filter(|&index| is_color(index));
        let mut colors = held_colors.clone().count();
        let held_depth = self.held.iter().find(|held| !is_color(held.first_use));
        let (mut shares, mut identical, mut depth_aspects) = (false, true, Aspects::empty());
        for index in graph.uses_of(pass) {
            let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
            let attached = matches!(declared.role, Role::Color | Role::Depth);
            let local = self.is_local(graph, plan, index);
            let holding = self.holding(graph, plan, index).filter(|_| attached || local);
            let only_reads = |layout| filled.effect == Effect::Read && layout == Some(filled.layout);

            let mark = marks[declared.resource.index()];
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
            if declared.clears && holding.is_some_and(|held| self.held[held].aspects.intersects(filled.part.aspects()))
            {
                return Err(Unmerged::Clears(declared.resource));
            }
            shares |= holding.is_some();
            identical &= !local;
            match declared.role {
                Role::Color => {
                    identical &= held_colors.next().is_some_and(|held| same_attachment(graph, plan, held, index));
                    colors += usize::from(holding.is_none());
                }
                Role::Depth if held_depth.is_some() && holding.is_none() => return Err(Unmerged::DifferentAttachments),
                Role::Depth => depth_aspects |= filled.part.aspects(),
                _ => {}
            }
        }
        identical &=
            held_colors.next().is_none() && depth_aspects == held_depth.map_or(Aspects::empty(), |d| d.aspects);
        match () {
            _ if !shares => Err(Unmerged::NothingShared),
            _ if !(identical || (self.adaptable && next.adaptable && plan.abilities.local_read)) => {
                Err(Unmerged::DifferentAttachments)
            }
            _ if colors > limits::COLOR_ATTACHMENTS.min(plan.abilities.max_color_attachments as usize) => {
                Err(Unmerged::TooManyAttachments)
            }
            _ if optional(self.first) != optional(pass) => Err(Unmerged::SkippedApart),
            _ => Ok(()),
        }
    }

    fn add(&mut self, graph: &Graph, plan: &mut Plan, marks: &mut [Mark], pass: PassId) {
        self.adaptable &= graph.passes()[pass.index()].adaptable;
        for index in graph.uses_of(pass) {
            plan.uses[index].local = pass != self.first && self.is_local(graph, plan, index);
        }
        for index in graph.uses_of(pass) {
            let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
            let writes = filled.effect != Effect::Read;
            if matches!(declared.role, Role::Color | Role::Depth) || filled.local {
                let position = self.holding(graph, plan, index).unwrap_or_else(|| {
                    let aspects = Aspects::empty();
                    self.held.push(Held { first_use: index, aspects, written: false, read_locally: false });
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
            let mark = &mut marks[declared.resource.index()];
            let alike = mark.scope != self.step + 1 || mark.read_in == Some(filled.layout);
            *mark = Mark { scope: self.step + 1, read_in: (alike && !writes).then_some(filled.layout) };
        }
    }

    /// Gives all uses of each attachment the one layout that it has throughout the scope.
    fn close(self, graph: &Graph, plan: &mut Plan) {
        if plan.steps[self.step].passes.len() == 1 {
            return;
        }
        let passes = plan.steps[self.step].passes.clone();
        for held in &self.held {
            let uses = passes.iter().flat_map(|&pass| graph.uses_of(pass));
            let members: Vec<_> = uses.filter(|&index| same_attachment(graph, plan, held.first_use, index)).collect();
            let own = plan.uses[held.first_use].layout;
            let agreed = members.iter().all(|&index| plan.uses[index].layout == own);
            let only_attached = members.iter().all(|&i| graph.uses()[i].role.is_attachment() || plan.uses[i].local);
            let layout = match () {
                _ if plan.abilities.unified_layouts => Layout::GENERAL,
                _ if held.read_locally && only_attached => Layout::RENDERING_LOCAL_READ,
                _ if agreed && !held.read_locally => own,
                _ if only_attached && held.aspects != Aspects::COLOR => Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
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
            let fillable =
                resource.format.class() != FormatClass::Compressed && (resource.is_image() || resource.size >= 4);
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
