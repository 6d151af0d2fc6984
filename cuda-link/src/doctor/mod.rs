//! Tells what works on this machine, what does not, why, and the fix.
//!
//! ```no_run
//! use cuda_link::{Worker, doctor::Doctor};
//!
//! fn main() -> cuda_link::Result<()> {
//!     Worker::hook();
//!     let report = Doctor::new().worker(&Worker::current_exe()?).run();
//!     println!("{report}");
//!     Ok(())
//! }
//! ```
//!
//! It changes nothing and guesses nothing: where every file is right, it says that the cause is
//! unknown. For one failed call, [`driver::explain`](crate::driver::explain) is enough.

mod findings;
mod inventory;
mod jobs;
mod live;
mod modes;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod nvcc;
mod pairs;
mod report;
mod screen;
mod toolkit;

use std::cmp::Reverse;
use std::time::Duration;

use cuda_dyn::Search;

pub(crate) use self::jobs::JOBS;
use self::live::Checker;
pub use self::report::{Ability, Check, Entry, Gpu, Outcome, Report};
use self::toolkit::Toolkit;
use crate::Worker;
use crate::driver::health::Machine;
pub use crate::driver::health::finding::{Finding, FindingId, Severity};

/// Describes one examination of a machine.
#[derive(Clone, Debug)]
#[must_use]
pub struct Doctor {
    search: Search,
    worker: Option<Worker>,
    timeout: Duration,
}

impl Default for Doctor {
    fn default() -> Self {
        Self::new()
    }
}

impl Doctor {
    /// A doctor for this machine that reads files only. Give it a [`worker`](Self::worker) too.
    pub fn new() -> Self {
        Self { search: Search::new(), worker: None, timeout: Duration::from_secs(15) }
    }

    /// Examines the machine that `search` looks at, and the files that it finds.
    pub fn search(mut self, search: &Search) -> Self {
        self.search = search.clone();
        self
    }

    /// Tries each [`Ability`] for real, in new processes of this worker's executable.
    ///
    /// NVIDIA's code never runs in this process, so a crash or a hang is only a finding.
    pub fn worker(mut self, worker: &Worker) -> Self {
        self.worker = Some(worker.clone());
        self
    }

    /// How long each live check may take. 15 seconds by default.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// Examines the machine. Whatever goes wrong is part of the report.
    #[must_use]
    pub fn run(&self) -> Report {
        let machine = Machine::new(&self.search);
        let toolkit = Toolkit::find(&self.search);
        let read_files = || (inventory::installs(&self.search), machine.companions());
        let (search, worker, timeout) = (&self.search, self.worker.as_ref(), self.timeout);
        let checker =
            Checker { search, worker, timeout, driver: machine.driver(), toolkit: &toolkit };
        let (live, (installs, companions)) = checker.run_while(read_files);
        let mut findings = findings::all(&machine, &companions, &toolkit, &live);
        #[cfg(all(feature = "cli", target_os = "linux"))]
        findings.extend(worker.and_then(|_| nvcc::finding(search)));
        findings.sort_by_key(|finding| Reverse(finding.severity));
        Report {
            platform: machine.environment().platform().to_string(),
            kernel_module: machine.kernel_version(),
            driver: inventory::driver(&machine),
            driver_release: live.release,
            other_drivers: inventory::other_drivers(&machine),
            companions: inventory::companions(&companions, &machine),
            gpus: live.gpus().to_vec(),
            installs,
            libraries: toolkit.entries(),
            variables: inventory::variables(&machine),
            tile_ir_compiler: inventory::tile_ir_compiler(&companions),
            tile_ir_assembler: toolkit.tile_ir_assembler(live.release),
            checks: live.checks(),
            findings,
        }
    }
}
