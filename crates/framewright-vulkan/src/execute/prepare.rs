//! From a declaration to a plan with an object for every resource.

use framewright_core::*;
use gpu_allocator::vulkan::Allocator;

use super::Prepared;
use crate::frame::{Binding, Declaration};
use crate::memory::{Key, ObjectId, unique};
use crate::{Error, Frame, Labels, Result, Runtime};

/// In place of a plan's id: only what the runtime fills in has changed since the frame had a plan.
const UNVERIFIED: u64 = 0;

impl Runtime {
    /// Finds or compiles the frame's plan, and gives each resource its object and views. If
    /// [`frames_in_flight`](crate::Settings::frames_in_flight) frames are on the GPU, it first waits
    /// for the oldest.
    ///
    /// # Errors
    /// If the frame is misdeclared, the heap is over its budget, or a Vulkan call fails.
    pub fn prepare<'p, 'a, C, E: From<Error>>(
        &'p mut self,
        frame: &'p mut Frame<'a, C, E>,
        allocator: &mut Allocator,
    ) -> Result<Prepared<'p, 'a, C, E>> {
        let _span = tracing::debug_span!("framewright::prepare").entered();
        self.complete_declaration(frame)?;
        let declaration = &mut **frame.declaration;
        self.select_plan(declaration)?;
        check_values(&declaration.graph, &self.plans.current().plan, self.gpu.limits.render_area)?;

        self.executions.send_committed(&mut self.swapchains)?;
        self.executions.throttle(self.settings.frames_in_flight, &mut self.swapchains)?;
        self.persistents.start_frame(&mut self.objects, self.executions.completed.all);
        self.evict_idle();
        self.objects.collect(allocator, self.executions.completed);

        let rebound = self.bind_transients(&declaration.graph, allocator)?;
        self.bind_others(declaration, allocator)?;
        if self.settings.labels != Labels::Off && self.gpu.debug.is_some() {
            self.name_objects(declaration, rebound);
        }
        Ok(Prepared::new(self, frame))
    }

    pub(crate) fn apply_settings(&mut self) -> Result<()> {
        if self.objects.notices.is_some() != self.settings.notices {
            self.objects.notices = self.settings.notices.then(Vec::new);
        }
        match () {
            _ if self.destroyed => Err(Error::Misuse("the runtime has been destroyed")),
            _ if self.settings.timestamps && !self.gpu.features.host_query_reset => {
                Err(Error::Misuse("timestamps need `Features::host_query_reset`"))
            }
            _ => Ok(()),
        }
    }

    /// Fills in the descriptions and entry states that only the runtime knows.
    pub(crate) fn complete_declaration<C, E: From<Error>>(&mut self, frame: &mut Frame<'_, C, E>) -> Result<()> {
        self.apply_settings()?;
        frame.finish_snapshot()?;
        let Declaration { graph, bindings, planned, reference_extent, relative, .. } = &mut **frame.declaration;
        let tracked = |binding: &Binding| matches!(binding, Binding::Persistent(_) | Binding::Current(_));
        if bindings.iter().any(|bound| tracked(&bound.1)) {
            *planned = planned.and(Some(UNVERIFIED));
            graph.forget_entries(|id| {
                bindings.binary_search_by_key(&id, |bound| bound.0).is_ok_and(|at| tracked(&bindings[at].1))
            });
        }
        let mut any_relative = relative.first().map(|first| first.0);
        for (id, binding) in bindings.iter() {
            let resource = match *binding {
                Binding::External(_) => continue,
                Binding::Upload(_) => self.upload_of(graph.resource(*id).size),
                Binding::Persistent(key) | Binding::Current([key, _]) => {
                    let entry = self.persistents.get(key)?;
                    any_relative = any_relative.or(entry.desc.is_relative().then_some(*id));
                    let resource = entry.desc.resolve(*reference_extent);
                    if resource.traits.host_visible {
                        let why = "a readback can't be brought into another frame; copy to it from a persistent buffer";
                        return Err(graph.error(None, Some(*id), None, Problem::BadState { why }).into());
                    }
                    if entry.object.is_some_and(|object| self.objects[object].resource == resource) {
                        entry.states.iter().for_each(|&(span, state)| graph.enters_span(*id, span, state));
                    }
                    Resource { life: Life::Tracked, ..resource }
                }
                Binding::Swapchain(swapchain) => {
                    let chain = self.swapchains.get(swapchain)?;
                    // A lost surface stops only its own passes.
                    if !chain.promised
                        && let Err(error) = chain.refresh(&self.gpu, &mut self.objects)
                        && !chain.is_lost()
                    {
                        return Err(error);
                    }
                    chain.resource
                }
            };
            if std::mem::replace(graph.resource_mut(*id), resource) != resource {
                *planned = planned.and(Some(UNVERIFIED));
            }
        }
        if let Some(id) = any_relative.filter(|_| *reference_extent == Extent::default()) {
            let why = "its size is relative, and the frame has no reference extent; call `set_reference_extent`";
            return Err(graph.error(None, Some(id), None, Problem::BadDescription { why }).into());
        }
        frame.size_snapshot();
        Ok(())
    }

    fn upload_of(&self, size: u64) -> Resource {
        use BufferUsage as U;
        let mut usage = U::TRANSFER_SRC
            | U::UNIFORM_BUFFER
            | U::STORAGE_BUFFER
            | U::VERTEX_BUFFER
            | U::INDEX_BUFFER
            | U::INDIRECT_BUFFER;
        usage.set(U::SHADER_DEVICE_ADDRESS, self.gpu.features.buffer_device_address);
        usage.set(U::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR, self.gpu.features.acceleration_structure);
        let traits = Traits { host_visible: true, concurrent: true, ..Traits::default() };
        Resource { buffer_usage: usage, life: Life::Tracked, traits, ..Resource::buffer(size) }
    }

    fn select_plan(&mut self, declaration: &mut Declaration) -> Result<()> {
        let (graph, options) = (&declaration.graph, &self.settings.options);
        let structure = graph.structure()?;
        let known = declaration.planned.and_then(|id| self.plans.find_by_id(id, options));
        let cached =
            known.or_else(|| (self.settings.cached_plans > 0).then(|| self.plans.find(structure, options)).flatten());
        if let Some(index) = cached {
            self.plans.select(index);
            self.counters.cache_hits += 1;
        } else {
            let plan = self.planner.compile(graph, options)?;
            self.plans.insert(structure.clone(), plan, self.settings.cached_plans, &mut self.objects);
            self.counters.cache_misses += 1;
        }
        let current = self.plans.current_mut();
        current.last_used = self.objects.now;
        if current.index(graph) {
            let cold = super::prepared::pipelines(declaration, current).filter(|request| !self.warm.contains(request));
            self.counters.pipelines_not_warmed += cold.count() as u64;
        }
        (declaration.planned, declaration.outcome.plan) = (Some(current.id), Some(current.plan.clone()));
        Ok(())
    }

    fn evict_idle(&mut self) {
        let (now, idle) = (self.objects.now, self.settings.idle_frames.max(1));
        if now < self.next_eviction {
            return;
        }
        self.next_eviction = now + idle.div_ceil(4).min(64);
        let cutoff = now.saturating_sub(idle);
        self.plans.evict_before(cutoff, &mut self.objects);
        self.heap.evict_before(&mut self.objects, cutoff);
        self.persistents.evict_before(&mut self.objects, cutoff);
        self.objects.forget_imports_before(cutoff);
    }

    /// Says whether the plan's transients had to be bound anew.
    fn bind_transients(&mut self, graph: &Graph, allocator: &mut Allocator) -> Result<bool> {
        let (current, budget) = (self.plans.current_mut(), self.settings.heap_budget);
        let plan = current.plan.clone();
        let within_budget = budget.is_none_or(|budget| plan.stats.heap_bytes.max(self.heap.shared_bytes()) <= budget);
        if within_budget
            && current.claims.as_ref().is_some_and(|claims| self.heap.renew(&plan, claims, self.objects.now))
        {
            return Ok(false);
        }
        current.claims = None;
        let (claims, binding) = (self.heap.claim(&self.gpu, &mut self.objects, allocator, &plan, budget)?, unique());
        self.heap.renew(&plan, &claims, self.objects.now);
        for id in graph.resource_ids() {
            let named = (id, graph.resource_name(id));
            if let Some(object) =
                self.heap.object_for(&mut self.objects, allocator, (&plan, &claims, binding), named)?
            {
                current.bind(graph, &mut self.objects, id, object)?;
            }
        }
        current.claims = Some(claims);
        Ok(true)
    }

    fn bind_others(&mut self, declaration: &mut Declaration, allocator: &mut Allocator) -> Result<()> {
        let Declaration { graph, bindings, uploads, outcome, reference_extent, .. } = declaration;
        self.check_bindings(graph, bindings)?;
        let plan = self.plans.current().plan.clone();
        for (id, binding) in bindings.iter() {
            let (name, resource) = (graph.resource_name(*id), graph.resource(*id));
            let object = match binding {
                Binding::Swapchain(_) => continue,
                Binding::External(external) => self.objects.import(external),
                Binding::Persistent(key) | Binding::Current([key, _]) => {
                    self.materialize(*key, name, *reference_extent, allocator)?
                }
                Binding::Upload(_) if plan.resources[id.index()].steps.is_none() => continue,
                Binding::Upload(bytes) => {
                    let object = self.idle_object(allocator, name, resource, true)?;
                    self.persistents.give_back(&self.objects, object, true);
                    let mapped =
                        self.objects.get_mut(object).and_then(|object| object.allocation.as_mut()?.mapped_slice_mut());
                    let mapped = mapped
                        .ok_or_else(|| Error::Unsupported("the device has no memory that the host can write".into()))?;
                    mapped[..bytes.len()].copy_from_slice(&uploads[bytes.clone()]);
                    object
                }
            };
            let current = self.plans.current_mut();
            current.bind(graph, &mut self.objects, *id, object)?;
            if let Binding::Upload(bytes) = binding {
                current.objects[id.index()].size = bytes.len() as u64;
            }
        }
        outcome.exports.clear();
        for index in 0..self.plans.current().exports.len() {
            let id = self.plans.current().exports[index];
            let resource = &plan.resources[id.index()].object;
            let object = self.idle_object(allocator, graph.resource_name(id), resource, false)?;
            outcome.exports.push((id, self.persistents.add_export(*resource, object)));
            self.plans.current_mut().bind(graph, &mut self.objects, id, object)?;
        }
        Ok(())
    }

    /// Every existing object must be bound to exactly one resource.
    fn check_bindings(&mut self, graph: &Graph, bindings: &[(ResourceId, Binding)]) -> Result<()> {
        let seen = &mut self.identities;
        seen.clear();
        for (id, binding) in bindings {
            let identity = match binding {
                Binding::External(external) => (u8::from(external.resource.is_image()), external.raw),
                Binding::Persistent(key) | Binding::Current([key, _]) => (2, key.0),
                Binding::Swapchain(swapchain) => (3, swapchain.0),
                Binding::Upload(_) => continue,
            };
            if let Some(first) = seen.insert(identity, *id) {
                let problem = Problem::ImportedTwice { first: graph.resource_name(first).into() };
                return Err(graph.error(None, Some(*id), None, problem).into());
            }
        }
        let needs_object = |id: &ResourceId| {
            graph.resource(*id).pre_exists() && bindings.binary_search_by_key(id, |bound| bound.0).is_err()
        };
        match (bindings.len() < self.plans.current().existing)
            .then(|| graph.resource_ids().find(needs_object))
            .flatten()
        {
            Some(id) => Err(graph
                .error(None, Some(id), None, Problem::BadState { why: "it is imported, but no object is bound to it" })
                .into()),
            None => Ok(()),
        }
    }

    fn idle_object(
        &mut self,
        allocator: &mut Allocator,
        name: &str,
        resource: &Resource,
        upload: bool,
    ) -> Result<ObjectId> {
        let parts = (&mut self.objects, &mut self.planner, allocator);
        self.persistents.idle_object(parts, (name, resource), upload, self.executions.completed.all)
    }

    /// A persistent resource's object, made anew if there is none of the right size.
    fn materialize(&mut self, key: Key, name: &str, reference: Extent, allocator: &mut Allocator) -> Result<ObjectId> {
        let entry = self.persistents.get_mut(key)?;
        let resource = entry.desc.resolve(reference);
        let fits = |object: &ObjectId| self.objects[*object].resource == resource;
        let (fitting, unused) =
            (entry.object.filter(fits).or(entry.incoming.filter(fits)), entry.incoming.take_if(|id| !fits(id)));
        unused.into_iter().for_each(|id| self.objects.retire(id));
        if let Some(object) = fitting {
            return Ok(object);
        }
        let object = self.idle_object(allocator, name, &resource, false)?;
        Ok(*self.persistents.get_mut(key)?.incoming.insert(object))
    }

    /// Plans share objects, and names are no part of a plan, so either may have changed.
    fn name_objects(&mut self, declaration: &Declaration, rebound: bool) {
        let (graph, current) = (&declaration.graph, self.plans.current_mut());
        let same_plan = std::mem::replace(&mut self.named_for, current.id) == current.id && !rebound;
        current.names.resize(current.objects.len(), String::new());
        for (id, last_name) in graph.resource_ids().zip(&mut current.names) {
            let (name, resource) = (graph.resource_name(id), graph.resource(id));
            let unchanged = same_plan && resource.life == Life::Transient && last_name == name;
            if let Some(object) = current.objects[id.index()].id.filter(|_| !unchanged && !resource.traits.optional) {
                name.clone_into(last_name);
                self.objects.rename(object, name);
            }
        }
    }
}
