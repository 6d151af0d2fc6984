//! One run of NVRTC, and the headers that it turned out to depend on.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use nvrtc_sys::Nvrtc;

use super::program::{Program, Unit};
use crate::engine::{Temporary, Watched};
use crate::nvrtc::headers::Headers;
use crate::nvrtc::listing::{self, Listing};
use crate::{Error, ErrorKind, Result};

pub(super) struct Run<'a> {
    pub(super) program: Program<'a>,
    /// The log, or why it failed.
    pub(super) outcome: Result<String>,
    pub(super) listing: Listing,
    start: SystemTime,
}

impl<'a> Run<'a> {
    /// Compiles, with `more_flags` too, and adds what it read to `listing`.
    pub(super) fn new(
        api: &'a Nvrtc,
        (unit, headers): (&Unit, &Headers),
        more_flags: &[String],
        mut listing: Listing,
    ) -> Result<Self> {
        let (start, scratch) = (SystemTime::now(), Temporary::folder().ok());
        let file = scratch.as_ref().map(|folder| folder.0.join("listing"));
        let to_list =
            file.as_ref().and_then(|it| it.to_str()).map(|it| format!("{}{it}", listing::OPTION));
        let compile = |to_list: Option<&String>| -> Result<_> {
            let mut program = Program::new(api, unit, &headers.in_memory)?;
            let outcome = program.compile(unit.flags.iter().chain(more_flags).chain(to_list));
            Ok((program, outcome))
        };
        let (mut program, mut outcome) = compile(to_list.as_ref())?;
        let text = file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        // Each listing ends with this header of NVRTC's, unless the source or the disk ended it.
        let is_whole = memchr::memmem::rfind(&text, b"__nv_name_map").is_some();
        let has_fault =
            |error: &Error| error.log().contains("): error") || error.log().contains("source file");
        if to_list.is_some()
            && !is_whole
            && outcome.as_ref().is_err_and(|it| text.is_empty() || !has_fault(it))
        {
            // A full disk, or a release that lacks the option, must not fail the compile.
            (program, outcome) = compile(None)?;
        }
        listing.read(&text);
        if !is_whole {
            listing.doubt = Some("NVRTC could not list its headers in the temporary folder".into());
        }
        Ok(Self { program, outcome, listing, start })
    }

    /// As if it had begun at `start`, when some of its headers were read for it.
    pub(super) fn since(self, start: SystemTime) -> Self {
        Self { start, ..self }
    }

    /// The headers that were read from files.
    pub(super) fn files(&self, headers: &Headers) -> BTreeSet<PathBuf> {
        let files = self.listing.includes.iter().filter_map(|include| headers.file_of(include));
        files.filter_map(|file| std::path::absolute(file).ok()).collect()
    }

    /// Every path at which a change could change the result, and `more`. An error says why that
    /// is not known.
    pub(super) fn watched(&self, headers: &Headers, more: Vec<PathBuf>) -> Result<Watched> {
        let unknown = |why: String| Err(Error::new(ErrorKind::NotSupported, why));
        if let Some(doubt) = &self.listing.doubt {
            return unknown(doubt.clone());
        }
        let places = self.listing.includes.iter().flat_map(|include| headers.places(include));
        let watched = Watched::read(BTreeSet::from_iter(places.chain(more)), 1);
        let present: HashSet<&Path> = watched.present().collect();
        if let Some(file) =
            self.files(headers).iter().find(|file| !present.contains(file.as_path()))
        {
            return unknown(format!("it is not known how NVRTC came to read {}", file.display()));
        }
        if let Some(file) = watched.changed_since(self.start) {
            return unknown(format!("{} changed during the compile", file.display()));
        }
        Ok(watched)
    }
}
