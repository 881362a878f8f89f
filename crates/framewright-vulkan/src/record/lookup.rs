//! From a handle to the Vulkan objects of a use that covers it.

use std::ops::Range;

use ash::vk::{self, Handle as _};
use framewright_core::*;

use crate::bound::{Bound, BoundPlan, UploadBytes};
use crate::convert::{ToVulkan, subresource_range};
use crate::error::{Error, Result};
use crate::memory::view_type;

/// Part of an image, as a pass finds it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ImageSlice {
    /// The image.
    pub handle: vk::Image,
    /// Its layout during the pass.
    pub layout: vk::ImageLayout,
    /// The image's own format.
    pub format: vk::Format,
    /// The size of the part's first mip.
    pub extent: Extent,
    /// Samples a texel.
    pub samples: u32,
    /// The part. An empty one has no layers.
    pub range: vk::ImageSubresourceRange,
}

impl ImageSlice {
    /// The part's first mip, for copies and blits.
    pub fn first_mip(&self) -> vk::ImageSubresourceLayers {
        let vk::ImageSubresourceRange {
            aspect_mask,
            base_mip_level,
            base_array_layer,
            layer_count,
            ..
        } = self.range;
        vk::ImageSubresourceLayers {
            aspect_mask,
            mip_level: base_mip_level,
            base_array_layer,
            layer_count,
        }
    }

    pub(crate) fn new(raw: u64, resource: &Resource, part: &Part, layout: Layout) -> Self {
        let range = subresource_range(part);
        let (format, extent) = (resource.format.to_vk(), resource.extent.mip(range.base_mip_level));
        Self {
            handle: vk::Image::from_raw(raw),
            layout: layout.to_vk(),
            format,
            extent,
            samples: resource.samples,
            range,
        }
    }
}

/// A view, with all that a shader's declaration of it must agree with.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct View {
    /// The view and its layout, with no sampler.
    pub descriptor: vk::DescriptorImageInfo,
    /// Its type.
    pub kind: vk::ImageViewType,
    /// Its format, which may differ from the image's.
    pub format: vk::Format,
    /// Samples a texel.
    pub samples: u32,
    /// The part that it shows.
    pub range: vk::ImageSubresourceRange,
}

/// Part of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferSlice {
    /// The buffer.
    pub handle: vk::Buffer,
    /// The part's first byte. Uploads share buffers, so even a whole one starts anywhere.
    pub offset: u64,
    /// The part's bytes.
    pub size: u64,
    /// The address of the part's first byte; 0 unless the buffer has that usage.
    pub address: vk::DeviceAddress,
}

impl BufferSlice {
    /// The part, for a descriptor. A descriptor can't be empty, so that of an empty part shows the
    /// buffer's first byte, which a shader sees as an array of no elements.
    pub fn descriptor(&self) -> vk::DescriptorBufferInfo {
        let (offset, range) = if self.size == 0 { (0, 1) } else { (self.offset, self.size) };
        vk::DescriptorBufferInfo { buffer: self.handle, offset, range }
    }
}

/// A pass with more uses than this has them looked up in an index.
const FEW_USES: usize = 16;

/// Looks among one pass's uses, or among all live ones.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'l> {
    pub graph: &'l Graph,
    pub bound: &'l BoundPlan,
    pub pass: Option<PassId>,
}

impl<'l> Lookup<'l> {
    #[cold]
    pub fn error(&self, handle: &Handle, problem: Problem) -> Error {
        let id = self.graph.resource_of(handle);
        self.graph.error(self.pass, id, id.map(|_| self.graph.part_of(handle)), problem).into()
    }

    /// What `serves` gives for a use of the handle's resource for which it gives something.
    #[inline]
    pub fn find<T>(&self, handle: &Handle, serves: impl Fn(usize, &Use) -> Option<T>) -> Option<T> {
        let id = self.graph.resource_of(handle)?;
        let among = match self.pass {
            Some(pass) => self.graph.uses_of(pass),
            None if self.graph.resource(id).traits.optional => return None,
            None => return self.search(handle, 0..self.graph.uses().len(), &serves),
        };
        if among.len() > FEW_USES {
            return self.search(handle, among, &serves);
        }
        let uses = among.clone().zip(&self.graph.uses()[among]);
        uses.filter(|(_, declared)| declared.resource == id)
            .find_map(|(index, declared)| serves(index, declared))
    }

    #[inline(never)]
    fn search<T>(
        &self,
        handle: &Handle,
        among: Range<usize>,
        serves: &dyn Fn(usize, &Use) -> Option<T>,
    ) -> Option<T> {
        let mut candidates = self.bound.uses(self.graph).candidates(self.graph, handle, among);
        candidates.find_map(|index| serves(index, &self.graph.uses()[index]))
    }

    /// What stands for a handle, where its image is too small for the mips that it names.
    #[inline]
    pub fn fitted(&self, handle: impl Into<Handle>) -> Handle {
        self.graph.fitted(handle.into(), self.pass)
    }

    #[cold]
    fn not_found(&self, handle: &Handle) -> Error {
        match self.graph.resource_of(handle) {
            Some(_) if self.pass.is_some() => self.error(handle, Problem::Undeclared),
            Some(id) if self.graph.resource(id).traits.optional => {
                let why = "a swapchain's image is not acquired yet; ask for it in a callback";
                self.error(handle, Problem::BadView { why })
            }
            Some(_) => self.error(handle, Problem::NoLiveUse),
            None => self.graph.bad_handle(handle, self.pass).into(),
        }
    }

    /// A use that covers all of the handle's part, and that part.
    #[inline]
    pub fn covering(&self, handle: &Handle) -> Result<(usize, Part)> {
        let found = self.find(handle, |index, declared| {
            let covered = &self.bound.plan.uses[index].part;
            let part = if declared.was_declared_with(handle) {
                covered.clone()
            } else {
                self.graph.part_of(handle)
            };
            covered.contains(&part).then_some((index, part))
        });
        found.ok_or_else(|| self.not_found(handle))
    }

    #[inline]
    pub fn descriptor(&self, image: Image) -> Result<vk::DescriptorImageInfo> {
        self.use_with_view(image).map(|(_, descriptor)| descriptor)
    }

    #[inline]
    pub fn view(&self, image: Image) -> Result<View> {
        let (index, descriptor) = self.use_with_view(image)?;
        let (declared, planned) = (&self.graph.uses()[index], &self.bound.plan.uses[index]);
        let resource = self.graph.resource(declared.resource);
        let mut range = subresource_range(&planned.part);
        if self.bound.views.of_use(index) != Some(descriptor.image_view) {
            // It is the view of one mip of the use.
            range = subresource_range(&self.graph.part_of(&self.fitted(image)));
        }
        if let Some(slices) = declared.slices_of(resource) {
            range = range.base_array_layer(slices.start).layer_count(slices.len() as u32);
        }
        let kind = view_type(resource.shape, declared.view_kind, range.layer_count);
        let format = planned.view_format.to_vk();
        Ok(View { descriptor, kind, format, samples: resource.samples, range })
    }

    #[inline]
    fn use_with_view(&self, image: Image) -> Result<(usize, vk::DescriptorImageInfo)> {
        let (handle, bound) = (self.fitted(image), self.bound);
        let view_for = |index: usize, declared: &Use| {
            let image_view = if declared.was_declared_with(&handle) {
                bound.views.of_use(index)?
            } else {
                self.view_by_part(index, &handle)?
            };
            let image_layout = bound.plan.uses[index].layout.to_vk();
            Some((
                index,
                vk::DescriptorImageInfo { image_view, image_layout, ..Default::default() },
            ))
        };
        // An attachment's view has every aspect, so a shader's own comes first.
        let for_shader = self.find(&handle, |index, declared| {
            view_for(index, Some(declared).filter(|u| !u.role.is_attachment())?)
        });
        for_shader.or_else(|| self.find(&handle, view_for)).ok_or_else(|| self.no_view(&handle))
    }

    #[cold]
    fn no_view(&self, handle: &Handle) -> Error {
        if self
            .find(handle, |_, declared| declared.was_declared_with(handle).then_some(()))
            .is_none()
        {
            return self.not_found(handle);
        }
        let why = match self.graph.resource(handle.id()).format.class() {
            FormatClass::Ycbcr => {
                "a YCbCr image's view needs your sampler's conversion; use a view of your own, or \
                 declare a `plane`"
            }
            _ => {
                "it is declared in a way that takes no view, such as a transfer; \
                 ask for its `image`"
            }
        };
        self.error(handle, Problem::BadView { why })
    }

    /// The view of a use that was declared in other words, or of one mip of a storage use.
    fn view_by_part(&self, index: usize, handle: &Handle) -> Option<vk::ImageView> {
        let (covered, wanted) = (&self.bound.plan.uses[index].part, self.graph.part_of(handle));
        let ((mips, layers), (wanted_mips, wanted_layers)) =
            (covered.mips_and_layers(), wanted.mips_and_layers());
        let (declared, image) =
            (self.graph.handle_of(UseId(index as u32)), self.graph.resource(handle.id()));
        let alike = declared.view() == handle.view()
            && declared.components() == handle.components()
            && declared.slices_of(image) == handle.slices_of(image)
            && wanted.aspects().contains(covered.aspects());
        if !alike || layers != wanted_layers {
            None
        } else if mips == wanted_mips {
            self.bound.views.of_use(index)
        } else if wanted_mips.len() == 1 {
            self.bound.views.of_mip(index, wanted_mips.start)
        } else {
            None
        }
    }

    pub fn image(&self, image: Image) -> Result<ImageSlice> {
        let handle = self.fitted(image);
        let (index, part) = self.covering(&handle)?;
        let (raw, resource) =
            (self.bound.objects[handle.id().index()].raw, self.graph.resource(handle.id()));
        let mut slice = ImageSlice::new(raw, resource, &part, self.bound.plan.uses[index].layout);
        // The plan has a stand-in for an empty part, but no work must be sized by that.
        if handle.span() != Span::WHOLE && self.graph.part_of(&handle).is_empty() {
            slice.range.layer_count = 0;
        }
        Ok(slice)
    }

    #[inline]
    pub fn buffer(&self, buffer: Buffer) -> Result<BufferSlice> {
        let (_, part) = self.covering(&buffer.into())?;
        let bound = &self.bound.objects[buffer.id().index()];
        match part {
            // An upload's buffer may be larger than its bytes.
            Part::Bytes(bytes)
                if Handle::from(buffer).span().is_open_ended() && bytes.start <= bound.size =>
            {
                Ok(bound.slice(bytes.start..bound.size))
            }
            Part::Bytes(bytes) if bytes.end <= bound.size => Ok(bound.slice(bytes)),
            _ => Err(self
                .error(&buffer.into(), Problem::OutOfBounds { whole: Part::Bytes(0..bound.size) })),
        }
    }

    pub fn fill(&self, upload: Buffer, share: Option<usize>) -> Result<UploadBytes<'l>> {
        let slice = self.buffer(upload)?;
        let start = slice.offset - self.bound.objects[upload.id().index()].offset;
        let bytes = start..start + slice.size;
        let lent = self.bound.mappings.lend(upload.id(), bytes, self.pass, share);
        lent.map_err(|why| self.error(&upload.into(), Problem::BadState { why }))
    }
}

impl Bound {
    #[inline]
    fn slice(&self, bytes: Range<u64>) -> BufferSlice {
        let offset = self.offset + bytes.start;
        BufferSlice {
            handle: vk::Buffer::from_raw(self.raw),
            offset,
            size: bytes.end - bytes.start,
            address: if self.address == 0 { 0 } else { self.address + offset },
        }
    }
}
