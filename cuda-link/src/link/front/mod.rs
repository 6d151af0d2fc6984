//! From inputs to parsed code. A new language is one file here, and a line in [`LANGUAGES`].

#[cfg(feature = "nvrtc")]
mod constants;
pub(super) mod hidden;
mod language;
#[cfg(feature = "nvvm")]
mod libraries;
#[cfg(feature = "nvrtc")]
mod nvrtc;
#[cfg(feature = "nvvm")]
mod nvvm;
#[cfg(feature = "nvvm")]
mod supplement;

#[cfg(feature = "nvrtc")]
pub(super) use self::constants::is_constant;
pub(super) use self::language::Notes;
use self::language::{Language, Order};
#[cfg(feature = "nvvm")]
pub(super) use self::{libraries::is_libdevice, supplement::supplement};
use super::format::{self, InputKind, Parsed};
use super::request::{Emit, Recovery, Request, Settings};
use super::select::{FloatClash, Module, Selection, wrong_calls};
use crate::engine::{Executor, Recipe, Role, cores, span};
use crate::{Arch, Error, ErrorKind, Input, Result};

const LANGUAGES: &[&dyn Language] = &[
    #[cfg(feature = "nvvm")]
    &nvvm::NvvmIr,
    #[cfg(feature = "nvrtc")]
    &nvrtc::CudaCpp,
];

const NO_NVVM: &str = "linking NVVM IR needs cuda-link's `nvvm` feature";
const NO_NVRTC: &str = "linking CUDA C++ needs cuda-link's `nvrtc` feature";

/// What compiles the parts of libraries that a link uses.
pub(super) const LIBRARY_TOOLS: &[Role] = &[Role::Nvvm, Role::Libdevice];

#[cfg(not(feature = "nvvm"))]
pub(super) fn is_libdevice(_: &Input) -> bool {
    false
}

#[cfg(not(feature = "nvvm"))]
pub(super) fn supplement(
    _: Request,
    _: &Selection,
    notes: &mut Notes,
    _: &Executor,
) -> Result<Option<Parsed>> {
    let error = Error::new(ErrorKind::NotSupported, "this build can't compile libdevice");
    notes.libdevice_fault = Some(error.with_fix("turn on cuda-link's `nvvm` feature"));
    Ok(None)
}

#[cfg(not(feature = "nvrtc"))]
pub(super) fn is_constant(_: &str, _: Request, _: &Executor) -> Result<bool> {
    Ok(false)
}

fn language_of(input: &Input) -> Option<&'static dyn Language> {
    LANGUAGES.iter().copied().find(|language| language.reads(input))
}

fn languages(inputs: &[Input]) -> impl Iterator<Item = &'static dyn Language> {
    LANGUAGES.iter().copied().filter(|language| inputs.iter().any(|input| language.reads(input)))
}

/// The files that compile the sources among `inputs`, a compiler first.
pub(super) fn tools(inputs: &[Input]) -> Vec<Role> {
    languages(inputs).flat_map(|language| language.tools()).copied().collect()
}

/// Adds what the sources depend on beyond their text and their tools.
pub(super) fn add_to_recipe(
    request: Request,
    recipe: &mut Recipe,
    executor: &Executor,
) -> Result<()> {
    languages(request.inputs).try_for_each(|it| it.add_to_recipe(request, recipe, executor))
}

/// Refuses an option for a language that no input has.
pub(super) fn check_options(Request { settings, inputs, libraries, .. }: Request) -> Result<()> {
    let lacks = |kind| !inputs.is_empty() && inputs.iter().all(|input| input.kind() != kind);
    let idle = |name: &str, kind: InputKind| {
        let message = format!("the option {name} can't take effect: no input is {kind}");
        Error::new(ErrorKind::InvalidArgument, message)
    };
    if let Some(name) = settings.cpp.some_option().filter(|_| lacks(InputKind::CudaCpp)) {
        let fix = "end a source's name in `.cu`, or use `Input::cuda_cpp`";
        return Err(idle(name, InputKind::CudaCpp).with_fix(fix));
    }
    if settings.skips_verify && lacks(InputKind::NvvmIr) && libraries.is_empty() {
        return Err(idle("verify_first", InputKind::NvvmIr));
    }
    if settings.emit == Emit::Relocatable && !libraries.iter().all(is_libdevice) {
        let message = "a library joins a whole link, and not a relocatable cubin";
        return Err(
            Error::new(ErrorKind::InvalidArgument, message).with_fix("give it to the later link")
        );
    }
    match libraries.iter().find(|library| library.kind() != InputKind::NvvmIr) {
        Some(library) => {
            let message = format!("a library must be bitcode, but its kind is {}", library.kind());
            Err(Error::new(ErrorKind::InvalidInput, message)
                .with_input(library.name())
                .with_fix("pass it as an input"))
        }
        None => Ok(()),
    }
}

/// The settings that are left for the later stages.
pub(super) fn settings_left(request: Request, lto: bool) -> Settings {
    let mut settings = request.settings.clone();
    languages(request.inputs).for_each(|it| it.take_options(&mut settings, lto));
    settings
}

/// The same, once the modules are known.
pub(super) fn settings_after(
    request: Request,
    modules: &Selection,
    has_supplement: bool,
) -> Settings {
    let mut settings = settings_left(request, modules.lto);
    if has_supplement && !modules.lto {
        settings.drop_ir_options();
    }
    if let Some(module) = modules.modules().find(|module| module.is_ir) {
        settings.own_float = module.float();
    }
    let is_newest = |module: &Module| module.form().is_some_and(|it| it.is_newest_nvvm);
    settings.nvvm_latest |=
        request.arch.number() < Arch::SM_100.number() && modules.modules().any(is_newest);
    settings
}

/// Parses each input but the sources, which are `None`. The result serves every architecture.
pub(super) fn parse(inputs: &[Input], executor: &Executor) -> Result<Vec<Option<Parsed>>> {
    let _span = span!("parse");
    let threads = executor.threads_to_read(inputs.iter().map(|input| input.bytes().len()).sum());
    cores::map(inputs, threads, |input| match input.kind() {
        _ if language_of(input).is_some() => Ok(None),
        InputKind::NvvmIr => Err(Error::new(ErrorKind::NotSupported, NO_NVVM)),
        InputKind::CudaCpp => Err(Error::new(ErrorKind::NotSupported, NO_NVRTC)),
        _ => format::parse(input, &executor.runner.limits).map(Some),
    })
}

/// Fills the gaps in `parsed` with the sources, compiled for the request's architecture.
pub(super) fn compile(
    request: Request,
    parsed: &[Option<Parsed>],
    executor: &Executor,
) -> Result<(Vec<Parsed>, Notes)> {
    let _span = span!("front");
    let mut all = parsed.to_vec();
    let mut notes = Notes { has_libraries: !request.libraries.is_empty(), ..Notes::default() };
    for language in languages(request.inputs) {
        let (places, sources): (Vec<_>, Vec<_>) =
            all.iter_mut().zip(request.inputs).filter(|(_, input)| language.reads(input)).unzip();
        let order = order(request, parsed, &mut notes, executor);
        let compiled = language.compile(&sources, &order, &mut notes, executor)?;
        places.into_iter().zip(compiled).for_each(|(place, parsed)| *place = Some(parsed));
    }
    Ok((all.into_iter().flatten().collect(), notes))
}

fn order<'a>(
    request: Request<'a>,
    parsed: &[Option<Parsed>],
    notes: &mut Notes,
    executor: &Executor,
) -> Order<'a> {
    // Faults in the other inputs are reported with the whole link's.
    let others = Vec::from_iter(parsed.iter().flatten().cloned());
    let others = Selection::new(&others, request.arch).unwrap_or_default();
    let settings = request.settings;
    // A relocatable cubin is for links that are yet to come.
    let is_relocatable = settings.emit == Emit::Relocatable;
    // LTO can't see what PTX and cubins call, and would remove it.
    let suits_sources = || {
        others.all_lto_ir()
            && request.libraries.is_empty()
            && languages(request.inputs).any(|it| it.is_best_as_lto_ir(request, executor))
    };
    // Only LTO makes one module of PTX from several.
    let joins_ptx =
        settings.image == Some(InputKind::Ptx) && parsed.len() > 1 && others.all_lto_ir();
    let clash = float_clash(request, &others);
    let survives_lto = languages(request.inputs).all(|language| language.survives_lto(settings));
    let suits_lto = survives_lto
        && (settings.prefers_lto()
            || settings.lto.is_none() && (others.needs_lto() || joins_ptx || suits_sources()));
    let keeps_meaning = clash.is_none() && survives_lto;
    let wants_lto = if keeps_meaning {
        suits_lto
    } else {
        // The sources become PTX, unless that would leave no LTO to a link that was asked for it.
        let is_asked_for = settings.lto.unwrap_or(settings.lto_options().next().is_some());
        settings.emit.is_ir() || settings.gives_lto_ir() || is_asked_for && !others.needs_lto()
    };
    notes.float_clash = clash.filter(|_| suits_lto && !wants_lto && !is_relocatable);
    let keeps_weak = is_relocatable || Recovery::KeepWeakFunctions.is_in(request.recoveries);
    Order { request, to_lto_ir: wants_lto && !is_relocatable, keeps_weak, others }
}

/// A source whose float options are not those of some other IR.
fn float_clash(
    Request { inputs, settings, .. }: Request,
    others: &Selection,
) -> Option<FloatClash> {
    let sources = inputs.iter().filter_map(|input| {
        Some((input.name(), language_of(input)?.float(settings).without_defaults()))
    });
    let all = Vec::from_iter(sources.chain(others.lto_floats(settings.asked_floats())));
    let first = *all.first()?;
    let other = *all.iter().find(|(_, float)| *float != first.1)?;
    Some(FloatClash::new(first, other, all.iter().map(|(_, float)| *float)))
}

/// Refuses a call with the wrong signature. In IR, only its front end can tell it from a declaration.
pub(super) fn check_calls(
    request: Request,
    modules: &Selection,
    executor: &Executor,
) -> Result<()> {
    for (caller, function, error) in wrong_calls(modules) {
        let source = request.inputs.get(caller.origin).filter(|_| caller.is_only_ir());
        let calls =
            |(it, source): (&dyn Language, _)| it.may_call(source, function, request, executor);
        if source.and_then(language_of).zip(source).is_none_or(calls) {
            return Err(error);
        }
    }
    Ok(())
}
