//! How each pass of a merged scope sees the scope's attachments.

use smallvec::{SmallVec, smallvec};

use super::Describer;
use crate::plan::{PassMapping, Rendering};
use crate::{Aspects, Effect, PassId, Role, Scope, Stages};

/// What the passes so far have done to one attachment.
#[derive(Clone, Copy, Default)]
struct Pending {
    /// A write that no local read sees yet.
    write: Option<Scope>,
    /// It has been read locally since the last write.
    is_read: bool,
}

impl Describer<'_> {
    /// Empty if all passes see the attachments just as they are.
    pub(super) fn mappings(&self, passes: &[PassId], rendering: &Rendering) -> Vec<PassMapping> {
        // For each colour attachment, and then for depth and stencil.
        let mut pending: SmallVec<[Pending; 9]> =
            smallvec![Pending::default(); rendering.colors.len() + 1];
        let mappings: Vec<_> =
            passes.iter().map(|&pass| self.mapping(pass, rendering, &mut pending)).collect();
        let is_plain = |mapping: &PassMapping| {
            let mut inputs =
                mapping.color_inputs.iter().chain([&mapping.depth_input, &mapping.stencil_input]);
            let mut outputs = mapping.locations.iter().zip(0..);
            inputs.all(Option::is_none) && outputs.all(|(location, slot)| *location == Some(slot))
        };
        if mappings.iter().all(is_plain) { Vec::new() } else { mappings }
    }

    fn mapping(&self, pass: PassId, rendering: &Rendering, pending: &mut [Pending]) -> PassMapping {
        let merging = &self.steps.merging;
        let mut mapping = PassMapping {
            locations: smallvec![None; rendering.colors.len()],
            color_inputs: smallvec![None; rendering.colors.len()],
            depth_input: None,
            stencil_input: None,
            barrier: None,
        };
        let (mut outputs, mut inputs) = (0.., 0..);
        let (mut source, mut destination) = (Scope::NONE, Scope::NONE);
        for (id, used) in self.uses.of(pass) {
            // A pixel read has its number whether or not an input attachment serves it.
            let input = if used.role == Role::PixelRead { inputs.next() } else { None };
            let slot = self.color_slot(rendering, used).unwrap_or(rendering.colors.len());
            let scope = merging.in_step(id, used).scope;
            if merging.is_local(id) {
                match used.part.aspects() {
                    Aspects::DEPTH => mapping.depth_input = input,
                    Aspects::STENCIL => mapping.stencil_input = input,
                    _ => mapping.color_inputs[slot] = input,
                }
                // Rasterization order covers attachment accesses only, and a shader's read is none.
                if let Some(write) = pending[slot].write.take() {
                    source |= write;
                    destination |= scope;
                }
                pending[slot].is_read = true;
            } else if used.is_drawn_to() && used.effect != Effect::Read {
                if used.role == Role::Color {
                    mapping.locations[slot] = outputs.next();
                }
                // A write after a read needs only a dependency of execution.
                if std::mem::take(&mut pending[slot].is_read) {
                    source |= Scope::execution(Stages::FRAGMENT_SHADER);
                    destination |= Scope::execution(scope.stages);
                }
                pending[slot].write = Some(Scope::new(scope.stages, scope.access.writes()));
            }
        }
        mapping.barrier = (source != Scope::NONE).then_some((source, destination));
        mapping
    }
}
