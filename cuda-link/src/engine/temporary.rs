//! Files and folders that go when dropped. A crate for this took a tenth of a cold build.

use std::fs::{self, DirBuilder, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

pub(crate) struct Temporary(pub(crate) PathBuf);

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
        let path = std::path::absolute(std::env::temp_dir())?
            .join(format!("cuda-link-{}", random_digits()));
        private_folders().create(&path).map(|()| Self(path))
    }

    /// A folder for a child process to work in.
    pub(crate) fn scratch() -> Result<Self> {
        Self::folder().map_err(|it| Error::io("write in", &std::env::temp_dir(), &it))
    }

    /// Puts a file into this folder.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        fs::write(&path, bytes).map_err(|it| Error::io("write", &path, &it))
    }

    /// Has `fill` write a new file at `draft`, and then renames that to `path`.
    pub(crate) fn replace(
        path: &Path,
        draft: PathBuf,
        options: &mut OpenOptions,
        fill: &dyn Fn(fs::File) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = options.write(true).create_new(true).open(&draft)?;
        let draft = Self(draft);
        fill(file).and_then(|()| fs::rename(&draft.0, path))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0).or_else(|_| fs::remove_dir_all(&self.0));
    }
}
