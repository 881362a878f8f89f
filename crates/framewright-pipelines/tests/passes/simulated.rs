//! Random frames of these passes on the simulated device, with each of its profiles.
//!
//! That device runs no shaders, so a driver in front of it stands in for one. It takes the
//! descriptors and constants as they reach Vulkan, and makes the accesses of [`SHADER`] through
//! them. It knows those from this file, and not by reflection.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::slice;

use framewright_sim::{Access, Expect, Profile, Sim, Target};
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use crate::rig::*;

/// Its constants are the tags that its four bindings should hold, and the tag that it leaves.
const SHADER: &str = "
    layout(binding = 0) uniform sampler2D sampled;
    layout(binding = 1) readonly buffer Source { float source; };
    layout(binding = 2, r32f) writeonly uniform image2D painted;
    layout(binding = 3) buffer Total { float total; };
    layout(push_constant) uniform Push { uint tags[5]; };
    void main() {
        total += texelFetch(sampled, ivec2(0), 0).x + source + tags[4];
        imageStore(painted, ivec2(0), vec4(total));
    }";

/// For a binding whose contents don't matter.
const ANY: u32 = 0;
/// For one that has been cleared or filled.
const CLEARED: u32 = 1;

struct Driver {
    sim: Sim,
    last_handle: u64,
    live_objects: i64,
    /// By set, where the pushed one is null.
    sets: HashMap<vk::DescriptorSet, [Option<Target>; 4]>,
    bound: vk::DescriptorSet,
    tags: [u32; 5],
    dispatches: u32,
}

thread_local!(static DRIVER: RefCell<Option<Driver>> = const { RefCell::new(None) });

fn driver<T>(act: impl FnOnce(&mut Driver) -> T) -> T {
    DRIVER.with_borrow_mut(|driver| act(driver.as_mut().unwrap()))
}

fn new_handle() -> u64 {
    driver(|driver| {
        driver.last_handle += 1;
        driver.last_handle
    })
}

type Unused = *const c_void;

extern "system" fn create(_: vk::Device, _: Unused, _: Unused, out: &mut u64) -> vk::Result {
    driver(|driver| driver.live_objects += 1);
    *out = new_handle();
    vk::Result::SUCCESS
}

extern "system" fn create_pipeline(
    device: vk::Device,
    _: vk::PipelineCache,
    _: u32,
    info: Unused,
    allocator: Unused,
    out: &mut u64,
) -> vk::Result {
    create(device, info, allocator, out)
}

extern "system" fn destroy(_: vk::Device, _: u64, _: Unused) {
    driver(|driver| driver.live_objects -= 1);
}

unsafe extern "system" fn allocate_sets(
    _: vk::Device,
    info: &vk::DescriptorSetAllocateInfo,
    out: *mut u64,
) -> vk::Result {
    for position in 0..info.descriptor_set_count as usize {
        // SAFETY: the caller has room for so many.
        unsafe { out.add(position).write(new_handle()) };
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn update_sets(
    _: vk::Device,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
    _: u32,
    _: Unused,
) {
    // SAFETY: there are so many writes.
    for write in unsafe { slice::from_raw_parts(writes, count as usize) } {
        // SAFETY: each has one image or one buffer, and null for the other.
        let target = match unsafe { (write.p_image_info.as_ref(), write.p_buffer_info.as_ref()) } {
            (Some(image), _) => Some(Target::View(image.image_view, image.image_layout)),
            (_, buffer) => buffer.map(|info| Target::Buffer(info.buffer, info.offset, info.range)),
        };
        let binding = write.dst_binding as usize;
        driver(|driver| driver.sets.entry(write.dst_set).or_default()[binding] = target);
    }
}

unsafe extern "system" fn push_set(
    _: vk::CommandBuffer,
    _: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    _: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    // SAFETY: the caller's contract is the same.
    unsafe { update_sets(vk::Device::null(), count, writes, 0, std::ptr::null()) };
}

extern "system" fn bind_sets(
    _: vk::CommandBuffer,
    _: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    _: u32,
    _: u32,
    set: &vk::DescriptorSet,
    _: u32,
    _: Unused,
) {
    driver(|driver| driver.bound = *set);
}

extern "system" fn bind_pipeline(_: vk::CommandBuffer, _: vk::PipelineBindPoint, _: vk::Pipeline) {}

unsafe extern "system" fn push_constants(
    _: vk::CommandBuffer,
    _: vk::PipelineLayout,
    _: vk::ShaderStageFlags,
    _: u32,
    _: u32,
    tags: *const [u32; 5],
) {
    // SAFETY: the shader has one block, which is pushed whole.
    driver(|driver| driver.tags = unsafe { tags.read_unaligned() });
}

extern "system" fn dispatch(cmd: vk::CommandBuffer, _: u32, _: u32, _: u32) {
    use vk::AccessFlags2 as Flags;
    let (read, write) = (Flags::SHADER_STORAGE_READ, Flags::SHADER_STORAGE_WRITE);
    driver(|driver| {
        let mut accesses = Vec::new();
        for (binding, flags) in
            [Flags::SHADER_SAMPLED_READ, read, write, read | write].into_iter().enumerate()
        {
            let target = driver.sets[&driver.bound][binding].unwrap();
            let mut access = Access::new(target, vk::PipelineStageFlags2::COMPUTE_SHADER, flags);
            access.expect = match driver.tags[binding] {
                ANY => Expect::Anything,
                CLEARED => Expect::Cleared,
                tag => Expect::Tag(tag.into()),
            };
            access.tag = flags.contains(write).then_some(driver.tags[4].into());
            accesses.push(access);
        }
        driver.sim.access_all(cmd, &accesses);
        driver.dispatches += 1;
    });
}

extern "system" fn name_object(_: vk::Device, _: Unused) -> vk::Result {
    vk::Result::SUCCESS
}

unsafe extern "system" fn properties(
    device: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties2,
) {
    // SAFETY: the device is the simulated one, and only push descriptors may be chained.
    unsafe {
        out.properties =
            driver(|driver| driver.sim.instance().get_physical_device_properties(device));
        if let Some(push) =
            out.p_next.cast::<vk::PhysicalDevicePushDescriptorPropertiesKHR>().as_mut()
        {
            push.max_push_descriptors = 32;
        }
    }
    let limits = &mut out.properties.limits;
    limits.max_push_constants_size = 128;
    limits.max_bound_descriptor_sets = 4;
    limits.max_compute_work_group_invocations = 128;
    limits.max_compute_work_group_size = [64; 3];
    limits.max_compute_work_group_count = [65535; 3];
}

unsafe extern "system" fn function(instance: vk::Instance, name: *const c_char) -> *const c_void {
    // SAFETY: the name is a C string.
    match unsafe { CStr::from_ptr(name) }.to_str().unwrap() {
        "vkGetDeviceProcAddr" => function as _,
        "vkGetPhysicalDeviceProperties2" => properties as _,
        "vkCreateShaderModule" | "vkCreateSampler" | "vkCreateDescriptorPool" => create as _,
        "vkCreateDescriptorSetLayout" | "vkCreatePipelineLayout" => create as _,
        "vkCreateComputePipelines" => create_pipeline as _,
        "vkDestroyShaderModule" | "vkDestroySampler" | "vkDestroyDescriptorPool" => destroy as _,
        "vkDestroyDescriptorSetLayout" | "vkDestroyPipelineLayout" | "vkDestroyPipeline" => {
            destroy as _
        }
        "vkSetDebugUtilsObjectNameEXT" => name_object as _,
        "vkAllocateDescriptorSets" => allocate_sets as _,
        "vkUpdateDescriptorSets" => update_sets as _,
        "vkCmdPushDescriptorSetKHR" => push_set as _,
        "vkCmdBindDescriptorSets" => bind_sets as _,
        "vkCmdBindPipeline" => bind_pipeline as _,
        "vkCmdPushConstants" => push_constants as _,
        "vkCmdDispatch" => dispatch as _,
        _ => {
            let entry = driver(|driver| driver.sim.entry().clone());
            // SAFETY: as above.
            unsafe { entry.get_instance_proc_addr(instance, name) }
                .map_or(std::ptr::null(), |found| found as _)
        }
    }
}

/// Installs the driver for this thread, and gives the device as seen through it.
fn in_front_of(sim: &Sim) -> DeviceDesc {
    let (sets, bound, tags) = Default::default();
    let sim = sim.clone();
    let desc = crate::device::desc_of(&sim);
    DRIVER.set(Some(Driver {
        sim,
        last_handle: 0,
        live_objects: 0,
        sets,
        bound,
        tags,
        dispatches: 0,
    }));
    let handle = desc.instance.handle();
    // SAFETY: each function has the signature that its name calls for.
    unsafe {
        let load = |name: &CStr| function(handle, name.as_ptr());
        let instance = ash::Instance::load_with(load, handle);
        DeviceDesc { instance, device: ash::Device::load_with(load, desc.device.handle()), ..desc }
    }
}

/// Two different parts from a list of parts with their tags.
fn two(dice: &mut fastrand::Rng, count: usize) -> (usize, usize) {
    let first = dice.usize(..count);
    (first, (first + dice.usize(1..count)) % count)
}

fn declare(frame: &mut Frame, program: &Program, dice: &mut fastrand::Rng) {
    let mut images = Vec::new();
    let mut buffers = Vec::new();
    for _ in 0..3 {
        let image = frame.image("image", image_of(Format::R32_SFLOAT).mips(2));
        let buffer = frame.buffer("buffer", BufferDesc::new(2048));
        frame.transfer("clear").clear_image(image, 0.0);
        frame.transfer("fill").on(Queue::Transfer).fill_buffer(buffer, 0);
        images.extend([0, 1].map(|mip| (image.mip(mip), CLEARED)));
        buffers.extend([0, 1024].map(|start| (buffer.range(start..start + 1024), CLEARED)));
    }
    for tag in 2..22 {
        let (sampled, painted) = two(dice, images.len());
        let (source, total) = two(dice, buffers.len());
        let mut pass = frame.dispatch(program);
        let kept = if dice.bool() { images[painted].1 } else { ANY };
        if kept == ANY {
            pass.bind("painted", images[painted].0.discard());
        } else {
            pass.bind("painted", images[painted].0);
        }
        pass.on(if dice.bool() { Queue::Compute } else { Queue::Graphics })
            .bind("sampled", images[sampled].0)
            .bind("source", buffers[source].0)
            .bind("total", buffers[total].0)
            .constants(&[images[sampled].1, buffers[source].1, kept, buffers[total].1, tag])
            .over(1);
        if tag % 5 == 1 {
            pass.side_effects();
        }
        images[painted].1 = tag;
        buffers[total].1 = tag;
    }
}

#[test]
fn every_access_is_ordered_and_finds_its_contents() {
    let code = comp(SHADER);
    for (seed, profile) in (0..).zip(Profile::all()) {
        for push_descriptor in [true, false] {
            let sim = Sim::new(profile.clone());
            let desc = crate::device::desc_of(&sim);
            let mut allocator = Allocator::new(&AllocatorCreateDesc {
                instance: desc.instance.clone(),
                device: desc.device.clone(),
                physical_device: desc.physical_device,
                debug_settings: Default::default(),
                buffer_device_address: true,
                allocation_sizes: Default::default(),
            })
            .unwrap();
            let front = in_front_of(&sim);
            // SAFETY: both descriptions are of one simulated device, which outlives the runtime.
            let (mut runtime, program) = unsafe {
                let ours = DeviceDesc { device: front.device.clone(), ..desc };
                let mut runtime = Runtime::new(&ours, Settings::default()).unwrap();
                let enabled = Enabled { push_descriptor, ..Enabled::default() };
                let pipelines = Pipelines::with_device(&mut runtime, &front, enabled).unwrap();
                (runtime, pipelines.load("mix", &[&code]).unwrap())
            };
            let mut dice = fastrand::Rng::with_seed(2 * seed + u64::from(push_descriptor));
            for _ in 0..20 {
                let mut frame: Frame = runtime.frame();
                declare(&mut frame, &program, &mut dice);
                runtime.submit(&mut frame, &mut allocator, &mut ()).unwrap();
            }
            runtime.destroy(&mut allocator).unwrap();
            drop(allocator);
            sim.report_leaks();
            sim.assert_clean();
            let (dispatches, live_objects) =
                driver(|driver| (driver.dispatches, driver.live_objects));
            assert!(dispatches > 200, "{dispatches}");
            assert_eq!(live_objects, 0);
        }
    }
}
