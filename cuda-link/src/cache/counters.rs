//! How much the cache has helped.

use std::fs::{self, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use super::disk::{Disk, private};

/// Counts of whole links and compiles. One that reuses only some of its steps is a miss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheCounters {
    /// How many came from the cache.
    pub hits: u64,
    /// How many had to be compiled or linked.
    pub misses: u64,
    /// How much longer the hits took when they were made, wherever that was.
    pub time_saved: Duration,
}

impl CacheCounters {
    /// Every build shares the file, so its format is fixed: three little-endian numbers.
    fn from_bytes(bytes: &[u8]) -> Self {
        let numbers = bytes.as_chunks().0.first_chunk().copied().unwrap_or_default();
        let [hits, misses, microseconds] = numbers.map(u64::from_le_bytes);
        Self { hits, misses, time_saved: Duration::from_micros(microseconds) }
    }

    fn to_bytes(self) -> [[u8; 8]; 3] {
        let microseconds = self.time_saved.as_micros().try_into().unwrap_or(u64::MAX);
        [self.hits, self.misses, microseconds].map(u64::to_le_bytes)
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.hits = self.hits.saturating_add(more.hits);
        self.misses = self.misses.saturating_add(more.misses);
        self.time_saved = self.time_saved.saturating_add(more.time_saved);
    }
}

/// A holder of the lock may be stopped, and a count is not worth a long wait.
const MOST_TRIES: u32 = 50;

impl Disk {
    pub(super) fn counters_file(&self) -> PathBuf {
        self.folder.join("counters")
    }

    pub(super) fn counters(&self) -> CacheCounters {
        // Reading a pipe of that name would block.
        let path = self.counters_file();
        let bytes = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
        CacheCounters::from_bytes(&bytes)
    }

    pub(super) fn count(&self, more: CacheCounters) -> io::Result<()> {
        self.create_folder()?;
        let mut file = private().read(true).open(self.counters_file())?;
        if !file.metadata()?.is_file() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        for _ in 0..MOST_TRIES {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(200)),
                _ => break,
            }
        }
        let mut bytes = Vec::new();
        let written = file.read_to_end(&mut bytes).and_then(|_| {
            let mut counters = CacheCounters::from_bytes(&bytes);
            counters.add(more);
            file.rewind().and_then(|()| file.write_all(counters.to_bytes().as_flattened()))
        });
        // Closing is not enough while a forked child shares the file.
        let _ = file.unlock();
        written
    }
}
