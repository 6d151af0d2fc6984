//! An option takes effect or is an error.

use crate::engine::{Executor, Role, Tool};
use crate::link::backend::{Library, unknown_kind};
use crate::link::format::InputKind;
use crate::link::request::{Backend, Feature, Request, feature};
use crate::link::select::{Module, Selection};
use crate::{Error, ErrorKind, Input, Result};

/// Refuses what `library` can't do, or would silently ignore.
pub(super) fn check_support(
    request: Request,
    selection: &Selection,
    library: &Library,
) -> Result<()> {
    let (Request { arch, settings, .. }, &Library { backend, release, .. }) = (request, library);
    let lacks = |what: &str, feature: Feature| {
        let fix = match feature.releases(Backend::NvJitLink).first_from(release) {
            Some(first) if first > release => format!("use nvJitLink {first} or later"),
            _ => "use nvJitLink".into(),
        };
        let message = format!("{backend} (CUDA {release}) does not support {what}");
        Error::new(ErrorKind::NotSupported, message).with_fix(fix)
    };
    if let Some((name, feature)) =
        settings.needs(selection.lto).find(|need| !library.supports(need.1))
    {
        return Err(lacks(&format!("the option {name}"), feature));
    }
    if let Some(name) = settings.ir_options().next().filter(|_| !selection.lto) {
        let message = format!("the option {name} needs LTO: without it {backend} ignores it");
        return Err(Error::new(ErrorKind::InvalidArgument, message)
            .with_fix("set it when the PTX is made, or link LTO-IR or NVVM IR with lto on"));
    }
    if let Some(fix) = feature::advice_if_unsupported(arch, backend, release) {
        let message = format!("{backend} (CUDA {release}) does not support {arch}");
        return Err(Error::new(ErrorKind::NotSupported, message).with_fix(fix));
    }
    let unknown = request.inputs.iter().find(|input| input.kind() == InputKind::Unknown);
    if let Some(input) = unknown.filter(|_| !library.supports(Feature::UnknownInputs)) {
        return Err(unknown_kind().with_input(input.name()));
    }
    selection.readable_by(release, arch)
}

/// Code that we compiled is too new through no fault of its source.
pub(super) fn too_new_compiler(
    error: Error,
    request: Request,
    library: &Library,
    executor: &Executor,
) -> Error {
    let input = request.inputs.iter().find(|input| Some(input.name()) == error.input());
    let (role, name) = match input.map(Input::kind) {
        _ if error.kind() != ErrorKind::InputTooNew => return error,
        Some(InputKind::CudaCpp) => (Role::Nvrtc, "NVRTC"),
        // libdevice and the libraries are no inputs.
        Some(InputKind::NvvmIr) | None => (Role::Nvvm, "libNVVM"),
        Some(_) => return error,
    };
    let (backend, reads) = (library.backend, library.release.without_patch());
    let Ok(Tool { found, .. }) = executor.tool(role) else { return error };
    let Some(writes) = found.release().filter(|it| it.without_patch() > reads) else {
        return error;
    };
    let message = format!(
        "{name} is from CUDA {writes} ({}), and writes code that {backend}, from CUDA {reads}, can't read",
        found.path().display()
    );
    Error::new(ErrorKind::InputTooNew, message)
        .with_fix(executor.how_to_install(found.component(), Some(reads)))
}

/// Refuses an option that comes too late for every input, and warns if it does for some.
pub(super) fn check_reach(
    request: Request,
    selection: &Selection,
    backend: Backend,
) -> Result<Vec<String>> {
    let (settings, mut warnings) = (request.settings, Vec::new());
    // The device runtime comes last, and is not the caller's to compile.
    let modules = || selection.modules().filter(|module| module.origin < request.inputs.len());
    let ir_options = settings.ir_options().map(|name| (name, true));
    for (name, needs_ir) in ir_options.chain(settings.compile_options().map(|name| (name, false))) {
        let is_too_late = |module: &&Module| {
            if needs_ir { !module.is_ir } else { module.is_compiled() }
        };
        let Some(first) = modules().find(is_too_late) else { continue };
        if modules().all(|module| is_too_late(&module)) {
            let message = format!(
                "the option {name} can't take effect: {} has nothing left to compile",
                backend
            );
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_fix("set it when the inputs are compiled"));
        }
        warnings.push(format!(
            "the option {name} does not reach inputs that are already compiled, such as {}",
            first.name
        ));
    }
    Ok(warnings)
}
