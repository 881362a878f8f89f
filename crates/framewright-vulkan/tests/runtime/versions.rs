//! Devices that are older than Vulkan 1.3, or only a subset of Vulkan.

use ash::khr;
use framewright_sim::PortabilitySubset;

use crate::mistakes::refused;
use crate::rig::*;

const OLDER: [u32; 2] = [vk::API_VERSION_1_1, vk::API_VERSION_1_2];

fn refusal(made: Result<Runtime>) -> String {
    match made {
        Err(Error::Unsupported(why)) => why,
        Err(other) => panic!("{other}"),
        Ok(_) => panic!("the device was taken"),
    }
}

fn refusal_of(desc: &DeviceDesc) -> String {
    // SAFETY: the handles are valid, and no runtime is made.
    refusal(unsafe { Runtime::new(desc, Settings::default()) })
}

/// Runs timed frames on a device with only the commands that ash loads for its version.
fn run_as_an_engine_would(rig: &mut Rig<'_>) {
    // SAFETY: the device is of this instance.
    let device =
        unsafe { ash::Device::load(rig.desc.instance.fp_v1_0(), rig.desc.device.handle()) };
    let desc = DeviceDesc { device, ..rig.desc.clone() };
    let settings = Settings { timestamps: true, ..Settings::default() };
    // SAFETY: the device outlives the runtime.
    let mut runtime = unsafe { Runtime::new(&desc, settings) }.unwrap();
    let mut own =
        Rig { runtime: &mut runtime, allocator: rig.allocator, desc: &desc, sim: rig.sim };
    for _ in 0..3 {
        let mut frame = own.frame();
        let last = copy_chain(&mut frame, rgba(8), 3, RED);
        let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let data = frame.buffer("data", BufferDesc::new(4).usage(usage));
        frame.compute("address").write(data).side_effects().run(move |pass, _| {
            assert_ne!(pass.buffer(data)?.address, 0);
            // SAFETY: an empty barrier is valid outside rendering.
            unsafe { pass.device().cmd_pipeline_barrier2(pass.cmd(), &Default::default()) };
            Ok(())
        });
        let readback = read_back(&mut frame, last, 8);
        own.expect_bytes(&mut frame, readback, &[255, 0, 0, 255]);
    }
    runtime.destroy(rig.allocator).unwrap();
}

#[test]
fn older_versions_run_through_their_extensions() {
    for api_version in OLDER {
        on_driver_of(Some(api_version), run_as_an_engine_would);
        for missing_extensions in [vec![], vec![khr::maintenance4::NAME]] {
            let profile = Profile { api_version, missing_extensions, ..Profile::three_families() };
            on_sim(profile, |rig, _| run_as_an_engine_would(rig));
        }
    }
}

#[test]
fn what_a_device_lacks_is_refused_when_the_runtime_is_made() {
    let cases = [
        (vk::API_VERSION_1_0, khr::maintenance4::NAME, "needs Vulkan 1.1"),
        (vk::API_VERSION_1_1, khr::timeline_semaphore::NAME, "needs VK_KHR_timeline_semaphore;"),
        (
            vk::API_VERSION_1_1,
            khr::buffer_device_address::NAME,
            "`Features::buffer_device_address`",
        ),
        (vk::API_VERSION_1_1, ash::ext::host_query_reset::NAME, "`Features::host_query_reset`"),
        (vk::API_VERSION_1_2, khr::synchronization2::NAME, "needs VK_KHR_synchronization2;"),
        (vk::API_VERSION_1_2, khr::dynamic_rendering::NAME, "needs VK_KHR_dynamic_rendering;"),
    ];
    for (api_version, missing, expected) in cases {
        let missing_extensions = vec![missing];
        let sim = Sim::new(Profile { api_version, missing_extensions, ..Profile::single_queue() });
        let why = refusal_of(&desc_of(&sim));
        assert!(why.contains(expected), "{why}");
        sim.report_leaks();
        sim.assert_clean();
    }

    let sim = Sim::new(Profile::single_queue());
    // SAFETY: no runtime is made.
    let made = unsafe {
        Runtime::with_create_info(&desc_of(&sim), &Default::default(), Settings::default())
    };
    assert!(refusal(made).contains("without the `synchronization2` feature"));
}

#[test]
fn an_older_instance_on_a_new_driver_is_refused_without_the_extensions() {
    // SAFETY: this loads the system's Vulkan loader.
    let entry = unsafe { ash::Entry::load() }.expect("run this test under scripts/with-vulkan");
    for (version, later_command, expected) in [
        (vk::API_VERSION_1_0, c"vkGetImageMemoryRequirements2", "needs Vulkan 1.1"),
        (
            vk::API_VERSION_1_2,
            c"vkQueueSubmit2",
            "1.2, where Framewright needs VK_KHR_synchronization2 and VK_KHR_dyn",
        ),
    ] {
        let application = vk::ApplicationInfo::default().api_version(version);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: each object is made from valid ones, and destroyed before those.
        unsafe {
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None).unwrap();
            let physical_device = instance.enumerate_physical_devices().unwrap()[0];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = instance.create_device(physical_device, &info, None).unwrap();
            let desc = DeviceDesc {
                entry: entry.clone(),
                graphics: DeviceQueue { handle: device.get_device_queue(0, 0), family: 0 },
                compute: None,
                transfer: None,
                features: Features::default(),
                instance,
                physical_device,
                device,
            };
            let why = refusal(Runtime::with_create_info(&desc, &info, Settings::default()));
            // NVIDIA's driver gives the commands of every version, so only `info` tells.
            let command =
                desc.instance.get_device_proc_addr(desc.device.handle(), later_command.as_ptr());
            if command.is_some() {
                assert!(why.contains("without the `synchronization2` feature"), "{why}");
            } else {
                assert!(why.contains(expected), "{why}");
                assert_eq!(refusal_of(&desc), why);
            }
            desc.device.destroy_device(None);
            desc.instance.destroy_instance(None);
        }
    }
}

fn used(frame: &mut Frame<'_>, desc: ImageDesc, view: fn(Image) -> Image) {
    let image = frame.image("image", desc).maybe_undefined();
    consume(frame, view(image));
}

#[test]
fn formats_and_layouts_of_later_versions_need_their_extensions() {
    let missing_extensions =
        vec![ash::ext::_4444_formats::NAME, khr::separate_depth_stencil_layouts::NAME];
    on_sim(Profile { missing_extensions, ..Profile::tiler() }, |rig, _| {
        let packed = ImageDesc::new_1d(vk::Format::A4R4G4B4_UNORM_PACK16, 4);
        refused(rig, |frame| used(frame, packed, |image| image), "needs VK_EXT_4444_formats");
        let export_depth = |frame: &mut Frame<'_>| {
            let desc = ImageDesc::new_2d(vk::Format::D32_SFLOAT, Extent::new(4, 4));
            let depth = frame.image("depth", desc);
            frame.raster("clear").depth(depth.clear(0.0));
            frame.export(depth, State::idle(Layout::DEPTH_ATTACHMENT_OPTIMAL));
        };
        refused(rig, export_depth, "enable VK_KHR_separate_depth_stencil_layouts");
    });
}

#[test]
fn a_portability_subset_refuses_what_it_lacks() {
    type Declare = fn(&mut Frame<'_>);
    let cases: [(Declare, &str); 4] = [
        (|frame| used(frame, rgba(4).samples(4).layers(2), |image| image), "multisampleArrayImage"),
        (
            |frame| {
                let volume = ImageDesc::new_3d(RGBA, Extent { width: 4, height: 4, depth: 4 });
                let flags = vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE;
                used(frame, volume.flags(flags), |image| image);
            },
            "imageView2DOn3DImage",
        ),
        (
            |frame| used(frame, rgba(4), |image| image.swizzled([Channel::R; 4])),
            "imageViewFormatSwizzle",
        ),
        (
            |frame| {
                used(frame, rgba(4), |image| {
                    image.reinterpreted(framewright_core::Format::from_vk(vk::Format::R32_UINT))
                })
            },
            "imageViewFormatReinterpretation",
        ),
    ];
    for subset in [PortabilitySubset::Least, PortabilitySubset::Most] {
        let has_all = subset == PortabilitySubset::Most;
        on_sim(
            Profile { portability_subset: Some(subset), ..Profile::single_queue() },
            |rig, sim| {
                for (declare, feature) in cases {
                    let mut frame = rig.frame();
                    declare(&mut frame);
                    match rig.submit(&mut frame) {
                        Ok(_) => assert!(has_all, "{feature}"),
                        Err(error) => {
                            assert!(!has_all && error.to_string().contains(feature), "{error}")
                        }
                    }
                }

                // Work lies between each write and its read, so the barrier is split if it can be.
                rig.runtime.settings.options.split_barriers = true;
                let mut frame = rig.frame();
                let buffers = ["a", "b", "c"].map(|name| frame.buffer(name, BufferDesc::new(4)));
                frame.compute("early").write(buffers[0]);
                frame.compute("first between").write(buffers[1]).side_effects();
                frame.compute("second between").write(buffers[2]).side_effects();
                frame.compute("late").read(buffers[0]).side_effects();
                rig.submit(&mut frame).unwrap();
                let events = sim.stats().live_objects.get(&vk::ObjectType::EVENT).copied();
                assert_eq!(events.unwrap_or(0) > 0, has_all);
            },
        );
    }
}
