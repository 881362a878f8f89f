//! Numbers that tell things apart, across runtimes too.

use std::sync::atomic::{AtomicU64, Ordering};

/// A number that no other call returns. It is never 0.
pub(crate) fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
