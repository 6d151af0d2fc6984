//! `cuda-link compile`.

use clap::ValueEnum;
use cuda_link::nvvm::{Compiled, Compiler, Emit};
use cuda_link::{Arch, Cache, Result, Version, Worker};
use serde_json::{Value, json};

use crate::output::{self, Output};
use crate::shared::{CommonCodeFlags, FloatFlags, Job, Optionally};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct Args {
    /// What to write
    #[arg(long, default_value = "ptx")]
    emit: EmitFlag,
    /// Leave libdevice's functions undefined
    #[arg(long)]
    no_libdevice: bool,
    /// Compile without verifying the IR first
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    float: FloatFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Code")]
struct CodeFlags {
    #[command(flatten)]
    common: CommonCodeFlags,
    /// With -g, do not add -numba-debug where libNVVM has it
    #[arg(long)]
    no_numba_debug: bool,
    /// Write an older PTX version, such as 9.0
    #[arg(long, value_name = "VERSION")]
    ptx_version: Option<Version>,
    /// An option for libNVVM itself; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    raw_option: Vec<String>,
    /// The same, but left out if libNVVM lacks it; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    option_if_supported: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum EmitFlag {
    Ptx,
    Ltoir,
}

impl CodeFlags {
    fn apply(self, compiler: Compiler) -> Compiler {
        compiler
            .optionally(self.common.opt_level, Compiler::opt_level)
            .debug(self.common.debug)
            .numba_debug(!self.no_numba_debug)
            .line_info(self.common.line_info)
            .optionally(self.common.fast_compile.map(Into::into), Compiler::fast_compile)
            .optionally(self.common.jump_table_density, Compiler::jump_table_density)
            .optionally(self.ptx_version, Compiler::ptx_version)
            .nvvm_latest(self.common.nvvm_latest)
            .optionally(self.raw_option, Compiler::raw_option)
            .optionally(self.option_if_supported, Compiler::option_if_supported)
    }
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let job = &args.job;
    let inputs = job.read_inputs()?;
    let arch = job.arch()?;
    let compiler = Compiler::new(arch)
        .inputs(inputs)
        .emit(match args.emit {
            EmitFlag::Ptx => Emit::Ptx,
            EmitFlag::Ltoir => Emit::LtoIr,
        })
        .worker(&Worker::current_exe()?)
        .limits(job.limits.get())
        .optionally((!job.no_cache).then(Cache::user).as_ref(), Compiler::cache)
        .optionally(job.timeout, Compiler::timeout)
        .libdevice(!args.no_libdevice)
        .verify_first(!args.no_verify)
        .float(args.float.get());
    let compiled = args.code.apply(compiler).compile()?;
    compiled.write(&job.output)?;

    output.warn(compiled.warnings());
    if !output.is_json() {
        // On stderr, so that `-o /dev/stdout` gives the result alone.
        output.note(compiled.log());
        output.note(&summary(&compiled, job));
    }
    output.report(|| describe(&compiled, job, arch), String::new);
    Ok(())
}

fn summary(compiled: &Compiled, job: &Job) -> String {
    let mut text = format!(
        "{}: {} bytes, by libNVVM (CUDA {}){}",
        job.output.display(),
        compiled.bytes().len(),
        compiled.release(),
        if compiled.is_cached() { ", from the cache" } else { "" },
    );
    if !compiled.left_out().is_empty() {
        text += &format!(", without {}", compiled.left_out().join(" "));
    }
    text
}

fn describe(compiled: &Compiled, job: &Job, arch: Arch) -> Value {
    json!({
        "library": output::path(compiled.library()),
        "version": compiled.release().to_string(),
        "options": compiled.options(),
        "left_out": compiled.left_out(),
        "cached": compiled.is_cached(),
        "arch": arch,
        "output": output::path(&job.output),
        "bytes": compiled.bytes().len(),
        "kernels": compiled.kernels(),
        "warnings": compiled.warnings(),
        "log": compiled.log(),
    })
}
