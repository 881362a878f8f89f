//! From a frame file to a [`Graph`].

use foldhash::{HashMap, HashMapExt};

use super::*;
use crate::graph::{Boundary, Cullable, OptionalPass, Pair};
use crate::text::Quoted;
use crate::*;

impl FrameFile {
    /// Declares the frame. [`compile`](crate::compile()) finds the mistakes that an engine could
    /// make too.
    ///
    /// # Errors
    /// If a name is unknown or taken twice, a description is impossible, or fields don't go
    /// together.
    pub fn graph(&self) -> Result<Graph, FileError> {
        settings::check_abilities(&self.abilities)?;
        let mut reader = Reader {
            graph: self.roomy_graph(),
            resources: Numbers::of(
                "resource",
                "resources",
                self.resources.iter().map(|resource| &*resource.name),
            )?,
            passes: Numbers::of("pass", "passes", self.passes.iter().map(|pass| &*pass.name))?,
            areas: Vec::new(),
        };
        for (number, resource) in self.resources.iter().enumerate() {
            reader.add_resource(resource).map_err(|cause| self.error_in_resource(number, cause))?;
        }
        let histories = reader.graph.histories().map_err(|(id, problem)| {
            self.error_in_resource(id.index(), format!("`previous_of`: {problem}"))
        })?;
        let mut sets = HashMap::new();
        for (resource, described) in reader.graph.resource_ids().zip(&self.resources) {
            if let Some(label) = &described.cullable {
                let set = *sets.entry(label).or_insert(resource);
                reader.graph.structure.cullable.push(Cullable { resource, set });
            }
        }
        for &FileArea { origin, size, outside } in &self.areas {
            reader.areas.push(reader.graph.area(Rect { origin, size }, outside));
        }
        for (number, pass) in self.passes.iter().enumerate() {
            reader.add_pass(pass).map_err(|(used, cause)| {
                let used = used.map_or(String::new(), |index| format!(".uses[{index}]"));
                FileError::new(
                    format!("passes[{number}]{used} (pass {})", Quoted(&pass.name)),
                    cause,
                )
            })?;
        }
        for (number, [first, then]) in self.orders.iter().enumerate() {
            let find = |name| {
                reader
                    .passes
                    .find(name)
                    .map_err(|cause| FileError::new(format!("orders[{number}]"), cause))
            };
            reader.graph.structure.orders.push([PassId(find(first)?), PassId(find(then)?)]);
        }
        infer::complete_imports(&mut reader.graph, &self.resources, &histories, &self.abilities);
        Ok(reader.graph)
    }

    /// An empty graph that need not grow for this frame.
    fn roomy_graph(&self) -> Graph {
        let mut graph = Graph::new();
        let uses = self.passes.iter().map(|pass| pass.uses.len()).sum();
        graph.reserve(self.resources.len(), self.passes.len(), uses);
        graph
    }

    fn error_in_resource(&self, number: usize, cause: String) -> FileError {
        let name = Quoted(&self.resources[number].name);
        FileError::new(format!("resources[{number}] ({name})"), cause)
    }
}

/// The number of each pass or of each resource, by name.
struct Numbers<'f> {
    noun: &'static str,
    by_name: HashMap<&'f str, u32>,
}

impl<'f> Numbers<'f> {
    fn of(
        noun: &'static str,
        list: &str,
        names: impl ExactSizeIterator<Item = &'f str>,
    ) -> Result<Self, FileError> {
        let mut by_name = HashMap::with_capacity(names.len());
        for (name, number) in names.zip(0..) {
            if let Some(first) = by_name.insert(name, number) {
                let cause = format!(
                    "duplicate {noun} name {}, which {list}[{first}] has too; rename one",
                    Quoted(name)
                );
                return Err(FileError::new(format!("{list}[{number}]"), cause));
            }
        }
        Ok(Self { noun, by_name })
    }

    #[inline]
    fn find(&self, name: &str) -> Result<u32, String> {
        self.by_name.get(name).copied().ok_or_else(|| self.unknown(name))
    }

    #[cold]
    fn unknown(&self, name: &str) -> String {
        let mut known: Vec<_> = self.by_name.keys().collect();
        known.sort_unstable();
        format!("unknown {} {}{}", self.noun, Quoted(name), suggestion(name, known))
    }

    #[inline]
    fn find_pass(&self, name: Option<&str>) -> Result<OptionalPass, String> {
        let number = name.map(|name| self.find(name)).transpose()?;
        Ok(OptionalPass::new(number.map(PassId)))
    }
}

struct Reader<'f> {
    graph: Graph,
    resources: Numbers<'f>,
    passes: Numbers<'f>,
    areas: Vec<AreaHandle>,
}

impl Reader<'_> {
    fn add_resource(&mut self, described: &FileResource) -> Result<(), String> {
        let object = described.object()?;
        object.check().map_err(|problem| problem.to_string())?;
        described.memory.map_or(Ok(()), |memory| settings::check_needs(memory.into()))?;
        let resource = self.graph.add(&described.name, object).resource;
        if let Some(name) = &described.previous_of {
            let of = self.resources.find(name).map_err(|why| format!("`previous_of`: {why}"))?;
            self.graph.structure.pairs.push(Pair { previous: resource, of: ResourceId(of) });
        }
        let boundary = |state: &FileState| {
            let span = span_of(&object, state.mips, state.layers, state.bytes)?;
            let closed_from = self.passes.find_pass(state.closed_from.as_deref())?;
            Ok::<_, String>(Boundary { span, state: state.state(), resource, closed_from })
        };
        for entry in described.enters.iter().flatten() {
            refuse([("closed_from", entry.closed_from.is_some())], "an entry state")?;
            self.graph.structure.entries.push(boundary(entry)?);
        }
        for exit in &described.exits {
            self.graph.structure.exits.push(boundary(exit)?);
        }
        Ok(())
    }

    /// An error comes with the index of the use at fault.
    fn add_pass(&mut self, pass: &FilePass) -> Result<(), (Option<usize>, String)> {
        let kind =
            pass.kind.map_or_else(|| pass.infer_kind(), Ok).map_err(|cause| (None, cause))?;
        if pass.gpu.is_some_and(|time| time.end_ns < time.start_ns) {
            return Err((None, "`gpu.end_ns` lies before `gpu.start_ns`".into()));
        }
        let area = match pass.area {
            Some(index) => Some(find_area(&self.areas, index).map_err(|why| (None, why))?),
            None if kind == PassKind::Raster && !pass.has_attachments() => {
                Some(self.graph.area(Extent::new(1, 1).into(), Outside::Dead))
            }
            None => None,
        };
        let mut declaration = self.graph.pass(&pass.name, kind);
        let own = declaration.settings();
        own.queue = pass.queue;
        own.side_effects = pass.side_effects;
        own.adaptable = pass.adaptable;
        own.multiview = pass.multiview;
        own.never_merge = pass.never_merge;
        own.whole_mips = pass.whole_mips;
        own.if_undefined = pass.if_undefined;
        own.contents = pass.contents;
        own.extended = pass.extended;
        if let Some(area) = area {
            declaration.within(area);
        }
        let fills = pass.only_fills();
        for (index, used) in pass.uses.iter().enumerate() {
            let area = used.area.map(|number| find_area(&self.areas, number)).transpose();
            area.and_then(|area| {
                add_use(&mut declaration, used, area, fills, &self.resources, &self.passes)
            })
            .map_err(|why| (Some(index), why))?;
        }
        declaration.settings().color_gaps = pass.gap_bits().map_err(|why| (None, why))?;
        Ok(())
    }
}

fn find_area(areas: &[AreaHandle], index: usize) -> Result<AreaHandle, String> {
    areas.get(index).copied().ok_or_else(|| format!("`areas` has no index {index}"))
}

impl FilePass {
    fn gap_bits(&self) -> Result<u8, String> {
        let colors = self.uses.iter().filter(|used| used.kind.role == Role::Color).count();
        let locations = (colors + self.color_gaps.len()).min(limits::COLOR_ATTACHMENTS) as u32;
        let mut bits = 0;
        for &location in &self.color_gaps {
            if location >= locations || bits >> location & 1 == 1 {
                return Err(format!(
                    "`color_gaps` must name locations below {locations}, once each"
                ));
            }
            bits |= 1 << location;
        }
        Ok(bits)
    }
}

impl FileUse {
    fn components(&self) -> Result<Components, String> {
        let plain = Components::PLAIN;
        let components = self.plane.map_or(plain, |plane| plain.with_plane(plane));
        let Some(letters) = &self.swizzle else { return Ok(components) };
        let channels: Option<Vec<_>> = letters.chars().map(Channel::from_letter).collect();
        match channels.and_then(|channels| channels.try_into().ok()) {
            Some(channels) => Ok(components.swizzled(channels)),
            None => Err("`swizzle` is four of r, g, b, a, 0 and 1, such as \"rrr1\"".into()),
        }
    }
}

fn add_use(
    pass: &mut PassDeclaration<'_>,
    used: &FileUse,
    area: Option<AreaHandle>,
    fills: bool,
    resources: &Numbers<'_>,
    passes: &Numbers<'_>,
) -> Result<(), String> {
    let whole = pass.graph().handle(ResourceId(resources.find(&used.resource)?));
    let object = pass.graph().resource(whole.resource);
    let handle = Handle {
        span: span_of(object, used.mips, used.layers, used.bytes)?,
        pinned_before: passes.find_pass(used.pinned_before.as_deref())?,
        view_format: PackedViewFormat::new(
            used.view_format.map_or(ViewFormat::Own, ViewFormat::Other),
        ),
        aspects: used.aspects,
        view_kind: used.view,
        components: used.components()?,
        maybe_undefined: used.maybe_undefined,
        ..whole
    };
    let mut access = used.access();
    let (role, overwrites) = (access.role, access.effect == Effect::Overwrite);
    if role == Role::Transfer
        && overwrites
        && fills
        && area.is_none()
        && object.is_image()
        && access.stages.is_empty()
    {
        access.stages = Stages::CLEAR;
    }
    let apart =
        matches!(role, Role::Resolve | Role::Raw | Role::ShadingRate) || used.clear.is_some();
    let misplaced = [
        ("from", used.from.is_some() && role != Role::Resolve),
        ("resolve_mode", used.resolve_mode != ResolveMode::Usual && role != Role::Resolve),
        ("raw", used.raw.is_some() && role != Role::Raw),
        (
            "clear",
            used.clear.is_some() && !(matches!(role, Role::Color | Role::Depth) && overwrites),
        ),
        ("stage", apart && !access.stages.is_empty()),
        ("unordered", apart && used.unordered),
        ("effect", role == Role::Resolve && !overwrites),
        ("effect", role == Role::ShadingRate && access.effect != Effect::Read),
        ("swizzle", used.swizzle.is_some() && !object.is_image()),
        ("plane", used.plane.is_some() && !object.is_image()),
        ("texel_size", used.texel_size.is_some() && role != Role::ShadingRate),
        ("area", area.is_some() && (role != Role::Transfer || !object.is_image())),
    ];
    refuse(misplaced, format_args!("this `{}` use", role.word(access.effect)))?;

    let clear = used.clear.map(|channels| Image(handle).clear(channels.map(|channel| channel.0)));
    match (role, clear) {
        (Role::Color, Some(attachment)) => pass.color(attachment),
        (_, Some(attachment)) => pass.depth(attachment),
        (Role::Resolve, _) => {
            let source = used
                .from
                .as_ref()
                .ok_or("a `resolve_write` needs `from`, the name of its multisampled source")?;
            let source = pass.graph().handle(ResourceId(resources.find(source)?));
            pass.resolve(Image(source), Image(handle), used.resolve_mode)
        }
        (Role::Raw, _) => {
            let raw =
                used.raw.ok_or("a raw use needs `raw`, with its stages, accesses and layout")?;
            pass.uses_raw(handle, access.effect, raw.access())
        }
        (Role::ShadingRate, _) => {
            let size = used.texel_size.ok_or("a `shading_rate` needs `texel_size`, in pixels")?;
            pass.shading_rate(Image(handle), size)
        }
        _ => match area {
            Some(area) => pass.transfers_within(Image(handle), access, area),
            None => pass.uses(handle, access),
        },
    };
    Ok(())
}

/// Names the first of these fields that is given although `holder` has no use for it.
#[inline(always)]
fn refuse<const N: usize>(
    given: [(&str, bool); N],
    holder: impl std::fmt::Display,
) -> Result<(), String> {
    for (field, is_given) in &given {
        if *is_given {
            return Err(misplaced(field, &holder));
        }
    }
    Ok(())
}

#[cold]
fn misplaced(field: &str, holder: &dyn std::fmt::Display) -> String {
    format!("`{field}` does not apply to {holder}")
}

#[inline(always)]
fn span_of(
    object: &Resource,
    mips: Option<[u32; 2]>,
    layers: Option<[u32; 2]>,
    bytes: Option<[u64; 2]>,
) -> Result<Span, String> {
    // A count of all ones would mean "the rest"; one less is out of bounds, as it should be.
    if !object.is_image() {
        refuse([("mips", mips.is_some()), ("layers", layers.is_some())], "a buffer")?;
        return Ok(bytes
            .map_or(Span::WHOLE, |[first, count]| Span { first, count: count.min(u64::MAX - 1) }));
    }
    refuse([("bytes", bytes.is_some())], "an image")?;
    let span = mips.map_or(Span::WHOLE, |[first, count]| {
        Span::WHOLE.with_mips(first, count.min(u32::MAX - 1))
    });
    Ok(layers.map_or(span, |[first, count]| span.with_layers(first, count.min(u32::MAX - 1))))
}

impl FileResource {
    fn object(&self) -> Result<Resource, String> {
        let mut object = match self.kind {
            ResourceKind::Image => self.image()?,
            ResourceKind::Buffer => {
                let several = |count: Option<u32>| count.is_some_and(|count| count != 1);
                let of_images = [
                    ("format", self.format.is_some()),
                    ("extent", self.extent.is_some()),
                    ("dimensions", self.dimensions.is_some()),
                    ("mips", several(self.mips)),
                    ("layers", several(self.layers)),
                    ("samples", several(self.samples)),
                    ("extension", self.extension != 0),
                ];
                refuse(of_images, "a buffer")?;
                Resource::buffer(self.size.ok_or("a buffer needs a `size`, in bytes")?)
            }
        };
        object.life = match self.life {
            FileLife::Transient if self.exits.is_empty() => Life::Transient,
            FileLife::Transient | FileLife::Exported => Life::Exported,
            FileLife::Imported | FileLife::Output => Life::Imported,
            FileLife::Tracked => Life::Tracked,
            FileLife::Streamed => Life::Streamed,
        };
        let Self { concurrent, never_alias, gated, optional, host_visible, lazy, .. } = *self;
        Ok(Resource {
            image_usage: self.image_usage.unwrap_or_default(),
            image_flags: self.image_flags.unwrap_or_default(),
            buffer_usage: self.buffer_usage.unwrap_or_default(),
            traits: Traits {
                concurrent: concurrent == Some(true),
                never_alias,
                gated,
                optional,
                host_visible,
                lazy,
            },
            ..object
        })
    }

    fn image(&self) -> Result<Resource, String> {
        refuse([("size", self.size.is_some())], "an image, which has an `extent`")?;
        let format = self.format.ok_or("an image needs a `format`")?;
        let plain = Resource::image(format, self.extent.ok_or("an image needs an `extent`")?);
        let shape = match self.dimensions {
            None => plain.shape,
            Some(1) => Shape::Image1d,
            Some(2) => Shape::Image2d,
            Some(3) => Shape::Image3d,
            Some(_) => return Err("`dimensions` is 1, 2 or 3".into()),
        };
        let [mips, layers, samples] =
            [self.mips, self.layers, self.samples].map(|count| count.unwrap_or(1));
        Ok(Resource { shape, mips, layers, samples, extension: self.extension, ..plain })
    }
}

impl FileState {
    fn state(&self) -> State {
        let mut state =
            State::new(Scope::new(self.stages, self.access), self.layout).on(self.queue);
        state.foreign_family = self.foreign_family.unwrap_or(State::NO_FAMILY);
        state.also_read_on = self.also_read_on.iter().copied().collect();
        state.valid = !self.discarded;
        state
    }
}

impl FileRaw {
    fn access(self) -> RawAccess {
        RawAccess {
            enters: Scope::new(self.stages, self.access),
            leaves: Scope::new(
                self.last_stages.unwrap_or(self.stages),
                self.last_access.unwrap_or(self.access),
            ),
            enters_in: self.layout,
            leaves_in: self.last_layout.unwrap_or(self.layout),
        }
    }
}
