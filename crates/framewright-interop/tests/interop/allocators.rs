//! vk-mem, and a context in a build without gpu-allocator, under the validation layer.

use std::sync::Arc;
use std::time::Duration;

use framewright_vulkan::allocator::AsMemorySource;
use framewright_vulkan::ash::vk;
use framewright_vulkan::bootstrap::{Context, ContextDesc};
use framewright_vulkan::*;

fn on_context(api_version: u32, test: impl FnOnce(&mut Context)) {
    let desc =
        ContextDesc { validation: true, api_version: Some(api_version), ..Default::default() };
    let mut context = Context::new(desc, Settings::default())
        .expect("this test needs Vulkan; run it under scripts/with-vulkan");
    let messages = context.messages();
    test(&mut context);
    drop(context);
    assert_eq!(messages.take(), Vec::<String>::new());
}

/// Takes texels through an upload, the heap, an export and a readback, which it keeps.
fn round_trip<Via>(runtime: &mut Runtime, allocator: &mut impl AsMemorySource<Via>, side: u32) {
    let texels: Vec<u8> = (0..4 * side * side).map(|index| (index % 251) as u8).collect();
    let mut frame: Frame = runtime.frame();
    let upload = frame.upload("upload", &texels);
    let addressed =
        BufferDesc::new(texels.len() as u64).usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
    let transient = frame.buffer("transient", addressed);
    let exported = frame.buffer("exported", addressed);
    let image = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(side, side));
    let image = frame.image("image", image);
    let readback = frame.readback("readback", texels.len() as u64);
    frame.transfer("to the heap").copy_buffer(upload, transient);
    frame.transfer("to the image").copy_buffer_to_image(transient, image);
    frame.transfer("to the export").copy_image_to_buffer(image, exported);
    frame.transfer("to the host").copy_buffer(exported, readback);
    frame.export(image, State::sampled(Stages::FRAGMENT_SHADER));
    frame.export(exported, State::idle(Layout::UNDEFINED));

    let ticket = runtime.submit(&mut frame, allocator, &mut ()).unwrap();
    let readback = runtime.take_buffer(&frame, readback).unwrap();
    runtime.wait(ticket, Duration::MAX).unwrap();
    assert!(runtime.read(readback).unwrap().unwrap() == texels);
}

#[test]
fn vk_mem_serves_every_kind_of_memory_however_it_is_held() {
    for api_version in [vk::API_VERSION_1_1, vk::API_VERSION_1_3] {
        on_context(api_version, |context| {
            let desc = context.desc();
            let mut info = vk_mem::AllocatorCreateInfo::new(
                &desc.instance,
                &desc.device,
                desc.physical_device,
            );
            info.vulkan_api_version = context.capabilities().api_version;
            info.flags = vk_mem::AllocatorCreateFlags::BUFFER_DEVICE_ADDRESS;
            // SAFETY: the context outlives both.
            let (mut allocator, mut runtime) = unsafe {
                (
                    vk_mem::Allocator::new(info).unwrap(),
                    Runtime::new(desc, Settings::default()).unwrap(),
                )
            };
            round_trip(&mut runtime, &mut allocator, 1);
            // More than get memory of their own, and one that is too large for that.
            for side in (2..40).chain([600]) {
                round_trip(&mut runtime, &mut &allocator, side);
            }
            let mut shared = Arc::new(allocator);
            round_trip(&mut runtime, &mut shared, 8);

            let live = |allocator: &vk_mem::Allocator| {
                allocator.calculate_statistics().unwrap().total.statistics.allocationCount
            };
            assert!(live(&shared) > 40);
            runtime.destroy(&mut shared).unwrap();
            assert_eq!(live(&shared), 0);
        });
    }
}

#[test]
fn a_context_needs_no_gpu_allocator() {
    on_context(vk::API_VERSION_1_3, |context| {
        round_trip(&mut context.runtime, &mut context.allocator, 1);
        assert!((1..1 << 20).contains(&context.allocator.capacity()));
        round_trip(&mut context.runtime, &mut context.allocator, 600);
    });
}
