//! The content-addressed cache of links and compiles. `docs/cache.md` describes the format.

mod disk;
mod entry;
mod evict;
mod key;
mod memory;
mod watched;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use self::disk::{Claim, Disk};
pub(crate) use self::key::Key;
use self::memory::Memory;
pub(crate) use self::watched::Watched;
use crate::engine::exec::Deadline;
use crate::engine::os;
use crate::engine::sync::lock;
use crate::engine::wire::Wire;
use crate::{Error, Result};

const DEFAULT_DISK_BYTES: u64 = 1 << 30;
const DEFAULT_MEMORY_BYTES: u64 = 128 << 20;

/// Remembers whole links, single modules and compiles, in memory and on disk.
///
/// A result is reused only for the same inputs, options and CUDA files. Any number of threads
/// and processes can share a folder, and each result is then made about once. Trouble with the
/// folder is a warning on the result, never an error. Clones share their memory.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cache {
    memory: Arc<Mutex<Memory>>,
    memory_bytes: u64,
    folder: Option<PathBuf>,
    disk_bytes: u64,
}

/// What a [`Cache`] holds on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct CacheUsage {
    /// The number of results.
    pub entries: u64,
    /// Their total size.
    pub bytes: u64,
}

impl Cache {
    /// The user's cache: in `CUDA_LINK_CACHE_DIR`, else in `cuda-link` under the system's folder
    /// for caches. A user without a home gets memory alone, and so does a set-user-ID program,
    /// whose variables are its caller's to choose.
    ///
    /// Every call gives a clone of the same cache, so the variables are read once.
    pub fn user() -> Self {
        static USER: OnceLock<Cache> = OnceLock::new();
        USER.get_or_init(|| user_folder().map_or_else(Self::in_memory, Self::at)).clone()
    }

    /// A cache in `folder`, which is created, private to the user, when first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { folder: Some(std::path::absolute(&folder).unwrap_or(folder)), ..Self::in_memory() }
    }

    /// A cache that writes nothing to disk.
    pub fn in_memory() -> Self {
        Self {
            memory: Arc::default(),
            memory_bytes: DEFAULT_MEMORY_BYTES,
            folder: None,
            disk_bytes: DEFAULT_DISK_BYTES,
        }
    }

    /// Caps the folder, at 1 GiB by default. The least recently used results go first.
    pub fn max_disk_bytes(self, bytes: u64) -> Self {
        Self { disk_bytes: bytes, ..self }
    }

    /// Caps what is kept in memory, at 128 MiB by default.
    pub fn max_memory_bytes(self, bytes: u64) -> Self {
        Self { memory_bytes: bytes, ..self }
    }

    /// The cache's folder, if it has one.
    pub fn path(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Measures the folder.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`](crate::ErrorKind::Io) if it exists and can't be listed.
    pub fn usage(&self) -> Result<CacheUsage> {
        self.on_disk("list", Disk::usage)
    }

    /// Forgets every result, and returns what was removed from disk. Other files stay.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`](crate::ErrorKind::Io) if a result can't be removed.
    pub fn clear(&self) -> Result<CacheUsage> {
        *lock(&self.memory) = Memory::default();
        self.on_disk("clear", Disk::clear)
    }

    fn disk(&self) -> Option<Disk> {
        self.path().map(|folder| Disk::new(folder, self.disk_bytes))
    }

    fn on_disk(
        &self,
        action: &str,
        act: fn(&Disk) -> std::io::Result<CacheUsage>,
    ) -> Result<CacheUsage> {
        self.disk().map_or(Ok(CacheUsage::default()), |disk| {
            act(&disk).map_err(|cause| Error::io(action, disk.folder(), &cause))
        })
    }
}

fn user_folder() -> Option<PathBuf> {
    let is_trusted = |value: &OsString| !value.is_empty() && !os::is_privileged();
    let variable = |name| std::env::var_os(name).filter(is_trusted).map(PathBuf::from);
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    variable("CUDA_LINK_CACHE_DIR").or_else(|| {
        let caches = if cfg!(windows) {
            absolute("LOCALAPPDATA")
        } else {
            absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
        };
        Some(caches?.join("cuda-link"))
    })
}

/// What a lookup gave.
pub(crate) enum Lookup<T> {
    Hit(T),
    /// Others that want the same result wait until this is dropped.
    Miss(Option<Claim>),
}

impl Cache {
    pub(crate) fn look_up<T: Stored>(&self, key: Key, deadline: &Deadline) -> Result<Lookup<T>> {
        if let Some(value) = lock(&self.memory).get(key) {
            return Ok(Lookup::Hit(value));
        }
        let Some(disk) = self.disk() else { return Ok(Lookup::Miss(None)) };
        let decode =
            |payload: &[u8]| T::decode(payload).inspect(|it| self.remember(key, it, payload));
        if let Some(value) = disk.read(key, decode) {
            return Ok(Lookup::Hit(value));
        }
        let claim = disk.claim(key, deadline)?;
        Ok(disk.read(key, decode).map_or(Lookup::Miss(claim), Lookup::Hit))
    }

    /// Returns a warning if the folder can't be written.
    pub(crate) fn store(&self, key: Key, value: &impl Stored) -> Option<String> {
        let payload = value.encode();
        self.remember(key, value, &payload);
        let disk = self.disk()?;
        let cause = disk.write(key, &payload).err()?;
        Some(format!("the cache in {} can't be written: {cause}", disk.folder().display()))
    }

    fn remember(&self, key: Key, value: &impl Stored, payload: &[u8]) {
        lock(&self.memory).insert(key, value.clone(), payload.len() as u64, self.memory_bytes);
    }
}

/// What a cache can hold.
pub(crate) trait Stored: Wire + Clone + Send + Sync + 'static {}

impl<T: Wire + Clone + Send + Sync + 'static> Stored for T {}
