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
        for image in self.images.drain(..) {
            self.swapchains.hold(image);
        }
    }
}

/// A bit for each swapchain without which a resource ends up undefined.
fn spoilers(plan: &Plan, id: ResourceId) -> u32 {
    plan.final_states_of(id).first().map_or(0, |last| last.spoiled_without)
}

/// A bit for each swapchain that a batch is the first to use or depends on, and for those without
/// which they would be spoiled.
fn wanted_by(batch: &Batch, plan: &Plan, declaration: &Declaration) -> u32 {
    let mut wanted = 0;
    for command in &plan.commands[batch.commands.start as usize..batch.commands.end as usize] {
        if let Command::Step(step) = command
            && let Some(pass) = plan.steps[*step].passes.first()
        {
            wanted |= plan.passes[pass.index()].depends_on_optional;
        }
    }
    // One swapchain may spoil another, and that a third. No such chain is longer than their number.
    for _ in &declaration.swapchains {
        for (bit, &(id, _)) in declaration.swapchains.iter().enumerate() {
            if wanted & 1 << bit != 0 || batch.gates.iter().any(|gate| gate.0 == id) {
                wanted |= 1 << bit | spoilers(plan, id);
            }
        }
    }
    wanted
}

impl<'a> Acquirer<'a> {
    pub fn new(
        swapchains: &'a mut Swapchains,
        objects: &'a mut Objects,
        images: &'a mut Vec<Acquired>,
    ) -> Self {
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
        let wanted = wanted_by(&bound.plan.batches[batch], &bound.plan, declaration) & !self.asked;
        self.acquire(wanted, gpu, bound, declaration)
    }

    fn acquire(
        &mut self,
        mut wanted: u32,
        gpu: &Gpu,
        bound: &mut BoundPlan,
        declaration: &mut Declaration,
    ) -> Result<()> {
        self.asked |= wanted;
        let missing = &mut declaration.outcome.missing;
        for (bit, &(id, swapchain)) in declaration.swapchains.iter().enumerate() {
            if wanted & 1 << bit == 0 {
                continue;
            }
            if self.swapchains.get(swapchain)?.resource.extent
                != declaration.graph.resource(id).extent
            {
                // It has been resized since the frame asked for its size.
                *missing |= 1 << bit;
                continue;
            }
            match self.swapchains.acquire(gpu, swapchain)? {
                Some(image) => {
                    self.images.push(image);
                    bound.bind(self.objects, id, image.object)?;
                }
                None => *missing |= 1 << bit,
            }
        }
        // An image that nothing would be drawn to is kept for a later frame, not presented. That
        // may spoil another in turn, hence the rounds.
        for _ in &declaration.swapchains {
            for (bit, &(id, swapchain)) in declaration.swapchains.iter().enumerate() {
                let is_spoiled = (spoilers(&bound.plan, id) | 1 << bit) & *missing != 0;
                if wanted & 1 << bit == 0 || !is_spoiled {
                    continue;
                }
                wanted &= !(1 << bit);
                *missing |= 1 << bit;
                self.swapchains.get(swapchain)?.info.skipped += 1;
                for image in self.images.extract_if(.., |image| image.swapchain == swapchain) {
                    self.swapchains.hold(image);
                }
            }
        }
        Ok(())
    }
}
