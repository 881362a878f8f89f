//! From a [`Graph`] and its [`Plan`] to a frame file.

use super::*;
use crate::graph::Boundary;
use crate::spelling::outputs;
use crate::text::UniqueNames;
use crate::*;

impl FrameFile {
    /// Saves a frame with the options, the device's abilities and the memory needs that `plan` was
    /// compiled with, so that compiling the file gives an equal plan. A name that occurs more than
    /// once gets `#2`, `#3` and so on.
    ///
    /// # Panics
    /// May panic if `plan` was not compiled from `graph`.
    pub fn capture(name: &str, graph: &Graph, plan: &Plan) -> Self {
        let writer = Writer { graph, plan, names: UniqueNames::of(graph), outputs: outputs(graph) };
        let mut resources: Vec<_> = graph.resource_ids().map(|id| writer.resource(id)).collect();
        for entry in &graph.structure.entries {
            resources[entry.resource.index()]
                .enters
                .get_or_insert_default()
                .push(writer.state(entry));
        }
        for exit in &graph.structure.exits {
            resources[exit.resource.index()].exits.push(writer.state(exit));
        }
        for cullable in &graph.structure.cullable {
            resources[cullable.resource].cullable =
                Some(writer.names.resource(cullable.set).into());
        }
        let area = |(&Rect { origin, size }, &outside)| FileArea { origin, size, outside };
        Self {
            options: plan.options,
            guessed_queues: plan.forecast.as_ref().is_some_and(|forecast| !forecast.is_measured),
            abilities: plan.abilities,
            resources,
            areas: graph.areas.iter().zip(&graph.structure.outsides).map(area).collect(),
            passes: graph.pass_ids().map(|id| writer.pass(id)).collect(),
            orders: graph
                .structure
                .orders
                .iter()
                .map(|pair| pair.map(|id| writer.names.pass(id).into()))
                .collect(),
            ..Self::new(name)
        }
    }

    /// The same frame with the GPU time of these passes. They are matched by name, so they may be
    /// of an earlier frame; those of passes that this one lacks are left out.
    pub fn with_timings(mut self, timings: &[PassTiming]) -> Self {
        let timed: std::collections::HashSet<&str> =
            timings.iter().map(|timing| &*timing.name).collect();
        // Capturing has numbered the names that repeat.
        let declared_names = self.passes.iter().map(|pass| match pass.name.rsplit_once('#') {
            Some((name, number))
                if !timed.contains(&*pass.name) && number.parse::<u32>().is_ok() =>
            {
                name
            }
            _ => &pass.name,
        });
        let matched = crate::timing::by_pass(timings, &Vec::from_iter(declared_names));
        for (pass, timing) in self.passes.iter_mut().zip(matched) {
            if let Some(&PassTiming { queue, start_ns, end_ns, .. }) = timing {
                pass.gpu = Some(FileTiming { queue, start_ns, end_ns: end_ns.max(start_ns) });
            }
        }
        self
    }
}

/// `value`, unless it is what a file means by leaving it out.
fn unless<T: PartialEq>(usual: T, value: T) -> Option<T> {
    (value != usual).then_some(value)
}

/// `[first, count]`, or all.
type Run<T> = Option<[T; 2]>;

/// The `mips`, `layers` and `bytes` of a part.
fn ranges(object: &Resource, span: Span) -> (Run<u32>, Run<u32>, Run<u64>) {
    match span.within(object, Aspects::empty()) {
        Part::Bytes(bytes) => {
            (None, None, unless([0, object.size], [bytes.start, bytes.end - bytes.start]))
        }
        Part::Texels { mips, layers, .. } => (
            unless([0, object.mips], [mips.start, mips.end - mips.start]),
            unless([0, object.layers], [layers.start, layers.end - layers.start]),
            None,
        ),
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    names: UniqueNames<'a>,
    outputs: Vec<bool>,
}

impl Writer<'_> {
    /// The name of the pass of this number. A limit past the last pass limits nothing.
    fn limit(&self, limit: OptionalPass) -> Option<String> {
        let pass = limit.get().filter(|pass| pass.index() < self.graph.passes().len())?;
        Some(self.names.pass(pass).into())
    }

    fn resource(&self, id: ResourceId) -> FileResource {
        let object = self.graph.resource(id);
        let Traits { concurrent, never_alias, gated, optional, host_visible, lazy } = object.traits;
        let (is_image, exists) = (object.is_image(), object.pre_exists());
        FileResource {
            name: self.names.resource(id).into(),
            kind: if is_image { ResourceKind::Image } else { ResourceKind::Buffer },
            size: (!is_image).then_some(object.size),
            format: is_image.then_some(object.format),
            extent: is_image.then_some(object.extent),
            dimensions: match object.shape {
                Shape::Image1d => Some(1),
                Shape::Image3d => Some(3),
                Shape::Buffer | Shape::Image2d => None,
            },
            mips: unless(1, object.mips),
            layers: unless(1, object.layers),
            samples: unless(1, object.samples),
            life: match object.life {
                Life::Transient => FileLife::Transient,
                Life::Exported => FileLife::Exported,
                Life::Imported if self.outputs[id.index()] => FileLife::Output,
                Life::Imported => FileLife::Imported,
                Life::Tracked => FileLife::Tracked,
                Life::Streamed => FileLife::Streamed,
            },
            image_usage: Some(object.image_usage)
                .filter(|usage| !usage.is_empty() || (exists && is_image)),
            image_flags: Some(object.image_flags)
                .filter(|flags| !flags.is_empty() || (exists && is_image)),
            buffer_usage: Some(object.buffer_usage)
                .filter(|usage| !usage.is_empty() || (exists && !is_image)),
            extension: object.extension,
            concurrent: (concurrent || exists).then_some(concurrent),
            never_alias,
            gated,
            optional,
            host_visible,
            lazy,
            cullable: None,
            previous_of: self.graph.newer_than(id).map(|newer| self.names.resource(newer).into()),
            enters: matches!(object.life, Life::Tracked | Life::Streamed).then(Vec::new),
            exits: Vec::new(),
            memory: self.plan.resources[id.index()].needs.map(Into::into),
        }
    }

    fn state(&self, &Boundary { span, state, resource, closed_from }: &Boundary) -> FileState {
        let (mips, layers, bytes) = ranges(self.graph.resource(resource), span);
        FileState {
            mips,
            layers,
            bytes,
            layout: state.layout,
            stages: state.scope.stages,
            access: state.scope.access,
            queue: state.queue,
            also_read_on: Queue::ALL
                .into_iter()
                .filter(|&queue| state.also_read_on.contains(queue))
                .collect(),
            foreign_family: unless(State::NO_FAMILY, state.foreign_family),
            discarded: !state.valid,
            closed_from: self.limit(closed_from),
        }
    }

    fn pass(&self, id: PassId) -> FilePass {
        let Pass {
            area,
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
        } = self.graph.passes()[id.index()];
        FilePass {
            name: self.names.pass(id).into(),
            kind: Some(kind),
            queue,
            side_effects,
            adaptable,
            multiview,
            never_merge,
            whole_mips,
            if_undefined,
            contents,
            extended,
            area: (area as usize).checked_sub(1),
            color_gaps: self.graph.passes()[id.index()].skipped_colors().collect(),
            expected_ns: self.plan.expected_ns(id),
            gpu: None,
            uses: self.graph.uses_of(id).map(|index| self.used(UseId(index as u32))).collect(),
        }
    }

    fn used(&self, id: UseId) -> FileUse {
        let (declared, filled) = (&self.graph.uses()[id.index()], &self.plan.uses[id.index()]);
        let Use { role, effect, .. } = *declared;
        let object = self.graph.resource(declared.resource);
        let (mips, layers, bytes) = ranges(object, declared.subresources());
        let slices = declared.slices_of(object).map(|slices| [slices.start, slices.len() as u32]);
        let swizzle = declared.components().swizzle();
        let kind = UseKind::of(role, effect);
        let names_stage = role.row(effect).is_some_and(Row::has_choice_of_stages);
        let raw = |RawAccess { enters, leaves, enters_in, leaves_in }| FileRaw {
            stages: enters.stages,
            access: enters.access,
            layout: enters_in,
            last_stages: unless(enters.stages, leaves.stages),
            last_access: unless(enters.access, leaves.access),
            last_layout: unless(enters_in, leaves_in),
        };
        FileUse {
            resource: self.names.resource(declared.resource).into(),
            kind,
            effect: unless(kind.effect, effect),
            stage: (names_stage || !declared.stages.is_empty()).then_some(filled.scope.stages),
            mips,
            layers: slices.or(layers),
            bytes,
            swizzle: swizzle.map(|channels| channels.into_iter().map(Channel::letter).collect()),
            plane: declared.components().plane(),
            texel_size: declared.texel_size(),
            area: declared.area_index(),
            aspects: declared.aspects,
            view: declared.view_kind,
            view_format: (declared.view_format != PackedViewFormat::OWN)
                .then_some(filled.view_format),
            clear: self.graph.clear_value(id).map(|value| value.0.map(ClearNumber)),
            from: declared.resolve_source().map(|source| self.names.resource(source).into()),
            resolve_mode: declared.resolve_mode,
            raw: self.graph.raw_access(declared).copied().map(raw),
            maybe_undefined: declared.maybe_undefined,
            unordered: declared.unordered,
            pinned_before: self.limit(declared.pinned_before),
        }
    }
}
