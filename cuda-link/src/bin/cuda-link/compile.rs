//! `cuda-link compile`.

use clap::ValueEnum;
use cuda_link::flags::Flags;
use cuda_link::{Input, InputKind, Result, nvrtc, nvvm};
use serde_json::json;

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

/// Writes the result of either compiler and tells of it. The value is the JSON that both share.
macro_rules! finish {
    ($compiled:ident, $compiler:literal, $job:ident, $arch:ident, $output:ident) => {{
        $compiled.write(&$job.output)?;
        $output.warn($compiled.warnings());
        $compiled.log().lines().for_each(|line| $output.remark(line));
        let (bytes, release) = ($compiled.bytes().len(), $compiled.release());
        let mut summary = $job.summary(bytes, $compiler, release, $compiled.is_cached());
        if !$compiled.left_out().is_empty() {
            summary += &format!(", without {}", $compiled.left_out().join(" "));
        }
        $output.remark(&summary);
        json!({
            "library": output::path($compiled.library()),
            "version": release,
            "options": $compiled.options(),
            "left_out": $compiled.left_out(),
            "cached": $compiled.is_cached(),
            "arch": $arch,
            "output": output::path(&$job.output),
            "bytes": bytes,
            "warnings": $compiled.warnings(),
            "log": $compiled.log(),
        })
    }};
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
    let arch = job.arch(output)?;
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
    compiled.adaptations().iter().for_each(|note| output.remark(&format!("note: {note}")));
    let mut json = finish!(compiled, "libNVVM", job, arch, output);
    json["kernels"] = compiled.kernels().into();
    json["adaptations"] = compiled.adaptations().into();
    output.json(|| json);
    Ok(())
}

fn compile_cpp(Args { emit, job, flags }: Args, inputs: Vec<Input>, output: &Output) -> Result<()> {
    let arch = job.arch(output)?;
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
    let mut json = finish!(compiled, "NVRTC", job, arch, output);
    let real_name = |expression: &str| compiled.real_name(expression);
    cpp::describe(&mut json, flags.instances(), real_name, compiled.included_files(), output);
    output.json(|| json);
    Ok(())
}
