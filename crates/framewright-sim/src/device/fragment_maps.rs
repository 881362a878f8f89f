//! Shading-rate attachments and density maps, lowered to a read where their scope begins.

use ash::vk::{self, AccessFlags2 as A, Handle, PipelineStageFlags2 as S};

use super::commands::CommandBuffer;
use super::{Device, Outcome};
use crate::machine::{Op, Touch};
use crate::pointers::{find_in, find_out};

/// The least and the greatest side of a texel of either kind, in pixels.
const TEXEL_SIDES: [u32; 2] = [8, 32];
const MAX_TEXEL_RATIO: u32 = 2;

fn square(side: u32) -> vk::Extent2D {
    vk::Extent2D { width: side, height: side }
}

struct Map {
    what: &'static str,
    view: vk::ImageView,
    layout: vk::ImageLayout,
    texel: vk::Extent2D,
    stage: S,
    access: A,
}

impl Device {
    /// # Safety
    /// The chain is valid and writable.
    pub(super) unsafe fn describe_fragment_maps(out: &mut vk::PhysicalDeviceProperties2) {
        let [least, most] = TEXEL_SIDES.map(square);
        // SAFETY: by the contract.
        unsafe {
            if let Some(rates) =
                find_out::<vk::PhysicalDeviceFragmentShadingRatePropertiesKHR>(out.p_next)
            {
                rates.min_fragment_shading_rate_attachment_texel_size = least;
                rates.max_fragment_shading_rate_attachment_texel_size = most;
                rates.max_fragment_shading_rate_attachment_texel_size_aspect_ratio =
                    MAX_TEXEL_RATIO;
            }
            if let Some(density) =
                find_out::<vk::PhysicalDeviceFragmentDensityMapPropertiesEXT>(out.p_next)
            {
                density.min_fragment_density_texel_size = least;
                density.max_fragment_density_texel_size = most;
            }
        }
    }

    /// # Safety
    /// The chain of `info` is valid.
    pub(super) unsafe fn read_fragment_maps(
        &self,
        cmd: &mut CommandBuffer,
        info: &vk::RenderingInfo,
    ) -> Outcome {
        // SAFETY: by the contract.
        let (rate, density) = unsafe {
            (
                find_in::<vk::RenderingFragmentShadingRateAttachmentInfoKHR>(info.p_next),
                find_in::<vk::RenderingFragmentDensityMapAttachmentInfoEXT>(info.p_next),
            )
        };
        ensure!(
            rate.is_none() || density.is_none(),
            Rendering,
            "a scope cannot have both a shading rate and a density map"
        );
        let map = if let Some(rate) = rate {
            let texel = rate.shading_rate_attachment_texel_size;
            let (short, long) = (texel.width.min(texel.height), texel.width.max(texel.height));
            ensure!(
                short.is_power_of_two()
                    && long.is_power_of_two()
                    && short >= TEXEL_SIDES[0]
                    && long <= TEXEL_SIDES[1].min(short * MAX_TEXEL_RATIO),
                Rendering,
                "a shading rate's texel cannot be {texel:?}"
            );
            Map {
                what: "shading rate",
                view: rate.image_view,
                layout: rate.image_layout,
                texel,
                stage: S::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
                access: A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR,
            }
        } else if let Some(density) = density {
            let flags = self.views.get(density.image_view)?.flags;
            ensure!(
                flags.contains(vk::ImageViewCreateFlags::FRAGMENT_DENSITY_MAP_DYNAMIC_EXT),
                Rendering,
                "a density map that the host reads is not simulated"
            );
            Map {
                what: "density map",
                view: density.image_view,
                layout: density.image_layout,
                texel: square(TEXEL_SIDES[1]),
                stage: S::FRAGMENT_DENSITY_PROCESS_EXT,
                access: A::FRAGMENT_DENSITY_MAP_READ_EXT,
            }
        } else {
            return Ok(());
        };
        self.read_map(cmd, info, &map)
    }

    fn read_map(&self, cmd: &mut CommandBuffer, info: &vk::RenderingInfo, map: &Map) -> Outcome {
        let (view, what) = (self.views.get(map.view)?, map.what);
        ensure!(self.profile.scope_reads, Rendering, "a {what} needs its feature");
        ensure!(!view.is_swizzled, Rendering, "the view of a {what} cannot be swizzled");
        let vk::Rect2D { offset, extent } = info.render_area;
        let [width, height, layers] = view.extent;
        let covers = offset.x as u32 + extent.width <= width * map.texel.width
            && offset.y as u32 + extent.height <= height * map.texel.height;
        let views = u32::BITS - info.view_mask.leading_zeros();
        let is_density = map.access == A::FRAGMENT_DENSITY_MAP_READ_EXT;
        let layers_fit = if is_density && views > 0 { layers >= views } else { layers == 1 };
        ensure!(
            covers && layers_fit,
            Rendering,
            "the {what} {} of {:?} does not fit {:?}",
            self.name(view.image),
            view.extent,
            info.render_area
        );
        let touch = Touch {
            layout: Some(map.layout),
            ..Touch::new(what, view.region.clone(), map.stage, map.access)
        };
        self.use_for(cmd, &touch, Some(view.usage))?;
        cmd.used.push(map.view.as_raw());
        cmd.ops.push(Op::Touch(vec![touch]));
        Ok(())
    }
}
