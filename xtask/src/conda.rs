//! Packages from conda-forge, unpacked among the downloads. That needs no root, and no conda.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{fetch, shell};

/// The `bin` folder of `tools/<name>`, which has these packages and all that they need.
pub(crate) fn tool(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = std::path::absolute(fetch::downloads())?.join("tools").join(name);
    install(packages, &prefix, &[])?;
    Ok(prefix.join("bin"))
}

/// Puts these packages alone into `prefix`.
pub(crate) fn unpack(packages: &[&str], prefix: &Path) -> Result<()> {
    install(packages, prefix, &["--no-deps"])
}

fn install(packages: &[&str], prefix: &Path, flags: &[&str]) -> Result<()> {
    let pins = packages.join(" ");
    fetch::once(prefix, &pins, || {
        eprintln!("Fetching from conda-forge: {pins}");
        shell::run(installer()?.arg("--prefix").arg(prefix).args(flags).args(packages)).context(
            "fetching needs conda-forge; micromamba, if it is installed, can name a mirror",
        )
    })
}

/// micromamba, which knows the user's mirrors, or else rattler, a conda client that pip can fetch.
fn installer() -> Result<Command> {
    if shell::is_installed("micromamba") {
        let mut micromamba = Command::new("micromamba");
        micromamba
            .args("create --quiet --yes --override-channels --channel conda-forge".split(' '));
        return Ok(micromamba);
    }
    let mut python = fetch::python();
    python.env("PYTHONPATH", fetch::python_tools("rattler", &["py-rattler==0.28.0"])?);
    python.arg(shell::root().join("xtask/conda_install.py"));
    Ok(python)
}

/// The wheels of CUDA 12 have no nvcc.
pub(crate) fn fetch_nvcc(release: &str) -> Result<()> {
    let packages = ["cuda-nvcc-impl", "cuda-cudart-dev", "cuda-version"]
        .map(|name| format!("{name}={release}"));
    tool(&format!("nvcc-{release}"), &packages.each_ref().map(String::as_str)).map(drop)
}

/// The real stub libraries that discovery must refuse.
pub(crate) fn fetch_stubs() -> Result<()> {
    for (major, packages) in [
        ("12", ["cuda-driver-dev_linux-64=12.9.79", "cuda-nvml-dev=12.9.79"]),
        ("13", ["cuda-driver-dev_linux-64=13.2.75", "cuda-nvml-dev=13.2.51"]),
    ] {
        unpack(&packages, &fetch::downloads().join("stubs").join(major))?;
    }
    Ok(())
}
