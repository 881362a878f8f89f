//! The names of a frame's groups, viewports and pipelines. The graph holds the other names.

use std::ops::Index;

use framewright_core::Strings;

#[derive(Clone, Copy)]
pub(crate) struct NameId(usize);

#[derive(Default)]
pub(crate) struct NameList(Strings);

impl NameList {
    pub fn add(&mut self, name: &str) -> NameId {
        self.0.push(name);
        NameId(self.0.count() - 1)
    }

    /// Forgets a name, unless another has been added since.
    pub fn forget_if_last(&mut self, id: NameId) {
        if id.0 + 1 == self.0.count() {
            self.0.pop();
        }
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Index<NameId> for NameList {
    type Output = str;

    fn index(&self, id: NameId) -> &str {
        self.0.get(id.0)
    }
}
