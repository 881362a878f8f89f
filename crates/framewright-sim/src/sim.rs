//! Creating a simulation and driving it.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk::{self, Handle};

use crate::device::Device;
use crate::driver::{self, Simulation};
use crate::outcome::{Failure, Outcome};
use crate::{Access, Expect, Profile, Surface, handle};

struct Tables {
    entry: ash::Entry,
    instance: ash::Instance,
    device: ash::Device,
}

/// A simulated device. Clones share it, and it may be used from any thread.
///
/// Once the last clone is dropped, its `ash` objects behave like those of a lost device.
#[derive(Clone)]
pub struct Sim {
    pub(crate) simulation: Arc<Simulation>,
    tables: Arc<Tables>,
}

impl Sim {
    /// A device that checks everything and keeps a log.
    ///
    /// # Panics
    /// If the profile has no queue or more than four.
    pub fn new(profile: Profile) -> Self {
        Self::start(profile, false)
    }

    /// A device that ignores commands and keeps no log, for measuring its caller.
    ///
    /// Objects, semaphores and swapchains work as usual. Recording, submitting (up to eight waits
    /// and signals a batch), waiting, acquiring and presenting do not allocate.
    pub fn null(profile: Profile) -> Self {
        Self::start(profile, true)
    }

    fn start(profile: Profile, null: bool) -> Self {
        let simulation = Simulation::start(profile, null);
        let base = simulation.base_handle;
        let loader = ash::StaticFn { get_instance_proc_addr: driver::get_instance_proc_addr };
        // SAFETY: the loader returns functions of the right types, which accept these handles.
        let tables = unsafe {
            let instance =
                ash::Instance::load(&loader, vk::Instance::from_raw(base + handle::INSTANCE));
            let any_command = |name: &CStr| {
                let command = driver::get_instance_proc_addr(instance.handle(), name.as_ptr());
                command.map_or(std::ptr::null(), |command| command as *const _)
            };
            let device =
                ash::Device::load_with(any_command, vk::Device::from_raw(base + handle::DEVICE));
            Tables { entry: ash::Entry::from_static_fn(loader), instance, device }
        };
        Self { simulation, tables: Arc::new(tables) }
    }

    /// The entry, for loading instance extensions. It cannot create further instances.
    pub fn entry(&self) -> &ash::Entry {
        &self.tables.entry
    }

    /// The instance.
    pub fn instance(&self) -> &ash::Instance {
        &self.tables.instance
    }

    /// The only physical device.
    pub fn physical_device(&self) -> vk::PhysicalDevice {
        vk::PhysicalDevice::from_raw(self.simulation.base_handle + handle::PHYSICAL_DEVICE)
    }

    /// The device, with every queue of the profile. For the sake of tests, it has the commands of
    /// Vulkan 1.3 whatever its version.
    pub fn device(&self) -> &ash::Device {
        &self.tables.device
    }

    /// A queue.
    ///
    /// # Panics
    /// If the profile has no such queue.
    pub fn queue(&self, family: u32, index: u32) -> vk::Queue {
        self.require(|device| device.queue_handle(family, index))
    }

    /// The profile.
    pub fn profile(&self) -> Profile {
        self.simulation.lock().profile.clone()
    }

    /// Runs a request whose failure is a mistake in the test.
    #[track_caller]
    pub(crate) fn require<T>(&self, request: impl FnOnce(&mut Device) -> Outcome<T>) -> T {
        let outcome = request(&mut self.simulation.lock());
        match outcome {
            Ok(value) => value,
            Err(Failure::Invalid(violation)) => panic!("{violation}"),
            Err(Failure::Code(code)) => panic!("{code}"),
        }
    }

    /// Records a draw or dispatch with one access.
    pub fn access(&self, cmd: vk::CommandBuffer, access: Access) {
        self.access_all(cmd, &[access]);
    }

    /// Records one draw or dispatch. Its accesses act in the given order, and do not conflict with
    /// each other unless they are to aliasing resources.
    pub fn access_all(&self, cmd: vk::CommandBuffer, accesses: &[Access]) {
        if !handle::is_null_mode(self.simulation.base_handle) {
            let _ = self.simulation.call("access", |device| device.cmd_access(cmd, accesses));
        }
    }

    /// Declares that the host writes a buffer now. The mapped bytes themselves are not watched.
    pub fn host_write(&self, buffer: vk::Buffer, offset: u64, size: u64, tag: u64) {
        let _ = self.simulation.call("host_write", |device| {
            device.host_access(buffer, offset, size, Expect::Anything, Some(tag))
        });
    }

    /// Declares that the host reads a buffer now.
    pub fn host_read(&self, buffer: vk::Buffer, offset: u64, size: u64, expect: impl Into<Expect>) {
        let expect = expect.into();
        let _ = self
            .simulation
            .call("host_read", |device| device.host_access(buffer, offset, size, expect, None));
    }

    /// Gives subresources a layout and a tag, as if by work outside the device that is complete.
    ///
    /// # Panics
    /// If the range is not a part of a live image.
    pub fn seed_image(
        &self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        layout: vk::ImageLayout,
        tag: u64,
    ) {
        self.require(|device| {
            device.image_region(image, &range).map(|region| device.seed(region, layout, tag))
        });
    }

    /// Gives bytes a tag, as if by work outside the device that is complete.
    ///
    /// # Panics
    /// If the range is not a part of a live buffer.
    pub fn seed_buffer(&self, buffer: vk::Buffer, offset: u64, size: u64, tag: u64) {
        let layout = vk::ImageLayout::UNDEFINED;
        self.require(|device| {
            device
                .buffer_region(buffer, offset, size)
                .map(|region| device.seed(region, layout, tag))
        });
    }

    /// Completes all submitted work that can run, as if the host had waited for it.
    pub fn finish_work(&self) {
        self.simulation.lock().finish_work();
    }

    /// Sets the ticks from each timestamp to the next, which are 1,000 at first.
    pub fn set_timestamp_step(&self, ticks: u64) {
        self.simulation.lock().timestamp_step = ticks;
    }

    /// Lets a host that polls see all but the last `batches` batches as done. With `None`, the
    /// default, polling never finds more than the host already knows.
    pub fn set_lag(&self, batches: Option<u64>) {
        self.simulation.lock().lag = batches;
    }

    /// Makes a window of this size. It need not be destroyed.
    pub fn create_surface(&self, width: u32, height: u32) -> vk::SurfaceKHR {
        let mut device = self.simulation.lock();
        let surface = device.objects.create_uncounted();
        device.surfaces.insert(surface, Surface::new(vk::Extent2D { width, height }));
        surface
    }

    /// Changes a window. `edit` must not call into the simulation.
    ///
    /// # Panics
    /// If the surface is not live.
    pub fn edit_surface(&self, surface: vk::SurfaceKHR, edit: impl FnOnce(&mut Surface)) {
        self.require(|device| device.surfaces.get_mut(surface).map(edit));
    }

    /// Takes a window away. A swapchain that is still on it is a violation.
    pub fn destroy_surface(&self, surface: vk::SurfaceKHR) {
        let _ =
            self.simulation.call("vkDestroySurfaceKHR", |device| device.destroy_surface(surface));
    }

    /// Fails the fallible call with this index: with `error` if it can return that, or else with
    /// the first error that it can. A lost device or surface stays lost.
    pub fn fail_call(&self, index: usize, error: vk::Result) {
        self.simulation.lock().faults.planned.push((index, error));
    }

    /// Drops the log and keeps none from now on, so that memory stays flat in a long run.
    pub fn stop_logging(&self) {
        let mut device = self.simulation.lock();
        device.log = None;
        device.machine.sync_points = None;
    }
}
