//! Pass callbacks in an arena that outlives them, so that declaring them allocates nothing.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bumpalo::Bump;
use framewright_core::PassId;

use crate::record::Pass;

type Exclusive<'a, C, E> = dyn FnMut(&Pass<'_>, &mut C) -> Result<(), E> + 'a;
type Shared<'a, C, E> = dyn Fn(&Pass<'_>, &C) -> Result<(), E> + Send + Sync + 'a;

/// Owns a value in the arena of the [`Callbacks`] that holds it, which drops it before the arena is
/// reset.
///
/// bumpalo's `Box<'a, T>` needs `T: 'a`, which would make a frame's context outlive its callbacks.
struct InArena<T: ?Sized>(NonNull<T>);

impl<T: ?Sized> Deref for InArena<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the value is still there, and this owns it.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for InArena<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: likewise.
        unsafe { self.0.as_mut() }
    }
}

impl<T: ?Sized> Drop for InArena<T> {
    fn drop(&mut self) {
        // SAFETY: the value is still there, and nothing else points to it.
        unsafe { self.0.drop_in_place() };
    }
}

enum Slot<'a, C, E> {
    Empty,
    Exclusive(InArena<Exclusive<'a, C, E>>),
    Shared(InArena<Shared<'a, C, E>>),
    /// It took another's place. In the arena, those of a frame that is kept would pile up.
    Replacement(Box<Exclusive<'a, C, E>>),
}

/// The memory of a [`Callbacks`] that is gone. It holds no closures.
#[derive(Default)]
pub(super) struct Arena {
    bump: Bump,
    /// Each is as large as a slot.
    slots: Vec<[usize; 3]>,
    /// The bytes that the closures took.
    used: usize,
}

impl Arena {
    pub fn take_used(&mut self) -> usize {
        std::mem::take(&mut self.used)
    }
}

/// An empty list in the memory of another, whose items have the same size and alignment.
fn recycle<T, U>(mut list: Vec<T>) -> Vec<U> {
    list.clear();
    list.into_iter().filter_map(|_| None).collect()
}

pub(crate) struct Callbacks<'a, C, E> {
    /// By pass. They come first, to be dropped first.
    slots: Vec<Slot<'a, C, E>>,
    bump: Bump,
    any_to_drop: bool,
    /// The first pass that was given a closure which need not be `Send`.
    tied_to_its_thread: Option<PassId>,
}

impl<'a, C, E> Callbacks<'a, C, E> {
    pub(super) fn new(Arena { bump, slots, .. }: Arena) -> Self {
        Self { slots: recycle(slots), bump, any_to_drop: false, tied_to_its_thread: None }
    }

    /// For a pass that has no callback yet.
    #[inline]
    pub(super) fn add(
        &mut self,
        pass: PassId,
        closure: impl FnMut(&Pass<'_>, &mut C) -> Result<(), E> + 'a,
    ) {
        self.tied_to_its_thread.get_or_insert(pass);
        let closure = self.store(closure);
        self.put(pass, || Slot::Exclusive(InArena(closure)));
    }

    /// Likewise.
    #[inline]
    pub(super) fn add_sendable(
        &mut self,
        pass: PassId,
        closure: impl FnMut(&Pass<'_>, &mut C) -> Result<(), E> + Send + 'a,
    ) {
        let closure = self.store(closure);
        self.put(pass, || Slot::Exclusive(InArena(closure)));
    }

    /// Likewise.
    #[inline]
    pub(super) fn add_shared(
        &mut self,
        pass: PassId,
        closure: impl Fn(&Pass<'_>, &C) -> Result<(), E> + Send + Sync + 'a,
    ) {
        let closure = self.store(closure);
        self.put(pass, || Slot::Shared(InArena(closure)));
    }

    /// For any pass.
    pub(super) fn set(
        &mut self,
        pass: PassId,
        closure: impl FnMut(&Pass<'_>, &mut C) -> Result<(), E> + 'a,
    ) {
        if !self.has_one(pass) {
            return self.add(pass, closure);
        }
        self.any_to_drop = true;
        self.tied_to_its_thread.get_or_insert(pass);
        self.put_elsewhere(pass, Slot::Replacement(Box::new(closure)));
    }

    #[inline]
    fn store<F>(&mut self, closure: F) -> NonNull<F> {
        self.any_to_drop |= std::mem::needs_drop::<F>();
        NonNull::from(self.bump.alloc(closure))
    }

    /// Usually the slot is made right in its place.
    #[inline]
    fn put(&mut self, pass: PassId, slot: impl FnOnce() -> Slot<'a, C, E>) {
        let is_next = self.slots.len() == pass.index() && self.slots.len() != self.slots.capacity();
        if is_next { self.slots.push(slot()) } else { self.put_elsewhere(pass, slot()) }
    }

    #[inline(never)]
    fn put_elsewhere(&mut self, pass: PassId, slot: Slot<'a, C, E>) {
        self.slots.resize_with(self.slots.len().max(pass.index() + 1), || Slot::Empty);
        self.slots[pass.index()] = slot;
    }

    /// Unless there is such a pass, all the closures are `Send`.
    pub(super) fn first_tied_to_its_thread(&self) -> Option<PassId> {
        self.tied_to_its_thread
    }

    #[inline]
    pub fn has_one(&self, pass: PassId) -> bool {
        !matches!(self.slots.get(pass.index()), None | Some(Slot::Empty))
    }

    /// Whether the pass must be recorded on the calling thread.
    pub fn is_exclusive(&self, pass: PassId) -> bool {
        matches!(self.slots.get(pass.index()), Some(Slot::Exclusive(_) | Slot::Replacement(_)))
    }

    #[inline]
    pub fn call(&mut self, pass: &Pass<'_>, context: &mut C) -> Result<(), E> {
        match self.slots.get_mut(pass.id().index()) {
            Some(Slot::Exclusive(closure)) => closure(pass, context),
            _ => self.call_other(pass, context),
        }
    }

    #[inline(never)]
    fn call_other(&mut self, pass: &Pass<'_>, context: &mut C) -> Result<(), E> {
        match self.slots.get_mut(pass.id().index()) {
            Some(Slot::Replacement(closure)) => closure(pass, context),
            _ => self.shared().call(pass, context),
        }
    }

    pub fn shared(&self) -> SharedCallbacks<'_, 'a, C, E> {
        SharedCallbacks(&self.slots)
    }

    /// Drops the closures, and hands over the memory.
    pub(super) fn take_arena(&mut self) -> Arena {
        if !self.any_to_drop {
            // SAFETY: no slots are left to be valid, and dropping these would do nothing.
            unsafe { self.slots.set_len(0) };
        }
        let slots = recycle(std::mem::take(&mut self.slots));
        let used = self.bump.allocated_bytes() - self.bump.chunk_capacity();
        self.bump.reset();
        Arena { bump: std::mem::take(&mut self.bump), slots, used }
    }
}

/// Those of the callbacks that any thread may call.
pub(crate) struct SharedCallbacks<'s, 'a, C, E>(&'s [Slot<'a, C, E>]);

// SAFETY: it reads the slots, and reaches only closures that are `Sync`.
unsafe impl<C, E> Sync for SharedCallbacks<'_, '_, C, E> {}

impl<C, E> SharedCallbacks<'_, '_, C, E> {
    #[inline]
    pub fn call(&self, pass: &Pass<'_>, context: &C) -> Result<(), E> {
        match self.0.get(pass.id().index()) {
            Some(Slot::Shared(closure)) => closure(pass, context),
            _ => Ok(()),
        }
    }
}
