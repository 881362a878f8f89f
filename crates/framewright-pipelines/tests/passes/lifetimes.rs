//! The order in which things end, and the pipeline store.

use crate::rig::*;

/// Submits a frame and does not wait for it.
fn fill_once(rig: &mut Rig, fill: &Program) -> Result<Ticket> {
    let mut frame = rig.frame();
    let words = frame.buffer("words", BufferDesc::new(4));
    frame.dispatch(fill).side_effects().bind("words", words.discard()).constants(&1).over(1);
    rig.submit(&mut frame)
}

#[test]
fn programs_may_end_while_their_frames_are_in_flight() {
    pushed_and_pooled(|rig| {
        let code = comp(FILL);
        for _ in 0..5 {
            let fill = rig.load(&[&code]);
            rig.pipelines = pooled(&mut rig.context);
            fill_once(rig, &fill).unwrap();
        }
    });
}

#[test]
fn programs_may_outlive_the_context_and_are_then_refused() {
    let mut context = validated();
    let mut first = Rig { pipelines: Pipelines::new(&mut context).unwrap(), context };
    let code = comp(FILL);
    let fill = first.load(&[&code]);
    fill_once(&mut first, &fill).unwrap();
    on_driver(|second| assert_says(fill_once(second, &fill).unwrap_err(), &["another runtime"]));

    // The layer reports any object that is left on the device.
    assert_silent(first.context);
    // SAFETY: the shader stays within its buffer.
    unsafe {
        assert_says(fill.replace(&[&code]).unwrap_err(), &["destroyed"]);
        assert_says(first.pipelines.load("late", &[&code]).unwrap_err(), &["destroyed"]);
    }
}

#[test]
fn the_store_has_a_second_run_build_ahead() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pipelines");
    let output =
        |kind: &str| frag(&format!("layout(location = 0) out {kind} c; void main() {{ c = 1; }}"));
    // The last run has another shader under the same name, which the listed scope does not fit.
    let runs = [
        ("uint", Format::R32_UINT, StoreOrigin::New, (0, 1)),
        ("uint", Format::R32_UINT, StoreOrigin::Loaded, (1, 0)),
        ("int", Format::R32_SINT, StoreOrigin::Loaded, (0, 1)),
    ];
    for (kind, format, origin, built) in runs {
        on_driver(|rig| {
            assert_eq!(rig.pipelines.open_store(&rig.context.runtime, &path).unwrap(), origin);
            let program = rig.load(&[&cover(), &output(kind)]);
            let mut frame = rig.frame();
            let target = frame.image("target", image_of(format));
            frame.draw(&program).color(target.discard()).draw(0..3, 0..1);
            assert_eq!(rig.texels(&mut frame, target), [1; TEXELS]);
            let counters = rig.pipelines.counters();
            assert_eq!((counters.built_ahead, counters.built_in_frames), built);
            rig.pipelines.save_store().unwrap();
        });
    }
}

#[test]
fn a_warmed_program_keeps_no_frame_waiting() {
    on_driver(|rig| {
        let code = frag("layout(location = 0) out uint color; void main() { color = 4; }");
        let program = rig.load(&[&cover(), &code]);
        let target = frame_of_one_target(rig, &program);
        let other = rig.load(&[&cover(), &code]);
        // SAFETY: a pass has had these attachments.
        unsafe { other.warm(&target) }.unwrap();
        frame_of_one_target(rig, &other);
        let counters = rig.pipelines.counters();
        assert_eq!((counters.built_ahead, counters.built_in_frames), (1, 1));
    });
}

/// Draws 4 in one of the runtime's own passes, and gives that pass's attachments.
fn frame_of_one_target(rig: &mut Rig, program: &Program) -> RenderingLayout {
    let mut rendering = None;
    let mut frame: Frame = rig.context.runtime.frame();
    let target = frame.image("target", image_of(Format::R32_UINT));
    frame.raster("raw").color(target.discard()).run(|pass, _| {
        rendering = Some(pass.rendering()?.clone());
        // SAFETY: it is a raster pass, and the program needs nothing bound.
        unsafe {
            program.bind_in(pass)?;
            pass.device().cmd_draw(pass.cmd(), 3, 1, 0, 0);
        }
        Ok(())
    });
    assert_eq!(rig.texels(&mut frame, target), [4; TEXELS]);
    drop(frame);
    rendering.unwrap()
}
