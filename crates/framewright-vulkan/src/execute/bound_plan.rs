//! A plan with its Vulkan objects, views and barrier arrays, ready to record.

use std::sync::Arc;

use ash::vk;
use framewright_core::{Graph, ImageUsage, Part, Plan, ResourceId, Role};

use crate::memory::{BlockClaims, ObjectId, Objects, ViewKey, unique};
use crate::record::{Barriers, RenderingLayout};
use crate::{HashMap, Result};

/// The object that stands for a resource.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bound {
    pub id: Option<ObjectId>,
    stamp: u64,
    pub raw: u64,
    pub address: vk::DeviceAddress,
    /// A buffer's bytes that are in use.
    pub size: u64,
}

/// For each resource, a list of indices.
#[derive(Default)]
pub(crate) struct ByResource {
    starts: Vec<u32>,
    indices: Vec<u32>,
}

impl ByResource {
    pub fn new(resources: usize, pairs: impl DoubleEndedIterator<Item = (ResourceId, u32)> + Clone) -> Self {
        let mut starts = vec![0; resources + 1];
        pairs.clone().for_each(|(id, _)| starts[id.index()] += 1);
        (1..starts.len()).for_each(|resource| starts[resource] += starts[resource - 1]);
        let mut indices = vec![0; starts[resources] as usize];
        for (id, index) in pairs.rev() {
            starts[id.index()] -= 1;
            indices[starts[id.index()] as usize] = index;
        }
        Self { starts, indices }
    }

    pub fn of(&self, id: ResourceId) -> impl Iterator<Item = usize> {
        self.indices[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
            .iter()
            .map(|&index| index as usize)
    }
}

pub(crate) struct BoundPlan {
    pub id: u64,
    pub plan: Arc<Plan>,
    pub last_used: u64,
    /// The heap blocks that its transients are bound in; `None` until they all are.
    pub claims: Option<BlockClaims>,
    /// By resource.
    pub objects: Vec<Bound>,
    /// By use.
    pub views: Vec<vk::ImageView>,
    /// By use and mip, for storage uses that span several.
    pub mip_views: HashMap<(u32, u32), vk::ImageView>,
    pub barriers: Barriers,
    /// The live uses; filled in with the rest that needs the graph.
    pub uses: ByResource,
    /// By pass, for live raster passes.
    pub renderings: Vec<Option<Box<RenderingLayout>>>,
    /// The resources that need a new object for each execution.
    pub exports: Vec<ResourceId>,
    /// How many resources exist before the frame.
    pub existing: usize,
    /// The resource names that its objects were last given.
    pub names: Vec<String>,
}

impl BoundPlan {
    pub fn new(plan: Plan, now: u64) -> Self {
        let ids = plan.resources.iter().zip((0..).map(ResourceId));
        let exports =
            ids.filter(|(resource, _)| resource.needs.is_some() && resource.placement.is_none()).map(|pair| pair.1);
        Self {
            id: unique(),
            last_used: now,
            claims: None,
            objects: vec![Bound::default(); plan.resources.len()],
            views: vec![vk::ImageView::null(); plan.uses.len()],
            mip_views: HashMap::default(),
            barriers: Barriers::new(&plan),
            uses: ByResource::default(),
            renderings: Vec::new(),
            exports: exports.collect(),
            existing: plan.resources.iter().filter(|resource| resource.object.pre_exists()).count(),
            names: Vec::new(),
            plan: Arc::new(plan),
        }
    }

    /// Fills in what needs the graph. Says whether that was still to do.
    #[inline]
    pub fn index(&mut self, graph: &Graph) -> bool {
        if !self.uses.starts.is_empty() {
            return false;
        }
        let mut uses = Vec::with_capacity(graph.uses().len());
        for pass in graph.pass_ids().filter(|pass| self.plan.passes[pass.index()].kept.is_some()) {
            uses.extend(graph.uses_of(pass).map(|index| (graph.uses()[index].resource, index as u32)));
        }
        self.uses = ByResource::new(self.plan.resources.len(), uses.iter().copied());
        self.renderings = RenderingLayout::of_passes(graph, &self.plan);
        true
    }

    /// Makes `object` stand for a resource in barriers and views.
    pub fn bind(&mut self, graph: &Graph, objects: &mut Objects, id: ResourceId, object: ObjectId) -> Result<()> {
        let now = objects.now;
        let Some(found) = objects.get_mut(object) else { return Ok(()) };
        found.last_used = now;
        if self.objects[id.index()].stamp == found.stamp {
            return Ok(());
        }
        let (resource, mut last) = (found.resource, found.first_view.clone());
        let bound =
            Bound { id: Some(object), stamp: found.stamp, raw: found.raw, address: found.address, size: resource.size };
        self.objects[id.index()] = Bound::default();
        let transfers = ImageUsage::TRANSFER_SRC | ImageUsage::TRANSFER_DST;
        for index in self.uses.of(id).filter(|_| !transfers.contains(resource.image_usage)) {
            let (declared, filled) = (&graph.uses()[index], &self.plan.uses[index]);
            let Part::Texels { mut aspects, mips, layers } = filled.part.clone() else { break };
            match declared.role {
                Role::Transfer => continue,
                // Depth and stencil attachments must be one view.
                role if role.is_attachment() => aspects = resource.aspects(),
                _ => {}
            }
            let key = |mips| ViewKey {
                part: Part::Texels { aspects, mips, layers: layers.clone() },
                format: filled.view_format,
                kind: declared.view_kind,
            };
            self.views[index] = match &last {
                Some((known, view)) if *known == key(mips.clone()) => *view,
                _ => last.insert((key(mips.clone()), objects.view(object, key(mips.clone()))?)).1,
            };
            if mips.len() > 1 && matches!(declared.role, Role::Storage | Role::Raw) {
                for mip in mips {
                    self.mip_views.insert((index as u32, mip), objects.view(object, key(mip..mip + 1))?);
                }
            }
        }
        self.barriers.set_object(id, bound.raw);
        self.objects[id.index()] = bound;
        Ok(())
    }

    /// Tells its objects when it last ran, which is too slow to do on every execution.
    pub fn mark_objects(&self, objects: &mut Objects) {
        for (bound, resource) in self.objects.iter().zip(&self.plan.resources) {
            if let Some(object) = bound.id.filter(|_| resource.placement.is_some()).and_then(|id| objects.get_mut(id)) {
                object.last_used = object.last_used.max(self.last_used);
            }
        }
    }
}
