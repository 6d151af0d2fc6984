//! The `cuda-link` command.

mod cache;
mod compile;
mod completions;
mod cpp;
mod devices;
mod doctor;
mod examples;
mod inspect;
mod install;
mod link;
mod nvcc;
mod output;
mod probe;
mod shared;
#[cfg(unix)]
mod signals;
mod source;
mod trace;
mod which;
mod why;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use cuda_link::flags;

use crate::output::Output;

/// Links and compiles GPU code with whichever CUDA is installed, and tells what is wrong with it.
///
/// The exit status is 0 for success, 1 for a failed job and 2 for wrong usage.
#[derive(Parser)]
#[command(name = "cuda-link", version, after_help = examples::JOBS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Write one JSON value to stdout, and nothing else
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Do what nvcc does, sooner and through the cache; a path to nvcc works here too
    #[command(after_help = examples::NVCC)]
    Nvcc(nvcc::Args),
    /// Run a build with `cuda-link nvcc` in the place of nvcc
    #[command(after_help = examples::EXEC)]
    Exec(nvcc::ExecArgs),
    /// Show what the last build with `exec` or `nvcc` spent its time on, and what had changed
    #[command(after_help = examples::WHY)]
    Why(why::Args),
    /// Link CUDA C++, PTX, cubins, fatbins, objects, archives, LTO-IR, NVVM IR or Tile IR
    #[command(after_help = examples::LINK)]
    Link(Box<link::Args>),
    /// Compile CUDA C++ with NVRTC, or NVVM IR with libNVVM, and link nothing
    #[command(after_help = examples::COMPILE)]
    Compile(Box<compile::Args>),
    /// Ask whether libNVVM or NVRTC accepts some options together
    #[command(after_help = examples::PROBE)]
    Probe(probe::Args),
    /// Show an input's kind, architectures, versions, kernels and symbols
    #[command(after_help = examples::INSPECT)]
    Inspect(inspect::Args),
    /// Fetch one matched set of NVIDIA's wheels, with no Python; no other command downloads
    #[command(after_help = examples::INSTALL)]
    Install(install::Args),
    /// Show which copy of a CUDA library would be used
    #[command(after_help = examples::WHICH)]
    Which(which::Args),
    /// Show the GPUs, their load and their processes
    #[command(after_help = examples::DEVICES)]
    Devices(devices::Args),
    /// Tell what works on this machine, what does not, why, and the fix
    #[command(after_help = examples::DOCTOR)]
    Doctor(doctor::Args),
    /// Show or empty the cache, or wait until its store has every new result
    #[command(after_help = examples::CACHE)]
    Cache(cache::Args),
    /// Write completions for a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Args),
    /// Compile one source for another machine; CUDA_LINK_REMOTE's launcher runs this
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Node,
}

fn main() -> ExitCode {
    cuda_link::Worker::hook();
    // SAFETY: this process has not opened a descriptor yet.
    unsafe { flags::join_jobserver() };
    flags::send_from_another_process();
    let mut arguments = std::env::args_os().skip(1);
    if let Some(first) = arguments.next().filter(|first| nvcc::is_named_by(first.as_ref())) {
        trace::listen(None);
        return nvcc::stand_in(first.into(), &Vec::from_iter(arguments), &Output::new(false));
    }
    let cli = Cli::parse();
    let output = Output::new(cli.json);
    let times = matches!(&cli.command, Command::Link(args) if args.flags.has("time"))
        .then(trace::Times::default);
    trace::listen(times.clone());
    if let Err(error) = flags::check_variables() {
        return output.finish(Err(error));
    }
    let result = match cli.command {
        Command::Nvcc(args) => return nvcc::stand_in("nvcc".into(), &args.args, &output),
        Command::Exec(args) => return nvcc::exec(&args, &output),
        Command::Why(args) => why::run(args, &output),
        Command::Link(args) => link::run(*args, &output),
        Command::Compile(args) => compile::run(*args, &output),
        Command::Probe(args) => probe::run(args, &output),
        Command::Inspect(args) => inspect::run(args, &output),
        Command::Install(args) => install::run(args, &output),
        Command::Which(args) => which::run(args, &output),
        Command::Devices(args) => devices::run(args, &output),
        Command::Doctor(args) => doctor::run(args, &output),
        Command::Cache(args) => cache::run(args, &output),
        Command::Completions(args) => completions::run(args, &output),
        #[cfg(target_os = "linux")]
        Command::Node => nvcc::node(),
    };
    #[cfg(unix)]
    signals::end_if_caught();
    let status = output.finish(result);
    times.inspect(|times| output.lines(&times.table()));
    status
}
