//! The `cuda-link` command.

mod cache;
mod compile;
mod cpp;
mod devices;
mod doctor;
mod inspect;
mod link;
mod output;
mod probe;
mod shared;
mod signals;
mod trace;
mod which;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::Output;

/// Links and compiles GPU code with whichever CUDA is installed, and tells what is wrong with it.
///
/// The exit status is 0 for success, 1 for a failed job and 2 for wrong usage.
#[derive(Parser)]
#[command(name = "cuda-link", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Write one JSON value to stdout, and nothing else
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Link CUDA C++, PTX, cubins, fatbins, objects, archives, LTO-IR, NVVM IR or Tile IR
    Link(Box<link::Args>),
    /// Compile CUDA C++ with NVRTC, or NVVM IR with libNVVM, and link nothing
    Compile(Box<compile::Args>),
    /// Ask whether libNVVM or NVRTC accepts some options together
    Probe(probe::Args),
    /// Show an input's kind, architectures, versions, kernels and symbols
    Inspect(inspect::Args),
    /// Show which copy of a CUDA library would be used
    Which(which::Args),
    /// Show the GPUs, their load and their processes
    Devices(devices::Args),
    /// Tell what works on this machine, what does not, why, and the fix
    Doctor(doctor::Args),
    /// Show or empty the cache
    Cache(cache::Args),
}

fn main() -> ExitCode {
    cuda_link::Worker::hook();
    let cli = Cli::parse();
    let output = Output::new(cli.json);
    let times =
        matches!(&cli.command, Command::Link(args) if args.time).then(trace::Times::default);
    trace::listen(times.clone());
    let result = match cli.command {
        Command::Link(args) => link::run(*args, &output),
        Command::Compile(args) => compile::run(*args, &output),
        Command::Probe(args) => probe::run(args, &output),
        Command::Inspect(args) => inspect::run(args, &output),
        Command::Which(args) => which::run(args, &output),
        Command::Devices(args) => devices::run(args, &output),
        Command::Doctor(args) => doctor::run(args, &output),
        Command::Cache(args) => cache::run(args, &output),
    };
    signals::end_if_caught();
    let status = output.finish(result);
    times.inspect(|times| output.lines(&times.table()));
    status
}
