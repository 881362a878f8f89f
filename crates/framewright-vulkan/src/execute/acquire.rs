//! Acquiring an execution's swapchain images, each as late as can be.

use framewright_core::ResourceId;
use framewright_core::plan::{Batch, Command, Plan};

use crate::bound::BoundPlan;
use crate::declaration::Declaration;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::memory::Objects;
use crate::swapchain::{Acquired, Swapchains};

/// Dropping it, after an error or in a panic, keeps its images for the next frame.
pub(super) struct Acquirer<'a> {
    swapchains: &'a mut Swapchains,
    objects: &'a mut Objects,
    images: &'a mut Vec<Acquired>,
    /// A bit for each swapchain that has been asked for an image.
    asked: u32,
}

impl Drop for Acquirer<'_> {
    fn drop(&mut self) {
        self.images.drain(..).for_each(|image| self.swapchains.hold(image));
    }
}

/// A bit for each swapchain without which a resource ends up undefined.
fn spoilers(plan: &Plan, id: ResourceId) -> u32 {
    plan.final_states_of(id).first().map_or(0, |last| last.spoiled_without)
}

/// A bit for each swapchain that a batch is the first to use or depends on, and for those without
/// which they would be spoiled.
fn wanted_by(batch: &Batch, plan: &Plan, declaration: &Declaration) -> u32 {
    let commands = plan.commands[batch.commands.start as usize..batch.commands.end as usize].iter();
    let mut wanted = commands.fold(0, |mask, command| match command {
        Command::Step(step) => {
            let first = plan.steps[*step as usize].passes.first();
            mask | first.map_or(0, |pass| plan.passes[pass.index()].depends_on_optional)
        }
        _ => mask,
    });
    for _ in &declaration.swapchains {
        for (&(id, _), bit) in declaration.swapchains.iter().zip(0..) {
            let gated_here = batch.gates.iter().any(|gate| gate.0 == id);
            wanted |= if gated_here || wanted >> bit & 1 == 1 { 1 << bit | spoilers(plan, id) } else { 0 };
        }
    }
    wanted
}

impl<'a> Acquirer<'a> {
    pub fn new(swapchains: &'a mut Swapchains, objects: &'a mut Objects, images: &'a mut Vec<Acquired>) -> Self {
        Self { swapchains, objects, images, asked: 0 }
    }

    /// Leaves the images in their list, for the execution to present.
    pub fn finish(self) {
        std::mem::forget(self);
    }

    /// Acquires and binds what one batch needs, and notes in the declaration what is not to be had.
    #[inline]
    pub fn acquire_for(
        &mut self,
        batch: usize,
        gpu: &Gpu,
        bound: &mut BoundPlan,
        declaration: &mut Declaration,
    ) -> Result<()> {
        if declaration.swapchains.len() == self.asked.count_ones() as usize {
            return Ok(());
        }
        self.acquire(
            wanted_by(&bound.plan.batches[batch], &bound.plan, declaration) & !self.asked,
            gpu,
            bound,
            declaration,
        )
    }

    fn acquire(
        &mut self,
        mut wanted: u32,
        gpu: &Gpu,
        bound: &mut BoundPlan,
        declaration: &mut Declaration,
    ) -> Result<()> {
        self.asked |= wanted;
        let (numbered, missing) = (declaration.swapchains.iter().zip(0..), &mut declaration.outcome.missing);
        for (&(id, swapchain), bit) in numbered.clone().filter(|(_, bit)| wanted >> bit & 1 == 1) {
            let Some(image) = self.swapchains.acquire(gpu, swapchain)? else {
                *missing |= 1 << bit;
                continue;
            };
            self.images.push(image);
            bound.bind(self.objects, id, image.object)?;
        }
        // An image that nothing would be drawn to is kept for a later frame, not presented.
        for _ in &declaration.swapchains {
            for (&(id, swapchain), bit) in numbered.clone() {
                if wanted >> bit & 1 == 1 && (spoilers(&bound.plan, id) | 1 << bit) & *missing != 0 {
                    (wanted, *missing) = (wanted & !(1 << bit), *missing | 1 << bit);
                    self.swapchains.get(swapchain)?.info.skipped += 1;
                    let unused = self.images.extract_if(.., |image| image.swapchain == swapchain);
                    unused.for_each(|image| self.swapchains.hold(image));
                }
            }
        }
        Ok(())
    }
}
