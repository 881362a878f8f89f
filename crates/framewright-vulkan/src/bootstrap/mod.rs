//! An instance, a device and an allocator, for samples, tests and programs that have none yet. An
//! engine with a device of its own needs none of this.

#[cfg(feature = "gpu-allocator")]
mod allocator;
mod choose;
mod desc;
mod device;
mod instance;
#[cfg(not(feature = "gpu-allocator"))]
mod plain_allocator;
mod windows;

use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ash::vk;
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

#[cfg(feature = "gpu-allocator")]
pub use allocator::ContextAllocator;
pub use desc::ContextDesc;
pub use device::Capabilities;
use instance::Instance;
pub use instance::Messages;
#[cfg(not(feature = "gpu-allocator"))]
pub use plain_allocator::ContextAllocator;

use crate::config::{DeviceDesc, Settings};
use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::swapchain::{Swapchain, SwapchainDesc};

/// Vulkan lets threads create and destroy instances and devices at once, but NVIDIA's Linux driver
/// can crash if they do, as the tests of one program would.
fn one_at_a_time() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A runtime with all that it needs. It takes the best device that a runtime can use, or the first
/// whose name holds the text of `FRAMEWRIGHT_DEVICE`, with its async queues and optional features.
///
/// Dropping it waits for the device and destroys everything. If a plan request or a pipeline store
/// is still alive, or the runtime or the allocator has been replaced, the device is leaked for
/// their sake.
pub struct Context {
    /// The runtime. Given another allocator than the one below, it fails with [`Error::Misuse`].
    pub runtime: Runtime,
    /// The allocator.
    pub allocator: ContextAllocator,
    /// Tells whether the two above are still its own.
    allocator_address: usize,
    desc: DeviceDesc,
    capabilities: Capabilities,
    surfaces: Vec<(Swapchain, vk::SurfaceKHR)>,
    instance: ManuallyDrop<Instance>,
    /// The window that it keeps alive. Where the device is leaked, so is this.
    window: ManuallyDrop<Option<Box<dyn Send + Sync>>>,
}

impl Context {
    /// Loads Vulkan and makes everything.
    ///
    /// # Errors
    /// If there is no Vulkan loader, no suitable device, or no validation layer where one is
    /// wanted.
    pub fn new(desc: ContextDesc, settings: Settings) -> Result<Self> {
        let _turn = one_at_a_time();
        let instance = Instance::new(&desc)?;
        let (desc, capabilities, support) = device::create(&instance, &desc)?;
        // SAFETY: it is called only when nothing made on the device is left.
        let destroy_device = |_: &Error| unsafe { desc.device.destroy_device(None) };
        let mut allocator = ContextAllocator::new(&desc).inspect_err(destroy_device)?;
        // SAFETY: the device has the features that `desc` names, and is destroyed after the
        // runtime, whose memory comes from the private source whichever allocator a call is given.
        let made = unsafe { Runtime::with_support(&desc, support, settings) };
        // SAFETY: the allocator is new and unused.
        let mut runtime =
            made.inspect_err(|_| unsafe { allocator.destroy() }).inspect_err(destroy_device)?;
        runtime.resources.objects.supply.private = Some(allocator.source_for_runtime());
        Ok(Self {
            runtime,
            allocator_address: allocator.address(),
            allocator,
            desc,
            capabilities,
            surfaces: Vec::new(),
            instance: ManuallyDrop::new(instance),
            window: ManuallyDrop::new(None),
        })
    }

    /// Makes everything for a window, with its swapchain, and keeps the window alive. Give it an
    /// `Arc` of the window to go on using that. The window's display replaces the one in `desc`.
    ///
    /// # Errors
    /// As for [`Context::new`] and [`Context::create_swapchain`].
    pub fn with_window(
        desc: ContextDesc,
        settings: Settings,
        window: impl HasDisplayHandle + HasWindowHandle + Send + Sync + 'static,
        swapchain: SwapchainDesc,
    ) -> Result<(Self, Swapchain)> {
        let window = Box::new(window);
        let display = window.display_handle().map(|display| display.as_raw());
        let display = display
            .map_err(|error| Error::Unsupported(format!("the window has no display: {error}")))?;
        let mut context = Self::new(ContextDesc { display: Some(display), ..desc }, settings)?;
        // SAFETY: the context takes the window next, and drops it after the surface.
        let swapchain = unsafe { context.create_swapchain(&*window, swapchain) };
        *context.window = Some(window);
        Ok((context, swapchain?))
    }

    /// The device, as [`Runtime::device`] gives it.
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
}

impl Drop for Context {
    fn drop(&mut self) {
        let paired_with =
            self.runtime.resources.objects.supply.private.as_ref().map(|private| private.stand_in);
        if paired_with != Some(self.allocator_address)
            || self.allocator.address() != self.allocator_address
        {
            return tracing::error!(
                "a runtime or an allocator was taken out of its context; the device is leaked"
            );
        }
        if let Err(error) = self.runtime.destroy(&mut self.allocator) {
            return tracing::error!(%error, "could not end the runtime; the device is leaked");
        }
        if std::sync::Arc::strong_count(&self.runtime.device.loan) > 1 {
            return tracing::error!(
                "a plan request or a pipeline store outlives its context; the device is leaked"
            );
        }
        if !self.allocator.is_intact() {
            return tracing::error!("a context's allocator was replaced; the device is leaked");
        }
        self.runtime.resources.objects.supply.private = None;
        let surfaces = ash::khr::surface::Instance::new(&self.desc.entry, &self.desc.instance);
        let turn = one_at_a_time();
        // SAFETY: the queues are idle, and the runtime has destroyed all that it made.
        unsafe {
            self.allocator.destroy();
            self.desc.device.destroy_device(None);
            for &(_, surface) in &self.surfaces {
                surfaces.destroy_surface(surface, None);
            }
            ManuallyDrop::drop(&mut self.instance);
            // The window is the user's, and may own another context.
            drop(turn);
            ManuallyDrop::drop(&mut self.window);
        }
    }
}
