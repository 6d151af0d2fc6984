//! The folders that headers come from, and the search through them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use serde::Serialize;

use super::snapshot::Snapshot;

/// With more folders than this, listing each once is quicker than trying each name in each.
const MOST_TRIED: usize = 16;

/// The folders of one compile, each as an absolute path.
pub(crate) struct Roots {
    pub(crate) snapshot: Snapshot,
    /// The include folders, each once, and then CUDA's, and then those of the sources.
    all: Vec<PathBuf>,
    /// The positions of the caller's include folders.
    pub(crate) own: Range<u32>,
    pub(crate) cuda: Range<u32>,
    /// The first position of each folder.
    positions: HashMap<PathBuf, u32>,
    index: OnceLock<Index>,
    /// The working directory, unless it is the top of the file system or is gone.
    pub(crate) base: Option<PathBuf>,
}

/// A path, split so that it can follow its root to another machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    /// It is empty if the path was spelled as an absolute one.
    pub(crate) root: PathBuf,
    pub(crate) within: PathBuf,
}

/// A [`Place`] with the position of its root.
pub(super) type Located = (Option<u32>, OsString);

/// One search for a header.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HeaderSearch {
    pub(crate) name: String,
    /// A folder to try first.
    pub(crate) beside: Option<Place>,
    /// The positions of the roots to try then, as the start and the end of a range.
    pub(crate) folders: (u32, u32),
}

/// The positions of the folders in which a name may be found.
#[derive(Default)]
struct Index {
    /// The key is a name's first part, in lower case because some file systems ignore case.
    listed: HashMap<String, Vec<u32>>,
    unlisted: Vec<u32>,
}

impl Place {
    pub(crate) fn path(&self) -> PathBuf {
        self.root.join(&self.within)
    }

    pub(crate) fn parent(&self) -> Self {
        Self { root: self.root.clone(), within: self.within.parent().unwrap_or("".as_ref()).into() }
    }

    /// Places a source within its own folder.
    pub(crate) fn of_source(path: &Path) -> Option<Self> {
        Some(Self { root: path.parent()?.into(), within: path.file_name()?.into() })
    }
}

impl Roots {
    pub(crate) fn new(
        snapshot: &Snapshot,
        own: &[PathBuf],
        cuda: &[PathBuf],
        of_sources: Vec<PathBuf>,
    ) -> Self {
        let (mut all, mut positions) = (Vec::new(), HashMap::new());
        for folder in own {
            if !positions.contains_key(folder) {
                positions.insert(folder.clone(), all.len() as u32);
                all.push(folder.clone());
            }
        }
        let own = 0..all.len() as u32;
        for folder in cuda.iter().chain(&of_sources) {
            positions.entry(folder.clone()).or_insert(all.len() as u32);
            all.push(folder.clone());
        }
        let cuda = own.end..own.end + cuda.len() as u32;
        let base = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
        let index = OnceLock::new();
        let roots = Self { snapshot: snapshot.clone(), all, own, cuda, positions, index, base };
        snapshot.note_folders(roots.folders(0..roots.cuda.end));
        roots
    }

    pub(crate) fn all(&self) -> &[PathBuf] {
        &self.all
    }

    pub(crate) fn folders(&self, Range { start, end }: Range<u32>) -> &[PathBuf] {
        self.all.get(start as usize..end as usize).unwrap_or_default()
    }

    pub(crate) fn position(&self, root: &Path) -> Option<u32> {
        self.positions.get(root).copied()
    }

    /// Tells a key which folders exist, and which lie in which. A place then means the same under
    /// each root that holds it. Where CUDA is installed does not count.
    pub(crate) fn shape(&self) -> impl Serialize {
        let describe = |(root, position): (&PathBuf, u32)| {
            let is_alike = |other: &u32| self.cuda.contains(other) == self.cuda.contains(&position);
            let around = root.ancestors().skip(1).find_map(|outer| {
                let other = self.position(outer).filter(is_alike)?;
                Some((other, OsString::from(root.strip_prefix(outer).ok()?)))
            });
            (self.snapshot.real_folder(root).is_some(), (self.position(root), around))
        };
        let roots = Vec::from_iter(self.all.iter().zip(0..).map(describe));
        (self.own.end, self.cuda.end, roots)
    }

    /// Tells a key where the folders are, for a result that has their paths in it.
    pub(crate) fn whereabouts(&self) -> impl Serialize + use<> {
        (Vec::from_iter(self.all.iter().map(OsString::from)), self.base.clone().map(OsString::from))
    }

    pub(super) fn locate(&self, place: &Place) -> Located {
        match self.position(&place.root) {
            Some(position) => (Some(position), place.within.clone().into()),
            None => (None, place.path().into()),
        }
    }

    pub(super) fn resolve(&self, (position, within): &Located) -> Place {
        let root = position.and_then(|position| self.all.get(position as usize));
        Place { root: root.cloned().unwrap_or_default(), within: within.into() }
    }

    /// What a compiler is told, and so what `__FILE__` gives: relative, if it lies under `base`.
    pub(crate) fn spell(&self, path: &Path) -> PathBuf {
        match self.base.as_ref().and_then(|base| path.strip_prefix(base).ok()) {
            Some(rest) => Path::new(".").iter().chain(rest).collect(),
            None => path.into(),
        }
    }

    /// The first file that the search comes to.
    pub(crate) fn find(&self, search: &HeaderSearch) -> Option<Place> {
        let HeaderSearch { name, beside, folders: (start, end) } = search;
        let at = |root: &Path, within: &Path| {
            self.snapshot.file_size(&root.join(within)).map(|_| self.without_loops(root, within))
        };
        if Path::new(name).has_root() {
            return at("".as_ref(), name.as_ref());
        }
        if start < end {
            self.snapshot.note_name(name);
        }
        let nearby = beside.as_ref().and_then(|folder| at(&folder.root, &folder.within.join(name)));
        nearby.or_else(|| {
            let mut positions = self.candidates(name, *start..*end).into_iter();
            positions.find_map(|position| at(self.all.get(position as usize)?, name.as_ref()))
        })
    }

    /// Narrows `folders` to the positions that may have `name`, in order.
    fn candidates(&self, name: &str, folders: Range<u32>) -> Vec<u32> {
        // A file system may have other spellings for any name but a plain one.
        let first = match Path::new(name).components().next() {
            Some(Component::Normal(first)) if folders.len() > MOST_TRIED => first.to_str(),
            _ => None,
        };
        let Some(first) = first.filter(|first| first.is_ascii() && !first.contains('~')) else {
            return folders.collect();
        };
        let index = self.index.get_or_init(|| self.make_index());
        let listed = index.listed.get(&first.to_ascii_lowercase()).into_iter().flatten();
        let all = listed.chain(&index.unlisted).copied();
        let mut positions = Vec::from_iter(all.filter(|position| folders.contains(position)));
        positions.sort_unstable();
        positions
    }

    fn make_index(&self) -> Index {
        let mut index = Index::default();
        for (folder, position) in self.folders(0..self.cuda.end).iter().zip(0..) {
            let Some(names) = self.snapshot.listing(folder) else {
                index.unlisted.push(position);
                continue;
            };
            for name in names.iter().filter_map(|name| name.to_str()) {
                index.listed.entry(name.to_ascii_lowercase()).or_default().push(position);
            }
        }
        index
    }

    /// Leaves out each stretch of a path that ends in the folder where it began, as `a/..` does.
    /// Headers that include each other would otherwise have ever longer paths.
    fn without_loops(&self, root: &Path, within: &Path) -> Place {
        let mut parts = within.components().filter(|part| *part != Component::CurDir);
        let file = parts.next_back();
        let mut folder = PathBuf::new();
        let mut passed = vec![(self.snapshot.real_folder(root), folder.clone())];
        for part in parts {
            folder.push(part);
            let real = self.snapshot.real_folder(&root.join(&folder));
            if let Some(at) = passed.iter().position(|(seen, _)| real.is_some() && *seen == real) {
                folder = passed.drain(at..).next().unwrap_or_default().1;
            }
            passed.push((real, folder.clone()));
        }
        folder.extend(file);
        Place { root: root.into(), within: folder }
    }
}
