//! Which header a name means, in the order that nvcc's preprocessor would search.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use super::{Toolkit, standard};
use crate::Input;
use crate::engine::Roots;
use crate::engine::cache::{HeaderSearch, Place};
use crate::engine::cpp::CppSettings;
use crate::nvrtc::preprocessor::HeaderName;

/// Files that only a host compiler's own include folders have: those of glibc, musl, libstdc++,
/// libc++, GCC, clang and Microsoft's compiler. NVRTC can't read their standard headers.
const OF_A_HOST_COMPILER: &[&str] = &[
    "stdc-predef.h",
    "bits/typesizes.h",
    "bits/alltypes.h",
    "bits/stl_algobase.h",
    "__config",
    "stdint-gcc.h",
    "__stddef_max_align_t.h",
    "corecrt.h",
    "vcruntime.h",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// A text that the caller gave, by its name.
    Memory(String),
    /// One of our standard headers, by its name.
    StandIn(String),
    File(Place),
}

impl Origin {
    /// It is equal for one path under two roots, of which one lies in the other.
    pub(super) fn key(&self) -> Self {
        match self {
            Self::File(file) => Self::File(Place { within: file.path(), ..Place::default() }),
            other => other.clone(),
        }
    }
}

/// Searches of the disk, each with what it found.
pub(super) type Searches = Vec<(HeaderSearch, Option<Place>)>;

pub(crate) struct Finder<'a> {
    pub(super) roots: &'a Roots,
    pub(super) in_memory: HashMap<&'a str, &'a Input>,
    pub(super) stand_ins: HashMap<String, String>,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(roots: &'a Roots, settings: &'a CppSettings, toolkit: &Toolkit) -> Self {
        // Of two with one name, the first counts.
        let in_memory = settings.headers.iter().rev().map(|header| (header.0.name(), &header.0));
        let stand_ins = standard::stand_ins(toolkit).into_iter();
        let stand_ins = stand_ins.map(|(name, text)| (name.into(), text.into())).collect();
        Self { roots, in_memory: in_memory.collect(), stand_ins }
    }

    /// What `header` means in the text from `asker`. What that depends on is added to `searches`.
    pub(super) fn find(
        &self,
        asker: &Origin,
        header: &HeaderName,
        searches: &mut Searches,
    ) -> Option<Origin> {
        let HeaderName { name, is_quoted, is_next } = header;
        let Roots { own, cuda, .. } = self.roots;
        let (mut beside, mut start) = (None, 0);
        match (asker, is_next) {
            (Origin::File(file), true) => {
                let position = self.roots.position(&file.root).filter(|&at| at < cuda.end);
                start = position.map_or(0, |position| position + 1);
            }
            (Origin::StandIn(_), true) => {
                return self.search(name, None, cuda.clone(), searches).map(Origin::File);
            }
            (Origin::Memory(_), true) => {}
            (_, false) => {
                let relative = match asker {
                    Origin::Memory(includer) if *is_quoted => relative_to(includer, name),
                    _ => None,
                };
                let mut names = relative.into_iter().chain([name.clone()]);
                if let Some(name) = names.find(|name| self.in_memory.contains_key(&**name)) {
                    return Some(Origin::Memory(name));
                }
                if let (Origin::File(file), true) = (asker, is_quoted) {
                    beside = Some(file.parent());
                }
            }
        }
        if !self.stand_ins.contains_key(name) {
            return self.search(name, beside, start..cuda.end, searches).map(Origin::File);
        }
        // A project's own header comes before ours. CUDA's and the host compiler's do not.
        while let Some(found) = self.search(name, beside.clone(), start..own.end, searches) {
            if self.is_the_projects(&found, searches) {
                return Some(Origin::File(found));
            }
            if beside.take().is_none() {
                start = self.roots.position(&found.root).map_or(own.end, |position| position + 1);
            }
        }
        Some(Origin::StandIn(name.clone()))
    }

    fn search(
        &self,
        name: &str,
        beside: Option<Place>,
        folders: Range<u32>,
        searches: &mut Searches,
    ) -> Option<Place> {
        let search =
            HeaderSearch { name: name.into(), beside, folders: (folders.start, folders.end) };
        let found = self.roots.find(&search);
        searches.push((search, found.clone()));
        found
    }

    fn is_the_projects(&self, file: &Place, searches: &mut Searches) -> bool {
        let root = Place { root: file.root.clone(), ..Place::default() };
        let has = |marker: &&str| self.search(marker, Some(root.clone()), 0..0, searches).is_some();
        !self.is_cudas(&file.path()) && !OF_A_HOST_COMPILER.iter().any(has)
    }

    pub(super) fn is_cudas(&self, file: &Path) -> bool {
        let folders = self.roots.folders(self.roots.cuda.clone());
        folders.iter().any(|folder| file.starts_with(folder))
    }
}

/// `lib/b.h`, for `../b.h` in `lib/detail/a.h`.
fn relative_to(includer: &str, spelled: &str) -> Option<String> {
    let mut parts = Vec::from_iter(includer.split('/'));
    parts.pop();
    for part in spelled.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
