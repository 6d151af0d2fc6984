//! The logs and the result of a link. None of these checks depends on the backend.

#![forbid(unsafe_code)]

pub(super) mod explain;
mod foresee;
pub(super) mod result;
#[cfg(test)]
mod tests;
mod warnings;

pub(super) use self::explain::{explain, lacks_device_runtime, undefined_names};
pub(super) use self::foresee::undefined_symbols;
pub(super) use self::result::moved_constants;
use super::backend::Output;
use super::format::{self, InputKind, Kernel};
use super::request::{Emit, Request, Settings};
use super::select::{Module, Selection};
use crate::engine::cpp::check_kernel_names;
use crate::engine::span;
use crate::{Error, ErrorKind, FloatOptions, Result};

/// Checks what a backend calls a success. Returns its kernels, and adds to the `warnings`.
pub(super) fn output(
    settings: &Settings,
    selection: &Selection,
    output: &Output,
    warnings: &mut Vec<String>,
) -> Result<Vec<Kernel>> {
    let _span = span!("verify");
    let (image, logs) = (&output.image, [&*output.error_log, &*output.info_log]);
    if let Some(error) = logs.into_iter().find_map(explain::log_failure) {
        return Err(explain(selection, error));
    }
    let with_logs = |error| logs.into_iter().fold(error, Error::with_log);
    result::verify(selection, image, settings).map_err(with_logs)?;
    let is_ir = settings.emit.is_ir() || settings.image.is_some_and(|it| it != InputKind::Cubin);
    let kernels = if is_ir { Vec::new() } else { format::kernels(image)? };
    check_kernel_names(image)?;
    warnings.extend(output.warning.clone());
    if settings.emit == Emit::Cubin && !is_ir {
        let mut undefined = output.undefined.clone();
        undefined.extend(explain::unresolved_variables(&output.info_log).filter(|_| selection.lto));
        result::verify_linked(selection, image, &undefined).map_err(with_logs)?;
        warnings.extend(warnings::of_kernels(&kernels, &settings.kernels_used));
    }
    warnings.extend(warnings::in_log(&logs.join("\n"), warnings));
    Ok(kernels)
}

/// Refuses approximate square roots if they are known to be too late for every module, and warns if
/// they may be for some.
///
/// The front end chooses them, and not LTO. Only a finished link shows whether opaque LTO-IR took
/// its square roots from libdevice, which gets the option.
pub(super) fn square_roots(request: Request, selection: &Selection) -> Result<Option<String>> {
    let has_it = |module: &Module| {
        request.is_source(module.origin) || module.float().prec_sqrt == Some(false)
    };
    let missed = selection.modules().find(|module| module.is_ir && !has_it(module));
    let Some(missed) = missed.filter(|_| request.settings.float.prec_sqrt == Some(false)) else {
        return Ok(None);
    };
    let message = format!(
        "the option prec_sqrt does not change LTO-IR that is already compiled, such as {}",
        missed.name
    );
    // nvcc notes even the defaults in an object. Elsewhere, no note may mean any options.
    let is_known_to_lack_it = |module: &Module| {
        request.inputs.get(module.origin).is_some_and(|input| {
            let is_from_nvcc = matches!(input.kind(), InputKind::Object | InputKind::Archive);
            !has_it(module) && (is_from_nvcc || module.float() != FloatOptions::new())
        })
    };
    if !selection.modules().all(is_known_to_lack_it) {
        return Ok(Some(message));
    }
    Err(Error::new(ErrorKind::InvalidArgument, message)
        .with_fix("set it when the inputs are compiled, and leave it out of the link"))
}
