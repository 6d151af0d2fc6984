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
}

impl<'a> Run<'a> {
    /// Compiles, with `more_flags` too, after the precompiled headers that `earlier` lists.
    pub(super) fn new(
        api: &'a Nvrtc,
        (unit, headers): (&Unit, &Headers),
        more_flags: &[String],
        earlier: &Listing,
    ) -> Result<Self> {
        let scratch = Temporary::folder().ok();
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
        let mut listing = Listing::read(&text, &unit.flags, earlier);
        if !is_whole {
            listing.doubt = Some("NVRTC could not list its headers in the temporary folder");
        }
        Ok(Self { program, outcome, listing })
    }

    /// The headers that were read from files.
    pub(super) fn files(&self, headers: &Headers) -> BTreeSet<PathBuf> {
        let files = self.listing.includes.iter().filter_map(|include| headers.file_of(include));
        files.filter_map(|file| std::path::absolute(file).ok()).collect()
    }

    /// Those that NVRTC knows by a relative path, each with its absolute one.
    pub(super) fn relative_names(&self, headers: &Headers) -> Vec<(String, String)> {
        let files = self.listing.includes.iter().filter_map(|include| headers.file_of(include));
        let absolute = |file: &str| Some(std::path::absolute(file).ok()?.to_str()?.into());
        let relative = files.filter(|file| file.starts_with('.'));
        relative.filter_map(|file| Some((file.into(), absolute(file)?))).collect()
    }

    /// Every path at which a change could change the result, and `more`. What is `known` is not
    /// read again. An error says why there is no such list.
    pub(super) fn watched(
        &self,
        headers: &Headers,
        start: SystemTime,
        known: Watched,
        more: Vec<PathBuf>,
    ) -> Result<Watched> {
        let unknown = |why: String| Err(Error::new(ErrorKind::NotSupported, why));
        if let Some(doubt) = self.listing.doubt {
            return unknown(doubt.into());
        }
        let places = self.listing.includes.iter().flat_map(|include| headers.places(include));
        let paths = HashSet::<_>::from_iter(places.chain(more).filter(|it| !known.has(it)));
        let mut new = Watched::read(paths);
        let named = self.listing.named.iter().filter(|name| headers.text_of(name).is_none());
        new.named = named.filter_map(|name| std::path::absolute(name).ok()).collect();
        new.is_pinned = self.listing.includes.iter().any(|include| headers.is_fixed(include))
            || self
                .listing
                .named
                .iter()
                .any(|it| headers.text_of(it).is_some() && Path::new(it).has_root());
        if let Some(file) = new.changed_since(start) {
            return unknown(format!("{} changed during the compile", file.display()));
        }
        let watched = known.and(new);
        let present: HashSet<&Path> = watched.present().collect();
        if let Some(file) =
            self.files(headers).iter().find(|file| !present.contains(file.as_path()))
        {
            return unknown(format!("it is not known how NVRTC came to read {}", file.display()));
        }
        Ok(watched)
    }
}
