//! Fills in each use's defaults, and checks it by itself.

use super::validate::in_bounds;
use crate::graph::{SRGB_TWIN, UNORM_TWIN};
use crate::plan::{Plan, UsePlan};
use crate::*;

pub(super) fn fill_in_uses(graph: &Graph, plan: &mut Plan) -> Result<(), GraphError> {
    let subjects: Vec<_> = graph.resources().iter().map(Subject::of).collect();
    let mut resolver = Resolver { graph, abilities: &plan.abilities, known: [[None; 3]; 2 * Role::Raw as usize] };
    plan.uses.reserve_exact(graph.uses().len());
    for pass in graph.pass_ids() {
        let (kind, declared) = (graph.passes()[pass.index()].kind, &graph.uses()[graph.uses_of(pass)]);
        let first = plan.uses.len();
        // Most uses name all of a resource, and are like one before them. The rest are mended below.
        let mut usual = graph.outside_of(pass) != Some(Outside::Kept);
        plan.uses.extend(declared.iter().map(|declared| {
            let subject = &subjects[declared.resource.index()];
            let known = resolver.recall(declared, kind, subject);
            usual &= known.is_some() & is_plain(declared, subject);
            let ((scope, layout), part) = (known.unwrap_or_default(), subject.whole.clone());
            let (needed_by, finds_nothing, local) = ([None; 2], false, false);
            UsePlan {
                part,
                scope,
                layout,
                view_format: subject.format,
                effect: declared.effect,
                needed_by,
                finds_nothing,
                local,
            }
        }));
        for (declared, filled) in declared.iter().zip(&mut plan.uses[first..]).take_while(|_| !usual) {
            resolver.mend(pass, declared, &subjects[declared.resource.index()], filled).map_err(|problem| {
                let part = declared.span.within(graph.resource(declared.resource), declared.aspects);
                graph.error(Some(pass), Some(declared.resource), Some(part), problem)
            })?;
        }
    }
    Ok(())
}

/// All about a resource that decides the stages, accesses and layout of its uses, and whether they are allowed.
#[derive(Clone, Copy, PartialEq)]
struct Nature([u8; 4]);

/// What every use of a resource looks up.
struct Subject {
    whole: Part,
    format: Format,
    has_one_aspect: bool,
    nature: Nature,
}

impl Subject {
    fn of(resource: &Resource) -> Self {
        let nature = Nature([resource.shape as u8, resource.format.class() as u8, attachable(resource).into(), 0]);
        Self { whole: Part::whole(resource), format: resource.format, has_one_aspect: resource.planes() == 1, nature }
    }
}

#[derive(Clone, Copy)]
struct Known {
    question: (Stages, PassKind, Nature),
    answer: (Scope, Layout),
}

/// Gives uses their scope and layout. A frame has few kinds of use, so it keeps the last answer for each.
struct Resolver<'a> {
    graph: &'a Graph,
    abilities: &'a Abilities,
    /// By role and whether the pass draws, and by effect. Raw accesses have no place.
    known: [[Option<Known>; 3]; 2 * Role::Raw as usize],
}

impl Resolver<'_> {
    #[inline]
    fn place(&mut self, declared: &Use, kind: PassKind) -> Option<&mut Option<Known>> {
        let by_effect = self.known.get_mut(2 * declared.role as usize + usize::from(kind == PassKind::Raster))?;
        Some(&mut by_effect[declared.effect as usize])
    }

    #[inline]
    fn recall(&mut self, declared: &Use, kind: PassKind, subject: &Subject) -> Option<(Scope, Layout)> {
        let known = self.place(declared, kind)?.as_ref()?;
        (known.question == (declared.stages, kind, subject.nature)).then_some(known.answer)
    }

    #[cold]
    fn mend(&mut self, pass: PassId, declared: &Use, subject: &Subject, filled: &mut UsePlan) -> Result<(), Problem> {
        let graph = self.graph;
        if filled.scope == Scope::NONE {
            (filled.scope, filled.layout) = self.work_out(declared, graph.passes()[pass.index()].kind, subject)?;
        }
        if !is_plain(declared, subject) {
            (filled.part, filled.view_format) = view(declared, graph.resource(declared.resource))?;
        }
        // Other passes write the pixels outside the area, or the other elements of an unordered write.
        let outside_kept = || graph.outside_of(pass) == Some(Outside::Kept);
        if filled.effect == Effect::Overwrite
            && if declared.role.is_attachment() { outside_kept() } else { declared.unordered }
        {
            filled.effect = Effect::Update;
        }
        Ok(())
    }

    fn work_out(&mut self, declared: &Use, kind: PassKind, subject: &Subject) -> Result<(Scope, Layout), Problem> {
        let (Use { role, effect, .. }, resource) = (*declared, self.graph.resource(declared.resource));
        check_role(role, effect, kind, resource)?;
        if declared.stages == Stages::CLEAR && resource.format.class() == FormatClass::Compressed {
            return Err(Problem::BadTransfer { why: "a compressed image can't be cleared; copy into it" });
        }
        if role == Role::Raw {
            return raw_access(self.graph, declared, resource, kind);
        }
        let stages = match declared.stages.is_empty() {
            true => role.default_stages(effect, kind),
            false if role.possible_stages(effect).contains(declared.stages) => declared.stages,
            false => return Err(Problem::WrongStage { role, stages: declared.stages }),
        };
        if stages.is_empty() {
            return Err(Problem::NoStage { role });
        }
        let answer = (Scope::new(stages, role.accesses(effect)), layout(role, effect, resource, self.abilities));
        if let Some(place) = self.place(declared, kind) {
            *place = Some(Known { question: (declared.stages, kind, subject.nature), answer });
        }
        Ok(answer)
    }
}

/// Whether a use names all of its resource, as it is.
#[inline]
fn is_plain(declared: &Use, subject: &Subject) -> bool {
    let Use { span, aspects, view_kind, view_format, unordered, .. } = *declared;
    (span == Span::WHOLE && view_format == Format::UNDEFINED)
        && (aspects.is_empty() & (view_kind == ViewKind::Plain) & !unordered & subject.has_one_aspect)
}

/// The part that a use sees, and in which format.
fn view(declared: &Use, resource: &Resource) -> Result<(Part, Format), Problem> {
    let seen_by_shader = matches!(declared.role, Role::Sampled | Role::PixelRead | Role::Storage);
    let aspects = match declared.aspects.is_empty() && seen_by_shader {
        true => Aspects::from_bits_retain(1 << resource.format.aspects().bits().trailing_zeros()),
        false => declared.aspects,
    };
    let part = declared.span.within(resource, aspects);
    in_bounds(resource, &part)?;
    if seen_by_shader && aspects.bits().count_ones() > 1 {
        return Err(Problem::BadView { why: "a shader sees one aspect at a time; use depth and stencil apart" });
    }
    let format = view_format(declared, resource, &part)?;
    Ok((part, format))
}

fn check_role(role: Role, effect: Effect, kind: PassKind, resource: &Resource) -> Result<(), Problem> {
    use FormatClass::{Compressed, Float, Sint, Uint};
    let draws = role.is_attachment() || role == Role::PixelRead;
    let outside_rendering = matches!(role, Role::Transfer | Role::BuildInput | Role::BuildScratch | Role::ShaderTable)
        || (role == Role::Structure && effect != Effect::Read);
    match kind {
        PassKind::Raster if outside_rendering => return Err(Problem::WrongPassKind { role, kind: "a raster" }),
        PassKind::Raster => {}
        _ if draws => return Err(Problem::WrongPassKind { role, kind: "anything but a raster" }),
        _ => {}
    }
    if effect == Effect::Read && matches!(role, Role::Color | Role::Resolve | Role::BuildScratch) {
        return Err(Problem::WrongEffect { role, can_only: "write" });
    }
    if effect != Effect::Read && role != Role::Raw && role.accesses(effect).writes().is_empty() {
        return Err(Problem::WrongEffect { role, can_only: "read" });
    }
    if !resource.is_image() {
        let serves = role.buffer_usage(effect).is_some();
        return if serves { Ok(()) } else { Err(Problem::WrongShape { role, needs: "an image" }) };
    }
    if role.image_usage(effect).is_none() {
        return Err(Problem::WrongShape { role, needs: "a buffer" });
    }
    if draws && resource.shape == Shape::Image3d {
        return Err(Problem::WrongShape {
            role,
            needs: "an image that is not 3D; write a volume as storage, or use an array",
        });
    }
    let class = resource.format.class();
    let serves = match role {
        Role::Color => matches!(class, Float | Uint | Sint),
        Role::Depth => resource.aspects() != Aspects::COLOR,
        Role::Storage => matches!(class, Float | Uint | Sint),
        Role::Resolve => class != Compressed,
        _ => true,
    };
    if serves { Ok(()) } else { Err(Problem::FormatCannotServe { format: resource.format, role }) }
}

#[inline]
fn view_format(declared: &Use, resource: &Resource, part: &Part) -> Result<Format, Problem> {
    let own = resource.format;
    if declared.view_kind != ViewKind::Plain {
        let square = resource.shape == Shape::Image2d && resource.extent.width == resource.extent.height;
        let cube = square && resource.samples == 1 && part.mips_and_layers().1.len().is_multiple_of(6);
        if declared.view_kind == ViewKind::Cube && (!cube || declared.role.is_attachment()) {
            let why = "a cube view is for shaders, and needs square layers in a multiple of six";
            return Err(Problem::BadView { why });
        }
        if resource.shape == Shape::Image3d {
            return Err(Problem::BadView { why: "a 3D image has no array view" });
        }
    }
    let twin = |from: &str, to: &str| {
        let name = own.to_string();
        let found = Format::from_name(&name.replace(from, to)).filter(|_| name.contains(from) || name.contains(to));
        found.ok_or(Problem::BadView { why: "its format has no sRGB and UNORM pair" })
    };
    let wanted = match declared.view_format {
        Format::UNDEFINED => return Ok(own),
        SRGB_TWIN => twin("_UNORM", "_SRGB")?,
        UNORM_TWIN => twin("_SRGB", "_UNORM")?,
        other => other,
    };
    if own.has_texels_of(wanted) {
        return Ok(wanted);
    }
    Err(Problem::BadView { why: "a view's format must be a colour format with texels of the same size" })
}

fn raw_access(graph: &Graph, declared: &Use, resource: &Resource, kind: PassKind) -> Result<(Scope, Layout), Problem> {
    let Some(raw) = graph.structure.raw.get(declared.link as usize) else {
        return Err(Problem::NoStage { role: Role::Raw });
    };
    let unusable = |layout| resource.is_image() && matches!(layout, Layout::UNDEFINED | Layout::PREINITIALIZED);
    let why = if raw.enters.stages.is_empty() || raw.leaves.stages.is_empty() {
        return Err(Problem::NoStage { role: Role::Raw });
    } else if (raw.enters.stages | raw.leaves.stages).contains(Stages::HOST) {
        return Err(Problem::WrongStage { role: Role::Raw, stages: Stages::HOST });
    } else if unusable(raw.enters_in) || unusable(raw.leaves_in) {
        "a pass can't use an image in the UNDEFINED or PREINITIALIZED layout"
    } else if !raw.enters.is_possible() || !raw.leaves.is_possible() {
        "it has an access that none of its stages can make"
    } else if declared.effect == Effect::Read && !(raw.enters.access | raw.leaves.access).writes().is_empty() {
        "it is declared as a read, but its accesses include a write"
    } else if kind != PassKind::Foreign && (raw.enters, raw.enters_in) != (raw.leaves, raw.leaves_in) {
        "only a foreign pass can leave a resource in another state than it found it in"
    } else {
        return Ok((raw.enters, if resource.is_image() { raw.enters_in } else { Layout::UNDEFINED }));
    };
    Err(Problem::BadState { why })
}

/// Whether the image can have a depth attachment's usage.
fn attachable(resource: &Resource) -> bool {
    !resource.pre_exists() || resource.image_usage.contains(ImageUsage::DEPTH_STENCIL_ATTACHMENT)
}

pub(crate) fn layout(role: Role, effect: Effect, resource: &Resource, abilities: &Abilities) -> Layout {
    let depth = resource.aspects() != Aspects::COLOR;
    match (role, effect) {
        _ if !resource.is_image() => Layout::UNDEFINED,
        _ if abilities.unified_layouts => Layout::GENERAL,
        (Role::Depth, Effect::Read) => Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        (Role::Depth | Role::Resolve, _) if depth => Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        (Role::Color | Role::Resolve, _) => Layout::COLOR_ATTACHMENT_OPTIMAL,
        // One layout serves both sampling and testing, so that neither waits for the other.
        (Role::Sampled | Role::PixelRead, _) if depth && attachable(resource) => {
            Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        }
        (Role::Sampled | Role::PixelRead, _) => Layout::SHADER_READ_ONLY_OPTIMAL,
        (Role::Transfer, Effect::Read) => Layout::TRANSFER_SRC_OPTIMAL,
        (Role::Transfer, _) => Layout::TRANSFER_DST_OPTIMAL,
        _ => Layout::GENERAL,
    }
}
