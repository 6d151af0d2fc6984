//! `cargo xtask gpu-test`: the tests that need a GPU, here or as a bundle for another host.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::fetch::{self, Platform};
use crate::shell;

const LARGEST_BUNDLE: u64 = 40 << 20;

/// The old release that the tests link with, and the files of it that they need.
const OLDEST: &str = "12.0";
const OLDEST_FILES: [&str; 2] =
    ["nvidia/nvjitlink/lib/libnvJitLink.so.12", "nvidia/cuda_nvcc/bin/ptxas"];

const RUN_SCRIPT: &str = r#"#!/bin/sh
# Runs cuda-link's GPU tests. Needs a GPU, a CUDA toolkit, cc and xz. Arguments go to the tests.
set -e
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -xf "$here/cuda.tar.xz" -C "$work"
tar -xf "$here/tests.tar.xz" -C "$work"
CUDA_LINK_DOWNLOADS=$work CUDA_LINK_TEST_FOLDER=$work/tests CUDA_LINK_TEST_COMPILED=$work/compiled \
CUDA_LINK_TEST_GPU=1 CUDA_LINK_TEST_STRICT=1 "$work/bin/gpu" "$@"
"#;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the tests to this folder, to run with its `run.sh` on a Linux host without Rust
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let oldest = fetch::release(OLDEST, Platform::HOST)?;
    let programs = executables("build --locked --package demo --package jit --package monitor")?;
    let test = "test --locked --package tests --test gpu";
    match &args.bundle {
        None => shell::run(
            shell::cargo(test).env("CUDA_LINK_TEST_GPU", "1").env("CUDA_LINK_TEST_STRICT", "1"),
        ),
        Some(folder) => {
            bundle(folder, &oldest, &[programs, executables(&format!("{test} --no-run"))?].concat())
        }
    }
}

/// Runs Cargo, and returns the name and path of each executable that it built.
pub(crate) fn executables(arguments: &str) -> Result<Vec<(String, PathBuf)>> {
    let messages =
        shell::output(shell::cargo(arguments).arg("--message-format=json-render-diagnostics"))?;
    let executable = |line: &str| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        Some((message["target"]["name"].as_str()?.into(), message["executable"].as_str()?.into()))
    };
    Ok(messages.lines().filter_map(executable).collect())
}

fn tar(archive: &Path, folder: &Path, names: &[impl AsRef<Path>]) -> Result<()> {
    let mut tar = Command::new("tar");
    tar.env("XZ_OPT", "-3").arg("-cJf").arg(archive).arg("-C").arg(folder);
    shell::run(tar.args(names.iter().map(AsRef::as_ref)))
}

fn bundle(folder: &Path, oldest: &Path, executables: &[(String, PathBuf)]) -> Result<()> {
    let staging = tempfile::tempdir()?;
    let staged = |name: &str| staging.path().join(name);
    for name in ["bin", "compiled", "tests"] {
        fs::create_dir(staged(name))?;
    }
    for (name, path) in executables {
        shell::run(Command::new("strip").arg(path).arg("-o").arg(staged("bin").join(name)))?;
    }
    let sources =
        ["inputs", "peers", "stand-ins"].map(|name| shell::root().join("tests").join(name));
    shell::run(Command::new("cp").arg("-R").args(sources).arg(staged("tests")))?;
    // Each test compiles its inputs before it looks for a GPU.
    let mut dry_run = Command::new(staged("bin/gpu"));
    shell::run(dry_run.arg("--quiet").env("CUDA_LINK_TEST_COMPILED", staged("compiled")))?;

    fs::create_dir_all(folder)?;
    tar(&folder.join("tests.tar.xz"), staging.path(), &["bin", "compiled", "tests"])?;
    let downloads = fetch::downloads();
    let packed = oldest.join("for-bundle.tar.xz");
    if !packed.exists() {
        let prefix = oldest.strip_prefix(&downloads).context("a release is under the downloads")?;
        tar(&staged("cuda.tar.xz"), &downloads, &OLDEST_FILES.map(|file| prefix.join(file)))?;
        fs::copy(staged("cuda.tar.xz"), &packed)?;
    }
    fs::copy(packed, folder.join("cuda.tar.xz"))?;
    fs::write(folder.join("run.sh"), RUN_SCRIPT)?;

    let sizes = ["tests.tar.xz", "cuda.tar.xz"].map(|name| fs::metadata(folder.join(name)));
    let bytes: u64 = sizes.into_iter().map(|size| Ok(size?.len())).sum::<Result<_>>()?;
    ensure!(bytes < LARGEST_BUNDLE, "the bundle has {bytes} bytes, which is too many");
    eprintln!(
        "Copy {} ({} MiB) to the GPU host and run `sh run.sh`",
        folder.display(),
        bytes >> 20
    );
    Ok(())
}
