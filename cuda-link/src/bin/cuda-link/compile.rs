//! `cuda-link compile`.

use clap::ValueEnum;
use cuda_link::flags::Flags;
use cuda_link::{Input, InputKind, Result, nvrtc, nvvm};
use serde_json::{Value, json};

use crate::cpp;
use crate::output::{self, Output};
use crate::shared::{Job, Optionally, misuse, run_as};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct Args {
    /// What to write
    #[arg(long, default_value = "ptx")]
    emit: EmitFlag,
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    flags: Flags<false>,
}

#[derive(Clone, Copy, ValueEnum)]
enum EmitFlag {
    Ptx,
    Ltoir,
    /// From C++ only
    Cubin,
    /// From C++ only
    Optixir,
}

/// Writes the result of either compiler, and tells of it. `extend` adds to its JSON.
macro_rules! finish {
    ($compiled:ident, $maker:literal, $job:ident, $arch:ident, $output:ident, $extend:ident) => {
        $compiled.write(&$job.output)?;
        $output.warn($compiled.warnings());
        if !$output.is_json() {
            let (path, bytes, release) = ($job.output.display(), $compiled.bytes().len(), $compiled.release());
            let cached = if $compiled.is_cached() { ", from the cache" } else { "" };
            let without = if $compiled.left_out().is_empty() { "" } else { ", without " };
            let left_out = $compiled.left_out().join(" ");
            // On stderr, so that `-o /dev/stdout` gives the result alone.
            $output.lines($compiled.log());
            $output.note(&format!("{path}: {bytes} bytes, by {} (CUDA {release}){cached}{without}{left_out}", $maker));
        }
        let json = || {
            $extend(json!({
                "library": output::path($compiled.library()),
                "version": $compiled.release().to_string(),
                "options": $compiled.options(),
                "left_out": $compiled.left_out(),
                "cached": $compiled.is_cached(),
                "arch": $arch,
                "output": output::path(&$job.output),
                "bytes": $compiled.bytes().len(),
                "warnings": $compiled.warnings(),
                "log": $compiled.log(),
            }))
        };
        $output.report(json, String::new);
    };
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let inputs = args.job.read_inputs()?;
    let is_cpp = inputs.iter().any(|input| input.kind() == InputKind::CudaCpp);
    if is_cpp { compile_cpp(args, inputs, output) } else { compile_ir(args, inputs, output) }
}

fn compile_ir(Args { emit, job, flags }: Args, inputs: Vec<Input>, output: &Output) -> Result<()> {
    if flags.has("numba_debug") && !flags.has("debug") && !flags.has("raw_option") {
        misuse("--no-numba-debug takes effect only with --debug");
    }
    let arch = job.arch()?;
    let compiler = flags.nvvm(arch).unwrap_or_else(|flag| {
        misuse(&format!("{flag} is a flag for CUDA C++, but no input's name ends in .cu"))
    });
    let emit = match emit {
        EmitFlag::Ptx => nvvm::Emit::Ptx,
        EmitFlag::Ltoir => nvvm::Emit::LtoIr,
        EmitFlag::Cubin | EmitFlag::Optixir => {
            misuse("NVVM IR compiles to PTX or LTO-IR; `link` makes a cubin")
        }
    };
    let compiled = run_as!(job, compiler).inputs(inputs).emit(emit).compile()?;
    let with_kernels = |mut json: Value| {
        json["kernels"] = compiled.kernels().into();
        json["adaptations"] = compiled.adaptations().into();
        json
    };
    if !output.is_json() {
        compiled.adaptations().iter().for_each(|note| output.note(&format!("note: {note}")));
    }
    finish!(compiled, "libNVVM", job, arch, output, with_kernels);
    Ok(())
}

fn compile_cpp(Args { emit, job, flags }: Args, inputs: Vec<Input>, output: &Output) -> Result<()> {
    let arch = job.arch()?;
    let compiler = flags.nvrtc(arch).unwrap_or_else(|flag| {
        misuse(&format!("{flag} is a flag for NVVM IR, but the input is CUDA C++"))
    });
    let emit = match emit {
        EmitFlag::Ptx => nvrtc::Emit::Ptx,
        EmitFlag::Ltoir => nvrtc::Emit::LtoIr,
        EmitFlag::Cubin => nvrtc::Emit::Cubin,
        EmitFlag::Optixir => nvrtc::Emit::OptixIr,
    };
    let compiled =
        run_as!(job, compiler).inputs(inputs).emit(emit).precompiled_headers(false).compile()?;
    job.spare(compiled.included_files());
    let names = cpp::real_names(flags.instances(), |expression| compiled.real_name(expression));
    let json = |json| cpp::described(json, &names, compiled.included_files());
    finish!(compiled, "NVRTC", job, arch, output, json);
    cpp::show(&names, output);
    Ok(())
}
