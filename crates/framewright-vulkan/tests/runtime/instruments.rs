//! Names, labels, hooks and timings.

use std::sync::{Arc, Mutex};

use framewright_sim::Command;
use framewright_vulkan::framewright_core::dump::BarrierText;

use crate::rig::*;

fn labelled_frame<'a>(rig: &Rig<'_>, name: &str) -> Frame<'a> {
    let mut frame = rig.frame();
    let image = frame.image(name, rgba(8));
    frame.group("scene", |frame| {
        frame.raster("sky").color(image.clear(RED));
        frame.group("opaque", |frame| _ = frame.raster("nul\0and\nnewline").color(image).handle());
        frame.group("empty", |_| {});
        frame.raster("culled").color(image).side_effects();
    });
    consume(&mut frame, image);
    frame
}

fn commands(sim: &Sim) -> Vec<Command> {
    sim.take_submissions().into_iter().flat_map(|batch| batch.commands).collect()
}

#[test]
fn passes_are_nested_regions_and_names_stay_text() {
    on_sim(Profile::single_queue(), |rig, sim| {
        rig.submit(&mut labelled_frame(rig, "image")).unwrap();
        let outline: String = (commands(sim).iter())
            .map(|command| match command {
                Command::BeginLabel(name) => format!("{name}("),
                Command::EndLabel => ")".into(),
                _ => String::new(),
            })
            .collect();
        assert_eq!(outline, r"scene(sky()opaque(nul\0and\nnewline())culled())consume()");

        rig.runtime.settings.labels = Labels::Off;
        rig.submit(&mut labelled_frame(rig, "image")).unwrap();
        assert!(
            !commands(sim)
                .iter()
                .any(|command| matches!(command, Command::BeginLabel(_) | Command::Timestamp(..)))
        );
    });
}

#[test]
fn objects_follow_their_names_even_when_the_plan_is_cached() {
    on_sim(Profile::single_queue(), |rig, sim| {
        for name in ["left eye", "right eye"] {
            rig.submit(&mut labelled_frame(rig, name)).unwrap();
            let rendering = commands(sim).into_iter().find_map(|command| {
                if let Command::BeginRendering(scope) = command { Some(scope) } else { None }
            });
            let view = rendering.unwrap().attachments().next().unwrap().view;
            assert_eq!(sim.name_of(view).unwrap(), format!("{name} (mip 0, layer 0)"));
        }
        assert_eq!(rig.runtime.counters().cache_hits, 1);
    });
}

#[test]
fn each_barrier_is_labelled_as_the_dump_words_it() {
    on_sim(Profile::single_queue(), |rig, sim| {
        rig.runtime.settings.labels = Labels::Barriers;
        // The second frame has the first one's plan, and another name.
        for name in ["left eye", "right eye"] {
            let mut frame = labelled_frame(rig, name);
            rig.submit(&mut frame).unwrap();
            let labels = commands(sim).into_iter().filter_map(|command| {
                if let Command::InsertLabel(text) = command { Some(text) } else { None }
            });
            let plan = frame.plan().unwrap();
            let dumped: Vec<_> = plan
                .barriers
                .iter()
                .map(|barrier| BarrierText::new(frame.graph(), plan, barrier).to_string())
                .collect();
            assert_eq!((labels.collect::<Vec<_>>(), dumped.len()), (dumped, 2));
        }
        assert_eq!(rig.runtime.counters().cache_hits, 1);
    });
}

#[test]
fn the_hook_brackets_every_live_pass_and_no_culled_callback_runs() {
    everywhere(|rig| {
        let events = Arc::new(Mutex::new(String::new()));
        let log = events.clone();
        rig.runtime.set_pass_hook(Some(Box::new(move |event, pass| {
            *log.lock().unwrap() += &format!("{event:?} {}, ", pass.name())
        })));
        let mut frame = rig.frame();
        let (image, debug) =
            (copy_chain(&mut frame, rgba(8), 0, RED), frame.image("debug", rgba(512)));
        frame
            .raster("debug")
            .sample(image)
            .color(debug.discard())
            .run(|_, _| Err(Error::Misuse("it is culled")));
        consume(&mut frame, image);
        rig.submit(&mut frame).unwrap();
        assert_eq!(
            *events.lock().unwrap(),
            "Before clear, After clear, Before consume, After consume, "
        );
        assert!(
            rig.runtime.counters().heap_bytes < 512 * 512
                && rig.runtime.counters().live_objects == 1
        );
    });
}

#[test]
fn timings_come_for_each_pass_on_each_queue_without_stalling() {
    everywhere(|rig| {
        rig.runtime.settings.timestamps = true;
        let mut frame = labelled_frame(rig, "image");
        let (buffer, unused) = (
            frame.buffer("buffer", BufferDesc::new(256)),
            frame.buffer("unused", BufferDesc::new(256)),
        );
        frame.transfer("unused").fill_buffer(unused, 1);
        frame.transfer("fill").on(Queue::Compute).side_effects().fill_buffer(buffer, 1);
        let ticket = rig.submit(&mut frame).unwrap();
        assert!(rig.runtime.timings().is_none());
        rig.wait(ticket);
        let (timed, timings) = rig.runtime.timings().unwrap();
        assert_eq!(
            (timed, timings.iter().map(|timing| timing.pass).collect::<Vec<_>>()),
            (ticket, frame.plan().unwrap().order().collect())
        );
        assert!(
            timings
                .iter()
                .all(|timing| timing.start_ns <= timing.end_ns && timing.end_ns < 60_000_000_000),
            "{timings:?}"
        );
    });
}
