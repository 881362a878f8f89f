//! Random frames, checked by the simulator against the oracle.
//!
//! A seed stands for a device and some frames on it. `FRAMEWRIGHT_FRAMES=N` runs at least that many
//! frames, from `FRAMEWRIGHT_FIRST_SEED` on. `FRAMEWRIGHT_SEED=N` runs one seed and prints its
//! plans.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use framewright_vulkan::framewright_core::Life;
use framewright_vulkan::framewright_core::plan::{Hazard, ResourcePlan};
use framewright_vulkan::*;

use crate::author::compose;
use crate::cycles;
use crate::dice::Dice;
use crate::imports::Handover;
use crate::perform::FAILURE;
use crate::residents::Assets;
use crate::rig::profiles;
use crate::script::{Origin, Roster, Script, Shape, Use, VIDEO};
use crate::world::{KeptFrame, Outcome, Run, WayIn, World};

pub fn number_from_env(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// How often each thing happened.
#[derive(Default)]
pub struct Tally(pub BTreeMap<&'static str, u64>);

impl Tally {
    pub fn add(&mut self, what: &'static str, count: impl TryInto<u64>) {
        *self.0.entry(what).or_default() += count.try_into().ok().unwrap();
    }

    pub fn print(&self) {
        self.0.iter().for_each(|(what, count)| println!("{count:>10}  {what}"));
    }

    fn add_frame(&mut self, run: Run, outcome: &Outcome) {
        let Outcome {
            plan, way_in, from_cache, was_moved, was_kept, history_culled, skipped, ..
        } = outcome;
        let barriers =
            |hazard| plan.barriers.iter().filter(|barrier| barrier.hazard == hazard).count();
        self.add("frames abandoned", *way_in == WayIn::Abandon);
        if *way_in == WayIn::Abandon {
            return;
        }
        self.add("frames", 1);
        self.add("frames as batches", *way_in == WayIn::Batches);
        self.add("frames in the engine's command buffer", *way_in == WayIn::Into);
        self.add("frames recorded in parallel", run.jobs > 0 && *way_in != WayIn::Into);
        self.add(
            "frames on several queues",
            plan.batches.iter().any(|batch| batch.queue != plan.batches[0].queue),
        );
        self.add(
            "frames whose queues were chosen by measured times",
            plan.measured_forecast().is_some(),
        );
        self.add("frames with a cached plan", *from_cache);
        let is_streamed = |resource: &ResourcePlan| resource.object.life == Life::Streamed;
        self.add("frames with a streamed resource", plan.resources.iter().any(is_streamed));
        self.add("frames with a moved plan", *was_moved);
        self.add("frames submitted again without declaring", *was_kept);
        self.add("frames without their swapchain image", *skipped);
        self.add("frames that share a display frame", run.continues);
        self.add("frames declared on another thread", run.is_sent);
        self.add("frames whose history lent its bytes", !plan.slots.is_empty());
        self.add("frames that lent, without their image", !plan.slots.is_empty() && *skipped);
        self.add("tenants of a history", plan.slots.iter().flat_map(|slot| &slot.tenants).count());
        self.add("frames with a reset", run.resets.is_some());
        self.add("frames whose history was culled", *history_culled);
        self.add(
            "passes whose initial contents were not needed",
            plan.passes.iter().filter(|pass| pass.is_redundant).count(),
        );
        self.add("passes", plan.order().count());
        self.add("passes culled", plan.culled().count());
        self.add(
            "passes merged",
            plan.steps.iter().map(|step| step.passes.len().saturating_sub(1)).sum::<usize>(),
        );
        let scopes = plan.steps.iter().filter_map(|step| step.rendering.as_deref());
        self.add("scopes with several tiles", scopes.filter(|scope| scope.is_tiled).count());
        self.add("local reads", plan.uses.iter().filter(|used| used.local).count());
        for (what, layout) in [
            ("uses in feedback loops", Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT),
            ("shading rates", Layout::FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR),
            ("density maps", Layout::FRAGMENT_DENSITY_MAP_OPTIMAL_EXT),
        ] {
            self.add(what, plan.uses.iter().filter(|used| used.layout == layout).count());
        }
        for (what, flag) in [
            ("volumes drawn to by slice", framewright_core::ImageFlags::TYPE_2D_ARRAY_COMPATIBLE),
            ("images written by block", framewright_core::ImageFlags::BLOCK_TEXEL_VIEW_COMPATIBLE),
        ] {
            let has_it = |resource: &&ResourcePlan| resource.object.image_flags.contains(flag);
            self.add(what, plan.resources.iter().filter(has_it).count());
        }
        let is_video = |resource: &&ResourcePlan| resource.object.format.to_vk() == VIDEO;
        self.add("video images", plan.resources.iter().filter(is_video).count());
        self.add("barriers", plan.barriers.len());
        self.add("barriers that hand heap bytes on", barriers(Hazard::HandOff));
        self.add("barriers that transfer ownership", barriers(Hazard::Ownership));
        self.add("events", plan.events);
    }
}

/// A random device, with the dice that go on to choose its frames.
pub struct Scene {
    pub dice: Dice,
    pub world: World,
    /// Most frames are audited.
    audits: bool,
}

impl Scene {
    pub fn new(seed: u64) -> Self {
        Self::with_roster(seed, Dice::roster)
    }

    pub fn with_deeper_history(seed: u64) -> Self {
        Self::with_roster(seed, |dice| {
            let mut roster = dice.roster();
            dice.deepen_history(&mut roster);
            roster
        })
    }

    fn with_roster(seed: u64, roster: fn(&mut Dice) -> Roster) -> Self {
        let (mut dice, mut profiles) = (Dice(Rng::with_seed(seed)), profiles());
        let profile = profiles.swap_remove((seed % profiles.len() as u64) as usize);
        let mut roster = roster(&mut dice);
        if seed.is_multiple_of(5) {
            roster.imports.push(Shape::image(VIDEO));
        }
        Self { world: World::new(profile, roster), dice, audits: false }
    }

    fn outsider(&self) -> Option<u32> {
        self.world.rig.outsider.map(|queue| queue.family)
    }

    pub fn script(&mut self) -> Script {
        let outsider = self.outsider();
        compose(&mut self.dice, &self.world.roster, outsider)
    }

    pub fn script_of_modules(&mut self) -> Script {
        let mut script = self.script();
        self.dice.add_modules(&mut script, &self.world.roster);
        script
    }

    /// Gives the script's imports new objects: those that have none, and others by chance.
    pub fn supply_imports(&mut self, script: &Script, chance: u32) {
        for item in &script.items {
            if let Origin::Import(index) = item.origin
                && (self.world.imports[index].is_none() || self.dice.percent(chance))
            {
                let outsider = self.outsider();
                let states = self.dice.entry_states(&item.shape, outsider);
                let handover = self.dice.pick(&[
                    Handover::UnderWay,
                    Handover::UnderWay,
                    Handover::Complete,
                    Handover::Semaphore,
                ]);
                self.world.renew(index, states, handover);
            }
        }
    }

    fn play(mut self, tally: &mut Tally) {
        let dice = &mut self.dice;
        self.world.rig.sim.set_lag(dice.pick(&[None, None, Some(0), Some(3)]));
        self.world.rig.sim.set_timestamp_step(dice.pick(&[1_000, 500_000]));
        self.world.rig.runtime.settings = Settings {
            options: dice.options(),
            frames_in_flight: dice.pick(&[1, 2, 3, 3, 8]),
            cached_plans: dice.pick(&[0, 2, 16, 16, 16]),
            idle_frames: dice.pick(&[2, 240, 240]),
            timestamps: dice.percent(20),
            ..Settings::default()
        };
        let mut scripts = vec![self.script_of_modules(), self.script_of_modules()];
        scripts.push(if self.dice.percent(50) {
            self.script_of_modules()
        } else {
            self.dice.variant(&scripts[0])
        });
        let can_move = |used: &Use| {
            let item = &scripts[0].items[used.item];
            let lasts = matches!(item.origin, Origin::Persistent(_) | Origin::Import(_));
            lasts && item.shape.layers > 2 && used.piece.layers.len() < item.shape.layers as usize
        };
        let streams = scripts[0].steps.iter().flat_map(|step| &step.uses).any(can_move);
        if streams {
            for _ in 0..8 {
                scripts.push(self.dice.moved(&scripts[0]));
            }
        }
        let mut assets = self.dice.percent(25).then(|| Assets::new(&mut self.world.rig));
        let mut kept: Vec<_> = scripts.iter().map(|_| None).collect();
        for _ in 0..if streams { 40 } else { 10 } {
            let moves = streams && self.dice.percent(85);
            let chosen = if moves {
                self.dice.0.usize(3..scripts.len())
            } else {
                self.dice.pick(&[0, 0, 1, 2])
            };
            kept[chosen].take_if(|_| self.dice.percent(50));
            self.supply_imports(&scripts[chosen], 20);
            if let Some(assets) = &mut assets {
                assets.change(&mut self.dice, &mut self.world.rig, tally);
                self.world.resident = assets.readable(&self.world.rig.runtime);
                tally.add("frames that read resident resources", !self.world.resident.is_empty());
            }
            self.frame(&scripts[chosen], &mut kept[chosen], tally);
        }
        self.world.finish();
    }

    fn frame<'s>(
        &mut self,
        script: &'s Script,
        kept: &mut Option<KeptFrame<'s>>,
        tally: &mut Tally,
    ) {
        let (dice, world) = (&mut self.dice, &mut self.world);
        if dice.percent(10) {
            world.rig.runtime.settings.options = dice.options();
        }
        world.rig.runtime.settings.audit = self.audits && dice.percent(80);
        crate::windows::change(world, &mut dice.0, tally);
        let run = Run {
            way_in: match dice.percent(4) {
                true => WayIn::Abandon,
                false => dice.pick(&[WayIn::Submit, WayIn::Submit, WayIn::Batches, WayIn::Into]),
            },
            jobs: if dice.percent(8) { dice.0.usize(1..4) } else { 0 },
            fails: Some(dice.0.usize(..script.steps.len())).filter(|_| dice.percent(3)),
            out_of_date: Some(dice.0.usize(..2)).filter(|_| dice.percent(14)),
            reclaims_on: Some(dice.queue()).filter(|_| dice.percent(10)),
            continues: dice.percent(25),
            resets: Some(dice.pick(&[
                Origin::Previous,
                Origin::Persistent(0),
                Origin::Persistent(1),
            ]))
            .filter(|_| dice.percent(6)),
            is_sent: dice.percent(3),
            repeat: None,
        };
        self.attempt(script, run, kept, tally);
    }

    /// Runs a frame, which may fail only in the ways that `run` allows for.
    pub fn attempt<'s>(
        &mut self,
        script: &'s Script,
        run: Run,
        kept: &mut Option<KeptFrame<'s>>,
        tally: &mut Tally,
    ) {
        let (dice, world) = (&mut self.dice, &mut self.world);
        let heap_before = world.rig.runtime.counters().heap_bytes;
        match world.run_kept(script, run, kept) {
            Ok(outcome) => tally.add_frame(run, &outcome),
            Err(Error::Misuse(FAILURE)) => tally.add("frames whose callback failed", 1),
            Err(Error::Misuse(why))
                if run.way_in == WayIn::Into && why.contains("command buffer") =>
            {
                tally.add("frames refused for one command buffer", 1)
            }
            Err(Error::Graph(error)) => {
                let Problem::Cycle { passes } = error.problem() else { panic!("{error}") };
                cycles::assert_is_real(script, passes);
                tally.add("frames refused for a cycle of orders", 1)
            }
            Err(error) => panic!("{error}\n{:?}", world.rig.sim.violations()),
        }
        tally.add(
            "heaps grown",
            heap_before > 0 && world.rig.runtime.counters().heap_bytes > heap_before,
        );
        if dice.percent(15) {
            world.catch_up();
        }
        if self.audits {
            // The simulator checks the audit's commands. It moves no bytes, so findings mean
            // nothing.
            tally.add("frames audited", world.rig.runtime.audit_report().unwrap().frames);
        }
    }
}

/// Whether a seed passes. With `dumps`, it prints each plan.
fn passes(seed: u64, dumps: bool, tally: &mut Tally) -> bool {
    let mut scene = Scene::with_deeper_history(seed);
    scene.world.rig.sim.stop_logging();
    if dumps {
        println!("seed {seed} on {:?}", scene.world.rig.sim.profile().name);
        scene.world.dumps = true;
    }
    catch_unwind(AssertUnwindSafe(|| scene.play(tally))).is_ok()
}

#[test]
fn every_read_of_a_random_frame_finds_what_was_declared() {
    let mut tally = Tally::default();
    if let Some(seed) = number_from_env("FRAMEWRIGHT_SEED") {
        return assert!(passes(seed, true, &mut tally));
    }
    let (frames, mut failed) =
        (number_from_env("FRAMEWRIGHT_FRAMES").unwrap_or(10_000), Vec::new());
    for seed in number_from_env("FRAMEWRIGHT_FIRST_SEED").unwrap_or(0).. {
        if tally.0.get("frames") >= Some(&frames) || failed.len() == 10 {
            break;
        }
        tally.add("seeds", 1);
        if !passes(seed, false, &mut tally) {
            eprintln!("seed {seed} fails");
            failed.push(seed);
        }
    }
    tally.print();
    if let Some(&seed) = failed.first() {
        passes(seed, true, &mut tally);
        panic!("seeds {failed:?} fail; run one alone with FRAMEWRIGHT_SEED={seed}");
    }
    assert!(tally.0.values().all(|&count| count > 0), "something never happened");
}

#[test]
fn the_audit_of_a_random_frame_is_valid_and_changes_no_contents() {
    let (frames, mut tally) = (number_from_env("FRAMEWRIGHT_FRAMES"), Tally::default());
    for seed in number_from_env("FRAMEWRIGHT_FIRST_SEED").unwrap_or(0).. {
        if tally.0.get("frames audited") >= Some(&frames.unwrap_or(1_000)) {
            break;
        }
        let mut scene = Scene { audits: true, ..Scene::new(seed) };
        scene.world.rig.sim.stop_logging();
        scene.world.dumps = frames == Some(1);
        let played = catch_unwind(AssertUnwindSafe(|| scene.play(&mut tally)));
        assert!(played.is_ok(), "see FRAMEWRIGHT_FIRST_SEED={seed} FRAMEWRIGHT_FRAMES=1");
    }
    tally.print();
}
