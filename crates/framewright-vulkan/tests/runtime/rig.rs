//! A runtime on either kind of device, which fails the test on any message or leak.

use std::time::Duration;

pub use framewright_sim::{Profile, Sim};
pub use framewright_vulkan::ash::vk;
use framewright_vulkan::bootstrap::{Context, ContextDesc};
use framewright_vulkan::gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
pub use framewright_vulkan::*;

pub use crate::device::desc_of;

pub const RGBA: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
pub const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];

pub fn rgba(side: u32) -> ImageDesc {
    ImageDesc::new_2d(RGBA, Extent::new(side, side))
}

pub struct Rig<'r> {
    pub runtime: &'r mut Runtime,
    pub allocator: &'r mut Allocator,
    pub desc: &'r DeviceDesc,
    /// `None` on the real driver.
    pub sim: Option<&'r Sim>,
}

pub fn allocator_for(desc: &DeviceDesc) -> Allocator {
    let desc = AllocatorCreateDesc {
        instance: desc.instance.clone(),
        device: desc.device.clone(),
        physical_device: desc.physical_device,
        debug_settings: Default::default(),
        buffer_device_address: true,
        allocation_sizes: gpu_allocator::AllocationSizes::new(4 << 20, 4 << 20),
    };
    Allocator::new(&desc).unwrap()
}

#[track_caller]
pub fn on_this_sim(sim: &Sim, test: impl FnOnce(&mut Rig<'_>, &Sim)) {
    let desc = desc_of(sim);
    let mut allocator = allocator_for(&desc);
    // SAFETY: the simulated device outlives the runtime.
    let mut runtime = unsafe { Runtime::new(&desc, Settings::default()) }.unwrap();
    test(
        &mut Rig { runtime: &mut runtime, allocator: &mut allocator, desc: &desc, sim: Some(sim) },
        sim,
    );
    runtime.destroy(&mut allocator).unwrap();
    assert!(allocator.generate_report().allocations.is_empty());
    drop(allocator);
    sim.report_leaks();
    sim.assert_clean();
}

#[track_caller]
pub fn on_sim(profile: Profile, test: impl FnOnce(&mut Rig<'_>, &Sim)) {
    on_this_sim(&Sim::new(profile), test);
}

pub fn on_driver(test: impl FnOnce(&mut Rig<'_>)) {
    on_driver_of(None, test);
}

/// With no version, `FRAMEWRIGHT_API_VERSION` chooses.
pub fn on_driver_of(api_version: Option<u32>, test: impl FnOnce(&mut Rig<'_>)) {
    let desc = ContextDesc { validation: true, api_version, ..Default::default() };
    let made = Context::new(desc, Settings::default());
    let mut context = made.expect("this test needs Vulkan; run it under scripts/with-vulkan");
    let (desc, messages) = (context.desc().clone(), context.messages());
    test(&mut Rig {
        runtime: &mut context.runtime,
        allocator: &mut context.allocator,
        desc: &desc,
        sim: None,
    });
    drop(context);
    assert_eq!(messages.take(), Vec::<String>::new());
}

/// Runs a test on every simulated profile, and on the real driver.
pub fn everywhere(test: impl Fn(&mut Rig<'_>)) {
    for profile in Profile::all() {
        println!("on {}", profile.name);
        on_sim(profile, |rig, _| test(rig));
    }
    println!("on the driver");
    on_driver(test);
}

impl Rig<'_> {
    pub fn frame<'a>(&self) -> Frame<'a> {
        self.runtime.frame()
    }

    pub fn submit(&mut self, frame: &mut Frame<'_>) -> Result<Ticket> {
        self.runtime.submit(frame, self.allocator, &mut ())
    }

    pub fn record(&mut self, frame: &mut Frame<'_>) -> Result<Recording> {
        // SAFETY: the tests commit what they submit, and abandon the rest.
        unsafe { self.runtime.prepare(frame, self.allocator)?.record_batches(&mut ()) }
    }

    #[track_caller]
    pub fn wait(&mut self, ticket: Ticket) {
        assert!(self.runtime.wait(ticket, Duration::from_secs(60)).unwrap());
    }

    /// Submits a frame and waits for its readback. The simulated device moves no bytes, so only the
    /// driver's are compared with the repeated `pattern`.
    #[track_caller]
    pub fn expect_bytes(&mut self, frame: &mut Frame<'_>, readback: Buffer, pattern: &[u8]) {
        let ticket = self.submit(frame).unwrap();
        let readback = self.runtime.take_buffer(frame, readback).unwrap();
        self.wait(ticket);
        self.check_readback(readback, pattern);
    }

    #[track_caller]
    pub fn check_readback(&mut self, readback: PersistentBuffer, pattern: &[u8]) {
        let bytes = self.runtime.read(readback).unwrap().expect("the frame is complete").to_vec();
        match self.sim {
            Some(sim) => {
                let buffer = self.runtime.buffer_handle(readback).unwrap();
                sim.host_read(buffer, 0, bytes.len() as u64, framewright_sim::Expect::Defined);
            }
            None => assert_eq!(
                bytes,
                pattern.iter().copied().cycle().take(bytes.len()).collect::<Vec<_>>()
            ),
        }
        self.runtime.release(readback);
    }

    /// For bytes that came from the host, whose writes the simulated device does not see.
    #[track_caller]
    pub fn check_host_bytes(&mut self, readback: PersistentBuffer, expected: &[u8]) {
        let found = self.runtime.read(readback).unwrap().expect("the frame is complete");
        assert!(self.sim.is_some() || found == expected);
        self.runtime.release(readback);
    }
}

/// Adds a copy of a square RGBA image to the host.
pub fn read_back(frame: &mut Frame<'_>, image: Image, side: u64) -> Buffer {
    let readback = frame.readback("readback", side * side * 4);
    frame.transfer("read back").copy_image_to_buffer(image, readback);
    readback
}

/// Clears an image, and copies it through `length` more, which can take turns in the heap.
pub fn copy_chain(frame: &mut Frame<'_>, desc: ImageDesc, length: usize, color: [f32; 4]) -> Image {
    let first = frame.image("first", desc);
    frame.raster("clear").color(first.clear(color));
    (0..length).fold(first, |source, _| {
        let target = frame.image("link", desc);
        frame.transfer("copy").copy_image(source, target);
        target
    })
}

/// Keeps the passes that lead to `image` alive.
pub fn consume(frame: &mut Frame<'_>, image: Image) {
    frame.compute("consume").sample(image).side_effects();
}
