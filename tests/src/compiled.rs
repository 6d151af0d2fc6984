//! Inputs that are compiled once and kept. A GPU bundle brings them, and so needs no compiler.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

/// Where they are kept.
pub fn compiled_folder() -> PathBuf {
    std::env::var_os("CUDA_LINK_TEST_COMPILED")
        .map_or(crate::downloads().join("compiled"), Into::into)
}

fn path(key: impl Hash) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    compiled_folder().join(format!("{:016x}", hasher.finish()))
}

fn keep(path: &Path, bytes: &[u8]) {
    std::fs::create_dir_all(compiled_folder()).expect("a folder for compiled inputs");
    let file = tempfile::NamedTempFile::new_in(compiled_folder()).expect("a new file");
    std::fs::write(&file, bytes).expect("room for a compiled input");
    file.persist(path).expect("a rename");
}

pub(crate) fn once(key: impl Hash, make: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let path = path(key);
    if !path.exists() {
        keep(&path, &make()?);
    }
    Some(std::fs::read(path).expect("a compiled input"))
}

/// What `make` gives with a release that is too large for a bundle. Where that release is absent,
/// it is what `make` gave when the bundle was written.
pub fn made_with(
    release: &'static str,
    key: impl Hash,
    make: impl FnOnce(&crate::Release) -> Vec<u8>,
) -> Option<Vec<u8>> {
    let path = path((release, key));
    if crate::release::root(release).exists() || !path.exists() {
        keep(&path, &make(&crate::release(release)?));
    }
    Some(std::fs::read(path).expect("a compiled input"))
}
