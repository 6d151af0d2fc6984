//! What a user should hear of, although the link succeeds.

use std::collections::HashSet;

use super::explain::severity;
use crate::link::format::Kernel;
use crate::link::request::matches;
use crate::link::select::{some_of, spell};

/// The log has the rest.
const MOST_FROM_A_LOG: usize = 20;

pub(super) fn of_kernels(kernels: &[Kernel], used: &[String]) -> Vec<String> {
    let unused = used.iter().filter(|name| !kernels.iter().any(|it| matches(name, it.name())));
    let unused = unused.map(|name| format!("kernel_used {name:?} matches no kernel"));
    let none = kernels.is_empty().then(|| "the result has no kernel".into());
    unused.chain(none).chain(unknown_stacks(kernels)).collect()
}

fn unknown_stacks(kernels: &[Kernel]) -> Option<String> {
    let open = kernels.iter().filter(|kernel| !kernel.is_stack_known());
    let names = Some(some_of(open.map(|it| spell(it.name())))).filter(|it| !it.is_empty())?;
    Some(format!(
        "the stack size of {names} is unknown, as with recursion or alloca, so a launch may \
         overflow it (fix: raise the context's stack limit, CU_LIMIT_STACK_SIZE)"
    ))
}

/// NVIDIA's own warnings, less those that were `told` in our words.
pub(crate) fn in_log(log: &str, told: &[String]) -> Vec<String> {
    const DROPPED: &str = "'setmaxnreg' ignored to maintain compatibility across";
    let has_told_dropped = told.iter().any(|warning| warning.starts_with("setmaxnreg"));
    let mut seen = HashSet::new();
    let warnings = log.lines().filter_map(warning_in);
    let warnings = warnings.filter(|text| !(has_told_dropped && text.contains(DROPPED)));
    warnings.filter(|text| seen.insert(text.clone())).take(MOST_FROM_A_LOG).collect()
}

/// As in `ptxas a.ptx, line 4; warning : ...`, libNVVM's `a.ll: warning: ...`, or NVRTC's
/// `a.cu(4): warning #177-D: ...`.
fn warning_in(line: &str) -> Option<String> {
    let (place, text) = match severity(line) {
        Some("warning") => {
            line.split_once("warning").map(|(it, text)| (it, text.split_once(": ")))?
        }
        _ if line.contains("): warning #") => {
            line.split_once("warning #").map(|(it, text)| (it, text.split_once(": ")))?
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
