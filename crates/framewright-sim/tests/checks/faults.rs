//! What failed calls leave behind.

use ash::vk::Result as Code;

use crate::rig::*;
use crate::swapchain::Window;

fn fail_next(rig: &Rig, error: Code) {
    rig.sim.fail_call(rig.sim.fallible_call_count(), error);
}

#[test]
fn a_failed_creation_makes_nothing_and_gets_a_fitting_error() {
    let rig = Rig::new(Profile::single_queue());
    fail_next(&rig, Code::ERROR_DEVICE_LOST);
    assert_eq!(
        call!(rig.device.create_buffer(&buffer_info(), None)),
        Err(Code::ERROR_OUT_OF_HOST_MEMORY)
    );
    assert_eq!(rig.sim.stats().created(vk::ObjectType::BUFFER), 0);
    rig.buffer();
    let names: Vec<_> = rig.sim.fallible_calls().iter().map(|call| call.name).collect();
    assert_eq!(
        names,
        ["vkCreateBuffer", "vkAllocateMemory", "vkCreateBuffer", "vkBindBufferMemory"]
    );
    assert_eq!(rig.sim.injected_faults().len(), 1);
    rig.sim.assert_clean();
}

check!(a_failed_submission_signals_nothing, single_queue, Deadlock, |rig, right| {
    let timeline = rig.timeline();
    if !right {
        fail_next(rig, Code::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    call!(rig.device.queue_submit2(
        rig.sim.queue(0, 0),
        &[vk::SubmitInfo2::default().signal_semaphore_infos(&[at(timeline, 1)])],
        vk::Fence::null()
    ))
    .ok();
    rig.wait(timeline, 1).ok();
});

check!(a_failed_end_invalidates_the_command_buffer, single_queue, CommandBuffer, |rig, right| {
    let cmd = rig.begin(0);
    if !right {
        fail_next(rig, Code::ERROR_OUT_OF_HOST_MEMORY);
    }
    cmd.submit();
});

#[test]
fn a_lost_device_stays_lost_and_has_no_work_pending() {
    let rig = Rig::new(Profile::single_queue());
    let (buffer, timeline) = (rig.buffer(), rig.timeline());
    rig.begin(0).access(bytes(buffer, WRITE)).submit();
    fail_next(&rig, Code::ERROR_DEVICE_LOST);
    assert_eq!(rig.wait(timeline, 1), Err(Code::ERROR_DEVICE_LOST));
    assert_eq!(call!(rig.device.device_wait_idle()), Err(Code::ERROR_DEVICE_LOST));
    call!(rig.device.destroy_buffer(buffer, None));
    rig.sim.assert_clean();
}

check!(only_a_rejected_present_consumes_its_wait, single_queue, Semaphore, |rig, right| {
    let (window, acquired, drawn) = (Window::new(rig), rig.binary(), rig.binary());
    let (index, _) = window.acquire(acquired).unwrap();
    window
        .draw(rig.begin(0), index, AFTER_COMPUTE, L::PRESENT_SRC_KHR)
        .submit_with(&[at(acquired, 0)], &[at(drawn, 0)]);
    let error = pick(right, Code::ERROR_OUT_OF_DATE_KHR, Code::ERROR_OUT_OF_HOST_MEMORY);
    fail_next(rig, error);
    assert_eq!(window.present(index, &[drawn]), Err(error));
    rig.sim.finish_work();
    rig.begin(0).submit_with(&[], &[at(drawn, 0)]);
});

#[test]
fn suboptimal_gives_an_image_and_a_lost_surface_stays_lost() {
    let rig = Rig::new(Profile::single_queue());
    let (window, spare) = (Window::new(&rig), rig.binary());
    rig.sim.edit_surface(window.surface, |surface| surface.suboptimal = true);
    assert_eq!(window.acquire(rig.binary()), Ok((0, true)));
    fail_next(&rig, Code::ERROR_SURFACE_LOST_KHR);
    assert_eq!(
        [window.acquire(spare), window.acquire(spare)],
        [Err(Code::ERROR_SURFACE_LOST_KHR); 2]
    );
    rig.sim.assert_clean();
}
