//! An instance, a device and an allocator, for samples, tests and programs that have none yet. An
//! engine with a device of its own needs none of this.

mod desc;
mod device;
mod instance;

use std::mem::ManuallyDrop;

use ash::vk;
use gpu_allocator::vulkan::{Allocation, Allocator, AllocatorCreateDesc};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

pub use desc::ContextDesc;
pub use device::Capabilities;
use instance::Instance;
pub use instance::Messages;

use crate::config::{DeviceDesc, Settings};
use crate::error::{Called, Error, Result};
use crate::memory::Mark;
use crate::runtime::Runtime;
use crate::swapchain::{Swapchain, SwapchainDesc};

/// A runtime with all that it needs. It takes the best device with Vulkan 1.3, or the first whose
/// name holds the text of `FRAMEWRIGHT_DEVICE`, with its async queues and its optional features.
///
/// Dropping it waits for the device and destroys everything. If a plan request or a pipeline store
/// is still alive, the device is leaked for its sake.
pub struct Context {
    /// The runtime. Given another allocator than the one below, it fails with [`Error::Misuse`].
    pub runtime: Runtime,
    /// The allocator.
    pub allocator: ManuallyDrop<Allocator>,
    /// What the runtime knows the allocator by.
    mark: (Mark, Allocation),
    desc: DeviceDesc,
    capabilities: Capabilities,
    surfaces: Vec<vk::SurfaceKHR>,
    instance: ManuallyDrop<Instance>,
}

impl Context {
    /// Loads Vulkan and makes everything.
    ///
    /// # Errors
    /// If there is no Vulkan loader, no suitable device, or no validation layer where one is wanted.
    pub fn new(desc: ContextDesc, settings: Settings) -> Result<Self> {
        let instance = Instance::new(&desc)?;
        let (desc, capabilities, support) = device::create(&instance, &desc)?;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: desc.instance.clone(),
            device: desc.device.clone(),
            physical_device: desc.physical_device,
            debug_settings: Default::default(),
            buffer_device_address: desc.features.buffer_device_address,
            allocation_sizes: Default::default(),
        });
        let parts = allocator
            .map_err(|cause| Error::Allocation { name: "the allocator".into(), bytes: 0, cause })
            .and_then(|mut allocator| {
                let (mark, marker) = Mark::put_on(&mut allocator)?;
                // SAFETY: the device has the features that `desc` names, and is destroyed after the
                // runtime. By the mark, the runtime refuses any other allocator.
                let mut runtime = unsafe { Runtime::with_support(&desc, support, settings) }?;
                runtime.mark = Some(mark);
                Ok((runtime, ManuallyDrop::new(allocator), (mark, marker)))
            });
        // SAFETY: nothing made on the device is left.
        let (runtime, allocator, mark) = parts.inspect_err(|_| unsafe { desc.device.destroy_device(None) })?;
        let instance = ManuallyDrop::new(instance);
        Ok(Self { runtime, allocator, mark, desc, capabilities, surfaces: Vec::new(), instance })
    }

    /// The device.
    pub fn device(&self) -> &ash::Device {
        &self.desc.device
    }

    /// The instance, device, queues and features, as the runtime was given them.
    pub fn desc(&self) -> &DeviceDesc {
        &self.desc
    }

    /// The device's name, and what else is enabled on it.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// The validation layer's warnings and errors. The value can outlive the context, to see those
    /// about its destruction too.
    pub fn messages(&self) -> Messages {
        self.instance.messages.clone()
    }

    /// The validation layer's version, if it is on.
    pub fn layer_version(&self) -> Option<[u32; 3]> {
        self.instance.layer_version
    }

    /// Makes a surface and a swapchain for a window on [`ContextDesc::display`].
    ///
    /// # Errors
    /// If the device can't present to it.
    ///
    /// # Safety
    /// The window outlives the context.
    pub unsafe fn create_swapchain(
        &mut self,
        window: &(impl HasDisplayHandle + HasWindowHandle),
        desc: SwapchainDesc,
    ) -> Result<Swapchain> {
        let handles =
            window.display_handle().and_then(|display| Ok((display.as_raw(), window.window_handle()?.as_raw())));
        let (display, window) =
            handles.map_err(|error| Error::Unsupported(format!("the window has no handle: {error}")))?;
        if !self.desc.features.swapchain {
            return Err(Error::Misuse("a context can present only if it was given a display"));
        }
        // SAFETY: the instance has the display's extensions, and the caller keeps the window alive.
        let surface =
            unsafe { ash_window::create_surface(&self.desc.entry, &self.desc.instance, display, window, None) };
        self.surfaces.push(surface.called("vkCreateSurfaceKHR")?);
        // SAFETY: the surface is new, and is destroyed after the runtime.
        unsafe { self.runtime.create_swapchain(self.surfaces[self.surfaces.len() - 1], desc) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.runtime.mark != Some(self.mark.0) {
            return tracing::error!("a runtime was taken out of its context; the device is leaked");
        }
        if let Err(error) = self.runtime.destroy(&mut self.allocator) {
            return tracing::error!(%error, "could not end the runtime; the device is leaked");
        }
        if std::sync::Arc::strong_count(&self.runtime.loan) > 1 {
            return tracing::error!("a plan request or a pipeline store outlives its context; the device is leaked");
        }
        let _ = self.allocator.free(std::mem::take(&mut self.mark.1));
        let surfaces = ash::khr::surface::Instance::new(&self.desc.entry, &self.desc.instance);
        // SAFETY: the queues are idle, and the runtime has destroyed all that it made.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.desc.device.destroy_device(None);
            self.surfaces.iter().for_each(|&surface| surfaces.destroy_surface(surface, None));
            ManuallyDrop::drop(&mut self.instance);
        }
    }
}
