//! `cargo xtask test` and `cargo xtask soak`.

use anyhow::Result;

use crate::fetch::{self, Platform};
use crate::{candle, conda, cross, shell};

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
    fetch::releases(&[], Platform::HOST)?;
    // One test links its device runtime.
    fetch::release("13.0", Platform::Windows)?;
    candle::compiled(candle::SMALL)?;
    conda::fetch_stubs()?;
    fetch_programs()?;
    fetch::python_tools("uv", &["uv==0.13.15"])?;
    // Some tests run the examples. Without `--tests` the dependencies would be built twice.
    shell::run(&mut shell::cargo(
        "build --locked --workspace --all-features --bins --examples --tests",
    ))?;
    let mut test = shell::cargo("test --locked --workspace --all-features --no-fail-fast");
    shell::run(test.args(&args.rest).env("CUDA_LINK_TEST_STRICT", "1"))
}

/// Those that tests run, unless they are installed.
pub(crate) fn fetch_programs() -> Result<()> {
    // Debian has clang's packager in a package of its own.
    if !["clang-19", "clang-offload-packager-19"].into_iter().all(shell::is_installed) {
        conda::tool("clang-19", &["clang-19", "clang-tools=19"])?;
    }
    if !shell::is_installed("redis-server") {
        conda::tool("redis-server", &["redis-server=8"])?;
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
