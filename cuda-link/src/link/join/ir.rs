//! The PTX or LTO-IR that a fatbin keeps, for GPUs and links that are yet to come.

use super::linker;
use crate::format::{self, Linkage};
use crate::link::plan::Work;
use crate::link::request::{Emit, Request};
use crate::link::select::{
    FloatClash, Module, Selection, is_from_device_runtime, is_system_call, some_of,
};
use crate::link::verify;
use crate::options::{Backend, Feature};
use crate::tools::Executor;
use crate::tools::exchange::Output;
use crate::{Error, InputKind, Result};

/// The whole program as one module of this `kind`.
pub(super) fn image(
    request: Request,
    kind: InputKind,
    work: &Work,
    executor: &Executor,
) -> Result<Output> {
    let (selection, options, library) =
        (&work.modules.selection, &work.modules.options, &work.route.library);
    let (emit, feature) = match kind {
        InputKind::Ptx => (Emit::Ptx, Feature::EmitPtx),
        _ => (Emit::LtoIr, Feature::EmitLtoIr),
    };
    let code = selection.modules().map(Module::source).collect::<Result<Vec<_>>>()?;
    let output = match (&work.optimised, &code[..]) {
        _ if selection.has_device_runtime => return Err(needs_device_runtime()),
        (Some(optimised), _) => Output { image: optimised.ptx.shared_bytes(), ..Output::default() },
        (_, [only]) if only.kind() == kind && !options.trims() && !options.trims_variables() => {
            Output { image: only.shared_bytes(), ..Output::default() }
        }
        _ if !selection.modules().all(|module| module.is_ir) => {
            return Err(not_joined(kind, selection));
        }
        _ if !library.supports(feature) => {
            let fix = feature.releases(Backend::NvJitLink).upgrade_from(library.release);
            let message = format!("{} can't link to {kind}", library.backend);
            return Err(library.blame(Error::unsupported(message).with_fix(fix)));
        }
        _ => {
            linker::link(Request { options, emit, ..request }, library, selection, &code, executor)
                .map_err(|error| library.blame(verify::explain(selection, error)))?
        }
    };
    match undefined_in(kind, &output.image)?.iter().any(|name| is_from_device_runtime(name)) {
        true => Err(needs_device_runtime()),
        false => Ok(output),
    }
}

/// The symbols that opaque code leaves undefined in an output of PTX. No linker fails for them,
/// although the link may have more code that defines them.
pub(super) fn undefined(selection: &Selection, output: &Output) -> Result<Vec<String>> {
    if !selection.has_opaque_code() || format::sniff(&output.image) != InputKind::Ptx {
        return Ok(Vec::new());
    }
    let mut names = undefined_in(InputKind::Ptx, &output.image)?;
    names.retain(|name| !is_system_call(name) && !is_from_device_runtime(name));
    Ok(names)
}

fn undefined_in(kind: InputKind, image: &[u8]) -> Result<Vec<String>> {
    let symbols = format::read(kind, image)?.symbols.unwrap_or_default();
    let undefined = symbols.iter().filter(|symbol| symbol.linkage == Linkage::Undefined);
    Ok(undefined.map(|symbol| symbol.name().into()).collect())
}

fn needs_device_runtime() -> Error {
    let message = "code that launches kernels from the device can be kept only as cubins";
    Error::unsupported(message).with_fix("name only sm_ architectures")
}

fn not_joined(kind: InputKind, selection: &Selection) -> Error {
    let modules = some_of(selection.modules().map(|module| module.name.clone()));
    let message = format!("{modules} can't be linked into one module of {kind}");
    let error = Error::unsupported(message);
    if let Some(FloatClash { reason, fix, .. }) = &selection.float_clash {
        return error.suffixed(reason).with_fix(format!("{fix}; or name only sm_ architectures"));
    }
    error.with_fix(
        "name only sm_ architectures, or pass only CUDA C++, NVVM IR and LTO-IR, with lto on; \
         a lone PTX module is kept as it is, unless it calls a library or kernel_used is set",
    )
}
