//! Declaring one pass.

use std::ops::Range;

use framewright_core::*;

use super::Frame;
use crate::error::Error;
use crate::record::Pass;

/// A pass that is open for its uses. Finish it with [`run`](Self::run), or drop it if it only
/// clears or resolves.
///
/// Shader accesses are in the stage that the pass's kind suggests. In a raster pass that is the
/// fragment shader, and for [`read`](Self::read) and [`uniform`](Self::uniform) the vertex shader
/// too. For any other stage, use [`uses`](Self::uses) with [`Access::at`].
pub struct PassBuilder<'f, 'a, C, E> {
    pub(super) frame: &'f mut Frame<'a, C, E>,
}

macro_rules! named_accesses {
    ($($(#[$doc:meta])* $name:ident($what:ident: $handle:ty) = $access:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self, $what: $handle) -> Self {
            self.uses($what, Access::$access)
        }
    )*};
}

impl<'f, 'a, C, E> PassBuilder<'f, 'a, C, E> {
    #[inline]
    pub(super) fn new(frame: &'f mut Frame<'a, C, E>, name: &str, kind: PassKind) -> Self {
        frame.take_due_snapshot();
        frame.declaration.edit().pass(name, kind);
        Self { frame }
    }

    #[inline]
    pub(super) fn with(self, change: impl FnOnce(&mut PassDeclaration<'_>)) -> Self {
        change(&mut self.frame.declaration.edit().last_pass());
        self
    }

    /// Adds any use. The methods below are short for the common ones.
    #[inline]
    pub fn uses(self, handle: impl Into<Handle>, access: Access) -> Self {
        self.frame.declaration.add_use(handle.into(), access);
        self
    }

    /// Adds a use unless the pass has that very one. This is for a loop over draws that share
    /// resources, whose plan then does not depend on how often each comes up.
    pub fn uses_once(self, handle: impl Into<Handle>, access: Access) -> Self {
        self.frame.declaration.add_use_once(handle.into(), access);
        self
    }

    named_accesses! {
        /// Samples an image.
        sample(image: Image) = SAMPLED;
        /// Reads an image at the fragment's own pixel only. Where passes merge, it is an input
        /// attachment, and otherwise it is sampled: [`Pass::is_input_attachment`] tells which.
        read_pixel(image: Image) = PIXEL_READ;
        /// Samples an attachment of this pass, which must keep its contents. A fragment may read
        /// its own pixel, or those that the pass does not draw to, as they were before the pass.
        /// Needs `attachmentFeedbackLoopLayout`, and pipelines with
        /// [`RenderingLayout::flags`](crate::RenderingLayout::flags).
        feedback(image: Image) = FEEDBACK;
        /// Adds the fragment density map. Needs `fragmentDensityMap` and
        /// `fragmentDensityMapDynamic`, and pipelines with those flags too.
        density_map(image: Image) = DENSITY_MAP;
        /// Tests against depth or stencil without writing.
        depth_test(image: Image) = DEPTH_TEST;
        /// Reads a storage image or buffer.
        read(storage: impl Into<Handle>) = STORAGE_READ;
        /// Writes all of a storage image or buffer, and reads nothing that was there.
        write(storage: impl Into<Handle>) = STORAGE_WRITE;
        /// Reads and writes a storage image or buffer, or writes only some of it.
        read_write(storage: impl Into<Handle>) = STORAGE_READ_WRITE;
        /// Reads a uniform buffer.
        uniform(buffer: Buffer) = UNIFORM;
        /// Reads vertices.
        vertices(buffer: Buffer) = VERTEX;
        /// Reads indices.
        indices(buffer: Buffer) = INDEX;
        /// Reads the arguments or the count of indirect commands.
        indirect(buffer: Buffer) = INDIRECT;
        /// Reads the predicate of conditional rendering, which the callback begins and ends. Needs
        /// `conditionalRendering`, and for an upload [`Features::conditional_rendering`][1].
        ///
        /// Work that is skipped writes nothing, so declare what it writes as keeping its contents.
        ///
        /// [1]: crate::Features::conditional_rendering
        condition(buffer: Buffer) = CONDITION;
        /// Copies or blits from an image or a buffer.
        copy_from(source: impl Into<Handle>) = TRANSFER_READ;
        /// Copies, blits, clears or fills all of an image or a buffer.
        copy_to(target: impl Into<Handle>) = TRANSFER_WRITE;
    }

    /// Adds the next colour attachment. A bare image keeps its contents.
    #[inline]
    pub fn color(self, attachment: impl Into<Attachment>) -> Self {
        self.with(|pass| _ = pass.color(attachment))
    }

    /// Leaves the next output location without a colour attachment, at no cost in memory.
    pub fn skip_color(self) -> Self {
        self.with(|pass| _ = pass.skip_color())
    }

    /// Adds the shading-rate attachment, each texel of which sets the rate for `texel_size` pixels.
    /// Needs `attachmentFragmentShadingRate`, and pipelines with
    /// [`RenderingLayout::flags`](crate::RenderingLayout::flags) and
    /// [`shading_rate_info`](crate::RenderingLayout::shading_rate_info).
    pub fn shading_rate(self, image: Image, texel_size: [u32; 2]) -> Self {
        self.with(|pass| _ = pass.shading_rate(image, texel_size))
    }

    /// Adds the depth or stencil attachment, for writing. A bare image keeps its contents.
    #[inline]
    pub fn depth(self, attachment: impl Into<Attachment>) -> Self {
        self.with(|pass| _ = pass.depth(attachment))
    }

    /// Resolves `source`, a multisampled attachment of this pass, into `target` at its end.
    pub fn resolve(self, source: Image, target: Image, mode: ResolveMode) -> Self {
        self.with(|pass| _ = pass.resolve(source, target, mode))
    }

    /// Adds a use by its stages, accesses and layout, for what no [`Access`] covers.
    pub fn raw(self, handle: impl Into<Handle>, effect: Effect, state: impl Into<State>) -> Self {
        let state = state.into();
        // SAFETY: the pass is not said to change the state.
        unsafe { self.raw_between(handle, effect, state, state) }
    }

    /// Adds a use by a [foreign](Frame::foreign) pass. The runtime readies the resource for the
    /// accesses and layout of `entry`. The pass's own barriers take it from there to `exit`, whose
    /// accesses must be its last.
    ///
    /// # Safety
    /// Whenever the pass runs, its callback records barriers that take all of the part from the
    /// layout of `entry` to that of `exit`. The runtime's later barriers start from there.
    pub unsafe fn raw_between(
        self,
        handle: impl Into<Handle>,
        effect: Effect,
        entry: impl Into<State>,
        exit: impl Into<State>,
    ) -> Self {
        let (entry, exit) = (entry.into(), exit.into());
        let raw = RawAccess {
            enters: entry.scope,
            leaves: exit.scope,
            enters_in: entry.layout,
            leaves_in: exit.layout,
        };
        self.with(|pass| _ = pass.uses_raw(handle, effect, raw))
    }

    /// Uses all that has been [assigned](Frame::assign_slot) to some bindless slots. If the pass
    /// also uses one of those in a way that conflicts, that is an error.
    pub fn slots(self, slots: Range<u32>, access: Access) -> Self {
        self.frame.declaration.use_slots(slots, access);
        self
    }

    /// Renders only within `area`. Any other kind of pass says by this where it writes its images,
    /// which only [the audit](crate::Settings::audit) looks at.
    pub fn within(self, area: AreaHandle) -> Self {
        self.with(|pass| _ = pass.within(area))
    }

    /// Lets the pass run on an async queue, where the device has it. All that the callback records
    /// must be possible there.
    pub fn on(self, queue: Queue) -> Self {
        self.with(|pass| pass.settings().queue = queue)
    }

    /// The pass's transfers take whole mips, and never a rectangle of one. Some transfer queues
    /// copy only in coarse blocks, and a pass that reads or updates an image runs there only if it
    /// says this.
    pub fn whole_mips(self) -> Self {
        self.with(|pass| pass.settings().whole_mips = true)
    }

    /// The pass does something that the graph can't see, so it is never culled.
    pub fn side_effects(self) -> Self {
        self.with(|pass| pass.settings().side_effects = true)
    }

    /// The pass gives persistent resources or imports their initial contents. It is culled unless
    /// some of what it writes to them is undefined, as at first and after a resize or a
    /// [reset](Frame::reset). Passes that only feed it are culled with it.
    ///
    /// What it only updates, such as a tile or a rectangle, is judged as it was at the start of the
    /// frame, so several such passes can fill one image together.
    pub fn if_undefined(mut self) -> Self {
        let pass = self.handle().id;
        self.frame.declaration.initializers.push(pass);
        self.with(|pass| pass.settings().if_undefined = true)
    }

    /// The pass builds its pipelines for whatever [`Pass::rendering`] says, so it may share a
    /// rendering scope with adaptable neighbours that have other attachments.
    pub fn adaptable(self) -> Self {
        self.with(|pass| pass.settings().adaptable = true)
    }

    /// The pass has a rendering scope to itself.
    pub fn never_merge(self) -> Self {
        self.with(|pass| pass.settings().never_merge = true)
    }

    /// Renders each layer of the attachments as one view.
    pub fn multiview(self) -> Self {
        self.with(|pass| pass.settings().multiview = true)
    }

    /// Names a pipeline that the pass needs, for
    /// [`Prepared::pipelines`](crate::Prepared::pipelines).
    pub fn pipeline(mut self, name: &str) -> Self {
        let request = (self.handle().id, self.frame.declaration.names.add(name));
        self.frame.declaration.pipelines.push(request);
        self
    }

    /// Has the frame fail with a mistake in this pass that a layer above the runtime has found,
    /// even if the pass would be culled.
    #[cold]
    pub fn reject(mut self, why: String) -> Self {
        let pass = self.handle().id;
        self.frame.declaration.edit().misused(Some(pass), None, Problem::Rejected { why });
        self
    }

    /// The same builder for a shorter time, so that this one can go on afterwards.
    #[inline]
    pub fn reborrow(&mut self) -> PassBuilder<'_, 'a, C, E> {
        PassBuilder { frame: self.frame }
    }

    /// The pass's handle.
    #[inline]
    pub fn handle(&mut self) -> PassHandle {
        self.frame.declaration.edit().last_pass().handle()
    }

    /// A pass can be given a second callback through [`reborrow`](Self::reborrow). Whoever vouched
    /// for the first has not seen that.
    #[inline]
    fn handle_for_callback(&mut self) -> PassHandle {
        let handle = self.handle();
        if self.frame.callbacks.has_one(handle.id) {
            self.frame.declaration.pass_data.withdraw(handle.id);
        }
        handle
    }

    /// Sets what the pass records, on the thread that submits the frame.
    #[inline]
    pub fn run(
        mut self,
        callback: impl FnMut(&Pass<'_>, &mut C) -> Result<(), E> + 'a,
    ) -> PassHandle {
        let handle = self.handle_for_callback();
        self.frame.callbacks.add(handle.id, callback);
        handle
    }

    /// As [`run`](Self::run), with a callback that may consume what it holds, such as a draw list.
    /// Recording the pass again is an error, unless it is [given another](Frame::set_callback).
    #[inline]
    pub fn run_once(
        mut self,
        callback: impl FnOnce(&Pass<'_>, &mut C) -> Result<(), E> + Send + 'a,
    ) -> PassHandle
    where
        E: From<Error>,
    {
        let (handle, mut callback) = (self.handle_for_callback(), Some(callback));
        self.frame.callbacks.add_sendable(handle.id, move |pass, context| match callback.take() {
            Some(callback) => callback(pass, context),
            None => {
                let why = "its `run_once` callback has been used up; declare the frame anew, or \
                           give the pass another with `set_callback`";
                Err(pass.reject(why.into()).into())
            }
        });
        handle
    }

    /// Sets what the pass records, on any thread if the frame is recorded
    /// [in parallel](crate::Prepared::in_parallel).
    #[inline]
    pub fn run_anywhere(
        mut self,
        callback: impl Fn(&Pass<'_>, &C) -> Result<(), E> + Send + Sync + 'a,
    ) -> PassHandle {
        let handle = self.handle_for_callback();
        self.frame.callbacks.add_shared(handle.id, callback);
        handle
    }
}
