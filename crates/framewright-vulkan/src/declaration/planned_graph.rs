//! A graph that remembers its plan for just as long as it matches it.

use std::ops::Deref;
use std::sync::Arc;

use framewright_core::{
    AreaHandle, ClearValue, Graph, Handle, Image, PassHandle, PassId, Plan, Rect, Resource,
    ResourceId,
};

use crate::bound::{BoundPlan, PlanId};

/// A frame that is kept finds its plan by id, with no comparison. So the graph can be changed only
/// through [`edit`](Self::edit), which forgets the plan, or in the ways below, which no plan
/// depends on.
#[derive(Default)]
pub(crate) struct PlannedGraph {
    graph: Graph,
    id: Option<PlanId>,
    /// It may outlast `id`, so that forgetting a plan is a single store.
    plan: Option<Arc<Plan>>,
}

impl Deref for PlannedGraph {
    type Target = Graph;

    #[inline]
    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl PlannedGraph {
    /// The graph, to change in any way.
    #[inline]
    pub fn edit(&mut self) -> &mut Graph {
        self.forget_plan();
        &mut self.graph
    }

    #[inline]
    pub fn forget_plan(&mut self) {
        self.id = None;
    }

    pub fn clear(&mut self) {
        self.edit().clear();
        self.plan = None;
    }

    /// Notes that the graph matches this cached plan.
    #[inline]
    pub fn set_plan(&mut self, bound: &BoundPlan) {
        self.id = Some(bound.id);
        self.plan = Some(bound.plan.clone());
    }

    #[inline]
    pub fn plan_id(&self) -> Option<PlanId> {
        self.id
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.id.and(self.plan.as_deref())
    }

    /// Changes a description. The plan stays if it is the same as before.
    #[inline]
    pub fn set_resource(&mut self, id: ResourceId, resource: Resource) {
        if *self.resource(id) != resource {
            *self.edit().resource_mut(id) = resource;
        }
    }

    pub fn set_area(&mut self, area: AreaHandle, rect: Rect) {
        self.graph.set_area(area, rect);
    }

    pub fn set_clear_value(&mut self, pass: PassHandle, image: Image, value: ClearValue) {
        self.graph.set_clear_value(pass, image, value);
    }

    #[inline]
    pub fn enter_group(&mut self, name: &str) {
        self.graph.enter_group(name);
    }

    #[inline]
    pub fn leave_group(&mut self, path_len: usize) {
        self.graph.leave_group(path_len);
    }

    /// As [`Graph::own`]. The mistake that it may note is reported whether or not there is a plan.
    #[inline]
    pub fn own(&mut self, handle: &Handle, pass: Option<PassId>) -> Option<ResourceId> {
        self.graph.own(handle, pass)
    }

    /// As [`Graph::own_pass`], likewise.
    pub fn own_pass(&mut self, handle: PassHandle) -> Option<PassId> {
        self.graph.own_pass(handle)
    }
}
