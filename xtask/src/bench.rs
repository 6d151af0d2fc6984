//! `cargo xtask bench`: criterion for our own code, and whole links beside NVIDIA's tools.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::bundle::Bundle;
use crate::fetch::{self, Platform};
use crate::{candle, projects, shell};

const RELEASE: &str = "13.0";
const BUILD_SCRIPT: &str = "build-script-build";

const SCRIPT: &str = r#"# Runs cuda-link's benchmarks with this host's CUDA 13 toolkit, and draws the chart here.
# Arguments choose among:
# links kernels libdevice by-kernel loading sources jit registers shared-memory build moved-cache
# two-cores overhead memory start-up ranks tiny threads; and, only if they were named when this was made,
# nvcc-files nvcc-edits nvcc-build nvcc-sample nvcc-kernels nvcc-memory nvcc-redis.
"$work/bin/compare" . "$@"
"#;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only these parts of the comparison: links, kernels, libdevice, by-kernel, loading, sources,
    /// jit, registers, shared-memory, build, moved-cache, two-cores, overhead, memory, start-up, ranks,
    /// tiny, threads. These run only when named: nvcc-files, nvcc-edits, nvcc-build, nvcc-sample,
    /// nvcc-kernels, nvcc-memory, nvcc-redis, nvcc-s3, nvcc-cluster
    sections: Vec<String>,
    /// Write the comparison to this folder, to run with its `run.sh` on a Linux host without Rust
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut programs =
        shell::executables(&mut shell::cargo("build --locked --release --package tests --bins"))?;
    // Beside the others, where the comparison looks for it.
    let script = programs.first().context("nothing was built")?.1.with_file_name(BUILD_SCRIPT);
    std::fs::copy(shell::build_script("build-script")?, &script)?;
    programs.push((BUILD_SCRIPT.into(), script));
    let is_of_nvcc = args.sections.iter().any(|section| section.starts_with("nvcc-"));
    let projects = is_of_nvcc.then(projects::fetch).transpose()?;
    projects::fetch_header_libraries()?;
    if args.sections.iter().any(|section| ["nvcc-redis", "nvcc-s3"].contains(&&**section)) {
        crate::test::fetch_stores()?;
    }
    if let Some(folder) = &args.bundle {
        let bundle = Bundle::new(&programs)?;
        if let Some(projects) = projects {
            shell::run(
                std::process::Command::new("cp").arg("-R").arg(projects).arg(bundle.path("")),
            )?;
        }
        candle::copy(candle::ALL, &bundle.path(""))?;
        return bundle.write(folder, SCRIPT);
    }
    candle::compiled(candle::ALL)?;
    let root = fetch::release(RELEASE, Platform::HOST)?;
    if args.sections.is_empty() {
        fetch::release("13.5", Platform::HOST)?;
        shell::run(
            shell::cargo("bench --locked --package tests --benches").env("CUDA_DYN_ROOT", &root),
        )?;
    }
    let mut compare =
        shell::cargo("run --locked --release --package tests --bin compare -- target");
    shell::run(compare.args(&args.sections).env("CUDA_DYN_ROOT", root))
}
