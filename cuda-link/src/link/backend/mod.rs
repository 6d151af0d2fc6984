//! NVIDIA's linkers, nvJitLink and the driver's, and `ptxas`.

mod culink;
mod exchange;
mod exit_guard;
mod lanes;
mod library;
mod memory;
mod nvjitlink;
mod ptxas;
mod variables;

use std::sync::Arc;

use self::culink::{CuLinkJob, DriverReleaseJob};
pub(crate) use self::exchange::{Output, locate, restore_lines, restore_names, unknown_kind};
pub(crate) use self::library::Library;
use self::nvjitlink::NvJitLinkJob;
pub(crate) use self::ptxas::{Ptxas, WORTHWHILE_BYTES};
use super::format::{InputKind, forget_thread_count};
use super::request::{Backend, Emit, Feature, Request, flags};
use super::select::Selection;
use crate::engine::{Answer, Executor, Role, answer, float_note, span};
use crate::{Input, Result};

pub(crate) const JOBS: &[Answer] =
    &[answer::<NvJitLinkJob>, answer::<CuLinkJob>, answer::<DriverReleaseJob>];

/// Links `code`, which is what assembling has left of `selection`.
pub(crate) fn link(
    request: Request,
    library: &Library,
    selection: &Selection,
    code: &[Input],
    executor: &Executor,
) -> Result<Output> {
    let _span = span!("backend");
    let (mut settings, lto) = (request.settings.clone(), selection.lto);
    if lto && library.supports(Feature::TrimmingWithLto) {
        settings.kernels_used.extend(request.settings.exact_kernels.iter().cloned());
    }
    let list = || variables::listing(request, library, selection, executor);
    let mut warning = None;
    if lto && settings.trims_variables() {
        warning = variables::keep_used(&mut settings, list()?, library, selection);
    }

    // The driver's threads take a module each. nvJitLink's would change relocatable code.
    let is_all_lto = lto && selection.all_lto_ir();
    let to_compile = code.iter().filter(|input| lto || input.kind() == InputKind::Ptx);
    let wants_threads = (library.backend == Backend::Driver || is_all_lto)
        && to_compile.map(|input| input.bytes().len()).sum::<usize>() >= WORTHWHILE_BYTES
        && settings.split.is_none();
    let threads = wants_threads.then(|| u32::try_from(executor.jobs()).unwrap_or(1));
    let request = Request { inputs: code, settings: &settings, ..request };
    let mut output = Output { warning, ..library.call(request, lto, threads, executor)? };
    if wants_threads && flags::leaves_threads_to_us(&settings, library.release) {
        forget_thread_count(Arc::make_mut(&mut output.image).as_mut_slice());
    }
    if settings.emit == Emit::LtoIr {
        float_note::write(Arc::make_mut(&mut output.image), settings.all_floats())?;
    }

    // A hit in the driver's cache has no log to tell of an undefined variable.
    if is_all_lto
        && settings.emit == Emit::Cubin
        && selection.has_opaque_code()
        && flags::may_use_driver_cache(&settings, library.release)
        && executor.tool(Role::Driver).is_ok()
    {
        output.undefined = variables::needed(&list()?.symbols.unwrap_or_default()).collect();
    }
    Ok(output)
}
