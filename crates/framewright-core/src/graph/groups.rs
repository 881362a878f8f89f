//! Groups, which scope names: the pass `ssao` in the group `right` is `right/ssao`.

use super::{Graph, PassId, ResourceId};

/// Whether `wanted` stands for `name`: it is all of it, or lacks only some outer groups. With a `/`
/// in front, it must be all of it.
pub fn is_short_for(wanted: &str, name: &str) -> bool {
    let groups = name.strip_suffix(wanted);
    groups.is_some_and(|groups| groups.is_empty() || groups.ends_with('/'))
        || wanted.strip_prefix('/') == Some(name)
}

/// The first of `items` with this very name, or else the first that it is [short
/// for](is_short_for).
pub(crate) fn find_named<'n, T>(
    wanted: &str,
    items: impl Iterator<Item = T>,
    name_of: impl Fn(&T) -> &'n str,
) -> Option<T> {
    let matching = items.filter(|item| is_short_for(wanted, name_of(item)));
    matching.min_by_key(|item| name_of(item) != wanted)
}

impl Graph {
    /// What is put before the names that are declared now, such as `right/`.
    #[inline]
    #[doc(hidden)]
    pub fn group_path(&self) -> &str {
        &self.group_path
    }

    /// Scopes the names that are declared from now on. An empty name adds nothing.
    #[inline]
    #[doc(hidden)]
    pub fn enter_group(&mut self, name: &str) {
        if !name.is_empty() {
            self.group_path.push_str(name);
            self.group_path.push('/');
        }
    }

    /// Goes back to where the [path](Graph::group_path) had this length.
    #[inline]
    #[doc(hidden)]
    pub fn leave_group(&mut self, path_len: usize) {
        self.group_path.truncate(path_len);
    }

    /// The first pass of this name, or else the first that has it within some groups.
    pub fn find_pass(&self, name: &str) -> Option<PassId> {
        find_named(name, self.pass_ids(), |&id| self.pass_name(id))
    }

    /// The same for a resource.
    pub fn find_resource(&self, name: &str) -> Option<ResourceId> {
        find_named(name, self.resource_ids(), |&id| self.resource_name(id))
    }
}
