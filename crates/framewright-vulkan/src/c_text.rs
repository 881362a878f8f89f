//! Text for debuggers.

use std::ffi::CStr;
use std::fmt::{self, Write};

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

/// Such strings, end to end.
#[derive(Default)]
pub(crate) struct CTexts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl CTexts {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn push(&mut self, text: fmt::Arguments) {
        self.bytes.extend_from_slice(CText::new(text).as_c_str().to_bytes_with_nul());
        self.ends.push(self.bytes.len());
    }

    #[inline]
    pub fn get(&self, index: usize) -> &CStr {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        // SAFETY: `push` copied just these bytes from a `CStr`.
        unsafe { CStr::from_bytes_with_nul_unchecked(&self.bytes[start..self.ends[index]]) }
    }
}
