//! A Rust toolchain that can build for another target.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{conda, fetch, shell};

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
                let why = || format!("{target} needs `rustup target add` to work, or conda-forge");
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
        if let Some(private) = &self.private {
            let mut path = private.join("bin:").into_os_string();
            path.push(std::env::var_os("PATH").unwrap_or_default());
            command = Command::new(private.join("bin/cargo"));
            command.current_dir(shell::root()).args(arguments.split_whitespace());
            shell::unstable(&mut command).arg("-Zbuild-std").env("PATH", path);
            // Each of these would lead back to the toolchain that has no source.
            for name in ["CARGO", "RUSTC", "RUSTUP_TOOLCHAIN", "LD_LIBRARY_PATH"] {
                command.env_remove(name);
            }
        }
        command.args(["--target", self.target]);
        command
    }
}

fn sysroot() -> Result<PathBuf> {
    Ok(shell::output(Command::new("rustc").args(["--print", "sysroot"]))?.trim().into())
}

fn private_copy() -> Result<PathBuf> {
    let banner = shell::output(Command::new("rustc").arg("--version"))?;
    let version = banner.split_whitespace().nth(1).context("rustc gave no version")?;
    let parent = std::path::absolute(fetch::downloads())?.join(format!("rust-{version}"));
    let (source, toolchain) = (parent.join("source"), parent.join("toolchain"));
    if !toolchain.exists() {
        conda::unpack(&[&format!("rust-src={version}")], &source)?;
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
