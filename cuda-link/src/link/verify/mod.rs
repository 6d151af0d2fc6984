//! The logs and the result of a link. None of these checks depends on the backend.

#![forbid(unsafe_code)]

pub(super) mod explain;
mod foresee;
pub(super) mod result;
#[cfg(test)]
mod tests;
mod warnings;

pub(super) use self::explain::explain;
pub(super) use self::foresee::undefined_symbols;
use super::Linked;
use super::plan::Work;
use super::request::{Emit, Request};
use super::select::{Module, Selection};
use crate::exec::span;
use crate::tools::exchange::Output;
use crate::tools::nvjitlink::log;
use crate::tools::nvrtc::mistyped::check_kernel_names;
use crate::{Error, FloatOptions, Input, InputKind, Result, format};

fn is_ir(request: Request) -> bool {
    request.emit.is_ir() || request.image.is_some_and(|kind| kind != InputKind::Cubin)
}

/// Checks what a linker calls a success. `code` is what it was given.
pub(super) fn soundness(
    request: Request,
    work: &Work,
    code: &[Input],
    output: &Output,
) -> Result<()> {
    let _span = span!("verify");
    let (image, logs) = (&output.image, [&*output.error_log, &*output.info_log]);
    if let Some(error) = logs.into_iter().find_map(explain::log_failure) {
        return Err(explain(&work.modules.selection, error));
    }
    let with_logs = |error| logs.into_iter().fold(error, Error::with_log);
    // The optimised PTX names the kernels that opaque LTO-IR does not.
    let optimised = work.optimised.as_ref().map(|optimised| &optimised.selection);
    for selection in optimised.into_iter().chain([&work.modules.selection]) {
        result::verify(request, selection, image).map_err(with_logs)?;
        if request.emit == Emit::Cubin && !is_ir(request) {
            let mut undefined = output.undefined.clone();
            undefined.extend(log::unresolved_variables(&output.info_log).filter(|_| selection.lto));
            result::verify_linked(selection, image, &undefined).map_err(with_logs)?;
        }
    }
    result::check_constants(code, image)
}

/// Makes the caller's result of a sound output, with all that the user should hear of.
pub(super) fn result(request: Request, work: Work, output: Output) -> Result<Linked> {
    let (
        Work { modules, route, optimised, .. },
        Output { image, info_log, error_log, warning, .. },
    ) = (work, output);
    let (request, mut plan) = (Request { options: &modules.options, ..request }, route.plan);
    check_kernel_names(&image).map_err(|error| route.library.blame(error))?;
    if let Some(optimised) = optimised
        && let Some(piece) = optimised.pieces.first()
    {
        (plan.is_split, plan.ptxas) = (optimised.shares > 1, Some(piece.ptxas.file.path.clone()));
    }
    let kernels = if is_ir(request) { Vec::new() } else { format::kernels(&image)? };
    plan.warnings.extend(warning);
    if request.emit == Emit::Cubin && !is_ir(request) {
        plan.warnings.extend(warnings::of_kernels(&kernels, &request.options.kernel_used));
    }
    let logged = warnings::in_log(&format!("{error_log}\n{info_log}"), &plan.warnings);
    plan.warnings.extend(logged.into_iter().chain(square_roots(request, &modules.selection)?));
    let facts = modules.front.cpp.facts;
    Ok(Linked { image, kernels, info_log, error_log, plan, facts, is_cached: false })
}

/// Refuses approximate square roots if they are known to be too late for every module, and warns if
/// they may be for some.
///
/// The front end chooses them, and not LTO. Only a finished link shows whether opaque LTO-IR took
/// its square roots from libdevice, which gets the option.
fn square_roots(request: Request, selection: &Selection) -> Result<Option<String>> {
    let has_option = |module: &Module| {
        request.is_source(module.origin) || module.float().prec_sqrt == Some(false)
    };
    let missed = selection.modules().find(|module| module.is_ir && !has_option(module));
    let Some(missed) = missed.filter(|_| request.options.prec_sqrt == Some(false)) else {
        return Ok(None);
    };
    let message = format!(
        "the option prec_sqrt does not change LTO-IR that is already compiled, such as {}",
        missed.name
    );
    // nvcc notes even the defaults in an object. Elsewhere, no note may mean any options.
    let surely_lacks_option = |module: &Module| {
        request.inputs.get(module.origin).is_some_and(|input| {
            let is_from_nvcc = matches!(input.kind(), InputKind::Object | InputKind::Archive);
            !has_option(module) && (is_from_nvcc || module.float() != FloatOptions::new())
        })
    };
    if !selection.modules().all(surely_lacks_option) {
        return Ok(Some(message));
    }
    Err(Error::invalid(message)
        .with_fix("set it when the inputs are compiled, and leave it out of the link"))
}
