//! Reading a linker's log, to say which symbols were at fault.

use std::collections::HashSet;

use super::resolve::duplicate;
use super::survey::is_from_device_runtime;
use super::{Survey, some_of, spell};
use crate::format::Linkage;
use crate::{Error, ErrorKind};

/// What nvJitLink calls the PTX that it makes from all of its LTO-IR.
const LTO_RESULT: &str = "ltoPtx";

/// Makes a rejection more exact where symbols caused it. Other errors pass unchanged.
pub(crate) fn explain(survey: &Survey, mut failure: Error) -> Error {
    if failure.kind() != ErrorKind::Rejected {
        return failure;
    }
    let log = failure.log();
    let cause = duplicate_in(log, Some(survey)).or_else(|| {
        let user_of = |name: &str| survey.undefined().find(|found| found.0 == name).map(|it| it.1);
        let mut names = undefined_in(log);
        for (name, user) in names.iter_mut().take(32).filter(|(_, user)| user.is_none()) {
            *user = user_of(name);
        }
        // Up to CUDA 12.8 the log says only that the last step failed, and stderr has the rest.
        let is_silent = log.contains(": finish") && !log.lines().any(is_error_line);
        if is_silent && !survey.has_opaque_code() {
            names.extend(survey.undefined().map(|(name, user)| (name, Some(user))));
        }
        undefined(&names, survey.warnings())
    });
    if let Some(Error(cause)) = cause {
        let details = &mut failure.0;
        (details.kind, details.message, details.fix) = (cause.kind, cause.message, cause.fix);
        details.input = cause.input.or(details.input.take());
    }
    failure
}

/// The error that a log reports although every call succeeded.
pub(crate) fn log_failure(log: &str) -> Option<Error> {
    log.lines().find(|line| is_error_line(line))?;
    let other = || Error::new(ErrorKind::Rejected, "the linker logged an error");
    let cause = duplicate_in(log, None).or_else(|| undefined(&undefined_in(log), &[]));
    Some(cause.unwrap_or_else(other).with_log(log))
}

/// Whether the link failed for want of `libcudadevrt.a`, which a survey can't see in LTO-IR.
pub(crate) fn lacks_device_runtime(failure: &Error) -> bool {
    undefined_in(failure.log()).iter().any(|(name, _)| is_from_device_runtime(name))
}

/// As in `@E@error   : ...`, `ptxas fatal   : ...` or `ptxas input, line 4; error   : ...`.
fn is_error_line(line: &str) -> bool {
    let label = line.split_once(" : ").map_or("", |(label, _)| label.trim_end());
    matches!(label.rsplit([' ', '@']).next(), Some("error" | "fatal"))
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

fn duplicate_in(log: &str, survey: Option<&Survey>) -> Option<Error> {
    log.lines().find_map(|line| {
        if let Some((symbol, rest)) = between(line, "Multiple definition of '", "'") {
            let (second, first) = rest.split_once(", first defined")?;
            let [first, second] = [first, second].map(last_input);
            // The error belongs to the input that has a name.
            let (first, second) = if second.is_some() { (first, second) } else { (second, first) };
            return Some(duplicate(symbol, first.or(Some("the LTO-IR")), second));
        }
        let (symbol, _) = between(line, "Linking globals named '", "': symbol multiply defined")?;
        let second = line.split_once(": link error").map(|(input, _)| input);
        let parts = survey.into_iter().flat_map(Survey::all_parts);
        let first = parts.filter(|part| Some(&*part.name) != second).find(|part| {
            let mut symbols = part.symbols().iter();
            symbols.any(|known| known.name == symbol && known.linkage == Linkage::Strong)
        });
        Some(duplicate(symbol, Some(first.map_or("other LTO-IR", |part| &part.name)), second))
    })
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

fn undefined(names: &[(&str, Option<&str>)], left_out: &[String]) -> Option<Error> {
    let &(_, first_user) = names.first()?;
    let list = some_of(names.iter().map(|&(name, user)| match user {
        Some(user) if Some(user) != first_user => format!("{} (used by {user})", spell(name)),
        _ => spell(name),
    }));
    let mut fix = match names.iter().any(|(name, _)| is_from_device_runtime(name)) {
        true => "add the device runtime, libcudadevrt.a or cudadevrt.lib".to_owned(),
        false => "add the module with the definition, compiled as relocatable code, and check \
                  that both sides agree on extern \"C\""
            .to_owned(),
    };
    if let Some(warning) = left_out.first() {
        fix += &format!("; note that {warning}");
    }
    let error = Error::new(
        ErrorKind::UndefinedSymbol,
        format!("undefined symbol: no input defines {list}"),
    );
    Some(first_user.into_iter().fold(error.with_fix(fix), Error::with_input))
}
