//! Checks by tools that are fetched once, into the downloads folder.

use std::process::Command;

use anyhow::Result;

use super::published_flags;
use crate::{conda, fetch, shell};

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
    shell::run(python("ruff check --no-cache xtask").args(PYTHON_SOURCES))?;
    shell::run(python("mypy --strict --cache-dir target/mypy").args(PYTHON_SOURCES))
}

pub(super) fn workflows() -> Result<()> {
    let bin = conda::tool("actionlint", &["actionlint"])?;
    shell::run(
        Command::new(bin.join("actionlint"))
            .current_dir(shell::root())
            .arg(".github/workflows/ci.yml"),
    )
}

/// Builds the published crates with the Rust version that they state.
pub(super) fn lowest_rust() -> Result<()> {
    let package = concat!("rust=", env!("CARGO_PKG_RUST_VERSION"));
    let bin = conda::tool("lowest-rust", &[package])?;
    let mut check = Command::new(bin.join("cargo"));
    check
        .current_dir(shell::root())
        .args(format!("check --locked --all-features {}", published_flags()).split(' '));
    shell::run(check.env("RUSTC", bin.join("rustc")).env("CARGO_TARGET_DIR", "target/lowest-rust"))
}
