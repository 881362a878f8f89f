//! Inside an engine that keeps its own command buffers, queues and images.

use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::gpu_allocator::vulkan::{
    AllocationCreateDesc, AllocationScheme, Allocator,
};

use crate::rig::*;

const TRANSFERS: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(0b11);

/// Runs `test` with a two-mip image of the engine's own.
pub fn with_engine_image(
    rig: &mut Rig<'_>,
    usage: vk::ImageUsageFlags,
    test: impl FnOnce(&mut Rig<'_>, ExternalImage),
) {
    let device = rig.desc.device.clone();
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(RGBA)
        .extent(Extent::new(8, 8).to_vk());
    let info =
        info.mip_levels(2).array_layers(1).samples(vk::SampleCountFlags::TYPE_1).usage(usage);
    // SAFETY: the image is bound before it is used, and destroyed once the device is idle.
    unsafe {
        let image = device.create_image(&info, None).unwrap();
        let (requirements, allocation_scheme) =
            (device.get_image_memory_requirements(image), AllocationScheme::GpuAllocatorManaged);
        let wanted = AllocationCreateDesc {
            name: "engine",
            requirements,
            location: MemoryLocation::GpuOnly,
            linear: false,
            allocation_scheme,
        };
        let allocation = rig.allocator.allocate(&wanted).unwrap();
        device.bind_image_memory(image, allocation.memory(), allocation.offset()).unwrap();
        test(rig, ExternalImage::new(image, rgba(8).mips(2).usage(usage)));
        device.device_wait_idle().unwrap();
        device.destroy_image(image, None);
        rig.allocator.free(allocation).unwrap();
    }
}

/// Has `record` fill a command buffer of the engine's, submits it, and waits after `submitted`.
pub fn in_engine_commands<T>(
    rig: &mut Rig<'_>,
    record: impl FnOnce(&mut Rig<'_>, vk::CommandBuffer) -> T,
    submitted: impl FnOnce(&mut Rig<'_>, T),
) {
    let (device, queue) = (rig.desc.device.clone(), rig.desc.graphics);
    // SAFETY: the pool is this function's own, and is destroyed once the device is idle.
    unsafe {
        let pool = device
            .create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(queue.family),
                None,
            )
            .unwrap();
        let cmd = device
            .allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1),
            )
            .unwrap()[0];
        device.begin_command_buffer(cmd, &Default::default()).unwrap();
        let recorded = record(rig, cmd);
        device.end_command_buffer(cmd).unwrap();
        let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
        device
            .queue_submit2(
                queue.handle,
                &[vk::SubmitInfo2::default().command_buffer_infos(&commands)],
                vk::Fence::null(),
            )
            .unwrap();
        submitted(rig, recorded);
        device.device_wait_idle().unwrap();
        device.destroy_command_pool(pool, None);
    }
}

pub fn record_into(
    rig: &mut Rig<'_>,
    frame: &mut Frame<'_>,
    cmd: vk::CommandBuffer,
) -> Result<Recording> {
    // SAFETY: the command buffer is recording, and is submitted once to the graphics queue.
    unsafe { rig.runtime.prepare(frame, rig.allocator)?.record_into(cmd, &mut ()) }
}

fn submit_batches(rig: &mut Rig<'_>, recording: Recording) -> Result<Ticket> {
    for batch in rig.runtime.batches(&recording) {
        let queue = [Some(rig.desc.graphics), rig.desc.compute, rig.desc.transfer]
            [batch.queue as usize]
            .unwrap();
        // SAFETY: the batches go to their queues in their order.
        unsafe {
            rig.desc.device.queue_submit2(queue.handle, &[batch.submit_info()], vk::Fence::null())
        }
        .unwrap();
    }
    rig.runtime.commit(recording)
}

#[test]
fn two_graphs_in_the_engines_command_buffer_share_the_heap_and_hand_state_on() {
    everywhere(|rig| {
        with_engine_image(rig, TRANSFERS, |rig, target| {
            let mut outcome = None;
            let record = |rig: &mut Rig<'_>, cmd| {
                let mut first = rig.frame();
                let image = first.import_image("target", &target, State::UNDEFINED);
                let drawn = copy_chain(&mut first, rgba(8), 2, GREEN);
                first.transfer("store").copy_image(drawn, image.mip(0));
                first.mip_chain("mips", image, 2);
                let mut recordings = vec![record_into(rig, &mut first, cmd).unwrap()];
                let heap_bytes = rig.runtime.counters().heap_bytes;

                let mut second = rig.frame();
                let again = second.import_image("target", &target, State::UNDEFINED);
                assert_eq!(first.final_states(image).count(), 2);
                first.final_states(image).for_each(|(part, state)| {
                    second.arrives_in(again.mips(part.mips_and_layers().0), state)
                });
                let small = second.image("small", rgba(4));
                second.transfer("fetch").copy_image(again.mip(1), small);
                let readback = read_back(&mut second, small, 4);
                recordings.push(record_into(rig, &mut second, cmd).unwrap());
                assert_eq!(rig.runtime.counters().heap_bytes, heap_bytes);
                (recordings, rig.runtime.take_buffer(&second, readback).unwrap())
            };
            in_engine_commands(rig, record, |rig, (recordings, readback)| {
                let ticket = recordings
                    .into_iter()
                    .map(|recording| rig.runtime.commit(recording).unwrap())
                    .last()
                    .unwrap();
                outcome = Some((ticket, readback));
            });
            let (ticket, readback) = outcome.unwrap();
            assert!(
                !rig.runtime.is_complete(ticket).unwrap()
                    && rig.runtime.read(readback).unwrap().is_none()
            );
            // SAFETY: the device has been idle since.
            unsafe { rig.runtime.finished(ticket) };
            rig.check_readback(readback, &[0, 255, 0, 255]);
        });
    });
}

#[test]
fn async_work_waits_for_heap_users_in_the_engines_command_buffer() {
    everywhere(|rig| {
        let record = |rig: &mut Rig<'_>, cmd| {
            let mut frame = rig.frame();
            let last = copy_chain(&mut frame, rgba(64), 2, RED);
            consume(&mut frame, last);
            record_into(rig, &mut frame, cmd).unwrap()
        };
        let mut readback = None;
        in_engine_commands(rig, record, |rig, recording| {
            let engines = rig.runtime.commit(recording).unwrap();
            let mut frame = rig.frame();
            let image = frame.image("async", rgba(64));
            frame.transfer("clear").on(Queue::Compute).clear_image(image, GREEN);
            let buffer = read_back(&mut frame, image, 64);
            let ticket = rig.submit(&mut frame).unwrap();
            readback = Some((engines, ticket, rig.runtime.take_buffer(&frame, buffer).unwrap()));
        });
        let (engines, ticket, readback) = readback.unwrap();
        assert!(
            rig.runtime
                .wait(ticket, Default::default())
                .unwrap_err()
                .to_string()
                .contains("`finished`")
        );
        // SAFETY: the device has been idle since.
        unsafe { rig.runtime.finished(engines) };
        rig.wait(ticket);
        rig.check_readback(readback, &[0, 255, 0, 255]);
    });
}

#[test]
fn abandoning_a_recording_voids_later_ones_and_restores_state() {
    everywhere(|rig| {
        let stored = rig.runtime.create_image(rgba(8).usage(TRANSFERS));
        let record_clear = |rig: &mut Rig<'_>, color, queue| {
            let mut frame = rig.frame();
            let image = frame.persistent_image("stored", stored);
            frame.transfer("clear").on(queue).clear_image(image, color);
            rig.record(&mut frame).unwrap()
        };
        let kept = record_clear(rig, GREEN, Queue::Compute);
        let (abandoned, voided) =
            (record_clear(rig, RED, Queue::Graphics), record_clear(rig, RED, Queue::Compute));
        assert!(
            rig.submit(&mut rig.frame())
                .unwrap_err()
                .to_string()
                .contains("neither committed nor abandoned")
        );
        rig.runtime.abandon(abandoned);
        assert!(matches!(submit_batches(rig, voided), Err(Error::Voided)));
        submit_batches(rig, kept).unwrap();

        let mut frame = rig.frame();
        let image = frame.persistent_image("stored", stored);
        let readback = read_back(&mut frame, image, 8);
        rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
    });
}

#[test]
fn an_import_waits_for_and_signals_the_engines_semaphores() {
    everywhere(|rig| {
        with_engine_image(rig, TRANSFERS, |rig, target| {
            let device = rig.desc.device.clone();
            // SAFETY: the semaphore is signalled before each wait, and destroyed once the device is
            // idle.
            unsafe {
                let semaphore = device.create_semaphore(&Default::default(), None).unwrap();
                let mut first = rig.frame();
                let image = first.import_image("target", &target, State::UNDEFINED);
                first.transfer("clear").on(Queue::Compute).clear_image(image, GREEN);
                first.export(image, State::idle(Layout::TRANSFER_SRC_OPTIMAL));
                first.signal_after(image, semaphore, 0);
                rig.submit(&mut first).unwrap();

                let mut second = rig.frame();
                let image = second.import_image(
                    "target",
                    &target,
                    State::idle(Layout::TRANSFER_SRC_OPTIMAL),
                );
                second.wait_for(image, semaphore, 0);
                let readback = second.readback("readback", 4 * 4 * 4);
                second
                    .transfer("read")
                    .on(Queue::Transfer)
                    .copy_image_to_buffer(image.mip(1), readback);
                rig.expect_bytes(&mut second, readback, &[0, 255, 0, 255]);
                device.device_wait_idle().unwrap();
                device.destroy_semaphore(semaphore, None);
            }
        });
    });
}

#[test]
fn a_kept_frame_waits_and_signals_until_its_semaphores_are_cleared() {
    on_sim(Profile::single_queue(), |rig, sim| {
        with_engine_image(rig, TRANSFERS, |rig, target| {
            let device = rig.desc.device.clone();
            let mut frame = rig.frame();
            let image = frame.import_image("target", &target, State::UNDEFINED);
            frame.transfer("clear").clear_image(image, GREEN);
            // SAFETY: the semaphore is signalled before the wait, and destroyed once the device is
            // idle.
            unsafe {
                let semaphore = device.create_semaphore(&Default::default(), None).unwrap();
                let mut waits_and_signals = |frame: &mut Frame<'_>| {
                    let ticket = rig.submit(frame).unwrap();
                    rig.wait(ticket);
                    let batches = sim.take_submissions();
                    let waits = batches.iter().flat_map(|batch| &batch.waits);
                    let signals = batches.iter().flat_map(|batch| &batch.signals);
                    let own = |used: &&framewright_sim::SemaphoreUse| used.semaphore == semaphore;
                    (waits.filter(own).count(), signals.filter(own).count())
                };
                frame.signal_after(image, semaphore, 0);
                assert_eq!(waits_and_signals(&mut frame), (0, 1));
                frame.clear_semaphores();
                frame.wait_for(image, semaphore, 0);
                assert_eq!(waits_and_signals(&mut frame), (1, 0));
                frame.clear_semaphores();
                assert_eq!(waits_and_signals(&mut frame), (0, 0));
                assert!(frame.plan().unwrap().batches.iter().all(|batch| batch.gates.is_empty()));
                device.device_wait_idle().unwrap();
                device.destroy_semaphore(semaphore, None);
            }
        });
    });
}

#[test]
fn a_foreign_pass_records_its_own_barrier_between_the_states_that_it_declares() {
    everywhere(|rig| {
        let transfer = |access, layout| RawState {
            stages: vk::PipelineStageFlags2::ALL_TRANSFER,
            access,
            layout,
        };
        let entry =
            transfer(vk::AccessFlags2::TRANSFER_WRITE, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
        let exit = transfer(vk::AccessFlags2::TRANSFER_WRITE, vk::ImageLayout::GENERAL);
        let mut frame = rig.frame();
        let image = frame.image("image", rgba(8));
        // SAFETY: the callback records the barrier between the two states.
        let library =
            unsafe { frame.foreign("library").raw_between(image, Effect::Overwrite, entry, exit) };
        library.run(move |pass, _| {
            let ImageSlice { handle, range, .. } = pass.image(image)?;
            let barrier = vk::ImageMemoryBarrier2::default()
                .image(handle)
                .subresource_range(range)
                .old_layout(entry.layout)
                .new_layout(exit.layout);
            let barrier = [barrier
                .src_stage_mask(entry.stages)
                .src_access_mask(entry.access)
                .dst_stage_mask(exit.stages)
                .dst_access_mask(exit.access)];
            let clear = |float32, layout| {
                // SAFETY: the image is in that layout.
                unsafe {
                    pass.device().cmd_clear_color_image(
                        pass.cmd(),
                        handle,
                        layout,
                        &vk::ClearColorValue { float32 },
                        &[range],
                    )
                };
            };
            clear(RED, entry.layout);
            // SAFETY: the barrier starts from the entry state.
            unsafe {
                pass.device().cmd_pipeline_barrier2(
                    pass.cmd(),
                    &vk::DependencyInfo::default().image_memory_barriers(&barrier),
                )
            };
            clear(GREEN, exit.layout);
            Ok(())
        });
        let readback = read_back(&mut frame, image, 8);
        rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
    });
}

#[test]
fn one_struct_owns_the_runtime_the_swapchain_the_allocator_and_the_context() {
    #[derive(Debug)]
    enum EngineError {
        Graph,
        OutOfDescriptors,
    }
    impl From<Error> for EngineError {
        fn from(_: Error) -> Self {
            Self::Graph
        }
    }
    struct Descriptors(u32);
    struct Engine {
        runtime: Runtime,
        allocator: Allocator,
        window: Swapchain,
        descriptors: Descriptors,
        scene: std::rc::Rc<[u32]>,
    }
    impl Engine {
        fn render(&mut self) -> Result<Ticket, EngineError> {
            let mut frame: Frame<Descriptors, EngineError> = self.runtime.frame();
            let (screen, scene) = (frame.present_to("screen", self.window), &self.scene);
            frame.raster("draw").color(screen.clear(RED)).run(|_, descriptors| {
                descriptors.0 = descriptors
                    .0
                    .checked_sub(scene.len() as u32)
                    .ok_or(EngineError::OutOfDescriptors)?;
                Ok(())
            });
            self.runtime.submit(&mut frame, &mut self.allocator, &mut self.descriptors)
        }
    }
    fn is_send(_: &impl Send) {}

    let sim = Sim::new(Profile::single_queue());
    let desc = desc_of(&sim);
    // SAFETY: the simulated device and its surface outlive the runtime.
    let mut engine = unsafe {
        let mut runtime = Runtime::new(&desc, Settings::default()).unwrap();
        let window = runtime
            .create_swapchain(sim.create_surface(8, 8), SwapchainDesc::new(Extent::new(8, 8)))
            .unwrap();
        Engine {
            runtime,
            allocator: allocator_for(&desc),
            window,
            descriptors: Descriptors(3),
            scene: [1, 2].into(),
        }
    };
    is_send(&engine.runtime);
    engine.render().unwrap();
    assert!(matches!(engine.render(), Err(EngineError::OutOfDescriptors)));
    engine.runtime.destroy(&mut engine.allocator).unwrap();
    sim.assert_clean();
}

#[test]
fn committing_a_recording_commits_the_earlier_ones() {
    everywhere(|rig| {
        let record = |rig: &mut Rig<'_>, cmd| {
            [RED, GREEN].map(|color| {
                let mut frame = rig.frame();
                let last = copy_chain(&mut frame, rgba(8), 1, color);
                consume(&mut frame, last);
                record_into(rig, &mut frame, cmd).unwrap()
            })
        };
        in_engine_commands(rig, record, |rig, [first, second]| {
            let second = rig.runtime.commit(second).unwrap();
            assert!(rig.runtime.commit(first).unwrap() < second);
        });
    });
}

#[test]
fn recordings_that_a_later_one_commits_do_not_pile_up_and_void_ones_stay_void() {
    on_this_sim(&Sim::null(Profile::single_queue()), |rig, _| {
        let record = |rig: &mut Rig<'_>| rig.record(&mut rig.frame()).unwrap();
        let (committed, last) = (record(rig), record(rig));
        rig.runtime.commit(last).unwrap();
        let void = record(rig);
        rig.runtime.abandon_pending();
        let live_bytes = [100, 1000].map(|rounds| {
            for _ in 0..rounds {
                let (_dropped, last) = (record(rig), record(rig));
                rig.runtime.commit(last).unwrap();
            }
            crate::fast_path::live_bytes()
        });
        assert_eq!(live_bytes[0], live_bytes[1]);
        assert!(rig.runtime.commit(committed).is_ok());
        assert!(matches!(rig.runtime.commit(void), Err(Error::Voided)));
    });
}

#[test]
fn a_store_or_a_request_that_outlives_its_context_stays_usable() {
    let mut context = bootstrap::Context::new(Default::default(), Settings::default()).unwrap();
    let mut frame: Frame = context.runtime.frame();
    let last = copy_chain(&mut frame, rgba(8), 1, RED);
    consume(&mut frame, last);
    let request = context.runtime.request_plan(&mut frame).unwrap().unwrap();
    let store =
        PipelineStore::open(&context.runtime, std::env::temp_dir().join("framewright-never-saved"))
            .unwrap();
    drop((context, store));
    assert!(request.compile().is_ok());
}

#[test]
fn importing_everything_leaves_rusts_own_core_crate_alone() {
    use framewright_vulkan::*;
    assert_eq!(core::mem::size_of::<framewright_core::PassId>(), core::mem::size_of::<u32>());
    assert_eq!(
        core::any::TypeId::of::<Extent>(),
        core::any::TypeId::of::<framewright_core::Extent>()
    );
}
