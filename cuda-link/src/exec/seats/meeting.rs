//! The file in which one user's processes keep their ledger.

use std::fs::{File, TryLockError};
use std::io::{Read, Seek, Write};
use std::time::{Duration, Instant};

use super::ledger::Ledger;
use crate::exec::encode;

/// Only a process that was suspended while it wrote holds the lock for this long.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Meeting(Option<File>);

impl Meeting {
    /// Its place does not follow `TMPDIR`, which build systems set anew for each command.
    #[cfg(unix)]
    pub(super) fn open() -> Self {
        use std::os::unix::fs::OpenOptionsExt;

        use crate::exec::os;
        // Every build of this crate shares the file, so a new layout needs a new name.
        let name = format!("cuda-link-budget-v1-{}", rustix::process::geteuid().as_raw());
        let open = |folder: std::path::PathBuf| {
            let mut options = File::options();
            options.read(true).write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
            let file = options.open(folder.join(&name)).ok()?;
            let found = file.metadata().ok()?;
            (found.is_file() && os::is_ours(&found) && !os::has_other_names(&found)).then_some(file)
        };
        let chosen = std::env::var_os("CUDA_LINK_BUDGET_DIR").filter(|folder| !folder.is_empty());
        let folders = chosen.into_iter().chain(["/dev/shm".into(), "/tmp".into()]);
        Self(folders.map(Into::into).find_map(open))
    }

    #[cfg(not(unix))]
    pub(super) fn open() -> Self {
        Self(None)
    }

    /// Lets `change` act on the ledger. Without the file, it gets one that is empty.
    pub(super) fn hold<T>(&mut self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let Some(mut file) = self.0.as_ref().filter(|file| is_locked_in_time(file)) else {
            return change(&mut Ledger::default());
        };
        let mut bytes = Vec::new();
        let _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
        // A longer ledger may have left its end behind this one.
        let mut ledger = postcard::from_bytes(&bytes).unwrap_or_default();
        let answer = change(&mut ledger);
        let _ = file.rewind().and_then(|()| file.write_all(&encode(&ledger).unwrap_or_default()));
        let _ = file.unlock();
        answer
    }
}

fn is_locked_in_time(file: &File) -> bool {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => {}
            outcome => return outcome.is_ok(),
        }
        std::thread::sleep(Duration::from_micros(200));
    }
}
