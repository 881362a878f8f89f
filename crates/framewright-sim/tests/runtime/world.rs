//! An engine that runs scripts frame after frame, and knows what all that outlasts them must hold.

use std::ops::Range;
use std::time::Duration;

use ash::vk::{self, Handle as _};
use framewright_sim::{Content, Profile, Target};
use framewright_vulkan::framewright_core::{NominalDevice, compile, dump};
use framewright_vulkan::*;

use crate::imports::{Handover, Import, use_after_exit};
use crate::modules::{check_description, declare_in_viewport};
use crate::oracle::{self, Contents, expect};
use crate::past::Past;
use crate::perform::{Declared, ORDER_BYTES, ScriptFrame, Turn};
use crate::reuse::Repeat;
use crate::rig::{Moment, Object, Rig, call};
use crate::script::{Item, Origin, Piece, Roster, SCREEN, SIDE, Script, Shape, Use};
use crate::ways::Form;
use crate::windows::Windows;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WayIn {
    #[default]
    Submit,
    Batches,
    /// Into the engine's command buffer, if the frame allows it.
    Into,
    /// Recorded, and then abandoned.
    Abandon,
}

/// How one frame is run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    pub way_in: WayIn,
    /// The number of recording threads, or 0.
    pub jobs: usize,
    /// The pass whose callback fails.
    pub fails: Option<usize>,
    /// The window that goes out of date between preparing and recording.
    pub out_of_date: Option<usize>,
    /// A semaphore is signalled after each import, and this queue overwrites it.
    pub reclaims_on: Option<Queue>,
    /// It is in the display frame of the last one that was submitted.
    pub continues: bool,
    /// The persistent resource, or the history by any of its members, that it resets.
    pub resets: Option<Origin>,
    /// Its passes are declared on another thread.
    pub is_sent: bool,
    pub repeat: Option<Repeat>,
}

/// What became of a frame.
pub struct Outcome {
    pub plan: Plan,
    pub way_in: WayIn,
    pub from_cache: bool,
    /// The plan came from the cache, although no frame has had just this structure.
    pub was_moved: bool,
    pub was_kept: bool,
    /// It writes a cullable history, and did not.
    pub history_culled: bool,
    /// The window gave no image.
    pub skipped: bool,
    /// Which of the simulator's barriers and waits are the frame's.
    pub sync_points: Range<usize>,
}

#[derive(Clone, Copy)]
enum Kept {
    Image(PersistentImage),
    Buffer(PersistentBuffer),
}

/// A declared frame, with all that its declaration depended on.
pub struct KeptFrame<'s> {
    frame: ScriptFrame<'s>,
    handles: Vec<Declared>,
    waivers: Vec<bool>,
    keys: (Vec<Option<String>>, Option<u32>),
    exports_taken: u64,
}

/// A frame that has been submitted.
struct Ended<'e, 's> {
    frame: &'e ScriptFrame<'s>,
    turn: &'e Turn<'s>,
    ticket: Ticket,
    skipped: bool,
    reclaims_on: Option<Queue>,
}

pub struct World {
    extension: ImageExtension,
    pub rig: Rig,
    pub roster: Roster,
    pub imports: Vec<Option<Import>>,
    persistents: Vec<(Kept, Contents)>,
    /// Persistent resources to release once the engine's own work on them is complete.
    replaced: Vec<Kept>,
    exports_taken: u64,
    past: Past,
    /// The display frames that have been submitted.
    display_frames: u64,
    pub surfaces: [vk::SurfaceKHR; 2],
    pub swapchains: [Swapchain; 2],
    pub windows: Windows,
    hidden: (vk::Buffer, u64),
    readbacks: Vec<(Ticket, PersistentBuffer, Shape, Contents)>,
    /// The last frame in a command buffer of the engine's, until it is reported finished.
    with_engine: Option<(Ticket, Moment)>,
    /// Those of the frames so far.
    structures: Vec<framewright_core::Structure>,
    /// What the next frame's passes read of resident resources.
    pub resident: Vec<Target>,
    pub frames: u64,
    /// Whether each frame's plan is printed.
    pub dumps: bool,
}

fn on_threads(jobs: &mut [Job<'_>]) {
    std::thread::scope(|scope| jobs.iter_mut().for_each(|job| drop(scope.spawn(|| job.run()))));
}

fn declare_elsewhere<'s>(frame: ScriptFrame<'s>, turn: &Turn<'s>) -> ScriptFrame<'s> {
    let sent = frame.into_send().unwrap();
    let declare = move || {
        let mut frame = sent.into_frame();
        turn.declare(&mut frame);
        frame.into_send().unwrap()
    };
    std::thread::scope(|scope| scope.spawn(declare).join()).unwrap().into_frame()
}

/// Whether the history is cullable, and no pass that uses it has run.
fn is_history_culled(turn: &Turn<'_>) -> bool {
    let script = turn.script;
    let is_member = |&index: &usize| script.items[index].origin.place_in_history().is_some();
    let mut members = (0..script.items.len()).filter(is_member);
    script.history_is_cullable
        && members.all(|index| {
            script.items[index].exits.is_empty()
                && script.uses_of(index).all(|(step, _)| !turn.has_run(step))
        })
}

impl World {
    pub fn new(profile: Profile, roster: Roster) -> Self {
        let mut rig = Rig::new(profile);
        let mut create = |shape: &Shape| match shape.is_image() {
            true => Kept::Image(rig.runtime.create_image(shape.image_desc(true))),
            false => Kept::Buffer(rig.runtime.create_buffer(shape.buffer_desc(true))),
        };
        let persistents =
            roster.persistents.iter().map(|shape| (create(shape), Contents::blank(shape)));
        let persistents = persistents.collect();
        let surfaces = [(); 2].map(|()| rig.sim.create_surface(SIDE, SIDE));
        let usage = Shape::image(SCREEN).image_usage();
        let desc = SwapchainDesc { usage, ..SwapchainDesc::new(Extent::new(SIDE, SIDE)) };
        Self {
            imports: roster.imports.iter().map(|_| None).collect(),
            persistents,
            replaced: Vec::new(),
            exports_taken: 0,
            past: Past::new(&mut rig.runtime, &roster),
            display_frames: 0,
            extension: rig
                .runtime
                .add_image_extension(
                    Default::default(),
                    Some(Box::new(vk::ImageCompressionControlEXT::default())),
                )
                .unwrap(),
            surfaces,
            windows: Windows::default(),
            swapchains: surfaces
                .map(|surface| call!(rig.runtime.create_swapchain(surface, desc.clone())).unwrap()),
            hidden: (
                rig.create(&Shape { concurrent: true, ..Shape::buffer(1, 1 << 16) }).buffer(),
                0,
            ),
            readbacks: Vec::new(),
            with_engine: None,
            structures: Vec::new(),
            resident: Vec::new(),
            frames: 0,
            dumps: false,
            roster,
            rig,
        }
    }

    /// Puts a new object in an import's place.
    pub fn renew(&mut self, import: usize, states: Vec<(Piece, State)>, handover: Handover) {
        let tag = oracle::tag(self.frames, 998, import);
        self.imports[import] =
            Some(Import::new(&mut self.rig, self.roster.imports[import], states, handover, tag));
    }

    /// The contents of what outlasts the frame.
    fn contents_of(&mut self, origin: Origin) -> Option<&mut Contents> {
        match origin {
            Origin::Import(index) => {
                self.imports[index].as_mut().map(|import| &mut import.contents)
            }
            Origin::Persistent(index) => Some(&mut self.persistents[index].1),
            _ => Some(self.past.contents(origin.place_in_history()?)),
        }
    }

    fn declare_items(&self, script: &Script, frame: &mut ScriptFrame<'_>) -> Vec<Declared> {
        if script.history_is_cullable {
            frame.cullable(self.past.handle());
        }
        let declare = |(index, item): (usize, &Item)| {
            let (name, shape) = (&item.name, &item.shape);
            let is_raw = |used: &Use| matches!(used.way.form, Form::Raw(_));
            let every_usage = item.origin != Origin::Transient
                || script.uses_of(index).any(|(_, used)| is_raw(used));
            if let Some(place) = item.origin.place_in_history() {
                return self.past.declare(frame, place);
            }
            match item.origin {
                Origin::Import(index) => self.imports[index].as_ref().unwrap().declare(frame, name),
                Origin::Persistent(index) => match self.persistents[index].0 {
                    Kept::Image(image) => Declared::Image(frame.persistent_image(name, image)),
                    Kept::Buffer(buffer) => Declared::Buffer(frame.persistent_buffer(name, buffer)),
                },
                Origin::Upload if index % 2 == 0 => {
                    Declared::Buffer(frame.blank_upload(name, shape.size()))
                }
                Origin::Upload => {
                    Declared::Buffer(frame.upload(name, &vec![0; shape.size() as usize]))
                }
                Origin::Readback => Declared::Buffer(frame.readback(name, shape.size())),
                Origin::Screen(window) => {
                    Declared::Image(frame.present_to(name, self.swapchains[window]))
                }
                Origin::Transient if shape.is_image() && shape.extended => {
                    // SAFETY: the simulator accepts any structure.
                    let desc = unsafe { shape.image_desc(every_usage).extended(self.extension) };
                    Declared::Image(frame.image(name, desc))
                }
                _ if shape.is_image() && shape.extent.depth == 1 && script.has_viewports => {
                    Declared::Image(declare_in_viewport(frame, item, every_usage))
                }
                _ if shape.is_image() => {
                    Declared::Image(frame.image(name, shape.image_desc(every_usage)))
                }
                _ => Declared::Buffer(frame.buffer(name, shape.buffer_desc(every_usage))),
            }
        };
        let handles: Vec<_> = script.items.iter().enumerate().map(declare).collect();
        for (item, &handle) in script.items.iter().zip(&handles) {
            check_description(frame, handle, &item.shape);
        }
        handles
    }

    /// Forgets what a frame resets, and gives its handle.
    fn reset(&mut self, origin: Origin) -> Persistent {
        let Origin::Persistent(index) = origin else {
            self.past.reset();
            return self.past.handle();
        };
        self.persistents[index].1 = Contents::blank(&self.roster.persistents[index]);
        match self.persistents[index].0 {
            Kept::Image(image) => image.into(),
            Kept::Buffer(buffer) => buffer.into(),
        }
    }

    /// Runs a frame, and does the engine's work after it. A frame that fails changes nothing.
    pub fn run(&mut self, script: &Script, run: Run) -> Result<Outcome> {
        self.run_kept(script, run, &mut None)
    }

    /// As [`World::run`]. A frame in `kept` is submitted again in place of a new declaration, if it
    /// would be declared alike.
    pub fn run_kept<'s>(
        &mut self,
        script: &'s Script,
        run: Run,
        kept: &mut Option<KeptFrame<'s>>,
    ) -> Result<Outcome> {
        self.frames = run.repeat.map_or(self.frames + 1, |repeat| repeat.number);
        let now = self.display_frames + u64::from(!run.continues || self.display_frames == 0);
        let reset = run.resets.map(|origin| self.reset(origin));
        if script.items.iter().any(|item| item.origin.place_in_history().is_some()) {
            self.past.expire(now);
        }
        let upload_tag = oracle::tag(self.frames, 997, 0);
        let mut contents: Vec<_> = (script.items.iter())
            .map(|item| {
                let fresh = || {
                    Contents::filled(
                        &item.shape,
                        (item.origin == Origin::Upload).then_some(upload_tag),
                    )
                };
                self.contents_of(item.origin).cloned().unwrap_or_else(fresh)
            })
            .collect();
        let mut may_skip = run.out_of_date.is_some() || self.windows.any_is_away();
        for surface in self.surfaces {
            self.rig.sim.edit_surface(surface, |surface| may_skip |= surface.out_of_date);
        }
        let mut turn = Turn {
            sim: self.rig.sim.clone(),
            script,
            number: self.frames,
            handles: Vec::new(),
            promises: oracle::run(script, self.frames, &mut contents),
            pool: self.rig.graphics_pool(),
            hidden: self.hidden,
            resident: self.resident.clone(),
            may_skip,
            fails: run.fails,
            ages: script.items.iter().map(|item| self.past.age(item.origin, now)).collect(),
            is_sent: run.is_sent,
            repeat: run.repeat,
            ran: script.steps.iter().map(|_| false.into()).collect(),
            screens: Default::default(),
        };
        self.hidden.1 += script.orders.len() as u64 * ORDER_BYTES;

        let waivers: Vec<_> =
            turn.promises.iter().flatten().map(|promise| promise.maybe_undefined).collect();
        let has_imports = script.items.iter().any(|item| matches!(item.origin, Origin::Import(_)));
        let keys = (0..script.steps.len()).map(|step| turn.key(step)).collect();
        let keys = (keys, run.repeat.map(|repeat| repeat.variation));
        kept.take_if(|kept| kept.keys != keys);
        kept.take_if(|kept| {
            has_imports || kept.waivers != waivers || kept.exports_taken != self.exports_taken
        });
        let mut not_kept = None;
        let kept = if run.is_sent { &mut not_kept } else { kept };
        let was_kept = kept.is_some();
        let KeptFrame { frame, handles, .. } = kept.get_or_insert_with(|| {
            let mut frame = self.rig.runtime.frame();
            turn.handles = self.declare_items(script, &mut frame);
            if run.is_sent {
                frame = declare_elsewhere(frame, &turn);
            } else {
                turn.declare(&mut frame);
            }
            KeptFrame {
                frame,
                handles: turn.handles.clone(),
                waivers,
                keys,
                exports_taken: self.exports_taken,
            }
        });
        turn.handles.clone_from(handles);
        frame.set_display_frame(now);
        if let Some(reset) = reset {
            frame.reset(reset);
        }
        let signals: Vec<_> = (script.items.iter().zip(&turn.handles))
            .map(|(item, &handle)| {
                let wanted = run.reclaims_on.is_some() || self.leaves_for_outsider(item).is_some();
                let signal =
                    (wanted && matches!(item.origin, Origin::Import(_))).then(|| self.rig.moment());
                signal.inspect(|&(semaphore, value)| {
                    call!(frame.signal_after(handle, semaphore, value))
                })
            })
            .collect();

        let (ticket, outcome) = self.record(frame, &mut turn, run, upload_tag)?;
        self.rig.sim.assert_clean();
        if let Some(ticket) = ticket {
            self.display_frames = now;
            let ended = Ended {
                frame,
                turn: &turn,
                ticket,
                skipped: outcome.skipped,
                reclaims_on: run.reclaims_on,
            };
            self.follow_up(&ended, contents, &signals);
            if !outcome.plan.slots.is_empty() {
                self.past.lose_current();
            }
            self.rig.sim.assert_clean();
        }
        let writes_history = |(index, item): (usize, &Item)| {
            item.origin == Origin::Current && script.writers_of(index).next().is_some()
        };
        let history_culled = is_history_culled(&turn)
            && !outcome.skipped
            && script.items.iter().enumerate().any(writes_history);
        Ok(Outcome { was_kept, history_culled, ..outcome })
    }

    /// Checks what a frame has left, does the engine's work on it, and keeps what outlasts it.
    fn follow_up(
        &mut self,
        ended: &Ended<'_, '_>,
        contents: Vec<Contents>,
        signals: &[Option<Moment>],
    ) {
        let Ended { frame, turn, ticket, skipped, .. } = *ended;
        let script = turn.script;
        for (number, step) in script.steps.iter().enumerate() {
            assert!(
                turn.has_run(number) || !step.side_effects || step.if_undefined || skipped,
                "{} did not run",
                step.name
            );
        }
        let lacks_a_write =
            |item| skipped && script.writers_of(item).any(|step| !turn.has_run(step));
        let mut exports = Vec::new();
        for (index, (item, mut left)) in script.items.iter().zip(contents).enumerate() {
            if !skipped && item.origin.place_in_history().is_some() && is_history_culled(turn) {
                continue;
            }
            if lacks_a_write(index) {
                left.forget();
            }
            let (handle, tag) = (turn.handles[index], oracle::tag(self.frames, 999, index));
            match (item.origin, handle) {
                (Origin::Import(place), _) => {
                    self.follow_import(ended, (index, place), left, signals[index])
                }
                (Origin::Persistent(place), _) => {
                    use_after_exit(
                        &self.rig,
                        item,
                        self.object_of(self.persistents[place].0),
                        &mut left,
                        tag,
                    );
                    self.persistents[place].1 = left;
                }
                (Origin::Export(place), _) => {
                    let kept = match handle {
                        Declared::Image(image) => {
                            Kept::Image(self.rig.runtime.take_image(frame, image).unwrap())
                        }
                        Declared::Buffer(buffer) => {
                            Kept::Buffer(self.rig.runtime.take_buffer(frame, buffer).unwrap())
                        }
                    };
                    use_after_exit(&self.rig, item, self.object_of(kept), &mut left, tag);
                    exports.push((place, (kept, left)));
                }
                (Origin::Readback, Declared::Buffer(buffer)) => self.readbacks.push((
                    ticket,
                    self.rig.runtime.take_buffer(frame, buffer).unwrap(),
                    item.shape,
                    left,
                )),
                (Origin::Screen(window), _) => {
                    if let Some((&image, tag)) =
                        turn.screens[window].get().zip(left.get(&item.shape.whole()))
                    {
                        let shown = self
                            .rig
                            .sim
                            .image_state(image, vk::ImageAspectFlags::COLOR, 0, 0)
                            .content;
                        assert_eq!(shown, Content::Tag(tag), "the wrong picture is presented");
                    }
                }
                (origin, _) => self
                    .contents_of(origin)
                    .into_iter()
                    .for_each(|contents| contents.clone_from(&left)),
            }
        }
        for (place, export) in exports {
            self.replaced.push(std::mem::replace(&mut self.persistents[place], export).0);
            self.exports_taken += 1;
        }
        if let Some(current) = script.items.iter().position(|item| item.origin == Origin::Current)
            && script.writers_of(current).any(|step| turn.has_run(step))
        {
            self.past.move_on(self.display_frames);
        }
    }

    fn follow_import(
        &mut self,
        ended: &Ended<'_, '_>,
        (index, place): (usize, usize),
        left: Contents,
        signal: Option<Moment>,
    ) {
        let (item, tag) = (&ended.turn.script.items[index], oracle::tag(self.frames, 999, index));
        let mut import = self.imports[place].take().unwrap();
        import.contents = left;
        use_after_exit(&self.rig, item, import.object, &mut import.contents, tag);
        import.carry(&self.rig, &item.name, ended.frame.final_states(ended.turn.handles[index]));
        match (signal, self.leaves_for_outsider(item), ended.reclaims_on) {
            (Some(signal), Some(exit), _) => return import.take_outside(&self.rig, signal, exit),
            (Some(signal), _, Some(queue)) if item.exits.is_empty() => {
                import.overwrite_after(&self.rig, signal, queue, tag)
            }
            _ => {}
        }
        self.imports[place] = Some(import);
    }

    fn leaves_for_outsider(&self, item: &Item) -> Option<State> {
        let outsider = self.rig.outsider?.family;
        item.exits.last().map(|exit| exit.1).filter(|exit| exit.foreign_family == outsider)
    }

    fn object_of(&self, kept: Kept) -> Object {
        Object(match kept {
            Kept::Image(image) => self.rig.runtime.image_handle(image).unwrap().as_raw(),
            Kept::Buffer(buffer) => self.rig.runtime.buffer_handle(buffer).unwrap().as_raw(),
        })
    }

    /// Gives the ticket, unless the frame was abandoned.
    fn record<'s>(
        &mut self,
        frame: &mut ScriptFrame<'s>,
        turn: &mut Turn<'s>,
        run: Run,
        upload_tag: u64,
    ) -> Result<(Option<Ticket>, Outcome)> {
        let graphics = self.rig.queue(Queue::Graphics);
        let cmd = (run.way_in == WayIn::Into).then(|| self.rig.begin(graphics));
        let Rig { sim, runtime, allocator, .. } = &mut self.rig;
        let skips = |runtime: &Runtime| {
            self.swapchains.map(|swapchain| runtime.swapchain_info(swapchain).unwrap().skipped)
        };
        let (skipped_before, hits_before) = (skips(runtime), runtime.counters().cache_hits);
        let reused_before = runtime.counters().passes_reused;
        let first_point = sim.sync_points().len();
        let mut prepared = runtime.prepare(frame, allocator)?;
        let plan = prepared.plan().clone();
        if self.dumps {
            println!(
                "frame {}: {run:?}\n{}",
                self.frames,
                dump::Dump::new(prepared.graph(), &plan)
            );
        }
        for used in turn.script.steps.iter().flat_map(|step| &step.uses) {
            let item = &turn.script.items[used.item];
            if let (Origin::Upload, Declared::Buffer(upload)) =
                (item.origin, turn.handles[used.item])
                && let Ok(slice) = prepared.buffer(upload.range(item.shape.bytes(&used.piece)))
            {
                sim.host_write(slice.handle, slice.offset, slice.size, upload_tag);
            }
        }
        if let Some(window) = run.out_of_date {
            sim.edit_surface(self.surfaces[window], |surface| surface.out_of_date = true);
        }
        if run.jobs > 0 {
            prepared = prepared.in_parallel(run.jobs, &on_threads);
        }
        let plain = plan
            .batches
            .iter()
            .all(|batch| batch.queue == Queue::Graphics && batch.gates.is_empty());
        let way_in = if cmd.is_some() && !plain { WayIn::Submit } else { run.way_in };
        let ticket = match (way_in, cmd) {
            (WayIn::Into, Some(cmd)) => {
                let recording = match run.repeat {
                    Some(_) => call!(prepared.record_into_reusing(cmd, turn))?,
                    None => call!(prepared.record_into(cmd, turn))?,
                };
                let done = self.rig.moment();
                self.rig.send(graphics, cmd, &[], &[done]);
                let ticket = self.rig.runtime.commit(recording)?;
                self.with_engine = Some((ticket, done));
                Some(ticket)
            }
            (WayIn::Batches, _) => {
                let recording = call!(prepared.record_batches(turn))?;
                for batch in self.rig.runtime.batches(&recording) {
                    self.rig.submit(self.rig.queue(batch.queue), batch.submit_info());
                }
                Some(self.rig.runtime.commit(recording)?)
            }
            (WayIn::Abandon, _) => {
                let recording = call!(prepared.record_batches(turn))?;
                runtime.abandon(recording);
                None
            }
            _ => Some(prepared.submit(turn)?),
        };
        if run.repeat.is_some() {
            let now = skips(&self.rig.runtime);
            let replayed =
                turn.note_replayed(&plan, [0, 1].map(|it| now[it] != skipped_before[it]));
            assert_eq!(replayed, self.rig.runtime.counters().passes_reused - reused_before);
        }
        let from_cache = self.rig.runtime.counters().cache_hits > hits_before;
        // An audited plan has other options, and more usage than the frame declares.
        if from_cache && !self.rig.runtime.settings.audit {
            let measured = plan.resources.iter().map(|resource| resource.needs).collect();
            let time_of = |pass| Some((frame.graph().pass_name(pass), plan.expected_ns(pass)?));
            let pass_times = plan.live().filter_map(time_of).collect();
            let mut device = NominalDevice { abilities: plan.abilities, measured, pass_times };
            let fresh =
                compile(frame.graph(), &self.rig.runtime.settings.options, &mut device).unwrap();
            assert!(fresh == plan, "the cached plan differs from a fresh one");
        }
        let structure = frame.graph().structure().unwrap();
        let is_new = !self.structures.contains(structure);
        self.structures.extend(is_new.then(|| structure.clone()));
        let (skipped, sync_points) = (
            skips(&self.rig.runtime) != skipped_before,
            first_point..self.rig.sim.sync_points().len(),
        );
        Ok((
            ticket,
            Outcome {
                plan,
                way_in,
                from_cache,
                was_moved: from_cache && is_new,
                was_kept: false,
                history_culled: false,
                skipped,
                sync_points,
            },
        ))
    }

    /// Waits for the frames in the engine's command buffers and for those with readbacks, and reads
    /// these.
    pub fn catch_up(&mut self) {
        if let Some((ticket, done)) = self.with_engine.take() {
            self.rig.wait(done);
            call!(self.rig.runtime.finished(ticket));
        }
        for (ticket, readback, shape, contents) in self.readbacks.drain(..) {
            assert!(self.rig.runtime.wait(ticket, Duration::MAX).unwrap());
            let buffer = self.rig.runtime.buffer_handle(readback).unwrap();
            for cell in shape.whole().cells().filter(|cell| contents.get(cell).is_some()) {
                assert!(self.rig.runtime.read(readback).unwrap().is_some());
                let bytes = shape.bytes(&cell);
                self.rig.sim.host_read(
                    buffer,
                    bytes.start,
                    bytes.end - bytes.start,
                    expect(contents.get(&cell)),
                );
            }
            self.rig.runtime.release(readback);
        }
        for kept in self.replaced.drain(..) {
            self.rig.sim.finish_work();
            match kept {
                Kept::Image(image) => self.rig.runtime.release(image),
                Kept::Buffer(buffer) => self.rig.runtime.release(buffer),
            }
        }
    }

    pub fn finish(mut self) {
        self.catch_up();
        self.rig.finish();
    }
}
