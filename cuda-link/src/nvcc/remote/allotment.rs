//! The cores and memory that Slurm has given a node's compile.
//!
//! Many clusters enforce neither. Where they do, by affinity or a control group, the budget sees it.

use std::process::{Command, Stdio};

use crate::Budget;
use crate::exec::{MIB, seats, settings};

fn number(name: &str) -> Option<u64> {
    settings::text(name)?.parse().ok().filter(|&number| number > 0)
}

/// `srun` sets no variable for the memory of a job that it has asked for itself.
fn memory_of_job() -> Option<u64> {
    let mut squeue = Command::new("squeue");
    squeue.args([
        "--noheader",
        "--Format=tres-alloc:200",
        "--job",
        &settings::text("SLURM_JOB_ID")?,
    ]);
    let listing = String::from_utf8(squeue.stdin(Stdio::null()).output().ok()?.stdout).ok()?;
    settings::size(listing.trim().split(',').find_map(|part| part.strip_prefix("mem="))?)
}

/// Other jobs on the node have allotments of their own, so this one shares no budget with them.
pub(super) fn keep_to_it() {
    let Some(cores) = number("SLURM_CPUS_PER_TASK").or_else(|| number("SLURM_CPUS_ON_NODE")) else {
        return;
    };
    let for_cores = number("SLURM_MEM_PER_CPU").map(|each| each.saturating_mul(cores));
    let mebibytes = for_cores.into_iter().chain(number("SLURM_MEM_PER_NODE")).min();
    let bytes = mebibytes.map(|all| all.saturating_mul(MIB)).or_else(memory_of_job);
    let budget = Budget::current();
    budget.max_jobs(budget.jobs().min(cores.try_into().unwrap_or(usize::MAX))).apply();
    seats::keep_apart(bytes.unwrap_or(u64::MAX));
}
