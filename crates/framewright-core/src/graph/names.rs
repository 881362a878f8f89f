//! The names of a frame's passes and resources.

use crate::Strings;

/// All of a frame's names, in a form that is quick to compare and to copy.
#[derive(Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Names {
    pub(super) resources: Strings,
    pub(super) passes: Strings,
}

impl Clone for Names {
    fn clone(&self) -> Self {
        Self { resources: self.resources.clone(), passes: self.passes.clone() }
    }

    /// Unlike the derived one, this keeps the memory.
    fn clone_from(&mut self, source: &Self) {
        self.resources.clone_from(&source.resources);
        self.passes.clone_from(&source.passes);
    }
}
