//! Checks by tools that are fetched once, into the downloads folder.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::published_flags;
use crate::{fetch, shell};

const PYTHON_TOOLS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
const PYTHON_SOURCES: [&str; 2] = ["tests/inputs", "tests/peers"];

pub(super) fn python() -> Result<()> {
    let folder = fetch::python_tools("linters", &PYTHON_TOOLS)?;
    let python = |arguments: &str| {
        let mut command = fetch::python();
        command
            .current_dir(shell::root())
            .env("PYTHONPATH", &folder)
            .arg("-m")
            .args(arguments.split(' '));
        command
    };
    shell::run(python("ruff check --no-cache").args(PYTHON_SOURCES))?;
    shell::run(python("mypy --strict --cache-dir target/mypy").args(PYTHON_SOURCES))
}

/// The `bin` folder of a conda-forge package. Without micromamba, says that `check` is skipped.
fn from_conda_forge(package: &str, check: &str) -> Result<Option<PathBuf>> {
    let prefix = fetch::downloads().join("tools").join(package.replace('=', "-"));
    if !prefix.join("bin").exists() {
        if !shell::is_installed("micromamba") {
            eprintln!("SKIPPED {check}: micromamba is not installed");
            return Ok(None);
        }
        let mut create = Command::new("micromamba");
        shell::run(
            create
                .args(["create", "--quiet", "--yes", "-c", "conda-forge", package, "-p"])
                .arg(&prefix),
        )?;
    }
    Ok(Some(prefix.join("bin")))
}

pub(super) fn workflows() -> Result<()> {
    let Some(bin) = from_conda_forge("actionlint", "the workflow's check")? else { return Ok(()) };
    shell::run(
        Command::new(bin.join("actionlint"))
            .current_dir(shell::root())
            .arg(".github/workflows/ci.yml"),
    )
}

/// Builds the published crates with the Rust version that they state.
pub(super) fn lowest_rust() -> Result<()> {
    let package = concat!("rust=", env!("CARGO_PKG_RUST_VERSION"));
    let Some(bin) = from_conda_forge(package, "the lowest Rust")? else { return Ok(()) };
    let mut check = Command::new(bin.join("cargo"));
    check
        .current_dir(shell::root())
        .args(format!("check --locked --all-features {}", published_flags()).split(' '));
    shell::run(check.env("RUSTC", bin.join("rustc")).env("CARGO_TARGET_DIR", "target/lowest-rust"))
}
