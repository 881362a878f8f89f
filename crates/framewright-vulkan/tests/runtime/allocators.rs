//! Memory from any allocator, behind any pointer, and a context's allocator in careless hands.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use framewright_vulkan::allocator::{MemorySource, PlainAllocator};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::gpu_allocator::vulkan::{
    AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};

use crate::rig::*;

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
fn the_plain_allocator_serves_every_kind_of_memory() {
    everywhere(|rig| {
        // SAFETY: the device outlives it.
        let mut plain = unsafe { PlainAllocator::new(rig.desc) };
        let source: &mut dyn MemorySource = &mut plain;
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
        assert_eq!(plain.capacity(), 0);
    });
}

/// Keeps a readback of four bytes.
fn read_a_word(runtime: &mut Runtime, source: &mut dyn MemorySource) -> Result<PersistentBuffer> {
    let mut frame: Frame = runtime.frame();
    let (upload, readback) = (frame.upload("upload", &[7; 4]), frame.readback("readback", 4));
    frame.transfer("copy").copy_buffer(upload, readback);
    runtime.submit(&mut frame, source, &mut ())?;
    runtime.take_buffer(&frame, readback)
}

#[test]
fn the_plain_allocator_stops_at_the_devices_count_of_allocations() {
    on_sim(Profile { max_memory_allocation_count: 8, ..Profile::single_queue() }, |rig, _| {
        // SAFETY: the device outlives it.
        let mut plain = unsafe { PlainAllocator::new(rig.desc) };
        let error = (0..9).find_map(|_| read_a_word(rig.runtime, &mut plain).err()).unwrap();
        assert!(error.to_string().contains("allows 8 allocations"), "{error}");
        rig.runtime.destroy(&mut plain).unwrap();
    });
}

#[test]
fn a_small_readback_reserves_no_block_and_many_share_one() {
    on_sim(Profile::single_queue(), |rig, sim| {
        // With gpu-allocator's own block sizes, as most engines have it.
        *rig.allocator = Allocator::new(&AllocatorCreateDesc {
            instance: rig.desc.instance.clone(),
            device: rig.desc.device.clone(),
            physical_device: rig.desc.physical_device,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: Default::default(),
        })
        .unwrap();
        for _ in 0..100 {
            let readback = read_a_word(rig.runtime, rig.allocator).unwrap();
            rig.runtime.release(readback);
        }
        let reserved = rig.allocator.capacity();
        assert!(reserved < 1 << 20, "{reserved} bytes");

        for _ in 0..200 {
            read_a_word(rig.runtime, rig.allocator).unwrap();
        }
        assert!(sim.stats().live_objects[&vk::ObjectType::DEVICE_MEMORY] < 40);
    });

    let mut gpu = Context::new(Default::default(), Settings::default()).unwrap();
    read_a_word(&mut gpu.runtime, &mut *gpu.allocator).unwrap();
    println!("a context holds {} bytes", gpu.allocator.capacity());
    assert!(gpu.allocator.capacity() < 1 << 20);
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
