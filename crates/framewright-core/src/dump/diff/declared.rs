//! The compiler's inputs and a frame's run-time values, field by field. Many of them change what
//! runs and yet show nowhere in a plan, as a clear value or a kind of view does.
//!
//! Each struct is taken apart by name, so that a new field has to be given a place here. Where
//! private padding forces a `..`, `tests/diff.rs` fails for a field of a frame file that is left
//! out.

use std::collections::HashMap;
use std::fmt::Display;

use crate::dump::Dump;
use crate::dump::units::{Area, joined};
use crate::graph::Boundary;
use crate::text::{Quoted, UniqueNames};
use crate::*;

/// Names and values. Subjects of one kind have the same names in the same order.
type Fields = Vec<(&'static str, String)>;

/// A line for each field that differs. What only one frame has is left to the other sections.
pub(super) fn changes(old: Dump<'_>, new: Dump<'_>) -> Vec<String> {
    let old: HashMap<_, _> = subjects(old).into_iter().collect();
    let mut lines = Vec::new();
    for (subject, fields) in subjects(new) {
        let Some(old_fields) = old.get(&subject) else { continue };
        for ((field, was), (_, is)) in old_fields.iter().zip(&fields) {
            if was != is {
                lines.push(format!("~ {subject}: {field}: {was} -> {is}"));
            }
        }
    }
    lines
}

/// The device, and each resource, pass and use, under a title that is its alone.
fn subjects(Dump { graph, plan, .. }: Dump<'_>) -> Vec<(String, Fields)> {
    let Structure {
        resources: _,
        passes: _,
        uses: _,
        raw: _,
        outsides: _,
        cullable: _,
        pairs: _,
        entries,
        exits,
        orders,
    } = &graph.structure;
    let frame = Frame { graph, plan, names: UniqueNames::of(graph) };
    let mut subjects = vec![("the device".to_owned(), device(&plan.abilities))];

    let [entries, exits] = [entries, exits].map(|boundaries| frame.states_by_resource(boundaries));
    let cullable_sets = frame.cullable_sets();
    for id in graph.resource_ids() {
        let mut fields = frame.resource(id);
        fields.push(("cullable", or_none(cullable_sets[id].map(Quoted))));
        let newer = graph.newer_than(id).map(|newer| frame.resource_name(newer));
        fields.push(("previous_of", or_none(newer)));
        fields.push(("entry states", list(&entries[id.index()], "; ")));
        fields.push(("exit states", list(&exits[id.index()], "; ")));
        subjects.push((format!("resource {}", frame.resource_name(id)), fields));
    }

    let mut predecessors = vec![Vec::new(); graph.passes().len()];
    for &[first, then] in orders {
        predecessors[then.index()].push(frame.pass_name(first).to_string());
    }
    for (id, mut predecessors) in graph.pass_ids().zip(predecessors) {
        predecessors.sort_unstable();
        predecessors.dedup();
        let (title, mut fields) = (format!("pass {}", frame.pass_name(id)), frame.pass(id));
        fields.push(("ordered after", list(predecessors, ", ")));
        subjects.push((title.clone(), fields));

        let mut counts = HashMap::<ResourceId, u32>::new();
        for index in graph.uses_of(id) {
            let resource = graph.uses()[index].resource;
            let count = counts.entry(resource).or_default();
            *count += 1;
            let which = if *count == 1 { "use".into() } else { format!("use {count}") };
            subjects.push((
                format!("{title}, {which} of {}", frame.resource_name(resource)),
                frame.used(index),
            ));
        }
    }
    subjects
}

fn or_none(value: Option<impl Display>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

fn list(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    format!("[{}]", joined(items, separator))
}

fn device(abilities: &Abilities) -> Fields {
    let Abilities {
        families,
        buffer_image_granularity,
        max_block_bytes,
        max_color_attachments,
        lazy_memory,
        local_read,
        unified_layouts,
        coarse_transfers,
        fills_are_copies,
        simple_events,
    } = *abilities;
    let families =
        families.iter().filter_map(|(queue, family)| Some(format!("{queue} {}", (*family)?)));
    vec![
        ("families", list(families, ", ")),
        ("buffer_image_granularity", buffer_image_granularity.to_string()),
        ("max_block_bytes", max_block_bytes.to_string()),
        ("max_color_attachments", max_color_attachments.to_string()),
        ("lazy_memory", lazy_memory.to_string()),
        ("local_read", local_read.to_string()),
        ("unified_layouts", unified_layouts.to_string()),
        ("coarse_transfers", coarse_transfers.to_string()),
        ("fills_are_copies", fills_are_copies.to_string()),
        ("simple_events", simple_events.to_string()),
    ]
}

struct Frame<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    names: UniqueNames<'a>,
}

impl Frame<'_> {
    fn pass_name(&self, id: PassId) -> Quoted<'_> {
        Quoted(self.names.pass(id))
    }

    fn resource_name(&self, id: ResourceId) -> Quoted<'_> {
        Quoted(self.names.resource(id))
    }

    /// The pass of this number. A limit past the last pass limits nothing.
    fn limit(&self, limit: OptionalPass) -> Option<Quoted<'_>> {
        let pass = limit.get().filter(|pass| pass.index() < self.graph.passes().len())?;
        Some(self.pass_name(pass))
    }

    /// With its inferred usage, which is what the device gets.
    fn resource(&self, id: ResourceId) -> Fields {
        let planned = &self.plan.resources[id.index()];
        let Resource {
            // The section on memory shows these.
            size: _,
            extent: _,
            mips: _,
            layers: _,
            samples: _,
            life: _,
            format,
            view_formats,
            extension,
            shape,
            image_usage,
            image_flags,
            buffer_usage,
            traits: Traits { concurrent, never_alias, gated, optional, host_visible, lazy },
        } = planned.object;
        // It shows the size too.
        let needs =
            planned.needs.map(|MemoryNeeds { size: _, alignment, memory_types, dedicated }| {
                format!(
                    "alignment {alignment}, types {memory_types:#x}{}",
                    if dedicated { ", dedicated" } else { "" }
                )
            });
        vec![
            ("shape", format!("{shape:?}")),
            ("image_usage", image_usage.to_string()),
            ("image_flags", image_flags.to_string()),
            ("view_formats", list(view_formats.formats(format), ", ")),
            ("extension", extension.to_string()),
            ("buffer_usage", buffer_usage.to_string()),
            ("concurrent", concurrent.to_string()),
            ("never_alias", never_alias.to_string()),
            ("gated", gated.to_string()),
            ("optional", optional.to_string()),
            ("host_visible", host_visible.to_string()),
            ("lazy", lazy.to_string()),
            ("memory", or_none(needs)),
        ]
    }

    /// By resource: the least name in its cullable set, which is the same in whatever order the
    /// members are declared.
    fn cullable_sets(&self) -> Vec<Option<&str>> {
        let sets = self.graph.cullable_sets();
        let mut least = HashMap::<ResourceId, &str>::new();
        for id in self.graph.resource_ids() {
            let Some(set) = sets[id] else { continue };
            let name = self.names.resource(id);
            least.entry(set).and_modify(|least| *least = name.min(least)).or_insert(name);
        }
        sets.into_iter().map(|set| Some(least[&set?])).collect()
    }

    fn states_by_resource(&self, boundaries: &[Boundary]) -> Vec<Vec<String>> {
        let mut states = vec![Vec::new(); self.graph.resources().len()];
        for boundary in boundaries {
            states[boundary.resource.index()].push(self.state(boundary));
        }
        states
    }

    fn state(&self, boundary: &Boundary) -> String {
        let Boundary { span: _, resource: _, state, closed_from } = *boundary;
        let State { scope, layout, foreign_family, queue, also_read_on, valid, .. } = state;
        let mut facts =
            vec![format!("({}) {layout}, {scope} on {queue}", boundary.part(self.graph))];
        for other in Queue::ALL.into_iter().filter(|&other| also_read_on.contains(other)) {
            facts.push(format!("also read on {other}"));
        }
        if foreign_family != State::NO_FAMILY {
            facts.push(format!("owned by family {foreign_family}"));
        }
        if !valid {
            facts.push("discarded".into());
        }
        if let Some(pass) = self.limit(closed_from) {
            facts.push(format!("closed from {pass}"));
        }
        facts.join(", ")
    }

    fn pass(&self, id: PassId) -> Fields {
        let graph = self.graph;
        let Pass {
            first_use: _,
            area: _,
            kind,
            queue,
            side_effects,
            adaptable,
            multiview,
            never_merge,
            whole_mips,
            if_undefined,
            contents,
            extended,
            ..
        } = graph.passes()[id.index()];
        let area =
            graph.area_of(id).zip(graph.outside_of(id)).map(|(rect, outside)| Area(rect, outside));
        // The order of these uses numbers a shader's outputs and input attachments.
        let in_order = |role: Role| {
            let uses = graph.uses_of(id).filter(|&index| graph.uses()[index].role == role);
            let names = uses.map(|index| {
                format!(
                    "{} ({})",
                    self.resource_name(graph.uses()[index].resource),
                    self.plan.uses[index].part
                )
            });
            list(names, ", ")
        };
        vec![
            ("kind", format!("{kind:?}")),
            ("queue", queue.to_string()),
            ("side_effects", side_effects.to_string()),
            ("adaptable", adaptable.to_string()),
            ("multiview", multiview.to_string()),
            ("never_merge", never_merge.to_string()),
            ("whole_mips", whole_mips.to_string()),
            ("if_undefined", if_undefined.to_string()),
            ("contents", format!("{contents:?}")),
            ("extended", extended.to_string()),
            ("render area", or_none(area)),
            ("colour outputs", in_order(Role::Color)),
            ("color_gaps", list(graph.passes()[id.index()].skipped_colors(), ", ")),
            ("pixel reads", in_order(Role::PixelRead)),
        ]
    }

    /// With its defaults filled in, so that spelling one out is no change.
    fn used(&self, index: usize) -> Fields {
        let Use {
            // The section on passes shows these.
            resource: _,
            span: _,
            aspects: _,
            stages: _,
            role: _,
            // These are read from the plan, or through the graph.
            link: _,
            view_format: _,
            clears: _,
            effect,
            pinned_before,
            view_kind,
            resolve_mode,
            maybe_undefined,
            unordered,
        } = self.graph.uses()[index];
        let clear = self
            .graph
            .clear_value(UseId(index as u32))
            .map(|ClearValue(channels)| list(channels, ", "));
        let declared = &self.graph.uses()[index];
        let source = declared.resolve_source().map(|source| self.resource_name(source));
        let raw = self.graph.raw_access(declared).map(|raw| {
            let RawAccess { enters, leaves, enters_in, leaves_in } = *raw;
            format!("(first {enters} in {enters_in}, last {leaves} in {leaves_in})")
        });
        vec![
            ("effect", format!("{effect:?}")),
            ("view", format!("{view_kind:?}")),
            ("view_format", self.plan.uses[index].view_format.to_string()),
            ("clear", or_none(clear)),
            ("from", or_none(source)),
            ("resolve_mode", format!("{resolve_mode:?}")),
            ("raw", or_none(raw)),
            ("maybe_undefined", maybe_undefined.to_string()),
            ("unordered", unordered.to_string()),
            ("pinned_before", or_none(self.limit(pinned_before))),
        ]
    }
}
