//! The headers that NVRTC carries, unpacked and kept whole.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use once_cell::race::OnceBox;

use crate::exec::temporary::private_folders;
use crate::exec::{PerProcess, Temporary};
use crate::tools::nvrtc::calls::InstallHeadersJob;
use crate::tools::{Executor, Tool};
use crate::{Cache, ErrorKind, Result, Version};

/// NVRTC writes this file last, and unpacks nothing while it is there.
const MARKER: &str = ".nvrtc_headers_version";

/// Ours. It has the count of the files, since a cleaner may remove those that are seldom read.
const COUNT: &str = ".count";

/// How long a count stands before the folder is walked again.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// The folder of the bundle: beside the cache's entries, or else a temporary one. `None` if there is
/// no room in either.
pub(super) fn bundle(
    nvrtc: &Tool,
    release: Version,
    executor: &Executor,
) -> Result<Option<PathBuf>> {
    // A later process sweeps it away.
    static WITHOUT_HOME: OnceBox<Option<Temporary>> = OnceBox::new();
    let users = Cache::user();
    let lasting = executor.runner.cache.as_ref().and_then(Cache::path).or(users.path());
    let temporary = std::iter::once_with(|| {
        WITHOUT_HOME.get_or_init(|| Box::new(Temporary::folder().ok())).as_ref()
    });
    for root in lasting.into_iter().chain(temporary.flatten().map(Temporary::path)) {
        let folder = root.join("headers").join(release.to_string());
        if is_whole(&folder) || unpack(&folder, nvrtc, executor)? {
            return Ok(Some(folder));
        }
    }
    executor.note_fault();
    Ok(None)
}

fn is_whole(folder: &Path) -> bool {
    static COUNTED: PerProcess<Option<HashMap<PathBuf, Instant>>> = PerProcess::new(None);
    let last = COUNTED.lock().get_or_insert_default().get(folder).copied();
    if last.is_some_and(|last| last.elapsed() < TRUSTED_FOR) {
        return true;
    }
    let is_whole = fs::read_to_string(folder.join(COUNT))
        .is_ok_and(|noted| noted == count(folder).to_string());
    COUNTED
        .lock()
        .get_or_insert_default()
        .extend(is_whole.then(|| (folder.into(), Instant::now())));
    is_whole
}

fn count(folder: &Path) -> usize {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    shown
        .map(|entry| {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) { count(&entry.path()) } else { 1 }
        })
        .sum()
}

/// Tells whether there was room.
fn unpack(folder: &Path, nvrtc: &Tool, executor: &Executor) -> Result<bool> {
    let made = private_folders().recursive(true).create(folder);
    let Ok(turn) = made.and_then(|()| File::create(format!("{}.turn", folder.display()))) else {
        return Ok(false);
    };
    // Another process must not write the files again while the first is reading them.
    while let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
        executor.deadline.check()?;
        std::thread::sleep(crate::exec::POLL);
    }
    if is_whole(folder) {
        return Ok(true);
    }
    let _ = fs::remove_file(folder.join(MARKER));
    match executor.run(&nvrtc.file, InstallHeadersJob { folder: folder.into() }) {
        Ok(_) => Ok(fs::write(folder.join(COUNT), count(folder).to_string()).is_ok()),
        Err(error) if error.kind() == ErrorKind::Rejected => Ok(false),
        Err(error) => Err(error),
    }
}
