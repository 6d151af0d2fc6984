//! `cuda-link link`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use clap::ValueEnum;
use cuda_link::flags::Flags;
use cuda_link::link::{Backend, Compilation, Emit, Linked, Linker, Progress};
use cuda_link::{Arch, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};

use crate::cpp;
use crate::output::{self, Output};
use crate::shared::{Job, Optionally, run_as};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct Args {
    /// What to write
    #[arg(long, default_value = "cubin")]
    emit: EmitFlag,
    /// Compile only the kernel of exactly this name, and those that share its state; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "kernel_used")]
    kernel: Vec<String>,
    /// Bitcode from which only what is used is taken; may be repeated
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// How many modules or kernels to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    pub(crate) flags: Flags<true>,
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

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let Args { job, flags, .. } = &args;
    let (inputs, libraries) = (job.read_inputs()?, job.read(&args.library)?);
    let all =
        if matches!(args.emit, EmitFlag::Fatbin) { job.architectures(output)? } else { Vec::new() };
    let (arch, others) = match &all[..] {
        [first, others @ ..] => (*first, others),
        [] => (job.arch(output)?, &[][..]),
    };
    let linker = run_as!(job, flags.linker(arch))
        .also_for(others.iter().copied())
        .inputs(inputs)
        .optionally(libraries, Linker::library)
        .emit(match args.emit {
            EmitFlag::Cubin => Emit::Cubin,
            EmitFlag::Ptx => Emit::Ptx,
            EmitFlag::Ltoir => Emit::LtoIr,
            EmitFlag::Relocatable => Emit::Relocatable,
            EmitFlag::Fatbin => Emit::Fatbin,
        })
        .optionally(args.jobs, Linker::jobs)
        .precompiled_headers(false);
    let linked = link_with_progress(linker, &args.kernel)?;
    job.spare(linked.included_files());
    linked.write(&job.output)?;

    output.warn(linked.warnings());
    linked.plan().adaptations().iter().for_each(|note| output.remark(&format!("note: {note}")));
    let is_verbose = flags.has("verbose") || flags.has("time");
    let information = linked.info_log().lines().filter(|line| is_verbose || !is_noise(line));
    linked.error_log().lines().chain(information).for_each(|line| output.remark(line));
    let mut json = if output.is_json() { describe(&linked, job, arch, others) } else { json!({}) };
    let real_name = |expression: &str| linked.real_name(expression);
    cpp::describe(&mut json, flags.instances(), real_name, linked.included_files(), output);
    output.remark(&summary(&linked, job));
    output.json(|| json);
    Ok(())
}

/// NVIDIA's warnings count as noise too, because they were shown with ours.
fn is_noise(line: &str) -> bool {
    ["INFO: ", "Remark: ", "  "].iter().any(|start| line.starts_with(start))
        || line.contains("warning")
        || line.contains("Performance Loss")
}

fn link_with_progress(linker: Linker, kernels: &[String]) -> Result<Linked> {
    const SHOWN_AFTER: Duration = Duration::from_millis(300);
    let link = |linker: Linker| match kernels {
        [] => linker.link(),
        _ => linker.program()?.kernels(kernels),
    };
    if !std::io::stderr().is_terminal() {
        return link(linker);
    }
    let bar = ProgressBar::hidden();
    let style = ProgressStyle::with_template("{spinner} linking {wide_bar} {msg} {elapsed}");
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let observer = bar.clone();
    let linker = linker.on_progress(move |progress| {
        let Progress { kernels_done: done, kernels_total: total, .. } = progress;
        if total > 0 {
            observer.set_length(total as u64);
            observer.set_position(done as u64);
            observer.set_message(format!("{done}/{total} kernels"));
        }
    });
    let ((running, ended), shown) = (mpsc::channel::<()>(), bar.clone());
    // Without this thread there is just no bar.
    let timer = std::thread::Builder::new().spawn(move || {
        if ended.recv_timeout(SHOWN_AFTER) == Err(mpsc::RecvTimeoutError::Timeout) {
            shown.set_draw_target(ProgressDrawTarget::stderr());
            shown.enable_steady_tick(Duration::from_millis(100));
        }
    });
    let result = link(linker);
    drop(running);
    let _ = timer.map(|timer| timer.join());
    bar.finish_and_clear();
    result
}

fn summary(linked: &Linked, job: &Job) -> String {
    let plan = linked.plan();
    let is_whole =
        plan.modules().iter().all(|module| module.compilation() == Compilation::WholeProgram);
    let is_ptxas = is_whole && !plan.is_split() && plan.backend() != Backend::TileIras;
    let tool = if is_ptxas { "ptxas".into() } else { plan.backend().to_string() };
    let text = job.summary(linked.bytes().len(), &tool, plan.release(), linked.is_cached());
    match linked.kernels() {
        [] => text,
        [kernel] => format!("{text}, kernel {}", kernel.name()),
        kernels => format!("{text}, {} kernels", kernels.len()),
    }
}

fn describe(linked: &Linked, job: &Job, arch: Arch, others: &[Arch]) -> Value {
    let plan = linked.plan();
    json!({
        "backend": plan.backend(),
        "library": output::path(plan.library()),
        "version": plan.release(),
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
