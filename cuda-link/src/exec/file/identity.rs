//! What identifies one of CUDA's files.

use std::path::{Path, PathBuf};

/// A file's identity on this machine, which changes when the file is replaced or written to.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct ToolFile {
    #[serde(with = "crate::any_path")]
    pub(crate) path: PathBuf,
    /// A file that is gone has no stamp.
    stamp: Option<Stamp>,
    /// Whether another file, which we don't know, does its work. Nothing is then remembered of it.
    pub(crate) is_opaque: bool,
}

/// NVIDIA's smallest `ptxas` has 19 MB. A program far below that is a script or a launcher.
const LEAST_COMPILER_BYTES: u64 = 8 << 20;

/// Times are seconds and nanoseconds on Unix, and ticks on Windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Stamp {
    bytes: u64,
    /// The inode, or on Windows the creation time.
    file: u64,
    modified: (i64, i64),
    /// Copying tools can't set this back. A new hard link or new permissions move it too.
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        #[cfg(unix)]
        let (file, modified, changed) = {
            use std::os::unix::fs::MetadataExt;
            (found.ino(), (found.mtime(), found.mtime_nsec()), (found.ctime(), found.ctime_nsec()))
        };
        #[cfg(windows)]
        let (file, modified, changed) = {
            use std::os::windows::fs::MetadataExt;
            (found.creation_time(), (found.last_write_time().cast_signed(), 0), (0, 0))
        };
        Some(Self { bytes: found.len(), file, modified, changed })
    }
}

impl ToolFile {
    pub(crate) fn of(path: &Path) -> Self {
        Self { path: path.into(), stamp: Stamp::of(path), is_opaque: false }
    }

    /// Whether it is too small to be one of NVIDIA's compilers, and so runs some other program.
    pub(crate) fn is_wrapper(&self) -> bool {
        self.len() < LEAST_COMPILER_BYTES
    }

    pub(crate) fn len(&self) -> u64 {
        self.stamp.map_or(0, |stamp| stamp.bytes)
    }

    /// Whether a library loaded from `self` has the code of `other`.
    pub(crate) fn loads_as(&self, other: &Self) -> bool {
        let content = |stamp: Stamp| (stamp.bytes, stamp.file, stamp.modified);
        self.stamp.is_some() && self.stamp.map(content) == other.stamp.map(content)
    }

    /// Whether this is still the file at its path.
    pub(crate) fn is_on_disk(&self) -> bool {
        self.stamp == Stamp::of(&self.path)
    }
}
