//! Memory from any allocator, behind any pointer, and a context's allocator in careless hands.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Mutex;

use framewright_vulkan::allocator::{AllocationError, Memory, MemorySource, Occupant, Request};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::gpu_allocator::vulkan::{
    AllocationCreateDesc, AllocationScheme, Allocator,
};

use crate::rig::*;

/// Calls `vkAllocateMemory` for each request.
struct PlainSource(ash::Device);

// SAFETY: each request gets memory of its own, in a type that it allows. For the host, those are
// coherent.
unsafe impl MemorySource for PlainSource {
    fn allocate_memory(&mut self, request: &Request<'_>) -> Result<Memory, AllocationError> {
        let failure = |result| match result {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => AllocationError::OutOfMemory,
            other => AllocationError::Other(Box::new(other)),
        };
        let mut addresses =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut owner = match request.occupant {
            Occupant::Image(image) => vk::MemoryDedicatedAllocateInfo::default().image(image),
            Occupant::Buffer(buffer) => vk::MemoryDedicatedAllocateInfo::default().buffer(buffer),
            _ => vk::MemoryDedicatedAllocateInfo::default(),
        };
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(request.requirements.size)
            .memory_type_index(request.requirements.memory_type_bits.trailing_zeros())
            .push_next(&mut addresses)
            .push_next(&mut owner);
        // SAFETY: the request is for this device.
        let handle = unsafe { self.0.allocate_memory(&info, None) }.map_err(failure)?;
        let mut memory = Memory { handle, offset: 0, mapped: None, receipt: Box::new(()) };
        if request.host_access.is_some() {
            // SAFETY: the memory is new and host-visible.
            let mapped = unsafe {
                self.0.map_memory(handle, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
            };
            // SAFETY: nothing uses the memory yet.
            let mapped = mapped
                .inspect_err(|_| unsafe { self.0.free_memory(handle, None) })
                .map_err(failure)?;
            memory.mapped = NonNull::new(mapped.cast());
        }
        Ok(memory)
    }

    unsafe fn free_memory(&mut self, memory: Memory) {
        // SAFETY: the caller's contract is the same.
        unsafe { self.0.free_memory(memory.handle, None) };
    }
}

/// Takes bytes through an upload, the heap and a readback.
fn round_trip<'a>(runtime: &Runtime) -> (Frame<'a>, Buffer) {
    let mut frame = runtime.frame();
    let (upload, between) =
        (frame.upload("upload", &[7; 256]), frame.buffer("between", BufferDesc::new(256)));
    let (readback, samples) =
        (frame.readback("readback", 256), frame.image("samples", rgba(8).samples(4)));
    frame.transfer("in").copy_buffer(upload, between);
    frame.transfer("out").copy_buffer(between, readback);
    frame.raster("draw").color(samples.clear(RED)).side_effects();
    (frame, readback)
}

fn result_of(
    runtime: &mut Runtime,
    frame: &Frame<'_>,
    readback: Buffer,
    ticket: Ticket,
) -> Vec<u8> {
    let readback = runtime.take_buffer(frame, readback).unwrap();
    runtime.wait(ticket, std::time::Duration::MAX).unwrap();
    runtime.read(readback).unwrap().unwrap().to_vec()
}

#[test]
fn a_source_in_plain_ash_serves_every_kind_of_memory() {
    everywhere(|rig| {
        let source: &mut dyn MemorySource = &mut PlainSource(rig.desc.device.clone());
        // SAFETY: the device outlives the runtime.
        let mut runtime = unsafe { Runtime::new(rig.desc, Settings::default()) }.unwrap();
        let (mut frame, readback) = round_trip(&runtime);
        let ticket = runtime.submit(&mut frame, source, &mut ()).unwrap();
        // The simulated device moves no bytes.
        assert_eq!(
            result_of(&mut runtime, &frame, readback, ticket),
            [if rig.sim.is_some() { 0 } else { 7 }; 256]
        );
        runtime.destroy(source).unwrap();
    });
}

#[test]
fn an_allocator_can_be_given_behind_any_pointer() {
    on_sim(Profile::single_queue(), |rig, _| {
        let (runtime, allocator) = (&mut *rig.runtime, &mut *rig.allocator);
        let (mut frame, _) = round_trip(runtime);
        runtime
            .submit(&mut frame, &mut Mutex::new(&mut *allocator).lock().unwrap(), &mut ())
            .unwrap();
        runtime
            .submit(&mut frame, &mut RefCell::new(Box::new(&mut *allocator)).borrow_mut(), &mut ())
            .unwrap();
        runtime.submit(&mut frame, &mut ManuallyDrop::new(&mut *allocator), &mut ()).unwrap();
        assert!(!allocator.generate_report().allocations.is_empty());
    });
}

/// A context with memory of the runtime's and of the engine's.
fn busy_context() -> Context {
    let mut gpu = Context::new(Default::default(), Settings::default()).unwrap();
    assert_eq!(run(&mut gpu).unwrap(), [7; 256]);
    let own = gpu.allocator.allocate(&AllocationCreateDesc {
        name: "the engine's",
        requirements: vk::MemoryRequirements { size: 64, alignment: 1, memory_type_bits: u32::MAX },
        location: MemoryLocation::GpuOnly,
        linear: true,
        allocation_scheme: AllocationScheme::GpuAllocatorManaged,
    });
    let report = gpu.allocator.generate_report();
    for name in ["the engine's", "Framewright heap", "Framewright uploads"] {
        assert!(report.allocations.iter().any(|allocation| allocation.name == name), "{name}");
    }
    // The allocator keeps the block, and frees it when it is dropped.
    gpu.allocator.free(own.unwrap()).unwrap();
    gpu
}

fn run(gpu: &mut Context) -> Result<Vec<u8>> {
    let (mut frame, readback) = round_trip(&gpu.runtime);
    let ticket = gpu.runtime.submit(&mut frame, &mut gpu.allocator, &mut ())?;
    Ok(result_of(&mut gpu.runtime, &frame, readback, ticket))
}

#[test]
fn replacing_a_contexts_allocator_takes_nothing_from_its_runtime() {
    let mut gpu = busy_context();
    *gpu.allocator = allocator_for(gpu.desc());
    assert_eq!(run(&mut gpu).unwrap(), [7; 256]);

    let mut gpu = busy_context();
    let other = allocator_for(gpu.desc());
    let taken = std::mem::replace::<Allocator>(&mut gpu.allocator, other);
    assert_eq!(run(&mut gpu).unwrap(), [7; 256]);
    drop(gpu);
    drop(taken);
}

#[test]
fn contexts_that_have_swapped_parts_work_or_refuse_and_can_be_dropped() {
    type Swap = fn(&mut Context, &mut Context);
    let swaps: [(Swap, bool); 3] = [
        (
            |first, second| {
                std::mem::swap::<Allocator>(&mut first.allocator, &mut second.allocator)
            },
            true,
        ),
        (|first, second| std::mem::swap(&mut first.allocator, &mut second.allocator), false),
        (|first, second| std::mem::swap(&mut first.runtime, &mut second.runtime), false),
    ];
    for (swap, works) in swaps {
        let (mut first, mut second) = (busy_context(), busy_context());
        swap(&mut first, &mut second);
        drop(first);
        assert_eq!(run(&mut second).ok(), works.then(|| vec![7; 256]));
    }
}
