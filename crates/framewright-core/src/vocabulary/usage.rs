//! The usage that accesses and layouts call for. The registry does not have this; it comes from the
//! valid usage of barriers, and of the commands that make each access.

use super::{Accesses, Aspects, BufferUsage, ImageUsage, Layout};

impl ImageUsage {
    /// The usage of an attachment with these aspects.
    pub(crate) fn attachment(aspects: Aspects) -> Self {
        if aspects == Aspects::COLOR {
            Self::COLOR_ATTACHMENT
        } else {
            Self::DEPTH_STENCIL_ATTACHMENT
        }
    }
}

// An access that several usages can serve, such as `SHADER_READ`, calls for none.
impl Accesses {
    const STORAGE: Self =
        Self::SHADER_STORAGE_READ.union(Self::SHADER_STORAGE_WRITE).union(Self::SHADER_WRITE);

    /// The usage that these accesses to an image with `aspects` are sure to need.
    pub(crate) fn image_usage(self, aspects: Aspects) -> ImageUsage {
        use ImageUsage as U;
        // A resolve of depth makes colour accesses.
        let attached = Self::COLOR_ATTACHMENT_READ
            | Self::COLOR_ATTACHMENT_READ_NONCOHERENT_EXT
            | Self::COLOR_ATTACHMENT_WRITE
            | Self::DEPTH_STENCIL_ATTACHMENT_READ
            | Self::DEPTH_STENCIL_ATTACHMENT_WRITE;
        let rows = [
            (Self::TRANSFER_READ, U::TRANSFER_SRC),
            (Self::TRANSFER_WRITE, U::TRANSFER_DST),
            (Self::SHADER_SAMPLED_READ, U::SAMPLED),
            (Self::STORAGE, U::STORAGE),
            (attached, U::attachment(aspects)),
            (Self::INPUT_ATTACHMENT_READ, U::INPUT_ATTACHMENT),
            (
                Self::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR,
                U::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            ),
            (Self::FRAGMENT_DENSITY_MAP_READ_EXT, U::FRAGMENT_DENSITY_MAP_EXT),
            (Self::INVOCATION_MASK_READ_HUAWEI, U::INVOCATION_MASK_HUAWEI),
        ];
        rows.into_iter().filter(|row| self.intersects(row.0)).map(|row| row.1).collect()
    }

    /// The usage that these accesses to a buffer are sure to need.
    pub(crate) fn buffer_usage(self) -> BufferUsage {
        use BufferUsage as U;
        let counter =
            Self::TRANSFORM_FEEDBACK_COUNTER_READ_EXT | Self::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT;
        let rows = [
            (Self::TRANSFER_READ, U::TRANSFER_SRC),
            (Self::TRANSFER_WRITE, U::TRANSFER_DST),
            (Self::SHADER_SAMPLED_READ, U::UNIFORM_TEXEL_BUFFER),
            (Self::STORAGE, U::STORAGE_BUFFER),
            (Self::UNIFORM_READ, U::UNIFORM_BUFFER),
            (Self::VERTEX_ATTRIBUTE_READ, U::VERTEX_BUFFER),
            (Self::INDEX_READ, U::INDEX_BUFFER),
            (Self::INDIRECT_COMMAND_READ, U::INDIRECT_BUFFER),
            (Self::CONDITIONAL_RENDERING_READ_EXT, U::CONDITIONAL_RENDERING_EXT),
            (Self::TRANSFORM_FEEDBACK_WRITE_EXT, U::TRANSFORM_FEEDBACK_BUFFER_EXT),
            (counter, U::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT),
            (
                Self::SHADER_BINDING_TABLE_READ_KHR,
                U::SHADER_BINDING_TABLE_KHR | U::SHADER_DEVICE_ADDRESS,
            ),
        ];
        rows.into_iter().filter(|row| self.intersects(row.0)).map(|row| row.1).collect()
    }
}

impl Layout {
    /// The usage that an image with `aspects` needs to be in this layout. Where there is a choice,
    /// what it `has` comes first. `None` if the layout's rules are unknown.
    pub(crate) fn usage(self, aspects: Aspects, has: ImageUsage) -> Option<ImageUsage> {
        use ImageUsage as U;
        let attachment = U::attachment(aspects);
        let unless = |others: U, usual: U| if has.intersects(others) { U::empty() } else { usual };
        Some(match self {
            Self::UNDEFINED | Self::PREINITIALIZED | Self::ZERO_INITIALIZED_EXT => U::empty(),
            Self::GENERAL | Self::PRESENT_SRC_KHR | Self::SHARED_PRESENT_KHR => U::empty(),
            Self::ATTACHMENT_OPTIMAL
            | Self::COLOR_ATTACHMENT_OPTIMAL
            | Self::DEPTH_ATTACHMENT_OPTIMAL
            | Self::STENCIL_ATTACHMENT_OPTIMAL
            | Self::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
            | Self::DEPTH_STENCIL_READ_ONLY_OPTIMAL
            | Self::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL
            | Self::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL => attachment,
            Self::SHADER_READ_ONLY_OPTIMAL => unless(U::INPUT_ATTACHMENT, U::SAMPLED),
            Self::READ_ONLY_OPTIMAL
            | Self::DEPTH_READ_ONLY_OPTIMAL
            | Self::STENCIL_READ_ONLY_OPTIMAL => {
                unless(U::INPUT_ATTACHMENT | U::DEPTH_STENCIL_ATTACHMENT, U::SAMPLED)
            }
            Self::RENDERING_LOCAL_READ => unless(U::STORAGE, attachment | U::INPUT_ATTACHMENT),
            Self::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT => {
                U::ATTACHMENT_FEEDBACK_LOOP_EXT
                    | attachment
                    | unless(U::INPUT_ATTACHMENT, U::SAMPLED)
            }
            Self::TRANSFER_SRC_OPTIMAL => U::TRANSFER_SRC,
            Self::TRANSFER_DST_OPTIMAL => U::TRANSFER_DST,
            Self::FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR => {
                U::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR
            }
            Self::FRAGMENT_DENSITY_MAP_OPTIMAL_EXT => U::FRAGMENT_DENSITY_MAP_EXT,
            Self::VIDEO_DECODE_SRC_KHR => U::VIDEO_DECODE_SRC_KHR,
            Self::VIDEO_DECODE_DST_KHR => U::VIDEO_DECODE_DST_KHR,
            Self::VIDEO_DECODE_DPB_KHR => U::VIDEO_DECODE_DPB_KHR,
            Self::VIDEO_ENCODE_SRC_KHR => U::VIDEO_ENCODE_SRC_KHR,
            Self::VIDEO_ENCODE_DST_KHR => U::VIDEO_ENCODE_DST_KHR,
            Self::VIDEO_ENCODE_DPB_KHR => U::VIDEO_ENCODE_DPB_KHR,
            Self::VIDEO_ENCODE_QUANTIZATION_MAP_KHR => {
                unless(U::VIDEO_ENCODE_EMPHASIS_MAP_KHR, U::VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_KHR)
            }
            Self::TENSOR_ALIASING_ARM => U::TENSOR_ALIASING_ARM,
            _ => return None,
        })
    }
}
