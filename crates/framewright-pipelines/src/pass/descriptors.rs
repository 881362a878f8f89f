//! Checking what is bound against what the shader expects, and writing its descriptors.
//!
//! This waits until recording, since only then are the formats and sizes of all resources known.

use std::slice;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{BufferSlice, DataReader, Error, View};
use smallvec::SmallVec;

use super::record::Player;
use super::script::Value;
use super::stored::Stored;
use crate::error::{Checked, require};
use crate::interface::{ImageType, Kind, Numeric, Slot};
use crate::layout::Set;
use crate::sampler::Sampler;

/// Descriptors are written so many at a time, from the stack.
const BATCH: usize = 16;

enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Buffer(vk::DescriptorBufferInfo),
    Structure(vk::AccelerationStructureKHR),
}

struct Write {
    binding: u32,
    element: u32,
    kind: vk::DescriptorType,
    descriptor: Descriptor,
}

impl Player<'_> {
    #[inline]
    pub(super) fn write_set(&self, set: &Set) -> Result<(), Error> {
        let version = self.version;
        let pooled = match &set.pool {
            Some(pool) => Some(pool.take(&version.device, self.pass.kept())?),
            None => None,
        };
        let mut batch = SmallVec::<[Write; BATCH]>::new();
        for &(position, kind) in &set.slots {
            let slot = &version.interface.slots[position];
            let mut elements = self.elements_of(position);
            for element in 0..slot.count {
                // SAFETY: the slot was given this many, also if the shader has been replaced.
                let value = unsafe { Value::read(&mut elements) };
                if batch.len() == BATCH {
                    self.send(set.number, pooled, &batch);
                    batch.clear();
                }
                let descriptor = self.describe(slot, value)?;
                batch.push(Write { binding: slot.place.binding, element, kind, descriptor });
            }
        }
        self.send(set.number, pooled, &batch);
        if let Some(pooled) = pooled {
            self.bind_set(set.number, pooled);
        }
        Ok(())
    }

    #[inline]
    fn elements_of(&self, position: usize) -> DataReader<'_> {
        let first = self.table[position].expect("work is declared only with every used slot bound");
        let mut elements = self.script;
        elements.bytes(first.get());
        elements
    }

    /// Writes into `pooled`, or pushes.
    #[inline]
    fn send(&self, number: u32, pooled: Option<vk::DescriptorSet>, batch: &[Write]) {
        let mut structures = SmallVec::<[_; BATCH]>::new();
        for write in batch {
            if let Descriptor::Structure(handle) = &write.descriptor {
                let info = vk::WriteDescriptorSetAccelerationStructureKHR::default();
                structures.push(info.acceleration_structures(slice::from_ref(handle)));
            }
        }
        let mut structures = structures.iter_mut();
        let mut writes = SmallVec::<[vk::WriteDescriptorSet<'_>; BATCH]>::new();
        for Write { binding, element, kind, descriptor } in batch {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(pooled.unwrap_or_default())
                .dst_binding(*binding)
                .dst_array_element(*element)
                .descriptor_type(*kind);
            writes.push(match descriptor {
                Descriptor::Image(info) => write.image_info(slice::from_ref(info)),
                Descriptor::Buffer(info) => write.buffer_info(slice::from_ref(info)),
                Descriptor::Structure(_) => {
                    let structure = structures.next().expect("each has been listed");
                    write.descriptor_count(1).push_next(structure)
                }
            });
        }
        let device = &self.version.device;
        match (pooled, &device.push) {
            // SAFETY: the layout has a pushed set at this number, and each write fits its binding.
            (None, Some((push, _))) => unsafe {
                let layout = self.layout.handle;
                push.cmd_push_descriptor_set(self.pass.cmd(), self.point, layout, number, &writes);
            },
            // SAFETY: no pending frame and no other thread has the set, and each write fits.
            _ => unsafe { device.api.update_descriptor_sets(&writes, &[]) },
        }
    }

    #[inline(always)]
    fn describe(&self, slot: &Slot, value: Value) -> Result<Descriptor, Error> {
        let device = &self.version.device;
        let reject = |why| self.reject(format!("binding {slot} {why}"));
        Ok(match value {
            Value::Image { image, sampler } => {
                let view = self.pass.view_of(image)?;
                check_view(slot, &view).map_err(reject)?;
                let mut descriptor = view.descriptor;
                if let Some(sampler) = sampler {
                    self.check_sampler(sampler, &view).map_err(reject)?;
                    descriptor.sampler = sampler.handle(device)?;
                }
                if !slot.samplers.is_empty() {
                    self.check_separate_samplers(slot, &view).map_err(reject)?;
                }
                Descriptor::Image(descriptor)
            }
            Value::Sampler { sampler } => Descriptor::Image(
                vk::DescriptorImageInfo::default().sampler(sampler.handle(device)?),
            ),
            Value::Buffer { buffer } => {
                let slice = self.pass.buffer(buffer)?;
                Descriptor::Buffer(describe_buffer(slot, slice, &device.limits).map_err(reject)?)
            }
            Value::Structure { handle } => Descriptor::Structure(handle),
        })
    }

    #[inline]
    fn check_sampler(&self, sampler: Sampler, view: &View) -> Checked {
        let format = view.format;
        if sampler.compare.is_some() {
            require!(
                view.range.aspect_mask == vk::ImageAspectFlags::DEPTH,
                "compares depth, but was given {format:?}"
            );
        } else if sampler.is_linear {
            let features = self.version.device.format_properties(format).optimal_tiling_features;
            require!(
                features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR)
                    && numeric_of(view) == Numeric::Float,
                "was given {format:?}, which the device can't filter; use `Sampler::NEAREST`"
            );
        }
        require!(
            !sampler.has_float_border() || numeric_of(view) == Numeric::Float,
            "was given {format:?}, which can't have this sampler's edge; use `Edge::Clamp`"
        );
        Ok(())
    }

    fn check_separate_samplers(&self, image: &Slot, view: &View) -> Checked {
        for (position, slot) in self.version.interface.slots.iter().enumerate() {
            // Which element of an array of samplers meets the image is up to the shader.
            if !slot.is_used() || !image.samplers.contains(&slot.place) || slot.count != 1 {
                continue;
            }
            // SAFETY: a slot that is used has been given its element.
            let value = unsafe { Value::read(&mut self.elements_of(position)) };
            if let Value::Sampler { sampler } = value {
                self.check_sampler(sampler, view)?;
            }
        }
        Ok(())
    }
}

#[inline]
fn numeric_of(view: &View) -> Numeric {
    match view.range.aspect_mask {
        vk::ImageAspectFlags::STENCIL => Numeric::Uint,
        _ => Numeric::of(view.format),
    }
}

#[inline]
fn check_view(slot: &Slot, view: &View) -> Checked {
    let (Kind::Sampled(image)
    | Kind::Combined(image)
    | Kind::StorageImage(image)
    | Kind::PixelRead { image, .. }) = slot.kind
    else {
        unreachable!("declaring gives images only to slots that take them");
    };
    let ImageType { view: kind, numeric, is_multisampled, format } = image;
    require!(
        view.kind == kind,
        "is a {kind:?} view, but was given a {:?} one; choose with `layer` or `viewed_as`",
        view.kind
    );
    require!(
        format == view.format || format == vk::Format::UNDEFINED,
        "is {format:?}, but was given {:?}; change the image's format or the shader's",
        view.format
    );
    require!(numeric == numeric_of(view), "holds {numeric}, but was given {:?}", view.format);
    require!(
        is_multisampled == (view.samples > 1),
        "is {}multisampled, but was given an image with {} samples a texel",
        if is_multisampled { "" } else { "not " },
        view.samples
    );
    require!(
        view.range.level_count == 1 || !slot.kind.is_storage(),
        "is a storage image, which has one mip, but was given {}; choose one with `mip`",
        view.range.level_count
    );
    Ok(())
}

#[inline]
fn describe_buffer(
    slot: &Slot,
    mut slice: BufferSlice,
    limits: &vk::PhysicalDeviceLimits,
) -> Checked<vk::DescriptorBufferInfo> {
    let (least, alignment, most) = match slot.kind {
        Kind::Uniform { bytes } => {
            // The shader sees only its block, so the rest of a large buffer need not be bound.
            let most = u64::from(limits.max_uniform_buffer_range);
            slice.size = slice.size.min(most.max(bytes));
            (bytes, limits.min_uniform_buffer_offset_alignment, most)
        }
        Kind::Storage { bytes } => {
            let most = u64::from(limits.max_storage_buffer_range);
            (bytes, limits.min_storage_buffer_offset_alignment, most)
        }
        _ => unreachable!("declaring gives buffers only to slots that take them"),
    };
    let descriptor = slice.descriptor();
    let size = slice.size;
    require!(size >= least, "needs {least} bytes, but was given {size}");
    require!(size <= most, "was given {size} bytes, and the device allows {most}; bind a `range`");
    require!(
        // The alignment is a power of two.
        descriptor.offset & alignment.saturating_sub(1) == 0,
        "was given a range that does not start at a multiple of {alignment}, as the device needs"
    );
    Ok(descriptor)
}
