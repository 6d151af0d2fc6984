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

mod builder;
mod findings;
mod inventory;
mod jobs;
mod live;
mod modes;
mod pairs;
mod report;
mod screen;
mod toolkit;

use std::cmp::Reverse;

pub use self::builder::Doctor;
pub(crate) use self::jobs::JOBS;
use self::live::Live;
pub use self::report::{Ability, Check, Entry, Gpu, Outcome, Report};
use self::toolkit::Toolkit;
use crate::driver::health::Machine;
pub use crate::driver::health::finding::{Finding, FindingId, Severity};

impl Doctor {
    /// Examines the machine. Whatever goes wrong is part of the report.
    #[must_use]
    pub fn run(&self) -> Report {
        let machine = Machine::new(&self.search);
        let toolkit = Toolkit::find(&self.search);
        let (live, (installs, companions)) = Live::beside(self, machine.driver(), &toolkit, || {
            (inventory::installs(&self.search), machine.companions())
        });
        let mut findings = findings::all(&machine, &companions, &toolkit, &live);
        findings.sort_by_key(|finding| Reverse(finding.severity));
        Report {
            platform: machine.environment().platform().to_string(),
            kernel_module: machine.kernel_version(),
            driver: inventory::driver(&machine),
            driver_release: live.driver_release(),
            other_drivers: inventory::other_drivers(&machine),
            companions: companions.iter().map(|it| inventory::companion(it, &machine)).collect(),
            gpus: live.gpus().to_vec(),
            installs,
            libraries: toolkit.entries(),
            variables: inventory::variables(&machine),
            tile_ir_compiler: inventory::tile_ir_compiler(&companions),
            tile_ir_assembler: toolkit.tile_ir_assembler(live.driver_release()),
            checks: live.checks(),
            findings,
        }
    }
}
