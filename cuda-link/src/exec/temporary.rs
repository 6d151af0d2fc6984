//! Files and folders that go when dropped. A crate for this took a tenth of a cold build.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use once_cell::race::OnceBox;

use super::os;
use crate::{Error, Result};

/// A folder is locked while it is in use. The system unlocks it if we are killed.
pub(crate) struct Temporary(pub(crate) PathBuf, Option<File>);

pub(crate) fn system_folder() -> io::Result<PathBuf> {
    // An empty variable means none, as it does to NVIDIA's tools.
    let folder = Some(std::env::temp_dir()).filter(|it| !it.as_os_str().is_empty());
    std::path::absolute(folder.unwrap_or("/tmp".into()))
}

/// How our folders' names start. Machines that share a disk may not see each other's locks.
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
        let digits = name.to_str().and_then(|name| name.strip_prefix(prefix()));
        if digits
            .is_some_and(|it| it.len() == 16 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
            && entry.metadata().is_ok_and(|it| it.is_dir() && os::is_ours(&it))
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// 16 hexadecimal digits that no one can foresee.
pub(crate) fn random_digits() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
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
        loop {
            let path = system_folder()?.join(format!("{}{}", prefix(), random_digits()));
            private_folders().create(&path)?;
            let mut folder = Self(path, None);
            match File::open(&folder.0) {
                Ok(file) => folder.1 = file.lock().is_ok().then_some(file),
                Err(cause) if cfg!(windows) || cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(cause),
            }
            // A sweep may have come before the lock.
            if folder.0.exists() {
                return Ok(folder);
            }
        }
    }

    /// A folder for a child process to work in.
    pub(crate) fn scratch() -> Result<Self> {
        Self::folder().map_err(|it| Error::io("write in", &std::env::temp_dir(), &it).or_shortage())
    }

    /// Puts a file into this folder.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        fs::write(&path, bytes).map_err(|it| Error::io("write", &path, &it).or_shortage())
    }

    /// Has `fill` write a new file at `draft`, and then renames that to `path`.
    pub(crate) fn replace(
        path: &Path,
        draft: PathBuf,
        options: &mut OpenOptions,
        fill: &dyn Fn(File) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = options.write(true).create_new(true).open(&draft)?;
        let draft = Self(draft, None);
        fill(file).and_then(|()| fs::rename(&draft.0, path))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0).or_else(|_| fs::remove_dir_all(&self.0));
    }
}
