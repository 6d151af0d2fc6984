//! `cuda-link link`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use cuda_link::link::{Backend, Compilation, Compression, Emit, Linked, Linker, Progress};
use cuda_link::{Arch, Cache, Result, Worker};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};

use crate::cpp::{self, CppFlags};
use crate::output::{self, Output};
use crate::shared::{CommonCodeFlags, FloatFlags, Job, Optionally, three_way};

#[derive(clap::Args)]
#[command(args_override_self = true, mut_args = three_way)]
pub(crate) struct Args {
    /// What does the linking
    #[arg(long, default_value = "auto")]
    backend: BackendFlag,
    /// What to write
    #[arg(long, default_value = "cubin")]
    emit: EmitFlag,
    /// Keep LTO-IR for this architecture in the fatbin; may be repeated
    #[arg(long, value_name = "ARCH")]
    keep_lto_ir: Vec<Arch>,
    /// How the fatbin's images are stored [default: lz4]
    #[arg(long)]
    compression: Option<CompressionFlag>,
    /// Compile only the kernel of exactly this name, and those that share its state; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "kernel_used")]
    kernel: Vec<String>,
    /// Bitcode from which only what is used is taken; may be repeated
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// Compile NVVM IR without verifying it first
    #[arg(long)]
    no_verify: bool,
    /// How many modules or kernels to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Compile PTX by module or by kernel [default: where that is quicker]
    #[arg(long)]
    split: Option<bool>,
    /// Let NVIDIA's code use the driver's own cache
    #[arg(long)]
    driver_cache: Option<bool>,
    /// Show each step and each kernel's resources
    #[arg(short, long)]
    verbose: bool,
    /// End with a table of where the time went, the slowest kernels first
    #[arg(long)]
    pub(crate) time: bool,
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
    /// Compile all PTX as relocatable code, even a module that could be a whole program
    #[arg(long)]
    relocatable_code: bool,
    /// The most registers that a thread may use
    #[arg(long, value_name = "N", alias = "maxrregcount", value_parser = clap::value_parser!(u32).range(1..=255))]
    max_registers: Option<u32>,
    /// Link-time optimisation [default: when an input or option needs it]
    #[arg(long)]
    lto: Option<bool>,
    /// Keep only the kernels whose names contain this; may be repeated
    #[arg(long, value_name = "NAME")]
    kernel_used: Vec<String>,
    /// Keep only the variables whose names contain this; may be repeated
    #[arg(long, value_name = "NAME")]
    variable_used: Vec<String>,
    /// Remove variables that no device code uses
    #[arg(long)]
    remove_unused_variables: bool,
    /// Threads for one module; 0 is one for each core
    #[arg(long, value_name = "THREADS")]
    split_compile: Option<u32>,
    /// The same, but splits more and may slow the kernels
    #[arg(long, value_name = "THREADS")]
    split_compile_extended: Option<u32>,
    /// Add stack canaries
    #[arg(long)]
    stack_protector: bool,
    /// An option for the PTX compiler; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    ptxas_option: Vec<String>,
    /// An option for the LTO compiler; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    nvvm_option: Vec<String>,
    /// An option for nvJitLink itself; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    raw_option: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackendFlag {
    Auto,
    Nvjitlink,
    Driver,
}

#[derive(Clone, Copy, ValueEnum)]
enum EmitFlag {
    Cubin,
    Ptx,
    Ltoir,
    Relocatable,
    /// A cubin for each sm_ architecture and PTX for each compute_ one
    Fatbin,
}

#[derive(Clone, Copy, ValueEnum)]
enum CompressionFlag {
    /// Every driver reads it
    Lz4,
    /// Smaller, for driver 550 and later
    Zstd,
    None,
}

impl From<CompressionFlag> for Compression {
    fn from(flag: CompressionFlag) -> Self {
        match flag {
            CompressionFlag::Lz4 => Self::Lz4,
            CompressionFlag::Zstd => Self::Zstd,
            CompressionFlag::None => Self::None,
        }
    }
}

impl CodeFlags {
    fn apply(self, linker: Linker) -> Linker {
        linker
            .relocatable_code(self.relocatable_code)
            .optionally(self.max_registers, Linker::max_registers)
            .optionally(self.common.opt_level, Linker::opt_level)
            .debug(self.common.debug)
            .line_info(self.common.line_info)
            .optionally(self.lto, Linker::lto)
            .optionally(self.kernel_used, Linker::kernel_used)
            .optionally(self.variable_used, Linker::variable_used)
            .remove_unused_variables(self.remove_unused_variables)
            .optionally(self.split_compile, Linker::split_compile)
            .optionally(self.split_compile_extended, Linker::split_compile_extended)
            .optionally(self.common.fast_compile.map(Into::into), Linker::fast_compile)
            .optionally(self.common.jump_table_density, Linker::jump_table_density)
            .nvvm_latest(self.common.nvvm_latest)
            .stack_protector(self.stack_protector)
            .optionally(self.ptxas_option, Linker::ptxas_option)
            .optionally(self.nvvm_option, Linker::nvvm_option)
            .optionally(self.raw_option, Linker::raw_option)
    }
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let job = &args.job;
    let (inputs, libraries) = (job.read_inputs()?, job.read(&args.library)?);
    let (arch, others) = match (args.emit, &job.arch[..]) {
        (EmitFlag::Fatbin, [first, others @ ..]) => (*first, others),
        _ => (job.arch(output)?, &[][..]),
    };
    let backend = match args.backend {
        BackendFlag::Auto => None,
        BackendFlag::Nvjitlink => Some(Backend::NvJitLink),
        BackendFlag::Driver => Some(Backend::Driver),
    };
    let linker = Linker::new(arch)
        .also_for(others.iter().copied())
        .optionally(args.keep_lto_ir, Linker::keep_lto_ir)
        .optionally(args.compression.map(Into::into), Linker::compression)
        .inputs(inputs)
        .optionally(libraries, Linker::library)
        .verify_first(!args.no_verify)
        .emit(match args.emit {
            EmitFlag::Cubin => Emit::Cubin,
            EmitFlag::Ptx => Emit::Ptx,
            EmitFlag::Ltoir => Emit::LtoIr,
            EmitFlag::Relocatable => Emit::Relocatable,
            EmitFlag::Fatbin => Emit::Fatbin,
        })
        .worker(&Worker::current_exe()?)
        .limits(job.limits.get())
        .optionally((!job.no_cache).then(Cache::user).as_ref(), Linker::cache)
        .optionally(job.time_left(), Linker::timeout)
        .cancel_on(job.begin())
        .optionally(backend, Linker::backend)
        .optionally(args.jobs, Linker::jobs)
        .optionally(args.split, Linker::split)
        .optionally(args.driver_cache, Linker::driver_cache)
        .verbose(args.verbose)
        .time(args.time)
        .float(args.float.get());
    let linker = cpp::apply!(args.cpp, Linker, linker)
        .optionally(&args.cpp.nvrtc_option, Linker::nvrtc_option);
    let linked = link_with_progress(args.code.apply(linker), &args.kernel)?;
    job.spare(linked.included_files());
    let names = args.cpp.real_names(|expression| linked.real_name(expression));
    linked.write(&job.output)?;

    output.warn(linked.warnings());
    if !output.is_json() {
        linked.plan().adaptations().iter().for_each(|it| output.note(&format!("note: {it}")));
        output.lines(linked.error_log());
        // NVIDIA's warnings were shown with ours.
        let is_noise = |line: &str| {
            ["INFO: ", "Remark: ", "  "].iter().any(|start| line.starts_with(start))
                || line.contains("warning")
                || line.contains("Performance Loss")
        };
        let is_shown = |line: &&str| args.verbose || args.time || !is_noise(line);
        linked.info_log().lines().filter(is_shown).for_each(|line| output.note(line));
        // On stderr, so that `-o /dev/stdout` gives the result alone.
        cpp::show(&names, output);
        output.note(&summary(&linked, job));
    }
    let describe =
        || cpp::described(describe(&linked, job, arch, others), &names, linked.included_files());
    output.report(describe, String::new);
    Ok(())
}

fn link(linker: &Linker, kernels: &[String]) -> Result<Linked> {
    if kernels.is_empty() { linker.link() } else { linker.program()?.kernels(kernels) }
}

fn link_with_progress(linker: Linker, kernels: &[String]) -> Result<Linked> {
    const SHOWN_AFTER: Duration = Duration::from_millis(300);
    if !std::io::stderr().is_terminal() {
        return link(&linker, kernels);
    }
    let bar = ProgressBar::hidden();
    if let Ok(style) = ProgressStyle::with_template("{spinner} linking {wide_bar} {msg} {elapsed}")
    {
        bar.set_style(style);
    }
    let observer = bar.clone();
    let linker = linker.on_progress(move |progress| {
        let Progress { kernels_done: done, kernels_total: total, .. } = progress;
        if total > 0 {
            observer.set_length(total as u64);
            observer.set_position(done as u64);
            observer.set_message(format!("{done}/{total} kernels"));
        }
    });
    let (running, ended) = std::sync::mpsc::channel::<()>();
    let result = std::thread::scope(|scope| {
        let bar = &bar;
        // Without this thread there is just no bar.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            if ended.recv_timeout(SHOWN_AFTER) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        });
        let result = link(&linker, kernels);
        drop(running);
        result
    });
    bar.finish_and_clear();
    result
}

fn summary(linked: &Linked, job: &Job) -> String {
    let plan = linked.plan();
    let is_whole = plan.modules().iter().all(|it| it.compilation() == Compilation::WholeProgram);
    let maker = if is_whole && !plan.is_split() && plan.backend() != Backend::TileIras {
        "ptxas".into()
    } else {
        plan.backend().to_string()
    };
    let mut text = format!(
        "{}: {} bytes, by {maker} (CUDA {}){}",
        job.output.display(),
        linked.bytes().len(),
        plan.release(),
        if linked.is_cached() { ", from the cache" } else { "" },
    );
    if let [kernel] = linked.kernels() {
        text += &format!(", kernel {}", kernel.name());
    } else if let count @ 2.. = linked.kernels().len() {
        text += &format!(", {count} kernels");
    }
    text
}

fn describe(linked: &Linked, job: &Job, arch: Arch, others: &[Arch]) -> Value {
    let plan = linked.plan();
    json!({
        "backend": plan.backend(),
        "library": output::path(plan.library()),
        "version": plan.release().to_string(),
        "cached": linked.is_cached(),
        "reason": plan.reason(),
        "arch": arch,
        "also_for": others,
        "lto": plan.is_lto(),
        "split": plan.is_split(),
        "ptxas": plan.ptxas().map(output::path),
        "modules": plan.modules(),
        "output": output::path(&job.output),
        "bytes": linked.bytes().len(),
        "kernels": linked.kernels(),
        "adaptations": plan.adaptations(),
        "warnings": linked.warnings(),
        "info_log": linked.info_log(),
        "error_log": linked.error_log(),
    })
}
