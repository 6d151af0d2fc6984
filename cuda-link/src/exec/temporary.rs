//! Temporary folders, and removing those that killed processes have left.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use once_cell::race::OnceBox;
use tempfile::TempDir;

use super::os;
use crate::{Error, Result};

const RANDOM_LETTERS: usize = 16;

/// A folder that is removed when dropped.
pub(crate) struct Temporary {
    folder: TempDir,
    /// The lock keeps a sweep away. The system releases it if we are killed.
    _lock: Option<File>,
}

pub(crate) fn system_folder() -> io::Result<PathBuf> {
    // An empty variable means none, as it does to NVIDIA's tools.
    let folder = Some(std::env::temp_dir()).filter(|path| !path.as_os_str().is_empty());
    std::path::absolute(folder.unwrap_or("/tmp".into()))
}

/// Our folders are named for this boot, because machines that share a disk may not see each other's
/// locks.
fn prefix() -> &'static str {
    static PREFIX: OnceBox<String> = OnceBox::new();
    PREFIX.get_or_init(|| {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        Box::new(format!("cuda-link-{boot:.8}-"))
    })
}

/// Removes the folders that killed processes have left since this machine started.
pub(crate) fn sweep() {
    let entries = system_folder().and_then(fs::read_dir).into_iter().flatten().flatten();
    for entry in entries {
        let name = entry.file_name();
        let rest = name.to_str().and_then(|name| name.strip_prefix(prefix())).unwrap_or_default();
        if rest.len() >= RANDOM_LETTERS
            && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && entry.metadata().is_ok_and(|found| found.is_dir() && os::is_ours(&found))
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Makes folders that only their owner can enter.
pub(crate) fn private_folders() -> DirBuilder {
    #[cfg_attr(windows, allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

impl Temporary {
    pub(crate) fn folder() -> io::Result<Self> {
        static HAS_SWEPT: AtomicBool = AtomicBool::new(false);
        if !HAS_SWEPT.swap(true, Ordering::Relaxed) {
            sweep();
        }
        // Forks of one process draw the same random letters, so the name has the id too.
        let prefix = format!("{}{:07}", prefix(), std::process::id());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).rand_bytes(RANDOM_LETTERS);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        loop {
            let folder = builder.tempdir_in(system_folder()?)?;
            let lock = match File::open(&folder) {
                Ok(file) => file.lock().is_ok().then_some(file),
                Err(cause) if cfg!(windows) || cause.kind() == io::ErrorKind::NotFound => None,
                Err(cause) => return Err(cause),
            };
            // A sweep may have come before the lock.
            if folder.path().exists() {
                return Ok(Self { folder, _lock: lock });
            }
        }
    }

    /// Makes a folder for a child process to work in.
    pub(crate) fn scratch() -> Result<Self> {
        let failed = |cause| Error::io("write in", &std::env::temp_dir(), &cause).or_shortage();
        Self::folder().map_err(failed)
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Puts a file into this folder.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path().join(name);
        fs::write(&path, bytes).map_err(|cause| Error::io("write", &path, &cause).or_shortage())
    }
}
