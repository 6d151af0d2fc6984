//! The content-addressed cache of links and compiles. `docs/cache.md` describes the format.

mod disk;
mod entry;
mod evict;
mod key;
mod memory;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use self::disk::Disk;
pub(crate) use self::key::Key;
use self::memory::Memory;
use crate::run::{Deadline, Runner};
use crate::sync::lock;
use crate::toolchain::ToolFile;
use crate::wire::Wire;
use crate::{Error, Result};

const DEFAULT_DISK_BYTES: u64 = 1 << 30;
const DEFAULT_MEMORY_BYTES: u64 = 128 << 20;

/// Remembers whole links, single modules and NVVM compiles, in memory and on disk.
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
    /// for caches. A user without a home gets memory alone.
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
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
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

/// A result, and what the cache had to do with it.
pub(crate) struct Cached<T> {
    pub(crate) value: T,
    pub(crate) is_hit: bool,
    /// Why the result could not be stored.
    pub(crate) warning: Option<String>,
}

impl<T> Cached<T> {
    pub(crate) fn miss(value: T) -> Self {
        Self { value, is_hit: false, warning: None }
    }
}

impl Runner {
    /// The cached result of a request, or else what `make` gives.
    ///
    /// `request` must encode everything but `files` that could shape the result. It is not
    /// called when there is no cache.
    pub(crate) fn cached<T: Wire + Clone + Send + Sync + 'static>(
        &self,
        request: impl FnOnce() -> Vec<u8>,
        files: &[ToolFile],
        deadline: &Deadline,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Cached<T>> {
        self.cached_if(request, files, deadline, || Ok((make()?, true)))
    }

    /// The same, but `make` also says whether its result may be stored.
    pub(crate) fn cached_if<T: Wire + Clone + Send + Sync + 'static>(
        &self,
        request: impl FnOnce() -> Vec<u8>,
        files: &[ToolFile],
        deadline: &Deadline,
        make: impl FnOnce() -> Result<(T, bool)>,
    ) -> Result<Cached<T>> {
        let Some(cache) = &self.cache else { return Ok(Cached::miss(make()?.0)) };
        let key = Key::of_request(&request(), files);
        let hit = |value| Ok(Cached { value, is_hit: true, warning: None });
        if let Some(value) = lock(&cache.memory).get(key) {
            return hit(value);
        }
        let remember = |value: &T, bytes: usize| {
            lock(&cache.memory).insert(key, value.clone(), bytes as u64, cache.memory_bytes);
        };

        let disk = cache.disk();
        let read = || {
            disk.as_ref()?.read(key, |payload| {
                T::decode(payload).inspect(|value| remember(value, payload.len()))
            })
        };
        if let Some(value) = read() {
            return hit(value);
        }
        let _claim = disk.as_ref().map(|disk| disk.claim(key, deadline)).transpose()?;
        if let Some(value) = read() {
            return hit(value);
        }

        let (value, may_store) = make()?;
        let mut made = Cached::miss(value);
        // A file that was replaced meanwhile may not be the one that did the work.
        if may_store && files.iter().all(|file| file.is_current(self.worker.is_none())) {
            let payload = made.value.encode();
            remember(&made.value, payload.len());
            made.warning = disk.and_then(|disk| {
                let cause = disk.write(key, &payload).err()?;
                Some(format!("the cache in {} can't be written: {cause}", disk.folder().display()))
            });
        }
        Ok(made)
    }
}
