//! `cargo xtask demo`.

use anyhow::Result;

use crate::fetch::{self, Platform};
use crate::shell;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The release to link with. Every driver from 525 on loads what the default makes
    #[arg(default_value = "12.8")]
    release: String,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let root = fetch::release(&args.release, Platform::HOST)?;
    shell::run(shell::cargo("run --locked --package demo").env("CUDA_DYN_ROOT", root))
}
