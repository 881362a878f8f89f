//! Between the compiler's vocabulary and ash's. Both use Vulkan's numbers.

use ash::vk;
use framewright_core::*;

/// A value of the compiler's that has a twin in ash.
pub trait ToVulkan {
    /// The twin's type.
    type Vulkan;

    /// The twin.
    fn to_vk(self) -> Self::Vulkan;

    /// The value for a twin.
    fn from_vk(value: Self::Vulkan) -> Self;
}

macro_rules! twins {
    ($($ours:ty = $theirs:ty, |$a:ident| $to:expr, |$b:ident| $from:expr;)*) => {$(
        impl ToVulkan for $ours {
            type Vulkan = $theirs;

            #[inline]
            fn to_vk(self) -> $theirs {
                let $a = self;
                $to
            }

            #[inline]
            fn from_vk($b: $theirs) -> Self {
                $from
            }
        }
    )*};
}

macro_rules! flag_twins {
    ($($ours:ty = $theirs:ty;)*) => {
        twins! {$(
            $ours = $theirs,
                |a| <$theirs>::from_raw(a.bits() as _),
                |b| <$ours>::from_bits_retain(b.as_raw() as _);
        )*}
    };
}

flag_twins! {
    Stages = vk::PipelineStageFlags2;
    Accesses = vk::AccessFlags2;
    Aspects = vk::ImageAspectFlags;
    ImageUsage = vk::ImageUsageFlags;
    ImageFlags = vk::ImageCreateFlags;
    BufferUsage = vk::BufferUsageFlags;
}

twins! {
    Layout = vk::ImageLayout, |a| vk::ImageLayout::from_raw(a.0), |b| Layout(b.as_raw());
    Format = vk::Format, |a| vk::Format::from_raw(a.0 as i32), |b| Format(b.as_raw() as u32);
    Extent = vk::Extent3D,
        |a| vk::Extent3D { width: a.width, height: a.height, depth: a.depth },
        |b| Extent { width: b.width, height: b.height, depth: b.depth };
    Rect = vk::Rect2D,
        |a| vk::Rect2D {
            offset: vk::Offset2D { x: a.origin[0] as i32, y: a.origin[1] as i32 },
            extent: vk::Extent2D { width: a.size[0], height: a.size[1] },
        },
        |b| Rect {
            origin: [b.offset.x as u32, b.offset.y as u32],
            size: [b.extent.width, b.extent.height],
        };
}

/// Stages, accesses and a layout in ash's own types, for what the named accesses don't cover.
/// It converts to a [`State`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RawState {
    /// The pipeline stages.
    pub stages: vk::PipelineStageFlags2,
    /// The memory accesses.
    pub access: vk::AccessFlags2,
    /// An image's layout.
    pub layout: vk::ImageLayout,
}

impl From<RawState> for State {
    fn from(raw: RawState) -> Self {
        Self::new(
            Scope::new(Stages::from_vk(raw.stages), Accesses::from_vk(raw.access)),
            Layout::from_vk(raw.layout),
        )
    }
}

impl From<State> for RawState {
    fn from(state: State) -> Self {
        Self {
            stages: state.scope.stages.to_vk(),
            access: state.scope.access.to_vk(),
            layout: state.layout.to_vk(),
        }
    }
}

#[inline]
pub(crate) fn subresource_range(part: &Part) -> vk::ImageSubresourceRange {
    let (mips, layers) = part.mips_and_layers();
    vk::ImageSubresourceRange {
        aspect_mask: part.aspects().to_vk(),
        base_mip_level: mips.start,
        level_count: mips.len() as u32,
        base_array_layer: layers.start,
        layer_count: layers.len() as u32,
    }
}

pub(crate) fn clear_value(ClearValue(values): ClearValue, format: Format) -> vk::ClearValue {
    let color = match format.class() {
        FormatClass::Depth | FormatClass::Stencil | FormatClass::DepthStencil => {
            // Vulkan wants a depth from 0 to 1 even where only stencil is cleared.
            let depth = if (0.0..=1.0).contains(&values[0]) { values[0] as f32 } else { 0.0 };
            let depth_stencil = vk::ClearDepthStencilValue { depth, stencil: values[1] as u32 };
            return vk::ClearValue { depth_stencil };
        }
        // Red and green each take two of the four words.
        class if format.component_bits() == 64 => {
            let [red, green] = [values[0], values[1]].map(|value| match class {
                FormatClass::Uint => value as u64,
                FormatClass::Sint => value as i64 as u64,
                _ => value.to_bits(),
            });
            vk::ClearColorValue {
                uint32: [red as u32, (red >> 32) as u32, green as u32, (green >> 32) as u32],
            }
        }
        FormatClass::Uint => vk::ClearColorValue { uint32: values.map(|value| value as u32) },
        FormatClass::Sint => vk::ClearColorValue { int32: values.map(|value| value as i32) },
        _ => vk::ClearColorValue { float32: values.map(|value| value as f32) },
    };
    vk::ClearValue { color }
}
