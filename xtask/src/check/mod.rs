//! `cargo xtask check`: everything that CI asks for besides the tests.

use anyhow::Result;

use crate::{codegen, shell};

pub(crate) fn run() -> Result<()> {
    shell::run(&mut shell::cargo("fmt --all --check"))?;
    shell::run(&mut shell::cargo(
        "clippy --locked --workspace --all-features --all-targets -- -D warnings",
    ))?;
    shell::run(
        shell::cargo("doc --locked --workspace --all-features --no-deps")
            .env("RUSTDOCFLAGS", "-D warnings"),
    )?;
    codegen::check()
}
