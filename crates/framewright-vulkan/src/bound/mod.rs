//! A plan with its Vulkan objects, views and structures, ready to record.

mod barriers;
mod by_resource;
mod cache;
mod ops;
mod scopes;
mod texts;

use std::sync::{Arc, OnceLock};

use ash::vk;
use framewright_core::{Graph, ImageUsage, PassId, Plan, ResourceId, Role};

use barriers::Barriers;
pub(crate) use barriers::{Dependency, full_transition, global};
use by_resource::ByResource;
pub(crate) use cache::PlanCache;
pub(crate) use ops::Op;
pub(crate) use scopes::Scope;
use scopes::Scopes;
use texts::Texts;

use crate::HashMap;
use crate::error::Result;
use crate::memory::{BlockClaims, ObjectId, Objects, ViewKey};
use crate::pipeline::RenderingLayout;
use crate::unique::unique;

/// The object that stands for a resource.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bound {
    pub id: Option<ObjectId>,
    pub raw: u64,
    pub address: vk::DeviceAddress,
    /// A buffer's bytes that are in use.
    pub size: u64,
    /// The plan has been seen to leave this persistent object in the states in which it finds it.
    pub steady: bool,
}

pub(crate) struct BoundPlan {
    pub id: u64,
    pub plan: Arc<Plan>,
    pub last_used: u64,
    /// No frame has been prepared with it yet.
    pub is_new: bool,
    /// The heap blocks that its transients are bound in; `None` until they all are.
    pub claims: Option<BlockClaims>,
    /// By resource.
    pub objects: Vec<Bound>,
    /// By use.
    pub views: Vec<vk::ImageView>,
    /// By use and mip, for storage uses that span several.
    pub mip_views: HashMap<(u32, u32), vk::ImageView>,
    /// One for each of the plan's commands.
    pub ops: Vec<Op>,
    pub barriers: Barriers,
    pub scopes: Scopes,
    pub texts: Texts,
    /// The live uses.
    pub uses: ByResource,
    /// By pass, once one is asked for.
    layouts: OnceLock<Vec<Option<RenderingLayout>>>,
    /// The resources that need a new object for each execution.
    pub exports: Vec<ResourceId>,
    /// How many resources exist before the frame.
    pub existing: usize,
}

impl BoundPlan {
    fn new(graph: &Graph, plan: Plan, now: u64) -> Self {
        let mut uses = ByResource::new(plan.resources.len(), plan.uses.len());
        for pass in graph.pass_ids() {
            let own = graph.uses()[graph.uses_of(pass)].iter();
            match plan.passes[pass.index()].kept {
                Some(_) => own.for_each(|declared| _ = uses.push(declared.resource)),
                None => own.for_each(|_| uses.skip()),
            }
        }
        let is_export = |id: &ResourceId| {
            let resource = &plan.resources[id.index()];
            resource.needs.is_some() && resource.placement.is_none()
        };
        let (mut barriers, mut scopes) = (Barriers::new(&plan), Scopes::new(&plan));
        let ops =
            plan.commands.iter().map(|command| Op::new(graph, &plan, command, &mut barriers, &mut scopes)).collect();
        barriers.link();
        Self {
            id: unique(),
            last_used: now,
            is_new: true,
            claims: None,
            objects: vec![Bound::default(); plan.resources.len()],
            views: vec![vk::ImageView::null(); plan.uses.len()],
            mip_views: HashMap::default(),
            ops,
            barriers,
            scopes,
            texts: Texts::default(),
            uses,
            layouts: OnceLock::new(),
            exports: graph.resource_ids().filter(is_export).collect(),
            existing: graph.resources().iter().filter(|resource| resource.pre_exists()).count(),
            plan: Arc::new(plan),
        }
    }

    /// The attachments of a live raster pass.
    pub fn layout_of(&self, graph: &Graph, pass: PassId) -> Option<&RenderingLayout> {
        self.layouts.get_or_init(|| RenderingLayout::of_passes(graph, &self.plan)).get(pass.index())?.as_ref()
    }

    /// Makes `object` stand for a resource in barriers, views and attachments.
    #[inline]
    pub fn bind(&mut self, graph: &Graph, objects: &mut Objects, id: ResourceId, object: ObjectId) -> Result<()> {
        objects[object].last_used = objects.now;
        if self.objects[id.index()].id == Some(object) { Ok(()) } else { self.rebind(graph, objects, id, object) }
    }

    fn rebind(&mut self, graph: &Graph, objects: &mut Objects, id: ResourceId, object: ObjectId) -> Result<()> {
        // If a view can't be made, the resource has views of two objects, and so must be bound again.
        self.objects[id.index()] = Bound::default();
        let found = &objects[object];
        let bound = Bound {
            id: Some(object),
            raw: found.raw,
            address: found.address,
            size: found.resource.size,
            steady: false,
        };
        if !(ImageUsage::TRANSFER_SRC | ImageUsage::TRANSFER_DST).contains(found.resource.image_usage) {
            self.find_views(graph, objects, id, object)?;
            self.scopes.set_views(id, &self.views);
        }
        self.barriers.set_object(id, bound.raw);
        self.objects[id.index()] = bound;
        Ok(())
    }

    fn find_views(&mut self, graph: &Graph, objects: &mut Objects, id: ResourceId, object: ObjectId) -> Result<()> {
        let (all_aspects, planned) = (graph.resource(id).aspects(), &self.plan.uses[..]);
        let mut last = None;
        for index in self.uses.of(id) {
            let (declared, filled) = (&graph.uses()[index], &planned[index]);
            let mut key = ViewKey::new(&filled.part, filled.view_format, declared.view_kind);
            match declared.role {
                Role::Transfer => continue,
                // Depth and stencil attachments must be one view.
                role if role.is_attachment() => key.aspects = all_aspects,
                _ => {}
            }
            self.views[index] = match last {
                Some((known, view)) if known == key => view,
                _ => last.insert((key, objects.view(object, key)?)).1,
            };
            let [first, end] = key.mips;
            if end - first > 1 && matches!(declared.role, Role::Storage | Role::Raw) {
                for mip in first..end {
                    let view = objects.view(object, ViewKey { mips: [mip, mip + 1], ..key })?;
                    self.mip_views.insert((index as u32, mip), view);
                }
            }
        }
        Ok(())
    }

    /// Tells its objects when it last ran, which is too slow to do on every execution.
    fn mark_objects(&self, objects: &mut Objects) {
        for (bound, resource) in self.objects.iter().zip(&self.plan.resources) {
            if let Some(object) = bound.id.filter(|_| resource.placement.is_some()).and_then(|id| objects.get_mut(id)) {
                object.last_used = object.last_used.max(self.last_used);
            }
        }
    }
}
