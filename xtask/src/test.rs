//! `cargo xtask test` and `cargo xtask soak`.

use std::process::Command;

use anyhow::Result;

use crate::fetch::{self, Platform};
use crate::{candle, conda, cross, shell, steps};

/// With xtask among them, its dependencies would be built again with other features.
pub(crate) const PACKAGES: &str = "--workspace --exclude xtask --all-features";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Passed on to `cargo test`
    #[arg(last = true)]
    rest: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct SoakArgs {
    /// How many links to make in process, and again in workers
    #[arg(default_value_t = 10_000)]
    links: u32,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if cfg!(windows) {
        // The other suites build their stand-ins for Linux.
        fetch::releases(&cross::RELEASES.map(String::from), Platform::HOST)?;
        return shell::run(
            shell::cargo("test --locked --package tests --test discovery").args(&args.rest),
        );
    }
    steps::fetch_while_building(fetch_everything, build)?;
    let mut test = command();
    test.args(&args.rest).env("CUDA_LINK_TEST_STRICT", "1");
    let tested = steps::timed("tests", || shell::run(&mut test));
    // Arguments such as `--test link` name targets that xtask lacks.
    if args.rest.is_empty() { tested.and(test_xtask()) } else { tested }
}

/// Builds the tests, and the examples that some of them run.
pub(crate) fn build() -> Result<()> {
    // Without `--tests` the dependencies would be built twice.
    let mut build = shell::cargo(&format!("build --locked {PACKAGES} --bins --examples --tests"));
    // The downloads write their own lines meanwhile.
    shell::run(build.env("CARGO_TERM_PROGRESS_WHEN", "never"))
}

/// The command that runs what [`build`] has built.
pub(crate) fn command() -> Command {
    shell::cargo(&format!("test --locked {PACKAGES} --no-fail-fast"))
}

pub(crate) fn test_xtask() -> Result<()> {
    steps::timed("xtask's tests", || shell::run(&mut shell::cargo("test --locked --package xtask")))
}

fn fetch_everything() -> Result<()> {
    fetch::releases(&[], Platform::HOST)?;
    // One test links its device runtime.
    fetch::release("13.0", Platform::Windows)?;
    fetch::wheel_to_serve()?;
    candle::compiled(candle::SMALL)?;
    conda::fetch_stubs()?;
    crate::projects::fetch_header_libraries()?;
    fetch_programs()?;
    ["12.0", "12.9"].into_iter().try_for_each(conda::fetch_nvcc)?;
    for name in ["cmake", "make"].into_iter().filter(|name| !shell::is_installed(name)) {
        conda::tool(name, &[name])?;
    }
    fetch_stores()?;
    fetch::python_tools("uv", &["uv==0.13.15"]).map(drop)
}

/// Fetches the programs that tests run, unless they are installed.
pub(crate) fn fetch_programs() -> Result<()> {
    // Debian has clang's packager in a package of its own.
    if !["clang-19", "clang-offload-packager-19"].into_iter().all(shell::is_installed) {
        conda::tool("clang-19", &["clang-19", "clang-tools=19"])?;
    }
    Ok(())
}

/// Fetches Redis and a server for S3, unless they are installed.
pub(crate) fn fetch_stores() -> Result<()> {
    for (program, package) in [("redis-server", "redis-server=8"), ("minio", "minio-server")] {
        if !shell::is_installed(program) {
            conda::tool(program, &[package])?;
        }
    }
    Ok(())
}

pub(crate) fn soak(args: &SoakArgs) -> Result<()> {
    fetch::release("13.0", Platform::HOST)?;
    let mut test =
        shell::cargo("test --locked --package tests --test link -- soak --test-threads=1");
    shell::run(
        test.env("CUDA_LINK_TEST_STRICT", "1").env("CUDA_LINK_TEST_SOAK", args.links.to_string()),
    )
}
