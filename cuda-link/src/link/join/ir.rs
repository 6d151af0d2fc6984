//! The PTX or LTO-IR that a fatbin keeps, for GPUs and links that are yet to come.

use super::linker;
use crate::format::{self, Linkage, Symbol};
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
    let symbols = format::read(kind, &output.image)?.symbols.unwrap_or_default();
    let mut needs = symbols.iter().filter(|symbol| symbol.linkage == Linkage::Undefined);
    match needs.any(|symbol| is_from_device_runtime(symbol.name())) {
        true => Err(needs_device_runtime()),
        false => Ok(output),
    }
}

/// The symbols that an output of PTX leaves undefined. No linker fails for them, although the
/// link may have more code that defines them.
pub(super) fn undefined(output: &Output) -> Result<Vec<String>> {
    if format::sniff(&output.image) != InputKind::Ptx {
        return Ok(Vec::new());
    }
    let symbols = format::read(InputKind::Ptx, &output.image)?.symbols.unwrap_or_default();
    let undefined = symbols.iter().filter(|symbol| symbol.linkage == Linkage::Undefined);
    let is_ours_to_define = |name: &&str| !is_system_call(name) && !is_from_device_runtime(name);
    Ok(undefined.map(Symbol::name).filter(is_ours_to_define).map(String::from).collect())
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
