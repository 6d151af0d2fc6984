//! The one call of a linker that makes the result.

use super::variables;
use crate::exec::span;
use crate::format::{float_note, forget_thread_count};
use crate::link::request::{Emit, Request};
use crate::link::select::Selection;
use crate::options::{Backend, Feature};
use crate::tools::backend::Library;
use crate::tools::exchange::Output;
use crate::tools::nvjitlink::{self, Call};
use crate::tools::{Executor, Role, ptxas};
use crate::{Input, InputKind, Result};

/// Links `code`, which is what assembling has left of `selection`.
pub(super) fn link(
    request: Request,
    library: &Library,
    selection: &Selection,
    code: &[Input],
    executor: &Executor,
) -> Result<Output> {
    let _span = span!("backend");
    let (mut options, lto) = (selection.with_own_floats(request.options), selection.lto);
    if lto && library.supports(Feature::TrimmingWithLto) {
        options.kernel_used.extend(request.exact_kernels.iter().cloned());
    }
    let list = || variables::listing(request, library, selection, executor);
    let mut warning = None;
    if lto && options.trims_variables() {
        warning = variables::keep_used(&mut options, list()?, library, selection);
    }

    // The driver's threads take a module each. nvJitLink's would change relocatable code.
    let is_all_lto = lto && selection.all_lto_ir();
    let to_compile = code.iter().filter(|input| lto || input.kind() == InputKind::Ptx);
    let wants_threads = (library.backend == Backend::Driver || is_all_lto)
        && to_compile.map(|input| input.bytes().len()).sum::<usize>() >= ptxas::WORTHWHILE_BYTES
        && options.split.is_none();
    let threads = wants_threads.then(|| executor.jobs());
    let call =
        Call { arch: request.arch, options: &options, output: request.emit.form(), lto, threads };
    let mut output = Output { warning, ..library.link(call, code, executor)? };
    let mut image = Vec::from(output.image);
    if wants_threads && ptxas::leaves_threads_to_us(&options, library.release) {
        forget_thread_count(&mut image);
    }
    if request.emit == Emit::LtoIr {
        float_note::write(&mut image, options.float())?;
    }
    output.image = image.into();

    // A hit in the driver's cache has no log to tell of an undefined variable.
    if is_all_lto
        && request.emit == Emit::Cubin
        && selection.has_opaque_code()
        && nvjitlink::may_use_driver_cache(&options, library.release)
        && executor.tool(Role::Driver).is_ok()
    {
        output.undefined = variables::needed(&list()?.symbols.unwrap_or_default()).collect();
    }
    Ok(output)
}
