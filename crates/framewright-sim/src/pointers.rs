//! Reads and writes the memory of the caller.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;

use ash::vk::{self, TaggedStructure};

use crate::outcome::Outcome;

/// The ignored `pAllocator` parameter.
pub type Allocator = *const c_void;

/// A required input. Only the C interface makes one; a null one ends the call with a violation.
#[repr(transparent)]
pub struct In<'a, T>(Option<&'a T>);

impl<T> Deref for In<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.expect("a required pointer is null")
    }
}

/// A required output, which may be uninitialized. Only the C interface makes one.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) -> Outcome {
        ensure!(!self.0.is_null(), InvalidParameter, "an output pointer is null");
        // SAFETY: Vulkan requires an output pointer to be valid for a write.
        unsafe { self.0.write(value) };
        Ok(())
    }
}

/// # Safety
/// `pointer` must be null or valid.
pub unsafe fn one<'a, T>(pointer: *const T) -> Outcome<&'a T> {
    // SAFETY: promised by the caller.
    Ok(unsafe { pointer.as_ref() }
        .ok_or_else(|| violation!(InvalidParameter, "a required pointer is null"))?)
}

/// # Safety
/// `pointer` must be null or valid for `count` items.
pub unsafe fn slice<'a, T>(pointer: *const T, count: impl TryInto<usize>) -> &'a [T] {
    let count = count.try_into().unwrap_or(0);
    if count == 0 {
        return &[];
    }
    assert!(!pointer.is_null(), "an array with items is null");
    // SAFETY: promised by the caller.
    unsafe { std::slice::from_raw_parts(pointer, count) }
}

/// # Safety
/// `pointer` must be null or a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: promised by the caller.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// # Safety
/// `next` must be a valid `pNext` chain.
unsafe fn find<T: TaggedStructure>(next: *const c_void) -> *const T {
    let mut next = next.cast::<vk::BaseInStructure>();
    // SAFETY: every link of a chain starts like a `BaseInStructure`.
    while let Some(link) = unsafe { next.as_ref() }.filter(|link| link.s_type != T::STRUCTURE_TYPE)
    {
        next = link.p_next;
    }
    next.cast()
}

/// # Safety
/// `next` must be a valid `pNext` chain.
pub unsafe fn find_in<'a, T: TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: the structure type identifies the link as a `T`.
    unsafe { find::<T>(next).as_ref() }
}

/// # Safety
/// `next` must be a valid and writable `pNext` chain.
pub unsafe fn find_out<'a, T: TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    // SAFETY: the structure type identifies the link as a `T`.
    unsafe { find::<T>(next).cast_mut().as_mut() }
}

/// The type of each link of a chain. None may occur twice.
///
/// # Safety
/// `next` must be a valid `pNext` chain.
pub unsafe fn structure_types(next: *const c_void) -> Outcome<Vec<vk::StructureType>> {
    let mut types = Vec::new();
    let mut next = next.cast::<vk::BaseInStructure>();
    // SAFETY: every link of a chain starts like a `BaseInStructure`.
    while let Some(link) = unsafe { next.as_ref() } {
        ensure!(
            !types.contains(&link.s_type),
            InvalidParameter,
            "{:?} is chained twice",
            link.s_type
        );
        types.push(link.s_type);
        next = link.p_next;
    }
    Ok(types)
}

/// Answers either call of Vulkan's two-call idiom.
///
/// # Safety
/// `out` must be null or have room for `count` items.
pub unsafe fn enumerate<T: Copy>(items: &[T], count: &mut u32, out: *mut T) -> Outcome {
    if out.is_null() {
        *count = items.len() as u32;
        return Ok(());
    }
    *count = (*count).min(items.len() as u32);
    // SAFETY: promised by the caller.
    unsafe { out.copy_from_nonoverlapping(items.as_ptr(), *count as usize) };
    if (*count as usize) < items.len() { Err(vk::Result::INCOMPLETE.into()) } else { Ok(()) }
}
