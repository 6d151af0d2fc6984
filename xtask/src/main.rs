//! The project's tooling. Run `cargo xtask help`.

mod codegen;
mod cross;
mod fetch;
mod nvml_coverage;
mod pins;
mod shell;

use clap::Parser;

/// Fetches, generates, tests and measures cuda-link.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Download NVIDIA's pinned wheels
    Fetch(fetch::Args),
    /// Write the bindings from NVIDIA's headers
    Codegen(codegen::Args),
    /// Test the Windows build under Wine and the aarch64 build under qemu
    Cross(cross::Args),
    /// List the NVML functions that have no safe form
    NvmlCoverage(nvml_coverage::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Fetch(args) => fetch::run(&args),
        Task::Codegen(args) => codegen::run(&args),
        Task::Cross(args) => cross::run(&args),
        Task::NvmlCoverage(args) => nvml_coverage::run(&args),
    }
}
