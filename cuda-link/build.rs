//! Hashes the library's source. Every build from git or a path has the same version number, and
//! would otherwise trust the cache entries and the workers of another. Also tells `bulk` whether it
//! is optimised.

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=CUDA_LINK_SOURCE_HASH={:016x}", hash(Path::new("src"), 0)?);
    if std::env::var_os("OPT_LEVEL").is_some_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimised");
    }
    println!("cargo::rustc-check-cfg=cfg(unoptimised)");
    Ok(())
}

/// FNV-1a, because the standard library's hash may change from one Rust to the next.
pub(crate) fn hash(path: &Path, before: u64) -> io::Result<u64> {
    if !path.is_dir() {
        let add = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        return Ok(fs::read(path)?.into_iter().fold(before, add));
    }
    let mut paths =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    // An editor's own files lie there too.
    paths.retain(|path| {
        path.is_dir()
            || path.is_file() && path.extension().is_some_and(|end| end == "rs" || end == "h")
    });
    paths.sort();
    paths.iter().try_fold(before, |before, path| hash(path, before))
}
