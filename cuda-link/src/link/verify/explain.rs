//! Reading a linker's log, to say which symbols were at fault.

use std::collections::HashSet;

use crate::engine::cpp::check_symbol_name;
use crate::link::format::{Linkage, Symbol, wrong_signature};
use crate::link::select::{Selection, duplicate, is_from_device_runtime, some_of, spell};
use crate::{Error, ErrorKind, Version};

/// What nvJitLink calls the PTX that it makes from all of its LTO-IR.
const LTO_RESULT: &str = "ltoPtx";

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
            let user_of =
                |name: &str| selection.undefined().find(|found| found.0 == name).map(|it| it.1);
            let mut names = undefined_in(log);
            for (name, user) in names.iter_mut().take(32).filter(|(_, user)| user.is_none()) {
                *user = user_of(name);
            }
            // Up to CUDA 12.8 the log says only that the last step failed, and stderr has the rest.
            let is_silent = log.contains(": finish") && !log.lines().any(is_error_line);
            if is_silent && !selection.has_opaque_code() {
                names.extend(selection.undefined().map(|(name, user)| (name, Some(user))));
            }
            undefined(&names, Some(selection))
        });
    cause.into_iter().fold(failure, Error::explained_by)
}

/// The error that a log reports although every call succeeded.
pub(crate) fn log_failure(log: &str) -> Option<Error> {
    log.lines().find(|line| is_error_line(line))?;
    let other = || Error::new(ErrorKind::Rejected, "the linker logged an error");
    let cause = duplicate_in(log, None).or_else(|| undefined(&undefined_in(log), None));
    Some(cause.unwrap_or_else(other).with_log(log))
}

/// The variables that whole-program code has no definition of. `ptxas` only warns of them.
pub(crate) fn unresolved_variables(log: &str) -> impl Iterator<Item = String> {
    log.lines()
        .filter_map(|line| Some(between(line, "Unresolved extern variable '", "'")?.0.into()))
}

/// Whether the link failed for want of `libcudadevrt.a`, which a selection can't see in LTO-IR.
pub(crate) fn lacks_device_runtime(failure: &Error) -> bool {
    undefined_names(failure).any(is_from_device_runtime)
}

pub(crate) fn undefined_names(failure: &Error) -> impl Iterator<Item = &str> {
    undefined_in(failure.log()).into_iter().map(|(name, _)| name)
}

/// As in `@E@error   : ...`, `ptxas fatal   : ...` or `ptxas input, line 4; error   : ...`.
fn is_error_line(line: &str) -> bool {
    matches!(severity(line), Some("error" | "fatal"))
}

/// The word before a log line's ` : `.
pub(crate) fn severity(line: &str) -> Option<&str> {
    line.split_once(" : ")?.0.trim_end().rsplit([' ', '@']).next()
}

/// The text between `start` and the next `end`, and what follows from that `end` on.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<(&'a str, &'a str)> {
    let (_, rest) = text.split_once(start)?;
    Some(rest.split_at(rest.find(end)?))
}

/// The quoted input that ends a line, unless it is one of the linker's own making.
fn last_input(rest: &str) -> Option<&str> {
    let (name, _) = rest.split_once(" in '")?.1.rsplit_once('\'')?;
    Some(name).filter(|&name| name != LTO_RESULT && !name.is_empty())
}

fn duplicate_in(log: &str, selection: Option<&Selection>) -> Option<Error> {
    let (symbol, first, second) = log.lines().find_map(|line| {
        if let Some((symbol, rest)) = between(line, "Multiple definition of '", "'") {
            let (second, first) = rest.split_once(", first defined")?;
            return Some((symbol, last_input(first), last_input(second)));
        }
        let (symbol, _) = between(line, "Linking globals named '", "': symbol multiply defined")?;
        Some((symbol, None, line.split_once(": link error").map(|(input, _)| input)))
    })?;
    // For a variable, nvJitLink's "first defined" is the first input that mentions it.
    let known = selection.and_then(|selection| selection.definer_of(symbol));
    Some(match (known.filter(|&known| Some(known) != second).or(first), second) {
        (Some(first), Some(second)) => duplicate(symbol, Some(first), Some(second)),
        (first, second) => duplicate(symbol, Some("opaque LTO-IR"), first.or(second)),
    })
}

/// A call to or from LTO-IR, whose signatures only the linker reads. It names one module twice.
fn wrong_call_in(log: &str, selection: &Selection) -> Option<Error> {
    let (name, _) = between(log, "Prototype doesn't match for '", "'")?;
    let has = |is_undefined: bool| {
        let is_it =
            |it: &Symbol| it.name == name && (it.linkage == Linkage::Undefined) == is_undefined;
        selection.modules().find(|module| module.symbols().iter().any(is_it))
    };
    let opaque = selection.modules().filter(|module| module.is_ir && module.symbols().is_empty());
    let opaque = some_of(opaque.map(|module| module.name.clone()));
    let [caller, definer] = [true, false].map(|side| has(side).map_or(&*opaque, |it| &it.name));
    (!caller.is_empty() && !definer.is_empty())
        .then(|| wrong_signature(&spell(name), (caller, "one type"), (definer, "another")))
}

/// CUDA 13.0 alone takes no `sm_100` cubin for `sm_103`, and says only that the input is bad.
fn earlier_cubin(failure: &Error, selection: &Selection) -> Option<Error> {
    let module = selection.modules().find(|it| Some(&*it.name) == failure.input())?;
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
    let clashes = log.lines().filter_map(|line| {
        let (kernel, rest) = between(line, "entry function '", "'")?;
        let (most, rest) = between(rest, "max regcount of ", " ")?;
        let (callee, rest) = between(rest, "calls function '", "'")?;
        let needed = rest.split_once("regcount of ")?.1.split_whitespace().next()?;
        Some((most.parse::<u32>().ok()?, kernel, callee, needed))
    });
    let (most, kernel, callee, needed) = clashes.min()?;
    let definer = selection.modules().find(|it| Some(&*it.name) == selection.definer_of(callee));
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

/// Each undefined symbol that the log names, and the input that uses it.
fn undefined_in(log: &str) -> Vec<(&str, Option<&str>)> {
    let found = log.lines().filter_map(|line| {
        let (symbol, rest) = between(line, "Undefined reference to '", "'")
            .or_else(|| between(line, "Unresolved extern function '", "'"))
            .or_else(|| between(line, "Unresolved extern variable '", "'"))?;
        Some((symbol, last_input(rest)))
    });
    let mut seen = HashSet::new();
    found.filter(|(symbol, _)| seen.insert(*symbol)).collect()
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
