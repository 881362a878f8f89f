//! Pushing a large item without a detour over the stack.

/// A list that can grow.
pub(crate) trait PushMade<T> {
    /// Pushes what `make` gives. A plain push would hold each field on the stack, in case the list
    /// has to grow.
    fn push_made(&mut self, make: impl FnOnce() -> T);
}

macro_rules! push_made_for {
    ($($list:ty),*) => {$(
        impl<T> PushMade<T> for $list {
            #[inline(always)]
            fn push_made(&mut self, make: impl FnOnce() -> T) {
                #[cold]
                #[inline(never)]
                fn grow<T>(list: &mut $list) {
                    list.reserve(1);
                }
                if self.len() == self.capacity() {
                    grow(self);
                }
                // This tells the optimizer that the push can't call anything.
                assert!(self.len() != self.capacity());
                self.push(make());
            }
        }
    )*};
}

push_made_for!(Vec<T>, bumpalo::collections::Vec<'_, T>);
