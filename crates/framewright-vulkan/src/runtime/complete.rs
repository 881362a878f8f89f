//! Filling in the descriptions and entry states that only the runtime knows.

use framewright_core::{BufferUsage, Extent, Graph, Life, Problem, Resource, ResourceId, Traits};

use super::{Runtime, lending};
use crate::config::Features;
use crate::declaration::{Binding, Declaration};
use crate::desc::ImageDesc;
use crate::error::{Error, Result};
use crate::frame::Frame;

impl Runtime {
    /// After this the frame's graph can be compiled. A frame that is kept forgets its plan only if
    /// something comes out differently.
    pub(super) fn complete<C, E: From<Error>>(
        &mut self,
        frame: &mut Frame<'_, C, E>,
    ) -> Result<()> {
        self.apply_settings()?;
        frame.finish_snapshot()?;
        frame.declaration.settle();
        self.describe(&mut frame.declaration)?;
        self.track(&mut frame.declaration)?;
        if !frame.declaration.initializers.is_empty() {
            self.decide_streamed_initializers(&mut frame.declaration);
        }
        frame.size_snapshot();
        frame.fit_short_copies();
        Ok(())
    }

    /// A frame that has a plan has been through this before, so only what can change is looked at
    /// again.
    fn describe(&mut self, declaration: &mut Declaration) -> Result<()> {
        if declaration.described_by.replace(self.device.gpu.runtime)
            != Some(self.device.gpu.runtime)
        {
            declaration.graph.forget_plan();
        }
        for bit in 0..declaration.swapchains.len() {
            let (id, swapchain) = declaration.swapchains[bit];
            let chain = self.executions.swapchains.get(swapchain)?;
            let has_images = chain.promised
                || match chain.refresh(&self.device.gpu, &mut self.resources.objects) {
                    // A lost surface stops only its own passes.
                    Err(_) if chain.is_lost() => false,
                    refreshed => refreshed?,
                };
            let mut resource = chain.resource;
            let measured = *declaration.windows_measured.get_mut();
            if measured.unbounded_shr(bit as u32) & 1 != 0 {
                // Other sizes follow from this one. If it is out of date, the window is skipped.
                resource.extent = declaration.window_extent(bit);
            } else {
                declaration.follow_window(chain);
                if !has_images {
                    // Its passes are skipped, and must not fail for the size that it once had.
                    let graph = &declaration.graph;
                    resource.extent = extent_beside(graph, id)
                        .unwrap_or_else(|| grown_to_areas(graph, id, resource.extent));
                }
            }
            declaration.graph.set_resource(id, resource);
        }
        if declaration.graph.plan_id().is_some() {
            return Ok(());
        }

        let Declaration { graph, bindings, viewports, .. } = declaration;
        let graph = graph.edit();
        graph.forget_short_chains();
        for (image, reference) in viewports.relative_images() {
            fit_relative(graph, image.id, &image.desc, reference)?;
        }
        for &(id, ref binding) in &*bindings {
            match *binding {
                Binding::Swapchain | Binding::External(_) | Binding::Unbound => {}
                Binding::Upload(_) => {
                    *graph.resource_mut(id) =
                        upload_of(graph.resource(id).size, &self.device.gpu.features)
                }
                Binding::Persistent(key) => {
                    let desc = &self.resources.persistents.get(key)?.desc;
                    if desc.resource.traits.host_visible {
                        let why = "a readback can't be brought into another frame; keep the \
                                   contents in a persistent buffer, and copy them from there to \
                                   a readback";
                        return Err(graph
                            .error(None, Some(id), None, Problem::BadState { why })
                            .into());
                    }
                    *graph.resource_mut(id) =
                        Resource { life: Life::Tracked, ..desc.sized_as(graph.resource(id)) };
                }
            }
        }
        graph.fit_to_short_chains();
        lending::declare_pairs(declaration);
        Ok(())
    }

    /// Gives persistent resources the states in which the last frame left them.
    fn track(&self, declaration: &mut Declaration) -> Result<()> {
        let Declaration { graph, bindings, tracked, streamed, .. } = declaration;
        let (mut seen, mut changed) = (0, false);
        let held = tracked.len();
        streamed.clear();
        for &(id, ref binding) in &*bindings {
            let Binding::Persistent(key) = *binding else { continue };
            let entry = self.resources.persistents.get(key)?;
            // One that is given a new object starts undefined.
            let (life, states) = match entry.object_for(&self.resources.objects, graph.resource(id))
            {
                // Its states stay, since frames in flight may still be using it.
                Some(_) if entry.is_reset => (Life::Tracked, entry.tracked.states()),
                Some(_) => (entry.tracked.life(), entry.tracked.states()),
                None => (Life::Tracked, &[][..]),
            };
            if graph.resource(id).life != life {
                graph.edit().resource_mut(id).life = life;
            }
            if life == Life::Streamed {
                streamed.push((id, key));
            }
            for &(span, state) in states {
                let state = (span, if entry.is_reset { state.discarded() } else { state });
                if tracked.get(seen) != Some(&(id, state)) {
                    tracked.truncate(seen);
                    tracked.push((id, state));
                    changed = true;
                }
                seen += 1;
            }
        }
        tracked.truncate(seen);
        if changed || seen != held {
            let graph = graph.edit();
            if held > 0 {
                let is_persistent = |id| {
                    let found = bindings.binary_search_by_key(&id, |bound| bound.0);
                    found.is_ok_and(|at| matches!(bindings[at].1, Binding::Persistent(_)))
                };
                graph.forget_entries(is_persistent);
            }
            for &(id, (span, state)) in &*tracked {
                graph.enters_span(id, span, state);
            }
        }
        Ok(())
    }
}

/// The size that an image must have to be attached beside the others of its passes, if any is.
#[cold]
fn extent_beside(graph: &Graph, image: ResourceId) -> Option<Extent> {
    let mut common: Option<Extent> = None;
    for pass in graph.pass_ids().filter(|&pass| graph.area_of(pass).is_none()) {
        let attached =
            graph.use_ids(pass).filter(|id| graph.uses()[id.index()].role.is_attachment());
        let attached = attached.map(|id| graph.handle_of(id));
        if !attached.clone().any(|handle| handle.id() == image) {
            continue;
        }
        for other in attached.filter(|handle| handle.id() != image) {
            let (mips, _) = graph.part_of(&other).mips_and_layers();
            let own = graph.resource(other.id()).extent.mip(mips.start);
            let so_far = common.unwrap_or(own);
            common = Some(Extent::new(own.width.min(so_far.width), own.height.min(so_far.height)));
        }
    }
    common
}

/// The least size from `extent` up that holds the areas of all passes that attach an image.
#[cold]
fn grown_to_areas(graph: &Graph, image: ResourceId, mut extent: Extent) -> Extent {
    for pass in graph.pass_ids() {
        let Some(area) = graph.area_of(pass).filter(|area| !area.is_empty()) else { continue };
        let uses = &graph.uses()[graph.uses_of(pass)];
        if uses.iter().any(|used| used.resource == image && used.role.is_attachment()) {
            extent.width = extent.width.max(area.origin[0].saturating_add(area.size[0]));
            extent.height = extent.height.max(area.origin[1].saturating_add(area.size[1]));
        }
    }
    extent
}

/// Checks that an image of relative size has a size, and notes the mips that it is too small for.
fn fit_relative(
    graph: &mut Graph,
    id: ResourceId,
    desc: &ImageDesc,
    reference: Extent,
) -> Result<()> {
    if reference == Extent::default() {
        let why = "its size is relative, and the frame has no reference extent; call \
                   `set_reference_extent`";
        return Err(graph.error(None, Some(id), None, Problem::BadDescription { why }).into());
    }
    let mips = graph.resource(id).mips;
    if (1..desc.resource.mips).contains(&mips) {
        graph.note_short_chain(id, desc.resource.mips);
    }
    Ok(())
}

/// Uploads share their buffers, so each has the usage for every read that it may be put to.
fn upload_of(size: u64, features: &Features) -> Resource {
    use BufferUsage as U;
    let mut usage = U::TRANSFER_SRC
        | U::UNIFORM_TEXEL_BUFFER
        | U::UNIFORM_BUFFER
        | U::STORAGE_BUFFER
        | U::VERTEX_BUFFER
        | U::INDEX_BUFFER
        | U::INDIRECT_BUFFER;
    usage.set(U::SHADER_DEVICE_ADDRESS, features.buffer_device_address);
    usage.set(U::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR, features.acceleration_structure);
    usage.set(U::CONDITIONAL_RENDERING_EXT, features.conditional_rendering);
    let traits = Traits { host_visible: true, concurrent: true, ..Traits::default() };
    Resource { buffer_usage: usage, life: Life::Tracked, traits, ..Resource::buffer(size) }
}
