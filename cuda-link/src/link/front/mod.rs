//! From inputs to parsed code. A new language is one file here, and a line in [`LANGUAGES`].

mod language;
#[cfg(feature = "nvvm")]
mod nvvm;

use self::language::{Language, Order};
use super::format::{self, InputKind, Parsed};
use super::request::{Emit, Recoveries, Recovery, Request, Settings};
use super::select::{Selection, wrong_calls};
use crate::engine::exec::cores;
use crate::engine::runner::Executor;
use crate::engine::tools::Role;
use crate::error::append_log;
use crate::{Error, ErrorKind, Input, Result};

const LANGUAGES: &[&dyn Language] = &[
    #[cfg(feature = "nvvm")]
    &nvvm::NvvmIr,
];

fn languages(inputs: &[Input]) -> impl Iterator<Item = &'static dyn Language> {
    LANGUAGES.iter().copied().filter(|language| inputs.iter().any(|input| language.reads(input)))
}

/// The files that compile the sources among `inputs`, a compiler first.
pub(super) fn tools(inputs: &[Input]) -> Vec<Role> {
    languages(inputs).flat_map(|language| language.tools()).copied().collect()
}

/// The settings that are left for the later stages.
pub(super) fn settings_left(request: Request, lto: bool) -> Settings {
    let mut settings = request.settings.clone();
    languages(request.inputs).filter(|_| !lto).for_each(|it| it.take_options(&mut settings));
    settings
}

/// Parses each input but the sources, which are `None`. The result serves every architecture.
pub(super) fn parse(inputs: &[Input], executor: &Executor) -> Result<Vec<Option<Parsed>>> {
    let threads = executor.threads_to_read(inputs.iter().map(|input| input.bytes().len()).sum());
    cores::map(inputs, threads, |input| match input.kind() {
        _ if LANGUAGES.iter().any(|language| language.reads(input)) => Ok(None),
        InputKind::NvvmIr => Err(Error::new(
            ErrorKind::NotSupported,
            "linking NVVM IR needs cuda-link's `nvvm` feature",
        )),
        _ => format::parse(input, &executor.runner.limits).map(Some),
    })
}

/// What the front ends have to tell.
#[derive(Default)]
pub(super) struct Notes {
    pub(super) log: String,
    pub(super) may_lack_weak_functions: bool,
}

/// Fills the gaps in `parsed` with the sources, compiled for the request's architecture.
pub(super) fn compile(
    request: Request,
    parsed: &[Option<Parsed>],
    recoveries: &Recoveries,
    executor: &Executor,
) -> Result<(Vec<Parsed>, Notes)> {
    let (mut all, mut notes) = (parsed.to_vec(), Notes::default());
    for language in languages(request.inputs) {
        let (places, sources): (Vec<_>, Vec<_>) =
            all.iter_mut().zip(request.inputs).filter(|(_, input)| language.reads(input)).unzip();
        let compiled = language.compile(&sources, &order(request, parsed, recoveries), executor)?;
        for (place, compiled) in places.into_iter().zip(compiled) {
            *place = Some(compiled.parsed);
            append_log(&mut notes.log, &compiled.log);
            notes.may_lack_weak_functions |= compiled.may_lack_weak_functions;
        }
    }
    Ok((all.into_iter().flatten().collect(), notes))
}

fn order<'a>(
    request: Request<'a>,
    parsed: &[Option<Parsed>],
    recoveries: &Recoveries,
) -> Order<'a> {
    // Faults in the other inputs are reported with the whole link's.
    let others = Vec::from_iter(parsed.iter().flatten().cloned());
    let others = Selection::new(&others, request.arch).unwrap_or_default();
    let settings = request.settings;
    // A relocatable cubin is for links that are yet to come.
    let is_relocatable = settings.emit == Emit::Relocatable;
    let wants_lto = settings.prefers_lto() || settings.lto.is_none() && others.needs_lto();
    let keeps_weak = is_relocatable || recoveries.has(&Recovery::KeepWeakFunctions);
    Order { request, to_lto_ir: wants_lto && !is_relocatable, keeps_weak, others }
}

/// Refuses a call with the wrong signature. In IR, only its front end can tell it from a declaration.
pub(super) fn check_calls(
    request: Request,
    selection: &Selection,
    executor: &Executor,
) -> Result<()> {
    let mut real = wrong_calls(selection).filter(|call| {
        let source = request.inputs.get(call.caller.origin).filter(|_| call.caller.is_only_ir());
        let calls = |source| {
            let mut readers = LANGUAGES.iter().filter(|language| language.reads(source));
            readers.all(|language| language.may_call(source, call.function, request, executor))
        };
        source.is_none_or(calls)
    });
    real.next().map_or(Ok(()), |call| Err(call.error))
}
