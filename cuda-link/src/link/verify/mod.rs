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
use super::request::{Emit, Settings};
use super::select::Selection;
use crate::engine::span;
use crate::{Error, Result};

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
