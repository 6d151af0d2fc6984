//! A Rust toolchain that can build for another target.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{fetch, shell};

pub(super) struct Toolchain {
    target: &'static str,
    /// A copy of the toolchain with the standard library's source, where rustup can't help.
    private: Option<PathBuf>,
}

impl Toolchain {
    pub(super) fn new(target: &'static str, build_std: bool) -> Result<Self> {
        match (!build_std).then(|| Self::from_rustup(target)).flatten() {
            Some(toolchain) => Ok(toolchain),
            None => {
                let why = || format!("{target} needs `rustup target add` to work, or micromamba");
                Ok(Self { target, private: Some(private_copy().with_context(why)?) })
            }
        }
    }

    pub(super) fn from_rustup(target: &'static str) -> Option<Self> {
        let is_there = sysroot().is_ok_and(|root| root.join("lib/rustlib").join(target).exists());
        let add = || shell::run(Command::new("rustup").args(["target", "add", target])).is_ok();
        (is_there || add()).then_some(Self { target, private: None })
    }

    /// `cargo` with these space-separated arguments, for the target.
    pub(super) fn cargo(&self, arguments: &str) -> Command {
        let mut command = shell::cargo(arguments);
        command.args(["--target", self.target]);
        if let Some(private) = &self.private {
            // Cargo looks for the source under the sysroot of the compiler that it is given.
            command
                .arg("-Zbuild-std")
                .env("RUSTC_BOOTSTRAP", "1")
                .env("RUSTC", private.join("bin/rustc"));
        }
        command
    }
}

fn sysroot() -> Result<PathBuf> {
    Ok(shell::output(Command::new("rustc").args(["--print", "sysroot"]))?.trim().into())
}

fn private_copy() -> Result<PathBuf> {
    let banner = shell::output(Command::new("rustc").arg("--version"))?;
    let version = banner.split_whitespace().nth(1).context("rustc gave no version")?;
    let parent = fetch::downloads().join(format!("rust-{version}"));
    let (source, toolchain) = (parent.join("source"), parent.join("toolchain"));
    if !toolchain.exists() {
        super::stubs::unpack(&[format!("rust-src={version}")], &source)?;
        let staging = tempfile::tempdir_in(&parent)?;
        let copy = staging.path().join("toolchain");
        fs::create_dir(&copy)?;
        let sysroot = sysroot()?;
        let parts = [sysroot.join("bin"), sysroot.join("lib"), source.join("lib")];
        shell::run(Command::new("cp").args(["-a", "--reflink=auto"]).args(parts).arg(&copy))?;
        fs::rename(copy, &toolchain)?;
    }
    Ok(toolchain)
}
