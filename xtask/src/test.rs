//! `cargo xtask test` and `cargo xtask soak`.

use anyhow::Result;

use crate::fetch::{self, Platform};
use crate::{candle, cross, shell};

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
    cross::fetch_stubs()?;
    fetch::python_tools("uv", &["uv==0.13.15"])?;
    // Some tests run the examples. Without `--tests` the dependencies would be built twice.
    shell::run(&mut shell::cargo(
        "build --locked --workspace --all-features --bins --examples --tests",
    ))?;
    let mut test = shell::cargo("test --locked --workspace --all-features --no-fail-fast");
    shell::run(test.args(&args.rest).env("CUDA_LINK_TEST_STRICT", "1"))
}

pub(crate) fn soak(args: &SoakArgs) -> Result<()> {
    fetch::release("13.0", Platform::HOST)?;
    let mut test =
        shell::cargo("test --locked --package tests --test link -- soak --test-threads=1");
    shell::run(
        test.env("CUDA_LINK_TEST_STRICT", "1").env("CUDA_LINK_TEST_SOAK", args.links.to_string()),
    )
}
