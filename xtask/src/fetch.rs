//! `cargo xtask fetch`: NVIDIA's wheels, unpacked with pip, one folder per release.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::pins::RELEASES;
use crate::shell;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Releases such as 12.0 or 13.5 [default: all]
    releases: Vec<String>,
    /// Whose wheels to get [default: this machine's]
    #[arg(long)]
    platform: Option<Platform>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Platform {
    Linux,
    LinuxAarch64,
    Windows,
}

impl Platform {
    pub(crate) const HOST: Self = match (cfg!(windows), cfg!(target_arch = "aarch64")) {
        (true, _) => Self::Windows,
        (false, true) => Self::LinuxAarch64,
        (false, false) => Self::Linux,
    };

    /// `<os>-<arch>`, as `std::env::consts` spells them, which is how the tests find it.
    fn folder(self) -> &'static str {
        match self {
            Self::Linux => "linux-x86_64",
            Self::LinuxAarch64 => "linux-aarch64",
            Self::Windows => "windows-x86_64",
        }
    }

    fn pip_tags(self) -> &'static [&'static str] {
        match self {
            Self::Linux => &["manylinux2014_x86_64", "manylinux_2_28_x86_64"],
            Self::LinuxAarch64 => &["manylinux2014_aarch64", "manylinux_2_28_aarch64"],
            Self::Windows => &["win_amd64"],
        }
    }
}

/// Where everything downloaded is kept.
pub(crate) fn downloads() -> PathBuf {
    std::env::var_os("CUDA_LINK_DOWNLOADS").map_or_else(|| shell::root().join(".cuda"), Into::into)
}

pub(crate) fn python() -> Command {
    Command::new(if cfg!(windows) { "python" } else { "python3" })
}

/// A folder of the downloads with these packages from PyPI, fetched unless they are there.
pub(crate) fn python_tools(name: &str, pins: &[&str]) -> Result<PathBuf> {
    let (folder, list) = (downloads().join("tools").join(name), pins.join("\n"));
    if !fs::read_to_string(folder.join("pins.txt")).is_ok_and(|fetched| fetched == list) {
        let mut pip = python();
        pip.args(["-m", "pip", "install", "--quiet", "--upgrade", "--target"]).arg(&folder);
        shell::run(pip.args(pins).env("PIP_ROOT_USER_ACTION", "ignore"))?;
        fs::write(folder.join("pins.txt"), list)?;
    }
    Ok(folder)
}

pub(crate) fn run(args: &Args) -> Result<()> {
    releases(&args.releases, args.platform.unwrap_or(Platform::HOST))
}

/// Fetches the named releases, or all when none is named.
pub(crate) fn releases(names: &[String], platform: Platform) -> Result<()> {
    let all: Vec<String> = RELEASES.iter().map(|release| release.name.into()).collect();
    let names = if names.is_empty() { &all } else { names };
    for (index, name) in names.iter().enumerate() {
        let folder = release(name, platform)?;
        eprintln!("[{}/{}] CUDA {name} is in {}", index + 1, names.len(), folder.display());
    }
    Ok(())
}

/// The folder of a release's unpacked wheels, fetched unless it is already there.
pub(crate) fn release(name: &str, platform: Platform) -> Result<PathBuf> {
    let release = RELEASES.iter().find(|release| release.name == name).with_context(|| {
        let known: Vec<_> = RELEASES.iter().map(|release| release.name).collect();
        format!("CUDA {name} is not pinned; choose from {}", known.join(", "))
    })?;
    let requirements = release.requirements(matches!(platform, Platform::Windows));
    let pins = requirements.join("\n");
    let parent = downloads().join(platform.folder());
    let folder = parent.join(name);
    if fs::read_to_string(folder.join("pins.txt")).is_ok_and(|fetched| fetched == pins) {
        return Ok(folder);
    }

    eprintln!("Fetching CUDA {name}: {}", requirements.join(" "));
    fs::create_dir_all(&parent)?;
    // Unpacked aside and renamed, so that an interrupted fetch never looks complete.
    let staging = tempfile::tempdir_in(&parent)?;
    let unpacked = staging.path().join(name);
    let mut pip = python();
    pip.args(["-m", "pip", "install", "--no-deps", "--no-compile", "--only-binary=:all:"])
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .args(platform.pip_tags().iter().flat_map(|tag| ["--platform", tag]))
        .arg("--target")
        .arg(&unpacked)
        .args(&requirements);
    shell::run(&mut pip).context("fetching needs Python 3 with pip, and a package index")?;
    fs::write(unpacked.join("pins.txt"), pins)?;
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::rename(&unpacked, &folder)?;
    Ok(folder)
}
