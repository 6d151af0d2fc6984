//! Reads the bytes as a library's file, and as the loader's cache.

#![no_main]

use std::sync::LazyLock;

use cuda_link::cuda_dyn::{Environment, LibraryFile, Platform, Search};
use tempfile::TempDir;

static MACHINE: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = MACHINE.path().join("etc/ld.so.cache");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    if let Ok(file) = LibraryFile::inspect(&path) {
        assert!(file.exports().chain(file.needed()).all(|name| name.len() <= 3 * bytes.len()));
    }
    let machine = Environment::staged(Platform::LINUX_X86_64, MACHINE.path());
    // SAFETY: nothing is loaded.
    unsafe { Search::in_environment(machine) }.loader_candidates("libc.so.*");
});
