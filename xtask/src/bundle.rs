//! Stripped programs and their inputs, for a Linux host that has no Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::shell;

const MOST_BYTES: u64 = 56 << 20;

const PROLOGUE: &str = r#"#!/bin/sh
set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for archive in "$(dirname "$0")"/*.tar.xz; do tar -xf "$archive" -C "$work"; done
export CUDA_LINK_DOWNLOADS="$work" CUDA_LINK_TEST_FOLDER="$work/tests"
"#;

pub(crate) struct Bundle(TempDir);

pub(crate) fn pack(archive: &Path, folder: &Path, names: &[impl AsRef<Path>]) -> Result<()> {
    let mut tar = Command::new("tar");
    // The programs have most of their code in common, which only a large dictionary sees.
    tar.env("XZ_OPT", "--lzma2=preset=2,dict=64MiB").arg("-cJf").arg(archive).arg("-C").arg(folder);
    shell::run(tar.args(names.iter().map(AsRef::as_ref)))
}

impl Bundle {
    pub(crate) fn new(executables: &[(String, PathBuf)]) -> Result<Self> {
        let bundle = Self(tempfile::tempdir()?);
        for name in ["bin", "tests"] {
            fs::create_dir(bundle.path(name))?;
        }
        for (name, path) in executables {
            shell::run(
                Command::new("strip").arg(path).arg("-o").arg(bundle.path("bin").join(name)),
            )?;
        }
        let sources =
            ["inputs", "peers", "stand-ins"].map(|name| shell::root().join("tests").join(name));
        shell::run(Command::new("cp").arg("-R").args(sources).arg(bundle.path("tests")))?;
        Ok(bundle)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `script` finds this bundle, and every other archive in `folder`, unpacked in `$work`.
    pub(crate) fn write(&self, folder: &Path, script: &str) -> Result<()> {
        fs::create_dir_all(folder)?;
        pack(&folder.join("programs.tar.xz"), self.0.path(), &["."])?;
        fs::write(folder.join("run.sh"), format!("{PROLOGUE}{script}"))?;
        let sizes = fs::read_dir(folder)?.map(|file| Ok(file?.metadata()?.len()));
        let bytes: u64 = sizes.sum::<Result<_>>()?;
        ensure!(
            bytes < MOST_BYTES,
            "{} has {bytes} bytes, too many for a bundle",
            folder.display()
        );
        eprintln!(
            "Copy {} ({} MiB) to the host and run `sh run.sh`",
            folder.display(),
            bytes >> 20
        );
        Ok(())
    }
}
