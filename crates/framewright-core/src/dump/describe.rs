//! Fills in the [`Model`]'s passes and resources.

use super::barrier::hazard_name;
use super::model::*;
use super::reasons::{self, Narrator};
use super::units::Area;
use super::{Dump, advice, submissions};
use crate::plan::{
    AttachmentPlan, Block, Edge, FinalState, Forecast, Placement, Rendering, ResourcePlan,
};
use crate::*;

impl Model {
    pub fn new(dump: Dump<'_>) -> Self {
        let Dump { graph, plan, timings } = dump;
        let narrator = Narrator::new(graph, plan);
        let names = &narrator.names;
        let block = |(index, &Block { size, memory_types, dedicated, lazy })| BlockEntry {
            size,
            memory_types,
            dedicated,
            lazy,
            history: index >= plan.heap_blocks().len(),
        };
        let edges = plan.edges(graph);
        let edge = |edge: &Edge| EdgeEntry {
            from: names.pass(edge.from).into(),
            to: names.pass(edge.to).into(),
            hazard: hazard_name(edge.hazard),
            resource: edge.resource.map(|id| names.resource(id).into()),
        };
        let (submissions, barriers) = submissions::describe(&narrator, &edges);
        let mut model = Self {
            options: reasons::options(plan),
            order_reason: narrator.why_this_order(),
            stats: dump.stats(),
            predicted: plan.measured_forecast().map(
                |&Forecast { frame_ns, one_queue_ns, .. }| Predicted { frame_ns, one_queue_ns },
            ),
            passes: live_passes(&narrator, timings),
            culled: plan.culled().map(|id| names.pass(id).into()).collect(),
            culled_passes: plan.culled().map(|id| pass(&narrator, id)).collect(),
            blocks: plan.blocks.iter().enumerate().map(block).collect(),
            histories: plan.histories.iter().map(|history| narrator.history(history)).collect(),
            edges: edges.iter().map(edge).collect(),
            advice: advice::gather(&narrator),
            submissions,
            barriers,
            ..Self::default()
        };
        for id in graph.resource_ids() {
            let mut entry = resource(&narrator, id);
            if let Some(Placement { block, offset, size }) = plan.resources[id.index()].placement {
                entry.placement = Some(model.placements.len());
                model.placements.push(PlacementEntry {
                    resource: entry.name.clone(),
                    block,
                    offset,
                    size,
                });
            }
            model.resources.push(entry);
        }
        model
    }
}

fn live_passes(narrator: &Narrator<'_>, timings: &[PassTiming]) -> Vec<PassEntry> {
    let Narrator { graph, plan, .. } = *narrator;
    let timings = crate::timing::by_pass(
        timings,
        &Vec::from_iter(graph.pass_ids().map(|id| graph.pass_name(id))),
    );
    let origin = timings.iter().flatten().map(|timing| timing.start_ns).min().unwrap_or(0);
    let time = |timing: &PassTiming| {
        [timing.start_ns - origin, timing.start_ns - origin + timing.duration_ns()]
    };
    let optional: Vec<_> =
        graph.resource_ids().filter(|&id| graph.resource(id).traits.optional).collect();
    let mut live_bytes = narrator.live_bytes().into_iter();
    let mut moves = narrator.why_each_moved().into_iter();
    let mut entries = Vec::with_capacity(narrator.order.len());
    for (step, number) in plan.steps.iter().zip(0..) {
        for (position, &id) in step.passes.iter().enumerate() {
            let (fate, rendering) = (&plan.passes[id.index()], step.rendering.as_deref());
            let barrier = rendering.and_then(|rendering| rendering.mappings.get(position)?.barrier);
            let needed = optional
                .iter()
                .enumerate()
                .filter(|(bit, _)| fate.depends_on_optional >> bit & 1 == 1);
            entries.push(PassEntry {
                queue: step.queue,
                queue_reason: reasons::why_this_queue(fate.queue_reason),
                step: Some(number),
                scope_reason: match position {
                    0 => unusual_scope(&graph.passes()[id.index()])
                        .or_else(|| fate.unmerged.map(|unmerged| narrator.why_unmerged(unmerged))),
                    _ if rendering.is_some_and(|rendering| rendering.is_tiled) => Some(format!(
                        "is a tile in the rendering scope of {}",
                        narrator.pass(step.passes[0])
                    )),
                    _ => Some(format!(
                        "shares the rendering scope of {}",
                        narrator.pass(step.passes[0])
                    )),
                },
                by_region_barrier: barrier
                    .map(|(source, destination)| format!("{source} -> {destination}")),
                skipped_without: needed
                    .map(|(_, &id)| narrator.names.resource(id).into())
                    .collect(),
                live_bytes: live_bytes.next(),
                order_reason: moves.next().flatten(),
                expected_ns: plan.expected_ns(id),
                gpu_ns: timings[id.index()].map(time),
                attachments: rendering
                    .filter(|_| position == 0)
                    .map_or(Vec::new(), |r| attachments(narrator, id, r)),
                ..pass(narrator, id)
            });
        }
    }
    entries
}

/// Why a pass has a rendering scope to itself, whatever its neighbours are.
fn unusual_scope(pass: &Pass) -> Option<String> {
    let mut reasons = Vec::new();
    match pass.contents {
        Contents::Inline => {}
        Contents::Split => reasons.push("is split among the workers"),
        Contents::Secondaries => reasons.push("takes the engine's secondary command buffers"),
    }
    if pass.extended {
        reasons.push("begins with the engine's flags or structures");
    }
    (!reasons.is_empty()).then(|| format!("has its own scope, which {}", reasons.join(" and ")))
}

fn pass(narrator: &Narrator<'_>, id: PassId) -> PassEntry {
    let declared = &narrator.graph.passes()[id.index()];
    let area = narrator.graph.area_of(id).zip(narrator.graph.outside_of(id));
    PassEntry {
        name: narrator.names.pass(id).into(),
        queue: declared.queue,
        kind: match declared.kind {
            PassKind::Raster => "raster",
            PassKind::Compute => "compute",
            PassKind::RayTracing => "ray_tracing",
            PassKind::Transfer => "transfer",
            PassKind::Foreign => "foreign",
        },
        reason: narrator.why_it_runs_or_not(id),
        area: area.map(|(rect, outside)| {
            let fate = if rect.is_empty() { ", so this frame leaves it out" } else { "" };
            format!("{}{fate}", Area(rect, outside))
        }),
        uses: narrator.graph.uses_of(id).map(|index| used(narrator, id, index)).collect(),
        ..PassEntry::default()
    }
}

fn part_unless_whole(object: &Resource, part: &Part) -> Option<String> {
    (*part != Part::whole(object)).then(|| part.to_string())
}

fn used(narrator: &Narrator<'_>, pass: PassId, index: usize) -> UseEntry {
    let (declared, filled) = (&narrator.graph.uses()[index], &narrator.plan.uses[index]);
    let object = narrator.graph.resource(declared.resource);
    // The plan counts a write of no bytes as a read, which is not what its author will look for.
    let effect = if filled.part.is_empty() { declared.effect } else { filled.effect };
    let writes = effect != Effect::Read;
    UseEntry {
        resource: narrator.names.resource(declared.resource).into(),
        word: declared.role.word(effect),
        reads: effect != Effect::Overwrite,
        writes,
        part: part_unless_whole(object, &filled.part),
        view: view(narrator.graph, declared, filled.view_format),
        stages: filled.scope.stages.to_string(),
        access: filled.scope.access.to_string(),
        layout: object.is_image().then(|| filled.layout.to_string()),
        reason: writes.then(|| narrator.fate_of_write(pass, index).to_string()),
    }
}

fn view(graph: &Graph, declared: &Use, format: Format) -> Option<String> {
    let image = graph.resource(declared.resource);
    let mut facts = Vec::new();
    if let Some(slices) = declared.slices_of(image) {
        facts.push(format!("slices {slices:?}"));
    }
    if let Some(plane) = declared.components().plane() {
        facts.push(format!("plane {plane}"));
    }
    if declared.sees_blocks_of(image) {
        facts.push(format!("blocks as {format}"));
    }
    if let Some(channels) = declared.components().swizzle() {
        facts.push(format!("swizzle {}", String::from_iter(channels.map(Channel::letter))));
    }
    if let Some([width, height]) = declared.texel_size() {
        facts.push(format!("{width}x{height} pixels a texel"));
    }
    if let Some((rect, outside)) = graph.area_of_use(declared) {
        facts.push(Area(rect, outside).to_string());
    }
    (!facts.is_empty()).then(|| facts.join(", "))
}

fn attachments(
    narrator: &Narrator<'_>,
    pass: PassId,
    rendering: &Rendering,
) -> Vec<AttachmentEntry> {
    let name =
        |id: UseId| narrator.names.resource(narrator.graph.uses()[id.index()].resource).to_owned();
    let entry = |(slot, attachment): (String, &AttachmentPlan)| {
        let ((load, load_reason), (store, store_reason)) =
            (narrator.load_op(rendering, attachment), narrator.store_op(attachment));
        let (resource, resolves_to) = (name(attachment.first_use), attachment.resolve.map(name));
        AttachmentEntry { slot, resource, load, load_reason, store, store_reason, resolves_to }
    };
    let slots = narrator.graph.passes()[pass.index()].with_color_gaps(&rendering.colors);
    let colors =
        slots.enumerate().filter_map(|(slot, color)| Some((format!("color {slot}"), color?)));
    let depth = rendering.depth.iter().map(|depth| ("depth".into(), depth));
    let stencil = rendering.stencil.iter().map(|stencil| ("stencil".into(), stencil));
    colors.chain(depth).chain(stencil).map(entry).collect()
}

fn resource(narrator: &Narrator<'_>, id: ResourceId) -> ResourceEntry {
    let (object, lifetime) = (&narrator.plan.resources[id.index()].object, narrator.lifetime(id));
    let pass_at = |place: usize| narrator.names.pass(narrator.order[place]).to_owned();
    let final_state = |FinalState { part, state, .. }: &FinalState| {
        let part = part_unless_whole(object, part).map_or(String::new(), |part| part + ": ");
        let layout = if object.is_image() { format!("{}, ", state.layout) } else { String::new() };
        let contents = if state.valid { "" } else { ", contents undefined" };
        format!("{part}{layout}{} on {}{contents}", state.scope, state.queue)
    };
    ResourceEntry {
        name: narrator.names.resource(id).into(),
        description: object.to_string(),
        life: narrator.life(id),
        usage: if object.is_image() {
            object.image_usage.to_string()
        } else {
            object.buffer_usage.to_string()
        },
        bytes: bytes_of(&narrator.plan.resources[id.index()]),
        reason: narrator.why_in_history(id).unwrap_or_else(|| narrator.why_this_memory(id).into()),
        lifetime: (!lifetime.is_empty())
            .then(|| [pass_at(lifetime.start), pass_at(lifetime.end - 1)]),
        final_states: narrator.plan.final_states_of(id).iter().map(final_state).collect(),
        placement: None,
    }
}

fn bytes_of(resource: &ResourcePlan) -> u64 {
    match (resource.placement, resource.needs) {
        (Some(placement), _) => placement.size,
        (None, Some(needs)) => needs.size,
        (None, None) if resource.object.pre_exists() => resource.object.nominal_bytes(),
        (None, None) => 0,
    }
}
