//! A plan with its Vulkan objects, views and structures, ready to record.

mod barriers;
mod by_resource;
mod cache;
mod fragment_maps;
mod mappings;
mod ops;
mod scopes;
mod texts;
mod use_index;
mod views;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ash::vk;
use framewright_core::plan::Command;
use framewright_core::{Graph, Life, PassId, Plan, ResourceId, UseId};

use barriers::Barriers;
pub(crate) use barriers::{Dependency, full_transition, global};
pub(crate) use cache::PlanCache;
use mappings::Mappings;
pub use mappings::UploadBytes;
pub(crate) use ops::Op;
pub(crate) use scopes::Scope;
use scopes::Scopes;
use texts::Texts;
use use_index::UseIndex;
use views::Views;

use crate::error::Result;
use crate::idle::Tick;
use crate::memory::{BlockClaims, ObjectId, Objects, SlotId};
use crate::pipeline::RenderingLayout;
use crate::unique::unique;

/// Tells a cached plan from all others, and from itself before it was moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PlanId(u64);

impl PlanId {
    fn new() -> Self {
        Self(unique())
    }
}

/// The object that stands for a resource.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bound {
    pub id: Option<ObjectId>,
    pub raw: u64,
    pub address: vk::DeviceAddress,
    /// Where an upload begins in its page; 0 for all else.
    pub offset: u64,
    /// A buffer's bytes that are in use.
    pub size: u64,
    /// The plan has been seen to leave this persistent object in the states in which it finds it.
    pub steady: bool,
}

pub(crate) struct BoundPlan {
    pub id: PlanId,
    pub plan: Arc<Plan>,
    pub last_used: Tick,
    /// No frame has been prepared with it yet.
    pub is_new: bool,
    /// It was compiled and not moved, and no frame has been recorded with it yet.
    pub is_compiled: bool,
    /// A frame that could [reuse](crate::reuse) commands has been recorded with it, under this id.
    pub has_run: bool,
    /// In the present execution: the uses of streamed resources that find no contents, in order.
    pub finding_nothing: Vec<UseId>,
    /// In the present execution: the members of histories, in order, each with its
    /// [age](crate::Pass::age).
    pub ages: Vec<(ResourceId, Option<u64>)>,
    /// The heap blocks that its transients are bound in; `None` until they all are.
    pub claims: Option<BlockClaims>,
    /// In the present execution: the memory behind each of the plan's slots.
    pub slots: Vec<SlotId>,
    /// By resource.
    pub objects: Vec<Bound>,
    pub views: Views,
    /// Those of the present execution.
    pub mappings: Mappings,
    /// One for each of the plan's commands.
    pub ops: Vec<Op>,
    pub barriers: Barriers,
    pub scopes: Scopes,
    pub texts: Texts,
    /// The live uses, once some are asked for.
    uses: OnceLock<UseIndex>,
    /// By pass, once one is asked for.
    layouts: OnceLock<Vec<Option<RenderingLayout>>>,
    /// The resources that need a new object for each execution.
    pub exports: Vec<ResourceId>,
    /// In the present execution: the buffers that a copy is sure to fill, in order.
    pub filled: Vec<ResourceId>,
}

impl BoundPlan {
    fn new(graph: &Graph, plan: Plan, now: Tick) -> Self {
        let is_export = |id: &ResourceId| {
            let resource = &plan.resources[id.index()];
            resource.needs.is_some() && resource.object.life == Life::Exported
        };
        let (mut barriers, mut scopes) = (Barriers::new(&plan), Scopes::new(&plan));
        let ops = plan
            .commands
            .iter()
            .map(|command| Op::new(graph, &plan, command, &mut barriers, &mut scopes))
            .collect();
        barriers.link();
        Self {
            id: PlanId::new(),
            last_used: now,
            is_new: true,
            is_compiled: true,
            has_run: false,
            finding_nothing: Vec::new(),
            ages: Vec::new(),
            claims: None,
            slots: Vec::new(),
            objects: vec![Bound::default(); plan.resources.len()],
            views: Views::new(graph, &plan),
            mappings: Mappings::default(),
            ops,
            barriers,
            scopes,
            texts: Texts::default(),
            uses: OnceLock::new(),
            layouts: OnceLock::new(),
            exports: graph.resource_ids().filter(is_export).collect(),
            filled: Vec::new(),
            plan: Arc::new(plan),
        }
    }

    /// Catches up with its plan, which has been moved to `graph`. The transients stay bound, and
    /// all else is bound again by the execution.
    fn follow_move(&mut self, graph: &Graph) {
        // Frames that knew it by its id have other parts.
        self.id = PlanId::new();
        self.has_run = false;
        self.uses = OnceLock::new();
        self.texts = Texts::default();
        self.barriers = Barriers::new(&self.plan);
        for (op, command) in self.ops.iter().zip(&self.plan.commands) {
            if let Command::Barriers(range)
            | Command::SetEvent(_, range)
            | Command::WaitEvent(_, range) = command
            {
                let dependency = self.barriers.add(&self.plan, range);
                debug_assert_eq!(
                    op.dependency(),
                    Some(dependency),
                    "moving a plan keeps its calls"
                );
            }
        }
        self.barriers.link();
        self.views.follow_move(graph, &self.plan);
        for (id, bound) in graph.resource_ids().zip(&mut self.objects) {
            if graph.resource(id).life == Life::Transient {
                self.barriers.set_object(id, bound.raw);
            } else {
                *bound = Bound::default();
            }
        }
    }

    /// The live uses, to look up.
    pub fn uses(&self, graph: &Graph) -> &UseIndex {
        self.uses.get_or_init(|| UseIndex::new(graph, &self.plan))
    }

    /// The attachments of a live raster pass.
    pub fn layout_of(&self, graph: &Graph, pass: PassId) -> Option<&RenderingLayout> {
        self.layouts
            .get_or_init(|| RenderingLayout::of_passes(graph, &self.plan))
            .get(pass.index())?
            .as_ref()
    }

    /// Makes `object` stand for a resource in barriers, views and attachments.
    #[inline]
    pub fn bind(&mut self, objects: &mut Objects, id: ResourceId, object: ObjectId) -> Result<()> {
        objects[object].last_used = objects.now;
        if self.objects[id.index()].id == Some(object) {
            Ok(())
        } else {
            self.rebind(objects, id, object)
        }
    }

    /// Makes the bytes at `place` in a page stand for an upload. The page is this execution's, and
    /// uploads come in their order.
    pub fn bind_upload(
        &mut self,
        objects: &mut Objects,
        id: ResourceId,
        page: ObjectId,
        place: Range<u64>,
    ) -> Result<()> {
        let mapping = objects[page].mapping()?;
        let old_offset = self.objects[id.index()].offset;
        self.bind(objects, id, page)?;
        self.barriers.move_buffer(id, old_offset, place.start);
        let bound = &mut self.objects[id.index()];
        bound.offset = place.start;
        bound.size = place.end - place.start;
        // SAFETY: the place lies in the page and is this upload's alone. Only the frame that has
        // just been prepared can fill it, and preparing the next clears the list.
        unsafe { self.mappings.push(id, mapping.as_ptr().add(place.start as usize), bound.size) };
        Ok(())
    }

    fn rebind(&mut self, objects: &mut Objects, id: ResourceId, object: ObjectId) -> Result<()> {
        // If a view can't be made, the resource has views of two objects, and so must be bound
        // again.
        self.objects[id.index()] = Bound::default();
        let found = &objects[object];
        let bound = Bound {
            id: Some(object),
            raw: found.raw,
            address: found.address,
            offset: 0,
            size: found.resource.size,
            steady: false,
        };
        self.views.set_object(objects, id, object)?;
        self.scopes.set_views(id, &self.views);
        self.barriers.set_object(id, bound.raw);
        self.objects[id.index()] = bound;
        Ok(())
    }

    /// Tells its objects when it last ran, which is too slow to do on every execution.
    fn mark_objects(&self, objects: &mut Objects) {
        for (bound, resource) in self.objects.iter().zip(&self.plan.resources) {
            if resource.placement.is_some()
                && let Some(object) = bound.id.and_then(|id| objects.get_mut(id))
            {
                object.last_wanted = object.last_wanted.max(self.last_used);
            }
        }
    }
}
