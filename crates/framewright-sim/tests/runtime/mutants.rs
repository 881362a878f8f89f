//! Drops or weakens each barrier and wait of good frames in turn. Every mutant must be caught, or
//! fall under a rule that says why the compiler emits what it took away.
//!
//! A frame runs four times with all four in flight, and the third run is mutated.

use std::ops::Range;

use framewright_sim::{
    Barrier, Mutation, Profile, Region, SemaphoreUse, Sim, Submission, SyncKind, SyncPoint,
};
use framewright_vulkan::framewright_core::PassKind;
use framewright_vulkan::framewright_core::plan::{self, Command, Hazard};
use framewright_vulkan::*;

use crate::files;
use crate::imports::{COPIED_TO, Handover};
use crate::oracle::{self, Contents};
use crate::properties::{Scene, Tally, number_from_env};
use crate::script::{COLOR, Item, Origin, Script, Shape, Use};
use crate::ways::{Form, Start, Way};
use crate::world::{Run, World};

const CAUGHT: &str = "caught";
const OVERLAP: &str = "overlap: caught once other barriers are gone";
const UNEXPLAINED: &str = "unexplained";

fn region_of(point: &SyncPoint) -> Option<&Region> {
    point.barrier()?.region.as_ref()
}

fn overlap(a: &Region, b: &Region) -> bool {
    fn meet<T: Ord>(a: &Range<T>, b: &Range<T>) -> bool {
        a.start < b.end && b.start < a.end
    }
    match (a, b) {
        (Region::Buffer { buffer, bytes }, Region::Buffer { buffer: other, bytes: its }) => {
            buffer == other && meet(bytes, its)
        }
        (
            Region::Image { image, mips, layers, .. },
            Region::Image { image: other, mips: its_mips, layers: its_layers, .. },
        ) => image == other && meet(mips, its_mips) && meet(layers, its_layers),
        _ => false,
    }
}

fn moves(barrier: &Barrier) -> bool {
    barrier.changes_layout() || barrier.changes_family()
}

/// The plan's barrier behind each of a frame's points, if there is one.
fn planned<'p>(plan: &'p Plan, points: &[SyncPoint]) -> Vec<Option<&'p plan::Barrier>> {
    let commands = plan.batches.iter().flat_map(|batch| {
        &plan.commands[batch.commands.start as usize..batch.commands.end as usize]
    });
    let calls = commands.filter_map(|command| match command {
        Command::Barriers(range) | Command::WaitEvent(_, range) => Some(range),
        _ => None,
    });
    let in_vulkans_order = |range: &Range<u32>| {
        let mut call: Vec<_> =
            plan.barriers[range.start as usize..range.end as usize].iter().collect();
        call.sort_by_key(|barrier| {
            barrier.part.as_ref().map(|part| matches!(part, Part::Texels { .. }))
        });
        call
    };
    let mut barriers = calls.flat_map(in_vulkans_order).peekable();
    let is = |planned: &plan::Barrier, seen: &Barrier| {
        let Scope { stages, access } = planned.destination;
        (stages.to_vk(), access.to_vk(), planned.part.is_some())
            == (seen.dst_stages, seen.dst_access, seen.region.is_some())
    };
    let found = points.iter().map(|point| point.barrier().filter(|_| point.label.is_empty()));
    let found = found
        .map(|seen| barriers.next_if(|planned| seen.is_some_and(|seen| is(planned, seen))))
        .collect();
    assert_eq!(barriers.next(), None, "a barrier of the plan was not recorded");
    found
}

/// The mutants of one barrier or wait.
struct Trial<'t> {
    sim: &'t Sim,
    script: &'t Script,
    /// Those of the runs before and after it too.
    points: &'t [SyncPoint],
    point: &'t SyncPoint,
    planned: Option<&'t plan::Barrier>,
    /// All that it waits for lies before the frame.
    follows_earlier_frames: bool,
    /// All that waits for it lies after the frame.
    serves_an_exit: bool,
    /// The pass that waits for it depends on a swapchain image.
    precedes_skippable: bool,
}

impl Trial<'_> {
    /// Whether a mutant does harm of its own once the dependencies that `covers` picks are gone.
    fn is_caught_without(&self, mutation: Mutation, covers: &dyn Fn(&SyncPoint) -> bool) -> bool {
        let others =
            self.points.iter().filter(|other| other.index != self.point.index && covers(other));
        let strip = |other: &SyncPoint| match other.barrier().is_some_and(moves) {
            true => (other.index, Mutation::DropDependency),
            false => (other.index, Mutation::Drop),
        };
        let mut mutations: Vec<_> = others.map(strip).collect();
        let without_the_mutant = self.sim.try_mutations(&mutations);
        mutations.push((self.point.index, mutation));
        self.sim.try_mutations(&mutations) != without_the_mutant
    }

    fn is_elsewhere(&self, other: &SyncPoint) -> bool {
        !region_of(other).zip(region_of(self.point)).is_some_and(|(a, b)| overlap(a, b))
    }

    /// Whether the barrier is needed in itself, and others happen to do its work too.
    fn overlaps(&self, mutation: Mutation) -> bool {
        let is_wait = |other: &SyncPoint| other.barrier().is_none();
        let is_global = |other: &SyncPoint| !is_wait(other) && region_of(other).is_none();
        let is_elsewhere = |other: &SyncPoint| self.is_elsewhere(other);
        let within = |places| {
            move |other: &SyncPoint| {
                is_elsewhere(other) && other.index.abs_diff(self.point.index) <= places
            }
        };
        let stays = |other: &SyncPoint| is_elsewhere(other) && !other.barrier().is_some_and(moves);
        let sets: [&dyn Fn(&SyncPoint) -> bool; 6] =
            [&is_global, &is_wait, &within(3), &within(12), &stays, &is_elsewhere];
        sets.into_iter().any(|covers| self.is_caught_without(mutation, covers))
    }

    /// The same, with ever more of just the points before it gone. The simulator reports one hazard
    /// for each access, so with too many gone, one with an older write hides the mutant's own.
    fn overlaps_with_those_before(&self, mutation: Mutation) -> bool {
        (self.points[0].index..self.point.index).rev().any(|first| {
            let gone = first..self.point.index;
            let covers =
                |other: &SyncPoint| gone.contains(&other.index) && self.is_elsewhere(other);
            self.is_caught_without(mutation, &covers)
        })
    }

    /// The rules that need no second experiment.
    fn rule(&self, mutation: Mutation) -> Option<&'static str> {
        use Mutation::*;
        const EXIT: &str = "margin: an exit is ready for more than follows";
        let Some(barrier) = self.point.barrier() else {
            let narrowed =
                matches!(mutation, NarrowWait(_)).then_some("margin: a wait holds back all stages");
            return narrowed.or(self.serves_an_exit.then_some(EXIT));
        };
        let hazard = self.planned.map(|planned| planned.hazard);
        let two_aspects = match barrier.region {
            Some(Region::Image { aspects, .. }) => aspects.as_raw().count_ones() == 2,
            _ => false,
        };
        Some(match mutation {
            DiscardContents if self.precedes_skippable => {
                "margin: contents are kept for a pass that may be skipped"
            }
            DiscardContents if self.precedes_a_discarded_tile() => {
                "merge: a discarded tile and the pixels around it have one tag"
            }
            _ if hazard == Some(Hazard::Explicit) => {
                "merge: an explicit order is a barrier on everything"
            }
            _ if self.serves_an_exit => EXIT,
            _ if two_aspects => "merge: depth and stencil count as one",
            _ if self.is_beside_a_foreign_read() => {
                "margin: a foreign pass with barriers counts as a write"
            }
            _ => return None,
        })
    }

    /// Whether it keeps the rest of an attachment for a pass that discards one tile of it.
    fn precedes_a_discarded_tile(&self) -> bool {
        let Some(pass) = self.planned.and_then(|planned| planned.before) else { return false };
        let step = &self.script.steps[pass.index()];
        let discards = |used: &Use| {
            matches!(used.way.form, Form::Color { clears: false } | Form::Depth { clears: false })
                && used.way.effect == Effect::Overwrite
                && self.script.items[used.item].name == self.point.name
        };
        step.area == Some(Outside::Kept) && step.uses.iter().any(discards)
    }

    /// Whether it lies between reads, of which one is by a foreign pass with barriers of its own.
    fn is_beside_a_foreign_read(&self) -> bool {
        let changes_state =
            |used: &Use| matches!(used.way.form, Form::Raw([enters, leaves]) if enters != leaves);
        let planned = self
            .planned
            .filter(|planned| (planned.source | planned.destination).access.writes().is_empty());
        let mut passes =
            planned.into_iter().flat_map(|planned| [planned.after, planned.before]).flatten();
        passes.any(|pass| self.script.steps[pass.index()].uses.iter().any(changes_state))
    }

    fn is_caught(&self, mutation: Mutation) -> bool {
        !self.sim.try_mutation(self.point.index, mutation).is_empty()
    }

    fn verdict(&self, mutation: Mutation) -> &'static str {
        if self.is_caught(mutation) {
            return CAUGHT;
        }
        let by_experiment = || self.overlaps(mutation).then_some(OVERLAP);
        // This takes long, and is of use only where the earlier access is in the same frame.
        let by_search = || {
            (!self.follows_earlier_frames
                && self.planned.is_some()
                && self.overlaps_with_those_before(mutation))
            .then_some(OVERLAP)
        };
        let by_entry = self
            .follows_earlier_frames
            .then_some("margin: a plan knows earlier frames by their final states alone");
        if self.passes_on_heap_bytes() {
            // No rule covers for these, since the validation layer can't see aliasing either.
            let verdict = self.idle_part(mutation).or_else(by_experiment).or_else(by_search);
            return verdict.unwrap_or(UNEXPLAINED);
        }
        let by_rule = self.idle_part(mutation).or_else(|| self.rule(mutation));
        by_rule.or_else(by_experiment).or(by_entry).or_else(by_search).unwrap_or(UNEXPLAINED)
    }

    /// Whether it is a hand-off, a heap entry, or the flush before either.
    fn passes_on_heap_bytes(&self) -> bool {
        match self.planned {
            Some(planned) => {
                matches!(planned.hazard, Hazard::HeapEntry | Hazard::HandOff | Hazard::HandOffFlush)
            }
            None => self.point.barrier().is_some() && self.point.label.is_empty(),
        }
    }

    /// Parts of a barrier that Vulkan gives no effect, judged by the recorded barrier alone.
    fn idle_part(&self, mutation: Mutation) -> Option<&'static str> {
        let barrier = self.point.barrier()?;
        let acquires = barrier.changes_family() && barrier.dst_family == self.point.family;
        let follows_reads = barrier.src_access.is_empty() && !moves(barrier);
        match mutation {
            Mutation::ClearSrcStages if acquires => Some("idle: the source stages of an acquire"),
            Mutation::DiscardContents if !barrier.changes_layout() => {
                Some("idle: a layout that stays is not discarded")
            }
            Mutation::ClearDstAccess | Mutation::ShrinkRange if follows_reads => {
                Some("idle: accesses and ranges after reads alone")
            }
            _ => None,
        }
    }
}

/// Gives every persistent resource contents, and both images of the history.
fn fill(world: &mut World) {
    let mut script = Script::default();
    let persistents = world
        .roster
        .persistents
        .iter()
        .enumerate()
        .map(|(at, &shape)| (shape, Origin::Persistent(at)));
    for (shape, origin) in persistents.chain([(world.roster.history, Origin::Current)]) {
        let item = script.add("filled", shape, origin);
        script.pass(
            "fill",
            PassKind::Transfer,
            &[(item, Way::named(Access::TRANSFER_WRITE, PassKind::Transfer))],
        );
    }
    (0..2).for_each(|_| drop(world.run(&script, Run::default()).unwrap()));
}

fn examine(what: &str, mut world: World, options: Options, script: &Script, tally: &mut Tally) {
    world.rig.runtime.settings = Settings { options, frames_in_flight: 8, ..Settings::default() };
    fill(&mut world);
    let (runs, batches): (Vec<_>, Vec<_>) = (0..4)
        .map(|_| (world.run(script, Run::default()).unwrap(), world.rig.sim.take_submissions()))
        .unzip();
    let is_a_pass = |command: &framewright_sim::Command| {
        matches!(command, framewright_sim::Command::BeginLabel(_))
    };
    let with_passes = || batches[2].iter().filter(|batch| batch.commands.iter().any(is_a_pass));
    world.catch_up();
    let (sim, all) = (&world.rig.sim, world.rig.sim.sync_points());
    let (points, own) = (&all[runs[1].sync_points.start..], &all[runs[2].sync_points.clone()]);
    let mut retrials = Vec::new();
    for (point, planned) in own.iter().zip(planned(&runs[2].plan, own)) {
        if script
            .steps
            .iter()
            .any(|step| step.kind == PassKind::Foreign && step.name == point.label)
        {
            continue;
        }
        tally.add("barriers and waits", 1);
        let (follows_earlier_frames, serves_an_exit) = match &point.kind {
            SyncKind::Wait(wait) => {
                let is_it = |other: &SemaphoreUse| {
                    (other.semaphore, other.value) == (wait.semaphore, wait.value)
                };
                let waits = |batch: &Submission| {
                    batch.family == point.family && batch.waits.iter().any(is_it)
                };
                (
                    !with_passes().any(|batch| batch.signals.iter().any(is_it)),
                    !with_passes().any(waits),
                )
            }
            _ => planned.map_or((false, false), |planned| {
                (planned.after.is_none(), planned.before.is_none())
            }),
        };
        let waiter = planned.and_then(|planned| planned.before);
        let precedes_skippable =
            waiter.is_some_and(|pass| runs[2].plan.passes[pass.index()].depends_on_optional != 0);
        let trial = Trial {
            sim,
            script,
            points,
            point,
            planned,
            follows_earlier_frames,
            serves_an_exit,
            precedes_skippable,
        };
        for mutation in Mutation::ALL.into_iter().filter(|mutation| mutation.applies_to(point)) {
            let verdict = trial.verdict(mutation);
            tally.add("mutants", 1);
            let is_entry = planned.is_none_or(|planned| planned.hazard == Hazard::HeapEntry);
            if verdict == UNEXPLAINED && trial.passes_on_heap_bytes() && is_entry {
                retrials.push(Retrial {
                    planned: planned.cloned(),
                    family: point.family,
                    mutation,
                });
                tally.add(
                    "barriers and waits that can be dropped whole",
                    mutation == Mutation::Drop,
                );
                continue;
            }
            tally.add(verdict, 1);
            tally.add(
                "barriers and waits that can be dropped whole",
                mutation == Mutation::Drop && verdict != CAUGHT,
            );
            if verdict == UNEXPLAINED {
                println!("{what}: {mutation:?} survives in {point:?}, planned as {planned:?}");
            }
        }
    }
    for retrial in retrials {
        if retrial.is_caught_after_another_frame(&mut world, script, &runs[2].plan) {
            tally.add("entry: caught once another frame has written the heap", 1);
        } else {
            tally.add(UNEXPLAINED, 1);
            println!("{what}: {retrial:?} survives");
        }
    }
    world.finish();
}

/// A mutant of a heap entry, or of the flush before one, that survives while a frame follows
/// itself.
#[derive(Debug)]
struct Retrial {
    /// `None` for the flush.
    planned: Option<plan::Barrier>,
    family: u32,
    mutation: Mutation,
}

impl Retrial {
    /// A plan can't know which frame will run before it, so it must do for the worst: one that
    /// ends by writing all of the heap, on the same queue.
    fn is_caught_after_another_frame(
        &self,
        world: &mut World,
        script: &Script,
        plan: &Plan,
    ) -> bool {
        let queue = match self.planned.as_ref().and_then(|planned| planned.before) {
            Some(pass) => plan.passes[pass].queue,
            None => Queue::ALL
                .into_iter()
                .find(|&queue| plan.abilities.family(queue) == self.family)
                .unwrap(),
        };
        let worst = writing_the_heap(plan.stats.heap_bytes, queue);
        let options = world.rig.runtime.settings.options;
        let mut run_both = || {
            world.rig.runtime.settings.options = Options::default();
            world.run(&worst, Run::default()).unwrap();
            world.rig.runtime.settings.options = options;
            world.run(script, Run::default()).unwrap()
        };
        // The first round may grow the heap.
        let (first, run) = (run_both(), run_both());
        world.catch_up();
        let all = world.rig.sim.sync_points();
        let own = &all[run.sync_points.clone()];
        for (point, planned) in own.iter().zip(planned(&run.plan, own)) {
            let trial = Trial {
                sim: &world.rig.sim,
                script,
                points: &all[first.sync_points.end..],
                point,
                planned,
                follows_earlier_frames: true,
                serves_an_exit: false,
                precedes_skippable: false,
            };
            if trial.passes_on_heap_bytes()
                && planned == self.planned.as_ref()
                && point.family == self.family
            {
                return trial.is_caught(self.mutation)
                    || trial.overlaps(self.mutation)
                    || trial.overlaps_with_those_before(self.mutation);
            }
        }
        false
    }
}

/// A frame that writes `bytes` through each kind of object, since they may lie in different blocks.
fn writing_the_heap(bytes: u64, queue: Queue) -> Script {
    // Larger objects may get dedicated memory.
    const EACH: u32 = 16 << 20;
    let image = Shape { extent: Extent::new(2048, 2048), ..Shape::image(COLOR) };
    let write = Way::named(Access::TRANSFER_WRITE, PassKind::Transfer);
    let mut script = Script::default();
    for shape in [image, Shape::buffer(1, EACH)] {
        let mut uses = Vec::new();
        for _ in 0..=bytes / u64::from(EACH) {
            uses.push((script.add("heap", shape, Origin::Transient), write));
        }
        let step = script.pass("write", PassKind::Transfer, &uses);
        step.queue = queue;
        step.side_effects = true;
    }
    script
}

fn conclude(tally: &Tally) {
    tally.print();
    assert_eq!(tally.0.get(UNEXPLAINED), None);
    assert!(tally.0[CAUGHT] * 4 > tally.0["mutants"] * 3, "the rules should be the exception");
}

#[test]
fn mutants_of_the_sample_frames_are_caught_or_explained() {
    let (schedule, usual) = (Schedule::Overlap(Budget::Default), Options::default());
    let setups = [
        (Profile::single_queue(), usual),
        (Profile::tiler(), Options { schedule, ..usual }),
        (Profile::disjoint_memory(), usual),
        (Profile::unified_layouts(), Options { schedule: Schedule::Random(1), ..usual }),
        (
            Profile::three_families(),
            Options { schedule, split_barriers: true, queues: Queues::Automatic, ..usual },
        ),
    ];
    let mut tally = Tally::default();
    for name in files::NAMES {
        let (roster, script) = files::load(name);
        for (profile, options) in &setups {
            let world = World::new(profile.clone(), roster.clone());
            examine(&format!("{name} on {}", profile.name), world, *options, &script, &mut tally);
        }
    }
    conclude(&tally);
}

/// Takes out what makes a barrier untestable or a frame unrepeatable: reads of undefined contents,
/// exits that give contents up or hand them outside, and orders that may form a cycle.
fn make_observable(script: &mut Script) {
    let has_contents = |origin| {
        !matches!(
            origin,
            Origin::Transient | Origin::Export(_) | Origin::Readback | Origin::Screen(_)
        )
    };
    let start = |item: &Item| Contents::filled(&item.shape, has_contents(item.origin).then_some(0));
    for number in 0..script.steps.len() {
        let promises =
            oracle::run(script, 0, &mut script.items.iter().map(start).collect::<Vec<_>>());
        let (step, mut promises) = (&mut script.steps[number], promises[number].iter());
        step.uses.retain_mut(|used| {
            let undefined = promises.next().unwrap().maybe_undefined;
            used.way = match used.way.form {
                Form::Color { .. } if undefined => Way::color(Start::Clear),
                _ if undefined && used.way.is_attachment() => Way::depth(Start::Clear),
                _ if undefined => return false,
                _ => used.way,
            };
            true
        });
    }
    for index in 0..script.items.len() {
        let unwritten = script.writers_of(index).next().is_none();
        let item = &mut script.items[index];
        for (_, state) in &mut item.exits {
            (state.valid, state.foreign_family) = (true, State::NO_FAMILY);
        }
        if unwritten && !has_contents(item.origin) {
            (item.origin, item.exits) = (Origin::Transient, Vec::new());
        }
    }
    script.orders.retain(|[first, then]| first < then);
}

#[test]
fn mutants_of_random_frames_are_caught_or_explained() {
    let mut tally = Tally::default();
    let only = number_from_env("FRAMEWRIGHT_SEED");
    for seed in only
        .map_or(0..number_from_env("FRAMEWRIGHT_MUTATED_FRAMES").unwrap_or(100), |seed| {
            seed..seed + 1
        })
    {
        let mut scene = Scene::new(seed);
        scene.world.dumps = only.is_some();
        let (mut script, options) = (
            scene.script(),
            Options { full_barriers: false, poison: false, ..scene.dice.options() },
        );
        make_observable(&mut script);
        for (index, shape) in scene.world.roster.imports.clone().iter().enumerate() {
            scene.world.renew(index, vec![(shape.whole(), COPIED_TO)], Handover::UnderWay);
        }
        examine(&format!("seed {seed}"), scene.world, options, &script, &mut tally);
    }
    conclude(&tally);
}
