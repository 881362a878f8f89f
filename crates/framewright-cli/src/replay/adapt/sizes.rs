//! Shrinks a frame, aligns its buffer ranges, and widens its render areas.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use anyhow::{Result, ensure};
use framewright_core::file::{FileArea, FilePass, FileUse, FrameFile};
use framewright_core::{Effect, Extent, Role};
use framewright_vulkan::DeviceDesc;

use super::{Notes, Numbers};
use crate::replay::device::limits_of;
use crate::replay::generate::ELEMENT_BYTES;

/// How many times each side is halved. Halving keeps a mip the size of the image that matches it.
#[derive(Clone, Copy, Debug)]
pub struct Scale(u32);

impl FromStr for Scale {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |halvings: &u32| {
            text == format!("1/{}", 1 << halvings)
                || text.parse() == Ok(0.5f64.powi(*halvings as i32))
        };
        (0..16).find(named).map(Self).ok_or("expected 1, 1/2, 1/4, 1/8 or a further half")
    }
}

pub fn fit(
    file: &mut FrameFile,
    numbers: &Numbers,
    device: &DeviceDesc,
    scale: Scale,
    notes: &mut Notes,
) -> Result<()> {
    let limits = limits_of(device);
    let alignment = (limits.min_storage_buffer_offset_alignment)
        .max(limits.min_uniform_buffer_offset_alignment)
        .max(limits.min_texel_buffer_offset_alignment)
        .max(ELEMENT_BYTES);
    shrink_images(file, numbers, scale);
    resize_buffers(file, numbers, scale, alignment);
    widen_areas(file, numbers, scale, notes)?;
    for used in file.passes.iter().flat_map(|pass| &pass.uses) {
        let Some(whole) = file.resources[numbers[&used.resource]].size else { continue };
        let size = used.bytes.map_or(whole, |[_, count]| count);
        let most = limits.max_uniform_buffer_range;
        if used.kind.role == Role::Uniform && size > most.into() {
            notes.add(
                format!("only the first {most} bytes of a uniform buffer are read"),
                &used.resource,
            );
        }
    }
    Ok(())
}

/// The members of histories that follow one another, which must stay alike.
fn pairs(file: &FrameFile, numbers: &Numbers) -> Vec<[usize; 2]> {
    let members = file.resources.iter().enumerate();
    members.filter_map(|(own, it)| Some([own, numbers[it.previous_of.as_ref()?]])).collect()
}

/// An image shrinks only as far as its mips allow, and no further than those that must match it.
fn shrink_images(file: &mut FrameFile, numbers: &Numbers, Scale(wanted): Scale) {
    let most =
        |extent: Extent, mips: Option<u32>| wanted.min(extent.full_mips() - mips.unwrap_or(1));
    let mut halvings: Vec<_> = (file.resources.iter())
        .map(|resource| match resource.extent {
            Some(extent) if resource.mips > Some(1) => most(extent, resource.mips),
            _ => wanted,
        })
        .collect();
    let matched = |used: &&FileUse| {
        used.kind.role.is_attachment() || matches!(used.kind.role, Role::PixelRead | Role::Transfer)
    };
    let group = |pass: &FilePass| {
        pass.uses.iter().filter(matched).map(|used| numbers[&used.resource]).collect()
    };
    let mut groups: Vec<Vec<usize>> = file.passes.iter().map(group).collect();
    groups.extend(pairs(file, numbers).into_iter().map(Vec::from));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for group in &groups {
            let least = group.iter().map(|&member| halvings[member]).min().unwrap_or(wanted);
            group.iter().for_each(|&member| {
                changed |= std::mem::replace(&mut halvings[member], least) != least
            });
        }
    }
    for (resource, halvings) in file.resources.iter_mut().zip(halvings) {
        if let Some(extent) = &mut resource.extent {
            resource.dimensions = resource.dimensions.or((extent.depth > 1).then_some(3));
            *extent = extent.mip(halvings);
        }
    }
}

/// Moves each end of a range to where a descriptor can start. Ranges meet and cover just as before.
fn resize_buffers(file: &mut FrameFile, numbers: &Numbers, Scale(halvings): Scale, alignment: u64) {
    let sizes: Vec<_> = file.resources.iter().map(|resource| resource.size).collect();
    let mut ranges: Vec<Vec<&mut [u64; 2]>> = Vec::new();
    let mut new_sizes = Vec::new();
    for resource in &mut file.resources {
        ranges.push(resource.exits.iter_mut().filter_map(|exit| exit.bytes.as_mut()).collect());
        new_sizes.push(&mut resource.size);
    }
    for used in file.passes.iter_mut().flat_map(|pass| &mut pass.uses) {
        ranges[numbers[&used.resource]].extend(&mut used.bytes);
    }
    for ((ranges, size), new_size) in ranges.into_iter().zip(sizes).zip(new_sizes) {
        let Some(size) = size else { continue };
        let ends: BTreeSet<_> =
            ranges.iter().flat_map(|range| [range[0], range[0] + range[1]]).chain([size]).collect();
        let (mut moved, mut last) = (BTreeMap::from([(0, 0)]), 0);
        for &end in ends.range(1..) {
            let length = ((end - last) >> (2 * halvings)).max(1);
            moved.insert(
                end,
                moved[&last]
                    + length.next_multiple_of(if end == size { ELEMENT_BYTES } else { alignment }),
            );
            last = end;
        }
        for range in ranges {
            *range = [moved[&range[0]], moved[&(range[0] + range[1])] - moved[&range[0]]];
        }
        *new_size = Some(moved[&size]);
    }
    // The members of a history have different ranges, so some have grown more than others.
    let (pairs, resources) = (pairs(file, numbers), &mut file.resources);
    while let Some(&[a, b]) = pairs.iter().find(|&&[a, b]| resources[a].size != resources[b].size) {
        let larger = resources[a].size.max(resources[b].size);
        resources[a].size = larger;
        resources[b].size = larger;
    }
}

/// Texels outside a render area may be undefined, so each area grows to all of its attachments.
fn widen_areas(
    file: &mut FrameFile,
    numbers: &Numbers,
    Scale(halvings): Scale,
    notes: &mut Notes,
) -> Result<()> {
    let (old_areas, mut new_indices) = (std::mem::take(&mut file.areas), BTreeMap::new());
    for pass in &mut file.passes {
        let attachments = pass.uses.iter().filter(|used| used.kind.role.is_attachment());
        let size_of = |used: &FileUse| {
            let extent = file.resources[numbers[&used.resource]]
                .extent?
                .mip(used.mips.map_or(0, |[first, _]| first));
            Some([extent.width, extent.height])
        };
        let common =
            attachments.clone().filter_map(size_of).reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]);
        ensure!(
            attachments
                .filter(|used| used.kind.effect != Effect::Read)
                .all(|used| size_of(used) == common),
            "pass {:?} can't be replayed: it writes an attachment that is larger than another",
            pass.name
        );
        let Some(index) = &mut pass.area else { continue };
        let old = old_areas[*index];
        let shrunk = old.size.map(|side| (side >> halvings).max(1));
        let size = common.unwrap_or(shrunk);
        if size != shrunk {
            notes.add("render areas are widened to their attachments", &pass.name);
        }
        *index = *new_indices.entry((*index, size)).or_insert_with(|| {
            file.areas.push(FileArea { origin: [0, 0], size, outside: old.outside });
            file.areas.len() - 1
        });
    }
    Ok(())
}
