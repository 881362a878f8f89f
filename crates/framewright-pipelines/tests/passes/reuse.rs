//! Passes that do not change are not recorded again, and give right results whatever does change.

use crate::rig::*;

const PASSES: usize = 20;

/// Gives each word its value before, times `factor`, plus an upload's word and the constant.
fn adding(factor: u32) -> Vec<u8> {
    comp(&format!(
        "layout(binding = 0) readonly buffer Source {{ uint source[]; }};
        layout(binding = 1) writeonly buffer Target {{ uint target[]; }};
        layout(binding = 2) uniform Step {{ uint step; }};
        layout(push_constant) uniform Push {{ uint value; }};
        void main() {{
            uint at = gl_GlobalInvocationID.x;
            target[at] = source[at] * {factor} + step + value;
        }}"
    ))
}

#[derive(Clone, Copy)]
struct Inputs {
    words: u32,
    start: u32,
    step: u32,
    /// The constant of the pass in the middle. The others have 1.
    middle: u32,
}

const PLAIN: Inputs = Inputs { words: 3, start: 1, step: 0, middle: 1 };

impl Inputs {
    fn constant(self, pass: usize) -> u32 {
        if pass == PASSES / 2 { self.middle } else { 1 }
    }

    fn expected(self, factor: u32) -> Vec<u32> {
        let add = |word, pass| word * factor + self.step + self.constant(pass);
        vec![(0..PASSES).fold(self.start, add); self.words as usize]
    }

    /// The result stays in `total`, so that no readback changes from frame to frame.
    fn declare(self, rig: &Rig, program: &Program, total: PersistentBuffer) -> Frame<'static> {
        let mut frame = rig.frame();
        let desc = BufferDesc::new(4 * u64::from(self.words));
        let step = frame.upload("step", &self.step.to_ne_bytes());
        let mut source = frame.buffer("words", desc);
        frame.transfer("start").fill_buffer(source, self.start);
        for pass in 0..PASSES {
            let target = frame.buffer("words", desc);
            frame
                .dispatch(program)
                .bind("source", source)
                .bind("target", target.discard())
                .bind("step", step)
                .constants(&self.constant(pass))
                .over(self.words);
            source = target;
        }
        let total = frame.persistent_buffer("total", total);
        frame.transfer("keep").copy_buffer(source, total);
        frame
    }
}

fn create_total(rig: &mut Rig) -> PersistentBuffer {
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    rig.context.runtime.create_buffer(BufferDesc::new(64).usage(usage))
}

fn read(rig: &mut Rig, total: PersistentBuffer, words: u32) -> Vec<u32> {
    let mut frame = rig.frame();
    let total = frame.persistent_buffer("total", total);
    let readback = frame.readback("read", 4 * u64::from(words));
    frame.transfer("read").copy_buffer(total, readback);
    rig.words(&mut frame, readback)
}

/// Submits a frame, and gives how many of its passes were not recorded.
fn reused_in(rig: &mut Rig, frame: &mut Frame<'_>) -> usize {
    let before = rig.context.runtime.counters().passes_reused;
    rig.submit(frame).unwrap();
    (rig.context.runtime.counters().passes_reused - before) as usize
}

#[test]
fn results_follow_every_change() {
    pushed_and_pooled(|rig| {
        let (program, total) = (rig.load(&[&adding(1)]), create_total(rig));
        // How the inputs go with the frame's number, and the passes that are then reused.
        type Phase = (fn(u32) -> Inputs, usize);
        let phases: [Phase; 5] = [
            (|_| PLAIN, PASSES + 2),
            (|number| Inputs { step: number, ..PLAIN }, PASSES + 2),
            (|number| Inputs { middle: 2 + number, ..PLAIN }, PASSES + 1),
            (|_| Inputs { start: 7, words: 5, ..PLAIN }, PASSES + 2),
            (|number| Inputs { start: number % 2, words: 5, ..PLAIN }, PASSES + 2),
        ];
        for (inputs_of, reused) in phases {
            let mut last_reused = 0;
            for inputs in (0..14).map(inputs_of) {
                last_reused = reused_in(rig, &mut inputs.declare(rig, &program, total));
                assert_eq!(read(rig, total, inputs.words), inputs.expected(1));
            }
            assert_eq!(last_reused, reused);
        }
    });
}

#[test]
fn a_replaced_shader_runs_at_once_in_new_frames_and_in_kept_ones() {
    pushed_and_pooled(|rig| {
        let (program, total) = (rig.load(&[&adding(1)]), create_total(rig));
        let mut kept = PLAIN.declare(rig, &program, total);
        for (factor, is_kept) in [(2, true), (1, true), (2, false)] {
            let submit = |rig: &mut Rig, kept: &mut Frame<'_>| match is_kept {
                true => reused_in(rig, kept),
                false => reused_in(rig, &mut PLAIN.declare(rig, &program, total)),
            };
            // Each replacement that soon follows another makes the runtime wait for longer.
            assert!((0..200).any(|_| submit(rig, &mut kept) == PASSES + 2));
            // SAFETY: the shader stays within its buffers.
            unsafe { program.replace(&[&adding(factor)]) }.unwrap();
            assert_eq!(submit(rig, &mut kept), 0);
            assert_eq!(read(rig, total, PLAIN.words), PLAIN.expected(factor));
        }
    });
}

#[test]
fn the_sets_of_commands_that_are_gone_are_taken_again() {
    on_driver(|rig| {
        rig.pipelines = pooled(&mut rig.context);
        let (program, total) = (rig.load(&[&adding(1)]), create_total(rig));
        rig.context.runtime.settings.cached_plans = 1;
        let mut objects = Vec::new();
        for number in 0..80 {
            let inputs = Inputs { words: 1 + number / 5, ..PLAIN };
            let ticket = rig.submit(&mut inputs.declare(rig, &program, total)).unwrap();
            rig.context.runtime.wait(ticket, std::time::Duration::MAX).unwrap();
            objects.push(rig.pipelines.counters().live_objects);
        }
        assert!(rig.context.runtime.counters().passes_reused > 10 * PASSES as u64);
        assert_eq!(objects[20], objects[79]);
    });
}

#[test]
fn a_callback_is_called_in_every_frame_unless_its_pass_has_a_key() {
    on_driver(|rig| {
        let fill = rig.load(&[&comp(FILL)]);
        rig.context.runtime.settings.reuse_threshold = Some(1);
        for is_keyed in [false, true] {
            let mut is_called = false;
            for _ in 0..12 {
                is_called = false;
                let mut frame: Frame = rig.context.runtime.frame();
                let words = frame.buffer("words", BufferDesc::new(4));
                let mut pass = frame.dispatch(&fill);
                pass.side_effects().bind("words", words.discard()).constants(&1).over(1);
                if is_keyed {
                    // SAFETY: the callback records nothing.
                    unsafe { pass.keyed(()) };
                }
                pass.run(|_, _, _| {
                    is_called = true;
                    Ok(())
                });
                drop(pass);
                let ticket = rig.submit(&mut frame).unwrap();
                rig.context.runtime.wait(ticket, std::time::Duration::MAX).unwrap();
            }
            assert_eq!(is_called, !is_keyed);
        }
    });
}
