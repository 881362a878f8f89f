//! How vertex buffers feed a vertex shader.

use framewright_vulkan::ToVulkan;
use framewright_vulkan::ash::vk::{self, Format};

use crate::desc::VertexBuffer;
use crate::device::Device;
use crate::error::{Checked, require};
use crate::interface::{Numeric, Varying};

/// As many as every device has.
pub(crate) const MOST_VERTEX_BUFFERS: usize = 16;

impl VertexBuffer {
    /// The one buffer that holds `inputs` tightly packed, in the order of their locations.
    pub(crate) fn packed(inputs: &[Varying]) -> Checked<Self> {
        let mut inputs = inputs.to_vec();
        inputs.sort_by_key(|input| input.location);
        let mut buffer = Self::per_vertex(0);
        for Varying { location, components, numeric, scalar_bytes } in inputs {
            require!(
                scalar_bytes == 4 && components.start == 0 && !components.is_empty(),
                "the input at location {location} needs a format; use `ProgramDesc::vertex_buffer`"
            );
            let formats = match numeric {
                Numeric::Float => [
                    Format::R32_SFLOAT,
                    Format::R32G32_SFLOAT,
                    Format::R32G32B32_SFLOAT,
                    Format::R32G32B32A32_SFLOAT,
                ],
                Numeric::Int => [
                    Format::R32_SINT,
                    Format::R32G32_SINT,
                    Format::R32G32B32_SINT,
                    Format::R32G32B32A32_SINT,
                ],
                Numeric::Uint => [
                    Format::R32_UINT,
                    Format::R32G32_UINT,
                    Format::R32G32B32_UINT,
                    Format::R32G32B32A32_UINT,
                ],
            };
            let offset = buffer.stride;
            buffer = buffer.attribute(location, formats[components.len() - 1], offset);
            buffer.stride += 4 * components.end;
        }
        Ok(buffer)
    }

    /// The bytes that fetching the first `elements` reaches.
    pub(crate) fn bytes_for(&self, elements: u32) -> u64 {
        let Some(last) = elements.checked_sub(1) else { return 0 };
        let mut reach = 0;
        for attribute in &self.attributes {
            let size =
                framewright_vulkan::framewright_core::Format::from_vk(attribute.format).bytes(1, 1);
            reach = reach.max(u64::from(attribute.offset) + size);
        }
        u64::from(last) * u64::from(self.stride) + reach
    }
}

/// Checks that the buffers feed each input with its kind of number.
pub(crate) fn check(device: &Device, buffers: &[VertexBuffer], inputs: &[Varying]) -> Checked {
    require!(
        buffers.len() <= MOST_VERTEX_BUFFERS,
        "it has more than {MOST_VERTEX_BUFFERS} vertex buffers"
    );
    for &Varying { location, numeric, .. } in inputs {
        let attributes = buffers.iter().flat_map(|buffer| &buffer.attributes);
        let found: Vec<_> = attributes.filter(|found| found.location == location).collect();
        let [&vk::VertexInputAttributeDescription { format, .. }] = found[..] else {
            return Err(format!(
                "the input at location {location} has {} attributes; give it one, with \
                 `VertexBuffer::attribute`",
                found.len()
            ));
        };
        require!(
            Numeric::of(format) == numeric,
            "the input at location {location} takes {numeric}, which {format:?} does not hold"
        );
        let features = device.format_properties(format).buffer_features;
        require!(
            features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER),
            "the device can't fetch {format:?} for location {location}; choose another format"
        );
    }
    Ok(())
}
