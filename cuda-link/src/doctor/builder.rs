//! The builder that describes an examination.

use std::time::Duration;

use cuda_dyn::Search;

use crate::Worker;

/// Describes one examination of a machine.
#[derive(Clone, Debug)]
#[must_use]
pub struct Doctor {
    pub(super) search: Search,
    pub(super) worker: Option<Worker>,
    pub(super) timeout: Duration,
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

    /// Tries each [`Ability`](super::Ability) for real, in new processes of this worker's executable.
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
}
