//! Finding an object that a frame imports twice.

use framewright_core::{Problem, ResourceId};

use crate::HashMap;
use crate::declaration::{Binding, Declaration};
use crate::error::Result;

/// Whether an object is an image, and its handle.
type Identity = (bool, u64);

#[derive(Default)]
pub(super) struct Identities {
    /// Those of the last frame in which all differed.
    distinct: Vec<Identity>,
    seen: HashMap<Identity, ResourceId>,
}

impl Identities {
    pub fn check(&mut self, Declaration { graph, bindings, .. }: &Declaration) -> Result<()> {
        let identities = bindings.iter().filter_map(|(id, binding)| match binding {
            Binding::External(external) => {
                Some((*id, (external.resource.is_image(), external.raw)))
            }
            _ => None,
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
