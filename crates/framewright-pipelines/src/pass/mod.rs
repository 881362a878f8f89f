//! Declaring a pass from a program. What is declared goes to the frame, and what is to be recorded
//! into a [script](script), which the pass's callback plays back.

mod descriptors;
mod dispatch;
mod draw;
mod parts;
mod record;
mod script;
mod stored;
mod uses;
mod work;

use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::NoUninit;
use framewright_vulkan::{Error, Frame, Handle, Pass, PassBuilder, PassHandle, Queue};

pub use dispatch::{Compute, Threads};
pub use draw::{Indirect, Raster};
use parts::{Given, Parts, find_slot, script_of};
pub use record::Bound;
use script::{Command, lease_of};
pub(crate) use stored::{Stored, stored, stored_as};

use crate::binding::{Binding, BindingName, ExternalSet};
use crate::error::{Checked, require, worded};
use crate::interface::MOST_SETS;
use crate::program::{Lease, Program};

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
    /// The current program, until the pass has ended. The frame holds those before it.
    lease: Option<Arc<Lease>>,
    /// `None` for a compute pass.
    attachments: Option<draw::Attachments>,
    given: Given,
    kind: PhantomData<K>,
}

impl<'f, 'a, C, E: From<Error>, K> ShaderPass<'f, 'a, C, E, K> {
    #[inline]
    fn new(
        builder: PassBuilder<'f, 'a, C, E>,
        program: &Program,
        attachments: Option<draw::Attachments>,
    ) -> Self {
        let lease = program.lease();
        let mut pass = Self {
            builder,
            lease: Some(lease),
            attachments,
            given: Given::default(),
            kind: PhantomData,
        };
        pass.begin_program(true);
        pass
    }

    /// Runs a step of declaring. If it fails, so does the frame, with the program's name.
    #[inline]
    fn step(&mut self, step: impl FnOnce(&mut Parts<'_, 'a, C, E>) -> Checked) -> &mut Self {
        let Some(lease) = &self.lease else {
            self.builder.reborrow().reject("nothing can be added to a pass after `run`".into());
            return self;
        };
        if !self.given.is_rejected {
            let mut parts =
                Parts { builder: self.builder.reborrow(), lease, given: &mut self.given };
            if let Err(why) = step(&mut parts) {
                parts.reject(&why);
            }
        }
        self
    }

    #[inline]
    fn begin_program(&mut self, is_first: bool) -> &mut Self {
        let draws = self.attachments.is_some();
        self.step(|parts| {
            let version = parts.version();
            let is_compute = version.interface.is_compute();
            require!(is_compute || draws, "it draws; declare its pass with `frame.draw`");
            require!(!is_compute || !draws, "it computes; declare its pass with `frame.dispatch`");
            require!(
                version.pixel_reads.is_empty() || is_first,
                "it has input attachments, so it must be the first program of its pass"
            );
            parts.add(Command::Program { generation: version.generation });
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
            let position = find_slot(&parts.version().interface, name)?;
            let bound = parts.bind(position, elements.into_iter().map(Into::into));
            bound.map_err(|why| worded(format_args!("binding {name} {why}")))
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
        self.step(|parts| parts.set_defined(member, handle.into()))
    }

    /// Binds one of the engine's sets; see
    /// [`ProgramDesc::engine_set`](crate::ProgramDesc::engine_set).
    pub fn set(&mut self, number: u32, set: ExternalSet) -> &mut Self {
        self.step(|parts| {
            require!(
                number < MOST_SETS
                    && parts.version().desc.layout_of_set(number) == Some(set.layout),
                "set {number} was not given this layout with `ProgramDesc::engine_set`"
            );
            parts.given.program.engine_sets |= 1 << number;
            parts.given.names_engines_objects = true;
            parts.add(Command::EngineSet { number, set: set.set });
            Ok(())
        })
    }

    /// Goes on with another program. Bindings, sets and push constants must be given anew.
    pub fn program(&mut self, program: &Program) -> &mut Self {
        self.step(|parts| parts.check_written());
        if let Some(lease) = &mut self.lease {
            let last = std::mem::replace(lease, program.lease());
            script_of(&mut self.builder).hold(last);
            self.given.program = Default::default();
        }
        self.begin_program(false)
    }

    /// Lets the runtime use the pass's commands again while nothing changes, although it has one of
    /// the engine's [sets](Self::set), an acceleration structure or a [callback](Self::run). Any
    /// other pass needs no key.
    ///
    /// # Safety
    /// As for [`PassBuilder::keyed`], for those three things only. Their handles are compared
    /// anyway, so `()` will do for sets and structures that live as long as the runtime and whose
    /// descriptors are written once or are update-after-bind.
    #[inline]
    #[track_caller]
    pub unsafe fn keyed(&mut self, key: impl Hash) -> &mut Self {
        self.step(|_| Ok(())).given.is_keyed = true;
        // SAFETY: the script covers all that the caller does not vouch for.
        unsafe { self.builder.reborrow().keyed(key) };
        self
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
        if self.end_for_callback() {
            let pass = self.builder.reborrow();
            pass.run(move |pass, context| callback(pass, record::play(pass)?, context));
        }
        self.handle()
    }

    /// As [`run`](Self::run), with a callback that may consume what it holds; see
    /// [`PassBuilder::run_once`].
    pub fn run_once(
        &mut self,
        callback: impl FnOnce(&Pass<'_>, Bound, &mut C) -> Result<(), E> + Send + 'a,
    ) -> PassHandle {
        if self.end_for_callback() {
            self.builder
                .reborrow()
                .run_once(move |pass, context| callback(pass, record::play(pass)?, context));
        }
        self.handle()
    }

    /// As [`run`](Self::run), on any thread if the frame is recorded in parallel.
    pub fn run_anywhere(
        &mut self,
        callback: impl Fn(&Pass<'_>, Bound, &C) -> Result<(), E> + Send + Sync + 'a,
    ) -> PassHandle {
        if self.end_for_callback() {
            self.builder
                .reborrow()
                .run_anywhere(move |pass, context| callback(pass, record::play(pass)?, context));
        }
        self.handle()
    }

    fn end_for_callback(&mut self) -> bool {
        // The callback may push the constants itself.
        self.given.program.has_constants = true;
        self.step(|parts| parts.flush().map(|sets| parts.add(Command::Descriptors { sets })));
        self.end()
    }

    /// Makes the last checks. Says whether the script is to be played: the pass has not failed, nor
    /// ended before.
    #[inline]
    fn end(&mut self) -> bool {
        if self.lease.is_none() {
            return false;
        }
        if self.attachments.is_some() {
            self.check_attachments();
        }
        self.step(|parts| parts.check_written());
        if let Some(lease) = self.lease.take() {
            script_of(&mut self.builder).hold(lease);
        }
        !self.given.is_rejected
    }

    fn check_attachments(&mut self) {
        let (Some(attachments), Some(current)) = (&self.attachments, &self.lease) else { return };
        let script = script_of(&mut self.builder);
        let leases = script.written().held().iter().map(lease_of).chain([&**current]);
        let versions = leases.map(|lease| &*lease.version);
        let misfit = versions.clone().find_map(|version| {
            attachments.check(version).err().map(|why| format!("shader {:?}: {why}", version.name))
        });
        let covered = attachments.check_covered(versions);
        if let Some(why) = misfit {
            self.builder.reborrow().reject(why);
            self.given.is_rejected = true;
        }
        self.step(|_| covered);
    }
}

impl<C, E: From<Error>, K> Drop for ShaderPass<'_, '_, C, E, K> {
    #[inline]
    fn drop(&mut self) {
        if self.lease.is_none() {
            return;
        }
        // A list of work may be empty, unless something would then be left undefined.
        let discards = self.attachments.as_ref().is_some_and(|attachments| attachments.discards());
        if discards && self.given.work == 0 {
            let why = "the pass runs nothing; end it with a draw, or clear what it discards";
            self.step(|_| Err(why.into()));
        }
        if !self.end() {
            return;
        }
        self.builder.reborrow().run_anywhere(|pass, _| {
            record::play(pass)?;
            Ok(())
        });
        if self.given.is_keyed || !self.given.names_engines_objects {
            // SAFETY: the callback plays just the script. That names each program by a generation,
            // whose objects live while it can be declared, and a replacement changes the device's
            // revision. Samplers live as long as the device, and pooled sets as their commands.
            unsafe { script_of(&mut self.builder).vouch(self.given.work.max(1)) };
        }
    }
}
