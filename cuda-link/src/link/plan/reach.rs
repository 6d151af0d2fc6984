//! An option takes effect or is an error.

use crate::link::request::Request;
use crate::link::select::{Module, Selection};
use crate::options::releases::advice_if_unsupported;
use crate::options::{Backend, Feature, Route, Stage};
use crate::tools::backend::Library;
use crate::tools::exchange::unknown_kind;
use crate::tools::ptxas::PROTECTS_WHOLE_PROGRAMS;
use crate::tools::{Executor, Role, Tool};
use crate::{Error, ErrorKind, Input, InputKind, Result};

/// Refuses what `library` can't do, or would silently ignore.
pub(super) fn check_support(
    request: Request,
    selection: &Selection,
    library: &Library,
) -> Result<()> {
    let (Request { arch, options, .. }, &Library { backend, release, .. }) = (request, library);
    let lacks = |what: &str, feature: Feature| {
        let fix = match feature.releases(Backend::NvJitLink).first_from(release) {
            Some(first) if first > release => format!("use nvJitLink {first} or later"),
            _ => "use nvJitLink".into(),
        };
        let message = format!("{backend} (CUDA {release}) does not support {what}");
        Error::unsupported(message).with_fix(fix)
    };
    let is_lacking = |&(_, feature): &(&str, Feature)| {
        !(library.supports(feature)
            || feature == Feature::EmitLtoIr && selection.is_passed_on(request))
    };
    if let Some((name, feature)) = request.needs(selection.lto).find(is_lacking) {
        return Err(lacks(&format!("the option {name}"), feature));
    }
    if let Some(name) = options.against(Route::Driver).filter(|_| backend == Backend::Driver) {
        return Err(lacks(&format!("the option {name}"), Feature::PassThrough));
    }
    if let Some(name) = request.ir_option().filter(|_| !selection.lto) {
        let message = format!("the option {name} needs LTO: without it {backend} ignores it");
        return Err(Error::invalid(message)
            .with_fix("set it when the PTX is made, or link LTO-IR or NVVM IR with lto on"));
    }
    let protects = PROTECTS_WHOLE_PROGRAMS;
    let is_all_lto = selection.lto && selection.all_lto_ir();
    if options.stack_protector && is_all_lto && !protects.contains(release) {
        let message = format!(
            "the option stack_protector can't take effect: the LTO of CUDA {release} leaves the \
             canaries out"
        );
        return Err(Error::invalid(message)
            .with_fix(format!("{}, or link without LTO", protects.upgrade_from(release))));
    }
    if let Some(fix) = advice_if_unsupported(arch, backend, release) {
        let message = format!("{backend} (CUDA {release}) does not support {arch}");
        return Err(Error::unsupported(message).with_fix(fix));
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
    let Some(writes) = found.release().filter(|release| release.without_patch() > reads) else {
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
    let (options, mut warnings) = (request.options, Vec::new());
    // The device runtime comes last, and is not the caller's to compile.
    let modules = || selection.modules().filter(|module| module.origin < request.inputs.len());
    let too_late = |name: &str| {
        let message =
            format!("the option {name} can't take effect: {backend} has nothing left to compile");
        Error::invalid(message).with_fix("set it when the inputs are compiled")
    };
    for (name, stage) in request.options_at(&[Stage::Ir, Stage::Lto, Stage::Compile]) {
        let is_too_late = |module: &&Module| match stage {
            // A source that became PTX got the float options from its front end.
            Stage::Ir => !(module.is_ir || request.is_source(module.origin)),
            Stage::Lto => !module.is_ir,
            _ => module.is_compiled(),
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
    let has_only =
        |is_such: fn(&Module) -> bool| modules().next().is_some() && modules().all(is_such);
    if let Some(name) = options.find(|row| row.stage == Stage::CompileIfAny)
        && has_only(Module::is_compiled)
    {
        return Err(too_late(name));
    }
    // C++ can tell that it is relocatable, from `__CUDACC_RDC__`.
    let has_cpp = request.has(InputKind::CudaCpp);
    if options.relocatable_code && !has_cpp && has_only(|module| module.is_ir) {
        let message = "the option relocatable_code can't take effect: LTO makes a whole program";
        return Err(Error::invalid(message).with_fix("leave it out, or link without LTO"));
    }
    Ok(warnings)
}
