//! Declaring a pass from a program. What is declared goes to the frame, and what is to be recorded
//! into a [`Script`], which the pass's callback plays back.

mod descriptors;
mod dispatch;
mod draw;
mod record;
mod script;
mod uses;
mod work;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::NoUninit;
use framewright_vulkan::{Error, Frame, Handle, Pass, PassBuilder, PassHandle, Queue};

pub use dispatch::{Compute, Threads};
pub use draw::{Indirect, Raster};
pub use record::Bound;
pub(crate) use script::Script;
use script::{Command, Lent, Value, Work};

use crate::binding::{Binding, BindingName, Contents, ExternalSet};
use crate::error::{Checked, require};
use crate::interface::{Interface, Kind, MOST_SETS, Place, Slot};
use crate::program::{Program, Version};

const NEVER_WRITTEN: &str = "is discarded, but no work writes it; bind it before its work";

/// A compute pass that is open for its bindings and dispatches.
pub type Dispatch<'f, 'a, C = (), E = Error> = ShaderPass<'f, 'a, C, E, Compute>;

/// A raster pass that is open for its attachments, bindings and draws.
pub type Draw<'f, 'a, C = (), E = Error> = ShaderPass<'f, 'a, C, E, Raster>;

/// Declares passes from programs.
pub trait ShaderPasses<'a, C, E: From<Error>> {
    /// Declares a compute pass, under the program's name.
    #[inline]
    fn dispatch(&mut self, program: &Program) -> Dispatch<'_, 'a, C, E> {
        self.dispatch_as(program.name(), program)
    }

    /// Declares a raster pass, under the program's name.
    #[inline]
    fn draw(&mut self, program: &Program) -> Draw<'_, 'a, C, E> {
        self.draw_as(program.name(), program)
    }

    /// Declares a compute pass under another name.
    fn dispatch_as(&mut self, name: &str, program: &Program) -> Dispatch<'_, 'a, C, E>;

    /// Declares a raster pass under another name.
    fn draw_as(&mut self, name: &str, program: &Program) -> Draw<'_, 'a, C, E>;
}

impl<'a, C, E: From<Error>> ShaderPasses<'a, C, E> for Frame<'a, C, E> {
    #[inline]
    fn dispatch_as(&mut self, name: &str, program: &Program) -> Dispatch<'_, 'a, C, E> {
        ShaderPass::new(self.compute(name), program, None)
    }

    #[inline]
    fn draw_as(&mut self, name: &str, program: &Program) -> Draw<'_, 'a, C, E> {
        ShaderPass::new(self.raster(name), program, Some(draw::Attachments::default()))
    }
}

/// A pass that runs programs: a [`Dispatch`] or a [`Draw`]. It is complete when it is dropped,
/// which is usually at the end of its statement.
///
/// Each dispatch or draw runs with what has been bound before it, and a binding stays until it is
/// bound again. There is no barrier within a pass. Mistakes are reported when the frame is
/// submitted, with the names of the pass, the program and the binding.
pub struct ShaderPass<'f, 'a, C, E: From<Error>, K> {
    builder: PassBuilder<'f, 'a, C, E>,
    script: Lent,
    /// `None` for a compute pass.
    attachments: Option<draw::Attachments>,
    given: Given,
    kind: PhantomData<K>,
}

/// What the next work would run with, apart from [`Script::bound`].
#[derive(Default)]
struct Given {
    /// A bit for each set with a binding that no work has run with yet.
    changed_sets: u32,
    /// A bit for each of the engine's sets.
    engine_sets: u32,
    /// Push constants that no work has run with yet.
    new_constants: Option<Range<usize>>,
    has_constants: bool,
    /// The current program has run, so that all it needs is bound.
    has_run: bool,
    /// A bit for each vertex buffer. Like the index buffer, they outlast a change of program.
    vertex_buffers: u32,
    has_indices: bool,
    has_work: bool,
    is_rejected: bool,
}

/// What the methods of a pass work on, whatever its kind.
struct Parts<'p, 'a, C, E> {
    builder: PassBuilder<'p, 'a, C, E>,
    script: &'p mut Script,
    given: &'p mut Given,
}

impl<'f, 'a, C, E: From<Error>, K> ShaderPass<'f, 'a, C, E, K> {
    #[inline]
    fn new(
        builder: PassBuilder<'f, 'a, C, E>,
        program: &Program,
        attachments: Option<draw::Attachments>,
    ) -> Self {
        let (script, given) = (Lent::new(program), Given::default());
        let mut pass = Self { builder, script, attachments, given, kind: PhantomData };
        pass.check_program();
        pass
    }

    /// Runs a step of declaring. If it fails, so does the frame, with the program's name.
    #[inline]
    fn step(&mut self, step: impl FnOnce(&mut Parts<'_, 'a, C, E>) -> Checked) -> &mut Self {
        let Some(script) = self.script.get_mut() else {
            self.builder.reborrow().reject("nothing can be added to a pass after `run`".into());
            return self;
        };
        if !self.given.is_rejected {
            let mut parts =
                Parts { builder: self.builder.reborrow(), script, given: &mut self.given };
            if let Err(why) = step(&mut parts) {
                parts.reject(&why);
            }
        }
        self
    }

    #[inline]
    fn check_program(&mut self) -> &mut Self {
        let draws = self.attachments.is_some();
        self.step(|parts| {
            let version = parts.script.version();
            let is_compute = version.interface.is_compute();
            require!(is_compute || draws, "it draws; declare its pass with `frame.draw`");
            require!(!is_compute || !draws, "it computes; declare its pass with `frame.dispatch`");
            require!(
                version.pixel_reads.is_empty() || parts.script.programs.len() == 1,
                "it has input attachments, so it must be the first program of its pass"
            );
            Ok(())
        })
    }

    /// Binds an image, a buffer or a sampler, and declares what the shaders do to it.
    ///
    /// What they write keeps its earlier contents, unless it is given as `x.discard()`. A binding
    /// that they declare but don't use may be bound, to no effect.
    #[inline]
    pub fn bind<'n>(
        &mut self,
        name: impl Into<BindingName<'n>>,
        binding: impl Into<Binding>,
    ) -> &mut Self {
        self.bind_array(name, [binding])
    }

    /// Binds every element of an array of bindings, likewise.
    #[inline]
    pub fn bind_array<'n>(
        &mut self,
        name: impl Into<BindingName<'n>>,
        elements: impl IntoIterator<Item: Into<Binding>>,
    ) -> &mut Self {
        self.step(|parts| {
            let name = name.into();
            let position = find_slot(&parts.script.version().interface, name)?;
            let bound = parts.bind(position, elements.into_iter().map(Into::into));
            bound.map_err(|why| format!("binding {name} {why}"))
        })
    }

    /// Sets all the push constants. The value must have the size of the shaders' block, with or
    /// without the padding at its end.
    #[inline]
    pub fn constants<T: NoUninit>(&mut self, constants: &T) -> &mut Self {
        self.step(|parts| parts.set_constants(bytemuck::bytes_of(constants)))
    }

    /// Sets a 32-bit member of the push constants to 1 if the pass finds defined contents in a
    /// resource that it uses, and to 0 if not; see [`Pass::is_defined`]. It overrides
    /// [`constants`](Self::constants), which is not needed if that is the only member.
    pub fn defined(&mut self, member: &str, handle: impl Into<Handle>) -> &mut Self {
        self.step(|Parts { script, given, .. }| {
            let constants = &script.version().interface.constants;
            let found = constants.members.iter().find(|found| found.name == member);
            let Some(bytes) = found.map(|found| found.bytes.clone()) else {
                return Err(format!("its push constants have no member {member:?}"));
            };
            require!(
                bytes.end - bytes.start == 4 && bytes.start.is_multiple_of(4),
                "push constant {member:?} must have 32 bits to say whether something is defined"
            );
            given.has_constants |= constants.members.len() == 1;
            given.new_constants.get_or_insert(0..0);
            let (offset, tested) = (bytes.start as u32, script.tested.len());
            script.flags.retain(
                |flag| !matches!(flag, Command::Defined { offset: at, .. } if *at == offset),
            );
            script.flags.push(Command::Defined { offset, tested });
            script.tested.push(handle.into());
            Ok(())
        })
    }

    /// Binds one of the engine's sets; see
    /// [`ProgramDesc::engine_set`](crate::ProgramDesc::engine_set).
    pub fn set(&mut self, number: u32, set: ExternalSet) -> &mut Self {
        self.step(|Parts { script, given, .. }| {
            require!(
                number < MOST_SETS
                    && script.version().desc.layout_of_set(number) == Some(set.layout),
                "set {number} was not given this layout with `ProgramDesc::engine_set`"
            );
            given.engine_sets |= 1 << number;
            script.commands.list.push(Command::EngineSet { number, set: set.set });
            Ok(())
        })
    }

    /// Goes on with another program. Bindings, sets and push constants must be given anew.
    pub fn program(&mut self, program: &Program) -> &mut Self {
        self.step(|Parts { script, given, .. }| {
            script.check_written()?;
            script.begin_program(program, program.0.current());
            let Given { vertex_buffers, has_indices, has_work, .. } = **given;
            **given = Given { vertex_buffers, has_indices, has_work, ..Given::default() };
            Ok(())
        });
        self.check_program()
    }

    /// Declares what the shaders don't show, such as bindless [slots](PassBuilder::slots) or
    /// buffers that are reached by address. Attachments and the callback are not for this.
    #[inline]
    pub fn declare(
        &mut self,
        declare: impl for<'p> FnOnce(PassBuilder<'p, 'a, C, E>) -> PassBuilder<'p, 'a, C, E>,
    ) -> &mut Self {
        declare(self.builder.reborrow());
        self
    }

    /// As [`PassBuilder::on`].
    pub fn on(&mut self, queue: Queue) -> &mut Self {
        self.declare(|pass| pass.on(queue))
    }

    /// As [`PassBuilder::side_effects`].
    pub fn side_effects(&mut self) -> &mut Self {
        self.declare(|pass| pass.side_effects())
    }

    /// As [`PassBuilder::if_undefined`].
    pub fn if_undefined(&mut self) -> &mut Self {
        self.declare(|pass| pass.if_undefined())
    }

    /// The pass's handle.
    pub fn handle(&mut self) -> PassHandle {
        self.builder.handle()
    }

    /// Ends the pass with commands in raw ash, on the thread that submits the frame. They follow
    /// any work declared so far, and find the pipeline and all that was given bound.
    pub fn run(
        &mut self,
        mut callback: impl FnMut(&Pass<'_>, Bound, &mut C) -> Result<(), E> + 'a,
    ) -> PassHandle {
        let script = self.end_for_callback();
        if let Some(script) = script {
            let pass = self.builder.reborrow();
            pass.run(move |pass, context| callback(pass, record::play(&script, pass)?, context));
        }
        self.handle()
    }

    /// As [`run`](Self::run), with a callback that may consume what it holds; see
    /// [`PassBuilder::run_once`].
    pub fn run_once(
        &mut self,
        callback: impl FnOnce(&Pass<'_>, Bound, &mut C) -> Result<(), E> + Send + 'a,
    ) -> PassHandle {
        if let Some(script) = self.end_for_callback() {
            self.builder.reborrow().run_once(move |pass, context| {
                callback(pass, record::play(&script, pass)?, context)
            });
        }
        self.handle()
    }

    /// As [`run`](Self::run), on any thread if the frame is recorded in parallel.
    pub fn run_anywhere(
        &mut self,
        callback: impl Fn(&Pass<'_>, Bound, &C) -> Result<(), E> + Send + Sync + 'a,
    ) -> PassHandle {
        let script = self.end_for_callback();
        if let Some(script) = script {
            self.builder.reborrow().run_anywhere(move |pass, context| {
                callback(pass, record::play(&script, pass)?, context)
            });
        }
        self.handle()
    }

    fn end_for_callback(&mut self) -> Option<Lent> {
        // The callback may push the constants itself.
        self.given.has_constants = true;
        self.step(|parts| parts.flush());
        self.end()
    }

    /// Makes the last checks, and gives the script unless the pass has failed or ended.
    #[inline]
    fn end(&mut self) -> Option<Lent> {
        if let (Some(attachments), Some(script)) = (&self.attachments, self.script.get()) {
            for (_, version) in &script.programs {
                if let Err(why) = attachments.check(version) {
                    self.builder.reborrow().reject(format!("shader {:?}: {why}", version.name));
                    self.given.is_rejected = true;
                }
            }
            let covered = attachments.check_covered(script.programs.iter().map(|pair| &*pair.1));
            self.step(|_| covered);
        }
        if self.script.get().is_some() {
            self.step(|parts| parts.script.check_written());
        }
        self.script.take().filter(|_| !self.given.is_rejected)
    }
}

impl<C, E: From<Error>, K> Drop for ShaderPass<'_, '_, C, E, K> {
    #[inline]
    fn drop(&mut self) {
        if self.script.get().is_none() {
            return;
        }
        // A raster pass with an empty list of draws still clears and resolves.
        let needs_work = self.attachments.as_ref().is_none_or(|attachments| attachments.discards());
        if needs_work && !self.given.has_work {
            self.step(|_| Err("the pass runs nothing; end it with a dispatch or a draw".into()));
        }
        if let Some(script) = self.end() {
            self.builder.reborrow().run_anywhere(move |pass, _| {
                record::play(&script, pass)?;
                Ok(())
            });
        }
    }
}

impl Script {
    /// A resource that is discarded and never written would count as defined.
    #[inline]
    fn check_written(&self) -> Checked {
        match self.discarded.first() {
            Some(&position) => Err(format!("binding {} {NEVER_WRITTEN}", self.slot(position))),
            None => Ok(()),
        }
    }

    /// That of the current program.
    #[inline]
    fn version(&self) -> &Version {
        &self.programs[self.programs.len() - 1].1
    }

    #[inline]
    fn slot(&self, position: usize) -> &Slot {
        &self.version().interface.slots[position]
    }
}

#[inline]
fn find_slot(interface: &Interface, name: BindingName<'_>) -> Checked<usize> {
    let is_meant = |slot: &Slot| match name {
        BindingName::Name(name) => slot.names.iter().any(|own| own == name),
        BindingName::Number { set, binding } => slot.place == Place { set, binding },
    };
    interface.slots.iter().position(is_meant).ok_or_else(|| no_such_slot(interface, name))
}

#[cold]
fn no_such_slot(interface: &Interface, name: BindingName<'_>) -> String {
    let names: Vec<_> = interface.slots.iter().map(Slot::to_string).collect();
    format!("it has no binding {name}; it has [{}]", names.join(", "))
}

impl<C, E> Parts<'_, '_, C, E> {
    #[cold]
    fn reject(&mut self, why: &str) {
        self.builder.reborrow().reject(format!("shader {:?}: {why}", self.script.version().name));
        self.given.is_rejected = true;
    }

    #[inline]
    fn bind(&mut self, position: usize, elements: impl Iterator<Item = Binding>) -> Checked {
        let slot = self.script.slot(position);
        if !slot.is_used() {
            let (program, _) = &self.script.programs[self.script.programs.len() - 1];
            program.bound_unused[position].store(true, Relaxed);
            return Ok(());
        }
        require!(
            !self.given.has_run || !matches!(slot.kind, Kind::PixelRead { .. }),
            "is an input attachment, which can't change within a pass"
        );
        require!(!self.script.discarded.contains(&position), "{NEVER_WRITTEN}");
        let count = slot.count as usize;
        self.given.changed_sets |= 1 << slot.place.set;

        let first = self.script.commands.values.len();
        for binding in elements {
            if binding.contents == Contents::Discarded {
                self.script.discarded.push(position);
            }
            let value = uses::declare(self.builder.reborrow(), self.script, position, binding)?;
            self.script.commands.values.push(value);
        }
        let given = self.script.commands.values.len() - first;
        require!(given == count, "has {count} elements, but was given {given}; use `bind_array`");
        self.script.bound[position] = Some(first as u32);
        Ok(())
    }

    #[inline]
    fn set_constants(&mut self, bytes: &[u8]) -> Checked {
        let constants = &self.script.version().interface.constants;
        let size = constants.bytes;
        require!(
            bytes.len() == size || bytes.len() == constants.padded_bytes,
            "its push constants have {size} bytes, but `constants` was given {}",
            bytes.len()
        );
        let all = &mut self.script.commands.bytes;
        let start = all.len();
        all.extend_from_slice(&bytes[..size]);
        // Vulkan pushes whole words.
        all.resize(start + size.next_multiple_of(4), 0);
        self.given.new_constants = Some(start..all.len());
        self.given.has_constants = true;
        Ok(())
    }

    /// Checks that the program has all it needs, and adds the commands for what has changed.
    #[inline]
    fn flush(&mut self) -> Checked {
        if !self.given.has_run {
            self.start_program()?;
        }
        let Script { commands, bound, flags, discarded, .. } = self.script;
        discarded.clear();
        let sets = std::mem::take(&mut self.given.changed_sets);
        if sets != 0 {
            commands.list.push(Command::Descriptors { table: commands.tables.len(), sets });
            commands.tables.extend_from_slice(bound);
        }
        if let Some(bytes) = self.given.new_constants.take() {
            if !bytes.is_empty() {
                commands.list.push(Command::Constants(bytes));
            }
            commands.list.extend_from_slice(flags);
        }
        self.given.has_work = true;
        Ok(())
    }

    #[inline]
    fn start_program(&mut self) -> Checked {
        let version = self.script.version();
        let interface = &version.interface;
        for (slot, bound) in interface.slots.iter().zip(&self.script.bound) {
            require!(
                bound.is_some() || !slot.is_used(),
                "binding {slot} is not bound; bind {} before the work that uses it",
                slot.kind.words()
            );
        }
        let missing = interface.engine_sets & !self.given.engine_sets;
        require!(missing == 0, "set {} is not bound; give it with `set`", missing.trailing_zeros());
        require!(
            self.given.has_constants || interface.constants.stages.is_empty(),
            "its {} bytes of push constants are not set; give them with `constants`",
            interface.constants.bytes
        );
        // The order of a pass's pixel reads gives them their input attachment indices.
        for &position in &version.pixel_reads {
            let first = self.script.bound[position].map(|first| first as usize);
            if let Some(Value::Image(image, _)) = first.map(|at| self.script.commands.values[at]) {
                self.builder.reborrow().adaptable().read_pixel(self.script.image(image));
            }
        }
        self.given.has_run = true;
        Ok(())
    }

    #[inline]
    fn add_work(&mut self, work: Work) -> Checked {
        self.flush()?;
        self.script.commands.list.push(Command::Work(work));
        Ok(())
    }
}
