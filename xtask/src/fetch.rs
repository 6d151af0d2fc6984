//! `cargo xtask fetch`: NVIDIA's wheels, unpacked with pip, one folder per release.

use std::fs;
use std::path::{Path, PathBuf};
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

/// Has `fill` make `folder` anew, unless it already holds what `pins` names.
pub(crate) fn once(folder: &Path, pins: &str, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    let record = folder.join("pins.txt");
    let is_fetched = || fs::read_to_string(&record).is_ok_and(|fetched| fetched == pins);
    if is_fetched() {
        return Ok(());
    }
    // CI runs several tasks at once, and they need some of the same downloads.
    fs::create_dir_all(folder.parent().context("a download is in a folder")?)?;
    let lock = fs::File::create(format!("{}.lock", folder.display()))?;
    lock.lock()?;
    if is_fetched() {
        return Ok(());
    }
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fill()?;
    // The record comes last, so that an interrupted fetch never looks complete.
    Ok(fs::write(&record, pins)?)
}

/// A folder of the downloads with these packages from PyPI, fetched unless they are there.
pub(crate) fn python_tools(name: &str, pins: &[&str]) -> Result<PathBuf> {
    let folder = downloads().join("tools").join(name);
    once(&folder, &pins.join("\n"), || {
        let mut pip = python();
        pip.args(["-m", "pip", "install", "--quiet", "--target"]).arg(&folder);
        shell::run(pip.args(pins).env("PIP_ROOT_USER_ACTION", "ignore"))
    })?;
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
    let parent = downloads().join(platform.folder());
    let folder = parent.join(name);
    once(&folder, &requirements.join("\n"), || {
        eprintln!("Fetching CUDA {name}: {}", requirements.join(" "));
        // The tests take any folder that exists, so it is unpacked aside and renamed.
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
        Ok(fs::rename(&unpacked, &folder)?)
    })?;
    Ok(folder)
}

#[test]
fn tasks_that_want_one_download_fetch_it_once_and_again_for_other_pins() {
    let downloads = tempfile::tempdir().unwrap();
    let folder = downloads.path().join("tools/tool");
    let fetches = |pins| {
        let mut has_fetched = false;
        let fill = || {
            has_fetched = true;
            std::thread::sleep(std::time::Duration::from_millis(50));
            Ok(fs::create_dir(&folder)?)
        };
        once(&folder, pins, fill).unwrap();
        has_fetched
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| fetches("1"));
        assert_ne!(fetches("1"), other.join().unwrap());
    });
    assert!(fetches("2") && !fetches("2"));
}
