//! The engine's side of a frame's two ends: its work before imports arrive, and after exits.

use ash::vk;
use framewright_sim::{Content, Expect};
use framewright_vulkan::*;

use crate::oracle::{Contents, expect};
use crate::perform::{Declared, ScriptFrame, touch};
use crate::rig::{Moment, Object, Rig, call};
use crate::script::{Item, Piece, Shape};

/// How the host or a semaphore puts the engine's work before the frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handover {
    /// Neither does: the entry states name the work.
    UnderWay,
    Complete,
    Semaphore,
}

enum External {
    Image(ExternalImage),
    Buffer(ExternalBuffer),
}

/// One of the engine's objects, and what the engine knows of it.
pub struct Import {
    shape: Shape,
    pub object: Object,
    external: External,
    pub contents: Contents,
    pub states: Vec<(Piece, State)>,
    waits: Vec<Moment>,
}

pub const COPIED_TO: State =
    State::new(Scope::new(Stages::COPY, Accesses::TRANSFER_WRITE), Layout::TRANSFER_DST_OPTIMAL);

/// Records a write of new contents, behind whatever the batch waits for.
fn overwrite(
    rig: &Rig,
    cmd: vk::CommandBuffer,
    object: Object,
    shape: &Shape,
    piece: &Piece,
    tag: u64,
) {
    let discarded = State::new(Scope::execution(Stages::ALL_COMMANDS), Layout::UNDEFINED);
    object.barrier(&rig.sim, cmd, shape, piece, [discarded, COPIED_TO]);
    rig.sim.access(
        cmd,
        touch(
            object.target(shape, piece, COPIED_TO.layout),
            COPIED_TO.scope,
            Expect::Anything,
            tag,
        ),
    );
}

impl Import {
    /// Makes a new object, and does the work that leaves its pieces, which don't overlap, in these
    /// states.
    pub fn new(
        rig: &mut Rig,
        shape: Shape,
        mut states: Vec<(Piece, State)>,
        handover: Handover,
        tag: u64,
    ) -> Self {
        let object = rig.create(&shape);
        let (mut contents, mut waits) = (Contents::filled(&shape, None), Vec::new());
        for (piece, state) in &mut states {
            state.layout = if shape.is_image() { state.layout } else { Layout::UNDEFINED };
            contents.set(piece, state.valid.then_some(tag));
            let (own, family) = (rig.queue(state.queue), state.foreign_family);
            if family == vk::QUEUE_FAMILY_EXTERNAL {
                match object.target(&shape, piece, state.layout) {
                    framewright_sim::Target::Buffer(buffer, at, size) => {
                        rig.sim.seed_buffer(buffer, at, size, tag)
                    }
                    _ => {
                        rig.sim.seed_image(object.image(), piece.to_vk(), state.layout.to_vk(), tag)
                    }
                }
                state.scope = Scope::NONE;
                continue;
            }
            let queue = rig.outsider.filter(|outsider| outsider.family == family).unwrap_or(own);
            let (cmd, local) = (rig.begin(queue), state.owned_by(State::NO_FAMILY));
            overwrite(rig, cmd, object, &shape, piece, tag);
            object.barrier(&rig.sim, cmd, &shape, piece, [COPIED_TO, local]);
            rig.sim.access(
                cmd,
                touch(object.target(&shape, piece, state.layout), state.scope, tag.into(), tag),
            );
            if queue != own && !shape.concurrent && state.valid {
                object.barrier(
                    &rig.sim,
                    cmd,
                    &shape,
                    piece,
                    [*state, State::idle(state.layout).owned_by(own.family)],
                );
            }
            let done = rig.moment();
            rig.send(queue, cmd, &[], &[done]);
            match handover {
                Handover::UnderWay if queue == own => continue,
                Handover::Complete => rig.wait(done),
                _ => waits.push(done),
            }
            state.scope = Scope::NONE;
        }
        let external = match shape.is_image() {
            true => {
                External::Image(call!(ExternalImage::new(object.image(), shape.image_desc(true))))
            }
            false => External::Buffer(call!(ExternalBuffer::new(
                object.buffer(),
                shape.buffer_desc(true)
            ))),
        };
        Self { shape, object, external, contents, states, waits }
    }

    pub fn declare(&self, frame: &mut ScriptFrame<'_>, name: &str) -> Declared {
        let handle = match &self.external {
            External::Image(image) => {
                Declared::Image(frame.import_image(name, image, State::UNDEFINED))
            }
            External::Buffer(buffer) => {
                Declared::Buffer(frame.import_buffer(name, buffer, State::UNDEFINED))
            }
        };
        self.states.iter().for_each(|(piece, state)| {
            frame.arrives_in(handle.narrowed(&self.shape, piece), *state)
        });
        self.waits
            .iter()
            .for_each(|&(semaphore, value)| call!(frame.wait_for(handle, semaphore, value)));
        handle
    }

    /// Takes the states that a frame reports as the next entry states, having checked them.
    pub fn carry<'p>(
        &mut self,
        rig: &Rig,
        name: &str,
        reported: impl Iterator<Item = (&'p Part, State)>,
    ) {
        self.waits.clear();
        self.states = reported.map(|(part, state)| (self.shape.piece_of(part), state)).collect();
        for (cell, state) in self
            .states
            .iter()
            .flat_map(|(piece, state)| piece.cells().map(move |cell| (cell, state)))
        {
            let Some(tag) = self.contents.get(&cell) else { continue };
            let found = match self.shape.is_image() {
                true => rig.sim.image_state(
                    self.object.image(),
                    cell.aspects.to_vk(),
                    cell.mips.start,
                    cell.layers.start,
                ),
                false => rig.sim.buffer_state(self.object.buffer(), self.shape.bytes(&cell).start),
            };
            let owner = Some(state.foreign_family).filter(|&family| family != State::NO_FAMILY);
            let owner = owner.unwrap_or(rig.queue(state.queue).family);
            let holder =
                found.released_to.or(found.owner).filter(|_| owner != vk::QUEUE_FAMILY_EXTERNAL);
            let is_true = state.valid
                && found.content == Content::Tag(tag)
                && found.layout == state.layout.to_vk()
                && holder.is_none_or(|holder| holder == owner);
            assert!(
                is_true,
                "{name} {cell:?} should hold {tag}, is reported as {state:?}, and is {found:?}"
            );
        }
    }

    /// Has a queue write all of it anew, with only `signal` to say that the frame is done with it.
    pub fn overwrite_after(&mut self, rig: &Rig, signal: Moment, queue: Queue, tag: u64) {
        let (cmd, whole) = (rig.begin(rig.queue(queue)), self.shape.whole());
        overwrite(rig, cmd, self.object, &self.shape, &whole, tag);
        rig.send(rig.queue(queue), cmd, &[signal], &[]);
        self.contents.set(&whole, Some(tag));
        self.states = vec![(whole, COPIED_TO.on(queue))];
    }

    /// Has the family outside the frame acquire all of it, and read it.
    pub fn take_outside(&self, rig: &Rig, signal: Moment, exit: State) {
        let (queue, whole) = (rig.outsider.unwrap(), self.shape.whole());
        if !exit.valid {
            return;
        }
        let cmd = rig.begin(queue);
        if !self.shape.concurrent {
            let released = State::idle(exit.layout).owned_by(rig.queue(exit.queue).family);
            self.object.barrier(&rig.sim, cmd, &self.shape, &whole, [released, exit]);
        }
        for cell in whole.cells() {
            let target = self.object.target(&self.shape, &cell, exit.layout);
            rig.sim.access(cmd, touch(target, exit.scope, expect(self.contents.get(&cell)), 0));
        }
        rig.send(queue, cmd, &[signal], &[]);
    }
}

/// Performs the accesses that an item's exit states promise to be ready for, with no barrier.
pub fn use_after_exit(rig: &Rig, item: &Item, object: Object, contents: &mut Contents, tag: u64) {
    for (index, (piece, state)) in item.exits.iter().enumerate() {
        let in_force =
            |cell: &Piece| !item.exits[index + 1..].iter().any(|later| later.0.meets(cell));
        let mut touches = Vec::new();
        for cell in piece.cells().filter(in_force) {
            let found = contents.get(&cell).filter(|_| state.valid);
            contents.set(&cell, found);
            if state.scope != Scope::NONE && state.foreign_family == State::NO_FAMILY {
                let access = touch(
                    object.target(&item.shape, &cell, state.layout),
                    state.scope,
                    expect(found),
                    tag,
                );
                contents.set(&cell, found.map(|found| access.tag.unwrap_or(found)));
                touches.push(access);
            }
        }
        let cmd = rig.begin(rig.queue(state.queue));
        rig.sim.access_all(cmd, &touches);
        rig.send(rig.queue(state.queue), cmd, &[], &[]);
    }
}
