//! Kept commands together with histories that lend their bytes, while frames are in flight.

use crate::rig::*;

const EFFECTS: usize = 3;
/// For each effect: its passes between the one that reads `previous` and the one that writes
/// `current`. They draw and dispatch by turns.
const MIDDLE_PASSES: u32 = 4;

const ADD: &str = "
    layout(binding = 0) uniform usampler2D source;
    layout(binding = 1) uniform usampler2D other;
    layout(binding = 2) uniform Step { uint step; };
    layout(push_constant) uniform Push { bool has_other; };
    uint sum(ivec2 at) {
        return texelFetch(source, at, 0).x + step + (has_other ? texelFetch(other, at, 0).x : 0);
    }";

fn on_threads(jobs: &mut [Job<'_>]) {
    std::thread::scope(|scope| {
        for job in jobs {
            scope.spawn(|| job.run());
        }
    });
}

/// A chain of effects. Each adds its own last result to that of the effect before.
struct Effects {
    computing: Program,
    drawing: Program,
    histories: [History; EFFECTS],
    side: u32,
    jobs: Option<usize>,
    /// What every texel of each history's `previous` should hold.
    expected: [u32; EFFECTS],
}

impl Effects {
    fn new(rig: &mut Rig) -> Self {
        let computing = rig.load(&[&comp(&format!(
            "{ADD} layout(binding = 3, r32ui) writeonly uniform uimage2D target;
            void main() {{
                ivec2 at = ivec2(gl_GlobalInvocationID.xy);
                imageStore(target, at, uvec4(sum(at)));
            }}"
        ))]);
        let paint = "layout(location = 0) out uint target;
            void main() { target = sum(ivec2(gl_FragCoord.xy)); }";
        let drawing = rig.load(&[&cover(), &frag(&format!("{ADD} {paint}"))]);
        use vk::ImageUsageFlags as Usage;
        let desc = Self::image().usage(Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC);
        let histories = [(); EFFECTS].map(|()| rig.context.runtime.create_history(desc));
        Self { computing, drawing, histories, side: SIDE, jobs: None, expected: [0; EFFECTS] }
    }

    fn image() -> ImageDesc {
        ImageDesc::new_2d(Format::R32_UINT, Size::Relative(1.0))
    }

    fn frame(&self, rig: &Rig) -> Frame<'static> {
        let mut frame = rig.frame();
        frame.set_reference_extent(Extent::new(self.side, self.side));
        frame
    }

    fn declare(&self, rig: &Rig, step: u32) -> Frame<'static> {
        let mut frame = self.frame(rig);
        let step = frame.upload("step", &step.to_ne_bytes());
        let dispatch = |frame: &mut Frame<'_>, source, other: Option<Image>, target: Image| {
            let mut pass = frame.dispatch(&self.computing);
            pass.bind("source", source).bind("other", other.unwrap_or(source)).bind("step", step);
            match other {
                Some(other) => pass.defined("has_other", other),
                None => pass.constants(&0),
            };
            pass.bind("target", target.discard()).over(target);
        };
        let mut source = frame.image("zero", Self::image());
        frame.transfer("zero").clear_image(source, 0.0);
        for history in self.histories {
            let HistoryImages { previous, current } =
                frame.history(["previous", "current"], history);
            let first = frame.image("first sum", Self::image());
            dispatch(&mut frame, source, Some(previous), first);
            source = first;
            for number in 0..MIDDLE_PASSES {
                let target = frame.image("sum", Self::image());
                if number % 2 == 1 {
                    dispatch(&mut frame, source, None, target);
                } else {
                    // With `first` still live, the heap's peak is where both members are dead.
                    let mut pass = frame.draw(&self.drawing);
                    pass.color(target.discard()).bind("source", source).bind("other", first);
                    pass.bind("step", step).constants(&0).draw(0..3, 0..1);
                }
                source = target;
            }
            dispatch(&mut frame, source, None, current);
            source = current;
        }
        frame
    }

    fn submit(&mut self, rig: &mut Rig, step: u32) {
        let mut frame = self.declare(rig, step);
        let Context { runtime, allocator, .. } = &mut rig.context;
        let prepared = runtime.prepare(&mut frame, allocator).unwrap();
        match self.jobs {
            Some(jobs) => prepared.in_parallel(jobs, &on_threads).submit(&mut ()).unwrap(),
            None => prepared.submit(&mut ()).unwrap(),
        };
        let mut source = 0u32;
        for previous in &mut self.expected {
            source = source.wrapping_add(*previous).wrapping_add(step * (MIDDLE_PASSES + 2));
            *previous = source;
        }
    }

    fn abandon(&self, rig: &mut Rig) {
        let mut frame = self.declare(rig, 1000);
        let Context { runtime, allocator, .. } = &mut rig.context;
        let prepared = runtime.prepare(&mut frame, allocator).unwrap();
        // SAFETY: none of its batches is submitted.
        let recording = unsafe { prepared.record_batches(&mut ()) }.unwrap();
        runtime.abandon(recording);
    }

    /// Reads each history in a graph of its own.
    fn check(&self, rig: &mut Rig) {
        let texels = (self.side * self.side) as usize;
        for (history, expected) in self.histories.into_iter().zip(self.expected) {
            let mut frame = self.frame(rig);
            let previous = frame.history(["previous", "current"], history).previous;
            let readback = frame.readback("texels", 4 * texels as u64);
            frame.transfer("read").copy_image_to_buffer(previous.maybe_undefined(), readback);
            assert_eq!(rig.words(&mut frame, readback), vec![expected; texels]);
        }
    }
}

#[test]
fn histories_that_lend_keep_their_contents_under_kept_commands() {
    type Upset = fn(&mut Rig, &mut Effects);
    let upsets: [(&str, Upset); 8] = [
        ("lending", |rig, _| rig.context.runtime.settings.options.lend_history = true),
        ("an abandoned frame", |rig, effects| effects.abandon(rig)),
        ("a resize", |_, effects| (effects.side, effects.expected) = (SIDE + 4, [0; EFFECTS])),
        ("labels and timestamps", |rig, _| {
            rig.context.runtime.settings.labels = Labels::Barriers;
            rig.context.runtime.settings.timestamps = true;
        }),
        ("another schedule", |rig, _| {
            rig.context.runtime.settings.options.schedule = Schedule::Memory;
        }),
        ("recording in parallel", |rig, effects| {
            effects.jobs = Some(2);
            rig.context.runtime.settings.reuse_threshold = Some(1);
        }),
        ("no lending", |rig, _| rig.context.runtime.settings.options.lend_history = false),
        ("lending again", |rig, _| rig.context.runtime.settings.options.lend_history = true),
    ];
    on_driver(|rig| {
        rig.pipelines = pooled(&mut rig.context);
        let mut effects = Effects::new(rig);
        for (name, upset) in upsets {
            upset(rig, &mut effects);
            let mut whole_frames = 0;
            for step in 1..60 {
                let before = rig.context.runtime.counters().passes_reused;
                effects.submit(rig, step);
                let reused = rig.context.runtime.counters().passes_reused - before;
                whole_frames += u32::from(reused > EFFECTS as u64 * u64::from(MIDDLE_PASSES + 2));
                if whole_frames == 4 {
                    break;
                }
            }
            assert_eq!(whole_frames, 4, "commands are not kept after {name}");
            effects.check(rig);
        }
        let mut frame = effects.declare(rig, 0);
        rig.submit(&mut frame).unwrap();
        assert!(frame.plan().unwrap().slots.iter().any(|slot| !slot.tenants.is_empty()));
    });
}
