//! The project's tooling. Run `cargo xtask help`.

mod bench;
mod bundle;
mod candle;
mod check;
mod codegen;
mod conda;
mod cross;
mod demo;
mod fetch;
mod gpu_test;
mod mutate;
mod nvml_coverage;
mod packages;
mod pins;
mod projects;
mod quick;
mod shell;
mod steps;
mod test;

use clap::Parser;

/// Fetches, generates, tests and measures cuda-link.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch a release, link two modules, show the result, and run it if there is a GPU
    Demo(demo::Args),
    /// Lint, and run the shorter tests on one release
    Quick,
    /// Fetch every release and run the tests
    Test(test::Args),
    /// Run the tests that need a GPU, or bundle them for a host without Rust
    GpuTest(gpu_test::Args),
    /// Make many small links on 16 threads, one in ten of them bad
    Soak(test::SoakArgs),
    /// Edit real sources at random, and compare each warm build of `cuda-link nvcc` with a clean one
    Mutate(mutate::Args),
    /// Measure our own code, and whole links beside NVIDIA's tools
    Bench(bench::Args),
    /// Check formatting, lints, docs, features, scripts and generated files
    Check,
    /// Check only that imports point down
    Imports,
    /// Build the packages, and use them from outside the checkout
    Packages,
    /// Download NVIDIA's pinned wheels
    Fetch(fetch::Args),
    /// Write the table of wheels and their hashes
    Pin,
    /// Write the bindings from NVIDIA's headers
    Codegen(codegen::Args),
    /// Test the Windows build under Wine and the aarch64 build under qemu
    Cross(cross::Args),
    /// List the NVML functions that have no safe form
    NvmlCoverage(nvml_coverage::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Demo(args) => demo::run(&args),
        Task::Quick => quick::run(),
        Task::Test(args) => test::run(&args),
        Task::GpuTest(args) => gpu_test::run(&args),
        Task::Soak(args) => test::soak(&args),
        Task::Mutate(args) => mutate::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Check => check::run(),
        Task::Imports => check::imports::check(),
        Task::Packages => packages::run(),
        Task::Fetch(args) => fetch::run(&args),
        Task::Pin => pins::run(),
        Task::Codegen(args) => codegen::run(&args),
        Task::Cross(args) => cross::run(&args),
        Task::NvmlCoverage(args) => nvml_coverage::run(&args),
    }
}
