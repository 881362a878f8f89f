//! Reading an image back in the middle of a frame, without touching the passes.

use std::cmp::Reverse;

use ash::vk;
use framewright_core::*;

use super::Frame;
use crate::convert::ToVulkan;
use crate::declaration::SnapshotRequest;
use crate::error::{Error, Result};
use crate::record::copy_image_to_buffer;

/// A copy of an image's first mip and layer, as tightly packed texels. Of depth and stencil, it
/// holds depth.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// The readback buffer, for [`Runtime::take_buffer`](crate::Runtime::take_buffer).
    pub buffer: Buffer,
    /// The texels' format: that of the view through which the pass wrote them, or else the image's.
    pub format: vk::Format,
    /// The image's size.
    pub extent: Extent,
}

impl<C, E> Frame<'_, C, E> {
    /// Asks for a copy of the image named `image`, as the pass named `pass` leaves it. Call this
    /// before that pass is declared.
    ///
    /// Either name may leave out outer [groups](Frame::group), unless it starts with `/`. The first
    /// such pass is taken, and of several such images the one that is nearest to it.
    pub fn snapshot_after(&mut self, pass: &str, image: &str) {
        self.declaration.snapshot = Some(SnapshotRequest {
            pass: pass.into(),
            image: image.into(),
            copy: None,
            bare_pass: None,
        });
    }

    /// The copy that was asked for, once the frame has been prepared.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let (image, buffer) = self.declaration.snapshot.as_ref()?.copy?;
        let resource = self.graph().resource(image.id());
        let seen = Handle::from(image).view().0.of(resource.format).unwrap_or(resource.format);
        let format = seen.packed(self.graph().part_of(&image.into()).aspects()).to_vk();
        Some(Snapshot { buffer, format, extent: resource.extent })
    }

    #[inline]
    pub(super) fn take_due_snapshot(&mut self) {
        if self.declaration.snapshot.is_some() {
            self.declare_snapshot();
        }
    }

    #[cold]
    fn declare_snapshot(&mut self) {
        let (graph, Some(request)) = (self.graph(), &self.declaration.snapshot) else { return };
        let Some(last) = graph.pass_ids().next_back() else { return };
        // A slash within the pass's own name is no group's.
        let is_due = request.copy.is_none()
            && is_short_for(&request.pass, graph.pass_name(last))
            && request.pass.len() >= self.declaration.local_name(last).len();
        if !is_due {
            return;
        }
        let Some(image) = nearest_image(graph, last, &request.image) else { return };
        let image = as_last_pass_writes(graph, image);
        let combined = graph.resource(image.id()).aspects() == Aspects::DEPTH | Aspects::STENCIL;
        let image = if combined { image.aspects(Aspects::DEPTH) } else { image }.mip(0).layer(0);
        let buffer = self.readback("snapshot", 1);
        let mut pass = self.declaration.edit().pass("snapshot", PassKind::Transfer);
        let id = pass
            .uses(image, Access::TRANSFER_READ)
            .uses(buffer, Access::TRANSFER_WRITE)
            .handle()
            .id;
        if let Some(request) = &mut self.declaration.snapshot {
            request.copy = Some((image, buffer));
            request.bare_pass = Some(id);
        }
    }

    /// Declares the copy if its pass was the last, and says if there was no such pass or image.
    pub(crate) fn finish_snapshot(&mut self) -> Result<()>
    where
        E: From<Error>,
    {
        self.take_due_snapshot();
        let Some(request) = &mut self.declaration.snapshot else { return Ok(()) };
        let Some((image, buffer)) = request.copy else {
            let (pass, image) = (&request.pass, &request.image);
            return Err(Error::Unsupported(format!(
                "the frame has no pass {pass:?} with an image {image:?} declared before it"
            )));
        };
        if let Some(pass) = request.bare_pass.take() {
            self.callbacks.add_shared(pass, move |pass, _| {
                Ok(copy_image_to_buffer(pass, image, buffer, None)?)
            });
        }
        Ok(())
    }

    /// Fits the buffer to the image, whose size may be known only now.
    #[inline]
    pub(crate) fn size_snapshot(&mut self) {
        if self.declaration.snapshot.is_some()
            && let Some(Snapshot { buffer, format, extent }) = self.snapshot()
        {
            let size = Resource::image(Format::from_vk(format), extent).nominal_bytes();
            let sized = Resource { size, ..*self.graph().resource(buffer.id()) };
            self.declaration.graph.set_resource(buffer.id(), sized);
        }
    }
}

/// Of the images that `name` may stand for: one that the pass uses, or else the one that shares the
/// most groups with it.
fn nearest_image(graph: &Graph, pass: PassId, name: &str) -> Option<Image> {
    let nearness = |id: ResourceId| {
        let is_used = graph.uses()[graph.uses_of(pass)].iter().any(|used| used.resource == id);
        let groups = graph.resource_name(id).split_inclusive('/');
        let pairs = groups.zip(graph.pass_name(pass).split_inclusive('/'));
        let shared = pairs.take_while(|(own, other)| own == other).count();
        (is_used, shared, graph.resource_name(id) == name)
    };
    let named = graph.resource_ids().filter(|&id| is_short_for(name, graph.resource_name(id)));
    named.filter_map(|id| graph.as_image(id)).min_by_key(|image| Reverse(nearness(image.id())))
}

/// `image`, in the format in which the last pass writes it.
fn as_last_pass_writes(graph: &Graph, image: Image) -> Image {
    let uses = graph.pass_ids().next_back().map_or(0..0, |last| graph.uses_of(last));
    for index in uses {
        let declared = &graph.uses()[index];
        if declared.resource == image.id() && declared.effect() != Effect::Read {
            return match graph.handle_of(UseId(index as u32)).view().0 {
                ViewFormat::Own => image,
                ViewFormat::Srgb => image.srgb(true),
                ViewFormat::Unorm => image.srgb(false),
                ViewFormat::Other(format) => image.reinterpreted(format),
            };
        }
    }
    image
}
