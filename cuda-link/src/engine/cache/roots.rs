//! The folders that headers come from, so that a header is known by its place within one.

use std::path::{Path, PathBuf};

use crate::engine::wire::Wire;

/// All are absolute.
pub(crate) struct Roots {
    /// Those of the sources, and the caller's include folders, each once.
    own: Vec<PathBuf>,
    /// For each that was given, its place in `own`.
    order: Vec<u32>,
    cuda: Vec<PathBuf>,
    /// The working directory, unless it is the top of the file system or is gone.
    pub(crate) base: Option<PathBuf>,
}

/// The index of a root, and a path within it. Without a root, the path is absolute.
pub(crate) type Located = (Option<u32>, PathBuf);

impl Roots {
    pub(crate) fn new(given: Vec<PathBuf>, cuda: Vec<PathBuf>) -> Self {
        let mut own = Vec::new();
        let place = |folder| {
            let known = own.iter().position(|it| *it == folder).unwrap_or(own.len());
            own.extend((known == own.len()).then_some(folder));
            known as u32
        };
        let order = given.into_iter().map(place).collect();
        let base = std::env::current_dir().ok().filter(|it| it.parent().is_some());
        Self { own, order, cuda, base }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.cuda)
    }

    /// For a key: which folders lie in which. A path then means the same in each that holds it.
    pub(crate) fn shape(&self) -> Vec<u8> {
        let within = |roots: &[PathBuf]| {
            let pairs = roots.iter().flat_map(|outer| roots.iter().map(move |it| (outer, it)));
            Vec::from_iter(pairs.map(|(outer, it)| it.strip_prefix(outer).ok().map(PathBuf::from)))
        };
        (self.order.clone(), (within(&self.own), within(&self.cuda))).encode()
    }

    /// For a key: where they are. It is for a result that has their paths in it.
    pub(crate) fn whereabouts(&self) -> Vec<u8> {
        (Vec::from_iter(self.all().cloned()), self.base.clone()).encode()
    }

    /// The deepest root counts, and of equals the first.
    pub(crate) fn locate(&self, path: &Path) -> Located {
        let around = self
            .all()
            .zip(0..)
            .filter_map(|(root, index)| Some((Some(index), path.strip_prefix(root).ok()?)));
        let (root, rest) = around.min_by_key(|it| it.1.as_os_str().len()).unwrap_or((None, path));
        (root, rest.into())
    }

    pub(crate) fn resolve(&self, (root, rest): &Located) -> PathBuf {
        let root = root.and_then(|index| self.all().nth(index as usize));
        root.map_or_else(|| rest.clone(), |root| root.join(rest))
    }

    pub(crate) fn spell(&self, path: &Path) -> PathBuf {
        spell(self.base.as_deref(), path)
    }
}

/// What a compiler is told, and so what `__FILE__` gives: relative, if it lies under `base`.
pub(crate) fn spell(base: Option<&Path>, path: &Path) -> PathBuf {
    match base.and_then(|base| path.strip_prefix(base).ok()) {
        Some(rest) => Path::new(".").iter().chain(rest).collect(),
        None => path.into(),
    }
}
