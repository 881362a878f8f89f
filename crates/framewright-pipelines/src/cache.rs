//! A short list that only grows, and that any thread can search without a lock.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) struct Cache<T> {
    first: Link<T>,
    /// Held while an item is made, so that two threads don't both make it.
    adding: Mutex<()>,
}

struct Link<T>(OnceLock<Box<(T, Link<T>)>>);

/// No lock here guards anything that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { first: Link(OnceLock::new()), adding: Mutex::new(()) }
    }
}

impl<T> Cache<T> {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.first.0.get(), |node| node.1.0.get()).map(|node| &node.0)
    }

    #[inline]
    pub fn find_or_add<E>(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        match self.iter().find(|item| is_wanted(item)) {
            Some(found) => Ok(found),
            None => self.add(is_wanted, make),
        }
    }

    #[cold]
    fn add<E>(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<&T, E> {
        let _adding = lock(&self.adding);
        let mut link = &self.first;
        while let Some(node) = link.0.get() {
            if is_wanted(&node.0) {
                return Ok(&node.0);
            }
            link = &node.1;
        }
        let item = make()?;
        Ok(&link.0.get_or_init(|| Box::new((item, Link(OnceLock::new())))).0)
    }
}
