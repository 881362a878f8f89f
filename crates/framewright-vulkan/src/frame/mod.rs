//! Declaring a frame.

mod builder;
mod callbacks;
mod descriptions;
mod keys;
mod modules;
mod open_scopes;
mod persistent;
mod ready_made;
mod recycler;
mod resources;
mod sending;
mod short_copies;
mod snapshot;
mod uploads;

use std::mem::ManuallyDrop;
use std::sync::mpsc::SyncSender;

use framewright_core::*;

pub use builder::PassBuilder;
pub(crate) use callbacks::Callbacks;
pub(crate) use recycler::Recycler;
pub use sending::SendFrame;
pub use snapshot::Snapshot;

use crate::declaration::Declaration;
use crate::error::Error;
use crate::record::Pass;

/// Resources and passes, to [submit](crate::Runtime::submit) once and declare anew, or to keep and
/// submit many times.
///
/// Callbacks may borrow for `'a`, share one `&mut C`, and fail with `E`. Declaring never fails:
/// mistakes are reported when the frame is prepared.
pub struct Frame<'a, C = (), E = Error> {
    pub(crate) declaration: ManuallyDrop<Box<Declaration>>,
    pub(crate) callbacks: Callbacks<'a, C, E>,
    recycler: SyncSender<recycler::Memory>,
}

impl<C, E> Drop for Frame<'_, C, E> {
    fn drop(&mut self) {
        // SAFETY: the field is not touched again.
        let mut declaration = unsafe { ManuallyDrop::take(&mut self.declaration) };
        declaration.blackboard.clear();
        declaration.pass_data.drop_held();
        // If the runtime has enough spare ones, or is gone, the memory is freed.
        let _ = self.recycler.try_send((declaration, self.callbacks.take_arena()));
    }
}

impl<'a, C, E> Frame<'a, C, E> {
    pub(crate) fn new(recycler: &Recycler) -> Self {
        let ((declaration, arena), recycler) = recycler.lend();
        Self {
            declaration: ManuallyDrop::new(declaration),
            callbacks: Callbacks::new(arena),
            recycler,
        }
    }

    /// Declares a pass that draws. The runtime begins and ends rendering around its callback.
    #[inline]
    pub fn raster(&mut self, name: &str) -> PassBuilder<'_, 'a, C, E> {
        PassBuilder::new(self, name, PassKind::Raster)
    }

    /// Declares a pass that dispatches, or builds acceleration structures.
    #[inline]
    pub fn compute(&mut self, name: &str) -> PassBuilder<'_, 'a, C, E> {
        PassBuilder::new(self, name, PassKind::Compute)
    }

    /// Declares a pass that traces rays with a ray-tracing pipeline.
    pub fn ray_tracing(&mut self, name: &str) -> PassBuilder<'_, 'a, C, E> {
        PassBuilder::new(self, name, PassKind::RayTracing)
    }

    /// Declares a pass that copies, blits, clears or fills.
    #[inline]
    pub fn transfer(&mut self, name: &str) -> PassBuilder<'_, 'a, C, E> {
        PassBuilder::new(self, name, PassKind::Transfer)
    }

    /// Declares a pass that records barriers or render passes of its own; see
    /// [`PassBuilder::raw_between`].
    pub fn foreign(&mut self, name: &str) -> PassBuilder<'_, 'a, C, E> {
        PassBuilder::new(self, name, PassKind::Foreign)
    }

    /// Sets or replaces the callback of a pass. Any [key](PassBuilder::keyed) that it had is void.
    pub fn set_callback(
        &mut self,
        pass: PassHandle,
        callback: impl FnMut(&Pass<'_>, &mut C) -> Result<(), E> + 'a,
    ) {
        if let Some(id) = self.declaration.graph.own_pass(pass) {
            self.callbacks.set(id, callback);
            self.declaration.pass_data.withdraw(id);
            self.declaration.has_replaced_callbacks = true;
        }
    }

    /// Says which of the engine's display frames this graph is part of. Graphs that follow one
    /// another with the same number, up to 256 of them, count as one frame: for
    /// [`frames_in_flight`](crate::Settings::frames_in_flight), and for the [age](Pass::age) of
    /// histories. Recording uses the number up, and a graph with none is a frame by itself.
    pub fn set_display_frame(&mut self, number: u64) {
        self.declaration.display_frame = Some(number);
    }

    /// Makes all that `first` does complete and visible before `then` starts, if both run. This is
    /// for dependencies that no declared resource shows, and costs a full barrier.
    pub fn order(&mut self, first: PassHandle, then: PassHandle) {
        self.declaration.edit().order(first, then);
        self.note_override();
    }

    /// Pins a handle to the contents that the passes declared so far leave. Using it after those
    /// are overwritten is an error, where a plain handle would see the new ones.
    pub fn pin<H: AsMut<Handle>>(&self, handle: H) -> H {
        self.declaration.graph.pin(handle)
    }

    /// Declares a render area, for passes to render [`within`](PassBuilder::within).
    pub fn area(&mut self, rect: impl Into<Rect>, outside: Outside) -> AreaHandle {
        self.declaration.edit().area(rect.into(), outside)
    }

    /// Moves or resizes a render area. The plan and its objects stay the same.
    pub fn set_area(&mut self, area: AreaHandle, rect: impl Into<Rect>) {
        self.declaration.graph.set_area(area, rect.into());
    }

    /// Changes the value to which a raster pass clears the attachment `image`. The plan stays the
    /// same.
    pub fn set_clear_value(
        &mut self,
        pass: PassHandle,
        image: Image,
        value: impl Into<ClearValue>,
    ) {
        self.declaration.graph.set_clear_value(pass, image, value.into());
    }

    /// What has been declared: with [`Frame::plan`], what dumps, reports and captures are made
    /// from.
    pub fn graph(&self) -> &Graph {
        &self.declaration.graph
    }

    /// The plan with which the frame was last prepared, unless it has changed since.
    pub fn plan(&self) -> Option<&Plan> {
        self.declaration.graph.plan()
    }

    /// The states in which the frame's last recording leaves the parts of an import or an export.
    pub fn final_states(&self, handle: impl Into<Handle>) -> impl Iterator<Item = (&Part, State)> {
        let (id, missing) =
            (self.graph().resource_of(&handle.into()), self.declaration.outcome.missing);
        self.plan().zip(id).into_iter().flat_map(move |(plan, id)| plan.states_left(id, missing))
    }
}
