//! Finding an object that a frame brings in twice.

use framewright_core::{Problem, ResourceId};

use crate::HashMap;
use crate::declaration::{Binding, Declaration};
use crate::error::Result;

/// The kind of an object that exists before the frame, and a number that tells it from the rest of its kind.
type Identity = (u8, u64);

#[derive(Default)]
pub(super) struct Identities {
    /// Those of the last frame in which all differed.
    distinct: Vec<Identity>,
    seen: HashMap<Identity, ResourceId>,
}

impl Identities {
    pub fn check(&mut self, Declaration { graph, bindings, .. }: &Declaration) -> Result<()> {
        let identities = bindings.iter().filter_map(|(id, binding)| match binding {
            Binding::External(external) => Some((*id, (u8::from(external.resource.is_image()), external.raw))),
            Binding::Persistent(key) => Some((*id, (2, key.number()))),
            Binding::Swapchain(swapchain) => Some((*id, (3, swapchain.0))),
            Binding::Upload(_) => None,
        });
        if identities.clone().map(|pair| pair.1).eq(self.distinct.iter().copied()) {
            return Ok(());
        }
        self.seen.clear();
        for (id, identity) in identities.clone() {
            if let Some(first) = self.seen.insert(identity, id) {
                let problem = Problem::ImportedTwice { first: graph.resource_name(first).into() };
                return Err(graph.error(None, Some(id), None, problem).into());
            }
        }
        self.distinct.clear();
        self.distinct.extend(identities.map(|pair| pair.1));
        Ok(())
    }
}
