//! The host-visible buffers that hold a frame's copies and noise.

use ash::vk::{self, Handle};
use framewright_core::{BufferUsage, Life, Resource, Traits};

use crate::allocator::MemorySource;
use crate::error::{Error, Result};
use crate::memory::{ObjectId, Objects};
use crate::planner::Planner;

/// A page is larger only if it holds a single slot.
const PAGE_BYTES: usize = 64 << 20;
const NAME: &str = "the audit's copies";

/// Some bytes of a page.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    page: usize,
    pub offset: usize,
    pub bytes: usize,
}

/// Slots are reserved first, and then the pages are created, each as large as it has to be.
#[derive(Default)]
pub(super) struct Pages {
    sizes: Vec<usize>,
    created: Vec<(ObjectId, vk::Buffer)>,
}

/// The contents of all pages.
pub(super) struct Mapped<'o>(Vec<&'o [u8]>);

impl Pages {
    pub fn reserve(&mut self, bytes: usize, alignment: usize) -> Slot {
        let end = self.sizes.last().map(|size| size.next_multiple_of(alignment) + bytes);
        let end = match end {
            Some(end) if end <= PAGE_BYTES => end,
            _ => {
                self.sizes.push(0);
                bytes
            }
        };
        let page = self.sizes.len() - 1;
        self.sizes[page] = end;
        Slot { page, offset: end - bytes, bytes }
    }

    pub fn create(
        &mut self,
        objects: &mut Objects,
        planner: &mut Planner,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        for &size in &self.sizes {
            // As a readback it gets memory that the host reads quickly.
            let page = Resource {
                buffer_usage: BufferUsage::TRANSFER_SRC | BufferUsage::TRANSFER_DST,
                life: Life::Exported,
                traits: Traits { host_visible: true, ..Traits::default() },
                ..Resource::buffer(size as u64)
            };
            let needs = planner.needs(&page)?.map_err(|why| {
                Error::Unsupported(format!("the device can't create a buffer for {NAME}: {why}"))
            })?;
            let id = objects.create_alone(source, NAME, &page, needs)?;
            objects.rename(id, NAME);
            self.created.push((id, vk::Buffer::from_raw(objects[id].raw)));
        }
        Ok(())
    }

    pub fn buffer(&self, slot: Slot) -> vk::Buffer {
        self.created[slot.page].1
    }

    pub fn bytes_mut<'o>(&self, objects: &'o mut Objects, slot: Slot) -> Result<&'o mut [u8]> {
        Ok(&mut objects[self.created[slot.page].0].mapped()?[slot.offset..][..slot.bytes])
    }

    /// The GPU must be done with them.
    pub fn map<'o>(&self, objects: &'o mut Objects) -> Result<Mapped<'o>> {
        let mut pages = Vec::new();
        for &(id, _) in &self.created {
            let bytes = std::ptr::from_ref(objects[id].mapped()?);
            // SAFETY: each page has memory of its own, which stays mapped and untouched for as long
            // as `objects` is borrowed.
            pages.push(unsafe { &*bytes });
        }
        Ok(Mapped(pages))
    }

    pub fn retire(&mut self, objects: &mut Objects) {
        for (id, _) in self.created.drain(..) {
            objects.retire_idle(id);
        }
    }
}

impl Mapped<'_> {
    pub fn get(&self, slot: Slot) -> &[u8] {
        &self.0[slot.page][slot.offset..][..slot.bytes]
    }
}
