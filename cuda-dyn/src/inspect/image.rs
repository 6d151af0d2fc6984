//! What the headers of an ELF or PE file say.

use crate::{Platform, Reason};

/// A library or a program.
#[derive(Clone)]
pub(crate) struct Image {
    pub(crate) platform: Platform,
    pub(crate) is_library: bool,
    pub(super) is_stub: bool,
    pub(super) soname: Option<String>,
    pub(super) needed: Vec<String>,
    /// Each name ends with a NUL.
    pub(super) exports: String,
    pub(crate) run_path: Option<RunPath>,
    pub(crate) described_version: Option<String>,
}

#[derive(Clone)]
pub(crate) struct RunPath {
    pub(crate) list: Vec<u8>,
    /// `DT_RPATH` comes before `LD_LIBRARY_PATH`, and `DT_RUNPATH` after it.
    pub(crate) comes_first: bool,
}

impl Image {
    pub(super) fn new(platform: Platform) -> Self {
        Self {
            platform,
            is_library: false,
            is_stub: false,
            soname: None,
            needed: Vec::new(),
            exports: String::new(),
            run_path: None,
            described_version: None,
        }
    }

    pub(super) fn add_export(&mut self, name: &[u8]) -> Result<(), Reason> {
        const MOST_BYTES: usize = 64 << 20;
        self.exports.push_str(&String::from_utf8_lossy(name));
        self.exports.push('\0');
        if self.exports.len() > MOST_BYTES { Err(Reason::Damaged) } else { Ok(()) }
    }
}
