//! A real workload: the kernels of the crate candle-kernels, compiled as its build does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::fetch::{self, Platform};
use crate::{projects, shell};

const CRATE: &str = "candle-kernels";
const VERSION: &str = "0.11.1";
const NVCC_RELEASE: &str = "13.0";
/// The flags of its build script, less the warnings.
const NVCC_FLAGS: [&str; 5] =
    ["-arch=sm_90", "--expt-relaxed-constexpr", "-std=c++17", "-O3", "-w"];

/// The files that compile in a moment, which the tests take.
pub(crate) const SMALL: &[&str] = &["affine.ptx", "conv.ptx", "fill.ptx", "sort.ptx"];
pub(crate) const ALL: &[&str] = &[
    "affine.ptx",
    "binary.ptx",
    "cast.ptx",
    "conv.ptx",
    "fill.ptx",
    "indexing.ptx",
    "quantized.ltoir",
    "quantized.ptx",
    "reduce.ptx",
    "sort.ptx",
    "ternary.ptx",
    "unary.ptx",
];

/// These files of PTX or LTO-IR, compiled unless they are already there.
pub(crate) fn compiled(names: &[&str]) -> Result<Vec<PathBuf>> {
    let folder = fetch::downloads().join("candle");
    let files = Vec::from_iter(names.iter().map(|name| folder.join(name)));
    let sources = sources()?;
    let nvcc = fetch::release(NVCC_RELEASE, Platform::HOST)?.join("nvidia/cu13/bin/nvcc");
    for (name, file) in names.iter().zip(&files).filter(|(_, file)| !file.exists()) {
        eprintln!("Compiling {name} of {CRATE} {VERSION}");
        let (source, unfinished) =
            (sources.join(name).with_extension("cu"), file.with_extension("part"));
        let mut nvcc = Command::new(&nvcc);
        nvcc.args(if name.ends_with(".ptx") { &["-ptx"][..] } else { &["-dlto", "-ltoir"] });
        shell::run(nvcc.args(NVCC_FLAGS).arg(source).arg("-o").arg(&unfinished))?;
        fs::rename(unfinished, file)?;
    }
    Ok(files)
}

/// Copies them to where the tests look for it, if `downloads` is their download folder.
pub(crate) fn copy(names: &[&str], downloads: &Path) -> Result<()> {
    copy_sources(&sources()?, &downloads.join("candle/src"))?;
    for file in compiled(names)? {
        fs::copy(&file, downloads.join(file.strip_prefix(fetch::downloads())?))?;
    }
    Ok(())
}

/// The folder of its `.cu` files and headers, fetched unless it is already there.
fn sources() -> Result<PathBuf> {
    let folder = fetch::downloads().join("candle/src");
    if !folder.exists() {
        let unfinished = folder.with_extension("part");
        copy_sources(&projects::crate_folder(CRATE, VERSION)?.join("src"), &unfinished)?;
        fs::rename(unfinished, &folder)?;
    }
    Ok(folder)
}

fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
