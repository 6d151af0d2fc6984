//! Reading the log of a link. The driver's linker and `ptxas` write in the same way.

use std::collections::HashSet;

/// What nvJitLink calls the PTX that it makes from all of its LTO-IR.
const LTO_RESULT: &str = "ltoPtx";

/// The variables that whole-program code has no definition of. `ptxas` only warns of them.
pub(crate) fn unresolved_variables(log: &str) -> impl Iterator<Item = String> {
    log.lines()
        .filter_map(|line| Some(between(line, "Unresolved extern variable '", "'")?.0.into()))
}

/// As in `@E@error   : ...`, `ptxas fatal   : ...` or `ptxas input, line 4; error   : ...`.
pub(crate) fn is_error_line(line: &str) -> bool {
    matches!(severity(line), Some("error" | "fatal"))
}

/// The word before a log line's ` : `.
fn severity(line: &str) -> Option<&str> {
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

/// Each undefined symbol that the log names, and the input that uses it.
pub(crate) fn undefined(log: &str) -> Vec<(&str, Option<&str>)> {
    let found = log.lines().filter_map(|line| {
        let (symbol, rest) = between(line, "Undefined reference to '", "'")
            .or_else(|| between(line, "Unresolved extern function '", "'"))
            .or_else(|| between(line, "Unresolved extern variable '", "'"))?;
        Some((symbol, last_input(rest)))
    });
    let mut seen = HashSet::new();
    found.filter(|(symbol, _)| seen.insert(*symbol)).collect()
}

/// Up to CUDA 12.8 a log may say only that the last step failed, and stderr has the rest.
pub(crate) fn is_silent(log: &str) -> bool {
    log.contains(": finish") && !log.lines().any(is_error_line)
}

/// A symbol with two definitions, and the inputs that have the first and the second.
pub(crate) fn duplicate(log: &str) -> Option<(&str, Option<&str>, Option<&str>)> {
    log.lines().find_map(|line| {
        if let Some((symbol, rest)) = between(line, "Multiple definition of '", "'") {
            let (second, first) = rest.split_once(", first defined")?;
            return Some((symbol, last_input(first), last_input(second)));
        }
        let (symbol, _) = between(line, "Linking globals named '", "': symbol multiply defined")?;
        Some((symbol, None, line.split_once(": link error").map(|(input, _)| input)))
    })
}

/// A function that is called with the wrong signature. The log names one module twice.
pub(crate) fn wrong_call(log: &str) -> Option<&str> {
    between(log, "Prototype doesn't match for '", "'").map(|(name, _)| name)
}

/// The limit of registers, the kernel that has it, a function that it calls, and what that needs.
pub(crate) fn register_clashes(log: &str) -> impl Iterator<Item = (u32, &str, &str, &str)> {
    log.lines().filter_map(|line| {
        let (kernel, rest) = between(line, "entry function '", "'")?;
        let (most, rest) = between(rest, "max regcount of ", " ")?;
        let (callee, rest) = between(rest, "calls function '", "'")?;
        let needed = rest.split_once("regcount of ")?.1.split_whitespace().next()?;
        Some((most.parse::<u32>().ok()?, kernel, callee, needed))
    })
}

/// As in `ptxas a.ptx, line 4; warning : ...`, libNVVM's `a.ll: warning: ...`, or NVRTC's
/// `a.cu(4): warning #177-D: ...`.
pub(crate) fn warning(line: &str) -> Option<String> {
    let (place, text) = match severity(line) {
        Some("warning") => {
            line.split_once("warning").map(|(place, text)| (place, text.split_once(": ")))?
        }
        _ if line.contains("): warning #") => {
            line.split_once("warning #").map(|(place, text)| (place, text.split_once(": ")))?
        }
        Some("info") if line.contains("Potential Performance Loss") => ("", line.split_once(" : ")),
        _ => line.split_once("warning: ").map(|(place, text)| (place, Some(("", text))))?,
    };
    // The cubin tells of an unknown stack size in every release, and the log only in some.
    let text = text?.1.trim();
    if text.starts_with("Stack size for entry function") {
        return None;
    }
    let place = place.trim_start_matches("@W@").trim_start_matches("ptxas");
    Some(match place.trim_matches([' ', ';', ':']) {
        "" => text.to_owned(),
        place => format!("{place}: {text}"),
    })
}
