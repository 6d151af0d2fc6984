//! `cargo xtask fetch`: NVIDIA's wheels, unpacked as `cuda-link install` does it, one folder per release.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cuda_link::install::{self, Index, Installs, Progress, Wheel};
use cuda_link::{Version, cuda_dyn};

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

    fn of_discovery(self) -> cuda_dyn::Platform {
        match self {
            Self::Linux => cuda_dyn::Platform::LINUX_X86_64,
            Self::LinuxAarch64 => cuda_dyn::Platform::LINUX_AARCH64,
            Self::Windows => cuda_dyn::Platform::WINDOWS_X86_64,
        }
    }
}

/// The parts that the tests want, each from this release on. Earlier releases show what happens
/// without them.
const PARTS: [(Version, &str); 4] = [
    (Version::new(12, 0), "crt nvcc nvjitlink nvrtc nvvm runtime"),
    (Version::new(12, 4), "nvfatbin"),
    (Version::new(12, 9), "cccl"),
    (Version::new(13, 5), "cuobjdump nvml-dev nvshmem tileiras"),
];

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
    let all = Vec::from_iter(install::releases().iter().map(Version::to_string));
    let names = if names.is_empty() { &all } else { names };
    for (index, name) in names.iter().enumerate() {
        let folder = release(name, platform)?;
        eprintln!("[{}/{}] CUDA {name} is in {}", index + 1, names.len(), folder.display());
    }
    Ok(())
}

/// The folder of a release's unpacked wheels, fetched unless it is already there.
pub(crate) fn release(name: &str, platform: Platform) -> Result<PathBuf> {
    let release: Version = name.parse().context("a release is written as 13.0")?;
    let parts = PARTS.iter().filter(|(first, _)| *first <= release);
    let mut parts = Vec::from_iter(parts.flat_map(|(_, parts)| parts.split(' ')));
    parts.retain(|part| *part != "nvshmem" || !matches!(platform, Platform::Windows));
    let installs = Installs::at(downloads().join(platform.folder()), platform.of_discovery());
    let tell = |progress: Progress| {
        if let Progress::Downloading(wheel, done, total) = progress
            && total == Some(done)
        {
            eprintln!("Fetched {}", wheel.file);
        }
    };
    Ok(installs.install(release, &parts, &tell)?.path)
}

/// The smallest wheel as a file, for the index that the tests of `cuda-link install` run.
pub(crate) fn wheel_to_serve() -> Result<()> {
    let wheel = Wheel::of(Version::new(13, 0), Platform::HOST.of_discovery(), &["crt"])?.remove(0);
    let folder = downloads().join("wheel");
    once(&folder, wheel.file, || {
        fs::create_dir_all(&folder)?;
        Ok(Index::from_variables()?.download(&wheel, &folder.join(wheel.file), &|_| {})?)
    })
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
