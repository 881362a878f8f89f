//! The store's file. It is little-endian: the magic, a CRC-32 of all that follows, the device's
//! identity, the number of pipelines, each pipeline, and then the `VkPipelineCache` data.

use ash::vk;

use super::StoreOrigin;
use crate::pipeline::{PipelineRequest, RenderingLayout};

const MAGIC: &[u8; 8] = b"FWPIPES1";
/// A layout's last word holds its create flags, which never include the lowest bit, and this.
const REMAPPED: u32 = 1;

pub(super) fn encode(identity: &[u8], pipelines: &[PipelineRequest], data: &[u8]) -> Vec<u8> {
    let mut body = identity.to_vec();
    let put = |body: &mut Vec<u8>, words: &[u32]| {
        body.extend(words.iter().flat_map(|word| word.to_le_bytes()))
    };
    put(&mut body, &[pipelines.len() as u32]);
    for PipelineRequest { name, rendering } in pipelines {
        put(&mut body, &[name.len() as u32]);
        body.extend(name.as_bytes());
        put(&mut body, &[u32::from(rendering.is_some())]);
        let Some(layout) = rendering else { continue };
        let formats: Vec<_> =
            layout.color_formats.iter().map(|format| format.as_raw() as u32).collect();
        for list in [&formats, &layout.locations, &layout.color_inputs] {
            put(&mut body, &[list.len() as u32]);
            put(&mut body, list);
        }
        put(
            &mut body,
            &[layout.depth_format, layout.stencil_format].map(|format| format.as_raw() as u32),
        );
        put(
            &mut body,
            &[layout.samples.as_raw(), layout.view_mask, layout.depth_input, layout.stencil_input],
        );
        put(&mut body, &[layout.flags.as_raw() | if layout.remapped { REMAPPED } else { 0 }]);
    }
    body.extend(data);
    [MAGIC, &crc32fast::hash(&body).to_le_bytes()[..], &body].concat()
}

pub(super) fn decode<'f>(
    file: &'f [u8],
    identity: &[u8],
) -> Result<(Vec<PipelineRequest>, &'f [u8]), StoreOrigin> {
    let mut reader = Reader(file.strip_prefix(MAGIC).ok_or(StoreOrigin::Damaged)?);
    if reader.word() != Some(crc32fast::hash(reader.0)) {
        return Err(StoreOrigin::Damaged);
    }
    let mut reader = Reader(reader.0.strip_prefix(identity).ok_or(StoreOrigin::Stale)?);
    let pipelines = reader.list(Reader::pipeline).ok_or(StoreOrigin::Damaged)?;
    Ok((pipelines, reader.0))
}

struct Reader<'f>(&'f [u8]);

impl Reader<'_> {
    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn format(&mut self) -> Option<vk::Format> {
        Some(vk::Format::from_raw(self.word()? as i32))
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.word()?).map(|_| item(self)).collect()
    }

    fn pipeline(&mut self) -> Option<PipelineRequest> {
        let length = self.word()? as usize;
        let name = String::from_utf8(self.0.split_off(..length)?.to_vec()).ok()?;
        let rendering = if self.word()? == 0 { None } else { Some(self.layout()?) };
        Some(PipelineRequest { name, rendering })
    }

    fn layout(&mut self) -> Option<RenderingLayout> {
        let layout = RenderingLayout {
            color_formats: self.list(Self::format)?,
            locations: self.list(Self::word)?,
            color_inputs: self.list(Self::word)?,
            depth_format: self.format()?,
            stencil_format: self.format()?,
            samples: vk::SampleCountFlags::from_raw(self.word()?),
            view_mask: self.word()?,
            depth_input: self.word()?,
            stencil_input: self.word()?,
            ..RenderingLayout::default()
        };
        let last = self.word()?;
        let flags = vk::PipelineCreateFlags::from_raw(last & !REMAPPED);
        Some(RenderingLayout { remapped: last & REMAPPED != 0, flags, ..layout })
    }
}
