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
