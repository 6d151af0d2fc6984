//! The cores and memory that Slurm has given a node's compile.
//!
//! Many clusters enforce neither. Where they do, by affinity or a control group, the budget sees it.

use crate::Budget;
use crate::exec::{MIB, seats, settings};

fn number(name: &str) -> Option<u64> {
    settings::text(name)?.parse().ok().filter(|&number| number > 0)
}

/// Other jobs on the node have allotments of their own, so this one shares no budget with them.
pub(super) fn keep_to_it() {
    let Some(cores) = number("SLURM_CPUS_PER_TASK").or_else(|| number("SLURM_CPUS_ON_NODE")) else {
        return;
    };
    let for_cores = number("SLURM_MEM_PER_CPU").map(|each| each.saturating_mul(cores));
    let mebibytes = for_cores.into_iter().chain(number("SLURM_MEM_PER_NODE")).min();
    let budget = Budget::current();
    budget.max_jobs(budget.jobs().min(cores.try_into().unwrap_or(usize::MAX))).apply();
    seats::keep_apart(mebibytes.map_or(u64::MAX, |all| all.saturating_mul(MIB)));
}
