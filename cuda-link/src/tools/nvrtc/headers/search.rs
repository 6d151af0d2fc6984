//! Which header a name means, in the order that nvcc's preprocessor would search.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::standard;
use super::toolkit::Toolkit;
use crate::cache::{HeaderSearch, Place, Roots};
use crate::format::preprocessor::HeaderName;
use crate::options::Options;
use crate::{Input, Limits};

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
    /// A file, with the position of the folder at which an `#include_next` in it starts.
    File(Place, u32),
}

impl Origin {
    /// A key that is equal for one path, whichever search came to it.
    pub(super) fn key(&self) -> Self {
        if let Self::File(file, _) = self { Self::key_of_file(file.path()) } else { self.clone() }
    }

    pub(super) fn key_of_file(path: PathBuf) -> Self {
        Self::File(Place { within: path, ..Place::default() }, 0)
    }
}

/// Searches of the disk, each with what it found.
pub(super) type Searches = Vec<(HeaderSearch, Option<Place>)>;

pub(crate) struct Finder<'a> {
    pub(super) roots: &'a Roots,
    pub(super) limits: &'a Limits,
    pub(super) in_memory: HashMap<&'a str, &'a Input>,
    pub(super) stand_ins: HashMap<&'static str, &'static str>,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(
        roots: &'a Roots,
        options: &'a Options,
        toolkit: &Toolkit,
        limits: &'a Limits,
    ) -> Self {
        // Of two with one name, the first counts.
        let in_memory = options.header.0.iter().rev().map(|header| (header.name(), header));
        let stand_ins = standard::stand_ins(toolkit).into_iter().collect();
        Self { roots, limits, in_memory: in_memory.collect(), stand_ins }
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
        if let Some(found) = self.memory_name(asker, header).filter(|_| !is_next) {
            return Some(Origin::Memory(found));
        }
        let (mut beside, mut start) = match (asker, is_next) {
            (Origin::File(_, next), true) => (None, *next),
            (Origin::StandIn(_), true) => return self.on_disk(name, None, cuda.clone(), searches),
            (Origin::File(includer, _), false) if *is_quoted => (Some(includer.parent()), 0),
            _ => (None, 0),
        };
        if !self.stand_ins.contains_key(&**name) {
            return self.on_disk(name, beside, start..cuda.end, searches);
        }
        while let Some(Origin::File(file, next)) =
            self.on_disk(name, beside.take(), start..own.end, searches)
        {
            if self.comes_before_ours(&file, name, searches) {
                return Some(Origin::File(file, next));
            }
            start = next;
        }
        Some(Origin::StandIn(name.clone()))
    }

    /// What `__has_include` says of a search that gave `found`.
    pub(super) fn exists(found: Option<Origin>) -> bool {
        found
            .is_some_and(|it| !matches!(it, Origin::StandIn(name) if standard::is_makeshift(&name)))
    }

    fn memory_name(&self, asker: &Origin, header: &HeaderName) -> Option<String> {
        let relative = match asker {
            Origin::Memory(includer) if header.is_quoted => relative_to(includer, &header.name),
            _ => None,
        };
        let mut names = relative.into_iter().chain([header.name.clone()]);
        names.find(|name| self.in_memory.contains_key(&**name))
    }

    fn on_disk(
        &self,
        name: &str,
        beside: Option<Place>,
        folders: Range<u32>,
        searches: &mut Searches,
    ) -> Option<Origin> {
        let search =
            HeaderSearch { name: name.into(), beside, folders: (folders.start, folders.end) };
        let found = self.roots.find(&search);
        let is_beside =
            self.roots.find(&HeaderSearch { folders: (0, 0), ..search.clone() }).is_some();
        searches.push((search, found.clone()));
        let file = found?;
        // One of CUDA's folders may be among the caller's too, and then has an earlier position.
        let position = self.roots.position(&file.root).filter(|_| !is_beside);
        Some(Origin::File(file, position.map_or(0, |position| position.max(folders.start) + 1)))
    }

    /// Whether `file` hides our standard header of this `name`. A project's own header does, while
    /// the host compiler's and those at the top of CUDA's folders do not. Up to CUDA 12.4, the files of
    /// `cuda/std` include each other by such names.
    fn comes_before_ours(&self, file: &Place, name: &str, searches: &mut Searches) -> bool {
        let (path, of_cuda) = (file.path(), self.roots.folders(self.roots.cuda.clone()));
        let root = Place { root: file.root.clone(), ..Place::default() };
        let has =
            |marker: &&str| self.on_disk(marker, Some(root.clone()), 0..0, searches).is_some();
        !(of_cuda.iter().any(|folder| path == folder.join(name))
            || file.within == Path::new(name) && OF_A_HOST_COMPILER.iter().any(has))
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
