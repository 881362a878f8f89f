//! Checks that each raster pass's attachments fit together.

use smallvec::SmallVec;

use super::{Resolved, Uses, at_most, scope_reads};
use crate::compile::Input;
use crate::{
    Aspects, Effect, Extent, GraphError, PassId, PassKind, Problem, ResolveMode, Role, UseId,
};

/// What all attachments of a pass have in common.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Target {
    /// Zero if there are none.
    pub extent: Extent,
    pub layers: u32,
    pub samples: u32,
}

impl Target {
    #[inline]
    fn narrowed_by(self, other: Self) -> Self {
        let width = self.extent.width.min(other.extent.width);
        let height = self.extent.height.min(other.extent.height);
        let samples = self.samples.max(other.samples);
        Self { extent: Extent::new(width, height), layers: self.layers, samples }
    }
}

impl Resolved {
    /// Whether the two see the same subresources through the same format, in whichever aspects.
    #[inline]
    pub fn is_same_attachment(&self, other: &Self) -> bool {
        self.resource == other.resource
            && self.part.mips_and_layers() == other.part.mips_and_layers()
            && self.view_format == other.view_format
            && self.slices == other.slices
    }

    /// Whether it is a colour or depth attachment, as the target of a resolve is not.
    #[inline]
    pub fn is_drawn_to(&self) -> bool {
        matches!(self.role, Role::Color | Role::Depth)
    }
}

impl Uses<'_> {
    /// The attachments that a resolve reads: one, or two where depth and stencil are apart. The nth
    /// resolve from a colour image takes the nth attachment in that image.
    pub fn sources_of(&self, pass: PassId, resolve: UseId) -> SmallVec<[UseId; 2]> {
        let source_of = |id: UseId| self.graph.uses()[id].resolve_source();
        let source = source_of(resolve);
        let nth = self.of(pass).filter(|&(id, _)| id < resolve && source_of(id) == source).count();
        let attached =
            self.of(pass).filter(|(_, used)| used.is_drawn_to() && Some(used.resource) == source);
        let mut sources = SmallVec::new();
        for (position, (id, used)) in attached.enumerate() {
            if nth == if used.role == Role::Depth { 0 } else { position } {
                sources.push(id);
            }
        }
        sources
    }

    #[inline]
    pub(super) fn shape_of(&self, used: &Resolved) -> Target {
        let resource = self.graph.resource(used.resource);
        let (mips, layers) = used.part.mips_and_layers();
        Target {
            extent: Extent { depth: 1, ..resource.extent.mip(mips.start) },
            layers: layers.len().max(used.slices.len()) as u32,
            samples: resource.samples,
        }
    }
}

/// Gives each pass's target.
pub(super) fn check<'a>(input: Input<'a>, uses: &Uses<'_>) -> Result<&'a [Target], GraphError> {
    let graph = input.graph;
    let targets = input.scratch.filled(graph.passes().len(), Target::default());
    for (pass, declared) in graph.pass_ids().zip(graph.passes()) {
        if declared.kind != PassKind::Raster && declared.has_unusual_scope() {
            let why = "only a raster pass has a rendering scope to split, to extend or to fill \
                       from secondary command buffers; declare other work as several passes";
            return Err(graph.error(Some(pass), None, None, Problem::BadAttachment { why }));
        }
        if declared.kind != PassKind::Raster && declared.color_gaps != 0 {
            let why = "only a raster pass has colour attachments to skip";
            return Err(graph.error(Some(pass), None, None, Problem::BadAttachment { why }));
        }
    }
    for (pass, declared) in PassId::all().zip(graph.passes()) {
        if declared.kind != PassKind::Raster {
            continue;
        }
        let mut common: Option<Target> = None;
        let mut colors = declared.color_gaps.count_ones();
        for (_, used) in uses.of(pass).filter(|(_, used)| used.role.is_attachment()) {
            let shape = uses.shape_of(used);
            common = Some(common.map_or(shape, |common| common.narrowed_by(shape)));
            colors += u32::from(used.role == Role::Color);
        }
        at_most("colour attachments", colors.into(), input.abilities.color_attachments() as u64)
            .map_err(|problem| graph.error(Some(pass), None, None, problem))?;
        if common.is_none() && graph.outside_of(pass).is_none() {
            let why = "a raster pass needs an attachment or a render area";
            return Err(graph.error(Some(pass), None, None, Problem::BadAttachment { why }));
        }
        let target = common.unwrap_or(Target { extent: Extent::default(), layers: 1, samples: 1 });
        targets[pass] = target;
        for (id, used) in uses.of(pass) {
            let checked = match used.role {
                Role::Feedback => scope_reads::check_feedback(uses, pass, used),
                Role::ShadingRate | Role::DensityMap => {
                    scope_reads::check_fragment_map(uses, pass, target, id)
                }
                role if role.is_attachment() => check_attachment(uses, pass, target, used),
                _ => continue,
            };
            checked.map_err(|problem| {
                graph.error(Some(pass), Some(used.resource), Some(used.part.clone()), problem)
            })?;
        }
    }
    Ok(targets)
}

fn check_attachment(
    uses: &Uses<'_>,
    pass: PassId,
    target: Target,
    used: &Resolved,
) -> Result<(), Problem> {
    let graph = uses.graph;
    let shape = uses.shape_of(used);
    let (mips, _) = used.part.mips_and_layers();
    let is_another_depth =
        |other: &Resolved| other.role == Role::Depth && !used.is_same_attachment(other);
    // Without an area, what lies beyond the smallest attachment would stay unwritten.
    let must_fill = || used.effect != Effect::Read && graph.outside_of(pass).is_none();
    let why = if mips.len() > 1 {
        "an attachment is one mip; pick one"
    } else if shape.layers != target.layers {
        "the attachments of a pass must have the same number of layers"
    } else if shape.layers > 32 && graph.passes()[pass].multiview {
        "multiview renders at most 32 layers"
    } else if shape.extent != target.extent && must_fill() {
        return Err(Problem::AttachmentSize { this: shape.extent, others: target.extent });
    } else if used.role == Role::Depth && uses.of(pass).any(|(_, other)| is_another_depth(other)) {
        "a pass has one depth and stencil attachment"
    } else if used.role == Role::Resolve {
        return check_resolve(uses, pass, target, used.id);
    } else if shape.samples != target.samples {
        "the attachments of a pass must have the same number of samples"
    } else {
        return Ok(());
    };
    Err(Problem::BadAttachment { why })
}

#[cold]
fn check_resolve(uses: &Uses<'_>, pass: PassId, target: Target, id: UseId) -> Result<(), Problem> {
    let (used, sources) = (&uses[id], uses.sources_of(pass, id));
    let attached: Aspects = sources.iter().map(|&source| uses[source].part.aspects()).collect();
    let is_usual = uses.graph.uses()[id].resolve_mode == ResolveMode::Usual;
    let why = if sources.is_empty() {
        "the source of a resolve must be an attachment of the same pass, and is resolved once"
    } else if uses.shape_of(used).samples > 1 || target.samples == 1 {
        "a resolve goes from several samples to one"
    } else if uses[sources[0]].view_format != used.view_format {
        "a resolve can't change the format"
    } else if !attached.contains(used.part.aspects()) {
        "the pass resolves an aspect that it does not attach"
    } else if !is_usual && used.part.aspects() != Aspects::DEPTH {
        "only depth alone resolves to its least or greatest sample"
    } else {
        return Ok(());
    };
    Err(Problem::BadAttachment { why })
}
