//! The views that a plan's live uses need.

use ash::vk;
use framewright_core::{Graph, Life, Plan, ResourceId, Role, Use};

use super::by_resource::{ByResource, ItemId};
use crate::HashMap;
use crate::error::Result;
use crate::memory::{ObjectId, Objects, ViewKey};
use crate::view_usage::has_view;

pub(crate) struct Views {
    /// Uses of one resource share an item for as long as they ask for the same view.
    items: Vec<(ViewKey, vk::ImageView)>,
    by_resource: ByResource,
    /// By use: its item, if it takes a view.
    of_use: Vec<Option<ItemId>>,
    /// By use and mip, for storage uses that span several.
    of_mip: HashMap<(u32, u32), ItemId>,
}

impl Views {
    pub(super) fn new(graph: &Graph, plan: &Plan) -> Self {
        let resources = plan.resources.len();
        let mut views = Self {
            items: Vec::with_capacity(resources),
            by_resource: ByResource::new(resources, resources),
            of_use: vec![None; plan.uses.len()],
            of_mip: HashMap::default(),
        };
        for pass in plan.live() {
            for index in graph.uses_of(pass) {
                let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
                let Use { resource, role, view_kind, .. } = *declared;
                if !has_view(graph, plan, pass, index) {
                    continue;
                }
                let mut key = ViewKey::new(&filled.part, filled.view_format, view_kind);
                key.components = declared.components();
                if let Some(slices) = declared.slices_of(graph.resource(resource)) {
                    key.layers = [slices.start, slices.end];
                }
                match role {
                    Role::Storage | Role::Raw if key.mips[1] - key.mips[0] > 1 => {
                        views.add_mips(resource, index, key)
                    }
                    // Depth and stencil attachments must be one view.
                    role if role.is_attachment() => {
                        key.aspects = graph.resource(resource).aspects()
                    }
                    _ => {}
                }
                views.of_use[index] = Some(views.item_for(resource, key));
            }
        }
        views
    }

    /// Works the views out again for a plan that has been moved, keeping those of its transients.
    pub(super) fn follow_move(&mut self, graph: &Graph, plan: &Plan) {
        let old = std::mem::replace(self, Self::new(graph, plan));
        for id in graph.resource_ids().filter(|&id| graph.resource(id).life == Life::Transient) {
            for (item, old_item) in self.by_resource.of(id).zip(old.by_resource.of(id)) {
                self.items[item] = old.items[old_item];
            }
        }
    }

    #[inline(always)]
    fn item_for(&mut self, id: ResourceId, key: ViewKey) -> ItemId {
        if let Some(last) = self.by_resource.of(id).next()
            && self.items[last].0 == key
        {
            return ItemId::new(last);
        }
        self.items.push((key, vk::ImageView::null()));
        ItemId::new(self.by_resource.push(id))
    }

    #[cold]
    fn add_mips(&mut self, id: ResourceId, index: usize, key: ViewKey) {
        for mip in key.mips[0]..key.mips[1] {
            let item = self.item_for(id, ViewKey { mips: [mip, mip + 1], ..key });
            self.of_mip.insert((index as u32, mip), item);
        }
    }

    /// Finds or makes one resource's views, of `object`.
    #[inline]
    pub(super) fn set_object(
        &mut self,
        objects: &mut Objects,
        id: ResourceId,
        object: ObjectId,
    ) -> Result<()> {
        for item in self.by_resource.of(id) {
            let (key, view) = &mut self.items[item];
            *view = objects.view(object, *key)?;
        }
        Ok(())
    }

    /// The view of a use, if it has one and its resource is bound.
    #[inline]
    pub fn of_use(&self, index: usize) -> Option<vk::ImageView> {
        self.get(self.of_use[index]?)
    }

    /// The view of one mip of a use, likewise.
    pub fn of_mip(&self, index: usize, mip: u32) -> Option<vk::ImageView> {
        self.get(*self.of_mip.get(&(index as u32, mip))?)
    }

    #[inline]
    fn get(&self, item: ItemId) -> Option<vk::ImageView> {
        let (_, view) = self.items[item.index()];
        (view != vk::ImageView::null()).then_some(view)
    }
}
