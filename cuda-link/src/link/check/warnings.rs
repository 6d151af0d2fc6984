//! What a user should hear of, although the link succeeds.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::explain::severity;
use super::{Part, Survey, some_of, spell};
use crate::link::format::{Kernel, Linkage};

/// The log has the rest.
const MOST_FROM_A_LOG: usize = 20;

/// Static kernels stay apart in a link, and the host can then find only one of them by name.
pub(crate) fn twin_kernels(survey: &Survey) -> Vec<String> {
    let mut first_with: HashMap<&str, (&Part, bool)> = HashMap::new();
    let mut twins: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for part in survey.all_parts() {
        let local = part.symbols().iter().filter(|symbol| symbol.linkage == Linkage::Local);
        let local: HashSet<&str> = local.map(|symbol| symbol.name()).collect();
        for name in part.kernels() {
            let is_local = local.contains(name);
            let (first, is_first_local) = *first_with.entry(name).or_insert((part, is_local));
            if !std::ptr::eq(first, part) && (is_local || is_first_local) {
                twins.entry((&first.name, &part.name)).or_default().push(name);
            }
        }
    }
    let warn = |((first, second), names): (_, Vec<&str>)| {
        format!(
            "{first} and {second} each have a kernel called {}, and the host can load only one by \
             that name (fix: rename one)",
            some_of(names.into_iter().map(spell))
        )
    };
    twins.into_iter().take(MOST_FROM_A_LOG).map(warn).collect()
}

/// `ptxas` says nothing of this.
pub(crate) fn debug_targets(survey: &Survey, lto: bool) -> Option<String> {
    let modules =
        names_of(survey.all_parts().filter(|it| it.ptx(lto).is_some_and(|it| it.is_debug)))?;
    Some(format!(
        "the `debug` target turns optimisation off in {modules} (fix: compile the PTX without -G, \
         or with -lineinfo in its place)"
    ))
}

pub(crate) fn unknown_stacks(kernels: &[Kernel]) -> Option<String> {
    let open = kernels.iter().filter(|kernel| !kernel.is_stack_known());
    let names = Some(some_of(open.map(|it| spell(it.name())))).filter(|it| !it.is_empty())?;
    Some(format!(
        "the stack size of {names} is unknown, as with recursion, so a launch may overflow it \
         (fix: raise the context's stack limit, CU_LIMIT_STACK_SIZE)"
    ))
}

/// Only some logs tell of this: the driver's does not, nor a hit in its cache.
pub(crate) fn dropped_setmaxnreg<'a>(
    relocatable: impl Iterator<Item = &'a Part>,
) -> Option<String> {
    let modules =
        names_of(relocatable.filter(|it| it.ptx(false).is_some_and(|it| it.has_setmaxnreg)))?;
    Some(format!(
        "setmaxnreg was dropped from {modules}, because the code is relocatable (fix: put the \
         kernel and all that it calls in one module, or link them all as LTO-IR)"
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

/// As in `ptxas a.ptx, line 4; warning : ...`, or libNVVM's `a.ll: warning: ...`.
fn warning_in(line: &str) -> Option<String> {
    let (place, text) = match severity(line) {
        Some("warning") => {
            line.split_once("warning").map(|(it, text)| (it, text.split_once(": ")))?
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

fn names_of<'a>(parts: impl Iterator<Item = &'a Part>) -> Option<String> {
    Some(some_of(parts.map(|part| part.name.clone()))).filter(|names| !names.is_empty())
}
