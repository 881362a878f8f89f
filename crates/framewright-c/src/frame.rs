//! A frame that C is declaring: its life, its memory, and its groups, viewports and areas.

use std::alloc::Layout;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use bumpalo::Bump;
use framewright_vulkan::{AreaHandle, Outside, Rect, ToVulkan, Viewport};

use crate::arguments::{Text, output, required};
use crate::descs::extent_of;
use crate::opaque::opaque;
use crate::result::{FW_ERROR_MISUSE, Failure, FwResult, Result, catch, guard};
use crate::runtime::FwRuntime;
use crate::table::{Named, Table};
use crate::vulkan::*;

/// Resources and passes, to submit once and declare anew, or to keep and submit many times. It may
/// be declared on any thread.
///
/// If a call that declares something fails, submitting the frame fails in the same way, so checking
/// `fw_submit` is enough. Most mistakes are found only then.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwFrame {
    id: u64,
}

/// A part of one frame with a reference extent of its own.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwViewport {
    tag: u64,
    opaque: MaybeUninit<[u64; 3]>,
}
opaque!(FwViewport holds Viewport, "viewport", b"viewport");

/// A rectangle of one frame, to render or to copy within.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwArea {
    tag: u64,
    opaque: MaybeUninit<[u64; 1]>,
}
opaque!(FwArea holds AreaHandle, "area", b"areaarea");

impl FwArea {
    #[inline]
    pub(crate) fn unless_null(&self) -> Result<Option<AreaHandle>> {
        if self.tag == 0 { Ok(None) } else { self.get().map(Some) }
    }
}

/// What becomes of the texels outside an area.
pub type FwOutside = u32;
/// They keep their contents, as in an atlas.
pub const FW_OUTSIDE_KEPT: FwOutside = 0;
/// Nothing reads them, as with dynamic resolution.
pub const FW_OUTSIDE_DEAD: FwOutside = 1;

/// Declares more of a frame.
pub type FwDeclare = Option<extern "C" fn(frame: FwFrame, user: *mut c_void)>;

/// cbindgen:ignore
pub(crate) type Frame = framewright_vulkan::Frame<'static, (), Failure>;

/// It goes from frame to frame with its arena, so that a new frame allocates nothing.
struct OpenFrame {
    /// In the arena. Within a group, it is the reference that the group has lent.
    frame: NonNull<Frame>,
    arena: Bump,
    /// The first declaration that failed here, and so never reached the frame.
    mistake: Option<Failure>,
    open_groups: u32,
}

impl Named for OpenFrame {
    const NOUN: &str = "frame";
}

static FRAMES: Table<OpenFrame> = Table::new();

impl OpenFrame {
    #[inline]
    fn frame(&mut self) -> &mut Frame {
        // SAFETY: the frame is alive until it is retired, and only reached through this.
        unsafe { self.frame.as_mut() }
    }

    fn require_no_group(&self) -> Result<()> {
        if self.open_groups != 0 {
            let why = "a frame can't be submitted or destroyed within its own group or viewport";
            return Err(Failure::new(FW_ERROR_MISUSE, why));
        }
        Ok(())
    }

    #[cold]
    fn note(&mut self, failure: &Failure) {
        self.mistake.get_or_insert_with(|| failure.clone());
    }
}

impl FwFrame {
    /// For looking at the frame. A failure is not kept.
    #[inline(always)]
    pub(crate) fn with<T>(self, body: impl FnOnce(&mut Frame) -> Result<T>) -> Result<T> {
        FRAMES.with(self.id, |open| body(open.frame()))
    }

    /// For running the frame, unless declaring it has failed.
    #[inline(always)]
    pub(crate) fn finished<T>(self, body: impl FnOnce(&mut Frame) -> Result<T>) -> Result<T> {
        FRAMES.with(self.id, |open| {
            open.require_no_group()?;
            match &open.mistake {
                Some(mistake) => Err(mistake.clone()),
                None => body(open.frame()),
            }
        })
    }

    #[inline(always)]
    fn noting<T>(self, body: impl FnOnce(&mut OpenFrame) -> Result<T>) -> Result<T> {
        FRAMES.with(self.id, |open| catch(|| body(open)).inspect_err(|failure| open.note(failure)))
    }

    /// Runs the body of a C function that declares something, and keeps its failure.
    #[inline(always)]
    pub(crate) fn declare(self, body: impl FnOnce(&mut Frame) -> Result<()>) -> FwResult {
        guard(|| self.noting(|open| body(open.frame())))
    }

    /// Likewise, for a function that has one output.
    #[inline(always)]
    pub(crate) fn give<T: Default>(
        self,
        out: Option<&mut T>,
        body: impl FnOnce(&mut Frame) -> Result<T>,
    ) -> FwResult {
        let out = output(out);
        self.declare(|frame| {
            let out = out?;
            *out = body(frame)?;
            Ok(())
        })
    }

    /// Rust opens a group for the length of a closure, to which it lends the frame. `enter` does
    /// that, and C's calls meanwhile go to the frame as it was lent.
    fn within<A>(
        self,
        argument: Result<A>,
        enter: impl FnOnce(&mut Frame, A, &dyn Fn(&mut Frame) -> Result<()>) -> Result<()>,
        declare: FwDeclare,
        user: *mut c_void,
    ) -> Result<()> {
        let (mut outer, depth, argument, declare) = self.noting(|open| {
            Ok((open.frame, open.open_groups, argument?, required(declare, "declare")?))
        })?;
        let point_to = |frame: NonNull<Frame>, open_groups: u32| {
            FRAMES.with(self.id, |open| {
                (open.frame, open.open_groups) = (frame, open_groups);
                Ok(())
            })
        };
        // SAFETY: no call has the frame, and it can't be destroyed until the group is closed.
        enter(unsafe { outer.as_mut() }, argument, &|inner| {
            point_to(inner.into(), depth + 1)?;
            declare(self, user);
            point_to(outer, depth)
        })
    }
}

/// Starts a frame, in the memory of an earlier one. There may be 1,024 at once.
#[unsafe(no_mangle)]
pub extern "C" fn fw_create_frame(runtime: FwRuntime, frame: Option<&mut FwFrame>) -> FwResult {
    runtime.give(frame, |engine| {
        let id = FRAMES.add(|spare| {
            let mut open = spare.unwrap_or_else(|| {
                let frame = NonNull::dangling();
                Box::new(OpenFrame { frame, arena: Bump::new(), mistake: None, open_groups: 0 })
            });
            open.frame = open.arena.alloc(engine.runtime.frame()).into();
            Ok(open)
        })?;
        Ok(FwFrame { id })
    })
}

/// Ends a frame, which may still be on the GPU, and releases its callbacks.
#[unsafe(no_mangle)]
pub extern "C" fn fw_destroy_frame(frame: FwFrame) -> FwResult {
    guard(|| {
        FRAMES.with(frame.id, |open| {
            open.require_no_group()?;
            // SAFETY: the frame is alive, and is retired next. Its callbacks may lie in the arena,
            // so it goes first.
            unsafe { open.frame.drop_in_place() };
            open.arena.reset();
            open.mistake = None;
            Ok(())
        })?;
        FRAMES.retire(frame.id)
    })
}

/// Gives uninitialized host memory that lives as long as the frame, for its callbacks' data. It is
/// recycled, so an unchanged frame allocates nothing.
#[unsafe(no_mangle)]
pub extern "C" fn fw_allocate(
    frame: FwFrame,
    size: usize,
    alignment: usize,
    memory: Option<&mut *mut c_void>,
) -> FwResult {
    let memory = output(memory);
    guard(|| {
        frame.noting(|open| {
            let layout = Layout::from_size_align(size, alignment).ok();
            let Some(bytes) = layout.and_then(|layout| open.arena.try_alloc_layout(layout).ok())
            else {
                let why = format!("{size} bytes with an alignment of {alignment} can't be had");
                return Err(Failure::argument(why));
            };
            *memory? = bytes.as_ptr().cast();
            Ok(())
        })
    })
}

/// Sets the extent that relative sizes refer to: the viewport's, or outside all viewports the
/// frame's.
#[unsafe(no_mangle)]
pub extern "C" fn fw_set_reference_extent(frame: FwFrame, extent: VkExtent2D) -> FwResult {
    frame.declare(|frame| {
        frame.set_reference_extent(extent_of(extent));
        Ok(())
    })
}

/// Graphs that follow one another with the same number count as one frame, for `frames_in_flight`
/// and for the age of histories.
#[unsafe(no_mangle)]
pub extern "C" fn fw_set_display_frame(frame: FwFrame, number: u64) -> FwResult {
    frame.declare(|frame| {
        frame.set_display_frame(number);
        Ok(())
    })
}

/// Calls `declare` within a group, which scopes names: `ssao` in `right` is `right/ssao`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_in_group(
    frame: FwFrame,
    name: Text,
    declare: FwDeclare,
    user: *mut c_void,
) -> FwResult {
    guard(|| {
        frame.within(name.get("name"), |frame, name, body| frame.group(name, body), declare, user)
    })
}

/// Declares a viewport, such as one camera's, to enter any number of times.
#[unsafe(no_mangle)]
pub extern "C" fn fw_add_viewport(
    frame: FwFrame,
    name: Text,
    reference_extent: VkExtent2D,
    viewport: Option<&mut FwViewport>,
) -> FwResult {
    frame.give(viewport, |frame| {
        Ok(FwViewport::new(frame.viewport(name.get("name")?, extent_of(reference_extent))))
    })
}

/// Calls `declare` within a group that has the viewport's name and reference extent.
#[unsafe(no_mangle)]
pub extern "C" fn fw_in_viewport(
    frame: FwFrame,
    viewport: FwViewport,
    declare: FwDeclare,
    user: *mut c_void,
) -> FwResult {
    guard(|| {
        frame.within(viewport.get(), |frame, it, body| frame.in_viewport(it, body), declare, user)
    })
}

fn rect_of(rect: VkRect2D) -> Result<Rect> {
    if rect.offset.x < 0 || rect.offset.y < 0 {
        return Err(Failure::argument("an area's offset can't be negative"));
    }
    Ok(Rect::from_vk(rect))
}

/// Declares an area. Its rectangle is no part of the plan, so it can change in every frame.
#[unsafe(no_mangle)]
pub extern "C" fn fw_add_area(
    frame: FwFrame,
    rect: VkRect2D,
    outside: FwOutside,
    area: Option<&mut FwArea>,
) -> FwResult {
    frame.give(area, |frame| {
        let outside = match outside {
            FW_OUTSIDE_KEPT => Outside::Kept,
            FW_OUTSIDE_DEAD => Outside::Dead,
            _ => return Err(Failure::unknown("FwOutside", outside)),
        };
        Ok(FwArea::new(frame.area(rect_of(rect)?, outside)))
    })
}

/// Moves or resizes an area, in a frame that is kept.
#[unsafe(no_mangle)]
pub extern "C" fn fw_set_area(frame: FwFrame, area: FwArea, rect: VkRect2D) -> FwResult {
    frame.declare(|frame| {
        frame.set_area(area.get()?, rect_of(rect)?);
        Ok(())
    })
}
