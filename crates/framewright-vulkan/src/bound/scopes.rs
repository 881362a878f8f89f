//! A plan's rendering scopes as Vulkan structures, of which only views, clear values and areas ever
//! change.

use ash::vk;
use framewright_core::plan::{AttachmentPlan, Load, PassMapping, Rendering, Store};
use framewright_core::{
    ClearValue, Extent, FormatClass, Graph, PassId, Plan, Rect, ResolveMode, ResourceId, UseId,
    check_values,
};

use super::by_resource::ByResource;
use super::fragment_maps::FragmentMaps;
use super::views::Views;
use crate::convert::{ToVulkan, clear_value};
use crate::error::Result;
use crate::pipeline::view_mask;

/// A scope's place among its plan's.
#[derive(Clone, Copy)]
pub(crate) struct ScopeId(u32);

pub(crate) struct Scope {
    /// Its number among the plan's steps.
    step: u32,
    first_pass: PassId,
    /// It has one pass, which sees the attachments as they are.
    is_simple: bool,
    /// It is tiled, or its pass [has an unusual scope](framewright_core::Pass::has_unusual_scope).
    pub is_unusual: bool,
    pub area: Rect,
    layers: u32,
    pub view_mask: u32,
    /// Its attachments start here: colours, then depth, then stencil.
    first_attachment: u32,
    colors: u32,
    has_depth: bool,
    has_stencil: bool,
    fragment_map: Option<u32>,
}

impl Scope {
    /// What the plan says of it.
    pub fn rendering<'s>(&self, plan: &'s Plan) -> &'s Rendering {
        plan.steps[self.step as usize].rendering.as_deref().expect("a scope's step draws")
    }

    /// Its passes, and how each sees the attachments, unless all see them as they are.
    #[inline]
    pub fn passes<'s>(&'s self, plan: &'s Plan) -> (&'s [PassId], &'s [PassMapping]) {
        if self.is_simple {
            return (std::slice::from_ref(&self.first_pass), &[]);
        }
        let step = &plan.steps[self.step as usize];
        (&step.passes, step.rendering.as_ref().map_or(&[], |rendering| &rendering.mappings))
    }
}

pub(crate) struct Scopes {
    scopes: Vec<Scope>,
    attachments: Vec<vk::RenderingAttachmentInfo<'static>>,
    /// Two for each attachment: its own use, and the one that it is resolved into, or else its own
    /// again. A gap among the colours has neither.
    uses: Vec<Option<UseId>>,
    fragment_maps: FragmentMaps,
    /// Indices into `uses`.
    by_resource: ByResource,
    /// The clear values and areas that the structures hold, once they do.
    values: Option<(Vec<ClearValue>, Vec<Rect>)>,
}

fn attachments_of(rendering: &Rendering) -> impl Iterator<Item = &AttachmentPlan> {
    rendering.colors.iter().chain(&rendering.depth).chain(&rendering.stencil)
}

impl Scopes {
    /// With room for the plan's scopes.
    pub(super) fn new(plan: &Plan) -> Self {
        let renderings = plan.steps.iter().filter_map(|step| step.rendering.as_deref());
        let scopes = renderings.clone().count();
        let attachments = renderings.flat_map(attachments_of).count();
        Self {
            scopes: Vec::with_capacity(scopes),
            attachments: Vec::with_capacity(attachments),
            uses: Vec::with_capacity(2 * attachments),
            fragment_maps: FragmentMaps::default(),
            by_resource: ByResource::new(plan.resources.len(), 2 * attachments),
            values: None,
        }
    }

    /// Adds the scope of one step.
    pub(super) fn add(
        &mut self,
        graph: &Graph,
        plan: &Plan,
        step: u32,
        rendering: &Rendering,
    ) -> ScopeId {
        let passes = &plan.steps[step as usize].passes;
        let colors = graph.passes()[passes[0].index()].with_color_gaps(&rendering.colors);
        self.scopes.push(Scope {
            step,
            first_pass: passes[0],
            is_simple: passes.len() == 1 && rendering.mappings.is_empty(),
            is_unusual: rendering.is_tiled || graph.passes()[passes[0].index()].has_unusual_scope(),
            area: rendering.extent.into(),
            layers: rendering.layers,
            view_mask: view_mask(graph, passes[0], rendering),
            first_attachment: self.attachments.len() as u32,
            colors: colors.len() as u32,
            has_depth: rendering.depth.is_some(),
            has_stencil: rendering.stencil.is_some(),
            fragment_map: self.fragment_maps.add(graph, plan, passes[0]),
        });
        for attachment in colors.chain(rendering.depth.iter().chain(&rendering.stencil).map(Some)) {
            let own = attachment.map(|attachment| attachment.first_use);
            let resolve = attachment.and_then(|attachment| attachment.resolve);
            for id in [own, resolve] {
                match id {
                    Some(id) => _ = self.by_resource.push(graph.uses()[id.index()].resource),
                    None => self.by_resource.skip(),
                }
            }
            self.uses.extend([own, resolve.or(own)]);
            let info = attachment.map(|attachment| attachment_info(graph, plan, attachment));
            self.attachments.push(info.unwrap_or_default());
        }
        ScopeId(self.scopes.len() as u32 - 1)
    }

    /// Takes over one resource's views.
    #[inline]
    pub(super) fn set_views(&mut self, id: ResourceId, views: &Views) {
        self.fragment_maps.set_views(id, views);
        for index in self.by_resource.of(id) {
            let view = self.uses[index].and_then(|id| views.of_use(id.index())).unwrap_or_default();
            let attachment = &mut self.attachments[index / 2];
            if index % 2 == 0 {
                attachment.image_view = view;
            } else {
                attachment.resolve_image_view = view;
            }
        }
    }

    /// Checks and takes over the graph's clear values and areas, which are no part of its plan.
    #[inline]
    pub fn set_values(&mut self, graph: &Graph, plan: &Plan, largest_area: Extent) -> Result<()> {
        let holds = |(clears, areas): &(Vec<_>, Vec<_>)| {
            clears == graph.clear_values() && areas == graph.areas()
        };
        if self.values.as_ref().is_some_and(holds) {
            return Ok(());
        }
        check_values(graph, plan, largest_area)?;
        for (attachment, &own) in self.attachments.iter_mut().zip(self.uses.iter().step_by(2)) {
            if let Some(own) = own
                && let Some(value) = graph.clear_value(own)
            {
                attachment.clear_value = clear_value(value, plan.uses[own.index()].view_format);
            }
        }
        for scope in &mut self.scopes {
            scope.area = plan.steps[scope.step as usize].area(graph).unwrap_or(scope.area);
        }
        let (clears, areas) = self.values.get_or_insert_default();
        graph.clear_values().clone_into(clears);
        graph.areas().clone_into(areas);
        Ok(())
    }

    /// Loads the attachments whose contents the plan discards, so that the audit's noise stays in
    /// the pixels that no draw covers.
    pub fn load_discarded(&mut self) {
        for attachment in &mut self.attachments {
            if attachment.load_op == vk::AttachmentLoadOp::DONT_CARE {
                attachment.load_op = vk::AttachmentLoadOp::LOAD;
            }
        }
    }

    #[inline]
    pub fn get(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0 as usize]
    }

    #[inline]
    pub fn info(&self, scope: &Scope) -> vk::RenderingInfo<'_> {
        let colors = self.attachments.as_ptr().wrapping_add(scope.first_attachment as usize);
        let depth = colors.wrapping_add(scope.colors as usize);
        let stencil = depth.wrapping_add(scope.has_depth.into());
        vk::RenderingInfo {
            p_next: self.fragment_maps.chain(scope.fragment_map),
            render_area: scope.area.to_vk(),
            layer_count: scope.layers,
            view_mask: scope.view_mask,
            color_attachment_count: scope.colors,
            p_color_attachments: colors,
            p_depth_attachment: if scope.has_depth { depth } else { std::ptr::null() },
            p_stencil_attachment: if scope.has_stencil { stencil } else { std::ptr::null() },
            ..Default::default()
        }
    }
}

/// All but its views and its clear value.
fn attachment_info(
    graph: &Graph,
    plan: &Plan,
    attachment: &AttachmentPlan,
) -> vk::RenderingAttachmentInfo<'static> {
    let filled = &plan.uses[attachment.first_use.index()];
    let mut info = vk::RenderingAttachmentInfo::default()
        .image_layout(filled.layout.to_vk())
        .load_op(match attachment.load {
            Load::Load => vk::AttachmentLoadOp::LOAD,
            Load::Clear => vk::AttachmentLoadOp::CLEAR,
            Load::DontCare => vk::AttachmentLoadOp::DONT_CARE,
        })
        .store_op(match attachment.store {
            Store::Store(_) => vk::AttachmentStoreOp::STORE,
            Store::DontCare => vk::AttachmentStoreOp::DONT_CARE,
            Store::None => vk::AttachmentStoreOp::NONE,
        });
    if let Some(target) = attachment.resolve {
        info.resolve_image_layout = plan.uses[target.index()].layout.to_vk();
        info.resolve_mode = match graph.uses()[target.index()].resolve_mode {
            ResolveMode::Usual if filled.view_format.class() == FormatClass::Float => {
                vk::ResolveModeFlags::AVERAGE
            }
            ResolveMode::Usual => vk::ResolveModeFlags::SAMPLE_ZERO,
            ResolveMode::Min => vk::ResolveModeFlags::MIN,
            ResolveMode::Max => vk::ResolveModeFlags::MAX,
        };
    }
    info
}
