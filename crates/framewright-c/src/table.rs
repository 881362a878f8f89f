//! The values that C owns and names by number, so that a stale number is an error and not a
//! dangling pointer.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use crate::result::{FW_ERROR_HANDLE, FW_ERROR_MISUSE, Failure, Result};

const SLOTS: usize = 1024;
const FREE: u64 = 0;

/// A number that no other call returns. It is never 0.
pub(crate) fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// Any thread may add and remove values. By the header's rules, one at a time uses each of them.
pub(crate) struct Table<T> {
    slots: [Slot<T>; SLOTS],
}

struct Slot<T> {
    id: AtomicU64,
    /// A box, or null while a call has it. A free slot may hold one for the next value to reuse.
    value: AtomicPtr<T>,
}

/// What messages call a value.
pub(crate) trait Named {
    const NOUN: &str;
}

/// Gives a value back to its slot, even after a panic.
struct Loan<'t, T> {
    slot: &'t Slot<T>,
    value: *mut T,
}

impl<T> Drop for Loan<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.slot.value.store(self.value, Release);
    }
}

impl<T: Named> Table<T> {
    pub const fn new() -> Self {
        let slots =
            [const { Slot { id: AtomicU64::new(FREE), value: AtomicPtr::new(null_mut()) } }; SLOTS];
        Self { slots }
    }

    /// Adds what `make` gives, and gives its number. `make` is handed the box that
    /// [`Table::retire`] left in the slot, and is not called if the table is full.
    pub fn add(&self, make: impl FnOnce(Option<Box<T>>) -> Result<Box<T>>) -> Result<u64> {
        let first_id = unique() * SLOTS as u64;
        for (slot, id) in self.slots.iter().zip(first_id..) {
            if slot.id.load(Relaxed) != FREE
                || slot.id.compare_exchange(FREE, id, AcqRel, Relaxed).is_err()
            {
                continue;
            }
            let spare = slot.value.load(Relaxed);
            slot.value.store(null_mut(), Relaxed);
            // SAFETY: it is a box, and the slot is now this call's alone.
            let spare = (!spare.is_null()).then(|| unsafe { Box::from_raw(spare) });
            let value = make(spare).inspect_err(|_| slot.id.store(FREE, Release))?;
            slot.value.store(Box::into_raw(value), Release);
            return Ok(id);
        }
        let why = format!("there are {SLOTS} {}s already; destroy some", T::NOUN);
        Err(Failure::new(FW_ERROR_MISUSE, why))
    }

    #[inline]
    fn lend(&self, id: u64) -> Result<Loan<'_, T>> {
        let slot = &self.slots[id as usize % SLOTS];
        if id == FREE || slot.id.load(Acquire) != id {
            return Err(Self::missing(id));
        }
        // A swap would also catch every race between threads, but costs as much as declaring a use.
        let value = slot.value.load(Acquire);
        if value.is_null() {
            return Err(Self::busy());
        }
        slot.value.store(null_mut(), Relaxed);
        Ok(Loan { slot, value })
    }

    /// Runs `body` on a value. Until it returns, other calls for that value fail.
    #[inline(always)]
    pub fn with<R>(&self, id: u64, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let loan = self.lend(id)?;
        // SAFETY: it is a box, which nothing else can reach during the loan.
        body(unsafe { &mut *loan.value })
    }

    pub fn remove(&self, id: u64) -> Result<Box<T>> {
        let mut loan = self.lend(id)?;
        let (slot, value) = (loan.slot, std::mem::replace(&mut loan.value, null_mut()));
        drop(loan);
        slot.id.store(FREE, Release);
        // SAFETY: it is a box, which the slot no longer holds.
        Ok(unsafe { Box::from_raw(value) })
    }

    /// Frees a value's number, and leaves the value for [`Table::add`] to reuse.
    pub fn retire(&self, id: u64) -> Result<()> {
        let slot = self.lend(id)?.slot;
        slot.id.store(FREE, Release);
        Ok(())
    }

    #[cold]
    fn missing(id: u64) -> Failure {
        let why = if id == FREE { "is null" } else { "has been destroyed" };
        Failure::new(FW_ERROR_HANDLE, format_args!("the {} {why}", T::NOUN))
    }

    #[cold]
    fn busy() -> Failure {
        let why = "is in use by a call that has not returned; don't use it from a callback or from \
                   two threads";
        Failure::new(FW_ERROR_MISUSE, format_args!("the {} {why}", T::NOUN))
    }
}
