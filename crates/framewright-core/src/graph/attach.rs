//! Gaps among colour attachments, shading rates, and transfers of rectangles.

use super::*;
use crate::limits;

impl PassDeclaration<'_> {
    /// Leaves the next output location without a colour attachment.
    pub fn skip_color(&mut self) -> &mut Self {
        let pass = self.handle().id;
        let location = self.graph.color_locations(pass);
        if location < limits::COLOR_ATTACHMENTS as u32 {
            self.settings().color_gaps |= 1 << location;
        } else {
            let (found, limit) = (u64::from(location) + 1, limits::COLOR_ATTACHMENTS as u64);
            let problem = Problem::OverLimit { what: "colour attachments", found, limit };
            self.graph.misused(Some(pass), None, problem);
        }
        self
    }

    /// Adds the shading-rate attachment, each texel of which covers `texel_size` pixels.
    pub fn shading_rate(&mut self, image: Image, texel_size: [u32; 2]) -> &mut Self {
        // A size that is cut down is no power of two, and so is still refused.
        let [width, height] = texel_size.map(|side| side.min(0xffff));
        let access = Access::new(Role::ShadingRate, Effect::Read);
        self.push(image.0, access, |declared| declared.link = width | height << 16)
    }

    /// Adds a transfer that touches only `area` of one mip. The area may move without a new plan.
    pub fn transfers_within(
        &mut self,
        image: Image,
        access: Access,
        area: AreaHandle,
    ) -> &mut Self {
        let pass = self.handle().id;
        if access.role != Role::Transfer {
            let why = "only a transfer has an area of its own; give the pass a render area";
            self.graph.misused(Some(pass), None, Problem::BadTransfer { why });
        } else if self.graph.owns_area(area, Some(pass)) {
            self.push(image.0, access, |declared| declared.link = area.index + 1);
        }
        self
    }
}

impl Pass {
    /// Whether it leaves this output location without a colour attachment.
    #[inline]
    pub fn skips_color(&self, location: u32) -> bool {
        self.color_gaps.checked_shr(location).unwrap_or(0) & 1 == 1
    }

    /// The output locations that it leaves without a colour attachment.
    pub(crate) fn skipped_colors(&self) -> impl Iterator<Item = u32> {
        (0..u8::BITS).filter(|&location| self.skips_color(location))
    }

    /// Spreads a scope's colour attachments over the output locations, with `None` in each gap.
    /// All passes of a scope have the same gaps.
    #[inline]
    #[doc(hidden)]
    pub fn with_color_gaps<'c, T>(
        &self,
        colors: &'c [T],
    ) -> impl ExactSizeIterator<Item = Option<&'c T>> + use<'c, T> {
        let (pass, mut rest) = (*self, colors.iter());
        let locations = 0..colors.len() as u32 + self.color_gaps.count_ones();
        locations.map(move |location| if pass.skips_color(location) { None } else { rest.next() })
    }
}

impl Use {
    /// For a shading-rate attachment, the pixels that each of its texels covers.
    pub fn texel_size(&self) -> Option<[u32; 2]> {
        (self.role == Role::ShadingRate).then_some([self.link & 0xffff, self.link >> 16])
    }

    /// For a transfer of a rectangle, its index in [`Graph::areas`].
    #[inline]
    #[doc(hidden)]
    pub fn area_index(&self) -> Option<usize> {
        if self.role == Role::Transfer { (self.link as usize).checked_sub(1) } else { None }
    }
}

impl Graph {
    /// How many output locations a pass has: its colour attachments, and the gaps among them.
    pub(crate) fn color_locations(&self, pass: PassId) -> u32 {
        let colors = self.uses()[self.uses_of(pass)].iter().filter(|used| used.role == Role::Color);
        colors.count() as u32 + self.passes()[pass.index()].color_gaps.count_ones()
    }

    /// For a transfer of a rectangle: that, and what becomes of the texels outside it.
    #[inline]
    #[doc(hidden)]
    pub fn area_of_use(&self, declared: &Use) -> Option<(Rect, Outside)> {
        declared.area_index().map(|index| (self.areas[index], self.structure.outsides[index]))
    }

    /// Where an area is now, unless it is from another frame.
    #[doc(hidden)]
    pub fn rect_of(&self, area: AreaHandle) -> Option<Rect> {
        self.areas.get(area.index as usize).copied().filter(|_| area.frame == self.frame)
    }
}
