//! What a file that is written by hand may leave unsaid.

use super::{FileLife, FilePass, FileResource, FileUse};
use crate::compile::{Subject, Usage, usual_layout};
use crate::graph::Members;
use crate::text::Quoted;
use crate::*;

const DRAW_SHADERS: Stages =
    Stages::SHADERS.difference(Stages::COMPUTE_SHADER).difference(Stages::RAY_TRACING_SHADER_KHR);

impl FileUse {
    fn is_in(&self, stages: Stages) -> bool {
        self.stage.is_some_and(|own| own.intersects(stages))
    }

    pub(super) fn access(&self) -> Access {
        let role = self.kind.role;
        // A fixed-function access has its own stage, whichever shader it is said to lie beside.
        let beside = match role {
            Role::Color | Role::Depth | Role::Resolve => Stages::FRAGMENT_SHADER,
            Role::Vertex | Role::Index => Stages::VERTEX_SHADER,
            Role::Indirect => DRAW_SHADERS | Stages::COMPUTE_SHADER,
            _ => Stages::empty(),
        };
        let stages = self.stage.unwrap_or_default() - beside;
        Access {
            role,
            effect: self.effect.unwrap_or(self.kind.effect),
            stages,
            unordered: self.unordered,
        }
    }
}

impl FilePass {
    pub(super) fn has_attachments(&self) -> bool {
        self.uses.iter().any(|used| used.kind.role.is_attachment())
    }

    pub(super) fn infer_kind(&self) -> Result<PassKind, String> {
        let draws = |used: &FileUse| {
            matches!(used.kind.role, Role::Vertex | Role::Index) || used.is_in(DRAW_SHADERS)
        };
        let transfers = |used: &FileUse| used.kind.role == Role::Transfer;
        let traces = |used: &FileUse| {
            used.kind.role == Role::ShaderTable || used.is_in(Stages::RAY_TRACING_SHADER_KHR)
        };
        let no_draw = self
            .uses
            .iter()
            .find(|used| transfers(used) || traces(used) || used.is_in(Stages::COMPUTE_SHADER));
        Ok(match (self.has_attachments(), self.uses.iter().any(draws), no_draw) {
            (true, _, Some(used)) => {
                return Err(format!(
                    "it has attachments, so it can only draw, but its use of {} is {}; move that \
                     to a pass of its own",
                    Quoted(&used.resource),
                    if transfers(used) { "a transfer" } else { "not in a stage of a draw" },
                ));
            }
            (true, ..) | (_, true, None) => PassKind::Raster,
            (_, true, Some(_)) => PassKind::Foreign,
            _ if self.uses.iter().any(traces) => PassKind::RayTracing,
            _ if !self.uses.is_empty() && self.uses.iter().all(transfers) => PassKind::Transfer,
            _ => PassKind::Compute,
        })
    }

    /// Whether its transfer writes have no source, and so are fills or clears.
    pub(super) fn only_fills(&self) -> bool {
        !self
            .uses
            .iter()
            .any(|used| (used.kind.role, used.kind.effect) == (Role::Transfer, Effect::Read))
    }
}

/// Gives each existing object the usage, the sharing and the entry state that the file leaves out.
pub(super) fn complete_imports(
    graph: &mut Graph,
    described: &[FileResource],
    histories: &[Members],
    abilities: &Abilities,
) {
    let mut inferred = graph.resources().to_vec();
    let mut first_rows = vec![None; described.len()];
    for used in graph.uses() {
        let object = &mut inferred[used.resource.index()];
        if !object.pre_exists() {
            continue;
        }
        first_rows[used.resource.index()].get_or_insert(used.role.row(used.effect));
        Usage::of_use(graph, used, object.aspects()).add_to(object);
        if !object.is_image() {
            continue;
        }
        // The compiler adds these two where it needs them, which it can't to an existing image.
        if used.role == Role::PixelRead {
            object.image_usage |= ImageUsage::INPUT_ATTACHMENT;
        }
        if used.view_format.get().of(object.format) != Some(object.format)
            || used.components().plane().is_some()
        {
            object.image_flags |= ImageFlags::MUTABLE_FORMAT;
        }
    }
    for exit in &graph.structure.exits {
        let object = &mut inferred[exit.resource];
        Usage::of_accesses(object, Accesses::empty(), exit.state.layout).add_to(object);
    }
    let shared = only_read_on_several_queues(graph);
    // The members of a history take turns in each role.
    for members in histories {
        let mut all = Usage::default();
        for object in members.iter().map(|&id| &inferred[id]) {
            all.image |= object.image_usage;
            all.flags |= object.image_flags;
            all.buffer |= object.buffer_usage;
        }
        for &id in members {
            all.add_to(&mut inferred[id]);
        }
    }
    for (id, described) in graph.resource_ids().zip(described) {
        let (object, inferred) = (graph.resource_mut(id), &inferred[id.index()]);
        if !object.pre_exists() {
            continue;
        }
        object.image_usage = described.image_usage.unwrap_or(inferred.image_usage);
        object.image_flags = described.image_flags.unwrap_or(inferred.image_flags);
        object.buffer_usage = described.buffer_usage.unwrap_or(inferred.buffer_usage);
        object.traits.concurrent = described.concurrent.unwrap_or(shared[id.index()]);
        if described.enters.is_none() && described.life != FileLife::Output {
            let layout = match first_rows[id].flatten() {
                _ if !object.is_image() => Layout::UNDEFINED,
                Some(row) => usual_layout(row, &Subject::of(object), abilities),
                None => Layout::GENERAL,
            };
            graph.enters_span(id, Span::WHOLE, State::idle(layout));
        }
    }
}

/// By resource. An engine would share such an object, or its readers would have to take turns.
fn only_read_on_several_queues(graph: &Graph) -> Vec<bool> {
    let mut queues = vec![(None, false); graph.resources().len()];
    for pass in graph.pass_ids() {
        let queue = graph.passes()[pass.index()].queue;
        for used in &graph.uses()[graph.uses_of(pass)] {
            let (first, several) = &mut queues[used.resource.index()];
            *several |= *first.get_or_insert(queue) != queue;
        }
    }
    for write in graph.uses().iter().filter(|used| used.effect != Effect::Read) {
        queues[write.resource.index()].1 = false;
    }
    queues.into_iter().map(|(_, several)| several).collect()
}
