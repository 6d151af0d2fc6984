//! Telling from a linker's log which symbols and inputs were at fault.

use crate::format::{Linkage, Symbol, wrong_signature};
use crate::link::select::{Selection, duplicate, is_from_device_runtime, some_of, spell};
use crate::tools::nvjitlink::log;
use crate::tools::nvrtc::mistyped::check_symbol_name;
use crate::{Error, ErrorKind, Version};

/// Makes a rejection more exact where symbols caused it. Other errors pass unchanged.
pub(crate) fn explain(selection: &Selection, failure: Error) -> Error {
    if !matches!(failure.kind(), ErrorKind::Rejected | ErrorKind::DuplicateSymbol) {
        return failure;
    }
    let log = failure.log();
    let cause = duplicate_in(log, Some(selection))
        .or_else(|| wrong_call_in(log, selection))
        .or_else(|| earlier_cubin(&failure, selection))
        .or_else(|| too_many_registers_in(log, selection))
        .or_else(|| {
            let user_of = |name: &str| {
                selection.undefined().find(|&(open, _)| open == name).map(|(_, user)| user)
            };
            let mut names = log::undefined(log);
            for (name, user) in names.iter_mut().take(32).filter(|(_, user)| user.is_none()) {
                *user = user_of(name);
            }
            if log::is_silent(log) && !selection.has_opaque_code() {
                names.extend(selection.undefined().map(|(name, user)| (name, Some(user))));
            }
            undefined(&names, Some(selection))
        });
    cause.into_iter().fold(failure, Error::explained_by)
}

/// The error that a log reports although every call succeeded.
pub(crate) fn log_failure(log: &str) -> Option<Error> {
    log.lines().find(|line| log::is_error_line(line))?;
    let other = || Error::new(ErrorKind::Rejected, "the linker logged an error");
    let cause = duplicate_in(log, None).or_else(|| undefined(&log::undefined(log), None));
    Some(cause.unwrap_or_else(other).with_log(log))
}

fn duplicate_in(log: &str, selection: Option<&Selection>) -> Option<Error> {
    let (symbol, first, second) = log::duplicate(log)?;
    // For a variable, nvJitLink's "first defined" is the first input that mentions it.
    let known = selection.and_then(|selection| selection.definer_of(symbol));
    Some(match (known.filter(|&known| Some(known) != second).or(first), second) {
        (Some(first), Some(second)) => duplicate(symbol, Some(first), Some(second)),
        (first, second) => duplicate(symbol, Some("opaque LTO-IR"), first.or(second)),
    })
}

/// A call to or from LTO-IR, whose signatures only the linker reads.
fn wrong_call_in(log: &str, selection: &Selection) -> Option<Error> {
    let name = log::wrong_call(log)?;
    let has = |is_undefined: bool| {
        let is_side = |symbol: &Symbol| {
            symbol.name == name && (symbol.linkage == Linkage::Undefined) == is_undefined
        };
        selection.modules().find(|module| module.symbols().iter().any(is_side))
    };
    let opaque = selection.modules().filter(|module| module.is_ir && module.symbols().is_empty());
    let opaque = some_of(opaque.map(|module| module.name.clone()));
    let [caller, definer] =
        [true, false].map(|side| has(side).map_or(&*opaque, |module| &module.name));
    (!caller.is_empty() && !definer.is_empty())
        .then(|| wrong_signature(&spell(name), (caller, "one type"), (definer, "another")))
}

/// CUDA 13.0 alone takes no `sm_100` cubin for `sm_103`, and says only that the input is bad.
fn earlier_cubin(failure: &Error, selection: &Selection) -> Option<Error> {
    let module = selection.modules().find(|module| Some(&*module.name) == failure.input())?;
    let (arch, target) = module.form()?.across_minors?;
    let is_that_case = (arch.number(), target.number()) == (100, 103)
        && failure.release().map(Version::without_patch) == Some(Version::new(13, 0))
        && failure.log().contains("bad input");
    let message = format!("CUDA 13.0 can't link a cubin for {arch} as {target}");
    let fix = format!("compile it for {target}, or link with CUDA 13.1 or later");
    is_that_case.then(|| Error::new(ErrorKind::WrongArch, message).with_fix(fix))
}

/// A kernel's launch bounds can't reach a function that was compiled apart from it.
fn too_many_registers_in(log: &str, selection: &Selection) -> Option<Error> {
    let (most, kernel, callee, needed) = log::register_clashes(log).min()?;
    let definer =
        selection.modules().find(|module| Some(&*module.name) == selection.definer_of(callee));
    let message = format!(
        "the kernel {} may use {most} registers, but calls {}, which has {needed}",
        spell(kernel),
        spell(callee)
    );
    let first_way = match definer.filter(|module| module.is_compiled()) {
        Some(module) => format!("compile {} again with max_registers {most}", module.name),
        None => format!("set max_registers to {most}"),
    };
    let error = Error::new(ErrorKind::Rejected, message).with_fix(format!(
        "{first_way}, loosen the kernel's launch bounds, or link both as LTO-IR"
    ));
    Some(selection.definer_of(kernel).into_iter().fold(error, Error::with_input))
}

pub(crate) fn undefined(
    names: &[(&str, Option<&str>)],
    selection: Option<&Selection>,
) -> Option<Error> {
    let &(first, first_user) = names.first()?;
    if let Err(renamed) = names.iter().try_for_each(|(name, _)| check_symbol_name(name)) {
        return Some(renamed);
    }
    let list = some_of(names.iter().map(|&(name, user)| match user {
        Some(user) if Some(user) != first_user => format!("{} (used by {user})", spell(name)),
        _ => spell(name),
    }));
    // Once it has a kernel, LTO removes whatever only PTX and cubins use.
    let mixes_lto = selection.filter(|selection| selection.has_lto_ir() && !selection.all_lto_ir());
    let (message, mut fix) = match mixes_lto.and_then(|selection| selection.definer_of(first)) {
        Some(definer) => (
            format!("undefined symbol: {definer} defines {}, but LTO removed it", spell(first)),
            "compile its user with -dlto too, or link without LTO".to_owned(),
        ),
        None => (format!("undefined symbol: no input defines {list}"), how_to_define(names)),
    };
    if mixes_lto.is_some_and(Selection::has_opaque_code) {
        fix += "; LTO-IR that has a kernel loses the functions that only PTX and cubins call";
    }
    if let Some(warning) = selection.and_then(|selection| selection.warnings.first()) {
        fix += &format!("; note that {warning}");
    }
    let error = Error::new(ErrorKind::UndefinedSymbol, message).with_fix(fix);
    Some(first_user.into_iter().fold(error, Error::with_input))
}

fn how_to_define(names: &[(&str, Option<&str>)]) -> String {
    if names.iter().any(|(name, _)| is_from_device_runtime(name)) {
        return "add the device runtime, libcudadevrt.a or cudadevrt.lib".to_owned();
    }
    "add the module with the definition, compiled as relocatable code, and check that both sides \
     agree on extern \"C\""
        .to_owned()
}
