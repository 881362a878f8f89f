//! Checks the frame's size, its resources' descriptions, and their entry and exit states.

use crate::graph::Boundary;
use crate::*;

pub(super) fn check_resources(graph: &Graph) -> Result<(), GraphError> {
    let structure = graph.structure()?;
    let optional = graph.resources().iter().filter(|resource| resource.traits.optional).count();
    let gated = graph.resources().iter().filter(|resource| resource.traits.gated).count();
    for (what, found, limit) in [
        ("passes", graph.passes().len(), limits::PASSES),
        ("resources", graph.resources().len(), limits::RESOURCES),
        ("uses", graph.uses().len(), limits::USES),
        ("resources that wait for a semaphore", gated, limits::GATED_RESOURCES),
        ("swapchains", optional, limits::OPTIONAL_RESOURCES),
    ] {
        at_most(what, found as u64, limit as u64)
            .map_err(|problem| graph.error(None, None, None, problem))?;
    }
    let mut checked = None;
    for (resource, id) in graph.resources().iter().zip(graph.resource_ids()) {
        // Frames often declare one description many times in a row.
        if checked.replace(resource) != Some(resource) {
            resource.check().map_err(|problem| graph.error(None, Some(id), None, problem))?;
        }
    }
    for (boundaries, exits) in [(&structure.entries, false), (&structure.exits, true)] {
        for boundary in boundaries {
            let resource = graph.resource(boundary.resource);
            let complain = |problem| {
                graph.error(None, Some(boundary.resource), Some(boundary.part(graph)), problem)
            };
            if boundary.span != Span::WHOLE {
                in_bounds(resource, &boundary.part(graph)).map_err(complain)?;
            }
            check_state(resource, boundary, exits).map_err(complain)?;
        }
    }
    Ok(())
}

#[inline]
pub fn at_most(what: &'static str, found: u64, limit: u64) -> Result<(), Problem> {
    if found <= limit { Ok(()) } else { Err(Problem::OverLimit { what, found, limit }) }
}

#[inline]
pub(super) fn in_bounds(resource: &Resource, part: &Part) -> Result<(), Problem> {
    let whole = Part::whole(resource);
    if whole.contains(part) { Ok(()) } else { Err(Problem::OutOfBounds { whole }) }
}

impl Resource {
    /// Checks that the description makes sense on some device.
    ///
    /// # Errors
    /// Says what does not.
    pub fn check(&self) -> Result<(), Problem> {
        let Self { extent, shape, .. } = *self;
        let not_zero =
            |count: u64, what| if count == 0 { Err(Problem::ZeroSize { what }) } else { Ok(()) };
        not_zero(extent.width.into(), "width")?;
        not_zero(extent.height.into(), "height")?;
        not_zero(extent.depth.into(), "depth")?;
        not_zero(self.mips.into(), "number of mips")?;
        not_zero(self.layers.into(), "number of layers")?;
        not_zero(self.samples.into(), "number of samples")?;
        if self.format != Format::UNDEFINED {
            check_format(self.format)?;
        }
        let why = if self.is_image() && self.format == Format::UNDEFINED {
            "its format is UNDEFINED"
        } else if !self.view_formats.are_compatible() {
            "its view formats must be of its own format's compatibility class"
        } else if self.mips > 1 && self.mips > extent.full_mips() {
            "it has more mips than its extent allows"
        } else if !self.samples.is_power_of_two() || self.samples > 64 {
            "its number of samples must be a power of two, up to 64"
        } else if self.samples > 1 && (shape != Shape::Image2d || self.mips > 1) {
            "a multisampled image must be two-dimensional, with one mip"
        } else if self.image_flags.contains(ImageFlags::CUBE_COMPATIBLE)
            && (shape != Shape::Image2d
                || extent.width != extent.height
                || self.layers < 6
                || self.samples > 1)
        {
            "a cube-compatible image needs at least six square layers, with one sample"
        } else if shape == Shape::Image3d && self.layers > 1 {
            "a 3D image has one layer"
        } else if (shape != Shape::Image3d && extent.depth > 1)
            || (shape == Shape::Image1d && extent.height > 1)
        {
            "its extent has more dimensions than the image"
        } else {
            at_most("layers", self.layers.into(), limits::LAYERS.into())?;
            return at_most("bytes", self.nominal_bytes(), limits::BYTES);
        };
        Err(Problem::BadDescription { why })
    }
}

pub(super) fn check_format(format: Format) -> Result<(), Problem> {
    match format.class() {
        FormatClass::Unknown => Err(Problem::Unknown { what: format!("format {format}") }),
        _ => Ok(()),
    }
}

pub(super) fn check_scope(scope: Scope) -> Result<(), Problem> {
    if !Stages::NAMED.contains(scope.stages) {
        Err(Problem::Unknown { what: format!("stage {}", scope.stages - Stages::NAMED) })
    } else if !Accesses::NAMED.contains(scope.access) {
        Err(Problem::Unknown { what: format!("access {}", scope.access - Accesses::NAMED) })
    } else if !scope.stages.is_empty() && !scope.is_possible() {
        Err(Problem::BadState { why: "its state has an access that none of its stages can make" })
    } else {
        Ok(())
    }
}

pub(super) fn check_layout(resource: &Resource, layout: Layout) -> Result<(), Problem> {
    if !resource.is_image() {
        Ok(())
    } else if layout.usage(resource.aspects(), resource.image_usage).is_none() {
        Err(Problem::Unknown { what: format!("layout {layout}") })
    } else if !layout.suits(resource.aspects()) {
        Err(Problem::WrongLayout { format: resource.format, layout })
    } else {
        Ok(())
    }
}

fn check_state(resource: &Resource, boundary: &Boundary, exits: bool) -> Result<(), Problem> {
    let state = &boundary.state;
    check_scope(state.scope)?;
    check_layout(resource, state.layout)?;
    let no_layout = resource.is_image() && state.layout == Layout::UNDEFINED;
    let why = if !exits && !resource.pre_exists() {
        "only an imported resource has an entry state"
    } else if exits && resource.is_image() && state.layout.is_initial() {
        "an image can't exit in the UNDEFINED or PREINITIALIZED layout; name the layout of its \
         next use"
    } else if no_layout && state.valid {
        "an image in the UNDEFINED layout has no valid contents; name its layout, or mark the \
         state discarded"
    } else if state.scope.stages.is_empty() && !state.scope.access.is_empty() {
        "its state has accesses but no stage"
    } else if state.queue != Queue::Graphics
        && !(state.scope.stages - Stages::HOST).fit(state.queue)
    {
        "its state names stages that its queue lacks"
    } else {
        return Ok(());
    };
    Err(Problem::BadState { why })
}
