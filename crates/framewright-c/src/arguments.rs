//! Checking what C passes: text, lists, flags, outputs, and structures that can grow.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::result::{FW_ERROR_UNSUPPORTED, Failure, Result};

/// A `const char *`: null, or text that ends with a zero byte.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl From<&'static CStr> for Text {
    fn from(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }
}

impl Text {
    #[inline(always)]
    pub(crate) fn get(&self, what: &str) -> Result<&str> {
        if self.0.is_null() {
            return Err(null(what));
        }
        // Most names are short ASCII, for which one loop is quicker than `strlen` and a check.
        let mut length = 0;
        // SAFETY: it is from C under the header's rules or else is static, so it ends with a zero.
        // ASCII is UTF-8.
        unsafe {
            while self.0.add(length).cast::<i8>().read() > 0 {
                length += 1;
            }
            if self.0.add(length).read() != 0 {
                return beyond_ascii(CStr::from_ptr(self.0), what);
            }
            Ok(str::from_utf8_unchecked(std::slice::from_raw_parts(self.0.cast(), length)))
        }
    }
}

#[cold]
fn beyond_ascii<'t>(text: &'t CStr, what: &str) -> Result<&'t str> {
    text.to_str().map_err(|_| Failure::argument(format_args!("{what} {text:?} is not UTF-8")))
}

#[cold]
fn null(what: &str) -> Failure {
    Failure::argument(format_args!("{what} is null"))
}

/// A reference or a function that must not be null.
#[inline]
pub(crate) fn required<T>(pointer: Option<T>, what: &str) -> Result<T> {
    pointer.ok_or_else(|| null(what))
}

/// Where a value is to go. It is null or zero until then, and so after any failure.
#[inline]
pub(crate) fn output<T: Default>(out: Option<&mut T>) -> Result<&mut T> {
    let out = required(out, "the output")?;
    *out = T::default();
    Ok(out)
}

/// Gives a value that the caller need not ask for.
#[inline]
pub(crate) fn offer<T>(out: Option<&mut T>, value: T) {
    if let Some(out) = out {
        *out = value;
    }
}

/// A list, whose pointer may be null if it is empty.
///
/// # Safety
/// `items` is null, or points to `count` of them for `'a`.
#[inline]
pub(crate) unsafe fn list<'a, T>(items: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if items.is_null() {
        return Err(null(what));
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(Failure::argument(format_args!("{what} can't have a length of {count}")));
    }
    // SAFETY: the caller says so.
    Ok(unsafe { std::slice::from_raw_parts(items, count) })
}

/// Some of the constants of a flags type.
#[derive(Clone, Copy)]
pub(crate) struct Flags(u32);

impl Flags {
    /// `last` is the type's highest flag. Any above that is refused.
    #[inline]
    pub fn new(bits: u32, last: u32, of: &str) -> Result<Self> {
        match bits & !(last | (last - 1)) {
            0 => Ok(Self(bits)),
            unknown => Err(Failure::unknown(of, unknown)),
        }
    }

    #[inline]
    pub fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }
}

/// A structure that begins with its `struct_size`, so that a caller may have been compiled with an
/// older and shorter one, or with a newer and longer one.
///
/// A new field goes at the end, and zero in it must mean what callers got without it. It must not
/// lie in what was padding, which callers need not have zeroed.
///
/// # Safety
/// Its first field is a `u32`, and any bits are valid in every field.
pub(crate) unsafe trait Growable: Copy {
    const NAME: &str;
}

macro_rules! growable {
    ($($name:ident),*) => {$(
        const _: () = assert!(std::mem::offset_of!($name, struct_size) == 0);

        // SAFETY: the structures of the header hold only numbers, and pointers that may be null.
        unsafe impl $crate::arguments::Growable for $name {
            const NAME: &str = stringify!($name);
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: likewise.
                Self { struct_size: size_of::<Self>() as u32, ..unsafe { std::mem::zeroed() } }
            }
        }
    )*};
}
pub(crate) use growable;

/// No structure will grow to this, so it is taken for a size that was never set.
const LARGEST_STRUCTURE: usize = 4096;

/// # Safety
/// `pointer` is null, or points to a structure.
unsafe fn checked_size<T: Growable>(pointer: *const T) -> Result<usize> {
    // SAFETY: the caller says so, and the size comes first.
    let size = *required(unsafe { pointer.cast::<u32>().as_ref() }, T::NAME)? as usize;
    // A structure is longer than its size alone, and than a pointer whose `sizeof` was taken.
    if size <= size_of::<u64>() || size > LARGEST_STRUCTURE || !size.is_multiple_of(align_of::<T>())
    {
        let name = T::NAME;
        let why = format!("the struct_size of {name} is {size}; set it to sizeof({name})");
        return Err(Failure::argument(why));
    }
    Ok(size)
}

/// The caller's own structure, or a copy in `spare` of one that is of another version. The fields
/// that the caller does not have are zero.
///
/// # Safety
/// `pointer` is null, or points to as many bytes as its `struct_size` says, while it is borrowed.
#[inline(always)]
pub(crate) unsafe fn borrow<T: Growable>(
    pointer: *const T,
    spare: &mut MaybeUninit<T>,
) -> Result<&T> {
    // SAFETY: the caller says so, and the size comes first.
    unsafe {
        if !pointer.is_null() && pointer.cast::<u32>().read() as usize == size_of::<T>() {
            Ok(&*pointer)
        } else {
            copy_other_version(pointer, spare)
        }
    }
}

/// # Safety
/// As for [`borrow`].
#[cold]
unsafe fn copy_other_version<T: Growable>(
    pointer: *const T,
    copy: &mut MaybeUninit<T>,
) -> Result<&T> {
    *copy = MaybeUninit::zeroed();
    // SAFETY: there are `size` bytes, and any bits are valid in a `T`.
    unsafe {
        let size = checked_size(pointer)?;
        let (bytes, known) = (pointer.cast::<u8>(), size.min(size_of::<T>()));
        if (known..size).any(|offset| bytes.add(offset).read() != 0) {
            let why = format!("{} sets a field that is newer than this library", T::NAME);
            return Err(Failure::new(FW_ERROR_UNSUPPORTED, why));
        }
        bytes.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), known);
        Ok(copy.assume_init_ref())
    }
}

/// A copy of a structure.
///
/// # Safety
/// As for [`borrow`].
#[inline]
pub(crate) unsafe fn read<T: Growable>(pointer: *const T) -> Result<T> {
    let mut spare = MaybeUninit::uninit();
    // SAFETY: the caller's contract is the same.
    unsafe { borrow(pointer, &mut spare) }.copied()
}

/// As [`read`], where null stands for all defaults.
///
/// # Safety
/// As for [`read`].
#[inline]
pub(crate) unsafe fn read_or_default<T: Growable + Default>(pointer: *const T) -> Result<T> {
    // SAFETY: the caller's contract is the same.
    if pointer.is_null() { Ok(T::default()) } else { unsafe { read(pointer) } }
}

/// Writes as much of a structure as the caller has room for, and zeros after it.
///
/// # Safety
/// As for [`read`], and those bytes may be written.
#[inline]
pub(crate) unsafe fn write<T: Growable>(pointer: *mut T, value: T) -> Result<()> {
    // SAFETY: the caller says that there are `size` bytes.
    unsafe {
        let size = checked_size(pointer)?;
        let (bytes, known) = (pointer.cast::<u8>(), size.min(size_of::<T>()));
        bytes.copy_from_nonoverlapping((&raw const value).cast(), known);
        bytes.add(known).write_bytes(0, size - known);
        pointer.cast::<u32>().write(size as u32);
    }
    Ok(())
}
