//! Gives random scripts their slices, gaps, feedback loops, fragment maps and special views.

use ash::vk;
use framewright_vulkan::framewright_core::{Format, PassKind, Role};
use framewright_vulkan::*;

use crate::author::Author;
use crate::script::*;
use crate::ways::{Form, STARTS, Way};

const RATES: vk::Format = vk::Format::R8_UINT;
const DENSITIES: vk::Format = vk::Format::R8G8_UNORM;
/// Only this file's uses can serve such an image.
pub const BLOCKS: vk::Format = vk::Format::BC1_RGBA_UNORM_BLOCK;
/// No other volume has this depth, so these are all transients.
const SLICES: u32 = 3;

/// The slice that a pass draws to, if it is a volume. Some neighbours share theirs.
pub fn attached(image: Image, shape: &Shape, step: usize) -> Image {
    if shape.extent.depth > 1 { image.slice(step as u32 / 2 % SLICES) } else { image }
}

/// Whether a use sees one plane, so that even a full write keeps the other.
pub fn is_of_a_plane(shape: &Shape, way: &Way) -> bool {
    let Form::Named(access) = way.form else { return false };
    shape.format == VIDEO && matches!(access.role(), Role::Sampled | Role::Storage)
}

/// The view that a shader takes.
pub fn seen(image: Image, shape: &Shape, used: &Use) -> Image {
    let Form::Named(access) = used.way.form else { return image };
    match access.role() {
        role if is_of_a_plane(shape, &used.way) => image.plane(u32::from(role == Role::Sampled)),
        Role::Storage if shape.format == BLOCKS => {
            image.reinterpreted(Format::from_vk(vk::Format::R32G32_UINT))
        }
        Role::Sampled if used.item.is_multiple_of(3) => {
            image.swizzled([Channel::R, Channel::R, Channel::Zero, Channel::A])
        }
        _ => image,
    }
}

impl Author<'_> {
    /// The newest transient of this shape.
    fn newest(&self, shape: Shape) -> Option<usize> {
        self.script.items.iter().rposition(|item| item.shape == shape)
    }

    fn offer_whole(&mut self, item: usize, way: Way) {
        let piece = self.script.items[item].shape.whole();
        self.offer(Use { item, piece, way });
    }

    /// Lets a compute pass write a shading rate, a density map or compressed blocks.
    pub fn write_for_views(&mut self) {
        if self.dice.percent(20) {
            let format = self.dice.pick(&[RATES, DENSITIES, BLOCKS]);
            let item = self.add(Shape::image(format), Origin::Transient);
            self.offer_whole(item, Way::named(Access::STORAGE_WRITE, PassKind::Compute));
        }
    }

    /// Adds to a raster pass that has its attachments.
    pub fn open_scope(&mut self) {
        let uses = self.step().uses.clone();
        if self.dice.percent(10) {
            self.step().starts_with_gap ^= true;
        }
        let fits_slice = |used: &Use| {
            let shape = &self.script.items[used.item].shape;
            shape.samples == 1
                && used.piece.layers.len() == 1
                && shape.extent.mip(used.piece.mips.start).width == SIDE
        };
        if uses.len() < 5 && uses.iter().all(fits_slice) && self.dice.percent(12) {
            let extent = Extent { depth: SLICES, ..Extent::new(SIDE, SIDE) };
            let shape = Shape { extent, ..Shape::image(COLOR) };
            let item = self.newest(shape).unwrap_or_else(|| self.add(shape, Origin::Transient));
            let way = Way::color(self.dice.pick(&STARTS));
            self.offer_whole(item, way);
        }
        for used in &uses {
            let Item { shape, origin, .. } = self.script.items[used.item];
            let can_loop = origin == Origin::Transient
                && [COLOR, DEPTH].contains(&shape.format)
                && shape.extent.depth == 1
                && used.way.is_attachment()
                && used.way.effect == Effect::Update
                && uses.iter().filter(|other| other.item == used.item).count() == 1;
            if can_loop && self.dice.percent(15) {
                let way = Way::named(Access::FEEDBACK, PassKind::Raster);
                self.step().uses.push(Use { way, ..used.clone() });
            }
        }
        // A density map needs an attachment, and a layer for each view.
        let has_target = uses.iter().any(|used| used.way.is_attachment());
        let (format, way) = if has_target && !self.step().multiview && self.dice.percent(50) {
            (DENSITIES, Way::named(Access::DENSITY_MAP, PassKind::Raster))
        } else {
            (RATES, Way::shading_rate())
        };
        for (format, way) in
            [(format, way), (BLOCKS, Way::named(Access::SAMPLED, PassKind::Raster))]
        {
            if let Some(item) = self.newest(Shape::image(format))
                && self.dice.percent(60)
            {
                self.offer_whole(item, way);
            }
        }
    }
}
