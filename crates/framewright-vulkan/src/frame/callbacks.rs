//! Pass callbacks in an arena that outlives them, so that declaring them allocates nothing.

use std::marker::PhantomData;
use std::ptr::NonNull;

use bumpalo::Bump;
use framewright_core::PassId;

use crate::Pass;

type Exclusive<C, E> = unsafe fn(NonNull<()>, &Pass<'_>, &mut C) -> Result<(), E>;
type Shared<C, E> = unsafe fn(NonNull<()>, &Pass<'_>, &C) -> Result<(), E>;

struct Slot {
    closure: NonNull<()>,
    /// An `Exclusive` or a `Shared`, for the context and error types of the `Callbacks` that made it.
    call: *const (),
    drop: Option<unsafe fn(NonNull<()>)>,
    shared: bool,
}

/// The memory of a [`Callbacks`] that is gone. It holds no closures.
#[derive(Default)]
pub(crate) struct Arena {
    bump: Bump,
    slots: Vec<Option<Slot>>,
}

// SAFETY: outside a `Callbacks`, which is not `Send`, an arena has no slots.
unsafe impl Send for Arena {}

type Closure<'a, C, E> = dyn FnMut(&mut C) -> E + 'a;

pub(crate) struct Callbacks<'a, C, E> {
    arena: Arena,
    any_to_drop: bool,
    owns: PhantomData<Box<Closure<'a, C, E>>>,
}

impl<'a, C, E> Callbacks<'a, C, E> {
    pub fn new(arena: Arena) -> Self {
        Self { arena, any_to_drop: false, owns: PhantomData }
    }

    #[inline]
    pub fn set<F: FnMut(&Pass<'_>, &mut C) -> Result<(), E> + 'a>(&mut self, pass: PassId, closure: F) {
        // SAFETY: it is only called with this slot's closure, an `F`, under an exclusive borrow.
        let call: Exclusive<C, E> = |closure, pass, context| unsafe { closure.cast::<F>().as_mut() }(pass, context);
        self.store(pass, closure, call as *const (), false);
    }

    #[inline]
    pub fn set_shared<F: Fn(&Pass<'_>, &C) -> Result<(), E> + Sync + 'a>(&mut self, pass: PassId, closure: F) {
        // SAFETY: it is only called with this slot's closure, an `F`.
        let call: Shared<C, E> = |closure, pass, context| unsafe { closure.cast::<F>().as_ref() }(pass, context);
        self.store(pass, closure, call as *const (), true);
    }

    #[inline]
    fn store<F>(&mut self, pass: PassId, closure: F, call: *const (), shared: bool) {
        // SAFETY: it is called once, with this slot's closure, when the slot has been taken out.
        let drop: unsafe fn(NonNull<()>) = |closure| unsafe { closure.cast::<F>().drop_in_place() };
        let closure = NonNull::from(self.arena.bump.alloc(closure)).cast();
        let slot = Some(Slot { closure, call, drop: std::mem::needs_drop::<F>().then_some(drop), shared });
        self.any_to_drop |= std::mem::needs_drop::<F>();
        if self.arena.slots.len() == pass.index() {
            return self.arena.slots.push(slot);
        }
        self.arena.slots.resize_with(self.arena.slots.len().max(pass.index() + 1), || None);
        std::mem::replace(&mut self.arena.slots[pass.index()], slot).into_iter().for_each(Slot::destroy);
    }

    #[inline]
    fn slot(&self, pass: PassId) -> Option<&Slot> {
        self.arena.slots.get(pass.index())?.as_ref()
    }

    /// Whether the pass must be recorded on the calling thread.
    pub fn is_exclusive(&self, pass: PassId) -> bool {
        self.slot(pass).is_some_and(|slot| !slot.shared)
    }

    #[inline]
    pub fn call(&mut self, pass: &Pass<'_>, context: &mut C) -> Result<(), E> {
        match self.slot(pass.id()) {
            // SAFETY: `set` made this slot from such a function, and `self` is borrowed exclusively.
            Some(slot) if !slot.shared => unsafe {
                std::mem::transmute::<*const (), Exclusive<C, E>>(slot.call)(slot.closure, pass, context)
            },
            _ => self.shared().call(pass, context),
        }
    }

    pub fn shared(&self) -> SharedCallbacks<'_, 'a, C, E> {
        SharedCallbacks(self)
    }

    /// Drops the closures, and hands over the memory.
    pub fn take_arena(&mut self) -> Arena {
        if std::mem::take(&mut self.any_to_drop) {
            self.arena.slots.drain(..).flatten().for_each(Slot::destroy);
        }
        self.arena.slots.clear();
        self.arena.bump.reset();
        std::mem::take(&mut self.arena)
    }
}

impl Slot {
    fn destroy(self) {
        if let Some(drop) = self.drop {
            // SAFETY: the slot owns its closure, and is consumed.
            unsafe { drop(self.closure) };
        }
    }
}

/// Those of the callbacks that any thread may call.
pub(crate) struct SharedCallbacks<'s, 'a, C, E>(&'s Callbacks<'a, C, E>);

// SAFETY: it reads the slots, and reaches only closures that `set_shared` required to be `Sync`.
unsafe impl<C, E> Sync for SharedCallbacks<'_, '_, C, E> {}

impl<C, E> SharedCallbacks<'_, '_, C, E> {
    #[inline]
    pub fn call(&self, pass: &Pass<'_>, context: &C) -> Result<(), E> {
        match self.0.slot(pass.id()).filter(|slot| slot.shared) {
            // SAFETY: `set_shared` made this slot from such a function.
            Some(slot) => unsafe {
                std::mem::transmute::<*const (), Shared<C, E>>(slot.call)(slot.closure, pass, context)
            },
            None => Ok(()),
        }
    }
}
