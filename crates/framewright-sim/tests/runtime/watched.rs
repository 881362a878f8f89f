//! Changes that leave a frame's plan and keys as they are, and that must void its kept commands.
//! Random frames seldom make one of these alone, in a pass that has been kept.

use ash::vk;
use framewright_sim::{Command, Profile};
use framewright_vulkan::framewright_core::Life;
use framewright_vulkan::*;

use crate::rig::{Rig, call};
use crate::script::{COLOR, SIDE};

/// Its context counts the calls of callbacks.
type TestFrame = Frame<'static, u32>;

/// Ends a pass with a key that never changes.
fn count(pass: PassBuilder<'_, 'static, u32, Error>) {
    call!(pass.side_effects().keyed(())).run(|_, calls| {
        *calls += 1;
        Ok(())
    });
}

fn run(rig: &mut Rig, declare: impl Fn(&mut TestFrame)) -> (TestFrame, u32) {
    let (mut frame, mut calls) = (rig.runtime.frame(), 0);
    declare(&mut frame);
    rig.runtime.submit(&mut frame, &mut rig.allocator, &mut calls).unwrap();
    (frame, calls)
}

fn settle(rig: &mut Rig, declare: impl Fn(&mut TestFrame)) {
    for _ in 0..12 {
        run(rig, &declare);
    }
    assert_eq!(run(rig, &declare).1, 0, "it is not kept");
}

/// `declare` gives the same plan for both values, with one pass that counts.
fn assert_watched<T: Copy>([before, after]: [T; 2], declare: impl Fn(&mut TestFrame, T)) {
    let mut rig = Rig::new(Profile::single_queue());
    settle(&mut rig, |frame| declare(frame, before));
    let compiles = rig.runtime.counters().cache_misses;
    assert_eq!(run(&mut rig, |frame| declare(frame, after)).1, 1);
    assert_eq!(rig.runtime.counters().cache_misses, compiles);
    rig.finish();
}

#[test]
fn a_clear_value_is_watched() {
    assert_watched([0.0, 1.0], |frame, value| {
        let image = frame.image("image", ImageDesc::new_2d(COLOR, Extent::new(SIDE, SIDE)));
        count(frame.raster("draw").color(image.clear(value)));
    });
}

#[test]
fn the_length_of_an_upload_is_watched() {
    assert_watched([100, 104], |frame, len| {
        let upload = frame.blank_upload("upload", len);
        count(frame.compute("read").uniform(upload));
    });
}

#[test]
fn whether_a_streamed_part_is_defined_is_watched() {
    let mut rig = Rig::new(Profile::single_queue());
    let desc = BufferDesc::new(1 << 16).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let pool = rig.runtime.create_buffer(desc);
    let write = |rig: &mut Rig, start: u64| {
        run(rig, |frame| {
            let part = frame.persistent_buffer("pool", pool).range(start..start + 256);
            frame.compute("write").write(part);
        })
    };
    for number in 1..10 {
        write(&mut rig, 1024 * number);
    }
    let read = |frame: &mut TestFrame| {
        let part = frame.persistent_buffer("pool", pool).range(0..256);
        count(frame.compute("read").read(part.maybe_undefined()));
    };
    settle(&mut rig, read);
    assert_eq!(write(&mut rig, 0).0.graph().resources()[0].life, Life::Streamed);
    // The first of these has another plan, since it follows a write.
    assert_eq!([run(&mut rig, read).1, run(&mut rig, read).1], [1, 1]);
    rig.finish();
}

#[test]
fn events_stay_out_of_runs_since_each_execution_has_its_own() {
    let mut rig = Rig::new(Profile::single_queue());
    rig.runtime.settings.options.split_barriers = true;
    let declare = |frame: &mut TestFrame| {
        let [far, near] = ["far", "near"].map(|name| frame.buffer(name, BufferDesc::new(256)));
        count(frame.compute("write").write(far));
        count(frame.compute("between").write(near));
        count(frame.compute("read").read(far));
    };
    settle(&mut rig, declare);
    let commands = rig.sim.take_submissions().pop().unwrap().commands;
    let outline = commands.iter().filter_map(|command| match command {
        Command::Execute(_) => Some("run"),
        Command::SetEvent(..) => Some("set"),
        Command::WaitEvent(..) => Some("wait"),
        _ => None,
    });
    assert_eq!(outline.collect::<Vec<_>>(), ["run", "set", "run", "wait", "run"]);
    rig.finish();
}
