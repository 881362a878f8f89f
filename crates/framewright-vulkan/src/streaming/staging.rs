//! Moving the bytes of requests into the ring.

use ash::vk::{self, Handle};
use framewright_core::{BufferUsage, Life, PerQueue, Resource, Traits};

use super::ring::Ring;
use super::{Copy, Route, Streams};
use crate::allocator::MemorySource;
use crate::error::{Error, Result};
use crate::idle::Tick;
use crate::memory::{ObjectId, Objects};
use crate::planner::Planner;
use crate::ticket::Serial;

const NAME: &str = "Framewright staging ring";

/// What a flush needs of the runtime.
pub(crate) struct Stage<'s> {
    pub objects: &'s mut Objects,
    pub planner: &'s mut Planner,
    pub source: &'s mut dyn MemorySource,
    pub ring_bytes: u64,
    /// This frame and all before it are complete.
    pub completed_frame: Serial,
    /// Where frames may have work that is not complete.
    pub busy_queues: PerQueue<bool>,
}

/// The ring, with its buffer.
pub(super) struct Staging {
    pub object: ObjectId,
    pub buffer: vk::Buffer,
    pub ring: Ring,
    /// The size that the settings asked for. It is larger where one row needed that.
    asked_bytes: u64,
    pub last_used: Tick,
}

impl Streams {
    /// Stages requests in their order, up to the first that has to wait.
    pub(super) fn stage_requests(&mut self, stage: &mut Stage<'_>) -> Result<()> {
        while let Some(request) = self.requests.front() {
            let left = request.len - request.staged_bytes;
            if left == 0 || self.residents.get(request.key).is_err() {
                self.waiting_bytes -= left;
                self.requests.pop_front();
                continue;
            }
            // Frames that are abandoned give their numbers back.
            let frame = request.after.frame.min(stage.objects.now.previous());
            let may_start =
                frame <= stage.completed_frame && request.after.ordered_request <= self.ready();
            let least = request.cursor.smallest_piece();
            if !(may_start
                && self.provide_ring(stage, least)?
                && self.stage_piece(stage.objects)?)
            {
                break;
            }
        }
        Ok(())
    }

    /// Sees to a ring of the size that is asked for, and of at least `least` bytes. Says whether
    /// there is one, as another can be replaced only once it is empty.
    fn provide_ring(&mut self, stage: &mut Stage<'_>, least: u64) -> Result<bool> {
        if let Some(old) = &self.staging {
            if old.asked_bytes == stage.ring_bytes && old.ring.size() >= least {
                return Ok(true);
            }
            if !old.ring.is_empty() {
                return Ok(false);
            }
            stage.objects.retire_idle(old.object);
            self.staging = None;
        }
        let resource = Resource {
            buffer_usage: BufferUsage::TRANSFER_SRC,
            life: Life::Tracked,
            traits: Traits { host_visible: true, concurrent: true, ..Traits::default() },
            ..Resource::buffer(stage.ring_bytes.max(least))
        };
        let too_large = |why: String| {
            Error::Unsupported(format!("`Settings::staging_bytes` is too large a ring: {why}"))
        };
        resource.check().map_err(|problem| too_large(problem.to_string()))?;
        let mut needs = stage.planner.needs(&resource)?.map_err(too_large)?;
        needs.memory_types = self.outside_device(needs.memory_types);
        let object = stage.objects.create_alone(stage.source, NAME, &resource, needs)?;
        stage.objects.rename(object, NAME);
        self.staging = Some(Staging {
            object,
            buffer: vk::Buffer::from_raw(stage.objects[object].raw),
            ring: Ring::new(resource.size, self.flushes.freed),
            asked_bytes: stage.ring_bytes,
            last_used: stage.objects.tick,
        });
        Ok(true)
    }

    /// Those of the memory types that are the host's, if any are. Device memory that the host can
    /// reach is scarce, and slower for it to fill.
    fn outside_device(&self, memory_types: u32) -> u32 {
        let mut hosts = memory_types;
        for (index, kind) in self.gpu.memory.memory_types_as_slice().iter().enumerate() {
            if kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL) {
                hosts &= !(1 << index);
            }
        }
        if hosts == 0 { memory_types } else { hosts }
    }

    /// Stages the next piece of the first request, and says whether there was room.
    fn stage_piece(&mut self, objects: &mut Objects) -> Result<bool> {
        let (Some(request), Some(staging)) = (self.requests.front_mut(), &mut self.staging) else {
            return Ok(false);
        };
        let (cursor, ring) = (&mut request.cursor, &mut staging.ring);
        let is_first = request.staged_bytes == 0;
        let mut least = cursor.smallest_piece();
        if is_first && request.route == Route::Ordered && request.len <= ring.size() {
            // In one flush, so that no frame sees half of the update.
            least = request.len;
        }
        let alignment = cursor.alignment(request.route);
        let Some(room) = ring.room(alignment, least) else { return Ok(false) };
        let entry = self.residents.get_mut(request.key)?;
        let mapped = objects[staging.object].mapped()?;

        let (flush, offset) = (self.flushes.next_number(), room.start);
        // Ordered copies follow those of earlier flushes anyway.
        let may_meet = request.route == Route::Background || entry.last_flush == flush;
        let follows_earlier =
            cursor.is_within_subresource() || is_first && request.may_overwrite && may_meet;
        let (piece, len) = cursor.cut(room);
        let bytes = &(*request.bytes).as_ref()[request.staged_bytes as usize..][..len as usize];
        mapped[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        ring.take(offset..offset + len);
        request.staged_bytes += len;
        self.waiting_bytes -= len;
        staging.last_used = objects.tick;

        let target = objects[entry.object].raw;
        if entry.last_flush == 0 && entry.resource.is_image() {
            self.staged.add_new_image(vk::Image::from_raw(target), &entry.resource);
            entry.last_background_flush = flush;
        }
        entry.last_flush = flush;
        let copy = Copy { target, piece, follows_earlier };
        match request.route {
            Route::Background => {
                entry.last_background_flush = flush;
                self.staged.background.push(copy);
            }
            Route::Ordered => {
                self.staged.awaited_flush =
                    self.staged.awaited_flush.max(entry.last_background_flush);
                self.staged.ordered.push(copy);
            }
        }
        Ok(true)
    }
}
