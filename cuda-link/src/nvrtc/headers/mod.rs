//! The headers of one compile. We find and read them all, and NVRTC gets them from memory.
//!
//! So a compile and its cache key see the same bytes, and a header may be saved in any encoding.
//! Each `#include` is rewritten to the name that its header has in memory. Every header that an
//! `#include` names is read, whatever the `#if` around it, and NVRTC's listing then tells which it
//! opened. Names that macros make are guessed, checked against that listing, and if need be given
//! to another run.

mod guesses;
mod requests;
mod scans;
mod search;
mod standard;
mod texts;
mod toolkit;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

pub(super) use self::search::Finder;
use self::search::{Origin, Searches};
#[cfg(feature = "link")]
pub(crate) use self::standard::launches_kernels;
pub(super) use self::standard::names_heavy_headers;
pub(super) use self::texts::{as_written, flags};
#[cfg(all(feature = "link", feature = "nvvm", feature = "system"))]
pub(crate) use self::toolkit::BUNDLES_HEADERS;
pub(super) use self::toolkit::Toolkit;
use super::Settings;
use super::listing::Findings;
use super::preprocessor::{Directive, Scan};
use crate::engine::Watched;
use crate::engine::cache::{Content, Place};
use crate::{Error, ErrorKind, Input, Limits, Result};

/// The header that every source starts with.
const PRELUDE: &str = "cuda-link/prelude.h";

/// The source's index among the headers.
const SOURCE: usize = 0;

struct Header {
    origin: Origin,
    /// What NVRTC calls it, and so what `__FILE__` gives.
    name: String,
    /// A header that can't be read is an error only if NVRTC comes to it.
    scan: Result<Arc<Scan>>,
    content: Option<Content>,
    /// The header that each `#include` means, by the index of that directive.
    targets: HashMap<usize, usize>,
    searches: Searches,
    /// For a condition that uses `__has_include`, what stands for it on each visit to this header.
    answers: BTreeMap<String, Vec<String>>,
}

pub(super) struct Headers<'a> {
    finder: &'a Finder<'a>,
    limits: &'a Limits,
    all: Vec<Header>,
    /// How many of them have had their `#include`s followed.
    followed: usize,
    by_origin: HashMap<Origin, usize>,
    by_name: HashMap<String, usize>,
    /// For a name that a macro makes, the header that it means each time that it is included.
    aliases: BTreeMap<String, Vec<Option<usize>>>,
    /// Those for the names that macros made in the latest run.
    macro_searches: Searches,
}

/// For a key: the headers that we stand in for, which depend on those that CUDA has.
pub(super) fn stand_in_names(toolkit: &Toolkit) -> Vec<String> {
    standard::stand_ins(toolkit).into_iter().map(|(name, _)| name.into()).collect()
}

/// The text of [`PRELUDE`].
pub(super) fn prelude(settings: &Settings, source: &[u8], toolkit: &Toolkit) -> Vec<u8> {
    standard::prelude(settings, source, toolkit).into()
}

/// The prelude for another run, if this run shows that it needs one.
pub(super) fn revised_prelude(
    prelude: &[u8],
    findings: &Findings,
    error: Option<&Error>,
) -> Option<Vec<u8>> {
    let opened = Vec::from_iter(findings.opened.iter().map(|name| as_written(name)));
    standard::revised_prelude(prelude, &Vec::from_iter(opened.iter().map(String::as_str)), error)
}

impl<'a> Headers<'a> {
    pub(super) fn new(
        finder: &'a Finder<'a>,
        source: &Input,
        prelude: &[u8],
        flags: &[String],
        limits: &'a Limits,
    ) -> Result<Self> {
        let (all, followed, by_origin, by_name, aliases, macro_searches) = Default::default();
        let mut headers =
            Self { finder, limits, all, followed, by_origin, by_name, aliases, macro_searches };
        let scan = Ok(scans::of_text(source.name(), source.bytes())?);
        match source.file().and_then(Place::of_source) {
            Some(file) => drop(headers.add(Origin::File(file), scan, None)),
            None => {
                headers.add(Origin::Memory(source.name().into()), scan, None);
                // A header in memory may have the same name.
                headers.by_origin.clear();
            }
        }
        headers.add(Origin::StandIn(PRELUDE.into()), scans::of_text(PRELUDE, prelude), None);
        headers.follow_includes();
        headers.guess_macro_includes(flags);
        Ok(headers)
    }

    fn add(&mut self, origin: Origin, scan: Result<Arc<Scan>>, content: Option<Content>) -> usize {
        let mut name = texts::name_in_memory(&origin, self.finder.roots);
        while self.by_name.contains_key(&name) || self.aliases.contains_key(&name) {
            name = texts::other_spelling(&name);
        }
        let index = self.all.len();
        self.by_name.insert(name.clone(), index);
        self.by_origin.insert(origin.key(), index);
        let (targets, searches, answers) = Default::default();
        self.all.push(Header { origin, name, scan, content, targets, searches, answers });
        index
    }

    /// The index of a header, which is read if it is new.
    fn load(&mut self, origin: Origin) -> usize {
        if let Some(&index) = self.by_origin.get(&origin.key()) {
            return index;
        }
        let Finder { roots, in_memory, stand_ins } = self.finder;
        let (scan, content) = match &origin {
            Origin::Memory(name) => (
                scans::of_text(name, in_memory.get(&**name).map_or(&[], |text| text.bytes())),
                None,
            ),
            Origin::StandIn(name) => {
                (scans::of_text(name, stand_ins.get(name).map_or(&[], String::as_bytes)), None)
            }
            Origin::File(place) => match roots.snapshot.content(&place.path(), self.limits) {
                Ok(content) => (scans::of_file(&place.path(), &content.file), Some(content)),
                Err(error) => (Err(error), None),
            },
        };
        self.add(origin, scan, content)
    }

    fn follow_includes(&mut self) {
        while let Some(Header { origin, scan, .. }) = self.all.get(self.followed) {
            let (asker, scan) = (origin.clone(), scan.clone());
            let (mut targets, mut searches) = (HashMap::new(), Vec::new());
            for (index, (_, directive)) in scan.iter().flat_map(|scan| &scan.directives).enumerate()
            {
                if let Directive::Include { header, .. } = directive
                    && let Some(found) = self.finder.find(&asker, header, &mut searches)
                {
                    targets.insert(index, self.load(found));
                }
            }
            if let Some(header) = self.all.get_mut(self.followed) {
                (header.targets, header.searches) = (targets, searches);
            }
            self.followed += 1;
        }
    }

    fn named(&self, name: &str) -> Option<&Header> {
        self.all.get(*self.by_name.get(name)?)
    }

    /// The source, and the headers that NVRTC read. Without a listing it may have read any.
    fn opened<'s>(&'s self, findings: &'s Findings) -> impl Iterator<Item = &'s Header> {
        let is_opened = |&(index, header): &(usize, &Header)| {
            index == SOURCE || findings.opened.is_empty() || findings.opened.contains(&header.name)
        };
        self.all.iter().enumerate().filter(is_opened).map(|(_, header)| header)
    }

    /// Fails if NVRTC came to a header that could not be read.
    pub(super) fn check_readable(&self, findings: &Findings) -> Result<()> {
        let mut opened = findings.opened.iter().filter_map(|name| self.named(name));
        opened.try_for_each(|header| header.scan.as_ref().map(drop).map_err(Error::clone))
    }

    pub(super) fn included_files(&self, findings: &Findings) -> Vec<PathBuf> {
        let files = self.opened(findings).skip(1).filter_map(Header::place);
        let mut files = Vec::from_iter(files.map(Place::path));
        files.sort();
        files
    }

    /// What NVRTC calls the source and each file, with what the caller does.
    pub(super) fn names_for_the_caller(&self, source: &Input) -> Vec<(String, String)> {
        let rename = |(index, header): (usize, &Header)| {
            let name = match index {
                SOURCE => source.name().into(),
                _ => header.place()?.path().to_string_lossy().into_owned(),
            };
            (name != header.name).then(|| (header.name.clone(), name))
        };
        self.all.iter().enumerate().filter_map(rename).collect()
    }

    /// A line as it was written, counted from one.
    pub(super) fn line_of(&self, file: &str, line: u32) -> Option<String> {
        let mut lines = self.named(file)?.scan.as_ref().ok()?.text.split(|&byte| byte == b'\n');
        Some(String::from_utf8_lossy(lines.nth(line.checked_sub(1)? as usize)?).into())
    }

    /// All that the result of this run depends on. An error says why that is not known.
    pub(super) fn watched(&self, findings: &Findings) -> Result<Watched> {
        let unknown = |why: String| Err(Error::new(ErrorKind::NotSupported, why));
        if let Some(doubt) = &findings.doubt {
            return unknown(doubt.clone());
        }
        if !findings.is_whole {
            return unknown("NVRTC could not list its headers".into());
        }
        let is_foreign = |name: &&String| {
            !(name.starts_with("__nv_")
                || self.by_name.contains_key(*name)
                || self.aliases.contains_key(*name))
        };
        if let Some(file) = findings.opened.iter().find(is_foreign) {
            return unknown(format!("it is not known how NVRTC came to read {file}"));
        }
        let mut watched = Watched::default();
        watched.searches.extend(self.macro_searches.iter().cloned());
        for header in self.opened(findings) {
            watched.searches.extend(header.searches.iter().cloned());
            if let Some((place, content)) = header.place().zip(header.content.as_ref()) {
                watched.note_read(place.path(), content);
            }
        }
        let named = findings.named.iter().filter_map(|name| self.named(name)?.place());
        watched.named.extend(named.cloned());
        Ok(watched)
    }
}

impl Header {
    fn place(&self) -> Option<&Place> {
        match &self.origin {
            Origin::File(place) => Some(place),
            _ => None,
        }
    }

    fn directives(&self) -> impl Iterator<Item = &Directive> {
        self.scan.iter().flat_map(|scan| &scan.directives).map(|(_, directive)| directive)
    }
}
