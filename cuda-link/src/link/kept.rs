//! The PTX or LTO-IR that a fatbin keeps, for GPUs and links that are yet to come.

use super::backend::{self, Output};
use super::failure::Planned;
use super::format::{self, InputKind, Linkage};
use super::request::{Emit, Feature, Request, Settings};
use super::select::{FloatClash, Module, Selection, is_from_device_runtime, some_of};
use super::shares::Optimised;
use super::verify;
use crate::engine::Executor;
use crate::{Error, ErrorKind, Result};

/// The whole program as one module of this `kind`. `optimised` is its PTX, if LTO has made that.
pub(super) fn code(
    request: Request,
    kind: InputKind,
    Planned { selection, route, .. }: &Planned,
    optimised: Option<Optimised>,
    executor: &Executor,
) -> Result<Output> {
    let (emit, feature) = match kind {
        InputKind::Ptx => (Emit::Ptx, Feature::EmitPtx),
        _ => (Emit::LtoIr, Feature::EmitLtoIr),
    };
    let settings = &Settings { emit, ..request.settings.clone() };
    let code = selection.modules().map(Module::source).collect::<Result<Vec<_>>>()?;
    let output = match (optimised, &code[..]) {
        _ if selection.has_device_runtime => return Err(needs_device_runtime()),
        (Some(Optimised { ptx, log, .. }), _) => {
            Output { image: ptx.shared_bytes(), info_log: log, ..Output::default() }
        }
        (_, [only]) if only.kind() == kind && !settings.trims() && !settings.trims_variables() => {
            Output { image: only.shared_bytes(), ..Output::default() }
        }
        _ if !selection.modules().all(|module| module.is_ir) => {
            return Err(not_joined(kind, selection));
        }
        _ if !route.library.supports(feature) => {
            let first = feature.releases(super::Backend::NvJitLink);
            let message = format!("{} can't link to {kind}", route.library.backend);
            let error = Error::new(ErrorKind::NotSupported, message);
            return Err(route
                .library
                .blame(error.with_fix(first.upgrade_from(route.library.release))));
        }
        _ => backend::link(
            Request { settings, ..request },
            &route.library,
            selection,
            &code,
            executor,
        )
        .map_err(|error| route.library.blame(verify::explain(selection, error)))?,
    };
    let symbols = format::read(kind, &output.image)?.symbols.unwrap_or_default();
    let mut needs = symbols.iter().filter(|symbol| symbol.linkage == Linkage::Undefined);
    match needs.any(|symbol| is_from_device_runtime(symbol.name())) {
        true => Err(needs_device_runtime()),
        false => Ok(output),
    }
}

fn needs_device_runtime() -> Error {
    let message = "code that launches kernels from the device can be kept only as cubins";
    Error::new(ErrorKind::NotSupported, message).with_fix("name only sm_ architectures")
}

fn not_joined(kind: InputKind, selection: &Selection) -> Error {
    let modules = some_of(selection.modules().map(|module| module.name.clone()));
    let message = format!("{modules} can't be linked into one module of {kind}");
    let error = Error::new(ErrorKind::NotSupported, message);
    if let Some(FloatClash { reason, fix, .. }) = &selection.float_clash {
        return error.suffixed(reason).with_fix(format!("{fix}; or name only sm_ architectures"));
    }
    error.with_fix(
        "name only sm_ architectures, or pass only CUDA C++, NVVM IR and LTO-IR, with lto on; \
         a lone PTX module is kept as it is, unless it calls a library or kernel_used is set",
    )
}
