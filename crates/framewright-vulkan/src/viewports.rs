//! The parts of a frame that have a reference extent of their own, and the images that follow one.

use framewright_core::{Extent, Graph, ResourceId};

use crate::desc::ImageDesc;
use crate::name_list::NameId;
use crate::unique::unique;

/// A part of one frame with a reference extent and a blackboard of its own, from
/// [`Frame::viewport`](crate::Frame::viewport).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    pub(crate) id: ViewportId,
    stamp: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ViewportId(pub u32);

impl ViewportId {
    /// Stands for all that is in no viewport.
    const FRAME: Self = Self(0);
}

#[derive(Default)]
struct Declared {
    /// The frame itself has none.
    name: Option<NameId>,
    reference: Extent,
    /// The viewport in which it was declared.
    parent: Option<ViewportId>,
    /// Tells its handle from those of other frames.
    stamp: u64,
    /// The place of the last image that follows it.
    last_image: Option<usize>,
}

/// An image whose size follows a viewport's reference extent.
pub(crate) struct RelativeImage {
    pub id: ResourceId,
    pub desc: ImageDesc,
    viewport: ViewportId,
    /// The place of the one before it that follows the same viewport.
    earlier: Option<usize>,
}

pub(crate) struct Viewports {
    /// By id.
    declared: Vec<Declared>,
    /// The one in which declarations now land.
    pub current: ViewportId,
    relative: Vec<RelativeImage>,
}

impl Default for Viewports {
    fn default() -> Self {
        let declared = vec![Declared::default()];
        Self { declared, current: ViewportId::FRAME, relative: Vec::new() }
    }
}

impl Viewports {
    #[inline]
    pub fn clear(&mut self) {
        self.declared.truncate(1);
        self.declared[0] = Declared::default();
        self.current = ViewportId::FRAME;
        self.relative.clear();
    }

    fn get(&self, id: ViewportId) -> &Declared {
        &self.declared[id.0 as usize]
    }

    pub fn add(&mut self, name: NameId, reference: Extent) -> Viewport {
        let (id, stamp) = (ViewportId(self.declared.len() as u32), unique());
        self.declared.push(Declared {
            name: Some(name),
            reference,
            parent: Some(self.current),
            stamp,
            last_image: None,
        });
        Viewport { id, stamp }
    }

    /// Gives `None` for a viewport of another frame.
    pub fn name_of(&self, viewport: Viewport) -> Option<NameId> {
        let declared = self.declared.get(viewport.id.0 as usize)?;
        if declared.stamp == viewport.stamp { declared.name } else { None }
    }

    /// The current viewport, and then each that surrounds it.
    pub fn outwards(&self) -> impl Iterator<Item = ViewportId> {
        std::iter::successors(Some(self.current), |&id| self.get(id).parent)
    }

    /// That of the current viewport.
    #[inline]
    pub fn reference(&self) -> Extent {
        self.get(self.current).reference
    }

    /// Has an image follow the current viewport.
    pub fn add_relative(&mut self, id: ResourceId, desc: ImageDesc) {
        let last = &mut self.declared[self.current.0 as usize].last_image;
        let earlier = last.replace(self.relative.len());
        self.relative.push(RelativeImage { id, desc, viewport: self.current, earlier });
    }

    /// The images that follow a viewport, each with its reference extent.
    pub fn relative_images(&self) -> impl Iterator<Item = (&RelativeImage, Extent)> {
        self.relative.iter().map(|image| (image, self.get(image.viewport).reference))
    }

    /// Resizes the current viewport and its images.
    pub fn resize(&mut self, reference: Extent, graph: &mut Graph) {
        self.declared[self.current.0 as usize].reference = reference;
        let mut next = self.get(self.current).last_image;
        while let Some(place) = next {
            let image = &self.relative[place];
            next = image.earlier;
            let resized = image.desc.resolve(reference);
            let resource = graph.resource_mut(image.id);
            resource.extent = resized.extent;
            resource.mips = resized.mips;
        }
    }
}
