//! `cuda-link compile`.

use clap::ValueEnum;
use cuda_link::nvvm::{Compiler, Emit};
use cuda_link::{Cache, Input, InputKind, Result, Version, Worker, nvrtc};
use serde_json::{Value, json};

use crate::cpp::{self, CppFlags};
use crate::output::{self, Output};
use crate::shared::{CommonCodeFlags, FloatFlags, Job, Optionally, misuse};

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
    cpp: CppFlags,
    #[command(flatten)]
    float: FloatFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Code")]
struct CodeFlags {
    #[command(flatten)]
    common: CommonCodeFlags,
    /// For C++: make code for a later link with other modules
    #[arg(long)]
    relocatable_code: bool,
    /// For a cubin: the most registers that a thread may use
    #[arg(long, value_name = "N", alias = "maxrregcount", value_parser = clap::value_parser!(u32).range(1..=255))]
    max_registers: Option<u32>,
    /// With -g, do not add -numba-debug where libNVVM has it
    #[arg(long)]
    no_numba_debug: bool,
    /// Write an older PTX version, such as 9.0
    #[arg(long, value_name = "VERSION")]
    ptx_version: Option<Version>,
    /// An option for libNVVM or NVRTC itself; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    raw_option: Vec<String>,
    /// The same, but left out if the library lacks it; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    option_if_supported: Vec<String>,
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
    if inputs.iter().any(|input| input.kind() == InputKind::CudaCpp) {
        return compile_cpp(args, inputs, output);
    }
    let (job, code) = (&args.job, &args.code);
    if args.cpp.is_set() || code.relocatable_code || code.max_registers.is_some() {
        misuse("a flag for CUDA C++ is given, but no input's name ends in .cu");
    }
    if code.no_numba_debug && !code.common.debug && code.raw_option.is_empty() {
        misuse("--no-numba-debug takes effect only with --debug");
    }
    let arch = job.arch(output)?;
    let compiler = Compiler::new(arch)
        .inputs(inputs)
        .emit(match args.emit {
            EmitFlag::Ptx => Emit::Ptx,
            EmitFlag::Ltoir => Emit::LtoIr,
            EmitFlag::Cubin | EmitFlag::Optixir => {
                misuse("NVVM IR compiles to PTX or LTO-IR; `link` makes a cubin")
            }
        })
        .worker(&Worker::current_exe()?)
        .limits(job.limits.get())
        .optionally((!job.no_cache).then(Cache::user).as_ref(), Compiler::cache)
        .optionally(job.time_left(), Compiler::timeout)
        .cancel_on(job.begin())
        .libdevice(!args.no_libdevice)
        .verify_first(!args.no_verify)
        .float(args.float.get());
    let compiled = args.code.apply(compiler).compile()?;
    let with_kernels = |mut json: Value| {
        json["kernels"] = compiled.kernels().into();
        json["adaptations"] = compiled.adaptations().into();
        json
    };
    if !output.is_json() {
        compiled.adaptations().iter().for_each(|it| output.note(&format!("note: {it}")));
    }
    finish!(compiled, "libNVVM", job, arch, output, with_kernels);
    Ok(())
}

/// NVRTC has no `-O`. It works at level 3, and only its PTX compiler has lower ones.
fn opt_flag(Args { emit, code, .. }: &Args) -> Option<String> {
    match (code.common.opt_level?, code.common.debug, emit) {
        (0, true, _) | (3, false, _) => None,
        (_, true, _) => misuse("--debug needs --opt-level 0; --line-info goes with every level"),
        (level, _, EmitFlag::Cubin) => Some(format!("-Xptxas=-O{level}")),
        _ => misuse(
            "for C++, --opt-level below 3 shapes machine code: use --emit cubin, or give it to `link`",
        ),
    }
}

fn compile_cpp(args: Args, inputs: Vec<Input>, output: &Output) -> Result<()> {
    use nvrtc::{Compiler, Emit};
    let (Args { job, code, cpp, .. }, common) = (&args, &args.code.common);
    let for_ir = [
        (args.no_libdevice, "no-libdevice"),
        (args.no_verify, "no-verify"),
        (code.no_numba_debug, "no-numba-debug"),
        (common.nvvm_latest, "nvvm-latest"),
        (code.ptx_version.is_some(), "ptx-version"),
    ];
    if let Some((_, flag)) = for_ir.into_iter().find(|(is_given, _)| *is_given) {
        misuse(&format!("--{flag} is a flag for NVVM IR, but the input is CUDA C++"));
    }
    let (arch, opt_flag) = (job.arch(output)?, opt_flag(&args));
    let density_flag =
        common.jump_table_density.map(|percent| format!("-jump-table-density={percent}"));
    let compiler = Compiler::new(arch)
        .inputs(inputs)
        .emit(match args.emit {
            EmitFlag::Ptx => Emit::Ptx,
            EmitFlag::Ltoir => Emit::LtoIr,
            EmitFlag::Cubin => Emit::Cubin,
            EmitFlag::Optixir => Emit::OptixIr,
        })
        .worker(&Worker::current_exe()?)
        .limits(job.limits.get())
        .optionally((!job.no_cache).then(Cache::user).as_ref(), Compiler::cache)
        .optionally(job.time_left(), Compiler::timeout)
        .cancel_on(job.begin())
        .float(args.float.get())
        .debug(common.debug)
        .line_info(common.line_info)
        .relocatable_code(code.relocatable_code)
        .optionally(code.max_registers, Compiler::max_registers)
        .optionally(common.fast_compile.map(Into::into), Compiler::fast_compile)
        .optionally(density_flag, Compiler::raw_option)
        .optionally(opt_flag, Compiler::raw_option)
        .optionally(code.raw_option.iter().chain(&cpp.nvrtc_option), Compiler::raw_option)
        .optionally(&code.option_if_supported, Compiler::option_if_supported);
    let compiled = cpp::apply!(cpp, Compiler, compiler).compile()?;
    job.spare(compiled.included_files());
    let names = cpp.real_names(|expression| compiled.real_name(expression));
    let json = |json| cpp::described(json, &names, compiled.included_files());
    finish!(compiled, "NVRTC", job, arch, output, json);
    cpp::show(&names, output);
    Ok(())
}
