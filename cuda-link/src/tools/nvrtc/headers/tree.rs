//! The source, and every header that its `#include`s lead to.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use super::scans;
use super::search::{Finder, Origin, Searches};
use crate::cache::{Content, Place};
use crate::format::preprocessor::{Directive, Scan};
use crate::{Error, ErrorKind, Input, Result};

/// The header that every source starts with.
pub(super) const PRELUDE: &str = "cuda-link/prelude.h";

/// The source's index among the headers.
pub(super) const SOURCE: usize = 0;

/// A larger file is read only once NVRTC has come to it, which costs part of a run.
const MOST_BYTES_IN_ADVANCE: u64 = 8 << 20;

pub(super) struct Header {
    pub(super) origin: Origin,
    /// The name that NVRTC gets it by. NVRTC takes two names for one file if they lead to one on
    /// disk, so this leads to none.
    pub(super) name: String,
    /// What `__FILE__` and the log call it.
    pub(super) shown: String,
    /// A header that can't be read is an error only if NVRTC comes to it.
    pub(super) scan: Result<Arc<Scan>>,
    pub(super) content: Option<Content>,
    /// The header that each `#include` means, by the index of that directive.
    pub(super) targets: HashMap<usize, usize>,
    pub(super) searches: Searches,
    /// For a condition that uses `__has_include`, what stands for it on each visit to this header.
    pub(super) answers: BTreeMap<String, Vec<String>>,
}

pub(crate) struct Headers<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) all: Vec<Header>,
    /// The headers whose `#include`s have yet to be followed.
    unfollowed: VecDeque<usize>,
    /// The large files that are read only if NVRTC comes to them.
    pub(super) put_off: HashSet<usize>,
    /// A file is there more than once only if `#include_next` in it has several meanings.
    pub(super) by_origin: HashMap<Origin, Vec<usize>>,
    pub(super) by_name: HashMap<String, usize>,
    /// For a name that a macro makes, the header that it means each time that it is included.
    pub(super) aliases: BTreeMap<String, Vec<Option<usize>>>,
    /// The searches for the names that macros made in the latest run.
    pub(super) macro_searches: Searches,
}

impl<'a> Headers<'a> {
    pub(crate) fn new(finder: &'a Finder<'a>, source: &Input, prelude: &[u8]) -> Result<Self> {
        let (all, unfollowed, put_off, by_origin, by_name, aliases, macro_searches) =
            Default::default();
        let mut headers =
            Self { finder, all, unfollowed, put_off, by_origin, by_name, aliases, macro_searches };
        let scan = Ok(scans::of_text(source.name(), source.bytes())?);
        match source.file().and_then(Place::of_source) {
            Some(file) => drop(headers.add(Origin::File(file, 0), scan)),
            None => {
                headers.add(Origin::Memory(source.name().into()), scan);
                // A header in memory may have the same name.
                headers.by_origin.clear();
            }
        }
        headers.add(Origin::StandIn(PRELUDE.into()), scans::of_text(PRELUDE, prelude));
        headers.follow_includes();
        Ok(headers)
    }

    /// Puts another prelude in place, without following the source's `#include`s again.
    pub(crate) fn set_prelude(&mut self, prelude: &str) {
        let Some(&index) = self.by_name.get(PRELUDE) else { return };
        if let Some(header) = self.all.get_mut(index) {
            header.scan = scans::of_text(PRELUDE, prelude.as_bytes());
        }
        self.unfollowed.push_back(index);
        self.follow_includes();
    }

    /// What each header is called in messages.
    pub(crate) fn paths(&self) -> Vec<&Path> {
        self.all.iter().map(|header| header.shown.as_ref()).collect()
    }

    fn add(&mut self, origin: Origin, scan: Result<Arc<Scan>>) -> usize {
        let shown = match &origin {
            Origin::StandIn(name) | Origin::Memory(name) => name.clone(),
            Origin::File(file, _) => self.finder.roots.spell(&file.path()).to_string_lossy().into(),
        };
        let (index, shown) = (self.all.len(), shown.replace(char::is_control, "?"));
        // The listing knows a use of `__FILE__` by the last part of the name.
        let last_part = shown.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = match index == SOURCE || origin == Origin::StandIn(PRELUDE.into()) {
            true => shown.clone(),
            false => format!("cuda-link:{index}/{last_part}"),
        };
        self.by_name.insert(name.clone(), index);
        self.by_origin.entry(origin.key()).or_default().push(index);
        self.unfollowed.push_back(index);
        let (content, targets, searches, answers) = Default::default();
        self.all.push(Header { origin, name, shown, scan, content, targets, searches, answers });
        index
    }

    /// The index of a header, which is added if it is new.
    pub(super) fn load(&mut self, origin: Origin) -> usize {
        let serves =
            |&&index: &&usize| self.all.get(index).is_some_and(|known| known.serves(&origin));
        if let Some(&index) = self.by_origin.get(&origin.key()).into_iter().flatten().find(serves) {
            return index;
        }
        let Finder { roots, in_memory, stand_ins, .. } = self.finder;
        let (name, text) = match &origin {
            Origin::Memory(name) => (name, in_memory.get(&**name).map(|text| text.bytes())),
            Origin::StandIn(name) => (name, stand_ins.get(&**name).map(|text| text.as_bytes())),
            Origin::File(file, _) => {
                let is_large = roots.snapshot.file_size(&file.path()) > Some(MOST_BYTES_IN_ADVANCE);
                let index = self.add(origin, Err(Error::new(ErrorKind::Io, "it was not read")));
                if is_large {
                    self.put_off.insert(index);
                } else {
                    self.read(index);
                }
                return index;
            }
        };
        let scan = scans::of_text(name, text.unwrap_or_default());
        self.add(origin, scan)
    }

    pub(super) fn read(&mut self, index: usize) {
        let Some(header) = self.all.get_mut(index) else { return };
        let Some(path) = header.place().map(Place::path) else { return };
        let content = self.finder.roots.snapshot.content(&path, self.finder.limits);
        header.scan = content.clone().and_then(|content| scans::of_file(&path, &content.file));
        header.content = content.ok();
        if self.put_off.remove(&index) {
            self.unfollowed.push_back(index);
        }
    }

    pub(super) fn follow_includes(&mut self) {
        while let Some(next) = self.unfollowed.pop_front() {
            let Some(Header { origin, scan: Ok(scan), .. }) = self.all.get(next) else { continue };
            let (asker, scan) = (origin.clone(), scan.clone());
            let (mut targets, mut searches) = (HashMap::new(), Vec::new());
            for (index, (_, directive)) in scan.directives.iter().enumerate() {
                if let Directive::Include { header, .. } = directive
                    && let Some(found) = self.finder.find(&asker, header, &mut searches)
                {
                    targets.insert(index, self.load(found));
                }
            }
            if let Some(header) = self.all.get_mut(next) {
                (header.targets, header.searches) = (targets, searches);
            }
        }
    }

    /// Whether NVRTC gets a header or an alias under this name.
    pub(super) fn has_name(&self, name: &str) -> bool {
        self.by_name.contains_key(name) || self.aliases.contains_key(name)
    }

    pub(super) fn named(&self, name: &str) -> Option<&Header> {
        self.all.get(*self.by_name.get(name)?)
    }
}

impl Header {
    pub(super) fn place(&self) -> Option<&Place> {
        match &self.origin {
            Origin::File(place, _) => Some(place),
            _ => None,
        }
    }

    pub(super) fn directives(&self) -> impl Iterator<Item = &Directive> {
        self.scan.iter().flat_map(|scan| &scan.directives).map(|(_, directive)| directive)
    }

    /// Whether it means the same as its file does when that is found as `origin`.
    fn serves(&self, origin: &Origin) -> bool {
        match (&self.origin, origin) {
            (Origin::File(_, own), Origin::File(_, next)) if own != next => {
                !self.scan.as_ref().is_ok_and(|scan| scan.has_include_next)
            }
            _ => true,
        }
    }
}
