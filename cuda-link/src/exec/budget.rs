//! What all the links and compiles of a process may use together.

use std::num::NonZero;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::machine::Memory;
use super::settings;

/// What all the links and compiles of this process may use together. Work beyond it waits its turn.
///
/// A job is one run of a compiler or linker: in this process, in a worker, or as `ptxas`. The
/// default follows the machine and, on Linux, the control group's limits on CPU and memory.
/// `CUDA_LINK_JOBS` and `CUDA_LINK_MEMORY` set another.
///
/// ```
/// use cuda_link::Budget;
///
/// Budget::current().max_jobs(4).max_memory_bytes(2 << 30).apply();
/// assert_eq!(Budget::current().jobs(), 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "a budget has no effect until it is applied"]
pub struct Budget {
    pub(super) jobs: usize,
    pub(super) processes: usize,
    pub(super) memory_bytes: u64,
}

/// This keeps sums and products of the count far from overflowing.
const MOST_JOBS: usize = 1 << 16;

// Each is 0 until it is first needed. A hit in the cache needs only the first.
static JOBS: AtomicUsize = AtomicUsize::new(0);
static PROCESSES: AtomicUsize = AtomicUsize::new(0);
static MEMORY_BYTES: AtomicU64 = AtomicU64::new(0);

/// How many cores this process may use.
pub(crate) fn jobs() -> usize {
    if JOBS.load(Relaxed) == 0 {
        let all = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let cores = settings::jobs().ok().flatten().unwrap_or_else(all);
        let _ = JOBS.compare_exchange(0, cores.min(MOST_JOBS), Relaxed, Relaxed);
    }
    JOBS.load(Relaxed)
}

impl Budget {
    /// The budget that is in force.
    pub fn current() -> Self {
        if MEMORY_BYTES.load(Relaxed) == 0 {
            let most = || Memory::of_this_process().limit_bytes().map(|all| all / 4 * 3);
            let bytes = settings::memory_bytes().ok().flatten().or_else(most).unwrap_or(u64::MAX);
            let _ = MEMORY_BYTES.compare_exchange(0, bytes.max(1), Relaxed, Relaxed);
        }
        let (jobs, memory_bytes) = (jobs(), MEMORY_BYTES.load(Relaxed));
        let processes = NonZero::new(PROCESSES.load(Relaxed)).map_or(2 * jobs, NonZero::get);
        Self { jobs, processes, memory_bytes }
    }

    /// The most jobs at once. The default is one for each core.
    pub fn jobs(self) -> usize {
        self.jobs
    }

    /// Sets the most jobs at once, and raises the limit on processes to that if it is lower.
    pub fn max_jobs(self, jobs: usize) -> Self {
        Self { jobs, processes: self.processes.max(jobs), ..self }
    }

    /// Sets the most child processes, idle workers included, and lowers [`jobs`](Self::jobs) to
    /// that if it is higher. The default is two for each core.
    pub fn max_processes(self, processes: usize) -> Self {
        Self { processes, jobs: self.jobs.min(processes), ..self }
    }

    /// Caps the memory that jobs are expected to need, with what idle workers hold. The default is
    /// three quarters of what the process may use. A job that needs more than all of it runs alone.
    pub fn max_memory_bytes(self, memory_bytes: u64) -> Self {
        Self { memory_bytes, ..self }
    }

    /// Puts the budget in force for every job that has yet to start. A limit of 0 counts as 1.
    pub fn apply(self) {
        PROCESSES.store(self.processes.max(1), Relaxed);
        JOBS.store(self.jobs.min(self.processes).clamp(1, MOST_JOBS), Relaxed);
        MEMORY_BYTES.store(self.memory_bytes.max(1), Relaxed);
    }
}
