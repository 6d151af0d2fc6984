//! Where and how NVIDIA's code is run: which files, in which process, for how long.

pub(crate) mod child;
#[cfg(feature = "link")]
pub(crate) mod cores;
mod deadline;
pub(crate) mod worker;

use std::time::Duration;

pub use deadline::CancelToken;
pub(crate) use deadline::Deadline;
pub use worker::Worker;

use crate::cache::Cache;
use crate::toolchain::{ToolFile, Toolchain};
use crate::wire::Wire;
use crate::{Error, ErrorKind, Limits, Result};

/// A call into one NVIDIA library, which can be made here or in a worker.
pub(crate) trait Job: Wire + Send + Sync + 'static {
    type Output: Wire + Send;

    /// Tells the worker which job follows. List the job in its module's `JOBS` too.
    const NAME: &'static str;

    /// The library that the job loads.
    fn library(&self) -> &ToolFile;

    /// Whether it must be the only job that its worker process ever runs.
    fn needs_own_process(&self) -> bool {
        false
    }

    /// Runs on this thread.
    fn run(&self) -> Result<Self::Output>;

    /// Runs in the caller's process. A job that needs a large stack moves to a thread of ours.
    fn run_in_host(self) -> Result<Self::Output> {
        self.run()
    }
}

/// A thread for NVIDIA's compilers, which recurse deeply.
pub(crate) fn compiler_thread() -> std::thread::Builder {
    std::thread::Builder::new().name("cuda-link".into()).stack_size(64 << 20)
}

pub(crate) fn no_thread(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("could not start a thread: {cause}"))
}

/// The settings that the linker and the NVVM compiler share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runner {
    pub(crate) toolchain: Toolchain,
    pub(crate) worker: Option<Worker>,
    pub(crate) cache: Option<Cache>,
    pub(crate) limits: Limits,
    pub(crate) timeout: Option<Duration>,
    pub(crate) cancel: Option<CancelToken>,
}

impl Runner {
    /// Starts the clock for one request.
    pub(crate) fn start(&self) -> Result<Deadline> {
        if self.worker.is_none() && (self.timeout.is_some() || self.cancel.is_some()) {
            let message = "a time limit or cancellation needs a worker process";
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_fix("call `worker` too: code that runs in this process can't be stopped"));
        }
        let deadline = Deadline::new(self.timeout, self.cancel.clone());
        deadline.check()?;
        Ok(deadline)
    }

    /// Runs a job. Also returns what NVIDIA's code printed, which only a worker can capture.
    pub(crate) fn run<J: Job>(&self, job: J, deadline: &Deadline) -> Result<(J::Output, String)> {
        match &self.worker {
            Some(worker) => worker.run(&job, deadline),
            None => job.run_in_host().map(|output| (output, String::new())),
        }
    }
}

/// The builder methods of a type with a `runner: Runner` field.
macro_rules! runner_methods {
    () => {
        /// Takes CUDA's files from `toolchain`, not from the default search.
        pub fn toolchain(mut self, toolchain: &$crate::Toolchain) -> Self {
            self.runner.toolchain = toolchain.clone();
            self
        }

        /// Runs NVIDIA's code in a worker process.
        ///
        /// Without a worker it runs in this process. Inputs are still checked first, but damage
        /// that no check sees can crash, exit or hang the process, and so can exiting while
        /// another thread links or compiles.
        pub fn worker(mut self, worker: &$crate::Worker) -> Self {
            self.runner.worker = Some(worker.clone());
            self
        }

        /// Reuses results from `cache`, and adds to it.
        pub fn cache(mut self, cache: &$crate::Cache) -> Self {
            self.runner.cache = Some(cache.clone());
            self
        }

        /// Replaces the default limits on inputs.
        pub fn limits(mut self, limits: $crate::Limits) -> Self {
            self.runner.limits = limits;
            self
        }

        /// Gives up after `limit`. Needs a [`worker`](Self::worker).
        ///
        /// Without this, each step in a child process has one minute, plus one second for each
        /// KiB of its input. [`Duration::MAX`](std::time::Duration::MAX) means no limit.
        pub fn timeout(mut self, limit: std::time::Duration) -> Self {
            self.runner.timeout = Some(limit);
            self
        }

        /// Gives up once `token` is cancelled. Needs a [`worker`](Self::worker).
        pub fn cancel_on(mut self, token: &$crate::CancelToken) -> Self {
            self.runner.cancel = Some(token.clone());
            self
        }
    };
}

pub(crate) use runner_methods;
