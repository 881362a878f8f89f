//! Giving each resource of the current plan its object, and each object its name.

use framewright_core::{Graph, Life, Problem, Resource, ResourceId};

use super::Runtime;
use crate::allocator::MemorySource;
use crate::declaration::{Binding, Declaration};
use crate::error::Result;
use crate::memory::{Key, ObjectId};

impl Runtime {
    /// Binds the transients, unless they still are.
    #[inline]
    pub(super) fn bind_transients(
        &mut self,
        graph: &Graph,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        let (current, budget) = (self.plans.current(), self.settings.heap_budget);
        let stay = budget.is_none_or(|budget| self.heap.bytes() <= budget)
            && current
                .claims
                .as_ref()
                .is_some_and(|claims| self.heap.renew(&mut self.objects, &current.plan, claims));
        if stay { Ok(()) } else { self.rebind_transients(graph, source) }
    }

    #[inline(never)]
    fn rebind_transients(&mut self, graph: &Graph, source: &mut dyn MemorySource) -> Result<()> {
        let current = self.plans.current_mut();
        self.named_for = None;
        if current.claims.take().is_none() {
            self.heap.cut_back(&mut self.objects);
        }
        let plan = current.plan.clone();
        let claims =
            self.heap.claim(&mut self.objects, source, graph, &plan, self.settings.heap_budget)?;
        self.heap.renew(&mut self.objects, &plan, &claims);
        for id in graph.resource_ids() {
            if let Some(object) = self.heap.object_for(&mut self.objects, &plan, &claims, id)? {
                current.bind(&mut self.objects, id, object)?;
            }
        }
        current.claims = Some(claims);
        Ok(())
    }

    /// Binds all that exists before the frame, apart from swapchains, whose images come later.
    pub(super) fn bind_existing(
        &mut self,
        declaration: &Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        self.identities.check(declaration)?;
        let graph = &declaration.graph;
        if declaration.bindings.len() < self.plans.current().existing
            && let Some(id) = graph
                .resource_ids()
                .find(|&id| graph.resource(id).pre_exists() && declaration.binding(id).is_none())
        {
            let why = "it is imported, but no object is bound to it";
            return Err(graph.error(None, Some(id), None, Problem::BadState { why }).into());
        }
        let mut has_uploads = false;
        for &(id, ref binding) in &declaration.bindings {
            let object = match binding {
                Binding::Swapchain => continue,
                Binding::External(external) => self.objects.import(external),
                Binding::Persistent(key) => {
                    let entry = self.persistents.get(*key)?;
                    if entry.is_reset {
                        // The plan's entry states are not those that are tracked.
                        self.plans.current_mut().objects[id.index()].steady = false;
                    }
                    match entry.object_for(&self.objects, graph.resource(id)) {
                        Some(object) if entry.incoming.is_none() => object,
                        _ => self.resized_object(*key, graph, id, source)?,
                    }
                }
                Binding::Upload(_) => {
                    has_uploads = true;
                    continue;
                }
            };
            self.plans.current_mut().bind(&mut self.objects, id, object)?;
        }
        self.plans.current_mut().mappings.clear();
        if has_uploads { self.bind_uploads(declaration, source) } else { Ok(()) }
    }

    /// A plan does not know which cells of a streamed resource have contents, so each execution is
    /// checked.
    pub(super) fn check_streamed(&mut self, declaration: &Declaration) -> Result<()> {
        let (graph, current) = (&declaration.graph, self.plans.current_mut());
        let mut finding_nothing = std::mem::take(&mut current.finding_nothing);
        finding_nothing.clear();
        for &(id, key) in &declaration.streamed {
            let (tracked, uses) =
                (&mut self.persistents.get_mut(key)?.tracked, current.uses(graph).of(id));
            tracked.check((graph, &current.plan), uses, &mut finding_nothing)?;
        }
        finding_nothing.sort_unstable();
        current.finding_nothing = finding_nothing;
        Ok(())
    }

    #[inline]
    pub(super) fn bind_exports(
        &mut self,
        declaration: &mut Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        let Declaration { graph, outcome, .. } = declaration;
        outcome.exports.clear();
        for index in 0..self.plans.current().exports.len() {
            let id = self.plans.current().exports[index];
            let resource = self.plans.current().plan.resources[id.index()].object;
            let object = self.idle_object(source, graph.resource_name(id), &resource)?;
            outcome.exports.push((id, self.persistents.add_export(resource, object)));
            self.plans.current_mut().bind(&mut self.objects, id, object)?;
        }
        Ok(())
    }

    pub(super) fn idle_object(
        &mut self,
        source: &mut dyn MemorySource,
        name: &str,
        resource: &Resource,
    ) -> Result<ObjectId> {
        let parts = (&mut self.objects, &mut self.planner, source);
        self.spares.take(parts, (name, resource), self.executions.completed.all)
    }

    /// A persistent resource's object for this frame, where its size is changing or it has
    /// none yet.
    #[cold]
    fn resized_object(
        &mut self,
        key: Key,
        graph: &Graph,
        id: ResourceId,
        source: &mut dyn MemorySource,
    ) -> Result<ObjectId> {
        let (name, declared) = (graph.resource_name(id), graph.resource(id));
        let entry = self.persistents.get_mut(key)?;
        let (resource, own) =
            (entry.desc.sized_as(declared), entry.object_for(&self.objects, declared));
        // Recording makes an incoming object take over, so one that this frame won't use must go.
        let unused = entry
            .incoming
            .take_if(|&mut id| own.is_some() || self.objects[id].resource != resource);
        unused.into_iter().for_each(|id| self.objects.retire(id));
        if let Some(object) = own.or(entry.incoming) {
            return Ok(object);
        }
        let object = self.idle_object(source, name, &resource)?;
        Ok(*self.persistents.get_mut(key)?.incoming.insert(object))
    }

    /// Plans share objects, and names are no part of a plan, so either may have changed.
    pub(super) fn name_objects(&mut self, declaration: &Declaration) {
        let (graph, current) = (&declaration.graph, self.plans.current_mut());
        let renamed = current.texts.refresh(graph, &current.plan, self.settings.labels);
        let mut name = |id: ResourceId| {
            let resource = graph.resource(id);
            // Swapchain images and the pages of uploads have names of their own.
            let is_upload = resource.traits.host_visible && resource.life == Life::Tracked;
            if let Some(object) = current.objects[id.index()].id
                && !resource.traits.optional
                && !is_upload
            {
                self.objects.rename(object, graph.resource_name(id));
            }
        };
        if self.named_for.replace(current.id) != Some(current.id) || renamed {
            graph.resource_ids().for_each(name);
        } else {
            declaration
                .bindings
                .iter()
                .map(|bound| bound.0)
                .chain(current.exports.iter().copied())
                .for_each(&mut name);
        }
    }
}
