//! The resident resources, and which of their parts frames may be reading.

use std::collections::BTreeMap;
use std::ops::Range;

use ash::vk;
use framewright_core::*;

use super::LastUsers;
use super::handles::{Resident, ResidentImage};
use crate::convert::ToVulkan;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::memory::{ObjectId, Slab, SlabKey, ViewKey};
use crate::ticket::Serial;
use crate::view_usage::{VIEWED, usage_as};

/// All of a view must be in the layout that its descriptor names, even the mips that a shader
/// stays away from. Only in this one can those be copied to meanwhile.
pub(crate) const LAYOUT: Layout = Layout::GENERAL;

/// Runs of bytes, or of subresources counted by mip and then layer. No two touch.
#[derive(Default)]
struct Runs {
    end_by_start: BTreeMap<u64, u64>,
}

impl Runs {
    /// The last run that shares something with `range`.
    fn last_within(&self, range: &Range<u64>) -> Option<Range<u64>> {
        let (&start, &end) = self.end_by_start.range(..range.end).next_back()?;
        (end > range.start && !range.is_empty()).then_some(start..end)
    }

    fn insert(&mut self, mut range: Range<u64>) {
        while let Some(run) = self.last_within(&(range.start.saturating_sub(1)..range.end + 1)) {
            self.end_by_start.remove(&run.start);
            range = range.start.min(run.start)..range.end.max(run.end);
        }
        self.end_by_start.insert(range.start, range.end);
    }

    fn remove(&mut self, range: Range<u64>) {
        while let Some(run) = self.last_within(&range) {
            self.end_by_start.remove(&run.start);
            if run.start < range.start {
                self.end_by_start.insert(run.start, range.start);
            }
            if run.end > range.end {
                self.end_by_start.insert(range.end, run.end);
            }
        }
    }
}

pub(crate) struct Entry {
    name: Box<str>,
    pub object: ObjectId,
    pub resource: Resource,
    /// What has been streamed to and not discarded since.
    written: Runs,
    pub(super) users_of_discarded: LastUsers,
    /// Something has been discarded since its last request in the background.
    pub(super) has_new_discards: bool,
    pub(super) last_ordered_request: u64,
    /// The last flush that uses it, or 0.
    pub(super) last_flush: u64,
    /// The last that uses it in the background, or 0.
    pub(super) last_background_flush: u64,
}

impl Entry {
    #[cold]
    pub fn error(&self, why: impl Into<String>) -> Error {
        Error::Resident { name: self.name.to_string(), why: why.into() }
    }

    /// What a handle names, without regard to its region.
    pub fn part(&self, handle: Resident) -> Result<Part> {
        let whole = Part::whole(&self.resource);
        let part = handle.span.within(&self.resource, Aspects::empty());
        if !whole.contains(&part) {
            return Err(self.error(format!("the part is out of bounds; the resource has {whole}")));
        }
        Ok(part)
    }

    /// What a handle names, where a region makes no sense.
    pub fn part_without_region(&self, handle: Resident) -> Result<Part> {
        if handle.region.is_some() {
            return Err(self.error("a region can only be streamed to; name whole mips and layers"));
        }
        self.part(handle)
    }

    pub fn view_key(&self, gpu: &Gpu, image: ResidentImage) -> Result<ViewKey> {
        let (resource, part) = (&self.resource, self.part_without_region(image.part)?);
        let layers = part.mips_and_layers().1.len();
        let is_cube = image.view_kind == ViewKind::Cube;
        let why = if part.is_empty() {
            "a view needs at least one mip and one layer"
        } else if !usage_as(gpu, resource, resource.format).intersects(VIEWED) {
            "its usage allows no view; add SAMPLED"
        } else if image.view_kind != ViewKind::Plain && resource.shape == Shape::Image3d {
            "a 3D image has no array view"
        } else if is_cube && !resource.image_flags.contains(ImageFlags::CUBE_COMPATIBLE) {
            "a cube view needs the CUBE_COMPATIBLE flag in its description"
        } else if is_cube && !layers.is_multiple_of(6) {
            "a cube view needs layers in a multiple of six"
        } else if is_cube && layers > 6 && !gpu.support.cube_arrays {
            "a view of several cubes needs the `imageCubeArray` feature; enable it, or view one"
        } else {
            return Ok(ViewKey::new(&part, resource.format, image.view_kind));
        };
        Err(self.error(why))
    }

    fn runs_of(&self, part: &Part) -> impl Iterator<Item = Range<u64>> + use<> {
        let (mips, run) = match part {
            Part::Bytes(bytes) => (0..1, bytes.clone()),
            Part::Texels { mips, layers, .. } => {
                (mips.clone(), layers.start.into()..layers.end.into())
            }
        };
        let layers = u64::from(self.resource.layers);
        mips.map(move |mip| u64::from(mip) * layers + run.start..u64::from(mip) * layers + run.end)
    }

    pub(super) fn holds_any_of(&self, part: &Part) -> bool {
        self.runs_of(part).any(|run| self.written.last_within(&run).is_some())
    }

    pub(super) fn note_written(&mut self, part: &Part) {
        for run in self.runs_of(part) {
            self.written.insert(run);
        }
    }

    /// Notes that no frame after `last_frame` reads a part.
    pub fn discard(&mut self, part: &Part, last_frame: Serial) {
        if !self.holds_any_of(part) {
            return;
        }
        for run in self.runs_of(part) {
            self.written.remove(run);
        }
        self.users_of_discarded =
            LastUsers { frame: last_frame, ordered_request: self.last_ordered_request };
        self.has_new_discards = true;
    }
}

#[derive(Default)]
pub(crate) struct Residents(Slab<Entry>);

fn released() -> Error {
    Error::Misuse("a resident resource was released, or belongs to another runtime")
}

impl Residents {
    pub fn add(&mut self, name: &str, resource: Resource, object: ObjectId) -> Resident {
        Resident::whole(self.0.insert(Entry {
            name: name.into(),
            object,
            resource,
            written: Runs::default(),
            users_of_discarded: LastUsers::default(),
            has_new_discards: false,
            last_ordered_request: 0,
            last_flush: 0,
            last_background_flush: 0,
        }))
    }

    pub fn get(&self, key: SlabKey) -> Result<&Entry> {
        self.0.get(key).ok_or_else(released)
    }

    pub fn get_mut(&mut self, key: SlabKey) -> Result<&mut Entry> {
        self.0.get_mut(key).ok_or_else(released)
    }

    pub(super) fn remove(&mut self, key: SlabKey) -> Option<Entry> {
        self.0.remove(key)
    }

    pub(super) fn trim(&mut self) {
        self.0.trim();
    }
}

/// Whether bytes can be copied into such a resource, on any queue.
pub(crate) fn check_description(gpu: &Gpu, resource: &Resource) -> Result<(), String> {
    resource.check().map_err(|problem| problem.to_string())?;
    if resource.image_usage.is_empty() && resource.buffer_usage.is_empty() {
        return Err("its description must give its usage".into());
    }
    if !resource.is_image() {
        return Ok(());
    }
    let (format, flags) = (resource.format, resource.image_flags);
    let why = if format.aspects() != Aspects::COLOR || resource.samples > 1 {
        "a transfer queue copies only colour with one sample; use a persistent image"
    } else if format.block_extent()[2] > 1 {
        "its format has 3D blocks, which can't be streamed; use a persistent image"
    } else if flags.intersects(ImageFlags::SUBSAMPLED_EXT | ImageFlags::CORNER_SAMPLED_NV) {
        "a subsampled or corner-sampled image can't be streamed to; use a persistent image"
    } else if gpu.support.provides(format.extensions())
        && !gpu.format_features(format.to_vk()).contains(vk::FormatFeatureFlags::TRANSFER_DST)
    {
        return Err(format!("the device can't copy to {format} images; choose another format"));
    } else {
        return Ok(());
    };
    Err(why.into())
}

#[cfg(test)]
mod tests {
    use super::Runs;

    #[test]
    fn runs_agree_with_a_flag_for_each_cell() {
        let mut dice = fastrand::Rng::with_seed(1);
        let (mut runs, mut flags) = (Runs::default(), [false; 40]);
        for _ in 0..10_000 {
            let start = dice.usize(..39);
            let end = dice.usize(start + 1..=40.min(start + 8));
            let range = start as u64..end as u64;
            assert_eq!(runs.last_within(&range).is_some(), flags[start..end].contains(&true));
            let is_written = dice.bool();
            flags[start..end].fill(is_written);
            if is_written {
                runs.insert(range)
            } else {
                runs.remove(range)
            }
            let stretches = flags.split(|&flag| !flag).filter(|stretch| !stretch.is_empty());
            assert_eq!(runs.end_by_start.len(), stretches.count());
        }
    }
}
