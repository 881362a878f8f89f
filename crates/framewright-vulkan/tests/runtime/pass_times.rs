//! Queues that are chosen by measured times.

use crate::rig::*;

/// Runs a dispatch beside a shadow map, and gives the queue that it was on.
fn run(rig: &mut Rig<'_>) -> Queue {
    let mut frame = rig.frame();
    let [ao, shadow] = ["ao", "shadow"].map(|name| frame.image(name, rgba(8)));
    frame.compute("ssao").uses(ao, Access::STORAGE_WRITE);
    frame.raster("shadow").color(shadow.clear(RED));
    frame.compute("light").side_effects().uses(ao, Access::SAMPLED).uses(shadow, Access::SAMPLED);
    rig.submit(&mut frame).unwrap();
    frame.plan().unwrap().passes[0].queue
}

#[test]
fn queues_follow_the_times_and_steady_times_compile_nothing() {
    on_sim(Profile::three_families(), |rig, sim| {
        rig.runtime.settings.options.queues = Queues::Automatic;
        assert_eq!(run(rig), Queue::Compute, "a guess");

        rig.runtime.settings.timestamps = true;
        for (ticks, queue) in [(1_000, Queue::Graphics), (500_000, Queue::Compute)] {
            sim.set_timestamp_step(ticks);
            for _ in 0..24 {
                run(rig);
            }
            let compiled = rig.runtime.counters().cache_misses;
            for frame in 0..200 {
                // Some noise, and a spike now and then.
                let noisy =
                    if frame % 5 == 0 { ticks * 9 } else { ticks + ticks * (frame % 3) / 8 };
                sim.set_timestamp_step(noisy);
                assert_eq!(run(rig), queue);
            }
            assert_eq!(rig.runtime.counters().cache_misses, compiled);
        }

        sim.set_timestamp_step(1_000);
        for _ in 0..24 {
            run(rig);
        }
        rig.runtime.settings.timestamps = false;
        for _ in 0..600 {
            assert_eq!(run(rig), Queue::Graphics, "the times outlast the timestamps");
        }
    });
}
