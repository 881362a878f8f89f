//! Images and image views.

use std::ops::Range;

use ash::vk::{
    self, Handle, ImageAspectFlags as Aspect, ImageCreateFlags as Flags, ImageType,
    ImageUsageFlags as Usage, ImageViewType as ViewType,
};

use super::faults::OUT_OF_MEMORY;
use super::memory::{Binding, Needs};
use super::{Device, Outcome};
use crate::machine::{Shape, Step};
use crate::pointers::{Allocator, In, Out, find_in, one, slice, structure_types};
use crate::region::Grid;
use crate::{Region, format};

pub struct Image {
    pub kind: ImageType,
    pub flags: Flags,
    pub format: vk::Format,
    /// Its format list; empty if it has none.
    pub view_formats: Vec<vk::Format>,
    /// The types of the `pNext` chain that it was created with.
    pub structures: Vec<vk::StructureType>,
    pub extent: vk::Extent3D,
    pub mips: u32,
    pub layers: u32,
    pub samples: vk::SampleCountFlags,
    pub usage: Usage,
    pub families: Vec<u32>,
    pub needs: Needs,
    /// Its memory or its swapchain.
    pub backing: Option<u64>,
    pub presentable: bool,
}

impl Image {
    pub fn aspects(&self) -> Aspect {
        format::aspects(self.format)
    }

    pub fn mip_extent(&self, mip: u32) -> [u32; 3] {
        mip_extent(self.extent, mip)
    }
}

pub struct View {
    pub image: vk::Image,
    pub region: Region,
    pub format: vk::Format,
    pub usage: Usage,
    /// The size of its first mip, and its number of layers or slices.
    pub extent: [u32; 3],
    pub flags: vk::ImageViewCreateFlags,
    pub is_swizzled: bool,
    /// It shows only some of the slices or planes of its subresources.
    pub is_partial: bool,
}

fn mip_extent(extent: vk::Extent3D, mip: u32) -> [u32; 3] {
    [extent.width, extent.height, extent.depth].map(|size| (size >> mip).max(1))
}

/// Resolves a `REMAINING` count. `None` if the range is empty or goes past `limit`.
fn index_range(base: u32, count: u32, limit: u32) -> Option<Range<u32>> {
    let end = if count == u32::MAX { limit } else { base.checked_add(count)? };
    (base < end && end <= limit).then_some(base..end)
}

impl Device {
    fn validate_image(&self, info: &vk::ImageCreateInfo) -> Outcome {
        let vk::ImageCreateInfo {
            format, usage, extent, mip_levels, array_layers, samples, ..
        } = *info;
        ensure!(!usage.is_empty(), Usage, "an image needs a usage");
        let limits = self.image_limits(format, info.image_type, usage, info.flags);
        let limits =
            limits.ok_or_else(|| violation!(Usage, "{format:?} does not support {usage:?}"))?;
        if usage.contains(Usage::TRANSIENT_ATTACHMENT) {
            let attachment =
                Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT | Usage::INPUT_ATTACHMENT;
            let rest = usage & !Usage::TRANSIENT_ATTACHMENT;
            ensure!(
                !rest.is_empty() && attachment.contains(rest),
                Usage,
                "a transient attachment cannot have {usage:?}"
            );
        }
        let max = limits.max_extent;
        let sizes = [
            (extent.width, max.width),
            (extent.height, max.height),
            (extent.depth, max.depth),
            (array_layers, limits.max_array_layers),
        ];
        ensure!(
            sizes.iter().all(|(size, max)| (1..=*max).contains(size)),
            InvalidParameter,
            "{:?} cannot have {extent:?} and {array_layers} layers",
            info.image_type
        );
        let full_chain = extent.width.max(extent.height).max(extent.depth).ilog2() + 1;
        ensure!(
            (1..=full_chain).contains(&mip_levels),
            InvalidParameter,
            "{extent:?} cannot have {mip_levels} mips"
        );
        let samples_fit =
            samples.as_raw().is_power_of_two() && limits.sample_counts.contains(samples);
        ensure!(
            samples_fit && (samples.as_raw() == 1 || mip_levels == 1),
            InvalidParameter,
            "this image cannot have {samples:?} samples"
        );
        let cube_fits = info.image_type == ImageType::TYPE_2D
            && extent.width == extent.height
            && array_layers >= 6;
        ensure!(
            cube_fits || !info.flags.contains(Flags::CUBE_COMPATIBLE),
            InvalidParameter,
            "a cube needs six square layers"
        );
        ensure!(
            matches!(
                info.initial_layout,
                vk::ImageLayout::UNDEFINED | vk::ImageLayout::PREINITIALIZED
            ),
            Layout,
            "an image cannot start in {:?}",
            info.initial_layout
        );
        Ok(())
    }

    fn image_needs(&self, info: &vk::ImageCreateInfo) -> Outcome<Needs> {
        self.validate_image(info)?;
        let profile = &self.profile;
        let (block_bytes, edge) = format::block(info.format).unwrap_or((1, 1));
        let blocks = (0..info.mip_levels).map(|mip| {
            let [width, height, depth] = mip_extent(info.extent, mip);
            u64::from(width.div_ceil(edge)) * u64::from(height.div_ceil(edge)) * u64::from(depth)
        });
        let bytes = blocks.sum::<u64>()
            * block_bytes
            * u64::from(info.array_layers * info.samples.as_raw());
        let size = bytes.next_multiple_of(profile.image_alignment);
        let is_color = format::aspects(info.format) == Aspect::COLOR;
        let mut memory_type_bits =
            if is_color { profile.color_memory_types } else { profile.depth_memory_types };
        if info.usage.contains(Usage::TRANSIENT_ATTACHMENT) {
            memory_type_bits |= profile.lazy_memory_types();
        }
        Ok(Needs {
            requirements: vk::MemoryRequirements {
                size,
                alignment: profile.image_alignment,
                memory_type_bits,
            },
            dedicated: size >= profile.dedicated_from_size
                || profile.dedicated_multisampled && info.samples.as_raw() > 1,
        })
    }

    /// Creates an image of the application, or of a swapchain.
    pub(super) fn add_image(
        &mut self,
        info: &vk::ImageCreateInfo,
        families: Vec<u32>,
        swapchain: Option<u64>,
    ) -> Outcome<vk::Image> {
        let needs = self.image_needs(info)?;
        let presentable = swapchain.is_some();
        let handle: vk::Image =
            if presentable { self.objects.create_uncounted() } else { self.objects.create() };
        let grid = Grid { mips: info.mip_levels.into(), layers: info.array_layers.into() };
        let planes = 1 + u64::from(format::aspects(info.format).contains(Aspect::STENCIL));
        let shape = Shape {
            grid: Some(grid),
            len: planes * grid.mips * grid.layers,
            linear: info.tiling == vk::ImageTiling::LINEAR,
            concurrent: !families.is_empty(),
            presentable,
            initial_layout: info.initial_layout,
        };
        self.step(Step::Create(handle.as_raw(), shape));
        let vk::ImageCreateInfo {
            image_type: kind,
            flags,
            format,
            extent,
            mip_levels: mips,
            array_layers: layers,
            samples,
            usage,
            ..
        } = *info;
        self.images.insert(
            handle,
            Image {
                kind,
                flags,
                format,
                view_formats: Vec::new(),
                structures: Vec::new(),
                extent,
                mips,
                layers,
                samples,
                usage,
                families,
                needs,
                backing: swapchain,
                presentable,
            },
        );
        Ok(handle)
    }

    pub unsafe fn create_image(
        &mut self,
        info: In<vk::ImageCreateInfo>,
        _: Allocator,
        out: Out<vk::Image>,
    ) -> Outcome {
        self.fallible("vkCreateImage", OUT_OF_MEMORY)?;
        // SAFETY: the array belongs to a valid create info.
        let families = unsafe {
            self.sharing(
                info.sharing_mode,
                info.p_queue_family_indices,
                info.queue_family_index_count,
            )
        }?;
        // SAFETY: so does the chain, with its list.
        let listed = unsafe {
            let list = find_in::<vk::ImageFormatListCreateInfo>(info.p_next);
            list.map_or(&[][..], |list| slice(list.p_view_formats, list.view_format_count))
        };
        ensure!(
            listed
                .iter()
                .all(|&view| format::block(view).is_none()
                    || format::are_compatible(info.format, view))
                && (listed.len() < 2 || info.flags.contains(Flags::MUTABLE_FORMAT)),
            Usage,
            "a {:?} image with {:?} cannot list {listed:?}",
            info.format,
            info.flags
        );
        // SAFETY: the chain belongs to a valid create info.
        let structures = unsafe { structure_types(info.p_next) }?;
        let image = self.add_image(&info, families, None)?;
        self.images.get_mut(image)?.structures = structures;
        self.images.get_mut(image)?.view_formats = listed.to_vec();
        out.set(image)
    }

    pub fn image_extension(&self, image: vk::Image) -> Outcome<(Flags, Vec<vk::StructureType>)> {
        let image = self.images.get(image)?;
        Ok((image.flags, image.structures.clone()))
    }

    pub fn destroy_image(&mut self, image: vk::Image, _: Allocator) -> Outcome {
        ensure!(
            !self.images.get(image).is_ok_and(|image| image.presentable),
            Swapchain,
            "{} belongs to a swapchain",
            self.name(image)
        );
        self.destroy(image)?;
        self.images.take(image).map(drop)
    }

    pub fn get_image_memory_requirements(
        &mut self,
        image: vk::Image,
        out: Out<vk::MemoryRequirements>,
    ) -> Outcome {
        out.set(self.images.get(image)?.needs.requirements)
    }

    pub unsafe fn get_image_memory_requirements2(
        &mut self,
        info: In<vk::ImageMemoryRequirementsInfo2>,
        out: &mut vk::MemoryRequirements2,
    ) -> Outcome {
        // SAFETY: the chain is valid and writable.
        unsafe { self.images.get(info.image)?.needs.write(out) }
    }

    pub unsafe fn get_device_image_memory_requirements(
        &mut self,
        info: In<vk::DeviceImageMemoryRequirements>,
        out: &mut vk::MemoryRequirements2,
    ) -> Outcome {
        // SAFETY: the create info is valid, and the chain is valid and writable.
        unsafe { self.image_needs(one(info.p_create_info)?)?.write(out) }
    }

    pub fn bind_image_memory(
        &mut self,
        handle: vk::Image,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> Outcome {
        self.fallible("vkBindImageMemory", OUT_OF_MEMORY)?;
        let image = self.images.get(handle)?;
        self.place(
            handle.as_raw(),
            image.needs,
            image.backing.is_some(),
            Binding { memory, offset },
        )?;
        self.images.get_mut(handle)?.backing = Some(memory.as_raw());
        Ok(())
    }

    pub fn image_region(
        &self,
        handle: vk::Image,
        range: &vk::ImageSubresourceRange,
    ) -> Outcome<Region> {
        let (image, aspects) = (self.images.get(handle)?, range.aspect_mask);
        let mips = index_range(range.base_mip_level, range.level_count, image.mips);
        let layers = index_range(range.base_array_layer, range.layer_count, image.layers);
        match mips.zip(layers) {
            Some((mips, layers)) if !aspects.is_empty() && image.aspects().contains(aspects) => {
                Ok(Region::Image { image: handle, aspects, mips, layers })
            }
            _ => Err(violation!(Range, "{range:?} is not a part of {}", self.name(handle)).into()),
        }
    }

    pub unsafe fn create_image_view(
        &mut self,
        info: In<vk::ImageViewCreateInfo>,
        _: Allocator,
        out: Out<vk::ImageView>,
    ) -> Outcome {
        self.fallible("vkCreateImageView", OUT_OF_MEMORY)?;
        let (image, name) = (self.images.get(info.image)?, self.name(info.image));
        ensure!(image.backing.is_some(), Memory, "{name} is not bound");
        let (kind, format, range) = (info.view_type, info.format, info.subresource_range);

        // The layers of a 2D view of a 3D image are slices, which are not subresources.
        let of_slices = image.kind == ImageType::TYPE_3D && kind != ViewType::TYPE_3D;
        let mut subresources =
            if of_slices { range.base_array_layer(0).layer_count(1) } else { range };
        let planes = [Aspect::PLANE_0, Aspect::PLANE_1, Aspect::PLANE_2];
        let mut planes = planes.into_iter().zip(format::planes(image.format));
        let plane = planes.find(|plane| plane.0 == range.aspect_mask).map(|plane| *plane.1);
        if plane.is_some() {
            subresources.aspect_mask = Aspect::COLOR;
        }
        ensure!(
            plane.is_some() || format::planes(image.format).is_empty(),
            Usage,
            "a view of all planes of {name} needs a conversion"
        );
        let region = self.image_region(info.image, &subresources)?;
        let [width, height, depth] = image.mip_extent(range.base_mip_level);
        let layers = index_range(
            range.base_array_layer,
            range.layer_count,
            if of_slices { depth } else { image.layers },
        );
        let layers = layers.map_or(0, |layers| layers.end - layers.start);
        let flat = image.kind == ImageType::TYPE_2D
            || of_slices && image.flags.contains(Flags::TYPE_2D_ARRAY_COMPATIBLE);
        let cube = image.flags.contains(Flags::CUBE_COMPATIBLE);
        let kind_fits = match kind {
            ViewType::TYPE_1D => image.kind == ImageType::TYPE_1D && layers == 1,
            ViewType::TYPE_1D_ARRAY => image.kind == ImageType::TYPE_1D,
            ViewType::TYPE_2D => flat && layers == 1,
            ViewType::TYPE_2D_ARRAY => flat && layers > 0,
            ViewType::CUBE => cube && layers == 6,
            ViewType::CUBE_ARRAY => cube && layers.is_multiple_of(6),
            _ => image.kind == ImageType::TYPE_3D,
        };
        ensure!(
            kind_fits,
            InvalidParameter,
            "{name} cannot have a {kind:?} view of {layers} layers"
        );

        let of_blocks = image.flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE)
            && format::shows_blocks(format, image.format);
        let one_mip = index_range(range.base_mip_level, range.level_count, image.mips)
            .is_some_and(|mips| mips.len() == 1);
        ensure!(
            (one_mip || !(of_slices || of_blocks)) && (layers == 1 || !of_blocks),
            Range,
            "a view of the slices or blocks of {name} cannot have {range:?}"
        );
        let reinterpretable = image.flags.contains(Flags::MUTABLE_FORMAT)
            && (of_blocks || format::are_compatible(plane.unwrap_or(image.format), format));
        let listed = image.view_formats.is_empty() || image.view_formats.contains(&format);
        ensure!(
            listed && (format == image.format || reinterpretable),
            Usage,
            "{name} ({:?}) cannot be viewed as {format:?}",
            image.format
        );
        // SAFETY: the chain is valid.
        let usage = unsafe { find_in::<vk::ImageViewUsageCreateInfo>(info.p_next) }
            .map_or(image.usage, |more| more.usage);
        let viewable = usage & !(Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        ensure!(
            !viewable.is_empty() && image.usage.contains(usage),
            Usage,
            "{name} ({:?}) cannot have a view for {usage:?}",
            image.usage
        );
        ensure!(
            format::supports_usage(self.format_features(format), usage),
            Usage,
            "a {format:?} view of {name} does not support {usage:?}"
        );

        let vk::ComponentMapping { r, g, b, a } = info.components;
        let is_swizzled = [r, g, b, a]
            .into_iter()
            .zip(vk::ComponentSwizzle::R.as_raw()..)
            .any(|(shown, own)| shown != vk::ComponentSwizzle::IDENTITY && shown.as_raw() != own);
        let view = View {
            image: info.image,
            region,
            format,
            usage,
            extent: [width, height, layers],
            flags: info.flags,
            is_swizzled,
            is_partial: plane.is_some() || (of_slices && layers < depth),
        };
        let handle = self.objects.create();
        self.views.insert(handle, view);
        out.set(handle)
    }

    pub fn destroy_image_view(&mut self, view: vk::ImageView, _: Allocator) -> Outcome {
        self.destroy(view)?;
        self.views.take(view).map(drop)
    }

    pub fn view_region(&self, view: vk::ImageView) -> Outcome<Region> {
        Ok(self.views.get(view)?.region.clone())
    }

    pub fn view_formats(&self, image: vk::Image) -> Outcome<Vec<vk::Format>> {
        Ok(self.images.get(image)?.view_formats.clone())
    }

    pub fn image_usage(&self, image: vk::Image) -> Outcome<Usage> {
        Ok(self.images.get(image)?.usage)
    }
}
