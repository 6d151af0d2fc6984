//! `cuda-link probe`.

use std::time::Duration;

use cuda_link::nvvm::Probe;
use cuda_link::{Result, Toolchain, Worker, nvrtc};
use serde_json::json;

use crate::output::{self, Output};
use crate::shared::{Optionally, seconds};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The library's options, after `--`. "Unsupported" is an answer too, so the exit status is 0
    #[arg(value_name = "OPTION", required_unless_present = "capabilities")]
    options: Vec<String>,
    /// Show its release, versions and architectures instead
    #[arg(long, conflicts_with = "options")]
    capabilities: bool,
    /// Ask NVRTC in place of libNVVM
    #[arg(long, conflicts_with = "capabilities")]
    nvrtc: bool,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

pub(crate) fn run(args: Args, output: &Output) -> Result<()> {
    let (toolchain, worker) = (Toolchain::default(), Worker::current_exe()?);
    let (is_supported, path, release) = if args.nvrtc {
        let library = nvrtc::Probe::find(&toolchain)?.worker(&worker);
        let library = library.optionally(args.timeout, nvrtc::Probe::timeout);
        (library.supports_all(&args.options)?, output::path(library.path()), library.release())
    } else {
        let library =
            Probe::find(&toolchain)?.worker(&worker).optionally(args.timeout, Probe::timeout);
        if args.capabilities {
            return capabilities(&library, output);
        }
        (library.supports_all(&args.options)?, output::path(library.path()), library.release())
    };
    let json = json!({
        "supported": is_supported,
        "options": args.options,
        "library": path,
        "version": release.ok(),
    });
    output.report(|| json, || if is_supported { "supported" } else { "unsupported" }.into());
    Ok(())
}

fn capabilities(library: &Probe, output: &Output) -> Result<()> {
    let (release, ir, debug) =
        (library.release()?, library.ir_version()?, library.debug_version()?);
    let mut text = format!(
        "{} (CUDA {release})\nIR version {ir}, debug version {debug}\n\n{:14}PTX  LLVM  pointers\n",
        library.path().display(),
        "architecture",
    );
    let mut architectures = Vec::new();
    for arch in library.architectures()? {
        let (ptx, llvm) = (library.ptx_version(arch)?.to_string(), library.llvm_version(arch)?);
        let opaque = library.supports_opaque_pointers(arch)?;
        let llvm_text = llvm.map_or("?".into(), |major| major.to_string());
        let pointers = if opaque { "typed, opaque" } else { "typed" };
        text += &format!("{arch:14}{ptx:5}{llvm_text:6}{pointers}\n");
        architectures.push(json!({
            "arch": arch,
            "ptx_version": ptx,
            "llvm_version": llvm,
            "opaque_pointers": opaque,
        }));
    }
    let json = json!({
        "library": output::path(library.path()),
        "version": release,
        "ir_version": ir.to_string(),
        "debug_version": debug.to_string(),
        "architectures": architectures,
    });
    output.report(|| json, || text);
    Ok(())
}
