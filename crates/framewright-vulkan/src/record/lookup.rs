//! From a handle to the Vulkan objects of a use that covers it.

use ash::vk::{self, Handle as _};
use framewright_core::*;

use crate::bound::BoundPlan;
use crate::convert::{ToVulkan, subresource_range};
use crate::error::{Error, Result};

/// Part of an image, as a pass finds it.
#[derive(Clone, Copy, Debug)]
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
    /// The part.
    pub range: vk::ImageSubresourceRange,
}

impl ImageSlice {
    /// The part's first mip, for copies and blits.
    pub fn first_mip(&self) -> vk::ImageSubresourceLayers {
        let vk::ImageSubresourceRange { aspect_mask, base_mip_level, base_array_layer, layer_count, .. } = self.range;
        vk::ImageSubresourceLayers { aspect_mask, mip_level: base_mip_level, base_array_layer, layer_count }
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

/// Part of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferSlice {
    /// The buffer.
    pub handle: vk::Buffer,
    /// The part's first byte.
    pub offset: u64,
    /// The part's bytes.
    pub size: u64,
    /// The address of the part's first byte; 0 unless the buffer has that usage.
    pub address: vk::DeviceAddress,
}

impl BufferSlice {
    /// The part, for a descriptor.
    pub fn descriptor(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: self.offset, range: self.size }
    }
}

/// Looks among one pass's uses, or among all live ones.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'l> {
    pub graph: &'l Graph,
    pub bound: &'l BoundPlan,
    pub pass: Option<PassId>,
}

impl Lookup<'_> {
    #[cold]
    pub fn error(&self, handle: &Handle, problem: Problem) -> Error {
        let id = self.graph.resource_of(handle);
        self.graph.error(self.pass, id, id.map(|_| self.graph.part_of(handle)), problem).into()
    }

    /// What `serves` gives for the first use of the handle's resource for which it gives something.
    #[inline]
    fn find<T>(&self, handle: &Handle, serves: impl Fn(usize, &Use) -> Option<T>) -> Option<T> {
        let id = self.graph.resource_of(handle)?;
        let try_use =
            |index: usize| serves(index, Some(&self.graph.uses()[index]).filter(|declared| declared.resource == id)?);
        match self.pass {
            Some(pass) => self.graph.uses_of(pass).find_map(try_use),
            None if self.graph.resource(id).traits.optional => None,
            None => self.bound.uses_of(self.graph, id).filter_map(try_use).last(),
        }
    }

    #[cold]
    fn not_found(&self, handle: &Handle) -> Error {
        match self.graph.resource_of(handle) {
            Some(_) => self.error(handle, Problem::Undeclared),
            None => self.error(handle, Problem::ForeignHandle { of: "resource", number: handle.id().0 }),
        }
    }

    /// A use that covers all of the handle's part, and that part.
    #[inline]
    pub fn covering(&self, handle: &Handle) -> Result<(usize, Part)> {
        let found = self.find(handle, |index, declared| {
            let covered = &self.bound.plan.uses[index].part;
            let part = if declared.was_declared_with(handle) { covered.clone() } else { self.graph.part_of(handle) };
            covered.contains(&part).then_some((index, part))
        });
        found.ok_or_else(|| self.not_found(handle))
    }

    #[inline]
    pub fn descriptor(&self, image: Image) -> Result<vk::DescriptorImageInfo> {
        let (handle, bound) = (Handle::from(image), self.bound);
        let view_for = |index: usize, declared: &Use| {
            let image_view = match declared.was_declared_with(&handle) {
                true => bound.views.of_use(index)?,
                false => self.view_by_part(index, &handle)?,
            };
            let image_layout = bound.plan.uses[index].layout.to_vk();
            Some(vk::DescriptorImageInfo { image_view, image_layout, ..Default::default() })
        };
        // An attachment's view has every aspect, so a shader's own comes first.
        let for_shader =
            self.find(&handle, |index, declared| view_for(index, Some(declared).filter(|u| !u.role.is_attachment())?));
        for_shader.or_else(|| self.find(&handle, view_for)).ok_or_else(|| self.not_found(&handle))
    }

    /// The view of a use that was declared in other words, or of one mip of a storage use.
    fn view_by_part(&self, index: usize, handle: &Handle) -> Option<vk::ImageView> {
        let (covered, wanted) = (&self.bound.plan.uses[index].part, self.graph.part_of(handle));
        let ((mips, layers), (wanted_mips, wanted_layers)) = (covered.mips_and_layers(), wanted.mips_and_layers());
        let alike = self.graph.handle_of(UseId(index as u32)).view() == handle.view()
            && wanted.aspects().contains(covered.aspects());
        match () {
            _ if !alike || layers != wanted_layers => None,
            _ if mips == wanted_mips => self.bound.views.of_use(index),
            _ => self.bound.views.of_mip(index, wanted_mips.start).filter(|_| wanted_mips.len() == 1),
        }
    }

    pub fn image(&self, image: Image) -> Result<ImageSlice> {
        let (index, part) = self.covering(&image.into())?;
        let (raw, resource) = (self.bound.objects[image.id().index()].raw, self.graph.resource(image.id()));
        Ok(ImageSlice::new(raw, resource, &part, self.bound.plan.uses[index].layout))
    }

    #[inline]
    pub fn buffer(&self, buffer: Buffer) -> Result<BufferSlice> {
        let (_, part) = self.covering(&buffer.into())?;
        let bound = &self.bound.objects[buffer.id().index()];
        // An upload's buffer may be larger than its bytes.
        let whole = part == Part::whole(self.graph.resource(buffer.id()));
        match if whole { Part::Bytes(0..bound.size) } else { part } {
            Part::Bytes(bytes) if bytes.end <= bound.size && !bytes.is_empty() => Ok(BufferSlice {
                handle: vk::Buffer::from_raw(bound.raw),
                offset: bytes.start,
                size: bytes.end - bytes.start,
                address: if bound.address == 0 { 0 } else { bound.address + bytes.start },
            }),
            _ => Err(self.error(&buffer.into(), Problem::OutOfBounds { whole: Part::Bytes(0..bound.size) })),
        }
    }
}
