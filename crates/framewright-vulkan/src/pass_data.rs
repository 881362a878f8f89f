//! The keys and the data of a frame's passes, by which [reuse](crate::reuse) tells that a pass
//! would record what it did before.

use std::any::Any;
use std::hash::Hasher;
use std::mem::MaybeUninit;
use std::sync::Arc;

use bytemuck::NoUninit;
use framewright_core::{Graph, Handle, PassId};

/// Something that a frame keeps alive for a pass.
pub type Held = Arc<dyn Any + Send + Sync>;

/// A place in each of the lists of [`PassData`].
#[derive(Clone, Copy)]
struct Offsets {
    key: usize,
    data: usize,
    held: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    /// Its items end where those of the next entry start.
    start: Offsets,
    /// Its draws, dispatches and transfers; `None` unless someone has vouched for the pass.
    work: Option<u32>,
}

/// Only the pass that was declared last is written to, so each pass's items lie side by side.
#[derive(Default)]
pub(crate) struct PassData {
    /// By pass, up to the last that has any.
    entries: Vec<Entry>,
    keys: Vec<u8>,
    data: Vec<u8>,
    held: Vec<Held>,
    /// The work of all passes that have been vouched for.
    total_work: u64,
}

impl PassData {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.keys.clear();
        self.data.clear();
        self.held.clear();
        self.total_work = 0;
    }

    /// For a frame that is dropped, and whose memory is cleared only later.
    #[inline]
    pub fn drop_held(&mut self) {
        self.held.clear();
    }

    pub fn bytes(&self) -> usize {
        self.keys.len() + self.data.len()
    }

    #[inline]
    pub fn total_work(&self) -> u64 {
        self.total_work
    }

    #[inline]
    fn end(&self) -> Offsets {
        Offsets { key: self.keys.len(), data: self.data.len(), held: self.held.len() }
    }

    /// Gives the pass that was declared last an entry.
    #[inline]
    fn open(&mut self, last: PassId) {
        if self.entries.len() <= last.index() {
            self.add_entries(last);
        }
    }

    /// Out of line, since a pass needs this once and its writers are inlined many times.
    #[inline(never)]
    fn add_entries(&mut self, last: PassId) {
        while self.entries.len() <= last.index() {
            self.entries.push(Entry { start: self.end(), work: None });
        }
    }

    /// Appends to the key of the pass that was declared last.
    #[inline]
    pub fn key_writer(&mut self, last: PassId) -> impl Hasher {
        self.open(last);
        KeyWriter(&mut self.keys)
    }

    /// Says that the pass that was declared last records just what its key and its data say.
    #[inline]
    pub fn vouch(&mut self, last: PassId, work: u32) {
        self.open(last);
        let before = self.entries[last.index()].work.replace(work);
        self.total_work = self.total_work - u64::from(before.unwrap_or(0)) + u64::from(work);
    }

    /// Takes that back, for a pass that is given another callback.
    pub fn withdraw(&mut self, pass: PassId) {
        let work = self.entries.get_mut(pass.index()).and_then(|entry| entry.work.take());
        self.total_work -= u64::from(work.unwrap_or(0));
    }

    #[inline]
    pub fn work_of(&self, pass: PassId) -> Option<u32> {
        self.entries.get(pass.index())?.work
    }

    #[inline]
    fn bounds_of(&self, pass: PassId) -> [Offsets; 2] {
        let start_of = |index: usize| self.entries.get(index).map_or(self.end(), |it| it.start);
        [start_of(pass.index()), start_of(pass.index() + 1)]
    }

    #[inline]
    pub fn key_and_data_of(&self, pass: PassId) -> [&[u8]; 2] {
        let [start, end] = self.bounds_of(pass);
        [&self.keys[start.key..end.key], &self.data[start.data..end.data]]
    }

    #[inline]
    pub fn reader<'d>(&'d self, graph: &'d Graph, pass: PassId) -> DataReader<'d> {
        let [start, end] = self.bounds_of(pass);
        let (rest, held) = (&self.data[start.data..end.data], &self.held[start.held..end.held]);
        DataReader { graph, rest, held }
    }

    #[inline]
    pub fn writer<'d>(&'d mut self, graph: &'d Graph, last: PassId) -> DataWriter<'d> {
        self.open(last);
        DataWriter { graph, all: self, pass: last }
    }
}

/// Keeps all that a `Hash` feeds it, so that keys are compared in full and can't collide.
struct KeyWriter<'k>(&'k mut Vec<u8>);

impl Hasher for KeyWriter<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Nothing is hashed.
    fn finish(&self) -> u64 {
        0
    }
}

/// Appends to the [data](crate::PassBuilder::data) of a pass.
pub struct DataWriter<'d> {
    graph: &'d Graph,
    all: &'d mut PassData,
    pass: PassId,
}

impl DataWriter<'_> {
    /// Appends bytes.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.all.data.extend_from_slice(bytes);
    }

    /// Appends the values and handles that `fill` gives, in one go.
    #[inline(always)]
    pub fn fields(&mut self, fill: impl FnOnce(&mut Fields<'_>)) {
        let data = &mut self.all.data;
        data.reserve(Fields::MOST_BYTES);
        let start = data.len();
        let room = &mut data.spare_capacity_mut()[..Fields::MOST_BYTES];
        let mut fields = Fields { graph: self.graph, room };
        fill(&mut fields);
        let written = Fields::MOST_BYTES - fields.room.len();
        // SAFETY: room is taken off the front only as it is filled.
        unsafe { data.set_len(start + written) };
    }

    /// Keeps something alive until the frame is dropped. It is not compared, so the bytes must
    /// tell it from whatever else could be in its place.
    #[inline]
    pub fn hold(&mut self, held: Held) {
        self.all.held.push(held);
    }

    /// All that the pass has so far.
    #[inline]
    pub fn written(&self) -> DataReader<'_> {
        self.all.reader(self.graph, self.pass)
    }

    /// Lets the runtime use the pass's commands again while its data stays the same. `work` counts
    /// its draws, dispatches and transfers, for
    /// [`Settings::reuse_threshold`](crate::Settings::reuse_threshold).
    ///
    /// # Safety
    /// As for [`PassBuilder::keyed`](crate::PassBuilder::keyed), with the data and any key together
    /// as the key.
    #[inline]
    pub unsafe fn vouch(&mut self, work: u32) {
        self.all.vouch(self.pass, work);
    }
}

/// Takes the fields of one record for a [`DataWriter`].
///
/// # Panics
/// Writing more than [`Fields::MOST_BYTES`] does.
pub struct Fields<'f> {
    graph: &'f Graph,
    room: &'f mut [MaybeUninit<u8>],
}

impl Fields<'_> {
    /// The most bytes in a record. A handle takes `size_of::<Handle>()`.
    pub const MOST_BYTES: usize = 128;

    /// Appends a value.
    #[inline(always)]
    pub fn value<T: NoUninit>(&mut self, value: T) {
        let place = self.room.split_off_mut(..size_of::<T>()).expect("the record is too large");
        // SAFETY: the place has the size of a `T`, which initializes all of it.
        unsafe { place.as_mut_ptr().cast::<T>().write_unaligned(value) };
    }

    /// Appends a handle, in a form that is the same in each frame that declares it alike.
    #[inline(always)]
    pub fn handle(&mut self, handle: impl Into<Handle>) {
        let mut handle = handle.into();
        self.graph.toggle_frame(&mut handle);
        self.value(handle);
    }
}

/// Reads the [data](crate::PassBuilder::data) of a pass, in the order in which it was written.
///
/// # Panics
/// Reading past the end does.
#[derive(Clone, Copy)]
pub struct DataReader<'d> {
    graph: &'d Graph,
    rest: &'d [u8],
    held: &'d [Held],
}

impl<'d> DataReader<'d> {
    /// How many bytes are left.
    #[inline]
    pub fn len(&self) -> usize {
        self.rest.len()
    }

    /// Whether all the bytes have been read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The next bytes.
    #[inline]
    pub fn bytes(&mut self, count: usize) -> &'d [u8] {
        let (bytes, rest) = self.rest.split_at(count);
        self.rest = rest;
        bytes
    }

    /// The next value.
    ///
    /// # Safety
    /// A `T` was [written](Fields::value) here.
    #[inline]
    pub unsafe fn value<T: NoUninit>(&mut self) -> T {
        // SAFETY: the bytes are those of a `T`, which is `Copy`.
        unsafe { self.bytes(size_of::<T>()).as_ptr().cast::<T>().read_unaligned() }
    }

    /// The next handle: an [`Image`](crate::Image), a [`Buffer`](crate::Buffer) or a [`Handle`].
    ///
    /// # Safety
    /// An `H` was [written](Fields::handle) here.
    #[inline]
    pub unsafe fn handle<H: AsMut<Handle> + NoUninit>(&mut self) -> H {
        // SAFETY: by the contract; all three have the bytes of a `Handle`.
        let mut handle: H = unsafe { self.value() };
        self.graph.toggle_frame(handle.as_mut());
        handle
    }

    /// All that the pass [holds](DataWriter::hold).
    #[inline]
    pub fn held(&self) -> &'d [Held] {
        self.held
    }
}
