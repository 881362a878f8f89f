//! What lets effects be written apart: groups, viewports and the blackboard.

use std::any::{Any, type_name};

use framewright_core::{Extent, PassId, Problem};

use super::Frame;
use crate::declaration::Group;
use crate::error::{Error, Result};
use crate::name_list::NameId;
use crate::viewports::Viewport;

impl<C, E> Frame<'_, C, E> {
    /// Puts the passes and resources that `declare` adds into a group, which scopes their names:
    /// `ssao` in the group `right` is `right/ssao`. Groups nest, and are regions in a debugger.
    pub fn group<R>(&mut self, name: &str, declare: impl FnOnce(&mut Self) -> R) -> R {
        let name = self.declaration.names.add(name);
        let first_pass = self.next_pass();
        let result = self.group_named(name, declare);
        if self.next_pass() == first_pass {
            self.declaration.names.forget_if_last(name);
        }
        result
    }

    fn group_named<R>(&mut self, name: NameId, declare: impl FnOnce(&mut Self) -> R) -> R {
        let first_pass = self.next_pass();
        let declaration = &mut **self.declaration;
        let parent = declaration.group_of(first_pass);
        let (group, first_change) = (declaration.groups.len(), declaration.group_changes.len());
        declaration.group_changes.push((first_pass, Some(group)));
        let outer_path_len = declaration.graph.group_path().len();
        declaration.graph.enter_group(&declaration.names[name]);
        let path_len = declaration.graph.group_path().len();
        declaration.groups.push(Group { name, parent, path_len });

        let result = declare(self);

        let end = self.next_pass();
        let declaration = &mut **self.declaration;
        declaration.graph.leave_group(outer_path_len);
        if end == first_pass {
            // A frame that is kept enters a viewport for each resize, and must not grow with that.
            declaration.groups.truncate(group);
            declaration.group_changes.truncate(first_change);
        } else {
            declaration.group_changes.push((end, parent));
        }
        result
    }

    fn next_pass(&self) -> PassId {
        PassId(self.graph().passes().len() as u32)
    }

    /// Declares a viewport, such as one camera's, to [enter](Frame::in_viewport) any number of
    /// times.
    pub fn viewport(&mut self, name: &str, reference_extent: Extent) -> Viewport {
        let name = self.declaration.names.add(name);
        self.declaration.viewports.add(name, reference_extent)
    }

    /// Runs `declare` in a [group](Frame::group) with the viewport's name. In there, the
    /// [reference extent](Frame::reference_extent) and the [blackboard](Frame::publish) are the
    /// viewport's.
    pub fn in_viewport<R>(
        &mut self,
        viewport: Viewport,
        declare: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let Some(name) = self.declaration.viewports.name_of(viewport) else {
            let problem = Problem::ForeignHandle { of: "viewport", number: viewport.id.0 };
            self.declaration.edit().misused(None, None, problem);
            return declare(self);
        };
        let outer = std::mem::replace(&mut self.declaration.viewports.current, viewport.id);
        let result = self.group_named(name, declare);
        self.declaration.viewports.current = outer;
        result
    }

    /// The extent that [`Size::Relative`](crate::Size::Relative) refers to: the viewport's, or
    /// outside all viewports the frame's. It is zero until it is set.
    pub fn reference_extent(&self) -> Extent {
        self.declaration.viewports.reference()
    }

    /// Sets that extent, for the images that already follow it too. A persistent image whose size
    /// changes loses its contents.
    pub fn set_reference_extent(&mut self, extent: Extent) {
        let declaration = &mut **self.declaration;
        // `Extent::default()` is a window without a size here, and not the lack of a reference.
        let extent = Extent { depth: extent.depth.max(1), ..extent };
        if declaration.viewports.reference() != extent {
            let graph = declaration.graph.edit();
            declaration.viewports.resize(extent, graph);
        }
    }

    /// Puts a value on the blackboard, in place of any other of its type. What is published in a
    /// viewport is seen only there, and in the viewports that were declared there.
    pub fn publish<T: Any + Send + Sync>(&mut self, value: T) {
        let declaration = &mut **self.declaration;
        declaration.blackboard.insert(declaration.viewports.current, value);
    }

    /// The value of this type on the blackboard: the viewport's own, or else the nearest from
    /// around it.
    ///
    /// # Errors
    /// If there is none.
    pub fn published<T: Any>(&self) -> Result<&T> {
        let mut outwards = self.declaration.viewports.outwards();
        let found = outwards.find_map(|viewport| self.declaration.blackboard.get(viewport));
        found.ok_or_else(not_published::<T>)
    }

    /// That value, to change.
    ///
    /// # Errors
    /// If there is none.
    pub fn published_mut<T: Any>(&mut self) -> Result<&mut T> {
        let declaration = &mut **self.declaration;
        let blackboard = &mut declaration.blackboard;
        let mut outwards = declaration.viewports.outwards();
        let holder = outwards.find(|&viewport| blackboard.get::<T>(viewport).is_some());
        holder.and_then(|viewport| blackboard.get_mut(viewport)).ok_or_else(not_published::<T>)
    }
}

fn not_published<T>() -> Error {
    Error::NotPublished { type_name: type_name::<T>() }
}
