//! What a user should hear of, although the link succeeds.

use std::collections::HashSet;

use crate::format::Kernel;
use crate::link::select::{some_of, spell};
use crate::options::kernel_matches;
use crate::tools::nvjitlink::log;

/// The log has the rest.
const MOST_FROM_A_LOG: usize = 20;

pub(super) fn of_kernels(kernels: &[Kernel], used: &[String]) -> Vec<String> {
    let unused = used
        .iter()
        .filter(|name| !kernels.iter().any(|kernel| kernel_matches(name, kernel.name())));
    let unused = unused.map(|name| format!("kernel_used {name:?} matches no kernel"));
    let none = kernels.is_empty().then(|| "the result has no kernel".into());
    unused.chain(none).chain(unknown_stacks(kernels)).collect()
}

fn unknown_stacks(kernels: &[Kernel]) -> Option<String> {
    let open = kernels.iter().filter(|kernel| !kernel.is_stack_known());
    let names =
        Some(some_of(open.map(|kernel| spell(kernel.name())))).filter(|names| !names.is_empty())?;
    Some(format!(
        "the stack size of {names} is unknown, as with recursion or alloca, so a launch may \
         overflow it (fix: raise the context's stack limit, CU_LIMIT_STACK_SIZE)"
    ))
}

/// NVIDIA's own warnings, less those that we have `told` in our own words.
pub(crate) fn in_log(log: &str, told: &[String]) -> Vec<String> {
    const DROPPED: &str = "'setmaxnreg' ignored to maintain compatibility across";
    let has_told_dropped = told.iter().any(|warning| warning.starts_with("setmaxnreg"));
    let mut seen = HashSet::new();
    let warnings = log.lines().filter_map(log::warning);
    let warnings = warnings.filter(|text| !(has_told_dropped && text.contains(DROPPED)));
    warnings.filter(|text| seen.insert(text.clone())).take(MOST_FROM_A_LOG).collect()
}
