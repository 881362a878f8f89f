//! Resident resources: making, filling, viewing and releasing them.

use std::time::{Duration, Instant};

use ash::vk::{self, Handle as _};
use framewright_core::{BufferUsage, ImageUsage, Life, Part, PerQueue, Resource, ViewKind};

use super::Runtime;
use crate::allocator::{AsMemorySource, MemorySource};
use crate::config::Labels;
use crate::convert::{ToVulkan, subresource_range};
use crate::desc::{BufferDesc, ImageDesc};
use crate::error::{Error, Result};
use crate::memory::view_type;
use crate::record::{BufferSlice, ImageSlice, View};
use crate::streaming::*;

impl Runtime {
    /// Makes an image to [stream](Runtime::stream) to, which passes read without declaring it and
    /// never write. `desc` gives a fixed size, and all its usage apart from `TRANSFER_DST`.
    ///
    /// # Errors
    /// If it has depth, stencil or several samples, the device can't create it, or there is no
    /// memory.
    pub fn create_resident_image<Via>(
        &mut self,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
        name: &str,
        desc: ImageDesc,
    ) -> Result<ResidentImage> {
        if desc.is_relative() {
            let why = "it belongs to no frame, so its size can't be relative; give an extent";
            return Err(Error::Resident { name: name.into(), why: why.into() });
        }
        let part = self.create_resident(self.source(allocator)?, name, desc.resource)?;
        Ok(ResidentImage { part, view_kind: ViewKind::Plain })
    }

    /// Makes such a buffer.
    ///
    /// # Errors
    /// If the device can't create it, or there is no memory.
    pub fn create_resident_buffer<Via>(
        &mut self,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
        name: &str,
        desc: BufferDesc,
    ) -> Result<ResidentBuffer> {
        self.create_resident(self.source(allocator)?, name, desc.0).map(ResidentBuffer)
    }

    fn create_resident(
        &mut self,
        source: &mut dyn MemorySource,
        name: &str,
        mut resource: Resource,
    ) -> Result<Resident> {
        self.apply_settings()?;
        let refuse = |why| Error::Resident { name: name.into(), why };
        check_description(&self.device.gpu, &resource).map_err(refuse)?;
        resource.life = Life::Tracked;
        resource.traits.concurrent = true;
        if resource.is_image() {
            resource.image_usage |= ImageUsage::TRANSFER_DST;
        } else {
            resource.buffer_usage |= BufferUsage::TRANSFER_DST;
        }
        let needs = self.plans.planner.needs(&resource)?;
        let needs = needs.map_err(|why| refuse(format!("the device can't create it: {why}")))?;
        self.free_released(source)?;
        let object = self.resources.objects.create_alone(source, name, &resource, needs)?;
        if self.labels() != Labels::Off {
            self.resources.objects.rename(object, name);
        }
        Ok(self.streams.residents.add(name, resource, object))
    }

    /// Frees what has been released and is idle, as a level may be replaced with no frame between.
    /// It neither submits nor waits.
    pub(super) fn free_released(&mut self, source: &mut dyn MemorySource) -> Result<()> {
        let objects = &mut self.resources.objects;
        if self.streams.holds_released() {
            self.streams.poll(objects)?;
        }
        if objects.has_garbage() {
            self.executions.poll()?;
            objects.collect(source, self.executions.completed);
        }
        Ok(())
    }

    /// Hands over the bytes for a resident resource, or for a part of one. They wait until a
    /// [flush](Runtime::flush_streams) finds room for them in the staging ring, and are dropped
    /// then. Texels are tightly packed, by mip, then by layer or slice, and then by row.
    ///
    /// A part that has no contents is copied on the transfer queue, and nothing waits for that.
    /// Passes may read it once the ticket [is ready](Runtime::is_ready).
    ///
    /// If any of its bytes, or of its mips and layers, has been streamed to before and not
    /// [discarded](Runtime::discard), passes may go on reading it. It is then copied on the
    /// graphics queue, between the frames that are submitted before that flush and those after it.
    ///
    /// # Errors
    /// If the resource has been released, the part is out of bounds, or the bytes are too many or
    /// too few.
    pub fn stream(
        &mut self,
        target: impl Into<Resident>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<StreamTicket> {
        let ring_bytes = self.settings.staging_bytes;
        let request = self.streams.request(target.into(), Box::new(bytes), ring_bytes)?;
        Ok(StreamTicket { runtime: self.device.gpu.runtime, request })
    }

    /// Finds out which copies are complete, stages as many waiting bytes as the ring has room for,
    /// and submits their copies. Call it once a frame. It never blocks.
    ///
    /// # Errors
    /// If a Vulkan call fails, or there is no memory for the ring. Nothing is lost, and the next
    /// call goes on from there.
    pub fn flush_streams<Via>(
        &mut self,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
    ) -> Result<()> {
        self.flush_with(self.source(allocator)?)
    }

    fn flush_with(&mut self, source: &mut dyn MemorySource) -> Result<()> {
        self.device.live()?;
        if self.streams.is_idle() {
            return self.free_released(source);
        }
        let _span = tracing::debug_span!("framewright::flush_streams").entered();
        self.executions.catch_up()?;
        self.streams.send_rest()?;
        self.streams.poll(&mut self.resources.objects)?;
        self.resources.objects.collect(source, self.executions.completed);
        self.streams.flush(&mut Stage {
            objects: &mut self.resources.objects,
            planner: &mut self.plans.planner,
            source,
            ring_bytes: self.settings.staging_bytes,
            completed_frame: self.executions.completed.all,
            busy_queues: PerQueue::from_fn(|queue| self.executions.is_busy(queue)),
        })
    }

    /// Whether the last flush found these bytes in place, with all that were handed over before
    /// them. If so, any pass on any queue may read them, in frames that are submitted from now on.
    ///
    /// # Errors
    /// If the ticket is another runtime's.
    pub fn is_ready(&self, ticket: StreamTicket) -> Result<bool> {
        if ticket.runtime != self.device.gpu.runtime {
            return Err(Error::Misuse(
                "the ticket is from another runtime; give it to the one that took its bytes",
            ));
        }
        Ok(ticket.request <= self.streams.ready())
    }

    /// Flushes and waits until a ticket is ready, and says whether that was within `timeout`.
    ///
    /// # Errors
    /// As for [`Runtime::flush_streams`]. Bytes for a part that was discarded may have to wait for
    /// a frame, and then also as for [`Runtime::wait`].
    pub fn wait_until_ready<Via>(
        &mut self,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
        ticket: StreamTicket,
        timeout: Duration,
    ) -> Result<bool> {
        let (source, began) = (self.source(allocator)?, Instant::now());
        while !self.is_ready(ticket)? {
            self.flush_with(source)?;
            let left = timeout.saturating_sub(began.elapsed());
            if self.is_ready(ticket)? || left.is_zero() {
                break;
            }
            let in_time = match self.streams.wait_for_oldest(left) {
                Some(waited) => waited?,
                None => {
                    let frame = self.streams.awaited_frame();
                    self.executions.wait(frame, left)?
                }
            };
            if !in_time {
                break;
            }
        }
        self.is_ready(ticket)
    }

    /// Says that no frame recorded from now on reads this part, until new bytes for it are ready.
    /// Those then go through the transfer queue, once the frames recorded so far are complete. Call
    /// it when a range of a pool is freed.
    ///
    /// # Errors
    /// If the resource has been released, or the part is out of bounds or is a region.
    pub fn discard(&mut self, part: impl Into<Resident>) -> Result<()> {
        let handle = part.into();
        let entry = self.streams.residents.get_mut(handle.key)?;
        entry.discard(&entry.part_without_region(handle)?, self.resources.objects.now.previous());
        Ok(())
    }

    /// Gives up all of a resident resource, which no frame recorded from now on may read. It is
    /// destroyed once its copies and the frames recorded so far are complete, by the next frame,
    /// flush or new resident resource. Bytes that still wait are never copied, and their tickets
    /// become ready in their turn.
    pub fn release_resident(&mut self, resource: impl Into<Resident>) {
        self.streams.release(resource.into(), &mut self.resources.objects);
    }

    /// A view of some mips and layers, which stays the same until the image is released. All of the
    /// image is in the view's layout once its first ticket is ready, so a shader may be given a
    /// view with mips that are still to come, if it stays away from those.
    ///
    /// # Errors
    /// If the image has been released, or can't have such a view.
    pub fn resident_view(&mut self, image: ResidentImage) -> Result<View> {
        let entry = self.streams.residents.get(image.part.key)?;
        let image_view =
            self.resources.objects.view(entry.object, entry.view_key(&self.device.gpu, image)?)?;
        let range = subresource_range(&entry.part(image.part)?);
        let image_layout = LAYOUT.to_vk();
        Ok(View {
            descriptor: vk::DescriptorImageInfo { image_view, image_layout, ..Default::default() },
            kind: view_type(entry.resource.shape, image.view_kind, range.layer_count),
            format: entry.resource.format.to_vk(),
            samples: 1,
            range,
        })
    }

    /// The image under a handle, with its layout and size, for copies and for views of the engine's
    /// own. They stay the same likewise.
    ///
    /// # Errors
    /// If the image has been released, or the part is out of bounds or is a region.
    pub fn resident_image(&self, image: ResidentImage) -> Result<ImageSlice> {
        let entry = self.streams.residents.get(image.part.key)?;
        let part = entry.part_without_region(image.part)?;
        Ok(ImageSlice::new(
            self.resources.objects[entry.object].raw,
            &entry.resource,
            &part,
            LAYOUT,
        ))
    }

    /// The buffer under a handle, with its range and address. They stay the same likewise.
    ///
    /// # Errors
    /// If the buffer has been released, or the range is out of bounds.
    pub fn resident_buffer(&self, buffer: ResidentBuffer) -> Result<BufferSlice> {
        let entry = self.streams.residents.get(buffer.0.key)?;
        let Part::Bytes(bytes) = entry.part(buffer.0)? else {
            unreachable!("a resident buffer's key is no image's");
        };
        let object = &self.resources.objects[entry.object];
        Ok(BufferSlice {
            handle: vk::Buffer::from_raw(object.raw),
            offset: bytes.start,
            size: bytes.end - bytes.start,
            address: if object.address == 0 { 0 } else { object.address + bytes.start },
        })
    }
}
