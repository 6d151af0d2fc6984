//! Admitting jobs within the [`Budget`], in the order in which they came.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Condvar;

use once_cell::race::OnceBox;

use super::sync::{PerProcess, wait};
use super::{Budget, Deadline, POLL, note, span};
use crate::Result;

/// How many idle processes one `Worker` keeps for later jobs.
const MOST_IDLE: usize = 16;

/// The right to one job, which goes back when dropped.
type Token = Box<dyn Send>;

/// Gives a token if it has one to spare. It is told how many jobs are running, and the bytes that
/// the next one needs.
pub(crate) type Lender = Box<dyn Fn(usize, u64) -> Option<Token> + Send + Sync>;

static LENDER: OnceBox<Lender> = OnceBox::new();

/// From now on, each job must be borrowed, as from a jobserver.
pub(crate) fn borrow_from(lender: Lender) {
    LENDER.get_or_init(|| Box::new(lender));
}

/// What a job asks for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Need {
    pub(crate) memory_bytes: u64,
    /// The `Worker` whose idle process it can use.
    pub(super) worker: Option<u64>,
    /// The doctor's checks wait for no budget, so that one that hangs does not hold up the others.
    pub(super) is_exempt: bool,
}

impl Need {
    pub(crate) fn of(memory_bytes: u64) -> Self {
        Self { memory_bytes, ..Self::default() }
    }
}

/// A worker's process between jobs. Dropping it ends the process.
pub(super) struct Idle {
    pub(super) worker: u64,
    pub(super) memory_bytes: u64,
    pub(super) process: Box<dyn Any + Send>,
}

#[derive(Default)]
struct Usage {
    jobs: usize,
    memory_bytes: u128,
    tokens: Vec<Token>,
    /// The process that has been idle longest comes first.
    idle: Vec<Idle>,
    queue: VecDeque<u64>,
    tickets: u64,
}

static USAGE: PerProcess<Usage> = PerProcess::new(Usage {
    jobs: 0,
    memory_bytes: 0,
    tokens: Vec::new(),
    idle: Vec::new(),
    queue: VecDeque::new(),
    tickets: 0,
});
static CHANGED: Condvar = Condvar::new();

/// The right to run one job, until dropped.
pub(crate) struct Slot {
    need: Need,
    /// The job may use this process. One that it leaves here waits for a later job.
    pub(super) idle: Option<Idle>,
}

/// Runs `job` once the budget has room. If it runs short of something, it gets one more try, alone.
pub(crate) fn run<T>(
    need: Need,
    deadline: &Deadline,
    job: &dyn Fn(&mut Slot) -> Result<T>,
) -> Result<T> {
    let first = job(&mut Slot::acquire(need, deadline)?);
    let Some(error) = first.as_ref().err().filter(|error| error.is_out_of_resources()) else {
        return first;
    };
    note!("trying again, alone", because = error.message());
    let alone = Need { memory_bytes: u64::MAX, worker: None, ..need };
    job(&mut Slot::acquire(alone, deadline)?).map_err(|error| match error.is_out_of_resources() {
        true => error.suffixed("it failed again when it ran alone"),
        false => error,
    })
}

/// Ends the idle processes of a `Worker`.
pub(super) fn dismiss(worker: u64) {
    USAGE.lock().idle.retain(|idle| idle.worker != worker);
}

impl Usage {
    fn has_room(&mut self, need: Need, budget: Budget) -> bool {
        let fits = self.jobs < budget.jobs
            && self.memory_bytes + u128::from(need.memory_bytes) < u128::from(budget.memory_bytes);
        let jobs = self.jobs;
        let borrow = |lend: &Lender| {
            lend(jobs, need.memory_bytes).map(|token| self.tokens.push(token)).is_some()
        };
        (jobs == 0 || fits) && LENDER.get().is_none_or(borrow)
    }

    /// Idle processes make way, before the job can start one of its own.
    fn admit(&mut self, need: Need, budget: Budget) -> Slot {
        let own = self.idle.iter().rposition(|idle| Some(idle.worker) == need.worker);
        let idle = own.map(|index| self.idle.remove(index));
        if !need.is_exempt {
            self.jobs += 1;
            self.memory_bytes += u128::from(need.memory_bytes);
            self.trim(budget);
        }
        Slot { need, idle }
    }

    fn trim(&mut self, budget: Budget) {
        let held =
            |all: &[Idle]| -> u128 { all.iter().map(|idle| idle.memory_bytes as u128).sum() };
        while !self.idle.is_empty()
            && (self.jobs + self.idle.len() > budget.processes
                || self.memory_bytes + held(&self.idle) >= u128::from(budget.memory_bytes))
        {
            self.idle.remove(0);
        }
    }
}

impl Slot {
    pub(crate) fn acquire(need: Need, deadline: &Deadline) -> Result<Self> {
        let (_span, mut budget) = (span!("wait"), Budget::current());
        let mut usage = USAGE.lock();
        usage.tickets += 1;
        let ticket = usage.tickets;
        usage.queue.push_back(ticket);
        let mut has_waited = false;
        let outcome = loop {
            let is_next = usage.queue.front() == Some(&ticket);
            match deadline.check() {
                Ok(()) if !(need.is_exempt || is_next && usage.has_room(need, budget)) => {}
                outcome => break outcome,
            }
            usage = wait(&CHANGED, usage, POLL);
            has_waited = true;
            budget = Budget::current();
        };
        usage.queue.retain(|&other| other != ticket);
        CHANGED.notify_all();
        outcome.map(|()| usage.admit(need, budget)).map_err(|error| match error.kind() {
            crate::ErrorKind::TimedOut if has_waited => error
                .suffixed("a job was still waiting its turn")
                .with_fix("raise the time limit or the `Budget`, or make fewer requests at once"),
            _ => error,
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let (budget, mut usage) = (Budget::current(), USAGE.lock());
        if !self.need.is_exempt {
            usage.jobs = usage.jobs.saturating_sub(1);
            usage.memory_bytes = usage.memory_bytes.saturating_sub(self.need.memory_bytes.into());
            usage.tokens.pop();
        }
        if let Some(idle) = self.idle.take()
            && usage.idle.iter().filter(|other| other.worker == idle.worker).count() < MOST_IDLE
        {
            usage.idle.push(idle);
            usage.trim(budget);
        }
        CHANGED.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: Budget = Budget { jobs: 3, processes: 4, memory_bytes: 100 };

    #[test]
    fn a_job_fits_by_count_and_by_memory_or_runs_alone() {
        let fits = |jobs, memory_bytes, need| {
            Usage { jobs, memory_bytes, ..Usage::default() }.has_room(Need::of(need), BUDGET)
        };
        assert!(fits(2, 50, 40) && fits(0, 0, u64::MAX));
        assert!(!fits(3, 0, 1) && !fits(1, 50, 60) && !fits(1, u64::MAX.into(), 0));
    }

    #[test]
    fn the_longest_idle_process_makes_way() {
        let idle = |worker| Idle { worker, memory_bytes: 20, process: Box::new(()) };
        let left = |jobs, memory_bytes| {
            let mut usage =
                Usage { jobs, memory_bytes, idle: [1, 2, 3].map(idle).into(), ..Usage::default() };
            usage.trim(BUDGET);
            Vec::from_iter(usage.idle.iter().map(|idle| idle.worker))
        };
        assert_eq!([left(1, 10), left(2, 10), left(1, 70)], [&[1, 2, 3][..], &[2, 3], &[3]]);
    }
}
