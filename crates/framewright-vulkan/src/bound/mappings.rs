//! Where an execution's uploads lie for the host, and who is filling them.

use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering};

use framewright_core::{Contents, Graph, PassId, ResourceId};

const NO_PASS: u32 = u32::MAX;

struct Mapping {
    upload: ResourceId,
    /// It never changes, and is atomic only so that workers can share it.
    start: AtomicPtr<u8>,
    len: u64,
    /// The one pass that fills it. If two could, it would depend on timing whether they meet.
    filled_by: AtomicU32,
    is_lent: AtomicBool,
    /// Its claims, one for each job, if a split pass uses it.
    claims: Range<usize>,
}

/// The range around all that one share of a split pass has filled of an upload. It only grows, so
/// whether two of them meet does not depend on timing.
struct Claim {
    start: AtomicU64,
    end: AtomicU64,
    is_lent: AtomicBool,
}

impl Default for Claim {
    fn default() -> Self {
        Self { start: u64::MAX.into(), end: 0.into(), is_lent: false.into() }
    }
}

/// Adds bytes to one of the claims, and says whether that still lies apart from the others.
fn extend_claim(claims: &[Claim], share: usize, bytes: &Range<u64>) -> bool {
    if bytes.is_empty() {
        return true;
    }
    // Each share writes before it reads. In one total order, the later of two sees the earlier.
    let order = Ordering::SeqCst;
    let start = claims[share].start.fetch_min(bytes.start, order).min(bytes.start);
    let end = claims[share].end.fetch_max(bytes.end, order).max(bytes.end);
    claims.iter().enumerate().all(|(other, claim)| {
        other == share || claim.end.load(order) <= start || end <= claim.start.load(order)
    })
}

#[derive(Default)]
pub(crate) struct Mappings {
    /// In the order of their uploads.
    list: Vec<Mapping>,
    claims: Vec<Claim>,
}

impl Mappings {
    pub fn clear(&mut self) {
        self.list.clear();
        self.claims.clear();
    }

    /// # Safety
    /// `len` bytes from `start` are mapped. Until the frame is submitted, nothing else reaches
    /// them; after that, nothing is [lent](Self::lend) before the list is cleared.
    pub(super) unsafe fn push(&mut self, upload: ResourceId, start: *mut u8, len: u64) {
        self.list.push(Mapping {
            upload,
            start: AtomicPtr::new(start),
            len,
            filled_by: AtomicU32::new(NO_PASS),
            is_lent: AtomicBool::new(false),
            claims: 0..0,
        });
    }

    fn position(&self, upload: ResourceId) -> Option<usize> {
        self.list.binary_search_by_key(&upload, |mapping| mapping.upload).ok()
    }

    /// Readies the uploads of split passes for so many shares to fill at once.
    pub fn share_among(&mut self, graph: &Graph, jobs: usize) {
        for (pass, declared) in graph.pass_ids().zip(graph.passes()) {
            if declared.contents != Contents::Split {
                continue;
            }
            for used in &graph.uses()[graph.uses_of(pass)] {
                if let Some(position) = self.position(used.resource)
                    && self.list[position].claims.len() < jobs
                {
                    let first = self.claims.len();
                    self.claims.resize_with(first + jobs, Claim::default);
                    self.list[position].claims = first..first + jobs;
                }
            }
        }
    }

    /// Some bytes of an upload, or why they are not to be had. `share` is that of a pass which is
    /// recorded as several.
    pub fn lend(
        &self,
        upload: ResourceId,
        bytes: Range<u64>,
        pass: Option<PassId>,
        share: Option<usize>,
    ) -> Result<UploadBytes<'_>, &'static str> {
        let Some(position) = self.position(upload) else {
            return Err("only an upload can be filled; declare it with `blank_upload`");
        };
        let mapping = &self.list[position];
        assert!(bytes.start <= bytes.end && bytes.end <= mapping.len, "the lookup checks bounds");
        if let Some(PassId(own)) = pass {
            let order = Ordering::Relaxed;
            let claimed = mapping.filled_by.compare_exchange(NO_PASS, own, order, order);
            if claimed.is_err_and(|first| first != own) {
                return Err("another pass fills it too; give each an upload of its own");
            }
        }
        let mut is_lent = &mapping.is_lent;
        if let Some(share) = share {
            let claims = &self.claims[mapping.claims.clone()];
            if !extend_claim(claims, share, &bytes) {
                return Err("another share of the pass fills bytes among these; give each share \
                            one range of its own");
            }
            is_lent = &claims[share].is_lent;
        }
        if is_lent.swap(true, Ordering::Acquire) {
            return Err("it is being filled already; drop those bytes first");
        }
        // SAFETY: the range lies within the mapping. One pass fills that, its shares keep apart,
        // and the flag lets each hold one range at a time.
        let bytes = unsafe {
            let start = mapping.start.load(Ordering::Relaxed).add(bytes.start as usize);
            std::slice::from_raw_parts_mut(start, (bytes.end - bytes.start) as usize)
        };
        Ok(UploadBytes { bytes, is_lent })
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
