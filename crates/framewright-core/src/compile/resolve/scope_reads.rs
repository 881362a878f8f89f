//! Checks what a rendering scope reads in ways that only extensions allow: its own attachments, a
//! shading rate, or a density map.

use super::{Resolved, Target, Uses};
use crate::{Effect, ImageFlags, PassId, Problem, Role, Shape, UseId};

#[cold]
pub(super) fn check_feedback(
    uses: &Uses<'_>,
    pass: PassId,
    read: &Resolved,
) -> Result<(), Problem> {
    let mut attached = uses.of(pass).filter(|(_, used)| {
        used.is_drawn_to()
            && used.resource == read.resource
            && used.part.mips_and_layers() == read.part.mips_and_layers()
    });
    let why = if attached.clone().next().is_none() {
        "a feedback loop samples the very mip and layers that its pass attaches; attach those, \
         or use `sample`"
    } else if attached.any(|(id, _)| uses.graph.uses()[id].effect == Effect::Overwrite) {
        // No barrier could lie between the load op's write and the shader's reads.
        "an attachment in a feedback loop keeps its contents; clear it in an earlier pass"
    } else {
        return Ok(());
    };
    Err(Problem::BadAttachment { why })
}

/// The valid usage of `VkRenderingInfo` that holds on every device. Whether the map is large enough
/// depends on the render area, so it is checked with the values.
#[cold]
pub(super) fn check_fragment_map(
    uses: &Uses<'_>,
    pass: PassId,
    target: Target,
    id: UseId,
) -> Result<(), Problem> {
    let (graph, map) = (uses.graph, &uses[id]);
    let (image, shape) = (graph.resource(map.resource), uses.shape_of(map));
    let is_multiview = graph.passes()[pass].multiview;
    let layers_fit = match map.role {
        Role::ShadingRate => shape.layers == 1 || shape.layers >= target.layers,
        _ if is_multiview => shape.layers >= target.layers,
        _ => shape.layers == 1,
    };
    let texel_size = graph.uses()[id].texel_size().unwrap_or([1, 1]);
    // No device can have the features for both enabled.
    let why = if uses.of(pass).any(|(other, used)| other != id && used.role.is_fragment_map()) {
        "a pass has one shading-rate attachment or one density map"
    } else if image.shape != Shape::Image2d || shape.samples > 1 {
        "a shading rate or a density map is a 2D image with one sample"
    } else if map.part.mips_and_layers().0.len() > 1 {
        "an attachment is one mip; pick one"
    } else if !layers_fit && map.role == Role::ShadingRate {
        "a shading-rate attachment has one layer, or one for each that the pass renders"
    } else if !layers_fit {
        "a density map has one layer, or with multiview one for each view"
    } else if !texel_size.iter().all(|side| side.is_power_of_two()) {
        "the width and height of a shading rate's texel size must be powers of two"
    } else if image.image_flags.contains(ImageFlags::SUBSAMPLED_EXT) {
        "a shading rate or a density map can't itself be subsampled; leave that flag out"
    } else {
        return Ok(());
    };
    Err(Problem::BadAttachment { why })
}
