//! The files that a result depends on beyond its request.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::moves::Stored;
use super::roots::{Located, Roots};
use crate::engine::exec::cores;
use crate::engine::tools::Digest;
use crate::engine::wire::{Wire, wire_struct};

/// A thread pays for about this many paths.
const PATHS_PER_THREAD: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Watched {
    /// Paths in order, each with the hash of its content, or `None` where no file can be read.
    files: Vec<(PathBuf, Option<Digest>)>,
    /// The files whose names may be in the result, through `__FILE__`.
    pub(crate) named: Vec<PathBuf>,
    /// Whether it holds only while the folders stay where they are, as with an absolute `#include`.
    pub(crate) is_pinned: bool,
}

wire_struct!(Watched { files, named, is_pinned });

/// The same without the content, and in terms that hold on any machine.
#[derive(Clone)]
pub(crate) struct Manifest {
    files: Vec<Located>,
    named: Vec<Located>,
    is_pinned: bool,
}

wire_struct!(Manifest { files, named, is_pinned });

impl Stored for Manifest {}

impl Manifest {
    /// The files as they are here and now, and what stands for them in a key.
    pub(crate) fn read(&self, roots: &Roots, threads: usize) -> (Watched, Vec<u8>) {
        let resolve = |paths: &[Located]| Vec::from_iter(paths.iter().map(|it| roots.resolve(it)));
        let (files, named) = (hash_all(&resolve(&self.files), threads), resolve(&self.named));
        let watched = Watched { files, named, is_pinned: self.is_pinned };
        let key = self.key(&watched, roots);
        (Watched::default().and(watched), key)
    }

    /// `watched` has its files in the same order.
    fn key(&self, watched: &Watched, roots: &Roots) -> Vec<u8> {
        let contents = Vec::from_iter(watched.files.iter().map(|(_, hash)| *hash));
        let names = Vec::from_iter(watched.named.iter().map(|path| roots.spell(path)));
        let whereabouts = self.is_pinned.then(|| roots.whereabouts());
        [self.encode(), contents.encode(), names.encode(), whereabouts.encode()].concat()
    }
}

fn hash_all(paths: &[PathBuf], threads: usize) -> Vec<(PathBuf, Option<Digest>)> {
    let hash = |path: &PathBuf| {
        // Reading a pipe or a device might never end.
        let bytes = path.is_file().then(|| fs::read(path).ok()).flatten();
        Ok((path.clone(), bytes.map(|bytes| blake3::hash(&bytes).into())))
    };
    cores::map(paths, threads.min(paths.len() / PATHS_PER_THREAD), hash).unwrap_or_default()
}

impl Watched {
    /// As the `paths` are now.
    pub(crate) fn read(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::default().and(Self { files: hash_all(&Vec::from_iter(paths), 1), ..Self::default() })
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.files.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        self.files.dedup();
        self.named.extend(other.named);
        self.named.sort();
        self.named.dedup();
        self.is_pinned |= other.is_pinned;
        self
    }

    /// Its manifest, and what [`Manifest::read`] gives for a key while nothing changes.
    pub(crate) fn manifest(&self, roots: &Roots) -> (Manifest, Vec<u8>) {
        let files = Vec::from_iter(self.files.iter().map(|(path, _)| roots.locate(path)));
        let is_pinned = self.is_pinned || files.iter().any(|(root, _)| root.is_none());
        let named = self.named.iter().map(|path| roots.locate(path)).collect();
        let manifest = Manifest { files, named, is_pinned };
        let key = manifest.key(self, roots);
        (manifest, key)
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.files.binary_search_by(|(known, _)| known.as_os_str().cmp(path.as_os_str())).is_ok()
    }

    /// Those at which there was a file.
    pub(crate) fn present(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|(_, hash)| hash.is_some()).map(|(path, _)| &**path)
    }

    /// A file that was written after `start`. Its hash may not be of what the compiler read.
    pub(crate) fn changed_since(&self, start: SystemTime) -> Option<&Path> {
        // A date in the future tells of another clock, and not of a change.
        let is_meanwhile = |time| start < time && time <= SystemTime::now();
        self.present().find(|path| last_change(path).is_none_or(is_meanwhile))
    }
}

fn last_change(path: &Path) -> Option<SystemTime> {
    let metadata = path.metadata().ok()?;
    // Renaming a file into place moves only this time.
    #[cfg(unix)]
    return {
        use std::os::unix::fs::MetadataExt;
        let (seconds, rest) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
        let since_epoch = std::time::Duration::new(seconds.unwrap_or(0), rest.unwrap_or(0));
        SystemTime::UNIX_EPOCH.checked_add(since_epoch)
    };
    #[cfg(windows)]
    return metadata.modified().ok();
}
