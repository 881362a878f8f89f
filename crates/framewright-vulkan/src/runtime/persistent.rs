//! Resources that outlive a frame: making, taking, reading and releasing them.

use ash::vk;
use framewright_core::{Buffer, Handle, Image};

use super::Runtime;
use crate::declaration::Declaration;
use crate::desc::{BufferDesc, ImageDesc};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::history::{History, HistoryDesc};
use crate::memory::{Described, Exposure, Key, Persistent, PersistentBuffer, PersistentImage};

impl Runtime {
    /// Makes an image that lasts across frames. `desc` must give all its usage. It gets memory when
    /// a frame first uses it, and starts undefined.
    pub fn create_image(&mut self, desc: ImageDesc) -> PersistentImage {
        PersistentImage(self.resources.persistents.add(desc, None), Described(desc))
    }

    /// Makes a buffer that lasts across frames, likewise.
    pub fn create_buffer(&mut self, desc: BufferDesc) -> PersistentBuffer {
        PersistentBuffer(self.resources.persistents.add(ImageDesc::of(desc.0), None), desc.0.size)
    }

    /// Makes images or buffers for the current frame and those before it, likewise.
    pub fn create_history<H>(&mut self, desc: impl Into<HistoryDesc<H>>) -> History<H> {
        History::new(&desc.into(), |member| self.resources.persistents.add(member, None))
    }

    /// Gives up a persistent resource. It is destroyed or reused once the GPU is done with it.
    pub fn release(&mut self, resource: impl Into<Persistent>) {
        for &key in resource.into().0.keys() {
            self.resources.release(key);
        }
    }

    /// Takes ownership of a transient that `frame` exported. Exports that are not taken before the
    /// next frame is prepared are released.
    ///
    /// # Errors
    /// If it is not an export of the last frame, or has been taken.
    pub fn take_image<C, E>(
        &mut self,
        frame: &Frame<'_, C, E>,
        image: Image,
    ) -> Result<PersistentImage> {
        let key = self.take(&frame.declaration, image.into())?;
        Ok(PersistentImage(key, Described(self.resources.persistents.get(key)?.desc)))
    }

    /// Takes ownership of an exported buffer or a [readback](Frame::readback), likewise.
    ///
    /// # Errors
    /// As for [`Runtime::take_image`].
    pub fn take_buffer<C, E>(
        &mut self,
        frame: &Frame<'_, C, E>,
        buffer: Buffer,
    ) -> Result<PersistentBuffer> {
        let key = self.take(&frame.declaration, buffer.into())?;
        Ok(PersistentBuffer(key, self.resources.persistents.get(key)?.desc.resource.size))
    }

    fn take(&mut self, declaration: &Declaration, handle: Handle) -> Result<Key> {
        let id = declaration.graph.resource_of(&handle);
        let exports = &declaration.outcome.exports;
        let position = id.and_then(|id| exports.binary_search_by_key(&id, |export| export.0).ok());
        let taken = position
            .map(|position| exports[position].1)
            .filter(|&key| self.resources.persistents.claim(key));
        taken.ok_or(Error::Misuse(
            "an export can be taken once, after its frame and before the next is prepared",
        ))
    }

    /// A persistent image's handle, for the engine's own commands on the graphics queue. They must
    /// leave it in the state in which the last frame did, and be submitted before the second frame
    /// after its release or resize. Gives `None` until a frame that uses it has been prepared.
    pub fn image_handle(&self, image: PersistentImage) -> Option<vk::Image> {
        self.expose(image.0).map(vk::Handle::from_raw)
    }

    /// A persistent buffer's handle, likewise.
    pub fn buffer_handle(&self, buffer: PersistentBuffer) -> Option<vk::Buffer> {
        self.expose(buffer.0).map(vk::Handle::from_raw)
    }

    fn expose(&self, key: Key) -> Option<u64> {
        let entry = self.resources.persistents.get(key).ok()?;
        entry.exposure.set(Exposure::Exposed);
        Some(self.resources.objects[entry.object.or(entry.incoming)?].raw)
    }

    /// A readback's bytes, or `None` while the GPU is not done with it. It never blocks. Bytes
    /// that no pass wrote are zero.
    ///
    /// # Errors
    /// If the buffer is not a readback, its frame was abandoned, or all that writes it was
    /// skipped.
    pub fn read(&mut self, readback: PersistentBuffer) -> Result<Option<&[u8]>> {
        self.executions.catch_up()?;
        let entry = self.resources.persistents.get(readback.0)?;
        let object = entry.object.and_then(|id| self.resources.objects.get_mut(id));
        let object = object.filter(|object| object.resource.traits.host_visible);
        let object = object.ok_or(Error::Misuse("only a readback buffer can be read"))?;
        if !entry.tracked.states().iter().any(|(_, state)| state.valid || entry.is_blank) {
            return Err(Error::Misuse(
                "nothing wrote the readback: its frame was abandoned, or its pass was skipped",
            ));
        }
        if object.last_used > self.executions.completed.all {
            return Ok(None);
        }
        Ok(Some(object.mapped()?))
    }
}
