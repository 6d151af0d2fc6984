//! The cache's folder: reading, writing and claiming entries.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use tempfile::Builder;

use super::{Key, entry};
use crate::Result;
use crate::exec::temporary::private_folders;
use crate::exec::{Deadline, os};

pub(super) const ENTRY: &str = "entry";
pub(super) const CLAIM: &str = "lock";
pub(super) const UNFINISHED: &str = "part";

/// How long to wait for another process's result. A stopped or hanging process keeps its claim.
pub(super) const PATIENCE: Duration = Duration::from_secs(300);

/// This is room for the hashes of about 600 files.
const LOCAL_BYTES: u64 = 64 << 10;

pub(super) struct Disk {
    pub(super) folder: PathBuf,
    pub(super) cap: u64,
}

/// Tells other processes that this one is making an entry. The system ends it if we are killed.
pub(crate) struct Claim {
    path: PathBuf,
    file: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // Closing is not enough while a forked child shares the file.
        let _ = self.file.unlock();
    }
}

/// Options that create a file which only its owner can read.
pub(super) fn private() -> OpenOptions {
    let mut options = File::options();
    options.write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

impl Disk {
    pub(super) fn new(root: &Path, cap: u64) -> Self {
        Self { folder: root.join(format!("v{}", entry::VERSION)), cap }
    }

    /// This folder has what is true only on this machine: the hashes of tools, and the counters.
    pub(super) fn local(root: &Path) -> Self {
        Self { folder: root.join("local"), cap: LOCAL_BYTES }
    }

    fn path(&self, key: Key, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", key.to_hex()))
    }

    pub(super) fn create_folder(&self) -> io::Result<()> {
        private_folders().recursive(true).create(&self.folder)?;
        let is_ours = os::is_ours(&fs::metadata(&self.folder)?);
        if is_ours { Ok(()) } else { Err(io::Error::other("it belongs to another user")) }
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.path(key, ENTRY).exists()
    }

    pub(super) fn is_claimed(&self, key: Key) -> bool {
        self.path(key, CLAIM).exists()
    }

    /// Decodes the entry for `key`, if there is a whole one that this user wrote.
    pub(super) fn read<T>(&self, key: Key, decode: &dyn Fn(&[u8]) -> Option<T>) -> Option<T> {
        let path = self.path(key, ENTRY);
        // This is checked first, because opening a pipe would block.
        path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= self.cap)?;
        // Windows needs the right to write attributes for the time below.
        let opened = File::options().read(true).write(cfg!(windows)).open(&path);
        let mut file = opened.or_else(|_| File::open(&path)).ok()?;
        file.metadata().ok().filter(os::is_ours)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let value = decode(entry::payload(key, &bytes)?)?;
        // The modification time is the last use. A read-only cache still serves hits.
        let _ = file.set_modified(SystemTime::now());
        Some(value)
    }

    /// Decodes a layer's entry, whoever wrote it, and changes nothing. A useless layer is an error.
    pub(super) fn read_shared<T>(
        &self,
        key: Key,
        decode: &dyn Fn(&[u8]) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let path = self.path(key, ENTRY);
        match fs::metadata(&path) {
            Ok(found) if found.is_file() => {
                Ok(entry::payload(key, &fs::read(path)?).and_then(decode))
            }
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => self.folder.parent().map(fs::metadata).transpose().map(|_| None),
        }
    }

    pub(super) fn write(&self, key: Key, payload: &[u8]) -> io::Result<()> {
        let header = entry::header(key, payload);
        let bytes = (header.len() + payload.len()) as u64;
        if bytes > self.cap {
            return Err(io::Error::other(format!("{bytes} bytes are more than its cap")));
        }
        self.create_folder()?;
        let (prefix, suffix) = (format!("{}.", key.to_hex()), format!(".{UNFINISHED}"));
        let mut draft = Builder::new().prefix(&prefix).suffix(&suffix).tempfile_in(&self.folder)?;
        let file = draft.as_file_mut();
        file.write_all(&header).and_then(|()| file.write_all(payload))?;
        // The system's own stamp is too coarse to order entries.
        file.set_modified(SystemTime::now())?;
        draft.into_temp_path().persist(self.path(key, ENTRY))?;
        self.account_for(bytes)
    }

    /// Waits until no other process is making the entry. A claim only saves work, so without
    /// one the caller goes on all the same.
    pub(super) fn claim(&self, key: Key, deadline: &Deadline) -> Result<Option<Claim>> {
        let path = self.path(key, CLAIM);
        let Ok(file) = self.create_folder().and_then(|()| private().open(&path)) else {
            return Ok(None);
        };
        let start = Instant::now();
        loop {
            match file.try_lock() {
                // Without its file, the holder has finished. If it failed, so will the others
                // that waited, and they need not do so one by one.
                Ok(()) if path.exists() => return Ok(Some(Claim { path, file })),
                Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => deadline.check()?,
                _ => return Ok(None),
            }
            let pause = start.elapsed() / 16;
            std::thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(25)));
        }
    }
}
