//! Looking in memory, the folder, the layers and the store, in that order, and writing to them.

use std::io;
use std::path::Path;
use std::sync::Mutex;

use super::disk::{Claim, Disk, PATIENCE};
use super::notices::kind_of;
use super::sharing::Sharing;
use super::under_way::MemoryClaim;
use super::{Cache, CacheCounters, Key, Stored, entry};
use crate::Result;
use crate::exec::{Deadline, encoding, lock, note};

/// What a lookup gave.
pub(crate) enum Lookup<T> {
    Hit(T),
    /// Others that want the same result wait until this is dropped.
    Miss((Option<Claim>, Option<MemoryClaim>)),
}

/// One request's use of a cache.
pub(crate) struct Visit<'a> {
    pub(super) cache: &'a Cache,
    pub(super) deadline: Deadline,
    sharing: Option<Sharing<'a>>,
    /// Whether others may wait for what it is making.
    claims: bool,
    warnings: Mutex<Vec<String>>,
    has_left_memory: std::sync::OnceLock<()>,
}

impl<'a> Visit<'a> {
    pub(crate) fn new(cache: &'a Cache, deadline: Deadline) -> Self {
        let (warnings, has_left_memory) = Default::default();
        let sharing = Some(Sharing::new(cache));
        Self { cache, deadline, sharing, claims: true, warnings, has_left_memory }
    }

    /// For results that no other machine could use.
    pub(crate) fn without_store(self) -> Self {
        Self { sharing: None, ..self }
    }

    /// For a process whose machine may vanish, and leave its locks on a file server.
    pub(crate) fn without_claims(self) -> Self {
        Self { claims: false, ..self }
    }

    /// Whether a process that shares the folder is making this entry.
    pub(crate) fn is_claimed(&self, key: Key) -> bool {
        self.cache.disk().is_some_and(|disk| disk.is_claimed(key))
    }

    pub(crate) fn is_a_teams(&self) -> bool {
        self.cache.is_a_teams()
    }

    /// Whether a look-up for `key` will end on this machine, unless the entry is damaged.
    pub(crate) fn has_here(&self, key: Key) -> bool {
        let layers = self.cache.layers.iter().map(|root| Disk::new(root, u64::MAX));
        let is_in_memory = self.cache.memory.lock().has(key);
        is_in_memory || self.cache.disk().into_iter().chain(layers).any(|disk| disk.has(key))
    }

    /// Asks the store in one go for entries that are about to be looked up. Without a store, the
    /// keys are not worked out.
    pub(crate) fn fetch(&self, keys: impl IntoIterator<Item = Key>) {
        if let Some(sharing) = self.sharing.as_ref().filter(|_| self.cache.store.is_some()) {
            let lacking = keys.into_iter().filter(|&key| !self.has_here(key)).collect();
            self.heed(sharing.fetch(lacking, &self.deadline));
        }
    }

    /// Finds the first entry for `key` that `accept` takes.
    pub(crate) fn look_up<T: Stored, R>(
        &self,
        key: Key,
        accept: &dyn Fn(T) -> Option<R>,
    ) -> Result<Lookup<R>> {
        let mut claim = Ok((None, None));
        let found = self.search(key, accept, &mut || {
            claim = match self.cache.disk() {
                _ if !self.claims => Ok((None, None)),
                Some(disk) => disk.claim(key, &self.deadline).map(|claim| (claim, None)),
                None => {
                    let claim = self.cache.under_way.claim(key, &self.deadline, PATIENCE);
                    claim.map(|claim| (None, claim))
                }
            };
            claim.is_ok()
        });
        let claim = claim?;
        Ok(match found {
            Some((place, value)) => {
                note!("hit", place = place, key = key.to_hex());
                Lookup::Hit(value)
            }
            None => {
                note!("miss", key = key.to_hex());
                Lookup::Miss(claim)
            }
        })
    }

    /// Finds an entry without a word, and without waiting for whoever may be making it.
    pub(crate) fn find<T: Stored>(&self, key: Key) -> Option<T> {
        self.search(key, &Some, &mut || true).map(|(_, entry)| entry)
    }

    /// Calls `wait` if this machine lacks the entry, and goes on if that says so. Gives the place too.
    fn search<T: Stored, R>(
        &self,
        key: Key,
        accept: &dyn Fn(T) -> Option<R>,
        wait: &mut dyn FnMut() -> bool,
    ) -> Option<(&'static str, R)> {
        let in_memory = || {
            let entry = self.cache.memory.lock().get(key);
            Some(("memory", entry.and_then(accept)?))
        };
        if let Some(hit) = in_memory() {
            return Some(hit);
        }
        self.has_left_memory.get_or_init(|| ());
        let decode = |payload: &[u8]| {
            let entry = encoding::decode::<T>(payload)?;
            accept(entry.clone()).inspect(|_| self.remember(key, entry, payload))
        };
        let in_folder = || Some(("folder", self.cache.disk()?.read(key, &decode)?));
        let in_layers = || Some(("layer", self.in_layers(key, &decode)?));
        let in_store = || Some(("store", self.in_store(key, &decode)?));
        let after_waiting = || wait().then(|| in_memory().or_else(in_folder).or_else(in_store))?;
        in_folder().or_else(in_layers).or_else(after_waiting)
    }

    fn in_layers<R>(&self, key: Key, decode: &dyn Fn(&[u8]) -> Option<R>) -> Option<R> {
        self.cache.layers.iter().find_map(|root| {
            let found = Disk::new(root, u64::MAX).read_shared(key, decode);
            found.inspect_err(|cause| self.warn(unreadable(root, cause))).ok()?
        })
    }

    fn in_store<R>(&self, key: Key, decode: &dyn Fn(&[u8]) -> Option<R>) -> Option<R> {
        let bytes = self.heed(self.sharing.as_ref()?.get(key, &self.deadline))??;
        let Some(payload) = entry::payload(key, &bytes) else {
            self.warn("the cache's store returned a damaged entry".into());
            return None;
        };
        decode(payload).inspect(|_| _ = self.write_to_folder(key, payload))
    }

    fn heed<T>(&self, answer: Result<T, String>) -> Option<T> {
        answer.map_err(|warning| self.warn(warning)).ok()
    }

    pub(crate) fn keep(&self, key: Key, entry: impl Stored) {
        let Ok(payload) = encoding::encode(&entry) else { return };
        self.remember(key, entry, &payload);
        let is_in_folder = self.write_to_folder(key, &payload);
        if let Some(sharing) = &self.sharing {
            self.heed(sharing.put((key, &payload), is_in_folder, &self.deadline));
        }
    }

    /// Reads what [`keep_here`](Self::keep_here) wrote.
    pub(crate) fn read_here<T: Stored>(&self, key: Key) -> Option<T> {
        self.has_left_memory.get_or_init(|| ());
        self.cache.disk()?.read(key, &encoding::decode)
    }

    /// Keeps what is true only on this machine, and so goes to no store.
    pub(crate) fn keep_here(&self, key: Key, entry: &impl Stored) {
        if let Ok(payload) = encoding::encode(entry) {
            self.write_to_folder(key, &payload);
        }
    }

    fn remember(&self, key: Key, entry: impl Stored, payload: &[u8]) {
        self.cache.memory.lock().insert(key, entry, payload.len() as u64, self.cache.memory_bytes);
    }

    fn write_to_folder(&self, key: Key, payload: &[u8]) -> bool {
        let Some(disk) = self.cache.disk() else { return false };
        let failed =
            |cause| format!("the cache in {} can't be written: {cause}", disk.folder.display());
        self.heed(disk.write(key, payload).map_err(failed)).is_some()
    }

    /// Each kind of trouble is told once.
    pub(crate) fn warn(&self, warning: String) {
        let mut warnings = lock(&self.warnings);
        if !warnings.iter().any(|told| kind_of(told) == kind_of(&warning)) {
            warnings.push(warning);
        }
    }

    /// Counts the request, and gives its warnings.
    pub(crate) fn end(self, counts: CacheCounters) -> Vec<String> {
        self.cache.counters.lock().add(counts);
        // A hit in memory must stay far quicker than a write.
        if let Some(local) = self.cache.local().filter(|_| self.has_left_memory.get().is_some()) {
            let _ = local.count(counts);
        }
        self.sharing.as_ref().and_then(Sharing::end).into_iter().for_each(|it| self.warn(it));
        self.warnings()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).clone()
    }
}

fn unreadable(layer: &Path, cause: &io::Error) -> String {
    let fix = match cause.kind() {
        io::ErrorKind::PermissionDenied => "have its owner run `chmod -R a+rX` on it",
        _ => "name a folder that was CUDA_LINK_CACHE_DIR when it was filled",
    };
    format!("the cache layer {} can't be read: {cause} (fix: {fix})", layer.display())
}
