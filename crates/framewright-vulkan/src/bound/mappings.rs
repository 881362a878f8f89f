//! Where an execution's uploads lie for the host, and who is filling them.

use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use framewright_core::{PassId, ResourceId};

const NO_PASS: u32 = u32::MAX;

struct Mapping {
    upload: ResourceId,
    /// It never changes, and is atomic only so that workers can share it.
    start: AtomicPtr<u8>,
    len: u64,
    /// The one pass that fills it. If two could, it would depend on timing whether they meet.
    filled_by: AtomicU32,
    is_lent: AtomicBool,
}

/// In the order of their uploads.
#[derive(Default)]
pub(crate) struct Mappings(Vec<Mapping>);

impl Mappings {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// # Safety
    /// `len` bytes from `start` are mapped. Until the frame is submitted, nothing else reaches
    /// them; after that, nothing is [lent](Self::lend) before the list is cleared.
    pub(super) unsafe fn push(&mut self, upload: ResourceId, start: *mut u8, len: u64) {
        self.0.push(Mapping {
            upload,
            start: AtomicPtr::new(start),
            len,
            filled_by: AtomicU32::new(NO_PASS),
            is_lent: AtomicBool::new(false),
        });
    }

    /// Some bytes of an upload, or why they are not to be had.
    pub fn lend(
        &self,
        upload: ResourceId,
        bytes: Range<u64>,
        pass: Option<PassId>,
    ) -> Result<UploadBytes<'_>, &'static str> {
        let Ok(position) = self.0.binary_search_by_key(&upload, |mapping| mapping.upload) else {
            return Err("only an upload can be filled; declare it with `blank_upload`");
        };
        let mapping = &self.0[position];
        assert!(bytes.start <= bytes.end && bytes.end <= mapping.len, "the lookup checks bounds");
        if let Some(PassId(own)) = pass {
            let order = Ordering::Relaxed;
            let claimed = mapping.filled_by.compare_exchange(NO_PASS, own, order, order);
            if claimed.is_err_and(|first| first != own) {
                return Err("another pass fills it too; give each an upload of its own");
            }
        }
        if mapping.is_lent.swap(true, Ordering::Acquire) {
            return Err("it is being filled already; drop those bytes first");
        }
        // SAFETY: the range lies within the mapping, which the flag has made this caller's alone.
        let bytes = unsafe {
            let start = mapping.start.load(Ordering::Relaxed).add(bytes.start as usize);
            std::slice::from_raw_parts_mut(start, (bytes.end - bytes.start) as usize)
        };
        Ok(UploadBytes { bytes, is_lent: &mapping.is_lent })
    }
}

/// An upload's bytes in the very memory that the GPU reads, from
/// [`Prepared::fill`](crate::Prepared::fill) or [`Pass::fill`](crate::Pass::fill). Reading that
/// memory may be very slow.
#[derive(Debug)]
pub struct UploadBytes<'u> {
    bytes: &'u mut [u8],
    is_lent: &'u AtomicBool,
}

impl Deref for UploadBytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes
    }
}

impl DerefMut for UploadBytes<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.bytes
    }
}

impl Drop for UploadBytes<'_> {
    fn drop(&mut self) {
        self.is_lent.store(false, Ordering::Release);
    }
}
