//! The entries that have yet to reach the team's store. Each is an empty file, named for its key.
//!
//! One sender at a time works through them. What a process leaves behind, the next one sends.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::disk::{Disk, private};
use super::notices::Notice;
use super::team::patience;
use super::{Cache, Key, entry, evict};
use crate::exec::temporary::private_folders;
use crate::exec::{Deadline, POLL, SHALLOW, os, spawn};
use crate::{Error, ErrorKind, Result};

const BATCH_ENTRIES: usize = 256;
const BATCH_BYTES: usize = 16 << 20;

/// How long a result waits for a store that takes none.
const KEPT: Duration = Duration::from_secs(24 * 3600);

static IS_THE_COMMAND: AtomicBool = AtomicBool::new(false);

/// From now on `cuda-link cache flush` sends the results, since this process will end too soon.
pub fn send_from_another_process() {
    IS_THE_COMMAND.store(true, Relaxed);
}

pub(super) struct Outbox {
    folder: PathBuf,
    disk: Disk,
}

impl Outbox {
    pub(super) fn post(&self, key: Key) -> io::Result<()> {
        private_folders().recursive(true).create(&self.folder)?;
        private().open(self.folder.join(key.to_hex())).map(drop)
    }

    fn keys(&self) -> Vec<Key> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        files.filter_map(|file| Key::from_hex(file.file_name().to_str()?)).collect()
    }

    fn remove(&self, key: Key) -> io::Result<()> {
        evict::remove(&self.folder.join(key.to_hex()))
    }

    fn drop_the_old(&self) {
        let age = |key: &Key| {
            self.folder.join(key.to_hex()).metadata().ok()?.modified().ok()?.elapsed().ok()
        };
        self.keys()
            .into_iter()
            .filter(|key| age(key) > Some(KEPT))
            .for_each(|key| drop(self.remove(key)));
    }

    /// The sender holds its lock.
    fn lock_file(&self) -> io::Result<File> {
        private().open(self.folder.join("sender"))
    }

    /// Takes the next batch off `keys`. An entry that has been evicted is left out.
    fn batch(&self, keys: &mut Vec<Key>) -> (Vec<Key>, Vec<(String, Vec<u8>)>) {
        let (mut taken, mut entries, mut bytes) = (Vec::new(), Vec::new(), 0);
        while taken.len() < BATCH_ENTRIES
            && bytes < BATCH_BYTES
            && let Some(key) = keys.pop()
        {
            if let Some(entry) = self.disk.read(key, &|payload| Some(entry::whole(key, payload))) {
                bytes += entry.len();
                entries.push((key.to_hex(), entry));
            }
            taken.push(key);
        }
        (taken, entries)
    }
}

impl Cache {
    /// There is one only with a folder, and a team's store that may be written to.
    pub(super) fn outbox(&self) -> Option<Outbox> {
        let team = self.team.as_ref().filter(|team| !team.is_read_only)?;
        let name = format!("outbox-{:.16}", blake3::hash(team.name.as_bytes()).to_hex());
        Some(Outbox { folder: self.local()?.folder.join(name), disk: self.disk()? })
    }

    /// Waits until every new result has reached the store that `CUDA_LINK_STORE` names.
    ///
    /// They are sent in the background, and what a process leaves unsent goes with the next one's.
    /// So only a machine that is about to vanish, as in CI, needs this.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`] if the store can't be used, or does not take them. They are tried again with
    /// later results, for a day.
    pub fn flush(&self) -> Result<()> {
        let failed = |warning| Error::new(ErrorKind::Io, warning);
        self.store_fault.clone().map_or(Ok(()), |warning| Err(failed(warning)))?;
        let Some(outbox) = self.outbox() else { return Ok(()) };
        // A result that came just before the lock was freed has started no sender of its own.
        while !outbox.keys().is_empty() {
            let lock =
                outbox.lock_file().map_err(|cause| Error::io("lock", &outbox.folder, &cause))?;
            // Without locks, two senders only do the same work.
            let _ = lock.lock();
            let refusal = self.send_all(&outbox).err();
            self.set_notice(Notice::Refusal, refusal.as_deref());
            // Closing is not enough while a forked child shares the file.
            let _ = lock.unlock();
            if let Some(warning) = refusal {
                outbox.drop_the_old();
                return Err(failed(warning));
            }
        }
        Ok(())
    }

    fn send_all(&self, outbox: &Outbox) -> Result<(), String> {
        let mut keys = outbox.keys();
        while let Some(store) = self.store.as_ref().filter(|_| !keys.is_empty()) {
            let (sent, entries) = outbox.batch(&mut keys);
            store.put(entries, patience::BATCH, &Deadline::new(None))?;
            let unwritten =
                |cause| format!("{} can't be written: {cause}", outbox.folder.display());
            sent.into_iter().try_for_each(|key| outbox.remove(key)).map_err(unwritten)?;
        }
        Ok(())
    }

    /// The warning, if the store did not take the latest results.
    pub(super) fn refusal(&self) -> Option<String> {
        self.outbox().and_then(|_| self.notice(Notice::Refusal)).map(|(_, warning)| warning)
    }

    /// Has the results sent, unless a sender is at work.
    pub(super) fn start_sending(&self) {
        let Some(lock) = self.outbox().and_then(|outbox| outbox.lock_file().ok()) else { return };
        if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return;
        }
        let _ = lock.unlock();
        if IS_THE_COMMAND.load(Relaxed) {
            let _ = std::env::current_exe().and_then(start_apart);
        } else {
            let cache = self.clone();
            let _ = spawn(SHALLOW, move || drop(cache.flush()));
        }
    }

    /// Ends a build: waits up to `limit` for the sender, and gives the warning if it is not done.
    pub(crate) fn last_words(&self, limit: Duration) -> Option<String> {
        let start = Instant::now();
        if self.unsent() > 0 {
            self.start_sending();
        }
        let has_failed = || {
            let refusal = self.notice(Notice::Refusal);
            refusal.is_some_and(|(age, _)| age < start.elapsed()) || self.stall().is_some()
        };
        while self.unsent() > 0 && start.elapsed() < limit && !has_failed() {
            std::thread::sleep(POLL);
        }
        let unsent = Some(self.unsent()).filter(|&count| count > 0)?;
        Some(self.refusal().unwrap_or_else(|| {
            format!(
                "the cache's store has yet to get {unsent} results (fix: before this machine \
                 goes away, run `cuda-link cache flush`)"
            )
        }))
    }

    pub(super) fn unsent(&self) -> usize {
        self.outbox().map_or(0, |outbox| outbox.keys().len())
    }
}

/// A build waits for whoever has its pipes open, so the sender gets none.
fn start_apart(command: PathBuf) -> io::Result<()> {
    os::withhold_inherited_files();
    let mut sender = Command::new(command);
    sender.args(["cache", "flush"]).stdin(Stdio::null()).stdout(Stdio::null());
    os::shield(sender.stderr(Stdio::null()));
    sender.spawn().map(drop)
}
