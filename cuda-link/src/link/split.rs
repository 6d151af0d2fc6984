//! The fast path: each PTX module goes through `ptxas -c` on a core of its own.

use std::cmp::Reverse;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::backend::{self, Unit};
use super::prepare::Prepared;
use super::{Backend, Emit, Linker, Plan, flags};
use crate::error::append_log;
use crate::format::InputKind;
use crate::run::cores::{self, Core};
use crate::run::{Deadline, child};
use crate::sync::lock;
use crate::toolchain::{Role, Tool, ToolFile};
use crate::wire::Wire;
use crate::{Error, ErrorKind, Result, Version};

/// With less PTX than this, starting `ptxas` costs more than it saves.
pub(super) const WORTHWHILE_PTX_BYTES: usize = 32 << 10;

// With `-g` these names end up in the cubin, so they never change.
const SOURCE: &str = "module.ptx";
const OUTPUT: &str = "module.cubin";

/// The `ptxas` to split the link with, if it is to be split. Notes the outcome in `plan`.
pub(super) fn choose(
    linker: &Linker,
    prepared: Option<&Prepared>,
    plan: &mut Plan,
    deadline: &Deadline,
) -> Result<Option<Tool>> {
    let settings = &linker.settings;
    let modules = prepared.map_or(&[][..], |prepared| &prepared.modules);
    let ptx = modules.iter().filter(|module| module.input.kind() == InputKind::Ptx);
    let ptx_bytes: usize = ptx.map(|module| module.input.bytes().len()).sum();

    let is_required = settings.split == Some(true) || settings.emit == Emit::Relocatable;
    // What a raw option does to PTX is unknown, and ptxas runs in another folder.
    let is_possible = plan.backend == Backend::NvJitLink
        && !plan.lto
        && settings.raw_options.is_empty()
        && !settings.names_a_file();
    if is_required && !is_possible {
        let message = "a link with LTO, a raw option or an option that names a file can't be split";
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let is_wanted = settings.split.is_none()
        && !settings.forbids_children
        && modules.len() > 1
        && ptx_bytes >= WORTHWHILE_PTX_BYTES;
    if !(is_required || is_possible && is_wanted) {
        return Ok(None);
    }
    match matching_ptxas(linker, plan.release, deadline) {
        Ok(ptxas) => {
            plan.is_split = true;
            Ok(Some(ptxas))
        }
        Err(error) if is_required || error.kind() != ErrorKind::MissingLibrary => Err(error),
        Err(error) => {
            plan.warnings.push(not_parallel(&error));
            Ok(None)
        }
    }
}

pub(super) fn not_parallel(cause: &Error) -> String {
    format!("the modules are not compiled in parallel: {}", cause.summary())
}

fn matching_ptxas(linker: &Linker, release: Version, deadline: &Deadline) -> Result<Tool> {
    let release = release.without_patch();
    let unusable = |why: String| {
        let wheel =
            if release.major() == 12 { "nvidia-cuda-nvcc-cu12" } else { "nvidia-cuda-nvcc" };
        Error::new(ErrorKind::MissingLibrary, why)
            .with_fix(format!("pip install \"{wheel}=={release}.*\" beside nvJitLink"))
    };
    let ptxas = linker.tool(Role::Ptxas).map_err(|error| match error.kind() {
        ErrorKind::MissingLibrary => unusable("nvJitLink's install has no ptxas".into()),
        _ => error,
    })?;
    let path = ptxas.file.path.display();
    match release_of(&ptxas.file, deadline) {
        Ok(Some(found)) if found == release => Ok(ptxas),
        Ok(Some(found)) => Err(unusable(format!("{path} is from CUDA {found}, not {release}"))),
        Ok(None) => Err(unusable(format!("{path} does not tell its release"))),
        Err(error) if error.kind() == ErrorKind::Io => Err(unusable(error.message().into())),
        Err(error) => Err(error),
    }
}

fn release_of(ptxas: &ToolFile, deadline: &Deadline) -> Result<Option<Version>> {
    static KNOWN: Mutex<Vec<(ToolFile, Version)>> = Mutex::new(Vec::new());
    if let Some(&(_, release)) = lock(&KNOWN).iter().find(|(file, _)| file == ptxas) {
        return Ok(Some(release));
    }
    let mut command = Command::new(&ptxas.path);
    command.arg("--version");
    let (_, banner) = child::run(command, &deadline.for_step(0))?;
    let after = banner.split_once(" release ").and_then(|(_, after)| after.split(',').next());
    let release = after.and_then(|text| text.parse().ok());
    lock(&KNOWN).extend(release.map(|release| (ptxas.clone(), release)));
    Ok(release)
}

/// What [`compile`] has to tell.
#[derive(Default)]
pub(super) struct Notes {
    pub(super) log: String,
    pub(super) cache_warning: Option<String>,
    pub(super) modules: usize,
}

/// Replaces each PTX unit with its relocatable cubin.
pub(super) fn compile(
    linker: &Linker,
    ptxas: &Tool,
    release: Version,
    units: &mut [Unit],
    deadline: &Deadline,
) -> Result<Notes> {
    let flags = flags::for_ptxas(linker.arch, &linker.settings);
    let mut ptx: Vec<_> =
        units.iter().enumerate().filter(|(_, unit)| unit.kind == InputKind::Ptx).collect();
    // Largest first, so that no core is left with a long module at the end.
    ptx.sort_by_key(|(_, unit)| Reverse(unit.input.bytes().len()));
    let (done, total) = (AtomicUsize::new(0), ptx.len() + 1);
    linker.report(0, total);

    let mut compiled = cores::map(&ptx, linker.job_count(), |&(index, Unit { input, .. })| {
        let start = Instant::now();
        let request = || (("ptxas".to_owned(), flags.clone()), input.digest()).encode();
        let make = || run_ptxas(&ptxas.file.path, &flags, input.bytes(), deadline);
        let files = std::slice::from_ref(&ptxas.file);
        let cached =
            linker.runner.cached(request, files, deadline, make).map_err(|mut error| {
                error.0.log = error.0.log.replace(SOURCE, input.name());
                backend::locate(
                    error.with_input(input.name()).with_library(&ptxas.file.path, Some(release)),
                )
            })?;
        linker.report(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        Ok((index, cached, start.elapsed()))
    })?;

    compiled.sort_unstable_by_key(|&(index, ..)| index);
    let mut notes = Notes { modules: compiled.len(), ..Notes::default() };
    for (index, cached, took) in compiled {
        let (unit, (cubin, log)) = (&mut units[index], cached.value);
        let name = unit.input.name().to_owned();
        append_log(&mut notes.log, &log.replace(SOURCE, &name));
        if linker.settings.time {
            append_log(&mut notes.log, &format!("{name}: compiled in {took:.1?}\n"));
        }
        notes.cache_warning = notes.cache_warning.or(cached.warning);
        *unit = Unit { kind: InputKind::Cubin, input: crate::Input::shared(name, cubin) };
    }
    Ok(notes)
}

/// Returns the cubin and the log.
fn run_ptxas(
    ptxas: &Path,
    flags: &[String],
    ptx: &[u8],
    deadline: &Deadline,
) -> Result<(Arc<Vec<u8>>, String)> {
    let _core = Core::acquire(deadline)?;
    let scratch = tempfile::Builder::new().prefix("cuda-link-").tempdir();
    let scratch = scratch.map_err(|cause| Error::io("write in", &std::env::temp_dir(), &cause))?;
    let (source, output) = (scratch.path().join(SOURCE), scratch.path().join(OUTPUT));
    std::fs::write(&source, ptx).map_err(|cause| Error::io("write", &source, &cause))?;

    let mut command = Command::new(ptxas);
    command.current_dir(scratch.path()).args([SOURCE, "-o", OUTPUT]).args(flags);
    let (status, log) = child::run(command, &deadline.for_step(ptx.len()))?;
    let error = match status.map(|status| status.code()) {
        // Without a status, because the host reaps children itself, the output has to tell.
        Some(Some(0)) | None => match std::fs::read(&output) {
            Ok(cubin) if crate::format::kernels(&cubin).is_ok() => return Ok((cubin.into(), log)),
            _ if status.is_none() => Error::new(ErrorKind::Rejected, "ptxas rejected the PTX"),
            _ => Error::new(ErrorKind::Io, format!("ptxas left no whole {}", output.display())),
        },
        // Windows reports a crash as a negative code.
        Some(Some(-1 | 1..)) => Error::new(ErrorKind::Rejected, "ptxas rejected the PTX"),
        Some(_) => {
            Error::new(ErrorKind::Crashed, format!("ptxas ended with {}", child::describe(status)))
        }
    };
    Err(error.with_log(&log))
}
