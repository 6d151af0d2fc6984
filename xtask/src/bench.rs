//! `cargo xtask bench`: criterion for our own code, and whole links beside NVIDIA's tools.

use std::path::PathBuf;

use anyhow::Result;

use crate::bundle::Bundle;
use crate::fetch::{self, Platform};
use crate::{candle, shell};

const RELEASE: &str = "13.0";

const SCRIPT: &str = r#"# Runs cuda-link's benchmarks with this host's CUDA 13 toolkit, and draws the chart here.
# Arguments choose among:
# links kernels by-kernel loading sources registers two-cores
# overhead memory start-up ranks tiny threads.
"$work/bin/compare" . "$@"
"#;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only these parts of the comparison: links, kernels, by-kernel, loading, sources,
    /// registers, two-cores, overhead, memory, start-up, ranks, tiny, threads
    sections: Vec<String>,
    /// Write the comparison to this folder, to run with its `run.sh` on a Linux host without Rust
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let programs = shell::executables("build --locked --release --package tests --bins")?;
    if let Some(folder) = &args.bundle {
        let bundle = Bundle::new(&programs)?;
        candle::copy(candle::ALL, &bundle.path(""))?;
        return bundle.write(folder, SCRIPT);
    }
    candle::compiled(candle::ALL)?;
    let root = fetch::release(RELEASE, Platform::HOST)?;
    if args.sections.is_empty() {
        shell::run(
            shell::cargo("bench --locked --package tests --benches").env("CUDA_DYN_ROOT", &root),
        )?;
    }
    let mut compare =
        shell::cargo("run --locked --release --package tests --bin compare -- target");
    shell::run(compare.args(&args.sections).env("CUDA_DYN_ROOT", root))
}
