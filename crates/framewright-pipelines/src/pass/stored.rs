//! How the commands of a script are laid out in a pass's data: field after field, with no padding,
//! so that equal commands have equal bytes.

use std::ops::Range;

use framewright_vulkan::ash::vk::{self, Handle as _};
use framewright_vulkan::{Buffer, DataReader, Fields, Handle, Image};

pub(crate) trait Stored {
    fn write(&self, out: &mut Fields<'_>);

    /// # Safety
    /// A `Self` was written here.
    unsafe fn read(input: &mut DataReader<'_>) -> Self;
}

/// Implements [`Stored`] with two expressions, of which the second undoes the first.
macro_rules! stored_as {
    ($($name:ty),*: |$this:ident, $out:ident| $write:expr, |$input:ident| $read:expr) => {$(
        impl $crate::pass::Stored for $name {
            #[inline(always)]
            fn write(&self, $out: &mut framewright_vulkan::Fields<'_>) {
                let $this = *self;
                $write;
            }

            #[inline(always)]
            unsafe fn read($input: &mut framewright_vulkan::DataReader<'_>) -> Self {
                // SAFETY: by the contract, this reads just what `write` wrote.
                unsafe { $read }
            }
        }
    )*};
}
pub(crate) use stored_as;

stored_as!(bool, u8, u32, i32, u64, [u32; 3]: |it, out| out.value(it), |input| input.value());
stored_as!(Image, Buffer, Handle: |it, out| out.handle(it), |input| input.handle());
stored_as!(
    vk::DescriptorSet, vk::AccelerationStructureKHR, vk::IndexType, vk::CompareOp:
    |it, out| out.value(it.as_raw()), |input| Self::from_raw(input.value())
);

impl Stored for Range<u32> {
    #[inline(always)]
    fn write(&self, out: &mut Fields<'_>) {
        out.value([self.start, self.end]);
    }

    #[inline(always)]
    unsafe fn read(input: &mut DataReader<'_>) -> Self {
        // SAFETY: by the contract.
        let [start, end]: [u32; 2] = unsafe { input.value() };
        start..end
    }
}

impl<T: Stored> Stored for Option<T> {
    #[inline(always)]
    fn write(&self, out: &mut Fields<'_>) {
        self.is_some().write(out);
        if let Some(value) = self {
            value.write(out);
        }
    }

    #[inline(always)]
    unsafe fn read(input: &mut DataReader<'_>) -> Self {
        // SAFETY: by the contract.
        unsafe { if bool::read(input) { Some(T::read(input)) } else { None } }
    }
}

/// Defines a struct, or an enum whose variants have named fields, and implements [`Stored`] for it.
macro_rules! stored {
    ($(#[$about:meta])* $visibility:vis struct $name:ident {
        $($field_visibility:vis $field:ident: $kind:ty,)*
    }) => {
        $(#[$about])*
        $visibility struct $name {
            $($field_visibility $field: $kind,)*
        }

        $crate::pass::stored_as!(
            $name: |it, out| { $($crate::pass::Stored::write(&it.$field, out);)* },
            |input| Self { $($field: $crate::pass::Stored::read(input),)* }
        );
    };
    ($(#[$about:meta])* $visibility:vis enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $kind:ty),* })?,)*
    }) => {
        $(#[$about])*
        $visibility enum $name {
            $($(#[$doc])* $variant $({ $($field: $kind),* })?,)*
        }

        const _: () = {
            use framewright_vulkan::{DataReader, Fields};
            use $crate::pass::Stored;

            #[derive(Clone, Copy, bytemuck::NoUninit)]
            #[repr(u8)]
            enum Tag {
                $($variant,)*
            }

            impl Stored for $name {
                // Inlined, the match is decided where the command is made.
                #[inline(always)]
                fn write(&self, out: &mut Fields<'_>) {
                    match self {
                        $(Self::$variant $({ $($field),* })? => {
                            out.value(Tag::$variant);
                            $($($field.write(out);)*)?
                        })*
                    }
                }

                #[inline(always)]
                unsafe fn read(input: &mut DataReader<'_>) -> Self {
                    // SAFETY: by the contract, a tag comes first, and then that variant's fields.
                    unsafe {
                        match input.value() {
                            $(Tag::$variant => {
                                Self::$variant $({ $($field: Stored::read(input)),* })?
                            })*
                        }
                    }
                }
            }
        };
    };
}
pub(crate) use stored;
