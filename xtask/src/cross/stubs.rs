//! Packages from conda-forge: the real stub libraries that discovery must refuse.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{fetch, shell};

/// Fetches them once. Without micromamba it says so, and their test is skipped.
pub(crate) fn fetch() -> Result<()> {
    for (major, driver, nvml) in [("12", "12.9.79", "12.9.79"), ("13", "13.2.75", "13.2.51")] {
        let folder = fetch::downloads().join("stubs").join(major);
        if !folder.exists() && !shell::is_installed("micromamba") {
            eprintln!("SKIPPED conda-forge's stub libraries: micromamba is not installed");
            break;
        }
        let packages =
            [format!("cuda-driver-dev_linux-64={driver}"), format!("cuda-nvml-dev={nvml}")];
        unpack(&packages, &folder)?;
    }
    Ok(())
}

/// Unpacks conda-forge's packages into `folder`, unless it is there already.
pub(super) fn unpack(packages: &[String], folder: &Path) -> Result<()> {
    if folder.exists() {
        return Ok(());
    }
    let parent = folder.parent().expect("a folder among the downloads");
    fs::create_dir_all(parent)?;
    // Unpacked aside and renamed, so that an interrupted fetch never looks complete.
    let staging = tempfile::tempdir_in(parent)?;
    let prefix = staging.path().join("prefix");
    let mut create = Command::new("micromamba");
    create.args("create --quiet --yes --no-deps --channel conda-forge --prefix".split(' '));
    shell::run(create.arg(&prefix).args(packages))?;
    Ok(fs::rename(prefix, folder)?)
}
