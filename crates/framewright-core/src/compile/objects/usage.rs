//! The usage and create flags that accesses call for.

use crate::{
    Accesses, Aspects, BufferUsage, Graph, ImageFlags, ImageUsage, Layout, PackedViewFormat,
    RawAccess, Resource, Role, Use, ViewKind,
};

/// Usage and create flags of either kind of object.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub image: ImageUsage,
    pub flags: ImageFlags,
    pub buffer: BufferUsage,
}

impl Usage {
    /// What one use of some `aspects` calls for by itself. That is nothing if its resource can't
    /// serve it.
    #[inline(always)]
    pub fn of_use(graph: &Graph, declared: &Use, aspects: Aspects) -> Self {
        let resource = graph.resource(declared.resource);
        let mut usage = Self::default();
        if let Some(raw) = graph.raw_access(declared) {
            let of_raw = Self::of_raw(resource, raw);
            usage.image = of_raw.image;
            usage.buffer = of_raw.buffer;
        } else if let Some(row) = declared.role.row(declared.effect) {
            if !resource.is_image() {
                usage.buffer = row.buffers.unwrap_or_default();
            } else if let Some(images) = &row.images {
                usage.image = images.with_aspects(aspects).0;
            }
        }
        if declared.view_kind == ViewKind::Plain && declared.view_format == PackedViewFormat::OWN {
            return usage;
        }
        usage.flags = match declared.view_kind {
            ViewKind::Cube if resource.is_image() => ImageFlags::CUBE_COMPATIBLE,
            ViewKind::Slices if resource.is_image() => ImageFlags::TYPE_2D_ARRAY_COMPATIBLE,
            _ => ImageFlags::empty(),
        };
        // A transfer goes through no view.
        if declared.sees_blocks_of(resource) && declared.role != Role::Transfer {
            usage.flags |= ImageFlags::BLOCK_TEXEL_VIEW_COMPATIBLE | ImageFlags::MUTABLE_FORMAT;
        }
        usage
    }

    #[cold]
    fn of_raw(resource: &Resource, raw: &RawAccess) -> Self {
        let mut usage = Self::of_accesses(resource, raw.enters.access, raw.enters_in);
        let so_far = Resource { image_usage: resource.image_usage | usage.image, ..*resource };
        usage.image |= Self::of_accesses(&so_far, Accesses::empty(), raw.leaves_in).image;
        usage
    }

    /// What some accesses in some layout call for.
    #[cold]
    pub fn of_accesses(resource: &Resource, access: Accesses, layout: Layout) -> Self {
        if !resource.is_image() {
            return Self { buffer: access.buffer_usage(), ..Self::default() };
        }
        let by_access = access.image_usage(resource.aspects());
        let by_layout = layout.usage(resource.aspects(), resource.image_usage | by_access);
        Self { image: by_access | by_layout.unwrap_or_default(), ..Self::default() }
    }

    #[inline]
    pub fn add_to(self, object: &mut Resource) {
        object.image_usage |= self.image;
        object.image_flags |= self.flags;
        object.buffer_usage |= self.buffer;
    }

    /// Adds this to an object that is yet to be created. Names what an existing one lacks.
    #[inline]
    pub(super) fn require_of(self, object: &mut Resource) -> Result<(), String> {
        if !object.pre_exists() {
            self.add_to(object);
            return Ok(());
        }
        let missing = Self {
            image: self.image - object.image_usage,
            flags: self.flags - object.image_flags,
            buffer: self.buffer - object.buffer_usage,
        };
        if missing.image.is_empty() && missing.flags.is_empty() && missing.buffer.is_empty() {
            return Ok(());
        }
        Err(missing.name_some())
    }

    #[cold]
    fn name_some(self) -> String {
        if !self.image.is_empty() {
            format!("{} usage", self.image)
        } else if !self.flags.is_empty() {
            format!("the {} flag", self.flags)
        } else {
            format!("{} usage", self.buffer)
        }
    }
}
