//! Recording heavy passes on one thread and on four.

use anyhow::Result;
use framewright_vulkan::*;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::Bench;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, in_turns, ratio};
use crate::raw::Kernel;
use crate::table::{Table, factor, figure};

const THREADS: usize = 4;
const PASSES: usize = 64;

struct Heavy<'h> {
    engine: Engine<'h>,
    kernel: &'h Kernel<'h>,
    /// How many times each pass binds a pipeline, pushes descriptors and constants, and dispatches.
    dispatches: u32,
    pool: Option<&'h ThreadPool>,
}

impl Contender for Heavy<'_> {
    fn submit(&mut self) -> Result<()> {
        let (kernel, dispatches, extent) = (self.kernel, self.dispatches, Extent::new(8, 8));
        let mut frame: Frame = self.engine.runtime.frame();
        for _ in 0..PASSES {
            let target =
                frame.image("target", ImageDesc::new_2d(Kernel::FORMAT, extent).never_alias());
            frame.compute("heavy").write(target).side_effects().run_anywhere(move |pass, _| {
                let images = (pass.descriptor(target)?, None);
                // SAFETY: the pass has declared the image. Its dispatches all write the same
                // values.
                (0..dispatches)
                    .for_each(|_| unsafe { kernel.dispatch(pass.cmd(), images, extent, 1) });
                Ok(())
            });
        }
        submit(&mut self.engine, &mut frame, self.pool)
    }

    fn poll(&mut self) -> Result<bool> {
        self.engine.poll()
    }
}

/// The threads that help the calling one.
pub fn helpers() -> Result<ThreadPool> {
    Ok(ThreadPoolBuilder::new().num_threads(THREADS - 1).build()?)
}

/// Records and submits a frame on this thread, and on those of the pool if there is one.
pub fn submit(engine: &mut Engine<'_>, frame: &mut Frame, pool: Option<&ThreadPool>) -> Result<()> {
    let Some(pool) = pool else { return engine.submit(frame) };
    let run_all = |jobs: &mut [Job<'_>]| {
        pool.in_place_scope(|scope| {
            let Some((own, others)) = jobs.split_first_mut() else { return };
            for job in others {
                scope.spawn(|_| job.run());
            }
            own.run();
        });
    };
    let prepared = engine.runtime.prepare(frame, &mut engine.allocator)?;
    engine.ticket = Some(prepared.in_parallel(THREADS, &run_all).submit(&mut ())?);
    Ok(())
}

pub fn run(bench: &Bench) -> Result<()> {
    let kernel = Kernel::new(&bench.gpu)?;
    let pool = helpers()?;
    let heads = ["Dispatches a pass", "One thread", "Four threads", "Gain"];
    let mut table = Table::new(&format!("Recording {PASSES} heavy passes, CPU µs a frame"), heads);
    // The layer takes two dispatches that write one image for a hazard, even where the values
    // agree.
    let weights: &[u32] = if bench.args.validate { &[1] } else { &[100, 1000] };
    for &dispatches in weights {
        let contender = |pool| -> Result<Box<dyn Contender>> {
            let engine = Engine::new(&bench.gpu, unlabelled(Options::default()))?;
            Ok(Box::new(Heavy { engine, kernel: &kernel, dispatches, pool }))
        };
        let costs = in_turns(&mut [contender(None)?, contender(Some(&pool))?], bench.args.samples)?;
        let gain = ratio(&costs[0].turns, &costs[1].turns);
        table.row(
            &dispatches.to_string(),
            [figure(costs[0].micros), figure(costs[1].micros), factor(gain)],
        );
    }
    table.print();
    Ok(())
}
