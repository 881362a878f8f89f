//! Where a frame file is read from.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use same_file::Handle;

/// A file argument, in which `-` means standard input.
#[derive(Clone, PartialEq)]
pub enum Input {
    Stdin,
    File(PathBuf),
}

impl From<OsString> for Input {
    fn from(argument: OsString) -> Self {
        if argument == "-" { Self::Stdin } else { Self::File(argument.into()) }
    }
}

impl Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl Input {
    pub fn read(&self) -> Result<String> {
        let bytes = self.bytes().with_context(|| format!("can't read {self}"))?;
        // JSON has no zero bytes. UTF-16 is full of them, yet passes for UTF-8 without its
        // byte-order mark.
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Ok(text),
            _ => bail!(
                "{self} is not UTF-8 text; if it is in UTF-16 or another encoding, save it as UTF-8"
            ),
        }
    }

    fn bytes(&self) -> std::io::Result<Vec<u8>> {
        match self {
            Self::File(path) => std::fs::read(path),
            Self::Stdin => {
                let mut bytes = Vec::new();
                std::io::stdin().read_to_end(&mut bytes)?;
                Ok(bytes)
            }
        }
    }

    /// Whether writing to `output` would overwrite this, under any of its names.
    pub fn is_at(&self, output: &Path) -> bool {
        // Only regular files are opened to be compared, since opening a pipe may block.
        let handle = |path: &Path| if path.is_file() { Handle::from_path(path).ok() } else { None };
        let own = match self {
            Self::Stdin => Handle::stdin().ok(),
            Self::File(path) => handle(path),
        };
        own.is_some() && own == handle(output)
    }
}
