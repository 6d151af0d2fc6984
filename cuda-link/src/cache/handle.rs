//! `Cache`: which places a cache has, and what a user can ask of it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use once_cell::race::OnceBox;

use super::disk::Disk;
use super::memory::Memory;
use super::store::{Guarded, NOT_USED};
use super::team::{self, Team, patience};
use super::under_way::UnderWay;
use super::{CacheCounters, CacheUsage, Store};
use crate::exec::{Shared, os, settings};
use crate::{Error, Result};

const DEFAULT_STORE_TIMEOUT: Duration = Duration::from_secs(2);
const DEFAULT_DISK_BYTES: u64 = 10 << 30;
const DEFAULT_MEMORY_BYTES: u64 = 128 << 20;

/// Remembers whole links, single modules and compiles, in memory and on disk.
///
/// A result is reused for the same inputs, options and CUDA files, wherever they lie. So a folder
/// can be copied to another machine, put in an image as a [layer](Self::layer), or backed by a
/// [store](Self::store). Any number of threads and processes can share a folder, and each result is
/// then made about once. Trouble with the cache is a warning on the result, never an error.
/// Clones share their memory and their counters.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cache {
    pub(super) memory: Arc<Shared<Memory>>,
    pub(super) under_way: Arc<UnderWay>,
    pub(super) memory_bytes: u64,
    pub(super) folder: Option<PathBuf>,
    disk_bytes: u64,
    pub(super) layers: Vec<PathBuf>,
    pub(super) store: Option<Arc<Guarded>>,
    /// It is there if `CUDA_LINK_STORE` names the store.
    pub(super) team: Option<Team>,
    /// The warning, if that variable names none that can be used.
    pub(super) store_fault: Option<String>,
    pub(super) store_timeout: Duration,
    pub(super) counters: Arc<Shared<CacheCounters>>,
}

impl Cache {
    /// The user's cache: in `CUDA_LINK_CACHE_DIR`, else in `cuda-link` under the system's folder
    /// for caches. A user without a home gets memory alone, and so does a set-user-ID program,
    /// whose variables are its caller's to choose. Its [layers](Self::layer) are the folders in
    /// `CUDA_LINK_CACHE_LAYERS`, which lists them as `PATH` does. `CUDA_LINK_CACHE_SIZE` caps it.
    ///
    /// With the feature `store`, `CUDA_LINK_STORE` gives it a team's store, such as
    /// `redis://cache:6379` or `s3://bucket/folder`. New results go there [in the
    /// background](Self::flush). With `rediss://` it makes ring the process's provider for rustls,
    /// unless there is one.
    ///
    /// Every call gives a clone of the same cache, so the variables are read once.
    pub fn user() -> Self {
        static USER: OnceBox<Cache> = OnceBox::new();
        let from_variables = || {
            let cache = user_folder().map_or_else(Self::in_memory, Self::at);
            let cap = settings::cache_bytes().ok().flatten().unwrap_or(DEFAULT_DISK_BYTES);
            let cache = cache.max_disk_bytes(cap);
            let layers = variable("CUDA_LINK_CACHE_LAYERS").unwrap_or_default();
            // An empty item does not mean the working directory, as it would in `PATH`.
            let layers = std::env::split_paths(&layers).filter(|path| path != Path::new(""));
            Box::new(layers.fold(cache, Self::layer).with_teams_store())
        };
        USER.get_or_init(from_variables).clone()
    }

    fn with_teams_store(self) -> Self {
        match team::from_variable() {
            Ok(None) => self,
            Ok(Some((team, store))) => {
                let store = Some(Arc::new(Guarded::new(store, patience::PAUSE)));
                Self { team: Some(team), store, store_timeout: patience::ANSWER, ..self }
            }
            Err(error) => {
                let fix = error.fix().map(|fix| format!(" (fix: {fix})")).unwrap_or_default();
                Self { store_fault: Some(format!("{NOT_USED}: {}{fix}", error.message())), ..self }
            }
        }
    }

    /// Whether its results are meant for other people's machines too.
    pub(crate) fn is_a_teams(&self) -> bool {
        self.team.is_some()
    }

    /// A cache in `folder`, which is created, private to the user, when first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(absolute(folder.into())), ..Self::in_memory() }
    }

    /// A cache that writes nothing to disk. Identical requests that come together wait for one.
    pub fn in_memory() -> Self {
        Self {
            memory: Arc::default(),
            under_way: Arc::default(),
            memory_bytes: DEFAULT_MEMORY_BYTES,
            folder: None,
            disk_bytes: DEFAULT_DISK_BYTES,
            layers: Vec::new(),
            store: None,
            team: None,
            store_fault: None,
            store_timeout: DEFAULT_STORE_TIMEOUT,
            counters: Arc::default(),
        }
    }

    /// Also reads the cache in `folder`, after its own folder and any earlier layers.
    ///
    /// A layer is never written to, and may belong to another user. Naming it is what trusts it:
    /// whoever can write there chooses the code that you run.
    #[doc(alias = "read-only")]
    pub fn layer(mut self, folder: impl Into<PathBuf>) -> Self {
        self.layers.push(absolute(folder.into()));
        self
    }

    /// Asks `store` for what no folder has, and gives it each new result before the request ends.
    /// It takes the place of any other.
    #[doc(alias = "remote", alias = "redis")]
    pub fn store(self, store: impl Store) -> Self {
        Self {
            store: Some(Arc::new(Guarded::new(store, Duration::MAX))),
            team: None,
            store_fault: None,
            ..self
        }
    }

    /// How long to wait for each answer of the store, 2 seconds by default and 20 for a team's.
    /// After a failure the store is left alone for ten times as long, and a team's for a minute at most.
    pub fn store_timeout(self, limit: Duration) -> Self {
        Self { store_timeout: limit, ..self }
    }

    /// Caps the folder, at 10 GiB by default. The least recently used results go first.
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

    /// The folders that it only reads.
    pub fn layers(&self) -> &[PathBuf] {
        &self.layers
    }

    /// What this cache and its clones have done.
    #[doc(alias = "stats")]
    pub fn counters(&self) -> CacheCounters {
        *self.counters.lock()
    }

    /// What all processes have done with the folder since it was cleared. Hits in memory are left out.
    pub fn folder_counters(&self) -> CacheCounters {
        self.local().map(|local| local.counters()).unwrap_or_default()
    }

    /// Measures the folder.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`](crate::ErrorKind::Io) if it exists and can't be listed.
    pub fn usage(&self) -> Result<CacheUsage> {
        self.on_disk("list", Disk::usage)
    }

    /// Forgets every result, and returns what was removed from disk. Other files stay, and so
    /// do the layers and the store. The counters start afresh.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`](crate::ErrorKind::Io) if a result can't be removed.
    pub fn clear(&self) -> Result<CacheUsage> {
        *self.memory.lock() = Memory::default();
        *self.counters.lock() = CacheCounters::default();
        if let Some(local) = self.local() {
            let _ = (local.clear(), std::fs::remove_file(local.counters_file()));
        }
        self.journal_files()
            .into_iter()
            .flatten()
            .for_each(|file| drop(std::fs::remove_file(file)));
        self.on_disk("clear", Disk::clear)
    }

    pub(super) fn disk(&self) -> Option<Disk> {
        self.path().map(|folder| Disk::new(folder, self.disk_bytes))
    }

    pub(super) fn local(&self) -> Option<Disk> {
        self.path().map(Disk::local)
    }

    fn on_disk(
        &self,
        action: &str,
        act: fn(&Disk) -> io::Result<CacheUsage>,
    ) -> Result<CacheUsage> {
        self.disk().map_or(Ok(CacheUsage::default()), |disk| {
            act(&disk).map_err(|cause| Error::io(action, &disk.folder, &cause))
        })
    }
}

fn absolute(folder: PathBuf) -> PathBuf {
    std::path::absolute(&folder).unwrap_or(folder)
}

fn variable(name: &str) -> Option<PathBuf> {
    let is_trusted = |value: &OsString| !value.is_empty() && !os::is_privileged();
    std::env::var_os(name).filter(is_trusted).map(PathBuf::from)
}

fn user_folder() -> Option<PathBuf> {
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
