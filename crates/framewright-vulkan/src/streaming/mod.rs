//! Resident resources, which passes read without declaring them, and the copies that fill them.
//!
//! Frames know nothing of these resources, so no barrier of a frame can protect them. Instead they
//! are shared by all queue families and never leave the `GENERAL` layout, and each request takes
//! one of two [routes](Route). Requests are staged in their order, through one ring, and each
//! [flush](flushes) submits what has been staged. Nothing here is part of a frame, so a frame that
//! fails or is abandoned has nothing to undo.

mod commands;
mod cursor;
mod flushes;
mod handles;
mod residents;
mod ring;
mod staging;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use commands::{Commands, Copy};
use cursor::{Cursor, Granularity};
use flushes::Flushes;
pub use handles::{Resident, ResidentBuffer, ResidentImage, StreamTicket};
pub(crate) use residents::{LAYOUT, Residents, check_description};
pub(crate) use staging::Stage;
use staging::Staging;

use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::idle::{Tick, is_oversized};
use crate::memory::{ObjectId, Objects, SlabKey};
use crate::ticket::Serial;

pub(crate) type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

/// How a request's copies keep clear of the passes that read its resource.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// No frame reads the part, so the copies run on the transfer queue and nothing waits for them.
    /// The host sees them complete before any frame that reads the part is submitted, and
    /// submitting makes them visible.
    Background,
    /// Frames may be reading the part, so the copies run on the graphics queue, behind all earlier
    /// work and before all later work.
    Ordered,
}

/// What must be complete before discarded contents are overwritten in the background.
#[derive(Clone, Copy, Default)]
struct LastUsers {
    frame: Serial,
    ordered_request: u64,
}

/// Bytes on their way to a resident resource.
struct Request {
    /// Requests count from 1.
    number: u64,
    key: SlabKey,
    bytes: Bytes,
    len: u64,
    staged_bytes: u64,
    cursor: Cursor,
    route: Route,
    after: LastUsers,
    /// An earlier request on its route may have written to the same part.
    may_overwrite: bool,
}

pub(crate) struct Streams {
    gpu: Arc<Gpu>,
    pub residents: Residents,
    granularity: Granularity,
    /// Those that are not wholly staged, oldest first.
    requests: VecDeque<Request>,
    last_request: u64,
    /// The bytes of those that are yet to be staged.
    pub waiting_bytes: u64,
    pub ordered_updates: u64,
    /// Made when it is first needed, and given up when it has been idle.
    staging: Option<Staging>,
    /// What the next flush will run.
    staged: Commands,
    flushes: Flushes,
    /// Objects that are released, each with the flush that must be complete first.
    released: Vec<(u64, ObjectId)>,
}

impl Streams {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            residents: Residents::default(),
            granularity: Granularity::of_transfer_queue(&gpu),
            requests: VecDeque::new(),
            last_request: 0,
            waiting_bytes: 0,
            ordered_updates: 0,
            staging: None,
            staged: Commands::default(),
            flushes: Flushes::default(),
            released: Vec::new(),
            gpu,
        }
    }

    /// Queues a request, and gives its number.
    pub fn request(&mut self, target: Resident, bytes: Bytes, ring_bytes: u64) -> Result<u64> {
        let entry = self.residents.get_mut(target.key)?;
        let part = entry.part(target)?;
        let mut cursor =
            Cursor::new(&entry.resource, &part, target.region).map_err(|why| entry.error(why))?;
        let (len, needed) = ((*bytes).as_ref().len() as u64, cursor.bytes());
        if len != needed {
            return Err(entry.error(format!(
                "it was given {len} bytes for {part}, which takes {needed}; pack the bytes \
                 tightly, or narrow the handle"
            )));
        }
        if len == 0 {
            // Its ticket still stands for all that were given before it.
            return Ok(self.last_request);
        }
        self.last_request += 1;
        let is_background = !entry.holds_any_of(&part) && cursor.fit(self.granularity, ring_bytes);
        entry.note_written(&part);
        let mut request = Request {
            number: self.last_request,
            key: target.key,
            bytes,
            len,
            staged_bytes: 0,
            cursor,
            route: Route::Background,
            after: LastUsers::default(),
            may_overwrite: true,
        };
        if is_background {
            request.after = entry.users_of_discarded;
            request.may_overwrite = std::mem::take(&mut entry.has_new_discards);
        } else {
            request.route = Route::Ordered;
            entry.last_ordered_request = request.number;
            self.ordered_updates += 1;
        }
        self.waiting_bytes += len;
        self.requests.push_back(request);
        Ok(self.last_request)
    }

    /// Gives up a resource. Its requests are dropped when their turn comes.
    pub fn release(&mut self, resident: Resident, objects: &mut Objects) {
        let Some(entry) = self.residents.remove(resident.key) else { return };
        if entry.last_flush <= self.flushes.completed {
            objects.retire(entry.object);
        } else {
            self.released.push((entry.last_flush, entry.object));
        }
    }

    /// This request and all before it are complete.
    pub fn ready(&self) -> u64 {
        self.flushes.ready
    }

    pub fn is_idle(&self) -> bool {
        self.ready() == self.last_request
    }

    /// Whether a resource that is released still waits for its copies.
    pub fn holds_released(&self) -> bool {
        !self.released.is_empty()
    }

    pub fn staging_bytes(&self) -> u64 {
        self.staging.as_ref().map_or(0, |staging| staging.ring.size())
    }

    /// Submits what is left of a flush whose submitting failed. No frame may come between its
    /// batches.
    #[inline]
    pub fn send_rest(&mut self) -> Result<()> {
        self.flushes.send(&self.gpu)
    }

    /// Finds out which flushes are complete, and frees what they held.
    pub fn poll(&mut self, objects: &mut Objects) -> Result<()> {
        let before = self.flushes.completed;
        let polled = self.flushes.poll(&self.gpu);
        let completed = self.flushes.completed;
        if completed > before {
            if let Some(staging) = &mut self.staging {
                staging.ring.free_up_to(self.flushes.freed);
            }
            for (_, object) in self.released.extract_if(.., |(flush, _)| *flush <= completed) {
                objects.retire(object);
            }
        }
        polled
    }

    /// Stages all that there is room for, and submits it. The last flush must be wholly sent.
    pub fn flush(&mut self, stage: &mut Stage<'_>) -> Result<()> {
        if !self.flushes.has_room() {
            return Ok(());
        }
        self.stage_requests(stage)?;
        let through = self.requests.front().map_or(self.last_request, |next| next.number - 1);
        match &self.staging {
            Some(staging) if !self.staged.is_empty() => {
                let reach = flushes::Reach { request: through, ring: staging.ring.head() };
                let source = staging.buffer;
                self.flushes.add(&self.gpu, &self.staged, source, reach, stage.busy_queues)?;
                self.staged.clear();
                self.send_rest()
            }
            _ => {
                self.flushes.extend_last(through);
                Ok(())
            }
        }
    }

    /// Waits for the oldest flush, and says whether that was within `timeout`; `None` if there is
    /// no flush to wait for.
    pub fn wait_for_oldest(&self, timeout: Duration) -> Option<Result<bool>> {
        self.flushes.wait_for_oldest(&self.gpu, timeout)
    }

    /// The frame that must be complete before the next request is staged.
    pub fn awaited_frame(&self) -> Serial {
        self.requests.front().map_or(Serial::START, |next| next.after.frame)
    }

    /// Gives up the ring if nothing has been staged since `cutoff`, and the room of long lists.
    pub fn evict_before(&mut self, objects: &mut Objects, cutoff: Tick) {
        // The next flush or frame runs into the same error, and reports it.
        let _: Result<(), Error> = self.poll(objects);
        self.residents.trim();
        if is_oversized::<Request>(self.requests.len(), self.requests.capacity()) {
            self.requests.shrink_to_fit();
        }
        let is_idle = self.is_idle();
        if let Some(staging) = self.staging.take_if(|staging| is_idle && staging.last_used < cutoff)
        {
            objects.retire_idle(staging.object);
            self.flushes.destroy_spares(&self.gpu);
            self.staged = Commands::default();
            self.released = Vec::new();
        }
    }

    /// The queues must be idle, or the device lost. The images and buffers go with all others.
    pub fn destroy(&mut self) {
        self.flushes.destroy(&self.gpu);
        self.residents = Residents::default();
        self.requests = VecDeque::new();
        self.waiting_bytes = 0;
        self.staging = None;
    }
}
