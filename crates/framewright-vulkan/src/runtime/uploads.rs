//! Laying a frame's uploads out in a few shared buffers, its pages.

use framewright_core::{Graph, Resource, ResourceId, Role};

use super::Runtime;
use crate::allocator::MemorySource;
use crate::bound::BoundPlan;
use crate::declaration::{Binding, Declaration, Upload};
use crate::error::Result;
use crate::memory::ObjectId;

const PAGE_NAME: &str = "Framewright uploads";
/// Pages are powers of two between these sizes. A larger upload has one to itself.
const SMALLEST_PAGE: u64 = 16 << 10;
const LARGEST_PAGE: u64 = 1 << 20;
/// The most that any device asks of the offset of a uniform, storage or texel buffer.
const ALIGNMENT: u64 = 256;
/// A copy to an image starts at a multiple of its texel's size, which may have three components.
const COPY_ALIGNMENT: u64 = 3 * ALIGNMENT;

/// The page that is being filled.
struct Page {
    object: ObjectId,
    size: u64,
    used: u64,
}

impl Runtime {
    /// Gives each live upload a range of a page, and copies its bytes there.
    pub(super) fn bind_uploads(
        &mut self,
        declaration: &Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        let graph = &declaration.graph;
        let current = self.plans.cache.current();
        let mut unplaced = 0;
        for (id, _) in uploads_of(declaration) {
            if let Some(room) = room_for(graph, current, id).filter(|&room| room <= LARGEST_PAGE) {
                unplaced += room.next_multiple_of(alignment_for(graph, current, id));
            }
        }

        let mut open: Option<Page> = None;
        for (id, upload) in uploads_of(declaration) {
            let current = self.plans.cache.current();
            let Some(room) = room_for(graph, current, id) else { continue };
            let alignment = alignment_for(graph, current, id);
            let (object, offset) = if room > LARGEST_PAGE {
                (self.take_page(source, graph.resource_name(id), graph.resource(id))?, 0)
            } else {
                open.take_if(|page| page.used.next_multiple_of(alignment) + room > page.size);
                let page = match &mut open {
                    Some(page) => page,
                    None => {
                        let size = unplaced.next_power_of_two().clamp(SMALLEST_PAGE, LARGEST_PAGE);
                        let resource = Resource { size, ..*graph.resource(id) };
                        let object = self.take_page(source, PAGE_NAME, &resource)?;
                        open.insert(Page { object, size, used: 0 })
                    }
                };
                let offset = page.used.next_multiple_of(alignment);
                page.used = offset + room;
                unplaced -= room.next_multiple_of(alignment);
                (page.object, offset)
            };
            let bytes = match upload {
                Upload::Copied(range) => &declaration.uploads[range.clone()],
                Upload::Blank(_) => &[],
            };
            self.resources.objects[object].upload(offset..offset + room, bytes, upload.len())?;
            let place = offset..offset + upload.len();
            self.plans.cache.current_mut().bind_upload(
                &mut self.resources.objects,
                id,
                object,
                place,
            )?;
        }
        Ok(())
    }

    /// A page that is this frame's until that is complete.
    fn take_page(
        &mut self,
        source: &mut dyn MemorySource,
        name: &str,
        resource: &Resource,
    ) -> Result<ObjectId> {
        let object = match self.resources.spares.borrow(&mut self.resources.objects, resource) {
            Some(object) => object,
            None => {
                let object =
                    self.resources.create(&mut self.plans.planner, source, name, resource)?;
                self.resources.spares.give_back(&mut self.resources.objects, object);
                object
            }
        };
        self.resources.objects[object].last_used = self.resources.objects.now;
        if self.labels() != crate::Labels::Off {
            self.resources.objects.rename(object, name);
        }
        Ok(object)
    }
}

fn uploads_of(declaration: &Declaration) -> impl Iterator<Item = (ResourceId, &Upload)> {
    declaration.bindings.iter().filter_map(|(id, binding)| match binding {
        Binding::Upload(upload) => Some((*id, upload)),
        _ => None,
    })
}

/// The bytes that the plan knows an upload to have, unless no live pass uses it.
fn room_for(graph: &Graph, bound: &BoundPlan, id: ResourceId) -> Option<u64> {
    bound.plan.resources[id.index()].steps.is_some().then(|| graph.resource(id).size)
}

fn alignment_for(graph: &Graph, bound: &BoundPlan, id: ResourceId) -> u64 {
    for used in bound.uses(graph).of(id) {
        if matches!(graph.uses()[used.index()].role, Role::Transfer | Role::Raw) {
            return COPY_ALIGNMENT;
        }
    }
    ALIGNMENT
}
