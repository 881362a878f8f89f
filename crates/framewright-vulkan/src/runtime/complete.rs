//! Filling in the descriptions and entry states that only the runtime knows.

use framewright_core::{BufferUsage, Extent, Life, Problem, Resource, ResourceId, Span, State, Traits};

use super::Runtime;
use crate::config::Features;
use crate::declaration::{Binding, Declaration};
use crate::error::{Error, Result};
use crate::frame::Frame;

impl Runtime {
    /// After this the frame's graph can be compiled. A frame that is kept forgets its plan only if
    /// something comes out differently.
    pub(super) fn complete<C, E: From<Error>>(&mut self, frame: &mut Frame<'_, C, E>) -> Result<()> {
        self.apply_settings()?;
        frame.finish_snapshot()?;
        self.describe(&mut frame.declaration)?;
        self.track(&mut frame.declaration)?;
        frame.size_snapshot();
        Ok(())
    }

    /// A frame that has a plan has been through this before, so only what can change is looked at again.
    fn describe(&mut self, declaration: &mut Declaration) -> Result<()> {
        let Declaration { graph, bindings, planned, described_by, reference_extent, relative, .. } = declaration;
        if std::mem::replace(described_by, self.id) != self.id {
            *planned = None;
        }
        let mut any_relative = relative.first().map(|first| first.0);
        for &(id, ref binding) in &*bindings {
            match *binding {
                Binding::Swapchain(swapchain) => {
                    let chain = self.swapchains.get(swapchain)?;
                    // A lost surface stops only its own passes.
                    if !chain.promised
                        && let Err(error) = chain.refresh(&self.gpu, &mut self.objects)
                        && !chain.is_lost()
                    {
                        return Err(error);
                    }
                    if std::mem::replace(graph.resource_mut(id), chain.resource) != chain.resource {
                        *planned = None;
                    }
                }
                _ if planned.is_some() => {}
                Binding::External(_) => {}
                Binding::Upload(_) => *graph.resource_mut(id) = upload_of(graph.resource(id).size, &self.gpu.features),
                Binding::Persistent(key) => {
                    let desc = &self.persistents.get(key)?.desc;
                    if desc.resource.traits.host_visible {
                        let why = "a readback can't be brought into another frame; copy to it from a persistent buffer";
                        return Err(graph.error(None, Some(id), None, Problem::BadState { why }).into());
                    }
                    any_relative = any_relative.or(desc.is_relative().then_some(id));
                    *graph.resource_mut(id) = desc.resolve(*reference_extent);
                    graph.resource_mut(id).life = Life::Tracked;
                }
            }
        }
        if let Some(id) = any_relative.filter(|_| *reference_extent == Extent::default()) {
            let why = "its size is relative, and the frame has no reference extent; call `set_reference_extent`";
            return Err(graph.error(None, Some(id), None, Problem::BadDescription { why }).into());
        }
        Ok(())
    }

    /// Gives persistent resources the states in which the last frame left them.
    fn track(&self, declaration: &mut Declaration) -> Result<()> {
        let Declaration { graph, bindings, tracked, planned, reference_extent, .. } = declaration;
        if !tracked.is_empty() {
            let (mut known, mut same) = (tracked.iter(), true);
            self.for_each_state(bindings, *reference_extent, |id, state| {
                same &= known.next().is_some_and(|known| known.0 == id && known.1 == *state);
            })?;
            if same && known.next().is_none() {
                return Ok(());
            }
            graph.forget_entries(|id| tracked.binary_search_by_key(&id, |known| known.0).is_ok());
            tracked.clear();
            *planned = None;
        }
        self.for_each_state(bindings, *reference_extent, |id, state| {
            graph.enters_span(id, state.0, state.1);
            tracked.push((id, *state));
            *planned = None;
        })
    }

    /// Visits the states of the persistent resources that keep their objects.
    #[inline]
    fn for_each_state(
        &self,
        bindings: &[(ResourceId, Binding)],
        reference: Extent,
        mut visit: impl FnMut(ResourceId, &(Span, State)),
    ) -> Result<()> {
        for &(id, ref binding) in bindings {
            let Binding::Persistent(key) = *binding else { continue };
            let entry = self.persistents.get(key)?;
            if entry.object_for(&self.objects, reference).is_some() {
                entry.states.iter().for_each(|state| visit(id, state));
            }
        }
        Ok(())
    }
}

fn upload_of(size: u64, features: &Features) -> Resource {
    use BufferUsage as U;
    let mut usage = U::TRANSFER_SRC
        | U::UNIFORM_BUFFER
        | U::STORAGE_BUFFER
        | U::VERTEX_BUFFER
        | U::INDEX_BUFFER
        | U::INDIRECT_BUFFER;
    usage.set(U::SHADER_DEVICE_ADDRESS, features.buffer_device_address);
    usage.set(U::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR, features.acceleration_structure);
    let traits = Traits { host_visible: true, concurrent: true, ..Traits::default() };
    Resource { buffer_usage: usage, life: Life::Tracked, traits, ..Resource::buffer(size) }
}
