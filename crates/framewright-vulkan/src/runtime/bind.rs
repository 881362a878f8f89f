//! Giving each resource of the current plan its object, and each object its name.

use framewright_core::{Effect, Graph, Life, Part, Problem, Resource, ResourceId};

use super::Runtime;
use crate::allocator::MemorySource;
use crate::bound::BoundPlan;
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
        let (current, budget) = (self.plans.cache.current(), self.settings.heap_budget);
        let stay = budget.is_none_or(|budget| self.resources.heap.bytes() <= budget)
            && current.claims.as_ref().is_some_and(|claims| {
                self.resources.heap.renew(&mut self.resources.objects, &current.plan, claims)
            });
        if stay { Ok(()) } else { self.rebind_transients(graph, source) }
    }

    #[inline(never)]
    fn rebind_transients(&mut self, graph: &Graph, source: &mut dyn MemorySource) -> Result<()> {
        let current = self.plans.cache.current_mut();
        self.plans.named_for = None;
        if current.claims.take().is_none() {
            self.resources.heap.cut_back(&mut self.resources.objects);
        }
        let plan = current.plan.clone();
        let claims = self.resources.heap.claim(
            &mut self.resources.objects,
            source,
            graph,
            &plan,
            self.settings.heap_budget,
        )?;
        let all_there = self.resources.heap.renew(&mut self.resources.objects, &plan, &claims);
        debug_assert!(all_there, "claiming gives up nothing that it has chosen");
        for id in graph.resource_ids() {
            if let Some(object) =
                self.resources.heap.object_for(&mut self.resources.objects, &plan, &claims, id)?
            {
                current.bind(&mut self.resources.objects, id, object)?;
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
        self.plans.identities.check(declaration)?;
        let graph = &declaration.graph;
        let mut has_uploads = false;
        for &(id, ref binding) in &declaration.bindings {
            let object = match binding {
                Binding::Swapchain => continue,
                Binding::Unbound => {
                    let why = "it exists before the frame, but no object is bound to it; declare \
                               it as an import, and call `rebind_image` or `rebind_buffer`";
                    return Err(graph
                        .error(None, Some(id), None, Problem::BadState { why })
                        .into());
                }
                Binding::External(external) => self.resources.objects.import(external),
                Binding::Persistent(key) => {
                    if self.resources.persistents.get(*key)?.is_lender
                        && self.does_without_object(*key, id)?
                    {
                        continue;
                    }
                    let entry = self.resources.persistents.get(*key)?;
                    if entry.is_reset {
                        // The plan's entry states are not those that are tracked.
                        self.plans.cache.current_mut().objects[id.index()].steady = false;
                    }
                    match entry.object_for(&self.resources.objects, graph.resource(id)) {
                        Some(object) if entry.incoming.is_none() => object,
                        _ => self.resized_object(*key, graph, id, source)?,
                    }
                }
                Binding::Upload(_) => {
                    has_uploads = true;
                    continue;
                }
            };
            self.plans.cache.current_mut().bind(&mut self.resources.objects, id, object)?;
        }
        self.plans.cache.current_mut().mappings.clear();
        if has_uploads { self.bind_uploads(declaration, source) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn bind_exports(
        &mut self,
        declaration: &mut Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        declaration.outcome.exports.clear();
        if self.plans.cache.current().exports.is_empty() {
            return Ok(());
        }
        self.find_filled_buffers(declaration);
        for index in 0..self.plans.cache.current().exports.len() {
            let id = self.plans.cache.current().exports[index];
            let resource = self.plans.cache.current().plan.resources[id.index()].object;
            let object =
                self.idle_object(source, declaration.graph.resource_name(id), &resource)?;
            let key = self.resources.persistents.add_export(resource, object);
            declaration.outcome.exports.push((id, key));
            self.resources.persistents.get_mut(key)?.is_blank =
                self.plans.cache.current().plan.states_left(id, 0).all(|(_, state)| !state.valid);
            // A callback may write less than it declares, and must not leave an earlier frame's
            // bytes.
            if resource.traits.host_visible
                && self.plans.cache.current().filled.binary_search(&id).is_err()
            {
                self.resources.objects[object].mapped()?.fill(0);
            }
            self.plans.cache.current_mut().bind(&mut self.resources.objects, id, object)?;
        }
        Ok(())
    }

    /// Lists the buffers that a ready-made copy overwrites whole, and that need no zeroing. That
    /// takes a millisecond or more for a picture of the screen.
    fn find_filled_buffers(&mut self, declaration: &Declaration) {
        let (graph, BoundPlan { plan, filled, .. }) =
            (&declaration.graph, self.plans.cache.current_mut());
        filled.clear();
        if declaration.has_replaced_callbacks {
            return;
        }
        for &[_, target] in &declaration.copies_to_buffers {
            let declared = &graph.uses()[target.index()];
            let pass = &plan.passes[graph.pass_of_use(target.index()).index()];
            let always_runs = pass.kept.is_some() && pass.depends_on_optional == 0;
            let is_whole =
                plan.uses[target.index()].part == Part::whole(graph.resource(declared.resource));
            if always_runs && is_whole && declared.effect() == Effect::Overwrite {
                filled.push(declared.resource);
            }
        }
        filled.sort_unstable();
    }

    /// An object that the GPU is done with: a spare one, or else a new one.
    fn idle_object(
        &mut self,
        source: &mut dyn MemorySource,
        name: &str,
        resource: &Resource,
    ) -> Result<ObjectId> {
        match self.resources.spares.take(&mut self.resources.objects, resource) {
            Some(object) => Ok(object),
            None => self.resources.create(&mut self.plans.planner, source, name, resource),
        }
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
        let entry = self.resources.persistents.get_mut(key)?;
        let (resource, own) =
            (entry.desc.sized_as(declared), entry.object_for(&self.resources.objects, declared));
        // Recording makes an incoming object take over, so one that this frame won't use must go.
        let unused = entry
            .incoming
            .take_if(|&mut id| own.is_some() || self.resources.objects[id].resource != resource);
        let (incoming, exposure, is_lender) =
            (entry.incoming, entry.exposure_of_incoming(), entry.is_lender);
        if let Some(unused) = unused {
            self.resources.persistents.retire(&mut self.resources.objects, unused, exposure);
        }
        if let Some(object) = own.or(incoming) {
            return Ok(object);
        }
        let in_slot = if is_lender { self.object_in_slot(source, &resource)? } else { None };
        let object = match in_slot {
            Some(object) => object,
            None => self.idle_object(source, name, &resource)?,
        };
        Ok(*self.resources.persistents.get_mut(key)?.incoming.insert(object))
    }

    /// Plans share objects, and names are no part of a plan, so either may have changed.
    pub(super) fn name_objects(&mut self, declaration: &Declaration) {
        let (graph, current) = (&declaration.graph, self.plans.cache.current_mut());
        let renamed = current.texts.refresh(declaration, &current.plan, self.settings.labels);
        let mut name = |id: ResourceId| {
            let resource = graph.resource(id);
            // Swapchain images and the pages of uploads have names of their own.
            let is_upload = resource.traits.host_visible && resource.life == Life::Tracked;
            if let Some(object) = current.objects[id.index()].id
                && !resource.traits.optional
                && !is_upload
            {
                self.resources.objects.rename(object, graph.resource_name(id));
            }
        };
        if self.plans.named_for.replace(current.id) != Some(current.id) || renamed {
            for id in graph.resource_ids() {
                name(id);
            }
        } else {
            // The transients in the heap still have their names, but the rest may have other
            // objects in each frame.
            for &(id, _) in &declaration.bindings {
                name(id);
            }
            let tenants = current.plan.slots.iter().flat_map(|slot| &slot.tenants);
            for &id in current.exports.iter().chain(tenants) {
                name(id);
            }
        }
    }
}
