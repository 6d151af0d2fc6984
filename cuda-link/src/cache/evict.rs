//! Measuring the cache's folder, and keeping it under its cap.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::disk::{CLAIM, Disk, ENTRY, UNFINISHED, private};

/// Writers append their sizes to this file, and so learn the total without listing the folder.
const LEDGER: &str = "sizes.ledger";

/// After this many bytes of ledger the folder is counted afresh.
const LONGEST_LEDGER: usize = 8 * 1024;

/// The age at which a claim or an unfinished entry must be that of a killed process.
const ABANDONED: Duration = Duration::from_secs(3600);

/// What a [`Cache`](crate::Cache) holds on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct CacheUsage {
    /// The number of results.
    pub entries: u64,
    /// Their total size.
    pub bytes: u64,
}

/// A file that this crate wrote.
struct CacheFile {
    path: PathBuf,
    is_entry: bool,
    bytes: u64,
    last_use: SystemTime,
}

impl CacheFile {
    fn recognise(item: fs::DirEntry) -> Option<Self> {
        let name = item.file_name().into_string().ok()?;
        let (key, rest) = name.split_once('.')?;
        let is_key = key.len() == 64 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_known = rest == ENTRY || rest == CLAIM || rest.split('.').nth(1) == Some(UNFINISHED);
        let found = item.metadata().ok().filter(|found| is_key && is_known && found.is_file())?;
        let last_use = found.modified().ok()?;
        Some(Self { path: item.path(), is_entry: rest == ENTRY, bytes: found.len(), last_use })
    }
}

fn total(files: &[CacheFile]) -> CacheUsage {
    let entries = files.iter().filter(|file| file.is_entry);
    CacheUsage {
        entries: entries.clone().count() as u64,
        bytes: entries.map(|file| file.bytes).sum(),
    }
}

/// Another process may have removed the file first.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
        _ => Ok(()),
    }
}

impl Disk {
    fn list(&self) -> io::Result<Vec<CacheFile>> {
        match fs::read_dir(&self.folder) {
            Ok(items) => Ok(items.flatten().filter_map(CacheFile::recognise).collect()),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(cause),
        }
    }

    pub(super) fn usage(&self) -> io::Result<CacheUsage> {
        self.list().map(|files| total(&files))
    }

    pub(super) fn clear(&self) -> io::Result<CacheUsage> {
        let files = self.list()?;
        files.iter().try_for_each(|file| remove(&file.path))?;
        remove(&self.folder.join(LEDGER))?;
        Ok(total(&files))
    }

    /// Notes a new entry, and evicts if the folder is now over its cap.
    pub(super) fn account_for(&self, bytes: u64) -> io::Result<()> {
        let path = self.folder.join(LEDGER);
        let ledger = fs::read(&path).unwrap_or_default();
        let (sizes, torn) = ledger.as_chunks();
        let sum =
            sizes.iter().map(|&size| u64::from_le_bytes(size)).fold(bytes, u64::saturating_add);
        if sum <= self.cap && torn.is_empty() && (1..LONGEST_LEDGER).contains(&ledger.len()) {
            private().append(true).open(&path)?.write_all(&bytes.to_le_bytes())
        } else {
            let left = self.evict()?;
            private().truncate(true).open(&path)?.write_all(&left.to_le_bytes())
        }
    }

    /// Removes abandoned files and the least recently used entries. Returns the bytes left.
    fn evict(&self) -> io::Result<u64> {
        let mut files = self.list()?;
        files.sort_unstable_by_key(|file| file.last_use);
        let mut left = total(&files).bytes;
        // Going below the cap spares the next writes a listing.
        let goal = if left > self.cap { self.cap - self.cap / 10 } else { left };
        for file in &files {
            if !file.is_entry && file.last_use.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = remove(&file.path);
            } else if file.is_entry && left > goal && remove(&file.path).is_ok() {
                left -= file.bytes;
            }
        }
        Ok(left)
    }
}
