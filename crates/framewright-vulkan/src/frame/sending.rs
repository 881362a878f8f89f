//! Moving a frame between threads.

use framewright_core::Problem;

use super::Frame;
use crate::error::{Error, Result};

/// A frame on its way to another thread, from [`Frame::into_send`].
pub struct SendFrame<'a, C = (), E = Error>(Frame<'a, C, E>);

// SAFETY: only its callbacks keep a frame from being `Send`, and each of these is. It holds no `C`
// and no `E`, and nothing can be added to it while it is in here.
unsafe impl<C, E> Send for SendFrame<'_, C, E> {}

impl<'a, C, E> SendFrame<'a, C, E> {
    /// The frame, to go on declaring or to submit.
    pub fn into_frame(self) -> Frame<'a, C, E> {
        self.0
    }
}

impl<'a, C, E> Frame<'a, C, E> {
    /// Wraps the frame so that it can go to another thread: an empty one to be declared there, or a
    /// declared one to be submitted there.
    ///
    /// # Errors
    /// If a callback was given with [`run`](super::PassBuilder::run) or
    /// [`set_callback`](Frame::set_callback), which do not ask that it is `Send`.
    pub fn into_send(self) -> Result<SendFrame<'a, C, E>> {
        fn assert_send(_: &impl Send) {}
        assert_send(&self.declaration);
        assert_send(&self.recycler);

        let Some(pass) = self.callbacks.first_tied_to_its_thread() else {
            return Ok(SendFrame(self));
        };
        let why = "its callback need not be `Send`, so the frame can't leave this thread; finish \
                   the pass with `run_once` or `run_anywhere`";
        Err(self.graph().error(Some(pass), None, None, Problem::BadState { why }).into())
    }
}
