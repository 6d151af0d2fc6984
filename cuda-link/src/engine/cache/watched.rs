//! The files that a result depends on beyond its request.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::exec::cores;
use crate::engine::wire::wire_struct;

/// A thread pays for about this many paths.
const PATHS_PER_THREAD: usize = 128;

/// Paths in order, each with the hash of its content, or `None` where no file can be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Watched {
    files: Vec<(PathBuf, Option<[u8; 32]>)>,
}

wire_struct!(Watched { files });

impl Watched {
    /// As the `paths` are now.
    pub(crate) fn read(paths: impl IntoIterator<Item = PathBuf>, threads: usize) -> Self {
        let paths = Vec::from_iter(paths);
        let hash = |path: &PathBuf| {
            // Reading a pipe or a device might never end.
            let bytes = path.is_file().then(|| fs::read(path).ok()).flatten();
            Ok((path.clone(), bytes.map(|bytes| blake3::hash(&bytes).into())))
        };
        let files = cores::map(&paths, threads.min(paths.len() / PATHS_PER_THREAD), hash);
        Self::default().and(Self { files: files.unwrap_or_default() })
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.files.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        self.files.dedup();
        self
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().map(|(path, _)| path.clone()).collect()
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
