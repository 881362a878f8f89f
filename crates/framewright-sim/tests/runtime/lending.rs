//! Many histories that lend their bytes to transients and to one another, in an engine that does
//! all that it may between two frames.

use ash::vk::{self, Handle as _};
use fastrand::Rng;
use framewright_sim::{Expect, Profile, Sim};
use framewright_vulkan::framewright_core::file::{FileLife, FrameFile};
use framewright_vulkan::framewright_core::plan::Lending;
use framewright_vulkan::framewright_core::{Graph, PassKind, ResourceId};
use framewright_vulkan::*;

use crate::dice::Dice;
use crate::oracle::{expect, tag};
use crate::perform::{Declared, FAILURE, touch};
use crate::properties::{Tally, number_from_env};
use crate::rig::{Object, Rig, call, profiles};
use crate::script::{COLOR, SCREEN, SIDE, Shape};
use crate::ways::Way;

const HISTORIES: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Item {
    Transient(usize),
    /// A history, and a place in it.
    Member(usize, usize),
    Screen,
}

struct Step {
    queue: Queue,
    uses: Vec<(Item, Effect)>,
}

/// A frame whose passes use whole resources. They dispatch, unless they draw to the screen.
#[derive(Default)]
struct Program {
    transients: Vec<Shape>,
    steps: Vec<Step>,
}

#[derive(Clone, Copy)]
enum AnyHistory {
    Images(History<Image>),
    Buffers(History<Buffer>),
}

/// What a member holds, and the side of the frame that last had it.
#[derive(Clone, Copy, Default)]
struct Member {
    tag: Option<u64>,
    side: u32,
}

/// By history, and by place.
type Members = Vec<Vec<Member>>;

/// The context of the callbacks.
struct Recorder {
    sim: Sim,
    fails: Option<usize>,
    ran: Vec<bool>,
}

struct Engine {
    dice: Dice,
    rig: Rig,
    window: (vk::SurfaceKHR, Swapchain),
    histories: Vec<(AnyHistory, Shape)>,
    /// As all recordings so far leave them.
    members: Members,
    /// Each with the members before it.
    open: Vec<(Recording, Members)>,
    side: u32,
    frames: u64,
    /// The number of the last call that is to fail.
    last_fault: usize,
}

impl AnyHistory {
    fn new(runtime: &mut Runtime, shape: &Shape, frames: u32) -> Self {
        if !shape.is_image() {
            let desc = HistoryDesc::new(shape.buffer_desc(true));
            return Self::Buffers(runtime.create_history(desc.frames(frames)));
        }
        let desc = shape.complete(ImageDesc::new_2d(shape.format, Size::Relative(1.0)), true);
        Self::Images(runtime.create_history(HistoryDesc::new(desc).frames(frames)))
    }

    fn handle(self) -> Persistent {
        match self {
            Self::Images(history) => history.into(),
            Self::Buffers(history) => history.into(),
        }
    }

    /// The current member brings the previous one with it.
    fn bring_in(self, frame: &mut Frame<'_, Recorder>, number: usize, place: usize) -> Declared {
        let names = [1, 0, place].map(|place| format!("history {number}, member {place}"));
        let newest = [&*names[0], &*names[1]];
        match (self, place as u32) {
            (Self::Images(all), 0) => {
                Declared::Image(frame.history(newest, all).current.maybe_undefined())
            }
            (Self::Buffers(all), 0) => {
                Declared::Buffer(frame.history(newest, all).current.maybe_undefined())
            }
            (Self::Images(all), place) => Declared::Image(frame.older(&names[2], all, place)),
            (Self::Buffers(all), place) => Declared::Buffer(frame.older(&names[2], all, place)),
        }
    }
}

impl Dice {
    /// Few sizes, so that histories can take one another's slots.
    fn plain_shape(&mut self) -> Shape {
        let (image, buffer) = (Shape::image(COLOR), Shape::buffer(1, 4096));
        let shape = self.pick(&[image, image, image, Shape { mips: 2, ..image }, buffer, buffer]);
        Shape { concurrent: self.percent(15), ..shape }
    }

    /// Each history is read and written with these chances.
    fn program(&mut self, members: &Members, [reads, writes]: [u32; 2]) -> Program {
        let mut program = Program::default();
        let length = self.0.usize(2..14);
        for _ in 0..length {
            let mut uses = Vec::new();
            let made = program.transients.len();
            if made > 0 {
                let recent = self.0.usize(made.saturating_sub(3)..made);
                uses.push((Item::Transient(recent), Effect::Read));
            }
            if self.percent(70) {
                let small = Shape::buffer(1, 1024);
                program.transients.push(if self.percent(40) { small } else { self.plain_shape() });
                uses.push((Item::Transient(made), Effect::Overwrite));
            }
            let queue = self.pick(&[Queue::Graphics, Queue::Graphics, Queue::Compute]);
            program.steps.push(Step { queue, uses });
        }
        for (history, members) in members.iter().enumerate() {
            let at = self.0.usize(..length);
            for place in 1..members.len() {
                if self.percent(reads) {
                    let step = if self.percent(60) { at } else { self.0.usize(..length) };
                    program.steps[step].uses.push((Item::Member(history, place), Effect::Read));
                }
            }
            if self.percent(writes) {
                let effect = if self.percent(90) { Effect::Overwrite } else { Effect::Update };
                program.steps[at].uses.push((Item::Member(history, 0), effect));
                if let Some(later) = program.steps.get_mut(at + self.0.usize(1..6)) {
                    later.uses.push((Item::Member(history, 0), Effect::Read));
                }
            }
        }
        if self.percent(40) {
            program.steps[self.0.usize(..length)].uses.push((Item::Screen, Effect::Overwrite));
        }
        program
    }
}

impl Program {
    fn items(&self) -> impl Iterator<Item = Item> {
        self.steps.iter().flat_map(|step| &step.uses).map(|&(item, _)| item)
    }

    fn writer_of(&self, item: Item) -> Option<usize> {
        let writes = |&(used, effect): &(Item, Effect)| used == item && effect != Effect::Read;
        self.steps.iter().position(|step| step.uses.iter().any(writes))
    }
}

/// One use, with what it must find and what it leaves.
struct Promise {
    handle: Declared,
    shape: Shape,
    scope: Scope,
    finds: Expect,
    /// For an earlier member of a history: whether it has contents.
    is_defined: Option<bool>,
    leaves: u64,
}

fn perform(pass: &Pass<'_>, sim: &Sim, promise: &Promise) -> Result<()> {
    let (object, layout) = match promise.handle {
        Declared::Image(image) => {
            let slice = pass.image(image)?;
            (slice.handle.as_raw(), Layout::from_vk(slice.layout))
        }
        Declared::Buffer(buffer) => (pass.buffer(buffer)?.handle.as_raw(), Layout::UNDEFINED),
    };
    if let Some(is_defined) = promise.is_defined {
        assert_eq!(pass.is_defined(promise.handle)?, is_defined);
        assert_eq!(pass.age(promise.handle)?.is_some(), is_defined);
    }
    let target = Object(object).target(&promise.shape, &promise.shape.whole(), layout);
    sim.access(pass.cmd(), touch(target, promise.scope, promise.finds, promise.leaves));
    Ok(())
}

impl Engine {
    fn new(seed: u64) -> Self {
        let (mut dice, mut profiles) = (Dice(Rng::with_seed(seed)), profiles());
        let mut rig = Rig::new(profiles.swap_remove((seed % profiles.len() as u64) as usize));
        rig.sim.stop_logging();
        rig.sim.set_lag(dice.pick(&[None, None, Some(0), Some(3)]));
        rig.runtime.settings = Settings {
            options: Options { lend_history: true, ..dice.options() },
            frames_in_flight: dice.pick(&[1, 2, 3, 8]),
            idle_frames: dice.pick(&[2, 8, 240]),
            ..Settings::default()
        };
        let surface = rig.sim.create_surface(SIDE, SIDE);
        let desc = SwapchainDesc {
            usage: Shape::image(SCREEN).image_usage(),
            ..SwapchainDesc::new(Extent::new(SIDE, SIDE))
        };
        let swapchain = call!(rig.runtime.create_swapchain(surface, desc)).unwrap();
        let (mut histories, mut members) = (Vec::new(), Vec::new());
        for _ in 0..HISTORIES {
            let (shape, frames) = (dice.plain_shape(), dice.pick(&[1, 1, 1, 2, 3]));
            histories.push((AnyHistory::new(&mut rig.runtime, &shape, frames), shape));
            members.push(vec![Member::default(); frames as usize + 1]);
        }
        let (window, open) = ((surface, swapchain), Vec::new());
        Self { dice, rig, window, histories, members, open, side: SIDE, frames: 0, last_fault: 0 }
    }

    /// No abandoning brings its contents back.
    fn forget(&mut self, history: usize) {
        for members in self.open.iter_mut().map(|open| &mut open.1).chain([&mut self.members]) {
            members[history].fill(Member::default());
        }
    }

    /// Also gives the members as the frame finds them.
    fn declare(&mut self, program: &Program) -> (Frame<'static, Recorder>, Members) {
        let mut frame = self.rig.runtime.frame();
        frame.set_reference_extent(Extent::new(self.side, self.side));
        let mut found = self.members.clone();
        let mut handles = Vec::new();
        for item in program.items() {
            if handles.iter().any(|&(known, _, _)| known == item) {
                continue;
            }
            let (handle, shape) = match item {
                Item::Screen => (
                    Declared::Image(frame.present_to("screen", self.window.1)),
                    Shape::image(SCREEN),
                ),
                Item::Transient(number) => {
                    let (name, shape) = (format!("transient {number}"), program.transients[number]);
                    match shape.is_image() {
                        true => {
                            (Declared::Image(frame.image(&name, shape.image_desc(false))), shape)
                        }
                        false => {
                            (Declared::Buffer(frame.buffer(&name, shape.buffer_desc(false))), shape)
                        }
                    }
                }
                Item::Member(number, place) => {
                    let (history, shape) = self.histories[number];
                    for member in &mut found[number][place..=place.max(1)] {
                        if shape.is_image() && member.side != self.side {
                            *member = Member { tag: None, side: self.side };
                        }
                    }
                    (history.bring_in(&mut frame, number, place), shape)
                }
            };
            handles.push((item, handle, shape));
        }

        for (number, step) in program.steps.iter().enumerate() {
            let name = format!("pass {number}");
            let (kind, mut pass) = match step.uses.iter().any(|&(item, _)| item == Item::Screen) {
                true => (PassKind::Raster, frame.raster(&name).side_effects()),
                false => (PassKind::Compute, frame.compute(&name).on(step.queue).side_effects()),
            };
            let mut promises = Vec::new();
            for &(item, effect) in &step.uses {
                let index = handles.iter().position(|&(known, _, _)| known == item).unwrap();
                let (_, handle, shape) = handles[index];
                if let (Item::Screen, Declared::Image(screen)) = (item, handle) {
                    pass = pass.color(screen.clear([0.0; 4]));
                    continue;
                }
                let access = match effect {
                    Effect::Read if shape.is_image() => Access::SAMPLED,
                    Effect::Read => Access::STORAGE_READ,
                    Effect::Overwrite => Access::STORAGE_WRITE,
                    _ => Access::STORAGE_READ_WRITE,
                };
                let leaves = self.tag_of(item);
                let (finds, is_defined) = match item {
                    Item::Member(history, place) if place > 0 => {
                        let tag = found[history][place].tag;
                        (expect(tag), Some(tag.is_some()))
                    }
                    _ => (expect(Some(leaves).filter(|_| effect == Effect::Read)), None),
                };
                pass = pass.uses(handle, access);
                let scope = Way::named(access, kind).scope;
                promises.push(Promise { handle, shape, scope, finds, is_defined, leaves });
            }
            pass.run(move |pass, recorder: &mut Recorder| {
                if recorder.fails == Some(number) {
                    return Err(Error::Misuse(FAILURE));
                }
                recorder.ran[number] = true;
                promises.iter().try_for_each(|promise| perform(pass, &recorder.sim, promise))
            });
        }
        (frame, found)
    }

    /// What this frame writes to an item.
    fn tag_of(&self, item: Item) -> u64 {
        match item {
            Item::Transient(number) => tag(self.frames, 0, number),
            Item::Member(history, _) => tag(self.frames, 1, history),
            Item::Screen => tag(self.frames, 2, 0),
        }
    }

    fn frame(&mut self, program: &Program, tally: &mut Tally) {
        self.frames += 1;
        // Open recordings would use up the window's images.
        let presents = program.items().any(|item| item == Item::Screen);
        let stays_open = !presents && self.open.len() < 3 && self.dice.percent(25);
        if !stays_open {
            self.settle_open(tally);
        }
        let reset = Some(self.dice.0.usize(..HISTORIES)).filter(|_| self.dice.percent(4));
        reset.into_iter().for_each(|history| self.forget(history));
        let (mut frame, mut members) = self.declare(program);
        reset.into_iter().for_each(|history| frame.reset(self.histories[history].0.handle()));

        let Self { dice, rig: Rig { sim, runtime, allocator, .. }, .. } = self;
        if dice.percent(10) {
            let fault = sim.fallible_call_count() + dice.0.usize(..30);
            sim.fail_call(fault, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
            self.last_fault = self.last_fault.max(fault);
        }
        let fails = Some(dice.0.usize(..program.steps.len())).filter(|_| dice.percent(4));
        let mut recorder =
            Recorder { sim: sim.clone(), fails, ran: vec![false; program.steps.len()] };
        let Ok(prepared) = runtime.prepare(&mut frame, allocator).inspect_err(assert_is_planned)
        else {
            return tally.add("frames that could not be prepared", 1);
        };
        let plan = prepared.plan().clone();
        if presents && dice.percent(30) {
            sim.edit_surface(self.window.0, |surface| surface.out_of_date = true);
        }
        let outcome = match stays_open {
            true => call!(prepared.record_batches(&mut recorder)).map(Some),
            false => prepared.submit(&mut recorder).map(|_| None),
        };
        match outcome {
            Ok(recording) => self.open.extend(recording.map(|open| (open, self.members.clone()))),
            Err(Error::PartlySubmitted { .. }) => tally.add("frames that were partly submitted", 1),
            Err(error) => {
                assert_is_planned(&error);
                return tally.add("frames that failed", 1);
            }
        }

        for (history, members) in members.iter_mut().enumerate() {
            let current = Item::Member(history, 0);
            if program.writer_of(current).is_some_and(|writer| recorder.ran[writer]) {
                members[0].tag = Some(self.tag_of(current));
                members.rotate_right(1);
            }
        }
        self.members = members;
        tally.add("frames", 1);
        let may_skip = plan.histories.iter().any(|h| h.lending == Lending::WriterMayBeSkipped);
        tally.add("frames that lent and were skipped", may_skip && recorder.ran.contains(&false));
        for slot in &plan.slots {
            tally.add("tenants", slot.tenants.len());
            tally
                .add("slots handed from member to member", slot.oldest.and(slot.current).is_some());
        }
    }

    /// Submits some of the open recordings, and abandons the rest.
    fn settle_open(&mut self, tally: &mut Tally) {
        let kept = if self.dice.percent(50) { self.dice.0.usize(..3) } else { usize::MAX };
        let mut open = std::mem::take(&mut self.open).into_iter();
        let kept = kept.min(open.len());
        for (number, (recording, _)) in open.by_ref().take(kept).enumerate() {
            let batches = self.rig.runtime.batches(&recording).count();
            // The runtime sends the rest before the next frame, so only the last can stop short.
            let stops_short = number + 1 == kept && batches > 1 && self.dice.percent(50);
            let sent = if stops_short { self.dice.0.usize(1..batches) } else { batches };
            let sim = &self.rig.sim;
            for batch in self.rig.runtime.batches(&recording).take(sent) {
                let (queue, info) = (self.rig.queue(batch.queue).handle, [batch.submit_info()]);
                while call!(sim.device().queue_submit2(queue, &info, vk::Fence::null())).is_err() {}
            }
            if stops_short {
                sim.fail_call(sim.fallible_call_count(), vk::Result::ERROR_OUT_OF_HOST_MEMORY);
            }
            let committed = self.rig.runtime.commit_first(recording, sent);
            assert_eq!(matches!(committed, Err(Error::PartlySubmitted { .. })), stops_short);
            tally.add("frames that were partly submitted", stops_short);
        }
        if let Some((recording, members)) = open.next() {
            self.rig.runtime.abandon(recording);
            self.members = members;
            tally.add("recordings abandoned", 1 + open.len());
        }
    }

    fn change_something(&mut self) {
        let (dice, runtime) = (&mut self.dice, &mut self.rig.runtime);
        match dice.0.u32(..60) {
            0 | 1 => self.side = dice.pick(&[SIDE, SIDE, SIDE / 2, SIDE + 1]),
            2 => runtime.settings.options = dice.options(),
            3..6 => runtime.settings.options.lend_history = true,
            6 | 7 => {
                let number = dice.0.usize(..HISTORIES);
                let (history, shape) = &mut self.histories[number];
                runtime.release(history.handle());
                *history = AnyHistory::new(runtime, shape, self.members[number].len() as u32 - 1);
                self.forget(number);
            }
            _ => {}
        }
    }

    fn play(mut self, tally: &mut Tally) {
        // The main frame, one with some effects off, and a side graph.
        let programs =
            [[95, 95], [70, 60], [40, 5]].map(|chances| self.dice.program(&self.members, chances));
        for _ in 0..60 {
            self.change_something();
            let chosen = self.dice.pick(&[0, 0, 0, 0, 1, 2]);
            self.frame(&programs[chosen], tally);
            self.rig.sim.assert_clean();
        }
        self.settle_open(tally);

        // Once the histories are gone, so is their memory.
        let Rig { sim, runtime, allocator, .. } = &mut self.rig;
        self.histories.iter().for_each(|(history, _)| runtime.release(history.handle()));
        let mut submitted = 0;
        while submitted == 0 || sim.fallible_call_count() <= self.last_fault {
            let mut frame: Frame = runtime.frame();
            frame.compute("idle").side_effects();
            submitted += u32::from(runtime.submit(&mut frame, allocator, &mut ()).is_ok());
        }
        assert_eq!(runtime.counters().slot_bytes, 0);
        self.rig.finish();
    }
}

fn assert_is_planned(error: &Error) {
    let is_planned = matches!(error, Error::Misuse(FAILURE) | Error::Allocation { .. })
        || error.to_string().to_lowercase().contains("memory");
    assert!(is_planned, "{error}");
}

#[test]
fn histories_that_lend_keep_their_contents_whatever_becomes_of_a_frame() {
    let (frames, mut tally) = (number_from_env("FRAMEWRIGHT_FRAMES"), Tally::default());
    for seed in number_from_env("FRAMEWRIGHT_FIRST_SEED").unwrap_or(0).. {
        if tally.0.get("frames") >= Some(&frames.unwrap_or(3_000)) {
            break;
        }
        let play = std::panic::AssertUnwindSafe(|| Engine::new(seed).play(&mut tally));
        let played = std::panic::catch_unwind(play);
        assert!(played.is_ok(), "see FRAMEWRIGHT_FIRST_SEED={seed} FRAMEWRIGHT_FRAMES=1");
    }
    tally.print();
    assert!(
        frames.is_some() || tally.0.values().all(|&count| count > 0),
        "something never happened"
    );
}

/// A history for each object of a frame file that lasts, and the resources that it stands for.
fn histories_of(graph: &Graph, runtime: &mut Runtime) -> Vec<(AnyHistory, Vec<ResourceId>)> {
    let lasting = graph.resource_ids().filter(|&id| graph.resource(id).pre_exists());
    let history_of = |current: ResourceId| {
        let previous = graph.resource_ids().find(|&id| graph.newer_than(id) == Some(current));
        let object = graph.resource(current);
        let history = if object.is_image() {
            let shape = Shape { extent: object.extent, ..Shape::image(object.format.to_vk()) };
            let desc = shape.image_desc(false).mips(object.mips).layers(object.layers);
            AnyHistory::Images(runtime.create_history(desc.usage(object.image_usage.to_vk())))
        } else {
            let desc = BufferDesc::new(object.size).usage(object.buffer_usage.to_vk());
            AnyHistory::Buffers(runtime.create_history(desc))
        };
        (history, [current].into_iter().chain(previous).collect())
    };
    lasting.filter(|&id| graph.newer_than(id).is_none()).map(history_of).collect()
}

#[test]
fn the_memory_that_is_allocated_comes_within_a_tenth_of_the_bound_and_then_stays() {
    // The bounds in MiB, as core's tests work them out.
    for (name, bound) in [("deferred_async", 119.0), ("forward_post", 105.5), ("ray_traced", 308.5)]
    {
        let path = format!("{}/../../frames/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let mut file = FrameFile::parse(&std::fs::read_to_string(path).unwrap()).unwrap();
        let is_import = |name: &String| {
            file.resources.iter().any(|it| it.name == *name && it.life == FileLife::Imported)
        };
        for used in file.passes.iter_mut().flat_map(|pass| &mut pass.uses) {
            used.maybe_undefined |= is_import(&used.resource);
        }
        let graph = file.graph().unwrap();
        let mut rig = Rig::new(Profile::single_queue());
        rig.sim.stop_logging();
        rig.runtime.settings.options.lend_history = true;
        let histories = histories_of(&graph, &mut rig.runtime);

        let mut render = || {
            let mut frame: Frame = rig.runtime.frame_from(graph.clone());
            for (history, members) in &histories {
                let images = Vec::from_iter(members.iter().filter_map(|&id| graph.as_image(id)));
                let buffers = Vec::from_iter(members.iter().filter_map(|&id| graph.as_buffer(id)));
                match *history {
                    AnyHistory::Images(history) => frame.rebind_history(&images, history),
                    AnyHistory::Buffers(history) => frame.rebind_history(&buffers, history),
                }
            }
            rig.runtime.submit(&mut frame, &mut rig.allocator, &mut ()).unwrap();
            (rig.runtime.counters(), frame.plan().unwrap().stats)
        };
        let all: Vec<_> = (0..30).map(|_| render()).collect();
        let (last, stats) = all[all.len() - 1];
        let settled = all.iter().position(|(then, _)| then.objects_created == last.objects_created);
        assert!(settled < Some(12), "{name} makes objects until frame {settled:?}");
        assert_eq!(all[3].0.cache_misses, last.cache_misses);
        assert!(all.iter().all(|(then, _)| then.slot_bytes == stats.history_bytes));

        let is_plain_import = |name: &str| {
            let mut alone = histories.iter().filter(|(_, members)| members.len() == 1);
            alone.any(|(_, members)| graph.resource_name(members[0]) == name)
        };
        let allocations = rig.allocator.generate_report().allocations;
        let own = allocations.iter().filter(|allocation| !is_plain_import(&allocation.name));
        let mib = own.map(|allocation| allocation.size).sum::<u64>() as f64 / f64::from(1 << 20);
        println!("{name}: {mib:.1} MiB, {} objects from frame {settled:?} on", last.live_objects);
        assert!(mib < 1.1 * bound, "{name} takes {mib} MiB");
        rig.finish();
    }
}
