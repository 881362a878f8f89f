//! Random frames that mostly repeat, so that their commands are kept.
//!
//! The simulator and the oracle check them as they do any frame. Besides, each scene is played
//! twice, with and without reuse, and the device must be given the very same commands.

use std::collections::HashMap;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use framewright_sim::{Command, Submission};
use framewright_vulkan::*;

use crate::perform::Turn;
use crate::properties::{Scene, Tally, number_from_env};
use crate::residents::Assets;
use crate::rig::{Rig, call};
use crate::script::Origin;
use crate::world::{Run, WayIn};

/// What a frame has in common with others. Its passes have keys.
#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    /// In place of the frame's number, in tags.
    pub number: u64,
    /// Changes the clear values and the render areas, which are in no key.
    pub variation: u32,
    /// A bit for each pass that has no key.
    pub unkeyed: u64,
}

impl Turn<'_> {
    /// All that a pass records which it does not learn from its `Pass`.
    pub fn key(&self, step: usize) -> Option<String> {
        let repeat = self.repeat.filter(|repeat| repeat.unkeyed >> (step % 64) & 1 == 0)?;
        let finds: Vec<_> = self.promises[step].iter().map(|promise| &promise.finds).collect();
        Some(format!(
            "{:p} {} {finds:?} {:?}",
            self.script,
            repeat.number,
            self.hidden_touches(step)
        ))
    }

    /// Records what the pass is told besides its objects, so that a stale answer shows.
    pub fn record_answers(&self, cmd: vk::CommandBuffer, pass: &Pass<'_>, step: usize) {
        let mut text = format!("{:?}", pass.area());
        for (used, promise) in self.script.steps[step].uses.iter().zip(&self.promises[step]) {
            let handle = self.handle(used, promise);
            text += &format!(" {:?} {:?}", pass.is_defined(handle).ok(), pass.age(handle).ok());
        }
        let text = CString::new(text).unwrap();
        let label = vk::DebugUtilsLabelEXT::default().label_name(&text);
        let api = ash::ext::debug_utils::Device::new(self.sim.instance(), self.sim.device());
        call!(api.cmd_insert_debug_utils_label(cmd, &label));
    }

    /// Counts as run the passes that should have, and whose callbacks were not called. Gives their
    /// number.
    pub fn note_replayed(&self, plan: &Plan, is_skipped: [bool; 2]) -> u64 {
        let windows = self.script.items.iter().filter_map(|item| match item.origin {
            Origin::Screen(window) => Some(window),
            _ => None,
        });
        let missing: u32 = windows.zip(0..).map(|(it, bit)| u32::from(is_skipped[it]) << bit).sum();
        let mut replayed = 0;
        for pass in plan.order() {
            let runs = plan.passes[pass.index()].depends_on_optional & missing == 0;
            if runs && !self.ran[pass.index()].swap(true, Relaxed) {
                assert!(self.key(pass.index()).is_some(), "a pass without a key was not recorded");
                replayed += 1;
            }
        }
        replayed
    }
}

/// The commands that a device was given, in words that do not depend on how its objects happen to
/// be numbered, or on which command buffers held them.
#[derive(Default)]
struct Transcript {
    lines: Vec<String>,
    /// Each handle, with how many others came up before it.
    objects: HashMap<String, usize>,
}

impl Transcript {
    fn add(&mut self, submissions: Vec<Submission>) {
        for mut command in submissions.into_iter().flat_map(|submission| submission.commands) {
            match &mut command {
                Command::Execute(_) => continue,
                // A split pass that is kept is recorded whole.
                Command::BeginRendering(scope) => {
                    scope.flags &= !vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
                }
                _ => {}
            }
            let text = format!("{command:?}").replace('#', "0x");
            let mut pieces = text.split("0x");
            let mut line = pieces.next().unwrap().to_string();
            for piece in pieces {
                let digits = piece.bytes().take_while(u8::is_ascii_hexdigit).count();
                let next = self.objects.len();
                let number = self.objects.entry(piece[..digits].into()).or_insert(next);
                line += &format!("#{number}{}", &piece[digits..]);
            }
            self.lines.push(line);
        }
    }
}

/// Whether a scene's callbacks fail now and then. One that is not called can't, so such a scene
/// takes another course with reuse.
fn has_failures(seed: u64) -> bool {
    seed % 5 == 4
}

fn play(seed: u64, reuse_threshold: Option<u32>, tally: &mut Tally) -> Vec<String> {
    let mut scene = Scene::with_deeper_history(seed);
    let Scene { dice, world, .. } = &mut scene;
    world.rig.sim.set_lag(dice.pick(&[None, None, Some(0), Some(3)]));
    world.rig.runtime.settings = Settings {
        options: dice.options(),
        frames_in_flight: dice.pick(&[1, 2, 3]),
        cached_plans: dice.pick(&[2, 16, 16]),
        idle_frames: dice.pick(&[6, 240, 240]),
        labels: dice.pick(&[Labels::Off, Labels::Passes]),
        reuse_threshold,
        ..Settings::default()
    };
    let mut scripts = vec![scene.script_of_modules(), scene.script_of_modules()];
    scripts.push(scene.dice.variant(&scripts[0]));
    scripts.push(scene.dice.moved(&scripts[0]));
    let mut assets = scene.dice.percent(10).then(|| Assets::new(&mut scene.world.rig));
    let mut kept: Vec<_> = scripts.iter().map(|_| None).collect();
    let mut transcript = Transcript::default();
    let mut repeat = Repeat { number: 1, variation: 0, unkeyed: 0 };
    let (turns, mut jobs) = (scene.dice.pick(&[1, 1, 1, 2, 3]), scene.dice.pick(&[0, 0, 0, 2]));
    for frame in 0..32 {
        // Something can go stale only once it has been kept, so upsets come after a rest.
        let upsets = frame >= 8 && frame % 4 == 0;
        let Scene { dice, world, .. } = &mut scene;
        let settings = &mut world.rig.runtime.settings;
        settings.audit = false;
        match if upsets { dice.0.u32(..20) } else { u32::MAX } {
            0..4 => repeat.variation = dice.0.u32(..3),
            4 | 5 => repeat.unkeyed = dice.0.u64(..) & dice.0.u64(..),
            6 => settings.timestamps ^= true,
            7 => settings.labels = dice.pick(&[Labels::Off, Labels::Passes, Labels::Barriers]),
            8 => jobs = dice.0.usize(..4),
            9 => settings.audit = true,
            10 => {
                let Rig { runtime, allocator, .. } = &mut world.rig;
                let bytes = runtime.counters().heap_bytes + (1 << 20);
                runtime.reserve_heap(allocator, bytes).unwrap();
            }
            _ => {}
        }
        repeat.number = 1 + frame % turns;
        let chosen = if upsets && dice.percent(25) { dice.0.usize(..scripts.len()) } else { 0 };
        let script = &scripts[chosen];
        let ways = [WayIn::Submit, WayIn::Submit, WayIn::Batches, WayIn::Into];
        let run = Run {
            way_in: if dice.percent(4) { WayIn::Abandon } else { dice.pick(&ways) },
            jobs,
            fails: Some(dice.0.usize(..script.steps.len()))
                .filter(|_| has_failures(seed) && dice.percent(30)),
            out_of_date: Some(dice.0.usize(..2)).filter(|_| upsets && dice.percent(10)),
            continues: upsets && dice.percent(15),
            resets: Some(dice.pick(&[Origin::Previous, Origin::Persistent(0)]))
                .filter(|_| upsets && dice.percent(10)),
            repeat: Some(repeat),
            ..Run::default()
        };
        kept[chosen].take_if(|_| dice.percent(70));
        if let Some(assets) = &mut assets {
            assets.change(dice, &mut world.rig, &mut Tally::default());
            world.resident = assets.readable(&world.rig.runtime);
        }
        scene.supply_imports(script, if upsets { 15 } else { 0 });
        let reused_before = scene.world.rig.runtime.counters().passes_reused;
        scene.attempt(script, run, &mut kept[chosen], &mut Tally::default());
        let Rig { runtime, sim, .. } = &mut scene.world.rig;
        let reused = runtime.counters().passes_reused - reused_before;
        if runtime.settings.audit {
            runtime.audit_report().unwrap();
        }
        if reuse_threshold.is_some() {
            let has = |origin| script.items.iter().any(|item| item.origin == origin);
            tally.add("frames", 1);
            for (what, is_so) in [
                ("passes reused", true),
                ("of those in parallel", jobs > 0),
                ("of those in the engine's command buffer", run.way_in == WayIn::Into),
                ("of those with timestamps", runtime.settings.timestamps),
                ("of those beside passes without a key", repeat.unkeyed != 0),
                ("of those with a window", has(Origin::Screen(0))),
                ("of those with a history", has(Origin::Previous)),
                ("of those with uploads", has(Origin::Upload)),
            ] {
                tally.add(what, if is_so { reused } else { 0 });
            }
        }
        let submissions = sim.take_submissions();
        if !has_failures(seed) {
            transcript.add(submissions);
        }
    }
    scene.world.finish();
    transcript.lines
}

#[test]
fn kept_commands_are_those_that_recording_anew_gives() {
    let (frames, mut tally) = (number_from_env("FRAMEWRIGHT_FRAMES"), Tally::default());
    for seed in number_from_env("FRAMEWRIGHT_FIRST_SEED").unwrap_or(0).. {
        if tally.0.get("frames") >= Some(&frames.unwrap_or(2_000)) {
            break;
        }
        let compare = || {
            let reusing = play(seed, Some(1), &mut tally);
            let recording = if has_failures(seed) { vec![] } else { play(seed, None, &mut tally) };
            for (kept, fresh) in reusing.iter().zip(&recording) {
                assert_eq!(kept, fresh);
            }
            assert_eq!(reusing.len(), recording.len());
        };
        let compared = catch_unwind(AssertUnwindSafe(compare));
        assert!(compared.is_ok(), "see FRAMEWRIGHT_FIRST_SEED={seed} FRAMEWRIGHT_FRAMES=1");
    }
    tally.print();
    assert!(
        frames.is_some() || tally.0.values().all(|&count| count > 0),
        "something never happened"
    );
}
