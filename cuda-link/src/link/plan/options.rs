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
    let is_lacking = |&(_, feature): &(&str, Feature)| {
        !(library.supports(feature)
            || feature == Feature::EmitLtoIr && selection.is_passed_on(request))
    };
    if let Some((name, feature)) = settings.needs(selection.lto).find(is_lacking) {
        return Err(lacks(&format!("the option {name}"), feature));
    }
    if let Some(name) = settings.ir_options().next().filter(|_| !selection.lto) {
        let message = format!("the option {name} needs LTO: without it {backend} ignores it");
        return Err(Error::new(ErrorKind::InvalidArgument, message)
            .with_fix("set it when the PTX is made, or link LTO-IR or NVVM IR with lto on"));
    }
    let protects = feature::PROTECTS_WHOLE_PROGRAMS;
    let is_all_lto = selection.lto && selection.all_lto_ir();
    if settings.stack_protector && is_all_lto && !protects.contains(release) {
        let message = format!(
            "the option stack_protector can't take effect: the LTO of CUDA {release} leaves the \
             canaries out"
        );
        return Err(Error::new(ErrorKind::InvalidArgument, message)
            .with_fix(format!("{}, or link without LTO", protects.upgrade_from(release))));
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
    let too_late = |name: &str| {
        let message =
            format!("the option {name} can't take effect: {backend} has nothing left to compile");
        Error::new(ErrorKind::InvalidArgument, message)
            .with_fix("set it when the inputs are compiled")
    };
    let ir_options = settings.ir_options().map(|name| (name, true));
    for (name, needs_ir) in ir_options.chain(settings.compile_options().map(|name| (name, false))) {
        let is_too_late = |module: &&Module| {
            // A source that became PTX got the float options from its front end.
            let had_it = request.is_source(module.origin)
                && !settings.lto_options().any(|for_lto| for_lto == name);
            if needs_ir { !(module.is_ir || had_it) } else { module.is_compiled() }
        };
        let Some(first) = modules().find(is_too_late) else { continue };
        if modules().all(|module| is_too_late(&module)) {
            return Err(too_late(name));
        }
        warnings.push(format!(
            "the option {name} does not reach inputs that are already compiled, such as {}",
            first.name
        ));
    }
    // Beside code that gets them, cubins that were made without these are no surprise.
    let for_any_code = [
        (settings.debug, "debug"),
        (settings.line_info, "line_info"),
        (settings.relocatable_code, "relocatable_code"),
        (settings.split_compile.is_some(), "split_compile"),
    ];
    let has_only = |is_it: fn(&Module) -> bool| modules().next().is_some() && modules().all(is_it);
    if let Some((_, name)) = for_any_code.into_iter().find(|(is_set, _)| *is_set)
        && has_only(Module::is_compiled)
    {
        return Err(too_late(name));
    }
    // C++ can tell that it is relocatable, from `__CUDACC_RDC__`.
    let has_cpp = request.inputs.iter().any(|input| input.kind() == InputKind::CudaCpp);
    if settings.relocatable_code && !has_cpp && has_only(|module| module.is_ir) {
        let message = "the option relocatable_code can't take effect: LTO makes a whole program";
        return Err(Error::new(ErrorKind::InvalidArgument, message)
            .with_fix("leave it out, or link without LTO"));
    }
    Ok(warnings)
}
