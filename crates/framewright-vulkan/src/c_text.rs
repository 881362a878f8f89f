//! Text for debuggers.

use std::ffi::CStr;
use std::fmt::{self, Write};

use framewright_core::Strings;
use smallvec::SmallVec;

/// A C string with control characters escaped, on the stack unless it is long.
pub(crate) struct CText(SmallVec<[u8; 512]>);

impl CText {
    pub fn new(text: fmt::Arguments) -> Self {
        let mut written = Self(SmallVec::new());
        let _ = written.write_fmt(text);
        written.0.push(0);
        written
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }
}

impl Write for CText {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some((at, control)) =
            text.char_indices().find(|(_, character)| character.is_control())
        {
            self.0.extend_from_slice(&text.as_bytes()[..at]);
            self.0.extend(control.escape_debug().map(|ascii| ascii as u8));
            text = &text[at + control.len_utf8()..];
        }
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

/// Such strings, each with its nul.
#[derive(Default)]
pub(crate) struct CTexts(Strings);

impl CTexts {
    pub fn len(&self) -> usize {
        self.0.count()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn push(&mut self, text: fmt::Arguments) {
        self.0.push(str::from_utf8(&CText::new(text).0).expect("escaping keeps it UTF-8"));
    }

    #[inline]
    pub fn get(&self, index: usize) -> &CStr {
        // SAFETY: a `CText` ends with a nul, and has escaped any other.
        unsafe { CStr::from_bytes_with_nul_unchecked(self.0.get(index).as_bytes()) }
    }
}
