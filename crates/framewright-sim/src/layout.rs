//! What each image layout means and allows ("Image Layouts").

use ash::vk::{ImageAspectFlags as Aspect, ImageLayout as Layout, ImageUsageFlags as Usage};

/// The layout as one aspect sees it, with synonyms made equal ("Image Layout Matching Rules").
pub fn canonical(layout: Layout, aspect: Aspect) -> Layout {
    let writable_if =
        |writable| if writable { Layout::ATTACHMENT_OPTIMAL } else { Layout::READ_ONLY_OPTIMAL };
    match layout {
        Layout::COLOR_ATTACHMENT_OPTIMAL
        | Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
        | Layout::DEPTH_ATTACHMENT_OPTIMAL
        | Layout::STENCIL_ATTACHMENT_OPTIMAL => Layout::ATTACHMENT_OPTIMAL,
        Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        | Layout::DEPTH_READ_ONLY_OPTIMAL
        | Layout::STENCIL_READ_ONLY_OPTIMAL => Layout::READ_ONLY_OPTIMAL,
        Layout::SHADER_READ_ONLY_OPTIMAL if aspect == Aspect::COLOR => Layout::READ_ONLY_OPTIMAL,
        Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL => {
            writable_if(aspect == Aspect::STENCIL)
        }
        Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => writable_if(aspect == Aspect::DEPTH),
        other => other,
    }
}

/// Whether an image with this usage and these aspects may be in the layout
/// (VUID-VkImageMemoryBarrier2-oldLayout-01208 and its neighbours).
pub fn suits_image(layout: Layout, usage: Usage, aspects: Aspect) -> bool {
    let attachment = Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT;
    let shader_read = Usage::SAMPLED | Usage::INPUT_ATTACHMENT;
    let depth_read = shader_read | Usage::DEPTH_STENCIL_ATTACHMENT;
    let depth = usage.contains(Usage::DEPTH_STENCIL_ATTACHMENT);
    match layout {
        Layout::COLOR_ATTACHMENT_OPTIMAL => usage.contains(Usage::COLOR_ATTACHMENT),
        Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
        | Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        | Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL
        | Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => depth,
        Layout::DEPTH_ATTACHMENT_OPTIMAL => depth && aspects == Aspect::DEPTH,
        Layout::STENCIL_ATTACHMENT_OPTIMAL => depth && aspects == Aspect::STENCIL,
        Layout::DEPTH_READ_ONLY_OPTIMAL => usage.intersects(depth_read) && aspects == Aspect::DEPTH,
        Layout::STENCIL_READ_ONLY_OPTIMAL => {
            usage.intersects(depth_read) && aspects == Aspect::STENCIL
        }
        Layout::ATTACHMENT_OPTIMAL => usage.intersects(attachment),
        Layout::READ_ONLY_OPTIMAL => usage.intersects(depth_read),
        Layout::SHADER_READ_ONLY_OPTIMAL => usage.intersects(shader_read),
        Layout::TRANSFER_SRC_OPTIMAL => usage.contains(Usage::TRANSFER_SRC),
        Layout::TRANSFER_DST_OPTIMAL => usage.contains(Usage::TRANSFER_DST),
        Layout::RENDERING_LOCAL_READ_KHR => {
            usage.contains(Usage::STORAGE)
                || usage.contains(Usage::INPUT_ATTACHMENT) && usage.intersects(attachment)
        }
        Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT => {
            usage.contains(Usage::ATTACHMENT_FEEDBACK_LOOP_EXT)
                && usage.intersects(attachment)
                && usage.intersects(shader_read)
        }
        Layout::FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR => {
            usage.contains(Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)
        }
        Layout::FRAGMENT_DENSITY_MAP_OPTIMAL_EXT => usage.contains(Usage::FRAGMENT_DENSITY_MAP_EXT),
        _ => true,
    }
}

/// Whether one aspect in this layout may be used in the way that the single `usage` bit stands for.
pub fn allows(layout: Layout, aspect: Aspect, usage: Usage, writes: bool) -> bool {
    let attachment = Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT;
    let shader_read = Usage::SAMPLED | Usage::INPUT_ATTACHMENT;
    let allowed = match canonical(layout, aspect) {
        Layout::GENERAL => return true,
        Layout::ATTACHMENT_OPTIMAL => attachment,
        Layout::READ_ONLY_OPTIMAL if !writes => shader_read | Usage::DEPTH_STENCIL_ATTACHMENT,
        Layout::SHADER_READ_ONLY_OPTIMAL => shader_read,
        Layout::TRANSFER_SRC_OPTIMAL => Usage::TRANSFER_SRC,
        Layout::TRANSFER_DST_OPTIMAL => Usage::TRANSFER_DST,
        Layout::RENDERING_LOCAL_READ_KHR => attachment | Usage::INPUT_ATTACHMENT | Usage::STORAGE,
        Layout::FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR => {
            Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR
        }
        Layout::FRAGMENT_DENSITY_MAP_OPTIMAL_EXT => Usage::FRAGMENT_DENSITY_MAP_EXT,
        Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT => attachment | shader_read,
        _ => return false,
    };
    allowed.contains(usage)
}
