//! The key of a group of kernels: all that can shape their code, and nothing else.
//!
//! It has every function, variable and type that they reach, as the front end lists it. What the
//! listing lacks comes from the source's lines or from the kernels' directives, and where neither
//! will do, the key covers the whole file.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::listing::Listing;
use super::source::Source;
use crate::cache::Key;
use crate::exec::file::Digest;
use crate::format::Outline;
use crate::format::cpp::{Entity, Group, Span, digest_of_types};
use crate::nvcc::identity::digest;

pub(super) struct Keys<'a> {
    source: &'a Source<'a>,
    listing: &'a Listing,
    common: Digest,
    /// Stands for all that can define a type, if the listing may lack a struct's alignment.
    types: Option<Digest>,
    /// Those of each kernel that has any.
    directives: HashMap<String, Vec<u8>>,
    /// A template's instances share their lines.
    lines: RefCell<HashMap<&'a Span, Option<Digest>>>,
}

pub(super) struct Keyed {
    pub(super) group: Group,
    /// There is none if nothing can be cached.
    pub(super) key: Option<Key>,
    /// The entities that it reaches, the nearest first.
    pub(super) reach: Vec<usize>,
    /// An entity that makes its key cover the whole file.
    pub(super) unaccounted: Option<usize>,
}

impl<'a> Keys<'a> {
    /// `ptx` has every kernel, with or without its body. It is needed if they may have directives.
    pub(super) fn new(
        source: &'a Source,
        listing: &'a Listing,
        ptx: Option<&Outline>,
    ) -> Option<Self> {
        let mut directives = HashMap::new();
        if source.hints.has_directives {
            let ptx = ptx?;
            let kernels = ptx.items.iter().filter(|item| item.is_kernel());
            directives.extend(kernels.map(|kernel| (kernel.name().into(), ptx.directives(kernel))));
            directives.retain(|_, lines: &mut Vec<u8>| !lines.is_empty());
        }
        let hides = source.hints.aligns_unseen
            || listing.code.entities.iter().any(|entity| entity.aligns_unseen);
        let types = hides.then(|| digest_of_types(source.text.bytes()));
        Some(Self {
            source,
            listing,
            types,
            common: source.common(),
            directives,
            lines: RefCell::default(),
        })
    }

    pub(super) fn of(&self, group: Group) -> Keyed {
        let (code, mut roots) = (&self.listing.code, group.roots.clone());
        roots.sort_by_key(|&root| code.entities[root].digest);
        let reach = code.reach(&roots);
        let mut numbers = vec![0_u32; code.entities.len()];
        reach.iter().zip(0..).for_each(|(&entity, number)| numbers[entity] = number);
        let (mut text, mut unaccounted) = (Vec::new(), None);
        for (index, entity) in reach.iter().map(|&index| (index, &code.entities[index])) {
            text.extend(entity.digest);
            text.extend(entity.uses.len().to_le_bytes());
            text.extend(entity.uses.iter().flat_map(|&used| numbers[used].to_le_bytes()));
            match self.unlisted(entity) {
                Some(more) if more.is_empty() => text.push(0),
                Some(more) => text.extend([1].into_iter().chain(digest(&more))),
                None => _ = unaccounted.get_or_insert(index),
            }
        }
        // `ptxas` lays out shared memory in the order of its declarations.
        let mut shared =
            Vec::from_iter(reach.iter().filter(|&&entity| code.entities[entity].is_shared));
        shared.sort_by_key(|&&entity| code.position(&code.entities[entity].name));
        let shared = Vec::from_iter(shared.into_iter().map(|&entity| numbers[entity]));
        let whole = unaccounted.map(|_| self.source.whole());
        let types =
            self.types.filter(|_| reach.iter().any(|&entity| code.entities[entity].is_struct));
        let parts = (
            "kernels",
            self.common,
            roots.len(),
            blake3::hash(&text).as_bytes().to_owned(),
            shared,
            types,
            whole,
        );
        Keyed { group, key: self.source.unit.key(&parts), reach, unaccounted }
    }

    /// What shapes the entity's code although the listing lacks it. `None` if that can't be known.
    fn unlisted(&self, entity: &'a Entity) -> Option<Vec<Digest>> {
        let (hints, spans) = (&self.source.hints, &entity.spans);
        // An attribute in a file that a function includes may lie outside the lines that we know.
        let is_spread = spans.len() > 1 && hints.has_any_in_place();
        if is_spread || entity.has_nan || spans.iter().any(|span| hints.assumes(span)) {
            return None;
        }
        let spans = spans.iter().filter(|span| self.source.keeps_lines || hints.touches(span));
        let directives = entity.is_kernel.then(|| self.directives.get(&entity.name)).flatten();
        spans
            .map(|span| self.lines(span))
            .chain(directives.map(|lines| Some(digest(lines))))
            .collect()
    }

    fn lines(&self, span: &'a Span) -> Option<Digest> {
        *self.lines.borrow_mut().entry(span).or_insert_with(|| {
            let lines = self.source.text.lines(&span.file, &span.lines)?;
            Some(match self.source.keeps_lines {
                true => digest(&(&span.file, &span.lines, lines)),
                false => digest(&Vec::from_iter(lines.iter().map(|(_, text)| text.trim_ascii()))),
            })
        })
    }

    /// Whether the key has each line that the group's PTX names. A call in a default argument, for
    /// one, is told by the line of the declaration.
    pub(super) fn has_lines_of(&self, keyed: &Keyed, ptx: &[u8]) -> bool {
        if !self.source.keeps_lines || keyed.unaccounted.is_some() {
            return true;
        }
        let spans =
            keyed.reach.iter().flat_map(|&entity| &self.listing.code.entities[entity].spans);
        let mut known: HashMap<&[u8], Vec<_>> = HashMap::new();
        for span in HashSet::<&Span>::from_iter(spans) {
            known.entry(&span.file).or_default().push(&span.lines);
        }
        let known = Vec::from_iter(known.into_iter().map(|(file, lines)| (full_path(file), lines)));
        crate::format::source_lines(ptx).is_some_and(|files| {
            files.into_iter().all(|(file, lines)| {
                let file = full_path(file);
                let spans = Vec::from_iter(
                    known.iter().filter(|(path, _)| *path == file).flat_map(|(_, lines)| lines),
                );
                lines.iter().all(|line| *line == 0 || spans.iter().any(|span| span.contains(line)))
            })
        })
    }
}

/// The compiler writes a file's name in full, and without `..`.
fn full_path(name: &[u8]) -> PathBuf {
    let (name, mut path) = (Path::new(OsStr::from_bytes(name)), PathBuf::new());
    for part in std::path::absolute(name).as_deref().unwrap_or(name).components() {
        if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
    }
    path
}
