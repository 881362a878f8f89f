//! The C functions on a simulated device: beside Rust's, with several queues, with a window, and
//! with calls that fail.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each call keeps to the header's rules")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{from_mut, null, null_mut};

use framewright_c::*;
use framewright_sim::{Profile, Sim};
use framewright_vulkan::ash::vk;
use framewright_vulkan::framewright_core::file::FrameFile;
use framewright_vulkan::gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use framewright_vulkan::{Access, BufferDesc, Extent, Frame, Handle, ImageDesc, Runtime, Settings};

#[path = "../../framewright-sim/tests/runtime/device.rs"]
mod simulated;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

fn last_error() -> String {
    unsafe { CStr::from_ptr(fw_last_error()) }.to_str().unwrap().into()
}

#[track_caller]
fn ok(result: FwResult) {
    assert_eq!(result, FW_OK, "{}", last_error());
}

#[track_caller]
fn get<T: Default>(call: impl FnOnce(Option<&mut T>) -> FwResult) -> T {
    let mut output = T::default();
    ok(call(Some(&mut output)));
    output
}

fn runtime_on(sim: &Sim) -> FwRuntime {
    let queue = |index: usize| {
        let queue = simulated::queues_of(sim)[index];
        FwDeviceQueue { handle: queue.handle, family: queue.family }
    };
    let desc = FwRuntimeDesc {
        features: FW_FEATURE_SWAPCHAIN
            | FW_FEATURE_BUFFER_DEVICE_ADDRESS
            | FW_FEATURE_ACCELERATION_STRUCTURE,
        get_instance_proc_addr: Some(sim.entry().static_fn().get_instance_proc_addr),
        instance: sim.instance().handle(),
        physical_device: sim.physical_device(),
        device: sim.device().handle(),
        graphics: queue(0),
        compute: queue(1),
        transfer: queue(2),
        ..Default::default()
    };
    get(|out| unsafe { fw_create_runtime(&desc, out) })
}

fn end(sim: &Sim, runtime: FwRuntime) {
    ok(fw_destroy_runtime(runtime));
    sim.report_leaks();
    sim.assert_clean();
}

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

fn image(frame: FwFrame) -> FwResource {
    let extent = vk::Extent3D { width: 8, height: 8, depth: 1 };
    let desc = FwImageDesc { format: FORMAT, extent, ..Default::default() };
    get(|out| unsafe { fw_add_image(frame, c"it".into(), &desc, out) })
}

fn buffer(frame: FwFrame) -> FwResource {
    let desc = FwBufferDesc { size: 256, ..Default::default() };
    get(|out| unsafe { fw_add_buffer(frame, c"it".into(), &desc, out) })
}

fn add_pass(frame: FwFrame, desc: FwPassDesc, resource: FwResource, access: FwAccess) {
    let stages = Default::default();
    let used = FwUse { resource, access, flags: 0, stages, clear: null(), details: null() };
    let desc = FwPassDesc { name: c"pass".into(), uses: &used, use_count: 1, ..desc };
    ok(unsafe { fw_add_pass(frame, &desc, None) });
}

fn kept(kind: FwPassKind) -> FwPassDesc {
    FwPassDesc { kind, flags: FW_PASS_SIDE_EFFECTS, ..Default::default() }
}

/// The frame's capture, or its error.
fn outcome_in_c(runtime: FwRuntime, frame: FwFrame) -> Result<String, String> {
    extern "C" fn keep(text: *const c_char, _: usize, user: *mut c_void) {
        unsafe { *user.cast::<String>() = CStr::from_ptr(text).to_str().unwrap().into() };
    }
    let mut outcome = Ok(String::new());
    if unsafe { fw_submit(runtime, frame, null(), None) } != FW_OK {
        outcome = Err(last_error());
    }
    if let Ok(text) = &mut outcome {
        ok(fw_dump(
            runtime,
            frame,
            FW_DUMP_CAPTURE,
            c"f".into(),
            Some(keep),
            from_mut(text).cast(),
        ));
    }
    ok(fw_destroy_frame(frame));
    outcome
}

const ACCESSES: [(FwAccess, Access); 22] = [
    (FW_ACCESS_BUILD_INPUT, Access::BUILD_INPUT),
    (FW_ACCESS_BUILD_SCRATCH, Access::BUILD_SCRATCH),
    (FW_ACCESS_CONDITION, Access::CONDITION),
    (FW_ACCESS_DENSITY_MAP, Access::DENSITY_MAP),
    (FW_ACCESS_DEPTH_TEST, Access::DEPTH_TEST),
    (FW_ACCESS_FEEDBACK, Access::FEEDBACK),
    (FW_ACCESS_INDEX, Access::INDEX),
    (FW_ACCESS_INDIRECT, Access::INDIRECT),
    (FW_ACCESS_PIXEL_READ, Access::PIXEL_READ),
    (FW_ACCESS_SAMPLED, Access::SAMPLED),
    (FW_ACCESS_SHADER_TABLE, Access::SHADER_TABLE),
    (FW_ACCESS_STORAGE_READ, Access::STORAGE_READ),
    (FW_ACCESS_STORAGE_READ_WRITE, Access::STORAGE_READ_WRITE),
    (FW_ACCESS_STORAGE_WRITE, Access::STORAGE_WRITE),
    (FW_ACCESS_STRUCTURE_BUILD, Access::STRUCTURE_BUILD),
    (FW_ACCESS_STRUCTURE_READ, Access::STRUCTURE_READ),
    (FW_ACCESS_STRUCTURE_UPDATE, Access::STRUCTURE_UPDATE),
    (FW_ACCESS_TRANSFER_READ, Access::TRANSFER_READ),
    (FW_ACCESS_TRANSFER_UPDATE, Access::TRANSFER_UPDATE),
    (FW_ACCESS_TRANSFER_WRITE, Access::TRANSFER_WRITE),
    (FW_ACCESS_UNIFORM, Access::UNIFORM),
    (FW_ACCESS_VERTEX, Access::VERTEX),
];

fn declare_in_rust(frame: &mut Frame, kind: FwPassKind, is_image: bool, access: Access) {
    let handle: Handle = if is_image {
        frame.image("it", ImageDesc::new_2d(FORMAT, Extent::new(8, 8))).maybe_undefined().into()
    } else {
        frame.buffer("it", BufferDesc::new(256)).maybe_undefined().into()
    };
    let pass = match kind {
        FW_PASS_RASTER => frame.raster("pass"),
        FW_PASS_COMPUTE => frame.compute("pass"),
        FW_PASS_TRANSFER => frame.transfer("pass"),
        _ => frame.ray_tracing("pass"),
    };
    pass.uses(handle, access).side_effects();
}

#[test]
fn every_access_gives_the_frame_or_the_message_that_it_does_in_rust() {
    let sim = Sim::new(Profile::three_families());
    let mut device = simulated::desc_of(&sim);
    (device.features.local_read, device.features.unified_image_layouts) = (false, false);
    let mut in_rust = unsafe { Runtime::new(&device, Settings::default()) }.unwrap();
    let mut allocator = Allocator::new(&AllocatorCreateDesc {
        instance: device.instance.clone(),
        device: device.device.clone(),
        physical_device: device.physical_device,
        debug_settings: Default::default(),
        buffer_device_address: true,
        allocation_sizes: Default::default(),
    })
    .unwrap();
    let (runtime, mut planned) = (runtime_on(&sim), 0);
    for (constant, access) in ACCESSES {
        for kind in [FW_PASS_RASTER, FW_PASS_COMPUTE, FW_PASS_TRANSFER, FW_PASS_RAY_TRACING] {
            for is_image in [false, true] {
                let mut frame: Frame = in_rust.frame();
                declare_in_rust(&mut frame, kind, is_image, access);
                let expected = match in_rust.submit(&mut frame, &mut allocator, &mut ()) {
                    Ok(_) => Ok(FrameFile::capture("f", frame.graph(), frame.plan().unwrap())),
                    Err(error) => Err(error.to_string()),
                };
                planned += usize::from(expected.is_ok());

                let frame = get(|out| fw_create_frame(runtime, out));
                let resource = if is_image { image(frame) } else { buffer(frame) };
                add_pass(frame, kept(kind), fw_maybe_undefined(resource), constant);
                assert_eq!(outcome_in_c(runtime, frame), expected.map(|file| file.to_json()));
            }
        }
    }
    assert!(planned > ACCESSES.len());
    in_rust.destroy(&mut allocator).unwrap();
    drop(allocator);
    end(&sim, runtime);
}

#[test]
fn an_unchanged_frame_allocates_nothing() {
    extern "C" fn look_up(pass: FwPass, _: vk::CommandBuffer, image: *mut c_void) -> FwResult {
        fw_pass_descriptor(pass, unsafe { *image.cast() }, Some(&mut Default::default()))
    }
    extern "C" fn declare(frame: FwFrame, _: *mut c_void) {
        for _ in 0..100 {
            let image = image(frame);
            let user = get(|out| fw_allocate(frame, size_of_val(&image), 8, out));
            unsafe { user.cast::<FwResource>().write(image) };
            let callback = FwCallback { record: Some(look_up), user, release: None };
            let desc = FwPassDesc { callback, ..kept(FW_PASS_COMPUTE) };
            add_pass(frame, desc, image, FW_ACCESS_STORAGE_WRITE);
        }
    }
    let sim = Sim::null(Profile::three_families());
    sim.set_lag(Some(0));
    let runtime = runtime_on(&sim);
    // The other tests' frames may take this one's slot, so it is enough that most allocate nothing.
    let mut quiet_frames = 0;
    for _ in 0..100 {
        let before = ALLOCATIONS.get();
        let frame = get(|out| fw_create_frame(runtime, out));
        ok(fw_in_group(frame, c"group".into(), Some(declare), null_mut()));
        ok(unsafe { fw_submit(runtime, frame, null(), None) });
        ok(fw_destroy_frame(frame));
        quiet_frames += u32::from(ALLOCATIONS.get() == before);
    }
    assert!(quiet_frames >= 80, "only {quiet_frames} frames allocated nothing");
    ok(fw_destroy_runtime(runtime));
}

#[test]
fn a_window_is_resized_minimized_and_destroyed() {
    let sim = Sim::new(Profile::three_families());
    let (runtime, surface) = (runtime_on(&sim), sim.create_surface(64, 64));
    let extent = vk::Extent2D { width: 64, height: 64 };
    let desc = FwSwapchainDesc { extent, pre_rotate: 1, ..Default::default() };
    let window = get(|out| unsafe { fw_create_swapchain(runtime, surface, &desc, out) });
    for side in [64, 32, 0, 48] {
        let extent = vk::Extent2D { width: side, height: side };
        sim.edit_surface(surface, |surface| surface.extent = extent);
        ok(fw_resize_swapchain(runtime, window, extent));
        assert_eq!(get(|out| fw_swapchain_extent(runtime, window, out)), extent);
        let frame = get(|out| fw_create_frame(runtime, out));
        let screen = get(|out| fw_present_to(frame, c"screen".into(), window, out));
        add_pass(frame, kept(FW_PASS_RASTER), fw_maybe_undefined(screen), FW_ACCESS_COLOR);
        outcome_in_c(runtime, frame).unwrap();
    }
    let mut info = FwSwapchainInfo::default();
    ok(unsafe { fw_swapchain_info(runtime, window, &mut info) });
    assert_eq!((info.presented, info.skipped), (3, 1));

    let next_extent = || get(|out| fw_swapchain_extent(runtime, window, out));
    ok(fw_pause_swapchain(runtime, window, true));
    assert_eq!(next_extent(), vk::Extent2D::default());
    ok(fw_pause_swapchain(runtime, window, false));
    ok(fw_release_surface(runtime, window));
    sim.destroy_surface(surface);
    let (turned, turn) = (sim.create_surface(90, 40), vk::SurfaceTransformFlagsKHR::ROTATE_90);
    sim.edit_surface(turned, |surface| surface.transform = Some(turn));
    ok(unsafe { fw_attach_surface(runtime, window, turned) });
    assert_eq!(next_extent(), vk::Extent2D { width: 40, height: 90 });
    ok(unsafe { fw_swapchain_info(runtime, window, &mut info) });
    assert_eq!((info.transform, info.rotation), (turn, [[0.0, 1.0], [-1.0, 0.0]]));

    ok(fw_destroy_swapchain(runtime, window));
    assert_eq!(fw_destroy_swapchain(runtime, window), FW_ERROR_MISUSE);
    ok(fw_destroy_runtime(runtime));
    sim.assert_clean();
}

/// A buffer goes from the transfer queue to the compute queue, and on to the graphics queue.
fn on_three_queues(runtime: FwRuntime) -> FwFrame {
    let frame = get(|out| fw_create_frame(runtime, out));
    let buffer = buffer(frame);
    for (queue, kind, access) in [
        (FW_QUEUE_TRANSFER, FW_PASS_TRANSFER, FW_ACCESS_TRANSFER_WRITE),
        (FW_QUEUE_COMPUTE, FW_PASS_COMPUTE, FW_ACCESS_STORAGE_READ_WRITE),
        (FW_QUEUE_GRAPHICS, FW_PASS_COMPUTE, FW_ACCESS_STORAGE_READ),
    ] {
        add_pass(frame, FwPassDesc { queue, ..kept(kind) }, buffer, access);
    }
    frame
}

#[test]
fn batches_name_their_queues() {
    extern "C" fn note(queue: vk::Queue, _: &vk::SubmitInfo2<'_>, queues: *mut c_void) {
        unsafe { (*queues.cast::<Vec<vk::Queue>>()).push(queue) };
    }
    let sim = Sim::new(Profile::three_families());
    let (runtime, mut queues) = (runtime_on(&sim), Vec::<vk::Queue>::new());
    let frame = on_three_queues(runtime);
    let recording = get(|out| unsafe { fw_record_batches(runtime, frame, null(), out) });
    ok(fw_batches(runtime, recording, Some(note), from_mut(&mut queues).cast()));
    assert_eq!(queues, [2, 1, 0].map(|index| simulated::queues_of(&sim)[index].handle));
    ok(fw_commit_first(runtime, recording, 0, None));
    ok(fw_destroy_frame(frame));
    end(&sim, runtime);
}

#[test]
fn any_vulkan_call_may_fail_and_nothing_leaks() {
    let mut codes = Vec::new();
    for failing in 0.. {
        let sim = Sim::new(Profile::three_families());
        let runtime = runtime_on(&sim);
        let (frame, mut ticket) = (on_three_queues(runtime), FwTicket::default());
        sim.fail_call(sim.fallible_call_count() + failing, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        let code = unsafe { fw_submit(runtime, frame, null(), Some(&mut ticket)) };
        if sim.injected_faults().is_empty() {
            ok(fw_destroy_frame(frame));
            break;
        }
        if code == FW_ERROR_PARTLY_SUBMITTED {
            assert_eq!(fw_last_vk_result(), vk::Result::ERROR_OUT_OF_HOST_MEMORY);
            assert!(get(|out| fw_wait(runtime, ticket, u64::MAX, out)));
        }
        codes.push(code);
        outcome_in_c(runtime, frame).unwrap();
        end(&sim, runtime);
    }
    for code in [FW_ERROR_VULKAN, FW_ERROR_ALLOCATION, FW_ERROR_PARTLY_SUBMITTED] {
        assert!(codes.contains(&code), "{code} is not among {codes:?}");
    }
}
