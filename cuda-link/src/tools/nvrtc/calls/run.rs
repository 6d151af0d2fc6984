//! One run of NVRTC, and its listing.

use std::fs::File;
use std::path::PathBuf;

use bytes::Bytes;
use nvrtc_sys::Nvrtc;

use super::program::{Program, Unit};
use crate::exec::{Temporary, os};
use crate::format::listing;
use crate::format::listing::Listing;
use crate::{Error, Result};

pub(super) struct Run<'a> {
    pub(super) program: Program<'a>,
    /// The log, or why it failed.
    pub(super) outcome: Result<String>,
    pub(super) listing: Listing,
}

/// Where the listing goes, and what keeps that place alive.
struct ListingFile {
    path: PathBuf,
    _owner: (Option<File>, Option<Temporary>),
}

impl ListingFile {
    fn new() -> Option<Self> {
        if let Some((file, path)) = os::file_in_memory() {
            return Some(Self { path, _owner: (Some(file), None) });
        }
        let folder = Temporary::folder().ok()?;
        Some(Self { path: folder.path().join("listing"), _owner: (None, Some(folder)) })
    }
}

impl<'a> Run<'a> {
    /// Compiles, with `more_flags` too, after the precompiled headers that `earlier` lists.
    pub(super) fn new(
        api: &'a Nvrtc,
        (unit, headers): (&Unit, &[(String, Bytes)]),
        more_flags: &[String],
        earlier: &Listing,
    ) -> Result<Self> {
        let file = ListingFile::new();
        let path = file.as_ref().and_then(|file| file.path.to_str());
        let to_list = path.map(|path| format!("{}{path}", listing::OPTION));
        let compile = |to_list: Option<&String>| -> Result<_> {
            let mut program = Program::new(api, unit, headers)?;
            let outcome = program.compile(unit.flags.iter().chain(more_flags).chain(to_list));
            Ok((program, outcome))
        };
        let (mut program, mut outcome) = compile(to_list.as_ref())?;
        let text = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let listing = Listing::read(&text, &unit.flags, earlier);
        let has_fault = |error: &Error| {
            error.log().contains("): error")
                || error.log().contains("source file")
                || error.log().contains("#error")
        };
        if to_list.is_some()
            && !listing.findings.is_whole
            && outcome.as_ref().is_err_and(|error| text.is_empty() || !has_fault(error))
        {
            // A full disk, or a release that lacks the option, must not fail the compile.
            (program, outcome) = compile(None)?;
        }
        Ok(Self { program, outcome, listing })
    }
}
