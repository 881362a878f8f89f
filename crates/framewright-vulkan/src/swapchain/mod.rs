//! Swapchains: recreation, acquiring and presenting.

mod chain;
mod desc;
mod surface;

use ash::vk;
use framewright_core::Queue;

pub(crate) use chain::{Acquired, Chain};
pub use desc::{Swapchain, SwapchainDesc, SwapchainInfo};

use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::memory::Objects;

fn apis(gpu: &Gpu) -> Result<&(ash::khr::surface::Instance, ash::khr::swapchain::Device)> {
    gpu.presenting.as_ref().ok_or(Error::Misuse("a swapchain needs `Features::swapchain`"))
}

/// All of a runtime's swapchains.
#[derive(Default)]
pub(crate) struct Swapchains {
    pub chains: Vec<Chain>,
    /// Acquire semaphores with nothing pending.
    pub spare_semaphores: Vec<vk::Semaphore>,
    /// Acquire semaphores that are spare once the graphics queue has been idle.
    pub settled: Vec<vk::Semaphore>,
}

impl Swapchains {
    pub fn position(&self, id: Swapchain) -> Result<usize> {
        let found = self.chains.iter().position(|chain| chain.id == id);
        found.ok_or(Error::Misuse("the swapchain was destroyed, or belongs to another runtime"))
    }

    pub fn get(&mut self, id: Swapchain) -> Result<&mut Chain> {
        let position = self.position(id)?;
        Ok(&mut self.chains[position])
    }

    pub fn acquire(&mut self, gpu: &Gpu, id: Swapchain) -> Result<Option<Acquired>> {
        let position = self.position(id)?;
        self.chains[position].acquire(gpu, &mut self.spare_semaphores)
    }

    /// Waits, on the graphics queue, for the acquires of images that no frame has used. Their
    /// swapchains are recreated before they are used again, since the images can't go back.
    pub fn settle_held(&mut self, gpu: &Gpu) -> Result<()> {
        for chain in &mut self.chains {
            while let Some(image) = chain.held.last() {
                let waits = [vk::SemaphoreSubmitInfo::default()
                    .semaphore(image.ready)
                    .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
                let submit = [vk::SubmitInfo2::default().wait_semaphore_infos(&waits)];
                // SAFETY: the acquire signals the semaphore, and nothing else waits for it.
                unsafe {
                    gpu.device.queue_submit2(
                        gpu.queues[Queue::Graphics],
                        &submit,
                        vk::Fence::null(),
                    )
                }
                .called("vkQueueSubmit2")?;
                self.settled.push(image.ready);
                chain.give_up_held();
            }
        }
        Ok(())
    }

    /// The queues must be idle, or the device lost. Only then are images still held.
    pub fn release_surface(&mut self, position: usize, objects: &mut Objects) {
        let chain = &mut self.chains[position];
        self.settled.extend(chain.held.iter().map(|image| image.ready));
        chain.release(objects);
    }

    /// Likewise.
    pub fn destroy(&mut self, gpu: &Gpu, objects: &mut Objects) {
        for position in 0..self.chains.len() {
            self.release_surface(position, objects);
        }
        self.chains.clear();
        for semaphore in self.spare_semaphores.drain(..).chain(self.settled.drain(..)) {
            // SAFETY: nothing is pending on it.
            unsafe { gpu.device.destroy_semaphore(semaphore, None) };
        }
    }

    /// Keeps an image for the next frame.
    pub fn hold(&mut self, image: Acquired) {
        if let Ok(chain) = self.get(image.swapchain) {
            chain.held.push(image);
        }
    }
}
