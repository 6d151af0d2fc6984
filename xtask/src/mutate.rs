//! `cargo xtask mutate`: the long judgements of the kernels' keys.

use anyhow::Result;

use crate::fetch::{self, Platform};
use crate::{conda, projects, shell};

/// Every release of CUDA 12 whose nvcc conda-forge has.
const TWELVES: [&str; 7] = ["12.0", "12.1", "12.2", "12.4", "12.6", "12.8", "12.9"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many mutants of each project to try
    #[arg(default_values = ["candle=1400", "llama=400", "cub=200"], value_name = "PROJECT=COUNT")]
    counts: Vec<String>,
    /// The seed of the first batch. Each later batch has the next
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Try the table of edits on every tested release instead
    #[arg(long, conflicts_with_all = ["counts", "seed"])]
    table: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if args.table {
        fetch::releases(&[], Platform::HOST)?;
        TWELVES.into_iter().try_for_each(conda::fetch_nvcc)?;
        let mut test =
            shell::cargo("test --locked --package tests --test nvcc edits:: -- --ignored");
        return shell::run(test.env("CUDA_LINK_TEST_STRICT", "1"));
    }
    projects::fetch()?;
    let root = fetch::release("13.0", Platform::HOST)?;
    let cublas =
        fetch::python_tools("cublas", &["nvidia-cublas==13.0.2.14"])?.join("nvidia/cu13/include");
    shell::run(&mut shell::cargo(
        "build --locked --release --package tests --bin cuda-link-tested",
    ))?;
    let mut mutate = shell::cargo("run --locked --release --package tests --bin mutate --");
    mutate.arg(args.seed.to_string()).args(&args.counts);
    shell::run(mutate.env("CUDA_DYN_ROOT", root).env("CPATH", std::path::absolute(cublas)?))
}
