//! The headers that a result depends on beyond its request.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::moves::Stored;
use super::roots::{HeaderSearch, Located, Place, Roots};
use super::snapshot::Content;
use crate::exec::file::Digest;
use crate::exec::{cores, encode};
use crate::input::Limits;

/// A thread pays for about this many searches.
const SEARCHES_PER_THREAD: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Watched {
    /// Each search, with what it found.
    pub(crate) searches: BTreeMap<HeaderSearch, Option<Place>>,
    /// The files that the compiler read, each with its hash and its identity.
    read: BTreeMap<PathBuf, (Digest, Vec<u8>)>,
    /// The files whose names may be in the result, through `__FILE__`.
    pub(crate) named: BTreeSet<Place>,
}

/// The searches to make again, in terms that hold on any machine.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Manifest {
    searches: Vec<StoredSearch>,
    named: Vec<Located>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct StoredSearch {
    name: String,
    beside: Option<Located>,
    folders: (u32, u32),
    /// Whether the content of what it finds counts too.
    is_read: bool,
}

impl Stored for Manifest {}

impl StoredSearch {
    fn resolve(&self, roots: &Roots) -> HeaderSearch {
        let beside = self.beside.as_ref().map(|folder| roots.resolve(folder));
        HeaderSearch { name: self.name.clone(), beside, folders: self.folders }
    }
}

impl Manifest {
    /// Makes the searches again. It gives `None` if a header can't be read.
    pub(crate) fn read(&self, roots: &Roots, limits: &Limits, threads: usize) -> Option<Watched> {
        let repeat = |stored: &StoredSearch| {
            let search = stored.resolve(roots);
            let found = roots.find(&search);
            let read = |place: &Place| roots.snapshot.content(&place.path(), limits);
            let content = found.as_ref().filter(|_| stored.is_read).map(read).transpose()?;
            Ok((search, found, content))
        };
        let threads = threads.min(self.searches.len() / SEARCHES_PER_THREAD);
        let named = self.named.iter().map(|file| roots.resolve(file)).collect();
        let mut watched = Watched { named, ..Watched::default() };
        for (search, found, content) in cores::map(&self.searches, threads, repeat).ok()? {
            if let Some((place, content)) = found.as_ref().zip(content) {
                watched.note_read(place.path(), &content);
            }
            watched.searches.insert(search, found);
        }
        Some(watched)
    }

    /// The files that were read, in an order that holds on any machine.
    pub(crate) fn places(&self, watched: &Watched, roots: &Roots) -> Vec<Place> {
        let read = self.searches.iter().filter(|search| search.is_read);
        read.filter_map(|search| watched.searches.get(&search.resolve(roots))?.clone()).collect()
    }

    /// What stands in a key for the answers that `watched` has to these searches.
    pub(crate) fn key(&self, watched: &Watched, roots: &Roots) -> Option<Vec<u8>> {
        let (mut answers, mut files, mut is_pinned) = (Vec::new(), HashMap::new(), false);
        for search in &self.searches {
            let found = watched.searches.get(&search.resolve(roots)).and_then(Option::as_ref);
            let read = found.filter(|_| search.is_read).and_then(|place| watched.content(place));
            // A file's number differs between machines, so it only tells which files are one.
            let content = read.map(|(digest, identity)| {
                let count = files.len() as u32;
                (*digest, *files.entry(identity).or_insert(count))
            });
            let located = found.map(|place| roots.locate(place));
            is_pinned |= matches!(located, Some((None, _)));
            answers.push((located, content));
        }
        let spell = |file| roots.spell(&roots.resolve(file).path()).into_os_string();
        let spellings = Vec::from_iter(self.named.iter().map(spell));
        encode(&(self, answers, spellings, is_pinned.then(|| roots.whereabouts()))).ok()
    }
}

impl Watched {
    pub(crate) fn note_read(&mut self, file: PathBuf, content: &Content) {
        self.read.insert(file, (content.file.digest(), content.identity.clone()));
    }

    /// Has something else stand for the content of a file that was read.
    pub(crate) fn set_digest(&mut self, file: &Path, digest: Digest) {
        self.read.get_mut(file).into_iter().for_each(|read| read.0 = digest);
    }

    fn content(&self, file: &Place) -> Option<&(Digest, Vec<u8>)> {
        self.read.get(&file.path())
    }

    /// Merges two records. It gives `None` if they saw different files.
    pub(crate) fn and(mut self, other: Self) -> Option<Self> {
        fn merge<K: Ord, V: Clone + Eq>(all: &mut BTreeMap<K, V>, more: BTreeMap<K, V>) -> bool {
            more.into_iter().all(|(key, value)| *all.entry(key).or_insert(value.clone()) == value)
        }
        self.named.extend(other.named);
        (merge(&mut self.searches, other.searches) && merge(&mut self.read, other.read))
            .then_some(self)
    }

    pub(crate) fn manifest(&self, roots: &Roots) -> Manifest {
        let store = |(search, found): (&HeaderSearch, &Option<Place>)| StoredSearch {
            name: search.name.clone(),
            beside: search.beside.as_ref().map(|folder| roots.locate(folder)),
            folders: search.folders,
            is_read: found.as_ref().is_some_and(|place| self.content(place).is_some()),
        };
        let named = self.named.iter().map(|file| roots.locate(file)).collect();
        Manifest { searches: self.searches.iter().map(store).collect(), named }
    }
}
