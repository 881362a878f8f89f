//! Turns a frame into one that generated passes can run on this device, and says what that changed.

mod accesses;
mod formats;
mod sizes;
mod views;

use std::collections::HashMap;

use anyhow::{Context, Result};
use framewright_core::file::{FileLife, FileResource, FileState, FrameFile, ResourceKind};
use framewright_core::flags::OptionFlags;
use framewright_core::*;
use framewright_vulkan::DeviceDesc;
pub use sizes::Scale;

use super::contents::starts_valid;
use super::notes::Notes;
use crate::planned::Planned;

/// Each resource's index, by name.
type Numbers = HashMap<String, usize>;

pub fn to_device(frame: Planned, device: &DeviceDesc, scale: Scale) -> Result<(Planned, Notes)> {
    let (mut file, mut notes) = (frame.file.clone(), Notes::default());
    file.options = frame.plan.options;
    if !file.options.lend_history {
        for resource in file.resources.iter_mut().filter(|member| member.previous_of.is_some()) {
            resource.previous_of = None;
            notes.add(
                "the members of histories are imports, which don't take turns",
                &resource.name,
            );
        }
    }
    keep_choices(&mut file, &frame.plan, &mut notes);
    file.abilities = NominalDevice::default().abilities;
    let numbers: Numbers =
        file.resources.iter().map(|resource| resource.name.clone()).zip(0..).collect();
    accesses::simplify(&mut file, &frame, &mut notes)?;
    views::flatten_formats(&mut file, &frame, &mut notes);
    views::simplify(&mut file, &frame, &mut notes);
    file.resources.iter_mut().for_each(|resource| disown(resource, &mut notes));
    for pass in file.passes.iter().filter(|pass| pass.extended) {
        notes.add("rendering begins without the engine's own structures and flags", &pass.name);
    }
    sizes::fit(&mut file, &numbers, device, scale, &mut notes)?;
    add_usage(&mut file)?;
    let compiled = |file| {
        Planned::compile(file, &OptionFlags::default())
            .context("the frame can't be approximated for a replay")
    };
    let draft = compiled(file.clone())?;
    formats::replace_missing(&mut file, &draft, &numbers, device, &mut notes)?;
    Ok((compiled(file)?, notes))
}

/// Writes down what `plan` decided from facts that the replay's runtime won't have.
fn keep_choices(file: &mut FrameFile, plan: &Plan, notes: &mut Notes) {
    // Imports and histories are filled beforehand, so no initial contents would be needed.
    for id in plan.live() {
        let pass = &mut file.passes[id.index()];
        if std::mem::take(&mut pass.if_undefined) {
            notes.add("the initial contents of the saved frame are given in each one", &pass.name);
        }
    }
    // Without the file's times, the runtime would guess, and move other passes.
    if plan.measured_forecast().is_some() {
        file.options.queues = Queues::Marked;
        for step in &plan.steps {
            for id in &step.passes {
                let pass = &mut file.passes[id.index()];
                pass.queue = step.queue;
                if step.queue != Queue::Graphics {
                    let queue = step.queue;
                    notes.add(format!("the file's times choose the {queue} queue"), &pass.name);
                }
            }
        }
    }
}

/// Takes out what ties a resource to an engine, its window and its device.
fn disown(resource: &mut FileResource, notes: &mut Notes) {
    let name = &resource.name;
    if matches!(resource.life, FileLife::Tracked | FileLife::Streamed) {
        resource.life = FileLife::Imported;
        notes.add("persistent resources are imports, which return to their first queue", name);
    }
    if std::mem::take(&mut resource.gated) | std::mem::take(&mut resource.optional) {
        notes.add(
            "swapchain images, and imports that wait for a semaphore, are plain imports",
            name,
        );
    }
    if std::mem::take(&mut resource.extension) != 0 {
        notes.add("images are created without the engine's own structures and flags", name);
    }
    let entries = resource.enters.iter().flatten();
    if entries.chain(&resource.exits).any(|state| state.foreign_family.is_some()) {
        notes.add("nothing is handed to or from a queue family outside the frame", name);
    }
    // Each frame finds its imports as the work before it left them.
    if matches!(resource.life, FileLife::Imported | FileLife::Output) {
        resource.life = if starts_valid(resource) { FileLife::Imported } else { FileLife::Output };
    }
    (resource.enters, resource.memory, resource.lazy) = (None, None, false);
    resource.host_visible &= resource.kind == ResourceKind::Buffer;
    for exit in &mut resource.exits {
        *exit = FileState { foreign_family: None, discarded: false, ..exit.clone() };
        if !(Layout::UNDEFINED..=Layout::TRANSFER_DST_OPTIMAL).contains(&exit.layout) {
            notes.add(format!("images exit in GENERAL in place of {}", exit.layout), name);
            exit.layout = Layout::GENERAL;
        }
        if accesses::needs_extensions(exit.stages) {
            notes.add(format!("resources exit to all stages in place of {}", exit.stages), name);
            (exit.stages, exit.access) = (Scope::ALL.stages, Scope::ALL.access);
        }
    }
}

/// Gives each object the usage that its passes now need, and that it takes to fill it and read it
/// back.
fn add_usage(file: &mut FrameFile) -> Result<()> {
    // The usages of Vulkan 1.0, which need no extension.
    let plain_image = ImageUsage::from_bits_retain(0xff) - ImageUsage::TRANSIENT_ATTACHMENT;
    let plain_buffer = BufferUsage::from_bits_retain(0x1ff);
    let take = |resource: &mut FileResource| {
        let flags = resource.image_flags.take().unwrap_or_default();
        (
            resource.image_usage.take().unwrap_or_default() & plain_image,
            flags
                & (ImageFlags::MUTABLE_FORMAT
                    | ImageFlags::CUBE_COMPATIBLE
                    | ImageFlags::EXTENDED_USAGE),
            resource.buffer_usage.take().unwrap_or_default() & plain_buffer,
        )
    };
    let given: Vec<_> = file.resources.iter_mut().map(take).collect();
    let graph = file.graph()?;
    for ((resource, inferred), (mut image, flags, mut buffer)) in
        file.resources.iter_mut().zip(graph.resources()).zip(given)
    {
        image.set(
            ImageUsage::TRANSFER_DST,
            image.contains(ImageUsage::TRANSFER_DST) || inferred.pre_exists(),
        );
        if inferred.life != Life::Transient {
            image |= ImageUsage::SAMPLED;
            buffer |= BufferUsage::STORAGE_BUFFER;
        }
        match resource.kind {
            ResourceKind::Buffer => resource.buffer_usage = Some(buffer | inferred.buffer_usage),
            ResourceKind::Image => {
                resource.image_usage = Some(image | inferred.image_usage);
                resource.image_flags = Some(flags | inferred.image_flags);
            }
        }
    }
    Ok(())
}
